//! Cuts the bits of an AMD instruction into the cells of a layout diagram.

use std::collections::HashMap;

use isakit_grammar::amd::{Encoding, Field, Form, Literal, Test};

use crate::notation::span;
use crate::{Cell, CellRole};

/// The words of `form`, with the literal if it always has one.
pub(crate) fn words(encoding: &Encoding, form: &Form) -> Vec<Vec<Cell>> {
    let mut cells: Vec<_> = encoding.fields.iter().flat_map(|field| cells(field, encoding, form)).collect();
    cells.sort_by_key(|cell| cell.low);
    let literal = form.operands.iter().filter(|one| one.detail.field.as_deref() == Some(Literal::FIELD));
    if let Some(operand) = literal.max_by_key(|operand| operand.detail.bits) {
        cells.extend((0..operand.detail.bits.div_ceil(32)).map(|word| Cell {
            name: Literal::FIELD.to_owned(),
            high: encoding.bits + 32 * word + 31,
            low: encoding.bits + 32 * word,
            content: operand.name.clone(),
            role: CellRole::Operand,
        }));
    }
    let bits = cells.last().map_or(0, |cell| cell.high + 1).max(encoding.bits);
    (0..bits / 32).map(|word| fill(&cells, 32 * word)).collect()
}

/// The cells of the word that starts at bit `start`, from its highest bit down, gaps included.
fn fill(cells: &[Cell], start: u32) -> Vec<Cell> {
    let gap = |low: u32, end: u32| {
        let (name, content) = (String::new(), String::new());
        (low < end).then(|| Cell { name, high: end - 1, low, content, role: CellRole::Reserved })
    };
    let (mut word, mut next) = (Vec::new(), start);
    for cell in cells.iter().filter(|cell| cell.low / 32 == start / 32) {
        word.extend(gap(next, cell.low));
        word.push(cell.clone());
        next = cell.high + 1;
    }
    word.extend(gap(next, start + 32));
    word.reverse();
    word
}

/// The value that `form` gives to `field`, if it leaves no choice.
fn fixed(field: &Field, encoding: &Encoding, form: &Form) -> Option<(CellRole, u32)> {
    if encoding.opcode_field(form.slot).is_some_and(|opcode| opcode.name == field.name) {
        return Some((CellRole::Opcode, form.opcode));
    }
    let demanded = encoding.condition.iter().find_map(|constraint| match &constraint.test {
        Test::OneOf(values) if constraint.field == field.name && values.len() == 1 => values.first(),
        _ => None,
    });
    encoding.identifier.get(&field.name).or(demanded).map(|&value| (CellRole::Fixed, value))
}

/// A cell for each run of `field` within a word.
fn cells(field: &Field, encoding: &Encoding, form: &Form) -> Vec<Cell> {
    let fixed = fixed(field, encoding, form);
    let ones: HashMap<_, _> = fixed.iter().flat_map(|&(_, value)| field.bits_of(value)).collect();
    let (mut cells, mut place) = (Vec::new(), 0);
    for piece in &field.pieces {
        let stored: Vec<_> = piece.stored().collect();
        for run in stored.chunk_by(|a, b| a / 32 == b / 32) {
            let (low, high) = (run[0], run[run.len() - 1]);
            let first = place + low - stored[0];
            let name = if high - low + 1 == field.width() {
                field.name.clone()
            } else {
                format!("{}[{}]", field.name, span(first + high - low, first))
            };
            let operands = operands_in(run, encoding, form);
            let digit = |bit| if ones.get(bit) == Some(&true) { '1' } else { '0' };
            let (role, content) = match fixed {
                Some((role, _)) => (role, run.iter().rev().map(digit).collect()),
                None if operands.is_empty() => (CellRole::Other, String::new()),
                None => (CellRole::Operand, operands.join(" ")),
            };
            cells.push(Cell { name, high, low, content, role });
        }
        place += piece.count();
    }
    cells
}

/// The operands whose field or view takes all of these bits.
fn operands_in<'a>(bits: &[u32], encoding: &Encoding, form: &'a Form) -> Vec<&'a str> {
    let takes =
        |field: &Field| bits.iter().all(|bit| field.pieces.iter().any(|piece| piece.stored().contains(bit)));
    let operands = form.operands.iter().filter(|operand| {
        operand.detail.field.as_deref().and_then(|name| encoding.field(name)).is_some_and(takes)
    });
    operands.map(|operand| operand.name.as_str()).collect()
}
