//! The emulator against the host, against references written here, and against published values.

pub mod command;
pub mod distributions;
pub mod kernels;
pub mod philox;
pub mod random;

use anyhow::Context;
use isakit_emu::{Device, Jit, Kernel, Launch};
use isakit_isa::amd::{self, ARCHITECTURES};

use crate::compile::Build;
use crate::{Options, tools};

/// Far more than any kernel here needs, so that a fault in a loop's condition ends the run.
pub const MAX_STEPS: u64 = 20_000_000;
const FAILURES_SHOWN: usize = 20;
/// One of each architecture, and two of Vega. Their order decides which random programs each gets, and
/// `miscompiled.txt` depends on that, so a new one goes last.
const USUAL_PROCESSORS: [&str; 12] = [
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1150", "gfx1200", "gfx1250",
    "gfx900", "gfx906",
];

/// How one kernel of a build fared.
pub type Outcome = (Build, anyhow::Result<()>);

/// A way of running a kernel. Each must give the same results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Interpreted.
    Plain,
    /// By the JIT, from the first instruction.
    Compiled,
    /// Without the host's vector instructions.
    Portable,
    /// Under the checker, which must find nothing.
    Checked,
}

impl Mode {
    fn launch(self, device: &Device, kernel: &Kernel, launch: Launch) -> anyhow::Result<()> {
        let launch =
            launch.max_steps(MAX_STEPS).portable(self == Self::Portable).check(self == Self::Checked);
        let launch = launch.jit(if self == Self::Compiled { Jit::Always } else { Jit::Never });
        match &device.launch(kernel, &launch)?.findings[..] {
            [] => Ok(()),
            [first, ..] => anyhow::bail!("a false alarm: {first}"),
        }
    }
}

/// Runs the same kernels in every mode, and gives the first failure of each.
fn in_every_mode(
    build: &Build,
    run: impl Fn(Mode) -> anyhow::Result<Vec<anyhow::Result<()>>>,
) -> anyhow::Result<Vec<Outcome>> {
    let mut outcomes = run(Mode::Plain).with_context(|| build.to_string())?;
    for mode in [Mode::Compiled, Mode::Portable, Mode::Checked] {
        for (outcome, next) in outcomes.iter_mut().zip(run(mode)?) {
            if outcome.is_ok() {
                *outcome = next.with_context(|| format!("{mode:?} mode"));
            }
        }
    }
    Ok(outcomes.into_iter().map(|outcome| (*build, outcome)).collect())
}

/// The builds that `--arch` leaves in.
pub fn builds(options: &Options) -> Vec<Build> {
    all_builds(options).into_iter().filter(|build| options.includes(build.architecture)).collect()
}

/// The same, but a quick run takes only one half of them, chosen by `half`. Each half alternates between -O0
/// and -O2. Two suites compile the hand-written kernels, and between them they take every build.
pub fn half_of_builds(options: &Options, half: usize) -> Vec<Build> {
    let builds = builds(options).into_iter().enumerate();
    builds.filter(|(at, _)| !options.quick || (at + at / 2) % 2 == half).map(|(_, build)| build).collect()
}

/// The processors of `--processor`, or else the usual ones. Each comes in each of its wave sizes, at -O0 and -O2.
fn all_builds(options: &Options) -> Vec<Build> {
    let usual = USUAL_PROCESSORS.into_iter().filter_map(amd::processor);
    let every = ARCHITECTURES.iter().flat_map(|architecture| architecture.processors());
    let others = every.filter(|processor| !USUAL_PROCESSORS.contains(&processor.name()));
    let mut builds = Vec::new();
    for chosen in usual.chain(others) {
        let (architecture, processor) = (chosen.architecture().name(), chosen.name());
        if options.runs_on(processor, USUAL_PROCESSORS.contains(&processor)) {
            for wave_size in chosen.architecture().wave_sizes().iter().map(|size| size.lanes()) {
                builds.extend([0, 2].map(|optimization| Build {
                    architecture,
                    processor,
                    wave_size,
                    optimization,
                }));
            }
        }
    }
    builds
}

/// The code objects of Debian's rocRAND that are for a chosen architecture.
pub fn rocrand_builds(options: &Options) -> anyhow::Result<Vec<(Build, Vec<u8>)>> {
    let mut builds = Vec::new();
    for processor in
        ["gfx900:xnack-", "gfx906:xnack-", "gfx908:xnack-", "gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"]
    {
        let id: isakit_hsaco::TargetId = processor.parse()?;
        let known = amd::architecture(&id.processor).context(processor)?;
        let (architecture, wave_size) = (known.name(), known.wave_sizes()[0].lanes());
        if options.includes(architecture) && options.runs_on(&id.processor, true) {
            builds.push((
                Build { architecture, processor, wave_size, optimization: 3 },
                tools::rocrand_object(processor)?,
            ));
        }
    }
    Ok(builds)
}

/// Prints how many of the runs on each architecture agreed, and fails unless all did.
pub fn summarize(what: &str, results: &[Outcome]) -> anyhow::Result<()> {
    let failures: Vec<_> =
        results.iter().filter_map(|(build, result)| Some((build, result.as_ref().err()?))).collect();
    // The failures shown are sampled from the whole list, so that one cause does not hide the others.
    for (build, error) in failures.iter().step_by(failures.len().div_ceil(FAILURES_SHOWN).max(1)) {
        eprintln!("{build}: {error:#}");
    }
    if failures.len() > FAILURES_SHOWN {
        let path = tools::root().join("target/conform/failures.txt");
        std::fs::write(
            &path,
            String::from_iter(failures.iter().map(|(build, error)| format!("{build}: {error:#}\n"))),
        )?;
        eprintln!("{} has all of them", path.display());
    }
    for name in ARCHITECTURES.iter().map(|architecture| architecture.name()) {
        let total = results.iter().filter(|(build, _)| build.architecture == name).count();
        let failed = failures.iter().filter(|(build, _)| build.architecture == name).count();
        if total > 0 {
            println!("{name}: {} of {total} {what}", total - failed);
        }
    }
    anyhow::ensure!(failures.is_empty(), "{} of {} failed", failures.len(), results.len());
    Ok(())
}
