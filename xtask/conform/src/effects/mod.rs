//! The effects of every form, beside LLVM's descriptions of its instructions and the numbers in its text.

mod allowances;
mod llvm;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use fastrand::Rng;
use isakit_isa::amd::text::{self, Line};
use isakit_isa::amd::{
    self, Access, Architecture, Flow, Instruction, Processor, RegisterFile, Role, Use, Value, WaveSize,
};
use regex::Regex;

use self::allowances::Allowances;
use self::llvm::{Description, Judge, Registers};
use crate::{Options, tools};

/// How many variants of each recorded instruction are compared, and how many in a quick run.
const VARIANTS: [usize; 2] = [20, 2];

/// Each processor for which `conform syntax` has recorded instructions, with that file. The usual processor's
/// file is named after its architecture. The other files have only the forms that it lacks.
fn records(architecture: &'static Architecture) -> impl Iterator<Item = (Processor, PathBuf)> {
    let path = |name| tools::root().join(format!("isa/tests/vectors/{name}.txt"));
    let usual =
        architecture.processors().take(1).map(move |processor| (processor, path(architecture.name())));
    let others = architecture.processors().map(move |processor| (processor, path(processor.name())));
    usual.chain(others.filter(|(_, path)| path.exists()))
}

/// The instructions of such a file, each with LLVM's text.
fn recorded(processor: Processor, path: &Path) -> anyhow::Result<Vec<(Instruction, String)>> {
    let vectors = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
    let read = |line: &str| {
        let mut columns = line.splitn(3, ' ');
        let wave_size = if columns.next()? == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let instruction = processor.decode(&hex::decode(columns.next()?).ok()?, wave_size).ok()?;
        Some((instruction, columns.next()?.to_owned()))
    };
    let lines = vectors.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| read(line).with_context(|| format!("{}: {line}", path.display()))).collect()
}

/// The instruction with some of its fields changed, keeping only the changes after which its text still
/// assembles.
fn varied(processor: Processor, mut instruction: Instruction, rng: &mut Rng) -> Instruction {
    let fields = Vec::from_iter(instruction.form().encoding().fields());
    for _ in 0..4 {
        let (field, mut changed) = (fields[rng.usize(..fields.len())], instruction);
        let value = rng.u32(..) >> (32 - field.bits());
        if changed.set_field(field.name(), value).is_ok() && assembles(processor, &changed) {
            instruction = changed;
        }
    }
    instruction
}

fn assembles(processor: Processor, instruction: &Instruction) -> bool {
    let mut line = Line::new();
    line.print(instruction)
        && text::parse_for(processor, instruction.wave_size(), line.as_str(), &|_| None).is_ok()
}

/// The single registers of a value. FLAT_SCRATCH is one, as it has no halves on some architectures.
fn names(instruction: &Instruction, value: Value) -> Vec<String> {
    let name = |single| instruction.architecture().register_name(single).to_string();
    let names = match value {
        // On CDNA 5, a range can go on past `v255`.
        Value::Register(range) if range.file == RegisterFile::Vector => {
            (0..range.count).map(|at| format!("v{}", u16::from(range.index) + u16::from(at))).collect()
        }
        Value::Register(range) => range.singles().map(name).collect(),
        Value::Special(special) => vec![special.name().to_owned()],
        _ => Vec::new(),
    };
    names.into_iter().map(llvm::unsplit).collect()
}

fn registers(instruction: &Instruction, is_wanted: impl Fn(&Use) -> bool) -> Registers {
    instruction.uses().filter(is_wanted).flat_map(|one| names(instruction, one.value)).collect()
}

/// Each thing that only one side says, such as `ours: reads m0` or `LLVM: writes vdata`. A register goes by the name of
/// the operand that it is in, if it is in one.
fn differences(instruction: &Instruction, theirs: &Description) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut compare = |side: &str, verb: &str, some: &Registers, others: &Registers| {
        for register in some.difference(others) {
            let used =
                instruction.uses().filter(|one| one.is_write == (verb == "writes") && one.role != Role::Kept);
            let used = used.map(|one| (one.operand, one.value));
            let mut owners =
                used.chain(instruction.operands().map(|operand| (operand.name(), operand.value())));
            let owner = owners.find(|&(_, value)| names(instruction, value).contains(register));
            let bare = if register == "m0" { register } else { register.trim_end_matches(char::is_numeric) };
            found.insert(format!("{side}: {verb} {}", owner.map_or(bare, |(name, _)| name)));
        }
    };
    let writes = registers(instruction, |one| one.is_write);
    compare("ours", "writes", &writes, &theirs.writes);
    compare("LLVM", "writes", &theirs.writes, &writes);
    // LLVM has an input for the old value of some partial writes, and not of others.
    compare(
        "ours",
        "reads",
        &registers(instruction, |one| !one.is_write && one.role != Role::Kept),
        &theirs.reads,
    );
    compare("LLVM", "reads", &theirs.reads, &registers(instruction, |one| !one.is_write));

    let has = |flag: &str| theirs.flags.iter().any(|known| known == flag);
    let does = |other| instruction.memory().any(|access| access.access != other);
    let flow = instruction.flow();
    for (what, ours, theirs) in [
        ("loads", does(Access::Store), has("load")),
        ("stores", does(Access::Load), has("store")),
        ("calls", flow == Flow::Call, has("call")),
        ("branches", matches!(flow, Flow::Jump | Flow::Conditional | Flow::Indirect), has("branch")),
        ("has a condition", flow == Flow::Conditional, has("conditional")),
    ] {
        found.extend((ours != theirs).then(|| format!("{}: {what}", if ours { "ours" } else { "LLVM" })));
    }
    found
}

