//! `cargo xtask gen`: everything in the repository that is made from `specs/`.

use std::path::PathBuf;

use isakit_grammar::{Backend, Library, Loaded, OutputFile, output};
use rayon::prelude::*;

/// Each backend with the folder that it owns.
const OUTPUTS: &[(&dyn Backend, &str)] = &[
    (&isakit_gen_json::Json, "generated/json"),
    (&isakit_gen_cpp::Cpp, "generated/cpp"),
    (&isakit_gen_rust::RustWithFeatures, "isa/src/generated"),
    (&isakit_gen_rust::Coverage, "generated/coverage"),
];

/// The folder of the table of processors, which comes from no grammar.
const PROCESSORS: &str = "hsaco/src/generated";
/// The folder of the tables of `specs/hazards`.
const HAZARDS: &str = "analysis/src/generated";
/// The folder of the emulator's definitions, which need the library's rules too.
const DEFINITIONS: &str = "emu/ir/src/generated";
const SPECS: &str = "specs";
/// The folder of the records that other files are compared with.
const EXPECTED: &str = "specs/expected";

/// Regenerate the tables, definitions, headers and JSON from specs/.
#[derive(Debug, clap::Args)]
pub struct Gen {
    /// Other specifications (a file, .zip or folder), which replace the built-in ones of the same name.
    #[arg(long, value_name = "PATH")]
    specs: Vec<PathBuf>,
    /// Leave out the file of this name, from a folder or an archive of --specs.
    #[arg(long, value_name = "FILE", requires = "specs")]
    skip: Vec<String>,
    /// Make every warning an error, and write nothing.
    #[arg(long)]
    strict: bool,
    /// Write nothing, and list every file that is missing, stale or orphaned.
    #[arg(long)]
    check: bool,
}

impl Gen {
    pub fn run(self) -> anyhow::Result<()> {
        let mut library = Library::from_dir(crate::root().join(SPECS))?;
        let Loaded { grammars, records, .. } = self.load(&mut library)?;
        let generate = |(backend, folder): &(&dyn Backend, &str)| {
            let files = backend.generate(&grammars)?;
            anyhow::Ok(files.into_iter().map(|file| file.under(folder)).collect::<Vec<OutputFile>>())
        };
        let mut files = OUTPUTS.par_iter().map(generate).collect::<Result<Vec<_>, _>>()?.concat();
        files.push(isakit_gen_rust::processors(&library.targets()?).under(PROCESSORS));
        files
            .push(isakit_gen_rust::hazards(&hazard_files()?, &library.targets()?, &grammars)?.under(HAZARDS));
        files.extend(
            isakit_gen_rust::definitions(&grammars, &library)?
                .into_iter()
                .map(|file| file.under(DEFINITIONS)),
        );
        files.extend(records.into_iter().map(|file| file.under(SPECS)));
        let owned: Vec<_> = OUTPUTS
            .iter()
            .map(|&(_, folder)| folder)
            .chain([PROCESSORS, HAZARDS, DEFINITIONS, EXPECTED])
            .collect();
        let apply = if self.check { output::check } else { output::write };
        let differences = apply(crate::root(), &files, &owned)?;
        if self.check {
            differences.iter().for_each(|difference| eprintln!("{difference}"));
            anyhow::ensure!(differences.is_empty(), "generated files are out of date; run `cargo xtask gen`");
        }
        let megabytes = files.iter().map(|file| file.text.len()).sum::<usize>() as f64 / 1e6;
        println!(
            "{} grammars, {} files, {megabytes:.1} MB, {} changed",
            grammars.len(),
            files.len(),
            differences.len()
        );
        Ok(())
    }

    /// The built-in grammars, with those of `--specs` in their place; and the records of the built-in ones.
    fn load(&self, library: &mut Library) -> anyhow::Result<Loaded> {
        let mut all = library.load_built_ins()?;
        // The built-in files define what is expected, so a change in them updates the records and gives no
        // warning.
        let records = all.records.clone();
        if !all.warnings.is_empty() && !output::check(&crate::root().join(SPECS), &records, &[])?.is_empty() {
            records.iter().for_each(|file| library.insert(&file.path, file.text.clone().into_bytes()));
            all = library.load_built_ins()?;
        }
        if !self.specs.is_empty() {
            let loaded = library.load_all(&self.specs, &self.skip)?;
            all.grammars.retain(|old| loaded.grammars.iter().all(|new| new.name() != old.name()));
            all.append(loaded);
        }
        let faults = all.grammars.par_iter().map(|grammar| library.verify_formats(grammar));
        all.warnings.extend(faults.collect::<Result<Vec<_>, _>>()?.concat());
        all.notes.iter().for_each(|note| eprintln!("note: {note}"));
        all.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        anyhow::ensure!(!self.strict || all.warnings.is_empty(), "--strict allows no warnings");
        all.grammars.sort_by(|a, b| a.name().cmp(b.name()));
        all.records = records;
        Ok(all)
    }
}

/// The name and the text of each file of `specs/hazards`, in order.
fn hazard_files() -> anyhow::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(crate::root().join(SPECS).join("hazards"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            files.push((path.display().to_string(), std::fs::read_to_string(&path)?));
        }
    }
    files.sort();
    Ok(files)
}
