//! Shortcuts for the decoder: a form's condition and literal selectors as a few masks over its first two
//! dwords. Only forms that are simple enough get one.

use super::fields::ones;
use super::operands::literal_dwords;
use super::pool::row;
use super::{Cell, Lowering};
use crate::amd::{Constraint, Encoding, Form, Literal, Piece, Test};

/// Excluded values may differ in this many low bits, so that a set of them fits in 64 bits.
const WINDOW_BITS: u32 = 6;
/// The index of a shortcut is a byte, whose last value stands for none.
pub(super) const NO_SHORTCUT: usize = 255;

/// The offset and the width of a field that is one run in the first two dwords.
fn run(encoding: &Encoding, field: &str) -> Option<(u32, u32)> {
    match *encoding.field(field)?.pieces {
        [Piece::Bits(offset, count)] if offset + count <= 64 => Some((offset, count)),
        _ => None,
    }
}

/// The encoding's condition, plus the condition that no field selects a 64-bit literal. The decoder handles
/// those literals by searching the chain of forms.
fn plain_condition(encoding: &Encoding, long_literals: &[(&str, &Literal)]) -> Vec<Constraint> {
    let mut condition = encoding.condition.clone();
    for &(field, literal) in long_literals {
        match condition.iter_mut().find(|constraint| constraint.field == field) {
            Some(Constraint { test: Test::NoneOf(values), .. }) => values.push(literal.selector),
            _ => {
                condition.push(Constraint { field: field.into(), test: Test::NoneOf(vec![literal.selector]) })
            }
        }
    }
    condition
}

/// Returns a mask and a value that tell when to consult the set of excluded values, then the offset of the
/// bits that index that set, and the set itself.
fn exclusion(form: &Form, encoding: &Encoding, condition: &[Constraint]) -> Option<([u64; 2], u32, u64)> {
    let constraint = match condition {
        // With no condition, a half of a dual issue always takes the decoder's slow path, and other forms
        // never do.
        [] => return Some(([0, form.slot.is_none().into()], 0, 0)),
        [constraint] if form.slot.is_none() => constraint,
        _ => return None,
    };
    let Test::NoneOf(values) = &constraint.test else { return None };
    let (offset, count) = run(encoding, &constraint.field)?;
    let window = values.first()? >> WINDOW_BITS;
    (count > WINDOW_BITS && values.iter().all(|value| value >> WINDOW_BITS == window)).then(|| {
        let near = [ones(count) & !ones(WINDOW_BITS), u64::from(window) << WINDOW_BITS];
        let set = values.iter().fold(0, |set, value| set | 1 << (value % (1 << WINDOW_BITS)));
        (near.map(|bits| bits << offset), offset, set)
    })
}

impl Lowering<'_> {
    pub(super) fn shortcut(&mut self, form: &Form, encoding: &Encoding) -> Option<usize> {
        let (short, long): (Vec<_>, Vec<_>) =
            self.selecting_fields(form, encoding).into_iter().partition(|(_, literal)| literal.bits == 32);
        let (near, shift, excluded) = exclusion(form, encoding, &plain_condition(encoding, &long))?;
        let always = literal_dwords(form);
        let (mut selecting, mut tops, mut lows, mut taken) = (0, 0, 0, 0);
        for (field, literal) in short {
            let (offset, count) = run(encoding, field)?;
            if taken & ones(count) << offset != 0 {
                return None;
            }
            taken |= ones(count) << offset;
            if always == 0 {
                selecting |= u64::from(literal.selector) << offset;
                tops |= 1 << (offset + count - 1);
                lows |= 1 << offset;
            }
        }
        let mut row = [near[0], near[1], excluded, selecting, tops, lows].map(Cell::Bits).to_vec();
        row.extend(row![shift, encoding.bits / 32 + always]);
        (self.shortcuts.rows.len() < NO_SHORTCUT).then(|| self.shortcuts.index_of(row))
    }
}
