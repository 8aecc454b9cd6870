//! What HIP knows of each allocation beyond its range: how it was made, and how it may be freed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use isakit_emu::{Allocation, Buffer, MemoryKind, Registration};

use crate::check;
use crate::ffi::Address;
use crate::gpu::{self, Gpu, HOST};
use crate::handles::{self, Handle, Handles, lock};
use crate::status::{Code, Status, ensure, valid};

pub static POOLS: Handles<Pool> = Handles::new();

/// What `hipFree` takes.
pub const ON_DEVICE: &[MemoryKind] = &[MemoryKind::Device, MemoryKind::Managed, MemoryKind::Pinned];

/// The program's allocations, by their first address.
pub fn records() -> MutexGuard<'static, BTreeMap<Address, Record>> {
    static RECORDS: Mutex<BTreeMap<Address, Record>> = Mutex::new(BTreeMap::new());
    lock(&RECORDS)
}

/// An allocation of the program. Dropping it frees the memory.
pub struct Record {
    pub buffer: Buffer,
    pub kind: MemoryKind,
    /// The device that was current when it was made.
    pub gpu: &'static Gpu,
    pub flags: u32,
    pub id: u64,
    pub pool: Option<(Handle, Arc<Pool>)>,
    pub advice: Advice,
    registration: Option<Registration>,
    graph: Weak<GraphMemory>,
}

/// The hints that a program has given about managed memory. They change nothing, but can be read back.
#[derive(Default)]
pub struct Advice {
    pub is_read_mostly: bool,
    pub is_coarse: bool,
    pub preferred: Option<i32>,
    pub prefetched: Option<i32>,
    pub accessed_by: BTreeSet<i32>,
}

impl Record {
    fn new(buffer: Buffer, kind: MemoryKind, gpu: &'static Gpu, flags: u32) -> Self {
        if let Some(tracker) = check::tracker() {
            // Device memory with flags is fine-grained or uncached. Programs ask for that to write to it from
            // the host, so it counts as initialized.
            tracker.allocated(buffer, kind, kind != MemoryKind::Device || flags != 0, check::this_call());
        }
        let (pool, advice, registration, graph) = Default::default();
        Self { buffer, kind, gpu, flags, id: handles::fresh(), pool, advice, registration, graph }
    }

    /// Allocates memory, which is freed again unless the record is kept.
    pub fn allocate(gpu: &'static Gpu, kind: MemoryKind, size: u64, flags: u32) -> Status<Self> {
        gpu.healthy()?;
        ensure(kind != MemoryKind::Device || size <= gpu.free_bytes(), Code::OutOfMemory)?;
        Ok(Self::new(gpu.device.allocate_as(kind, size)?, kind, gpu, flags))
    }

    pub fn keep(self) -> Address {
        let address = self.buffer.address();
        records().insert(address, self);
        address
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let Some(tracker) = check::tracker() {
            tracker.freed(self.buffer.address(), check::this_call());
        }
        if let Some((_, pool)) = &self.pool {
            lock(&pool.state).used -= self.buffer.len();
        }
        if self.registration.is_none() {
            self.gpu.device.free(self.buffer);
        }
    }
}

/// Lets kernels reach a range of the program's own memory.
#[allow(unsafe_code, reason = "the program vouches for the range")]
pub fn register(gpu: &'static Gpu, start: Address, size: u64, flags: u32) -> Status {
    valid(size > 0 && is_mapped(start, size))?;
    let mut records = records();
    let overlaps = records.range(start..start + size).next().is_some() || HOST.allocation(start).is_some();
    ensure(!overlaps, Code::HostMemoryAlreadyRegistered)?;
    // SAFETY: HIP's caller promises that the range stays mapped until it is unregistered.
    let registration = unsafe { gpu.device.register(start as *mut u8, size as usize, true) }?;
    let mut record = Record::new(registration.buffer(), MemoryKind::Registered, gpu, flags);
    record.registration = Some(registration);
    records.insert(start, record);
    Ok(())
}

