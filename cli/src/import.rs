//! `isakit import`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use isakit_grammar::json;

use crate::output;

/// Turn a specification into canonical JSON.
#[derive(Debug, clap::Args)]
pub struct Import {
    #[arg(help = crate::specs::HELP)]
    spec: PathBuf,
    /// The file to write, or - for standard output.
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    loading: crate::specs::Loading,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        output::distinct([&self.spec], [&self.output])?;
        // The grammar is leaked on purpose: the process is about to exit, which frees it much faster than
        // dropping it.
        let grammars = self.loading.load_verified(&[&self.spec])?;
        let grammar = ManuallyDrop::new(crate::specs::only(&self.spec, grammars)?);
        output::write(&self.output, json::to_string(&grammar).as_bytes())
    }
}
