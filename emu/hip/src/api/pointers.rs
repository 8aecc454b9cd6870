//! What a pointer points into, and hints about managed memory.

use isakit_emu::MemoryKind;

use crate::ffi::{Address, In, Out};
use crate::gpu::{self, Gpu};
use crate::handles::Handle;
use crate::memory::{self, Advice};
use crate::release::{MemoryType, Release};
use crate::status::{Code, Status, valid};
use crate::stream::Stream;

/// `hipCpuDeviceId` and `hipInvalidDeviceId`.
const HOST_ID: i32 = -1;
const NO_ID: i32 = -2;

/// `hipPointerAttribute_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Attributes {
    memory_type: u32,
    device: i32,
    on_device: Address,
    on_host: Address,
    is_managed: u32,
    flags: u32,
}

/// `hipMemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    kind: u32,
    id: i32,
}

impl Location {
    /// The device that this location names. Any other kind of location is an error.
    pub fn gpu(self) -> Status<&'static Gpu> {
        valid(self.kind == 1)?;
        gpu::numbered(self.id)
    }

    pub fn of(gpu: &Gpu) -> Self {
        Self { kind: 1, id: gpu.ordinal as i32 }
    }

    fn id(self) -> Status<i32> {
        if matches!(self.kind, 2..=4) { Ok(HOST_ID) } else { self.gpu().map(|_| self.id) }
    }
}

/// All that is known of the allocation that holds an address.
struct Description {
    attributes: Attributes,
    start: Address,
    size: u64,
    context: Handle,
    id: u64,
    pool: Handle,
}

fn describe(address: Address) -> Status<Description> {
    let (allocation, gpu) = memory::find(address)?;
    let (start, size) = (allocation.buffer.address(), allocation.buffer.len());
    let memory_type = match allocation.kind {
        MemoryKind::Pinned | MemoryKind::Registered => MemoryType::Host,
        MemoryKind::Managed => MemoryType::Managed,
        _ => MemoryType::Device,
    };
    let records = memory::records();
    let record = records.get(&start);
    let attributes = Attributes {
        memory_type: memory_type.number(),
        device: gpu.ordinal as i32,
        on_device: address,
        on_host: if memory_type == MemoryType::Device { 0 } else { address },
        is_managed: (memory_type == MemoryType::Managed).into(),
        flags: record.map_or(0, |record| record.flags),
    };
    let pool = record.and_then(|record| record.pool.as_ref()).map_or(0, |pool| pool.0);
    Ok(Description {
        attributes,
        start,
        size,
        context: gpu.context,
        id: record.map_or(start, |one| one.id),
        pool,
    })
}

fn on_host(address: Address) -> Status<Attributes> {
    Some(describe(address)?.attributes).filter(|found| found.on_host != 0).ok_or(Code::InvalidValue)
}

/// Reads or changes the advice for the allocation that holds a range.
fn with_advice<T>(address: Address, size: u64, action: impl FnOnce(&mut Advice) -> Status<T>) -> Status<T> {
    let found = describe(address)?;
    valid(size > 0 && address.saturating_add(size) <= found.start + found.size)?;
    match memory::records().get_mut(&found.start) {
        Some(record) => action(&mut record.advice),
        None => action(&mut Advice::default()),
    }
}

fn check_id(id: i32) -> Status<i32> {
    if id == HOST_ID { Ok(id) } else { gpu::numbered(id).map(|_| id) }
}

