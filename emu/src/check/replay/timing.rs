//! Checks waits and hazards, and follows pointers to variables.
//!
//! If lanes are ignored, all three depend only on the path that a wave takes. So each state that a wave can
//! be in gets a number, and a block is analyzed only once for each state in which waves enter it.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use isakit_analysis::lint::Tracker;
use isakit_emu_ir::Space;
use isakit_emu_jit::journal::Stretch;
use isakit_isa::amd::{Counter, Role, Wait};
use rustc_hash::FxHashMap;

use super::{Doubt, Verdict};
use crate::check::variables::{Pointer, Variables};
use crate::check::waits::counts_lds;
use crate::launch::Dispatch;
use crate::observe::{Description, Effects, Use};
use crate::touch::Part;
use crate::wave::scalar;

/// A kernel that has more states than this is left to the next pass.
const MAX_STATES: usize = 1 << 14;

/// A position in [`Timing::states`]. A wave starts in state 0.
pub(super) type StateId = u32;

/// Blocks that run one after another.
pub(super) struct Path {
    stretches: Box<[Stretch]>,
    /// A small cache that maps a wave's state before the path to its state after it.
    recent: [(StateId, StateId); 8],
}

impl Path {
    pub fn new(stretches: Box<[Stretch]>) -> Self {
        Self { stretches, recent: [(StateId::MAX, 0); _] }
    }
}

/// What an outstanding operation has yet to do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Duty {
    /// Write a register. A later load that shares one of the `write_queues` completes after this one.
    Load { cell: usize, part: Part, write_queues: u8 },
    /// Access LDS, in order with the wave's other LDS accesses.
    Lds,
    /// Move data between LDS and global memory, in no order with the wave's other LDS accesses.
    Transfer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Outstanding {
    duty: Duty,
    counter: Counter,
    /// How many later operations are on its counter. It is `None` if the operation may complete out of order.
    age: Option<u8>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    hazards: Tracker,
    outstanding: Vec<Outstanding>,
    /// Whether the wave has signaled the barrier and not yet waited for it.
    has_signaled: bool,
    /// The registers that hold pointers into the code object, sorted by cell.
    pointers: Vec<(usize, Pointer)>,
}

struct Transition {
    next: StateId,
    /// For each access through a pointer to a variable: the instruction's address, and the offset in the code
    /// object at which the variable ends.
    ends: Vec<(u64, u64)>,
}

pub(super) struct Timing<'a> {
    dispatch: &'a Dispatch,
    states: Vec<Rc<State>>,
    ids: FxHashMap<Rc<State>, StateId>,
    transitions: FxHashMap<(StateId, Stretch), Transition>,
    /// By address and MODE.
    instructions: FxHashMap<(u64, u32), Instruction>,
    variables: Variables,
}

struct Instruction {
    description: Description,
    may_reach_lds: bool,
}

impl<'a> Timing<'a> {
    pub fn new(dispatch: &'a Dispatch) -> Self {
        let (outstanding, pointers, transitions, instructions, variables) = Default::default();
        let start =
            Rc::new(State { hazards: Tracker::new(false), outstanding, has_signaled: false, pointers });
        let ids = FxHashMap::from_iter([(start.clone(), 0)]);
        Self { dispatch, states: vec![start], ids, transitions, instructions, variables }
    }

    /// The state that a wave is in after a path.
    #[inline(always)]
    pub fn after(&mut self, state: StateId, path: &mut Path) -> Verdict<StateId> {
        let recent = &mut path.recent[state as usize % path.recent.len()];
        if recent.0 != state {
            let mut stretches = path.stretches.iter();
            *recent = (
                state,
                stretches.try_fold(state, |state, &stretch| Ok(self.transition(state, stretch)?.next))?,
            );
        }
        Ok(recent.1)
    }

    /// The end of the variable that an access on a path goes to, as an offset in the code object. `access` is
    /// the instruction's address. Returns `u64::MAX` if the access is not through a pointer to a variable.
    pub fn end_of_variable(&mut self, mut state: StateId, path: &Path, access: u64) -> Verdict<u64> {
        for &stretch in &path.stretches {
            let Transition { next, ends } = self.transition(state, stretch)?;
            if let Some(&(_, end)) = ends.iter().find(|&&(address, _)| address == access) {
                return Ok(end);
            }
            state = *next;
        }
        Ok(u64::MAX)
    }

    #[inline(never)]
    fn transition(&mut self, from: StateId, stretch: Stretch) -> Verdict<&Transition> {
        let vacant = match self.transitions.entry((from, stretch)) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let (listing, object) = (self.dispatch.program.listing(), &self.dispatch.kernel.object);
        let (mut state, mut ends) = (State::clone(&self.states[from as usize]), Vec::new());
        let (mut address, mut mode, mut hazards) = (stretch.address, stretch.mode, Vec::new());
        for _ in 0..stretch.length {
            let Instruction { description, may_reach_lds } =
                self.instructions.entry((address, mode)).or_insert_with(|| {
                    let (description, function) = listing.describe(address, mode);
                    let may_reach_lds = function
                        .accesses
                        .iter()
                        .any(|access| matches!(access.space, Space::Lds | Space::Flat));
                    Instruction { description, may_reach_lds }
                });
            let effects = &description.effects;
            if let Some((rules, timing)) = listing.rules().zip(description.timing.as_ref()) {
                state.hazards.advance_hazards(rules, timing, &mut hazards);
            }
            state.follow_counters(effects, *may_reach_lds)?;
            let through = state.only(effects.reads.iter().filter(|register| register.role == Role::Address));
            ends.extend(through.and_then(|pointer| pointer.end(object)).map(|end| (address, end)));
            let source = state.only(effects.reads.iter());
            state.write(
                effects,
                self.variables.result(effects, source, |_, _| Some(Pointer::Unknown), object),
            );
            (address, mode) = (effects.end(), description.next_mode.unwrap_or(mode));
        }
        if hazards.iter().any(|hazard| hazard.is_certain) || self.states.len() == MAX_STATES {
            return Err(Doubt);
        }
        let next = *self.ids.entry(Rc::new(state)).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() as StateId - 1
        });
        Ok(vacant.insert(Transition { next, ends }))
    }
}

