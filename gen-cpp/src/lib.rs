//! The isakit backend that writes C++ tables.
//!
//! ```
//! use isakit_grammar::Backend;
//!
//! let grammars = isakit_specs::library().load("glsl_std_450")?.grammars;
//! let files = isakit_gen_cpp::Cpp.generate(&grammars)?;
//! assert!(files.iter().any(|file| file.path == "isakit/glsl_std_450.hpp"));
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

mod amd;
mod names;
mod spirv;

use isakit_grammar::{Backend, Error, Grammar, OutputFile};

/// Writes C++ tables for each grammar.
#[derive(Debug, Clone, Copy)]
pub struct Cpp;

impl Backend for Cpp {
    fn name(&self) -> &str {
        "cpp"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        Ok([amd::generate(grammars)?, spirv::generate(grammars)?].concat())
    }
}
