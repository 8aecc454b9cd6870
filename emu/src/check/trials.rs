//! Finds which bits of a result depend on undefined ones, by running the instruction again with those changed.
//!
//! Compilers often leave the unused parts of operands undefined: the high half of a 64-bit multiply-add, the
//! lane that a select does not choose, the other half of a packed pair. Running such trials needs no rule for
//! any of these, and a bit that a trial shows to be undefined really is.

use isakit_emu_interpret::{Host, Outcome};

use super::undefined::Registers;
use super::{Event, Findings};
use crate::group::Group;
use crate::observe::{Effects, Step, Use};
use crate::simd::{LANES, Row};
use crate::wave::{Wave, scalar};

/// What takes the place of the undefined bits.
#[derive(Clone, Copy)]
enum Trial {
    Inverted,
    Random,
    /// A small number, which keeps within the range of an index or a shift.
    Small,
    /// The value of a defined source, so that a test for equality can come out true.
    Borrowed,
}

const TRIALS: [Trial; 6] =
    [Trial::Inverted, Trial::Random, Trial::Random, Trial::Random, Trial::Small, Trial::Borrowed];

/// After this many runs in a row with the same pattern of undefined registers, an instruction is assumed to
/// always give that pattern, and its trials are skipped.
const ENOUGH: u32 = 16;

/// Which registers were undefined going in and coming out, a bit for each of an instruction's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Pattern {
    reads: u64,
    writes: u64,
}

/// Half a register that an instruction uses.
struct Cell {
    register: Use,
    half: usize,
    is_written: bool,
    undefined: Row,
    before: Row,
    after: Row,
    varied: Row,
    /// Whether some trial changed a bit that the inverting trial did not. That never happens if the
    /// instruction only moves and masks bits.
    is_mixed: bool,
}

#[derive(Default)]
pub(super) struct Trials {
    cells: Vec<Cell>,
    /// The state of the random values. It starts the same in every run.
    seed: u32,
    /// By the instruction's serial number: its last pattern, and how often in a row that came out.
    habits: Vec<(Pattern, u32)>,
}

fn get(wave: &Wave, register: Use, half: usize) -> Row {
    if register.is_vector {
        *wave.row(register.index, half)
    } else {
        Row::splat(wave.scalar(register.index as u8))
    }
}

fn set(wave: &mut Wave, cell: &Cell, value: &Row) {
    match cell.register.is_vector {
        true => *wave.row_mut(cell.register.index, cell.half) = *value,
        false => wave.set_scalar(cell.register.index as u8, value.lanes()[0]),
    }
}

/// Whether an instruction has a floating-point result. Inverting a zero gives a NaN, which arithmetic passes
/// on unchanged, so trials would mistake the instruction for a move.
fn makes_floats(effects: &Effects) -> bool {
    let mut operands = effects.instruction.iter().flat_map(|instruction| instruction.operands());
    operands.any(|operand| operand.is_written() && operand.format().contains('F'))
}

fn scramble(value: u32) -> u32 {
    let value = (value ^ value >> 16).wrapping_mul(0x7feb_352d);
    (value ^ value >> 15).wrapping_mul(0x846c_a68b).rotate_left(16)
}

impl Trials {
    /// Runs an instruction that has undefined inputs, and works out which of its results are undefined.
    #[inline(never)]
    pub fn run<'s>(
        &mut self,
        step: &'s Step,
        undefined: &mut Registers,
        (wave, group): (&mut Wave, &mut Group<'_>),
        event: Event,
        findings: &mut Findings<'_>,
    ) -> Outcome<'s> {
        let (effects, exec, host) = (&step.effects, wave.exec(), findings.dispatch.program.host);
        let tainted = |registers: &[Use], undefined: &Registers, lanes| {
            registers.iter().take(64).enumerate().fold(0u64, |mask, (at, &register)| {
                mask | u64::from(undefined.any(register, lanes) != 0) << at
            })
        };
        let reads = tainted(&effects.reads, undefined, effects.lanes(exec));
        let source = effects.reads.get(reads.trailing_zeros() as usize).filter(|_| !effects.is_indexed);
        let origin = source.map(|&source| undefined.origin(source));
        if self.habits.len() <= effects.serial {
            self.habits.resize(effects.serial + 1, Default::default());
        }
        let (habit, times) = self.habits[effects.serial];
        if times >= ENOUGH && habit.reads == reads {
            undefined.define_results(effects, exec);
            for (_, &register) in
                effects.writes.iter().enumerate().filter(|(at, _)| habit.writes >> at & 1 != 0)
            {
                undefined.undefine(register, exec);
                origin.into_iter().for_each(|origin| undefined.set_origin(register, origin.computed()));
            }
            return step.routine.run(wave, group, host);
        }

