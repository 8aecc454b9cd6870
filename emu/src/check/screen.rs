//! The *screen*: the state that the threads of a quick pass share. Such a pass runs on all cores, and can
//! only prove that a launch has no finding.
//!
//! Each thread checks everything within a workgroup by itself. For global memory, the screen only asks
//! whether two waves access the same byte, other than both reading it or both using atomics. In most kernels
//! none do, and then the order of the waves does not matter. If two do, the launch is undone, and one thread
//! checks it exactly.
//!
//! A pass on [drafts](crate::memory::Drafts) is cut off from everything else that runs. So it gives up on the
//! accesses with which a kernel could communicate.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use rustc_hash::FxHashMap;

use super::footprint::{Footprint, LINE_BYTES, Lines};
use super::visits::{Visitor, Visits};
use super::{Event, Watched};
use crate::memory::{Area, Memory, Slot};
use crate::observe::Effects;
use crate::touch::{Direction, Touch};
use crate::tracking::{Operation, Usage};
use crate::unpoisoned;

/// How many 64-byte lines are allocated together and share a lock.
const PAGE_LINES: usize = 256;

/// Why a screen has not cleared a launch.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stop {
    /// The buffer at this address was written after reads of it had been ignored, or with no draft.
    Overlooked(u64),
    /// The replay cannot rule out a finding within a workgroup.
    Doubt,
    /// There may be a finding, and only the exact pass can tell.
    Suspicion,
}

/// What the threads of a screening pass share.
pub(crate) struct Screen {
    pub(super) watched: Watched,
    /// The buffers that can race, by address.
    buffers: Mutex<FxHashMap<u64, Arc<Buffer>>>,
    verdict: OnceLock<Stop>,
    pub(super) is_on_drafts: bool,
    /// The launch's operation, if a tracker follows it, and the visits of the threads that have finished.
    operation: Option<Arc<Operation>>,
    pub visits: Mutex<Vec<Visits>>,
    /// Whether a wave has used an atomic in global memory.
    pub has_atomics: AtomicBool,
}

struct Buffer {
    address: u64,
    size: u64,
    is_watched: bool,
    /// Whether the tracker needs to know each byte that is reached.
    is_tracked: bool,
    has_ignored_reads: AtomicBool,
    /// If it is tracked, a mask for each line of the bytes whose reads were ignored.
    read: OnceLock<Box<[AtomicU64]>>,
    /// Allocated when the first access is recorded.
    pages: OnceLock<Box<[Mutex<Vec<Line>>]>>,
}

/// Which waves have touched a line. Each mask has a bit for each byte.
///
/// Only the last two waves are told apart. If an earlier wave comes back, it may seem to conflict with
/// itself.
#[derive(Clone, Copy, Default)]
struct Line {
    /// The most recent is first.
    waves: [u64; 2],
    /// For each of those waves, the bytes that it has read and those that it has changed atomically. A plain
    /// write counts as both.
    own: [[u64; 2]; 2],
    /// The same for all the waves before them.
    earlier: [u64; 2],
}

impl Line {
    /// The bytes that no wave has yet accessed in all of these ways.
    #[inline(always)]
    fn new_to(&self, kinds: [u64; 2]) -> u64 {
        let unreached =
            |kind: usize| kinds[kind] & !(self.own[0][kind] | self.own[1][kind] | self.earlier[kind]);
        unreached(0) | unreached(1)
    }

    /// Notes an access, and gives the bytes in which it conflicts with an earlier one.
    #[inline(always)]
    fn conflicts(&mut self, wave: u64, [reads, changes]: [u64; 2]) -> u64 {
        let union = |a: [u64; 2], b: [u64; 2]| [a[0] | b[0], a[1] | b[1]];
        if self.waves[0] != wave {
            if self.waves[1] != wave {
                self.earlier = union(self.earlier, std::mem::take(&mut self.own[1]));
            }
            (self.waves, self.own) = ([wave, self.waves[0]], [self.own[1], self.own[0]]);
        }
        self.own[0] = union(self.own[0], [reads, changes]);
        let others = union(self.own[1], self.earlier);
        reads & others[1] | changes & others[0]
    }
}

