//! Fills of one, two and three dimensions, with elements of 8, 16 and 32 bits.

use crate::ffi::Address;
use crate::handles::Handle;
use crate::status::{Status, valid};
use crate::stream::Stream;
use crate::transfer::{Extent, Fill, Pitched};

fn run(fill: Fill) -> Status {
    fill.run(&*Stream::get(0)?)
}

fn submit(fill: Fill, stream: Handle) -> Status {
    fill.submit(&*Stream::get(stream)?)
}

/// Calls `fill` for each slice of a 3D region, after checking that the last slice fits.
fn slices(to: Pitched, value: i32, extent: Extent, fill: impl FnMut(Fill) -> Status) -> Status {
    let [width, height, depth] = extent.0;
    if extent.0.contains(&0) {
        return Ok(());
    }
    valid(width <= to.pitch && (depth == 1 || height <= to.height))?;
    let start =
        |slice: u64| to.address.saturating_add(slice.saturating_mul(to.pitch).saturating_mul(to.height));
    let slice = |slice: u64| Fill::rows(start(slice), to.pitch, value as u8, width, height);
    slice(depth - 1).check()?;
    (0..depth).map(slice).try_for_each(fill)
}

entries!(
    #[variant(spt)]
    fn hipMemset(to: Address, value: i32, size: u64) -> Status {
        hipMemsetD8(to, value as u8, size)
    }

    #[variant(spt)]
    fn hipMemsetAsync(to: Address, value: i32, size: u64, stream: Handle) -> Status {
        hipMemsetD8Async(to, value as u8, size, stream)
    }

    fn hipMemsetD8(to: Address, value: u8, count: u64) -> Status {
        run(Fill::rows(to, 0, value, count, 1))
    }

    fn hipMemsetD8Async(to: Address, value: u8, count: u64, stream: Handle) -> Status {
        submit(Fill::rows(to, 0, value, count, 1), stream)
    }

    fn hipMemsetD16(to: Address, value: u16, count: u64) -> Status {
        run(Fill::rows(to, 0, value, count, 1))
    }

    fn hipMemsetD16Async(to: Address, value: u16, count: u64, stream: Handle) -> Status {
        submit(Fill::rows(to, 0, value, count, 1), stream)
    }

    fn hipMemsetD32(to: Address, value: u32, count: u64) -> Status {
        run(Fill::rows(to, 0, value, count, 1))
    }

    fn hipMemsetD32Async(to: Address, value: u32, count: u64, stream: Handle) -> Status {
        submit(Fill::rows(to, 0, value, count, 1), stream)
    }

    #[variant(spt)]
    fn hipMemset2D(to: Address, pitch: u64, value: i32, width: u64, height: u64) -> Status {
        hipMemsetD2D8(to, pitch, value as u8, width, height)
    }

    #[variant(spt)]
    fn hipMemset2DAsync(
        to: Address,
        pitch: u64,
        value: i32,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Status {
        hipMemsetD2D8Async(to, pitch, value as u8, width, height, stream)
    }

    fn hipMemsetD2D8(to: Address, pitch: u64, value: u8, width: u64, height: u64) -> Status {
        run(Fill::rows(to, pitch, value, width, height))
    }

    fn hipMemsetD2D8Async(
        to: Address,
        pitch: u64,
        value: u8,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Status {
        submit(Fill::rows(to, pitch, value, width, height), stream)
    }

    #[variant(spt)]
    fn hipMemset3D(to: Pitched, value: i32, extent: Extent) -> Status {
        slices(to, value, extent, run)
    }

    #[variant(spt)]
    fn hipMemset3DAsync(to: Pitched, value: i32, extent: Extent, stream: Handle) -> Status {
        slices(to, value, extent, |fill| submit(fill, stream))
    }
);
