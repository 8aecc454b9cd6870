//! The operations of a semantics tree, and the types that each takes and gives.

use super::{FloatFormat, Type};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// An operation on values.
        ///
        /// Integer arithmetic wraps. Floating-point arithmetic follows IEEE 754 under the wave's rounding
        /// and denormal modes. Its NaN result is the first NaN argument, quieted, or else the negative
        /// quiet NaN with an empty payload.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in the language and in JSON.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

operations! {
    /// `a + b`.
    Add "add",
    /// `a - b`. A NaN in `b` keeps its sign.
    Sub "sub",
    /// `a * b`.
    Mul "mul",
    /// `a / b`. An integer quotient is truncated, and is 0 when `b` is.
    Div "div",
    /// The remainder of integer division, which is `a` when `b` is 0.
    Rem "rem",
    /// The smaller argument. For floats, -0 is below +0, and a NaN is ignored unless both are NaNs.
    Min "min",
    /// The larger, by the rules of `Min`.
    Max "max",
    /// `-a`. Of a float, only the sign bit changes.
    Neg "neg",
    /// The magnitude. Of a float, only the sign bit changes.
    Abs "abs",
    /// `a & b`, of integers or truth values.
    And "and",
    /// `a | b`.
    Or "or",
    /// `a ^ b`.
    Xor "xor",
    /// Every bit inverted.
    Not "not",
    /// `a << b`, where `b` is unsigned. A shift by the width or more gives 0.
    Shl "shl",
    /// `a >> b`, where `b` is unsigned. A signed `a` keeps its sign.
    Shr "shr",
    /// The number of one bits, as a `u32`.
    CountOnes "count_ones",
    /// The number of zero bits above the highest one, as a `u32`.
    LeadingZeros "leading_zeros",
    /// The number of zero bits below the lowest one, as a `u32`.
    TrailingZeros "trailing_zeros",
    /// The bits in the opposite order.
    ReverseBits "reverse_bits",
    /// `a == b`.
    Eq "equal",
    /// `a < b`.
    Lt "less",
    /// `a <= b`.
    Le "at_most",
    /// `a ? b : c`.
    Select "select",
    /// The same number in the node's type. An integer wraps into an integer. A float is truncated and
    /// saturated into an integer, with NaN as 0. Anything but 0 is true.
    Convert "convert",
    /// The same bits as the node's type.
    Bitcast "bitcast",
    /// The bits of `a` from the unsigned position `b` up, as the node's type. Bits past its end are 0.
    Extract "extract",
    /// `a`, with the bits of `c` in place of those from the unsigned position `b` up.
    Insert "insert",
    /// A vector of the arguments.
    Pack "pack",
    /// Whether a float is a NaN.
    IsNan "is_nan",
    /// `a * b + c`, rounded once. The NaN of an invalid product takes precedence over a NaN in `c`.
    Fma "fma",
    /// `(a * b + c) * 2^d`, rounded once, where `d` is an `i32`.
    ScaledFma "scaled_fma",
    /// `a * 2^b`, where `b` is an `i32`.
    Ldexp "ldexp",
    /// The square root.
    Sqrt "sqrt",
    /// `a` rounded down to a whole number.
    Floor "floor",
    /// `a` rounded up to a whole number.
    Ceil "ceil",
    /// `a` rounded toward zero to a whole number.
    Trunc "trunc",
    /// The nearest whole number, with ties to the even one.
    RoundEven "round_even",
    /// The `m` of `a = m * 2^e` with `0.5 <= |m| < 1`. Zero, infinity and NaN stay.
    Mantissa "mantissa",
    /// The `e` that goes with `Mantissa`, as an `i32`; 0 for zero, infinity and NaN.
    Exponent "exponent",
    /// `2^a`, of an `f64`, within a few units in the last place.
    Exp2 "exp2",
    /// The base-2 logarithm of an `f64`, within a few units in the last place.
    Log2 "log2",
    /// `sin(2π a)`, of an `f64`.
    SinTurns "sin_turns",
    /// `cos(2π a)`, of an `f64`.
    CosTurns "cos_turns",
    /// The float `a`, rounded stochastically to the node's format. The `u32` `b`, times 2^-32 units in the
    /// last place, is added to its magnitude, which is then truncated.
    RoundStochastic "round_stochastic",
    /// The 64 bits of 2/π that follow the first `a` bits after the point, where `a` is a `u32`.
    TwoOverPi "two_over_pi",
    /// `c` plus the products of two 16-bit or four 8-bit floats, as RDNA 3's adder computes it.
    DotTruncating "dot_truncating",
    /// The same, as RDNA 4's adder computes it.
    DotFlooring "dot_flooring",
    /// The boolean `a`, with a hint that it is usually true. The emulator is faster while it is.
    Usually "usually",
    /// `a`, with a hint that it is the same each time. The emulator is faster while it is.
    Steady "steady",
    /// The value of the node's type at a `u64` address in global memory.
    LoadGlobal "load_global",
    /// The value of the node's type at a `u64` address in the local data share.
    LoadLds "load_lds",
    /// The value of the node's type in vector registers: `a` is a `u64`, 64 times the register plus the lane.
    LoadVgpr "load_vgpr",
    /// The value of the node's type in scalar registers, from the `u64` number `a` up.
    LoadSgpr "load_sgpr",
}

