//! Puts the number of an operand in the literal that follows the instruction.

use core::ops::Range;

use super::constant::fits;
use super::error::{Cause, ParseError};
use super::matcher::Matcher;
use super::parse::FixupKind;
use super::rules::Note;
use super::tables::{Operand, Source, Tables, Type, class};

impl Tables {
    /// The source that selects a literal of `dwords`.
    fn literal(&self, dwords: u8) -> Option<&'static Source> {
        self.sources.iter().find(|source| source.class == class::LITERAL && source.number.max(1) == dwords)
    }

    pub(super) fn has_long_literals(&self) -> bool {
        self.literal(2).is_some()
    }
}

impl Matcher<'_> {
    /// Gives a 64-bit operand the shortest literal that holds `bits`, unless `forced` has a size in dwords
    /// that the text asked for.
    pub(super) fn literal_of_either_size(
        &mut self,
        operand: &Operand,
        bits: i64,
        is_fraction: bool,
        forced: Option<u8>,
        start: usize,
    ) -> Option<()> {
        let (takes_short, takes_long) = (operand.takes_literal(1), operand.takes_literal(2));
        let is_short_only = !takes_long || (takes_short && forced == Some(1));
        let short = match operand.reads_as {
            _ if forced == Some(2) => None,
            Type::F64 if is_fraction => (bits as u32 == 0 || is_short_only).then_some((bits >> 32) as u32),
            Type::I64 if is_short_only => fits(bits, 32).then_some(bits as u32),
            reads_as => reads_as.short_literal(bits),
        };
        let (value, dwords) = match short {
            Some(short) if takes_short => (short.into(), 1),
            // A constant that is part of the opcode always has 64 bits. Its text is still that of a double's
            // 32-bit literal, which gives the high half.
            Some(high) => (u64::from(high) << 32, 2),
            None if !is_short_only => (bits as u64, 2),
            None => {
                return self.invalid(start, Cause::Plain("this operand cannot have a literal of 64 bits"));
            }
        };
        self.literal(operand, Some(value), dwords, start..self.cursor.position)
    }

    /// Makes the operand a literal of `dwords`, whose value is left to the caller if it is `None`.
    pub(super) fn literal(
        &mut self,
        operand: &Operand,
        value: Option<u64>,
        dwords: u8,
        span: Range<usize>,
    ) -> Option<()> {
        let (text, halves) = (self.cursor.text, value.map(|value| [value as u32, (value >> 32) as u32]));
        let stored = self.state.words.0.get_mut(self.literal..)?.first_chunk_mut::<2>()?;
        let is_the_same = match (self.state.fixup, halves) {
            (Some((_, start, end)), None) => text.get(start..end) == text.get(span.clone()),
            (None, Some(halves)) => *stored == halves,
            _ => false,
        };
        if self.state.literal_dwords != 0 && !(is_the_same && self.state.literal_dwords == dwords) {
            let cause = Cause::Plain("an instruction has room for one literal, and this would be a second");
            return self.record(usize::MAX - 1, ParseError::new(span, cause));
        }
        (self.state.literal_dwords, *stored) = (dwords, halves.unwrap_or_default());
        let kind = if dwords == 1 { FixupKind::Literal } else { FixupKind::Literal64 };
        self.state.fixup = value.is_none().then_some((kind, span.start, span.end));
        let code = self.tables.literal(dwords)?.code;
        self.note(Note::Scalar { code, dwords: 1 + u8::from(operand.reads_as.is_long()) }, span.clone())?;
        self.place(operand, code.into(), span.start)
    }
}
