//! Floating-point arithmetic in integers, for any format and mode.

use std::cmp::Ordering;

use crate::{Format, Mode, Rounding, Specials};

/// `significand * 2^exponent`, with a sign.
#[derive(Debug, Clone, Copy)]
pub struct Finite {
    /// Its sign, which a zero has too.
    pub negative: bool,
    /// Its absolute value, in units of `2^exponent`.
    pub significand: u128,
    /// The exponent of its lowest bit.
    pub exponent: i32,
}

/// A value that is independent of any format.
#[derive(Debug, Clone, Copy)]
pub enum Number {
    /// A zero or any other finite number.
    Finite(Finite),
    /// An infinity.
    Infinite {
        /// Its sign.
        negative: bool,
    },
    /// Not a number.
    Nan {
        /// Its sign.
        negative: bool,
        /// Its fraction, from the top bit down.
        payload: u64,
    },
}

use Number::{Infinite, Nan};

/// What an invalid operation gives.
pub const INVALID: Number = Nan { negative: true, payload: 0 };
/// A scale that takes any number out of the range of any format.
const MAX_SCALE: i32 = 1 << 14;

impl Finite {
    /// The exponent of its highest bit, unless it is zero.
    pub fn magnitude(self) -> Option<i32> {
        Some(self.exponent + self.significand.checked_ilog2()? as i32)
    }

    /// Its absolute value in whole units of `2^exponent`, and the first 64 bits of the remainder. The last of
    /// those is a sticky bit, which is also set if any later bit is.
    pub fn in_units(self, exponent: i32) -> (u128, u64) {
        let Self { significand, .. } = self;
        match u32::try_from(exponent - self.exponent) {
            Err(_) | Ok(0) => (significand.unbounded_shl(self.exponent.abs_diff(exponent)), 0),
            Ok(shift @ ..=64) => (significand >> shift, (significand << (64 - shift)) as u64),
            Ok(shift) => {
                let is_inexact = significand != 0 && significand.trailing_zeros() < shift - 64;
                (
                    significand.unbounded_shr(shift),
                    significand.unbounded_shr(shift - 64) as u64 | u64::from(is_inexact),
                )
            }
        }
    }

    /// The sum, with its last bit set if it is inexact. Neither significand may exceed 120 bits.
    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let exponent = self.magnitude().max(other.magnitude()).unwrap_or(0) - 124;
        let signed = |term: Self| {
            let (whole, rest) = term.in_units(exponent);
            let units = (whole | u128::from(rest != 0)) as i128;
            if term.negative { -units } else { units }
        };
        let sum = signed(self) + signed(other);
        let negative = match sum {
            0 if self.negative == other.negative => self.negative,
            0 => rounding == Rounding::Down,
            _ => sum < 0,
        };
        Self { negative, significand: sum.unsigned_abs(), exponent }
    }

    /// The same number with its highest bit at `top`.
    fn normalized(self, top: i32) -> Self {
        let exponent = self.magnitude().map_or(self.exponent, |magnitude| magnitude - top);
        Self { significand: self.in_units(exponent).0, exponent, ..self }
    }

    /// Its bits in `format`. `rounds_up` decides the rounding, given whether the last place is odd and the
    /// remainder below it.
    fn encode(self, format: Format, mode: Mode, rounds_up: impl Fn(bool, u64) -> bool) -> u64 {
        let exponent = self.magnitude().unwrap_or(i32::MIN).max(format.min_exponent());
        let (whole, rest) = self.in_units(exponent - format.fraction_bits() as i32);
        let above_denormals = u128::from(exponent.abs_diff(format.min_exponent())) << format.fraction_bits();
        let mut magnitude = above_denormals + whole + u128::from(rounds_up(whole & 1 == 1, rest));
        if magnitude > format.largest().into() {
            if rounds_up(true, u64::MAX) && !mode.saturates(format) {
                return Infinite { negative: self.negative }.encode(format, mode);
            }
            magnitude = format.largest().into();
        }
        if magnitude >> format.fraction_bits() == 0 && mode.flushes_results(format) {
            magnitude = 0;
        }
        let has_sign = self.negative && (magnitude != 0 || format.specials != Specials::NegativeZeroIsNan);
        magnitude as u64 | if has_sign { format.sign() } else { 0 }
    }
}

