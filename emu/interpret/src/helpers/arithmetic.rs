//! The arithmetic that has no primitive, one lane at a time.

use isakit_emu_ir::SoftOp;
use isakit_emu_machine::simd::set_bits;
use isakit_emu_numeric::{Format, Mode, soft};

use super::Job;
use crate::inputs::Inputs;

pub(super) fn soft(op: SoftOp, format: Format, mode: Mode, inputs: Inputs<'_>, lane: usize) -> u64 {
    let words = format.bits().div_ceil(32) as usize;
    let float = |number: usize| inputs.pair(1 + number * words, lane) & u64::MAX >> (64 - format.bits());
    let word_after = |floats: usize| inputs.word(1 + floats * words, lane);
    match op {
        SoftOp::Add => soft::add(format, mode, float(0), float(1)),
        SoftOp::Sub => soft::sub(format, mode, float(0), float(1)),
        SoftOp::Mul => soft::mul(format, mode, float(0), float(1)),
        SoftOp::Div => soft::div(format, mode, float(0), float(1)),
        SoftOp::Sqrt => soft::sqrt(format, mode, float(0)),
        SoftOp::ScaledFma => {
            soft::scaled_fma(format, mode, float(0), float(1), float(2), word_after(3) as i32)
        }
        SoftOp::Ldexp => soft::ldexp(format, mode, float(0), word_after(1) as i32),
        SoftOp::Convert { to } => soft::convert(format, to, mode, float(0)),
        SoftOp::RoundStochastic { to } => soft::round_stochastic(format, to, mode, float(0), word_after(1)),
        SoftOp::FromInteger { is_signed: true } => {
            soft::from_integer(format, mode, (inputs.pair(1, lane) as i64).into())
        }
        SoftOp::FromInteger { is_signed: false } => {
            soft::from_integer(format, mode, inputs.pair(1, lane).into())
        }
        SoftOp::ToInteger { is_signed, bits } => soft::to_integer(format, float(0), is_signed, bits) as u64,
    }
}

/// Dividing by zero gives 0, with the dividend as the remainder.
pub(super) fn divide(is_signed: bool, job: &mut Job<'_>) {
    let words = job.outputs.count() / 2;
    for lane in set_bits(job.lanes) {
        let number = |first: usize| {
            (0..words).rev().fold(0, |all, word| all << 32 | u128::from(job.inputs.word(first + word, lane)))
        };
        let signed = |bits: u128| (bits << (128 - 32 * words)) as i128 >> (128 - 32 * words);
        let results = match (number(1), number(1 + words)) {
            (a, 0) => [0, a],
            (a, b) if is_signed => [signed(a).wrapping_div(signed(b)), signed(a).wrapping_rem(signed(b))]
                .map(|result| result as u128),
            (a, b) => [a / b, a % b],
        };
        (0..2 * words).for_each(|word| {
            job.outputs.set(word, lane, (results[word / words] >> (32 * (word % words))) as u32)
        });
    }
}
