//! `isakit completions`.

use std::io::{self, Write};

use clap::CommandFactory;

/// Print a script that makes a shell complete isakit's commands and options.
#[derive(Debug, clap::Args)]
pub struct Completions {
    /// The shell to write it for.
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<()> {
        // Generate into a buffer, because `clap_complete` panics if it writes to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "isakit", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
