//! Collects findings: merges repeats, applies the launch's filter, and passes each new one to the listener.

use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Finding, FindingKind};
use crate::launch::Dispatch;
use crate::unpoisoned;

/// One execution of an instruction, as raw numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Event {
    pub group: u64,
    pub wave: u32,
    pub lane: Option<u32>,
    pub address: u64,
}

impl Event {
    /// The same, in the lowest of `lanes`.
    pub fn in_lanes(self, lanes: u64) -> Self {
        Self { lane: (lanes != 0).then(|| lanes.trailing_zeros()), ..self }
    }
}

/// What a finding says was broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub kind: FindingKind,
    pub name: Option<&'static str>,
    pub is_certain: bool,
}

impl Rule {
    pub const fn new(kind: FindingKind, name: &'static str) -> Self {
        Self { kind, name: Some(name), is_certain: true }
    }

    /// A rule that correct code may break too, so that only a strict check reports it.
    pub const fn strict(kind: FindingKind, name: &'static str) -> Self {
        Self { kind, name: Some(name), is_certain: false }
    }
}

impl From<FindingKind> for Rule {
    fn from(kind: FindingKind) -> Self {
        Self { kind, name: None, is_certain: true }
    }
}

/// Findings with the same rule and the same instructions are merged.
type Key = (Rule, u64, u64);

/// The findings that the listener has been given, so that a restarted launch does not report them twice.
#[derive(Default)]
pub(crate) struct Announced(Mutex<FxHashSet<Key>>);

pub(super) struct Findings<'a> {
    pub dispatch: &'a Dispatch,
    pub all: Vec<Finding>,
    /// For each finding: its index in `all` unless it is suppressed, and the `clock` when it was last
    /// counted.
    known: FxHashMap<Key, (Option<usize>, u64)>,
    /// Counts the instructions that have run.
    pub clock: u64,
    /// If it is `None`, the listener is never called.
    announced: Option<&'a Announced>,
}

impl<'a> Findings<'a> {
    pub fn new(dispatch: &'a Dispatch, announced: Option<&'a Announced>) -> Self {
        Self { dispatch, all: Vec::new(), known: FxHashMap::default(), clock: 0, announced }
    }

    /// Adds a finding, or counts a repeat. A race is the same whichever of its two instructions comes first.
    #[cold]
    pub fn add(
        &mut self,
        rule: impl Into<Rule>,
        event: Event,
        earlier: Option<Event>,
        message: impl FnOnce() -> String,
    ) {
        let (rule, launch) = (rule.into(), &self.dispatch.launch);
        if !(rule.is_certain || launch.strict) {
            return;
        }
        let is_pair = |other: &Event| rule.kind == FindingKind::Race || other.wave != event.wave;
        let other = earlier.filter(is_pair).map_or(event.address, |earlier| earlier.address);
        let key = (rule, event.address.min(other), event.address.max(other));
        if let Some((position, last)) = self.known.get_mut(&key) {
            let is_new = std::mem::replace(last, self.clock) != self.clock;
            return position.iter().for_each(|&position| self.all[position].count += u64::from(is_new));
        }
        let site = |event: Event| self.dispatch.site(event.group, event.wave, event.lane, event.address);
        let finding = Finding {
            kind: rule.kind,
            rule: rule.name,
            is_certain: rule.is_certain,
            message: message(),
            site: site(event),
            earlier: earlier.map(site),
            count: 1,
        };
        let is_reported = launch.filter.as_ref().is_none_or(|filter| finding.passes(filter));
        self.known.insert(key, (is_reported.then_some(self.all.len()), self.clock));
        if !is_reported {
            return;
        }
        if let (Some(listener), Some(Announced(announced))) = (&launch.on_finding, self.announced)
            && unpoisoned(announced.lock()).insert(key)
        {
            listener(&finding);
        }
        self.all.push(finding);
    }
}
