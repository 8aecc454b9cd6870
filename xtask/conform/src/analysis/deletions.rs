//! Takes one wait or one `s_nop` at a time out of clang's code, and counts how often `lint` objects.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, ensure};
use isakit_analysis::{Function, Program, lint};
use isakit_hsaco::{
    CodeObject, KernelDescriptor, Module, Relocation, RelocationKind, Section, SectionKind, Symbol,
    SymbolKind,
};
use isakit_isa::amd::Flow;
use rayon::prelude::*;

use super::lint::Sample;
use crate::{Options, tools};

/// For each architecture.
const DELETIONS: usize = 200;
const QUICK_SHARE: usize = 10;
const GOAL_PERCENT: usize = 90;
/// Clang's needless instructions keep the share just under the goal, as `docs/lint.md` explains.
/// A run fails below these shares, so that no rule is lost unseen.
const FLOOR_PERCENT: usize = 87;
const SLICE_PERCENT: usize = 75;
/// The instructions that are shown on each side of a deletion that went unnoticed.
const CONTEXT: usize = 12;

/// The instructions other than `s_nop` that clang ends hazards with. They are sampled apart, and have no goal.
const PADS: [&str; 3] = ["v_nop", "s_waitcnt_depctr", "s_wait_alu"];
const PAD_DELETIONS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sort {
    Wait,
    Nop,
    Pad,
}

struct Deletion<'a> {
    name: &'a str,
    object: &'a CodeObject<'a>,
    function: &'a Function,
    position: usize,
    sort: Sort,
}

impl Deletion<'_> {
    /// An object with only the function, less the instruction. Rewriting the whole file each time would take long.
    fn object(&self) -> anyhow::Result<Vec<u8>> {
        let (instructions, mut code) = (self.function.instructions(), Vec::new());
        let gone = &instructions[self.position];
        let moved = |address: u64| {
            (address - if address > gone.address { gone.end() - gone.address } else { 0 }) as i64
        };
        for placed in instructions.iter().filter(|placed| placed.address != gone.address) {
            let mut instruction = placed.instruction;
            if let (Some(_), Some(target)) = (instruction.branch_offset(), placed.target) {
                instruction.set_branch_offset(moved(target) - moved(placed.address))?;
            }
            code.extend_from_slice(&instruction.encode());
        }
        let mut module = Module::new(self.object.target().clone());
        module.sections.push(Section::new(".text", SectionKind::Code, code));
        module.symbols.push(Symbol::new("f", SymbolKind::Function, Some(0), 0));
        if let Some(descriptor) = self.function.descriptor() {
            let at = KernelDescriptor::ENTRY_OFFSET_AT;
            module.sections.push(Section::new(
                ".rodata",
                SectionKind::ReadOnly,
                descriptor.as_bytes().to_vec(),
            ));
            module.symbols.push(Symbol::new("f.kd", SymbolKind::Object, Some(1), 0));
            module.relocations.push(Relocation::new(1, at as u64, RelocationKind::Rel64, Some(0), at as i64));
        }
        Ok(module.to_relocatable()?)
    }

    /// Whether `lint` has a new finding: by default, and with `--strict`.
    fn is_noticed(&self) -> anyhow::Result<[bool; 2]> {
        let file = self.object()?;
        let object = CodeObject::parse(&file)?;
        let program = Program::with_wave_size(&object, Some(self.function.wave_size().lanes()))?;
        let (before, after) =
            (lint::function(self.function)?, lint::function(program.function("f").context("no code")?)?);
        let certain =
            |findings: &[lint::Finding]| findings.iter().filter(|finding| finding.is_certain).count();
        Ok([certain(&after) > certain(&before), after.len() > before.len()])
    }

    fn show(&self, out: &mut String) -> std::fmt::Result {
        let instructions = self.function.instructions();
        writeln!(out, "{} {}", self.name, self.function.place(instructions[self.position].address))?;
        for (position, placed) in instructions
            .iter()
            .enumerate()
            .take(self.position + CONTEXT)
            .skip(self.position.saturating_sub(CONTEXT))
        {
            let is_label = self.function.blocks().iter().any(|block| block.instructions.start == position);
            writeln!(
                out,
                "{}{} {placed}",
                if is_label { ':' } else { ' ' },
                if position == self.position { "=>" } else { "  " }
            )?;
        }
        writeln!(out)
    }
}

