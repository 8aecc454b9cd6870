//! One launch, copy, fill, allocation or free, and its effect on tracked memory.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::undefined::{PAGE, Undefined, pieces};
use super::{Actor, Call, Clock, Execution, Inherited, Timeline, Tracked, Tracker, Usage, Who};
use crate::launch::Sites;
use crate::{MemoryKind, unpoisoned};

/// Work that the host has submitted to a timeline. Create it at submission, call its methods or launch it
/// when it runs, and drop it when it is done.
pub struct Operation {
    timeline: Arc<Timeline>,
    call: Option<Call>,
    ticket: u64,
    /// The host's clock at submission: everything that the host had waited for by then.
    host: Clock,
    actor: OnceLock<Arc<Actor>>,
}

impl Timeline {
    /// Creates an operation that `call` submits to this timeline now.
    pub fn operation(self: &Arc<Self>, call: Option<Call>) -> Operation {
        let (ticket, host) = self.tracker.admit();
        Operation { timeline: self.clone(), call, ticket, host, actor: OnceLock::new() }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        self.tracker().retire(self.ticket);
    }
}

impl Operation {
    /// Records a copy. Either side may be memory that the tracker does not know.
    pub fn copy(&self, to: u64, from: u64, size: u64) {
        let (source, target) = (self.reach(Usage::Read, from, size), self.reach(Usage::Write, to, size));
        let undefined = source.filter(|(source, range)| {
            source.state().undefined.as_ref().is_some_and(|all| all.first(range.clone()).is_some())
        });
        match (undefined, target) {
            (None, None) => {}
            (None, Some((target, range))) => target.state().define(range),
            (Some((source, from)), Some((target, to))) if target.state().undefined.is_some() => {
                copy_undefined(&source, from, &target, to.start);
            }
            (Some((source, range)), _) => self.tracker().report_copied_out(&self.who(), &source, range),
        }
    }

    /// Records a fill, or with [`Usage::Atomic`] a store that others may wait for.
    pub fn fill(&self, usage: Usage, to: u64, size: u64) {
        if let Some((target, range)) = self.reach(usage, to, size) {
            target.state().define(range);
        }
    }

    /// Records a wait for a value, once the value has arrived. Later operations are ordered after the one
    /// that stored it.
    pub fn await_value(&self, address: u64, size: u64) {
        self.reach(Usage::Poll, address, size);
    }

    /// Records an allocation in stream order. The memory may have been allocated and freed before.
    pub fn allocate(&self, address: u64) {
        let Some(tracked) = self.tracker().find(address) else { return };
        let mut state = tracked.state();
        if state.freed.take().is_some() {
            state.undefined = Some(Undefined::new(tracked.size()));
        }
        drop(state);
        self.reach(Usage::Allocation, address, tracked.size());
    }

    /// Records a free in stream order.
    pub fn free(&self, address: u64) {
        if let (Some((tracked, _)), Some(call)) = (self.reach(Usage::Free, address, u64::MAX), &self.call) {
            tracked.free(call.clone());
        }
    }

    pub(crate) fn tracker(&self) -> &Tracker {
        &self.timeline.tracker
    }

    /// Starts it, unless it has started.
    pub(crate) fn start(&self, sites: impl FnOnce() -> Option<Sites>) -> &Arc<Actor> {
        self.actor.get_or_init(|| {
            let Timeline { name, track, clock, .. } = &*self.timeline;
            Arc::new(Actor {
                track: *track,
                time: self.timeline.advance(&self.host),
                clock: clock.clone(),
                stream: Some(name.clone()),
                call: self.call.clone(),
                sites: sites(),
            })
        })
    }

    fn who(&self) -> Who {
        Who { actor: self.start(|| None).clone(), at: Execution::default() }
    }

    /// Records an access that no kernel makes, such as a copy's. Returns its allocation and its range of
    /// offsets there.
    fn reach(&self, usage: Usage, address: u64, size: u64) -> Option<(Arc<Tracked>, Range<u64>)> {
        let tracked = self.tracker().find(address)?;
        let start = address - tracked.range.start;
        let range = start..start.saturating_add(size).min(tracked.size());
        let synchronizes = matches!(usage, Usage::Poll | Usage::Atomic);
        let _turn = synchronizes.then(|| self.tracker().stores.write());
        self.access(&self.who(), &tracked, (usage, synchronizes), std::slice::from_ref(&range), |_| None);
        Some((tracked, range))
    }

