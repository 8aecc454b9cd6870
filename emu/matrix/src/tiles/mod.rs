//! The fast way to multiply dense matrices of at least 16 columns with 32-bit sums.
//!
//! A *chunk* is 16 lanes of a register. A *panel* is 16 rows of A or 16 columns of B, decoded, with a
//! chunk for each step along the depth. A *tile* is the chunks of D that come from one panel of each.

/// Runs `$body` with `$first` as the first lane of each vector of a chunk.
macro_rules! each_vector {
    ($first:ident => $body:block) => {
        for part in 0..WIDTH / V::LANES {
            let $first = part * V::LANES;
            $body
        }
    };
}

mod adders;
mod decode;
mod kernels;
mod panels;
mod run;

use std::ops::Range;

use isakit_emu_numeric::{Adder, Format};

pub(crate) use self::adders::{Terms, step};
pub(crate) use self::decode::{Decoding, SumRange};
pub(crate) use self::panels::Panels;
use crate::Level;
use crate::layout::WIDTH;
use crate::packing::{POSITIONS, Packing, Source, Wave};
use crate::plan::{Arithmetic, Matrices};
use crate::scales::{ScaleFormat, Scales};

/// Sixteen lanes.
pub(crate) type Chunk = [u32; WIDTH];

/// The most chunks in all the panels of A or of B.
const CHUNKS: usize = POSITIONS / WIDTH;
/// Stands for a row that a tile lacks, because another copy of A or B gives it. It is past the end of D.
const NO_ROW: u16 = u16::MAX;

/// Where 16 elements are in the registers.
#[derive(Debug, Clone, Copy)]
struct Place {
    /// The chunks that have their lowest and their highest bits.
    chunks: [u32; 2],
    shift: u32,
}

/// A or B.
#[derive(Debug, Clone)]
struct Side {
    packing: Packing,
    /// The position of the first row or column of each panel.
    starts: Vec<usize>,
    /// The place of each step along the depth, panel by panel.
    places: Vec<Place>,
    /// How to decode it, if it has floats of fewer than 32 bits.
    decoding: Option<Decoding>,
}

#[derive(Debug, Clone)]
struct Tile {
    /// The first chunk of its panel of A, and of B.
    panels: [usize; 2],
    /// The place in the registers of D of each row, which is a lane of the panel of A.
    rows: [u16; WIDTH],
}

/// The code that multiplies panels.
#[derive(Debug, Clone, Copy)]
enum Kernel {
    Integer { signed: [bool; 2], clamps: Option<bool> },
    Single { follows_mode: bool },
    Once,
    Truncating,
    Flooring,
    FlooringBytes,
    GuardedFour,
    GuardedEight,
    GuardedBytes,
}

/// A matrix instruction as tiles.
#[derive(Debug, Clone)]
pub(crate) struct Tiles {
    kernel: Kernel,
    depth: usize,
    sides: [Side; 2],
    scales: Option<[Scales; 2]>,
    c: Source,
    /// The chunks of D.
    d: Range<usize>,
    tiles: Vec<Tile>,
    /// On RDNA 3, a version that reads only the first copy of A and B. It is used when all copies agree, as
    /// they should.
    merged: Option<Box<Self>>,
}

impl Kernel {
    fn new(arithmetic: Arithmetic) -> Option<Self> {
        Some(match arithmetic {
            Arithmetic::Integer { signed, clamps, .. } => Self::Integer { signed, clamps },
            Arithmetic::Single { follows_mode } => Self::Single { follows_mode },
            Arithmetic::Double => return None,
            Arithmetic::Once { .. } => Self::Once,
            Arithmetic::Measured(dot, step) => match (dot.adder, step, dot.has_byte_factors()) {
                (Adder::Truncating, 2, false) => Self::Truncating,
                (Adder::Flooring, 4, false) => Self::Flooring,
                (Adder::Flooring, 8, true) => Self::FlooringBytes,
                (Adder::Guarded, 4, false) => Self::GuardedFour,
                (Adder::Guarded, 8, false) => Self::GuardedEight,
                (Adder::Guarded, 16, true) => Self::GuardedBytes,
                _ => return None,
            },
        })
    }
}

impl Side {
    fn new(matrices: &Matrices, side: usize) -> Self {
        let decoding = |format: Format, flushes, adder| Some(Decoding::new(format, flushes, side, adder));
        let decoding = match matrices.arithmetic {
            Arithmetic::Once { factors, flushes, .. } => decoding(factors[side], flushes, None),
            Arithmetic::Measured(dot, _) => {
                decoding(dot.factors[side], dot.flushes(dot.factors[side]), Some(dot.adder))
            }
            _ => None,
        };
        Self { packing: matrices.factors[side], starts: Vec::new(), places: Vec::new(), decoding }
    }

