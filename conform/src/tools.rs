//! Running the judges, and finding the workspace's own files.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Context;

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

/// The `isakit` binary that was built beside this program.
pub fn isakit() -> anyhow::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("isakit"))
}

/// Runs a program to its end, whatever its status.
pub fn output(command: &mut Command) -> anyhow::Result<Output> {
    let program = command.get_program().display().to_string();
    command.output().with_context(|| format!("cannot run {program}; docs/conformance.md lists the judges"))
}

/// Runs a program that must succeed, and gives its standard output.
pub fn run(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let Output { status, stdout, stderr } = output(command)?;
    anyhow::ensure!(
        status.success(),
        "{command:?} ended with {status}:\n{}",
        String::from_utf8_lossy(&stderr)
    );
    Ok(stdout)
}
