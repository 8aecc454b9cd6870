//! Random C programs, which must give the same bits on the host and in the emulator.

pub mod batch;
mod expression;
pub mod generator;
mod types;

use anyhow::Context;
use isakit_emu::{Device, Launch};
use rayon::prelude::*;

use super::Outcome;
use crate::Options;
use crate::compile::Build;
use batch::{BLOCK, Batch, GRID, ITEMS, PROGRAMS};
use generator::{OUTPUTS, Program};

/// More than 2,000 programs, with room for those that the compiler gets wrong.
const FULL_BATCHES: u64 = 2_050 / PROGRAMS;
/// The builds take turns: each compiles one batch in every this many. A quick run is one such round.
pub const ROUND: u64 = 7;
const MISCOMPILED: &str = include_str!("../../../kernels/miscompiled.txt");

pub fn run(options: &Options) -> anyhow::Result<()> {
    let batches = (0..if options.quick { ROUND } else { FULL_BATCHES }).into_par_iter().map(|index| {
        let turn =
            super::all_builds(options).into_iter().skip((index % ROUND) as usize).step_by(ROUND as usize);
        let builds = Vec::from_iter(turn.filter(|build| options.includes(build.architecture)));
        if builds.is_empty() {
            return Ok(Vec::new());
        }
        let batch = Batch::new(options.seed, index)?;
        let expected = batch.expected()?;
        let mut programs = Vec::from_iter(batch.programs.iter().map(|program| (program.number, Vec::new())));
        for build in &builds {
            programs
                .iter_mut()
                .zip(run_batch(&batch, build, &expected)?)
                .for_each(|((_, runs), run)| runs.push(run));
        }
        Ok(programs)
    });
    let (mut results, mut programs, mut agreed, mut excused) = (Vec::new(), 0, 0, 0);
    for (number, mut runs) in batches.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten() {
        let (count, is_listed) =
            (runs.len(), |build: &Build| MISCOMPILED.contains(&format!("\n{number} {build}\n")));
        programs += 1;
        agreed += u32::from(runs.iter().all(|(_, outcome)| outcome.is_ok()));
        runs.retain(|(build, outcome)| outcome.is_ok() || !is_listed(build));
        excused += count - runs.len();
        results.extend(runs);
    }
    println!("{agreed} of {programs} programs agree with the host in every build that ran them");
    println!("{excused} runs are left out below, as xtask/conform/kernels/miscompiled.txt explains");
    super::summarize("runs agree bit for bit, with no false alarm", &results)
}

fn run_batch(batch: &Batch, build: &Build, expected: &[u64]) -> anyhow::Result<Vec<Outcome>> {
    let path = batch.source.for_gpu(build)?;
    let file = std::fs::read(&path)?;
    super::in_every_mode(build, |mode| {
        let device = Device::new();
        let module = device.load(&file, None)?;
        let inputs = device.upload(&batch.inputs)?;
        let run = |program: &Program, expected: &[u64]| {
            let kernel = module.kernel(&format!("kernel{}", program.number))?;
            let outputs = device.allocate((ITEMS * OUTPUTS * 8) as u64)?;
            let launch = Launch::new([GRID, 1, 1], [BLOCK, 1, 1]).arg(inputs).arg(outputs).threads(1);
            mode.launch(&device, &kernel, launch)?;
            compare(program, &device.read(outputs)?, expected)
        };
        let runs = batch.programs.iter().zip(expected.chunks(ITEMS * OUTPUTS)).map(|(program, expected)| {
            run(program, expected).with_context(|| format!("kernel{} in {}", program.number, path.display()))
        });
        Ok(runs.collect())
    })
}

/// Any NaN equals any other, since C does not say which one an operation gives.
fn compare(program: &Program, found: &[u64], expected: &[u64]) -> anyhow::Result<()> {
    if found == expected {
        return Ok(());
    }
    for slot in 0..OUTPUTS {
        let ty = program.outputs.get(slot);
        for item in 0..ITEMS {
            let (found, expected) = (found[item * OUTPUTS + slot], expected[item * OUTPUTS + slot]);
            anyhow::ensure!(
                found == expected
                    || ty.is_some_and(|ty| found <= ty.mask() && ty.is_nan(found) && ty.is_nan(expected)),
                "slot {slot} ({}) of work-item {item} is {found:#x}, and on the host {expected:#x}",
                ty.map_or("unused", |ty| ty.name),
            );
        }
    }
    Ok(())
}
