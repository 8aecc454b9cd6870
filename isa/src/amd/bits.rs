//! Reads and writes fields, and evaluates the tests and formulas over them.

use super::WaveSize;
use super::rows::{Operator, Span, Tables, run};

/// The dwords of an instruction, followed by those of its literal. Any further dwords are meaningless.
pub(super) type Words = [u32; 8];

impl Tables {
    #[inline]
    pub(super) fn get(&self, field: u16, words: &Words) -> u32 {
        let field = &self.fields[usize::from(field)];
        run(self.pieces, field.pieces).iter().fold(field.flipped, |value, piece| {
            value ^ ((words[usize::from(piece.dword % 8)] >> piece.shift) & piece.mask) << piece.position
        })
    }

    /// Stores as much of `value` as fits in the field, and returns whether all of it did.
    pub(super) fn set(&self, field: u16, words: &mut Words, value: u32) -> bool {
        let row = &self.fields[usize::from(field)];
        for piece in run(self.pieces, row.pieces) {
            let stored = ((value ^ row.flipped) >> piece.position) & piece.mask;
            let dword = &mut words[usize::from(piece.dword % 8)];
            *dword = (*dword & !(piece.mask << piece.shift)) | stored << piece.shift;
        }
        self.get(field, words) == value
    }

    #[inline]
    pub(super) fn passes(&self, tests: Span, words: &Words) -> bool {
        run(self.tests, tests).iter().all(|test| {
            let value = self.get(test.field, words);
            run(self.values, test.values).iter().any(|listed| listed.value == value) == test.is_one_of
        })
    }

    /// Gives each tested field the lowest value that passes.
    pub(super) fn satisfy(&self, tests: Span, words: &mut Words) {
        for test in run(self.tests, tests) {
            let mut listed = run(self.values, test.values).iter().map(|listed| listed.value);
            let lowest = if test.is_one_of {
                listed.next().unwrap_or(0)
            } else {
                listed.fold(0, |free, taken| free + u32::from(free == taken))
            };
            self.set(test.field, words, lowest);
        }
    }

    pub(super) fn evaluate(&self, formula: u16, words: &Words, wave_size: WaveSize) -> u32 {
        let formula = &self.formulas[usize::from(formula)];
        let argument = |index: u32| {
            let argument = run(self.links, formula.arguments).get(index as usize);
            argument.map_or(0, |&argument| self.evaluate(argument, words, wave_size))
        };
        match formula.operator {
            Operator::Number => formula.number,
            Operator::Field => self.get(formula.number as u16, words),
            Operator::WaveSize => wave_size.lanes(),
            Operator::Add => argument(0).wrapping_add(argument(1)),
            Operator::Subtract => argument(0).saturating_sub(argument(1)),
            Operator::Multiply => argument(0).wrapping_mul(argument(1)),
            Operator::Divide => argument(0).checked_div(argument(1)).unwrap_or(0),
            Operator::And => argument(0) & argument(1),
            Operator::Or => argument(0) | argument(1),
            Operator::Equal => (argument(0) == argument(1)).into(),
            Operator::NotEqual => (argument(0) != argument(1)).into(),
            Operator::Less => (argument(0) < argument(1)).into(),
            Operator::If => argument(if argument(0) != 0 { 1 } else { 2 }),
            Operator::Popcount => argument(0).count_ones(),
            Operator::Pick => argument(argument(0).saturating_add(1)),
        }
    }
}
