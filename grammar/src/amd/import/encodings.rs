//! Encodings: their fields and identifiers, and how variants and literal forms relate to a parent.

use std::collections::HashMap;

use super::condition::Condition;
use super::{leaf, spelling};
use crate::amd::{Encoding, Field, Literal, Piece, Test};
use crate::source::Source;
use crate::xml::Element;
use crate::{Error, ErrorKind, sort};

/// An encoding as AMD declares it.
#[derive(Debug)]
pub(super) struct Declared {
    /// AMD's name, as [`spelling::whole_encoding`] gives it.
    name: String,
    /// It declares only one half of a dual issue.
    is_half: bool,
    /// Whether AMD's name began with `ENC_`, which marks the encodings that are not variants of another.
    is_root: bool,
    offset: usize,
    conditions: Vec<(String, Condition)>,
    /// The encoding. If it is a literal form (a variant that only adds a literal), its fields include
    /// `LITERAL`.
    encoding: Encoding,
}

pub(super) fn read(record: &Element<'_>) -> Result<Declared, Error> {
    let amd_name = record.get("EncodingName")?.text();
    let name = spelling::encoding(amd_name);
    let mut fields = Vec::new();
    for field in leaf::fields(record) {
        let name = spelling::field(&name, field.get("FieldName")?.text()).to_owned();
        fields.push(Field { name, description: leaf::description(field), pieces: leaf::pieces(field)? });
    }
    join_split_fields(&mut fields, |field| (&field.name, &mut field.pieces));
    sort::by_key(&mut fields, |field| Piece::position(&field.pieces));

    let mut conditions = Vec::new();
    for condition in record.list("EncodingConditions", "EncodingCondition") {
        let holder =
            condition.find("ConditionExpression").map_or_else(|| condition.get("CondtionExpression"), Ok)?;
        conditions.push((condition.get("ConditionName")?.text().to_owned(), Condition::read(holder, &name)?));
    }
    let has = |name: &&str| fields.iter().any(|field| field.name == *name);
    let mut encoding = Encoding {
        name,
        description: leaf::description(record),
        bits: leaf::number_of(record, "BitCount")?,
        opcode_fields: spelling::OPCODE_FIELDS.into_iter().filter(has).map(str::to_owned).collect(),
        fields,
        ..Encoding::default()
    };
    read_identifier(record, &mut encoding)?;
    let name = spelling::whole_encoding(amd_name).to_owned();
    let (is_root, is_half) = (amd_name.starts_with("ENC_"), !amd_name.ends_with(&name));
    Ok(Declared { name, is_half, is_root, offset: record.offset, conditions, encoding })
}

/// Appends each high part to the field that it belongs to.
pub(super) fn join_split_fields<T>(fields: &mut Vec<T>, parts: fn(&mut T) -> (&String, &mut Vec<Piece>)) {
    for (whole, high) in spelling::SPLIT_FIELDS {
        let mut index_of = |name: &str| fields.iter_mut().position(|field| parts(field).0 == name);
        if let (Some(whole), Some(high)) = (index_of(whole), index_of(high)) {
            let pieces = std::mem::take(parts(&mut fields[high]).1);
            parts(&mut fields[whole]).1.extend(pieces);
            fields.remove(high);
        }
    }
}

/// AMD shifts a whole opcode into each identifier, where it may spill over fixed bits. Spilling only
/// sets bits, so the fixed value is what all identifiers have in common.
fn read_identifier(record: &Element<'_>, encoding: &mut Encoding) -> Result<(), Error> {
    let mask = leaf::bits(record.get("EncodingIdentifierMask")?)?;
    let identifiers = record.all("EncodingIdentifiers").flat_map(|list| &list.children);
    let identifiers = identifiers.filter(|child| child.name.starts_with("EncodingIdentif"));
    let identifiers = identifiers.map(leaf::bits).collect::<Result<Vec<_>, _>>()?;
    let is_set = |bits: &[bool], bit: u32| bits.get(bit as usize) == Some(&true);
    for field in encoding.fields.iter().filter(|field| !encoding.opcode_fields.contains(&field.name)) {
        let stored = || field.pieces.iter().flat_map(|piece| piece.stored()).take(u32::BITS as usize);
        if !identifiers.is_empty() && stored().all(|bit| is_set(&mask, bit)) {
            let common = stored().map(|bit| identifiers.iter().all(|identifier| is_set(identifier, bit)));
            let value = common.enumerate().fold(0, |value, (index, bit)| value | u32::from(bit) << index);
            encoding.identifier.insert(field.name.clone(), value);
        }
    }
    Ok(())
}

