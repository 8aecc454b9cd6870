//! Finds missing wait states on the path that each wave takes, by the rules of `isakit lint`.
//!
//! Hazards do not depend on data. So a block is analyzed only once for each state in which waves enter it.

use isakit_analysis::lint::{self, Tracker};
use rustc_hash::FxHashMap;

use super::{Event, FindingKind, Findings, Rule};
use crate::observe::Step;

/// Beyond this many states, a block that ends in a new one passes no hazard on to the next.
const MAX_STATES: usize = 1 << 16;

/// A position in [`Hazards::states`]. A wave starts in state 0.
pub(super) type StateId = u32;

pub(super) struct Hazards {
    states: Vec<Tracker>,
    ids: FxHashMap<Tracker, StateId>,
    /// By the state and the serial number of a block's first instruction: the next state, and what is found.
    transitions: FxHashMap<(StateId, usize), (StateId, Vec<lint::Finding>)>,
}

impl Default for Hazards {
    fn default() -> Self {
        let start = Tracker::new(false);
        Self {
            ids: FxHashMap::from_iter([(start.clone(), 0)]),
            states: vec![start],
            transitions: Default::default(),
        }
    }
}

impl Hazards {
    /// Advances a wave's state through a block, and reports the hazards in it. `wave` names the wave in
    /// findings.
    #[inline]
    pub fn run(&mut self, state: &mut StateId, block: &[Step], wave: Event, findings: &mut Findings<'_>) {
        let Some(first) = block.first() else { return };
        let (next, found) = self.transitions.entry((*state, first.effects.serial)).or_insert_with(|| {
            let (mut tracker, mut found) = (self.states[*state as usize].clone(), Vec::new());
            if let Some(rules) = findings.dispatch.program.listing().rules() {
                let steps = block.iter().filter_map(|step| step.timing.as_ref());
                steps.for_each(|step| tracker.advance_hazards(rules, step, &mut found));
            }
            found.retain(|hazard| hazard.is_certain || findings.dispatch.launch.strict);
            if self.states.len() < MAX_STATES && !self.ids.contains_key(&tracker) {
                self.ids.insert(tracker.clone(), self.states.len() as StateId);
                self.states.push(tracker.clone());
            }
            (self.ids.get(&tracker).copied().unwrap_or_default(), found)
        });
        *state = *next;
        for hazard in found {
            let rule =
                Rule { kind: FindingKind::Hazard, name: Some(hazard.rule), is_certain: hazard.is_certain };
            let at = |address| Event { address, ..wave };
            findings.clock += 1;
            findings.add(rule, at(hazard.consumer), hazard.producer.map(at), || {
                format!("{}; put `{}` before it", hazard.message, hazard.fix.join("; "))
            });
        }
    }
}
