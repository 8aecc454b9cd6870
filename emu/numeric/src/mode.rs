//! The bits of the MODE register that affect arithmetic.

/// How floats are rounded.
pub const ROUND: u32 = 0xf;
/// Which denormals are kept.
pub const DENORM: u32 = 0xf0;
/// Clamping turns NaN into zero.
pub const DX10_CLAMP: u32 = 1 << 8;
/// Signaling NaNs are quieted as IEEE 754 says.
pub const IEEE: u32 = 1 << 9;
/// An `f16` result that overflows becomes the largest finite value.
pub const FP16_OVERFLOW: u32 = 1 << 23;
