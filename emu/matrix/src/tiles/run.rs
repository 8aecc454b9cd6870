//! The stages of one run: decode A and B, copy C to D, and add each tile's products to D.

use isakit_emu_numeric::{Adder, Format, mode};

use super::decode::power;
use super::kernels::Work;
use super::{Kernel, Panels, SumRange, Tiles};
use crate::layout::WIDTH;
use crate::packing::{Source, Wave};
use crate::vector::{Job, Vector, Wide};

/// The codes of the scales that keep a scaled element, and any sum of products, within an `f32`.
const SCALES: std::ops::RangeInclusive<u32> = 127 - 60..=127 + 30;

/// One run of an instruction.
pub(super) struct Run<'a, 'b> {
    pub tiles: &'a Tiles,
    pub wave: &'a mut Wave<'b>,
    pub panels: &'a mut Panels,
}

impl Job for Run<'_, '_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector>(mut self) -> bool {
        if let Some(merged) = &self.tiles.merged
            && self.copies_agree::<V>()
        {
            self.tiles = merged;
        }
        if !self.decode::<V>() || !self.start_sums::<V>() {
            return false;
        }
        let (sides, depth) = (&self.panels.sides, self.tiles.depth);
        let sums = &mut self.wave.registers.as_chunks_mut().0[self.tiles.d.clone()];
        for tile in &self.tiles.tiles {
            let work = Work { tile, sides, depth, sums };
            match self.tiles.kernel {
                Kernel::Integer { .. } => work.integer::<V>(),
                Kernel::Single { .. } => work.single::<V>(),
                Kernel::Once => work.once::<V>(),
                Kernel::Truncating => work.measured::<V, 1, 8>(Adder::Truncating, false),
                Kernel::Flooring => work.measured::<V, 2, 4>(Adder::Flooring, false),
                Kernel::FlooringBytes => work.measured::<V, 4, 4>(Adder::Flooring, true),
                Kernel::GuardedFour => work.measured::<V, 2, 4>(Adder::Guarded, false),
                Kernel::GuardedEight => work.measured::<V, 4, 4>(Adder::Guarded, false),
                Kernel::GuardedBytes => work.measured::<V, 8, 4>(Adder::Guarded, true),
            }
        }
        true
    }
}

impl Run<'_, '_> {
    /// Whether each group of 16 lanes holds the same A and B.
    #[inline(always)]
    fn copies_agree<V: Vector>(&self) -> bool {
        let (lanes, mut differences) = (self.wave.lanes, V::splat(0));
        for side in &self.tiles.sides {
            for register in side.packing.registers().unwrap_or_default() {
                let chunks =
                    self.wave.registers[usize::from(register) * lanes..][..lanes].as_chunks::<WIDTH>().0;
                for copy in &chunks[1..] {
                    each_vector!(first => {
                        differences = differences.or(V::load(&copy[first..]).xor(V::load(&chunks[0][first..])));
                    });
                }
            }
        }
        differences.is_zero()
    }

    /// Fills the panels, and returns whether the tiles can handle these inputs.
    #[inline(always)]
    fn decode<V: Vector>(&mut self) -> bool {
        let (mode, mut outside) = (self.wave.mode, V::splat(0));
        for (index, side) in self.tiles.sides.iter().enumerate() {
            let (registers, panels) = (self.wave.registers.as_chunks().0, &mut self.panels.sides[index]);
            match self.tiles.kernel {
                Kernel::Integer { clamps, .. } if clamps.unwrap_or(mode.0 & mode::FP16_OVERFLOW != 0) => {
                    return false;
                }
                Kernel::Integer { signed, .. } => side.decode_integers::<V>(signed[index], registers, panels),
                Kernel::Single { follows_mode } => side.decode_singles::<V>(
                    follows_mode && mode.flushes_inputs(Format::F32),
                    registers,
                    panels,
                ),
                _ => outside = outside.or(side.decode_floats(registers, panels)),
            }
            if matches!(self.tiles.kernel, Kernel::Once) {
                outside = outside.or(self.widen(index));
            }
        }
        outside.is_zero()
    }

    /// Scales a side and widens it to `f64`. Gives a vector that is not zero if a scale is out of range.
    #[inline(always)]
    fn widen<V: Vector>(&mut self, index: usize) -> V {
        let Tiles { depth, sides, scales, .. } = self.tiles;
        let (panels, codes, mut outside) =
            (&mut self.panels.sides[index], &mut self.panels.scales, V::splat(0));
        if let Some(scales) = scales {
            scales[index].packing.unpack(self.wave, codes);
        }
        for (panel, start) in sides[index].starts.iter().enumerate() {
            let values =
                panels.values[panel * depth..][..*depth].iter().zip(&mut panels.wide[panel * depth..]);
            for (k, (values, wide)) in values.enumerate() {
                each_vector!(first => {
                    let mut scale = V::splat(power(0));
                    if let Some(scales) = scales {
                        let code = V::load(&codes[scales[index].position(k) + start + first..]);
                        outside = outside.or(code.less(V::splat(*SCALES.start())));
                        outside = outside.or(V::splat(*SCALES.end()).less(code));
                        scale = code.shl(23);
                    }
                    // Adding 0 makes a zero positive, as it is in the strips.
                    let [low, high] = V::load(&values[first..]).fma_exact(scale, V::splat(0)).widen();
                    low.store(&mut wide[first..]);
                    high.store(&mut wide[first + V::LANES / 2..]);
                });
            }
        }
        outside
    }

    /// Copies C to D, unless it is out of range. Gives whether it did.
    #[inline(always)]
    fn start_sums<V: Vector>(&mut self) -> bool {
        let (registers, d) = (self.wave.registers.as_chunks_mut::<WIDTH>().0, self.tiles.d.clone());
        let takes_all = matches!(self.tiles.kernel, Kernel::Integer { .. } | Kernel::Single { .. });
        let mut range = SumRange::<V>::new();
        match self.tiles.c {
            Source::Uniform(index) => {
                let addend = self.wave.uniforms[index];
                range.include(V::splat(addend));
                if !takes_all && !range.outside().is_zero() {
                    return false;
                }
                registers[d].fill([addend; WIDTH]);
            }
            Source::Registers(register) => {
                let start = usize::from(register) * self.wave.lanes / WIDTH;
                let c = start..start + d.len();
                if !takes_all {
                    for addends in &registers[c.clone()] {
                        each_vector!(first => { range.include(V::load(&addends[first..])) });
                    }
                    if !range.outside().is_zero() {
                        return false;
                    }
                }
                if c != d {
                    registers.copy_within(c, d.start);
                }
            }
        }
        true
    }
}
