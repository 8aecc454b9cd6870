//! Finds the bugs that span launches: use after free, reads of never-written memory, copies out of bounds and
//! races between streams. `docs/hip.md` gives the rules.
//!
//! A runtime, such as the HIP library, reports its allocations and operations to this module.
//!
//! | type | job |
//! |---|---|
//! | [`Tracker`] | knows the allocations, and what the host has waited for |
//! | [`Timeline`] | a stream, with a [`Clock`] of all that its next operation comes after |
//! | [`Operation`] | one launch, copy, fill, allocation or free on a timeline |

mod allocation;
mod finding;
mod history;
mod operation;
mod order;
#[cfg(test)]
mod tests;
mod undefined;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, RwLock};

pub(crate) use allocation::{Identity, Inherited, Tracked};
pub use finding::{Call, Finding, Note, Place};
pub use history::Usage;
pub(crate) use history::{Actor, Execution, Who};
pub use operation::Operation;
pub use order::{Clock, Timeline};

use crate::memory::{AddressSpace, is_placed};
use crate::{Buffer, Device, FindingKind, MemoryKind, unpoisoned};

/// How many freed allocations are remembered.
const MAX_FREED: usize = 1 << 16;
/// How far outside an allocation a copy may start and still be attributed to it.
const REACH: u64 = 64 << 10;

/// Tracks the memory and the streams of a set of sibling devices.
pub struct Tracker {
    space: Arc<AddressSpace>,
    is_strict: bool,
    sink: Box<dyn Fn(Finding) + Send + Sync>,
    allocations: RwLock<Allocations>,
    order: Mutex<order::Order>,
    /// A store holds this lock for reading until it has been recorded. Anything that may synchronize with a
    /// store takes it for writing, so that every value it can see has already been recorded.
    pub(crate) stores: RwLock<()>,
    /// The kind of each finding so far, and the places in the code that it involves.
    seen: Mutex<HashSet<(FindingKind, [u64; 2])>>,
}

#[derive(Default)]
struct Allocations {
    /// The allocations by their first address. They do not overlap, and some have been freed.
    all: BTreeMap<u64, Arc<Tracked>>,
    /// The freed allocations, oldest first.
    freed: VecDeque<Arc<Tracked>>,
    count: u64,
}

impl Allocations {
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Arc<Tracked>> {
        let below = self.all.range(..range.end).rev().map(|(_, tracked)| tracked);
        below.take_while(move |tracked| tracked.range.end > range.start)
    }

    fn insert(&mut self, tracked: Tracked) -> Arc<Tracked> {
        for stale in Vec::from_iter(self.overlapping(tracked.range.clone()).map(|stale| stale.range.start)) {
            self.all.remove(&stale);
        }
        self.all.entry(tracked.range.start).or_insert(Arc::new(tracked)).clone()
    }

    fn remove(&mut self, tracked: &Arc<Tracked>) {
        if self.all.get(&tracked.range.start).is_some_and(|known| Arc::ptr_eq(known, tracked)) {
            self.all.remove(&tracked.range.start);
        }
    }
}

impl Tracker {
    /// Makes a tracker. `sink` gets each finding as it is made, from any thread, and only once for the same
    /// places in the code. With `is_strict`, copying never-written bytes to the host is also a finding.
    pub fn new(
        device: &Device,
        is_strict: bool,
        sink: impl Fn(Finding) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (allocations, order, stores, seen) = Default::default();
        Arc::new(Self {
            space: device.space(),
            is_strict,
            sink: Box::new(sink),
            allocations,
            order,
            stores,
            seen,
        })
    }

    /// Starts to track an allocation. If `is_written` is false, it starts uninitialized, and must only be
    /// written by tracked operations.
    pub fn allocated(&self, buffer: Buffer, kind: MemoryKind, is_written: bool, call: Call) {
        let mut allocations = unpoisoned(self.allocations.write());
        allocations.count += 1;
        let unit = if buffer.len() == 1 { "byte" } else { "bytes" };
        let name = format!("allocation {} ({} {unit})", allocations.count, buffer.len());
        allocations.insert(Tracked::new(buffer, kind, Identity { name, call: Some(call) }, is_written));
    }

