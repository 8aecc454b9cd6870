//! Unmodified HIP programs and frameworks under `isakit exec`.

pub mod build;
pub mod clients;
pub mod programs;
pub mod symbols;

use std::process::Command;

use anyhow::ensure;
use isakit_hsaco::Processor;
use rayon::prelude::*;

use crate::{Options, tools};

/// Those that Debian's `hipcc` builds for, and those that need a newer compiler.
const OLD_PROCESSORS: &[&str] = &["gfx90a", "gfx1030"];
pub const NEW_PROCESSORS: &[&str] = &["gfx942", "gfx950", "gfx1100", "gfx1200"];

/// The processors that `--arch` leaves in. `--quick` takes the first and the last of them.
fn chosen(options: &Options, processors: &[&'static str]) -> Vec<&'static str> {
    let is_included =
        |name: &&str| Processor::named(name).is_some_and(|one| options.includes(one.architecture));
    let mut chosen = Vec::from_iter(processors.iter().copied().filter(is_included));
    if options.quick && chosen.len() > 2 {
        chosen.drain(1..chosen.len() - 1);
    }
    chosen
}

/// What a run must give.
#[derive(Clone, Copy)]
struct Outcome {
    status: i32,
    /// The lines of standard output besides `passed`.
    printed: &'static [&'static str],
    is_in_order: bool,
    /// Texts that must each occur once in standard error. If there are none, standard error must be empty.
    reported: &'static [&'static str],
}

const PASSES: Outcome = Outcome { status: 0, printed: &[], is_in_order: true, reported: &[] };

struct Run {
    name: String,
    command: Command,
    outcome: Outcome,
}

impl Run {
    fn verify(mut self) -> anyhow::Result<()> {
        let Outcome { status, printed, is_in_order, reported } = self.outcome;
        let output = tools::output(&mut self.command)?;
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let (mut seen, mut wanted) = (Vec::from_iter(stdout.lines()), [printed, &["passed"]].concat());
        if !is_in_order {
            seen.sort_unstable();
            wanted.sort_unstable();
        }
        let is_reported = reported.iter().all(|text| stderr.matches(text).count() == 1);
        ensure!(
            output.status.code() == Some(status)
                && seen == wanted
                && is_reported
                && stderr.is_empty() == reported.is_empty(),
            "{}: {}\n{:?}\n{stdout}{stderr}",
            self.name,
            output.status,
            self.command
        );
        Ok(())
    }
}

/// Does the runs, and prints how many were right.
fn verify(runs: Vec<Run>) -> anyhow::Result<()> {
    let count = runs.len();
    let failures: Vec<_> = runs.into_par_iter().filter_map(|run| run.verify().err()).collect();
    failures.iter().for_each(|failure| eprintln!("{failure:#}"));
    println!("{} of {count} runs are right", count - failures.len());
    ensure!(failures.is_empty(), "{} runs went wrong", failures.len());
    Ok(())
}
