//! The guest's address space.
//!
//! Each allocation sits alone in a 16 GiB slot, 4 GiB from its start. An address thus names its
//! allocation without a search, and so does one that misses it on either side.

mod pages;
mod view;

use std::sync::OnceLock;

pub(crate) use pages::Zeroed;
use view::Storage;
pub(crate) use view::{Data, View};

use crate::Error;

const PAGE: usize = 4096;
const SLOT_BITS: u32 = 34;
const SLOT_MARGIN: u64 = 1 << 32;
/// Buffer descriptors hold 48 bits of an address, and some code extends the last as a sign.
const SLOTS: usize = 1 << (47 - SLOT_BITS);

/// The size of the largest allocation.
pub const MAX_ALLOCATION: u64 = 1 << 33;

/// Flat addresses with these high 32 bits are in LDS and in scratch.
pub(crate) const SHARED_APERTURE: u32 = 1 << 16;
pub(crate) const PRIVATE_APERTURE: u32 = 2 << 16;

/// The number of an allocation. Slot 0 stays empty, for null pointers.
pub(crate) type Slot = usize;

/// The slot in which each wave sees its own scratch, for the instructions that reach it by address.
pub(crate) const SCRATCH_SLOT: Slot = 1;
pub(crate) const KERNARG_SLOT: Slot = 2;
/// The dispatch packet, then the queue.
pub(crate) const DISPATCH_SLOT: Slot = 3;
const FIRST_FREE_SLOT: Slot = 4;

#[inline(always)]
pub(crate) const fn slot_of(address: u64) -> Slot {
    (address >> SLOT_BITS) as Slot
}

#[inline(always)]
pub(crate) const fn address_of(slot: Slot) -> u64 {
    ((slot as u64) << SLOT_BITS).wrapping_add(SLOT_MARGIN)
}

/// Where an access lands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Area {
    Lds,
    Scratch,
    Global(Slot),
}

struct Allocation {
    storage: Storage,
    /// Its pages that were not all zeros, with their offsets, from before a checked launch wrote to it.
    backup: OnceLock<Vec<(usize, [u8; PAGE])>>,
    /// What messages call it, unless it is an argument of the running kernel.
    name: &'static str,
}

/// The global memory of a device.
#[derive(Default)]
pub(crate) struct Memory {
    slots: Vec<Option<Allocation>>,
    /// The running kernel's buffers, with names such as `argument 2 (out)`.
    pub arguments: Vec<(Slot, String)>,
}

impl Memory {
    /// Makes a zeroed allocation. A freed slot is reused only when all are spent, so stale pointers fault.
    pub fn allocate(&mut self, size: u64, name: &'static str) -> Result<Slot, Error> {
        let fresh = Some(self.slots.len().max(FIRST_FREE_SLOT)).filter(|&slot| slot < SLOTS);
        let slot = fresh.or_else(|| (FIRST_FREE_SLOT..SLOTS).find(|&slot| self.slots[slot].is_none()));
        let slot = slot.ok_or(Error::TooManyBuffers(SLOTS - FIRST_FREE_SLOT))?;
        self.allocate_in(slot, size, name)?;
        Ok(slot)
    }

    /// Makes a zeroed allocation in place of whatever the slot held.
    pub fn allocate_in(&mut self, slot: Slot, size: u64, name: &'static str) -> Result<(), Error> {
        let fitting = usize::try_from(size).ok().filter(|_| size <= MAX_ALLOCATION);
        let storage = fitting.and_then(Storage::zeroed).ok_or(Error::OutOfMemory(size))?;
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        self.slots[slot] = Some(Allocation { storage, backup: OnceLock::new(), name });
        Ok(())
    }

    pub fn free(&mut self, slot: Slot) {
        self.slots.get_mut(slot).map(Option::take);
    }

    pub fn name(&self, slot: Slot) -> Option<&str> {
        let own = self.slots.get(slot)?.as_ref()?.name;
        Some(self.arguments.iter().find(|(known, _)| *known == slot).map_or(own, |(_, name)| name))
    }

    /// The slot's bytes as kernels see them: none, if it is vacant.
    #[inline(always)]
    pub fn view(&self, slot: Slot) -> View<'_> {
        match self.slots.get(slot) {
            Some(Some(allocation)) => allocation.storage.view(),
            _ => View::exclusive(&mut []),
        }
    }

    /// Keeps an allocation's content for [`restore`](Self::restore), unless that has been done.
    #[inline]
    pub fn back_up(&self, slot: Slot) {
        let Some(Some(allocation)) = self.slots.get(slot) else { return };
        allocation.backup.get_or_init(|| {
            let view = allocation.storage.view();
            let pages = (0..view.size() as usize).step_by(PAGE).filter_map(|start| {
                let mut page = [0; PAGE];
                view.read(start as u64, &mut page[..PAGE.min(view.size() as usize - start)])?;
                (page != [0; PAGE]).then_some((start, page))
            });
            pages.collect()
        });
    }

    pub fn restore(&mut self) {
        for Allocation { storage, backup, .. } in self.slots.iter_mut().flatten() {
            let (Some(pages), bytes) = (backup.get(), storage.bytes()) else { continue };
            // Pages that were never touched stay so.
            bytes
                .chunks_mut(PAGE)
                .filter(|page| **page != [0; PAGE][..page.len()])
                .for_each(|page| page.fill(0));
            for (start, page) in pages {
                let length = PAGE.min(bytes.len() - start);
                bytes[*start..][..length].copy_from_slice(&page[..length]);
            }
        }
    }

    pub fn drop_backups(&mut self) {
        self.slots.iter_mut().flatten().for_each(|allocation| _ = allocation.backup.take());
    }

    /// `size` bytes at an address, for the host.
    pub fn bytes(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let slot = slot_of(address);
        let start = usize::try_from(address.checked_sub(address_of(slot))?).ok()?;
        let bytes = self.slots.get_mut(slot)?.as_mut()?.storage.bytes();
        bytes.get_mut(start..)?.get_mut(..usize::try_from(size).ok()?)
    }
}