    /// Starts to track an array in the host's memory. The bytes at the `unwritten` offsets are uninitialized.
    pub fn adopt(&self, buffer: Buffer, name: String, unwritten: impl IntoIterator<Item = Range<u64>>) {
        let tracked = Tracked::new(buffer, MemoryKind::Registered, Identity { name, call: None }, false);
        if let Some(undefined) = &mut tracked.state().undefined {
            let mut done = 0;
            for range in unwritten.into_iter().chain(std::iter::once(buffer.len()..buffer.len())) {
                undefined.define(done..range.start);
                done = range.end;
            }
        }
        unpoisoned(self.allocations.write()).insert(tracked);
    }

    /// Notes that the allocation at an address has left the address space.
    pub fn freed(&self, address: u64, call: Call) {
        let Some(tracked) = self.known(address) else { return };
        tracked.free(call);
        let mut allocations = unpoisoned(self.allocations.write());
        // Forget the allocation if its address could be reused, for example by `malloc`.
        if tracked.kind == MemoryKind::Registered || !is_placed(address) {
            return allocations.remove(&tracked);
        }
        allocations.freed.push_back(tracked);
        if allocations.freed.len() > MAX_FREED
            && let Some(oldest) = allocations.freed.pop_front()
        {
            allocations.remove(&oldest);
        }
    }

    /// The call that freed the allocation at an address, if one has.
    pub fn freed_by(&self, address: u64) -> Option<Call> {
        self.known(address)?.state().freed.clone()
    }

    /// Checks a call that uses `range` through a pointer to `address`. If the memory was freed or the range
    /// leaves its allocation, it reports that and returns true. Call it only for a pointer that is in no
    /// allocation, or a range that does not fit.
    pub fn refuses(
        &self,
        usage: Usage,
        address: u64,
        range: Range<u64>,
        call: impl FnOnce() -> Call,
    ) -> bool {
        let near = || {
            let (allocations, end) = (unpoisoned(self.allocations.read()), address.saturating_add(REACH));
            let near = allocations.overlapping(address.saturating_sub(REACH)..end);
            let near = near.filter(|tracked| tracked.kind != MemoryKind::Registered && is_placed(address));
            near.min_by_key(|one| one.range.start.abs_diff(address).min(one.range.end.abs_diff(address)))
                .cloned()
        };
        let Some(tracked) = self.find(address).or_else(near) else { return false };
        let (who, freed) = (Who::host(call()), tracked.state().freed.clone());
        match freed.filter(|_| self.space.find(tracked.range.start).is_none()) {
            Some(freed) => self.report_freed(&who, usage, &tracked, range.start, freed),
            None => self.report_bounds(&who, usage, &tracked.identity, tracked.range.clone(), range),
        }
        true
    }

    /// Reports a call that uses `range`, which overruns a device variable.
    pub fn overruns_variable(&self, usage: Usage, variable: Buffer, range: Range<u64>, call: Call) {
        let identity = Identity { name: format!("a variable ({} bytes)", variable.len()), call: None };
        let whole = variable.address()..variable.address() + variable.len();
        self.report_bounds(&Who::host(call), usage, &identity, whole, range);
    }

    fn known(&self, address: u64) -> Option<Arc<Tracked>> {
        unpoisoned(self.allocations.read()).overlapping(address..address.saturating_add(1)).next().cloned()
    }

    /// The allocation that holds an address, or held it before being freed. A code object is tracked from its
    /// first use on.
    pub(crate) fn find(&self, address: u64) -> Option<Arc<Tracked>> {
        self.known(address).or_else(|| {
            let region = self.space.find(address).filter(|region| region.kind == MemoryKind::Module)?;
            let identity = Identity { name: "a code object's variables".to_owned(), call: None };
            let mut allocations = unpoisoned(self.allocations.write());
            let by_another_thread = allocations.overlapping(address..address + 1).next().cloned();
            let new = || Tracked::new(Buffer::of(&region.whole), region.kind, identity, true);
            Some(by_another_thread.unwrap_or_else(|| allocations.insert(new())))
        })
    }

    /// The allocations that have any of these addresses.
    pub(crate) fn within(&self, range: Range<u64>) -> Vec<Arc<Tracked>> {
        self.find(range.start);
        unpoisoned(self.allocations.read()).overlapping(range).cloned().collect()
    }
}
