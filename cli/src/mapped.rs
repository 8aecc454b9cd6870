//! Reading only the parts of a large file that are used, such as one target's code in a library.

use std::fs::File;
use std::ops::Deref;
use std::path::Path;

use memmap2::Mmap;

use crate::MAX_SIZE;

/// Smaller files are simply read, because mapping them is no faster.
const LEAST_SIZE: u64 = 1 << 18;

/// The same bytes and errors as [`crate::read_input`] gives, but a large file is mapped instead of read.
pub fn input(path: &Path) -> anyhow::Result<Box<dyn Deref<Target = [u8]>>> {
    Ok(match map(path) {
        Some(mapping) => Box::new(mapping),
        None => Box::new(crate::read_input(path)?),
    })
}

#[allow(unsafe_code)]
fn map(path: &Path) -> Option<Mmap> {
    let facts = path.metadata().ok().filter(|_| path != Path::new("-"))?;
    if !facts.is_file() || !(LEAST_SIZE..=MAX_SIZE).contains(&facts.len()) {
        return None;
    }
    // SAFETY: like a linker or `objdump`, this relies on no one changing the file while it is read.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}
