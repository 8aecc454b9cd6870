//! The memory in which one thread's compiled code works, as byte offsets.

use super::stretch::MAX_NODES;
use crate::lower::MAX_ROWS;
use crate::memory::Zeroed;
use crate::simd::RUN;

/// The lanes of one host register.
pub(super) type Cell = [u32; RUN];

pub(super) const CELL: usize = size_of::<Cell>();
/// The most runs of eight lanes in a wave.
pub(super) const MAX_RUNS: usize = 8;

/// Pointers: to the running call, to the wave's rows, and to the workgroup's LDS and barrier.
pub(super) const CALL: usize = 0;
pub(super) const ROWS: usize = 8;
pub(super) const LDS: usize = 16;
pub(super) const BARRIER: usize = 24;
/// A store's offsets, then up to four dwords of its data.
pub(super) const STORE: usize = CELL;
/// Words that do not fit in the host's registers.
pub(super) const SPILLS: usize = STORE + 5 * CELL;
pub(super) const MAX_SPILLS: usize = 3 * MAX_NODES;
/// What the rows that a stretch overwrites held: a cell for each run of each.
pub(super) const BACKUPS: usize = SPILLS + MAX_SPILLS * CELL;
/// A cell for each site, which says what that last reached. Zeros admit no address.
pub(super) const SITES: usize = BACKUPS + MAX_ROWS * MAX_RUNS * CELL;
pub(super) const MAX_SITES: usize = 1 << 14;

/// The fields of a site's cell.
pub(super) mod site {
    /// The host's pointer for a low word of zero.
    pub const START: usize = 0;
    /// The high word of the guest's address.
    pub const HIGH: usize = 8;
    /// Low words below this are in bounds.
    pub const LIMIT: usize = 12;
    /// So are the eight dwords from a low word below this.
    pub const RUN_LIMIT: usize = 16;
}

pub(super) fn allocate() -> Option<Zeroed<Cell>> {
    Zeroed::new((SITES / CELL + MAX_SITES) as u64).ok()
}
