//! Generates the tables of CDNA 3 into `OUT_DIR`.

use std::error::Error;
use std::path::PathBuf;

use isakit_grammar::{Backend, output};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // The path of AMD's XML works here too.
    let grammars = isakit_specs::library().load("gfx942")?.grammars;
    let files = isakit_gen_rust::Rust.generate(&grammars)?;
    output::write(&PathBuf::from(std::env::var("OUT_DIR")?), &files, &[])?;
    Ok(())
}