impl Op {
    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// Whether it reads storage by address.
    pub fn is_load(self) -> bool {
        matches!(self, Self::LoadGlobal | Self::LoadLds | Self::LoadVgpr | Self::LoadSgpr)
    }

    /// Whether the type of its result must be given, because its arguments do not imply it.
    pub(super) fn takes_type(self) -> bool {
        self.is_load()
            || matches!(self, Self::Convert | Self::Bitcast | Self::Extract | Self::RoundStochastic)
    }

    /// The type of its result, or `None` if the arguments have the wrong types. `given` is the explicit type
    /// that [`Op::takes_type`] asks for.
    pub(super) fn result(self, given: Option<Type>, arguments: &[Type]) -> Option<Type> {
        use Op::*;
        let float = |ty: Type| ty.float().is_some_and(FloatFormat::has_arithmetic);
        let number = |ty: Type| ty.is_integer() || float(ty);
        let logical = |ty: Type| ty.is_integer() || ty == Type::BOOL;
        let unsigned = |ty: Type| ty.is_integer() && !ty.is_signed();
        let (fits, ty) = match (self, given, arguments) {
            (Add | Sub | Mul | Div | Min | Max, None, &[a, b]) => (a == b && number(a), a),
            (Rem, None, &[a, b]) => (a == b && a.is_integer(), a),
            (Neg | Abs, None, &[a]) => (number(a), a),
            (And | Or | Xor, None, &[a, b]) => (a == b && logical(a), a),
            (Not, None, &[a]) => (logical(a), a),
            (Shl | Shr, None, &[a, b]) => (a.is_integer() && unsigned(b) && b.bits() <= 32, a),
            (CountOnes | LeadingZeros | TrailingZeros, None, &[a]) => (a.is_integer(), Type::U32),
            (ReverseBits, None, &[a]) => (a.is_integer(), a),
            (Eq, None, &[a, b]) => (a == b && (number(a) || a == Type::BOOL), Type::BOOL),
            (Lt | Le, None, &[a, b]) => (a == b && number(a), Type::BOOL),
            (Select, None, &[a, b, c]) => (a == Type::BOOL && b == c, b),
            (Convert, Some(to), &[from]) => (converts(from, to), to),
            (Bitcast, Some(to), &[from]) => (from.bits() == to.bits(), to),
            (Extract, Some(to), &[from, at]) => {
                (to.bits() <= from.bits().min(128) && unsigned(at) && at.bits() <= 32, to)
            }
            (Insert, None, &[into, at, part]) => (
                into != Type::BOOL && part.bits() <= into.bits().min(128) && unsigned(at) && at.bits() <= 32,
                into,
            ),
            (Pack, None, &[first, _, ..]) => {
                let vector = first.times(u32::try_from(arguments.len()).ok()?)?;
                (arguments.iter().all(|&ty| ty == first) && vector.bits() <= 128, vector)
            }
            (IsNan, None, &[a]) => (float(a), Type::BOOL),
            (Fma, None, &[a, b, c]) | (ScaledFma, None, &[a, b, c, Type::I32]) => {
                (float(a) && a == b && a == c, a)
            }
            (Ldexp, None, &[a, Type::I32]) => (float(a), a),
            (Sqrt | Floor | Ceil | Trunc | RoundEven | Mantissa, None, &[a]) => (float(a), a),
            (Exponent, None, &[a]) => (float(a), Type::I32),
            (Exp2 | Log2 | SinTurns | CosTurns, None, &[Type::F64]) => (true, Type::F64),
            (RoundStochastic, Some(to), &[from, Type::U32]) => (float(from) && to.float().is_some(), to),
            (DotTruncating | DotFlooring, None, &[a, b, c]) => {
                let factor = |ty: Type| Type::single(ty.element());
                let are_floats = |ty: Type| ty.bits() == 32 && factor(ty).float().is_some();
                let is_shaped = match (a.count(), b.count()) {
                    (2, 2) => a == b && [factor(a), Type::F32].contains(&c),
                    counts => counts == (4, 4) && c == Type::F32,
                };
                (are_floats(a) && are_floats(b) && is_shaped, c)
            }
            (Usually, None, &[a]) => (a == Type::BOOL, a),
            (Steady, None, &[a]) => (true, a),
            (TwoOverPi, None, &[Type::U32]) => (true, Type::U64),
            (LoadGlobal | LoadLds | LoadVgpr | LoadSgpr, Some(to), &[Type::U64]) => (to.bits() % 8 == 0, to),
            _ => return None,
        };
        fits.then_some(ty)
    }
}

fn converts(from: Type, to: Type) -> bool {
    let logical = |ty: Type| ty.is_integer() || ty == Type::BOOL;
    let machine_integer = |ty: Type| ty.is_integer() && ty.bits() <= 64;
    match (from.float(), to.float()) {
        (Some(_), Some(_)) => true,
        (Some(format), None) => format.has_arithmetic() && machine_integer(to),
        (None, Some(format)) => format.has_arithmetic() && machine_integer(from),
        (None, None) => logical(from) && logical(to),
    }
}