    /// The first chunk of the panel whose first line is at position `start`. It is added if it is new.
    fn panel(&mut self, start: usize, offsets: &[u16], lanes: usize) -> Option<usize> {
        if let Some(index) = self.starts.iter().position(|&known| known == start) {
            return Some(index * offsets.len());
        }
        let (packing, first) = (self.packing, usize::from(self.packing.registers()?.start));
        self.starts.push(start);
        for position in offsets.iter().map(|&offset| start + usize::from(offset)) {
            let bit = packing.first_bit + position / lanes * packing.stride;
            let quarter = packing.quarters[position % lanes / WIDTH];
            let chunk = |bit: usize| ((first + bit / 32) * lanes / WIDTH + quarter) as u32;
            self.places
                .push(Place { chunks: [chunk(bit), chunk(bit + packing.bits - 1)], shift: bit as u32 % 32 });
        }
        Some(self.places.len() - offsets.len())
    }

    /// Whether it fits in its panels, and each pair of 16-bit floats along the depth shares a word.
    fn is_regular(&self) -> bool {
        let is_word =
            |[low, high]: &[Place; 2]| low.chunks == high.chunks && [low.shift, high.shift] == [0, 16];
        self.places.len() <= CHUNKS
            && (self.packing.bits != 16 || self.places.as_chunks().0.iter().all(is_word))
    }
}

impl Tiles {
    /// Returns `None` for an instruction that only the strips can run.
    pub fn new(matrices: &Matrices) -> Option<Self> {
        let merged = matrices.has_copies.then(|| Self::from_lanes(matrices, WIDTH)).flatten().map(Box::new);
        Some(Self { merged, ..Self::from_lanes(matrices, matrices.lanes)? })
    }

    /// Builds tiles that read A and B from the first `read` lanes.
    fn from_lanes(matrices: &Matrices, read: usize) -> Option<Self> {
        let Matrices { lanes, c, d, offsets, scales, .. } = matrices;
        let (kernel, depth) = (Kernel::new(matrices.arithmetic)?, offsets[0].len());
        let has_plain_sums = d.bits == 32 && c.clears == 0 && c.flips == [0; 2];
        let has_plain_factors = match kernel {
            Kernel::Single { .. } => matrices.factors[0].flips == [0; 2],
            _ => depth % 2 == 0,
        };
        let has_whole_scales = scales
            .iter()
            .flatten()
            .all(|scales| scales.format == ScaleFormat::E8m0 && depth % scales.run == 0);
        if matrices.picks.is_some()
            || matrices.columns != WIDTH
            || !(has_plain_sums && has_plain_factors && has_whole_scales)
        {
            return None;
        }
        let (mut sides, mut tiles) = ([0, 1].map(|side| Side::new(matrices, side)), Vec::<Tile>::new());
        for strip in &matrices.strips {
            let (a, b) = (usize::from(strip.a) % read, usize::from(strip.b) % read);
            let panels = [
                sides[0].panel(a - a % WIDTH, &offsets[0], *lanes)?,
                sides[1].panel(b, &offsets[1], *lanes)?,
            ];
            // Blocks may share both panels, and then have a tile each.
            let is_open = |tile: &Tile| tile.panels == panels && tile.rows[a % WIDTH] == NO_ROW;
            let index = tiles.iter().position(is_open).unwrap_or_else(|| {
                tiles.push(Tile { panels, rows: [NO_ROW; WIDTH] });
                tiles.len() - 1
            });
            tiles[index].rows[a % WIDTH] = strip.d / WIDTH as u16;
        }
        let (registers, chunks) = (d.registers()?, |register: u16| usize::from(register) * lanes / WIDTH);
        let d = chunks(registers.start)..chunks(registers.end);
        sides.iter().all(Side::is_regular).then_some(Self {
            kernel,
            depth,
            sides,
            scales: *scales,
            c: c.source,
            d,
            tiles,
            merged: None,
        })
    }

    /// Changes nothing and gives `false` if a number is out of the tiles' range.
    pub fn run(&self, wave: &mut Wave<'_>, panels: &mut Panels, level: Level) -> bool {
        level.run(run::Run { tiles: self, wave, panels })
    }
}
