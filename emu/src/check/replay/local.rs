//! Keeps which bytes of LDS and of scratch hold defined values, and finds waves that meet in LDS between two barriers.

use std::ops::Range;

use super::{Doubt, Verdict};
use crate::check::footprint::{Footprint, LINE_BYTES, Line};
use crate::check::screen::kinds_of;
use crate::touch::Direction;
use crate::wave::Wave;

/// A memory that knows which of its bytes are defined.
pub(super) trait Written {
    /// A bit for each such byte of a line that the last access reached.
    fn line(&mut self, line: usize) -> &mut u64;

    fn is_written(&mut self, offset: u64) -> bool {
        *self.line((offset / LINE_BYTES) as usize) >> (offset % LINE_BYTES) & 1 != 0
    }

    fn forget(&mut self, offset: u64) {
        *self.line((offset / LINE_BYTES) as usize) &= !(1 << (offset % LINE_BYTES));
    }
}

#[derive(Clone, Copy, Default)]
struct LdsLine {
    /// How many workgroups had started and how many barriers the last had passed, when it was last reached.
    /// The other fields are stale once those have changed, so nothing needs clearing.
    workgroup: u64,
    barriers: u32,
    written: u64,
    visitors: Line,
}

pub(super) struct Lds {
    lines: Box<[LdsLine]>,
    workgroups: u64,
}

impl Lds {
    pub fn new(bytes: usize) -> Self {
        Self { lines: vec![LdsLine::default(); bytes.div_ceil(LINE_BYTES as usize)].into(), workgroups: 0 }
    }

    pub fn reset(&mut self) {
        self.workgroups += 1;
    }

    /// Gives whether all its bytes had been written, and a range of offsets that holds them.
    #[inline(always)]
    pub fn access(
        &mut self,
        wave: &Wave,
        direction: Direction,
        at: &Footprint<'_>,
    ) -> Verdict<(bool, Range<u64>)> {
        let [reads, changes] = kinds_of(direction, direction == Direction::Update);
        let (workgroup, barriers, index) = (self.workgroups, wave.awaited_barriers, wave.index.into());
        let defines = if direction == Direction::Write { u64::MAX } else { 0 };
        let (mut conflicts, mut unwritten, mut lowest, mut highest) = (0, 0, usize::MAX, 0);
        at.each_line(|number, bytes| {
            let line = &mut self.lines[number];
            if (line.workgroup, line.barriers) != (workgroup, barriers) {
                let written = if line.workgroup == workgroup { line.written } else { 0 };
                *line = LdsLine { workgroup, barriers, written, visitors: Line::default() };
            }
            conflicts |= line.visitors.conflicts(index, [reads & bytes, changes & bytes]);
            unwritten |= bytes & !line.written;
            line.written |= bytes & defines;
            (lowest, highest) = (lowest.min(number), highest.max(number));
        });
        let span = (lowest as u64).saturating_mul(LINE_BYTES)..(highest as u64 + 1) * LINE_BYTES;
        if conflicts == 0 { Ok((unwritten == 0, span)) } else { Err(Doubt) }
    }
}

impl Written for Lds {
    fn line(&mut self, line: usize) -> &mut u64 {
        &mut self.lines[line].written
    }
}

/// For each line of a wave's scratch, a bit for each byte that has been written.
#[derive(Default)]
pub(super) struct Scratch(Vec<u64>);

impl Scratch {
    pub fn reset(&mut self) {
        self.0.clear();
    }

    /// Gives whether all its bytes had been written. The scratch has grown to `size` bytes.
    #[inline(always)]
    pub fn access(&mut self, direction: Direction, at: &Footprint<'_>, size: usize) -> bool {
        let lines = size.div_ceil(LINE_BYTES as usize);
        if self.0.len() < lines {
            self.0.resize(lines, 0);
        }
        let (defines, mut unwritten) = (if direction == Direction::Write { u64::MAX } else { 0 }, 0);
        at.each_line(|line, bytes| {
            unwritten |= bytes & !self.0[line];
            self.0[line] |= bytes & defines;
        });
        unwritten == 0
    }
}

impl Written for Scratch {
    fn line(&mut self, line: usize) -> &mut u64 {
        &mut self.0[line]
    }
}
