//! The hardware's numbers and bit layouts as plain C enums.

use std::collections::HashSet;

use isakit_grammar::amd::{Encoding, Form, Instruction, Isa, Slot};
use isakit_grammar::{Enumerant, Provenance};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Header<'a> {
    name: &'a str,
    provenance: &'a Provenance,
    prefix: String,
    enums: Vec<Enum>,
    /// The indices of rows in the tables.
    indices: Vec<Enum>,
    /// The names in use. C has one scope for all enum members, and one for all tags.
    #[serde(skip)]
    taken: HashSet<String>,
}

#[derive(Serialize)]
struct Enum {
    name: String,
    members: String,
}

impl<'a> Header<'a> {
    pub fn new(isa: &'a Isa) -> Self {
        let prefix = format!("isakit_{}", isa.name);
        let mut header = Self {
            name: &isa.name,
            provenance: &isa.provenance,
            prefix,
            enums: Vec::new(),
            indices: Vec::new(),
            taken: HashSet::new(),
        };
        for encoding in &isa.set.encodings {
            for (slot, suffix) in [(None, ""), (Some(Slot::X), "_X"), (Some(Slot::Y), "_Y")] {
                let opcodes = isa
                    .instructions
                    .iter()
                    .filter_map(|each| Some((each, own_opcode(each, encoding, slot)?)));
                let is_free = |alias: &&String| isa.instructions.iter().all(|other| other.name != **alias);
                let opcodes = opcodes.flat_map(|(each, opcode)| {
                    let names = [&each.name].into_iter().chain(each.aliases.iter().filter(is_free));
                    names.map(move |name| (name.as_str(), opcode))
                });
                header.add(format!("{}{suffix}", encoding.name), opcodes);
            }
        }
        let values =
            |enumerants: &'a [Enumerant]| enumerants.iter().map(|each| (each.name.as_str(), each.value));
        for kind in &isa.operand_kinds {
            // A subtype's values are in the kind that contains it.
            if isa.operand_kinds.iter().all(|other| !other.detail.subtypes.contains(&kind.name)) {
                header.add(format!("OPR_{}", kind.name), values(&kind.detail.enumerants));
            }
            for field in &kind.detail.fields {
                header.add(format!("OPR_{}_{}", kind.name, field.name), values(&field.enumerants));
            }
        }
        // These come last, so that they never take a name from those above.
        for encoding in &isa.set.encodings {
            header.add(format!("{}_LAYOUT", encoding.name), layout(encoding).into_iter());
        }
        let hardware = header.enums.len();
        header.add("OPCODE".to_owned(), isa.instructions.iter().map(|it| &it.name).zip(0..));
        header.add("ENCODING".to_owned(), isa.set.encodings.iter().map(|it| &it.name).zip(0..));
        header.add("KIND".to_owned(), isa.operand_kinds.iter().map(|it| &it.name).zip(0..));
        header.indices = header.enums.split_off(hardware);
        header
    }

    fn add<Name: AsRef<str>>(&mut self, name: String, members: impl Iterator<Item = (Name, u32)>) {
        let mut unique = |mut name: String| {
            while !self.taken.insert(name.clone()) {
                name.push('_');
            }
            name
        };
        let name = unique(name.to_lowercase());
        let line = |(member, value): (Name, u32)| {
            let word =
                member.as_ref().replace('-', "minus_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            format!(
                "  {} = {}",
                unique(format!("{}_{name}_{word}", self.prefix).to_uppercase()),
                value.cast_signed()
            )
        };
        let members = members.map(line).collect::<Vec<_>>().join(",\n");
        if !members.is_empty() {
            self.enums.push(Enum { name, members });
        }
    }
}

/// The length of an encoding, and where each field lies. The header's first comment explains the names.
fn layout(encoding: &Encoding) -> Vec<(String, u32)> {
    let mut members = vec![("BITS".to_owned(), encoding.bits)];
    for field in &encoding.fields {
        let (layout, name) = (field.layout(), &field.name);
        for (index, run) in layout.runs.iter().enumerate() {
            let suffix = if index == 0 { String::new() } else { format!("_{index}") };
            members.push((format!("{name}_OFFSET{suffix}"), 32 * run.dword + run.shift));
            members.push((format!("{name}_WIDTH{suffix}"), run.count));
            members.extend((run.position != 0).then(|| (format!("{name}_SHIFT{suffix}"), run.position)));
        }
        members.extend((layout.flipped != 0).then(|| (format!("{name}_FLIPPED"), layout.flipped)));
        members.extend(encoding.identifier.get(name).map(|&value| (format!("{name}_VALUE"), value)));
    }
    members
}

/// The opcode of an instruction in `encoding`, unless it has the same in an encoding that this one extends.
fn own_opcode(instruction: &Instruction, encoding: &Encoding, slot: Option<Slot>) -> Option<u32> {
    let forms = &instruction.detail.forms;
    let form = forms.iter().find(|form| form.encoding == encoding.name && form.slot == slot)?;
    let is_extended = |other: &Form| {
        let suffix = encoding.name.strip_prefix(&other.encoding);
        let is_parent = encoding.parent.as_ref() == Some(&other.encoding);
        other.opcode == form.opcode && (is_parent || suffix.is_some_and(|suffix| suffix.starts_with('_')))
    };
    (!forms.iter().any(is_extended)).then_some(form.opcode)
}
