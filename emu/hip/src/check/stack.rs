//! Where in the program a call was made.

#![allow(unsafe_code, reason = "only the C library can walk the stack and list what is loaded")]

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Mutex;

use isakit_analysis::{Frame, SourceLines, demangle};
use isakit_emu::tracking::Call;

use crate::handles::lock;
use crate::thread;

/// The most frames to record, including the library's own.
const DEPTH: usize = 48;

/// The HIP call that this thread is in. Its stack is only symbolized if a finding needs it.
pub fn this_call() -> Call {
    let mut addresses = [std::ptr::null_mut::<c_void>(); DEPTH];
    // SAFETY: It fills at most that many places.
    #[cfg(target_env = "gnu")]
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), DEPTH as c_int) } as usize;
    #[cfg(not(target_env = "gnu"))]
    let count = 0;
    let stack = addresses[..count].iter().map(|address| address.expose_provenance() as u64).collect();
    Call { function: thread::FUNCTION.get(), stack }
}

/// A function of the program that is running.
pub struct HostFrame {
    pub frame: Frame,
    /// The program or library that holds it, and its address in that file.
    pub file: PathBuf,
    pub address: u64,
}

/// The loaded file that holds an address, and what was added to the addresses in it.
fn file_at(address: u64) -> Option<(PathBuf, u64)> {
    type Search = (u64, Option<(PathBuf, u64)>);
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: The loader describes a file with a name and its segments, and `search` is the one below.
        unsafe {
            let (info, (address, found)) = (&*info, &mut *search.cast::<Search>());
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let offset = address.wrapping_sub(info.dlpi_addr);
            if segments
                .iter()
                .any(|one| one.p_type == libc::PT_LOAD && offset.wrapping_sub(one.p_vaddr) < one.p_memsz)
            {
                *found = Some((
                    OsStr::from_bytes(CStr::from_ptr(info.dlpi_name).to_bytes()).into(),
                    info.dlpi_addr,
                ));
            }
            found.is_some().into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` takes a `Search`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    // The loader gives the main program an empty name.
    let (path, base) = search.1?;
    Some((if path.as_os_str().is_empty() { std::env::current_exe().ok()? } else { path }, base))
}

/// The exported function that holds an address.
fn symbol_at(address: u64) -> Option<String> {
    // SAFETY: `dladdr` only looks the address up, and gives a C string or none.
    unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        libc::dladdr(address as *const c_void, &mut info);
        (!info.dli_sname.is_null())
            .then(|| demangle(&CStr::from_ptr(info.dli_sname).to_string_lossy()).into_owned())
    }
}

/// The program's functions that led to a call, innermost first, down to `main`.
pub fn frames(call: &Call) -> Vec<HostFrame> {
    static LINES: Mutex<BTreeMap<PathBuf, SourceLines>> = Mutex::new(BTreeMap::new());
    let (own, mut frames) = (file_at(this_call as *const () as u64), Vec::new());
    // A return address is that of the instruction after the call.
    for address in call.stack.iter().map(|address| address.saturating_sub(1)) {
        let Some((file, base)) = file_at(address).filter(|found| Some(found) != own.as_ref()) else {
            continue;
        };
        let mut lines = lock(&LINES);
        let read = || SourceLines::new(&std::fs::read(&file).unwrap_or_default());
        let mut found = lines.entry(file.clone()).or_insert_with(read).frames(&[address - base]).concat();
        drop(lines);
        if found.is_empty() {
            found.push(Frame { function: symbol_at(address), source: None });
        }
        for frame in found {
            let function = frame.function.as_deref().unwrap_or_default();
            let (is_stub, is_main) = (function.contains("__device_stub__"), function == "main");
            if function.starts_with("__libc_start") {
                return frames;
            }
            frames.extend((!is_stub).then(|| HostFrame {
                frame,
                file: file.clone(),
                address: address - base,
            }));
            if is_main {
                return frames;
            }
        }
    }
    frames
}
