//! Bounds-checked access to guest bytes. All of the interpreter's raw pointers are here.
//!
//! Workgroups on different threads share global memory, so a data race in a kernel is also a race on the
//! host. These accesses only move plain bytes, and no bounds check depends on the data. So the worst outcome
//! is the same as on a GPU: stale or torn data.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::simd::{LANES, Lanes, Row, set_bits};

/// How many lanes are tested together for the fast cases, where their addresses are equal or consecutive.
const RUN: usize = 8;
pub(super) const PAGE: usize = 4096;

/// Up to 16 bytes for each of 32 lanes. Each row holds one dword of every lane.
pub type Data = [Row; 4];

/// The bytes of an allocation, of a workgroup's LDS or of a wave's scratch.
///
/// Offsets wrap, so one before the start is out of bounds like one past the end.
#[derive(Clone, Copy)]
pub struct View<'a> {
    start: *mut u8,
    size: u64,
    /// How many of the first bytes may be written.
    writable_size: u64,
    /// Whether other threads can access the same bytes.
    is_shared: bool,
    bytes: PhantomData<&'a mut [u8]>,
}

/// Whether each offset is `stride` more than the one before.
#[inline(always)]
fn has_stride<const N: usize>(offsets: &[u32; N], stride: usize) -> bool {
    let first = offsets[0];
    let mut differences = 0;
    for (lane, offset) in offsets.iter().enumerate() {
        differences |= offset ^ first.wrapping_add((lane * stride) as u32);
    }
    differences == 0 && first <= offsets[N - 1]
}

/// Loads dword number `word` of a value of `BYTES` bytes. A shorter value is zero-extended.
#[inline(always)]
unsafe fn load<const BYTES: usize>(from: *const u8, word: usize) -> u32 {
    // SAFETY: the caller has `BYTES` bytes at `from`, and `word` is among them.
    unsafe {
        match BYTES {
            1 => from.read().into(),
            2 => u16::from_le(from.cast::<u16>().read_unaligned()).into(),
            _ => u32::from_le(from.cast::<u32>().add(word).read_unaligned()),
        }
    }
}

#[inline(always)]
unsafe fn store<const BYTES: usize>(to: *mut u8, word: usize, value: u32) {
    // SAFETY: as for `load`.
    unsafe {
        match BYTES {
            1 => to.write(value as u8),
            2 => to.cast::<u16>().write_unaligned((value as u16).to_le()),
            _ => to.cast::<u32>().add(word).write_unaligned(value.to_le()),
        }
    }
}

impl<'a> View<'a> {
    pub(super) const EMPTY: Self = Self::constant(&[]);

    /// Bytes that no other thread has.
    #[inline(always)]
    pub fn exclusive(bytes: &'a mut [u8]) -> Self {
        let size = bytes.len() as u64;
        Self { start: bytes.as_mut_ptr(), size, writable_size: size, is_shared: false, bytes: PhantomData }
    }

    pub(super) const fn constant(bytes: &'a [u8]) -> Self {
        let (start, size) = (bytes.as_ptr().cast_mut(), bytes.len() as u64);
        Self { start, size, writable_size: 0, is_shared: true, bytes: PhantomData }
    }

    /// # Safety
    ///
    /// For `'a`, `start` is valid to read `size` bytes and to write `writable_size`.
    pub(super) unsafe fn shared(start: *mut u8, size: u64, writable_size: u64) -> Self {
        Self { start, size, writable_size, is_shared: true, bytes: PhantomData }
    }

    pub(super) fn read_only(self) -> Self {
        Self { writable_size: 0, ..self }
    }

    pub(super) fn writable_part(self) -> Self {
        Self { size: self.writable_size, ..self }
    }

    /// The pages that are not all zeros, with their offsets. A copy that leaves out the others takes no memory for
    /// them. The last is padded with zeros.
    pub(super) fn nonzero_pages(self) -> impl Iterator<Item = (u64, [u8; PAGE])> {
        (0..self.size).step_by(PAGE).filter_map(move |start| {
            let mut page = [0; PAGE];
            self.read(start, &mut page[..PAGE.min((self.size - start) as usize)])?;
            (page != [0; PAGE]).then_some((start, page))
        })
    }

    /// How many bytes may be written.
    #[inline(always)]
    pub fn writable_size(&self) -> u64 {
        self.writable_size
    }

    /// How many bytes may be read.
    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// A pointer to its first byte.
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// A pointer that is valid to read `bytes` bytes.
    #[inline(always)]
    fn at(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        (offset < (self.size + 1).saturating_sub(bytes as u64))
            .then(|| self.start.wrapping_add(offset as usize))
    }

    /// A pointer that is valid to write `bytes` bytes.
    #[inline(always)]
    fn writable_at(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        Self { size: self.writable_size, ..*self }.at(offset, bytes)
    }

    /// Copies bytes out, unless any is out of bounds.
    #[inline(always)]
    pub fn read(&self, offset: u64, into: &mut [u8]) -> Option<()> {
        let from = self.at(offset, into.len())?;
        // SAFETY: `at` checked the range.
        unsafe { ptr::copy(from, into.as_mut_ptr(), into.len()) };
        Some(())
    }

