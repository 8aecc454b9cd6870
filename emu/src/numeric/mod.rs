//! Arithmetic as the GPU does it, for the generated executors and the reference evaluator.
//!
//! Values are raw bits. [`soft`] works in integers, for every format and mode, and defines the results.
//! [`host`] gets the same bits faster from the host's floating point.

pub(crate) mod bits;
mod dot;
mod format;
pub(crate) mod host;
pub(crate) mod quick_dot;
pub(crate) mod soft;
#[cfg(test)]
mod tests;
pub(crate) mod transcendental;

pub(crate) use dot::{Adder, Dot};
pub(crate) use format::{Format, Mode, Rounding};
