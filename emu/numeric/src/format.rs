//! Floating-point formats, and the modes that govern them.

use std::fmt;

use crate::mode;

/// A binary floating-point format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    exponent_bits: u8,
    fraction_bits: u8,
    /// Which of its bit patterns are not finite numbers.
    pub specials: Specials,
}

/// Which bit patterns of a format are not finite numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Specials {
    /// The highest exponent holds the infinities and NaNs.
    Ieee,
    /// The highest magnitude is a NaN.
    HighestIsNan,
    /// Negative zero is a NaN, and the bias is one more than usual.
    NegativeZeroIsNan,
    /// Every pattern is a finite number.
    None,
}

impl Format {
    /// IEEE 754's binary16.
    pub const F16: Self = Self::new(5, 10, Specials::Ieee);
    /// The high half of an `f32`.
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    /// IEEE 754's binary32.
    pub const F32: Self = Self::new(8, 23, Specials::Ieee);
    /// The high 19 bits of an `f32`, which is what AMD's XF32 reads.
    pub const XF32: Self = Self::new(8, 10, Specials::Ieee);
    /// IEEE 754's binary64.
    pub const F64: Self = Self::new(11, 52, Specials::Ieee);
    /// The OCP's FP8.
    pub const E4M3: Self = Self::new(4, 3, Specials::HighestIsNan);
    /// The OCP's BF8.
    pub const E5M2: Self = Self::new(5, 2, Specials::Ieee);
    /// CDNA 3's FP8.
    pub const E4M3FNUZ: Self = Self::new(4, 3, Specials::NegativeZeroIsNan);
    /// CDNA 3's BF8.
    pub const E5M2FNUZ: Self = Self::new(5, 2, Specials::NegativeZeroIsNan);
    /// The OCP's FP6.
    pub const E2M3: Self = Self::new(2, 3, Specials::None);
    /// The OCP's BF6.
    pub const E3M2: Self = Self::new(3, 2, Specials::None);
    /// The OCP's FP4.
    pub const E2M1: Self = Self::new(2, 1, Specials::None);

    const fn new(exponent_bits: u8, fraction_bits: u8, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, specials }
    }

    /// The width of a value, with its sign.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits as u32 + self.fraction_bits()
    }

    /// The width of the exponent's field.
    #[inline(always)]
    pub const fn exponent_bits(self) -> u32 {
        self.exponent_bits as u32
    }

    /// How many bits follow the point.
    #[inline(always)]
    pub const fn fraction_bits(self) -> u32 {
        self.fraction_bits as u32
    }

    /// The exponent of the smallest normal number.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - matches!(self.specials, Specials::NegativeZeroIsNan) as i32
    }

    /// The sign bit.
    #[inline(always)]
    pub const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of the exponent, which are also those of infinity where there is one.
    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    /// The bits of the largest finite number.
    #[inline(always)]
    pub const fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::HighestIsNan => self.sign() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign() - 1,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::F16 | Self::F32 | Self::F64 => write!(f, "f{}", self.bits()),
            Self::BF16 => f.write_str("bf16"),
            Self::XF32 => f.write_str("xf32"),
            Self { exponent_bits, fraction_bits, specials } => {
                let suffix = if specials == Specials::NegativeZeroIsNan { "fnuz" } else { "" };
                write!(f, "e{exponent_bits}m{fraction_bits}{suffix}")
            }
        }
    }
}

/// How a result is rounded, in the order of MODE's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To the nearest number, with ties to even.
    NearestEven,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
    /// By truncating.
    TowardZero,
}

/// The MODE register, as far as it affects arithmetic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

impl Mode {
    /// Rounding to nearest even, with denormals.
    pub const DEFAULT: Self = Self(mode::DENORM);

    /// This mode, with the given two-bit rounding mode for every format.
    #[inline]
    pub fn with_rounding(self, value: u32) -> Self {
        Self(self.0 & !mode::ROUND | (value * 0b101) << mode::ROUND.trailing_zeros())
    }

    /// This mode, with the given two-bit denormal mode for every format.
    #[inline]
    pub fn with_denormals(self, value: u32) -> Self {
        Self(self.0 & !mode::DENORM | (value * 0b101) << mode::DENORM.trailing_zeros())
    }

    /// Each field has two bits for 32-bit floats, and then two for the rest.
    #[inline]
    fn field(self, mask: u32, format: Format) -> u32 {
        self.0 >> (mask.trailing_zeros() + if format.bits() == 32 { 0 } else { 2 }) & 3
    }

    /// How results in `format` are rounded.
    #[inline]
    pub fn rounding(self, format: Format) -> Rounding {
        match self.field(mode::ROUND, format) {
            0 => Rounding::NearestEven,
            1 => Rounding::Up,
            2 => Rounding::Down,
            _ => Rounding::TowardZero,
        }
    }

    /// Only `f16`, `f32` and `f64` have denormal modes.
    #[inline]
    fn flushes(self, format: Format, keep_bit: u32) -> bool {
        format.fraction_bits >= Format::F16.fraction_bits && self.field(mode::DENORM, format) & keep_bit == 0
    }

    /// Whether denormal inputs in `format` count as zeros.
    #[inline]
    pub fn flushes_inputs(self, format: Format) -> bool {
        self.flushes(format, 1)
    }

    /// Whether denormal results in `format` become zeros.
    #[inline]
    pub fn flushes_results(self, format: Format) -> bool {
        self.flushes(format, 2)
    }

    /// Whether a result that is too large becomes the largest finite number.
    pub fn saturates(self, format: Format) -> bool {
        let is_governed = format == Format::F16 || format.bits() == 8;
        format.specials == Specials::None || is_governed && self.0 & mode::FP16_OVERFLOW != 0
    }
}
