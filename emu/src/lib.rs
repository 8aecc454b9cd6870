//! Runs AMD GPU kernels on the CPU, and checks them for bugs.

mod executor;
#[rustfmt::skip]
mod generated;
mod group;
mod intrinsic;
mod numeric;
mod op;
mod simd;
mod wave;
