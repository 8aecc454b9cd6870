//! What a quick pass on [drafts](crate::memory::Drafts) has to tell the [tracker](crate::tracking). It does so only
//! once the pass has cleared the launch, since the tracker's records cannot be taken back.

use std::ops::Range;
use std::sync::Arc;

use super::footprint::LINE_BYTES;
use crate::launch::Dispatch;
use crate::tracking::{Execution, Operation, Tracked, Usage, Who};

/// How many recent visits can be found again, to add more bytes to them.
const RECENT: usize = 1 << 10;
/// A thread may keep one visit for this many bytes of tracked memory. That bounds the visits' size by 2.5 times the
/// memory's.
const BYTES_PER_VISIT: u64 = 16;
/// The newest visits are merged once there are this many, while they are still in the cache.
const BATCH: usize = 1 << 12;

/// A memory instruction in one wave.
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

/// The bytes of a line that a visitor was the launch's first to use in some way.
struct Visit {
    by: Visitor,
    usage: Usage,
    /// The address of the line, and a mask of its bytes.
    line: u64,
    bytes: u64,
    /// How many more lines follow it. There are only any if it is whole, and they are whole too.
    more: u32,
}

/// One thread's visits to tracked memory.
#[derive(Default)]
pub(crate) struct Visits {
    all: Vec<Visit>,
    /// Positions in `all`, by a hash of the line and the instruction.
    recent: Vec<usize>,
    /// How many of `all` have been merged.
    merged: usize,
    room: usize,
}

impl Visits {
    /// Makes room for the visits to a buffer.
    pub(super) fn expect(&mut self, bytes: u64) {
        self.recent.resize(RECENT, 0);
        self.room += RECENT + (bytes / BYTES_PER_VISIT) as usize;
    }

    /// Adds some bytes of the line at an address.
    #[inline(always)]
    pub(super) fn add(&mut self, by: Visitor, usage: Usage, line: u64, bytes: u64) {
        if bytes == 0 {
            return;
        }
        let recent =
            &mut self.recent[((line / LINE_BYTES).wrapping_add(by.address * 67) % RECENT as u64) as usize];
        match self.all.get_mut(*recent) {
            Some(known) if (known.by, known.usage, known.line) == (by, usage, line) => known.bytes |= bytes,
            _ => {
                *recent = self.all.len();
                self.all.push(Visit { by, usage, line, bytes, more: 0 });
                if self.all.len() - self.merged == BATCH {
                    self.merge();
                }
            }
        }
    }

    /// Sorts the newest visits by their visitors, and joins neighbouring whole lines.
    #[inline(never)]
    fn merge(&mut self) {
        let mut newest = self.all.split_off(self.merged);
        newest.sort_by_key(|visit| (visit.by.wave, visit.by.address, visit.line));
        let is_alike = |a: &Visit, b: &Visit| (a.by, a.usage) == (b.by, b.usage);
        newest.dedup_by(|next, visit| {
            let is_same = is_alike(next, visit) && next.line == visit.line;
            is_same.then(|| visit.bytes |= next.bytes).is_some()
        });
        newest.dedup_by(|next, visit| {
            let goes_on =
                is_alike(next, visit) && next.bytes & visit.bytes == u64::MAX && next.line == visit.end();
            goes_on.then(|| visit.more += 1).is_some()
        });
        self.all.append(&mut newest);
        self.merged = self.all.len();
    }

    pub(super) fn are_too_many(&self) -> bool {
        self.all.len() > self.room
    }

    /// Whether the tracker has nothing against them. They are then no use after free, no race with another
    /// operation, and no use of memory that nothing wrote.
    pub fn are_harmless(&self, operation: &Operation, dispatch: &Dispatch) -> bool {
        operation.start(|| Some(dispatch.sites()));
        self.hold(operation, |visit, tracked, offsets| operation.admits(tracked, visit.usage, offsets))
    }

    pub fn record(&self, operation: &Operation, dispatch: &Dispatch) {
        let actor = operation.start(|| Some(dispatch.sites())).clone();
        let mut who = Who { actor, at: Execution::default() };
        self.hold(operation, |visit, tracked, offsets| {
            let Visitor { wave, address } = visit.by;
            let (group, wave) = (wave >> Visitor::WAVE_BITS, wave as u32 % (1 << Visitor::WAVE_BITS));
            who.at = Execution { group, wave, lane: None, address };
            operation.access(&who, tracked, (visit.usage, false), offsets, |_| None);
            if visit.usage == Usage::Write {
                let mut state = tracked.state();
                offsets.iter().for_each(|range| state.define(range.clone()));
            }
            true
        });
    }

    /// Calls `holds` with the offsets that each visitor reaches in each allocation, for as long as that returns true.
    fn hold(
        &self,
        operation: &Operation,
        mut holds: impl FnMut(&Visit, &Arc<Tracked>, &[Range<u64>]) -> bool,
    ) -> bool {
        let (mut reached, mut addresses, mut offsets) = (Vec::<Arc<Tracked>>::new(), Vec::new(), Vec::new());
        let are_together =
            |a: &Visit, b: &Visit| (a.by, a.usage) == (b.by, b.usage) && a.line.abs_diff(b.line) < 1 << 16;
        self.all.chunk_by(are_together).all(|visits| {
            addresses.clear();
            visits.iter().for_each(|visit| visit.add_ranges(&mut addresses));
            let hull = addresses
                .iter()
                .fold(addresses[0].clone(), |hull, it| hull.start.min(it.start)..hull.end.max(it.end));
            if !matches!(&reached[..], [last] if last.range.start <= hull.start && hull.end <= last.range.end)
            {
                reached = operation.tracker().within(hull);
            }
            reached.iter().all(|tracked| {
                let offset = |address: u64| {
                    address.clamp(tracked.range.start, tracked.range.end) - tracked.range.start
                };
                offsets.clear();
                offsets.extend(
                    addresses.iter().map(|it| offset(it.start)..offset(it.end)).filter(|it| !it.is_empty()),
                );
                offsets.is_empty() || holds(&visits[0], tracked, &offsets)
            })
        })
    }
}

impl Visit {
    fn end(&self) -> u64 {
        self.line + (1 + u64::from(self.more)) * LINE_BYTES
    }

    fn add_ranges(&self, addresses: &mut Vec<Range<u64>>) {
        let mut rest = self.bytes;
        while rest != 0 {
            let (first, count) = (rest.trailing_zeros(), (rest >> rest.trailing_zeros()).trailing_ones());
            let range = self.line + u64::from(first)..self.end() - LINE_BYTES + u64::from(first + count);
            match addresses.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => addresses.push(range),
            }
            rest &= u64::MAX.unbounded_shl(first + count);
        }
    }
}
