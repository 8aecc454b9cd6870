//! The checks that need the whole instruction: varying widths, the constant bus and register banks.

use core::ops::Range;

use super::error::{Cause, ParseError};
use super::link;
use super::matcher::Matcher;
use super::tables::{FIRST_VECTOR, Format, Operand};
use crate::amd::Instruction;

const MAX_NOTES: usize = 16;

/// Something that the text has said, to be checked at its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Note {
    /// An operand has this many registers.
    Width { position: u8, dwords: u8 },
    /// A scalar register or the literal is read.
    Scalar { code: u16, dwords: u8 },
    /// A vector register is read from this bank of a port.
    Bank { port: u8, bank: u8, banks: u8 },
}

/// Each note with the start and the end of its text.
#[derive(Debug)]
pub(super) struct Notes([(Note, u32, u32); MAX_NOTES]);

impl Default for Notes {
    fn default() -> Self {
        Self([(Note::Width { position: 0, dwords: 0 }, 0, 0); MAX_NOTES])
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
        let [port, banks, ..] = port.to_le_bytes();
        let code = u32::from(operand.base) | self.state.words.get(self.tables, operand.bits);
        let note = Note::Bank { port, bank: code as u8 % banks, banks };
        if code < FIRST_VECTOR { Some(()) } else { self.note(note, 0..0) }
    }

    /// The instruction that the text has given, if the hardware can run it.
    pub(super) fn check(&mut self, form: usize, format: &Format) -> Option<Instruction> {
        let everything = || {
            let text = self.cursor.text;
            text.len() - text.trim_start().len()..text.trim_end().len()
        };
        let size = 4 * (self.literal + usize::from(self.state.has_literal));
        let decoded = link::decode(self.architecture, self.state.words, self.wave_size);
        let Some(instruction) = decoded.filter(|it| usize::from(it.form) == form && it.size() == size) else {
            let cause = Cause::Plain("these operands have no encoding in this form");
            return self.record(2 * self.cursor.position, ParseError::new(everything(), cause));
        };
        let (notes, mut scalars) = (&self.notes.0[..self.state.notes], 0);
        for (index, &(note, start, end)) in notes.iter().enumerate() {
            let is_repeated = || notes[..index].iter().any(|earlier| earlier.0 == note);
            let cause = match note {
                Note::Width { position, dwords } => match link::width(&instruction, position.into()) {
                    wanted if wanted != u32::from(dwords) => Cause::VaryingWidth(wanted),
                    _ => continue,
                },
                Note::Scalar { .. } if format.scalar_limit > 0 && !is_repeated() => {
                    scalars += 1;
                    if scalars <= format.scalar_limit {
                        continue;
                    }
                    Cause::ConstantBus(format.scalar_limit)
                }
                Note::Bank { banks, .. } if is_repeated() => Cause::Bank(banks),
                _ => continue,
            };
            let span = if start == end { everything() } else { start as usize..end as usize };
            return self.record(usize::MAX - 1, ParseError::new(span, cause));
        }
        Some(instruction)
    }
}
