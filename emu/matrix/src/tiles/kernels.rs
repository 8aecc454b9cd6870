//! Multiplies two panels.

use isakit_emu_numeric::Adder;

use super::panels::Decoded;
use super::{BAND, Chunk, Row, Terms, Tile, step};
use crate::layout::WIDTH;
use crate::plan::NAN;
use crate::vector::{SIGN, Vector, Wide};

const INFINITY: u32 = 0x7f80_0000;

/// The products of one tile.
pub(super) struct Work<'a> {
    pub tile: &'a Tile,
    pub sides: &'a [Decoded; 2],
    pub depth: usize,
    /// All of D.
    pub sums: &'a mut [Chunk],
}

impl Row {
    #[inline(always)]
    fn of<T: Copy>(self, chunk: &[T; WIDTH]) -> T {
        chunk[usize::from(self.lane) % WIDTH]
    }

    #[inline(always)]
    fn sums(self, sums: &mut [Chunk], first: usize) -> &mut [u32] {
        &mut sums[usize::from(self.chunk)][first..]
    }
}

impl<'a> Work<'a> {
    /// The chunks of the tile's panel of A or B. Each chunk holds `elements` steps along the depth.
    #[inline(always)]
    fn panel<T>(&self, side: usize, chunks: &'a [T], elements: usize) -> &'a [T] {
        &chunks[self.tile.panels[side] / elements..][..self.depth / elements]
    }

    #[inline(always)]
    pub fn integer<V: Vector>(self) {
        let (a, b) = (self.panel(0, &self.sides[0].values, 2), self.panel(1, &self.sides[1].values, 2));
        for &band in self.tile.rows.as_chunks::<BAND>().0 {
            each_vector!(first => {
                let mut totals = [V::splat(0); BAND];
                for (a, b) in a.iter().zip(b) {
                    for (row, total) in band.iter().zip(&mut totals) {
                        *total = total.add(V::splat(row.of(a)).dot_halves(V::load(&b[first..])));
                    }
                }
                for (row, total) in band.iter().zip(totals) {
                    let sums = row.sums(self.sums, first);
                    V::load(sums).add(total).store(sums);
                }
            });
        }
    }

    #[inline(always)]
    pub fn single<V: Vector>(self) {
        let (a, b) = (self.panel(0, &self.sides[0].values, 1), self.panel(1, &self.sides[1].values, 1));
        for &band in self.tile.rows.as_chunks::<BAND>().0 {
            each_vector!(first => {
                let mut totals = [V::splat(0); BAND];
                for (row, total) in band.iter().zip(&mut totals) {
                    *total = V::load(row.sums(self.sums, first));
                }
                for (a, b) in a.iter().zip(b) {
                    for (row, total) in band.iter().zip(&mut totals) {
                        *total = V::splat(row.of(a)).fma(V::load(&b[first..]), *total);
                    }
                }
                for (row, total) in band.iter().zip(totals) {
                    let is_nan = V::splat(INFINITY).less(total.mask(!SIGN));
                    total.unless(is_nan).or(is_nan.mask(NAN)).store(row.sums(self.sums, first));
                }
            });
        }
    }

    #[inline(always)]
    pub fn once<V: Vector>(self) {
        let (a, b) = (self.panel(0, &self.sides[0].wide, 1), self.panel(1, &self.sides[1].wide, 1));
        for &band in self.tile.rows.as_chunks::<BAND>().0 {
            each_vector!(first => {
                let mut totals = [[V::Wide::splat(0.0); 2]; BAND];
                for (row, total) in band.iter().zip(&mut totals) {
                    *total = V::load(row.sums(self.sums, first)).widen();
                }
                for (a, b) in a.iter().zip(b) {
                    let b = [V::Wide::load(&b[first..]), V::Wide::load(&b[first + V::LANES / 2..])];
                    for (row, total) in band.iter().zip(&mut totals) {
                        let a = V::Wide::splat(row.of(a));
                        *total = [a.fma_exact(b[0], total[0]), a.fma_exact(b[1], total[1])];
                    }
                }
                for (row, total) in band.iter().zip(totals) {
                    V::narrow(total).store(row.sums(self.sums, first));
                }
            });
        }
    }

    /// Each step goes through all rows before the next begins, so that their long latencies overlap.
    #[inline(always)]
    pub fn measured<V: Vector, const PAIRS: usize>(self, adder: Adder, has_bytes: bool) {
        let steps = |side: usize| {
            let values = self.panel(side, &self.sides[side].values, 1).as_chunks::<2>().0;
            let exponents = self.panel(side, &self.sides[side].exponents, 2);
            values.as_chunks::<PAIRS>().0.iter().zip(exponents.as_chunks::<PAIRS>().0)
        };
        for (a, b) in steps(0).zip(steps(1)) {
            each_vector!(first => {
                let (mut left, mut right) = (Terms::<V, PAIRS>::zeros(), Terms::zeros());
                for pair in 0..PAIRS {
                    right.values[pair] = [V::load(&b.0[pair][0][first..]), V::load(&b.0[pair][1][first..])];
                    right.exponents[pair] = V::load(&b.1[pair][first..]);
                }
                for row in &self.tile.rows {
                    for pair in 0..PAIRS {
                        left.values[pair] = [V::splat(row.of(&a.0[pair][0])), V::splat(row.of(&a.0[pair][1]))];
                        left.exponents[pair] = V::splat(row.of(&a.1[pair]));
                    }
                    let sums = row.sums(self.sums, first);
                    step(adder, has_bytes, &left, &right, V::load(sums)).store(sums);
                }
            });
        }
    }
}
