//! The devices of the process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use isakit_emu::{Device, Error, Report};
use isakit_hsaco::{Processor, TargetId};

use crate::handles::{self, Handle, lock};
use crate::memory::Pool;
use crate::status::{Code, Status};
use crate::stream::Stream;
use crate::{check, ffi, report, targets, thread};

/// The address space, and the owner of host memory. Managed variables need it before `main`, when the
/// targets are not yet known.
pub static HOST: LazyLock<Device> = LazyLock::new(Device::new);

static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

/// One of HIP's devices.
pub struct Gpu {
    pub ordinal: usize,
    pub target: TargetId,
    pub processor: &'static Processor,
    pub device: Device,
    /// Its only context, as in AMD's runtime.
    pub context: Handle,
    /// Its streams other than the null stream, including destroyed ones that still have work.
    pub streams: Mutex<Vec<Arc<Stream>>>,
    pub settings: Mutex<Settings>,
    /// The kernels that have been launched on it, by the addresses of their stand-ins.
    pub stand_ins: Mutex<BTreeMap<ffi::Address, Handle>>,
    null_stream: OnceLock<Arc<Stream>>,
    default_pool: OnceLock<Handle>,
    /// The error of the first kernel that failed.
    fault: Mutex<Option<Code>>,
}

/// What a program can set, and a reset clears.
#[derive(Default)]
pub struct Settings {
    pub flags: u32,
    pub stack_bytes: Option<u32>,
    pub heap_bytes: Option<usize>,
    pub printf_bytes: Option<usize>,
    pub pool: Option<Handle>,
    pub peers: BTreeSet<usize>,
}

/// Every device. The first call chooses them.
pub fn all() -> Status<&'static [Gpu]> {
    let gpus = GPUS.get_or_init(|| {
        let targets = targets::choose().inspect_err(|cause| report::fail(format_args!("error: {cause}")));
        PROCESS.get_or_init(std::process::id);
        ffi::at_exit(finish_at_exit);
        targets.into_iter().flatten().enumerate().filter_map(Gpu::new).collect()
    });
    if gpus.is_empty() { Err(Code::NoDevice) } else { Ok(gpus) }
}

/// The devices, if any call has needed one yet.
pub fn started() -> &'static [Gpu] {
    GPUS.get().map_or(&[], Vec::as_slice)
}

pub fn numbered(ordinal: i32) -> Status<&'static Gpu> {
    all()?.get(ordinal as usize).ok_or(Code::InvalidDevice)
}

/// The calling thread's device.
pub fn current() -> Status<&'static Gpu> {
    Ok(&all()?[thread::DEVICE.get()])
}

/// The id of the process that has the devices' threads. A child of `fork` does not have them.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Waits for all work, so that a kernel which nobody waited for still prints its text and its fault. Returns
/// false in a child of `fork`, which must leave the devices alone.
pub fn finish() -> bool {
    let synchronize = || {
        started().iter().for_each(|gpu| gpu.device.synchronize());
        Ok(())
    };
    PROCESS.get().is_none_or(|&id| id == std::process::id()) && ffi::guard(synchronize).is_ok()
}

extern "C" fn finish_at_exit() {
    finish();
}

impl Gpu {
    fn new((ordinal, target): (usize, TargetId)) -> Option<Self> {
        let device = HOST.sibling();
        device.set_output(report::kernel_output);
        Some(Self {
            ordinal,
            processor: target.known()?,
            target,
            device,
            context: handles::fresh(),
            streams: Mutex::default(),
            settings: Mutex::default(),
            stand_ins: Mutex::default(),
            null_stream: OnceLock::new(),
            default_pool: OnceLock::new(),
            fault: Mutex::default(),
        })
    }

    pub fn null_stream(&'static self) -> &'static Arc<Stream> {
        self.null_stream.get_or_init(|| Arc::new(Stream::null(self)))
    }

    pub fn default_pool(&'static self) -> Handle {
        *self.default_pool.get_or_init(|| Pool::create(self, None))
    }

    /// The pool that `hipMallocAsync` takes from.
    pub fn pool(&'static self) -> Handle {
        let chosen = lock(&self.settings).pool;
        chosen.unwrap_or_else(|| self.default_pool())
    }

    /// Returns the error of a kernel that has failed, until the device is reset.
    pub fn healthy(&self) -> Status {
        lock(&self.fault).map_or(Ok(()), Err)
    }

    /// Waits for all its work, on behalf of the program.
    pub fn wait(&self) {
        self.device.synchronize();
        if check::tracker().is_some() {
            let streams = lock(&self.streams).clone();
            streams.iter().chain(self.null_stream.get()).for_each(|stream| stream.queue.observe());
        }
    }

    pub fn synchronize(&self) -> Status {
        self.wait();
        self.healthy()
    }

    pub fn clear_fault(&self) {
        *lock(&self.fault) = None;
    }

    /// Handles the outcome of a launch. A failure is reported, and cancels the device's other work.
    pub fn conclude(&'static self, outcome: Result<Report, Error>) {
        match outcome {
            Ok(_) | Err(Error::Cancelled) => {}
            Err(error) => {
                report::fail(format_args!("error: {error}"));
                lock(&self.fault).get_or_insert(error.into());
                self.cancel();
            }
        }
    }

    /// Ends every launch that has been submitted.
    pub fn cancel(&'static self) {
        let streams = lock(&self.streams).clone();
        streams.iter().chain([self.null_stream()]).for_each(|stream| stream.queue.cancel());
    }

    /// The bytes of its memory.
    pub fn capacity(&self) -> u64 {
        u64::from(self.processor.quantities.memory_gib) << 30
    }

    pub fn free_bytes(&self) -> u64 {
        self.capacity().saturating_sub(self.device.allocated_bytes())
    }
}
