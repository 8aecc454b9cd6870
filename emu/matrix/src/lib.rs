//! Matrix instructions (WMMA, MFMA, and their sparse and scaled forms) and dot products.
//!
//! [`Product::plan`] works out a [`Plan`] from an instruction's shape and fields. The plan then runs on
//! the registers of a wave. EXEC plays no part, and the host's floating point must be in its default mode.
//!
//! A plan has three ways to compute the same bits. It uses the first that can handle its inputs:
//!
//! 1. `tiles` is vector code for dense matrices of numbers in a moderate range. It works directly in the
//!    registers.
//! 2. `strips` handles any shape and any numbers. For the *measured adders*, which copy the rounding that was
//!    measured on real GPUs, it uses the integer code of `quick_dot`.
//! 3. For a sum near the ends of its range, `strips` calls the adder's definition in `isakit-emu-numeric`.

mod dots;
mod layout;
mod packing;
mod plan;
mod product;
mod quick_dot;
mod scales;
mod strips;
#[cfg(test)]
mod tests;
mod tiles;
mod vector;

pub use dots::dot_lanes;
pub use isakit_matrix_layout::{Arrangement, Entry};
pub use plan::Plan;
pub use product::{Operands, Product, Summing};
pub use vector::Level;
