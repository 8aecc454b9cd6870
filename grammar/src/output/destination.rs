//! What the path of an output leads to.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder_of;

/// As many symbolic links in a row as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Destination {
    /// A regular file, which need not exist, by a path without links.
    File(PathBuf),
    /// A descriptor that this process has open, as `/dev/stdout` names 1.
    Descriptor(u32),
    /// A device or a named pipe.
    Device,
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        let own_descriptors = fs::canonicalize("/dev/fd").ok();
        let mut path = path.to_owned();
        // Links are followed one by one, since the last may point to a file that does not exist yet, or to a
        // file descriptor.
        for _ in 0..MAX_LINKS {
            if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let folder = folder_of(&path).canonicalize()?;
            let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
            if own_descriptors.as_ref() == Some(&folder)
                && let Ok(number) = name.to_string_lossy().parse()
            {
                return Ok(Self::Descriptor(number));
            }
            match fs::read_link(&path) {
                Ok(next) => path = folder.join(next),
                Err(_) if path.exists() && !path.is_file() => return Ok(Self::Device),
                Err(_) => return Ok(Self::File(folder.join(name))),
            }
        }
        Err(io::Error::other("too many symbolic links in a row"))
    }
}

/// Whether two paths lead to one regular file, which need not exist yet, or to one open descriptor.
pub fn is_same(a: &Path, b: &Path) -> bool {
    if a.is_file() && b.is_file() {
        return same_file::is_same_file(a, b).unwrap_or(false);
    }
    match (Destination::of(a), Destination::of(b)) {
        (Ok(a), Ok(b)) => a == b && a != Destination::Device,
        _ => a == b,
    }
}
