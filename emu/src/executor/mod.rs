//! The frame around generated semantics.
//!
//! A generated body is a pure function of one lane. [`vector!`] and [`scalar!`] turn it into an
//! executor, and its [`Signature`] binds it to the operands of an instruction.

pub(crate) mod custom;
mod env;
mod frame;
pub(crate) mod recipe;
mod signature;
#[cfg(test)]
mod tests;
mod value;

pub use env::Env;
pub(crate) use frame::{
    Code, LaneFunction, Slots, run_fast, run_hot, run_portable, run_scalar, scalar, vector,
};
pub(crate) use signature::{MAX_INPUTS, MAX_OUTPUTS};
pub use signature::{Place, Signature, Slot, Type};
pub(crate) use value::Values;

use crate::intrinsic::Intrinsic;

/// How an instruction is carried out.
#[derive(Clone, Copy)]
pub(crate) enum Definition {
    Computed(Signature<'static>, Code),
    Intrinsic(Intrinsic),
    /// It is out of scope, for this reason.
    Unsupported(&'static str),
}
