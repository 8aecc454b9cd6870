//! The accesses that a wave has issued and not yet waited for.
//!
//! The emulator carries out an access at once, but on a GPU it may happen at any time up to its wait. So a
//! barrier does not order one that is outstanding there, and an atomic does not publish one.

use std::collections::VecDeque;
use std::ops::Range;

use super::conflict::noun;
use super::order::{Clock, SegmentId};
use super::races::{Local, Races};
use super::shadow::Stamp;
use super::waits::{Ticket, Waits};
use super::{Event, FindingKind, Findings, Rule};
use crate::group::Group;
use crate::memory::Area;
use crate::observe::Effects;
use crate::simd::{LANES, set_bits};
use crate::touch::{Direction, Touch};

/// A limit on the touches that are kept. It is more than all counters together can hold, so only accesses
/// that complete out of order reach it.
const MAX_OUTSTANDING: usize = 1024;

/// An access that other waves may conflict with.
struct Operation {
    ticket: Ticket,
    touch: Touch,
    stamp: Stamp,
    /// The segment that it gets for itself once it outlasts the segment in its stamp, or 0 until then.
    own: SegmentId,
}

/// The LDS side of a move between LDS and global memory, which keeps no order with other accesses to LDS.
struct Transfer {
    ticket: Ticket,
    touch: Touch,
    span: Range<u64>,
    address: u64,
}

#[derive(Default)]
pub(super) struct Pending {
    /// Oldest first. Some may be complete.
    in_lds: VecDeque<Operation>,
    stores: VecDeque<Operation>,
    transfers: Vec<Transfer>,
}

fn bytes(touch: &Touch, lane: usize) -> Range<u64> {
    touch.offset(lane)..touch.offset(lane) + u64::from(touch.bytes)
}

fn span(touch: &Touch) -> Range<u64> {
    let lanes = set_bits(touch.lanes.into()).map(|lane| bytes(touch, lane));
    lanes.reduce(|all, own| all.start.min(own.start)..all.end.max(own.end)).unwrap_or_default()
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Operation {
    fn own_segment(&mut self, (races, local): (&mut Races, &mut Local), group: &Group<'_>) -> usize {
        if self.own == 0 {
            self.own = races.set_apart(local, &self.touch, self.stamp, group);
        }
        self.own as usize
    }
}

impl Pending {
    pub fn reset(&mut self) {
        self.in_lds.clear();
        self.stores.clear();
        self.transfers.clear();
    }

    /// Records an access that has just been put on its counters. Call it before race detection sees the
    /// access.
    #[inline(always)]
    pub fn add(
        &mut self,
        waits: &Waits,
        (races, local): (&mut Races, &mut Local),
        clock: &mut Clock,
        effects: &Effects,
        group: &Group<'_>,
    ) {
        let log = group.log.as_deref().unwrap_or_default();
        let is_change = |touch: &Touch| touch.direction != Direction::Read;
        // On most generations an atomic store is a plain store, so a store by a single lane may be setting a
        // flag.
        let may_publish = |touch: &Touch| {
            is_change(touch)
                && matches!(touch.area, Area::Global(_))
                && (effects.is_atomic(touch) && touch.lanes != 0 || touch.lanes.is_power_of_two())
        };
        if !self.stores.is_empty() && log.iter().any(may_publish) {
            self.stores.retain(|store| waits.is_outstanding(store.ticket));
            let next = races.order.present(clock) + 1;
            for store in &mut self.stores {
                let own = store.own_segment((races, local), group);
                races.order.segments[own].published_from = next;
            }
        }
        for touch in log.iter().filter(|touch| touch.lanes != 0) {
            let list = match touch.area {
                Area::Lds if !effects.polls => &mut self.in_lds,
                Area::Global(_) if is_change(touch) && !effects.is_atomic(touch) => &mut self.stores,
                _ => continue,
            };
            if races.covers(touch.area, group.memory) {
                while list
                    .front()
                    .is_some_and(|old| !waits.is_outstanding(old.ticket) || list.len() == MAX_OUTSTANDING)
                {
                    list.pop_front();
                }
                let (ticket, stamp) =
                    (waits.last_ticket(effects, touch.area), races.stamp(clock, effects, touch));
                list.push_back(Operation { ticket, touch: touch.clone(), stamp, own: 0 });
            }
        }
    }

    /// Call after a wave has signaled a barrier. What it has outstanding then counts as coming after that.
    pub fn cross_barrier(
        &mut self,
        waits: &Waits,
        (races, local): (&mut Races, &mut Local),
        clock: &Clock,
        group: &Group<'_>,
    ) {
        // The waves of one compute unit see one another's stores in the order of their issue.
        let stores = races.spans_units.then_some(&mut self.stores);
        for list in [&mut self.in_lds].into_iter().chain(stores) {
            list.retain(|operation| waits.is_outstanding(operation.ticket));
            for operation in list {
                let own = operation.own_segment((races, local), group);
                races.order.segments[own].signals = clock.now.signals;
                if operation.touch.area == Area::Lds && operation.touch.direction != Direction::Read {
                    local.note_change(clock.now.signals);
                }
            }
        }
    }

    /// Checks an access that has just been put on its counters against the wave's own outstanding transfers.
    #[inline(always)]
    pub fn check_transfers(
        &mut self,
        waits: &Waits,
        effects: &Effects,
        log: &[Touch],
        event: Event,
        findings: &mut Findings<'_>,
    ) {
        for touch in log.iter().filter(|touch| touch.area == Area::Lds && touch.lanes != 0) {
            let ticket = waits.last_ticket(effects, Area::Lds);
            self.transfers.retain(|transfer| waits.is_outstanding(transfer.ticket));
            if waits.is_outstanding(ticket) && !ticket.counts_lds() {
                let (span, address) = (span(touch), effects.address);
                self.transfers.drain(..self.transfers.len().saturating_sub(MAX_OUTSTANDING));
                self.transfers.push(Transfer { ticket, touch: touch.clone(), span, address });
            } else if !self.transfers.is_empty() {
                self.check_touch(waits, touch, event, findings);
            }
        }
    }

    #[inline(never)]
    fn check_touch(&self, waits: &Waits, touch: &Touch, event: Event, findings: &mut Findings<'_>) {
        let whole = span(touch);
        // The youngest needs the strictest wait.
        for transfer in self.transfers.iter().rev().filter(|transfer| overlap(&transfer.span, &whole)) {
            let meets = |&lane: &usize| {
                let mut others = set_bits(transfer.touch.lanes.into());
                others.any(|other| overlap(&bytes(touch, lane), &bytes(&transfer.touch, other)))
            };
            let is_load = transfer.touch.direction != Direction::Read;
            let can_conflict = is_load || touch.direction != Direction::Read;
            let Some(lane) = set_bits(touch.lanes.into()).filter(|_| can_conflict).find(meets) else {
                continue;
            };
            let earlier = Event { address: transfer.address, ..event };
            let event = event.in_lanes(1 << (touch.half * LANES + lane));
            return findings.add(Rule::new(FindingKind::MissingWait, "pending-lds-load"), event, Some(earlier), || {
                format!(
                    "{} at offset {} of LDS while the wave's own {} it is outstanding; it needs a wait for {}",
                    noun(touch.direction),
                    touch.offset(lane),
                    if is_load { "load to" } else { "store from" },
                    waits.wait_for(transfer.ticket)
                )
            });
        }
    }
}
