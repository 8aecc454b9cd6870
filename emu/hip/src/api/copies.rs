//! Copies of one, two and three dimensions, and to and from variables.

use isakit_emu::tracking::Usage;

use crate::ffi::{Address, In, Out};
use crate::handles::Handle;
use crate::release::{MemoryType, Release};
use crate::status::{Code, Status, ensure, valid};
use crate::stream::Stream;
use crate::transfer::{ANY_DIRECTION, Extent, ON_DEVICE, Pitched, Side, TO_DEVICE, TO_HOST, Transfer};
use crate::{binary, check, gpu, report};

/// How the driver API's structures describe the source or the destination of a copy.
#[derive(Clone, Copy)]
#[repr(C)]
struct Operand {
    memory_type: u32,
    host: Address,
    device: Address,
    array: Address,
}

/// A side of `hip_Memcpy2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Side2d {
    position: [u64; 2],
    operand: Operand,
    pitch: u64,
}

/// `hip_Memcpy2D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Driver2d {
    sides: [Side2d; 2],
    extent: [u64; 2],
}

/// A side of `HIP_MEMCPY3D`, whose numbers have 32 bits until HIP 5, and 64 since.
#[derive(Clone, Copy)]
#[repr(C)]
struct Side3d<N> {
    position: [N; 3],
    level: N,
    operand: Operand,
    pitch: N,
    height: N,
}

/// `HIP_MEMCPY3D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Driver3d<N = u64> {
    sides: [Side3d<N>; 2],
    extent: [N; 3],
}

impl<N: Copy + Into<u64>> Driver3d<N> {
    fn transfer(self) -> Status<Transfer> {
        let [from, to] = self.sides.map(|Side3d { position, operand, pitch, height, .. }| {
            let address = match MemoryType::of(operand.memory_type).ok_or(Code::InvalidValue)? {
                MemoryType::Host => operand.host,
                MemoryType::Array => return Err(report::unsupported("a copy to or from an array")),
                _ => operand.device,
            };
            let memory = Pitched { address, pitch: pitch.into(), width: pitch.into(), height: height.into() };
            Ok(Side { array: 0, position: position.map(N::into), memory })
        });
        Ok(Transfer {
            from: from?,
            to: to?,
            extent: Extent(self.extent.map(N::into)),
            direction: ANY_DIRECTION,
        })
    }
}

pub fn from_driver_3d(copy: In<Driver3d>) -> Status<Transfer> {
    match Release::current() {
        Release::Five => copy.cast::<Driver3d<u32>>().get()?.transfer(),
        _ => copy.get()?.transfer(),
    }
}

fn from_driver_2d(copy: In<Driver2d>) -> Status<Transfer> {
    let Driver2d { sides, extent: [width, height] } = copy.get()?;
    let sides = sides.map(|Side2d { position: [x, y], operand, pitch }| {
        let pitch = if pitch == 0 { width.saturating_add(x) } else { pitch };
        Side3d { position: [x, y, 0], level: 0, operand, pitch, height: 0 }
    });
    Driver3d { sides, extent: [width, height, 1] }.transfer()
}

fn rows(to: Side, from: Side, width: u64, height: u64, direction: u32) -> Status<Transfer> {
    ensure(width <= to.memory.pitch.min(from.memory.pitch), Code::InvalidPitchValue)?;
    Ok(Transfer { from, to, extent: Extent([width, height, 1]), direction })
}

/// The address of a part of a variable on the current device.
fn within(symbol: Address, size: u64, offset: u64, usage: Usage) -> Status<Address> {
    let variable = binary::variable(gpu::current()?, symbol)?;
    let (start, fits) =
        (variable.address().saturating_add(offset), offset.saturating_add(size) <= variable.len());
    if let Some(tracker) = check::tracker().filter(|_| !fits) {
        tracker.overruns_variable(usage, variable, start..start.saturating_add(size), check::this_call());
    }
    valid(fits).map(|()| start)
}

pub fn to_symbol(symbol: Address, from: Address, size: u64, offset: u64, direction: u32) -> Status<Transfer> {
    ensure(direction == TO_DEVICE || direction >= ON_DEVICE, Code::InvalidMemcpyDirection)?;
    Ok(Transfer::linear(within(symbol, size, offset, Usage::Write)?, from, size, direction))
}

pub fn from_symbol(to: Address, symbol: Address, size: u64, offset: u64, direction: u32) -> Status<Transfer> {
    ensure(direction >= TO_HOST, Code::InvalidMemcpyDirection)?;
    Ok(Transfer::linear(to, within(symbol, size, offset, Usage::Read)?, size, direction))
}

fn run(transfer: Transfer) -> Status {
    transfer.run(&*Stream::get(0)?)
}

fn submit(transfer: Transfer, stream: Handle) -> Status {
    transfer.submit(&*Stream::get(stream)?)
}

