//! Delays and removes register writes, so that a register is only stored where the wave's state must have it.

use std::collections::BTreeMap;

use crate::{Ending, Exit, Function, Kind, Live, Node, Op, Register, RegisterSet, Value};

/// Chooses at most `room` vector registers to carry as IR values from one iteration of a loop to the next,
/// without storing them.
pub fn carry_round_loop(function: &mut Function, room: usize) {
    let (mut written, mut in_calls) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
    let mut is_read = vec![false; function.value_count()];
    for &value in function.order.iter().rev() {
        match function[value].op {
            Op::Set(register) => written.insert(register),
            Op::Call(index) => {
                let (reads, writes) = function.calls[index as usize].helper.registers();
                in_calls = in_calls | reads | writes;
            }
            _ => {}
        }
        // A value that is only read to preserve inactive lanes is not worth a host register.
        let only_kept = (function[value].op == Op::Select).then_some(2);
        let inputs = function.inputs(value).enumerate().filter(|(position, _)| Some(*position) != only_kept);
        inputs.for_each(|(_, input)| is_read[input.index()] = true);
    }
    let candidates = function.order.iter().filter_map(|&value| match function[value].op {
        Op::Get(register @ Register::Vector(_))
            if is_read[value.index()] && (written - in_calls).contains(register) =>
        {
            Some((register, value))
        }
        _ => None,
    });
    let carried = Vec::from_iter(candidates.take(if function.is_loop() { room } else { 0 }));
    // Move their reads to the start, since they have their values from the start of an iteration.
    function.order.retain(|value| carried.iter().all(|(_, first)| first != value));
    function.order.splice(0..0, carried.iter().map(|&(_, first)| first));
    function.carried = carried;
}

struct Sinker<'a> {
    function: &'a mut Function,
    /// The registers whose values have not been stored.
    pending: BTreeMap<Register, Value>,
    carried: RegisterSet,
}

/// Moves each write down to the next exit, checkpoint or helper that needs it, and drops those that none
/// does. `live` says what is read after an exit.
///
/// A register that is only read after an exit is written when that exit is taken. So are the carried
/// registers.
pub fn sink_writes(
    function: &mut Function,
    live: impl Fn(&Exit) -> Live,
    live_at_start: impl Fn(usize) -> Live,
) {
    let order = std::mem::take(&mut function.order);
    let carried = function.carried.iter().map(|&(register, _)| register).collect();
    let pending = function.carried.iter().copied().collect();
    let mut sinker = Sinker { function, pending, carried };
    for (position, &value) in order.iter().enumerate() {
        match sinker.function[value].op {
            Op::Set(register) => {
                sinker.pending.insert(register, sinker.function[value].arguments[0]);
                continue;
            }
            Op::Call(index) => {
                let (reads, writes) = sinker.function.calls[index as usize].helper.registers();
                (reads | writes).iter().for_each(|register| sinker.store(register, None));
            }
            Op::Exit(index) | Op::Checkpoint(index) => {
                let exit = &sinker.function.exits[index as usize];
                let next = order[position + 1..].iter().find_map(|&later| match sinker.function[later].op {
                    Op::Start(start) => Some(live_at_start(start as usize)),
                    Op::Exit(other) => Some(match &sinker.function.exits[other as usize] {
                        Exit { ending: Ending::Repeat, .. } => live_at_start(0),
                        other if sinker.function.constant(sinker.function[later].arguments[0]) == Some(1) => {
                            live(other)
                        }
                        _ => Live::ALL,
                    }),
                    _ => None,
                });
                let (behind, ahead) = match exit.ending {
                    Ending::WrongGuess => (live_at_start(exit.steps as usize), None),
                    Ending::Repeat => (live_at_start(0), None),
                    _ => (live(exit), next),
                };
                sinker.leave(index as usize, behind, ahead);
            }
            _ => {}
        }
        sinker.function.order.push(value);
    }
}

impl Sinker<'_> {
    /// Stores a register's pending value, or `instead`.
    fn store(&mut self, register: Register, instead: Option<Value>) {
        if let Some(value) = self.pending.remove(&register) {
            let set = self.function.add(Node::new(
                Op::Set(register),
                Kind::Nothing,
                true,
                &[instead.unwrap_or(value)],
            ));
            self.function.order.push(set);
        }
    }

    /// Does the pending writes that an exit needs. `behind` is what is live if the exit is taken, and `ahead`
    /// what is live if it is not, where code follows it.
    fn leave(&mut self, index: usize, behind: Live, ahead: Option<Live>) {
        let exec = self.function.exits[index].exec;
        let is_full = self.function.constant(exec) == Some(1);
        let is_needed = |live: Live, register| {
            live.active.contains(register) || !is_full && live.inactive.contains(register)
        };
        for (register, value) in self.pending.clone() {
            let node = self.function[value];
            // Where the inactive lanes are dead, they need not be kept.
            let without_dead_lanes = |live: Live| {
                let is_merge = node.op == Op::Select
                    && node.arguments[0] == exec
                    && matches!(register, Register::Vector(_));
                if is_merge && !live.inactive.contains(register) { node.arguments[1] } else { value }
            };
            let is_repeat = self.function.exits[index].ending == Ending::Repeat;
            match (is_needed(behind, register), self.carried.contains(register)) {
                (false, true) if is_repeat => self.function.exits[index].writes.push((register, value)),
                (false, _) => {}
                (true, false) if ahead.is_none_or(|ahead| is_needed(ahead, register)) => {
                    self.store(register, Some(without_dead_lanes(behind | ahead.unwrap_or(Live::NONE))));
                }
                (true, _) => self.function.exits[index].writes.push((register, without_dead_lanes(behind))),
            }
        }
    }
}
