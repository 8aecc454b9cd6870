//! `lint` must have no finding on compilers' code, and must object when a wait is taken out of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use isakit_analysis::{Program, lint};
use isakit_hsaco::CodeObject;
use isakit_isa::amd;
use rayon::prelude::*;

use crate::compile::{Build, Source};
use crate::{Options, emulator, tools};

/// True faults of other compilers, which the file explains.
const KNOWN: &str = include_str!("../../kernels/lint_findings.txt");
const FINDINGS_SHOWN: usize = 20;

/// A code object, and what to call it.
pub type Sample = (String, Vec<u8>);

fn files_under(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { files_under(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

/// The code objects that other suites have left in a folder of the cache.
fn left_by(suites: &str, folder: &str) -> anyhow::Result<Vec<Sample>> {
    let (folder, mut files, mut samples) =
        (tools::root().join("target/conform").join(folder), Vec::new(), Vec::new());
    let missing = || format!("{} has no code objects; run {suites} first", folder.display());
    files_under(&folder, &mut files).with_context(missing)?;
    // A database cuts up what it holds.
    files.retain(|path| !path.extension().is_some_and(|it| it.to_string_lossy().starts_with("db")));
    files.sort();
    for path in files {
        let (bytes, name) = (std::fs::read(&path)?, path.strip_prefix(&folder)?.display().to_string());
        let objects = match isakit_hsaco::extract(&bytes) {
            Ok(embedded) => Vec::from_iter(embedded.into_iter().map(|embedded| embedded.bytes.to_vec())),
            Err(_) => objects_within(&bytes),
        };
        samples.extend(objects.into_iter().map(|object| (name.clone(), object)));
    }
    ensure!(!samples.is_empty(), missing());
    Ok(samples)
}

/// The code objects that a framework's file holds whole.
fn objects_within(bytes: &[u8]) -> Vec<Vec<u8>> {
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x7fELF"));
    let copies = starts.map(|at| bytes[at..].to_vec());
    copies.filter(|rest| CodeObject::parse(rest).is_ok_and(|object| !object.kernels().is_empty())).collect()
}

#[derive(Default)]
struct Tally {
    functions: usize,
    instructions: usize,
    uncertain: usize,
    /// Each with the line of `KNOWN` that would excuse it.
    findings: Vec<(String, String)>,
}

fn check((name, file): &Sample, options: &Options) -> anyhow::Result<Tally> {
    let (object, mut tally) = (CodeObject::parse(file)?, Tally::default());
    let target = object.target();
    if !amd::architecture(&target.processor).is_some_and(|architecture| options.includes(architecture.name()))
    {
        return Ok(tally);
    }
    // tinygrad has an older compiler, whose faults must not excuse the same finding in newer code.
    let client = if name.starts_with("tinygrad") { " tinygrad" } else { "" };
    let program = Program::new(&object)?;
    let calls = lint::Calls::new(&program);
    for function in program.functions() {
        tally.functions += 1;
        tally.instructions += function.instructions().len();
        for finding in calls.findings(function)? {
            let show = |address| {
                let function = program.function_at(address).unwrap_or(function);
                let position = function.position(address);
                position
                    .map(|at| format!("{}: {}", function.place(address), function.instructions()[at]))
                    .unwrap_or_default()
            };
            let (earlier, later) = (finding.producer.map(show).unwrap_or_default(), show(finding.consumer));
            let text =
                format!("{name} for {target}: {}\n    after {earlier}\n       at {later}", finding.message);
            match finding.is_certain {
                true => tally.findings.push((format!("{} {}{client}", target.processor, finding.rule), text)),
                false => tally.uncertain += 1,
            }
        }
    }
    Ok(tally)
}

/// Prints the figures of a corpus, and gives how many of its findings are not explained.
fn survey(corpus: &str, samples: &[Sample], options: &Options) -> anyhow::Result<usize> {
    let tallies = samples.par_iter().map(|sample| check(sample, options).with_context(|| sample.0.clone()));
    let tallies = tallies.collect::<anyhow::Result<Vec<_>>>()?;
    let sum = |of: fn(&Tally) -> usize| tallies.iter().map(of).sum::<usize>();
    let mut by_cause = BTreeMap::<&str, Vec<&str>>::new();
    for (cause, text) in tallies.iter().flat_map(|tally| &tally.findings) {
        by_cause.entry(cause).or_default().push(text);
    }
    let is_known = |cause: &str| KNOWN.lines().any(|line| line == cause);
    let unexplained =
        by_cause.iter().filter(|(cause, _)| !is_known(cause)).map(|(_, texts)| texts.len()).sum();
    for (cause, texts) in &by_cause {
        println!(
            "{corpus}: {cause}: {} findings{}",
            texts.len(),
            if is_known(cause) { ", which are true" } else { "" }
        );
        let shown = if is_known(cause) { 0 } else { FINDINGS_SHOWN.div_ceil(by_cause.len()) };
        texts
            .iter()
            .step_by(texts.len().div_ceil(shown.max(1)))
            .take(shown)
            .for_each(|text| eprintln!("  {text}"));
    }
    println!(
        "{corpus}: {unexplained} false alarms in {} functions of {} instructions; {} more with --strict",
        sum(|tally| tally.functions),
        sum(|tally| tally.instructions),
        sum(|tally| tally.uncertain)
    );
    Ok(unexplained)
}

/// The suite `lint`.
pub fn run(options: &Options) -> anyhow::Result<()> {
    let compile = |source: Source, builds: &[Build]| {
        let samples =
            builds.par_iter().map(|build| Ok((build.to_string(), std::fs::read(source.for_gpu(build)?)?)));
        samples.collect::<anyhow::Result<Vec<_>>>()
    };
    let builds = emulator::builds(options);
    let optimized = Vec::from_iter(builds.iter().copied().filter(|build| build.optimization > 0));
    let mut kernels = compile(emulator::kernels::source()?, &emulator::half_of_builds(options, 1))?;
    kernels.extend(compile(
        Source::new(include_str!("../../kernels/hazards.c"), &["-flax-vector-conversions=all"])?,
        &optimized,
    )?);
    let programs = super::random_programs(options, &builds)?;
    let programs = Vec::from_iter(programs.into_iter().map(|(_, build, file)| (build.to_string(), file)));
    let library = std::fs::read(tools::rocrand()?)?;
    let library =
        isakit_hsaco::extract(&library)?.into_iter().map(|it| ("rocRAND".to_owned(), it.bytes.to_vec()));

    let mut unexplained = 0;
    for (corpus, samples) in
        [("kernels", &kernels), ("random", &programs), ("rocrand", &Vec::from_iter(library))]
    {
        unexplained += survey(corpus, samples, options)?;
    }
    let deletions = super::deletions::run(&[kernels, programs].concat(), options);
    ensure!(unexplained == 0, "{unexplained} findings are not explained");
    deletions
}

/// The suite `lint-clients`, which reads what the suites of HIP and Triton have compiled.
pub fn clients(options: &Options) -> anyhow::Result<()> {
    let unexplained = survey("triton", &left_by("triton", "triton")?, options)?
        + survey("hip", &left_by("hip-programs, hip-libraries and hip-frameworks", "hip")?, options)?;
    ensure!(unexplained == 0, "{unexplained} findings are not explained");
    Ok(())
}
