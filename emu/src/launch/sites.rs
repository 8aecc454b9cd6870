//! Describes where an instruction ran, even after its launch has ended.

use std::sync::Arc;

use crate::Site;
use crate::module::Object;
use crate::program::Program;

/// The code and the grid of a launch. It keeps no module loaded.
pub(crate) struct Sites {
    pub(super) kernel: Arc<isakit_hsaco::Kernel>,
    pub(super) object: Arc<Object>,
    pub(super) program: Arc<Program>,
    pub(super) grid: [u32; 3],
}

/// The position of a workgroup in a grid.
#[inline]
pub(super) fn workgroup(grid: [u32; 3], number: u64) -> [u32; 3] {
    let [x, y, _] = grid.map(u64::from);
    if number < x {
        [number as u32, 0, 0]
    } else {
        [number % x, number / x % y, number / (x * y)].map(|id| id as u32)
    }
}

impl Sites {
    pub fn at(&self, group: u64, wave: u32, lane: Option<u32>, address: u64) -> Site {
        let (object, pc) = (&self.object, address.wrapping_sub(self.object.base));
        Site {
            kernel: self.kernel.name.clone(),
            workgroup: workgroup(self.grid, group),
            wave,
            lane,
            pc,
            function: object.function_at(pc),
            disassembly: self.program.disassemble(address),
            source: object.details().lines.at(pc),
            stack: object.frames_at(pc),
        }
    }
}
