//! Selects reads and writes of the wave's registers, exits, assumptions and errands.

use isakit_emu_ir::{Destination, Kind, Op, Register, Value};
use isakit_emu_machine::simd::LANES;

use super::{Held, Selector, Way};
use crate::frame::{RESULTS, STAGED_BYTES, STAGING};
use crate::graph::{Class, Id, Location};
use crate::native::Errand;
use crate::x86::assembler::Condition;
use crate::x86::{Task, Test};

/// The lanes in which everything that has been assumed holds, out of those that it is assumed for.
struct Chain {
    chunk: usize,
    lanes: Id,
    holds: Id,
    is_invariant: bool,
}

/// What has been selected since the last checkpoint.
#[derive(Default)]
pub(super) struct Segment {
    /// The side exit for a wrong guess, with its values, and the side exit at the start of the trace, which
    /// has none.
    pub retreat: (u32, Vec<Id>),
    entry: Option<u32>,
    /// The checks that memory depends on, which run first.
    pub checks: Vec<Id>,
    chains: Vec<Chain>,
    /// The instructions that set the host's flag for denormals in passing, and those that only run to set it.
    pub witnesses: Vec<Id>,
    pub probes: Vec<Id>,
    effects: Vec<Id>,
}

impl Selector<'_> {
    fn chunks_of(&self, register: Register) -> usize {
        if let Register::Vector(_) = register { self.chunks } else { 1 }
    }

    /// A chunk of a value, as a register of the wave holds it.
    fn for_register(&mut self, register: Register, value: Value, chunk: usize) -> Id {
        if let Register::Vector(_) = register { self.vector(value, chunk) } else { self.scalar(value) }
    }

    pub(super) fn get(&mut self, value: Value, register: Register) {
        let (is_invariant, is_carried) =
            (!self.written.contains(register), self.function.carried.contains(&(register, value)));
        if let Register::Scalar(_) = register {
            let id = self.stored(self.home(register, 0), Class::General, &[], is_invariant);
            self.readers.insert(self.home(register, 0), id);
            self.held[value.index()].scalar = Some(id);
            return;
        }
        self.each_chunk(value, |this, chunk| {
            let home = this.home(register, chunk);
            if is_carried {
                let id =
                    this.out.graph.add(Task::Carried(this.out.carried.len() as u8), Class::Vector, &[], &[]);
                this.out.graph[id].is_lazy = true;
                this.out.carried.push((id, home));
                return [id; 2];
            }
            let id = this.stored(home, Class::Vector, &[], is_invariant);
            this.readers.insert(home, id);
            [id; 2]
        });
    }

    pub(super) fn set(&mut self, register: Register, value: Value) {
        for chunk in 0..self.chunks_of(register) {
            self.out.graph.chunk = matches!(register, Register::Vector(_)).then_some(chunk as u8);
            let (home, id) = (self.home(register, chunk), self.for_register(register, value, chunk));
            if self.readers.get(&home) != Some(&id) {
                let reader = self.readers.remove(&home);
                self.effect(Task::Commit(home), &[id], reader.as_slice());
            }
        }
        self.out.graph.chunk = None;
    }

    pub(super) fn effect(&mut self, task: Task, arguments: &[Id], after: &[Id]) -> Id {
        let id = self.out.graph.add(task, Class::None, arguments, after);
        self.segment.effects.push(id);
        id
    }

    /// An effect that nothing moves across.
    pub(super) fn fence(&mut self, task: Task, arguments: &[Id], after: &[Id]) -> Id {
        let id = self.effect(task, arguments, after);
        self.out.graph[id].is_fence = true;
        id
    }

    /// Adds a `Way` for an exit of the IR. Returns its index and the values that it writes back.
    fn way(&mut self, exit: u32) -> (u32, Vec<Id>) {
        let (mut homes, mut values) = (Vec::new(), Vec::new());
        for &(register, value) in &self.function.exits[exit as usize].writes {
            for chunk in 0..self.chunks_of(register) {
                self.out.graph.chunk = Some(chunk as u8);
                homes.push(self.home(register, chunk));
                values.push(self.for_register(register, value, chunk));
            }
        }
        self.out.graph.chunk = None;
        self.out.ways.push(Way { exit, homes });
        (self.out.ways.len() as u32 - 1, values)
    }

    pub(super) fn exit(&mut self, exit: u32, arguments: &[Value]) {
        let (way, mut values) = self.way(exit);
        if self.function.exits[exit as usize].destination == Destination::Computed {
            values.extend([self.scalar(arguments[1]), self.scalar(arguments[2])]);
        }
        if self.function.constant(arguments[0]).is_some() {
            self.fence(Task::Guard(Test::Always, way), &values, &[]);
        } else {
            let (condition, compared) = self.comparison(arguments[0], true);
            self.fence(
                Task::Guard(Test::Compare(condition, false), way),
                &[&compared[..], &values].concat(),
                &[],
            );
        }
    }

    pub(super) fn checkpoint(&mut self, exit: u32) {
        self.end_segment();
        self.segment.retreat = self.way(exit);
        if self.segment.entry.is_none() {
            self.out.ways.push(Way { exit, homes: Vec::new() });
            self.segment.entry = Some(self.out.ways.len() as u32 - 1);
        }
    }

    pub(super) fn end_segment(&mut self) {
        let checks = std::mem::take(&mut self.segment.checks);
        for Chain { chunk, lanes, holds, .. } in std::mem::take(&mut self.segment.chains) {
            self.out.graph.chunk = Some(chunk as u8);
            let fails = self.mask_without(lanes, holds);
            self.guard(Test::Any, &[fails]);
        }
        self.out.graph.chunk = None;
        self.guard_against_denormals();
        self.out.graph.batches.extend([
            checks,
            std::mem::take(&mut self.segment.checks),
            std::mem::take(&mut self.segment.effects),
        ]);
        self.memory.forget_pointers();
    }

    /// Adds a check of `arguments`. `task` makes its task from the index of its side exit. A loop-invariant
    /// check runs before the loop.
    pub(super) fn check(
        &mut self,
        task: impl FnOnce(&mut Self, u32) -> Task,
        class: Class,
        arguments: &[Id],
        may_hoist: bool,
    ) -> Id {
        let entry = self
            .segment
            .entry
            .filter(|_| may_hoist && self.hoists && self.out.graph.are_invariant(arguments));
        let (way, values) = entry.map_or_else(|| self.segment.retreat.clone(), |entry| (entry, Vec::new()));
        let task = task(self, way);
        let id = self.out.graph.add(task, class, &[arguments, &values].concat(), &[]);
        self.out.graph[id].is_invariant = entry.is_some();
        self.segment.checks.push(id);
        id
    }

    /// Exits to the interpreter at the last checkpoint if a test holds.
    pub(super) fn guard(&mut self, test: Test, arguments: &[Id]) -> Id {
        self.check(|_, way| Task::Guard(test, way), Class::None, arguments, true)
    }

    pub(super) fn guard_with(&mut self, condition: Condition, is_wide: bool, a: Id, b: u64) {
        let b = self.immediate(b);
        self.guard(Test::Compare(condition, is_wide), &[a, b]);
    }

    /// Assumes that a condition holds in the lanes of a mask. `holds_within` narrows a mask to the lanes in
    /// which it holds, and may read only that mask and `inputs`.
    pub(super) fn assume_in(
        &mut self,
        lanes: Id,
        chunk: usize,
        inputs: &[Id],
        holds_within: impl FnOnce(&mut Self, Id) -> Id,
    ) {
        let is_invariant =
            self.hoists && self.out.graph.are_invariant(inputs) && self.out.graph[lanes].is_invariant;
        let known =
            self.segment.chains.iter().position(|chain| {
                (chain.chunk, chain.lanes, chain.is_invariant) == (chunk, lanes, is_invariant)
            });
        let position = known.unwrap_or_else(|| {
            self.segment.chains.push(Chain { chunk, lanes, holds: lanes, is_invariant });
            self.segment.chains.len() - 1
        });
        let so_far = self.segment.chains[position].holds;
        self.segment.chains[position].holds = holds_within(self, so_far);
    }

    pub(super) fn assume(&mut self, condition: Value, lanes: Value) {
        if self.function[condition].is_uniform {
            let (fails, compared) = self.comparison(condition, false);
            self.guard(Test::Compare(fails, false), &compared);
            return;
        }
        let mut open = vec![condition];
        while let Some(part) = open.pop() {
            if self.function[part].op == Op::Integer(isakit_emu_ir::IntegerOp::And) {
                open.extend(self.function[part].arguments());
                continue;
            }
            self.for_chunks(|this, chunk| {
                let [lanes, whole] = [lanes, part].map(|mask| this.vector(mask, chunk));
                this.assume_in(lanes, chunk, &[whole], |this, within| this.bit_within(part, chunk, within));
            });
        }
    }

    /// Room in the frame for this many results.
    pub(super) fn room_for_results(&mut self, count: usize) -> u32 {
        self.result_bytes += count as u32 * STAGED_BYTES;
        RESULTS + self.result_bytes - count as u32 * STAGED_BYTES
    }

    /// The word that `producer` leaves in the frame.
    pub(super) fn word_result(&mut self, producer: Id, at: u32, is_uniform: bool) -> Held {
        let (mut held, is_invariant) = (Held::default(), self.out.graph[producer].is_invariant);
        if is_uniform {
            held.scalar = Some(self.frame_word(producer, at));
        } else {
            self.for_chunks(|this, chunk| {
                let location = Location::Frame(at + (4 * chunk * this.size) as u32);
                held.vectors[chunk][0] =
                    Some(this.stored(location, Class::Vector, &[producer], is_invariant));
            });
        }
        held
    }

    fn frame_word(&mut self, producer: Id, at: u32) -> Id {
        let both = self.stored(
            Location::Frame(at),
            Class::General,
            &[producer],
            self.out.graph[producer].is_invariant,
        );
        self.general(crate::x86::assembler::ScalarOp::Move, false, &[both])
    }

    fn bit_result(&mut self, producer: Id, at: u32, is_uniform: bool) -> Held {
        let (mut held, words) = (Held::default(), [0, 4].map(|word| self.frame_word(producer, at + word)));
        if is_uniform {
            held.scalar = Some(self.general_with(crate::x86::assembler::ScalarOp::And, false, words[0], 1));
        } else {
            self.for_chunks(|this, chunk| {
                held.vectors[chunk][0] =
                    Some(this.mask_from_bits(words[chunk * this.size / LANES], chunk * this.size % LANES));
            });
        }
        held
    }

    /// Leaves an access or a call to the interpreter's crate.
    pub(super) fn errand(&mut self, value: Value) {
        let (function, mut values, mut places) = (self.function, Vec::new(), Vec::new());
        for (position, input) in
            (0..).zip(function.inputs(value)).filter(|&(_, input)| function.constant(input).is_none())
        {
            let ids = match function[input] {
                node if node.kind == Kind::Bit => vec![self.mask_bits(input)],
                node if node.is_uniform => vec![self.scalar(input)],
                _ => self.for_chunks(|this, chunk| this.vector(input, chunk)),
            };
            places.extend(
                (0..ids.len())
                    .map(|chunk| STAGING + position * STAGED_BYTES + (4 * chunk * self.size) as u32),
            );
            values.extend(ids);
        }
        let (kinds, helper, unseen) = match function[value].op {
            Op::Call(index) => (
                function.calls[index as usize].results.clone(),
                Some(&function.calls[index as usize].helper),
                None,
            ),
            Op::Access(index) => {
                let access = &function.accesses[index as usize];
                let record =
                    Some(self.program.profile.record(access.site)).filter(|record| !record.has_seen_access());
                (vec![Kind::Word; access.words()], None, record)
            }
            op => unreachable!("{op:?} is no errand"),
        };
        let (task, results_at) =
            (Task::Errand(self.out.errands.len() as u32), self.room_for_results(kinds.len()));
        self.out.errands.push(Errand {
            value,
            arguments: function.inputs(value).count() as u32,
            results: kinds.len() as u32,
            results_at,
            unseen,
        });
        self.out.staging.push((places, self.start));
        let id = match helper {
            Some(helper) if helper.is_pure() => {
                let id = self.out.graph.add(task, Class::None, &values, &[]);
                self.out.graph[id].is_invariant = self.out.graph.are_invariant(&values);
                id
            }
            _ => {
                let mut after = if helper.is_none_or(|helper| helper.reaches_memory()) {
                    self.memory.before_any_store()
                } else {
                    Vec::new()
                };
                for register in
                    helper.map(|helper| helper.registers().1).iter().flat_map(|written| written.iter())
                {
                    for chunk in 0..self.chunks_of(register) {
                        after.extend(self.readers.remove(&self.home(register, chunk)));
                    }
                }
                self.fence(task, &values, &after)
            }
        };
        let is_uniform = function[value].is_uniform;
        let result = |(at, kind)| {
            if kind == Kind::Bit {
                self.bit_result(id, at, is_uniform)
            } else {
                self.word_result(id, at, is_uniform)
            }
        };
        self.results = (results_at..).step_by(STAGED_BYTES as usize).zip(kinds).map(result).collect();
    }
}
