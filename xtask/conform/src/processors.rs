//! Each processor takes the instructions that LLVM gives it, and refuses those that LLVM says it lacks.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use anyhow::ensure;
use isakit_isa::amd::{ARCHITECTURES, Processor, text};
use rayon::prelude::*;

use crate::{Options, tools};

/// LLVM 22 has dropped these, which came before gfx942 and have its instructions.
const UNKNOWN_TO_LLVM: [&str; 2] = ["gfx940", "gfx941"];
/// With `--quick`, a processor gets one in this many lines of its own architecture, and of the others.
const QUICK_STEPS: (usize, usize) = (4, 64);

/// A recorded text of one form.
struct Line {
    architecture: &'static str,
    text: String,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let lines = lines()?;
    let architectures = ARCHITECTURES.iter().filter(|architecture| options.includes(architecture.name()));
    let processors = architectures.flat_map(|architecture| architecture.processors());
    let processors: Vec<_> = processors.filter(|one| !UNKNOWN_TO_LLVM.contains(&one.name())).collect();
    let steps = if options.quick { QUICK_STEPS } else { (1, 1) };
    let outcomes = processors.par_iter().enumerate().map(|(index, &processor)| {
        let is_chosen = |(number, line): &(usize, &Line)| {
            (number + index)
                % if line.architecture == processor.architecture().name() { steps.0 } else { steps.1 }
                == 0
        };
        compare(processor, &Vec::from_iter(lines.iter().enumerate().filter(is_chosen).map(|(_, line)| line)))
    });
    let mut wrong = 0;
    for (processor, outcome) in processors.iter().zip(outcomes.collect::<Vec<_>>()) {
        let Outcome { taken, lacked, disagreements } = outcome?;
        println!(
            "{}: {taken} lines taken, {lacked} refused as lacking, {} disagree",
            processor.name(),
            disagreements.len()
        );
        disagreements.iter().take(20).for_each(|line| println!("    {line}"));
        wrong += disagreements.len();
    }
    ensure!(wrong == 0, "{wrong} lines get another verdict than LLVM's");
    Ok(())
}

/// The vectors of `cargo test`, which have each form that LLVM knows.
fn lines() -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    for architecture in ARCHITECTURES {
        let lanes = format!("{} ", architecture.wave_sizes()[0].lanes());
        let path = |name| tools::root().join(format!("isa/tests/vectors/{name}.txt"));
        let mut vectors = std::fs::read_to_string(path(architecture.name()))?;
        // These have the forms that the usual processor lacks.
        for more in architecture.processors().map(|one| path(one.name())).filter(|path| path.exists()) {
            vectors += &std::fs::read_to_string(more)?;
        }
        let texts = vectors.lines().filter_map(|line| Some(line.strip_prefix(&lanes)?.split_once(' ')?.1));
        lines.extend(texts.map(|text| Line { architecture: architecture.name(), text: text.to_owned() }));
    }
    Ok(lines)
}

#[derive(Default)]
struct Outcome {
    taken: usize,
    lacked: usize,
    disagreements: BTreeSet<String>,
}

/// A line of the processor's own architecture must get LLVM's verdict. A line of another must be refused if
/// LLVM calls it unsupported; any other error in it concerns spelling, which the suite `text` checks.
fn compare(processor: Processor, lines: &[&Line]) -> anyhow::Result<Outcome> {
    let (architecture, errors) = (processor.architecture(), llvm_errors(processor, "", lines)?);
    // LLVM knows the instructions on halves of registers, such as `v_swap_b16`, only in this mode.
    let with_halves = match processor.has_feature("gfx12") {
        true => &llvm_errors(processor, "+real-true16", lines)?,
        false => &errors,
    };
    let mut outcome = Outcome::default();
    for (number, line) in lines.iter().enumerate() {
        let error = errors.get(&number);
        let is_lacked = |errors: &HashMap<_, String>| {
            errors
                .get(&number)
                .is_some_and(|error| error.contains("instruction") && error.contains("not supported"))
        };
        if line.architecture != architecture.name() && !(is_lacked(&errors) && is_lacked(with_halves)) {
            continue;
        }
        match (text::parse_for(processor, architecture.wave_sizes()[0], &line.text, &|_| None), error) {
            (Ok(_), None) => outcome.taken += 1,
            (Err(_), Some(_)) => outcome.lacked += 1,
            (Ok(_), Some(error)) => _ = outcome.disagreements.insert(format!("{}: LLVM: {error}", line.text)),
            (Err(error), None) => _ = outcome.disagreements.insert(format!("{}: isakit: {error}", line.text)),
        }
    }
    ensure!(outcome.taken > 0, "LLVM takes no line for {}", processor.name());
    Ok(outcome)
}

/// LLVM's error for each line that has one, by the line's position.
fn llvm_errors(
    processor: Processor,
    features: &str,
    lines: &[&Line],
) -> anyhow::Result<HashMap<usize, String>> {
    let input = tempfile::NamedTempFile::new()?;
    std::fs::write(&input, Vec::from_iter(lines.iter().map(|line| line.text.as_str())).join("\n"))?;
    let mut command = Command::new("llvm-mc-22");
    command
        .args(["-triple=amdgcn-amd-amdhsa", "-filetype=null", "-mcpu", processor.name()])
        .arg(input.path());
    let output = tools::output(command.arg(format!("-mattr={features}")))?;
    ensure!(output.status.code().is_some(), "{command:?} crashed");
    let place = format!("{}:", input.path().display());
    let error = |line: &str| {
        let (number, rest) = line.strip_prefix(&place)?.split_once(':')?;
        Some((number.parse::<usize>().ok()? - 1, rest.split_once("error: ")?.1.to_owned()))
    };
    Ok(String::from_utf8_lossy(&output.stderr).lines().filter_map(error).collect())
}
