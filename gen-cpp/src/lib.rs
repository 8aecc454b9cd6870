//! The isakit backend that writes C++ tables.

use isakit_grammar::{Backend, Error, Grammar, OutputFile};

/// Writes C++ tables for each grammar.
#[derive(Debug, Clone, Copy)]
pub struct Cpp;

impl Backend for Cpp {
    fn name(&self) -> &str {
        "cpp"
    }

    fn generate(&self, _grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        Ok(Vec::new())
    }
}
