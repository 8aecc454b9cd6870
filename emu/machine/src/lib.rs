//! The state that a kernel runs on: memory, waves and workgroups, and the causes of faults.
//!
//! This crate knows nothing about instructions. It is a part of `isakit-emu`, which is the crate to depend
//! on.

pub mod barriers;
pub mod fault;
pub mod group;
pub mod memory;
pub mod simd;
pub mod touch;
pub mod wave;

use std::sync::{LockResult, PoisonError};

/// The guard of a lock, ignoring poisoning. That is safe because the emulator never leaves locked data
/// inconsistent.
pub fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}
