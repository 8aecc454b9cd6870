//! The isakit backend that writes Rust tables.

use isakit_grammar::{Backend, Error, Grammar, OutputFile};

/// Writes Rust tables for each grammar.
#[derive(Debug, Clone, Copy)]
pub struct Rust;

impl Backend for Rust {
    fn name(&self) -> &str {
        "rust"
    }

    fn generate(&self, _grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        Ok(Vec::new())
    }
}
