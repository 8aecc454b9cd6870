//! Private copies of allocations, on which the checker tries a launch whose memory others can see.
//!
//! Such a launch cannot be [undone](super::Backups): another stream or the host may have read what it wrote, or
//! written next to that. So it runs on copies, and the bytes that it changed are written back if it is kept.
//!
//! Most large allocations are only read, so they are read in place until the launch tries to write to one.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::{MemoryKind, Region, View, Zeroed};
use crate::unpoisoned;

/// A copy keeps its allocation's alignment up to this.
const ALIGNMENT: u64 = 256;
/// Copying an allocation of this size takes longer than starting a launch again.
const LARGE: u64 = 1 << 20;

/// The copy of one allocation.
pub(super) struct Draft {
    whole: Range<u64>,
    /// The address of the copy's first byte, which is in `_pages`.
    start: usize,
    _pages: Zeroed<u8>,
    /// What it held before its first write. The inner value is `None` if the host had no memory for that.
    original: OnceLock<Option<Zeroed<u8>>>,
}

fn copy_over_zeros(from: View<'_>, to: &mut [u8]) {
    for (start, page) in from.nonzero_pages() {
        let length = page.len().min(to.len() - start as usize);
        to[start as usize..][..length].copy_from_slice(&page[..length]);
    }
}

impl Draft {
    fn new(whole: Range<u64>) -> Option<Self> {
        let (skipped, size) = (whole.start % ALIGNMENT, whole.end - whole.start);
        let mut pages = Zeroed::<u8>::new(skipped + size).ok()?;
        let copy = &mut pages[skipped as usize..];
        // SAFETY: the caller holds a region of the allocation, which keeps all of it valid.
        let real =
            unsafe { View::shared(std::ptr::with_exposed_provenance_mut(whole.start as usize), size, 0) };
        copy_over_zeros(real, copy);
        Some(Self {
            whole,
            start: copy.as_mut_ptr().expose_provenance(),
            _pages: pages,
            original: OnceLock::new(),
        })
    }

    fn view_from(&self, address: u64, writable_size: u64) -> View<'_> {
        let pointer =
            std::ptr::with_exposed_provenance_mut(self.start + (address - self.whole.start) as usize);
        // SAFETY: callers pass parts of `whole`, whose copy lives as long as `self` and is only reached through views.
        unsafe { View::shared(pointer, self.whole.end - address, writable_size) }
    }

    /// What stands in for the [view](Region::view) of one of the allocation's regions.
    pub fn view(&self, region: &Region) -> View<'_> {
        self.view_from(region.range.start, region.view().writable_size())
    }

    /// Call before the first write. Returns false if there is no memory to remember the old bytes.
    pub fn keep_original(&self) -> bool {
        let copy = || {
            let mut original = Zeroed::new(self.whole.end - self.whole.start).ok()?;
            copy_over_zeros(self.view_from(self.whole.start, 0), &mut original);
            Some(original)
        };
        self.original.get_or_init(copy).is_some()
    }
}

/// The drafts of one pass over a launch, which all its threads share.
pub struct Drafts {
    /// Each region that the launch has reached, with the draft of its allocation.
    all: Mutex<Vec<(Arc<Region>, Arc<Draft>)>>,
    /// The size of the allocations that have needed a draft.
    bytes: AtomicU64,
    most_bytes: u64,
    writes_registered: bool,
    /// Whether the launch may write to the large allocation at an address.
    expects_writes: Box<dyn Fn(u64) -> bool + Send + Sync>,
    /// The address of one that it has tried to write to, though that was not expected.
    surprise: OnceLock<u64>,
}

impl Drafts {
    /// Drafts of at most `most_bytes` in all. With `writes_registered`, the host promises not to watch its
    /// registered memory during the launch.
    pub fn new(
        most_bytes: u64,
        writes_registered: bool,
        expects_writes: impl Fn(u64) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (all, bytes, surprise) = Default::default();
        Self { all, bytes, most_bytes, writes_registered, expects_writes: Box::new(expects_writes), surprise }
    }

    /// Whether a writable region is read in place. The launch must then be kept from writing to it.
    pub(super) fn leaves_in_place(&self, region: &Region) -> bool {
        let Range { start, end } = region.whole;
        region.range == region.whole && end - start >= LARGE && !(self.expects_writes)(start)
    }

    pub(super) fn note_surprise(&self, region: &Region) {
        self.surprise.get_or_init(|| region.whole.start);
    }

    /// The address of an allocation that was left in place, and that the launch has tried to write to.
    pub fn surprise(&self) -> Option<u64> {
        self.surprise.get().copied()
    }

    /// Whether a region must be reached through a draft. A read may run on into a writable part.
    pub(super) fn are_needed_for(region: &Region) -> bool {
        region.is_writable || region.range.end != region.whole.end
    }

    /// Whether writes to a region may be held back. The host may poll a flag in its own memory, and must then
    /// find the data that was written before the flag.
    pub(super) fn may_write(&self, region: &Region) -> bool {
        match region.kind {
            MemoryKind::Device | MemoryKind::Module => true,
            kind => kind == MemoryKind::Registered && self.writes_registered,
        }
    }

    /// The draft of a region's allocation, or `None` if there is no room for it.
    pub(super) fn of(&self, region: &Arc<Region>) -> Option<Arc<Draft>> {
        let mut all = unpoisoned(self.all.lock());
        if let Some((_, draft)) = all.iter().find(|(known, _)| Arc::ptr_eq(known, region)) {
            return Some(draft.clone());
        }
        let shared =
            all.iter().find(|(_, draft)| draft.whole == region.whole).map(|(_, draft)| draft.clone());
        let draft = shared.or_else(|| {
            let size = region.whole.end - region.whole.start;
            let fits = self.bytes.fetch_add(size, Relaxed) + size <= self.most_bytes;
            fits.then(|| Draft::new(region.whole.clone()))?.map(Arc::new)
        })?;
        all.push((region.clone(), draft.clone()));
        Some(draft)
    }

    /// Whether the launch has needed more drafts than there is room for.
    pub fn have_overflowed(&self) -> bool {
        self.bytes.load(Relaxed) > self.most_bytes
    }

    /// Whether some region has been freed or registered anew since it was copied.
    pub fn are_stale(&self) -> bool {
        unpoisoned(self.all.lock()).iter().any(|(region, _)| region.is_removed.load(Relaxed))
    }

    /// Whether something else has changed a region that the launch has written, since it was copied.
    pub fn have_rivals(&self) -> bool {
        let mut has_rivals = false;
        self.each_written(|region, _, original| {
            let mut now = [0; 4096];
            for (offset, old) in (0..).step_by(now.len()).zip(original.chunks(now.len())) {
                let now = &mut now[..old.len()];
                has_rivals |= region.view().read(offset, now).is_none() || now != old;
            }
        });
        has_rivals
    }

    /// Writes back the bytes that have changed, and no others. No wave may be running on the drafts.
    pub fn write_back(&self) {
        self.each_written(|region, draft, original| {
            region.view().write_changes(draft.view(region), original)
        });
    }

    /// Calls `visit` with each region whose draft has been written, and with its writable bytes as they were.
    fn each_written(&self, mut visit: impl FnMut(&Region, &Draft, &[u8])) {
        for (region, draft) in unpoisoned(self.all.lock()).iter() {
            if let Some(Some(original)) = draft.original.get() {
                let original = &original[(region.range.start - draft.whole.start) as usize..];
                visit(region, draft, &original[..region.view().writable_size() as usize]);
            }
        }
    }
}
