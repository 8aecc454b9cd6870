//! A matrix instruction that is ready to run.

use std::cell::Cell;
use std::ops::Range;

use isakit_emu_numeric::{Dot, Format, Mode};

use crate::layout::Strip;
use crate::packing::{Packing, Wave};
use crate::scales::Scales;
use crate::strips::{Planes, Strips};
use crate::tiles::{Panels, Tiles};
use crate::{Entry, Level};

/// The NaN that an `f32` result has, except with the measured adders.
pub(crate) const NAN: u32 = 0xffc0_0000;

/// How the products of a row and a column are added to their element of C.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Arithmetic {
    /// Integer sums. They saturate after each `step` products if `clamps` is true or, where it is `None`, in
    /// the FP16_OVFL mode.
    Integer { signed: [bool; 2], step: usize, clamps: Option<bool> },
    /// One fused multiply-add after another, in `f32`. With `follows_mode`, the wave's denormal mode may
    /// flush the factors.
    Single { follows_mode: bool },
    /// The same in `f64`.
    Double,
    /// In an `f64`, which is rounded at the end. `sums` are the formats of C and D.
    Once { factors: [Format; 2], sums: [Format; 2], flushes: bool },
    /// A measured adder, and how many products it adds in one step.
    Measured(Dot, usize),
}

/// Where an instruction's matrices are, and how it multiplies them.
#[derive(Debug, Clone)]
pub(crate) struct Matrices {
    pub arithmetic: Arithmetic,
    pub lanes: usize,
    pub factors: [Packing; 2],
    /// Whether each group of 16 lanes holds its own copy of A and B.
    pub has_copies: bool,
    pub c: Packing,
    pub d: Packing,
    pub picks: Option<Packing>,
    /// The offset of each pick of a row from its first. A *pick* is the two-bit index that says where a
    /// stored element of a sparse A belongs.
    pub pick_offsets: Vec<u16>,
    pub scales: Option<[Scales; 2]>,
    /// The offset of each element from the first, in a row of A and in a column of B.
    pub offsets: [Vec<u16>; 2],
    pub strips: Vec<Strip>,
    /// The number of columns in a strip.
    pub columns: usize,
    /// The number of rows in a block.
    pub size: usize,
}

/// A matrix instruction that is ready to run.
#[derive(Debug, Clone)]
pub struct Plan {
    /// One, or two where A has two blocks that are stacked in the registers.
    pub(crate) parts: Vec<Part>,
    uniforms: Vec<(&'static str, Entry)>,
}

/// A product that runs in one go.
#[derive(Debug, Clone)]
pub(crate) struct Part {
    matrices: Matrices,
    tiles: Option<Tiles>,
}

thread_local! {
    // Working memory. It is too large to clear for each instruction.
    static PANELS: Cell<Option<Box<Panels>>> = const { Cell::new(None) };
    static PLANES: Cell<Option<Box<Planes>>> = const { Cell::new(None) };
}

impl Plan {
    pub(crate) fn new(parts: Vec<Matrices>, uniforms: Vec<(&'static str, Entry)>) -> Self {
        Self {
            parts: parts
                .into_iter()
                .map(|matrices| Part { tiles: Tiles::new(&matrices), matrices })
                .collect(),
            uniforms,
        }
    }

    /// The registers that it reads. They include those of D if it writes only a part of each.
    pub fn reads(&self) -> Vec<Range<u16>> {
        let packings = self.parts.iter().flat_map(|part| {
            let Matrices { factors, c, d, picks, scales, .. } = &part.matrices;
            let scales = scales.iter().flatten().map(|scales| &scales.packing);
            factors.iter().chain([c]).chain(picks).chain(scales).chain((d.stride != d.bits).then_some(d))
        });
        packings.filter_map(Packing::registers).collect()
    }

    /// The registers that it writes, in all lanes.
    pub fn writes(&self) -> Range<u16> {
        let ranges = self.parts.iter().filter_map(|part| part.matrices.d.registers());
        ranges.reduce(|first, next| first.start..next.end).unwrap_or_default()
    }

    /// The operands that are not vector registers, each with the type to read a constant as.
    pub fn uniforms(&self) -> Vec<(&'static str, Entry)> {
        self.uniforms.clone()
    }

    /// Runs the instruction. Register `r` is `registers[r * lanes..][..lanes]`, and is fastest when aligned
    /// to 64 bytes. `uniforms` has two words for each of [`Plan::uniforms`], the low one first.
    ///
    /// # Panics
    ///
    /// If a register or a uniform that the plan names is not there.
    pub fn run(&self, registers: &mut [u32], uniforms: &[u32], mode: Mode, level: Level) {
        for part in &self.parts {
            let mut wave = Wave { registers, uniforms, lanes: part.matrices.lanes, mode };
            if !part.run_tiles(&mut wave, level) {
                part.run_strips(&mut wave, true, level);
            }
        }
    }

    /// Gives the same bits as [`Plan::run`], slowly: each measured sum comes from [`Dot::add`].
    pub fn run_by_definition(&self, registers: &mut [u32], uniforms: &[u32], mode: Mode) {
        for part in &self.parts {
            let mut wave = Wave { registers, uniforms, lanes: part.matrices.lanes, mode };
            part.run_strips(&mut wave, false, Level::portable());
        }
    }
}

impl Part {
    /// Runs it as tiles. If the shape or the numbers do not suit them, it changes nothing and returns
    /// `false`.
    pub(crate) fn run_tiles(&self, wave: &mut Wave<'_>, level: Level) -> bool {
        let Some(tiles) = &self.tiles else { return false };
        let mut panels = PANELS.take().unwrap_or_else(Panels::new);
        let is_done = tiles.run(wave, &mut panels, level);
        PANELS.set(Some(panels));
        is_done
    }

    pub(crate) fn run_strips(&self, wave: &mut Wave<'_>, is_quick: bool, level: Level) {
        let mut planes = PLANES.take().unwrap_or_else(Planes::new);
        level.run(Strips { matrices: &self.matrices, wave, planes: &mut planes, is_quick });
        PLANES.set(Some(planes));
    }
}
