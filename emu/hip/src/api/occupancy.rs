//! How many workgroups a device holds at once. These functions also serve the variants with flags and for
//! modules.

use crate::ffi::{Address, Out};
use crate::status::valid;
use crate::{binary, gpu, properties};

entries!(
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
        count: Out<u32>,
        function: Address,
        block: i32,
        lds_bytes: usize,
    ) -> Status {
        valid(block > 0)?;
        count.set(binary::function(gpu::current()?, function)?.occupancy(block as u32, lds_bytes))
    }

    /// The largest workgroup that keeps the most work-items resident, and the grid that fills the device.
    fn hipOccupancyMaxPotentialBlockSize(
        grid: Out<u32>,
        block: Out<u32>,
        function: Address,
        lds_bytes: usize,
        limit: i32,
    ) -> Status {
        let function = binary::function(gpu::current()?, function)?;
        let most = if limit > 0 { function.max_block().min(limit as u32) } else { function.max_block() };
        let sizes = (0..most).step_by(function.kernel.wave_size() as usize).skip(1).chain([most]);
        let best = sizes.max_by_key(|&size| size * function.occupancy(size, lds_bytes)).unwrap_or(most);
        grid.set(function.occupancy(best, lds_bytes) * properties::multiprocessors(function.gpu))?;
        block.set(best)
    }
);
