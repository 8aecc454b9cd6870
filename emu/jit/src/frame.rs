//! The memory that compiled code works in. Each thread has its own for a launch.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::LazyLock;

use isakit_emu_interpret::STAGED_ROWS;
use isakit_emu_machine::simd::Row;
use memmap2::{Mmap, MmapMut};

use crate::native::Context;

/// The start of a frame.
#[repr(C)]
pub(crate) struct Header {
    pub lds: *mut u8,
    pub lds_size: u64,
    pub scratch: *mut u8,
    pub scratch_size: u64,
    /// Points to zeros, which an access with no active lane reads. They extend [`MAX_DISPLACEMENT`] to either
    /// side.
    pub nowhere: *const u8,
    /// The destination of an exit that computes one.
    pub computed: u64,
    /// The trace that compiled code exited from.
    pub trace: *const (),
    pub context: *mut Context<'static, 'static>,
    /// Where the journal's next entry goes, and how far that may get before compiled code must return.
    pub journal: *mut u64,
    pub journal_limit: *const u64,
    pub polls: u32,
    /// What the host's floating-point control register holds.
    pub float_control: u32,
    /// Where that register is read to, and the flags that it had before it was last replaced.
    pub float_status: u32,
    pub earlier_flags: u32,
}

/// A cache of the region of global memory that an access last reached. A zeroed window contains no address.
#[repr(C)]
pub(crate) struct Window {
    pub start: u64,
    /// The first offset from `start` at which the access no longer fits.
    pub limit: u64,
    /// The host address of `start`.
    pub host: *mut u8,
}

/// The furthest that compiled code reaches from a pointer.
pub(crate) const MAX_DISPLACEMENT: i64 = 1 << 27;

/// How many bytes a staged argument or a result takes.
pub(crate) const STAGED_BYTES: u32 = (STAGED_ROWS * size_of::<Row>()) as u32;
pub(crate) const MAX_STAGED: u32 = 400;
pub(crate) const SPILL_SLOTS: u32 = 1 << 13;
pub(crate) const RESULT_BYTES: u32 = 1 << 20;
pub(crate) const MAX_WINDOWS: u32 = 1 << 16;
/// The journal is read once it has this many bytes, so that it stays in the cache.
const JOURNAL_BYTES: u32 = 1 << 13;
pub(crate) const MAX_ENTRY_BYTES: u32 = 1 << 19;

/// Where each part of a frame starts.
pub(crate) const SAVED_REGISTERS: u32 = 128;
pub(crate) const SPILLS: u32 = SAVED_REGISTERS + 34 * 64;
pub(crate) const STAGING: u32 = SPILLS + SPILL_SLOTS * 64;
pub(crate) const RESULTS: u32 = STAGING + MAX_STAGED * STAGED_BYTES;
const JOURNAL: u32 = RESULTS + RESULT_BYTES;
/// A loop may end one entry past the journal's limit, and then write another before it returns.
const WINDOWS: u32 = JOURNAL + JOURNAL_BYTES + 2 * MAX_ENTRY_BYTES;

pub(crate) fn spill_slot(slot: u32) -> u32 {
    SPILLS + slot * 64
}

pub(crate) fn window(number: u32) -> u32 {
    WINDOWS + number * size_of::<Window>() as u32
}

static NOWHERE: LazyLock<Option<Mmap>> = LazyLock::new(|| {
    MmapMut::map_anon(2 * MAX_DISPLACEMENT as usize + 4096).and_then(MmapMut::make_read_only).ok()
});

thread_local! {
    /// The frame of this thread's last launch. Mapping a new one would take a large part of a small launch's
    /// time.
    static SPARE: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

pub(crate) struct Frame {
    /// Only the pages that are used take memory. It is absent once the frame is dropped.
    memory: Option<MmapMut>,
    start: *mut u8,
    /// How many windows may be open.
    pub open_windows: u32,
}

impl Frame {
    pub fn new() -> Option<Self> {
        let nowhere = NOWHERE.as_ref()?[MAX_DISPLACEMENT as usize..].as_ptr();
        let mut memory = SPARE
            .try_with(Cell::take)
            .ok()
            .flatten()
            .or_else(|| MmapMut::map_anon(window(MAX_WINDOWS) as usize).ok())?;
        let frame = Self { start: memory.as_mut_ptr(), memory: Some(memory), open_windows: 0 };
        // SAFETY: the mapping starts with room for a header, and zeros are valid in all its fields.
        let header = unsafe { &mut *frame.header() };
        (header.nowhere, header.journal) = (nowhere, frame.journal());
        header.journal_limit = header.journal.wrapping_byte_add(JOURNAL_BYTES as usize);
        Some(frame)
    }

    fn journal(&self) -> *mut u64 {
        self.start.wrapping_add(JOURNAL as usize).cast()
    }

    /// Takes the journal entries that were written since the last call.
    #[inline(always)]
    pub fn take_journal(&mut self) -> &[u64] {
        // SAFETY: compiled code only moves the header's pointer forward, within the journal's part of the mapping.
        unsafe {
            let end = std::mem::replace(&mut (*self.header()).journal, self.journal());
            std::slice::from_raw_parts(self.journal(), end.offset_from_unsigned(self.journal()))
        }
    }

    pub fn header(&self) -> *mut Header {
        self.start.cast()
    }

    /// Forgets every region of global memory.
    pub fn close_windows(&mut self) {
        let bytes = std::mem::take(&mut self.open_windows) as usize * size_of::<Window>();
        // SAFETY: there are at most `MAX_WINDOWS`, for which the mapping has room.
        unsafe { self.start.add(WINDOWS as usize).write_bytes(0, bytes) };
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        self.close_windows();
        _ = SPARE.try_with(|spare| spare.set(self.memory.take()));
    }
}
