//! `isakit asm`.

use std::path::PathBuf;

use isakit_grammar::output;

/// Assemble an AMD GPU program, or a SPIR-V module when FILE ends in .spvasm.
#[derive(Debug, clap::Args)]
pub struct Assemble {
    /// The source to read, or - for standard input.
    file: PathBuf,
    /// The file to write.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    spirv: crate::spirv::AssembleFlags,
}

impl Assemble {
    pub fn run(self) -> anyhow::Result<()> {
        let source = crate::read_input(&self.file)?;
        let bytes = if self.spirv.applies(&self.file, &source) {
            self.spirv.run(&self.file, &source)?
        } else {
            self.amd(&source)?
        };
        Ok(output::replace(&self.output, &bytes)?)
    }

    fn amd(&self, _source: &[u8]) -> anyhow::Result<Vec<u8>> {
        anyhow::bail!("{} does not end in .spvasm", self.file.display())
    }
}
