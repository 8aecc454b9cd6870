//! `isakit disasm`.

use std::path::PathBuf;

use anyhow::Context;

/// Print the instructions of a code object, a HIP fat binary or library, or a SPIR-V module.
#[derive(Debug, clap::Args)]
pub struct Disassemble {
    /// The file to read, or - for standard input.
    file: PathBuf,
    #[command(flatten)]
    spirv: crate::spirv::DisassembleFlags,
}

impl Disassemble {
    pub fn run(self) -> anyhow::Result<()> {
        let bytes = crate::read_input(&self.file)?;
        if self.spirv.applies(&self.file, &bytes) {
            return self.spirv.run(&self.file, &bytes, false);
        }
        self.amd(&bytes).with_context(|| self.file.display().to_string())
    }

    fn amd(&self, _bytes: &[u8]) -> anyhow::Result<()> {
        anyhow::bail!("not a SPIR-V module")
    }
}
