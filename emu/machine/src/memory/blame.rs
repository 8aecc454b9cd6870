//! Names the allocation that an access reached, or was probably meant for.

use std::ops::Range;

use super::reached::{ARGUMENTS_SLOT, PACKET_SLOT};
use super::{ARGUMENTS_ADDRESS, Memory, MemoryKind, PACKET_ADDRESS, Slot};
use crate::unpoisoned;

/// How far from a pointer argument an access may be and still be attributed to it. This is the reach of a
/// 32-bit index into large elements.
const ARGUMENT_REACH: u64 = 1 << 37;
/// How far from any other allocation an access may be and still be attributed to it.
const NEIGHBOUR_REACH: u64 = 1 << 24;

/// An allocation, as an error message describes it.
#[derive(Debug, Clone)]
pub struct Blame {
    /// Such as `argument 2 (out)`.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// How far the access is from its start.
    pub offset: i64,
}

fn distance(whole: &Range<u64>, address: u64) -> u64 {
    whole.start.saturating_sub(address).max(address.saturating_sub(whole.end.max(1) - 1))
}

impl Memory {
    /// The allocation that contains an offset from a slot. If none does, this is the one that the access most
    /// likely missed.
    pub fn blame(&self, slot: Slot, offset: u64) -> Option<Blame> {
        let (scope, address) = (self.scope(), self.extent(slot).0.wrapping_add(offset));
        let blame = |name: &str, whole: Range<u64>| {
            let (size, offset) = (whole.end - whole.start, address.wrapping_sub(whole.start) as i64);
            Blame { name: name.to_owned(), size, offset }
        };
        for (own, start, bytes, name) in [
            (ARGUMENTS_SLOT, ARGUMENTS_ADDRESS, &scope.arguments, "the kernel's arguments"),
            (PACKET_SLOT, PACKET_ADDRESS, &scope.packet, "the dispatch packet"),
        ] {
            if slot == own || address.abs_diff(start) < 1 << 32 {
                return Some(blame(name, start..start + bytes.len() as u64));
            }
        }
        let map = unpoisoned(scope.space.map.read());
        let arguments = Vec::from_iter(scope.pointers.iter().filter_map(|pointer| {
            let value = u64::from_le_bytes(*scope.arguments.get(pointer.offset..)?.first_chunk()?);
            Some((&*pointer.name, map.find(value)?.whole.clone()))
        }));
        let (below, above) = (map.regions.range(..=address).next_back(), map.regions.range(address..).next());
        let neighbours = below.into_iter().chain(above).map(|(_, region)| {
            let name = match region.kind {
                MemoryKind::Module => "the code object",
                MemoryKind::Service => "the device's heap or a buffer of its runtime",
                _ => "a buffer that is no argument",
            };
            (name, region.whole.clone())
        });
        let near = |reach| move |(_, whole): &(&str, Range<u64>)| distance(whole, address) < reach;
        let candidates = arguments
            .into_iter()
            .filter(near(ARGUMENT_REACH))
            .chain(neighbours.filter(near(NEIGHBOUR_REACH)));
        // An index that overflowed misses by roughly a multiple of 2^32.
        let unlikeliness = |(_, whole): &(&str, Range<u64>)| {
            let unwrapped =
                whole.start.wrapping_add_signed((address.wrapping_sub(whole.start) as i32).into());
            distance(whole, address).min(distance(whole, unwrapped).saturating_add(NEIGHBOUR_REACH))
        };
        candidates.min_by_key(unlikeliness).map(|(name, whole)| blame(name, whole))
    }
}
