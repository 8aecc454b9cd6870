//! Every form of every instruction by itself, with random fields and registers.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use fastrand::Rng;
use isakit_emu_ir::{Layout, Target};
use isakit_grammar::semantics::{Definition, Overrides, Place, Program};
use isakit_isa::amd::{
    ARCHITECTURES, Architecture, Flow, Form, Instruction, Register, RegisterFile, Value, WaveSize, text,
};

use super::values::{Sort, value, word};
use super::{Code, Engine, PLAINEST, Stop, engines, rounds, run, target};
use crate::Cause;
use crate::group::Group;
use crate::semantics::Evaluator;
use crate::wave::{Wave, mode, scalar};

const SMALL: Layout = Layout { vectors: 48, first_accumulator: 48, accumulators: 48 };
const LARGE: Layout = Layout { vectors: 256, first_accumulator: 256, accumulators: 256 };
/// The values for each wave. The first wave trains the JIT's profile, the second fits the guesses made from
/// it, and the others break them.
const SORTS: [Sort; 6] =
    [Sort::Ordinary, Sort::Ordinary, Sort::Rarely, Sort::Edges, Sort::Mixed, Sort::Random];

fn architectures() -> impl Iterator<Item = &'static Architecture> {
    ARCHITECTURES.iter().copied().filter(|architecture| architecture.has_feature("emulated"))
}

/// A program of three instructions: the one under test, one that yields, and an indirect jump, which keeps
/// every register live.
fn alone(instruction: Instruction) -> Arc<Code> {
    let parse = |line| {
        text::parse(instruction.architecture(), instruction.wave_size(), line, &|_| None).unwrap().instruction
    };
    Code::new([instruction, parse("s_sleep 1"), parse("s_setpc_b64 s[0:1]")])
}

/// The fields that do not say which instruction it is.
fn free_fields(instruction: &Instruction) -> impl Iterator<Item = isakit_isa::amd::Field> + use<> {
    instruction
        .fields()
        .map(|(field, _)| field)
        .filter(|field| !field.name().starts_with("OP") || field.name().contains('_'))
}

/// A random instruction of this form. With `is_plain`, it has no modifiers and no constants.
fn random_instruction(form: Form, wave_size: WaveSize, is_plain: bool, random: &mut Rng) -> Instruction {
    let mut instruction = form.instruction(wave_size);
    for (position, field) in (0..).zip(free_fields(&instruction)) {
        let value = match field.bits() {
            ..5 if is_plain => 0,
            ..5 => random.u32(..) >> (32 - field.bits()),
            // An inline constant or a scalar register.
            9 if !is_plain && random.u8(..4) == 0 => {
                [random.u32(128..209), random.u32(240..249), random.u32(..50) * 2][random.usize(..3)]
            }
            9 if field.name() == "DPP_CTRL" => {
                [random.u32(..0x170), 0x150 + random.u32(..16)][random.usize(..2)]
            }
            9 => 256 + if is_plain { position % 8 * 2 } else { random.u32(..4) },
            8 if field.name().starts_with('S') => random.u32(..50) * 2,
            8 => random.u32(..16) * 2,
            7 => random.u32(..50) * 2,
            bits => random.u32(..) >> (32 - bits) & !1,
        };
        instruction.set_field(field.name(), value).ok();
    }
    instruction.set_literal(word(random).into()).ok();
    instruction
}

/// Waves for each sort of values. The operands that `program` reads get values of their types.
fn waves(
    target: &Target,
    instruction: &Instruction,
    program: Option<&Program>,
    is_plain: bool,
    random: &mut Rng,
) -> [Wave; SORTS.len()] {
    let mut first = Wave::new(target.lanes(), target.layout.rows().into());
    let words = Vec::from_iter((0..256).map(|_| word(random)));
    first
        .rows
        .iter_mut()
        .for_each(|row| row.lanes_mut().copy_from_slice(&words[random.usize(..224)..][..32]));
    let flags = random.u32(..) & (mode::IEEE | mode::DX10_CLAMP | mode::FP16_OVERFLOW)
        | target.features.implied_mode();
    first.set_scalar(
        scalar::MODE,
        flags
            | if is_plain {
                mode::DENORM
            } else {
                [mode::DENORM, 0xc0, 0, random.u32(..256)][random.usize(..4)]
            },
    );
    let is_full = random.bool();
    SORTS.map(|sort| {
        let mut wave = first.clone();
        wave.scalars[..scalar::CODES.into()].copy_from_slice(&words[random.usize(..128)..][..128]);
        wave.set_scalar(scalar::SCC, random.u32(..2));
        wave.set_pair(
            scalar::EXEC,
            if is_full { u64::MAX } else { (random.u64(..) | random.u64(..) | 1) & !2 },
        );
        for (place, ty) in program.iter().flat_map(|program| program.inputs()) {
            let Place::Operand(name, _) = place else { continue };
            let Some(Value::Register(register)) = instruction.operand(name).map(|operand| operand.value())
            else {
                continue;
            };
            for lane in 0..if register.file == RegisterFile::Scalar { 1 } else { wave.lanes() } {
                for (index, word) in
                    (u16::from(register.index)..).zip(value(*ty, sort, random)).take(register.count.into())
                {
                    match register.file {
                        RegisterFile::Scalar if index < scalar::VCC.into() && ty.bits() > 1 => {
                            wave.set_scalar(index as u8, word)
                        }
                        RegisterFile::Vector if index < wave.registers() => wave.set_lane(index, lane, word),
                        _ => {}
                    }
                }
            }
        }
        wave
    })
}

