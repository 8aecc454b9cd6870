//! The checks that need the whole instruction: varying widths, the constant bus and register banks.

use core::ops::Range;

use super::error::{Cause, ParseError};
use super::link;
use super::matcher::Matcher;
use super::tables::{ACCUMULATOR, FIRST_VECTOR, Format, Operand};
use crate::amd::Instruction;

const MAX_NOTES: usize = 16;

/// A fact that is recorded during parsing, and checked once the whole instruction is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Note {
    /// An operand has this many registers, or up to `more` beyond that.
    Width { position: u8, dwords: u8, more: u8 },
    /// A scalar register or the literal is read.
    Scalar { code: u16, dwords: u8 },
    /// Vector registers are reached through a port.
    Bank(Access),
}

/// Consecutive vector registers that one half of a dual issue reaches through a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    port: u8,
    /// How many banks the port has, or 0 if each register is a bank.
    banks: u8,
    /// Whether the other half can reach the very same registers.
    is_shared: bool,
    first: u8,
    count: u8,
}

impl Access {
    fn conflicts_with(self, other: Self) -> bool {
        let banks = |it: Self| {
            let registers = (0..it.count).map(move |offset| it.first.wrapping_add(offset));
            registers.map(move |register| register.checked_rem(it.banks).unwrap_or(register))
        };
        self.port == other.port
            && !(self.is_shared && self == other)
            && banks(self).any(|ours| banks(other).any(|theirs| ours == theirs))
    }
}

/// Each note with the start and the end of its text.
#[derive(Debug)]
pub(super) struct Notes([(Note, u32, u32); MAX_NOTES]);

impl Default for Notes {
    fn default() -> Self {
        Self([(Note::Width { position: 0, dwords: 0, more: 0 }, 0, 0); MAX_NOTES])
    }
}

impl Matcher<'_> {
    pub(super) fn note(&mut self, note: Note, span: Range<usize>) -> Option<()> {
        *self.notes.0.get_mut(self.state.notes)? =
            (note, span.start.try_into().ok()?, span.end.try_into().ok()?);
        self.state.notes += 1;
        Some(())
    }

    pub(super) fn bank(&mut self, operand: &Operand, port: u32) -> Option<()> {
        let [port, banks, is_shared, _] = port.to_le_bytes();
        let code = u32::from(operand.base) | self.state.words.get(self.tables, operand.bits);
        let (first, count) = (code as u8, operand.dwords(self.wave_size) as u8);
        let note = Note::Bank(Access { port, banks, is_shared: is_shared != 0, first, count });
        if code < FIRST_VECTOR { Some(()) } else { self.note(note, 0..0) }
    }

    /// Whether two operands are the same registers, or have none in common.
    pub(super) fn are_apart(&self, first: u16, second: u16) -> bool {
        let [first, second] = [first, second].map(|row| {
            let operand = &self.tables.operands[usize::from(row)];
            let code = u32::from(operand.base) | self.state.words.get(self.tables, operand.bits);
            // The accumulator bit can be ignored: either all operands are accumulators, or they share that
            // bit.
            let code = if code & FIRST_VECTOR == 0 { return 0..0 } else { code % ACCUMULATOR };
            code..code + operand.dwords(self.wave_size)
        });
        first == second || first.end <= second.start || second.end <= first.start
    }

    /// The instruction that the text has given, if the hardware can run it.
    pub(super) fn check(&mut self, form: usize, format: &Format) -> Option<Instruction> {
        let everything = || {
            let text = self.cursor.text;
            text.len() - text.trim_start().len()..text.trim_end().len()
        };
        if let Some(why) = self.state.unmet {
            let cause = Cause::Plain(self.tables.string(why));
            return self.record(usize::MAX - 1, ParseError::new(everything(), cause));
        }
        let size = 4 * (self.literal + usize::from(self.state.literal_dwords));
        let decoded = link::decode(self.architecture, self.state.words, self.wave_size);
        let Some(instruction) = decoded.and_then(|it| it.as_form(form as u16)).filter(|it| it.size() == size)
        else {
            let cause = Cause::Plain("these operands have no encoding in this form");
            return self.record(2 * self.cursor.position, ParseError::new(everything(), cause));
        };
        let (notes, mut scalars) = (&self.notes.0[..self.state.notes], 0);
        for (index, &(note, start, end)) in notes.iter().enumerate() {
            let is_repeated = || notes[..index].iter().any(|earlier| earlier.0 == note);
            let conflicts = |ours: Access| {
                notes[..index]
                    .iter()
                    .any(|it| matches!(it.0, Note::Bank(other) if ours.conflicts_with(other)))
            };
            let cause = match note {
                Note::Width { position, dwords, more } => match link::width(&instruction, position.into()) {
                    wanted if wanted.wrapping_sub(dwords.into()) > more.into() => Cause::VaryingWidth(wanted),
                    _ => continue,
                },
                Note::Scalar { .. } if format.scalar_limit > 0 && !is_repeated() => {
                    scalars += 1;
                    if scalars <= format.scalar_limit {
                        continue;
                    }
                    Cause::ConstantBus(format.scalar_limit)
                }
                Note::Bank(access) if conflicts(access) => match access.banks {
                    0 => Cause::Plain("the two halves of a dual issue cannot write the same register"),
                    banks => Cause::Bank(banks),
                },
                _ => continue,
            };
            let span = if start == end { everything() } else { start as usize..end as usize };
            return self.record(usize::MAX - 1, ParseError::new(span, cause));
        }
        Some(instruction)
    }
}
