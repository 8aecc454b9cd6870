//! What a quick pass on [drafts](crate::memory::Drafts) has to tell the [tracker](crate::tracking). It does so only
//! once the pass has cleared the launch, since the tracker's records cannot be taken back.

use std::ops::Range;
use std::sync::Arc;

use super::footprint::LINE_BYTES;
use crate::launch::Dispatch;
use crate::tracking::{Execution, Operation, Tracked, Usage, Who};

/// One execution of a memory instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Visitor {
    /// The workgroup's number above [`Self::WAVE_BITS`], and the wave's below.
    pub wave: u64,
    pub address: u64,
}

impl Visitor {
    const WAVE_BITS: u32 = 5;

    #[inline(always)]
    pub fn new(group: u64, wave: u32, address: u64) -> Self {
        Self { wave: group << Self::WAVE_BITS | u64::from(wave), address }
    }
}

/// The launch's first read or first write of some adjacent bytes.
struct Visit {
    by: Visitor,
    start: u64,
    bytes: u32,
    writes: bool,
}

/// The visits to tracked memory.
#[derive(Default)]
pub(crate) struct Visits(Vec<Visit>);

impl Visits {
    /// Adds the bytes in `mask` of the line that starts at the address `line`.
    pub(super) fn add(&mut self, by: Visitor, writes: bool, line: u64, mut mask: u64) {
        while mask != 0 {
            let (first, bytes) = (mask.trailing_zeros(), (mask >> mask.trailing_zeros()).trailing_ones());
            let start = line + u64::from(first);
            match self.0.last_mut() {
                Some(last)
                    if (last.by, last.writes, last.addresses().end) == (by, writes, start)
                        && last.bytes < u32::MAX - LINE_BYTES as u32 =>
                {
                    last.bytes += bytes
                }
                _ => self.0.push(Visit { by, start, bytes, writes }),
            }
            mask &= u64::MAX.unbounded_shl(first + bytes);
        }
    }

    pub(super) fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    /// Whether the tracker has nothing against them. They are then no use after free, no race with another
    /// operation, and no read of memory that nothing wrote.
    pub fn are_harmless(&self, operation: &Operation, dispatch: &Dispatch) -> bool {
        operation.start(|| Some(dispatch.sites()));
        self.all(operation, |visit, tracked, offsets| operation.admits(tracked, visit.usage(), offsets))
    }

    pub fn record(&self, operation: &Operation, dispatch: &Dispatch) {
        let actor = operation.start(|| Some(dispatch.sites())).clone();
        let mut who = Who { actor, at: Execution::default() };
        self.all(operation, |visit, tracked, offsets| {
            let Visitor { wave, address } = visit.by;
            let (group, wave) = (wave >> Visitor::WAVE_BITS, wave as u32 % (1 << Visitor::WAVE_BITS));
            who.at = Execution { group, wave, lane: None, address };
            operation.access(&who, tracked, (visit.usage(), false), std::slice::from_ref(&offsets), |_| None);
            if visit.writes {
                tracked.state().define(offsets);
            }
            true
        });
    }

    /// Calls `holds` with each visit's offsets in each allocation that it reaches, for as long as that returns true.
    fn all(
        &self,
        operation: &Operation,
        mut holds: impl FnMut(&Visit, &Arc<Tracked>, Range<u64>) -> bool,
    ) -> bool {
        let mut reached = Vec::<Arc<Tracked>>::new();
        self.0.iter().all(|visit| {
            let Range { start, end } = visit.addresses();
            if !matches!(&reached[..], [last] if last.range.start <= start && end <= last.range.end) {
                reached = operation.tracker().within(start..end);
            }
            reached.iter().all(|tracked| {
                let offset = |address: u64| {
                    address.clamp(tracked.range.start, tracked.range.end) - tracked.range.start
                };
                holds(visit, tracked, offset(start)..offset(end))
            })
        })
    }
}

impl Visit {
    fn addresses(&self) -> Range<u64> {
        self.start..self.start + u64::from(self.bytes)
    }

    fn usage(&self) -> Usage {
        if self.writes { Usage::Write } else { Usage::Read }
    }
}
