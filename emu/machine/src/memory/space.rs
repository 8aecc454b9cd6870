//! The range map, which sibling devices share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, RwLock};

use super::region::parts;
use super::registered::Registered;
use super::{Block, DeviceId, MemoryKind, Region};
use crate::unpoisoned;

/// Every range of addresses that kernels may touch. Any thread may change it while kernels run.
#[derive(Debug, Default)]
pub struct AddressSpace {
    pub(super) map: RwLock<Map>,
    /// Changes whenever a region is removed.
    pub(super) removals: AtomicU64,
}

#[derive(Debug, Default)]
pub(super) struct Map {
    /// The regions by their first address. They do not overlap.
    pub regions: BTreeMap<u64, Arc<Region>>,
    pub registered: Registered,
    /// Pairs in which the first may reach the memory of the second.
    peers: HashSet<(DeviceId, DeviceId)>,
    allocated: HashMap<DeviceId, u64>,
}

impl Map {
    /// The region that holds an address. An empty allocation counts as holding its own address.
    pub fn find(&self, address: u64) -> Option<&Arc<Region>> {
        let (&start, region) = self.regions.range(..=address).next_back()?;
        (address < region.range.end || address == start).then_some(region)
    }

    /// The regions that have any of these addresses, highest first.
    pub fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Arc<Region>> {
        let below = self.regions.range(..range.end).rev().map(|(_, region)| region);
        below.take_while(move |region| region.range.end > range.start || region.range.start >= range.start)
    }
}

fn counted_bytes(kind: MemoryKind, whole: &Range<u64>) -> u64 {
    if matches!(kind, MemoryKind::Device | MemoryKind::Managed) { whole.end - whole.start } else { 0 }
}

impl AddressSpace {
    /// Makes a writable allocation of zeros, unless the host refuses.
    pub fn allocate(&self, size: u64, kind: MemoryKind, device: DeviceId) -> Option<Arc<Region>> {
        let block = Block::new(size)?;
        let all = block.address()..block.address() + size;
        Some(self.insert(block, kind, device, vec![all]))
    }

    /// Adds a block as an allocation, of which kernels may write the `writable` ranges. Returns its first
    /// region.
    pub fn insert(
        &self,
        block: Block,
        kind: MemoryKind,
        device: DeviceId,
        writable: Vec<Range<u64>>,
    ) -> Arc<Region> {
        let whole = block.address()..block.address() + block.size();
        let (block, mut map) = (Some(Arc::new(block)), unpoisoned(self.map.write()));
        for (range, is_writable) in parts(&whole, writable) {
            let (whole, block, is_removed) = (whole.clone(), block.clone(), AtomicBool::new(false));
            let is_writable = is_writable || whole.is_empty();
            let region = Region { range, whole, is_writable, kind, device, block, is_removed };
            map.regions.insert(region.range.start, Arc::new(region));
        }
        *map.allocated.entry(device).or_default() += counted_bytes(kind, &whole);
        map.regions[&whole.start].clone()
    }

    /// Removes the allocation of our own that holds an address, if `is_meant` accepts its kind. Its pages are
    /// unmapped once running kernels have released them.
    pub fn free(&self, address: u64, is_meant: impl FnOnce(MemoryKind) -> bool) {
        let mut map = unpoisoned(self.map.write());
        let found = map.find(address).filter(|region| region.block.is_some() && is_meant(region.kind));
        // Dropped last, so that the pages are not unmapped under the lock.
        let Some(found) = found.cloned() else { return };
        let whole = found.whole.start..found.whole.end.max(found.whole.start + 1);
        for region in Vec::from_iter(map.overlapping(whole).cloned()) {
            self.remove(&mut map, &region);
        }
        *map.allocated.entry(found.device).or_default() -= counted_bytes(found.kind, &found.whole);
        drop(map);
    }

    pub(super) fn remove(&self, map: &mut Map, region: &Region) {
        map.regions.remove(&region.range.start);
        region.is_removed.store(true, Ordering::Relaxed);
        self.removals.fetch_add(1, Ordering::Release);
    }

    /// The region that holds an address. Do not hold on to a region of registered memory, because
    /// unregistering waits for it to be dropped.
    pub fn find(&self, address: u64) -> Option<Arc<Region>> {
        unpoisoned(self.map.read()).find(address).cloned()
    }

    /// As [`find`](Self::find), but only what the kernels of `device` may reach.
    pub(super) fn find_for(&self, device: DeviceId, address: u64) -> Option<Arc<Region>> {
        let map = unpoisoned(self.map.read());
        let is_open = |region: &&Arc<Region>| {
            region.device == device || !region.is_private() || map.peers.contains(&(device, region.device))
        };
        map.find(address).filter(is_open).cloned()
    }

    /// Allows or forbids access to the memory of `peer`, for the kernels that `device` launches from now on.
    pub fn set_peer_access(&self, device: DeviceId, peer: DeviceId, is_allowed: bool) {
        let peers = &mut unpoisoned(self.map.write()).peers;
        _ = if is_allowed { peers.insert((device, peer)) } else { peers.remove(&(device, peer)) };
    }

    /// The bytes of a device's live allocations of device and managed memory.
    pub fn allocated_bytes(&self, device: DeviceId) -> u64 {
        unpoisoned(self.map.read()).allocated.get(&device).copied().unwrap_or(0)
    }
}
