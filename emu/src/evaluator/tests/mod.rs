mod agreement;
mod imported;
mod notation;
mod values;

use isakit_grammar::{Grammar, Library};

/// An architecture with its semantics, from the canonical JSON.
fn grammar(name: &str) -> Grammar {
    let path = format!("{}/../generated/json/{name}.json", env!("CARGO_MANIFEST_DIR"));
    Library::from_files([]).load(path).unwrap().grammars.remove(0)
}
