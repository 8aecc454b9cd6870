//! Proves the effects of every form that the emulator runs.
//!
//! Each instruction runs twice, from two states that agree only in the bytes and lanes that it says it reads. What
//! it says it writes, and all memory, must come out the same, and nothing else may change.

mod cases;
mod rig;
mod state;

use std::collections::BTreeMap;

use fastrand::Rng;
use isakit_emu::{Cause, Error};
use isakit_isa::amd::{self, Flow, Form, Instruction, InstructionClass, Processor};

use self::cases::Case;
use self::rig::Rig;
use self::state::{Claims, State};

/// Every form is tried in this many rounds, with other modifiers each time. `ISAKIT_EFFECTS_ROUNDS` asks for more.
const ROUNDS: usize = 2;
/// A form that has faulted every time gets up to this many more.
const SPARE_ROUNDS: usize = 20;

/// The parts of the hardware that the emulator does not have.
const LEFT_OUT: [InstructionClass; 4] = [
    InstructionClass::Image,
    InstructionClass::RayTracing,
    InstructionClass::Export,
    InstructionClass::Interpolation,
];

/// Runs a case from both states, and tells what is wrong with the claims of its instruction.
fn trial(rig: &mut Rig<'_>, case: &Case, rng: &mut Rng) -> Result<Option<String>, Error> {
    let first = State::random(case, rig.shape(case), rng);
    let claims = Claims::of(&case.instruction, &first);
    let second = first.agreeing_in(&claims, rng);
    let (after_first, after_second) = (rig.run(case, &first)?, rig.run(case, &second));
    let fault = match after_second {
        Ok(after_second) => claims.check([&first, &second], [&after_first, &after_second]),
        Err(error) => Some(format!("it faults after a change that it does not read: {error}")),
    };
    // A clock gives another result even from the same state.
    Ok(fault.filter(|_| rig.run(case, &first).is_ok_and(|again| again == after_first)))
}

/// Tries each case once. Records `None` for each form that ran, and the last error for each other form.
fn round(
    processor: Processor,
    cases: &[Case],
    rng: &mut Rng,
    outcomes: &mut BTreeMap<usize, Option<Error>>,
    faults: &mut Vec<String>,
) {
    for &wave_size in processor.architecture().wave_sizes() {
        let cases = Vec::from_iter(cases.iter().filter(|case| case.instruction.wave_size() == wave_size));
        if cases.is_empty() {
            continue;
        }
        let program = rig::Program::new(processor, wave_size, &cases);
        let mut rig = Rig::new(&program);
        for case in cases {
            let (instruction, outcome) = (case.instruction, trial(&mut rig, case, rng));
            if let Ok(Some(fault)) = &outcome {
                faults.push(format!("{instruction} ({} lanes): {fault}", wave_size.lanes()));
            }
            let error = outcome.err();
            if error.is_none() {
                outcomes.extend(instruction.paired().map(|half| (half.form().index(), None)));
            }
            if !matches!(outcomes.get(&instruction.form().index()), Some(None)) {
                outcomes.insert(instruction.form().index(), error);
            }
        }
    }
}

/// Whether the emulator leaves the instruction out, or it is there to stop a kernel.
fn never_runs(form: Form, outcome: Option<&Option<Error>>) -> bool {
    let Some(Some(Error::Fault(fault))) = outcome else { return false };
    let example = form.instruction(form.architecture().wave_sizes()[0]);
    // The tables have DPP forms with 64-bit sources even where the hardware has no such DPP.
    let is_too_wide = example.field("DPP_CTRL").is_some()
        && example.operand("src0").is_some_and(|source| source.bits() > 32)
        && !form.architecture().has_feature("wide_dpp");
    matches!(fault.cause, Cause::Unsupported(_) | Cause::Halt) || example.flow() == Flow::Trap || is_too_wide
}

