//! Turns the arguments of an access into places in memory.

use isakit_emu_ir::{Access, Space};
use isakit_emu_machine::memory::{self, Area, Memory, PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE};
use isakit_emu_machine::simd::{LANES, Row, mask_of};
use isakit_emu_machine::wave::{Wave, join};

use super::{AT, Piece};
use crate::inputs::Inputs;

#[allow(clippy::large_enum_variant, reason = "it is only ever returned")]
pub(super) enum Located {
    /// Each of these lanes lands at `base` plus its offset, in `area`.
    In { lanes: u32, area: Area, base: u64, offsets: Row },
    /// The bytes of these lanes are not adjacent, so they must be moved in smaller pieces.
    Scattered(u32),
}

/// The addresses of an access in half of a wave.
pub(super) struct Places<'a> {
    pub access: &'a Access,
    pub inputs: Inputs<'a>,
    pub half: usize,
}

/// The area that a global address is in, the area's start address, and how many addresses belong to it.
#[inline(always)]
pub(super) fn area_of(address: u64, memory: &Memory) -> (Area, u64, u64) {
    if memory::is_scratch(address) {
        return (Area::Scratch, SCRATCH_ADDRESS, 1 << 32);
    }
    let (slot, start) = memory.locate(address);
    (Area::Global(slot), start, memory.extent(slot).1)
}

impl Places<'_> {
    fn row(&self, position: usize) -> Row {
        self.inputs.row(position, self.half)
    }

    /// Locates a piece for the lowest of its lanes, and for the other lanes that land in the same area.
    #[inline(always)]
    pub fn locate(&self, piece: Piece, wave: &Wave, memory: &Memory) -> Located {
        let (mut lanes, leader) = (piece.lanes, piece.lanes.trailing_zeros() as usize % LANES);
        let narrow = |position| {
            let (row, added) = (self.row(position), (self.access.offset as u32).wrapping_add(piece.at));
            Row::from_fn(|lane| row.lanes()[lane].wrapping_add(added))
        };
        let (highs, is_flat) = (self.row(AT.high), self.access.space == Space::Flat);
        let high = highs.lanes()[leader];
        lanes &= mask_of(|lane| highs.lanes()[lane] == high);
        match (self.access.space, high) {
            (Space::Lds, _) => Located::In { lanes, area: Area::Lds, base: 0, offsets: narrow(AT.index) },
            (Space::Scratch, _) => self.in_scratch(Piece { lanes, ..piece }, &narrow(AT.index), wave),
            (_, SHARED_APERTURE) if is_flat => {
                Located::In { lanes, area: Area::Lds, base: 0, offsets: narrow(AT.low) }
            }
            (_, PRIVATE_APERTURE) if is_flat => {
                self.in_scratch(Piece { lanes, ..piece }, &narrow(AT.low), wave)
            }
            _ => self.in_global_memory(Piece { lanes, ..piece }, high, memory),
        }
    }

    /// Scratch keeps the same dword of all lanes together.
    fn in_scratch(&self, Piece { lanes, bytes, .. }: Piece, private: &Row, wave: &Wave) -> Located {
        if lanes & mask_of(|lane| private.lanes()[lane] % 4 + bytes > 4) != 0 {
            return Located::Scattered(lanes);
        }
        let (pitch, first) = (wave.lanes() as u32, self.half * LANES);
        let offsets = Row::from_fn(|lane| {
            // Far out of bounds either way; the limit keeps the product from wrapping back in.
            let offset = private.lanes()[lane].min(u32::MAX / 128);
            (offset & !3) * pitch + (first + lane) as u32 * 4 + offset % 4
        });
        Located::In { lanes, area: Area::Scratch, base: 0, offsets }
    }

    #[inline(always)]
    fn in_global_memory(&self, Piece { lanes, at, bytes }: Piece, high: u32, memory: &Memory) -> Located {
        let (lows, mut indices, size) = (self.row(AT.low), self.row(AT.index), self.inputs.word(AT.piece, 0));
        if size != 0 {
            let (phases, gap) = (self.row(AT.phase), self.inputs.word(AT.pitch, 0).wrapping_sub(size));
            if lanes & mask_of(|lane| phases.lanes()[lane].wrapping_add(at) % size + bytes > size) != 0 {
                return Located::Scattered(lanes);
            }
            indices = Row::from_fn(|lane| {
                indices.lanes()[lane]
                    .wrapping_add((phases.lanes()[lane].wrapping_add(at) / size).wrapping_mul(gap))
            });
        }
        let shared = join(0, high).wrapping_add_signed(i64::from(self.access.offset) + i64::from(at));
        let own = |lane: usize| u64::from(lows.lanes()[lane]) + u64::from(indices.lanes()[lane]);
        let leader = lanes.trailing_zeros() as usize % LANES;
        let (area, start, size) = area_of(shared.wrapping_add(own(leader)), memory);
        let base = shared.wrapping_add(own(leader)).wrapping_sub(start) >> 32 << 32;
        let (shared, room) =
            (shared.wrapping_sub(start).wrapping_sub(base), size.saturating_sub(base).min(1 << 32));
        let inside = mask_of(|lane| shared.wrapping_add(own(lane)) < room);
        Located::In {
            lanes: lanes & inside | 1 << leader,
            area,
            base,
            offsets: Row::from_fn(|lane| shared.wrapping_add(own(lane)) as u32),
        }
    }
}
