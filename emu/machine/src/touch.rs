//! Memory accesses, as data.

use crate::memory::Area;
use crate::simd::{LANES, Lanes};

/// The part of a register that an instruction moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// All 32 bits.
    Whole,
    /// The low 16.
    Low,
    /// The high 16.
    High,
}

/// What an access does to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic, which both reads and writes.
    Update,
}

/// What one lane moves, and how it sits in its registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element {
    /// Its size in memory.
    pub bytes: u32,
    /// Whether a load extends its sign.
    pub is_signed: bool,
    /// Where in the register it is.
    pub part: Part,
}

impl Element {
    /// An unsigned element that fills whole registers.
    pub const fn plain(bytes: u32) -> Self {
        Self { bytes, is_signed: false, part: Part::Whole }
    }

    /// How many registers it takes.
    #[inline(always)]
    pub fn words(&self) -> u16 {
        self.bytes.div_ceil(4) as u16
    }

    /// What a register holds after `loaded` is put into it.
    #[inline(always)]
    pub fn place(&self, loaded: u32, old: u32) -> u32 {
        let spare = 32 - 8 * self.bytes.min(4);
        let value = if self.is_signed { ((loaded << spare) as i32 >> spare) as u32 } else { loaded };
        match self.part {
            Part::Whole => value,
            Part::Low => old & 0xffff_0000 | value & 0xffff,
            Part::High => old & 0xffff | value << 16,
        }
    }
}

/// Part of an access, as an observer sees it: `bytes` bytes in each of `lanes`.
#[derive(Debug, Clone)]
pub struct Touch {
    /// What it does.
    pub direction: Direction,
    /// Where it lands.
    pub area: Area,
    /// The offset in the area that all lanes share.
    pub base: u64,
    /// Each lane's offset, which is added to `base`.
    pub offsets: Lanes,
    /// How many bytes each lane moves.
    pub bytes: u32,
    /// The lanes that are in bounds.
    pub lanes: u32,
    /// The lanes that are out of bounds.
    pub misses: u32,
    /// Which 32 lanes of the wave these are.
    pub half: usize,
    /// The first register that holds the data, and the data's layout. It is `None` if the data is scalar, or
    /// is converted as it moves.
    pub data: Option<(u16, Element)>,
    /// The byte offset of this part within each lane's data.
    pub at: u32,
    /// For each dword of a logged vector store, the lanes in which memory had that value already.
    pub unchanged: [u32; 4],
    /// The address of its instruction, and which of that instruction's accesses it is. A helper's has zeros.
    pub site: (u64, u32),
}

impl Touch {
    /// A touch of one lane, whose data is in no vector register.
    #[inline(always)]
    pub fn single(direction: Direction, area: Area, base: u64, bytes: u32) -> Self {
        let (offsets, misses, half, data, at, unchanged, site) = Default::default();
        Self { direction, area, base, offsets, bytes, lanes: 1, misses, half, data, at, unchanged, site }
    }

    /// A lane's offset in the area.
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets[lane % LANES].into())
    }

    /// Whether every lane that misses stores to LDS at the address with which Triton masks a lane. The
    /// instruction's offset of 16 bits may have been added to it.
    pub fn misses_on_purpose(&self) -> bool {
        const MASKED: u64 = i32::MAX as u64;
        let is_masked = |lane| (MASKED..=MASKED + 0xffff).contains(&self.offset(lane));
        self.area == Area::Lds
            && self.direction == Direction::Write
            && crate::simd::set_bits(self.misses.into()).all(is_masked)
    }
}
