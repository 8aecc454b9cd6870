//! Every generated executor against the evaluator, on the portable path and on the vectorized one.
//!
//! `ISAKIT_ROUNDS` sets how many waves of values each one gets.

use std::collections::HashSet;

use fastrand::Rng;
use isakit_grammar::semantics::{self as tree, Program};

use super::values::{self, Sort};
use crate::evaluator::{binding, walk};
use crate::executor::{Code, Definition, Env, MAX_INPUTS, MAX_OUTPUTS, Signature, Slot};
use crate::generated;
use crate::group::Group;
use crate::op::{Fast, Op, Operands, SafeRun, Source};
use crate::simd::{LANES, set_bits};
use crate::wave::{Wave, mode, scalar};

const ROUNDS: usize = 12;
const SORTS: [Sort; 4] = [Sort::Edges, Sort::Random, Sort::Ordinary, Sort::Mixed];
/// What a register holds until it is written.
const UNTOUCHED: u32 = 0xdead_beef;
/// A rare case sends all active lanes to the portable path, so a vectorized copy also gets a few at a time.
const MASKS: [u32; 5] = [u32::MAX, 0x0001_0001, 0x0200_0400, 0x0020_0080, 0x8000_2008];

type Words = [u32; 32];

/// The inputs of each lane of one wave, and the outputs that the evaluator gives for them.
struct Case<'a> {
    name: &'a str,
    signature: Signature<'a>,
    env: Env,
    inputs: Vec<Vec<Words>>,
    outputs: Vec<[Words; MAX_OUTPUTS]>,
}

#[test]
fn every_executor_agrees_with_the_evaluator() {
    let rounds = std::env::var("ISAKIT_ROUNDS").map_or(ROUNDS, |text| text.parse().unwrap());
    let mut seen = HashSet::new();
    for name in ["cdna1", "cdna2", "cdna3", "cdna4", "rdna1", "rdna2", "rdna3", "rdna3_5", "rdna4"] {
        let grammar = super::grammar(name);
        let (isa, rows) = (grammar.as_amd().unwrap(), generated::rows(name));
        assert_eq!(rows.len(), isa.instructions.len(), "{name}");
        for (instruction, &row) in isa.instructions.iter().zip(rows) {
            let Some(tree::Definition::Program(program)) = isa.definition(instruction) else { continue };
            if seen.insert((row, program.clone())) {
                check(&format!("{} of {name}", instruction.name), program, row, rounds);
            }
        }
    }
    let computed =
        (0..).zip(&generated::DEFINITIONS).filter(|(_, row)| matches!(row, Definition::Computed(..)));
    let tested: HashSet<u16> = seen.into_iter().map(|(row, _)| row).collect();
    assert_eq!(tested, computed.map(|(row, _)| row).collect());
}

fn check(name: &str, program: &Program, row: u16, rounds: usize) {
    let Definition::Computed(signature, code) = generated::DEFINITIONS[usize::from(row)] else {
        panic!("{name} has no executor");
    };
    let [inputs, outputs] = [program.inputs(), program.outputs()]
        .map(|ports| ports.iter().map(|(place, ty)| binding::slot(place, *ty)).collect::<Vec<_>>());
    assert_eq!(signature, binding::signature(program, &inputs, &outputs), "{name}");
    let mut rng = Rng::with_seed(row.into());
    for round in 0..rounds {
        let case = Case::new(name, program, signature, round, &mut rng);
        match code {
            Code::Scalar(run, _) => (0..LANES).for_each(|lane| case.check_scalar(run, lane)),
            Code::Vector { fast, is_float, per_lane, .. } => {
                case.check_vector("portable", |operands| Op::vector(None, per_lane, operands), &[u32::MAX]);
                let has_default_floats = case.env.mode & (mode::ROUND | mode::DENORM) == mode::DENORM;
                if let Some(fast) =
                    Fast::detect().zip(fast).filter(|_| !case.env.clamp && (has_default_floats || !is_float))
                {
                    case.check_vector(
                        "vectorized",
                        |operands| Op::vector(Some(fast), per_lane, operands),
                        &MASKS,
                    );
                }
            }
        }
    }
}

