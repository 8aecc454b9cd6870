//! Which lane holds which element of a matrix.
//!
//! A lane holds a list of *items*, packed into its registers from the lowest bit up. An element's
//! *position* is its item times the wave's lanes, plus its lane.

/// The most columns of a [`Strip`].
pub(super) const WIDTH: usize = 16;

/// How a generation spreads matrices over lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    /// CDNA: the lanes of each block's rows lie side by side, and further groups of lanes split the depth.
    Blocks,
    /// RDNA 3: every 16 lanes hold all of A and B.
    Repeated,
    /// RDNA 4: two groups of 16 lanes take turns along the depth. In a wide wave, the later half of
    /// their registers moves to the upper lanes.
    Interleaved,
}

/// Consecutive columns in one row of D, which lie in consecutive lanes, as do the columns of B.
#[derive(Debug, Clone, Copy)]
pub(super) struct Strip {
    /// The positions of the first element of its row of A, of its first column of B, and of itself.
    pub a: u16,
    pub b: u16,
    pub d: u16,
}

/// How a row of A or a column of B lies.
pub(super) struct Line {
    /// How many items each lane holds.
    pub items: usize,
    /// The position of each element, from that of the first.
    pub offsets: Vec<u16>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    pub arrangement: Arrangement,
    pub lanes: usize,
    /// The rows, and the columns, of each block of D.
    pub size: usize,
    pub blocks: usize,
}

impl Layout {
    /// A line of `depth` elements of `bits` bits. `is_doubled` is for a B that meets a sparse A.
    pub fn line(self, depth: usize, bits: usize, is_doubled: bool) -> Line {
        // Groups of lanes take runs of elements in turn.
        let (groups, longest_run) = match self.arrangement {
            Arrangement::Blocks => {
                (self.lanes / (self.size * self.blocks), if bits < 8 { depth } else { 128 / bits })
            }
            Arrangement::Repeated => (1, depth),
            Arrangement::Interleaved => (2, if is_doubled { 128 } else { 64 } / bits),
        };
        let (held, pitch) = (depth / groups, self.size * self.blocks);
        let run = held.min(longest_run);
        let items = if self.folds() && held * bits >= 64 { held / 2 } else { held };
        let offset =
            |k: usize| self.folded(k / (run * groups) * run + k % run, k / run % groups * pitch, items);
        Line { items, offsets: (0..depth).map(offset).collect() }
    }

    /// How many elements of D each lane holds.
    pub fn results(self) -> usize {
        self.blocks * self.size * self.size / self.lanes
    }

    /// All of D, whose elements take `words` items each. `source` gives the block of A for a block of D.
    pub fn strips(self, words: usize, source: impl Fn(usize) -> usize) -> Vec<Strip> {
        let Self { size, lanes, .. } = self;
        let mut strips = Vec::new();
        for (block, row) in (0..self.blocks).flat_map(|block| (0..size).map(move |row| (block, row))) {
            let (a, b, d) = match self.arrangement {
                Arrangement::Blocks => {
                    // Rows go in bands down the registers, and bands side by side until the lanes are full.
                    let (band, across) = (if words == 2 { 1 } else { 4 }, lanes / size);
                    let sharing = lanes.div_ceil(size * size / band);
                    let item = block * (size * size / lanes) + row / (band * across) * band + row % band;
                    let lane = (row / band % across * sharing + block % sharing) * size;
                    (source(block) * size + row, block * size, item * words * lanes + lane)
                }
                Arrangement::Repeated => {
                    let copy = row * size % lanes;
                    (copy + row, copy, row * size)
                }
                Arrangement::Interleaved => {
                    (row, 0, self.folded(row % 8, row / 8 * size, self.results()).into())
                }
            };
            let strip = |column| Strip { a: a as u16, b: (b + column) as u16, d: (d + column) as u16 };
            strips.extend((0..size).step_by(WIDTH).map(strip));
        }
        strips
    }

    fn folds(self) -> bool {
        self.arrangement == Arrangement::Interleaved && self.lanes == 64
    }

    /// The position of an item, where those past the `kept` ones are in the upper lanes.
    fn folded(self, item: usize, lane: usize, kept: usize) -> u16 {
        (item % kept * self.lanes + item / kept * 32 + lane) as u16
    }
}
