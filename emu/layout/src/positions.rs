//! Each generation's layout rules. They give an element's position as an origin plus an offset, which suits a
//! loop over the elements.

/// How a generation spreads matrices over lanes: the enumeration `Arrangement` of the semantics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arrangement {
    /// CDNA 1 to 4. The rows of all blocks lie in consecutive lanes, and any further groups of lanes split
    /// the depth (K) among them.
    Blocks,
    /// RDNA 3. Each group of 16 lanes holds a whole copy of A and B.
    Repeated,
    /// RDNA 4. Two groups of 16 lanes hold alternate runs of elements along the depth (K). In wave64, the
    /// second half of their registers moves to the upper 32 lanes.
    Interleaved,
    /// CDNA 5. This is like RDNA 4, with longer runs. A second block of A and of D follows the first in the
    /// registers, and both blocks share one B.
    Stacked,
}

impl Arrangement {
    /// The arrangement that the semantics call `name`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "blocks" => Some(Self::Blocks),
            "repeated" => Some(Self::Repeated),
            "interleaved" => Some(Self::Interleaved),
            "stacked" => Some(Self::Stacked),
            _ => None,
        }
    }
}

/// How the matrices of one instruction are laid out in a wave.
///
/// A lane holds a list of *items*, packed into its registers from the lowest bit up. An element's *position*
/// is its item's index times the wave size, plus its lane. An element of 64 bits is two items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    /// The layout rules of the instruction's generation.
    pub arrangement: Arrangement,
    /// The wave size.
    pub lanes: usize,
    /// The number of rows, and of columns, in each block of D.
    pub size: usize,
    /// How many independent products the instruction computes.
    pub blocks: usize,
}

/// The positions at which the matrices start, for one row of D. The columns of B, and those of D, lie in
/// consecutive lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origins {
    /// The first element of the row of A.
    pub a: usize,
    /// The first element of the first column of B.
    pub b: usize,
    /// The first element of the row of D.
    pub d: usize,
}

/// The layout of one row of A or one column of B.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Line {
    /// How many elements each lane holds.
    pub items: usize,
    layout: Layout,
    /// How many groups of lanes share the line. Each in turn holds the next `run` elements.
    groups: usize,
    run: usize,
}

impl Line {
    /// The position of element `k`, relative to that of the first element.
    pub fn offset(self, k: usize) -> usize {
        let Self { items, layout, groups, run } = self;
        layout.folded(
            k / (run * groups) * run + k % run,
            k / run % groups * layout.size * layout.blocks_across(),
            items,
        )
    }
}

impl Layout {
    /// The layout for a D of `size` by `size` elements of `bits` bits, of which a lane holds `lane_bits`.
    pub fn new(arrangement: Arrangement, lanes: usize, size: usize, bits: usize, lane_bits: usize) -> Self {
        let blocks = match arrangement {
            Arrangement::Blocks | Arrangement::Stacked => {
                lane_bits * lanes / size.saturating_mul(size).saturating_mul(bits).max(1)
            }
            Arrangement::Repeated | Arrangement::Interleaved => 1,
        };
        Self { arrangement, lanes, size, blocks }
    }

    /// The layout of a line of `depth` elements of `bits` bits. `is_doubled` is true for a B that is
    /// multiplied by a sparse A.
    pub fn line(self, depth: usize, bits: usize, is_doubled: bool) -> Line {
        let (groups, longest_run) = match self.arrangement {
            Arrangement::Blocks => {
                (self.lanes / (self.size * self.blocks), if bits < 8 { depth } else { 128 / bits })
            }
            Arrangement::Repeated => (1, depth),
            Arrangement::Interleaved => (2, if is_doubled { 128 } else { 64 } / bits),
            Arrangement::Stacked => (2, if is_doubled { 256 } else { 128 } / if bits < 8 { 4 } else { bits }),
        };
        let held = depth / groups;
        let items = if self.folds() && held * bits >= 64 { held / 2 } else { held };
        Line { items, layout: self, groups, run: held.min(longest_run) }
    }

    /// The layout of the indices for one row of a sparse A, which stores `stored` elements of `bits` bits. An
    /// index is in the same lane as its element, except on CDNA 5, where each half of the wave has one half
    /// of the row.
    pub fn index_line(self, stored: usize, bits: usize) -> Line {
        let line = self.line(stored, bits, false);
        if self.arrangement == Arrangement::Stacked { Line { run: line.items, ..line } } else { line }
    }

    /// How many blocks lie side by side in the lanes.
    pub fn blocks_across(self) -> usize {
        if self.arrangement == Arrangement::Stacked { 1 } else { self.blocks }
    }

    /// How many elements of D each lane holds.
    pub fn results(self) -> usize {
        self.blocks * self.size * self.size / self.lanes
    }

    /// The distance in bits between a lane's elements of D, if they have `bits` bits. Where that leaves half
    /// of each register free, a field of the instruction picks the half.
    pub fn result_stride(self, bits: usize) -> usize {
        if self.arrangement == Arrangement::Repeated { 32 } else { bits.min(32) }
    }

    /// Where `row` of `block` starts, if an element of D takes `words` items.
    pub fn origins(self, block: usize, row: usize, words: usize) -> Origins {
        let Self { size, lanes, .. } = self;
        match self.arrangement {
            Arrangement::Blocks => {
                // A band of consecutive rows fills consecutive registers. Bands lie side by side until the
                // lanes are full.
                let (band, across) = (if words == 2 { 1 } else { 4 }, lanes / size);
                let sharing = lanes.div_ceil(size * size / band);
                let item = block * (size * size / lanes) + row / (band * across) * band + row % band;
                let lane = (row / band % across * sharing + block % sharing) * size;
                Origins { a: block * size + row, b: block * size, d: item * words * lanes + lane }
            }
            Arrangement::Repeated => {
                // A row of D is computed from the copies of A and B in its own lanes.
                let copy = row * size % lanes;
                Origins { a: copy + row, b: copy, d: row * size }
            }
            Arrangement::Interleaved => {
                Origins { a: row, b: 0, d: self.folded(row % 8, row / 8 * size, self.results()) }
            }
            Arrangement::Stacked => {
                Origins { a: row, b: 0, d: (8 * block + row % 8) * words * lanes + row / 8 * size }
            }
        }
    }

    fn folds(self) -> bool {
        self.arrangement == Arrangement::Interleaved && self.lanes == 64
    }

    /// The position of an item. Each lane keeps `kept` items, and the later ones move to the upper 32 lanes.
    fn folded(self, item: usize, lane: usize, kept: usize) -> usize {
        item % kept * self.lanes + item / kept * 32 + lane
    }
}
