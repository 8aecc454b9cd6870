//! Moves the items of a matrix between registers and a plane, which has a word for each position.

use std::ops::Range;

use isakit_emu_numeric::Mode;

use crate::layout::WIDTH;

/// The most positions that a matrix can have: 32 items in each of 64 lanes.
pub(crate) const POSITIONS: usize = 2048;

/// A value for each position, and room for a narrow strip to read past the last.
pub(crate) type Plane<T> = [T; POSITIONS + WIDTH];

#[inline(always)]
pub(crate) fn strip_of<T>(plane: &Plane<T>, position: u16) -> &[T; WIDTH] {
    plane[usize::from(position) % POSITIONS..]
        .first_chunk()
        .expect("a plane has room for a strip at any position")
}

/// The state of the wave that an instruction runs on.
pub(crate) struct Wave<'a> {
    pub registers: &'a mut [u32],
    pub uniforms: &'a [u32],
    pub lanes: usize,
    pub mode: Mode,
}

/// Where the words of an operand start.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    Registers(u16),
    Uniform(usize),
}

/// Where a matrix is in its registers, and what happens to its items as they are read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Packing {
    /// A constant fills every register, or with two words every pair.
    pub source: Source,
    pub constant_words: usize,
    pub items: usize,
    /// The width of an item, the lowest bit of the first, and the distance to the next.
    pub bits: usize,
    pub first_bit: usize,
    pub stride: usize,
    /// The bits to clear in every item, and then to flip in even and in odd ones.
    pub clears: u32,
    pub flips: [u32; 2],
    /// For each group of 16 lanes, the group that it is read from.
    pub quarters: [usize; 4],
}

impl Packing {
    /// Densely packed items, which are read unmodified.
    pub fn new(source: Source, items: usize, bits: usize) -> Self {
        let (clears, flips, quarters) = (0, [0; 2], [0, 1, 2, 3]);
        Self { source, constant_words: 1, items, bits, first_bit: 0, stride: bits, clears, flips, quarters }
    }

    /// How many registers it takes.
    pub fn words(&self) -> u16 {
        (self.first_bit + (self.items - 1) * self.stride + self.bits).div_ceil(32) as u16
    }

    /// Its registers, unless it is uniform.
    pub fn registers(&self) -> Option<Range<u16>> {
        let Source::Registers(first) = self.source else { return None };
        Some(first..first + self.words())
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// Copies the items from the registers to `plane`. Returns how many positions it filled.
    #[inline(always)]
    pub fn unpack(&self, wave: &Wave<'_>, plane: &mut Plane<u32>) -> usize {
        let (keep, lanes) = (self.mask() & !self.clears, wave.lanes);
        for item in 0..self.items {
            let (bit, flip) = (self.first_bit + item * self.stride, self.flips[item % 2]);
            let (first, last, shift) = (bit / 32, (bit + self.bits - 1) / 32, bit as u32 % 32);
            let codes = &mut plane[item * lanes..][..lanes];
            let register = match self.source {
                Source::Registers(register) => usize::from(register),
                Source::Uniform(index) => {
                    codes.fill(wave.uniforms[index + first % self.constant_words] >> shift & keep ^ flip);
                    continue;
                }
            };
            for (codes, quarter) in codes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(self.quarters) {
                let chunks = wave.registers.as_chunks::<WIDTH>().0;
                let words = |word: usize| chunks[(register + word) * lanes / WIDTH + quarter];
                let (low, high) = (words(first), words(last));
                for lane in 0..WIDTH {
                    codes[lane] = (low[lane] >> shift | high[lane] << 1 << (31 - shift)) & keep ^ flip;
                }
            }
        }
        self.items * lanes
    }

    /// Writes the items to the registers, in all lanes. No item may span two registers.
    #[inline(always)]
    pub fn pack(&self, plane: &Plane<u32>, wave: &mut Wave<'_>) {
        let Source::Registers(register) = self.source else { return };
        for (item, codes) in plane.chunks_exact(wave.lanes).take(self.items).enumerate() {
            let bit = self.first_bit + item * self.stride;
            let (shift, keep) = (bit % 32, !(self.mask() << (bit % 32)));
            let words = &mut wave.registers[(usize::from(register) + bit / 32) * wave.lanes..][..wave.lanes];
            for (words, codes) in
                words.as_chunks_mut::<WIDTH>().0.iter_mut().zip(codes.as_chunks::<WIDTH>().0)
            {
                *words = std::array::from_fn(|lane| words[lane] & keep | codes[lane] << shift);
            }
        }
    }
}