entries!(
    /// Since HIP 6, an unknown pointer is reported as "unregistered", and is not an error.
    fn hipPointerGetAttributes(attributes: Out<Attributes>, address: Address) -> Status {
        attributes.set(match describe(address) {
            Err(Code::InvalidValue) if Release::current() > Release::Five => {
                Attributes { device: NO_ID, ..Attributes::default() }
            }
            found => found?.attributes,
        })
    }

    fn hipPointerGetAttribute(value: Out<u64>, attribute: u32, address: Address) -> Status {
        let (found, small) = (describe(address)?, value.cast::<u32>());
        match attribute {
            1 => value.set(found.context),
            2 => small.set(found.attributes.memory_type),
            3 => value.set(address),
            4 => value.set(on_host(address)?.on_host),
            // Copies and fills are synchronous, and the memory is mapped.
            6 | 13 => value.cast().set(true),
            7 => small.set(found.id as u32),
            8 => small.set(found.attributes.is_managed),
            9 => small.set(found.attributes.device as u32),
            11 => value.set(found.start),
            12 => value.set(found.size),
            16 => small.set(found.attributes.flags),
            17 => value.set(found.pool),
            5 | 10 | 14 | 15 => {
                Err(crate::report::unsupported(format_args!("pointer attribute {attribute}")))
            }
            _ => Err(Code::InvalidValue),
        }
    }

    fn hipDrvPointerGetAttributes(
        count: u32,
        attributes: In<u32>,
        values: In<Out<u64>>,
        address: Address,
    ) -> Status {
        valid(count > 0)?;
        (0..count as usize)
            .try_for_each(|at| hipPointerGetAttribute(values.at(at)?, attributes.at(at)?, address))
    }

    fn hipMemGetAddressRange(start: Out<Address>, size: Out<u64>, address: Address) -> Status {
        let found = describe(address).map_err(|_| Code::NotFound)?;
        start.offer(found.start);
        size.offer(found.size);
        Ok(())
    }

    fn hipMemPtrGetInfo(address: Address, size: Out<u64>) -> Status {
        size.set(describe(address)?.size)
    }

    fn hipHostGetDevicePointer(on_device: Out<Address>, address: Address, flags: u32) -> Status {
        valid(flags == 0)?;
        on_device.set(on_host(address)?.on_device)
    }

    fn hipHostGetFlags(flags: Out<u32>, address: Address) -> Status {
        flags.set(on_host(address)?.flags)
    }

    /// Memory never has to move, so this only notes the place.
    fn hipMemPrefetchAsync(address: Address, size: u64, device: i32, stream: Handle) -> Status {
        Stream::get(stream)?.gpu.healthy()?;
        with_advice(address, size, |advice| check_id(device).map(|id| advice.prefetched = Some(id)))
    }

    fn hipMemPrefetchAsync_v2(
        address: Address,
        size: u64,
        place: Location,
        flags: u32,
        stream: Handle,
    ) -> Status {
        valid(flags == 0)?;
        hipMemPrefetchAsync(address, size, place.id()?, stream)
    }

    /// Advice comes in pairs of numbers: one sets it, and the next unsets it.
    fn hipMemAdvise(address: Address, size: u64, number: u32, device: i32) -> Status {
        with_advice(address, size, |advice| {
            match number {
                1 | 2 => advice.is_read_mostly = number == 1,
                3 => advice.preferred = Some(check_id(device)?),
                4 => advice.preferred = None,
                5 => _ = advice.accessed_by.insert(check_id(device)?),
                6 => _ = advice.accessed_by.remove(&check_id(device)?),
                100 | 101 => advice.is_coarse = number == 100,
                _ => return Err(Code::InvalidValue),
            }
            Ok(())
        })
    }

    fn hipMemAdvise_v2(address: Address, size: u64, number: u32, place: Location) -> Status {
        hipMemAdvise(address, size, number, place.id()?)
    }

    fn hipMemRangeGetAttribute(
        value: Out<i32>,
        room: usize,
        attribute: u32,
        address: Address,
        size: u64,
    ) -> Status {
        valid(room == 4 || attribute == 3 && room > 0 && room.is_multiple_of(4))?;
        with_advice(address, size, |advice| match attribute {
            1 => value.set(advice.is_read_mostly.into()),
            2 => value.set(advice.preferred.unwrap_or(NO_ID)),
            3 => {
                let ids = advice.accessed_by.iter().copied().chain(std::iter::repeat(NO_ID));
                value.set_all(&Vec::from_iter(ids.take(room / 4)))
            }
            4 => value.set(advice.prefetched.unwrap_or(NO_ID)),
            100 => value.set(advice.is_coarse.into()),
            _ => Err(Code::InvalidValue),
        })
    }

    fn hipMemRangeGetAttributes(
        values: In<Out<i32>>,
        rooms: In<usize>,
        attributes: In<u32>,
        count: usize,
        address: Address,
        size: u64,
    ) -> Status {
        valid(count > 0)?;
        (0..count).try_for_each(|at| {
            hipMemRangeGetAttribute(values.at(at)?, rooms.at(at)?, attributes.at(at)?, address, size)
        })
    }

    /// Every stream reaches managed memory already.
    fn hipStreamAttachMemAsync(stream: Handle, address: Address, _size: u64, flags: u32) -> Status {
        Stream::get(stream)?;
        valid(matches!(flags, 1 | 2 | 4) && describe(address)?.attributes.is_managed == 1)
    }
);
