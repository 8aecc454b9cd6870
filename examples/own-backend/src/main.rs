//! Writes a Vim syntax file for each AMD architecture of a specification.
//!
//! Usage: own-backend SPEC DIR

use std::path::Path;

use isakit_grammar::amd::{Flag, Instruction, Isa};
use isakit_grammar::{Backend, Error, Grammar, OutputFile, output};

struct Vim;

impl Backend for Vim {
    fn name(&self) -> &str {
        "vim"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        let file = |isa: &Isa| OutputFile::new(format!("{}.vim", isa.name), keywords(isa));
        Ok(grammars.iter().filter_map(Grammar::as_amd).map(file).collect())
    }
}

/// Loading checks that names are identifiers, so they need no escaping.
fn keywords(isa: &Isa) -> String {
    let line = |instruction: &Instruction| {
        let group = if instruction.detail.flags.contains(&Flag::Branch) { "Conditional" } else { "Keyword" };
        format!("syntax keyword {group} {}\n", instruction.name.to_lowercase())
    };
    isa.instructions.iter().map(line).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, spec, folder] = arguments.as_slice() else { return Err("usage: own-backend SPEC DIR".into()) };
    let grammars = isakit_specs::library().load(spec)?.grammars;
    output::write(Path::new(folder), &Vim.generate(&grammars)?, &[])?;
    Ok(())
}
