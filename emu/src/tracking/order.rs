//! The happens-before order of operations, kept with vector clocks.
//!
//! Each timeline counts its operations in its own entry of the clocks, called a track. The host's threads
//! share one clock, because the locks and joins between them cannot be seen.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use super::{Tracked, Tracker};
use crate::unpoisoned;

/// A vector clock. For each track, it has the time of the last operation that is known to come before.
#[derive(Debug, Clone, Default)]
pub struct Clock(Arc<Vec<u64>>);

impl Clock {
    pub(super) fn at(&self, track: usize) -> u64 {
        self.0.get(track).copied().unwrap_or(0)
    }

    fn raise(&mut self, track: usize, time: u64) {
        if time > self.at(track) {
            let times = Arc::make_mut(&mut self.0);
            times.resize(times.len().max(track + 1), 0);
            times[track] = time;
        }
    }

    fn join(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(track, &time)| self.raise(track, time));
    }
}

#[derive(Default)]
pub(super) struct Order {
    /// All that the host has waited for.
    host: Clock,
    /// The host's clock when each unfinished operation was submitted, oldest first.
    pending: BTreeMap<u64, Clock>,
    tickets: u64,
    /// For each track, the allocations that remember its operations, with their times.
    remembered: Vec<VecDeque<(u64, Weak<Tracked>)>>,
    /// The tracks of dropped timelines, with their last times. They can be reused.
    vacant: Vec<(usize, u64)>,
}

/// A stream, or a branch of a graph. Call its methods when its work runs, and not when the work is submitted.
pub struct Timeline {
    pub(super) tracker: Arc<Tracker>,
    pub(super) name: Arc<str>,
    pub(super) track: usize,
    pub(super) clock: Arc<Mutex<Clock>>,
    /// Its clock when the host last waited for it.
    observed: Mutex<Clock>,
}

impl Tracker {
    /// A new timeline, which findings call by a name such as `stream 2`.
    pub fn timeline(self: &Arc<Self>, name: &str) -> Arc<Timeline> {
        let order = &mut *unpoisoned(self.order.lock());
        let track = match order.vacant.iter().position(|&(track, time)| order.host.at(track) >= time) {
            Some(position) => order.vacant.swap_remove(position).0,
            None => {
                order.remembered.push(VecDeque::new());
                order.remembered.len() - 1
            }
        };
        let (clock, observed) = (Arc::new(Mutex::new(order.host.clone())), Mutex::new(order.host.clone()));
        Arc::new(Timeline { tracker: self.clone(), name: name.into(), track, clock, observed })
    }

    /// Records that the host has waited for every operation in `clock`.
    pub fn observe(&self, clock: &Clock) {
        self.change_order(|order| order.host.join(clock));
    }

    /// Registers a new operation. Returns its ticket number and the host's clock, which the operation is
    /// ordered after.
    pub(super) fn admit(&self) -> (u64, Clock) {
        // The host may just have seen a flag that a kernel stored.
        drop(self.stores.write());
        let order = &mut *unpoisoned(self.order.lock());
        order.tickets += 1;
        (order.tickets, order.pending.entry(order.tickets).or_insert(order.host.clone()).clone())
    }

    pub(super) fn retire(&self, ticket: u64) {
        self.change_order(|order| drop(order.pending.remove(&ticket)));
    }

    pub(super) fn remember(&self, track: usize, time: u64, tracked: &Arc<Tracked>) {
        unpoisoned(self.order.lock()).remembered[track].push_back((time, Arc::downgrade(tracked)));
    }

    /// Applies a change, and then forgets the accesses that happen before every pending and future operation.
    fn change_order(&self, change: impl FnOnce(&mut Order)) {
        let mut order = unpoisoned(self.order.lock());
        change(&mut order);
        let floor = order.pending.values().next().unwrap_or(&order.host).clone();
        let mut past = Vec::new();
        for (track, remembered) in order.remembered.iter_mut().enumerate() {
            let count = remembered.partition_point(|&(time, _)| time <= floor.at(track));
            past.extend(remembered.drain(..count).filter_map(|(_, tracked)| tracked.upgrade()));
        }
        drop(order);
        past.iter().for_each(|tracked| tracked.state().history.forget(&floor));
    }
}

impl Timeline {
    /// Its current clock, which covers its operations so far and everything ordered before them.
    pub fn clock(&self) -> Clock {
        unpoisoned(self.clock.lock()).clone()
    }

    /// Orders its later operations after every operation in `clock`.
    pub fn follow(&self, clock: &Clock) {
        unpoisoned(self.clock.lock()).join(clock);
    }

    /// Orders its later operations after everything that the host has waited for by now.
    pub fn follow_host(&self) {
        let host = unpoisoned(self.tracker.order.lock()).host.clone();
        self.follow(&host);
    }

    /// Records that the host has waited for everything that has run on it.
    pub fn observe(&self) {
        if !self.is_observed() {
            let clock = self.clock();
            self.tracker.observe(&clock);
            *unpoisoned(self.observed.lock()) = clock;
        }
    }

    /// Whether nothing has happened on it since the host last waited for it.
    pub fn is_observed(&self) -> bool {
        let clock = self.clock();
        Arc::ptr_eq(&clock.0, &unpoisoned(self.observed.lock()).0)
    }

    /// Gives the time of an operation that starts now.
    pub(super) fn advance(&self, host: &Clock) -> u64 {
        let mut clock = unpoisoned(self.clock.lock());
        clock.join(host);
        let time = clock.at(self.track) + 1;
        clock.raise(self.track, time);
        time
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let time = self.clock().at(self.track);
        unpoisoned(self.tracker.order.lock()).vacant.push((self.track, time));
    }
}
