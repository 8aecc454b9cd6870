//! Every path through one function.

use std::collections::{BTreeMap, BTreeSet};

use isakit_hsaco::DescriptorField;
use isakit_isa::amd::Flow;

use super::{Finding, Step, Tracker, hazards};
use crate::{Exit, Function};

/// The hazards that come into a function from others.
#[derive(Clone, Copy)]
pub(super) struct Borders<'a> {
    /// The hazards that its callers leave open.
    pub entry: Option<&'a hazards::State>,
    /// The hazards that are open when the function at an address returns, given those that are open at the
    /// call.
    pub callees: &'a dyn Fn(u64, &hazards::State) -> Option<hazards::State>,
}

impl Borders<'_> {
    pub const NONE: Self = Self { entry: None, callees: &|_, _| None };
}

#[derive(Default)]
pub(super) struct Outcome {
    pub findings: Vec<Finding>,
    /// The hazards that are open at each call of another function or jump to one, with that function's
    /// address.
    pub departures: Vec<(u64, hazards::State)>,
    /// The hazards that are open when execution is back in the caller.
    pub exit: hazards::State,
}

#[derive(Debug)]
pub(super) struct Paths<'a> {
    pub function: &'a Function,
    steps: Vec<Step>,
}

impl<'a> Paths<'a> {
    pub fn new(function: &'a Function) -> Self {
        let steps = function.instructions().iter().map(|placed| Step::new(&function.rules, placed));
        Self { function, steps: steps.collect() }
    }

    /// `before` is given the position of each instruction, and all that may be pending there.
    pub fn follow(&self, borders: Borders<'_>, mut before: impl FnMut(usize, &Tracker)) -> Outcome {
        let mut outcome = Outcome::default();
        for (block, mut tracker) in self.entries(borders).into_iter().enumerate() {
            self.run(block, borders, &mut tracker, &mut outcome, &mut before);
        }
        outcome
    }

    /// Those of a caller's hazards that are still open when the function returns. Paths through a further call
    /// are not followed.
    pub fn outlasting(&self, at_call: &hazards::State) -> hazards::State {
        let (function, mut exit) = (self.function, hazards::State::default());
        let mut entries = BTreeMap::from([(0, at_call.only_open())]);
        let mut open = BTreeSet::from([0]);
        while let Some(number) = open.pop_first() {
            let (Some(block), mut state) = (function.blocks().get(number), entries[&number].clone()) else {
                break;
            };
            let survives = block.instructions.clone().all(|position| {
                let placed = &function.instructions()[position];
                state.age(&function.rules, &self.steps[position], &mut Vec::new());
                match placed.instruction.flow() {
                    Flow::Call if !function.is_local_call(placed) => false,
                    flow => flow != Flow::Trap && state.has_open(),
                }
            });
            if !survives {
                continue;
            }
            if block.exit == Exit::Return {
                exit.join(&state);
            }
            open.extend(
                block.successors.iter().filter(|&&next| entries.entry(next).or_default().join(&state)),
            );
        }
        exit
    }

    /// The state at the start of each block: all that may be pending on any path to there.
    fn entries(&self, borders: Borders<'_>) -> Vec<Tracker> {
        let (function, blocks) = (self.function, self.function.blocks());
        let spreads = |field: DescriptorField| {
            field.exists_on(&function.rules.target)
                && function.descriptor().is_some_and(|it| it.enabled(field))
        };
        let spans_units =
            spreads(DescriptorField::WorkgroupProcessorMode) || spreads(DescriptorField::TgSplit);
        let mut entries = vec![Tracker::new(spans_units); blocks.len()];
        if blocks.iter().any(|block| block.is_reachable && block.exit == Exit::Return) {
            entries[0].enter_function(&function.rules);
        }
        if let (Some(first), Some(open)) = (entries.first_mut(), borders.entry) {
            first.hazards.join(open);
        }
        let mut open = BTreeSet::from_iter(0..blocks.len());
        while let Some(block) = open.pop_first() {
            let mut tracker = entries[block].clone();
            self.run(block, borders, &mut tracker, &mut Outcome::default(), |_, _| ());
            for &successor in &blocks[block].successors {
                // Dead code must not cause findings in live code.
                let may_run = blocks[block].is_reachable || !blocks[successor].is_reachable;
                if may_run && entries[successor].join(&tracker) {
                    open.insert(successor);
                }
            }
        }
        entries
    }

    fn run(
        &self,
        block: usize,
        borders: Borders<'_>,
        tracker: &mut Tracker,
        outcome: &mut Outcome,
        mut before: impl FnMut(usize, &Tracker),
    ) {
        let (function, rules) = (self.function, &*self.function.rules);
        let block = &function.blocks()[block];
        for position in block.instructions.clone() {
            let placed = &function.instructions()[position];
            before(position, tracker);
            tracker.advance(rules, &self.steps[position], &mut outcome.findings);
            match placed.instruction.flow() {
                Flow::Call if !function.is_local_call(placed) => {
                    let callee = placed.target.filter(|_| block.is_reachable);
                    outcome.departures.extend(callee.map(|address| (address, tracker.hazards.clone())));
                    let open = placed.target.and_then(|address| (borders.callees)(address, &tracker.hazards));
                    tracker.return_from_call(rules, open.as_ref());
                }
                // Compilers put unrelated code after a trap that does not come back.
                Flow::Trap => tracker.forget(),
                _ if block.exit == Exit::Return && position + 1 == block.instructions.end => {
                    tracker.leave_function(rules, placed.address, &mut outcome.findings);
                }
                _ => {}
            }
        }
        match block.exit {
            Exit::Return if block.is_reachable => _ = outcome.exit.join(&tracker.hazards),
            // After a tail call, the other function returns in place of this one.
            Exit::Leaves(address) if block.is_reachable => {
                let mut later = tracker.hazards.clone();
                later.return_from_call(rules, (borders.callees)(address, &tracker.hazards).as_ref());
                outcome.exit.join(&later);
                outcome.departures.push((address, tracker.hazards.clone()));
            }
            _ => {}
        }
    }
}
