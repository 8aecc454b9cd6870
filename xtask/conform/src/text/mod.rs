//! Mutated text, on which the parser must give the verdict and the bytes of `llvm-mc`.

mod allowances;
mod mutate;
mod rewrite;
mod seeds;
mod statement;
mod target;
mod words;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use anyhow::{Context, ensure};
use fastrand::Rng;
use isakit_isa::amd::text::ParseError;
use isakit_isa::amd::{ARCHITECTURES, Architecture};
use rayon::prelude::*;

use self::mutate::Mutant;
use self::seeds::Vocabulary;
use self::target::Target;
use crate::llvm::{Encoded, Verdict};
use crate::parity::{self, Drivers, Request};
use crate::{Options, tools};

/// Lines in the default wave size. The other one gets a quarter as many.
const LINES: usize = 50_000;
const QUICK_LINES: usize = 20_000;
/// How many disagreements of an architecture are shown.
const SHOWN: usize = 12;

/// A line, and both verdicts on it.
struct Case {
    text: String,
    ours: Result<Encoded, ParseError>,
    llvm: Verdict,
}

impl Case {
    fn agrees(&self) -> bool {
        self.ours.as_ref().ok() == self.llvm.as_ref().ok()
    }
}

/// What came of one architecture.
#[derive(Default)]
struct Report {
    lines: usize,
    taken: usize,
    allowed: BTreeMap<&'static str, usize>,
    faults: Vec<String>,
    /// How many lines C and C++ were given, and those on which they differ from Rust.
    compared: usize,
    unlike_rust: Vec<String>,
    /// Rows for the file of verdicts, each after the kind of line that it stands for.
    examples: Vec<(String, String)>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(!options.record || (!options.quick && options.arch.is_empty()), "--record needs a full run");
    let (vocabulary, drivers) = (Vocabulary::gather()?, parity::build(options)?);
    let chosen = ARCHITECTURES.par_iter().with_max_len(1).filter(|it| options.includes(it.name()));
    let compare = |&architecture: &&'static Architecture| {
        let report = compare(architecture, &vocabulary, &drivers, options)?;
        print!("{}", report.summary(architecture.name()));
        anyhow::Ok(report)
    };
    let reports: Vec<_> = chosen.map(compare).collect::<anyhow::Result<_>>()?;
    if options.record {
        record(&reports)?;
    }
    let faults: usize = reports.iter().map(|report| report.faults.len() + report.unlike_rust.len()).sum();
    ensure!(faults == 0, "{faults} disagreements");
    Ok(())
}

fn compare(
    architecture: &'static Architecture,
    vocabulary: &Vocabulary,
    drivers: &Drivers,
    options: &Options,
) -> anyhow::Result<Report> {
    let processor = architecture.processors().next().context("an architecture has no processor")?;
    // Related architectures start from nearly the same lines, so the seed differs to give them different
    // mutants.
    let mut rng = Rng::with_seed(options.seed << 16 | architecture.forms().len() as u64);
    let (mut report, count) = (Report::default(), if options.quick { QUICK_LINES } else { LINES });
    for (&wave_size, count) in architecture.wave_sizes().iter().zip([count, count / 4]) {
        let target = Target { processor, wave_size };
        let mutants = mutants(target, vocabulary, count, &mut rng)?;
        report.add(target, &mutants)?;
        let requests: Vec<_> =
            mutants.into_iter().map(|mutant| Request::Parse(wave_size, mutant.text)).collect();
        let outcomes = parity::compare(drivers, processor.name(), requests, options)?;
        report.compared += outcomes.len();
        report.unlike_rust.extend(outcomes.into_iter().filter_map(Result::err));
    }
    Ok(report)
}

/// `count` distinct mutants, spread evenly over the forms.
fn mutants(
    target: Target,
    vocabulary: &Vocabulary,
    count: usize,
    rng: &mut Rng,
) -> anyhow::Result<Vec<Mutant>> {
    let (mut seeds, mut seen) =
        (seeds::of(target.processor.architecture(), target.wave_size)?, HashSet::new());
    rng.shuffle(&mut seeds);
    let all = seeds.iter().cycle().map(|seed| mutate::mutant(seed, vocabulary, rng));
    Ok(all.filter(|mutant| seen.insert(mutant.text.clone())).take(count).collect())
}

