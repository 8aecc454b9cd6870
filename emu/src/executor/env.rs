//! What a definition sees besides its operands.

use crate::wave::mode;

/// The lane and the floating-point modes that an operation runs with.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Env {
    /// The lane, from 0 to 63.
    pub lane: u32,
    /// Whether the instruction's CLAMP bit is set.
    pub clamp: bool,
    /// The MODE register. Where a generation has dropped a bit, it has the value that it acts as.
    pub mode: u32,
    /// Whether this is the vectorized copy of a body, which may leave rare cases to `retry`.
    pub(crate) fast: bool,
    /// Set by the vectorized copy to have the portable one run in its place.
    pub(crate) retry: bool,
}

impl Env {
    /// Lane 0 under this MODE, without clamping.
    #[inline(always)]
    pub fn new(mode: u32) -> Self {
        Self { lane: 0, clamp: false, mode, fast: false, retry: false }
    }

    /// The default rounding and denormal modes, as constants that the compiler can fold.
    #[inline(always)]
    pub(crate) fn vectorized(mode: u32, lane: u32) -> Self {
        Self { lane, fast: true, ..Self::new(mode & !mode::ROUND | mode::DENORM) }
    }

    /// How 32-bit floats round: 0 to nearest even, 1 up, 2 down, 3 toward zero.
    #[inline(always)]
    pub fn round32(&self) -> u32 {
        self.mode & 3
    }

    /// How 16-bit and 64-bit floats round.
    #[inline(always)]
    pub fn round16_64(&self) -> u32 {
        self.mode >> 2 & 3
    }

    /// Which 32-bit denormals are kept: bit 0 for inputs, bit 1 for results.
    #[inline(always)]
    pub fn denorm32(&self) -> u32 {
        self.mode >> 4 & 3
    }

    /// Which 16-bit and 64-bit denormals are kept.
    #[inline(always)]
    pub fn denorm16_64(&self) -> u32 {
        self.mode >> 6 & 3
    }

    /// Whether signaling NaNs are honoured.
    #[inline(always)]
    pub fn ieee(&self) -> bool {
        self.mode & mode::IEEE != 0
    }

    /// Whether clamping turns a NaN into zero.
    #[inline(always)]
    pub fn dx10_clamp(&self) -> bool {
        self.mode & mode::DX10_CLAMP != 0
    }

    /// Whether a 16-bit result that overflows becomes the largest finite value.
    #[inline(always)]
    pub fn fp16_overflow(&self) -> bool {
        self.mode & mode::FP16_OVERFLOW != 0
    }
}
