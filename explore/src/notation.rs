//! Bit ranges, formulas and conditions as a manual writes them.

use isakit_grammar::amd::{Constraint, Formula, Piece, Test};
use serde::Serialize;

/// How the canonical JSON spells a value that is only a name.
pub(crate) fn spelling(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(str::to_owned)).unwrap_or_default()
}

/// `8:0`, or `8` for a single bit.
pub(crate) fn span(high: u32, low: u32) -> String {
    if high == low { high.to_string() } else { format!("{high}:{low}") }
}

/// Where a value is stored, high bits first: `[55:49] ~[56]`, or `[5:0] 0b0` with padding.
pub(crate) fn pieces(pieces: &[Piece]) -> String {
    let piece = |piece: &Piece| {
        let (stored, width) = (piece.stored(), piece.count() as usize);
        let bits = span(stored.end.saturating_sub(1), stored.start);
        match piece {
            Piece::Padding(value, _) => format!("0b{value:0width$b}"),
            Piece::Inverted(..) => format!("~[{bits}]"),
            _ => format!("[{bits}]"),
        }
    };
    pieces.iter().rev().map(piece).collect::<Vec<_>>().join(" ")
}

/// `formula` with C's operators.
pub(crate) fn formula(formula: &Formula) -> String {
    let (operator, arguments) = match formula {
        Formula::Number(number) => return number.to_string(),
        Formula::Apply(operator, arguments) => (spelling(operator), arguments),
        name => return spelling(name),
    };
    let is_call = |operator: &str| operator.starts_with(char::is_alphabetic);
    let tight = |argument: &Formula| match argument {
        Formula::Apply(inner, _) if !is_call(&spelling(inner)) => format!("({})", self::formula(argument)),
        _ => self::formula(argument),
    };
    match arguments.as_slice() {
        [a, b] if !is_call(&operator) => format!("{} {operator} {}", tight(a), tight(b)),
        [a, b, c] if !is_call(&operator) => format!("{} ? {} : {}", tight(a), tight(b), tight(c)),
        all => format!("{operator}({})", all.iter().map(self::formula).collect::<Vec<_>>().join(", ")),
    }
}

/// `a`, `a or b`, `a, b or c`.
pub(crate) fn alternatives(items: &[impl ToString]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `SRC0 is not 233, 234 or 250`.
pub(crate) fn constraint(constraint: &Constraint) -> String {
    match &constraint.test {
        Test::OneOf(values) => format!("{} is {}", constraint.field, alternatives(values)),
        Test::NoneOf(values) => format!("{} is not {}", constraint.field, alternatives(values)),
        other => format!("{} passes {other:?}", constraint.field),
    }
}
