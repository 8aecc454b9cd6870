//! The interpreter's loop.

use isakit_emu_ir::{IntegerOp, Kind, Op, Register, evaluate};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::simd::{LANES, Row};
use isakit_emu_machine::wave::{Wave, join};

use crate::routine::{Action, Place, Routine, Step};
use crate::{Host, Outcome, STAGED_ROWS, lanes, perform};

/// The values of a routine while it runs for a wave of `N` lanes.
pub(crate) struct Values<'a, const N: usize> {
    pub wave: &'a mut Wave,
    rows: &'a mut [Row],
    numbers: &'a mut [u64],
    tables: &'a [Row],
}

impl<const N: usize> Values<'_, N> {
    #[inline(always)]
    pub fn number(&self, place: Place) -> u64 {
        match place {
            Place::Constant(bits) => bits,
            Place::Number(index) => self.numbers[index as usize],
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn set_number(&mut self, place: Place, bits: u64) {
        if let Place::Number(index) = place {
            self.numbers[index as usize] = bits;
        }
    }

    /// The words or the doubles of all lanes.
    #[inline(always)]
    pub fn lanes<T: bytemuck::Pod>(&self, place: Place) -> &[T; N] {
        let rows = match place {
            Place::Slot(first) => &self.rows[first as usize..],
            Place::Register(register) => &self.wave.rows[usize::from(register) * (N / LANES)..],
            Place::Table(first) => &self.tables[first as usize..],
            Place::Constant(_) | Place::Number(_) => &[],
        };
        bytemuck::cast_slice(rows)
            .first_chunk()
            .expect("a routine gives each value that has lanes room for them")
    }

    #[inline(always)]
    pub fn set_lanes<T: bytemuck::Pod>(&mut self, place: Place, values: [T; N]) {
        let rows = match place {
            Place::Slot(first) => &mut self.rows[first as usize..],
            Place::Register(register) => &mut self.wave.rows[usize::from(register) * (N / LANES)..],
            _ => &mut [],
        };
        *bytemuck::cast_slice_mut(rows)
            .first_chunk_mut()
            .expect("a routine gives each result that has lanes room for them") = values;
    }

    /// Runs an operation on numbers.
    #[inline(always)]
    fn uniform(&mut self, op: Op, step: &Step) -> u64 {
        let [a, b, c] =
            [self.number(step.arguments[0]), self.number(step.arguments[1]), self.number(step.arguments[2])];
        match op {
            Op::Get(Register::Scalar(place)) => self.wave.scalar(place).into(),
            Op::Set(Register::Scalar(place)) => {
                self.wave.set_scalar(place, a as u32);
                0
            }
            Op::Integer(IntegerOp::Add) => (a as u32).wrapping_add(b as u32).into(),
            Op::Mask => a | b << 32,
            Op::Ballot(half) => a >> (32 * half) & 0xffff_ffff,
            Op::Shuffle => self.lanes::<u32>(step.arguments[0])[b as usize % N].into(),
            _ => evaluate::lane(op, [a, b, c]).unwrap_or(0),
        }
    }
}

impl Routine {
    /// Runs the routine for a wave. That changes the wave's registers, but not its program counter.
    #[allow(unsafe_code)]
    pub fn run(&self, wave: &mut Wave, group: &mut Group<'_>, host: Host) -> Outcome<'_> {
        #[cfg(target_arch = "x86_64")]
        if host.has_avx2() {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            fn run_with_avx2<'a>(
                routine: &'a Routine,
                wave: &mut Wave,
                group: &mut Group<'_>,
                host: Host,
            ) -> Outcome<'a> {
                routine.run_in_workspace(wave, group, host)
            }
            // SAFETY: a `Host` has only what was detected.
            return unsafe { run_with_avx2(self, wave, group, host) };
        }
        self.run_in_workspace(wave, group, host)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_in_workspace(&self, wave: &mut Wave, group: &mut Group<'_>, host: Host) -> Outcome<'_> {
        let (mut rows, mut numbers) = std::mem::take(&mut group.workspace);
        if rows.len() < self.rows || numbers.len() < self.numbers {
            rows.resize(rows.len().max(self.rows), Row::splat(0));
            numbers.resize(numbers.len().max(self.numbers), 0);
        }
        let tables = &self.tables;
        let outcome = match wave.halves {
            1 => self.run_steps(
                Values::<32> { wave, rows: &mut rows, numbers: &mut numbers, tables },
                group,
                host,
            ),
            _ => self.run_steps(
                Values::<64> { wave, rows: &mut rows, numbers: &mut numbers, tables },
                group,
                host,
            ),
        };
        group.workspace = (rows, numbers);
        outcome
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_steps<const N: usize>(
        &self,
        mut values: Values<'_, N>,
        group: &mut Group<'_>,
        host: Host,
    ) -> Outcome<'_> {
        for step in &self.steps {
            let (result, first) = (step.result, step.arguments[0]);
            match step.action {
                Action::Uniform(Op::Exit(_)) if values.number(first) == 0 => {}
                Action::Uniform(Op::Exit(index)) => {
                    let computed = values.number(step.arguments[1]) | values.number(step.arguments[2]) << 32;
                    return Outcome::by(&self.function.exits[index as usize], computed);
                }
                Action::Uniform(op) => {
                    let bits = values.uniform(op, step);
                    values.set_number(result, bits);
                }
                Action::Test(op) => {
                    let holds = values.uniform(op, step);
                    values.set_number(result, holds.wrapping_neg());
                }
                Action::Lanes(op) => lanes::run(op, step, &mut values),
                Action::Spread if step.is_double => values.set_lanes(result, [values.number(first); N]),
                Action::Spread => values.set_lanes(result, [values.number(first) as u32; N]),
                Action::Stage(position) if matches!(first, Place::Number(_)) => {
                    let (bits, words) =
                        (values.number(first), values.rows[STAGED_ROWS * position as usize].lanes_mut());
                    (words[0], words[1]) = (bits as u32, (bits >> 32) as u32);
                }
                Action::Stage(position) => {
                    values.set_lanes(Place::Slot(STAGED_ROWS as u32 * position), *values.lanes::<u32>(first))
                }
                Action::Perform { value, start, results, record } => {
                    let (arguments, rest) = values.rows.split_at_mut(self.staged_arguments);
                    let (staged, record) = (
                        (&*arguments, &mut rest[..STAGED_ROWS * results as usize]),
                        record.map(|record| &*self.records[record as usize]),
                    );
                    if perform((&self.function, value), staged, (values.wave, group), host, record).is_err() {
                        return Outcome::stopped(&self.function.starts, start as usize);
                    }
                }
                Action::Unstage(kind, position) => {
                    let row = self.staged_arguments + STAGED_ROWS * position as usize;
                    let words = values.rows[row].lanes();
                    match (result, kind) {
                        (Place::Number(_), Kind::Bit) => values.set_number(result, join(words[0], words[1])),
                        (Place::Number(_), _) => values.set_number(result, words[0].into()),
                        _ => values.set_lanes(result, *values.lanes::<u32>(Place::Slot(row as u32))),
                    }
                }
                Action::Watch(kind, record) => {
                    let bits = values.number(first);
                    self.records[record as usize].watch_word(if kind == Kind::Bit {
                        (bits << (64 - N) != 0).into()
                    } else {
                        bits as u32
                    });
                }
            }
        }
        unreachable!("a function ends in an exit that is always taken")
    }
}
