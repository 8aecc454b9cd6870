//! The evaluator, the interpreter, and compiled code for AVX2 and for AVX-512 give the same bits.
//!
//! `ISAKIT_ROUNDS` multiplies how many cases each test tries.

mod denormals;
mod forms;
mod programs;
mod values;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use isakit_emu_interpret::{Flow, Host, Image};
use isakit_emu_ir::{Features, Layout, Target};
use isakit_emu_jit::{Compiling, Program};
use isakit_isa::amd::{self, Architecture, Instruction, WaveSize, text};

use crate::group::Group;
use crate::wave::Wave;
use crate::workgroup::Runner;
use crate::{Cause, Vectors};

fn rounds() -> u64 {
    std::env::var("ISAKIT_ROUNDS").map_or(1, |text| text.parse().unwrap())
}

fn target(architecture: &'static Architecture, wave_size: WaveSize, layout: Layout) -> Target {
    let processor = architecture.processors().next().unwrap();
    let features = Features::of(isakit_hsaco::Processor::named(processor.name()).unwrap());
    Target { processor, wave_size, layout, features, semantics: None }
}

/// Parses lines of RDNA 4 that ` ; ` separates.
fn parse(lines: &str, wave_size: WaveSize) -> Vec<Instruction> {
    let architecture = amd::architecture("rdna4").unwrap();
    let parse = |line| match text::parse(architecture, wave_size, line, &|_| None) {
        Ok(parsed) => parsed.instruction,
        Err(error) => panic!("{line}: {error}"),
    };
    lines.split(" ; ").map(parse).collect()
}

/// Instructions by their addresses.
struct Code(BTreeMap<u64, Instruction>);

impl Code {
    fn new(instructions: impl IntoIterator<Item = Instruction>) -> Arc<Self> {
        let mut next = 0;
        let placed = instructions.into_iter().map(|instruction| {
            next += instruction.size() as u64;
            (next - instruction.size() as u64, instruction)
        });
        Arc::new(Self(placed.collect()))
    }

    fn program(self: &Arc<Self>, target: &Target, (vectors, compiling): Engine) -> Program {
        Program::new(self.clone(), 0, target.clone(), Host::new(vectors), compiling)
    }
}

impl isakit_emu_ir::Code for Code {
    fn decode(&self, address: u64) -> Result<Instruction, Cause> {
        self.0.get(&address).copied().ok_or_else(|| Cause::not_code(address))
    }
}

impl Image for Code {
    fn addresses(&self) -> Range<u64> {
        0..self.0.last_key_value().map_or(0, |(last, _)| last + 4)
    }

    fn is_code(&self, address: u64) -> bool {
        self.0.contains_key(&address)
    }
}

type Engine = (Vectors, Compiling);

/// The reference engine for the comparison. It makes no guesses, and forwards no value from one instruction
/// to the next.
const PLAINEST: Engine = (Vectors::Portable, Compiling::Stepping);

/// The engines under test. Those that compile do so after `runs` runs, and trust the profile of those runs.
fn engines(runs: u32) -> [Engine; 3] {
    [
        (Vectors::Best, Compiling::Never),
        (Vectors::Avx2, Compiling::After(runs)),
        (Vectors::Best, Compiling::After(runs)),
    ]
}

/// The fault that stopped a wave, with its lane and its instruction's address.
type Stop = Option<(Cause, Option<u32>, u64)>;

/// Runs a wave in short turns, until it yields, ends or faults.
fn run(program: &Program, wave: &mut Wave, group: &mut Group<'_>) -> Stop {
    let runner = &mut isakit_emu_jit::Runner::new(program);
    loop {
        wave.until = wave.steps + 40;
        if Runner::run(runner, wave, group) != Flow::Continue {
            return group.fault.take().map(|(cause, lane)| (cause, lane, wave.last));
        }
    }
}
