//! Global memory. A device address is the host address of the same byte.
//!
//! | type | job |
//! |---|---|
//! | [`Block`] | pages of our own, placed far from all others |
//! | [`AddressSpace`] | the range map: every [`Region`] that kernels may touch |
//! | [`Memory`] | the regions that one thread of one launch has reached, each in a numbered slot |
//! | [`Backups`], [`Drafts`] | the two ways in which the checker takes a launch back |
//! | [`View`] | the bytes of one region, behind a bounds check |

mod backups;
mod blame;
mod drafts;
mod pages;
mod placement;
mod reached;
mod region;
mod registered;
mod space;
#[cfg(test)]
mod tests;
mod view;

pub use backups::Backups;
pub use blame::Blame;
pub use drafts::Drafts;
pub use pages::Zeroed;
pub use placement::{Block, is_placed};
pub use reached::{Memory, Pointer, Safeguard, Scope};
pub use region::{DeviceId, MemoryKind, Region};
pub use space::AddressSpace;
pub use view::{Data, View};

/// The size of the largest allocation.
pub const MAX_ALLOCATION: u64 = 1 << 33;

/// Flat addresses with these high 32 bits are in LDS.
pub const SHARED_APERTURE: u32 = 1 << 16;
/// Flat addresses with these high 32 bits are in scratch.
pub const PRIVATE_APERTURE: u32 = 2 << 16;

/// A reserved range that holds no host memory. Each wave or launch sees its own data there.
const PRIVATE_ADDRESSES: std::ops::Range<u64> = 0x0f00_0000_0000..0x0f0c_0000_0000;
/// Where each wave sees its scratch, for the instructions that reach it by address.
pub const SCRATCH_ADDRESS: u64 = 0x0f01_0000_0000;
/// Where each launch sees its arguments.
pub const ARGUMENTS_ADDRESS: u64 = 0x0f05_0000_0000;
/// Where each launch sees its dispatch packet, and then its queue.
pub const PACKET_ADDRESS: u64 = 0x0f09_0000_0000;

/// The number that a [`Memory`] gives to a region.
pub type Slot = usize;

/// The slot of addresses that are in no region, or that have not been looked up. Its offsets are addresses.
pub const NO_SLOT: Slot = 0;

/// Where an access lands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Area {
    /// The workgroup's local data share.
    Lds,
    /// The wave's private memory.
    Scratch,
    /// A region of global memory.
    Global(Slot),
}

/// Whether an address is meant for the wave's scratch, even if it is out of bounds by gigabytes.
#[inline(always)]
pub fn is_scratch(address: u64) -> bool {
    address >> 34 == SCRATCH_ADDRESS >> 34
}