impl Number {
    /// The value of `bits`, with a denormal flushed if `mode` says so.
    pub fn decode(format: Format, mode: Mode, bits: u64) -> Self {
        let (negative, magnitude) = (bits & format.sign() != 0, bits & (format.sign() - 1));
        let (field, fraction) = (magnitude >> format.fraction_bits(), magnitude & !format.infinity());
        match format.specials {
            Specials::Ieee if magnitude == format.infinity() => return Infinite { negative },
            Specials::NegativeZeroIsNan if negative && magnitude == 0 => return INVALID,
            _ if magnitude <= format.largest() => {}
            _ if format.bits() == 8 => return INVALID,
            _ => return Nan { negative, payload: fraction << (64 - format.fraction_bits()) },
        }
        let significand = match field {
            0 if mode.flushes_inputs(format) => 0,
            0 => fraction,
            _ => fraction | 1 << format.fraction_bits(),
        };
        let exponent = format.min_exponent() + field.saturating_sub(1) as i32 - format.fraction_bits() as i32;
        Self::Finite(Finite { negative, significand: significand.into(), exponent })
    }

    /// Its bits in `format`, rounded as `mode` says. A NaN comes out quiet.
    pub fn encode(self, format: Format, mode: Mode) -> u64 {
        let sign = if self.is_negative() { format.sign() } else { 0 };
        match (self, format.specials) {
            (Self::Finite(finite), _) => {
                finite.encode(format, mode, |is_odd, rest| match mode.rounding(format) {
                    Rounding::NearestEven => rest | u64::from(is_odd) > 1 << 63,
                    Rounding::Up => rest != 0 && !finite.negative,
                    Rounding::Down => rest != 0 && finite.negative,
                    Rounding::TowardZero => false,
                })
            }
            (Infinite { .. }, _) if format.bits() <= 8 && mode.saturates(format) => sign | format.largest(),
            (Infinite { .. }, Specials::Ieee) => sign | format.infinity(),
            (Nan { payload, .. }, Specials::Ieee) => {
                sign | format.infinity() | (payload | 1 << 63) >> (64 - format.fraction_bits())
            }
            (_, Specials::NegativeZeroIsNan) => format.sign(),
            (_, Specials::HighestIsNan | Specials::None) => sign | (format.sign() - 1),
        }
    }

    /// Whether its sign is set.
    pub fn is_negative(self) -> bool {
        let (Self::Finite(Finite { negative, .. }) | Infinite { negative } | Nan { negative, .. }) = self;
        negative
    }

    /// Whether it is a NaN.
    pub fn is_nan(self) -> bool {
        matches!(self, Nan { .. })
    }

    fn is_zero(self) -> bool {
        matches!(self, Self::Finite(Finite { significand: 0, .. }))
    }

    fn negated(self) -> Self {
        match self {
            Self::Finite(finite) => Self::Finite(Finite { negative: !finite.negative, ..finite }),
            Infinite { negative } => Infinite { negative: !negative },
            Nan { .. } => self,
        }
    }

    fn scaled(self, scale: i32) -> Self {
        let Self::Finite(finite) = self else { return self };
        Self::Finite(Finite { exponent: finite.exponent + scale.clamp(-MAX_SCALE, MAX_SCALE), ..finite })
    }

