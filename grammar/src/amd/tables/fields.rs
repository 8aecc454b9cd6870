//! Fields as pieces that each lie within one dword, and formulas over them.

use super::pool::{NONE, row};
use super::{Cell, Lowering};
use crate::amd::{Encoding, Formula, Piece};

pub(super) fn ones(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

impl Lowering<'_> {
    pub(super) fn field(&mut self, name: &str, pieces: &[Piece]) -> usize {
        let (mut rows, mut flipped, mut width) = (Vec::new(), 0, 0);
        for &piece in pieces {
            match piece {
                Piece::Padding(value, _) => flipped |= u64::from(value) << width,
                Piece::Inverted(_, count) => flipped |= ones(count) << width,
                Piece::Bits(..) => {}
            }
            let stored = piece.stored();
            let mut offset = stored.start;
            while offset < stored.end {
                let count = (stored.end - offset).min(32 - offset % 32);
                rows.push(row![
                    offset / 32,
                    offset % 32,
                    width + offset - stored.start,
                    Cell::Bits(ones(count))
                ]);
                offset += count;
            }
            width += piece.count();
        }
        self.fields.index_of(row![name, width, self.pieces.span_of(rows), Cell::Bits(flipped)])
    }

    pub(super) fn field_of(&mut self, encoding: &Encoding, name: &str) -> usize {
        encoding.field(name).map_or(NONE, |field| self.field(name, &field.pieces))
    }

    pub(super) fn formula(&mut self, formula: &Formula, encoding: &Encoding) -> usize {
        let (operator, number, arguments) = match formula {
            Formula::Number(number) => ("Number".to_owned(), *number as usize, Vec::new()),
            Formula::Field(name) => ("Field".to_owned(), self.field_of(encoding, name), Vec::new()),
            Formula::WaveSize => ("WaveSize".to_owned(), 0, Vec::new()),
            Formula::Apply(operator, arguments) => (
                format!("{operator:?}"),
                0,
                arguments.iter().map(|each| self.formula(each, encoding)).collect(),
            ),
        };
        self.formulas.index_of(row![
            Cell::Member("Operator", operator),
            number,
            self.links.span_of_numbers(arguments)
        ])
    }
}
