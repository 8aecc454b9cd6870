//! Replacements for Khronos's generators, driven by the canonical grammar.
//!
//! [`KhronosHeaders`] writes the headers of SPIRV-Headers, and [`tables`] the C++ info tables of
//! SPIRV-Tools.
//!
//! ```
//! use isakit_grammar::Backend;
//!
//! let grammars = isakit_specs::library().load("glsl_std_450")?.grammars;
//! let files = isakit_gen_spirv::KhronosHeaders.generate(&grammars)?;
//! assert_eq!(files[0].path, "GLSL.std.450.h");
//! assert!(files[0].text.contains("GLSLstd450Sqrt = 31,"));
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

mod headers;
mod reserved;
pub mod tables;

pub use headers::KhronosHeaders;
