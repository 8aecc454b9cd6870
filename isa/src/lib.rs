//! Decode and encode GPU instructions from generated tables, without allocating.

#![no_std]

// Generated code names this crate as a user's crate would.
extern crate self as isakit_isa;

pub mod amd;
#[cfg(feature = "spirv")]
pub mod spirv;