/// Whether the process has pages for the whole of a range.
#[allow(unsafe_code, reason = "only the system knows")]
pub fn is_mapped(start: Address, size: u64) -> bool {
    // SAFETY: Neither call touches memory: an asynchronous `msync` only checks its range.
    start.checked_add(size).is_some_and(|end| unsafe {
        let page = start - start % libc::sysconf(libc::_SC_PAGESIZE) as u64;
        libc::msync(page as *mut libc::c_void, (end - page) as usize, libc::MS_ASYNC) == 0
    })
}

/// Removes the record of the allocation that starts at an address, if it is of one of these kinds. Dropping
/// the result frees it. The memory of a graph goes back to the graph.
pub fn claim(address: Address, kinds: &[MemoryKind]) -> Status<Option<Record>> {
    let mut records = records();
    let record = records.get(&address).filter(|record| kinds.contains(&record.kind));
    let Some(memory) = record.ok_or(Code::InvalidValue)?.graph.upgrade() else {
        return Ok(records.remove(&address));
    };
    drop(records);
    valid(memory.is_lent.swap(false, Ordering::Relaxed)).map(|()| None)
}

/// The allocation of any origin that holds an address, and the device that it belongs to.
pub fn find(address: Address) -> Status<(Allocation, &'static Gpu)> {
    let (gpus, allocation) = (gpu::all()?, HOST.allocation(address).ok_or(Code::InvalidValue)?);
    let gpu = gpus.iter().find(|gpu| gpu.device.id() == allocation.device).unwrap_or(&gpus[0]);
    Ok((allocation, gpu))
}

/// The memory of an allocation node, which keeps its address for as long as any graph has the node.
pub struct GraphMemory {
    pub address: Address,
    /// Whether a launch has allocated it and nothing has freed it since.
    is_lent: AtomicBool,
}

impl GraphMemory {
    pub fn new(gpu: &'static Gpu, size: u64) -> Status<Arc<Self>> {
        let mut record = Record::allocate(gpu, MemoryKind::Device, size, 0)?;
        let memory = Arc::new(Self { address: record.buffer.address(), is_lent: false.into() });
        record.graph = Arc::downgrade(&memory);
        record.keep();
        Ok(memory)
    }

    pub fn lend(&self) {
        self.is_lent.store(true, Ordering::Relaxed);
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        if !*self.is_lent.get_mut() {
            drop(claim(self.address, ON_DEVICE));
        }
    }
}

/// A pool for stream-ordered allocations. It keeps no freed memory, so that a use after the free faults.
pub struct Pool {
    pub gpu: &'static Gpu,
    limit: Option<u64>,
    pub state: Mutex<PoolState>,
}

#[derive(Default)]
pub struct PoolState {
    pub used: u64,
    /// The peak usage since the high-water marks of reserved and of used memory were last reset.
    pub peaks: [u64; 2],
    pub release_threshold: u64,
    /// Which of the three kinds of reuse the program has turned off.
    pub forbids_reuse: [bool; 3],
    /// The other devices that may use its memory.
    pub guests: BTreeSet<usize>,
}

impl Pool {
    pub fn create(gpu: &'static Gpu, limit: Option<u64>) -> Handle {
        POOLS.add(Self { gpu, limit, state: Mutex::default() })
    }

    pub fn get(handle: Handle) -> Status<Arc<Self>> {
        POOLS.get(handle).map_err(|_| Code::InvalidValue)
    }

    pub fn allocate(self: Arc<Self>, handle: Handle, size: u64) -> Status<Address> {
        let mut record = Record::allocate(self.gpu, MemoryKind::Device, size, 0)?;
        let mut state = lock(&self.state);
        let used = state.used + size;
        ensure(self.limit.is_none_or(|limit| used <= limit), Code::OutOfMemory)?;
        (state.used, state.peaks) = (used, state.peaks.map(|peak| peak.max(used)));
        drop(state);
        record.pool = Some((handle, self));
        Ok(record.keep())
    }
}
