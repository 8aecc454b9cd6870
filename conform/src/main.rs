//! `cargo xtask conform`: compares isakit with independent judges.

mod bench;
mod compile;
mod emulator;
mod html;
mod llvm;
mod objects;
mod spirv;
mod syntax;
mod tools;
mod workloads;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

/// Runs a suite and prints its figures. Any disagreement, and any missing judge, is an error.
type Suite = fn(&Options) -> anyhow::Result<()>;

const SUITES: &[(&str, Suite)] = &[
    ("syntax", syntax::run),
    ("spirv-headers", spirv::headers::run),
    ("spirv-tables", spirv::tables::run),
    ("spirv-modules", spirv::modules::run),
    ("rocrand-listings", objects::rocrand),
    ("amd-programs", objects::programs),
    ("emulator-command", emulator::command::run),
    ("emulator-kernels", emulator::kernels::run),
    ("emulator-random", emulator::random::run),
    ("rocrand-philox", emulator::philox::run),
    ("rocrand-distributions", emulator::distributions::run),
    ("html", html::run),
];

/// Compare isakit with LLVM and SPIRV-Tools.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask conform")]
struct Options {
    /// The suites to run; all of them by default.
    #[arg(value_name = "SUITE", value_parser = clap::builder::PossibleValuesParser::new(SUITES.iter().map(|suite| suite.0)))]
    suites: Vec<String>,
    /// Run only a slice of the suites that take long.
    #[arg(long)]
    quick: bool,
    /// Only these architectures, such as rdna3.
    #[arg(long, value_delimiter = ',')]
    arch: Vec<String>,
    /// Where the random inputs start.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also rewrite the vectors that `cargo test` uses, from the judges' answers.
    #[arg(long)]
    record: bool,
    #[command(subcommand)]
    instead: Option<Instead>,
}

#[derive(Debug, clap::Subcommand)]
enum Instead {
    #[command(hide = true)]
    Bench(bench::Options),
}

impl Options {
    /// Whether `--arch` leaves this architecture in.
    fn includes(&self, architecture: &str) -> bool {
        self.arch.is_empty() || self.arch.iter().any(|name| name == architecture)
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Some(Instead::Bench(options)) = &options.instead {
        let outcome = bench::run(options).inspect_err(|error| eprintln!("error: {error:#}"));
        return outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let chosen = SUITES
        .iter()
        .filter(|(name, _)| options.suites.is_empty() || options.suites.iter().any(|s| s == name));
    let (mut passed, mut failed) = (0, 0);
    for (name, suite) in chosen {
        println!("== {name}");
        let start = Instant::now();
        match suite(&options) {
            Ok(()) => passed += 1,
            Err(error) => {
                eprintln!("error: {name}: {error:#}");
                failed += 1;
            }
        }
        println!("== {name} took {:.0?}", start.elapsed());
    }
    println!("conform: {passed} passed, {failed} failed");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
