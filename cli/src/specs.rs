//! SPEC arguments.

use std::path::Path;

use isakit_grammar::Grammar;

/// What `--help` says of a SPEC.
pub const HELP: &str = "AMD's XML, Khronos's JSON or canonical JSON, as a file, .gz, .zip or folder; \
    or a built-in name, such as rdna3, gfx942 or spirv";

/// Loads the grammars of `spec`, and prints the warnings.
pub fn load(spec: &Path) -> anyhow::Result<Vec<Grammar>> {
    let loaded = isakit_specs::library().load(spec)?;
    crate::warn(&loaded.warnings);
    Ok(loaded.grammars)
}

/// Loads a `spec` that must hold exactly one grammar.
pub fn load_one(spec: &Path) -> anyhow::Result<Grammar> {
    match <[Grammar; 1]>::try_from(load(spec)?) {
        Ok([grammar]) => Ok(grammar),
        Err(grammars) => {
            let names: Vec<_> = grammars.iter().map(Grammar::name).collect();
            let spec = spec.display();
            Err(crate::usage_error(format!(
                "{spec} holds {} grammars ({}), and this command takes one; \
                 `isakit gen {spec} --backend json --out DIR` writes a file for each",
                names.len(),
                names.join(", "),
            )))
        }
    }
}
