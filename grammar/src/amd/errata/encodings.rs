//! Errata that change how an encoding is identified, or add fields and views to it.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Outcome;
use crate::amd::pattern::Pattern;
use crate::amd::{Encoding, Field, Isa, Literal, Piece};
use crate::sort;

#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    names: Pattern,
    identifier: Option<IndexMap<String, u32>>,
    literal: Option<Literal>,
    #[serde(default)]
    fields: IndexMap<String, Vec<Piece>>,
    /// Each view is a list of parts, low bits first. A part is `FIELD` or `FIELD[bit]`, inverted if it starts
    /// with `!`, or a constant `0` or `1`.
    #[serde(default)]
    views: IndexMap<String, Vec<String>>,
}

impl super::Rule for Rule {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        for encoding in &mut isa.set.encodings {
            if self.names.matches(&encoding.name)? {
                outcome.matched = true;
                self.change(encoding, outcome)?;
            }
        }
        Ok(())
    }

    fn sought(&self) -> String {
        format!("encoding `{}`", self.names)
    }
}

impl Rule {
    fn change(&self, encoding: &mut Encoding, outcome: &mut Outcome) -> Result<(), String> {
        if let Some(identifier) = &self.identifier {
            outcome.set(&mut encoding.identifier, identifier.clone());
        }
        if let Some(literal) = &self.literal {
            let mut literals = encoding.literals.clone();
            literals.retain(|known| known.bits != literal.bits);
            literals.push(literal.clone());
            sort::by_key(&mut literals, |literal| literal.bits);
            outcome.set(&mut encoding.literals, literals);
        }
        for (name, pieces) in &self.fields {
            if let Some(field) = new_field(encoding, name, pieces.clone(), outcome)? {
                encoding.fields.push(field);
                sort::by_key(&mut encoding.fields, |field| Piece::position(&field.pieces));
            }
        }
        for (name, parts) in &self.views {
            match parts.iter().map(|part| pieces(encoding, part)).collect::<Option<Vec<_>>>() {
                Some(pieces) => {
                    let view = new_field(encoding, name, pieces.concat(), outcome)?;
                    encoding.views.extend(view);
                }
                None => outcome.lacks(format!("{} in encoding {}", parts.join(" and "), encoding.name)),
            }
        }
        Ok(())
    }
}

/// The field to add, unless the encoding has it.
fn new_field(
    encoding: &Encoding,
    name: &str,
    pieces: Vec<Piece>,
    outcome: &mut Outcome,
) -> Result<Option<Field>, String> {
    match encoding.field(name) {
        Some(known) if known.pieces == pieces => Ok(None),
        Some(known) => Err(format!("{name} of {} is at {:?}", encoding.name, known.pieces)),
        None => {
            outcome.changed = true;
            Ok(Some(Field { name: name.to_owned(), pieces, ..Field::default() }))
        }
    }
}

/// The stored bits of one part of a view. The padding of a field is left out.
fn pieces(encoding: &Encoding, part: &str) -> Option<Vec<Piece>> {
    if let Ok(bit @ (0 | 1)) = part.parse() {
        return Some(vec![Piece::Padding(bit, 1)]);
    }
    let (make, part): (fn(u32, u32) -> Piece, _) =
        part.strip_prefix('!').map_or((Piece::Bits, part), |rest| (Piece::Inverted, rest));
    let (name, index) =
        part.trim_end_matches(']').split_once('[').map_or((part, None), |(name, i)| (name, Some(i)));
    let stored =
        encoding.field(name)?.pieces.iter().map(|piece| piece.stored()).filter(|bits| !bits.is_empty());
    match index {
        Some(index) => Some(vec![make(stored.flatten().nth(index.parse().ok()?)?, 1)]),
        None => Some(stored.map(|bits| make(bits.start, bits.end - bits.start)).collect()),
    }
}
