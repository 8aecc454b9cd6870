//! One numbering of everything that an operand can name.
//!
//! Below 256 it is the architecture's own: scalar registers, constants and the literal. Vector
//! registers start at 256, accumulators at 768, and state that no field can name at 1024.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::Cell;
use super::pool::row;
use crate::amd::{Isa, OperandKind, ValueRange};
use crate::sort;

const FIRST_CONSTANT: u32 = 128;
const FIRST_VECTOR: u32 = 256;
const FIRST_ACCUMULATOR: u32 = 768;
const FIRST_UNNUMBERED: u32 = 1024;
/// The hardware's double for 1/(2 pi), which AMD's name gives to eight digits.
const INVERSE_TAU: u64 = 0x3fc4_5f30_6dc9_c882;

/// The bits in a kind's column of accepted classes.
mod accepts {
    pub const SCALAR: u64 = 1;
    pub const VECTOR: u64 = 2;
    pub const ACCUMULATOR: u64 = 4;
    pub const CONSTANT: u64 = 8;
    pub const LITERAL: u64 = 16;
}

struct Source {
    count: u32,
    meaning: &'static str,
    name: String,
    /// The number in the first name of a run, such as 0 for `s0`, or the bits of a float.
    number: u64,
}

impl Source {
    fn run(range: &ValueRange) -> Self {
        let meaning = match range.prefix.as_str() {
            "" if range.last < range.first => "Falling",
            "" => "Rising",
            "v" => "Vector",
            "acc" => "Accumulator",
            _ => "Scalar",
        };
        let count = range.last_value() - range.value + 1;
        Self { count, meaning, name: range.prefix.clone(), number: range.first.cast_unsigned().into() }
    }

    fn single(name: &str, code: u32) -> Self {
        let name = name.trim_start_matches("src_");
        let (meaning, number) = match name.parse::<f64>() {
            Ok(float) if (float * TAU - 1.0).abs() < 1e-6 => ("Float", INVERSE_TAU),
            Ok(float) => ("Float", float.to_bits()),
            Err(_) if name.starts_with("literal") => ("Literal", 0),
            Err(_) if code < FIRST_CONSTANT && name != "null" => ("Named", 0),
            Err(_) => ("Special", 0),
        };
        Self { count: 1, meaning, name: name.to_owned(), number }
    }

    fn class(&self) -> u64 {
        match self.meaning {
            "Vector" => accepts::VECTOR,
            "Accumulator" => accepts::ACCUMULATOR,
            "Rising" | "Falling" | "Float" => accepts::CONSTANT,
            "Literal" => accepts::LITERAL,
            _ => accepts::SCALAR,
        }
    }
}

/// Runs of codes, keyed by their first code.
pub(super) struct Sources(BTreeMap<u32, Source>);

fn operand_ranges(kind: &OperandKind) -> impl Iterator<Item = &ValueRange> {
    kind.detail.ranges.iter().filter(|range| ValueRange::OPERAND_PREFIXES.contains(&range.prefix.as_str()))
}

/// What to add to a field of `width` bits to give the code of a value of `kind`.
pub(super) fn bias(kind: &OperandKind, width: u32) -> u32 {
    let Some(lowest) = kind.detail.ranges.first() else { return 0 };
    let implied = lowest.value.checked_shr(width).map_or(0, |high| high << width);
    let is_bare_number = matches!(lowest.prefix.as_str(), "v" | "acc") && lowest.value & FIRST_VECTOR == 0;
    implied + if is_bare_number { FIRST_VECTOR } else { 0 }
}

impl Sources {
    pub fn new(isa: &Isa) -> Self {
        let mut sources = Self(BTreeMap::new());
        for (code, meaning, name) in
            [(FIRST_VECTOR, "Vector", "v"), (FIRST_ACCUMULATOR, "Accumulator", "acc")]
        {
            if isa.operand_kinds.iter().flat_map(operand_ranges).any(|range| range.prefix == name) {
                sources.add(code, Source { count: 256, meaning, name: name.to_owned(), number: 0 });
            }
        }
        // The kind with the most values decides what a code means, because narrow kinds reuse codes for other
        // things.
        let has_scalars = |kind: &&OperandKind| kind.detail.ranges.iter().any(|range| range.prefix == "s");
        let mut kinds: Vec<_> = isa.operand_kinds.iter().filter(has_scalars).collect();
        sort::by_key(&mut kinds, |kind| Reverse(kind.detail.ranges.len() + kind.detail.enumerants.len()));
        for kind in kinds {
            for range in operand_ranges(kind).filter(|range| range.last_value() < FIRST_VECTOR) {
                sources.add(range.value, Source::run(range));
            }
            for each in kind.detail.enumerants.iter().filter(|each| each.value < FIRST_VECTOR) {
                sources.add(each.value, Source::single(&each.name, each.value));
            }
        }
        sources
    }

    fn add(&mut self, code: u32, source: Source) {
        let before_its_end = self.0.range(..code + source.count).next_back();
        if before_its_end.is_none_or(|(first, other)| first + other.count <= code) {
            self.0.insert(code, source);
        }
    }

    /// The code of a single value. The name of a register pair gives its low half.
    fn named(&self, name: &str) -> Option<(u32, &Source)> {
        let name = name.trim_start_matches("src_");
        let is_it = |source: &Source| source.name == name || source.name.strip_suffix("_lo") == Some(name);
        self.0
            .iter()
            .find(|(_, source)| source.count == 1 && is_it(source))
            .map(|(&code, source)| (code, source))
    }

    /// The classes of sources that a kind has. An immediate has none.
    pub fn accepted(&self, kind: &OperandKind) -> u64 {
        if !kind.detail.ranges.is_empty() && operand_ranges(kind).next().is_none() {
            return 0;
        }
        let singles = kind.detail.enumerants.iter().filter_map(|each| self.named(&each.name));
        let singles = singles.filter(|&(code, _)| code < FIRST_VECTOR).map(|(_, source)| source.class());
        operand_ranges(kind)
            .map(|range| Source::run(range).class())
            .chain(singles)
            .fold(0, |all, one| all | one)
    }

    /// The code of an operand without a field. Where the kind is a whole register file, nothing says
    /// which register is meant, and the operand is named after the kind.
    pub fn fixed(&mut self, kind: &OperandKind) -> u32 {
        let first = kind.detail.enumerants.first().filter(|_| kind.detail.ranges.is_empty());
        let name = first.map_or_else(|| kind.name.to_lowercase(), |first| first.name.clone());
        let name = name.trim_end_matches("_all");
        self.named(name).map(|(code, _)| code).unwrap_or_else(|| {
            let code = self.0.last_key_value().map_or(0, |(last, _)| last + 1).max(FIRST_UNNUMBERED);
            self.add(code, Source { meaning: "Special", ..Source::single(name, code) });
            code
        })
    }

    pub fn rows(&self) -> Vec<Vec<Cell>> {
        let row = |(&code, source): (&u32, &Source)| {
            let meaning = Cell::Member("Meaning", source.meaning.to_owned());
            row![code, source.count, meaning, &*source.name, Cell::Bits(source.number)]
        };
        self.0.iter().map(row).collect()
    }
}
