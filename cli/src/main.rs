//! The `isakit` command. It only handles arguments: the work is in the libraries.

mod generate;
mod import;
mod specs;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// A toolkit for GPU instruction sets: tables, a disassembler, an assembler and an emulator.
#[derive(Debug, Parser)]
#[command(name = "isakit", version)]
enum Command {
    Import(import::Import),
    Gen(generate::Gen),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Import(command) => command.run(),
        Command::Gen(command) => command.run(),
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
