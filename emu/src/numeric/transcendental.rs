//! Elementary functions of an `f64`. They use the `libm` crate, so every host gives the same bits.

use std::f64::consts::TAU;

use super::soft::{INVALID, Number};
use super::{Format, Mode};

/// The bits of 2/π after the point, as far as the hardware has them.
const TWO_OVER_PI: [u64; 19] = [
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

fn apply(a: u64, function: fn(f64) -> f64) -> u64 {
    let result = function(f64::from_bits(a));
    match Number::decode(Format::F64, Mode::DEFAULT, a) {
        nan @ Number::Nan { .. } => nan.encode(Format::F64, Mode::DEFAULT),
        _ if result.is_nan() => INVALID.encode(Format::F64, Mode::DEFAULT),
        _ => result.to_bits(),
    }
}

pub(crate) fn exp2(a: u64) -> u64 {
    apply(a, libm::exp2)
}

pub(crate) fn log2(a: u64) -> u64 {
    apply(a, libm::log2)
}

/// The sine of `turns` and some `quarters` more. Whole quarters come off exactly, and zeros are positive.
fn sine(turns: f64, quarters: i32) -> f64 {
    let part = turns - turns.round_ties_even();
    let nearest = (part * 4.0).round_ties_even();
    let angle = (part - nearest / 4.0) * TAU;
    0.0 + match (nearest as i32 + quarters) & 3 {
        0 => libm::sin(angle),
        1 => libm::cos(angle),
        2 => -libm::sin(angle),
        _ => -libm::cos(angle),
    }
}

pub(crate) fn sin_turns(a: u64) -> u64 {
    apply(a, |turns| if turns == 0.0 { turns } else { sine(turns, 0) })
}

pub(crate) fn cos_turns(a: u64) -> u64 {
    apply(a, |turns| sine(turns, 1))
}

/// The 64 bits of 2/π that follow the first `skipped`.
pub(crate) fn two_over_pi(skipped: u32) -> u64 {
    let word = |index: u32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    ((word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> 64) as u64
}
