//! Integer operations on words, and the identities that simplify them.

use super::{Argument, Builder};
use crate::IntegerOp::*;
use crate::{Comparison, IntegerOp, Kind, Op, Value, evaluate};

macro_rules! shorthands {
    ($($name:ident = $op:ident,)*) => {$(
        pub fn $name(&self, a: impl Argument, b: impl Argument) -> Value {
            self.integer($op, a.value(self), b.value(self))
        }
    )*};
}

/// All bits up to the highest one of `bits`.
fn up_to(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(bits.leading_zeros())
}

/// The bits that may be set in a result, given those that may be set in its arguments. `shift` is the second
/// argument, if that is a constant.
fn possible(op: IntegerOp, a: u32, b: u32, shift: Option<u32>) -> u32 {
    let from_bit = |zeros: u32| u32::MAX.unbounded_shl(zeros);
    match (op, shift) {
        (And, _) => a & b,
        (Or | Xor | MaxUnsigned | MinSigned | MaxSigned, _) => a | b,
        (MinUnsigned, _) => (a | b) & up_to(a.min(b)),
        (Add, _) => a.checked_add(b).map_or(u32::MAX, up_to) & from_bit((a | b).trailing_zeros()),
        (Sub, _) => from_bit((a | b).trailing_zeros()),
        (Mul, _) => {
            a.checked_mul(b).map_or(u32::MAX, up_to) & from_bit(a.trailing_zeros() + b.trailing_zeros())
        }
        (MulHighUnsigned, _) => up_to(evaluate::integer(op, a, b)),
        (ShiftLeft | ShiftRight | ShiftRightSigned, Some(shift)) => evaluate::integer(op, a, shift),
        (ShiftLeft, None) => from_bit(a.trailing_zeros()),
        (ShiftRight, None) => up_to(a),
        _ => u32::MAX,
    }
}

