//! SPIR-V's enums and tables, for the core and for every extended instruction set.
//!
//! Khronos keeps adding values, so each enum is an open wrapper around a word, with a constant for
//! every name and alias. [`SET`] describes the core instructions and [`kinds`] their operands. Each
//! extended set is a module of the same shape. [`Module`] reads the instructions of a module, and their operands.
//!
//! ```
//! use isakit_isa::spirv::{self, Capability, MemoryAccess, Op, glsl_std_450};
//!
//! let ballot = Op(339).info().unwrap();
//! assert_eq!(ballot.name(), "OpGroupNonUniformBallot");
//! assert_eq!(ballot.availability().since(), Some(spirv::SpirvVersion::new(1, 3)));
//! assert!(ballot.availability().is_enabled_by(&[Capability::GroupNonUniformBallot]));
//!
//! assert_eq!(Op::from_name("OpSDotKHR"), Some(Op::SDot));
//! assert_eq!(format!("{:?}", MemoryAccess::Aligned | MemoryAccess::Volatile), "Volatile|Aligned");
//!
//! let glsl = spirv::extended_set("GLSL.std.450").unwrap();
//! assert_eq!(glsl.instruction(glsl_std_450::Op::Sqrt.0).unwrap().operands()[0].name(), "x");
//! ```

mod availability;
mod expected;
mod fault;
#[rustfmt::skip]
#[path = "../generated/spirv/mod.rs"]
mod generated;
mod ids;
mod kind;
mod literal;
mod module;
mod operands;
#[doc(hidden)]
pub mod rows;
mod set;
mod tables;
#[doc(hidden)]
pub mod text;
mod wrappers;

pub use availability::{Availability, SpirvVersion};
pub use fault::{Fault, ReadError, Unknown};
pub use generated::*;
pub use ids::{IdInfo, IdTable};
pub use kind::{Category, Enumerant, Operand, OperandKind, Quantifier};
pub use literal::{LiteralString, Number, NumberType};
pub use module::{Instructions, Module, ModuleInstruction};
pub use operands::{Operands, TypedOperand, Value};
pub use set::{Instruction, InstructionSet};
pub use tables::Tables;
pub use text::FloatFormat;

/// The extended set that a module imports by this string. If several match, it is the newest.
pub fn extended_set(import: &str) -> Option<&'static InstructionSet> {
    Tables::default().extended_set(import)
}
