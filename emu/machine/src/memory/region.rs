//! One entry of the range map.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{Block, View};

/// Identifies a device within the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(u64);

impl DeviceId {
    /// A new id that no other device has had.
    #[doc(hidden)]
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// What an allocation is for, which decides whose kernels may reach it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// A device's own memory. Another device needs peer access to reach it.
    Device,
    /// Host memory that every device reaches.
    Pinned,
    /// Memory that the host and every device share.
    Managed,
    /// The host program's own memory, which it has opened to every device.
    Registered,
    /// The code, constants and variables of a code object.
    Module,
    /// What the runtime keeps for kernels: the buffers of `printf`, and the heap of `malloc`.
    Service,
}

/// A range of addresses with one owner and one permission. It is a whole allocation, or a part of an
/// allocation that is only partly writable. A read may continue into the next part.
#[derive(Debug)]
pub struct Region {
    /// Its addresses.
    pub range: Range<u64>,
    /// The addresses of the whole allocation.
    pub whole: Range<u64>,
    /// Whether kernels may write to it.
    pub is_writable: bool,
    /// What it is for.
    pub kind: MemoryKind,
    /// Who allocated or registered it.
    pub device: DeviceId,
    /// The block that owns its bytes. Registered memory has none, and stays valid because unregistering waits
    /// for the region to be dropped.
    pub(super) block: Option<Arc<Block>>,
    /// Set when it is removed from the map, to tell running kernels to release it.
    pub(super) is_removed: AtomicBool,
}

impl Region {
    /// What keeps its bytes mapped, if they are ours.
    pub fn block(&self) -> Option<Arc<Block>> {
        self.block.clone()
    }

    /// Its bytes as kernels see them.
    pub fn view(&self) -> View<'_> {
        self.view_with(if self.is_writable { self.range.end } else { self.range.start })
    }

    /// Its bytes as the host sees them. Unlike a kernel, the host may write to a code object's constants.
    pub fn host_view(&self) -> View<'_> {
        if self.block.is_some() { self.view_with(self.whole.end) } else { self.view() }
    }

    #[allow(unsafe_code)]
    fn view_with(&self, writable_end: u64) -> View<'_> {
        let start = self.range.start;
        let pointer = std::ptr::with_exposed_provenance_mut(start as usize);
        // SAFETY: the whole allocation is valid while a region of it lives: see `block`.
        unsafe { View::shared(pointer, self.whole.end - start, writable_end - start) }
    }

    /// Whether kernels can reach it only from its own device, or with peer access.
    pub(super) fn is_private(&self) -> bool {
        matches!(self.kind, MemoryKind::Device | MemoryKind::Module | MemoryKind::Service)
    }
}

/// Cuts `whole` into parts that are writable or not. `writable` is in any order, and may overlap.
pub(super) fn parts(whole: &Range<u64>, mut writable: Vec<Range<u64>>) -> Vec<(Range<u64>, bool)> {
    writable.sort_by_key(|range| range.start);
    let (mut parts, mut done) = (Vec::new(), whole.start);
    for range in writable {
        let (start, end) = (range.start.max(done), range.end.min(whole.end));
        if start >= end {
            continue;
        }
        match parts.last_mut() {
            Some((Range { end: last, .. }, true)) if start == done => *last = end,
            _ => {
                parts.extend((done < start).then_some((done..start, false)));
                parts.push((start..end, true));
            }
        }
        done = end;
    }
    if done < whole.end || parts.is_empty() {
        parts.push((done..whole.end, false));
    }
    parts
}
