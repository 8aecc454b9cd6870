//! The wave IR: the one form that the interpreter, the JIT and the checker all run.
//!
//! A [`Function`] is a straight run of instructions in static single assignment form, with side exits. A
//! [`Lowering`] makes one from decoded instructions and their definitions in `specs/semantics`, and
//! [`passes`] optimize it. It prints as text. `docs/jit.md` follows an instruction through all of this.
//!
//! This crate is a part of `isakit-emu`, which is the crate to depend on.

mod access;
mod build;
pub mod custom;
pub mod definition;
pub mod evaluate;
mod function;
#[rustfmt::skip]
mod generated;
mod helper;
mod lower;
mod op;
pub mod passes;
mod print;
mod registers;
mod target;
mod verify;

pub use access::{Access, Address, Pattern, Reach, Shape, Space, Update};
pub use build::{Guesses, Hints, Site, SiteKind};
pub use function::{Call, Destination, Ending, Exit, Function, Node, Start, Value};
pub use helper::{BarrierOp, BufferFormats, Formatted, Helper, SoftOp};
pub use lower::{Block, Code, Control, Lowering, scratch_descriptor};
pub use op::{Comparison, FloatOp, IntegerOp, Kind, Op, Precision, Relations};
pub use registers::{ExecChange, Footprint, Live, Register, RegisterSet};
pub use target::{Features, Layout, Target};

/// A word for each lane of the widest wave.
pub type LaneValues = [u32; 64];
