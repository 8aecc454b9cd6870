//! `f16`, `f32` and `f64` arithmetic on the host's floating point.
//!
//! The host rounds to nearest and chooses its own NaNs, so other modes and rare results go to [`soft`].
//! In the vectorized copy of a body these functions have no branches: they ask for a retry instead.

use super::{Format, Mode, Rounding, soft};
use crate::executor::Env;

/// Defines each operation twice: inline for the vectorized copy, and out of line for the portable one.
macro_rules! operations {
    ($($name:ident($($float:ident),+ $(; $scale:ident)?) = $result:expr;)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(crate) fn $name(env: &mut Env, $($float: Bits),+ $(, $scale: i32)?) -> Bits {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn attempt(mode: Mode, $($float: Bits),+ $(, $scale: i32)?) -> (Bits, bool) {
                $(let $float = input(mode, $float);)+
                finish(mode, $result)
            }

            #[inline(never)]
            fn portable(mode: Mode, $($float: Bits),+ $(, $scale: i32)?) -> Bits {
                match attempt(mode, $($float),+ $(, $scale)?) {
                    (bits, false) => bits,
                    _ => soft::$name(FORMAT, mode, $($float.into()),+ $(, $scale)?) as Bits,
                }
            }

            let mode = Mode(env.mode);
            if env.fast { noting(env, attempt(mode, $($float),+ $(, $scale)?)) } else { portable(mode, $($float),+ $(, $scale)?) }
        }
    )*};
}

