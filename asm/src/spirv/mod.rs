//! SPIR-V modules in Khronos's text syntax, driven by the tables of [`isakit_isa::spirv`].
//!
//! Text is bytes, because the strings of a module need not be UTF-8.
//!
//! ```
//! use isakit_asm::spirv::{Assembler, Disassembler};
//!
//! let module = Assembler::new().assemble(b"%real = OpTypeFloat 32  %7 = OpConstant %real -1.5")?;
//! let text = Disassembler::new().header(false).indent(false).disassemble(&module)?;
//! assert_eq!(text, b"%float = OpTypeFloat 32\n%float_n1_5 = OpConstant %float -1.5\n");
//! # Ok::<(), isakit_asm::spirv::Error>(())
//! ```

mod assemble;
mod disassemble;
mod error;
mod expected;
mod float;
mod header;
mod ids;
mod lexer;
mod names;
mod number;
mod reader;

pub use assemble::Assembler;
pub use disassemble::Disassembler;
pub use error::{Error, Place};
pub use header::{is_module, parse_version};

/// What the name of every core instruction starts with.
const OPCODE_PREFIX: &str = "Op";
