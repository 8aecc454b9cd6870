//! `isakit disasm`.

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use isakit_asm::amd::{Listing, Style, Target};
use isakit_hsaco::{CodeObject, TargetId};

use crate::usage_error;

/// Print the instructions of a code object, a HIP fat binary or library, or a SPIR-V module.
#[derive(Debug, clap::Args)]
pub struct Disassemble {
    /// The file to read, or - for standard input.
    file: PathBuf,
    /// An architecture (rdna3) or a processor (gfx90a:xnack-): the code to pick from a fat binary,
    /// or what bare code is for.
    #[arg(long)]
    target: Option<Target>,
    /// Read bare machine code.
    #[arg(long, requires = "target")]
    raw: bool,
    /// Print only the text of each instruction.
    #[arg(long)]
    plain: bool,
    /// Print JSON.
    #[arg(long, conflicts_with = "plain")]
    json: bool,
    /// Print only this kernel or function. Repeat it for several.
    #[arg(long, visible_alias = "kernel", value_name = "NAME")]
    function: Vec<String>,
    /// The lanes in a wave, 32 or 64. By default those of the kernel, or the usual.
    #[arg(long, value_name = "LANES", value_parser = lanes)]
    wave_size: Option<u32>,
    #[command(flatten)]
    spirv: crate::spirv::DisassembleFlags,
}

impl Disassemble {
    pub fn run(self) -> anyhow::Result<()> {
        let bytes = crate::read_input(&self.file)?;
        if !self.raw && self.spirv.applies(&self.file, &bytes) {
            if self.json || !self.function.is_empty() {
                return Err(usage_error("--json and --function are for AMD GPU code, and this is SPIR-V"));
            }
            return self.spirv.run(&self.file, &bytes, self.plain);
        }
        self.amd(&bytes).with_context(|| self.file.display().to_string())
    }

    fn amd(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let style = match (self.plain, self.json) {
            (true, _) => Style::Plain,
            (_, true) => Style::Json,
            _ => Style::Annotated,
        };
        let listing = self.function.iter().fold(Listing::new(style), Listing::function);
        let listing = self.wave_size.into_iter().fold(listing, Listing::wave_size);
        let out = &mut io::stdout().lock();
        if let (true, Some(target)) = (self.raw, &self.target) {
            return Ok(listing.write_raw(bytes, target, out)?);
        }
        let (mut held, mut chosen) = (Vec::new(), None);
        let embedded = isakit_hsaco::extract_where(bytes, |id| {
            if !held.contains(id) {
                held.push(id.clone());
            }
            self.target.as_ref().is_none_or(|target| target.accepts(id))
                && chosen.get_or_insert(id.clone()) == id
        });
        let embedded = embedded.map_err(|error| match error {
            isakit_hsaco::Error::NoDeviceCode => {
                anyhow::anyhow!("{error}; bare machine code needs --raw and --target")
            }
            error => error.into(),
        })?;
        self.check_choice(&held, chosen)?;
        let objects = embedded.iter().map(|embedded| CodeObject::parse(&embedded.bytes));
        Ok(listing.write_objects(&objects.collect::<Result<Vec<_>, _>>()?, out)?)
    }

    /// Fails unless one of the targets that the file holds was chosen, and says so if others also fit.
    fn check_choice(&self, held: &[TargetId], chosen: Option<TargetId>) -> anyhow::Result<()> {
        let list = |ids: &[TargetId]| Vec::from_iter(ids.iter().map(TargetId::to_string)).join(", ");
        match (&self.target, chosen) {
            (None, Some(_)) if held.len() == 1 => {}
            (None, Some(_)) => {
                let file = self.file.display();
                return Err(usage_error(format!(
                    "{file} holds code for {}; pick one with --target",
                    list(held)
                )));
            }
            (Some(target), Some(chosen)) => {
                let others =
                    Vec::from_iter(held.iter().filter(|&id| target.accepts(id) && *id != chosen).cloned());
                if !others.is_empty() {
                    crate::diagnose(format!("note: listing {chosen}; the file also holds {}", list(&others)));
                }
            }
            (Some(target), None) if !held.is_empty() => {
                anyhow::bail!("it holds code for {}, not for {target}", list(held))
            }
            (_, None) => anyhow::bail!("its bundles hold no AMD GPU machine code"),
        }
        Ok(())
    }
}

/// Reads `--wave-size`.
pub fn lanes(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|lanes| matches!(lanes, 32 | 64)).ok_or("expected 32 or 64")
}
