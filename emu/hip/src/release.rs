//! Which release of HIP the program was built for. Some numbers and layouts changed under one symbol.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Five,
    Six,
    Seven,
}

impl Release {
    /// The oldest release under whose file name the process has loaded this library, or else the newest
    /// release.
    pub fn current() -> Self {
        static CURRENT: LazyLock<Release> = LazyLock::new(oldest_loaded);
        *CURRENT
    }

    /// The release as a number, in the format of `HIP_VERSION`.
    pub fn version(self) -> i32 {
        match self {
            Self::Five => 50_200_000,
            Self::Six => 60_400_000,
            Self::Seven => 70_100_000,
        }
    }
}

#[allow(unsafe_code, reason = "only the loader knows the names")]
fn oldest_loaded() -> Release {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, oldest: *mut c_void) -> c_int {
        // SAFETY: The loader passes a named object, and the pointer that it was given below.
        let (path, oldest) = unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *oldest.cast::<Release>()) };
        for (name, release) in [("libamdhip64.so.5", Release::Five), ("libamdhip64.so.6", Release::Six)] {
            if path.to_string_lossy().contains(name) {
                *oldest = release.min(*oldest);
            }
        }
        0
    }
    let mut oldest = Release::Seven;
    // SAFETY: `visit` treats the pointer as what it is, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut oldest).cast()) };
    oldest
}

/// `hipMemoryType`, whose numbers changed in HIP 6.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryType {
    Host,
    Device,
    Managed,
    Array,
    Unified,
}

impl MemoryType {
    pub fn number(self) -> u32 {
        let (old, new) = match self {
            Self::Host => (0, 1),
            Self::Device => (1, 2),
            Self::Managed => (0, 3),
            Self::Array => (2, 10),
            Self::Unified => (3, 11),
        };
        if Release::current() == Release::Five { old } else { new }
    }

    pub fn of(number: u32) -> Option<Self> {
        let all = [Self::Host, Self::Device, Self::Managed, Self::Array, Self::Unified];
        all.into_iter().find(|one| one.number() == number)
    }
}