/// Whether an access counts as a read and as a change, each as a mask of all bytes or none.
#[inline(always)]
pub(super) fn kinds_of(direction: Direction, is_atomic: bool) -> [u64; 2] {
    // An atomic load conflicts with nothing, and a plain store with everything.
    [!is_atomic, direction != Direction::Read].map(|holds| if holds { u64::MAX } else { 0 })
}

impl Screen {
    pub fn new(watched: Watched, is_on_drafts: bool, operation: Option<Arc<Operation>>) -> Self {
        let (buffers, verdict, visits, has_atomics) = Default::default();
        Self { watched, buffers, verdict, is_on_drafts, operation, visits, has_atomics }
    }

    /// Why the pass has stopped, or `None` if it has found nothing so far.
    pub(super) fn verdict(&self) -> Option<Stop> {
        self.verdict.get().copied()
    }

    /// The final verdict. Call it once all threads have finished, since one may have ignored a read just as
    /// another made the first write.
    pub fn conclude(&self) -> Option<Stop> {
        self.verdict()
            .or_else(|| unpoisoned(self.buffers.lock()).values().find_map(|buffer| buffer.overlooked()))
    }

    pub fn stop(&self, why: Stop) {
        self.verdict.get_or_init(|| why);
    }

    fn buffer(&self, slot: Slot, memory: &Memory) -> Option<Arc<Buffer>> {
        let (address, size) = (memory.extent(slot).0, memory.view(slot).size());
        let tracker = self.operation.as_ref().map(|operation| operation.tracker());
        let is_tracked = tracker.is_some_and(|tracker| !tracker.within(address..address + size).is_empty());
        let new = || {
            let (is_watched, (has_ignored_reads, read, pages)) =
                (self.watched.contains(address), Default::default());
            Arc::new(Buffer { address, size, is_watched, is_tracked, has_ignored_reads, read, pages })
        };
        (is_tracked || memory.can_race(slot))
            .then(|| unpoisoned(self.buffers.lock()).entry(address).or_insert_with(new).clone())
    }
}

/// One thread's handle to a screen, with a cache of its buffers.
pub(super) struct Screener<'a> {
    pub screen: &'a Screen,
    /// By memory slot. A buffer that cannot race is `None`.
    buffers: Vec<Option<Arc<Buffer>>>,
    visits: Visits,
}

impl Drop for Screener<'_> {
    fn drop(&mut self) {
        unpoisoned(self.screen.visits.lock()).push(std::mem::take(&mut self.visits));
    }
}

impl<'a> Screener<'a> {
    pub fn new(screen: &'a Screen) -> Self {
        Self { screen, buffers: Vec::new(), visits: Visits::default() }
    }

    /// Call for an access to global memory that [may communicate](Effects::may_communicate).
    pub fn note_communication(&self) {
        if self.screen.is_on_drafts {
            self.screen.stop(Stop::Suspicion);
        }
    }

    #[inline(always)]
    pub fn access(&mut self, effects: &Effects, log: &[Touch], memory: &Memory, event: Event) {
        for touch in log.iter().filter(|touch| touch.lanes != 0) {
            let Area::Global(slot) = touch.area else { continue };
            let is_atomic = effects.is_atomic(touch);
            if effects.may_communicate() {
                self.note_communication();
            }
            let (by, kinds) =
                (Visitor::new(event.group, event.wave, event.address), kinds_of(touch.direction, is_atomic));
            if kinds != [0; 2] {
                self.note(slot, memory, &Footprint::of(touch), by, kinds);
            }
        }
    }

