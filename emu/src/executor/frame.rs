//! The loops that run a body, and the macros that put a body into them.

use super::{Env, MAX_INPUTS, MAX_OUTPUTS, Values};
use crate::group::Group;
use crate::op::{Flow, Op, PerLane, Run};
use crate::simd::{LANES, Row, set_bits};
use crate::wave::Wave;

/// Values of up to 32 dwords each. A bit is dword 0.
pub(crate) type Slots = [[u32; 32]];

/// The portable copy of a body.
pub(crate) type LaneFunction = fn(Env, &Slots, &mut Slots);

/// A compiled body.
#[derive(Clone, Copy)]
pub(crate) enum Code {
    Vector {
        /// The copy for the host's vector instructions, unless the body is cold.
        fast: Option<Run>,
        /// Whether the fast copy holds only in the default rounding and denormal modes.
        is_float: bool,
        per_lane: &'static PerLane,
    },
    Scalar(fn(&mut Wave, &Op, &mut Group<'_>) -> Flow),
}

/// Defines the module `$name`, whose `CODE` runs a body in every active lane.
///
/// The mark is `exact` for a body that ignores the rounding and denormal modes, `float` for one that
/// does not, and `cold` for one that is not worth vectorizing.
macro_rules! vector {
    (@fast cold) => {
        const FAST: Option<$crate::op::Run> = None;
        const IS_FLOAT: bool = true;
    };
    (@fast exact) => { $crate::executor::vector!(@fast false); };
    (@fast float) => { $crate::executor::vector!(@fast true); };
    (@fast $is_float:literal) => {
        $crate::simd::with_fast_features! {
            fn fast(wave: &mut $crate::wave::Wave, op: &$crate::op::Op, group: &mut $crate::group::Group<'_>) -> $crate::op::Flow {
                $crate::executor::run_fast(wave, op, group, body)
            }
        }
        const FAST: Option<$crate::op::Run> = Some(fast);
        const IS_FLOAT: bool = $is_float;
    };
    ($name:ident, $mark:ident, |$env:ident $(, $input:ident: $type:ty)* $(,)?| -> $outputs:ty $body:block) => {
        pub(crate) mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[allow(unused_mut)]
            fn body(mut $env: $crate::executor::Env, ($($input,)*): ($($type,)*)) -> ($outputs, bool) {
                let outputs: $outputs = $body;
                (outputs, $env.retry)
            }

            fn portable(env: $crate::executor::Env, inputs: &$crate::executor::Slots, outputs: &mut $crate::executor::Slots) {
                let env = $crate::executor::Env { fast: false, ..env };
                $crate::executor::Values::to_slots(body(env, $crate::executor::Values::from_slots(inputs)).0, outputs);
            }

            $crate::executor::vector!(@fast $mark);

            pub(crate) const CODE: $crate::executor::Code = $crate::executor::Code::Vector {
                fast: FAST,
                is_float: IS_FLOAT,
                per_lane: &$crate::op::PerLane {
                    function: portable,
                    inputs: <($($type,)*) as $crate::executor::Values>::WORDS,
                    outputs: <$outputs as $crate::executor::Values>::WORDS,
                },
            };
        }
    };
}
pub(crate) use vector;

/// Defines the module `$name`, whose `CODE` runs a body once for the wave.
macro_rules! scalar {
    ($name:ident, |$env:ident $(, $input:ident: $type:ty)* $(,)?| -> $outputs:ty $body:block) => {
        pub(crate) mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(unused_mut, unused_variables)]
            fn body(mut $env: $crate::executor::Env, ($($input,)*): ($($type,)*)) -> $outputs $body

            pub(crate) const CODE: $crate::executor::Code =
                $crate::executor::Code::Scalar(|wave, op, _| $crate::executor::run_scalar(wave, op, body));
        }
    };
}
pub(crate) use scalar;

#[inline]
pub(crate) fn run_scalar<I: Values, O: Values>(wave: &mut Wave, op: &Op, body: impl Fn(Env, I) -> O) -> Flow {
    let env = Env { clamp: op.operands.clamp, ..Env::new(wave.mode) };
    body(env, I::read_scalars(wave, &op.operands)).write_scalars(wave, &op.operands);
    Flow::Next
}

/// Computes all 32 lanes, which the compiler vectorizes, and keeps the active ones.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn run_fast<I: Values, O: Values>(
    wave: &mut Wave,
    op: &Op,
    group: &mut Group<'_>,
    body: impl Fn(Env, I) -> (O, bool),
) -> Flow {
    let operands = &op.operands;
    let exec = wave.scalar(operands.exec);
    let inputs = I::fetch(wave, operands);
    let (mode, first_lane) = (wave.mode, u32::from(operands.first_lane));
    let (mut outputs, mut retries) = (O::BLANK, [0; LANES]);
    let mut lane = 0;
    while lane < LANES {
        let (values, retry) = body(Env::vectorized(mode, first_lane + lane as u32), I::get(&inputs, lane));
        values.put(&mut outputs, lane);
        retries[lane] = u32::from(retry).wrapping_neg();
        lane += 1;
    }
    if Row::new(retries).any_sign::<true>(exec) {
        return run_per_lane(wave, op, group);
    }
    O::store(&outputs, wave, operands, exec);
    Flow::Next
}

/// Computes the active lanes one by one, under any mode.
#[inline(never)]
pub(crate) fn run_per_lane(wave: &mut Wave, op: &Op, _: &mut Group<'_>) -> Flow {
    let Some(per_lane) = op.per_lane() else { return Flow::Next };
    let operands = &op.operands;
    let (mut inputs, mut outputs) = ([[0; 32]; MAX_INPUTS], [[0; 32]; MAX_OUTPUTS]);
    let mut masks = [0; MAX_OUTPUTS];
    for lane in set_bits(wave.scalar(operands.exec).into()) {
        for ((slot, source), &words) in inputs.iter_mut().zip(&operands.inputs).zip(per_lane.inputs) {
            slot[0] = source.word(wave, 0) >> lane & 1;
            for (word, value) in slot[..words.into()].iter_mut().enumerate() {
                *value = match source.is_uniform {
                    true => source.word(wave, word),
                    false => wave.rows[usize::from(source.row) + word].lanes()[lane],
                };
            }
        }
        let lane_in_wave = u32::from(operands.first_lane) + lane as u32;
        (per_lane.function)(
            Env { lane: lane_in_wave, clamp: operands.clamp, ..Env::new(wave.mode) },
            &inputs,
            &mut outputs,
        );
        for (at, &words) in per_lane.outputs.iter().enumerate() {
            masks[at] |= (outputs[at][0] & 1) << lane;
            for (word, &value) in outputs[at][..words.into()].iter().enumerate() {
                wave.rows[usize::from(operands.outputs[at]) + word].lanes_mut()[lane] = value;
            }
        }
    }
    for (at, _) in per_lane.outputs.iter().enumerate().filter(|(_, words)| **words == 0) {
        wave.set_scalar(operands.outputs[at] as u8, masks[at]);
    }
    Flow::Next
}