type Ending = (Stop, Wave, Vec<u8>);

fn endings(code: &Arc<Code>, target: &Target, engine: Engine, waves: &[Wave]) -> Vec<Ending> {
    let program = code.program(target, engine);
    Group::with_empty(|group| {
        let ending = |mut wave| {
            group.lds = (0..=255).collect::<Vec<u8>>().repeat(4);
            (run(&program, &mut wave, group), wave, std::mem::take(&mut group.lds))
        };
        waves.iter().cloned().map(ending).collect()
    })
}

fn difference(
    (stop, found, lds): &Ending,
    (expected_stop, expected, expected_lds): &Ending,
    start: &Wave,
) -> Option<String> {
    if stop.is_some() || expected_stop.is_some() {
        return (stop != expected_stop).then(|| format!("it stops with {stop:?}, not {expected_stop:?}"));
    }
    if let Some(at) = (0..scalar::COUNT).find(|&place| found.scalars[place] != expected.scalars[place]) {
        return Some(format!("s{at} is {:#x}, not {:#x}", found.scalars[at], expected.scalars[at]));
    }
    let Some(row) = (0..found.rows.len()).find(|&row| found.rows[row].lanes() != expected.rows[row].lanes())
    else {
        return (lds != expected_lds).then(|| "LDS differs".to_owned());
    };
    let row = (row / found.halves) as u16;
    let lane = (0..found.lanes()).find(|&lane| found.lane(row, lane) != expected.lane(row, lane))?;
    let before = Vec::from_iter((0..16).map(|row| start.lane(row, lane)));
    Some(format!(
        "v{row}[{lane}] is {:#x}, not {:#x}, from {before:x?} in mode {:#x}",
        found.lane(row, lane),
        expected.lane(row, lane),
        start.mode()
    ))
}

/// Runs an instruction in every engine. Returns whether it ran without a fault, or an error that says how an
/// engine differs.
fn compare(oracle: &Target, instruction: Instruction, waves: &[Wave], runs: u32) -> Result<bool, String> {
    let (code, target) = (alone(instruction), Target { semantics: None, ..oracle.clone() });
    let expected = endings(&code, oracle, PLAINEST, waves);
    for engine in engines(runs).into_iter().chain(oracle.semantics.is_some().then_some(PLAINEST)) {
        let found = endings(&code, &target, engine, waves);
        if let Some(difference) =
            (0..waves.len()).find_map(|at| difference(&found[at], &expected[at], &waves[at]))
        {
            return Err(format!(
                "{instruction} on {}, {} lanes, {engine:?}: {difference}",
                target.processor.name(),
                target.lanes()
            ));
        }
    }
    Ok(expected[0].0.is_none())
}

fn assert_none(failures: &BTreeSet<String>) {
    assert!(
        failures.is_empty(),
        "{} fail: {:#?}",
        failures.len(),
        Vec::from_iter(failures.iter().step_by(failures.len().div_ceil(40)))
    );
}

#[test]
fn every_definition_gives_the_evaluators_bits() {
    let (mut seen, mut failures, mut random) = (HashSet::new(), BTreeSet::new(), Rng::with_seed(3));
    for architecture in architectures() {
        let grammar = crate::evaluator::tests::grammar(architecture.name());
        let isa = grammar.as_amd().unwrap();
        for (listed, opcode) in isa.instructions.iter().zip(architecture.opcodes()) {
            let Some(definition @ Definition::Program(program)) = isa.definition(listed) else { continue };
            if !seen.insert(program.clone()) {
                continue;
            }
            let mut overrides = Overrides::default();
            overrides.definitions.push((opcode.mnemonic().to_owned(), definition.clone()));
            let evaluator = Arc::new(Evaluator::new(overrides));
            let forms = Vec::from_iter(opcode.forms());
            for round in 0..2 * rounds() {
                let (is_plain, sizes) = (round % 2 == 0, architecture.wave_sizes());
                let oracle = Target {
                    semantics: Some(evaluator.clone()),
                    ..target(architecture, sizes[random.usize(..sizes.len())], SMALL)
                };
                let has_run = (0..400).any(|attempt| {
                    // Some instructions need a scalar source, which a plain one never has.
                    let is_plain = is_plain && attempt < 2 * forms.len();
                    let form =
                        forms[if is_plain { attempt % forms.len() } else { random.usize(..forms.len()) }];
                    let instruction = random_instruction(form, oracle.wave_size, is_plain, &mut random);
                    let waves = waves(&oracle, &instruction, Some(program), is_plain, &mut random);
                    compare(&oracle, instruction, &waves, (round % 4 != 1).into())
                        .unwrap_or_else(|failure| failures.insert(failure))
                });
                failures.extend(
                    (!has_run).then(|| format!("{} on {} never ran", listed.name, architecture.name())),
                );
            }
        }
    }
    assert_none(&failures);
    assert!(seen.len() > 800, "only {} were compared", seen.len());
}

