//! Fills the panels from the registers.

use isakit_emu_numeric::Format;

use super::{CHUNKS, Chunk, Decoding, Place, Side};
use crate::layout::WIDTH;
use crate::packing::Plane;
use crate::vector::{SIGN, Vector};

/// The panels of A or of B.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Decoded {
    /// `f32`s. Integers come in pairs of halves, and so fill half as many chunks.
    pub(super) values: [Chunk; CHUNKS],
    pub(super) exponents: [Chunk; CHUNKS / 2],
    pub(super) wide: [[f64; WIDTH]; CHUNKS],
}

/// The working memory of the tiles.
pub(crate) struct Panels {
    pub(super) sides: [Decoded; 2],
    pub(super) scales: Plane<u32>,
}

impl Panels {
    #[cold]
    pub fn new() -> Box<Self> {
        let decoded = Decoded { values: [[0; _]; _], exponents: [[0; _]; _], wide: [[0.0; _]; _] };
        Box::new(Self { sides: [decoded.clone(), decoded], scales: [0; _] })
    }
}

impl Place {
    /// The element, in the low bits of each lane. The bits above it are garbage.
    #[inline(always)]
    fn load<V: Vector>(self, registers: &[Chunk], first: usize) -> V {
        let low = V::load(&registers[self.chunks[0] as usize][first..]).shr(self.shift);
        if self.chunks[0] == self.chunks[1] {
            return low;
        }
        low.or(V::load(&registers[self.chunks[1] as usize][first..]).shl(32 - self.shift))
    }
}

impl Side {
    /// Gives a vector that is not zero if a number is out of range.
    #[inline(always)]
    pub(super) fn decode_floats<V: Vector>(&self, registers: &[Chunk], panels: &mut Decoded) -> V {
        let Some(decoding) = self.decoding else { return V::splat(0) };
        // The usual formats get copies of the loop that have no branches.
        if let Some(known) = decoding.known(Format::F16, true) {
            self.decode_as(known, registers, panels)
        } else if let Some(known) = decoding.known(Format::F16, false) {
            self.decode_as(known, registers, panels)
        } else if let Some(known) = decoding.known(Format::BF16, true) {
            self.decode_as(known, registers, panels)
        } else if let Some(known) = decoding.known(Format::BF16, false) {
            self.decode_as(known, registers, panels)
        } else {
            self.decode_as(decoding, registers, panels)
        }
    }

    #[inline(always)]
    fn decode_as<V: Vector>(&self, decoding: Decoding, registers: &[Chunk], panels: &mut Decoded) -> V {
        let mut outside = V::splat(0);
        let flips = V::splat(self.packing.flips[0] | self.packing.flips[1] << 16);
        let pairs = panels.values.as_chunks_mut().0.iter_mut().zip(&mut panels.exponents);
        for ([low, high], ([firsts, seconds], exponents)) in self.places.as_chunks().0.iter().zip(pairs) {
            each_vector!(first => {
                let (values, pair) = if decoding.has_halves() {
                    decoding.halves(V::load(&registers[low.chunks[0] as usize][first..]).xor(flips), &mut outside)
                } else {
                    decoding.codes([low.load(registers, first), high.load(registers, first)], &mut outside)
                };
                values[0].store(&mut firsts[first..]);
                values[1].store(&mut seconds[first..]);
                pair.store(&mut exponents[first..]);
            });
        }
        outside
    }

    #[inline(always)]
    pub(super) fn decode_integers<V: Vector>(
        &self,
        is_signed: bool,
        registers: &[Chunk],
        panels: &mut Decoded,
    ) {
        let bits = self.packing.bits;
        let (mask, signs) = ((1 << bits) - 1, V::splat((u32::from(is_signed) << (bits - 1)) * 0x1_0001));
        for ([low, high], values) in self.places.as_chunks().0.iter().zip(&mut panels.values) {
            each_vector!(first => {
                let (low, high) = (low.load::<V>(registers, first), high.load::<V>(registers, first));
                low.mask(mask).or(high.mask(mask).shl(16)).xor(signs).sub_halves(signs).store(&mut values[first..]);
            });
        }
    }

    #[inline(always)]
    pub(super) fn decode_singles<V: Vector>(&self, flushes: bool, registers: &[Chunk], panels: &mut Decoded) {
        let least = V::splat(if flushes { 1 << 23 } else { 0 });
        for (place, values) in self.places.iter().zip(&mut panels.values) {
            each_vector!(first => {
                let value = place.load::<V>(registers, first);
                value.unless(value.mask(!SIGN).less(least).mask(!SIGN)).store(&mut values[first..]);
            });
        }
    }
}
