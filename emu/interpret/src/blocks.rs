//! A lock-free map from an address in a kernel's code to the data for the block there.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isakit_emu_ir::Code;

/// The table has a page for this many dwords of code, made when one of them is reached.
const PAGE: usize = 256;
/// The size of the table that covers the code around a kernel's entry.
const NEAR_BYTES: u64 = 128 << 10;

/// A loaded code object.
pub trait Image: Code + Send + Sync {
    /// Its addresses.
    fn addresses(&self) -> Range<u64>;
    /// Whether an address is in its code.
    fn is_code(&self, address: u64) -> bool;
}

/// The data for one address and one MODE, linked to the entry for the next MODE that waves have had there.
struct Entry<B> {
    mode: u32,
    block: B,
    next: OnceLock<Box<Self>>,
}

type Page<B> = Box<[OnceLock<Box<Entry<B>>>; PAGE]>;

struct Table<B> {
    start: u64,
    pages: Box<[OnceLock<Page<B>>]>,
}

impl<B> Table<B> {
    fn new(start: u64, bytes: u64) -> Self {
        Self {
            start,
            pages: std::iter::repeat_with(OnceLock::new)
                .take(bytes.div_ceil(4 * PAGE as u64) as usize)
                .collect(),
        }
    }

    /// The page of an address, and its place in that.
    #[inline(always)]
    fn place(&self, address: u64) -> Option<(&OnceLock<Page<B>>, usize)> {
        // Rotating sends a misaligned address out of the table.
        let dword = usize::try_from(address.wrapping_sub(self.start).rotate_right(2)).ok()?;
        Some((self.pages.get(dword / PAGE)?, dword % PAGE))
    }
}

/// A `B` for each address and MODE at which waves have begun a block. None of them ever moves.
pub struct Blocks<B> {
    image: Arc<dyn Image>,
    /// Most kernels stay near their entry, and so pay nothing for the size of their code object.
    near: Table<B>,
    whole_image: OnceLock<Table<B>>,
}

impl<B> Blocks<B> {
    /// Creates an empty map for the kernel that starts at `entry`.
    pub fn new(image: Arc<dyn Image>, entry: u64) -> Self {
        let start = entry.saturating_sub(NEAR_BYTES / 4).max(image.addresses().start) & !3;
        let bytes = image.addresses().end.saturating_sub(start).min(NEAR_BYTES);
        Self { image, near: Table::new(start, bytes), whole_image: OnceLock::new() }
    }

    /// The code.
    pub fn image(&self) -> &dyn Image {
        &*self.image
    }

    /// The block for an address and a MODE, which `new` makes the first time. Returns `None` if the address
    /// is not code.
    #[inline(always)]
    pub fn get(&self, address: u64, mode: u32, new: impl Fn() -> B) -> Option<&B> {
        let found = self.near.place(address).and_then(|(page, entry)| page.get()?[entry].get());
        match found {
            Some(entry) if entry.mode == mode => Some(&entry.block),
            _ => self.search(address, mode, &new),
        }
    }

    #[inline(never)]
    fn search(&self, address: u64, mode: u32, new: &dyn Fn() -> B) -> Option<&B> {
        let (page, position) = self.near.place(address).or_else(|| {
            let all = self.image.addresses();
            self.whole_image.get_or_init(|| Table::new(all.start, all.end - all.start)).place(address)
        })?;
        if page.get().is_none_or(|page| page[position].get().is_none()) && !self.image.is_code(address) {
            return None;
        }
        let mut link = &page.get_or_init(|| Box::new([const { OnceLock::new() }; PAGE]))[position];
        loop {
            let entry = link.get_or_init(|| Box::new(Entry { mode, block: new(), next: OnceLock::new() }));
            if entry.mode == mode {
                return Some(&entry.block);
            }
            link = &entry.next;
        }
    }
}
