//! The emulated GPU. It owns the memory, and is the entry point to the rest of the API.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use bytemuck::Pod;

use crate::launch::Dispatch;
use crate::memory::{AddressSpace, Region};
use crate::queue::QueueState;
use crate::{
    Allocation, Buffer, Debugger, DeviceId, Error, Kernel, Launch, MemoryKind, Module, Queue, Registration,
    Report, Stream, scheduler, services, unpoisoned,
};

/// A GPU of any architecture: each module runs as the processor that it was built for. Threads can share it.
pub struct Device {
    state: Arc<DeviceState>,
    queues: Mutex<Vec<Weak<QueueState>>>,
    /// Keeps the region mapped that [`bytes`](Self::bytes) last lent out.
    lent: Option<Arc<Region>>,
}

/// The state that a device shares with its modules, queues and launches.
pub(crate) struct DeviceState {
    pub id: DeviceId,
    pub space: Arc<AddressSpace>,
    pub services: services::Resources,
    /// Whether queues, other devices or the host's own pointers may change its memory at any time.
    is_shared: AtomicBool,
    locks: Arc<Locks>,
}

/// What orders the launches of a device and its siblings with the checker's quick passes.
#[derive(Default)]
struct Locks {
    /// Everything that writes to memory holds this for reading. A launch that needs exclusive access holds it for
    /// writing.
    writers: RwLock<()>,
    /// Held while drafts are written back.
    writing_back: Mutex<()>,
}

