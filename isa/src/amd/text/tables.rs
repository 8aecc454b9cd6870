//! The rows that formats are lowered to. `isakit_grammar::syntax::tables` says what each part means.
//! Generated code names them, and so needs this version of the crate; they are not part of the stable API.

#![allow(missing_docs, non_snake_case, clippy::too_many_arguments)]

pub use super::shortcut::{Shortcut, shortcuts};
use crate::amd::WaveSize;

pub use crate::amd::rows::NO;

pub(super) const NONE: u16 = NO;
pub(super) const NO_BIT: u8 = u8::MAX;

/// The codes of vector registers start here.
pub(super) const FIRST_VECTOR: u32 = 256;
/// Added to the code of a vector register to give that of an accumulator.
pub(super) const ACCUMULATOR: u32 = 512;
/// In a half of a vector register, the bit of its number that can pick the high one.
pub(super) const HIGH_HALF: u32 = 128;

/// The sorts of sources.
pub(super) mod class {
    pub const VECTOR: u16 = 1;
    pub const ACCUMULATOR: u16 = 2;
    pub const SCALAR: u16 = 4;
    pub const M0: u16 = 8;
    pub const EXEC: u16 = 16;
    pub const SPECIAL: u16 = 32;
    pub const CONSTANT: u16 = 128;
    pub const LITERAL: u16 = 256;
    pub const ABSENT: u16 = 1024;
}

/// The flags of an operand.
pub(super) mod flag {
    pub const COUNTED: u8 = 1;
    pub const EVEN: u8 = 2;
    pub const HALF_IN_NUMBER: u8 = 4;
    pub const SHOWS_LOW: u8 = 8;
    pub const SHOWS_HIGH: u8 = 16;
    pub const FOLDS_SIGNS: u8 = 32;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Text,
    Is,
    IsNot,
    Among,
    Wave,
    Decimal,
    Digits,
    PlusOne,
    Signed,
    Hex,
    SignedHex,
    Small,
    Branch,
    Names,
    Operand,
    Width,
    Sequence,
    Choice,
    List,
    NonEmptyList,
    Paired,
    Bank,
    ScalarRead,
    Reject,
    Msbs,
    Values,
    Symbolic,
    Ignored,
    Demand,
    Given,
    Apart,
    Peek,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    B32,
    I64,
    F64,
    I16,
    F16,
    Bf16,
    PackedF16,
    PackedBf16,
    DoubledF16,
}

#[derive(Debug, Clone, Copy)]
pub struct Node(pub Op, pub u16, pub u32);

/// A run of bits within one dword.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub(super) mask: u32,
    /// The mask if the bits are stored inverted, and otherwise 0.
    pub(super) inverted: u32,
    pub(super) dword: u8,
    /// The rotation to the right that takes the bits to their place in the value.
    pub(super) turn: u8,
    pub(super) has_next: bool,
}

pub const fn Piece(offset: u8, width: u8, place: u8, is_inverted: bool, has_next: bool) -> Piece {
    let mask = (((1u64 << width) - 1) as u32) << (offset % 32);
    let inverted = if is_inverted { mask } else { 0 };
    Piece { mask, inverted, dword: offset / 32, turn: offset.wrapping_sub(place) % 32, has_next }
}

/// A test of the first four dwords: the bits under a mask must have a given value.
#[derive(Debug, Clone, Copy)]
pub struct Test {
    pub(super) mask: u128,
    pub(super) value: u128,
}

pub const fn Test(mask: u64, high_mask: u64, value: u64, high_value: u64) -> Test {
    Test { mask: mask as u128 | (high_mask as u128) << 64, value: value as u128 | (high_value as u128) << 64 }
}

/// A number, and the string of a name for it.
#[derive(Debug, Clone, Copy)]
pub struct Named(pub u32, pub u16);

#[derive(Debug, Clone, Copy)]
pub struct Text {
    pub(super) text: &'static str,
    /// Its first bytes and then zeros, to copy in one move.
    pub(super) head: [u8; 16],
}

pub const fn Text(text: &'static str) -> Text {
    let (mut head, length) = ([0; 16], if text.len() < 16 { text.len() } else { 16 });
    head.split_at_mut(length).0.copy_from_slice(text.as_bytes().split_at(length).0);
    Text { text, head }
}

/// An inline float constant: its operand code, and its bits as F16, BF16, F32 and F64.
#[derive(Debug, Clone, Copy)]
pub struct Float(pub u16, pub u16, pub u16, pub u32, pub u64);

