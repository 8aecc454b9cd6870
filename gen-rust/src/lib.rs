//! The isakit backend that writes Rust tables.

mod executors;
mod spirv;

pub use executors::{Coverage, Executors};
use isakit_grammar::{Backend, Error, Grammar, OutputFile};

/// Writes Rust tables for each grammar.
#[derive(Debug, Clone, Copy)]
pub struct Rust;

impl Backend for Rust {
    fn name(&self) -> &str {
        "rust"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        spirv::generate(grammars)
    }
}
