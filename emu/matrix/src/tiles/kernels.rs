//! Multiplies two panels. A *band* is the rows of a tile that are computed together, so that their latencies
//! overlap.

use isakit_emu_numeric::Adder;

use super::panels::Decoded;
use super::{Chunk, Terms, Tile, step};
use crate::layout::WIDTH;
use crate::plan::NAN;
use crate::vector::{Lanewise, Lockstep, SIGN, Vector, Wide};

const INFINITY: u32 = 0x7f80_0000;
/// The rows of a band, where each step is a single operation.
const BAND: usize = 4;

/// The products of one tile.
pub(super) struct Work<'a> {
    pub tile: &'a Tile,
    pub sides: &'a [Decoded; 2],
    pub depth: usize,
    /// All of D.
    pub sums: &'a mut [Chunk],
}

/// The element of a chunk of A for each row of a band, in all the lanes of a vector.
#[inline(always)]
fn each_row<V: Vector, const ROWS: usize>(chunk: &Chunk, band: usize) -> Lockstep<V, ROWS> {
    let mut elements = Lockstep::splat(0);
    for (element, &word) in elements.0.iter_mut().zip(&chunk.as_chunks::<ROWS>().0[band]) {
        *element = V::splat(word);
    }
    elements
}

/// Part of a chunk of B, for each row of a band.
#[inline(always)]
fn all_rows<V: Vector, const ROWS: usize>(chunk: &Chunk, first: usize) -> Lockstep<V, ROWS> {
    Lockstep([V::load(&chunk[first..]); ROWS])
}

impl<'a> Work<'a> {
    /// The chunks of the tile's panel of A or B. Each chunk holds `elements` steps along the depth.
    #[inline(always)]
    fn panel<T>(&self, side: usize, chunks: &'a [T], elements: usize) -> &'a [T] {
        &chunks[self.tile.panels[side] / elements..][..self.depth / elements]
    }

    /// The sums of a band, from the lane `first` on.
    #[inline(always)]
    fn load<V: Vector, const ROWS: usize>(&self, band: usize, first: usize) -> Lockstep<V, ROWS> {
        let mut sums = Lockstep::splat(0);
        for (sum, &row) in sums.0.iter_mut().zip(&self.tile.rows.as_chunks::<ROWS>().0[band]) {
            if let Some(chunk) = self.sums.get(usize::from(row)) {
                *sum = V::load(&chunk[first..]);
            }
        }
        sums
    }

    #[inline(always)]
    fn store<V: Vector, const ROWS: usize>(&mut self, band: usize, first: usize, sums: Lockstep<V, ROWS>) {
        for (sum, &row) in sums.0.iter().zip(&self.tile.rows.as_chunks::<ROWS>().0[band]) {
            if let Some(chunk) = self.sums.get_mut(usize::from(row)) {
                sum.store(&mut chunk[first..]);
            }
        }
    }

    #[inline(always)]
    pub fn integer<V: Vector>(mut self) {
        let (a, b) = (self.panel(0, &self.sides[0].values, 2), self.panel(1, &self.sides[1].values, 2));
        for band in 0..WIDTH / BAND {
            each_vector!(first => {
                let mut sums = self.load::<V, BAND>(band, first);
                for (a, b) in a.iter().zip(b) {
                    sums = sums.add(each_row(a, band).dot_halves(all_rows(b, first)));
                }
                self.store(band, first, sums);
            });
        }
    }

    #[inline(always)]
    pub fn single<V: Vector>(mut self) {
        let (a, b) = (self.panel(0, &self.sides[0].values, 1), self.panel(1, &self.sides[1].values, 1));
        for band in 0..WIDTH / BAND {
            each_vector!(first => {
                let mut sums = self.load::<V, BAND>(band, first);
                for (a, b) in a.iter().zip(b) {
                    sums = each_row(a, band).fma(all_rows(b, first), sums);
                }
                let is_nan = Lockstep::splat(INFINITY).less(sums.mask(!SIGN));
                self.store(band, first, sums.unless(is_nan).or(is_nan.mask(NAN)));
            });
        }
    }

    #[inline(always)]
    pub fn once<V: Vector>(mut self) {
        let (a, b) = (self.panel(0, &self.sides[0].wide, 1), self.panel(1, &self.sides[1].wide, 1));
        for band in 0..WIDTH / BAND {
            each_vector!(first => {
                let (mut sums, mut totals) = (self.load::<V, BAND>(band, first), [[V::Wide::splat(0.0); 2]; BAND]);
                for (total, sum) in totals.iter_mut().zip(sums.0) {
                    *total = sum.widen();
                }
                for (a, b) in a.iter().zip(b) {
                    let b = [V::Wide::load(&b[first..]), V::Wide::load(&b[first + V::LANES / 2..])];
                    for (total, &a) in totals.iter_mut().zip(&a.as_chunks::<BAND>().0[band]) {
                        let a = V::Wide::splat(a);
                        *total = [a.fma_exact(b[0], total[0]), a.fma_exact(b[1], total[1])];
                    }
                }
                for (sum, total) in sums.0.iter_mut().zip(totals) {
                    *sum = V::narrow(total);
                }
                self.store(band, first, sums);
            });
        }
    }

    /// A band has `ROWS` rows: as many as the host has registers for.
    #[inline(always)]
    pub fn measured<V: Vector, const PAIRS: usize, const ROWS: usize>(
        mut self,
        adder: Adder,
        has_bytes: bool,
    ) {
        let steps = |side: usize| {
            let values = self.panel(side, &self.sides[side].values, 1).as_chunks::<2>().0;
            let exponents = self.panel(side, &self.sides[side].exponents, 2);
            values.as_chunks::<PAIRS>().0.iter().zip(exponents.as_chunks::<PAIRS>().0)
        };
        let steps = steps(0).zip(steps(1));
        for band in 0..WIDTH / ROWS {
            each_vector!(first => {
                let mut sums = self.load::<V, ROWS>(band, first);
                for (a, b) in steps.clone() {
                    let (mut left, mut right) = (Terms::<_, PAIRS>::zeros(), Terms::zeros());
                    for pair in 0..PAIRS {
                        for half in 0..2 {
                            left.values[pair][half] = each_row(&a.0[pair][half], band);
                            right.values[pair][half] = all_rows(&b.0[pair][half], first);
                        }
                        left.exponents[pair] = each_row(&a.1[pair], band);
                        right.exponents[pair] = all_rows(&b.1[pair], first);
                    }
                    sums = step(adder, has_bytes, &left, &right, sums);
                }
                self.store(band, first, sums);
            });
        }
    }
}
