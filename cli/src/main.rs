//! The `isakit` command. It only handles arguments: the work is in the libraries.

mod assemble;
mod disassemble;
mod generate;
mod import;
mod specs;
mod spirv;
mod spirv_tables;

use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

/// A toolkit for GPU instruction sets: tables, a disassembler, an assembler and an emulator.
#[derive(Debug, Parser)]
#[command(name = "isakit", version)]
enum Command {
    Import(import::Import),
    Gen(generate::Gen),
    SpirvTables(Box<spirv_tables::SpirvTables>),
    Disasm(disassemble::Disassemble),
    Asm(assemble::Assemble),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Import(command) => command.run(),
        Command::Gen(command) => command.run(),
        Command::SpirvTables(command) => command.run(),
        Command::Disasm(command) => command.run(),
        Command::Asm(command) => command.run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => {
                eprintln!("error: {error:#}");
                ExitCode::FAILURE
            }
        },
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// An error that ends the command with status 2, as clap's own do.
fn usage_error(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).into()
}

/// The bytes of a file, or of standard input if the path is `-`.
fn read_input(path: &Path) -> anyhow::Result<Vec<u8>> {
    if path != Path::new("-") {
        return std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(bytes)
}
