//! The loops that run a body, and the macros that put a body into them.

use super::recipe::Recipe;
use super::{Env, MAX_INPUTS, MAX_OUTPUTS, Values};
use crate::group::Group;
use crate::meaning::Computation;
use crate::op::{Gang, Leavers, Op, PerLane, Run, SafeRun};
use crate::simd::{LANES, Row, lane_at, set_bits, split_rows};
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
        recipe: Recipe,
    },
    Scalar(SafeRun, &'static Computation),
}

/// Defines the module `$name`, whose `CODE` runs a body in every active lane.
///
/// The mark is `exact` for a body that ignores the rounding and denormal modes, `float` for one that
/// does not, and `cold` for one that is not worth vectorizing. `hot` after it asks for [`run_hot`].
/// The body's [`Recipe`] may follow it.
macro_rules! vector {
    (@fast cold) => {
        const FAST: Option<$crate::op::Run> = None;
        const IS_FLOAT: bool = true;
    };
    (@fast exact) => { $crate::executor::vector!(@fast false run_fast); };
    (@fast float) => { $crate::executor::vector!(@fast true run_fast); };
    (@fast exact hot) => { $crate::executor::vector!(@fast false run_hot); };
    (@fast float hot) => { $crate::executor::vector!(@fast true run_hot); };
    (@fast $is_float:literal $run:ident) => {
        $crate::simd::with_fast_features! {
            fn fast(gang: &mut $crate::op::Gang<'_>, op: &$crate::op::Op, _: &mut $crate::group::Group<'_>) -> $crate::op::Leavers {
                $crate::executor::$run(gang, op, body);
                0
            }
        }
        const FAST: Option<$crate::op::Run> = Some(fast);
        const IS_FLOAT: bool = $is_float;
    };
    ($name:ident, $($mark:ident)+, |$env:ident $(, $input:ident: $type:ty)* $(,)?| -> $outputs:ty $body:block $(, [$($step:expr),*])?) => {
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

            $crate::executor::vector!(@fast $($mark)+);

            pub(crate) const CODE: $crate::executor::Code = $crate::executor::Code::Vector {
                fast: FAST,
                is_float: IS_FLOAT,
                per_lane: &$crate::op::PerLane {
                    function: portable,
                    inputs: <($($type,)*) as $crate::executor::Values>::WORDS,
                    outputs: <$outputs as $crate::executor::Values>::WORDS,
                },
                recipe: $crate::executor::recipe::steps!($($($step),*)?),
            };
        }
    };
}
pub(crate) use vector;

/// Defines the module `$name`, whose `CODE` runs a body once for the wave.
macro_rules! scalar {
    ($name:ident, |$env:ident $(, $input:ident: $type:ty)* $(,)?| -> $outputs:ty $body:block $(, [$($step:expr),*])?) => {
        pub(crate) mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(unused_mut, unused_variables)]
            fn body(mut $env: $crate::executor::Env, ($($input,)*): ($($type,)*)) -> $outputs $body

            pub(crate) const CODE: $crate::executor::Code = $crate::executor::Code::Scalar(
                |gang, op, _| $crate::executor::run_scalar(gang, op, body),
                &$crate::meaning::Computation {
                    recipe: $crate::executor::recipe::steps!($($($step),*)?),
                    is_vector: false,
                    inputs: <($($type,)*) as $crate::executor::Values>::WORDS,
                    outputs: <$outputs as $crate::executor::Values>::WORDS,
                },
            );
        }
    };
}
pub(crate) use scalar;

#[inline]
pub(crate) fn run_scalar<I: Values, O: Values>(
    gang: &mut Gang<'_>,
    op: &Op,
    body: impl Fn(Env, I) -> O,
) -> Leavers {
    for wave in gang {
        let env = Env { clamp: op.operands.clamp, ..Env::new(wave.mode) };
        body(env, I::read_scalars(wave, &op.operands)).write_scalars(wave, &op.operands);
    }
    0
}