    /// Copies the bytes of `new` that differ from `old`. It stores to no other byte, since someone else
    /// may be writing that.
    pub(super) fn write_changes(&self, new: View<'_>, old: &[u8]) {
        const STEP: usize = 64;
        let (mut unchanged, mut bytes) = (0, [0; STEP]);
        for (offset, old) in (0..).step_by(STEP).zip(old.chunks(STEP)) {
            let bytes = &mut bytes[..old.len()];
            let to = new.read(offset, bytes).and(self.writable_at(offset, old.len()));
            let Some(to) = to.filter(|_| bytes != old) else { continue };
            for (index, (&new, &old)) in bytes.iter().zip(old).enumerate() {
                let to = select_unpredictable(new == old, &raw mut unchanged, to.wrapping_add(index));
                // SAFETY: `writable_at` checked the range.
                unsafe { to.write(new) };
            }
        }
    }

    /// Copies bytes in, unless any is out of bounds or read-only.
    pub fn write(&self, offset: u64, from: &[u8]) -> Option<()> {
        let to = self.writable_at(offset, from.len())?;
        // SAFETY: `at` checked the range.
        unsafe { ptr::copy(from.as_ptr(), to, from.len()) };
        Some(())
    }

    /// Replaces an aligned value of 4 or 8 bytes atomically. `change` may be called more than once.
    #[inline(always)]
    pub fn update(&self, offset: u64, bytes: usize, mut change: impl FnMut(u64) -> u64) -> Option<()> {
        let is_wide = bytes == 8;
        let bytes = if is_wide { 8 } else { 4 };
        let at = self.writable_at(offset, bytes)?;
        if !(if self.is_shared { at.addr() } else { offset as usize }).is_multiple_of(bytes) {
            return None;
        }
        // SAFETY: `at` checked the range, and a shared value is aligned.
        unsafe {
            match (self.is_shared, is_wide) {
                (true, true) => {
                    _ = AtomicU64::from_ptr(at.cast()).fetch_update(SeqCst, SeqCst, |old| Some(change(old)))
                }
                (true, false) => {
                    _ = AtomicU32::from_ptr(at.cast())
                        .fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u32));
                }
                (false, true) => at.cast::<u64>().write_unaligned(change(at.cast::<u64>().read_unaligned())),
                (false, false) => store::<4>(at, 0, change(load::<4>(at, 0).into()) as u32),
            }
        }
        Some(())
    }

    /// Reads `BYTES` bytes at `base + offsets[lane]` for each lane of `mask`, unless one is out of bounds.
    #[inline(always)]
    pub fn gather<const BYTES: usize>(
        &self,
        base: u64,
        offsets: &Lanes,
        mask: u32,
        data: &mut [Row],
    ) -> Option<()> {
        let data = &mut data[..BYTES.div_ceil(4)];
        let at = |offset: u32, bytes| self.at(base.wrapping_add(offset.into()), bytes);
        if mask != u32::MAX {
            for lane in set_bits(mask.into()) {
                let from = at(offsets[lane % LANES], BYTES)?;
                for (word, row) in data.iter_mut().enumerate() {
                    // SAFETY: `at` checked the range.
                    row.lanes_mut()[lane % LANES] = unsafe { load::<BYTES>(from, word) };
                }
            }
        } else if has_stride(offsets, BYTES) {
            let from = at(offsets[0], LANES * BYTES)?;
            for (word, row) in data.iter_mut().enumerate() {
                // SAFETY: `at` checked the range of all lanes.
                *row = Row::from_fn(|lane| unsafe { load::<BYTES>(from.add(lane * BYTES), word) });
            }
        } else {
            for (run, offsets) in offsets.as_chunks::<RUN>().0.iter().enumerate() {
                let mut put =
                    |word: usize, values| data[word].lanes_mut().as_chunks_mut::<RUN>().0[run] = values;
                if has_stride(offsets, 0) {
                    let from = at(offsets[0], BYTES)?;
                    // SAFETY: `at` checked the range.
                    (0..BYTES.div_ceil(4))
                        .for_each(|word| put(word, [unsafe { load::<BYTES>(from, word) }; RUN]));
                } else if BYTES <= 4 && has_stride(offsets, BYTES) {
                    let from = at(offsets[0], RUN * BYTES)?;
                    // SAFETY: `at` checked the range of all lanes of the run.
                    put(0, std::array::from_fn(|lane| unsafe { load::<BYTES>(from.add(lane * BYTES), 0) }));
                } else {
                    for (lane, &offset) in offsets.iter().enumerate() {
                        let from = at(offset, BYTES)?;
                        for (word, row) in data.iter_mut().enumerate() {
                            // SAFETY: `at` checked the range.
                            row.lanes_mut()[run * RUN + lane] = unsafe { load::<BYTES>(from, word) };
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Writes as [`gather`](Self::gather) reads, lowest lane first, and stops at one that is out of bounds.
    #[inline(always)]
    pub fn scatter<const BYTES: usize>(
        &self,
        base: u64,
        offsets: &Lanes,
        mask: u32,
        data: &[Row],
    ) -> Option<()> {
        let data = &data[..BYTES.div_ceil(4)];
        let at = |offset: u32, bytes| self.writable_at(base.wrapping_add(offset.into()), bytes);
        if BYTES == 4 && mask == u32::MAX && has_stride(offsets, BYTES) {
            let to = at(offsets[0], LANES * BYTES)?;
            // SAFETY: `at` checked the range of all lanes.
            unsafe { to.cast::<Lanes>().write_unaligned(data[0].lanes().map(u32::to_le)) };
            return Some(());
        }
        for lane in set_bits(mask.into()) {
            let to = at(offsets[lane % LANES], BYTES)?;
            for (word, row) in data.iter().enumerate() {
                // SAFETY: `at` checked the range.
                unsafe { store::<BYTES>(to, word, row.lanes()[lane % LANES]) };
            }
        }
        Some(())
    }
}