impl DeviceState {
    /// Tries to get exclusive access to the device's memory. With that, the checker can undo a launch.
    pub fn alone(&self) -> Option<RwLockWriteGuard<'_, ()>> {
        (!self.is_shared())
            .then(|| self.locks.writers.try_write().ok())
            .flatten()
            .filter(|_| !self.is_shared())
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    /// Gets shared access to the device's memory. It waits for a launch that has [exclusive
    /// access](Self::alone), and keeps others from getting that.
    pub fn in_company(&self) -> RwLockReadGuard<'_, ()> {
        unpoisoned(self.locks.writers.read())
    }

    /// Runs `write_back` unless something else is writing to memory, which might see only a part of its effect.
    pub fn unseen(&self, write_back: impl FnOnce() -> bool) -> bool {
        let _turn = self.locks.writing_back.lock();
        self.locks.writers.try_write().is_ok_and(|_alone| write_back())
    }

    /// Waits for a [write-back](Self::unseen) that is under way.
    pub fn settle(&self) {
        drop(self.locks.writing_back.lock());
    }

    fn share(&self) {
        let _company = self.in_company();
        self.is_shared.store(true, Relaxed);
    }

    /// Runs a kernel to its end on this thread.
    pub fn launch(self: &Arc<Self>, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        scheduler::run(self.dispatch(kernel, launch)?, &|| false)
    }

    pub fn dispatch(self: &Arc<Self>, kernel: &Kernel, launch: &Launch) -> Result<Dispatch, Error> {
        Dispatch::new(self, kernel, launch, launch.compiling())
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl Device {
    /// A device with an empty address space of its own.
    pub fn new() -> Self {
        Self::in_space(Arc::default(), Arc::default(), false)
    }

    /// Another device in the same address space. Both reach all pinned, managed and registered memory.
    pub fn sibling(&self) -> Self {
        self.state.share();
        Self::in_space(self.state.space.clone(), self.state.locks.clone(), true)
    }

    fn in_space(space: Arc<AddressSpace>, locks: Arc<Locks>, is_shared: bool) -> Self {
        let (id, services) = (DeviceId::unique(), Default::default());
        let state = Arc::new(DeviceState { id, space, services, is_shared: is_shared.into(), locks });
        Self { state, queues: Mutex::default(), lent: None }
    }

    pub(crate) fn space(&self) -> Arc<AddressSpace> {
        self.state.space.clone()
    }

    /// Its unique id.
    pub fn id(&self) -> DeviceId {
        self.state.id
    }

    /// Allows or forbids access to a sibling's device memory, for the kernels that it launches from now on.
    pub fn set_peer_access(&self, peer: &Self, is_allowed: bool) -> Result<(), Error> {
        if !Arc::ptr_eq(&self.state.space, &peer.state.space) {
            return Err(Error::Access("only a sibling can be a device's peer".to_owned()));
        }
        self.state.space.set_peer_access(self.id(), peer.id(), is_allowed);
        Ok(())
    }

    /// Sends what kernels print to `sink`, which is called once for each message, from any thread. By default
    /// messages go to the process's standard output and standard error.
    pub fn set_output(&self, sink: impl Fn(Stream, &[u8]) + Send + Sync + 'static) {
        self.state.services.set_sink(Arc::new(sink));
    }

    /// Loads a code object, an offload bundle, or a host program or library that holds some.
    ///
    /// `target` is an architecture or a processor. It is needed when the file has code for several.
    pub fn load(&self, file: &[u8], target: Option<&str>) -> Result<Module, Error> {
        Module::load(&self.state, file, target)
    }

    /// Like [`load`](Self::load), but the file is not read until the module is first used. Even then, little
    /// is read of the kernels that are not asked for.
    pub fn load_lazily(
        &self,
        file: impl AsRef<[u8]> + Send + Sync + 'static,
        target: Option<&str>,
    ) -> Module {
        Module::lazy(&self.state, Arc::new(file), target)
    }

    /// Makes a buffer of zeros in the device's own memory.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer, Error> {
        self.allocate_as(MemoryKind::Device, bytes)
    }

    /// Makes a buffer of zeros in device, pinned or managed memory. It is aligned to 256 bytes.
    pub fn allocate_as(&self, kind: MemoryKind, bytes: u64) -> Result<Buffer, Error> {
        match kind {
            MemoryKind::Device => {}
            MemoryKind::Pinned | MemoryKind::Managed => self.state.share(),
            _ => return Err(Error::Access(format!("memory of the kind {kind:?} cannot be allocated"))),
        }
        let region = self.state.space.allocate(bytes, kind, self.id()).ok_or(Error::OutOfMemory(bytes))?;
        Ok(Buffer::of(&region.whole))
    }

    /// Makes a buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer, Error> {
        let buffer = self.allocate(size_of_val(data) as u64)?;
        self.write(buffer, data)?;
        Ok(buffer)
    }

    /// Frees the allocation that contains a buffer. Kernels that use it afterwards fault, and running ones do
    /// so from their next time slice on.
    pub fn free(&self, buffer: Buffer) {
        let is_allocated =
            |kind| matches!(kind, MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed);
        self.state.space.free(buffer.address(), is_allocated);
    }

    /// Makes the host's own memory accessible to kernels, without a copy. Registrations may overlap.
    ///
    /// # Safety
    ///
    /// Until the result is dropped, the bytes must stay valid to read, and to write if `is_writable`. Kernels
    /// reach them from other threads.
    #[allow(unsafe_code)]
    pub unsafe fn register(
        &self,
        start: *mut u8,
        bytes: usize,
        is_writable: bool,
    ) -> Result<Registration, Error> {
        let (start, space) = (start.expose_provenance() as u64, self.state.space.clone());
        let refuse = |why| Error::Access(format!("cannot register {bytes} bytes at {start:#x}: {why}"));
        let end = start.checked_add(bytes as u64).ok_or_else(|| refuse("they pass the last address"))?;
        self.state.share();
        // SAFETY: the caller keeps the bytes valid until the registration is dropped, which unregisters them.
        let number = unsafe { space.register(start..end, is_writable, self.id()) }.map_err(refuse)?;
        Ok(Registration { space, buffer: Buffer::of(&(start..end)), number })
    }

    /// The allocation that holds an address, on this device or on a sibling.
    pub fn allocation(&self, address: u64) -> Option<Allocation> {
        self.state.space.find(address).map(|region| Allocation::of(&region))
    }

    /// The total size of its live allocations of device and managed memory.
    pub fn allocated_bytes(&self) -> u64 {
        self.state.space.allocated_bytes(self.id())
    }

    /// The region in which a buffer starts, and its offset there. An empty buffer needs none.
    fn find(&self, buffer: Buffer) -> Result<Option<(Arc<Region>, u64)>, Error> {
        let (address, size) = (buffer.address(), buffer.len());
        match self.state.space.find(address).filter(|region| size <= region.whole.end - address) {
            Some(region) => Ok(Some((region.clone(), address - region.range.start))),
            None if size == 0 => Ok(None),
            None => Err(Error::Access(format!("the device has no buffer of {size} bytes at {address:#x}"))),
        }
    }

    /// Borrows a buffer's bytes in place. This fails once the device has had a queue, a sibling, or memory
    /// that it shares with the host.
    #[allow(unsafe_code)]
    pub fn bytes(&mut self, buffer: Buffer) -> Result<&mut [u8], Error> {
        if self.state.is_shared() {
            return Err(Error::Access("the bytes of a device that is shared cannot be borrowed".to_owned()));
        }
        let Some((region, offset)) = self.find(buffer)? else { return Ok(&mut []) };
        let start = self.lent.insert(region).host_view().start();
        // SAFETY: the range is in pages of our own, which `lent` keeps mapped. With no queue and no sibling,
        // `&mut self` rules out a launch.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.add(offset as usize), buffer.len() as usize) })
    }

    /// Copies `data` to the start of a buffer.
    pub fn write<T: Pod>(&self, buffer: Buffer, data: &[T]) -> Result<(), Error> {
        let (data, size): (&[u8], _) = (bytemuck::cast_slice(data), buffer.len());
        if data.len() as u64 > size {
            return Err(Error::Access(format!("{} bytes do not fit a buffer of {size}", data.len())));
        }
        let _company = self.state.in_company();
        let Some((region, offset)) = self.find(buffer)? else { return Ok(()) };
        let read_only = || Error::Access(format!("the buffer at {:#x} is read-only", buffer.address()));
        region.host_view().write(offset, data).ok_or_else(read_only)
    }

    /// Copies a buffer out.
    pub fn read<T: Pod>(&self, buffer: Buffer) -> Result<Vec<T>, Error> {
        let (found, bytes, size) = (self.find(buffer)?, buffer.len() as usize, size_of::<T>());
        if size == 0 || bytes % size != 0 {
            return Err(Error::Access(format!(
                "a buffer of {bytes} bytes is no whole number of {size}-byte items"
            )));
        }
        let mut items = bytemuck::zeroed_vec(bytes / size);
        self.state.settle();
        if let Some((region, offset)) = found {
            region.view().read(offset, bytemuck::cast_slice_mut(&mut items));
        }
        Ok(items)
    }

    /// Runs a kernel to its end on this thread. Other threads join in if it runs for long.
    pub fn launch(&self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        self.state.launch(kernel, launch)
    }

    /// Makes a queue. Its commands run in order, and concurrently with those of other queues.
    pub fn queue(&self) -> Queue {
        self.state.share();
        let (queue, mut queues) = (Queue::new(self.state.clone()), unpoisoned(self.queues.lock()));
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
        }
        queues.push(Arc::downgrade(&queue.0));
        queue
    }

    /// Waits for all the commands on its queues, including queues that have been dropped.
    pub fn synchronize(&self) {
        let queues = Vec::from_iter(unpoisoned(self.queues.lock()).iter().filter_map(Weak::upgrade));
        queues.into_iter().for_each(|queue| Queue(queue).synchronize());
    }

    /// Starts one workgroup of a launch, stopped before its first instruction.
    pub fn debug(
        &self,
        kernel: &Kernel,
        launch: &Launch,
        workgroup: [u32; 3],
    ) -> Result<Debugger<'_>, Error> {
        Debugger::new(
            Dispatch::new(&self.state, kernel, launch, isakit_emu_jit::Compiling::Stepping)?.started()?,
            workgroup,
        )
    }
}