/// The offsets and counts in LLVM's text that differ from ours.
fn wrong_numbers(instruction: &Instruction, text: &str) -> Vec<String> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" (offset|vmcnt|expcnt|lgkmcnt)[:(](-?(?:0x)?[0-9a-f]+)").unwrap());
    let is_wrong = |found: &regex::Captures<'_>| {
        let digits = found[2].replace("0x", "");
        let number = i64::from_str_radix(&digits, if digits == found[2] { 10 } else { 16 }).ok();
        let ours = match &found[1] {
            "offset" => instruction.memory().next().map(|access| i64::from(access.offset)),
            name => {
                instruction.waits().find(|wait| wait.counter.name() == name).map(|wait| wait.count.into())
            }
        };
        ours.is_some() && ours != number
    };
    NUMBER.captures_iter(text).filter(is_wrong).map(|found| format!("LLVM: another {}", &found[1])).collect()
}

/// The comparison, while it is under way.
struct Comparison {
    judge: Judge,
    allowances: Allowances,
    /// For each difference without a known cause, an example of each instruction that has it.
    unexplained: BTreeMap<String, BTreeMap<&'static str, String>>,
}

impl Comparison {
    fn report(&mut self, processor: Processor, instruction: &Instruction, theirs: &str, difference: String) {
        let example = format!("{processor:?} {instruction} ({theirs})");
        if !self.allowances.explain(&difference, &example) {
            self.unexplained.entry(difference).or_default().entry(instruction.mnemonic()).or_insert(example);
        }
    }

    /// Gives each instruction that LLVM has described, and whether it had no difference at all.
    fn of_file(
        &mut self,
        processor: Processor,
        path: &Path,
        options: &Options,
    ) -> anyhow::Result<Vec<(Instruction, bool)>> {
        let (seeds, mut rng, mut compared) =
            (recorded(processor, path)?, Rng::with_seed(options.seed), Vec::new());
        for (seed, text) in &seeds {
            wrong_numbers(seed, text).into_iter().for_each(|found| self.report(processor, seed, text, found));
        }
        for &wave_size in processor.architecture().wave_sizes() {
            let mut instructions = Vec::new();
            for (seed, _) in seeds.iter().filter(|(seed, _)| seed.wave_size() == wave_size) {
                let variants =
                    (0..VARIANTS[usize::from(options.quick)]).map(|_| varied(processor, *seed, &mut rng));
                instructions.extend([*seed].into_iter().chain(variants));
            }
            let descriptions = self.judge.describe(processor, wave_size, &instructions)?;
            for (instruction, theirs) in instructions.into_iter().zip(descriptions) {
                let Some(theirs) = theirs else { continue };
                let found = differences(&instruction, &theirs);
                compared.push((instruction, found.is_empty()));
                found.into_iter().for_each(|found| self.report(processor, &instruction, &theirs.name, found));
            }
        }
        ensure!(
            compared.len() > seeds.len(),
            "LLVM described only {} instructions for {processor:?}",
            compared.len()
        );
        Ok(compared)
    }
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let mut comparison =
        Comparison { judge: Judge::build()?, allowances: Allowances::new(), unexplained: BTreeMap::new() };
    for &architecture in amd::ARCHITECTURES.iter().filter(|it| options.includes(it.name())) {
        let mut compared = Vec::new();
        for (processor, path) in records(architecture) {
            compared.extend(comparison.of_file(processor, &path, options)?);
        }
        let halves = compared.iter().flat_map(|(it, _)| [Some(*it), it.paired()]).flatten();
        println!(
            "{}: {} of {} forms, {} instructions, {} without a difference",
            architecture.name(),
            BTreeSet::from_iter(halves.map(|it| it.form().index())).len(),
            architecture.forms().len(),
            compared.len(),
            compared.iter().filter(|(_, is_equal)| *is_equal).count(),
        );
    }
    let Comparison { allowances, unexplained, .. } = comparison;
    allowances.print();
    for (difference, examples) in &unexplained {
        eprintln!("{difference}, in {} instructions:", examples.len());
        examples.values().take(8).for_each(|example| eprintln!("    {example}"));
    }
    ensure!(unexplained.is_empty(), "{} sorts of difference have no explanation", unexplained.len());
    Ok(())
}
