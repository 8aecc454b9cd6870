//! The float operations of a recipe, in single and double precision.
//!
//! x86 picks the NaN that the semantics ask for, provided that arguments keep their order.

use super::expand::{Expansion, Value};
use super::graph::Integer::{And, Or, Shr, Xor};
use super::graph::{Float, Kind as NodeKind, Paired, Word};
use super::wide::Wide;
use crate::executor::recipe::{Kind, Operation};
use crate::numeric::Format;

fn format_of(value: Value) -> Format {
    if value.kind.bits() == 64 { Format::F64 } else { Format::F32 }
}

impl Expansion<'_> {
    pub fn float(&mut self, operation: Operation, kind: Kind, [a, b, c]: [Value; 3]) -> Option<Value> {
        let sign = format_of(a).sign();
        let (host, arguments): (Float, &[Value]) = match operation {
            Operation::Neg => return Some(self.bitwise(Xor, a, sign)),
            Operation::Abs => return Some(self.bitwise(And, a, sign - 1)),
            Operation::IsNan => return Some(Value::truth(self.is_nan(a))),
            _ if !self.has_floats => return None,
            Operation::Convert | Operation::Min | Operation::Max if self.flushes => return None,
            Operation::Convert => return self.convert(a, kind),
            Operation::Min | Operation::Max => return Some(self.extreme(operation == Operation::Min, a, b)),
            Operation::Add => (Float::Add, &[a, b]),
            Operation::Sub => (Float::Sub, &[a, b]),
            Operation::Mul => (Float::Mul, &[a, b]),
            Operation::Div => (Float::Div, &[a, b]),
            Operation::Fma => (Float::Fma, &[a, b, c]),
            Operation::Sqrt => (Float::Sqrt, &[a]),
            Operation::Floor => (Float::Floor, &[a]),
            Operation::Ceil => (Float::Ceil, &[a]),
            Operation::Trunc => (Float::Trunc, &[a]),
            Operation::RoundEven => (Float::RoundEven, &[a]),
            Operation::Eq => (Float::Eq, &[a, b]),
            Operation::Lt => (Float::Less, &[a, b]),
            Operation::Le => (Float::AtMost, &[a, b]),
            _ => return None,
        };
        let arguments = Vec::from_iter(arguments.iter().map(|&value| self.flushed(value)));
        let bits = self.on_host(host, &arguments);
        Some(if kind == Kind::Bool { Value::truth(bits[0]) } else { self.flushed(Value { kind, bits }) })
    }

    fn bitwise(&mut self, operation: super::graph::Integer, value: Value, constant: u64) -> Value {
        let constant = self.graph.wide_constant(constant);
        Value { bits: self.graph.wide_logic(operation, value.bits, constant), ..value }
    }

    /// The magnitude and a constant, as signed integers, which the host compares most quickly.
    fn ranks(&mut self, value: Value, constant: u64) -> [Value; 2] {
        let kind = Kind::I(value.kind.bits() as u8);
        [
            Value { kind, ..self.bitwise(And, value, format_of(value).sign() - 1) },
            self.constant(kind, constant),
        ]
    }

    fn is_nan(&mut self, value: Value) -> Word {
        let [magnitude, infinity] = self.ranks(value, format_of(value).infinity());
        self.less(infinity, magnitude)
    }

    fn flushed(&mut self, value: Value) -> Value {
        if !self.flushes {
            return value;
        }
        let [magnitude, smallest_normal] = self.ranks(value, 1 << format_of(value).fraction_bits());
        let (is_small, zero) =
            (self.less(magnitude, smallest_normal), self.bitwise(And, value, format_of(value).sign()));
        Value { bits: self.graph.wide_select(is_small, zero.bits, value.bits), ..value }
    }

    fn on_host(&mut self, operation: Float, arguments: &[Value]) -> Wide {
        if arguments[0].kind.bits() <= 32 {
            let words = Vec::from_iter(arguments.iter().map(|value| value.bits[0]));
            return [self.instruction(operation, false, words), Word::ZERO];
        }
        let [first, second] = [Paired::ZipFirst, Paired::ZipSecond].map(|zip| {
            let zipped = arguments.iter().map(|value| self.graph.paired(zip, value.bits[0], value.bits[1]));
            let zipped = Vec::from_iter(zipped);
            self.instruction(operation, true, zipped)
        });
        [Paired::Lows, Paired::Highs].map(|unzip| self.graph.paired(unzip, first, second))
    }

    fn instruction(&mut self, operation: Float, is_double: bool, mut arguments: Vec<Word>) -> Word {
        let kind = |operation| NodeKind::Float(operation, is_double);
        if operation == Float::Fma {
            // An invalid product comes before a NaN in the addend, which on the host it does not.
            let product = self.graph.add(kind(Float::Mul), &arguments[..2]);
            let is_number = self.graph.add(kind(Float::Eq), &[product; 2]);
            arguments[2] = self.graph.integer(And, arguments[2], is_number);
        }
        self.graph.add(kind(operation), &arguments)
    }

    fn extreme(&mut self, is_min: bool, a: Value, b: Value) -> Value {
        let ([takes_b, _], [are_equal, _]) = (
            self.on_host(Float::Less, &if is_min { [b, a] } else { [a, b] }),
            self.on_host(Float::Eq, &[a, b]),
        );
        // Equal numbers differ at most in the sign of a zero.
        let merged = self.graph.wide_logic(if is_min { Or } else { And }, a.bits, b.bits);
        let (ordered, quiet) = (
            self.graph.wide_select(takes_b, b.bits, a.bits),
            self.bitwise(Or, a, 1 << (format_of(a).fraction_bits() - 1)),
        );
        let ordered = self.graph.wide_select(are_equal, merged, ordered);
        let [a_is_nan, b_is_nan] = [a, b].map(|value| self.is_nan(value));
        let instead = self.graph.wide_select(b_is_nan, quiet.bits, b.bits);
        Value { bits: self.graph.wide_select(a_is_nan, instead, ordered), ..a }
    }

    /// An operation in single precision.
    fn single(&mut self, operation: Float, arguments: &[Word]) -> Word {
        self.graph.add(NodeKind::Float(operation, false), arguments)
    }

    fn convert(&mut self, value: Value, to: Kind) -> Option<Value> {
        let [word, _] = self.extended(value);
        let [two_to_16, two_to_31, two_to_32] =
            [16, 31, 32].map(|power| self.graph.constant(((1u64 << power) as f32).to_bits()));
        let converted = match (value.kind, to) {
            (Kind::I(..=32) | Kind::U(..32), Kind::F(32)) => self.single(Float::FromSigned, &[word]),
            (Kind::U(32), Kind::F(32)) => {
                let halves = [self.graph.with(Shr, word, 16), self.graph.with(And, word, 0xffff)];
                let [high, low] = halves.map(|half| self.single(Float::FromSigned, &[half]));
                self.single(Float::Fma, &[high, two_to_16, low])
            }
            (Kind::F(32), Kind::I(32)) => {
                let (truncated, overflows) =
                    (self.single(Float::ToSigned, &[word]), self.single(Float::AtMost, &[two_to_31, word]));
                let (saturated, is_number) =
                    (self.graph.integer(Xor, truncated, overflows), self.single(Float::Eq, &[word, word]));
                self.graph.integer(And, saturated, is_number)
            }
            (Kind::F(32), Kind::U(32)) => {
                // From 2^31 up, the first conversion gives the top bit, and the second the rest.
                let excess = self.single(Float::Sub, &[word, two_to_31]);
                let [first, second] = [word, excess].map(|part| self.single(Float::ToSigned, &[part]));
                let [is_positive, is_large, overflows] = [Word::ZERO, two_to_31, two_to_32]
                    .map(|bound| self.single(Float::AtMost, &[bound, word]));
                let second = self.graph.integer(And, second, is_large);
                let whole = [second, overflows]
                    .into_iter()
                    .fold(first, |all, part| self.graph.integer(Or, all, part));
                self.graph.integer(And, whole, is_positive)
            }
            _ => return None,
        };
        Some(Value { kind: to, bits: [converted, Word::ZERO] })
    }
}
