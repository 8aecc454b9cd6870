//! The rows for the OpenCL and Triton kernels of `xtask/conform/bench`.

use std::path::PathBuf;
use std::process::Command;

use super::case::{self, Case, TRITON_TARGETS};
use super::{Bench, Goal, Row};
use crate::compile::cached;
use crate::tools;

const TARGETS: [&str; 2] = ["gfx942", "gfx1200"];
const FLOAT_KERNELS: &[&str] = &[
    "nbody",
    "tiled",
    "softmax",
    "stencil",
    "sparse",
    "options",
    "fourier",
    "divide32",
    "divide64",
    "weights16",
    "weights4",
    "reduce",
    "mandelbrot",
];
const INTEGER_KERNELS: &[&str] = &["histogram", "sort", "scratch", "lookup"];
/// Each has the build to run, and the flag that changes its descriptor.
const MODES: [(&str, &str, &[&str]); 7] = [
    ("round-up", "O2", &["--round=1"]),
    ("round-down", "O2", &["--round=2"]),
    ("round-to-zero", "O2", &["--round=3"]),
    ("flush", "O2", &["--denormals=0"]),
    ("flush-results", "O2", &["--denormals=1"]),
    ("flush-inputs", "O2", &["--denormals=2"]),
    ("denorms-are-zero", "flushing", &[]),
];
/// The release that unoptimized kernels are timed beside.
const RELEASE: &str = "466718c";
/// The columns in which a launch prints its CPU time and its wall-clock time.
const PROCESSOR: usize = 0;
const CLOCK: usize = 1;

pub fn rows(bench: &Bench) {
    let all = [FLOAT_KERNELS, INTEGER_KERNELS].concat();
    for target in TARGETS {
        let build = format!("{target}-O2");
        for vectors in vectors() {
            let goals = [0.5, 4.0].map(|most| best_only(vectors, most));
            group(bench, &format!("pocl/{target}/{vectors}"), &all, goals, |case| {
                let commands = [with_vectors(case.launch(&build, &[])?, vectors), case.pocl(bench, &build)?];
                Ok(Row::time(verified_times(bench, case, commands, PROCESSOR)?, "PoCL", 0.0))
            });
        }
        for (mode, other, flags) in MODES {
            group(bench, &format!("modes/{target}/{mode}"), FLOAT_KERNELS, [Goal::AtMost(1.3); 2], |case| {
                let commands = [case.launch(&format!("{target}-{other}"), flags)?, case.launch(&build, &[])?];
                Ok(Row::time(verified_times(bench, case, commands, PROCESSOR)?, "the default mode", 0.0))
            });
        }
        for vectors in vectors() {
            let mean = if vectors == "best" { Goal::AtLeast(3.0) } else { Goal::None };
            group(bench, &format!("unoptimized/{target}/{vectors}"), &all, [mean, Goal::None], |case| {
                unoptimized(bench, case, target, vectors)
            });
        }
        group(bench, &format!("threads/{target}"), &all, [Goal::AtLeast(1.85), Goal::None], |case| {
            let commands = [case.launch(&build, &["--threads=2"])?, case.launch(&build, &[])?];
            Ok(Row::speed(verified_times(bench, case, commands, CLOCK)?, "one thread", 0.0))
        });
        for (row, flags) in [("time", &["--check"][..]), ("tracked", &["--check", "--tracked"])] {
            group(bench, &format!("check/{target}/{row}"), &all, [5.0, 12.0].map(Goal::AtMost), |case| {
                let commands = [case.launch(&build, flags)?, case.launch(&build, &[])?];
                Ok(Row::time(verified_times(bench, case, commands, PROCESSOR)?, "a default run", 0.0))
            });
        }
        group(bench, &format!("check/{target}/memory"), &all, [Goal::None, Goal::AtMost(4.0)], |case| {
            checking_memory(bench, case, &build)
        });
    }
    triton(bench);
}

fn triton(bench: &Bench) {
    for (target, vectors) in TRITON_TARGETS.into_iter().flat_map(|target| vectors().map(move |v| (target, v)))
    {
        for name in ["multiply-f16", "multiply-bf16", "attention"] {
            bench.row(&format!("triton/{target}/{vectors}/{name}"), || {
                let (case, mut sgemm) = (Case::triton(bench, name)?, case::script()?);
                sgemm.arg("sgemm");
                let commands = [with_vectors(case.launch(target, &[])?, vectors), sgemm];
                let times = bench.own_times(commands, PROCESSOR, |side| {
                    if side == 0 { case.verify("full") } else { Ok(()) }
                })?;
                Ok(Row { goal: best_only(vectors, 8.0), ..Row::time(times, "OpenBLAS's sgemm", 0.0) })
            });
        }
        bench.row(&format!("triton/{target}/{vectors}/masked-softmax"), || {
            let cases = [Case::triton(bench, "masked")?, Case::triton(bench, "unmasked")?];
            let commands = [cases[0].launch(target, &[])?, cases[1].launch(target, &[])?];
            let commands = commands.map(|command| with_vectors(command, vectors));
            let times = bench.own_times(commands, PROCESSOR, |side| cases[side].verify("full"))?;
            Ok(Row { goal: best_only(vectors, 1.3), ..Row::time(times, "the unmasked one", 0.0) })
        });
    }
}

