//! Copies and fills, checked against the allocations before a byte moves.

#![allow(unsafe_code, reason = "a device address is a host address")]

use isakit_emu::Allocation;
use isakit_emu::tracking::{self, Usage};

use crate::ffi::Address;
use crate::gpu::HOST;
use crate::operation::Operation;
use crate::status::{Code, Status, ensure, valid};
use crate::stream::Stream;
use crate::{check, memory, report};

/// `hipMemcpyKind`.
const HOST_TO_HOST: u32 = 0;
pub const TO_DEVICE: u32 = 1;
pub const TO_HOST: u32 = 2;
pub const ON_DEVICE: u32 = 3;
pub const ANY_DIRECTION: u32 = 4;
const WITHOUT_KERNEL: u32 = 1024;

/// `hipExtent`: bytes in a row, rows in a slice, and slices.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

/// `hipPitchedPtr`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Pitched {
    pub address: Address,
    pub pitch: u64,
    pub width: u64,
    /// Rows from one slice to the next.
    pub height: u64,
}

/// The source or the destination of a copy.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Side {
    pub array: Address,
    pub position: [u64; 3],
    pub memory: Pitched,
}

/// `hipMemcpy3DParms`, which every copy is turned into.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Transfer {
    pub from: Side,
    pub to: Side,
    pub extent: Extent,
    pub direction: u32,
}

/// `hipMemsetParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fill {
    pub to: Address,
    pub element_size: u32,
    pub height: u64,
    pub pitch: u64,
    pub value: u32,
    /// In elements.
    pub width: u64,
}

/// A range of rows that has been checked to exist.
#[derive(Default)]
struct Region {
    start: Address,
    row_pitch: u64,
    slice_pitch: u64,
    /// The allocation, which keeps the pages mapped. Pageable host memory has none.
    allocation: Option<Allocation>,
}

impl Region {
    fn row(&self, row: u64, slice: u64) -> *mut u8 {
        (self.start + row * self.row_pitch + slice * self.slice_pitch) as *mut u8
    }
}

impl Side {
    pub fn rows(address: Address, pitch: u64) -> Self {
        Self { memory: Pitched { address, pitch, width: pitch, height: 0 }, ..Self::default() }
    }

    /// The memory that an extent covers. The extent must not be empty.
    fn region(&self, Extent([width, height, depth]): Extent, usage: Usage) -> Status<Region> {
        if self.array != 0 {
            return Err(report::unsupported("a copy to or from an array"));
        }
        let (Pitched { address, pitch, height: rows, .. }, [x, y, z]) = (self.memory, self.position);
        ensure(height == 1 && depth == 1 || x.saturating_add(width) <= pitch, Code::InvalidPitchValue)?;
        valid(address != 0 && (depth == 1 || y.saturating_add(height) <= rows))?;
        let slice_pitch = pitch.saturating_mul(rows);
        let offset = |x: u64, y: u64, z: u64| {
            x.saturating_add(y.saturating_mul(pitch)).saturating_add(z.saturating_mul(slice_pitch))
        };
        let (start, size) = (address.saturating_add(offset(x, y, z)), offset(width, height - 1, depth - 1));
        let allocation = HOST.allocation(address);
        let end = start.saturating_add(size);
        let fits =
            allocation.as_ref().map(|Allocation { buffer, .. }| end <= buffer.address() + buffer.len());
        let is_bug = fits != Some(true) && check::refuses(usage, address, start..end);
        valid(!is_bug && fits.unwrap_or_else(|| memory::is_mapped(start, size)))?;
        Ok(Region { start, row_pitch: pitch, slice_pitch, allocation })
    }
}

/// A copy that is ready to run.
#[derive(Default)]
pub struct CheckedTransfer {
    from: Region,
    to: Region,
    extent: [u64; 3],
}

impl Transfer {
    pub fn linear(to: Address, from: Address, size: u64, direction: u32) -> Self {
        Self {
            from: Side::rows(from, size),
            to: Side::rows(to, size),
            extent: Extent([size, 1, 1]),
            direction,
        }
    }

