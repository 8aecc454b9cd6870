//! Handles on a device's memory.

use std::ops::Range;
use std::sync::Arc;

use crate::memory::{AddressSpace, Block, Region};
use crate::{DeviceId, MemoryKind};

/// A range of a device's memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Buffer {
    address: u64,
    size: u64,
}

impl Buffer {
    /// Any range of addresses. It is checked when it is used.
    pub fn at(address: u64, bytes: u64) -> Self {
        Self { address, size: bytes }
    }

    pub(crate) fn of(range: &Range<u64>) -> Self {
        Self::at(range.start, range.end - range.start)
    }

    /// Its address, which is the same for kernels and for the host.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn len(self) -> u64 {
        self.size
    }

    /// Whether it has no bytes.
    pub fn is_empty(self) -> bool {
        self.size == 0
    }

    /// A part of it. A kernel's accesses are still checked against the whole allocation.
    pub fn slice(self, bytes: Range<u64>) -> Option<Self> {
        let size = bytes.end.checked_sub(bytes.start).filter(|_| bytes.end <= self.size)?;
        Some(Self { address: self.address.checked_add(bytes.start)?, size })
    }
}

/// What [`Device::allocation`](crate::Device::allocation) finds at an address.
///
/// Unless the memory is registered, its bytes stay mapped while this lives, even once they are freed.
#[derive(Debug, Clone)]
pub struct Allocation {
    /// All of it. Registrations that overlap count as one.
    pub buffer: Buffer,
    /// What it is for.
    pub kind: MemoryKind,
    /// The device that allocated or registered it.
    pub device: DeviceId,
    /// Whether kernels may write at the address that was asked for.
    pub is_writable: bool,
    _block: Option<Arc<Block>>,
}

impl Allocation {
    pub(crate) fn of(region: &Region) -> Self {
        let Region { kind, device, is_writable, .. } = *region;
        Self { buffer: Buffer::of(&region.whole), kind, device, is_writable, _block: region.block() }
    }
}

/// Host memory that kernels can access until this is dropped.
///
/// Dropping it waits until running kernels have released the memory, which they do within one time slice.
#[derive(Debug)]
#[must_use]
pub struct Registration {
    pub(crate) space: Arc<AddressSpace>,
    pub(crate) buffer: Buffer,
    pub(crate) number: u64,
}

impl Registration {
    /// The registered bytes.
    pub fn buffer(&self) -> Buffer {
        self.buffer
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.space.unregister(self.buffer.address, self.number);
    }
}
