//! Choosing, describing, configuring and resetting devices.

use crate::binary::{self, MODULES};
use crate::event::EVENTS;
use crate::ffi::{In, Out, Text};
use crate::gpu::{self, Gpu, Settings};
use crate::handles::lock;
use crate::properties::{self, OldProperties, Properties};
use crate::status::{Code, Status, ensure, valid};
use crate::stream::STREAMS;
use crate::{capture, memory, thread};

/// `hipLimit_t`.
const STACK: u32 = 0;
const PRINTF: u32 = 1;
const HEAP: u32 = 2;

/// The emulator's stack for a kernel that recurses, which a program can only raise.
const LEAST_STACK: u32 = 65536;

fn pci_id(gpu: &Gpu) -> String {
    format!("0000:{:02x}:00.0", properties::pci_bus(gpu))
}

/// The first device among those that best meet the requested version, memory size and number of
/// multiprocessors.
fn choose(version: [u32; 2], memory_bytes: u64, multiprocessors: u32) -> Status<i32> {
    let misses = |gpu: &&Gpu| {
        let has = Properties::of(gpu);
        [has.version < version, has.memory_bytes < memory_bytes, has.multiprocessors < multiprocessors]
            .map(u32::from)
            .iter()
            .sum::<u32>()
    };
    Ok(gpu::all()?.iter().min_by_key(misses).map_or(0, |gpu| gpu.ordinal as i32))
}

/// Destroys all that a device holds, and clears its fault.
pub fn reset(gpu: &'static Gpu) -> Status {
    let is_its = |other: &Gpu| other.ordinal == gpu.ordinal;
    gpu.wait();
    STREAMS.remove_where(|stream| is_its(stream.gpu)).iter().for_each(|stream| stream.destroy());
    EVENTS.remove_where(|event| is_its(event.gpu));
    MODULES.remove_where(|loaded| is_its(loaded.gpu)).iter().for_each(|loaded| loaded.unload());
    binary::registered().iter().for_each(|binary| binary.reset(gpu));
    let records = Vec::from_iter(memory::records().extract_if(.., |_, record| is_its(record.gpu)));
    drop(records);
    let Settings { peers, .. } = std::mem::take(&mut *lock(&gpu.settings));
    gpu.clear_fault();
    peers.into_iter().try_for_each(|peer| Ok(gpu.device.set_peer_access(&gpu::all()?[peer].device, false)?))
}

pub fn set_flags(gpu: &Gpu, flags: u32) -> Status {
    const SCHEDULING: u32 = 7;
    valid(flags < 0x20 && (flags & SCHEDULING).count_ones() <= 1)?;
    lock(&gpu.settings).flags = flags;
    Ok(())
}

pub fn set_peer_access(peer: &Gpu, is_on: bool) -> Status {
    let gpu = gpu::current()?;
    ensure(peer.ordinal != gpu.ordinal, Code::InvalidDevice)?;
    let peers = &mut lock(&gpu.settings).peers;
    match is_on {
        true => ensure(peers.insert(peer.ordinal), Code::PeerAccessAlreadyEnabled)?,
        false => ensure(peers.remove(&peer.ordinal), Code::PeerAccessNotEnabled)?,
    }
    Ok(gpu.device.set_peer_access(&peer.device, is_on)?)
}

