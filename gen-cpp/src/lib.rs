//! The isakit backend that writes C++ tables.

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