    /// Whether a kernel's access that orders nothing would raise no finding here, and would read only defined bits.
    pub(crate) fn admits(&self, tracked: &Tracked, usage: Usage, ranges: &[Range<u64>]) -> bool {
        let (clock, state) = (self.timeline.clock(), tracked.state());
        let undefined = state.undefined.as_ref().filter(|_| usage != Usage::Write);
        // A stream's atomic store comes after its record, so it could still land in the middle of a write-back.
        let conflicts = |other, is_kernel: bool| {
            usage.conflicts(other, is_kernel) || other == Usage::Atomic && !is_kernel
        };
        state.freed.is_none()
            && undefined
                .is_none_or(|undefined| ranges.iter().all(|range| undefined.first(range.clone()).is_none()))
            && state.history.rivals(&clock, ranges, conflicts).is_empty()
    }

    /// Checks an access to `ranges` for use after free and for races with other operations, and records it.
    /// `synchronizes` marks an atomic access that can order operations. `lane_at` gives the lane that
    /// accesses an offset.
    pub(crate) fn access(
        &self,
        who: &Who,
        tracked: &Arc<Tracked>,
        (usage, synchronizes): (Usage, bool),
        ranges: &[Range<u64>],
        lane_at: impl Fn(u64) -> Option<u32>,
    ) {
        let (tracker, mut clock, mut state) = (self.tracker(), self.timeline.clock(), tracked.state());
        let in_lane = |offset| Who { at: Execution { lane: lane_at(offset), ..who.at }, ..who.clone() };
        if let (Some(freed), [first, ..]) = (state.freed.clone(), ranges) {
            drop(state);
            let address = tracked.range.start + first.start;
            return tracker.report_freed(&in_lane(first.start), usage, tracked, address, freed);
        }
        let conflicts = |other, is_kernel| usage.conflicts(other, is_kernel && who.is_kernel());
        if synchronizes {
            // The access may have read a flag, so order it after the operations that set that flag.
            let publishes = |other, is_kernel| {
                matches!(other, Usage::Write | Usage::Atomic | Usage::Swap) && !conflicts(other, is_kernel)
            };
            for writer in state.history.rivals(&clock, ranges, publishes) {
                let theirs = unpoisoned(writer.who.actor.clock.lock()).clone();
                self.timeline.follow(&theirs);
                clock = self.timeline.clock();
            }
        }
        let rivals = state.history.rivals(&clock, ranges, conflicts);
        let is_first = usage != Usage::Free && state.history.record(who, usage, ranges, tracked.size());
        drop(state);
        if is_first {
            tracker.remember(who.actor.track, who.actor.time, tracked);
        }
        rivals.iter().for_each(|rival| tracker.report_race(&in_lane(rival.offset), usage, tracked, rival));
        // The host may be polling this word without the tracker seeing that. Most GPU generations set a flag
        // with a plain store.
        let is_word = matches!(ranges, [range] if range.end - range.start <= 8);
        let is_flag =
            synchronizes && usage != Usage::Poll || usage == Usage::Write && is_word && who.is_kernel();
        let is_the_hosts = !matches!(tracked.kind, MemoryKind::Device | MemoryKind::Module);
        if is_flag && is_the_hosts {
            self.timeline.observe();
        }
    }
}

fn copy_undefined(source: &Tracked, from: Range<u64>, target: &Tracked, to: u64) {
    let moved = |offset: u64| offset.clamp(from.start, from.end) - from.start + to;
    let stored = source.state().inherited.as_ref().and_then(|inherited| inherited.stored.clone());
    let stored = stored.map(|(range, who)| (moved(range.start)..moved(range.end), who));
    let inherited =
        Inherited { source: source.source(), stored: stored.filter(|(range, _)| !range.is_empty()) };
    let mut bits = Vec::new();
    for (number, part) in pieces(from.clone(), PAGE) {
        let offset = number * PAGE + part.start as u64;
        bits.resize(part.len(), 0);
        source.state().undefined.iter().for_each(|undefined| undefined.read(offset, &mut bits));
        target.state().undefined.iter_mut().for_each(|undefined| undefined.write(moved(offset), &bits));
    }
    target.state().inherit(inherited);
}
