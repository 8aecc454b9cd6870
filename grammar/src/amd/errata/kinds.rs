//! Errata that add operand kinds or change their values.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Outcome;
use crate::amd::pattern::Pattern;
use crate::amd::{Isa, OperandKind, Piece, SubField, ValueRange};
use crate::{Enumerant, sort};

#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    /// The name of one kind, which is created if the file lacks it.
    name: Option<String>,
    /// An alternative to `name`: a pattern that selects any number of existing kinds.
    names: Option<Pattern>,
    #[serde(default)]
    values: IndexMap<String, u32>,
    #[serde(default)]
    ranges: Vec<ValueRange>,
    #[serde(default)]
    fields: IndexMap<String, Vec<Piece>>,
    remove_values: Option<Pattern>,
    #[serde(default)]
    remove_ranges: Vec<ValueRange>,
}

impl super::Rule for Rule {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        if let Some(name) = self.name.as_ref().filter(|name| isa.operand_kind(name).is_none()) {
            isa.operand_kinds.push(OperandKind { name: name.clone(), ..OperandKind::default() });
            outcome.changed = true;
        }
        for kind in &mut isa.operand_kinds {
            let is_matched = self.names.as_ref().map_or(Ok(false), |names| names.matches(&kind.name))?;
            if is_matched || self.name.as_ref() == Some(&kind.name) {
                outcome.matched = true;
                self.change(kind, outcome)?;
            }
        }
        Ok(())
    }

    fn sought(&self) -> String {
        self.names
            .as_ref()
            .map_or("`name` or `names` in the rule".to_owned(), |names| format!("operand kind `{names}`"))
    }
}

impl Rule {
    fn change(&self, kind: &mut OperandKind, outcome: &mut Outcome) -> Result<(), String> {
        let mut wanted = kind.detail.clone();
        wanted.ranges.retain(|range| !self.remove_ranges.contains(range));
        for range in &self.ranges {
            if !wanted.ranges.iter().any(|known| known.contains(range)) {
                wanted.ranges.retain(|known| !range.contains(known));
                wanted.ranges.push(range.clone());
            }
        }
        if let Some(pattern) = &self.remove_values {
            for one in &kind.detail.enumerants {
                if pattern.matches(&one.name)? {
                    wanted.enumerants.retain(|kept| kept != one);
                }
            }
        }
        for (name, &value) in &self.values {
            match wanted.enumerants.iter().find(|known| known.name == *name) {
                Some(known) if known.value == value => {}
                Some(known) => {
                    return Err(format!("{name} of {} is {}, not {value}", kind.name, known.value));
                }
                None => {
                    wanted.enumerants.push(Enumerant { name: name.clone(), value, ..Enumerant::default() })
                }
            }
        }
        for (name, pieces) in &self.fields {
            let (name, pieces) = (name.clone(), pieces.clone());
            match wanted.fields.iter_mut().find(|known| known.name == name) {
                Some(known) if pieces.starts_with(&known.pieces) => known.pieces = pieces,
                Some(known) => return Err(format!("{name} of {} is at {:?}", kind.name, known.pieces)),
                None => wanted.fields.push(SubField {
                    name,
                    pieces,
                    description: String::new(),
                    enumerants: Vec::new(),
                }),
            }
        }
        sort::by_key(&mut wanted.ranges, |range| range.value);
        sort::by_key(&mut wanted.enumerants, |one| one.value);
        sort::by_key(&mut wanted.fields, |field| Piece::position(&field.pieces));
        outcome.set(&mut kind.detail, wanted);
        Ok(())
    }
}
