//! Floating-point operations. A chunk of doubles takes two registers, of which the first has its lower lanes.

use isakit_emu_ir::{FloatOp, IntegerOp, Node, Op, Precision, Relations, Value};
use isakit_emu_numeric::Rounding;

use super::{Flushing, Selector};
use crate::graph::{Class, Id};
use crate::x86::table::V;
use crate::x86::{Simd, Task};

/// The predicate of a comparison, by its relations.
const PREDICATES: [u8; 16] =
    [0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07, 0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f];
/// Added to the rounding mode in an immediate, it suppresses the inexact exception.
const QUIETLY: u8 = 8;

/// The host's number for a rounding.
pub(in crate::x86) fn rounding_number(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
    }
}

impl Selector<'_> {
    /// The value that arithmetic can take in place of this one.
    pub(super) fn as_input(&self, value: Value) -> Value {
        let node = &self.function[value];
        if self.out.flushing == Flushing::ByHost && matches!(node.op, Op::Float(FloatOp::Flush, ..)) {
            node.arguments()[0]
        } else {
            value
        }
    }

    pub(super) fn float_comparison(&self, relations: Relations, precision: Precision) -> Simd {
        let op = if precision == Precision::Single { V::CompareSingle } else { V::CompareDouble };
        Simd { immediate: PREDICATES[usize::from(relations.0)], ..self.plain(op) }
    }

    fn rounded(&mut self, op: V, rounding: Rounding, arguments: &[Id]) -> Id {
        self.simd(Simd { rounding: Some(rounding), ..self.plain(op) }, arguments)
    }

    pub(super) fn floats(&mut self, value: Value, precision: Precision, chunk: usize) -> [Id; 2] {
        if precision == Precision::Single {
            [self.vector(value, chunk); 2]
        } else {
            self.doubles(value, chunk)
        }
    }

    /// The lower and the upper half of a vector, each in the lower half of one.
    fn halves(&mut self, vector: Id) -> [Id; 2] {
        [vector, self.apply_with(if self.has_masks { V::Extract256 } else { V::Extract128 }, 1, &[vector])]
    }

    fn concatenate(&mut self, halves: [Id; 2]) -> Id {
        self.apply_with(if self.has_masks { V::Insert256 } else { V::Insert128 }, 1, &halves)
    }

    pub(super) fn float(
        &mut self,
        op: FloatOp,
        precision: Precision,
        rounding: Rounding,
        arguments: &[Value],
        chunk: usize,
    ) -> [Id; 2] {
        let is_single = precision == Precision::Single;
        match op {
            FloatOp::FromInteger | FloatOp::FromHalf => {
                let words = self.vector(arguments[0], chunk);
                return match (op, is_single) {
                    (FloatOp::FromHalf, _) => {
                        let halves = self.narrow(words, 2, self.function[arguments[0]].possible);
                        [self.apply(V::HalfToSingle, &[halves]); 2]
                    }
                    (_, true) => [self.rounded(V::IntegerToSingle, rounding, &[words]); 2],
                    (_, false) => self.halves(words).map(|half| self.apply(V::IntegerToDouble, &[half])),
                };
            }
            FloatOp::Flush => return self.flush(arguments[0], precision, chunk),
            _ => {}
        }
        // These give an input back as it is, or do not always follow the host's mode.
        let needs_exact = matches!(op, FloatOp::Min | FloatOp::Max | FloatOp::Whole | FloatOp::ToHalf);
        let inputs = [0, 1, 2].map(|position| {
            let argument = arguments[position.min(arguments.len() - 1)];
            self.floats(if needs_exact { argument } else { self.as_input(argument) }, precision, chunk)
        });
        let [first, second, _] = inputs;
        let result = match (op, is_single) {
            (FloatOp::ToInteger, true) => self.apply(V::SingleToInteger, &first[..1]),
            (FloatOp::Convert, true) => {
                return self.halves(first[0]).map(|half| self.apply(V::SingleToDouble, &[half]));
            }
            (FloatOp::ToInteger | FloatOp::Convert, false) => {
                let narrowed = first.map(|half| {
                    if op == FloatOp::Convert {
                        self.rounded(V::DoubleToSingle, rounding, &[half])
                    } else {
                        self.apply(V::DoubleToInteger, &[half])
                    }
                });
                self.concatenate(narrowed)
            }
            (FloatOp::ToHalf, _) => {
                let halves = self.apply_with(V::SingleToHalf, rounding_number(rounding), &first[..1]);
                self.apply(V::WidenHalves, &[halves])
            }
            (FloatOp::Compare(relations), _) => {
                let [low, high] = [0, 1].map(|half| {
                    self.simd(self.float_comparison(relations, precision), &[first[half], second[half]])
                });
                match (is_single, self.has_masks) {
                    (true, _) => low,
                    (false, true) => self.apply(V::JoinByteMasks, &[high, low]),
                    (false, false) => self.take_words([low, high], 0),
                }
            }
            _ => {
                return [0, 1]
                    .map(|half| self.arithmetic(op, precision, rounding, inputs.map(|input| input[half])));
            }
        };
        [result; 2]
    }

    fn arithmetic(
        &mut self,
        op: FloatOp,
        precision: Precision,
        rounding: Rounding,
        [a, b, c]: [Id; 3],
    ) -> Id {
        let is_double = precision == Precision::Double;
        let either = |single, double| if is_double { double } else { single };
        match op {
            FloatOp::Add => self.rounded(either(V::AddSingle, V::AddDouble), rounding, &[a, b]),
            FloatOp::Sub => self.rounded(either(V::SubSingle, V::SubDouble), rounding, &[a, b]),
            FloatOp::Mul => self.rounded(either(V::MulSingle, V::MulDouble), rounding, &[a, b]),
            FloatOp::Div => self.rounded(either(V::DivSingle, V::DivDouble), rounding, &[a, b]),
            FloatOp::Sqrt => self.rounded(either(V::SqrtSingle, V::SqrtDouble), rounding, &[a]),
            FloatOp::Whole => self.apply_with(
                either(V::WholeSingle, V::WholeDouble),
                rounding_number(rounding) | QUIETLY,
                &[a],
            ),
            FloatOp::QuickFma => {
                self.out.graph.pure(Task::MultiplyAdd(is_double, rounding), Class::Vector, &[a, b, c])
            }
            FloatOp::Fma => {
                // The host prefers a NaN in the addend to an invalid product, so there the addend is dropped.
                let product = self.rounded(either(V::MulSingle, V::MulDouble), rounding, &[a, b]);
                let is_number =
                    self.simd(self.float_comparison(Relations::ORDERED, precision), &[product; 2]);
                let zero = self.splat(0);
                let addend = match self.has_masks {
                    true => self.simd(
                        Simd { is_masked: true, ..self.plain(either(V::BlendByMask, V::BlendPairsByMask)) },
                        &[zero, c, is_number],
                    ),
                    false => self.apply(V::And, &[is_number, c]),
                };
                self.arithmetic(FloatOp::QuickFma, precision, rounding, [a, b, addend])
            }
            FloatOp::Min | FloatOp::Max if self.has_masks => self.apply_with(
                either(V::RangeSingle, V::RangeDouble),
                4 | u8::from(op == FloatOp::Max),
                &[a, b],
            ),
            FloatOp::Min | FloatOp::Max => {
                // Of two zeros the host gives the second, so both orders are combined.
                let (pick, combine) = if op == FloatOp::Min {
                    (either(V::MinSingle, V::MinDouble), V::Or)
                } else {
                    (either(V::MaxSingle, V::MaxDouble), V::And)
                };
                let both = [self.apply(pick, &[a, b]), self.apply(pick, &[b, a])];
                self.apply(combine, &both)
            }
            FloatOp::Scale if self.has_masks => self.rounded(V::ScaleDouble, rounding, &[a, b]),
            FloatOp::Scale => self.scale_in_two_steps(a, b),
            _ => unreachable!("{op:?} is not selected here"),
        }
    }

    fn scale_in_two_steps(&mut self, number: Id, power: Id) -> Id {
        let nearest = Rounding::NearestEven;
        let [half, biased] =
            [0.5, (3u64 << 51) as f64 + 1023.0].map(|constant: f64| self.splat_double(constant.to_bits()));
        let halved = self.rounded(V::MulDouble, nearest, &[power, half]);
        let first = self.apply_with(V::WholeDouble, QUIETLY, &[halved]);
        [first, self.rounded(V::SubDouble, nearest, &[power, first])].into_iter().fold(
            number,
            |number, step| {
                // Adding leaves the biased exponent in the low bits.
                let sum = self.rounded(V::AddDouble, nearest, &[step, biased]);
                let factor = self.apply_with(V::ShiftPairsLeftBy, 52, &[sum]);
                self.rounded(V::MulDouble, nearest, &[number, factor])
            },
        )
    }

    fn flush(&mut self, value: Value, precision: Precision, chunk: usize) -> [Id; 2] {
        let (format, is_single) = (precision.format(), precision == Precision::Single);
        let constant = |this: &mut Self, bits: u64| {
            if is_single { this.splat(bits as u32) } else { this.splat_double(bits) }
        };
        let is_quiet = matches!(self.function[value].op, Op::Float(op, ..) if op.passes_nans_on() && op != FloatOp::Flush);
        self.floats(value, precision, chunk).map(|number| {
            if self.out.flushing == Flushing::ByHost && is_quiet {
                let one = constant(self, if is_single { 1f32.to_bits().into() } else { 1f64.to_bits() });
                return self.apply(if is_single { V::MulSingle } else { V::MulDouble }, &[number, one]);
            }
            let (exponent, sign) = (constant(self, format.infinity()), constant(self, format.sign()));
            if self.has_masks {
                let [test, keep] = if is_single {
                    [V::LacksBits, V::AndWithin]
                } else {
                    [V::PairsLackBits, V::AndPairsWithin]
                };
                let is_denormal = self.apply(test, &[number, exponent]);
                return self.simd(
                    Simd { is_masked: true, ..self.plain(keep) },
                    &[number, number, sign, is_denormal],
                );
            }
            let (field, zero) = (self.apply(V::And, &[number, exponent]), self.splat(0));
            let is_denormal = self.apply(if is_single { V::Equal } else { V::PairsEqual }, &[field, zero]);
            let dropped = self.apply(V::AndNot, &[sign, is_denormal]);
            self.apply(V::AndNot, &[dropped, number])
        })
    }

    /// The low or the high words of a chunk of doubles.
    fn take_words(&mut self, doubles: [Id; 2], word: usize) -> Id {
        if self.has_masks {
            return self.permute(&doubles, |lane| Some(2 * lane + word));
        }
        let mixed = self.apply_with(V::ShuffleTwo, if word == 0 { 0x88 } else { 0xdd }, &doubles);
        self.apply_with(V::PermutePairs, 0xd8, &[mixed])
    }

    /// The operations that treat doubles as bits.
    pub(super) fn double_bits(&mut self, node: Node, chunk: usize) -> [Id; 2] {
        match (node.op, node.arguments()) {
            (Op::Join, &[low, high]) => {
                let (words, size) = ([low, high].map(|word| self.vector(word, chunk)), self.size);
                match (node.is_uniform, self.has_masks) {
                    (true, _) => [self.apply(V::InterleaveLow, &words); 2],
                    (false, true) => [0, size / 2]
                        .map(|first| self.permute(&words, |word| Some(word % 2 * size + first + word / 2))),
                    (false, false) => {
                        let words = words.map(|words| self.apply_with(V::PermutePairs, 0xd8, &[words]));
                        [V::InterleaveLow, V::InterleaveHigh].map(|op| self.apply(op, &words))
                    }
                }
            }
            (Op::Integer(op), &[a, b]) => {
                let [a, b] = [a, b].map(|double| self.doubles(double, chunk));
                [0, 1].map(|half| {
                    self.apply(if op == IntegerOp::And { V::And } else { V::Xor }, &[a[half], b[half]])
                })
            }
            (op, arguments) => {
                let doubles = self.doubles(arguments[0], chunk);
                [self.take_words(doubles, usize::from(op == Op::High)); 2]
            }
        }
    }
}
