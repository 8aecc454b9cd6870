//! Data formats.

use std::collections::BTreeMap;

use super::{leaf, spelling};
use crate::Error;
use crate::amd::{DataFormat, DataType, FormatField, Isa};
use crate::xml::Element;

/// Reads a data format. If its type is unknown, the inner error has the format's name and that type.
pub(super) fn read(record: &Element<'_>) -> Result<Result<DataFormat, (String, String)>, Error> {
    let name = spelling::format(record.get("DataFormatName")?.text()).to_owned();
    let data_type = match record.get("DataType")?.text().to_ascii_lowercase().as_str() {
        "bits" => DataType::Bits,
        "integer" => DataType::Integer,
        "float" => DataType::Float,
        "descriptor" => DataType::Descriptor,
        other => return Ok(Err((name, other.to_owned()))),
    };
    let mut fields = Vec::new();
    let components = leaf::in_order(record.list("DataAttributes", "BitMap"))?;
    for field in components.first().into_iter().flat_map(|lowest| lowest.all("Field")) {
        fields.push(FormatField {
            name: leaf::line(field.get("FieldName")?).to_ascii_lowercase(),
            signed: field.attribute("Signedness")?.is_some_and(|text| text.eq_ignore_ascii_case("signed")),
            pieces: leaf::pieces(field)?,
        });
    }
    Ok(Ok(DataFormat {
        name,
        description: leaf::description(record),
        data_type,
        bits: leaf::number_of(record, "BitCount")?,
        components: leaf::number_of(record, "ComponentCount")?,
        fields,
    }))
}

/// The element of a packed format: `F16` for each of `F16`, `PK_F16` and `PK2_F16`.
fn element_name(format: &str) -> &str {
    format.strip_prefix("PK").and_then(|rest| rest.split_once('_')).map_or(format, |(_, element)| element)
}

/// Renames every packed format to `PKn_X`, whichever of its three spellings an operand has, and keeps only
/// the formats in use.
pub(in crate::amd) fn normalize(isa: &mut Isa) {
    let (mut declared, mut used) = (BTreeMap::new(), BTreeMap::new());
    declared.extend(isa.set.data_formats.drain(..).map(|format| (format.name.clone(), format)));
    for operand in isa.instructions.iter_mut().flat_map(|instruction| instruction.detail.operands_mut()) {
        let (name, bits) = (&mut operand.detail.format, operand.detail.bits);
        let is_number =
            |format: &&DataFormat| format.components == 1 && format.name.ends_with(char::is_numeric);
        let element = declared.get(element_name(name)).filter(is_number);
        if let Some(element) =
            element.filter(|element| bits > element.bits && bits.is_multiple_of(element.bits))
        {
            let components = bits / element.bits;
            *name = format!("PK{components}_{}", element.name);
            let description = declared.get(name).map(|own| own.description.clone()).unwrap_or_default();
            let packed =
                || DataFormat { name: name.clone(), description, bits, components, ..element.clone() };
            used.entry(name.clone()).or_insert_with(packed);
        } else if let Some(format) = declared.get(name).filter(|_| !used.contains_key(name)) {
            used.insert(name.clone(), format.clone());
        }
    }
    isa.set.data_formats = used.into_values().collect();
}
