//! `isakit import`.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use isakit_grammar::{json, output};

/// Turn a specification into canonical JSON.
#[derive(Debug, clap::Args)]
pub struct Import {
    #[arg(help = crate::specs::HELP)]
    spec: PathBuf,
    /// Write to this file instead of standard output.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Import {
    pub fn run(self) -> anyhow::Result<()> {
        // The process is about to end, which frees a grammar much faster than dropping it does.
        let grammar = ManuallyDrop::new(crate::specs::load_one(&self.spec)?);
        let text = json::to_string(&grammar);
        match self.output {
            Some(path) => output::replace(&path, text.as_bytes())?,
            None => io::stdout().write_all(text.as_bytes())?,
        }
        Ok(())
    }
}
