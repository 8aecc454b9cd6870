//! The C boundary: exported functions, and the pointers that C passes to them.
//!
//! Only a C caller can make the pointer types here. It promises, as for any C library, that a pointer
//! which is not null points at what the declaration says. That makes their methods safe.

#![allow(unsafe_code, reason = "this is where C's pointers are followed")]

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::status::{Code, Status};
use crate::{report, thread};

/// A pointer that is only compared, looked up or handed on.
pub type Address = u64;

/// Nothing is ever mapped below this, so such a pointer is a null pointer with an offset.
const FIRST_PAGE: usize = 4096;

/// Exports a function for `symbols.txt` to name.
macro_rules! export {
    ($name:expr, ($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block) => {
        #[allow(unsafe_code, reason = "the prefix keeps the name from any other library's")]
        const _: () = {
            #[unsafe(export_name = concat!("isakit_", $name))]
            extern "C" fn exported($($parameter: $type),*) -> $result $body
        };
    };
}

/// Defines and exports functions that return `hipError_t`. With `#[variant(spt)]`, a function is also
/// exported as `NAME_spt`, in which the null stream is the calling thread's own.
macro_rules! entries {
    ($($(#[doc = $doc:literal])* $(#[variant($variant:ident)])? fn $name:ident $parameters:tt -> Status $body:block)*) => {$(
        $(#[doc = $doc])*
        pub fn $name $parameters -> $crate::status::Status $body
        entry!($name $parameters);
        $(entry!($name $parameters $variant);)?
    )*};
}

macro_rules! entry {
    ($name:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        export!(stringify!($name), ($($parameter: $type),*) -> i32 {
            $crate::ffi::enter(stringify!($name), &mut || $name($($parameter),*))
        });
    };
    ($name:ident ($($parameter:ident: $type:ty),* $(,)?) spt) => {
        export!(concat!(stringify!($name), "_spt"), ($($parameter: $type),*) -> i32 {
            $crate::thread::with_own_default_stream(|| {
                $crate::ffi::enter(stringify!($name), &mut || $name($($parameter),*))
            })
        });
    };
}

/// Runs the body of a C function, and notes its result as the thread's last.
pub fn enter(name: &'static str, body: &mut dyn FnMut() -> Status) -> i32 {
    thread::FUNCTION.set(name);
    let code = guard(body).err().unwrap_or(Code::Success);
    thread::note_result(code);
    code as i32
}

/// Keeps a panic from crossing into C.
pub fn guard<T>(body: impl FnOnce() -> Status<T>) -> Status<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        report::fail("error: a HIP call failed on a bug in isakit");
        Err(Code::Unknown)
    })
}

/// A pointer to a value, or to the first of several, that the caller has filled in.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.addr() < FIRST_PAGE
    }

    pub fn address(self) -> Address {
        self.0.expose_provenance() as Address
    }

    pub fn get(self) -> Status<T> {
        self.at(0)
    }

    /// One of the values. The caller's other arguments must say that there are that many.
    pub fn at(self, index: usize) -> Status<T> {
        if self.is_null() {
            return Err(Code::InvalidValue);
        }
        // SAFETY: The C caller promises these bytes, and no type that is read has an invalid value.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    pub fn list(self, count: usize) -> Status<Vec<T>> {
        (0..count).map(|index| self.at(index)).collect()
    }

    /// The same pointer, where another argument tells what it points at.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// A pointer to hand to C, which must not follow it once `values` have gone.
    pub fn lend(values: &[T]) -> Self {
        Self(values.as_ptr())
    }
}

// SAFETY: It only reads, and the caller's promise does not depend on the thread.
unsafe impl<T> Send for In<T> {}
// SAFETY: As for `Send`.
unsafe impl<T> Sync for In<T> {}

impl In<u8> {
    /// Fills a slice. The caller's other arguments must say that there are that many bytes.
    pub fn copy_to(self, bytes: &mut [u8]) -> Status {
        if self.is_null() && !bytes.is_empty() {
            return Err(Code::InvalidValue);
        }
        // SAFETY: The C caller promises these bytes, and they are not those of the slice.
        unsafe { self.0.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// The code object or bundle that starts here. It must be dropped before the caller frees that memory.
    pub fn image(self) -> Result<&'static [u8], isakit_hsaco::Error> {
        isakit_hsaco::measure(|size| match self.is_null() {
            true => &[],
            // SAFETY: The caller promises a whole image, and only what its headers state is asked for.
            false => unsafe { std::slice::from_raw_parts(self.0, size) },
        })
    }
}

/// A pointer to where a result goes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.addr() < FIRST_PAGE
    }

    pub fn address(self) -> Address {
        self.input().address()
    }

    /// Fails if there is nowhere to put the result. Call it before making something that would leak.
    pub fn require(self) -> Status<Self> {
        if self.is_null() { Err(Code::InvalidValue) } else { Ok(self) }
    }

    /// The same pointer, for reading.
    pub fn input(self) -> In<T> {
        In(self.0)
    }

    /// A pointer to what follows the value, which the value must say is there.
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// Reads the current value, for an argument that is both an input and an output.
    pub fn get(self) -> Status<T> {
        self.input().get()
    }

    pub fn set(self, value: T) -> Status {
        self.set_all(&[value])
    }

    /// Sets an optional result. A null pointer is ignored.
    pub fn offer(self, value: T) {
        _ = self.set(value);
    }

    /// Sets several values. The caller's other arguments must say that there is room.
    pub fn set_all(self, values: &[T]) -> Status {
        let start = self.require()?.0.cast::<u8>();
        // SAFETY: The C caller promises these bytes, and they are not those of a Rust slice.
        unsafe { start.copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }

    /// The same pointer, where another argument tells what it points at.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

impl Out<u8> {
    /// Writes as much of `text` as fits in `room` bytes, with a terminating zero.
    pub fn set_text(self, text: &str, room: i32) -> Status {
        let most = usize::try_from(room.saturating_sub(1)).map_err(|_| Code::InvalidValue)?;
        self.set_all(&[&text.as_bytes()[..text.len().min(most)], &[0]].concat())
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(In<c_char>);

impl Text {
    pub const NULL: Self = Self(In::NULL);

    /// A string to hand to C, which must not read it once `text` has gone.
    pub fn lend(text: &CStr) -> Self {
        Self(In(text.as_ptr()))
    }

    pub fn bytes(&self) -> Status<&[u8]> {
        if self.0.is_null() {
            return Err(Code::InvalidValue);
        }
        // SAFETY: The C caller promises a string.
        Ok(unsafe { CStr::from_ptr(self.0.0) }.to_bytes())
    }

    pub fn get(&self) -> Status<&str> {
        str::from_utf8(self.bytes()?).map_err(|_| Code::InvalidValue)
    }
}

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// The address that the loader gives to one of this library's symbols.
pub fn own_symbol(name: &CStr) -> Option<Address> {
    // SAFETY: Both names are C strings. The library is the one that runs this, found by its soname.
    let symbol = unsafe {
        let library = libc::dlopen(c"libamdhip64.so.7".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libc::dlsym(library, name.as_ptr())
    };
    (!symbol.is_null()).then(|| symbol.expose_provenance() as Address)
}

/// Has a function called when the process ends.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: The library is never unloaded, so the function stays.
    unsafe { libc::atexit(function) };
}
