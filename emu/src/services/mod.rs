//! What the host does for a running kernel: `printf`, `assert`, `malloc` and grid-wide synchronization.
//!
//! ROCm's device libraries find each service behind a hidden argument. A launch gets those that its kernel's
//! metadata lists.

mod buffered;
mod format;
mod hostcall;

use std::io::Write;
use std::sync::{Arc, Mutex, RwLock};

use buffered::PrintBuffer;
use hostcall::Hostcall;

use crate::device::DeviceState;
use crate::launch::Dispatch;
use crate::memory::{AddressSpace, Region, Scope};
use crate::{Cause, Error, Kernel, MemoryKind, unpoisoned};

/// The device libraries keep their heap's records in about 106 KiB that start as zeros.
const HEAP_RECORDS: u64 = 256 << 10;

const HOSTCALL_ARGUMENT: &str = "hidden_hostcall_buffer";
const PRINTF_ARGUMENT: &str = "hidden_printf_buffer";
const HEAP_ARGUMENT: &str = "hidden_heap_v1";
const GRID_ARGUMENT: &str = "hidden_multigrid_sync_arg";

/// Where a kernel prints to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output, as `printf` does.
    Out,
    /// Standard error, as a failed `assert` does.
    Error,
}

type Sink = Arc<dyn Fn(Stream, &[u8]) + Send + Sync>;

/// What a device keeps for the services of all its launches.
#[derive(Default)]
pub(crate) struct Resources {
    sink: RwLock<Option<Sink>>,
    heap: Mutex<Option<Lease>>,
    /// The buffers that finished launches have left in a clean state, for reuse.
    hostcalls: Mutex<Vec<Hostcall>>,
    print_buffers: Mutex<Vec<PrintBuffer>>,
}

impl Resources {
    pub fn set_sink(&self, sink: Sink) {
        *unpoisoned(self.sink.write()) = Some(sink);
    }
}

/// Memory of a service, which is freed when this is dropped.
struct Lease {
    region: Arc<Region>,
    space: Arc<AddressSpace>,
}

impl Lease {
    fn new(device: &DeviceState, size: u64) -> Result<Self, Error> {
        let region = device.space.allocate(size, MemoryKind::Service, device.id);
        Ok(Self { region: region.ok_or(Error::OutOfMemory(size))?, space: device.space.clone() })
    }

    fn address(&self) -> u64 {
        self.region.range.start
    }

    /// Reads a value, or zeros if the offset is out of bounds. That can happen because offsets come from
    /// memory that kernels can write.
    fn get<T: bytemuck::Pod>(&self, offset: u64) -> T {
        let mut value = T::zeroed();
        self.region.view().read(offset, bytemuck::bytes_of_mut(&mut value));
        value
    }

    fn set<T: bytemuck::Pod>(&self, offset: u64, value: T) {
        self.region.view().write(offset, bytemuck::bytes_of(&value));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.space.free(self.address(), |_| true);
    }
}

/// The services of one launch. Most launches have none.
#[derive(Default)]
pub(crate) struct Services(Option<Box<Provided>>);

struct Provided {
    device: Arc<DeviceState>,
    kernel: Kernel,
    hostcall: RwLock<Option<Hostcall>>,
    print_buffer: Mutex<Option<PrintBuffer>>,
    heap: Option<u64>,
    grid: Option<Lease>,
    /// The first message on standard error.
    complaint: Mutex<Option<String>>,
}

fn declared(kernel: &Kernel) -> impl Iterator<Item = &isakit_hsaco::Argument> {
    kernel.info.metadata.iter().flat_map(|metadata| &metadata.args)
}

