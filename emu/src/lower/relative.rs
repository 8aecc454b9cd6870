//! Registers whose number depends on M0.
//!
//! Such an operand is copied to temporaries, and back if it is written, so the operation itself does
//! not change. As on the hardware, one past the kernel's registers reads register 0 and is not written.

use super::computed::position;
use super::modifiers::COPY;
use super::{Lowered, Lowering};
use crate::executor::{Place, Signature, Slot, Type};
use crate::intrinsic::Index;
use crate::op::{Flow, Op, Source};
use crate::wave::{mode, scalar};

#[derive(Debug, Clone, Copy)]
enum Offset {
    Of(Index),
    /// The low byte of M0, if M0 enables the operand at this position.
    Enabled(u32),
}

impl Offset {
    fn value(self, m0: u32) -> u64 {
        u64::from(match self {
            Self::Of(Index::Fixed) => 0,
            Self::Of(Index::M0) => m0,
            Self::Of(Index::M0Low) => m0 & 0x3ff,
            Self::Of(Index::M0High) => m0 >> 16 & 0x3ff,
            Self::Enabled(position) => (m0 >> (12 + position) & 1) * (m0 & 0xff),
        })
    }
}

/// For the three sources and the destination: the offset, and the temporaries that stand in.
#[derive(Debug, Default)]
pub(super) struct Operands {
    offsets: [Option<Offset>; 4],
    copies: [Option<u16>; 4],
}

impl Lowering<'_> {
    /// Notes that the indexing mode applies to this instruction, if it is on.
    pub fn enter_vector_alu(&mut self) {
        if self.variant.has(mode::GPR_INDEXING) {
            self.relative.offsets = [0, 1, 2, 3].map(|position| Some(Offset::Enabled(position)));
        }
    }

    /// The rows to use for the operand that would be at `row`, in a register file that ends at `end`.
    pub(super) fn indexed(&mut self, name: &str, row: u16, words: u16, end: u16) -> Lowered<u16> {
        let at = position(name).map(|position| position as usize);
        let Some((at, offset)) = at.and_then(|at| Some((at, self.relative.offsets[at]?))) else {
            return Ok(row);
        };
        if let Some(copy) = self.relative.copies[at] {
            return Ok(copy);
        }
        let (copy, m0) = (self.temporary_rows(words)?, self.target.m0);
        self.relative.copies[at] = Some(copy);
        self.traits.is_indexed = true;
        self.traits.rows.push(0..end);
        let actual = move |m0: u32, word: u16| {
            u16::try_from(offset.value(m0) + u64::from(row + word)).ok().filter(|&row| row < end)
        };
        self.push(Op::closure(move |wave, _| {
            for word in 0..words {
                wave.set_register(
                    copy + word,
                    &wave.register(actual(wave.scalar(m0), word).unwrap_or(0)),
                    u64::MAX,
                );
            }
            Flow::Next
        }));
        if self.is_written(name) {
            self.deferred.push(Op::closure(move |wave, _| {
                for word in 0..words {
                    if let Some(row) = actual(wave.scalar(m0), word) {
                        wave.set_register(row, &wave.register(copy + word), u64::MAX);
                    }
                }
                Flow::Next
            }));
        }
        Ok(copy)
    }

    fn index(&mut self, source: Index, target: Index) {
        let offset = |index| (index != Index::Fixed).then_some(Offset::Of(index));
        self.relative.offsets = [offset(source), None, None, offset(target)];
    }

    pub fn move_relative(&mut self, source: Index, target: Index) -> Lowered {
        const MOVE: Signature<'static> = Signature {
            inputs: &[Slot(Place::Operand("src0"), Type::B32)],
            outputs: &[Slot(Place::Operand("vdst"), Type::B32)],
            saturates: false,
            zeroes_high: false,
        };
        self.index(source, target);
        self.built_in(&MOVE, COPY.vector, None)
    }

    pub fn swap_relative(&mut self) -> Lowered {
        self.index(Index::M0Low, Index::M0High);
        let (first, second, held) = (self.rows("vdst", 1)?, self.rows("src0", 1)?, self.temporary_rows(1)?);
        for (from, to) in [(first, held), (second, first), (held, second)] {
            self.copy(Source::vector(from), to);
        }
        Ok(())
    }

    pub fn scalar_move_relative(&mut self, source: Index, target: Index, words: u32) -> Lowered {
        let from = self.uniform("src0", if words == 2 { Type::B64 } else { Type::B32 })?;
        let (to, m0) = (self.scalar_target("sdst")?, self.target.m0);
        self.traits.is_indexed = true;
        self.push(Op::closure(move |wave, _| {
            let actual = |place: u8, index| match index {
                Index::Fixed => Some(place),
                _ => {
                    let place = u64::from(place) + Offset::Of(index).value(wave.scalar(m0));
                    (place + u64::from(words) <= scalar::TTMP.into()).then_some(place as u8)
                }
            };
            let value = Source { scalar: actual(from.scalar, source).unwrap_or(0), ..from }.pair(wave);
            let to = actual(to, target).unwrap_or(scalar::SINK);
            if words == 2 {
                wave.set_pair(to, value)
            } else {
                wave.set_scalar(to, value as u32)
            }
            Flow::Next
        }));
        Ok(())
    }
}
