//! Allocating, registering and freeing memory.

use isakit_emu::MemoryKind;

use crate::ffi::{Address, Out};
use crate::memory::{self, Record};
use crate::properties::PITCH_ALIGNMENT;
use crate::status::{Code, Status, valid};
use crate::transfer::{Extent, Pitched};
use crate::{capture, check, gpu};

fn allocate(pointer: Out<Address>, kind: MemoryKind, size: u64, flags: u32) -> Status {
    pointer.set(0)?;
    capture::refuse_unsafe_call()?;
    let gpu = gpu::current()?;
    if size == 0 { Ok(()) } else { pointer.set(Record::allocate(gpu, kind, size, flags)?.keep()) }
}

/// Frees memory once no device can still be using it.
fn free(address: Address, kinds: &[MemoryKind]) -> Status {
    let gpu = gpu::current()?;
    if address != 0 {
        capture::refuse_unsafe_call()?;
        let (allocation, owner) = memory::find(address).inspect_err(|_| check::refuse_free(address))?;
        let is_private = allocation.kind == MemoryKind::Device;
        for user in gpu::all()? {
            let is_peer = crate::handles::lock(&user.settings).peers.contains(&owner.ordinal);
            if !is_private || is_peer || user.ordinal == owner.ordinal {
                user.wait();
            }
        }
        drop(allocation);
        memory::claim(address, kinds)?;
    }
    gpu.healthy()
}

entries!(
    fn hipMalloc(pointer: Out<Address>, size: u64) -> Status {
        allocate(pointer, MemoryKind::Device, size, 0)
    }

    /// The flags choose how memory is cached, and all of the emulator's is coherent.
    fn hipExtMallocWithFlags(pointer: Out<Address>, size: u64, flags: u32) -> Status {
        valid(flags <= 4)?;
        allocate(pointer, MemoryKind::Device, size, flags)
    }

    fn hipMallocPitch(pointer: Out<Address>, pitch: Out<u64>, width: u64, height: u64) -> Status {
        let aligned = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Code::OutOfMemory)?;
        pitch.set(aligned)?;
        hipMalloc(pointer, aligned.saturating_mul(height))
    }

    fn hipMalloc3D(memory: Out<Pitched>, extent: Extent) -> Status {
        let [width, height, depth] = extent.0;
        let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Code::OutOfMemory)?;
        memory.set(Pitched { address: 0, pitch, width, height })?;
        // The address is the first field of `hipPitchedPtr`.
        hipMalloc(memory.cast(), pitch.saturating_mul(height).saturating_mul(depth))
    }

    fn hipMallocManaged(pointer: Out<Address>, size: u64, flags: u32) -> Status {
        valid(matches!(flags, 1 | 2))?;
        allocate(pointer, MemoryKind::Managed, size, flags)
    }

    fn hipHostMalloc(pointer: Out<Address>, size: u64, flags: u32) -> Status {
        const COHERENT_AND_NOT: u32 = 0xc000_0000;
        valid(flags & COHERENT_AND_NOT != COHERENT_AND_NOT)?;
        allocate(pointer, MemoryKind::Pinned, size, flags)
    }

    fn hipMallocHost(pointer: Out<Address>, size: u64) -> Status {
        hipHostMalloc(pointer, size, 0)
    }

    fn hipFree(address: Address) -> Status {
        free(address, memory::ON_DEVICE)
    }

    fn hipHostFree(address: Address) -> Status {
        free(address, &[MemoryKind::Pinned, MemoryKind::Managed])
    }

    /// HIP uses the same flag bit for "read only" and "coarse grained", so the memory is always registered as
    /// writable.
    fn hipHostRegister(address: Address, size: u64, flags: u32) -> Status {
        memory::register(gpu::current()?, address, size, flags)
    }

    fn hipHostUnregister(address: Address) -> Status {
        valid(address != 0)?;
        let outcome = free(address, &[MemoryKind::Registered]);
        outcome.map_err(|code| if code == Code::InvalidValue { Code::HostMemoryNotRegistered } else { code })
    }
);