impl Report {
    fn add(&mut self, target: Target, mutants: &[Mutant]) -> anyhow::Result<()> {
        let lines: Vec<_> = mutants.iter().map(|mutant| mutant.text.as_str()).collect();
        let case =
            |(line, llvm): (&&str, _)| Case { text: (*line).to_owned(), ours: target.ours(line), llvm };
        let cases: Vec<_> = lines.iter().zip(target.llvm("", &lines)?).map(case).collect();
        self.lines += cases.len();
        self.taken += cases.iter().filter(|case| case.llvm.is_ok()).count();

        let place = format!("{} {}", target.processor.name(), target.wave_size.lanes());
        let disputed: Vec<_> = cases.iter().filter(|case| !case.agrees()).collect();
        for (case, allowance) in disputed.iter().zip(allowances::explain(target, &disputed)?) {
            let bytes = |encoded: &Encoded| hex::encode(&encoded.bytes);
            let ours = case.ours.as_ref().map_or_else(ToString::to_string, bytes);
            let theirs = case.llvm.as_ref().map_or_else(Clone::clone, bytes);
            match allowance {
                Some(name) => *self.allowed.entry(name).or_default() += 1,
                None => self.faults.push(format!("{place} `{}`: LLVM: {theirs}; we: {ours}", case.text)),
            }
        }

        for (mutant, case) in mutants.iter().zip(&cases).filter(|(_, case)| case.agrees()) {
            let (kind, bytes) = match &case.llvm {
                Ok(encoded) if encoded.has_fixup => continue,
                Ok(encoded) => (mutant.mutation.to_owned(), hex::encode(&encoded.bytes)),
                Err(message) => (
                    message.chars().take_while(|&c| c != ',').filter(|c| !c.is_ascii_digit()).collect(),
                    "-".to_owned(),
                ),
            };
            self.examples
                .push((format!("{} {kind}", mutant.family), format!("{place} {bytes} {}", case.text)));
        }
        Ok(())
    }

    fn summary(&self, name: &str) -> String {
        let (lines, allowed) = (self.lines, self.allowed.values().sum::<usize>());
        let (agreed, faults) = (lines - allowed - self.faults.len(), self.faults.len());
        let mut text = format!(
            "{name}: LLVM takes {} of {lines} lines; {agreed} agree, {allowed} are allowed, {faults} disagree\n",
            self.taken
        );
        self.allowed.iter().for_each(|(name, count)| _ = writeln!(text, "  {count:>7} {name}"));
        self.faults.iter().take(SHOWN).for_each(|fault| _ = writeln!(text, "      {fault}"));
        let (compared, alike) = (self.compared, self.compared - self.unlike_rust.len());
        _ = writeln!(text, "  {alike:>7} of {compared} give the same in C and C++ as in Rust");
        self.unlike_rust.iter().take(SHOWN).for_each(|fault| _ = writeln!(text, "      {fault}"));
        text
    }
}

/// For each family of encodings, keeps a line for each mutation that LLVM took and for each of its messages.
/// The architectures take turns.
fn record(reports: &[Report]) -> anyhow::Result<()> {
    let mut kinds: BTreeMap<&str, Vec<(usize, &str)>> = BTreeMap::new();
    for (position, report) in reports.iter().enumerate() {
        let mut seen = HashSet::new();
        for (kind, row) in report.examples.iter().filter(|(kind, _)| seen.insert(kind)) {
            kinds.entry(kind).or_default().push((position, row.as_str()));
        }
    }
    let mut rows: Vec<_> = kinds.values().enumerate().map(|(turn, rows)| rows[turn % rows.len()]).collect();
    rows.sort_by_key(|&(position, _)| position);
    let mut text = "# A processor, lanes, the bytes of LLVM 22 (`-` if it refuses) and mutated text, from\n\
                    # `cargo xtask conform text --record`.\n"
        .to_owned();
    rows.iter().try_for_each(|(_, row)| writeln!(text, "{row}"))?;
    Ok(std::fs::write(tools::root().join("isa/tests/text/verdicts.txt"), text)?)
}
