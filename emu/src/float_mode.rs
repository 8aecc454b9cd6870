//! Keeps the host program's floating-point mode from changing a kernel's results.
//!
//! A program built with `-ffast-math` flushes denormals in all its threads, and any program may change the
//! rounding mode.

#![allow(unsafe_code)]

/// Holds the thread in the default mode, until it is dropped.
pub(crate) struct DefaultFloatMode {
    saved: u64,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let saved = host::get();
        if !host::is_default(saved) {
            host::set(host::DEFAULT);
        }
        Self { saved }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        if !host::is_default(self.saved) {
            host::set(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod host {
    pub const DEFAULT: u64 = 0x1f80;
    /// The exception flags of MXCSR, which do not affect results.
    const FLAGS: u64 = 0x3f;

    pub fn is_default(mode: u64) -> bool {
        mode & !FLAGS == DEFAULT
    }

    pub fn get() -> u64 {
        let mut mode = 0u32;
        // SAFETY: it writes to `mode` alone.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    pub fn set(mode: u64) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod host {
    pub const DEFAULT: u64 = 0;

    pub fn is_default(mode: u64) -> bool {
        mode == DEFAULT
    }

    pub fn get() -> u64 {
        #[allow(unused_mut)]
        let mut mode = DEFAULT;
        // SAFETY: it only reads a register.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("mrs {}, fpcr", inout(reg) mode, options(nostack, preserves_flags));
        }
        mode
    }

    pub fn set(_mode: u64) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("msr fpcr, {}", in(reg) _mode, options(nostack));
        }
    }
}
