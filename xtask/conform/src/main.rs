//! `cargo xtask conform`: compares isakit with independent judges.

mod analysis;
mod bench;
mod compile;
mod effects;
mod emulator;
mod hip;
mod html;
mod llvm;
mod objects;
mod parity;
mod processors;
mod spirv;
mod syntax;
mod text;
mod tools;
mod triton;
mod workloads;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use isakit_grammar::spirv::CORE_NAME;
use isakit_isa::amd::ARCHITECTURES;

/// Runs a suite and prints its figures. Any disagreement, and any missing judge, is an error.
type Suite = fn(&Options) -> anyhow::Result<()>;

const SUITES: &[(&str, Suite)] = &[
    ("syntax", syntax::run),
    ("processors", processors::run),
    ("text", text::run),
    ("effects", effects::run),
    ("spirv-headers", spirv::headers::run),
    ("spirv-tables", spirv::tables::run),
    ("spirv-modules", spirv::modules::run),
    ("rocrand-listings", objects::rocrand_listings),
    ("amd-programs", objects::programs),
    ("emulator-command", emulator::command::run),
    ("emulator-kernels", emulator::kernels::run),
    ("emulator-random", emulator::random::run),
    ("rocrand-philox", emulator::philox::run),
    ("rocrand-distributions", emulator::distributions::run),
    ("rewrite", analysis::rewrite::run),
    ("lint", analysis::lint::run),
    ("hip-symbols", hip::symbols::run),
    ("hip-programs", hip::programs::own),
    ("hip-libraries", hip::programs::libraries),
    ("hip-frameworks", hip::clients::run),
    ("triton", triton::run),
    ("lint-clients", analysis::lint::clients),
    ("html", html::run),
];

/// Compare isakit with LLVM and SPIRV-Tools.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask conform")]
struct Options {
    /// The suites to run; all of them by default.
    #[arg(value_name = "SUITE", value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.0)))]
    suites: Vec<String>,
    /// Run only a slice of the suites that take long.
    #[arg(long)]
    quick: bool,
    /// Only these architectures.
    #[arg(long, value_delimiter = ',', value_parser = architectures())]
    arch: Vec<String>,
    /// The processors that the syntax and emulator suites take, in place of their own choice.
    #[arg(long, value_delimiter = ',', value_parser = processors(), hide_possible_values = true)]
    processor: Vec<String>,
    /// Where the random inputs start.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also rewrite the vectors that `cargo test` uses, from the judges' answers.
    #[arg(long)]
    record: bool,
    #[command(subcommand)]
    task: Option<OtherTask>,
}

/// `cargo xtask bench` runs this program too, as it needs the same judges.
#[derive(Debug, clap::Subcommand)]
enum OtherTask {
    #[command(hide = true)]
    Bench(bench::Options),
    #[command(hide = true)]
    BenchLaunch(bench::launch::Options),
}

/// The valid values of `--arch`. With any other name the suites would compare nothing, and pass.
fn architectures() -> PossibleValuesParser {
    ARCHITECTURES.iter().map(|architecture| architecture.name()).chain([CORE_NAME]).into()
}

fn processors() -> PossibleValuesParser {
    ARCHITECTURES.iter().flat_map(|architecture| architecture.processors()).map(|it| it.name()).into()
}

impl Options {
    /// Whether kernels are to run on this processor.
    fn runs_on(&self, processor: &str, is_usual: bool) -> bool {
        if self.processor.is_empty() { is_usual } else { self.processor.iter().any(|name| name == processor) }
    }

    /// Whether `--arch` leaves this architecture in.
    fn includes(&self, architecture: &str) -> bool {
        self.arch.is_empty() || self.arch.iter().any(|name| name == architecture)
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Some(task) = &options.task {
        let outcome = match task {
            OtherTask::Bench(options) => bench::run(options),
            OtherTask::BenchLaunch(options) => bench::launch::run(options),
        };
        let outcome = outcome.inspect_err(|error| eprintln!("error: {error:#}"));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_architecture_is_refused() {
        let parse = |names| Options::try_parse_from(["conform", "--arch", names]);
        assert!(
            parse("rdna3,spirv").is_ok_and(|options| options.includes("rdna3") && !options.includes("cdna3"))
        );
        assert!(parse("rnda3").is_err());
    }
}
