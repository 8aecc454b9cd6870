//! The emulated GPU: its memory, and the entry to everything else.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;

use crate::launch::Dispatch;
use crate::memory::{self, Memory};
use crate::program::Pace;
use crate::{Debugger, Error, Kernel, Launch, Module, Report, scheduler};

const UNNAMED: &str = "a buffer that is no argument";

/// A range of a device's memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub(crate) address: u64,
    pub(crate) size: u64,
}

impl Buffer {
    /// Its address as kernels see it, for putting a pointer into other data.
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
    pub fn slice(self, bytes: std::ops::Range<u64>) -> Option<Self> {
        let size = bytes.end.checked_sub(bytes.start).filter(|_| bytes.end <= self.size)?;
        Some(Self { address: self.address + bytes.start, size })
    }
}

/// A GPU of any architecture: each module runs as the processor that it was built for.
pub struct Device {
    memory: Memory,
    id: u64,
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").finish_non_exhaustive()
    }
}

impl Device {
    /// A device with empty memory.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { memory: Memory::default(), id: NEXT_ID.fetch_add(1, Ordering::Relaxed) }
    }

    /// Loads a code object, an offload bundle, or a host program or library that holds some.
    ///
    /// `target` is an architecture or a processor. It is needed when the file has code for several.
    pub fn load(&mut self, file: &[u8], target: Option<&str>) -> Result<Module, Error> {
        Module::load(file, target, &mut self.memory, self.id)
    }

    /// Makes a buffer of zeros.
    pub fn allocate(&mut self, bytes: u64) -> Result<Buffer, Error> {
        Ok(Buffer { address: memory::address_of(self.memory.allocate(bytes, UNNAMED)?), size: bytes })
    }

    /// Makes a buffer that holds `data`.
    pub fn upload<T: Pod>(&mut self, data: &[T]) -> Result<Buffer, Error> {
        let buffer = self.allocate(size_of_val(data) as u64)?;
        self.write(buffer, data)?;
        Ok(buffer)
    }

    /// Frees the allocation that a buffer is, or is a part of. Kernels that use it afterwards fault.
    pub fn free(&mut self, buffer: Buffer) {
        self.memory.free(memory::slot_of(buffer.address));
    }

    /// A buffer's bytes, in place.
    pub fn bytes(&mut self, buffer: Buffer) -> Result<&mut [u8], Error> {
        let bytes = self.memory.bytes(buffer.address, buffer.size);
        bytes.ok_or_else(|| {
            Error::Access(format!(
                "the device has no buffer of {} bytes at {:#x}",
                buffer.size, buffer.address
            ))
        })
    }

    /// Copies `data` to the start of a buffer.
    pub fn write<T: Pod>(&mut self, buffer: Buffer, data: &[T]) -> Result<(), Error> {
        let data: &[u8] = bytemuck::cast_slice(data);
        let too_long =
            || Error::Access(format!("{} bytes do not fit a buffer of {}", data.len(), buffer.size));
        self.bytes(buffer)?.get_mut(..data.len()).ok_or_else(too_long)?.copy_from_slice(data);
        Ok(())
    }

    /// Copies a buffer out.
    pub fn read<T: Pod>(&mut self, buffer: Buffer) -> Result<Vec<T>, Error> {
        let (bytes, size) = (self.bytes(buffer)?, size_of::<T>());
        if size == 0 || bytes.len() % size != 0 {
            return Err(Error::Access(format!(
                "a buffer of {} bytes is no whole number of {size}-byte items",
                bytes.len()
            )));
        }
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }

    /// Runs a kernel to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        let dispatch =
            self.dispatch(kernel, launch, if launch.is_observed() { Pace::Observed } else { Pace::Plain })?;
        scheduler::run(&dispatch, &mut self.memory)
    }

    /// Starts one workgroup of a launch, stopped before its first instruction.
    pub fn debug(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        workgroup: [u32; 3],
    ) -> Result<Debugger<'_>, Error> {
        let dispatch = self.dispatch(kernel, launch, Pace::Stepped)?;
        Debugger::new(dispatch, &self.memory, workgroup)
    }

    fn dispatch(&mut self, kernel: &Kernel, launch: &Launch, pace: Pace) -> Result<Dispatch, Error> {
        if kernel.object.device != self.id {
            return Err(Error::Launch(format!("kernel {} was loaded into another device", kernel.name())));
        }
        Dispatch::new(kernel, launch, &mut self.memory, pace)
    }
}
