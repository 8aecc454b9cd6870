//! `cargo xtask`: development tasks. It never depends on generated code, so it can always mend it.

mod generate;

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;

/// Development tasks for isakit.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Gen(generate::Gen),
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
        Task::Conform { arguments } => run_tool("isakit-conform", &arguments),
        Task::Bench { arguments } => run_tool("isakit-conform", &[vec!["bench".into()], arguments].concat()),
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

/// Builds the workspace for release and runs one of its programs, which may use the generated code.
fn run_tool(program: &str, arguments: &[String]) -> anyhow::Result<()> {
    let mut build = Command::new(env!("CARGO"));
    anyhow::ensure!(
        build.current_dir(root()).args(["build", "--release"]).status()?.success(),
        "the build failed"
    );
    let mut run = Command::new(env!("CARGO"));
    run.current_dir(root()).args(["run", "--quiet", "--release", "--bin", program, "--"]).args(arguments);
    anyhow::ensure!(run.status()?.success(), "{program} failed");
    Ok(())
}