impl Services {
    pub fn new(dispatch: &Dispatch) -> Result<Self, Error> {
        let Dispatch { device, kernel, launch, .. } = dispatch;
        let [has_hostcall, has_printf, has_heap] = [HOSTCALL_ARGUMENT, PRINTF_ARGUMENT, HEAP_ARGUMENT]
            .map(|kind| declared(kernel).any(|argument| argument.value_kind == kind));
        if !(has_hostcall || has_printf || has_heap || launch.cooperative) {
            return Ok(Self(None));
        }
        let resources = &device.services;
        let hostcall = || {
            let packets = Hostcall::packets_for(dispatch);
            let spare =
                unpoisoned(resources.hostcalls.lock()).pop().filter(|spare| spare.packets() >= packets);
            spare.map_or_else(|| Hostcall::new(device, packets), Ok)
        };
        let print_buffer =
            || unpoisoned(resources.print_buffers.lock()).pop().map_or_else(|| PrintBuffer::new(device), Ok);
        let heap = || match &mut *unpoisoned(resources.heap.lock()) {
            Some(heap) => Ok(heap.address()),
            none => Lease::new(device, HEAP_RECORDS).map(|heap| none.insert(heap).address()),
        };
        Ok(Self(Some(Box::new(Provided {
            device: device.clone(),
            kernel: kernel.clone(),
            hostcall: has_hostcall.then(hostcall).transpose()?.into(),
            print_buffer: has_printf.then(print_buffer).transpose()?.into(),
            heap: has_heap.then(heap).transpose()?,
            grid: launch.cooperative.then(|| grid::new(dispatch)).transpose()?,
            complaint: Mutex::default(),
        }))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Points the hidden arguments at the services.
    pub fn fill_in(&self, kernel: &Kernel, scope: &mut Scope) {
        let Some(provided) = &self.0 else { return };
        for argument in declared(kernel) {
            let address = match &*argument.value_kind {
                HOSTCALL_ARGUMENT => unpoisoned(provided.hostcall.read()).as_ref().map(Hostcall::address),
                PRINTF_ARGUMENT => {
                    unpoisoned(provided.print_buffer.lock()).as_ref().map(PrintBuffer::address)
                }
                HEAP_ARGUMENT => provided.heap,
                GRID_ARGUMENT => provided.grid.as_ref().map(Lease::address),
                _ => None,
            };
            let place = scope.arguments.get_mut(argument.offset as usize..).and_then(<[u8]>::first_chunk_mut);
            if let (Some(address), Some(place)) = (address, place) {
                *place = address.to_le_bytes();
            }
        }
        scope.wave_sync = provided.grid.as_ref().map(|grid| grid.address() + grid::WAVE_SYNC);
    }

    /// Answers the requests that waves have made. Each thread calls it between the time slices of its waves.
    #[inline]
    pub fn serve(&self) -> Result<(), Cause> {
        let Some(provided) = &self.0 else { return Ok(()) };
        unpoisoned(provided.hostcall.read()).as_ref().map_or(Ok(()), |hostcall| hostcall.serve(provided))
    }

    /// Prints what has been buffered. Call it when no wave is running.
    pub fn flush(&self) {
        if let Some(provided) = &self.0 {
            unpoisoned(provided.print_buffer.lock()).iter().for_each(|buffer| buffer.drain(provided));
        }
    }

    /// Leaves its buffers to the next launch. Call it only if every wave ran to its end.
    pub fn recycle(&self) {
        if let Some(provided) = &self.0 {
            let resources = &provided.device.services;
            unpoisoned(resources.hostcalls.lock()).extend(unpoisoned(provided.hostcall.write()).take());
            unpoisoned(resources.print_buffers.lock())
                .extend(unpoisoned(provided.print_buffer.lock()).take());
        }
    }

    /// A trap that follows a message on standard error is a failed assertion.
    pub fn explain(&self, cause: Cause) -> Cause {
        let provided = self.0.as_ref().filter(|_| matches!(cause, Cause::Trap(_)));
        provided
            .and_then(|provided| unpoisoned(provided.complaint.lock()).clone())
            .map_or(cause, Cause::Assertion)
    }
}

impl Provided {
    fn print(&self, stream: Stream, text: &[u8]) {
        if stream == Stream::Error {
            let message = || String::from_utf8_lossy(text).trim_end().to_owned();
            unpoisoned(self.complaint.lock()).get_or_insert_with(message);
        }
        let sink = unpoisoned(self.device.services.sink.read()).clone();
        // As in C, a kernel continues even if its output cannot be written.
        match (sink, stream) {
            (Some(sink), _) => sink(stream, text),
            (None, Stream::Out) => {
                _ = std::io::stdout().write_all(text).and_then(|()| std::io::stdout().flush())
            }
            (None, Stream::Error) => _ = std::io::stderr().write_all(text),
        }
    }
}

/// The byte offsets of the data through which the workgroups of a cooperative launch synchronize.
mod grid {
    use super::{Dispatch, Error, Lease};

    /// The device libraries' record of the grid.
    const MULTI_GRID_POINTER: u64 = 0;
    const GRID_INDEX: u64 = 8;
    const GRIDS: u64 = 12;
    const ITEMS_BEFORE: u64 = 16;
    const ALL_ITEMS: u64 = 24;
    const WORKGROUPS: u64 = 40;
    /// The barrier that `MULTI_GRID_POINTER` points to.
    const MULTI_GRID_BARRIER: u64 = 64;
    /// For each resource of the global wave sync unit: a word for its counter, and one for its completions.
    pub const WAVE_SYNC: u64 = 128;
    const SIZE: u64 = WAVE_SYNC + 8 * isakit_emu_interpret::GRID_BARRIERS as u64;

    pub fn new(dispatch: &Dispatch) -> Result<Lease, Error> {
        let grid = Lease::new(&dispatch.device, SIZE)?;
        grid.set(MULTI_GRID_POINTER, grid.address() + MULTI_GRID_BARRIER);
        grid.set(GRIDS, 1u32);
        grid.set(ALL_ITEMS, (0..3).map(|axis| dispatch.launch.items(axis)).product::<u64>());
        if let Some(place) = dispatch.launch.multi_grid {
            grid.set(MULTI_GRID_POINTER, place.barrier.address());
            grid.set(GRID_INDEX, place.index);
            grid.set(GRIDS, place.count);
            grid.set(ITEMS_BEFORE, place.items_before);
            grid.set(ALL_ITEMS, place.all_items);
        }
        grid.set(WORKGROUPS, dispatch.groups as u32);
        // The runtime sets up the first resource to expect one wave from each workgroup.
        grid.set(WAVE_SYNC, dispatch.groups as u32 - 1);
        Ok(grid)
    }
}
