//! Micro-ops: what an instruction becomes once it is decoded.

#![allow(unsafe_code)]

use crate::executor::{LaneFunction, MAX_INPUTS, MAX_OUTPUTS};
use crate::group::Group;
use crate::simd::{self, with_fast_features};
use crate::wave::{Wave, join, scalar};

/// What a wave does after a micro-op.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// It goes on at `Wave::pc`.
    Jump,
    /// It goes on at `Wave::pc` after the other waves have had a turn, and its barrier has completed.
    Yield,
    End,
    /// The group holds the cause.
    Fault,
}

/// Unsafe to call only because it may use instructions that the host lacks.
pub(crate) type Run = unsafe fn(&mut Wave, &Op, &mut Group<'_>) -> Flow;

type Closure = Box<dyn Fn(&mut Wave, &mut Group<'_>) -> Flow + Send + Sync>;

/// Proof that the host can run the fast executors.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fast(());

impl Fast {
    pub fn detect() -> Option<Self> {
        simd::is_available().then_some(Self(()))
    }
}

/// Where an input comes from: a row, or a value that all lanes share.
///
/// A shared value is a scalar register XOR a constant, one of which is zero, so that reading it takes no branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Source {
    pub constant: [u32; 2],
    pub row: u16,
    pub scalar: u8,
    pub is_uniform: bool,
}

impl Source {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: u64) -> Self {
        Self {
            constant: [value as u32, (value >> 32) as u32],
            row: 0,
            scalar: scalar::ZERO,
            is_uniform: true,
        }
    }

    pub const fn scalar(place: u8) -> Self {
        Self { scalar: place, ..Self::ZERO }
    }

    pub const fn vector(row: u16) -> Self {
        Self { row, is_uniform: false, ..Self::ZERO }
    }

    /// The same source, from a later dword on.
    pub fn skip(self, words: u8) -> Self {
        let constant = [0, 1].map(|word| self.constant.get(word + usize::from(words)).copied().unwrap_or(0));
        let scalar = if self.scalar == scalar::ZERO { self.scalar } else { self.scalar.wrapping_add(words) };
        Self { constant, scalar, row: self.row + u16::from(words), ..self }
    }

    /// A dword of a uniform source.
    #[inline(always)]
    pub fn word(&self, wave: &Wave, word: usize) -> u32 {
        wave.scalar(self.scalar.wrapping_add(word as u8)) ^ self.constant.get(word).unwrap_or(&0)
    }

    /// The first two dwords of a uniform source.
    #[inline(always)]
    pub fn pair(&self, wave: &Wave) -> u64 {
        join(self.word(wave, 0), self.word(wave, 1))
    }

    /// The first dword of any source, in every lane.
    pub fn lanes(&self, wave: &Wave) -> [u32; 64] {
        if self.is_uniform { [self.word(wave, 0); 64] } else { wave.register(self.row) }
    }
}

/// How many dwords a value takes in each lane; 0 for one bit.
pub(crate) type Words = u8;

/// The operands of a micro-op that computes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Operands {
    pub inputs: [Source; MAX_INPUTS],
    /// Rows; or scalar places, for lane masks and in scalar executors.
    pub outputs: [u16; MAX_OUTPUTS],
    /// The scalar place of the half of EXEC that applies.
    pub exec: u8,
    pub first_lane: u8,
    pub clamp: bool,
}

impl Operands {
    pub const NONE: Self = Self {
        inputs: [Source::ZERO; MAX_INPUTS],
        outputs: [0; MAX_OUTPUTS],
        exec: scalar::EXEC,
        first_lane: 0,
        clamp: false,
    };
}

/// What the portable path needs to run a vector executor one lane at a time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PerLane {
    pub function: LaneFunction,
    pub inputs: &'static [Words],
    pub outputs: &'static [Words],
}

enum Payload {
    None,
    PerLane(&'static PerLane),
    Closure(Closure),
}

/// One step of an instruction, with its operands resolved.
pub(crate) struct Op {
    run: Run,
    pub operands: Operands,
    payload: Payload,
}

impl Op {
    pub fn scalar(run: fn(&mut Wave, &Op, &mut Group<'_>) -> Flow, operands: Operands) -> Self {
        Self { run, operands, payload: Payload::None }
    }

    /// A vector executor: its fast copy if one is given, or else the portable loop.
    pub fn vector(fast: Option<(Fast, Run)>, per_lane: &'static PerLane, operands: Operands) -> Self {
        let run = fast.map_or(crate::executor::run_per_lane as Run, |(_, run)| run);
        Self { run, operands, payload: Payload::PerLane(per_lane) }
    }

    pub fn closure(closure: impl Fn(&mut Wave, &mut Group<'_>) -> Flow + Send + Sync + 'static) -> Self {
        Self::boxed(Box::new(closure))
    }

    /// Compiles a closure for the host's vector instructions. Mark it `#[inline(always)]`.
    pub fn fast_closure(
        _: Fast,
        closure: impl Fn(&mut Wave, &mut Group<'_>) -> Flow + Send + Sync + 'static,
    ) -> Self {
        with_fast_features! {
            unsafe fn widen(closure: impl Fn(&mut Wave, &mut Group<'_>) -> Flow + Send + Sync + 'static) -> Closure {
                // A closure written here inherits the features.
                #[allow(clippy::redundant_closure)]
                Box::new(move |wave, group| closure(wave, group))
            }
        }
        // SAFETY: `Fast` proves that the host has the features.
        Self::boxed(unsafe { widen(closure) })
    }

    fn boxed(closure: Closure) -> Self {
        fn call(wave: &mut Wave, op: &Op, group: &mut Group<'_>) -> Flow {
            match &op.payload {
                Payload::Closure(closure) => closure(wave, group),
                _ => Flow::Next,
            }
        }
        Self { run: call, operands: Operands::NONE, payload: Payload::Closure(closure) }
    }

    pub fn per_lane(&self) -> Option<&'static PerLane> {
        match self.payload {
            Payload::PerLane(per_lane) => Some(per_lane),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        // SAFETY: only `Op::vector` stores a function that needs host features, and only with a `Fast`.
        unsafe { (self.run)(wave, self, group) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_micro_op_stays_within_two_cache_lines() {
        assert!(size_of::<super::Op>() <= 128);
    }
}
