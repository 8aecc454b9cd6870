//! The bytes that the lanes of an access reach, as runs and as lines of 64 bytes.

use std::ops::Range;

use crate::simd::{LANES, mask_of, set_bits};
use crate::touch::Touch;

pub(super) const LINE_BYTES: u64 = 64;

/// `bytes` bytes in each of `lanes`, at `base` plus the lane's offset.
#[derive(Clone, Copy)]
pub(super) struct Footprint<'a> {
    pub base: u64,
    /// Those of 32 or 64 lanes.
    pub offsets: &'a [u32],
    pub lanes: u64,
    pub bytes: u32,
    /// The lane of the wave that has the first offset.
    pub first_lane: usize,
    /// Which byte of a lane's data the first of its bytes is.
    pub at: u32,
    pub outline: Option<&'a Outline>,
}

/// What is worked out beforehand for offsets that never change.
pub(super) struct Outline {
    /// The lanes that have an offset, and all their bytes in order.
    pub lanes: u64,
    runs: Box<[Range<u64>]>,
    breaks: u64,
}

/// A bit for each lane whose bytes neither are nor directly follow those of the lane before.
#[inline(always)]
fn breaks(offsets: &[u32], bytes: u32) -> u64 {
    let mut all = 0;
    for (half, own) in offsets.as_chunks::<LANES>().0.iter().enumerate() {
        let mut before = [offsets[(half * LANES).saturating_sub(1)]; LANES];
        before[1..].copy_from_slice(&own[..LANES - 1]);
        let is_break = |lane: usize| {
            let step = own[lane].wrapping_sub(before[lane]);
            (step != 0) & (step != bytes) | (own[lane] < before[lane])
        };
        all |= u64::from(mask_of(is_break)) << (half * LANES);
    }
    all
}

impl Outline {
    pub fn new(offsets: &[u32], lanes: u64, bytes: u32) -> Self {
        let own = |lane: usize| u64::from(offsets[lane])..u64::from(offsets[lane]) + u64::from(bytes);
        let mut runs = Vec::from_iter(set_bits(lanes).map(own));
        runs.sort_by_key(|run| run.start);
        runs.dedup_by(|next, run| (next.start <= run.end).then(|| run.end = next.end).is_some());
        Self { lanes, runs: runs.into(), breaks: breaks(offsets, bytes) }
    }
}

impl<'a> Footprint<'a> {
    #[inline(always)]
    pub fn of(touch: &'a Touch) -> Self {
        let &Touch { base, ref offsets, lanes, bytes, half, at, .. } = touch;
        Self { base, offsets, lanes: lanes.into(), bytes, first_lane: half * LANES, at, outline: None }
    }

    /// Where a lane's bytes start.
    #[inline(always)]
    pub fn start(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets[lane].into())
    }

    /// Calls `visit` with the number of each line that it reaches, and a bit for each byte that it reaches there.
    /// A line may come more than once.
    #[inline(always)]
    pub fn each_line(&self, mut visit: impl FnMut(usize, u64)) {
        let mut in_lines = |Range { mut start, end }: Range<u64>| loop {
            let (line, skipped) = (start / LINE_BYTES, start % LINE_BYTES);
            let count = (end - start).min(LINE_BYTES - skipped);
            visit(line as usize, u64::MAX >> (LINE_BYTES - count) << skipped);
            start += count;
            if start == end {
                break;
            }
        };
        if let Some(outline) = self.outline.filter(|outline| outline.lanes == self.lanes) {
            for run in &outline.runs {
                in_lines(self.base + run.start..self.base + run.end);
            }
            return;
        }
        let breaks = self.outline.map_or_else(|| breaks(self.offsets, self.bytes), |outline| outline.breaks);
        let firsts = self.lanes & (breaks | !(self.lanes << 1));
        let lasts = self.lanes & (breaks >> 1 | !(self.lanes >> 1));
        for (first, last) in set_bits(firsts).zip(set_bits(lasts)) {
            in_lines(self.start(first)..self.start(last) + u64::from(self.bytes));
        }
    }
}

/// Which waves have touched a line. Each mask has a bit for each byte.
///
/// It tells apart only the last two waves. If an earlier one comes back, it seems to conflict with itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    /// The most recent is first.
    waves: [u64; 2],
    /// What each of them has read, and changed atomically. A write counts as both.
    own: [[u64; 2]; 2],
    /// The same for all the waves before them.
    earlier: [u64; 2],
}

impl Line {
    /// Notes an access, and gives the bytes in which it conflicts with an earlier one.
    #[inline(always)]
    pub fn conflicts(&mut self, wave: u64, [reads, changes]: [u64; 2]) -> u64 {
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