/// The values of `ISAKIT_VECTORS` to measure: the host's best, and AVX2 if that is another.
fn vectors() -> impl Iterator<Item = &'static str> {
    #[cfg(target_arch = "x86_64")]
    let has_more = is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let has_more = false;
    std::iter::once("best").chain(has_more.then_some("avx2"))
}

fn with_vectors(mut command: Command, vectors: &str) -> Command {
    command.env("ISAKIT_VECTORS", vectors);
    command
}

fn best_only(vectors: &str, most: f64) -> Goal {
    if vectors == "best" { Goal::AtMost(most) } else { Goal::None }
}

/// Prints a row for each kernel, and then their geometric mean and the worst of them.
fn group(
    bench: &Bench,
    prefix: &str,
    kernels: &[&'static str],
    [mean_goal, worst_goal]: [Goal; 2],
    measure: impl Fn(&Case) -> anyhow::Result<Row>,
) {
    let row = |name| Ok(Row { goal: worst_goal, ..measure(&Case::opencl(bench, name)?)? });
    let rows = kernels
        .iter()
        .filter_map(|&name| Some((name, bench.row(&format!("{prefix}/{name}"), || row(name))?)));
    let rows = Vec::from_iter(rows);
    let badness = |row: &Row| if row.unit == Row::FASTER { -row.figure } else { row.figure };
    let worst = rows.iter().max_by(|a, b| badness(&a.1).total_cmp(&badness(&b.1)));
    if let Some((name, worst)) = worst.filter(|_| rows.len() == kernels.len()) {
        let figure = rows.iter().map(|(_, row)| row.figure).product::<f64>().powf(1.0 / rows.len() as f64);
        let columns = [String::new(), worst.columns[1].clone(), String::new()];
        super::print(&format!("{prefix}/mean"), &Row { columns, figure, goal: mean_goal, unit: worst.unit });
        super::print(&format!("{prefix}/worst: {name}"), worst);
    }
}

fn verified_times(
    bench: &Bench,
    case: &Case,
    commands: [Command; 2],
    column: usize,
) -> anyhow::Result<[f64; 2]> {
    bench.own_times(commands, column, |_| case.verify("full"))
}

/// Measures the peak memory of the whole process. An unchecked run takes only its buffers and a few MB.
fn checking_memory(bench: &Bench, case: &Case, build: &str) -> anyhow::Result<Row> {
    let mut command = bench.isakit("run");
    command.current_dir(&case.folder).args(case.words(build)?).arg("--threads=1");
    let plain = bench.peak_memory(&command)?;
    case.verify("full")?;
    let checked = bench.peak_memory(command.arg("--check"))?;
    case.verify("full")?;
    Ok(Row::memory([checked, plain], "a default run", 0.0))
}

/// Times whole processes, since the old release cannot be timed in any other way.
fn unoptimized(bench: &Bench, case: &Case, target: &str, vectors: &str) -> anyhow::Result<Row> {
    let words = case.words(&format!("{target}-O0"))?;
    let command = |program: &PathBuf| {
        let mut command = with_vectors(Command::new(program), vectors);
        command.current_dir(&case.folder).args(["run", "--threads=1"]).args(&words);
        command
    };
    let mut commands = [command(&bench.isakit), command(&release(bench)?)];
    for command in &mut commands {
        tools::run(command)?;
        case.verify("small")?;
    }
    let (times, _) = bench.race(commands)?;
    case.verify("small")?;
    Ok(Row::speed(times, &format!("release {RELEASE}"), 0.0))
}

/// The `isakit` of [`RELEASE`], which is built from Git's history the first time.
fn release(bench: &Bench) -> anyhow::Result<PathBuf> {
    cached(bench.folder.join(format!("isakit-{RELEASE}")), |path| {
        eprintln!("building release {RELEASE}, which takes a few minutes");
        let (folder, mut git) = (tempfile::tempdir()?, Command::new("git"));
        let archive = folder.path().join("source.tar");
        tools::run(git.current_dir(tools::root()).args(["archive", RELEASE, "-o"]).arg(&archive))?;
        tools::run(Command::new("tar").current_dir(&folder).arg("-xf").arg(&archive))?;
        let build = "build --release --locked --package isakit --target-dir target";
        tools::run(Command::new("cargo").current_dir(&folder).args(build.split(' ')))?;
        Ok(std::fs::copy(folder.path().join("target/release/isakit"), path).map(drop)?)
    })
}
