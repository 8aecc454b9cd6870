//! `isakit disasm`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use isakit_analysis::Program;
use isakit_asm::amd::{Listing, Style, Target};
use isakit_hsaco::{CodeObject, Error, Selection, TargetId, Wanted};

use crate::{analyze, usage_error};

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
    /// In the JSON, give each instruction's registers, memory access, counters, control flow and class.
    #[arg(long, requires = "json")]
    effects: bool,
    /// Print only this kernel or function. Repeat it for several.
    #[arg(long, visible_alias = "kernel", value_name = "NAME")]
    function: Vec<String>,
    /// The lanes in a wave, 32 or 64. By default those of the kernel, or the usual.
    #[arg(long, value_name = "LANES", value_parser = lanes)]
    wave_size: Option<u32>,
    /// Print each function's control-flow graph, for Graphviz.
    #[arg(long, conflicts_with_all = ["plain", "json"])]
    cfg: bool,
    /// Add to each instruction how many registers are live there.
    #[arg(long, conflicts_with_all = ["plain", "json", "cfg"])]
    pressure: bool,
    #[command(flatten)]
    spirv: crate::spirv::DisassembleFlags,
}

impl Disassemble {
    pub fn run(self) -> anyhow::Result<()> {
        let bytes = crate::mapped::input(&self.file)?;
        if !self.raw && self.spirv.applies(&self.file, &bytes) {
            if self.json || !self.function.is_empty() {
                return Err(usage_error("--json and --function are for AMD GPU code, and this is SPIR-V"));
            }
            if self.cfg || self.pressure {
                return Err(usage_error("--cfg and --pressure are for AMD GPU code, and this is SPIR-V"));
            }
            return self.spirv.run(&self.file, &bytes, self.plain);
        }
        self.amd(&bytes).with_context(|| self.file.display().to_string())
    }

    fn amd(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let style = match (self.plain, self.json) {
            (true, _) => Style::Plain,
            (_, true) if self.effects => Style::JsonWithEffects,
            (_, true) => Style::Json,
            _ => Style::Annotated,
        };
        let listing = self.function.iter().fold(Listing::new(style), Listing::function);
        let listing = self.wave_size.into_iter().fold(listing, Listing::wave_size);
        let out = &mut io::stdout().lock();
        if let (true, Some(target)) = (self.raw, &self.target) {
            let programs = || Ok(vec![Program::from_code(bytes, target.id(), self.wave_size)?]);
            return self.analyzed(listing, programs, |listing| listing.write_raw(bytes, target, out));
        }
        let selection = self.select(bytes)?;
        let parse = if self.cfg || self.pressure { CodeObject::parse } else { CodeObject::parse_code };
        let objects = selection.objects.iter().map(|embedded| parse(&embedded.bytes));
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        let programs =
            || objects.iter().map(|object| Program::with_wave_size(object, self.wave_size)).collect();
        self.analyzed(listing, programs, |listing| listing.write_objects(&objects, out))
    }

    /// Prints the control-flow graphs, or else passes the listing to `write`. The code is analyzed only if an
    /// option needs that.
    fn analyzed<'a>(
        &self,
        mut listing: Listing,
        programs: impl Fn() -> Result<Vec<Program<'a>>, isakit_analysis::Error>,
        write: impl FnOnce(Listing) -> Result<(), isakit_asm::amd::Error>,
    ) -> anyhow::Result<()> {
        if self.cfg {
            return Ok(io::stdout().write_all(analyze::graph(&programs()?, &self.function)?.as_bytes())?);
        }
        if self.pressure {
            listing =
                listing.notes(programs()?.iter().map(|it| analyze::pressure(it, &self.function)).collect());
        }
        Ok(write(listing)?)
    }

    /// Chooses the code objects to list, and prints a note if the file has others that fit.
    fn select<'a>(&self, bytes: &'a [u8]) -> anyhow::Result<Selection<'a>> {
        let list = |ids: &[TargetId]| Vec::from_iter(ids.iter().map(TargetId::to_string)).join(", ");
        let wanted = self.target.as_ref().map_or(Wanted::Any, Target::wanted);
        let selection = isakit_hsaco::select(bytes, &wanted).map_err(|error| match error {
            Error::NoDeviceCode => anyhow::anyhow!("{error}; bare machine code needs --raw and --target"),
            Error::SeveralTargets(held) => {
                let file = self.file.display();
                usage_error(format!("{file} holds code for {}; pick one with --target", list(&held)))
            }
            error => error.into(),
        })?;
        let fitting = selection.held.iter().filter(|id| wanted.accepts(id)).cloned();
        let (chosen, others): (Vec<_>, Vec<_>) =
            fitting.partition(|id| selection.objects.iter().any(|object| object.target == *id));
        if !others.is_empty() {
            crate::diagnose(format!(
                "note: listing {}; the file also holds {}",
                list(&chosen),
                list(&others)
            ));
        }
        if selection.skipped > 0 {
            crate::diagnose(format!(
                "note: {} of the file's bundles hold no code for {wanted}",
                selection.skipped
            ));
        }
        Ok(selection)
    }
}

/// Reads `--wave-size`.
pub fn lanes(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|lanes| matches!(lanes, 32 | 64)).ok_or("expected 32 or 64")
}
