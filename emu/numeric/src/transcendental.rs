//! Elementary functions of an `f64`, to a few units in its last place, which is far more than an `f32` needs.
//!
//! They are power series without branches, so they vectorize and every host gives the same bits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

/// The bit that makes a NaN quiet.
pub const QUIET: u64 = 1 << 51;
/// The NaN that an invalid argument gives.
pub const INVALID: u64 = 0xfff8 << 48;
/// Adding this to a small number rounds it to an integer, which ends up in the low bits of the sum.
pub const WHOLE: f64 = (3u64 << 51) as f64;

/// The series of `2^x` in `x`. Every series has its lowest power first, and is summed by Horner's rule.
pub const EXPONENTIAL: [f64; 14] = factorial_series(LN_2, 0, 1);
/// The series of `atanh(x) / x` in `x * x`.
pub const AREA_TANGENT: [f64; 10] = {
    let (mut terms, mut index) = ([0.0; 10], 0);
    while index < terms.len() {
        terms[index] = 1.0 / (2 * index + 1) as f64;
        index += 1;
    }
    terms
};
/// The series of `sin(x) / x` in `x * x`.
pub const SINE: [f64; 9] = factorial_series(-1.0, 1, 2);
/// The series of `cos(x)` in `x * x`.
pub const COSINE: [f64; 9] = factorial_series(-1.0, 0, 2);

/// The bits of 2/π after the point, as far as the hardware has them.
pub const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// Term `n` is `ratio^n / (first + n * stride)!`, where `first` is 0 or 1.
const fn factorial_series<const N: usize>(ratio: f64, first: usize, stride: usize) -> [f64; N] {
    let (mut terms, mut index) = ([1.0; N], 1);
    while index < N {
        let last = first + index * stride;
        terms[index] = terms[index - 1] * ratio / (if stride == 2 { last * (last - 1) } else { last }) as f64;
        index += 1;
    }
    terms
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn series<const N: usize>(terms: [f64; N], x: f64) -> f64 {
    let mut sum = terms[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + terms[index];
    }
    sum
}

/// The bits of `result`, with the NaNs that the GPU would give for the argument `a`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn settled(a: u64, result: f64) -> u64 {
    let bits = if result.is_nan() { INVALID } else { result.to_bits() };
    if f64::from_bits(a).is_nan() { a | QUIET } else { bits }
}

/// `2^whole`, for a whole number within the exponents of normal numbers.
#[cfg_attr(not(debug_assertions), inline(always))]
fn power_of_two(whole: f64) -> f64 {
    f64::from_bits((whole + (WHOLE + 1023.0)).to_bits() << 52)
}

/// `2^a`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp2(a: u64) -> u64 {
    let x = f64::from_bits(a).clamp(-2000.0, 2000.0);
    let (whole, half) = (x.round_ties_even(), (x / 2.0).round_ties_even());
    // Scaled in two steps, so that it can overflow or become a denormal.
    settled(a, series(EXPONENTIAL, x - whole) * power_of_two(half) * power_of_two(whole - half))
}

/// The logarithm of `a` to base 2.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log2(a: u64) -> u64 {
    let x = f64::from_bits(a);
    let raised = if x < f64::MIN_POSITIVE { 64.0 } else { 0.0 };
    let bits = (x * power_of_two(raised)).to_bits();
    // The biased exponent that leaves a significand between the roots of 1/2 and of 2.
    let field = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let significand = f64::from_bits(bits.wrapping_sub(field << 52).wrapping_add(1f64.to_bits()));
    let exponent = f64::from_bits(WHOLE.to_bits() | field) - (WHOLE + 1023.0) - raised;
    let ratio = (significand - 1.0) / (significand + 1.0);
    let finite = exponent + 2.0 * LOG2_E * ratio * series(AREA_TANGENT, ratio * ratio);
    let positive = if x == f64::INFINITY { x } else { finite };
    let other = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    settled(a, if x > 0.0 { positive } else { other })
}

/// The sine of `turns` full turns plus `quarters` quarter turns. The argument is reduced exactly, and a zero
/// result is positive.
#[cfg_attr(not(debug_assertions), inline(always))]
fn sine(turns: f64, quarters: u64) -> f64 {
    let part = turns - turns.round_ties_even();
    let nearest = part * 4.0 + WHOLE;
    let (angle, quarter) = ((part - (nearest - WHOLE) / 4.0) * TAU, nearest.to_bits().wrapping_add(quarters));
    let (sine, cosine) = (angle * series(SINE, angle * angle), series(COSINE, angle * angle));
    let size = if quarter & 1 == 0 { sine } else { cosine };
    0.0 + f64::from_bits(size.to_bits() ^ quarter >> 1 << 63)
}

/// The sine of `a` full turns.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sin_turns(a: u64) -> u64 {
    let turns = f64::from_bits(a);
    settled(a, if turns == 0.0 { turns } else { sine(turns, 0) })
}

/// The cosine of `a` full turns.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cos_turns(a: u64) -> u64 {
    settled(a, sine(f64::from_bits(a), 1))
}

/// The 64 bits of 2/π that follow the first `skipped`.
pub fn two_over_pi(skipped: u32) -> u64 {
    let word = |index: u32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    ((word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> 64) as u64
}
