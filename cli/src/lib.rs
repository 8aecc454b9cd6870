//! The `isakit` command. It only handles arguments: the work is in the libraries.
//!
//! ```sh
//! isakit gen gfx942 --backend rust,cpp,json --out vendor
//! ```
//!
//! This library has no stable API. It exists so that a fuzz target can reach the parsers of `isakit run`, and the
//! Python package the SARIF writer.

mod analyze;
mod assemble;
mod completions;
mod diff;
mod disassemble;
#[cfg(target_os = "linux")]
mod exec;
mod findings;
mod generate;
mod import;
mod lint;
mod mapped;
mod output;
mod run;
#[doc(hidden)]
pub mod sarif;
mod show;
mod specs;
mod spirv;
mod spirv_tables;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use isakit_hsaco::MAX_SIZE;
#[doc(hidden)]
pub use run::{argument, check::entry as sarif_entry};

/// A toolkit for GPU instruction sets: tables, a disassembler, an assembler and an emulator.
#[derive(Debug, Parser)]
#[command(name = "isakit", version)]
enum Command {
    Import(import::Import),
    Gen(generate::Gen),
    SpirvTables(Box<spirv_tables::SpirvTables>),
    Show(show::Show),
    Diff(diff::Diff),
    Disasm(disassemble::Disassemble),
    Asm(assemble::Assemble),
    Lint(Box<lint::Lint>),
    Run(Box<run::Run>),
    #[cfg(target_os = "linux")]
    Exec(exec::Exec),
    Completions(completions::Completions),
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Import(command) => command.run(),
        Command::Gen(command) => command.run(),
        Command::SpirvTables(command) => command.run(),
        Command::Show(command) => output::printed(command.run()),
        Command::Diff(command) => output::printed(command.run()),
        Command::Disasm(command) => output::printed(command.run()),
        Command::Asm(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::Run(command) => command.run(),
        #[cfg(target_os = "linux")]
        Command::Exec(command) => match command.run() {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Completions(command) => output::printed(command.run()),
    };
    match result.and_then(|()| output::Stdout.flush().context("cannot write to standard output")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => {
                diagnose(format_args!("error: {error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}

/// An error that ends the command with status 2, as clap's own do.
fn usage_error(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).into()
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if the pipe is closed.
fn diagnose(line: impl std::fmt::Display) {
    // The line may quote an input, so keep control characters away from the terminal.
    let line = line.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
    _ = writeln!(io::stderr(), "{line}");
}

fn warn(warnings: &[isakit_grammar::Error]) {
    warnings.iter().for_each(|warning| diagnose(format_args!("warning: {warning}")));
}

/// The bytes of a file, or of standard input if the path is `-`.
fn read_input(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = |reader: &mut dyn Read, size: u64| {
        let mut bytes = Vec::new();
        if size <= MAX_SIZE {
            bytes.reserve(size as usize);
            reader.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
        }
        let fits = size.max(bytes.len() as u64) <= MAX_SIZE;
        anyhow::ensure!(fits, "it holds more than the limit of {} GiB", MAX_SIZE >> 30);
        Ok(bytes)
    };
    if path == Path::new("-") {
        return read(&mut io::stdin(), 0).context("cannot read standard input");
    }
    let read_file = || {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        read(&mut file, size)
    };
    read_file().with_context(|| format!("cannot read {}", path.display()))
}
