//! Evaluates the expressions that have forward references.
//!
//! Each operation is a node that waits for one operand at a time, and is looked at again when that
//! has a value. So the work is linear in the size of the source, however long a chain of symbols is.

use isakit_hsaco::{Feature, RelocationKind};
use isakit_isa::amd::text::{BinaryOperator, UnaryOperator};

use super::State;
use super::symbols::{Definition, Place};
use super::text::{Fault, Outcome, fault, unknown};
use super::value::{Address, Resolved, Value};

/// The functions that compilers use to state a kernel's resources.
const FUNCTIONS: &[&str] = &["max", "or", "alignto", "totalnumvgprs", "extrasgprs", "instprefsize"];
/// The unit in which a descriptor says how much code to prefetch.
const PREFETCH_BYTES: u64 = 128;

pub(super) struct Node<'a> {
    operation: Operation,
    pub text: &'a str,
    result: Option<Result<Resolved, Failure<'a>>>,
    /// The nodes that wait for its result.
    waiters: Vec<usize>,
}

pub(super) enum Operation {
    Symbol(usize, Option<RelocationKind>),
    /// A `Symbol` node turns into this once its symbol is defined as a variable. It captures the value,
    /// because the variable may be set again.
    Variable(Value, Option<RelocationKind>),
    Unary(UnaryOperator, Value),
    Binary(BinaryOperator, [Value; 2]),
    Call(Vec<Value>),
}

