//! Decode and encode GPU instructions from generated tables, without allocating.
//!
//! [`amd`] has AMD's machine code, with its text in [`amd::text`]. The module `spirv` has SPIR-V's enums and
//! tables. Each architecture is a Cargo feature, as is `spirv`, and all are on by default.
//!
//! ```
//! use isakit_isa::amd::{self, WaveSize};
//!
//! let gfx1100 = amd::architecture("gfx1100").unwrap();
//! let instruction = gfx1100.decode(&[0x01, 0x05, 0x00, 0x06], WaveSize::Wave32)?;
//! assert_eq!(instruction.to_string(), "v_add_f32_e32 v0, v1, v2");
//! # Ok::<(), amd::DecodeError>(())
//! ```

#![no_std]

// Generated code names this crate as a user's crate would.
extern crate self as isakit_isa;

pub mod amd;
#[cfg(feature = "spirv")]
pub mod spirv;