/// Which of the first three inputs all lanes share, where that is known when the loop is compiled.
pub(crate) type Shape = Option<[bool; 3]>;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn run_fast<I: Values, O: Values>(
    gang: &mut Gang<'_>,
    op: &Op,
    body: impl Fn(Env, I) -> (O, bool),
) {
    run_shaped(gang, op, None, &body);
}

/// Has a loop for each [`Shape`], in which what depends only on shared inputs is computed once.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn run_hot<I: Values, O: Values>(
    gang: &mut Gang<'_>,
    op: &Op,
    body: impl Fn(Env, I) -> (O, bool),
) {
    macro_rules! choose {
        ($($known:literal)*;) => { run_shaped(gang, op, Some([$($known),*]), &body) };
        ($($known:literal)*; $at:literal $($rest:literal)*) => {
            if const { $at >= I::WORDS.len() || I::WORDS[$at] == 0 } {
                choose!($($known)* false; $($rest)*)
            } else if op.operands.inputs[$at].is_uniform {
                choose!($($known)* true; $($rest)*)
            } else {
                choose!($($known)* false; $($rest)*)
            }
        };
    }
    choose!(; 0 1 2);
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn run_shaped<I: Values, O: Values>(
    gang: &mut Gang<'_>,
    op: &Op,
    shape: Shape,
    body: &impl Fn(Env, I) -> (O, bool),
) {
    for wave in gang {
        run_lanes(wave, op, shape, body);
    }
}

/// Computes all 32 lanes, which the compiler vectorizes, and keeps the active ones.
#[cfg_attr(not(debug_assertions), inline(always))]
fn run_lanes<I: Values, O: Values>(
    wave: &mut Wave,
    op: &Op,
    shape: Shape,
    body: &impl Fn(Env, I) -> (O, bool),
) {
    let operands = &op.operands;
    let exec = wave.scalar(operands.exec);
    if exec == 0 {
        std::hint::cold_path();
        return O::clear_masks(wave, operands);
    }
    let (inputs, shared) = (I::fetch(wave, operands, shape), I::read_scalars(wave, operands));
    let (mode, first_lane) = (wave.mode, u32::from(operands.first_lane));
    let (mut outputs, mut lane) = (O::BLANK, 0);
    let retries = if const { I::WIDEST <= 2 && O::WIDEST <= 2 && (I::WIDEST == 2 || O::WIDEST == 2) } {
        // With values of one width throughout, the compiler needs no shuffles of its own.
        let (inputs, mut wide, mut retries) = (I::widen(&inputs), O::BLANK_WIDE, [0; LANES]);
        while lane < LANES {
            let (values, retry) = body(
                Env::vectorized(mode, first_lane + lane_at(lane) as u32),
                I::get_wide(&inputs, lane).or_shared(shared, shape),
            );
            values.put_wide(&mut wide, lane);
            retries[lane] = u64::from(retry).wrapping_neg();
            lane += 1;
        }
        outputs = O::narrow(&wide);
        split_rows::<true>(&retries)[0]
    } else {
        let mut retries = [0; LANES];
        while lane < LANES {
            let (values, retry) = body(
                Env::vectorized(mode, first_lane + lane as u32),
                I::get(&inputs, lane).or_shared(shared, shape),
            );
            values.put(&mut outputs, lane);
            retries[lane] = u32::from(retry).wrapping_neg();
            lane += 1;
        }
        Row::new(retries)
    };
    if retries.any_sign::<true>(exec) {
        std::hint::cold_path();
        return run_per_lane(wave, op);
    }
    O::store(&outputs, wave, operands, exec);
}

pub(crate) fn run_portable(gang: &mut Gang<'_>, op: &Op, _: &mut Group<'_>) -> Leavers {
    gang.iter_mut().for_each(|wave| run_per_lane(wave, op));
    0
}

/// Computes the active lanes one by one, under any mode.
#[inline(never)]
fn run_per_lane(wave: &mut Wave, op: &Op) {
    let Some(per_lane) = op.per_lane() else { return };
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
}