/// What an instruction's row needs to know about the encoding that it names.
#[derive(Debug)]
pub(super) struct Layout {
    /// The index of the canonical encoding. A literal form has its parent's.
    pub index: usize,
    pub is_literal_form: bool,
    pub condition_names: Vec<String>,
    offset: usize,
}

/// The canonical encodings, and AMD's names for them.
#[derive(Debug)]
pub(super) struct Layouts {
    pub canonical: Vec<Encoding>,
    by_amd_name: HashMap<String, Layout>,
}

impl Declared {
    fn error(&self, source: Source<'_>, cause: impl std::fmt::Display) -> Error {
        source.error_at(ErrorKind::Inconsistent, self.offset, format!("encoding {}: {cause}", self.name))
    }

    fn is_literal_form(&self) -> bool {
        self.encoding.field(Literal::FIELD).is_some()
    }

    /// Merges `other` into this if the two are the halves of one dual-issue encoding. Returns whether it did.
    fn join_half(&mut self, other: &Self) -> bool {
        let layout = |one: &Self| {
            let fields = one.encoding.fields.iter().map(|field| (field.name.clone(), field.pieces.clone()));
            (one.name.clone(), one.encoding.bits, fields.collect::<Vec<_>>())
        };
        if !(self.is_half && other.is_half) || layout(self) != layout(other) {
            return false;
        }
        // Either half can select the literal, so it is absent only if the conditions of both say so.
        if self.is_literal_form() {
            self.conditions.extend(other.conditions.iter().cloned());
        } else {
            let both = Condition::All(vec![self.condition(), other.condition()]);
            let names = self.conditions.iter().chain(&other.conditions).map(|(name, _)| name.clone());
            self.conditions = names.map(|name| (name, both.clone())).collect();
        }
        // An opcode that spills over the fixed bits only sets bits.
        for (field, value) in &mut self.encoding.identifier {
            *value &= other.encoding.identifier.get(field).copied().unwrap_or(u32::MAX);
        }
        self.is_half = false;
        true
    }

    /// The condition that every instruction in this encoding meets.
    fn condition(&self) -> Condition {
        if self.conditions.is_empty() {
            return Condition::Always(true);
        }
        Condition::Any(self.conditions.iter().map(|(_, condition)| condition.clone()).collect())
    }

    /// The encoding that this is a variant of: one whose name is a prefix of this one's. An encoding with
    /// fewer bits is preferred, and then the longest name.
    fn parent<'d>(&self, all: &'d [Self]) -> Option<&'d Self> {
        let begins =
            |other: &&Self| self.name.strip_prefix(&other.name).is_some_and(|rest| rest.starts_with('_'));
        let candidates = all.iter().filter(|other| !self.is_root && !other.is_literal_form()).filter(begins);
        candidates.max_by_key(|other| (other.encoding.bits < self.encoding.bits, other.name.len()))
    }

    /// The literal that this form adds. A field selects it if some condition pins that field alone to one value.
    fn literal(&self, source: Source<'_>) -> Result<Literal, Error> {
        let bits = self.encoding.field(Literal::FIELD).map_or(0, Field::width);
        let mut literal = Literal { bits, selector: 0, fields: Vec::new() };
        for (_, condition) in &self.conditions {
            // A condition on several fields, such as "either source is 255", is split into its alternatives.
            for alternative in condition.alternatives() {
                let constraints =
                    alternative.constraints(&self.encoding.fields).map_err(|e| self.error(source, e))?;
                let pinned = constraints.into_iter().filter_map(|constraint| match constraint.test {
                    Test::OneOf(values) if values.len() == 1 => Some((constraint.field, values[0])),
                    _ => None,
                });
                if let [(field, selector)] = &pinned.collect::<Vec<_>>()[..] {
                    literal.selector = *selector;
                    literal.fields.push(field.clone());
                }
            }
        }
        sort::by(&mut literal.fields, Ord::cmp);
        literal.fields.dedup();
        Ok(literal)
    }
}

