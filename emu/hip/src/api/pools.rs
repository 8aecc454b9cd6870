//! Allocation in stream order, and its pools.

use super::pointers::Location;
use crate::ffi::{Address, In, Out};
use crate::handles::{Handle, lock};
use crate::memory::{GraphMemory, POOLS, Pool};
use crate::operation::Operation;
use crate::status::{Code, valid};
use crate::stream::Stream;
use crate::{check, gpu, report};

/// `hipMemAccessFlagsProtReadWrite`.
const READ_AND_WRITE: u32 = 3;

/// `hipMemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    pub location: Location,
    security: Address,
    limit: u64,
    reserved: [u8; 56],
}

impl PoolProperties {
    pub fn on(location: Location) -> Self {
        Self { allocation_type: 1, handle_types: 0, location, security: 0, limit: 0, reserved: [0; 56] }
    }
}

/// `hipMemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    location: Location,
    flags: u32,
}

entries!(
    fn hipMallocAsync(pointer: Out<Address>, size: u64, stream: Handle) -> Status {
        hipMallocFromPoolAsync(pointer, size, Stream::get(stream)?.gpu.pool(), stream)
    }

    fn hipMallocFromPoolAsync(pointer: Out<Address>, size: u64, pool: Handle, stream: Handle) -> Status {
        let (source, stream) = (Pool::get(pool)?, Stream::get(stream)?);
        pointer.set(0)?;
        if size == 0 {
            Ok(())
        } else if stream.is_capturing() {
            let memory = GraphMemory::new(source.gpu, size)?;
            pointer.set(memory.address)?;
            stream.submit(Operation::Allocate(memory))
        } else {
            let address = source.allocate(pool, size)?;
            // The memory exists at once, but on a GPU it would only exist when the stream reaches this point.
            if check::tracker().is_some() && stream.prepare().is_ok() {
                stream.queue.work(move |operation| operation.iter().for_each(|one| one.allocate(address)));
            }
            pointer.set(address)
        }
    }

    fn hipFreeAsync(address: Address, stream: Handle) -> Status {
        let stream = Stream::get(stream)?;
        if address == 0 { Ok(()) } else { stream.submit(Operation::Free(address)) }
    }

    fn hipMemPoolCreate(pool: Out<Handle>, properties: In<PoolProperties>) -> Status {
        let PoolProperties { allocation_type, handle_types, location, limit, .. } = properties.get()?;
        valid(allocation_type == 1)?;
        if handle_types != 0 {
            return Err(report::unsupported("a pool that other processes can share"));
        }
        pool.require()?.set(Pool::create(location.gpu()?, Some(limit).filter(|&limit| limit > 0)))
    }

    fn hipMemPoolDestroy(pool: Handle) -> Status {
        let gpu = Pool::get(pool)?.gpu;
        valid(pool != gpu.default_pool())?;
        lock(&gpu.settings).pool.take_if(|current| *current == pool);
        POOLS.remove(pool).map(drop)
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<Handle>, device: i32) -> Status {
        pool.set(gpu::numbered(device)?.default_pool())
    }

    fn hipDeviceGetMemPool(pool: Out<Handle>, device: i32) -> Status {
        pool.set(gpu::numbered(device)?.pool())
    }

    fn hipDeviceSetMemPool(device: i32, pool: Handle) -> Status {
        let gpu = gpu::numbered(device)?;
        valid(Pool::get(pool)?.gpu.ordinal == gpu.ordinal)?;
        lock(&gpu.settings).pool = Some(pool);
        Ok(())
    }

    /// A pool keeps no freed memory, so there is nothing to trim.
    fn hipMemPoolTrimTo(pool: Handle, _keep: u64) -> Status {
        Pool::get(pool).map(drop)
    }

    /// The attributes are three kinds of reuse, the threshold, and the reserved and the used bytes with their peaks.
    fn hipMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) -> Status {
        let (pool, attribute) = (Pool::get(pool)?, attribute as usize);
        let state = lock(&pool.state);
        match attribute {
            1..=3 => value.cast().set(i32::from(!state.forbids_reuse[attribute - 1])),
            4 => value.set(state.release_threshold),
            5 | 7 => value.set(state.used),
            6 | 8 => value.set(state.peaks[usize::from(attribute == 8)]),
            _ => Err(Code::InvalidValue),
        }
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u64>) -> Status {
        let (pool, attribute) = (Pool::get(pool)?, attribute as usize);
        let mut state = lock(&pool.state);
        match attribute {
            1..=3 => state.forbids_reuse[attribute - 1] = value.cast::<i32>().get()? == 0,
            4 => state.release_threshold = value.get()?,
            6 | 8 if value.get()? == 0 => state.peaks[usize::from(attribute == 8)] = state.used,
            _ => return Err(Code::InvalidValue),
        }
        Ok(())
    }

    /// The emulator grants access for a whole device, so the other device can then reach all of the owner's
    /// memory.
    fn hipMemPoolSetAccess(pool: Handle, accesses: In<Access>, count: usize) -> Status {
        let pool = Pool::get(pool)?;
        for Access { location, flags } in accesses.list(count)? {
            let (guest, guests) = (location.gpu()?, &mut lock(&pool.state).guests);
            match (flags, guest.ordinal == pool.gpu.ordinal) {
                (READ_AND_WRITE, true) => {}
                (READ_AND_WRITE, false) => {
                    guests.insert(guest.ordinal);
                    guest.device.set_peer_access(&pool.gpu.device, true)?;
                }
                (0, false) => _ = guests.remove(&guest.ordinal),
                _ => return Err(Code::InvalidValue),
            }
        }
        Ok(())
    }

    fn hipMemPoolGetAccess(flags: Out<u32>, pool: Handle, location: In<Location>) -> Status {
        let (pool, ordinal) = (Pool::get(pool)?, location.get()?.gpu()?.ordinal);
        let is_open = ordinal == pool.gpu.ordinal || lock(&pool.state).guests.contains(&ordinal);
        flags.set(if is_open { READ_AND_WRITE } else { 0 })
    }
);
