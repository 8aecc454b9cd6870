//! Zeroed memory from the operating system, which backs it only once it is touched.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Maps at least `size` zeroed bytes. Large mappings ask for huge pages, because a page fault for each small
/// page costs more than most kernels do.
fn zeroed(size: usize) -> Option<MmapMut> {
    if size < HUGE_PAGE / 2 {
        return MmapMut::map_anon(size).ok();
    }
    let pages = MmapMut::map_anon(size.checked_next_multiple_of(HUGE_PAGE)?).ok()?;
    #[cfg(target_os = "linux")]
    pages.advise(memmap2::Advice::HugePage).ok();
    Some(pages)
}

/// An array that starts as zeros.
pub struct Zeroed<T> {
    pages: Option<MmapMut>,
    bytes: usize,
    items: PhantomData<T>,
}

impl<T> Default for Zeroed<T> {
    fn default() -> Self {
        Self { pages: None, bytes: 0, items: PhantomData }
    }
}

impl<T: Pod> Zeroed<T> {
    /// An array of `count` zeros. The error is the number of bytes that the host refused.
    pub fn new(count: u64) -> Result<Self, u64> {
        let wanted = count.saturating_mul(size_of::<T>() as u64);
        let bytes = usize::try_from(wanted).map_err(|_| wanted)?;
        Ok(Self { pages: Some(zeroed(bytes).ok_or(wanted)?), bytes, items: PhantomData })
    }

    /// Whether it has no items.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }
}

impl<T: Pod> Deref for Zeroed<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.pages.as_ref().map_or(&[], |pages| bytemuck::cast_slice(&pages[..self.bytes]))
    }
}

impl<T: Pod> DerefMut for Zeroed<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.pages.as_mut().map_or(&mut [], |pages| bytemuck::cast_slice_mut(&mut pages[..self.bytes]))
    }
}
