//! `cargo xtask`: development tasks. It never depends on generated code, so it still builds when that code is
//! broken.

mod generate;
mod install;

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;

/// Development tasks for isakit.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Gen(generate::Gen),
    Install(install::Install),
    /// Download AMD's bundle of ISA files, and verify it.
    #[command(disable_help_flag = true)]
    Fetch {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare isakit with LLVM and SPIRV-Tools.
    #[command(disable_help_flag = true)]
    Conform {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Measure isakit beside its peers.
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Gen(task) => task.run(),
        Task::Install(task) => task.run(),
        Task::Fetch { arguments } => cargo("run --package isakit-fetch --features https --", &arguments),
        Task::Conform { arguments } => run_conform(&arguments),
        Task::Bench { arguments } => run_conform(&[vec!["bench".into()], arguments].concat()),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Runs the conformance program, which needs the generated code, and `isakit` built beside it.
fn run_conform(arguments: &[String]) -> anyhow::Result<()> {
    cargo("build --release --workspace", &[])?;
    // `cargo run --package` would resolve features anew, and so build everything again.
    let xtask = std::env::current_exe()?;
    let mut command = Command::new(xtask.with_file_name("../release/isakit-conform"));
    anyhow::ensure!(command.current_dir(root()).args(arguments).status()?.success(), "isakit-conform failed");
    Ok(())
}

fn cargo(words: &str, arguments: &[String]) -> anyhow::Result<()> {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root()).args(words.split(' ')).args(arguments);
    anyhow::ensure!(command.status()?.success(), "`cargo {words}` failed");
    Ok(())
}