impl Layouts {
    /// Far more than any architecture has, and few enough to compare each with every other.
    const MAX_ENCODINGS: usize = 255;

    pub fn new(source: Source<'_>, mut declared: Vec<Declared>) -> Result<Self, Error> {
        if let Some(extra) = declared.get(Self::MAX_ENCODINGS) {
            let cause = format!("there are more than {} encodings", Self::MAX_ENCODINGS);
            return Err(source.error_at(ErrorKind::Limit, extra.offset, cause));
        }
        // Sorting by name puts a parent before its variants. Literal forms come last.
        sort::by_key(&mut declared, |one| (one.is_literal_form(), one.encoding.name.clone()));
        declared.dedup_by(|later, earlier| earlier.join_half(later));
        let mut layouts = Self { canonical: Vec::new(), by_amd_name: HashMap::new() };
        for one in &declared {
            let parent = one.parent(&declared).and_then(|parent| layouts.by_amd_name.get(&parent.name));
            let index = if one.is_literal_form() {
                let index = parent.ok_or_else(|| one.error(source, "it has a literal, but no parent"))?.index;
                layouts.canonical[index].literals.push(one.literal(source)?);
                sort::by_key(&mut layouts.canonical[index].literals, |literal| literal.bits);
                index
            } else {
                let parent = parent.map(|parent| layouts.canonical[parent.index].name.clone());
                let condition =
                    one.condition().constraints(&one.encoding.fields).map_err(|e| one.error(source, e))?;
                layouts.canonical.push(Encoding { parent, condition, ..one.encoding.clone() });
                layouts.canonical.len() - 1
            };
            let condition_names = one.conditions.iter().map(|(name, _)| name.clone()).collect();
            let layout =
                Layout { index, is_literal_form: one.is_literal_form(), condition_names, offset: one.offset };
            if layouts.by_amd_name.insert(one.name.clone(), layout).is_some() {
                return Err(one.error(source, "it is declared twice"));
            }
        }
        layouts.forget_literal_selectors();
        Ok(layouts)
    }

    /// Removes the literal's selector from the values that conditions exclude. AMD excludes it so that the
    /// literal form can match instead, but here the two are one encoding. AMD's releases also differ in
    /// whether a variant repeats its parent's exclusions.
    fn forget_literal_selectors(&mut self) {
        let literals: HashMap<_, _> =
            self.canonical.iter().map(|e| (e.name.clone(), e.literals.clone())).collect();
        for encoding in &mut self.canonical {
            let family = [Some(&encoding.name), encoding.parent.as_ref()].into_iter().flatten();
            let selectors: Vec<_> =
                family.flat_map(|name| &literals[name]).map(|literal| literal.selector).collect();
            for constraint in &mut encoding.condition {
                if let Test::NoneOf(values) = &mut constraint.test {
                    values.retain(|value| !selectors.contains(value));
                }
            }
            encoding.condition.retain(|constraint| constraint.test != Test::NoneOf(Vec::new()));
        }
    }

    pub fn get(&self, amd_name: &str) -> Option<&Layout> {
        self.by_amd_name.get(spelling::whole_encoding(amd_name))
    }

    /// Where each canonical encoding begins in the file.
    pub fn offsets(&self) -> impl Iterator<Item = (String, usize)> {
        let layouts = self.by_amd_name.values().filter(|layout| !layout.is_literal_form);
        layouts.map(|layout| (format!("encoding {}", self.canonical[layout.index].name), layout.offset))
    }
}