    /// Checks a wave's access against those of other waves. Returns false if the access was ignored: either
    /// the buffer cannot race, or this is a read and the buffer is not written, watched or tracked.
    pub fn note(
        &mut self,
        slot: Slot,
        memory: &Memory,
        at: &Footprint<'_>,
        by: Visitor,
        kinds: [u64; 2],
    ) -> bool {
        if self.buffers.len() <= slot {
            self.add_buffers(slot, memory);
        }
        if kinds[0] == 0 && !self.screen.has_atomics.load(SeqCst) {
            self.screen.has_atomics.store(true, SeqCst);
        }
        let Some(buffer) = &self.buffers[slot] else { return false };
        let is_remembered = kinds[1] != 0 || buffer.is_watched || buffer.pages.get().is_some();
        if !is_remembered && !buffer.has_ignored_reads.load(SeqCst) {
            buffer.has_ignored_reads.store(true, SeqCst);
        } else if is_remembered && !buffer.admits(at, by, kinds, &mut self.visits) {
            self.screen.stop(Stop::Suspicion);
        }
        if buffer.is_tracked {
            if !is_remembered {
                buffer.visit_unwritten(at, by, &mut self.visits);
            }
            if self.visits.are_too_many() {
                self.screen.stop(Stop::Suspicion);
            }
        }
        if let Some(stop) = buffer.overlooked() {
            self.screen.stop(stop);
        }
        is_remembered || buffer.is_tracked
    }

    #[cold]
    fn add_buffers(&mut self, last: Slot, memory: &Memory) {
        for buffer in (self.buffers.len()..=last).map(|slot| self.screen.buffer(slot, memory)) {
            buffer
                .iter()
                .filter(|buffer| buffer.is_tracked)
                .for_each(|buffer| self.visits.expect(buffer.size));
            self.buffers.push(buffer);
        }
    }
}

impl Buffer {
    #[inline(always)]
    fn overlooked(&self) -> Option<Stop> {
        (self.pages.get().is_some() && self.has_ignored_reads.load(SeqCst))
            .then_some(Stop::Overlooked(self.address))
    }

    /// Adds the first reads of each byte to `visits`. With no writes to compare them with, that needs no lock.
    fn visit_unwritten(&self, at: &Footprint<'_>, by: Visitor, visits: &mut Visits) {
        let read = self.read.get_or_init(|| (0..self.size.div_ceil(LINE_BYTES)).map(|_| 0.into()).collect());
        at.each_line(
            #[inline(always)]
            |line, bytes| {
                // An update that is lost to another thread only makes a later visit redundant.
                let known = read[line].load(Relaxed);
                if bytes & !known != 0 {
                    read[line].store(known | bytes, Relaxed);
                    visits.add(by, Usage::Read, self.address + line as u64 * LINE_BYTES, bytes & !known);
                }
            },
        );
    }

    fn admits(&self, at: &Footprint<'_>, by: Visitor, kinds: [u64; 2], visits: &mut Visits) -> bool {
        let count = self.size.div_ceil(PAGE_LINES as u64 * LINE_BYTES);
        let pages = self.pages.get_or_init(|| (0..count).map(|_| Mutex::default()).collect());
        let (mut held, mut conflicts) = (None::<(usize, MutexGuard<'_, Vec<Line>>)>, 0);
        let usage = match kinds {
            [_, 0] => Usage::Read,
            [0, _] => Usage::Atomic,
            _ => Usage::Write,
        };
        at.each_line(
            #[inline(always)]
            |line, bytes| {
                let page = line / PAGE_LINES;
                // Holding one lock at a time rules out a deadlock.
                drop(held.take_if(|(known, _)| *known != page));
                let (_, lines) = held.get_or_insert_with(|| {
                    let mut lines = unpoisoned(pages[page].lock());
                    lines.resize(PAGE_LINES, Line::default());
                    (page, lines)
                });
                let (start, line) = (self.address + line as u64 * LINE_BYTES, &mut lines[line % PAGE_LINES]);
                if self.is_tracked {
                    visits.add(by, usage, start, bytes & line.new_to(kinds));
                }
                conflicts |= line.conflicts(by.wave, kinds.map(|kind| kind & bytes));
            },
        );
        conflicts == 0
    }
}