    /// The sum, precise enough to be rounded to any format. `rounding` decides the sign of a zero.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(a.plus(b, rounding)),
            (Nan { .. }, _) | (Infinite { .. }, Self::Finite(_)) => self,
            (Infinite { negative: a }, Infinite { negative: b }) if a != b => INVALID,
            _ => other,
        }
    }

    /// The exact product.
    pub fn times(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(Finite {
                negative,
                significand: a.significand * b.significand,
                exponent: a.exponent + b.exponent,
            }),
            (Nan { .. }, _) => self,
            (_, Nan { .. }) => other,
            _ if self.is_zero() || other.is_zero() => INVALID,
            _ => Infinite { negative },
        }
    }

    fn over(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan { .. }, _) => self,
            (_, Nan { .. }) => other,
            (Infinite { .. }, Infinite { .. }) => INVALID,
            _ if self.is_zero() && other.is_zero() => INVALID,
            (Self::Finite(a), Self::Finite(b)) if b.significand != 0 => {
                let a = a.normalized(126);
                let significand =
                    (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
                Self::Finite(Finite { negative, significand, exponent: a.exponent - b.exponent })
            }
            (_, Infinite { .. }) => Self::Finite(Finite { negative, significand: 0, exponent: 0 }),
            _ => Infinite { negative },
        }
    }

    fn root(self) -> Self {
        match self {
            Nan { .. } | Infinite { negative: false } => self,
            _ if self.is_zero() => self,
            Self::Finite(a) if !a.negative => {
                let a = a.normalized(124 + (a.magnitude().unwrap_or(0) & 1));
                let root = a.significand.isqrt();
                Self::Finite(Finite {
                    significand: root | u128::from(root * root != a.significand),
                    exponent: a.exponent / 2,
                    ..a
                })
            }
            _ => INVALID,
        }
    }

    fn whole(self, rounding: Rounding) -> Self {
        let Self::Finite(finite @ Finite { exponent: ..0, negative, .. }) = self else { return self };
        let (whole, rest) = finite.in_units(0);
        let rounds_up = match rounding {
            Rounding::NearestEven => rest | whole as u64 & 1 > 1 << 63,
            Rounding::TowardZero => false,
            _ => rest != 0 && negative == (rounding == Rounding::Down),
        };
        Self::Finite(Finite { negative, significand: whole + u128::from(rounds_up), exponent: 0 })
    }
}

/// Defines operations that decode their float arguments, and round their result to the same format.
macro_rules! arithmetic {
    ($rounding:ident; $($(#[$doc:meta])* $name:ident($($float:ident),+ $(; $other:ident: $type:ty)?) = $result:expr;)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub fn $name(format: Format, mode: Mode, $($float: u64),+ $(, $other: $type)?) -> u64 {
            $(let $float = Number::decode(format, mode, $float);)+
            let $rounding = mode.rounding(format);
            $result.encode(format, mode)
        }
    )*};
}

arithmetic! { _rounding;
    /// `a + b`.
    add(a, b) = a.plus(b, _rounding);
    /// `a - b`.
    sub(a, b) = a.plus(b.negated(), _rounding);
    /// `a * b`.
    mul(a, b) = a.times(b);
    /// `a / b`.
    div(a, b) = a.over(b);
    /// `a * b + c`, rounded once. The NaN of an invalid product takes precedence over a NaN in `c`.
    fma(a, b, c) = a.times(b).plus(c, _rounding);
    /// `(a * b + c) * 2^scale`, rounded once.
    scaled_fma(a, b, c; scale: i32) = a.times(b).plus(c, _rounding).scaled(scale);
    /// `a * 2^scale`.
    ldexp(a; scale: i32) = a.scaled(scale);
    /// The square root.
    sqrt(a) = a.root();
    /// The whole number at or below `a`.
    floor(a) = a.whole(Rounding::Down);
    /// The whole number at or above `a`.
    ceil(a) = a.whole(Rounding::Up);
    /// `a` without its fraction.
    trunc(a) = a.whole(Rounding::TowardZero);
    /// The nearest whole number, with ties to even.
    round_even(a) = a.whole(Rounding::NearestEven);
    /// `a` scaled to a magnitude from 1/2 up to 1, as by C's `frexp`.
    mantissa(a) = a.scaled(-exponent_of(a));
}

