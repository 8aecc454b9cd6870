//! Whole programs as text: listings of AMD GPU code objects, and assembly with labels and directives.
//!
//! [`amd`] and [`spirv`] each have an assembler and a disassembler.
//!
//! ```
//! use isakit_asm::amd::Assembler;
//!
//! let program = Assembler::new().target(&"gfx1100".parse()?).assemble("stop.s", b"s_endpgm")?;
//! assert_eq!(program.to_raw()?, [0x00, 0x00, 0xb0, 0xbf]);
//! # Ok::<(), isakit_asm::amd::Error>(())
//! ```

pub mod amd;
mod quotes;
pub mod spirv;
mod suggestion;