entries!(
    #[variant(spt)]
    fn hipMemcpy(to: Address, from: Address, size: u64, direction: u32) -> Status {
        run(Transfer::linear(to, from, size, direction))
    }

    #[variant(spt)]
    fn hipMemcpyAsync(to: Address, from: Address, size: u64, direction: u32, stream: Handle) -> Status {
        submit(Transfer::linear(to, from, size, direction), stream)
    }

    fn hipMemcpyWithStream(to: Address, from: Address, size: u64, direction: u32, stream: Handle) -> Status {
        Transfer::linear(to, from, size, direction).run(&*Stream::get(stream)?)
    }

    fn hipMemcpyHtoD(to: Address, from: Address, size: u64) -> Status {
        hipMemcpy(to, from, size, TO_DEVICE)
    }

    fn hipMemcpyDtoH(to: Address, from: Address, size: u64) -> Status {
        hipMemcpy(to, from, size, TO_HOST)
    }

    fn hipMemcpyDtoD(to: Address, from: Address, size: u64) -> Status {
        hipMemcpy(to, from, size, ON_DEVICE)
    }

    fn hipMemcpyHtoDAsync(to: Address, from: Address, size: u64, stream: Handle) -> Status {
        hipMemcpyAsync(to, from, size, TO_DEVICE, stream)
    }

    fn hipMemcpyDtoHAsync(to: Address, from: Address, size: u64, stream: Handle) -> Status {
        hipMemcpyAsync(to, from, size, TO_HOST, stream)
    }

    fn hipMemcpyDtoDAsync(to: Address, from: Address, size: u64, stream: Handle) -> Status {
        hipMemcpyAsync(to, from, size, ON_DEVICE, stream)
    }

    /// The copy runs after the earlier work of both devices.
    fn hipMemcpyPeer(to: Address, to_device: i32, from: Address, from_device: i32, size: u64) -> Status {
        [to_device, from_device]
            .into_iter()
            .try_for_each(|device| gpu::numbered(device)?.null_stream().drain())?;
        hipMemcpyDtoD(to, from, size)
    }

    fn hipMemcpyPeerAsync(
        to: Address,
        to_device: i32,
        from: Address,
        from_device: i32,
        size: u64,
        stream: Handle,
    ) -> Status {
        gpu::numbered(to_device).and(gpu::numbered(from_device))?;
        hipMemcpyDtoDAsync(to, from, size, stream)
    }

    #[variant(spt)]
    fn hipMemcpy2D(
        to: Address,
        to_pitch: u64,
        from: Address,
        from_pitch: u64,
        width: u64,
        height: u64,
        direction: u32,
    ) -> Status {
        run(rows(Side::rows(to, to_pitch), Side::rows(from, from_pitch), width, height, direction)?)
    }

    #[variant(spt)]
    fn hipMemcpy2DAsync(
        to: Address,
        to_pitch: u64,
        from: Address,
        from_pitch: u64,
        width: u64,
        height: u64,
        direction: u32,
        stream: Handle,
    ) -> Status {
        submit(
            rows(Side::rows(to, to_pitch), Side::rows(from, from_pitch), width, height, direction)?,
            stream,
        )
    }

    fn hipMemcpyParam2D(copy: In<Driver2d>) -> Status {
        run(from_driver_2d(copy)?)
    }

    fn hipMemcpyParam2DAsync(copy: In<Driver2d>, stream: Handle) -> Status {
        submit(from_driver_2d(copy)?, stream)
    }

    #[variant(spt)]
    fn hipMemcpy3D(copy: In<Transfer>) -> Status {
        run(copy.get()?)
    }

    #[variant(spt)]
    fn hipMemcpy3DAsync(copy: In<Transfer>, stream: Handle) -> Status {
        submit(copy.get()?, stream)
    }

    fn hipDrvMemcpy3D(copy: In<Driver3d>) -> Status {
        run(from_driver_3d(copy)?)
    }

    fn hipDrvMemcpy3DAsync(copy: In<Driver3d>, stream: Handle) -> Status {
        submit(from_driver_3d(copy)?, stream)
    }

    #[variant(spt)]
    fn hipMemcpyToSymbol(symbol: Address, from: Address, size: u64, offset: u64, direction: u32) -> Status {
        run(to_symbol(symbol, from, size, offset, direction)?)
    }

    #[variant(spt)]
    fn hipMemcpyToSymbolAsync(
        symbol: Address,
        from: Address,
        size: u64,
        offset: u64,
        direction: u32,
        stream: Handle,
    ) -> Status {
        submit(to_symbol(symbol, from, size, offset, direction)?, stream)
    }

    #[variant(spt)]
    fn hipMemcpyFromSymbol(to: Address, symbol: Address, size: u64, offset: u64, direction: u32) -> Status {
        run(from_symbol(to, symbol, size, offset, direction)?)
    }

    #[variant(spt)]
    fn hipMemcpyFromSymbolAsync(
        to: Address,
        symbol: Address,
        size: u64,
        offset: u64,
        direction: u32,
        stream: Handle,
    ) -> Status {
        submit(from_symbol(to, symbol, size, offset, direction)?, stream)
    }

    fn hipGetSymbolAddress(address: Out<Address>, symbol: Address) -> Status {
        address.set(binary::variable(gpu::current()?, symbol)?.address())
    }

    fn hipGetSymbolSize(size: Out<u64>, symbol: Address) -> Status {
        size.set(binary::variable(gpu::current()?, symbol)?.len())
    }
);