entries!(
    fn hipGetDeviceCount(count: Out<i32>) -> Status {
        count.set(0)?;
        count.set(gpu::all()?.len() as i32)
    }

    fn hipGetDevice(device: Out<i32>) -> Status {
        device.set(gpu::current()?.ordinal as i32)
    }

    fn hipSetDevice(device: i32) -> Status {
        gpu::numbered(device).map(|gpu| thread::DEVICE.set(gpu.ordinal))
    }

    fn hipDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
        device.set(gpu::numbered(ordinal)?.ordinal as i32)
    }

    fn hipGetDevicePropertiesR0000(properties: Out<OldProperties>, device: i32) -> Status {
        properties.set(OldProperties::of(gpu::numbered(device)?))
    }

    fn hipGetDevicePropertiesR0600(properties: Out<Properties>, device: i32) -> Status {
        properties.set(Properties::of(gpu::numbered(device)?))
    }

    fn hipChooseDeviceR0000(device: Out<i32>, wishes: In<OldProperties>) -> Status {
        let wishes = wishes.get()?;
        device.set(choose(wishes.version, wishes.memory_bytes, wishes.multiprocessors)?)
    }

    fn hipChooseDeviceR0600(device: Out<i32>, wishes: In<Properties>) -> Status {
        let wishes = wishes.get()?;
        device.set(choose(wishes.version, wishes.memory_bytes, wishes.multiprocessors)?)
    }

    fn hipDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) -> Status {
        let found = Properties::of(gpu::numbered(device)?).attribute(attribute).ok_or(Code::InvalidValue)?;
        value.set(found.try_into().unwrap_or(i32::MAX))
    }

    fn hipDeviceGetName(name: Out<u8>, room: i32, device: i32) -> Status {
        name.set_text(&properties::name(gpu::numbered(device)?), room)
    }

    fn hipDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) -> Status {
        uuid.set(properties::uuid(gpu::numbered(device)?))
    }

    fn hipDeviceGetPCIBusId(id: Out<u8>, room: i32, device: i32) -> Status {
        id.set_text(&pci_id(gpu::numbered(device)?), room)
    }

    fn hipDeviceGetByPCIBusId(device: Out<i32>, id: Text) -> Status {
        let id = id.get()?;
        let found = gpu::all()?.iter().find(|gpu| pci_id(gpu).eq_ignore_ascii_case(id));
        device.set(found.ok_or(Code::InvalidValue)?.ordinal as i32)
    }

    fn hipDeviceComputeCapability(major: Out<u32>, minor: Out<u32>, device: i32) -> Status {
        let version = gpu::numbered(device)?.target.version();
        major.set(version[0]).and(minor.set(version[1]))
    }

    fn hipDeviceTotalMem(bytes: Out<u64>, device: i32) -> Status {
        bytes.set(gpu::numbered(device)?.capacity())
    }

    fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) -> Status {
        let gpu = gpu::current()?;
        free.offer(gpu.free_bytes());
        total.offer(gpu.capacity());
        Ok(())
    }

    fn hipDeviceSynchronize() -> Status {
        capture::refuse_unsafe_call()?;
        gpu::current()?.synchronize()
    }

    fn hipDeviceReset() -> Status {
        reset(gpu::current()?)
    }

    fn hipGetDeviceFlags(flags: Out<u32>) -> Status {
        flags.set(lock(&gpu::current()?.settings).flags)
    }

    fn hipSetDeviceFlags(flags: u32) -> Status {
        set_flags(gpu::current()?, flags)
    }

    fn hipDeviceGetLimit(value: Out<usize>, limit: u32) -> Status {
        let settings = lock(&gpu::current()?.settings);
        value.set(match limit {
            STACK => settings.stack_bytes.unwrap_or(LEAST_STACK) as usize,
            PRINTF => settings.printf_bytes.unwrap_or(4 << 20),
            HEAP => settings.heap_bytes.unwrap_or(8 << 20),
            _ => return Err(Code::UnsupportedLimit),
        })
    }

    /// The emulator's heap and its printed text grow as they are needed, so those limits are only noted.
    fn hipDeviceSetLimit(limit: u32, value: usize) -> Status {
        let mut settings = lock(&gpu::current()?.settings);
        match limit {
            STACK => {
                settings.stack_bytes = Some(LEAST_STACK.max(value.try_into().or(Err(Code::InvalidValue))?))
            }
            PRINTF => settings.printf_bytes = Some(value),
            HEAP => settings.heap_bytes = Some(value),
            _ => return Err(Code::UnsupportedLimit),
        }
        Ok(())
    }

    /// This is only a hint, which AMD's GPUs ignore too.
    fn hipDeviceSetCacheConfig(preference: u32) -> Status {
        valid(preference <= 3)
    }

    fn hipDeviceGetCacheConfig(preference: Out<u32>) -> Status {
        preference.set(0)
    }

    /// This is only a hint: the banks of LDS are always four bytes wide.
    fn hipDeviceSetSharedMemConfig(bank_size: u32) -> Status {
        valid(bank_size <= 2)
    }

    fn hipDeviceGetSharedMemConfig(bank_size: Out<u32>) -> Status {
        bank_size.set(1)
    }

    fn hipDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) -> Status {
        can.set((gpu::numbered(device)?.ordinal != gpu::numbered(peer)?.ordinal).into())
    }

    fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) -> Status {
        valid(flags == 0)?;
        set_peer_access(gpu::numbered(peer)?, true)
    }

    fn hipDeviceDisablePeerAccess(peer: i32) -> Status {
        set_peer_access(gpu::numbered(peer)?, false)
    }

    /// The attributes are, in order: the performance rank, and whether access, atomics and access to arrays
    /// are supported.
    fn hipDeviceGetP2PAttribute(value: Out<i32>, attribute: u32, device: i32, peer: i32) -> Status {
        ensure(gpu::numbered(device)?.ordinal != gpu::numbered(peer)?.ordinal, Code::InvalidDevice)?;
        value.set(*[0, 1, 1, 0].get(attribute as usize).ok_or(Code::InvalidValue)?)
    }
);
