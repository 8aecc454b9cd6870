//! The SPIR-V side of `isakit disasm` and `isakit asm`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use isakit_asm::spirv::{Assembler, Disassembler, is_listing, is_module, load_tables};
use isakit_isa::spirv::{SpirvVersion, Tables};

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// A grammar that is not built in.
#[derive(Debug, Clone)]
struct VendorGrammar {
    /// The string by which modules import it, if it is given.
    import: Option<String>,
    file: PathBuf,
}

impl From<&str> for VendorGrammar {
    fn from(text: &str) -> Self {
        match text.split_once('=').filter(|_| !Path::new(text).exists()) {
            Some((import, file)) => Self { import: Some(import.to_owned()), file: file.into() },
            None => Self { import: None, file: text.into() },
        }
    }
}

/// The flag that `asm` and `disasm` share.
#[derive(Debug, clap::Args)]
struct Grammars {
    /// A vendor's grammar, as Khronos's or canonical JSON: a core in the place of the built-in one, or an
    /// extended set with the string that imports it. Repeat it for several.
    #[arg(long, value_name = "[IMPORT=]FILE")]
    grammar: Vec<VendorGrammar>,
}

impl Grammars {
    fn tables(&self) -> anyhow::Result<Tables> {
        if self.grammar.is_empty() {
            return Ok(Tables::default());
        }
        // Load the files together, so that an extended set can use the operand kinds of a vendor's core.
        let files: Vec<_> = self.grammar.iter().map(|one| &one.file).collect();
        let loaded = isakit_specs::library().load_all(&files, &[])?;
        crate::warn(&loaded.warnings);
        let has_imports = self.grammar.iter().any(|one| one.import.is_some());
        ensure!(
            !has_imports || loaded.grammars.len() == files.len(),
            "with an import string, each --grammar must be one file, and not a folder of several"
        );
        let mut all = Vec::new();
        for (index, grammar) in loaded.grammars.iter().enumerate() {
            let file = &grammar.provenance().source;
            let isa = grammar.as_spirv().with_context(|| format!("{file}: this is not a SPIR-V grammar"))?;
            let import = self.grammar.get(index).and_then(|one| one.import.as_deref());
            ensure!(import.is_none() || isa.core().is_none(), "{file}: a core grammar has no import string");
            all.push((isa, import));
        }
        Ok(load_tables(&all)?)
    }
}

/// The flags of `isakit disasm` for SPIR-V.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "SPIR-V")]
pub struct DisassembleFlags {
    /// Print ids as numbers instead of friendly names.
    #[arg(long)]
    raw_id: bool,
    /// Leave out the comments that give the module's header.
    #[arg(long)]
    no_header: bool,
    /// Do not line up the opcodes.
    #[arg(long)]
    no_indent: bool,
    #[command(flatten)]
    grammars: Grammars,
}

impl DisassembleFlags {
    /// Whether the input is a module, or is meant to be one.
    pub fn applies(&self, file: &Path, bytes: &[u8]) -> bool {
        is_module(bytes) || has_extension(file, "spv") || self.raw_id || !self.grammars.grammar.is_empty()
    }

    /// Prints the module. `plain` leaves only the text of its instructions.
    pub fn run(&self, file: &Path, bytes: &[u8], plain: bool) -> anyhow::Result<()> {
        let disassembler = Disassembler::new()
            .tables(self.grammars.tables()?)
            .raw_ids(self.raw_id)
            .header(!plain && !self.no_header)
            .indent(!plain && !self.no_indent);
        let listing = disassembler.list(bytes).with_context(|| file.display().to_string())?;
        if let Some((first, others)) = listing.unknown.split_first() {
            let others =
                if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
            crate::diagnose(format_args!(
                "warning: {}: {first}{others}, so the listing shows words; --grammar takes a vendor's grammar",
                file.display()
            ));
        }
        Ok(io::stdout().write_all(&listing.text)?)
    }
}

/// The flags of `isakit asm` for SPIR-V.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "SPIR-V")]
pub struct AssembleFlags {
    /// Read SPIR-V, whatever FILE is called.
    #[arg(long)]
    spirv: bool,
    /// The version to state. By default that of a `; Version:` comment at the start, or else the newest.
    #[arg(long, value_name = "1.N", value_parser = version)]
    spirv_version: Option<SpirvVersion>,
    /// Write words with their highest byte first.
    #[arg(long)]
    big_endian: bool,
    #[command(flatten)]
    grammars: Grammars,
}

fn version(text: &str) -> Result<SpirvVersion, String> {
    let minor = text.strip_prefix("1.").and_then(|minor| minor.parse().ok());
    minor.map(|minor| SpirvVersion::new(1, minor)).ok_or_else(|| "expected a version such as 1.3".to_owned())
}

impl AssembleFlags {
    /// Whether the source is meant to be SPIR-V.
    pub fn applies(&self, file: &Path, source: &[u8]) -> bool {
        let is_asked_for = self.spirv || self.spirv_version.is_some() || self.big_endian;
        is_asked_for
            || !self.grammars.grammar.is_empty()
            || has_extension(file, "spvasm")
            || is_listing(source)
    }

    /// The grammars that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.grammars.grammar.iter().map(|one| &one.file)
    }

    pub fn run(&self, file: &Path, source: &[u8]) -> anyhow::Result<Vec<u8>> {
        let tables = self.grammars.tables()?;
        if self.spirv_version.is_some_and(|version| !tables.describes(version)) {
            let expected = format!("--spirv-version: expected a version from 1.0 to {}", tables.version());
            return Err(crate::usage_error(&expected));
        }
        let assembler = Assembler::new().tables(tables).big_endian(self.big_endian);
        let assembler = self.spirv_version.map_or(assembler, |version| assembler.version(version));
        assembler.assemble(source).map_err(|error| anyhow!("{}:{error}", file.display()))
    }
}
