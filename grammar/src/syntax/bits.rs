//! Where the bits of a variable are in the instruction.

use super::parser::Variable;
use super::tables::{NO_BIT, Piece, Tables, Test};
use crate::Error;
use crate::amd::{self, Encoding, Field, Form, Literal};

/// A set of bit positions, out of the 256 that the tables can address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mask(pub [u32; 8]);

impl Mask {
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|dword| self.0[dword] | other.0[dword]))
    }

    /// The dwords of the mask that a [`Test`] covers, or `None` if it has bits outside them.
    pub fn testable(self) -> Option<[u32; 4]> {
        self.0.first_chunk().copied().filter(|_| self.0[4..] == [0; 4])
    }

    pub fn meets(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }
}

#[derive(Debug, Clone, Copy)]
enum Bit {
    Stored { offset: u8, inverted: bool },
    Constant(bool),
}

/// The bits of a value, lowest first.
#[derive(Debug, Clone, Default)]
pub(super) struct Bits(Vec<Bit>);

impl Bits {
    fn run(offset: u8, count: u8) -> Self {
        Self((offset..offset + count).map(|offset| Bit::Stored { offset, inverted: false }).collect())
    }

    /// The bits of a field. Those that tables cannot address read as 0.
    pub fn of_field(field: &Field) -> Self {
        let bit =
            |piece: amd::Piece, n: u32| match (piece, u8::try_from(piece.stored().start.saturating_add(n))) {
                (amd::Piece::Padding(value, _), _) => Bit::Constant(value >> n & 1 == 1),
                (_, Ok(offset)) if offset != NO_BIT => {
                    Bit::Stored { offset, inverted: matches!(piece, amd::Piece::Inverted(..)) }
                }
                _ => Bit::Constant(false),
            };
        let bits =
            field.pieces.iter().flat_map(|&piece| (0..piece.count().min(32)).map(move |n| bit(piece, n)));
        Self(bits.take(32).collect())
    }

    /// The bits of a field, of a view, of the field of an operand, or of a part of any of them.
    pub fn of(variable: &Variable<'_>, encoding: &Encoding, form: &Form) -> Result<Self, Error> {
        let operand = form.operands.iter().find(|operand| operand.name == variable.name);
        let whole = match operand.map_or(Some(variable.name), |operand| operand.detail.field.as_deref()) {
            None => return Err(variable.span.fault(format!("`${}` has no field", variable.name))),
            Some(Literal::FIELD) => Self::run(encoding.bits.min(192) as u8, 32),
            Some(name) => Self::of_field(encoding.field(name).ok_or_else(|| {
                let fields = encoding.fields.iter().chain(&encoding.views).map(|field| field.name.as_str());
                let operands = form.operands.iter().map(|operand| operand.name.as_str());
                variable.span.unknown("variable", name, operands.chain(fields))
            })?),
        };
        if variable.runs.is_empty() {
            return Ok(whole);
        }
        let part =
            |&(low, count): &(u64, u64)| whole.0.get(low.try_into().ok()?..)?.get(..count.try_into().ok()?);
        let parts = variable.runs.iter().map(part).collect::<Option<Vec<_>>>().map(|parts| parts.concat());
        let cause = || variable.span.fault(format!("`${}` has only {} bits", variable.name, whole.0.len()));
        parts.filter(|bits| bits.len() <= 32).map(Self).ok_or_else(cause)
    }

    pub fn width(&self) -> u32 {
        self.0.len() as u32
    }

    /// The stored bits among the lowest `count`.
    pub fn low_mask(&self, count: usize) -> Mask {
        let mut mask = Mask::default();
        for bit in self.0.iter().take(count) {
            if let Bit::Stored { offset, .. } = bit {
                mask.0[usize::from(offset / 32)] |= 1 << (offset % 32);
            }
        }
        mask
    }

    pub fn mask(&self) -> Mask {
        self.low_mask(self.0.len())
    }

    /// The test that it has `value`.
    pub fn test(&self, value: u32) -> Option<Test> {
        let mut test = Test(self.mask().testable()?, [0; 4]);
        for (place, bit) in self.0.iter().enumerate() {
            if let &Bit::Stored { offset, inverted } = bit {
                test.1[usize::from(offset / 32)] |=
                    (value >> place & 1 ^ u32::from(inverted)) << (offset % 32);
            }
        }
        Some(test)
    }

    /// The value of the bits that are not stored.
    pub fn padding(&self) -> u32 {
        self.0.iter().rev().fold(0, |value, bit| value << 1 | u32::from(matches!(bit, Bit::Constant(true))))
    }

    /// Where bit `n` of the value is stored.
    pub fn offset(&self, n: usize) -> Option<u8> {
        match self.0.get(n)? {
            Bit::Stored { offset, .. } => Some(*offset),
            Bit::Constant(_) => None,
        }
    }

    /// Adds its pieces to `tables`, and gives the position of the first.
    pub fn lower(&self, tables: &mut Tables) -> u16 {
        let mut pieces: Vec<Piece> = Vec::new();
        for (place, bit) in (0..).zip(&self.0) {
            let &Bit::Stored { offset, inverted } = bit else { continue };
            match pieces.last_mut() {
                Some(Piece(start, width, shift, same, _))
                    if (*start + *width, *shift + *width, *same) == (offset, place, inverted)
                        && offset % 32 != 0 =>
                {
                    *width += 1;
                }
                _ => pieces.push(Piece(offset, 1, place, inverted, true)),
            }
        }
        let last = pieces.pop().unwrap_or(Piece(0, 0, 0, false, false));
        pieces.push(Piece(last.0, last.1, last.2, last.3, false));
        tables.pieces.add(pieces)
    }
}
