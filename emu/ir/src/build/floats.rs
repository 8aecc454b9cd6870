//! Floating-point operations, and doubles as pairs of words.

use isakit_emu_numeric::Rounding;

use super::Builder;
use crate::{FloatOp, IntegerOp, Kind, Op, Precision, Relations, Value};

impl Builder<'_> {
    pub fn number(&self, precision: Precision, value: f64) -> Value {
        match precision {
            Precision::Single => self.word((value as f32).to_bits()),
            Precision::Double => self.of_kind(Kind::Double, value.to_bits()),
        }
    }

    /// `x`, if the value is `x` flushed.
    fn unflushed(&self, value: Value) -> Value {
        match self.parts(value) {
            (Op::Float(FloatOp::Flush, ..), [x, ..]) => x,
            _ => value,
        }
    }

    /// Whether a value is a constant so large that no sum with it is a denormal. What nearly cancels it has at
    /// most the bits of an exact product, so the sum is zero or at least the last of those.
    fn is_far_from_denormals(&self, precision: Precision, value: Value) -> bool {
        let format = precision.format();
        let least_field = 2 * u64::from(format.fraction_bits() + 2);
        self.constant(value)
            .is_some_and(|bits| (bits & format.infinity()) >> format.fraction_bits() >= least_field)
    }

    pub fn float(&self, op: FloatOp, precision: Precision, rounding: Rounding, arguments: &[Value]) -> Value {
        use FloatOp::*;
        let (first, is_single) = (arguments[0], precision == Precision::Single);
        let is_exact = matches!(
            (op, is_single),
            (Min | Max | Flush | Compare(_) | ToInteger | FromHalf, _)
                | (Convert, true)
                | (FromInteger, false)
        );
        let rounding = if is_exact { Rounding::NearestEven } else { rounding };
        let mut all = [first; 3];
        all[..arguments.len()].copy_from_slice(arguments);
        match op {
            Flush if self.node(first).is_normal => return first,
            // Multiplying by one only quiets a NaN, which arithmetic has done already.
            Mul if all[1] == self.number(precision, 1.0)
                && matches!(self.parts(first).0, Op::Float(Add | Sub | Mul | Div | Fma | QuickFma | Sqrt, own, _) if own == precision) =>
            {
                return first;
            }
            // A denormal gives zero anyway, so the flush can be skipped.
            ToInteger => all[0] = self.unflushed(first),
            Convert if !is_single && rounding == Rounding::NearestEven => all[0] = self.unflushed(first),
            FromHalf
                if let (Op::Integer(IntegerOp::And), [word, mask, _]) = self.parts(first)
                    && self.constant(mask) == Some(0xffff) =>
            {
                all[0] = word;
            }
            _ => {}
        }
        let is_normal = match op {
            Flush | Sqrt | Whole | FromInteger | FromHalf => true,
            Convert => is_single,
            Add | Sub => arguments.iter().any(|&term| self.is_far_from_denormals(precision, term)),
            Fma | QuickFma => self.is_far_from_denormals(precision, all[2]),
            Min | Max => arguments.iter().all(|&argument| self.node(argument).is_normal),
            _ => false,
        };
        self.pure(Op::Float(op, precision, rounding), op.kind(precision), &all[..arguments.len()], |node| {
            node.is_normal = is_normal;
            node.possible = if op == ToHalf { 0xffff } else { u32::MAX };
        })
    }

    /// An operation that rounds to nearest, or not at all.
    pub fn nearest(&self, op: FloatOp, precision: Precision, arguments: &[Value]) -> Value {
        self.float(op, precision, Rounding::NearestEven, arguments)
    }

    /// Notes that a float is never a denormal, for a reason that the builder cannot see.
    pub fn never_denormal(&self, value: Value) -> Value {
        self.edit(|function| function.nodes[value.index()].is_normal = true);
        value
    }

    pub fn compare_floats(&self, relations: Relations, precision: Precision, a: Value, b: Value) -> Value {
        let compare = |a, b| self.nearest(FloatOp::Compare(relations), precision, &[a, b]);
        match relations.0 {
            0 => self.truth(false),
            0xf => self.truth(true),
            _ if relations.ignores_sizes() => compare(self.unflushed(a), self.unflushed(b)),
            _ => compare(a, b),
        }
    }

    pub fn is_nan(&self, precision: Precision, a: Value) -> Value {
        self.compare_floats(Relations::UNORDERED, precision, a, a)
    }

    pub fn low(&self, double: Value) -> Value {
        match self.parts(double) {
            (Op::Join, [low, ..]) => low,
            _ => self.pure(Op::Low, Kind::Word, &[double], |_| ()),
        }
    }

    pub fn high(&self, double: Value) -> Value {
        match self.parts(double) {
            (Op::Join, [_, high, _]) => high,
            _ => self.pure(Op::High, Kind::Word, &[double], |_| ()),
        }
    }

    pub fn join(&self, low: Value, high: Value) -> Value {
        match (self.parts(low), self.parts(high)) {
            ((Op::Low, [double, ..]), (Op::High, [same, ..])) if double == same => double,
            // Change the sign on the whole double, so that it need not be split into words.
            (_, (Op::Integer(op @ (IntegerOp::And | IntegerOp::Xor)), [plain, mask, _]))
                if let Some(mask @ (0x7fff_ffff | 0x8000_0000)) = self.constant(mask) =>
            {
                let kept_low = if op == IntegerOp::And { 0xffff_ffff } else { 0 };
                self.integer(op, self.join(low, plain), self.of_kind(Kind::Double, mask << 32 | kept_low))
            }
            _ => self.pure(Op::Join, Kind::Double, &[low, high], |_| ()),
        }
    }
}