impl Builder<'_> {
    shorthands! {
        add = Add, sub = Sub, mul = Mul, and = And, or = Or, xor = Xor, shl = ShiftLeft, shr = ShiftRight,
        sar = ShiftRightSigned, min_unsigned = MinUnsigned, min_signed = MinSigned, max_signed = MaxSigned,
    }

    pub fn possible(&self, value: Value) -> u32 {
        self.node(value).possible
    }

    /// `(x, c)` if the value is `x op c` for a constant `c`.
    fn with_constant(&self, value: Value, op: IntegerOp) -> Option<(Value, u32)> {
        let (found, [x, c, _]) = self.parts(value);
        if found == Op::Integer(op) { Some((x, self.constant_word(c)?)) } else { None }
    }

    pub fn integer(&self, op: IntegerOp, mut a: Value, mut b: Value) -> Value {
        // Put the arguments in a canonical order: per-lane values first, then uniform ones, then constants.
        let rank = |value: Value| (self.constant(value).is_some(), self.is_uniform(value), value);
        if op.commutes() && rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        match self.node(a).kind {
            Kind::Bit => return self.logic(op, a, b),
            Kind::Double => {
                let keeps_exponent =
                    self.constant(b).is_some_and(|bits| bits << 1 == if op == And { !1 } else { 0 });
                let is_normal = keeps_exponent && self.node(a).is_normal;
                return self.pure(Op::Integer(op), Kind::Double, &[a, b], |node| node.is_normal = is_normal);
            }
            _ => {}
        }
        let constant = self.constant_word(b);
        let simpler = constant.and_then(|constant| self.by_constant(op, a, constant));
        simpler.or_else(|| self.by_shape(op, a, b)).unwrap_or_else(|| {
            let possible = possible(op, self.possible(a), self.possible(b), constant);
            let only_signs = matches!((op, constant), (And, Some(0x7fff_ffff)) | (Xor, Some(0x8000_0000)));
            let is_normal = only_signs && self.node(a).is_normal;
            self.pure(Op::Integer(op), Kind::Word, &[a, b], |node| {
                (node.possible, node.is_normal) = (possible, is_normal)
            })
        })
    }

    fn by_constant(&self, op: IntegerOp, a: Value, c: u32) -> Option<Value> {
        let bits = self.possible(a);
        let inner = |op| self.with_constant(a, op);
        Some(match (op, c) {
            _ if self.constant(a).is_some() => return None,
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned | MaxUnsigned, 0)
            | (Mul, 1) => a,
            (MulHighSigned, 0) => self.word(0),
            (Or, u32::MAX) => self.word(c),
            (Sub, _) => self.add(a, c.wrapping_neg()),
            (Mul, _) if c.is_power_of_two() => self.shl(a, c.ilog2()),
            (And, _) if bits & !c == 0 => a,
            (MinUnsigned, _) if bits <= c => a,
            (ShiftRightSigned, _) if bits >> 31 == 0 => self.shr(a, c),
            (ShiftRightSigned, 32..) => self.sar(a, 31),
            (Add | And | Or | Xor, _) if let Some((x, first)) = inner(op) => {
                self.integer(op, x, self.word(evaluate::integer(op, first, c)))
            }
            (ShiftLeft | ShiftRight | ShiftRightSigned, ..32) if let Some((x, first)) = inner(op) => {
                self.integer(op, x, self.word(first + c))
            }
            (ShiftRight, ..32)
                if let Some((x, first)) = inner(ShiftLeft)
                    && first == c =>
            {
                self.and(x, u32::MAX >> c)
            }
            (ShiftLeft, ..32)
                if let Some((x, first)) = inner(ShiftRight)
                    && first == c =>
            {
                self.and(x, u32::MAX << c)
            }
            (And | ShiftLeft | ShiftRight, _) => return self.without_unused(op, a, c),
            _ => return None,
        })
    }

    /// Leaves out the work on bits of `a` that a mask or a shift drops.
    fn without_unused(&self, op: IntegerOp, a: Value, c: u32) -> Option<Value> {
        let used = match op {
            And => c,
            ShiftLeft => u32::MAX.unbounded_shr(c),
            _ => u32::MAX.unbounded_shl(c),
        };
        let kept = match self.parts(a) {
            (Op::Integer(And), [x, mask, _])
                if self.constant_word(mask).is_some_and(|mask| used & !mask == 0) =>
            {
                x
            }
            (Op::Integer(Or | Xor), [x, y, _]) if self.possible(x) & used == 0 => y,
            (Op::Integer(Or | Xor), [x, y, _]) if self.possible(y) & used == 0 => x,
            _ => return None,
        };
        Some(self.integer(op, kept, self.word(c)))
    }

    fn by_shape(&self, op: IntegerOp, a: Value, b: Value) -> Option<Value> {
        let is_positive = (self.possible(a) | self.possible(b)) >> 31 == 0;
        Some(match (op, self.parts(a), self.parts(b)) {
            (Sub | Xor, ..) if a == b => self.word(0),
            (And | Or | MinUnsigned | MinSigned | MaxUnsigned | MaxSigned, ..) if a == b => a,
            (MulHighSigned, ..) if is_positive => self.integer(MulHighUnsigned, a, b),
            // Add the uniform terms together first, so that this is done once for the wave.
            (Add, (Op::Integer(Add), [x, shared, _]), _)
                if !self.is_uniform(x) && self.is_uniform(shared) && self.is_uniform(b) =>
            {
                self.add(x, self.add(shared, b))
            }
            (And | Or | Xor, (Op::Ballot(half), [x, ..]), (Op::Ballot(other), [y, ..])) if half == other => {
                self.ballot(self.logic(op, x, y), half)
            }
            (Xor, (Op::Ballot(half), [x, ..]), (Op::Constant(0xffff_ffff), _)) => {
                self.ballot(self.not(x), half)
            }
            _ => return None,
        })
    }

    pub fn count_ones(&self, a: Value) -> Value {
        self.pure(Op::CountOnes, Kind::Word, &[a], |node| node.possible = 63)
    }

    pub fn leading_zeros(&self, a: Value) -> Value {
        self.pure(Op::LeadingZeros, Kind::Word, &[a], |node| node.possible = 63)
    }

    pub fn trailing_zeros(&self, a: Value) -> Value {
        self.count_ones(self.and(self.sub(a, 1), self.xor(a, u32::MAX)))
    }

    /// `size` bits from `low` up.
    pub fn bits(&self, a: Value, low: u32, size: u32) -> Value {
        self.and(self.shr(a, low), u32::MAX >> (32 - size))
    }

    /// Sign-extends the low `size` bits.
    pub fn extend_sign(&self, a: Value, size: u32) -> Value {
        self.sar(self.shl(a, 32 - size), 32 - size)
    }

    pub fn equal(&self, a: impl Argument, b: impl Argument) -> Value {
        self.compare(Comparison::Equal, a.value(self), b.value(self))
    }

    pub fn not_equal(&self, a: impl Argument, b: impl Argument) -> Value {
        self.compare(Comparison::NotEqual, a.value(self), b.value(self))
    }

    /// `a < b`, unsigned.
    pub fn below(&self, a: impl Argument, b: impl Argument) -> Value {
        self.compare(Comparison::LessUnsigned, a.value(self), b.value(self))
    }

    /// `a < b`, signed.
    pub fn less(&self, a: impl Argument, b: impl Argument) -> Value {
        self.compare(Comparison::LessSigned, a.value(self), b.value(self))
    }

    pub fn compare(&self, comparison: Comparison, a: Value, b: Value) -> Value {
        use Comparison::*;
        let is_equality = matches!(comparison, Equal | NotEqual);
        if is_equality && (self.constant(a).is_some(), a) > (self.constant(b).is_some(), b) {
            return self.compare(comparison, b, a);
        }
        let range =
            |value: Value| self.constant_word(value).map_or((0, self.possible(value)), |bits| (bits, bits));
        let ((least_a, most_a), (least_b, most_b)) = (range(a), range(b));
        let holds = |a, b| evaluate::compare(comparison, a, b);
        let is_monotonic =
            matches!(comparison, LessUnsigned | AtMostUnsigned) || (most_a | most_b) >> 31 == 0;
        match (self.parts(a), self.constant_word(b)) {
            _ if a == b => return self.truth(holds(0, 0)),
            _ if !is_equality && is_monotonic && holds(least_a, most_b) == holds(most_a, least_b) => {
                return self.truth(holds(least_a, most_b));
            }
            (_, Some(c)) if is_equality && c & !most_a != 0 => return self.truth(comparison == NotEqual),
            ((Op::Select, [condition, then, otherwise]), Some(c))
                if let (Some(then), Some(otherwise)) =
                    (self.constant_word(then), self.constant_word(otherwise)) =>
            {
                return self.select(condition, self.truth(holds(then, c)), self.truth(holds(otherwise, c)));
            }
            _ => {}
        }
        self.pure(Op::Compare(comparison), Kind::Bit, &[a, b], |_| ())
    }

    /// 1 or 0.
    pub fn bit_to_word(&self, bit: Value) -> Value {
        self.select(bit, 1, 0)
    }

    /// `condition ? then : otherwise`, of any kind.
    pub fn select(&self, condition: Value, then: impl Argument, otherwise: impl Argument) -> Value {
        let (then, otherwise) = (then.value(self), otherwise.value(self));
        if let Some(holds) = self.constant(condition) {
            return if holds != 0 { then } else { otherwise };
        }
        match (self.node(then).kind, self.parts(then), self.parts(otherwise)) {
            _ if then == otherwise => then,
            (Kind::Bit, ..) => self.or(self.and(condition, then), self.and(self.not(condition), otherwise)),
            (Kind::Double, ..) => {
                let low = self.select(condition, self.low(then), self.low(otherwise));
                self.join(low, self.select(condition, self.high(then), self.high(otherwise)))
            }
            _ if let Some(inverse) = self.negated(condition) => self.select(inverse, otherwise, then),
            (_, (Op::Select, [same, then, _]), _) if same == condition => {
                self.select(condition, then, otherwise)
            }
            (_, _, (Op::Select, [same, _, otherwise])) if same == condition => {
                self.select(condition, then, otherwise)
            }
            _ => {
                let [first, second] = [then, otherwise].map(|value| self.node(value));
                self.pure(Op::Select, Kind::Word, &[condition, then, otherwise], |node| {
                    (node.possible, node.is_normal) =
                        (first.possible | second.possible, first.is_normal && second.is_normal);
                })
            }
        }
    }
}
