//! Chooses the addresses of our own allocations.
//!
//! Each allocation gets its own mapping, gigabytes or terabytes from the next and at an irregular distance,
//! so that a wild index does not land in another. The addresses follow a fixed sequence, so runs are
//! repeatable and a freed address is not reused soon. A process can have only so many mappings, so past a
//! limit allocations share one, with smaller gaps.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use memmap2::{MmapMut, MmapRaw};

use super::pages::HUGE_PAGE;
use crate::unpoisoned;

/// The start of the 2^46-byte window in which we ask for addresses. Linux and macOS put nothing there by
/// themselves. It must lie low, because buffer descriptors hold 48 bits of an address and some code
/// sign-extends the top one.
const WINDOW_START: u64 = 1 << 44;
const WINDOW_BITS: u32 = 46;
/// The largest page size of a host.
const PAGE: u64 = 64 << 10;
/// HIP promises this alignment.
const ALIGNMENT: u64 = 256;
const MAX_LONE_MAPPINGS: usize = 2048;
const MIN_SHARED_MAPPING: u64 = 4 << 20;

static LIVE_MAPPINGS: AtomicUsize = AtomicUsize::new(0);

/// Whether an address is in the window that we allocate from. The program's own memory is unlikely ever to be
/// there.
pub fn is_placed(address: u64) -> bool {
    address.wrapping_sub(WINDOW_START) >> WINDOW_BITS == 0
}

/// Zeroed memory that the emulator owns. It stays mapped until it is dropped.
#[derive(Debug)]
pub struct Block {
    address: u64,
    size: u64,
    mapping: Arc<Mapping>,
}

impl Block {
    /// Allocates a block, or returns `None` if the host refuses. A block of at least a huge page is aligned
    /// to a huge page.
    pub fn new(size: u64) -> Option<Self> {
        let size = Some(size).filter(|&size| size <= super::MAX_ALLOCATION)?;
        let shared =
            (LIVE_MAPPINGS.load(Relaxed) >= MAX_LONE_MAPPINGS).then(|| Self::in_shared_mapping(size));
        shared.flatten().or_else(|| {
            let mapping = Mapping::new(size)?;
            mapping.ask_for_huge_pages();
            Some(Self { address: mapping.address, size, mapping: Arc::new(mapping) })
        })
    }

    fn in_shared_mapping(size: u64) -> Option<Self> {
        /// The mapping that is being filled, and its first free address.
        static OPEN: Mutex<(Weak<Mapping>, u64)> = Mutex::new((Weak::new(), 0));
        let (open, free) = &mut *unpoisoned(OPEN.lock());
        let alignment = if size >= HUGE_PAGE as u64 { HUGE_PAGE as u64 } else { ALIGNMENT };
        let place =
            |free: u64| (free + size + ALIGNMENT * (1 + scramble(free) % 5)).next_multiple_of(alignment);
        let mapping = match open.upgrade().filter(|open| place(*free) + size <= open.address + open.size) {
            Some(mapping) => mapping,
            None => {
                let fresh = Arc::new(Mapping::new((64 * size).max(MIN_SHARED_MAPPING))?);
                (*open, *free) = (Arc::downgrade(&fresh), fresh.address);
                fresh
            }
        };
        let address = place(*free);
        *free = address + size;
        Some(Self { address, size, mapping })
    }

    /// The address of its first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its bytes, before anything else can reach them.
    pub fn bytes(&mut self) -> &mut [u8] {
        let start = std::ptr::with_exposed_provenance_mut(self.address as usize);
        // SAFETY: the bytes are mapped and belong to this block alone. Kernels can reach a block only once it
        // is shared.
        unsafe { std::slice::from_raw_parts_mut(start, self.size as usize) }
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Drop for Block {
    /// Returns its whole pages to the system, if other blocks keep the mapping alive.
    fn drop(&mut self) {
        let (start, end) = (self.address.next_multiple_of(PAGE), (self.address + self.size) / PAGE * PAGE);
        if start < end && Arc::strong_count(&self.mapping) > 1 {
            // SAFETY: the pages are this block's, and nothing uses them again.
            #[cfg(unix)]
            unsafe {
                libc::madvise(pointer(start), (end - start) as usize, libc::MADV_DONTNEED);
            }
        }
    }
}

#[derive(Debug)]
struct Mapping {
    address: u64,
    size: u64,
    /// The enclosing mapping, if the system chose the address.
    anywhere: Option<MmapRaw>,
}

impl Mapping {
    fn new(size: u64) -> Option<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let unit = if size >= HUGE_PAGE as u64 / 2 { HUGE_PAGE as u64 } else { PAGE };
        let size = size.max(1).next_multiple_of(unit);
        let mut wishes = (0..4).map(|_| wished_address(COUNT.fetch_add(1, Relaxed), size));
        let mapping = match wishes.find(|&address| map_at(address, size)) {
            Some(address) => Self { address, size, anywhere: None },
            None => {
                let gap = HUGE_PAGE as u64 * (2 + scramble(COUNT.load(Relaxed)) % 16);
                let pages = MmapRaw::from(MmapMut::map_anon(usize::try_from(size + gap).ok()?).ok()?);
                let address = (pages.as_mut_ptr().expose_provenance() as u64).next_multiple_of(unit);
                Self { address, size, anywhere: Some(pages) }
            }
        };
        LIVE_MAPPINGS.fetch_add(1, Relaxed);
        Some(mapping)
    }

    /// A page fault for each small page costs more than most kernels do.
    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.size >= HUGE_PAGE as u64 {
            // SAFETY: it is advice on our own pages, which changes no byte.
            unsafe { libc::madvise(pointer(self.address), self.size as usize, libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        LIVE_MAPPINGS.fetch_sub(1, Relaxed);
        if self.anywhere.is_none() {
            // SAFETY: `map_at` mapped these pages, and no block of them is left.
            #[cfg(unix)]
            unsafe {
                libc::munmap(pointer(self.address), self.size as usize);
            }
        }
    }
}

/// The multiples of the golden ratio stay as far from one another as any sequence can.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

fn scramble(value: u64) -> u64 {
    let value = value.wrapping_mul(GOLDEN_RATIO);
    (value ^ value >> 29).wrapping_mul(GOLDEN_RATIO) >> 24
}

/// The preferred address for mapping number `number`. If possible, all its addresses have the same high 32
/// bits, since loads and stores are quickest then.
fn wished_address(number: u64, size: u64) -> u64 {
    let high = number.wrapping_mul(GOLDEN_RATIO) >> (64 - WINDOW_BITS + 32) << 32;
    let low = scramble(number) % ((1u64 << 32).saturating_sub(size) + 1);
    WINDOW_START + high + low / HUGE_PAGE as u64 * HUGE_PAGE as u64
}

#[cfg(unix)]
fn pointer(address: u64) -> *mut libc::c_void {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// Maps zeroed pages at exactly this address, unless something is there.
#[cfg(unix)]
fn map_at(address: u64, size: u64) -> bool {
    let (Ok(size), Ok(_)) = (usize::try_from(size), usize::try_from(address)) else { return false };
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: without `MAP_FIXED` the address is a hint, so nothing is replaced.
    unsafe {
        let mapped = libc::mmap(pointer(address), size, access, flags, -1, 0);
        let is_there = mapped.expose_provenance() as u64 == address;
        if !is_there && mapped != libc::MAP_FAILED {
            libc::munmap(mapped, size);
        }
        is_there
    }
}

#[cfg(not(unix))]
fn map_at(_: u64, _: u64) -> bool {
    false
}
