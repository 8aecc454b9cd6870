//! The host program's own memory in the range map.
//!
//! Registrations may overlap, as views of one array do. Overlapping ones are merged into one allocation, so
//! that each byte is in one region and the checker sees a race between two views.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::region::parts;
use super::space::Map;
use super::{AddressSpace, DeviceId, MemoryKind, PRIVATE_ADDRESSES, Region};
use crate::unpoisoned;

#[derive(Debug, Default)]
pub(super) struct Registered {
    /// The end, the permission and the device of each registration, by its start and its number.
    ranges: BTreeMap<(u64, u64), (u64, bool, DeviceId)>,
    count: u64,
    /// Regions that have left the map, but that running kernels may still hold.
    removed: Vec<(Range<u64>, Weak<Region>)>,
}

impl AddressSpace {
    /// Makes a range of the host's memory accessible to kernels, and returns a number with which to
    /// unregister it. Registering an empty range, or one inside an allocation of our own, has no effect. The
    /// error gives the reason for a refusal.
    ///
    /// # Safety
    ///
    /// The bytes must stay valid to read, and to write if `is_writable`, until they are unregistered.
    pub unsafe fn register(
        &self,
        range: Range<u64>,
        is_writable: bool,
        device: DeviceId,
    ) -> Result<u64, &'static str> {
        let mut map = unpoisoned(self.map.write());
        map.registered.count += 1;
        let number = map.registered.count;
        if range.is_empty() {
            return Ok(number);
        }
        if range.start == 0 || range.start < PRIVATE_ADDRESSES.end && PRIVATE_ADDRESSES.start < range.end {
            return Err("those addresses are reserved");
        }
        if let Some(own) = map.overlapping(range.clone()).find(|region| region.block.is_some()) {
            let is_inside = own.whole.start <= range.start && range.end <= own.whole.end;
            return if is_inside { Ok(number) } else { Err("they overlap the edge of an allocation") };
        }
        map.registered.ranges.insert((range.start, number), (range.end, is_writable, device));
        self.rebuild(&mut map, range);
        Ok(number)
    }

    /// Removes a registration, and waits until no kernel can reach its bytes through it.
    pub fn unregister(&self, start: u64, number: u64) {
        let mut map = unpoisoned(self.map.write());
        let Some((end, ..)) = map.registered.ranges.remove(&(start, number)) else { return };
        self.rebuild(&mut map, start..end);
        let removed =
            map.registered.removed.iter().filter(|(whole, _)| whole.start < end && start < whole.end);
        let held = Vec::from_iter(removed.map(|(_, region)| region.clone()));
        drop(map);
        while held.iter().any(|region| region.strong_count() > 0) {
            std::thread::sleep(Duration::from_micros(50));
        }
        // Pairs with the release by which the last holder dropped its count.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    }

    /// Rebuilds the regions around the `changed` addresses to match the registrations. Regions that already
    /// match are kept.
    fn rebuild(&self, map: &mut Map, changed: Range<u64>) {
        let hull = |a: Range<u64>, b: &Range<u64>| a.start.min(b.start)..a.end.max(b.end);
        let span = map.overlapping(changed.clone()).fold(changed, |span, region| hull(span, &region.whole));
        let mut wanted: BTreeMap<u64, Region> = BTreeMap::new();
        let mut ranges = map.registered.ranges.range((span.start, 0)..(span.end, 0)).peekable();
        while let Some(&(&(start, _), &(end, _, device))) = ranges.peek() {
            let (mut whole, mut writable) = (start..end, Vec::new());
            while let Some((&(start, _), &(end, is_writable, _))) =
                ranges.next_if(|(key, _)| key.0 < whole.end)
            {
                whole.end = whole.end.max(end);
                writable.extend(is_writable.then_some(start..end));
            }
            for (range, is_writable) in parts(&whole, writable) {
                let (kind, whole, is_removed) =
                    (MemoryKind::Registered, whole.clone(), AtomicBool::new(false));
                wanted.insert(
                    range.start,
                    Region { range, whole, is_writable, kind, device, block: None, is_removed },
                );
            }
        }
        for old in Vec::from_iter(map.overlapping(span).cloned()) {
            let is_same = |new: &Region| {
                (&new.range, &new.whole, new.is_writable) == (&old.range, &old.whole, old.is_writable)
            };
            if wanted.get(&old.range.start).is_some_and(is_same) {
                wanted.remove(&old.range.start);
            } else {
                self.remove(map, &old);
                map.registered.removed.push((old.whole.clone(), Arc::downgrade(&old)));
            }
        }
        map.registered.removed.retain(|(_, region)| region.strong_count() > 0);
        map.regions.extend(wanted.into_iter().map(|(start, region)| (start, Arc::new(region))));
    }
}
