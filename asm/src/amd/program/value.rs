//! The values of expressions. What cannot be known yet is kept as a tree of nodes.

use std::ops::Range;

use isakit_hsaco::RelocationKind;
use isakit_isa::amd::text::{Algebra, BinaryOperator, UnaryOperator, evaluate_with};

use super::State;
use super::resolve::Operation;
use super::symbols::{Definition, Place};
use super::text::{Fault, Operands, Outcome, fault, unknown};

/// The relocation modifiers that may follow `symbol@`.
pub(in crate::amd) const MODIFIERS: &[(&str, RelocationKind)] = &[
    ("abs32@lo", RelocationKind::Abs32Lo),
    ("abs32@hi", RelocationKind::Abs32Hi),
    ("abs64", RelocationKind::Abs64),
    ("rel32@lo", RelocationKind::Rel32Lo),
    ("rel32@hi", RelocationKind::Rel32Hi),
    ("rel64", RelocationKind::Rel64),
    ("gotpcrel", RelocationKind::GotPcRel),
    ("gotpcrel32@lo", RelocationKind::GotPcRel32Lo),
    ("gotpcrel32@hi", RelocationKind::GotPcRel32Hi),
];

#[derive(Debug, Clone, Copy)]
pub(super) enum Value {
    Number(i64),
    /// The index of a [`Node`](super::resolve::Node).
    Pending(usize),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Resolved {
    Number(i64),
    Address(Address),
}

/// A symbol plus a constant, optionally minus a place in another section.
#[derive(Debug, Clone, Copy)]
pub(super) struct Address {
    pub symbol: usize,
    pub addend: i64,
    pub modifier: Option<RelocationKind>,
    pub minus: Option<Place>,
}

/// Builds the value of one expression.
struct Builder<'s, 'a> {
    state: &'s mut State<'a>,
    text: &'a str,
    fault: Option<Fault<'a>>,
}

impl<'a> Builder<'_, 'a> {
    fn reference(&mut self, text: &'a str) -> Outcome<'a, Value> {
        let (name, modifier) = match text.split_once('@').filter(|_| !text.starts_with('"')) {
            None => (text.trim_matches('"'), None),
            Some((name, suffix)) => {
                let known = MODIFIERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(suffix));
                let names = MODIFIERS.iter().map(|(name, _)| name);
                (name, Some(known.ok_or_else(|| unknown(suffix, "a relocation", names))?.1))
            }
        };
        let place = if name == "." { Some(self.state.here()) } else { self.state.sections.start_of(name) };
        let symbols = &mut self.state.symbols;
        let symbol = match place.filter(|_| matches!(symbols.definition(name), Definition::None)) {
            Some(place) => symbols.anonymous(name, Definition::Label(place)),
            None => symbols.reference(name)?,
        };
        Ok(match (symbols.all[symbol].definition, modifier) {
            // A variable may be set again, so its present value is taken now.
            (Definition::Variable(value), None) => value,
            _ => self.state.operate(Operation::Symbol(symbol, modifier), name),
        })
    }
}

impl Algebra for Builder<'_, '_> {
    type Value = Value;

    fn number(&mut self, number: i64) -> Value {
        Value::Number(number)
    }

    fn symbol(&mut self, _: &str, span: Range<usize>) -> Value {
        self.reference(&self.text[span]).unwrap_or_else(|fault| {
            self.fault.get_or_insert(fault);
            Value::Number(0)
        })
    }

    fn unary(&mut self, operator: UnaryOperator, value: Value) -> Value {
        match value {
            Value::Number(number) => Value::Number(operator.apply(number)),
            Value::Pending(node) => {
                self.state.operate(Operation::Unary(operator, value), self.state.nodes[node].text)
            }
        }
    }

    fn binary(&mut self, operator: BinaryOperator, left: Value, right: Value, span: Range<usize>) -> Value {
        if let (Value::Number(a), Value::Number(b)) = (left, right)
            && let Some(number) = operator.apply(a, b)
        {
            return Value::Number(number);
        }
        self.state.operate(Operation::Binary(operator, [left, right]), &self.text[span])
    }

    fn call(&mut self, _: &str, span: Range<usize>, arguments: &[Value]) -> Value {
        self.state.operate(Operation::Call(arguments.to_vec()), super::text::first_word(&self.text[span]).0)
    }
}

impl<'a> State<'a> {
    /// Reads an expression, and gives its value and its text.
    pub(super) fn value(&mut self, operands: &mut Operands<'a>) -> Outcome<'a, (Value, &'a str)> {
        let text = operands.rest;
        let mut builder = Builder { state: self, text, fault: None };
        let (value, length) = evaluate_with(text, &mut builder)
            .map_err(|error| fault(text.get(error.span()).unwrap_or(text), error))?;
        builder.fault.map_or(Ok((value, operands.advance(length))), Err)
    }

    /// Reads an expression that must be a number already, and one within `range`.
    pub(super) fn number(
        &mut self,
        operands: &mut Operands<'a>,
        range: impl std::ops::RangeBounds<i64> + std::fmt::Debug,
    ) -> Outcome<'a, i64> {
        let (value, text) = self.value(operands)?;
        let number = self.resolve_number(value, text)?;
        if range.contains(&number) {
            Ok(number)
        } else {
            Err(fault(text, format!("{number} is outside {range:?}")))
        }
    }
}
