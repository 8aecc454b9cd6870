//! Operand types: their values, collapsed into ranges, and their sub-fields.

use std::collections::HashSet;

use super::encodings::join_split_fields;
use super::{leaf, spelling};
use crate::amd::{KindDetail, OperandKind, Piece, SubField, ValueRange};
use crate::xml::Element;
use crate::{Enumerant, Error, sort};

/// A kind's only sub-field adds no information if it has one of these names: it covers the whole number.
const WHOLE_VALUE: [&str; 2] = ["VALUE", "TARGET"];

pub(super) fn read(record: &Element<'_>) -> Result<OperandKind, Error> {
    let mut fields = Vec::new();
    for field in leaf::fields(record) {
        fields.push(SubField {
            name: field.get("FieldName")?.text().to_owned(),
            description: leaf::description(field),
            pieces: leaf::pieces(field)?,
            enumerants: values(field, "FieldPredefinedValues")?,
        });
    }
    join_split_fields(&mut fields, |field| (&field.name, &mut field.pieces));
    sort::by_key(&mut fields, |field| Piece::position(&field.pieces));
    if matches!(&fields[..], [only] if WHOLE_VALUE.contains(&only.name.as_str()) && only.enumerants.is_empty())
    {
        fields.clear();
    }
    let (ranges, enumerants) = collapse(values(record, "OperandPredefinedValues")?);
    Ok(OperandKind {
        name: spelling::kind(record.get("OperandTypeName")?.text()).to_owned(),
        description: leaf::description(record),
        detail: KindDetail { subtypes: Vec::new(), ranges, enumerants, fields },
    })
}

/// The predefined values in `list`, in lower case, sorted and without repeats.
fn values(parent: &Element<'_>, list: &str) -> Result<Vec<Enumerant>, Error> {
    let mut values = Vec::new();
    for value in parent.list(list, "PredefinedValue") {
        values.push(Enumerant {
            name: value.get("Name")?.text().to_ascii_lowercase(),
            value: leaf::number_of(value, "Value")?,
            description: leaf::description(value),
            ..Enumerant::default()
        });
    }
    sort::by(&mut values, |a, b| (a.value, &a.name).cmp(&(b.value, &b.name)));
    values.dedup_by(|a, b| (a.value, &a.name) == (b.value, &b.name));
    Ok(values)
}

/// Splits a name into a prefix and a number: `ttmp3` gives `ttmp` and 3, and `-3` gives an empty prefix and
/// -3.
fn numbered(name: &str) -> Option<(&str, i32)> {
    let (prefix, number) = name.split_at(name.find(|c: char| !c.is_ascii_lowercase() && c != '_')?);
    Some((prefix, number.parse().ok()?))
}

/// Turns runs of consecutively numbered values into ranges. Returns the ranges and the remaining values.
fn collapse(mut values: Vec<Enumerant>) -> (Vec<ValueRange>, Vec<Enumerant>) {
    let mut ranges: Vec<ValueRange> = Vec::new();
    for Enumerant { name, value, .. } in &values {
        let Some((prefix, number)) = numbered(name) else { continue };
        let continues = |range: &&mut ValueRange| {
            let next = range.last.checked_add(if range.first < 0 { -1 } else { 1 });
            let next_value = range.value.checked_add(range.first.abs_diff(number));
            range.prefix == prefix && next == Some(number) && next_value == Some(*value)
        };
        // Runs interleave only where two register maps were merged, so it is enough to search the last few
        // ranges.
        match ranges.iter_mut().rev().take(8).find(continues) {
            Some(range) => range.last = number,
            None => ranges.push(ValueRange {
                prefix: prefix.to_owned(),
                first: number,
                last: number,
                value: *value,
            }),
        }
    }
    // A lone value such as `m0` or `p10` stays a name. A lone register or integer stays a range of length
    // one.
    ranges.retain(|range| {
        range.first != range.last || ValueRange::OPERAND_PREFIXES.contains(&range.prefix.as_str())
    });
    let members =
        ranges.iter().flat_map(|range| range.members().map(|member| (range.prefix.as_str(), member)));
    let members: HashSet<_> = members.collect();
    values.retain(|one| {
        numbered(&one.name).is_none_or(|(prefix, n)| !members.contains(&(prefix, (n, one.value))))
    });
    (ranges, values)
}

/// Sorts the kinds and derives their subtypes from their values. AMD's own `Subtypes` say no more than the
/// values do, and only some releases have them.
pub(in crate::amd) fn derive_subtypes(kinds: &mut [OperandKind]) {
    sort::by(kinds, |a, b| a.name.cmp(&b.name));
    let covers = |outer: &KindDetail, inner: &KindDetail| {
        let has_range = |range: &ValueRange| outer.ranges.iter().any(|wider| wider.contains(range));
        let has =
            |one: &Enumerant| outer.enumerants.iter().any(|e| (&e.name, e.value) == (&one.name, one.value));
        inner.ranges.iter().all(has_range) && inner.enumerants.iter().all(has)
    };
    for index in 0..kinds.len() {
        let outer = &kinds[index].detail;
        let subtypes = kinds.iter().filter(|OperandKind { detail: inner, .. }| {
            let has_values = !inner.ranges.is_empty() || !inner.enumerants.is_empty();
            has_values && covers(outer, inner) && !covers(inner, outer)
        });
        kinds[index].detail.subtypes = subtypes.map(|kind| kind.name.clone()).collect();
    }
}
