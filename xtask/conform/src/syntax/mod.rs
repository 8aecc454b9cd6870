//! Single instructions as text, against LLVM's disassembler and assembler.

// A link to a file of isa's tests. Unlike `#[path]`, a link is followed when the crate is packaged.
#[expect(dead_code, reason = "the tests also check whole architectures")]
mod checks;
mod corpus;
mod listing;
mod llvm;
mod mutate;
mod record;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, ensure};
use fastrand::Rng;
use isakit_isa::amd::{ARCHITECTURES, Form, Processor, text};
use rayon::prelude::*;

use self::checks::Vector;
use self::corpus::{Case, Corpus};
use self::llvm::{Disassembler, Llvm};
use crate::Options;
use crate::parity::{self, Drivers, Request};

/// Mutants in the default wave size. The other one gets a fifth as many.
const MUTANTS: usize = 100_000;
const QUICK_MUTANTS: usize = 2_000;
/// The processors that are compared besides the usual one of each architecture, for their other instructions.
const OTHER_PROCESSORS: [&str; 4] = ["gfx900", "gfx906", "gfx1013", "gfx1251"];
/// How many disagreements of a processor are shown.
const SHOWN: usize = 12;

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(!(options.quick && options.record), "--record needs a full run");
    let (disassembler, drivers) = (Disassembler::build()?, parity::build(options)?);
    let is_chosen = |processor: &Processor| match &options.processor[..] {
        [] => *processor == usual(*processor) || OTHER_PROCESSORS.contains(&processor.name()),
        names => names.iter().any(|name| name == processor.name()),
    };
    let architectures = ARCHITECTURES.iter().filter(|architecture| options.includes(architecture.name()));
    let chosen: Vec<_> = architectures.flat_map(|it| it.processors()).filter(is_chosen).collect();
    let compare = |processor| {
        let report = compare(processor, &disassembler, &drivers, options)?;
        print!("{}", report.text);
        anyhow::Ok(report.faults)
    };
    let faults: usize = chosen.into_par_iter().with_max_len(1).map(compare).sum::<anyhow::Result<_>>()?;
    record::spellings(&disassembler, options.record)?;
    ensure!(faults == 0, "{faults} disagreements");
    Ok(())
}

/// The first processor of the same architecture.
fn usual(processor: Processor) -> Processor {
    processor.architecture().processors().next().unwrap_or(processor)
}

#[derive(Default)]
struct Report {
    text: String,
    faults: usize,
}

impl Report {
    /// Adds a line that says how many of `outcomes` are right, and the first few that are not.
    fn count<T>(&mut self, what: &str, outcomes: impl Iterator<Item = Result<T, String>>) {
        let outcomes: Vec<_> = outcomes.map(Result::err).collect();
        let faults: Vec<_> = outcomes.iter().flatten().collect();
        _ = writeln!(self.text, "  {:>7} of {:>7} {what}", outcomes.len() - faults.len(), outcomes.len());
        faults.iter().take(SHOWN).for_each(|fault| _ = writeln!(self.text, "      {fault}"));
        self.faults += faults.len();
    }
}

fn vectors(cases: &[Case]) -> Vec<Vector> {
    let vector = |case: &Case| {
        Some(Vector {
            wave_size: checks::wave_size(case.lanes),
            bytes: case.bytes.clone()?,
            text: case.text.clone(),
        })
    };
    cases.iter().filter_map(vector).collect()
}

