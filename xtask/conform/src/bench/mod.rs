//! `cargo xtask bench`: isakit beside its peers, in one run, with results verified.

mod case;
mod decoder;
mod emulator;
mod hip;
mod kernels;
pub mod launch;
mod text;

use std::cell::Cell;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};

use crate::tools;

/// Measure isakit beside its peers, and print a Markdown table.
#[derive(Debug, clap::Args)]
#[command(bin_name = "cargo xtask bench")]
pub struct Options {
    /// Only the rows whose names contain one of these, such as gfx942, nbody, triton/ or disasm.
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// How often to time each command, in turn with its peer. The shortest time counts.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also print each command, for running it under a profiler.
    #[arg(long)]
    commands: bool,
    /// The program to measure, instead of the one that was built with this.
    #[arg(long, value_name = "FILE")]
    isakit: Option<PathBuf>,
    /// What callgrind runs: decodes a file of bare code this often.
    #[arg(long, hide = true, num_args = 3, value_names = ["TARGET", "FILE", "PASSES"])]
    decode: Vec<String>,
}

/// What a figure should be.
#[derive(Clone, Copy)]
enum Goal {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// A line of the table.
struct Row {
    /// Our measurement, the peer, and its measurement.
    columns: [String; 3],
    figure: f64,
    unit: &'static str,
    goal: Goal,
}

impl Row {
    const FASTER: &str = "times faster";

    /// Our time as a multiple of a peer's.
    fn time([ours, theirs]: [f64; 2], peer: &str, most: f64) -> Self {
        let columns = [milliseconds(ours), peer.to_owned(), milliseconds(theirs)];
        Self { columns, figure: ours / theirs, unit: "times its time", goal: Goal::AtMost(most) }
    }

    /// How many times faster than a peer we are.
    fn speed([ours, theirs]: [f64; 2], peer: &str, least: f64) -> Self {
        let timed = Self::time([ours, theirs], peer, 0.0);
        Self { figure: theirs / ours, unit: Self::FASTER, goal: Goal::AtLeast(least), ..timed }
    }

    /// Our memory as a multiple of a peer's, both in MB.
    fn memory([ours, theirs]: [f64; 2], peer: &str, most: f64) -> Self {
        let columns = [format!("{ours:.1} MB"), peer.to_owned(), format!("{theirs:.1} MB")];
        Self { columns, ..Self::alone(ours / theirs, "times its memory", most) }
    }

    /// A figure that has no peer.
    fn alone(figure: f64, unit: &'static str, most: f64) -> Self {
        Self { columns: Default::default(), figure, unit, goal: Goal::AtMost(most) }
    }
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.1} ms", seconds * 1e3)
}

struct Bench<'a> {
    options: &'a Options,
    isakit: PathBuf,
    /// For inputs and outputs, which stay so that a command can be run again.
    folder: PathBuf,
    tried: Cell<u32>,
    failed: Cell<u32>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    if let [target, file, passes] = &options.decode[..] {
        return decoder::decode(target, file, passes.parse()?);
    }
    let isakit = options.isakit.clone().map_or_else(tools::isakit, |path| Ok(std::path::absolute(path)?))?;
    let folder = tools::root().join("target/bench");
    std::fs::create_dir_all(&folder)?;
    let bench = Bench { options, isakit, folder, tried: Cell::new(0), failed: Cell::new(0) };
    println!("| row | isakit | beside | its figure | result | goal | met |\n|---|--:|---|--:|---|---|---|");
    kernels::rows(&bench);
    emulator::rows(&bench);
    hip::rows(&bench);
    text::rows(&bench);
    decoder::rows(&bench);
    ensure!(bench.tried.get() > 0, "no row has such a name; docs/performance.md lists them");
    ensure!(bench.failed.get() == 0, "{} of {} rows failed", bench.failed.get(), bench.tried.get());
    Ok(())
}

impl Bench<'_> {
    /// Measures and prints a row if it was asked for.
    fn row(&self, name: &str, measure: impl FnOnce() -> anyhow::Result<Row>) -> Option<Row> {
        let wanted = &self.options.rows;
        if !wanted.is_empty() && !wanted.iter().any(|part| name.contains(part)) {
            return None;
        }
        self.tried.update(|count| count + 1);
        let row = measure().inspect_err(|error| {
            eprintln!("error: {name}: {error:#}");
            self.failed.update(|count| count + 1);
        });
        row.ok().inspect(|row| print(name, row))
    }

    fn isakit(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.isakit);
        command.arg(subcommand);
        command
    }

    /// The path for an output, with what an earlier row left there removed.
    fn fresh(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.folder.join(name);
        if path.exists() {
            std::fs::remove_file(&path)?;
        }
        Ok(path)
    }

    /// Runs each command once for its standard output, and then times them in turn.
    fn race<const N: usize>(&self, mut commands: [Command; N]) -> anyhow::Result<([f64; N], [Vec<u8>; N])> {
        let (mut best, mut outputs) = ([f64::INFINITY; N], [const { Vec::new() }; N]);
        for (command, output) in commands.iter_mut().zip(&mut outputs) {
            if self.options.commands {
                eprintln!("{command:?}");
            }
            *output = tools::run(command)?;
        }
        for _ in 0..self.options.runs {
            for (command, best) in commands.iter_mut().zip(&mut best) {
                let start = Instant::now();
                let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
                let elapsed = start.elapsed().as_secs_f64();
                ensure!(status.success(), "{command:?} ended with {status}");
                *best = best.min(elapsed);
            }
        }
        Ok((best, outputs))
    }

    /// Runs commands that time themselves, in turn, and returns the lowest time that each prints in `column`.
    /// `verify` gets the index of each command after its first run.
    fn own_times(
        &self,
        mut commands: [Command; 2],
        column: usize,
        verify: impl Fn(usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<[f64; 2]> {
        let mut best = [f64::INFINITY; 2];
        for run in 0..self.options.runs {
            for (index, (command, best)) in commands.iter_mut().zip(&mut best).enumerate() {
                if self.options.commands && run == 0 {
                    eprintln!("{command:?}");
                }
                let printed = String::from_utf8(tools::run(command)?)?;
                *best =
                    best.min(printed.split_whitespace().nth(column).context("it printed no time")?.parse()?);
                if run == 0 {
                    verify(index)?;
                }
            }
        }
        Ok(best)
    }

    /// The most memory that a command holds at once, in MB, by GNU time.
    fn peak_memory(&self, command: &Command) -> anyhow::Result<f64> {
        let report = self.folder.join("memory");
        let mut time = Command::new("time");
        time.current_dir(command.get_current_dir().unwrap_or(tools::root()));
        tools::run(
            time.args(["-f", "%M", "-o"]).arg(&report).arg(command.get_program()).args(command.get_args()),
        )?;
        let kibibytes: f64 = std::fs::read_to_string(report)?.trim().parse().context("GNU time's report")?;
        Ok(kibibytes * 1024.0 / 1e6)
    }
}

fn print(name: &str, &Row { ref columns, figure, unit, goal }: &Row) {
    let met = |is_met| if is_met { "yes" } else { "**no**" };
    let (goal, met) = match goal {
        Goal::AtMost(most) => (format!("at most {most}"), met(figure <= most)),
        Goal::AtLeast(least) => (format!("at least {least}"), met(figure >= least)),
        Goal::None => Default::default(),
    };
    let digits = if figure < 10.0 { 2 } else { 1 };
    println!("| `{name}` | {} | {figure:.digits$} {unit} | {goal} | {met} |", columns.join(" | "));
}
