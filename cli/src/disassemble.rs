//! `isakit disasm`.

use std::path::PathBuf;

use anyhow::Context;

/// Print the instructions of a code object, a HIP fat binary or library, or a SPIR-V module.
#[derive(Debug, clap::Args)]
pub struct Disassemble {
    /// The file to read, or - for standard input.
    file: PathBuf,
}

impl Disassemble {
    pub fn run(self) -> anyhow::Result<()> {
        let bytes = crate::read_input(&self.file)?;
        self.amd(&bytes).with_context(|| self.file.display().to_string())
    }

    fn amd(&self, _bytes: &[u8]) -> anyhow::Result<()> {
        anyhow::bail!("not a SPIR-V module")
    }
}