impl<'a> Case<'a> {
    /// Every third round has unusual modes, or CLAMP.
    fn new(name: &'a str, program: &Program, signature: Signature<'a>, round: usize, rng: &mut Rng) -> Self {
        let is_unusual = round % 3 == 2;
        let flags = rng.u32(..) & (mode::IEEE | mode::DX10_CLAMP | mode::FP16_OVERFLOW);
        let mode = flags | if is_unusual { rng.u32(..256) } else { mode::DENORM };
        let env = Env { lane: rng.u32(..2) * 32, clamp: is_unusual && signature.saturates, ..Env::new(mode) };
        let (mut inputs, mut outputs) = (Vec::new(), vec![[[0; 32]; MAX_OUTPUTS]; LANES]);
        for (lane, outputs) in (env.lane..).zip(&mut outputs) {
            let mut values: Vec<_> =
                program.inputs().iter().map(|&(_, ty)| values::value(ty, SORTS[round % 4], rng)).collect();
            if lane % 8 == 7 && matches!(program.inputs(), [(_, first), (_, second), ..] if first == second) {
                values[1] = values[0];
            }
            walk::run(program, Env { lane, ..env }, &values, outputs, None).unwrap();
            inputs.push(values);
        }
        Self { name, signature, env, inputs, outputs }
    }

    fn operands(&self) -> Operands {
        Operands { first_lane: self.env.lane as u8, clamp: self.env.clamp, ..Operands::NONE }
    }

    fn describe(&self, lane: usize) -> String {
        let slots = self.signature.inputs.iter().zip(&self.inputs[lane]);
        let inputs: Vec<_> = slots.map(|(slot, words)| &words[..slot.1.words().max(1).into()]).collect();
        format!("{}, lane {lane} with {inputs:x?} in {:x?}", self.name, self.env)
    }

    fn check_scalar(&self, run: SafeRun, lane: usize) {
        let (mut wave, mut operands) = (Wave::new(LANES, 0), self.operands());
        wave.mode = self.env.mode;
        for (at, words) in self.inputs[lane].iter().enumerate() {
            operands.inputs[at] = Source::scalar(8 * at as u8);
            wave.scalars[8 * at..][..8].copy_from_slice(&words[..8]);
        }
        operands.outputs = [64, 72, 80];
        Group::with_empty(|group| Op::scalar(run, operands).run(&mut wave, group));
        for (expected, place) in self.outputs[lane].iter().zip(operands.outputs) {
            assert_eq!(wave.scalars[place.into()..][..8], expected[..8], "{}", self.describe(lane));
        }
    }

    fn check_vector(&self, path: &str, op: impl Fn(Operands) -> Op, masks: &[u32]) {
        let (mut operands, mut rows) = (self.operands(), 0);
        // A lane mask goes to a scalar register, and any other value to rows.
        let mut allot = |at: usize, slot: &Slot<'_>| match slot.1.words() {
            0 => at as u16,
            words => {
                rows += u16::from(words);
                rows - u16::from(words)
            }
        };
        for (at, slot) in self.signature.inputs.iter().enumerate() {
            let place = allot(at, slot);
            operands.inputs[at] =
                if slot.1.words() == 0 { Source::scalar(place as u8) } else { Source::vector(place) };
        }
        for (at, slot) in self.signature.outputs.iter().enumerate() {
            operands.outputs[at] = allot(MAX_INPUTS + at, slot);
        }
        let mut start = Wave::new(LANES, rows.into());
        start.mode = self.env.mode;
        start.rows.fill(crate::simd::Row::splat(UNTOUCHED));
        for (lane, values) in self.inputs.iter().enumerate() {
            for ((slot, source), words) in self.signature.inputs.iter().zip(operands.inputs).zip(values) {
                if slot.1.words() == 0 {
                    start.scalars[usize::from(source.scalar)] |= words[0] << lane;
                }
                (0..slot.1.words()).for_each(|word| {
                    start.set_lane(source.row + u16::from(word), lane, words[usize::from(word)])
                });
            }
        }
        for &exec in masks {
            let mut wave = start.clone();
            wave.set_scalar(scalar::EXEC, exec);
            Group::with_empty(|group| op(operands).run(&mut wave, group));
            // The lane after each active one shows that inactive lanes are left alone.
            set_bits((exec | exec << 1).into())
                .for_each(|lane| self.check_lane(path, &wave, &operands, lane));
        }
    }

    fn check_lane(&self, path: &str, wave: &Wave, operands: &Operands, lane: usize) {
        let is_active = wave.exec() >> lane & 1 != 0;
        for ((slot, place), expected) in
            self.signature.outputs.iter().zip(operands.outputs).zip(&self.outputs[lane])
        {
            for word in 0..u16::from(slot.1.words().max(1)) {
                let (found, idle) = match slot.1.words() {
                    0 => (wave.scalar(place as u8) >> lane & 1, 0),
                    _ => (wave.lane(place + word, lane), UNTOUCHED),
                };
                let expected = if is_active { expected[usize::from(word)] } else { idle };
                assert!(found == expected, "{path} {}: {found:#x}, not {expected:#x}", self.describe(lane));
            }
        }
    }
}
