//! SPEC arguments, and the options that say how to load them.

use std::path::{Path, PathBuf};

use isakit_grammar::{Error, Grammar, Library, Loaded, output};
use rayon::prelude::*;

/// What `--help` says of a SPEC.
pub const HELP: &str = "AMD's XML, Khronos's JSON or canonical JSON, as a file, .gz, .zip or folder; \
    or a built-in name, such as rdna3, gfx942 or spirv";

/// How specifications are loaded.
#[derive(Debug, clap::Args)]
pub struct Loading {
    /// A folder of your own targets.toml, errata, formats and semantics, which come after the built-in ones.
    #[arg(long, value_name = "DIR")]
    rules: Vec<PathBuf>,
    /// Leave out the file of this name, from a folder or an archive.
    #[arg(long, value_name = "FILE")]
    skip: Vec<String>,
    /// Make every warning an error, and write nothing.
    #[arg(long)]
    strict: bool,
    /// Record the names and the gaps of AMD's files in the last --rules folder, so that they give no more warnings.
    #[arg(long, requires = "rules")]
    accept: bool,
}

impl Loading {
    /// Loads the grammars of `spec`, and prints the warnings.
    pub fn load(&self, spec: &Path) -> anyhow::Result<Vec<Grammar>> {
        self.report(self.read(&[spec])?.1)
    }

    /// Loads `specs` together, and also verifies their assembly formats. Commands that write files use this.
    pub fn load_verified(&self, specs: &[impl AsRef<Path>]) -> anyhow::Result<Vec<Grammar>> {
        let (library, mut loaded) = self.read(specs)?;
        let faults = loaded.grammars.par_iter().map(|grammar| library.verify_formats(grammar));
        loaded.warnings.extend(faults.collect::<Result<Vec<_>, _>>()?.concat());
        self.report(loaded)
    }

    fn read(&self, specs: &[impl AsRef<Path>]) -> Result<(Library, Loaded), Error> {
        let mut library = isakit_specs::library();
        self.rules.iter().try_for_each(|folder| library.add_rules(folder))?;
        let mut loaded = library.load_all(specs, &self.skip)?;
        if let Some(folder) = self.rules.last().filter(|_| self.accept) {
            output::write(folder, &loaded.records, &[])?;
            loaded.records.into_iter().for_each(|file| library.insert(&file.path, file.text.into_bytes()));
            loaded = library.load_all(specs, &self.skip)?;
        }
        Ok((library, loaded))
    }

    fn report(&self, loaded: Loaded) -> anyhow::Result<Vec<Grammar>> {
        loaded.notes.iter().for_each(|note| crate::diagnose(format_args!("note: {note}")));
        crate::warn(&loaded.warnings);
        anyhow::ensure!(!self.strict || loaded.warnings.is_empty(), "--strict allows no warnings");
        Ok(loaded.grammars)
    }
}

/// The grammar of a `spec` that must hold exactly one.
pub fn only(spec: &Path, grammars: Vec<Grammar>) -> anyhow::Result<Grammar> {
    match <[Grammar; 1]>::try_from(grammars) {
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
