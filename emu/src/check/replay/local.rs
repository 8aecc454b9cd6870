//! Tracks which bytes of LDS and scratch hold defined values, and finds conflicting LDS accesses by different
//! waves between two barriers.

use std::ops::Range;

use super::{Doubt, Verdict};
use crate::check::footprint::{Footprint, LINE_BYTES, Lines};
use crate::simd::set_bits;
use crate::touch::Direction;
use crate::wave::Wave;

/// A memory that knows which of its bytes are defined.
pub(super) trait Written {
    /// The mask of the defined bytes of a 64-byte line. The last access must have reached that line.
    fn line(&mut self, line: usize) -> &mut u64;

    fn is_written(&mut self, offset: u64) -> bool {
        *self.line((offset / LINE_BYTES) as usize) >> (offset % LINE_BYTES) & 1 != 0
    }

    fn forget(&mut self, offset: u64) {
        *self.line((offset / LINE_BYTES) as usize) &= !(1 << (offset % LINE_BYTES));
    }
}

/// What one wave has done in LDS since the last barrier.
#[derive(Clone)]
struct Visits {
    /// For each line, a mask of the bytes that the wave has read, and one of those that it has changed
    /// atomically. A plain write sets both, so that it conflicts with everything.
    lines: Box<[[u64; 2]]>,
    /// A bit for each chunk of lines that the wave has accessed.
    chunks: u64,
}

/// The LDS of one workgroup. The waves' accesses are compared when the first wave accesses LDS after the next
/// barrier.
pub(super) struct Lds {
    /// For each line, a bit for each byte that has been written.
    written: Box<[u64]>,
    waves: Box<[Visits]>,
    /// Shifting a line's number right by this gives the number of its chunk. There are at most 64 chunks.
    chunk_shift: u32,
    /// How many barriers came before the recorded accesses, and the chunks that any wave has changed since.
    barriers: u32,
    changed: u64,
}

impl Lds {
    pub fn new(bytes: usize, waves: usize) -> Self {
        let lines = bytes.div_ceil(LINE_BYTES as usize);
        let chunk_shift = lines.div_ceil(64).max(4).next_power_of_two().ilog2();
        let lines = lines.next_multiple_of(1 << chunk_shift);
        let waves = vec![Visits { lines: vec![[0; 2]; lines].into(), chunks: 0 }; waves].into();
        Self { written: vec![0; lines].into(), waves, chunk_shift, barriers: 0, changed: 0 }
    }

    /// Compares the waves of a workgroup that has ended, and resets the state for the next workgroup.
    pub fn finish(&mut self) -> Verdict {
        self.written.fill(0);
        self.pass_barrier(0)
    }

    /// Fails if two waves have made conflicting accesses since the last barrier.
    pub fn compare_waves(&self) -> Verdict {
        let mut conflicts = 0;
        for chunk in set_bits(self.changed) {
            let visitors = || self.waves.iter().filter(|visits| visits.chunks >> chunk & 1 != 0);
            for line in chunk << self.chunk_shift..(chunk + 1) << self.chunk_shift {
                visitors().map(|visits| visits.lines[line]).fold([0; 2], |others, [reads, changes]| {
                    conflicts |= reads & others[1] | changes & others[0];
                    [others[0] | reads, others[1] | changes]
                });
            }
        }
        if conflicts == 0 { Ok(()) } else { Err(Doubt) }
    }

    #[inline(never)]
    fn pass_barrier(&mut self, barriers: u32) -> Verdict {
        let verdict = self.compare_waves();
        for Visits { lines, chunks } in &mut self.waves {
            for chunk in set_bits(std::mem::take(chunks)) {
                lines[chunk << self.chunk_shift..(chunk + 1) << self.chunk_shift].fill([0; 2]);
            }
        }
        (self.barriers, self.changed) = (barriers, 0);
        verdict
    }

    /// Records an access. Returns whether all its bytes had been written before, and a range of offsets that
    /// contains them. A write always returns true.
    #[inline(always)]
    pub fn access(
        &mut self,
        wave: &Wave,
        direction: Direction,
        bytes: &impl Lines,
    ) -> Verdict<(bool, Range<u64>)> {
        if wave.awaited_barriers != self.barriers {
            self.pass_barrier(wave.awaited_barriers)?;
        }
        let (visits, shift) = (&mut self.waves[wave.index as usize], self.chunk_shift);
        let (lines, written) = (&mut visits.lines[..self.written.len()], &mut *self.written);
        let (mut unwritten, mut chunks) = (0, 0u64);
        match direction {
            Direction::Write => bytes.each_line(
                #[inline(always)]
                |line, bytes| {
                    (chunks, written[line]) = (chunks | 1 << (line >> shift), written[line] | bytes);
                    lines[line] = lines[line].map(|known| known | bytes);
                },
            ),
            _ => bytes.each_line(
                #[inline(always)]
                |line, bytes| {
                    (chunks, unwritten) = (chunks | 1 << (line >> shift), unwritten | bytes & !written[line]);
                    lines[line][usize::from(direction == Direction::Update)] |= bytes;
                },
            ),
        }
        visits.chunks |= chunks;
        self.changed |= if direction == Direction::Read { 0 } else { chunks };
        let [start, end] = [chunks.trailing_zeros(), 64 - chunks.leading_zeros()]
            .map(|chunk| (u64::from(chunk) << shift) * LINE_BYTES);
        Ok((unwritten == 0, start..end))
    }
}

impl Written for Lds {
    fn line(&mut self, line: usize) -> &mut u64 {
        &mut self.written[line]
    }
}

/// For each line of a wave's scratch, a bit for each byte that has been written.
#[derive(Default)]
pub(super) struct Scratch(Vec<u64>);

impl Scratch {
    pub fn reset(&mut self) {
        self.0.clear();
    }

    /// Records an access, and returns whether all its bytes had been written before. A write always returns
    /// true. `size` is the current size of the wave's scratch, in bytes.
    #[inline(always)]
    pub fn access(&mut self, direction: Direction, at: &Footprint<'_>, size: usize) -> bool {
        let lines = size.div_ceil(LINE_BYTES as usize);
        if self.0.len() < lines {
            self.0.resize(lines, 0);
        }
        let (written, mut unwritten) = (&mut self.0[..], 0);
        match direction {
            Direction::Write => at.each_line(
                #[inline(always)]
                |line, bytes| written[line] |= bytes,
            ),
            _ => at.each_line(
                #[inline(always)]
                |line, bytes| unwritten |= bytes & !written[line],
            ),
        }
        unwritten == 0
    }
}

impl Written for Scratch {
    fn line(&mut self, line: usize) -> &mut u64 {
        &mut self.0[line]
    }
}