/// Why a node has no value. Building an error message is slow, so that is done only if the value is used.
#[derive(Clone, Copy)]
enum Failure<'a> {
    /// This text must be a number, but is the address of this symbol.
    NoNumber(&'a str, usize),
    UnknownFunction(&'a str),
    Other(&'a str, &'static str),
}

/// What a node waits for.
enum Blocker {
    Node(usize),
    Symbol(usize),
}

impl<'a> State<'a> {
    /// Adds a node for an operation and returns its value, which is a plain number if it can be computed now.
    pub(super) fn operate(&mut self, operation: Operation, text: &'a str) -> Value {
        let index = self.nodes.len();
        self.nodes.push(Node { operation, text, result: None, waiters: Vec::new() });
        self.advance(index, &mut Vec::new());
        self.known_number(Value::Pending(index)).map_or(Value::Pending(index), Value::Number)
    }

    /// Resumes the nodes that were waiting for a symbol, which is now defined.
    pub(super) fn wake(&mut self, symbol: usize) {
        let mut ready = std::mem::take(&mut self.symbols.all[symbol].waiters);
        while let Some(index) = ready.pop() {
            self.advance(index, &mut ready);
        }
    }

    /// After the last line, a symbol that is still not defined is an address in another file.
    pub(super) fn wake_all(&mut self) {
        self.is_all_read = true;
        (0..self.symbols.all.len()).for_each(|symbol| self.wake(symbol));
    }

    /// The value as a number, if that is known yet.
    pub(super) fn known_number(&self, value: Value) -> Option<i64> {
        let Some(Ok(Resolved::Number(number))) = self.result(value) else { return None };
        Some(number)
    }

    /// The value of a variable that is a known number.
    pub(super) fn variable(&self, name: &str) -> Option<i64> {
        let Definition::Variable(value) = self.symbols.definition(name) else { return None };
        self.known_number(value)
    }

    pub(super) fn resolve(&self, value: Value) -> Outcome<'a, Resolved> {
        match (self.result(value), value) {
            (Some(result), _) => result.map_err(|failure| self.explain(failure)),
            (None, Value::Pending(index)) => Err(self.explain_waiting(index)),
            (None, Value::Number(number)) => Ok(Resolved::Number(number)),
        }
    }

    pub(super) fn resolve_number(&self, value: Value, text: &'a str) -> Outcome<'a, i64> {
        number(self.resolve(value)?, text).map_err(|failure| self.explain(failure))
    }

    fn result(&self, value: Value) -> Option<Result<Resolved, Failure<'a>>> {
        match value {
            Value::Number(number) => Some(Ok(Resolved::Number(number))),
            Value::Pending(index) => self.nodes[index].result,
        }
    }

    fn explain(&self, failure: Failure<'a>) -> Fault<'a> {
        match failure {
            Failure::NoNumber(text, symbol) => match self.symbols.all[symbol].definition {
                Definition::None => self.undefined(symbol, text),
                _ => fault(text, "this is an address, which is not known until the program is loaded"),
            },
            Failure::UnknownFunction(name) => unknown(name, "a function", FUNCTIONS.iter()),
            Failure::Other(text, cause) => fault(text, cause),
        }
    }

    /// Explains why a node has no value, by following what it waits for to an undefined symbol or a cycle.
    fn explain_waiting(&self, start: usize) -> Fault<'a> {
        let mut index = start;
        for _ in 0..self.nodes.len() {
            match self.evaluate(index) {
                Err(Blocker::Symbol(symbol)) => return self.undefined(symbol, self.nodes[index].text),
                Err(Blocker::Node(next)) => index = next,
                Ok(_) => break,
            }
        }
        fault(self.nodes[start].text, "this depends on itself")
    }

    /// Computes a node's result and adds its waiters to `ready`. If an operand is not known yet, the node
    /// waits for it.
    fn advance(&mut self, index: usize, ready: &mut Vec<usize>) {
        if let Operation::Symbol(symbol, modifier) = self.nodes[index].operation
            && let Definition::Variable(value) = self.symbols.all[symbol].definition
        {
            self.nodes[index].operation = Operation::Variable(value, modifier);
        }
        match self.evaluate(index) {
            Err(Blocker::Node(other)) => self.nodes[other].waiters.push(index),
            Err(Blocker::Symbol(symbol)) => self.symbols.all[symbol].waiters.push(index),
            Ok(result) => {
                self.nodes[index].result = Some(result);
                ready.append(&mut self.nodes[index].waiters);
            }
        }
    }

    fn evaluate(&self, index: usize) -> Result<Result<Resolved, Failure<'a>>, Blocker> {
        let Node { ref operation, text, .. } = self.nodes[index];
        let operand = |value: &Value| match *value {
            Value::Number(number) => Ok(Ok(Resolved::Number(number))),
            Value::Pending(other) => self.nodes[other].result.ok_or(Blocker::Node(other)),
        };
        Ok(match operation {
            &Operation::Symbol(symbol, modifier) => match self.symbols.all[symbol].definition {
                Definition::None if !self.is_all_read => return Err(Blocker::Symbol(symbol)),
                _ => Ok(Resolved::Address(Address { symbol, addend: 0, modifier, minus: None })),
            },
            Operation::Variable(value, modifier) => {
                operand(value)?.and_then(|value| modify(value, *modifier, text))
            }
            Operation::Unary(operator, value) => {
                let value = operand(value)?.and_then(|value| number(value, text));
                value.map(|value| Resolved::Number(operator.apply(value)))
            }
            Operation::Binary(operator, [left, right]) => {
                let (left, right) = (operand(left)?, operand(right)?);
                left.and_then(|left| self.combine(*operator, left, right?, text))
            }
            Operation::Call(values) => {
                let values = values.iter().map(operand).collect::<Result<Vec<_>, _>>()?;
                let numbers =
                    values.into_iter().map(|value| number(value?, text)).collect::<Result<Vec<_>, _>>();
                numbers.and_then(|numbers| self.call(text, &numbers)).map(Resolved::Number)
            }
        })
    }

    /// Where an address lies, if its symbol is a label.
    pub(super) fn place_of(&self, address: &Address) -> Option<Place> {
        let Definition::Label(place) = self.symbols.all[address.symbol].definition else { return None };
        let is_plain = address.modifier.is_none() && address.minus.is_none();
        is_plain.then_some(Place { offset: place.offset.wrapping_add_signed(address.addend), ..place })
    }

    /// The error for a use of an undefined symbol.
    pub(super) fn undefined(&self, symbol: usize, used_in: &'a str) -> Fault<'a> {
        let name = self.symbols.all[symbol].name;
        let defined = self.symbols.all.iter().filter(|symbol| !matches!(symbol.definition, Definition::None));
        let at = used_in.find(name).map_or(used_in, |start| &used_in[start..][..name.len()]);
        Fault { at, ..unknown(name, "defined", defined.map(|symbol| symbol.name)) }
    }

    fn combine(
        &self,
        operator: BinaryOperator,
        left: Resolved,
        right: Resolved,
        text: &'a str,
    ) -> Result<Resolved, Failure<'a>> {
        use {BinaryOperator::*, Resolved::*};
        match (left, operator, right) {
            (Address(address), Add, Number(number)) | (Number(number), Add, Address(address)) => {
                return Ok(Address(self::Address { addend: address.addend.wrapping_add(number), ..address }));
            }
            (Address(address), Subtract, Number(number)) => {
                return Ok(Address(self::Address { addend: address.addend.wrapping_sub(number), ..address }));
            }
            (Address(address), Subtract, Address(other)) => {
                match (self.place_of(&address), self.place_of(&other)) {
                    (Some(a), Some(b)) if a.section == b.section => {
                        return Ok(Number(a.offset.wrapping_sub(b.offset) as i64));
                    }
                    (_, minus @ Some(_)) if address.minus.is_none() => {
                        return Ok(Address(self::Address { minus, ..address }));
                    }
                    _ => _ = self::number(right, text)?,
                }
            }
            _ => {}
        }
        let number = operator.apply(self::number(left, text)?, self::number(right, text)?);
        number.map(Number).ok_or(Failure::Other(text, "this divides by zero"))
    }

    fn call(&self, name: &'a str, arguments: &[i64]) -> Result<i64, Failure<'a>> {
        let target = self.target.as_ref().ok_or(Failure::Other(name, super::NO_TARGET))?.id();
        let align = |value: i64, to: i64| Some((value as u64).checked_next_multiple_of(to as u64)? as i64);
        let result = match (name, arguments) {
            ("max", _) => arguments.iter().copied().max(),
            ("or", _) => arguments.iter().copied().reduce(|a, b| a | b),
            ("alignto", &[value, to]) => align(value, to),
            ("totalnumvgprs", &[accumulators, vectors])
                if accumulators != 0 && target.has(Feature::UnifiedRegisters) =>
            {
                align(vectors, 4).map(|vectors| vectors.wrapping_add(accumulators))
            }
            ("totalnumvgprs", &[accumulators, vectors]) => Some(accumulators.max(vectors)),
            ("extrasgprs", &[vcc, flat_scratch, xnack]) => {
                Some(super::kernel::extra_sgprs(target, vcc != 0, flat_scratch != 0, xnack != 0).into())
            }
            ("instprefsize", &[bytes]) => {
                let most = (1u64 << target.quantities().prefetch_size_bits) - 1;
                Some((bytes as u64).div_ceil(PREFETCH_BYTES).min(most) as i64)
            }
            _ if FUNCTIONS.contains(&name) => None,
            _ => return Err(Failure::UnknownFunction(name)),
        };
        result.ok_or(Failure::Other(name, "this function cannot take these arguments"))
    }
}

/// Applies `@modifier` to the value of a variable.
fn modify(resolved: Resolved, modifier: Option<RelocationKind>, text: &str) -> Result<Resolved, Failure<'_>> {
    match (resolved, modifier) {
        (_, None) => Ok(resolved),
        (Resolved::Address(address), _) => Ok(Resolved::Address(Address { modifier, ..address })),
        (Resolved::Number(number), Some(RelocationKind::Abs32Lo)) => {
            Ok(Resolved::Number(number & 0xffff_ffff))
        }
        (Resolved::Number(number), Some(RelocationKind::Abs32Hi)) => Ok(Resolved::Number(number >> 32)),
        (Resolved::Number(_), Some(RelocationKind::Abs64)) => Ok(resolved),
        _ => Err(Failure::Other(text, "this is a number, so nothing can be relative to it")),
    }
}

fn number(resolved: Resolved, text: &str) -> Result<i64, Failure<'_>> {
    match resolved {
        Resolved::Number(number) => Ok(number),
        Resolved::Address(address) => Err(Failure::NoNumber(text, address.symbol)),
    }
}