impl State {
    fn has(&self, duty: Duty) -> bool {
        self.outstanding.iter().any(|operation| operation.duty == duty)
    }

    fn follow_counters(&mut self, effects: &Effects, may_reach_lds: bool) -> Verdict {
        for &Wait { counter, count, .. } in &effects.waits {
            self.outstanding.retain(|own| own.counter != counter || u32::from(own.age.unwrap_or(0)) < count);
        }
        let counters = || effects.raises.iter().map(|raise| raise.counter);
        let is_transfer = may_reach_lds && !effects.raises.is_empty() && !counters().any(counts_lds);
        if self.outstanding.iter().any(|operation| operation.is_needed_by(effects))
            || may_reach_lds && (self.has_signaled || !is_transfer && self.has(Duty::Transfer))
        {
            return Err(Doubt);
        }
        self.follow_barrier(effects)?;
        for (raise, limit) in effects.raises.iter().zip(effects.counter_limits) {
            let (counter, age) = (raise.counter, raise.in_order.then_some(0));
            let in_queue = |operation: &Outstanding| {
                operation.counter == counter && operation.age.is_some() == raise.in_order
            };
            for age in
                self.outstanding.iter_mut().filter(|own| in_queue(own)).filter_map(|own| own.age.as_mut())
            {
                *age = age.saturating_add(1);
            }
            let loads = effects.writes.iter().map(|register| Duty::Load {
                cell: register.cell(),
                part: register.part,
                write_queues: effects.write_queues,
            });
            let in_lds = if is_transfer {
                Some(Duty::Transfer)
            } else {
                (may_reach_lds && counts_lds(counter)).then_some(Duty::Lds)
            };
            let duties = Vec::from_iter(loads.chain(in_lds));
            // Once the newest operation with a duty is complete, so are the others of its queue.
            let is_complete = |own: &Outstanding| own.age.zip(limit).is_some_and(|(age, limit)| age >= limit);
            self.outstanding
                .retain(|own| !(in_queue(own) && (duties.contains(&own.duty) || is_complete(own))));
            self.outstanding.extend(duties.into_iter().map(|duty| Outstanding { duty, counter, age }));
        }
        Ok(())
    }

    /// LDS is checked from one barrier to the next, so this fails if an LDS access is outstanding at a
    /// barrier. It also fails on unpaired signals and waits, and on any barrier but the workgroup's.
    fn follow_barrier(&mut self, effects: &Effects) -> Verdict {
        let is_unsettled = self.has_signaled || self.has(Duty::Lds) || self.has(Duty::Transfer);
        self.has_signaled |= effects.signals_barrier;
        // A wave that has waited at the barrier has the SCC that its signal gave.
        let is_signal = |duty| matches!(duty, Duty::Load { cell, .. } if cell == usize::from(scalar::SCC));
        self.outstanding.retain(|own| !(effects.awaits_barrier && is_signal(own.duty)));
        let is_unpaired = effects.awaits_barrier && !std::mem::take(&mut self.has_signaled);
        if effects.signals_barrier && is_unsettled || is_unpaired || effects.meeting.is_some() {
            Err(Doubt)
        } else {
            Ok(())
        }
    }

    /// The pointer that one of `registers` holds. If several hold one, it is `None`, or `Unknown` if one of
    /// them is.
    fn only<'u>(&self, registers: impl Iterator<Item = &'u Use>) -> Option<Pointer> {
        let of = |register: &Use| self.pointers.iter().find(|(cell, _)| *cell == register.cell());
        match Vec::from_iter(registers.filter_map(of).map(|&(_, pointer)| pointer))[..] {
            [only] => Some(only),
            ref all => all.contains(&Pointer::Unknown).then_some(Pointer::Unknown),
        }
    }

    fn write(&mut self, effects: &Effects, result: Option<Pointer>) {
        self.pointers.retain(|&(cell, _)| effects.writes.iter().all(|register| register.cell() != cell));
        self.pointers.extend(effects.writes.first().map(|register| register.cell()).zip(result));
        self.pointers.sort_unstable_by_key(|&(cell, _)| cell);
    }
}

impl Outstanding {
    fn is_needed_by(&self, effects: &Effects) -> bool {
        let Duty::Load { cell, part, write_queues } = self.duty else { return false };
        let meets = |register: &Use| {
            register.cell() == cell
                && (part == register.part || part == Part::Whole || register.part == Part::Whole)
        };
        effects.reads.iter().any(meets)
            || write_queues & effects.write_queues == 0 && effects.writes.iter().any(meets)
    }
}
