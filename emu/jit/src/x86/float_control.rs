//! The fields of MXCSR, the host's register of modes and flags for floats.

use std::sync::LazyLock;

/// The register as Rust expects it. Every flag is set already, because it takes the host long to set one.
pub(super) const DEFAULT: u32 = 0x1fbf;
/// The flag that a denormal operand sets.
pub(super) const SAW_DENORMAL: u32 = 1 << 1;
/// The mode that takes denormal operands as zeros.
pub(super) const DENORMALS_ARE_ZEROS: u32 = 1 << 6;
pub(super) const ROUNDING_AT: u32 = 13;

/// Whether the host keeps the flag for denormal operands. A program that emulates the host may not.
pub(super) fn has_denormal_flag() -> bool {
    static HAS_FLAG: LazyLock<bool> = LazyLock::new(|| flags_after_denormal() & SAW_DENORMAL != 0);
    *HAS_FLAG
}

#[cfg(target_arch = "x86_64")]
fn flags_after_denormal() -> u32 {
    let mut words = [0, DEFAULT & !SAW_DENORMAL];
    // SAFETY: it reaches only `words`, and puts the register back as it was.
    unsafe {
        std::arch::asm!(
            "stmxcsr [{words}]",
            "ldmxcsr [{words} + 4]",
            "addss {number}, {number}",
            "stmxcsr [{words} + 4]",
            "ldmxcsr [{words}]",
            words = in(reg) words.as_mut_ptr(),
            number = inout(xmm_reg) f32::from_bits(1) => _,
            options(nostack),
        );
    }
    words[1]
}

#[cfg(not(target_arch = "x86_64"))]
fn flags_after_denormal() -> u32 {
    0
}