crate::amd::rows::rows! {
    Operand {
        bits: u16,
        base: u16,
        accepts: u16,
        dwords_in_wave32: u8,
        dwords_in_wave64: u8,
        position: u8,
        reads_as: Type,
        half: u8,
        negate: u8,
        absolute: u8,
        flags: u8,
        literal_sizes: u8,
        msb: u8,
    }
    Source { name: u16, code: u16, count: u16, number: u8, class: u16 }
    Format {
        body: u16,
        defaults: u16,
        opcode: u16,
        dwords: u8,
        mnemonic: u16,
        suffix: u16,
        shows_suffix: bool,
        scalar_limit: u8,
        rank: u8,
    }
}

/// The syntax of one architecture.
#[derive(Debug)]
pub struct Tables {
    pub forms: &'static [u16],
    pub formats: &'static [Format],
    pub nodes: &'static [Node],
    pub children: &'static [u16],
    pub pieces: &'static [Piece],
    pub tests: &'static [Test],
    pub operands: &'static [Operand],
    pub names: &'static [Named],
    pub sources: &'static [Source],
    pub floats: &'static [Float],
    pub strings: &'static [Text],
    pub suffixes: &'static [u16],
    pub mnemonics: &'static [u16],
    pub buckets: &'static [u16],
    pub aliases: &'static [Named],
}

impl Tables {
    #[inline]
    pub(super) fn format(&self, form: usize) -> Option<&'static Format> {
        self.formats.get(usize::from(*self.forms.get(form)?))
    }

    #[inline]
    pub(super) fn node(&self, node: u16) -> Node {
        self.nodes[usize::from(node)]
    }

    #[inline]
    pub(super) fn string(&self, string: u16) -> &'static str {
        self.text(string).text
    }

    #[inline]
    pub(super) fn text(&self, string: u16) -> &'static Text {
        &self.strings[usize::from(string)]
    }

    #[inline]
    pub(super) fn children(&self, Node(_, first, count): Node) -> &'static [u16] {
        &self.children[usize::from(first)..][..count as usize]
    }

    /// The parts of a list: the test that shows that no clause prints, the separator, and the clauses.
    #[inline]
    pub(super) fn list(&self, list: Node) -> (u16, u16, &'static [u16]) {
        let children = self.children(list);
        (children[0], children[1], &children[2..])
    }

    #[inline]
    pub(super) fn test(&self, test: u16) -> Test {
        self.tests[usize::from(test)]
    }

    pub(super) fn names(&self, list: u32) -> &'static [Named] {
        &self.names[usize::from(list as u16)..][..(list >> 16) as usize]
    }

    /// Calls `visit` with each piece of a value.
    #[inline]
    pub(super) fn each_piece(&self, bits: u16, mut visit: impl FnMut(Piece)) {
        for &piece in &self.pieces[usize::from(bits)..] {
            visit(piece);
            if !piece.has_next {
                break;
            }
        }
    }

    /// The bits of a value that are stored.
    pub(super) fn value_mask(&self, bits: u16) -> u32 {
        let mut mask = 0;
        self.each_piece(bits, |piece| mask |= piece.value_mask());
        mask
    }

    /// The spelling of `code` in an operand of `dwords` registers.
    #[inline]
    pub(super) fn source(&self, code: u32, dwords: u32, reads_as: Type) -> Option<&'static Source> {
        self.sources.iter().find(|source| match source.count {
            0 if code != u32::from(source.code) => false,
            0 if source.number != 0 && source.is_number() => reads_as.is_long() == (source.number == 2),
            0 => source.number == 0 || dwords == u32::from(source.number),
            count => code.wrapping_sub(source.code.into()) < count.into(),
        })
    }
}

impl Piece {
    /// The bits of the value that it holds.
    #[inline]
    pub(super) fn value_mask(self) -> u32 {
        self.mask.rotate_right(self.turn.into())
    }
}

impl Operand {
    /// Whether its literal can have this many dwords, which is 1 or 2.
    #[inline]
    pub(super) fn takes_literal(&self, dwords: u8) -> bool {
        self.literal_sizes & dwords != 0
    }

    /// How many registers it spans, or 0 if other fields decide that.
    #[inline]
    pub(super) fn dwords(&self, wave_size: WaveSize) -> u32 {
        if wave_size.lanes() == 64 { self.dwords_in_wave64.into() } else { self.dwords_in_wave32.into() }
    }
}

impl Source {
    #[inline]
    pub(super) fn is_number(&self) -> bool {
        self.class & (class::CONSTANT | class::LITERAL) != 0
    }

    /// Whether `dwords` registers starting at `index` all lie within this register run.
    #[inline]
    pub(super) fn holds(&self, index: u32, dwords: u32) -> bool {
        index + dwords <= self.count.into()
    }

    /// What the first register of a range in this run must be a multiple of.
    #[inline]
    pub(super) fn alignment(&self, operand: &Operand, dwords: u32) -> u32 {
        match dwords {
            ..=1 => 1,
            3.. if self.class == class::SCALAR => 4,
            _ if self.class == class::SCALAR || operand.flags & flag::EVEN != 0 => 2,
            _ => 1,
        }
    }
}