    pub fn check(&self) -> Status<CheckedTransfer> {
        ensure(
            matches!(self.direction, HOST_TO_HOST..=ANY_DIRECTION | WITHOUT_KERNEL),
            Code::InvalidMemcpyDirection,
        )?;
        if self.extent.0.contains(&0) {
            return Ok(CheckedTransfer::default());
        }
        let (from, to) =
            (self.from.region(self.extent, Usage::Read)?, self.to.region(self.extent, Usage::Write)?);
        // AMD's runtime infers the direction from the pointers, so programs that name the opposite direction
        // still work.
        let known = [&from, &to].iter().filter(|region| region.allocation.is_some()).count();
        valid(match self.direction {
            TO_DEVICE | TO_HOST => known > 0,
            ON_DEVICE | WITHOUT_KERNEL => known == 2,
            _ => true,
        })?;
        Ok(CheckedTransfer { from, to, extent: self.extent.0 })
    }

    /// Copies after the stream's earlier work, and returns when that is done.
    pub fn run(&self, stream: &Stream) -> Status {
        let checked = self.check()?;
        stream.perform(|operation| checked.run(operation))
    }

    /// Copies after the stream's earlier work. It waits only if the memory of a side is pageable.
    pub fn submit(self, stream: &Stream) -> Status {
        let CheckedTransfer { from, to, .. } = self.check()?;
        if from.allocation.and(to.allocation).is_some() || self.extent.0.contains(&0) || stream.is_capturing()
        {
            return stream.submit(Operation::Copy(self));
        }
        self.run(stream)
    }
}

impl CheckedTransfer {
    pub fn run(self, operation: Option<&tracking::Operation>) {
        let [width, height, depth] = self.extent;
        for (slice, row) in (0..depth).flat_map(|slice| (0..height).map(move |row| (slice, row))) {
            let (to, from) = (self.to.row(row, slice), self.from.row(row, slice));
            operation.iter().for_each(|operation| operation.copy(to as Address, from as Address, width));
            // SAFETY: Each row is in an allocation that is held, or in mapped memory that the program vouches for.
            unsafe { to.copy_from(from, width as usize) };
        }
    }
}

/// A fill that is ready to run.
pub struct CheckedFill {
    to: Region,
    fill: Fill,
}

impl Fill {
    /// Rows of elements of the value's type.
    pub fn rows<T: Into<u32>>(to: Address, pitch: u64, value: T, width: u64, height: u64) -> Self {
        Self { to, element_size: size_of::<T>() as u32, height, pitch, value: value.into(), width }
    }

    pub fn check(&self) -> Status<CheckedFill> {
        valid(matches!(self.element_size, 1 | 2 | 4))?;
        if self.width == 0 || self.height == 0 {
            return Ok(CheckedFill { to: Region::default(), fill: Self { height: 0, ..*self } });
        }
        let extent = Extent([self.width.saturating_mul(self.element_size.into()), self.height, 1]);
        let to =
            Side::rows(self.to, self.pitch).region(extent, Usage::Write).map_err(|_| Code::InvalidValue)?;
        valid(to.allocation.is_some()).map(|()| CheckedFill { to, fill: *self })
    }

    /// Fills after the stream's earlier work, and returns when that is done.
    pub fn run(&self, stream: &Stream) -> Status {
        let checked = self.check()?;
        stream.perform(|operation| checked.run(operation))
    }

    pub fn submit(self, stream: &Stream) -> Status {
        self.check()?;
        stream.submit(Operation::Fill(self))
    }
}

impl CheckedFill {
    pub fn run(self, operation: Option<&tracking::Operation>) {
        let Fill { element_size, height, value, width, .. } = self.fill;
        for row in (0..height).map(|row| self.to.row(row, 0)) {
            let (elements, size) = (0..width as usize, width * u64::from(element_size));
            operation.iter().for_each(|operation| operation.fill(Usage::Write, row as Address, size));
            // SAFETY: Each row is in an allocation that is held.
            unsafe {
                match element_size {
                    1 => row.write_bytes(value as u8, elements.end),
                    2 => {
                        elements.for_each(|index| row.cast::<u16>().add(index).write_unaligned(value as u16))
                    }
                    _ => elements.for_each(|index| row.cast::<u32>().add(index).write_unaligned(value)),
                }
            }
        }
    }
}
