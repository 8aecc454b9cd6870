//! The bytes that the lanes of an access reach, as contiguous ranges (*runs*) and as masks of 64-byte
//! *lines*.

use std::ops::Range;

use crate::simd::{LANES, mask_of, set_bits};
use crate::touch::Touch;

pub(super) const LINE_BYTES: u64 = 64;

/// An access of `bytes` bytes in each of `lanes`, at `base` plus the lane's offset.
#[derive(Clone, Copy)]
pub(super) struct Footprint<'a> {
    pub base: u64,
    /// One offset for each of 32 or 64 lanes.
    pub offsets: &'a [u32],
    pub lanes: u64,
    pub bytes: u32,
    /// The lane of the wave that has the first offset.
    pub first_lane: usize,
    /// Where these bytes start within each lane's data. It is nonzero if the access was split into pieces.
    pub at: u32,
    pub outline: Option<&'a Outline>,
}

/// The precomputed runs of an access whose lane offsets never change.
pub(super) struct Outline {
    /// The lanes that have an offset, and the sorted ranges of bytes that they cover together.
    pub lanes: u64,
    pub runs: Box<[Range<u64>]>,
    breaks: u64,
}

/// A bit for each lane that starts a new run: its offset is neither that of the lane before, nor directly
/// after that lane's bytes.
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

/// Sorts ranges, and merges those that overlap or are adjacent.
pub(super) fn merged(runs: impl Iterator<Item = Range<u64>>) -> Box<[Range<u64>]> {
    let mut runs = Vec::from_iter(runs);
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, run| (next.start <= run.end).then(|| run.end = run.end.max(next.end)).is_some());
    runs.into()
}

/// Calls `visit` with the number of each line that `bytes` overlaps, and a mask of the bytes in that line.
#[inline(always)]
fn each_line_of(bytes: Range<u64>, visit: &mut impl FnMut(usize, u64)) {
    let (mut line, last) = ((bytes.start / LINE_BYTES) as usize, ((bytes.end - 1) / LINE_BYTES) as usize);
    let mut bits = u64::MAX << (bytes.start % LINE_BYTES);
    while line < last {
        visit(line, bits);
        (line, bits) = (line + 1, u64::MAX);
    }
    visit(line, bits & u64::MAX >> (bytes.end.wrapping_neg() % LINE_BYTES));
}

impl Outline {
    pub fn new(offsets: &[u32], lanes: u64, bytes: u32) -> Self {
        let own = |lane: usize| u64::from(offsets[lane])..u64::from(offsets[lane]) + u64::from(bytes);
        Self { lanes, runs: merged(set_bits(lanes).map(own)), breaks: breaks(offsets, bytes) }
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
}

/// A set of bytes that can be visited line by line.
pub(super) trait Lines {
    /// Calls `visit` with the number of each line that has bytes of the set, and a mask of those bytes. A
    /// line may be visited more than once.
    fn each_line(&self, visit: impl FnMut(usize, u64));
}

/// Runs of bytes, and an offset that is added to them all.
pub(super) struct Runs<'a>(pub &'a [Range<u64>], pub u64);

impl Lines for Runs<'_> {
    #[inline(always)]
    fn each_line(&self, mut visit: impl FnMut(usize, u64)) {
        for run in self.0 {
            each_line_of(self.1 + run.start..self.1 + run.end, &mut visit);
        }
    }
}

impl Lines for Footprint<'_> {
    #[inline(always)]
    fn each_line(&self, mut visit: impl FnMut(usize, u64)) {
        if let Some(outline) = self.outline.filter(|outline| outline.lanes == self.lanes) {
            return Runs(&outline.runs, self.base).each_line(visit);
        }
        let breaks = self.outline.map_or_else(|| breaks(self.offsets, self.bytes), |outline| outline.breaks);
        let firsts = self.lanes & (breaks | !(self.lanes << 1));
        let lasts = self.lanes & (breaks >> 1 | !(self.lanes >> 1));
        for (first, last) in set_bits(firsts).zip(set_bits(lasts)) {
            each_line_of(self.start(first)..self.start(last) + u64::from(self.bytes), &mut visit);
        }
    }
}
