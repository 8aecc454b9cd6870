//! Static analysis and rewriting of AMD GPU code.
//!
//! A [`Program`] is the functions of a code object, each with its control-flow graph. [`Liveness`] tells which
//! registers hold values, [`lint`] finds missing waits and wait states, and a [`Rewriter`] changes the code.
//!
//! ```
//! use isakit_analysis::{Liveness, Program, lint};
//! use isakit_asm::amd::Assembler;
//!
//! let source = "
//!     global_load_dword v2, v[0:1], off
//!     global_store_dword v[0:1], v2, off offset:4
//!     s_endpgm
//! ";
//! let target = "gfx90a:xnack-".parse()?;
//! let code = Assembler::new().target(&target).assemble("copy.s", source.as_bytes())?.to_raw()?;
//! let program = Program::from_code(&code, target.id(), None)?;
//! let function = &program.functions()[0];
//!
//! assert_eq!(Liveness::new(&program, function).peak().vector, 3);
//! assert_eq!(lint::function(function)?[0].fix, ["s_waitcnt vmcnt(0)"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dot;
mod error;
mod filter;
#[rustfmt::skip]
mod generated;
mod lines;
pub mod lint;
mod liveness;
mod program;
mod registers;
mod rewrite;
mod rules;

pub use dot::graphviz;
pub use error::{Cause, Error};
pub use filter::{Filter, KINDS, Subject};
pub use lines::{Frame, SourceLine, SourceLines, Unplaced, demangle};
pub use liveness::{Liveness, Pressure};
pub use program::{Block, Exit, Function, Placed, Program};
pub use registers::{RegisterSet, Registers};
pub use rewrite::{Code, Rewriter, Rewritten, Variable};
pub use rules::Rules;