fn compare(
    processor: Processor,
    disassembler: &Disassembler,
    drivers: &Drivers,
    options: &Options,
) -> anyhow::Result<Report> {
    let architecture = processor.architecture();
    let grammars = isakit_specs::library().load(architecture.name())?.grammars;
    let isa = grammars.first().and_then(|grammar| grammar.as_amd()).context("no AMD grammar")?;
    let mutants = if options.quick { QUICK_MUTANTS } else { MUTANTS };
    let (mut corpus, mut rng) = (Corpus::default(), Rng::with_seed(options.seed));
    let llvm = |lanes| Llvm { disassembler, processor: processor.name(), lanes };
    corpus.extend(isa, llvm(isa.set.wave_sizes[0]), mutants, !options.quick, &mut rng)?;
    for &lanes in isa.set.wave_sizes.iter().skip(1).filter(|_| !options.quick) {
        corpus.extend(isa, llvm(lanes), mutants / 5, false, &mut rng)?;
    }

    let (round_trips, one_way) = (vectors(&corpus.round_trips), vectors(&corpus.one_way));
    let mut report = Report { text: format!("{} ({processor:?})\n", architecture.name()), faults: 0 };
    // What LLVM does not assemble back can have stray bits, so only its text must be the same.
    let loosely = |vector: &Vector| match processor.decode(&vector.bytes, vector.wave_size) {
        Ok(instruction) if instruction.to_string() == vector.text => Ok(instruction),
        _ => checks::prints(processor, vector),
    };
    let printed = round_trips.iter().map(|vector| checks::prints(processor, vector));
    let printed: Vec<_> = printed.chain(one_way.iter().map(loosely)).collect();
    report.count("encodings print as LLVM's text", printed.iter().cloned());
    let assembles = |vector| checks::assembles_on(processor, vector);
    report.count("texts assemble to the same bytes", round_trips.iter().map(assembles));
    let bare = vectors(&corpus.others);
    report.count("texts without a suffix assemble as in LLVM", bare.iter().map(assembles));
    if processor.has_feature("vgpr_msbs") {
        let lines = listing::high_registers(processor, &round_trips, &mut rng)?;
        report.count("lines with high registers are listed as by llvm-objdump", lines.into_iter());
    }

    let random: Vec<_> = (0..mutants).map(|_| checks::random_bytes(&round_trips, &mut rng)).collect();
    let decoded = random.iter().map(|(wave_size, bytes)| architecture.decode(bytes, *wave_size));
    let kept =
        decoded.map(|decoded| decoded.map_or(Ok(()), |instruction| checks::keeps_its_meaning(&instruction)));
    report.count("random byte strings pass without a panic or a misleading text", kept);
    let edited = (0..mutants).map(|_| checks::survives_random_text(architecture, &round_trips, &mut rng));
    report.count("random texts pass without a panic or a stray span", edited);
    let mut requests: Vec<_> = random.into_iter().map(|(wave, bytes)| Request::Decode(wave, bytes)).collect();
    for vector in round_trips.iter().chain(&one_way).chain(&bare) {
        requests.push(Request::Decode(vector.wave_size, vector.bytes.clone()));
        requests.push(Request::Parse(vector.wave_size, vector.text.clone()));
    }
    let texts = (0..mutants).map(|_| checks::random_text(&round_trips, &mut rng));
    requests.extend(texts.map(|(wave_size, text)| Request::Parse(wave_size, text)));
    let outcomes = parity::compare(drivers, processor.name(), requests, options)?;
    report.count("byte strings and texts give the same in C and C++ as in Rust", outcomes.into_iter());

    // LLVM also refuses text that the hardware can encode, so this count is reported but cannot fail the
    // suite.
    let refused: Vec<_> = corpus.others.iter().filter(|case| case.bytes.is_none()).collect();
    let parse =
        |case: &Case| text::parse_for(processor, checks::wave_size(case.lanes), &case.text, &|_| None);
    let agreed = refused.iter().filter(|case| parse(case).is_err()).count();
    writeln!(report.text, "  {agreed:>7} of {:>7} texts that LLVM refuses are refused", refused.len())?;

    if corpus.impossible > 0 {
        let what = "encodings are left out for a 64-bit literal that AMD's file does not allow there";
        writeln!(report.text, "  {:>7} {what}", corpus.impossible)?;
    }

    let mut is_judged = vec![false; architecture.forms().len()];
    let halves = printed.iter().flatten().flat_map(|first| [Some(*first), first.paired()]).flatten();
    halves.for_each(|half| is_judged[half.form().index()] = true);
    list_unjudged(processor, &is_judged, &mut report.text)?;
    if options.record {
        record::vectors(processor, &round_trips)?;
    }
    Ok(report)
}

/// Names the instructions that LLVM could not check at all, and then those that it could not check in some
/// encoding.
fn list_unjudged(processor: Processor, is_judged: &[bool], text: &mut String) -> std::fmt::Result {
    let judged = is_judged.iter().filter(|&&is_judged| is_judged).count();
    let forms = processor.architecture().forms().filter(|&form| processor.has(form)).count();
    writeln!(text, "  {judged:>7} of {forms:>7} forms have a judge")?;
    let mut lists: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for opcode in processor.architecture().opcodes() {
        let is_unjudged = |&form: &Form| processor.has(form) && !is_judged[form.index()];
        let unjudged: Vec<_> = opcode.forms().filter(is_unjudged).collect();
        if unjudged.len() == opcode.forms().len() {
            lists.entry("any form").or_default().push(opcode.mnemonic());
        } else {
            unjudged
                .iter()
                .for_each(|form| lists.entry(form.encoding().name()).or_default().push(opcode.mnemonic()));
        }
    }
    lists
        .iter()
        .try_for_each(|(place, names)| writeln!(text, "      no judge in {place}: {}", names.join(" ")))
}
