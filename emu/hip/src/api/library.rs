//! The library itself: its version, its symbols, and the functions that it lacks.

use std::ffi::{CStr, CString};

use half::f16;

use crate::ffi::{self, Address, Out, Text};
use crate::release::Release;
use crate::status::{Code, valid};
use crate::{gpu, report};

/// Exports a stub for an unsupported function. It ignores its arguments, as C's calling conventions allow.
macro_rules! unsupported {
    ($name:ident) => {
        export!(stringify!($name), () -> i32 { refuse(stringify!($name)) });
    };
}

#[inline(never)]
fn refuse(name: &'static str) -> i32 {
    ffi::enter(name, &mut || Err(report::unsupported(name)))
}

include!(concat!(env!("OUT_DIR"), "/stubs.rs"));

/// Exports stubs for unsupported functions that return a string.
macro_rules! unsupported_text {
    ($($name:ident)*) => {$(
        export!(stringify!($name), () -> Text {
            refuse(stringify!($name));
            Text::lend(NOT_SUPPORTED)
        });
    )*};
}

const NOT_SUPPORTED: &CStr = c"not supported by isakit";

unsupported_text!(hipApiName hipGetCmdName hiprtcGetErrorString amd_dbgapi_get_build_name amd_dbgapi_get_git_hash);

// Older compilers call these for `_Float16` on the host.
export!("half_to_float", (bits: u16) -> f32 { f16::from_bits(bits).to_f32() });
export!("float_to_half", (value: f32) -> u16 { f16::from_f32(value).to_bits() });

/// `hipChannelFormatDesc`: the bits of four channels, and their kind.
#[repr(C)]
struct Channels([i32; 5]);

export!("hipCreateChannelDesc", (x: i32, y: i32, z: i32, w: i32, kind: i32) -> Channels { Channels([x, y, z, w, kind]) });

entries!(
    fn hipInit(flags: u32) -> Status {
        valid(flags == 0)?;
        gpu::all().map(drop)
    }

    fn hipRuntimeGetVersion(version: Out<i32>) -> Status {
        version.set(Release::current().version())
    }

    /// Callers give the release as 600 or as 60000000.
    fn hipGetProcAddress(
        name: Text,
        function: Out<Address>,
        release: i32,
        flags: u64,
        result: Out<u32>,
    ) -> Status {
        const PER_THREAD: u64 = 2;
        let is_new = release >= 600 && !(10_000_000..60_000_000).contains(&release);
        let name = match name.get()? {
            name @ ("hipGetDeviceProperties" | "hipChooseDevice") if is_new => format!("{name}R0600"),
            name => name.to_owned(),
        };
        // The loader would also find the functions of the C library.
        let is_ours = name.trim_start_matches('_').starts_with("hip");
        let find = |name: String| ffi::own_symbol(&CString::new(name).ok().filter(|_| is_ours)?);
        let variant = if flags == PER_THREAD { find(format!("{name}_spt")) } else { None };
        let found = variant.or_else(|| find(name));
        function.set(found.unwrap_or(0))?;
        result.offer(found.is_none().into());
        found.map(drop).ok_or(Code::InvalidValue)
    }

    #[variant(spt)]
    fn hipGetDriverEntryPoint(name: Text, function: Out<Address>, flags: u64, result: Out<u32>) -> Status {
        let flags = if flags == 0 && crate::thread::has_own_default_stream() { 2 } else { flags };
        hipGetProcAddress(name, function, Release::current().version(), flags, result)
    }
);
