//! The state machine: instructions go in, and findings come out.

use isakit_isa::amd::Instruction;

use super::{Finding, hazards, waits};
use crate::rules::Sorted;
use crate::{Placed, RegisterSet, Rules};

/// An instruction, prepared for a [`Tracker`]. Making one takes far longer than using it, so keep it.
#[derive(Debug, Clone)]
pub struct Step {
    pub(super) address: u64,
    pub(super) instruction: Instruction,
    pub(super) sorted: Sorted,
    pub(super) counted: waits::Counted,
    pub(super) timed: hazards::Timed,
}

impl Step {
    /// Prepares an instruction of the target of `rules`.
    pub fn new(rules: &Rules, placed: &Placed) -> Self {
        let sorted = rules.sort(placed);
        let (counted, timed) =
            (waits::Counted::new(rules, placed, &sorted), hazards::Timed::new(rules, placed, &sorted));
        Self { address: placed.address, instruction: placed.instruction, sorted, counted, timed }
    }

    /// A bit for each queue that the instruction is in. The members of a queue write their registers in the
    /// order of their issue.
    pub fn write_queues(&self) -> u8 {
        self.counted.queues
    }
}

/// What one wave has under way: outstanding memory operations, and results that are not ready.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tracker {
    counters: waits::State,
    pub(super) hazards: hazards::State,
}

impl Tracker {
    /// A wave at its start. `spans_units` says whether its workgroup may run on several compute units, whose caches
    /// do not show one another's stores until those are complete.
    pub fn new(spans_units: bool) -> Self {
        Self { counters: waits::State::new(spans_units), hazards: hazards::State::default() }
    }

    /// Takes the next instruction, and adds its findings. Every call must have the rules that made its steps.
    pub fn advance(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        self.advance_waits(rules, step, findings);
        self.advance_hazards(rules, step, findings);
    }

    /// The part of [`advance`](Self::advance) that finds missing waits.
    pub fn advance_waits(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        self.counters.advance(rules, step, findings);
    }

    /// The part of [`advance`](Self::advance) that finds hazards.
    pub fn advance_hazards(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        self.hazards.advance(rules, step, findings);
    }

    /// Adds what is under way on another path to the same place, and tells whether any of that was new.
    pub fn join(&mut self, other: &Self) -> bool {
        self.counters.join(&other.counters) | self.hazards.join(&other.hazards)
    }

    pub(super) fn busy(&self) -> RegisterSet {
        RegisterSet::of(self.counters.spans().chain(self.hazards.spans()))
    }

    pub(super) fn enter_function(&mut self, rules: &Rules) {
        self.counters.enter_function(rules);
    }

    pub(super) fn leave_function(&mut self, rules: &Rules, address: u64, findings: &mut Vec<Finding>) {
        self.counters.leave_function(rules, address, findings);
    }

    pub(super) fn return_from_call(&mut self, rules: &Rules, callee: Option<&hazards::State>) {
        self.counters.return_from_call(rules);
        self.hazards.return_from_call(rules, callee);
    }

    pub(super) fn forget(&mut self) {
        *self = Self::new(self.counters.spans_units);
    }
}