#[test]
fn every_form_gives_the_interpreters_bits() {
    let (mut seen, mut failures, mut random, mut compared) =
        (HashSet::new(), BTreeSet::new(), Rng::with_seed(7), 0);
    for architecture in architectures() {
        // A form that several generations share is tried in the first, unless there are more rounds.
        let is_wanted =
            |form: &Form| seen.insert((form.opcode().mnemonic(), form.encoding().name())) || rounds() > 1;
        for form in architecture.forms().filter(|form| form.opcode().flow() == Flow::Next).filter(is_wanted) {
            // Random fields often make an instruction illegal, which the engines must agree on too.
            let goal = compared + rounds();
            for _ in 0..8 * rounds() {
                if compared == goal {
                    break;
                }
                let (sizes, is_plain) = (architecture.wave_sizes(), random.u8(..4) == 0);
                let target = target(architecture, sizes[random.usize(..sizes.len())], SMALL);
                let instruction = random_instruction(form, target.wave_size, is_plain, &mut random);
                let waves = waves(&target, &instruction, None, is_plain, &mut random);
                match compare(&target, instruction, &waves[..2], random.u32(..2)) {
                    Ok(has_run) => compared += u64::from(has_run),
                    Err(failure) => _ = failures.insert(failure),
                }
            }
        }
    }
    assert_none(&failures);
    assert!(compared > 3_000, "only {compared} ran");
}

/// Runs an instruction in a few lanes, and gives the cause if it stops.
fn try_once(target: &Target, instruction: Instruction, wave: &mut Wave) -> Option<Cause> {
    let program = alone(instruction).program(target, PLAINEST);
    (wave.pc, wave.until) = (0, 0);
    wave.set_pair(scalar::EXEC, 1 << 63 | 1);
    Group::with_empty(|group| {
        crate::workgroup::Runner::run(&mut isakit_emu_jit::Runner::new(&program), wave, group);
        group.fault.take().map(|(cause, _)| cause)
    })
}

/// This fails when a definition names an operand that the tables do not have.
#[test]
fn every_form_binds_to_its_definition() {
    let mut failures = BTreeSet::new();
    for architecture in architectures() {
        let target = target(architecture, architecture.wave_sizes()[0], LARGE);
        let mut wave = Wave::new(target.lanes(), target.layout.rows().into());
        for form in architecture.forms() {
            let mut instruction = form.instruction(target.wave_size);
            for operand in instruction.operands().filter(|operand| operand.name().starts_with("src")) {
                // A zero in a source field is a scalar register, which not every source can be.
                if operand.format() != "M64" && operand.kind().name().contains("VGPR") {
                    let register = Register::new(RegisterFile::Vector, 0, operand.bits().div_ceil(32) as u8);
                    instruction.set_operand(operand.name(), Value::Register(register)).ok();
                }
            }
            if instruction.operand("src0").is_some_and(|source| source.bits() == 64) {
                // DPP on a 64-bit operand can only broadcast within a row. CDNA 1 has the forms, but cannot
                // do even that.
                let is_dpp = instruction.set_field("DPP_CTRL", 0x150).is_ok();
                if is_dpp && !target.features.has(isakit_hsaco::Feature::WideDpp) {
                    continue;
                }
            }
            wave.set_scalar(scalar::MODE, mode::DENORM);
            if let Some(Cause::IllegalInstruction(problem)) = try_once(&target, instruction, &mut wave)
                && !problem.contains("is there to stop")
            {
                failures.insert(format!("{}: {problem}", architecture.name()));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn no_bits_or_register_values_make_the_host_panic() {
    let (mut random, mut completed) = (Rng::with_seed(1), 0);
    for architecture in architectures() {
        for &wave_size in architecture.wave_sizes() {
            let target = target(architecture, wave_size, LARGE);
            let mut wave = Wave::new(target.lanes(), target.layout.rows().into());
            let value = |random: &mut Rng| {
                [0, 1, u32::MAX, 1 << 31, random.u32(..), 1 << 16, 2 << 16][random.usize(..7)]
            };
            wave.rows.iter_mut().for_each(|row| row.lanes_mut().fill_with(|| value(&mut random)));
            for form in architecture.forms() {
                let mut instruction = form.instruction(wave_size);
                for field in free_fields(&instruction) {
                    instruction.set_field(field.name(), random.u32(..) >> (32 - field.bits())).ok();
                }
                wave.scalars[..scalar::CODES.into()].fill_with(|| value(&mut random));
                wave.set_scalar(
                    scalar::MODE,
                    if random.u8(..4) == 0 { random.u32(..) } else { mode::DENORM },
                );
                completed += u32::from(try_once(&target, instruction, &mut wave).is_none());
            }
        }
    }
    assert!(completed > 10_000, "only {completed} instructions ran");
}
