//! What lowering needs to know of a kernel and its processor.

use std::sync::Arc;

use isakit_emu_machine::wave::mode;
use isakit_hsaco::{Feature, Quantities};
use isakit_isa::amd::text::Msbs;
use isakit_isa::amd::{Architecture, Processor, WaveSize};

use crate::custom::Semantics;

/// Where a kernel's registers are among a wave's rows. Vector registers start at row 0.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// How many vector registers it has.
    pub vectors: u16,
    /// The row of the first accumulator.
    pub first_accumulator: u16,
    /// How many accumulators it has.
    pub accumulators: u16,
}

impl Layout {
    /// How many rows a wave needs.
    pub fn rows(&self) -> u16 {
        self.vectors.max(self.first_accumulator + self.accumulators)
    }
}

/// A processor's features, in a form that is quick to query. `specs/targets.toml` gives them.
#[derive(Debug, Clone, Copy)]
pub struct Features {
    bits: [u64; 4],
    /// Its sizes and limits.
    pub quantities: &'static Quantities,
}

impl Features {
    /// Those of a processor.
    pub fn of(processor: &'static isakit_hsaco::Processor) -> Self {
        let mut features = Self { bits: [0; _], quantities: &processor.quantities };
        processor.features.iter().for_each(|&feature| features.set(feature, true));
        features
    }

    /// Adds one or takes it away, as the settings of a code object may.
    pub fn set(&mut self, feature: Feature, is_present: bool) {
        let (word, bit) = (&mut self.bits[feature as usize / 64], feature as usize % 64);
        *word = *word & !(1 << bit) | u64::from(is_present) << bit;
    }

    /// Whether it has one.
    #[inline(always)]
    pub fn has(&self, feature: Feature) -> bool {
        self.bits[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    /// The high bits of vector register numbers, from a MODE. MODE has the destination's two bits lowest, and
    /// `Msbs` has them highest.
    pub fn register_msbs(&self, mode: u32) -> Msbs {
        let bits = if self.has(Feature::VgprMsbs) { (mode >> mode::REGISTER_MSBS_SHIFT) as u8 } else { 0 };
        Msbs::new(bits.rotate_right(2))
    }

    /// The bits that the emulator keeps set in MODE though the processor has none there.
    pub fn implied_mode(&self) -> u32 {
        if self.has(Feature::FixedIeeeMode) { mode::IEEE | mode::DX10_CLAMP } else { 0 }
    }
}

/// What stays the same for all the instructions of a launch.
#[derive(Clone)]
pub struct Target {
    /// The processor, which may lack instructions of its architecture, or decode their bits as other
    /// instructions.
    pub processor: Processor,
    /// The size of a wave.
    pub wave_size: WaveSize,
    /// The kernel's registers.
    pub layout: Layout,
    /// The processor's features, with the code object's settings.
    pub features: Features,
    /// Definitions that take the place of the built-in ones.
    pub semantics: Option<Arc<dyn Semantics>>,
}

impl Target {
    /// The processor's architecture.
    pub fn architecture(&self) -> &'static Architecture {
        self.processor.architecture()
    }

    /// 32 or 64.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.wave_size.lanes() as usize
    }

    /// The scalar place of M0.
    pub fn m0(&self) -> u8 {
        self.architecture().register("m0").map_or(0, |m0| m0.index)
    }
}
