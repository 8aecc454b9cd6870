//! Runs a kernel's code: in the interpreter at first, and compiled once it is hot.
//!
//! | module | job |
//! |---|---|
//! | `program`, `runner` | find the code for a wave's address, and decide when to compile it |
//! | `trace`, `liveness` | join hot basic blocks into one function of the IR |
//! | `graph`, `schedule`, `allocate` | order the host instructions, and allocate their registers |
//! | `x86` | selects and encodes the instructions of AVX-512 and AVX2 |
//! | `frame`, `native` | run the result |
//! | `journal` | lets compiled code record its path and its addresses, for the checker |
//! | `snippet` | compiles short sequences of instructions, for the checker |
//!
//! On any other host everything stays in the interpreter. This crate is a part of `isakit-emu`, which is the crate
//! to depend on.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 has a back end"))]

mod allocate;
mod frame;
mod graph;
pub mod journal;
mod liveness;
mod native;
mod program;
mod runner;
mod schedule;
mod snippet;
mod trace;
mod x86;

pub use program::{Compiling, Program};
pub use runner::Runner;
pub use snippet::{Snippet, SnippetRunner, Snippets};