/// `widen`, `narrow` and `fused` for a format that the host has.
macro_rules! native_functions {
    () => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn widen(bits: Bits) -> Host {
            Host::from_bits(bits)
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn narrow(value: Host) -> Bits {
            value.to_bits()
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn fused(a: Host, b: Host, c: Host) -> Host {
            a.mul_add(b, c)
        }
    };
}

/// Fills a module that defines `FORMAT`, `Bits`, `Host`, `widen`, `narrow` and `fused`.
macro_rules! format_functions {
    () => {
        const SIGN: Bits = FORMAT.sign() as Bits;
        const INFINITY: Bits = FORMAT.infinity() as Bits;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn flushed(bits: Bits, flushes: bool) -> Bits {
            if flushes && bits & INFINITY == 0 { bits & SIGN } else { bits }
        }

        /// The value of an argument.
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(crate) fn input(mode: Mode, bits: Bits) -> Host {
            widen(flushed(bits, mode.flushes_inputs(FORMAT)))
        }

        /// The bits of a result, and whether they may be wrong.
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn finish(mode: Mode, value: Host) -> (Bits, bool) {
            let bits = narrow(value);
            let may_saturate = (FORMAT.bits() == 16) & (bits & INFINITY == INFINITY);
            let is_rare = value.is_nan() | may_saturate | (mode.rounding(FORMAT) != Rounding::NearestEven);
            (flushed(bits, mode.flushes_results(FORMAT)), is_rare)
        }

        /// `2^scale`, or a NaN if the host has no such normal number.
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn power_of_two(scale: i32) -> Host {
            let field = scale.wrapping_add(Host::MAX_EXP - 1) as Bits;
            let is_normal = (Host::MIN_EXP - 1..Host::MAX_EXP).contains(&scale);
            if is_normal { Host::from_bits(field << (Host::MANTISSA_DIGITS - 1)) } else { Host::NAN }
        }

        /// The one of `a` and `b` that `takes_a` says, or of equals their `merged` bits, or else a NaN.
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn extreme(a: Host, b: Host, takes_a: bool, merged: Bits) -> Host {
            let chosen = if a == b {
                Host::from_bits(merged)
            } else if takes_a {
                a
            } else {
                b
            };
            let is_denormal = (chosen != 0.0) & (chosen.abs() < widen(1 << FORMAT.fraction_bits()));
            // A denormal result is never flushed, so `soft` has to see it.
            if a.is_nan() | is_denormal { Host::NAN } else { chosen }
        }

        /// The significand from 0.5 up of a zero or of a number that is normal on the host, or else a NaN.
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn fraction_of(a: Host) -> Host {
            let half = Host::from_bits(a.to_bits() & !Host::INFINITY.to_bits() | (0.5 as Host).to_bits());
            let other = if a == 0.0 { a } else { Host::NAN };
            if a.is_normal() { half } else { other }
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(crate) fn exponent(env: &mut Env, a: Bits) -> u32 {
            if !env.fast {
                return soft::exponent(FORMAT, Mode(env.mode), a.into()) as u32;
            }
            let a = input(Mode(env.mode), a);
            let field = (a.abs().to_bits() >> (Host::MANTISSA_DIGITS - 1)) as i32;
            let exponent = if a == 0.0 { 0 } else { field + 2 - Host::MAX_EXP };
            noting(env, (exponent as u32, !a.is_normal() & (a != 0.0)))
        }

        operations! {
            add(a, b) = a + b;
            sub(a, b) = a - b;
            mul(a, b) = a * b;
            div(a, b) = a / b;
            fma(a, b, c) = fused(a, b, c);
            scaled_fma(a, b, c; scale) = if scale == 0 { fused(a, b, c) } else { Host::NAN };
            ldexp(a; scale) = a * power_of_two(scale);
            sqrt(a) = a.sqrt();
            floor(a) = a.floor();
            ceil(a) = a.ceil();
            trunc(a) = a.trunc();
            round_even(a) = a.round_ties_even();
            mantissa(a) = fraction_of(a);
            min(a, b) = extreme(a, b, a < b, a.to_bits() | b.to_bits());
            max(a, b) = extreme(a, b, a > b, a.to_bits() & b.to_bits());
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(crate) fn is_nan(a: Bits) -> bool {
            a & !SIGN > INFINITY
        }

        /// A conversion from a float or an integer, whose `value` the host has rounded at most once.
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(crate) fn converted(env: &mut Env, value: Host, soft: impl FnOnce(Mode) -> u64) -> Bits {
            match finish(Mode(env.mode), value) {
                attempt if env.fast => noting(env, attempt),
                (bits, false) => bits,
                _ => soft(Mode(env.mode)) as Bits,
            }
        }
    };
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn noting<T>(env: &mut Env, (bits, is_rare): (T, bool)) -> T {
    env.retry |= is_rare;
    bits
}

/// Half precision, computed in single precision, which is wide enough to round twice without harm.
#[allow(dead_code, reason = "the definitions decide which operations each format needs")]
pub(crate) mod binary16 {
    use super::*;

    const FORMAT: Format = Format::F16;
    type Bits = u32;
    type Host = f32;
    /// The difference between the biases, in the position of an `f32`'s exponent.
    const REBIAS: u32 = 112 << 23;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn widen(bits: u32) -> f32 {
        let magnitude = bits & 0x7fff;
        let wide = match magnitude {
            ..0x400 => (magnitude as i32 as f32 * (f32::EPSILON / 2.0)).to_bits(),
            0x400..INFINITY => (magnitude << 13) + REBIAS,
            _ => (magnitude << 13) + 2 * REBIAS,
        };
        f32::from_bits(wide | (bits & SIGN) << 16)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(value: f32) -> u32 {
        let magnitude = value.abs().to_bits();
        let normal = magnitude.wrapping_sub(REBIAS).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13;
        // The last place of a half is that of the smallest denormal, so the addition rounds.
        let denormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        value.to_bits() >> 16 & SIGN
            | if magnitude < REBIAS + (1 << 23) { denormal } else { normal.min(INFINITY) }
    }

    /// Rounded to odd, so that rounding again to half precision is as good as rounding once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fused(a: f32, b: f32, c: f32) -> f32 {
        const DROPPED: u64 = (1 << 29) - 1;
        let bits = (f64::from(a) * f64::from(b) + f64::from(c)).to_bits();
        f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED) as f32
    }

    format_functions!();
}

/// The high half of a single-precision float. The host only converts it.
#[allow(dead_code, reason = "the definitions decide which operations each format needs")]
pub(crate) mod bfloat16 {
    use super::*;

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn input(_: Mode, bits: u32) -> f32 {
        f32::from_bits(bits << 16)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn converted(env: &mut Env, value: f32, soft: impl FnOnce(Mode) -> u64) -> u32 {
        let bits = value.to_bits();
        if env.fast {
            noting(env, (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16, value.is_nan()))
        } else {
            soft(Mode(env.mode)) as u32
        }
    }
}

/// Single precision.
#[allow(dead_code, reason = "the definitions decide which operations each format needs")]
pub(crate) mod binary32 {
    use super::*;

    const FORMAT: Format = Format::F32;
    type Bits = u32;
    type Host = f32;

    native_functions!();
    format_functions!();
}

/// Double precision.
#[allow(dead_code, reason = "the definitions decide which operations each format needs")]
pub(crate) mod binary64 {
    use super::*;

    const FORMAT: Format = Format::F64;
    type Bits = u64;
    type Host = f64;

    native_functions!();
    format_functions!();
}