fn exponent_of(number: Number) -> i32 {
    match number {
        Number::Finite(finite) => finite.magnitude().map_or(0, |magnitude| magnitude + 1),
        _ => 0,
    }
}

/// The exponent that goes with [`mantissa`]. It is 0 for a zero, an infinity or a NaN.
#[inline(never)]
pub fn exponent(format: Format, mode: Mode, a: u64) -> i32 {
    exponent_of(Number::decode(format, mode, a))
}

/// Whether `a` is a NaN.
pub fn is_nan(format: Format, a: u64) -> bool {
    Number::decode(format, Mode::DEFAULT, a).is_nan()
}

/// How `a` compares with `b`, unless one is a NaN.
#[inline(never)]
pub fn compare(format: Format, mode: Mode, a: u64, b: u64) -> Option<Ordering> {
    let rank = |bits: u64| match Number::decode(format, mode, bits) {
        Nan { .. } => None,
        number if number.is_zero() => Some(0),
        number => Some((bits & !format.sign()) as i64 * if number.is_negative() { -1 } else { 1 }),
    };
    Some(rank(a)?.cmp(&rank(b)?))
}

/// The minimum or maximum, as `side` says. A NaN loses to any number, and the result is never flushed.
fn extreme(format: Format, mode: Mode, a: u64, b: u64, side: Ordering) -> u64 {
    let signs = (a & format.sign()).cmp(&(b & format.sign()));
    let takes_b = compare(format, mode, b, a).map_or(!is_nan(format, b), |order| order.then(signs) == side);
    Number::decode(format, mode, if takes_b { b } else { a }).encode(format, Mode::DEFAULT)
}

/// The lesser number, where -0 is below +0. If only one is a NaN, the result is the other.
#[inline(never)]
pub fn min(format: Format, mode: Mode, a: u64, b: u64) -> u64 {
    extreme(format, mode, a, b, Ordering::Less)
}

/// The greater number, where -0 is below +0. If only one is a NaN, the result is the other.
#[inline(never)]
pub fn max(format: Format, mode: Mode, a: u64, b: u64) -> u64 {
    extreme(format, mode, a, b, Ordering::Greater)
}

/// Converts `a` from one format to another.
#[inline(never)]
pub fn convert(from: Format, to: Format, mode: Mode, a: u64) -> u64 {
    Number::decode(from, mode, a).encode(to, mode)
}

/// Converts with stochastic rounding: it adds `random / 2^32` units in the last place to the magnitude, and
/// truncates.
#[inline(never)]
pub fn round_stochastic(from: Format, to: Format, mode: Mode, a: u64, random: u32) -> u64 {
    match Number::decode(from, mode, a) {
        // `encode` passes a remainder of all ones to ask whether an out-of-range result overflows. Here it
        // does.
        Number::Finite(finite) => finite.encode(to, mode, |_, rest| {
            rest == u64::MAX || rest.checked_add(u64::from(random) << 32).is_none()
        }),
        special => special.encode(to, mode),
    }
}

/// The integer `a`, rounded to `format`.
#[inline(never)]
pub fn from_integer(format: Format, mode: Mode, a: i128) -> u64 {
    Number::Finite(Finite { negative: a < 0, significand: a.unsigned_abs(), exponent: 0 })
        .encode(format, mode)
}

/// Truncates and saturates to an integer of at most 64 `bits`. A NaN gives 0.
#[inline(never)]
pub fn to_integer(format: Format, a: u64, signed: bool, bits: u32) -> i128 {
    let number = Number::decode(format, Mode::DEFAULT, a);
    let size = match number {
        Nan { .. } => 0,
        Number::Finite(finite @ Finite { exponent: ..=64, .. }) => finite.in_units(0).0 as i128,
        _ => i128::MAX,
    };
    let highest = (1 << (bits - u32::from(signed))) - 1;
    (if number.is_negative() { -size } else { size }).clamp(if signed { !highest } else { 0 }, highest)
}