fn prove(name: &str) {
    let architecture = amd::architecture(name).unwrap();
    let rounds = std::env::var("ISAKIT_EFFECTS_ROUNDS").map_or(ROUNDS, |count| count.parse().unwrap());
    let emulated = || architecture.processors().filter(|processor| processor.has_feature("emulated"));
    let home = |form| emulated().find(|processor| processor.has(form));
    let (mut rng, mut outcomes, mut faults) = (Rng::with_seed(15), BTreeMap::new(), Vec::new());
    let seeds = cases::seeds(architecture);
    for number in 0..rounds + SPARE_ROUNDS {
        let is_settled = |form: Form| {
            let outcome = outcomes.get(&form.index());
            matches!(outcome, Some(None)) || never_runs(form, outcome)
        };
        let is_due = |seed: &&Instruction| {
            number < rounds
                || [Some(**seed), seed.paired()].into_iter().flatten().any(|it| !is_settled(it.form()))
        };
        let due = Vec::from_iter(seeds.iter().filter(is_due).copied());
        for processor in emulated() {
            let own = due.iter().filter(|seed| home(seed.form()) == Some(processor));
            let changes = if number < rounds { 3 } else { 24 };
            let cases = Vec::from_iter(own.filter_map(|seed| Case::varied(*seed, changes, &mut rng)));
            round(processor, &cases, &mut rng, &mut outcomes, &mut faults);
        }
    }
    let proved = outcomes.values().filter(|outcome| outcome.is_none()).count();
    let mut refused = Vec::new();
    for form in architecture.forms().filter(|&form| home(form).is_some()) {
        match outcomes.get(&form.index()) {
            Some(None) => {}
            outcome if never_runs(form, outcome) => refused.push(form),
            Some(Some(error)) => {
                faults.push(format!("{form:?} never ran: {}", error.to_string().replace('\n', " ")))
            }
            None => faults.push(format!("{form:?} has no case")),
        }
    }
    println!("{name}: {proved} forms proved, {} not run", refused.len());
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    // Few forms may be skipped, so that a bug in this test cannot pass as the emulator refusing them.
    refused.retain(|form| !LEFT_OUT.contains(&form.opcode().class()));
    assert!(refused.len() < proved / 50, "{refused:?}");
}

macro_rules! architectures {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            prove(stringify!($name));
        }
    )*};
}

architectures!(cdna1 cdna2 cdna3 cdna4 cdna5 rdna1 rdna2 rdna3 rdna3_5 rdna4);

/// The proof is worth something only if it notices claims that are wrong.
#[test]
fn a_missing_read_or_write_is_noticed() {
    let processor = amd::processor("gfx1030").unwrap();
    let wave_size = amd::WaveSize::Wave32;
    let parse = |text| amd::text::parse_for(processor, wave_size, text, &|_| None).unwrap().instruction;
    for (real, claimed, complaint) in [
        ("v_xor_b32 v0, v1, v2", "v_mov_b32 v0, v1", "v0 depends on something that is not read"),
        ("v_add_f16 v0, v1, v2", "v_add_f32 v0, v1, v2", "v0 depends on something that is not read"),
        ("v_swap_b32 v0, v1", "v_mov_b32 v0, v1", "v1 changes, but is not written"),
        ("s_not_b32 s0, s1", "s_mov_b32 s0, s1", "scc changes, but is not written"),
    ] {
        let (case, mut rng) = (Case { instruction: parse(real), registers: 4 }, Rng::with_seed(1));
        let program = rig::Program::new(processor, wave_size, &[&case]);
        let mut rig = Rig::new(&program);
        let mut complaints = (0..8).filter_map(|_| {
            let first = State::random(&case, rig.shape(&case), &mut rng);
            let claims = Claims::of(&parse(claimed), &first);
            let second = first.agreeing_in(&claims, &mut rng);
            let after = [&first, &second].map(|state| rig.run(&case, state).unwrap());
            claims.check([&first, &second], [&after[0], &after[1]])
        });
        assert!(complaints.any(|found| found.contains(complaint)), "{real}");
    }
}
