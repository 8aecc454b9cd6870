//! Shadow memory: the earlier accesses that are recorded for each word.
//!
//! Those are the word's last write, two of its reads and two of its atomics. Of each pair, one is the latest,
//! and the other is the least likely to be ordered before later accesses. If barriers leave any read
//! unordered with a later write, they leave one of those two unordered. So the schedule does not decide
//! whether a race is found.

use super::order::{Order, SegmentId};
use crate::memory::Zeroed;
use crate::simd::{LANES, set_bits};
use crate::touch::Touch;

/// Identifies an access. The first word is its segment. The second has its lane in the low six bits, and its
/// instruction's offset in dwords above them.
pub(super) type Stamp = [u32; 2];

const NO_LANE: u32 = 1 << 31;
/// Marks a write that is kept in a read's place in a cell. It wrote the same value as the last write, and is
/// not ordered with it.
pub(super) const TWIN: u32 = 1 << 30;

/// The second word of a stamp, for the first lane of half a wave. `distance` is from the start of the code.
#[inline(always)]
pub(super) fn site(distance: u64, is_vector: bool, half: usize) -> u32 {
    ((distance / 4) as u32) << 6 & !(NO_LANE | TWIN) | if is_vector { (half * LANES) as u32 } else { NO_LANE }
}

/// The distance and the lane in such a word.
pub(super) fn instruction_and_lane(site: u32) -> (u64, Option<u32>) {
    (u64::from((site & !(NO_LANE | TWIN)) >> 6) * 4, (site & NO_LANE == 0).then_some(site % 64))
}

/// The last write, then two reads. For atomics: the head of the word's graph, then two changes.
pub(super) type Cell = [Stamp; 3];

/// The cells of one area, made when it is first touched.
#[derive(Default)]
pub(super) struct Shadow {
    /// A cell covers `1 << shift` bytes: the most that the alignment and size of every access so far allow.
    pub shift: u32,
    /// Whether any cell may have a write.
    pub is_written: bool,
    pub plain: Zeroed<Cell>,
    pub atomic: Zeroed<Cell>,
}

impl Shadow {
    /// Allocates the cells that a touch needs. The error is the size of an allocation that failed.
    #[inline(always)]
    pub fn prepare(&mut self, touch: &Touch, size: u64, is_atomic: bool) -> Result<(), u64> {
        let offsets = match touch.lanes {
            u32::MAX => {
                touch.offsets.iter().fold(0, |bits, offset| bits | offset.wrapping_add(touch.base as u32))
            }
            lanes => set_bits(lanes.into()).fold(0, |bits, lane| bits | touch.offset(lane) as u32),
        };
        let shift = (offsets | touch.bytes | 4).trailing_zeros();
        if self.plain.is_empty() || shift < self.shift || is_atomic && self.atomic.is_empty() {
            return self.grow(size, shift, is_atomic);
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self, size: u64, shift: u32, is_atomic: bool) -> Result<(), u64> {
        if self.plain.is_empty() {
            (self.shift, self.plain) = (shift, Zeroed::new(size.div_ceil(1 << shift))?);
        }
        if shift < self.shift {
            for cells in [&mut self.plain, &mut self.atomic] {
                let mut finer = Zeroed::new((cells.len() as u64) << (self.shift - shift))?;
                let parts = finer.chunks_mut(1 << (self.shift - shift)).zip(cells.iter());
                parts
                    .filter(|(_, cell)| **cell != Cell::default())
                    .for_each(|(parts, cell)| parts.fill(*cell));
                *cells = finer;
            }
            self.shift = shift;
        }
        if is_atomic && self.atomic.is_empty() {
            self.atomic = Zeroed::new(self.plain.len() as u64)?;
        }
        Ok(())
    }

    /// Moves what is still remembered of a write or an atomic to another segment.
    pub fn move_change(&mut self, touch: &Touch, stamp: Stamp, segment: SegmentId) {
        let (plain, atomic) = (&mut self.plain[..], &mut self.atomic[..]);
        each_cell(touch, self.shift, |at, _| {
            let atomics = atomic.get_mut(at).into_iter().flat_map(|cell| &mut cell[1..]);
            for known in plain[at].iter_mut().chain(atomics) {
                if known[0] == stamp[0] && (known[1] & !TWIN) >> 6 == stamp[1] >> 6 {
                    known[0] = segment;
                }
            }
        });
    }

    /// Records a read. `stamp` is the stamp of lane 0.
    #[inline(always)]
    pub fn remember_read(&mut self, touch: &Touch, stamp: Stamp, order: &Order) {
        // Neighbouring cells mostly have the same history, and then the same verdict.
        let (mut readers, mut keeps) = ([0; 2], false);
        let plain = &mut self.plain[..];
        each_cell(
            touch,
            self.shift,
            #[inline(always)]
            |at, lane| {
                let [_, first, second] = &mut plain[at];
                if [first[0], second[0]] != readers {
                    readers = [first[0], second[0]];
                    keeps = keeps_first(readers, stamp[0], order);
                }
                if keeps {
                    *second = *first;
                }
                *first = [stamp[0], stamp[1] + lane as u32];
            },
        );
    }
}

/// Calls `visit` with each cell of a touch and its lane, once for a run of lanes with one address.
#[inline(always)]
pub(super) fn each_cell(touch: &Touch, shift: u32, mut visit: impl FnMut(usize, usize)) {
    let (count, mut last) = ((touch.bytes >> shift) as usize, usize::MAX);
    for lane in set_bits(touch.lanes.into()) {
        let first = (touch.offset(lane) >> shift) as usize;
        if std::mem::replace(&mut last, first) != first {
            (first..first + count).for_each(|cell| visit(cell, lane));
        }
    }
}

/// When a new access is recorded, one of the two older ones must go. Returns true to keep the first.
pub(super) fn keeps_first([first, second]: [SegmentId; 2], new: SegmentId, order: &Order) -> bool {
    let new = &order.segments[new as usize];
    let worth = |segment: SegmentId| {
        let known = &order.segments[segment as usize];
        if segment == 0 || new.follows(known) { 0 } else { 1 + u32::from(known.group != new.group) }
    };
    worth(first) >= worth(second).max(1)
}