/// The instructions of a function that can be deleted.
fn candidates(function: &Function) -> Vec<(usize, Sort)> {
    // A jump through an address would need its constant mended too.
    let mut jumps =
        function.instructions().iter().filter(|placed| placed.instruction.flow() == Flow::Indirect);
    if jumps.any(|jump| jump.target.is_some_and(|target| function.position(target).is_some())) {
        return Vec::new();
    }
    let sort = |position: usize| match &function.instructions()[position].instruction {
        wait if wait.waits().count() > 0 => Some((position, Sort::Wait)),
        nop if nop.mnemonic() == "s_nop" => Some((position, Sort::Nop)),
        other => PADS.contains(&other.mnemonic()).then_some((position, Sort::Pad)),
    };
    let blocks = function.blocks().iter().filter(|block| block.is_reachable);
    blocks.flat_map(|block| block.instructions.clone()).filter_map(sort).collect()
}

fn figures(outcomes: &[(&Deletion, [bool; 2])]) -> String {
    let of = |(sort, name)| {
        let outcomes = Vec::from_iter(outcomes.iter().filter(|(deletion, _)| deletion.sort == sort));
        let noticed = outcomes.iter().filter(|(_, noticed)| noticed[0]).count();
        format!("{noticed} of {} {name}", outcomes.len())
    };
    let sorts = [(Sort::Wait, "waits"), (Sort::Nop, "s_nop"), (Sort::Pad, "other pads")].map(of).join(", ");
    let strict = outcomes.iter().filter(|(_, noticed)| *noticed == [false, true]).count();
    format!("lint notices the deletion of {sorts}; {strict} more with --strict")
}

pub fn run(samples: &[Sample], options: &Options) -> anyhow::Result<()> {
    let objects = samples.iter().map(|(_, file)| CodeObject::parse(file)).collect::<Result<Vec<_>, _>>()?;
    let programs = objects.par_iter().map(Program::new).collect::<Result<Vec<_>, _>>()?;
    let mut pools = BTreeMap::<(&str, bool), Vec<Deletion>>::new();
    for (((name, _), object), program) in samples.iter().zip(&objects).zip(&programs) {
        for function in program.functions() {
            for (position, sort) in candidates(function) {
                let architecture = function.instructions()[position].instruction.architecture().name();
                let pool = pools.entry((architecture, sort == Sort::Pad)).or_default();
                pool.push(Deletion { name, object, function, position, sort });
            }
        }
    }
    let mut rng = fastrand::Rng::with_seed(options.seed);
    for ((_, is_pad), pool) in &mut pools {
        rng.shuffle(pool);
        let count = if *is_pad { PAD_DELETIONS } else { DELETIONS };
        pool.truncate(if options.quick { count / QUICK_SHARE } else { count });
    }
    let chosen = Vec::from_iter(pools.values().flatten());
    let outcomes = chosen.into_par_iter().map(|deletion| Ok((deletion, deletion.is_noticed()?)));
    let outcomes = outcomes.collect::<anyhow::Result<Vec<_>>>()?;
    let architecture =
        |deletion: &Deletion| deletion.object.target().known().map_or("", |it| it.architecture);
    for outcomes in outcomes.chunk_by(|a, b| architecture(a.0) == architecture(b.0)) {
        println!("{}: {}", architecture(outcomes[0].0), figures(outcomes));
    }
    let (plain, optimized): (Vec<_>, Vec<_>) = outcomes.iter().partition(|(it, _)| it.name.ends_with("-O0"));
    for (name, outcomes) in [("at -O0", &plain), ("optimized", &optimized), ("in all", &outcomes)] {
        println!("{name}: {}", figures(outcomes));
    }

    let (path, mut unnoticed) = (tools::root().join("target/conform/unnoticed.txt"), String::new());
    outcomes
        .iter()
        .filter(|(_, noticed)| !noticed[0])
        .try_for_each(|(deletion, _)| deletion.show(&mut unnoticed))?;
    std::fs::write(&path, unnoticed)?;
    let counted = Vec::from_iter(outcomes.iter().filter(|(deletion, _)| deletion.sort != Sort::Pad));
    let noticed = counted.iter().filter(|(_, noticed)| noticed[0]).count();
    println!("{noticed} of {} waits and s_nop are noticed; {} has the others", counted.len(), path.display());
    println!(
        "that is {:.1}%, and the goal is {GOAL_PERCENT}%",
        100.0 * noticed as f64 / counted.len() as f64
    );
    // A few deletions say too little about the share.
    let is_whole = !options.quick && options.arch.is_empty() && options.processor.is_empty();
    let floor = if is_whole { FLOOR_PERCENT } else { SLICE_PERCENT };
    ensure!(noticed * 100 >= counted.len() * floor, "that is less than {floor}%");
    Ok(())
}
