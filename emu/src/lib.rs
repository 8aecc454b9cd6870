//! Runs AMD GPU kernels on the CPU, and checks them for bugs.

mod executor;
mod group;
mod intrinsic;
mod op;
mod simd;
mod wave;