        let (outcome, branch_varies) = self.try_all(step, undefined, wave, group, host);
        let mut lanes_decided = 0;
        for cell in self.cells.iter().filter(|cell| cell.is_written) {
            if !cell.register.is_vector && cell.register.index & !1 == u16::from(scalar::EXEC) {
                lanes_decided |=
                    u64::from(cell.varied.lanes()[0]) << (usize::from(cell.register.index & 1) * LANES);
                undefined.set(cell.register, cell.half, &Row::splat(0));
            } else {
                undefined.set(cell.register, cell.half, &cell.varied);
                if let Some(origin) = origin.filter(|_| cell.varied.lanes() != &[0; LANES]) {
                    let is_computed = cell.is_mixed || makes_floats(effects);
                    undefined.set_origin(cell.register, if is_computed { origin.computed() } else { origin });
                }
            }
        }
        lanes_decided &= wave.all_lanes();
        if let Some(origin) = origin.filter(|_| branch_varies || lanes_decided != 0) {
            origin.report(
                if branch_varies { "a branch" } else { "a branch (the mask of active lanes)" },
                event.in_lanes(lanes_decided),
                findings,
            );
        }

        // Only one kind of pattern is worth caching: a wide operation whose unused half is undefined. It
        // occurs in hot loops, and does not depend on the values.
        let pattern = Pattern { reads, writes: tainted(&effects.writes, undefined, exec) };
        let has_row = |is_undefined: bool| {
            effects
                .writes
                .iter()
                .any(|&register| register.is_vector && (undefined.any(register, exec) != 0) == is_undefined)
        };
        let is_plain = !(effects.merges | effects.crosses_lanes | effects.is_indexed)
            && effects.instruction.is_some_and(|instruction| instruction.paired().is_none());
        let counts =
            is_plain && effects.writes.len() <= 4 && has_row(true) && has_row(false) && pattern == habit;
        self.habits[effects.serial] = (pattern, if counts { times + 1 } else { 0 });
        outcome
    }

    /// Runs the instruction and all trials, and leaves the wave as the real run did. Returns the real
    /// outcome, and whether any trial continued at another address.
    fn try_all<'s>(
        &mut self,
        step: &'s Step,
        undefined: &Registers,
        wave: &mut Wave,
        group: &mut Group<'_>,
        host: Host,
    ) -> (Outcome<'s>, bool) {
        let effects = &step.effects;
        self.cells.clear();
        let is_written = |register: &Use| {
            effects.is_indexed || effects.writes.iter().any(|written| written.cell() == register.cell())
        };
        let only_read =
            effects.reads.iter().filter(|register| !is_written(register)).map(|&register| (register, false));
        for (register, is_written) in only_read.chain(effects.writes.iter().map(|&register| (register, true)))
        {
            for half in 0..if register.is_vector { wave.halves } else { 1 } {
                let (before, undefined) = (get(wave, register, half), undefined.get(register, half));
                self.cells.push(Cell {
                    register,
                    half,
                    is_written,
                    undefined,
                    before,
                    after: before,
                    varied: Row::splat(0),
                    is_mixed: false,
                });
            }
        }
        let defined = effects.reads.iter().find(|&&register| undefined.any(register, wave.exec()) == 0);
        let constant = effects.constant.map(Row::splat);
        let borrowed = [0, wave.halves - 1].map(|half| {
            constant.or(defined.map(|&register| get(wave, register, half))).unwrap_or(Row::splat(0))
        });

        let state = |wave: &Wave| (wave.pair(scalar::EXEC), wave.mode());
        let restore = |wave: &mut Wave, (exec, mode)| {
            wave.set_pair(scalar::EXEC, exec);
            wave.set_scalar(scalar::MODE, mode);
        };
        let before = state(wave);
        let outcome = step.routine.run(wave, group, host);
        if !outcome.is_jump() {
            return (outcome, false);
        }
        let (after, mut branch_varies) = (state(wave), false);
        self.cells.iter_mut().for_each(|cell| cell.after = get(wave, cell.register, cell.half));
        for trial in TRIALS {
            restore(wave, before);
            for cell in &self.cells {
                self.seed = self.seed.wrapping_add(LANES as u32);
                let value = std::array::from_fn(|lane| {
                    let (actual, undefined) = (cell.before.lanes()[lane], cell.undefined.lanes()[lane]);
                    let other = match trial {
                        Trial::Inverted => !actual,
                        Trial::Random => scramble(self.seed + lane as u32),
                        Trial::Small => scramble(self.seed + lane as u32) % 8 + 1,
                        Trial::Borrowed => borrowed[cell.half].lanes()[lane],
                    };
                    actual & !undefined | other & undefined
                });
                set(wave, cell, &Row::new(value));
            }
            let other = step.routine.run(wave, group, host);
            branch_varies |= !other.is_jump() || other.pc != outcome.pc;
            for cell in &mut self.cells {
                let value = get(wave, cell.register, cell.half);
                let varied = Row::new(std::array::from_fn(|lane| {
                    cell.varied.lanes()[lane] | value.lanes()[lane] ^ cell.after.lanes()[lane]
                }));
                cell.is_mixed |= !matches!(trial, Trial::Inverted) && varied.lanes() != cell.varied.lanes();
                cell.varied = varied;
            }
        }
        self.cells.iter().for_each(|cell| set(wave, cell, &cell.after));
        restore(wave, after);
        (outcome, branch_varies)
    }
}
