//! The adders of [`Dot`] in 32-bit integers and without branches, so that the compiler vectorizes them.
//!
//! They are correct for terms well inside the range of the result, and flag the rare cases that they cannot
//! handle. A sum passes from step to step as the bits of an `f32`, whatever its own format.

use isakit_emu_numeric::{Adder, Dot, Format, Specials};

/// The exponents that mark a zero, and an infinity or a NaN. Each outweighs any real exponent.
const ZERO: i32 = -10_000;
const SPECIAL: i32 = 30_000;
/// With the largest term between these exponents, a sum is zero or a normal `f32`.
const LOWEST: i32 = -90;
const HIGHEST: i32 = 120;
/// The bits after the point of a factor's significand, and of a product's.
const FACTOR_BITS: i32 = 12;
const PRODUCT_BITS: i32 = 2 * FACTOR_BITS;

/// A decoded factor, with at most 12 fraction bits.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Factor {
    /// The significand, with the factor's sign.
    pub significand: i32,
    pub exponent: i32,
    /// All ones if it is negative, even as a zero.
    pub sign: i32,
}

#[inline(always)]
fn signed(magnitude: i32, sign: i32) -> i32 {
    (magnitude ^ sign) - sign
}

/// Divides by `2^count`, and rounds down.
#[inline(always)]
fn lowered(value: i32, count: i32) -> i32 {
    value >> (count as u32).min(31)
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// What it takes to decode a format, as plain numbers that a loop can keep in registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Decoder {
    fraction_bits: u32,
    sign_bit: u32,
    /// A mask for the bits of a denormal: all ones, or 0 if denormals are flushed.
    kept: u32,
    largest: i32,
    /// The code of negative zero if the format uses it for NaN, and otherwise a value that no code equals.
    nan: u32,
    min_exponent: i32,
}

impl Decoder {
    #[inline(always)]
    pub fn new(format: Format, flushes: bool) -> Self {
        let sign_bit = format.sign() as u32;
        Self {
            fraction_bits: format.fraction_bits(),
            sign_bit,
            kept: u32::from(flushes).wrapping_sub(1),
            largest: format.largest() as i32,
            nan: if matches!(format.specials, Specials::NegativeZeroIsNan) { sign_bit } else { u32::MAX },
            min_exponent: format.min_exponent(),
        }
    }

    #[inline(always)]
    pub fn decode(self, code: u32) -> Factor {
        let magnitude = code & (self.sign_bit - 1);
        // How far its exponent is above that of the denormals.
        let above = (magnitude >> self.fraction_bits).max(1) - 1;
        let size = magnitude - (above << self.fraction_bits);
        let size = if magnitude >> self.fraction_bits == 0 { size & self.kept } else { size };
        let exponent = if size == 0 { ZERO } else { above as i32 + self.min_exponent };
        let exponent =
            if (code == self.nan) | (magnitude as i32 > self.largest) { SPECIAL } else { exponent };
        let sign = -i32::from(code != magnitude);
        Factor {
            significand: signed((size << (FACTOR_BITS as u32 - self.fraction_bits)) as i32, sign),
            exponent,
            sign,
        }
    }
}

impl Factor {
    /// Its value, or a NaN if it is not finite.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let scale = f64::from_bits(((self.exponent.max(-200) - FACTOR_BITS + 1023) as u64) << 52);
        if self.exponent == SPECIAL { f64::NAN } else { f64::from(self.significand) * scale }
    }
}

/// The sum of the products `first`, `first + stride` and so on, with the exponent of the largest.
#[inline(always)]
fn group<const N: usize>(
    pairs: &[[Factor; 2]; N],
    first: usize,
    stride: usize,
    count: usize,
    truncates: bool,
) -> (i32, i32) {
    let (mut sum, mut top) = (0, 2 * ZERO);
    for index in 0..count {
        let [a, b] = pairs[first + index * stride];
        top = top.max(a.exponent + b.exponent);
    }
    for index in 0..count {
        let [a, b] = pairs[first + index * stride];
        let (product, below) = (a.significand * b.significand, top - (a.exponent + b.exponent));
        sum += if truncates {
            signed(lowered(product.abs(), below), product >> 31)
        } else {
            lowered(product, below)
        };
    }
    (sum, top)
}

/// The bits of the `f32` that equals the `f16` in the low half of `code`.
#[inline(always)]
pub(crate) fn widen_half(code: u32) -> u32 {
    const REBIAS: u32 = 112 << 23;
    let size = code & 0x7fff;
    let wide = match size {
        ..0x400 => (size as i32 as f32 * power_of_two(-24)).to_bits(),
        0x400..0x7c00 => (size << 13) + REBIAS,
        _ => (size << 13) + 2 * REBIAS,
    };
    wide | (code & 0x8000) << 16
}

/// A fast adder that reports the cases that it cannot handle.
#[derive(Clone, Copy)]
pub(crate) struct QuickDot(pub Dot);

impl QuickDot {
    /// Decodes the first or the second factor of a product.
    #[inline(always)]
    pub fn factor(self, side: usize, code: u32) -> Factor {
        Decoder::new(self.0.factors[side], self.0.flushes(self.0.factors[side])).decode(code)
    }

    /// An addend as the bits of an `f32`.
    #[inline(always)]
    pub fn widen(self, code: u32) -> u32 {
        match self.0.sum {
            Format::F16 => widen_half(code),
            Format::BF16 => code << 16,
            _ => code,
        }
    }

    /// Undoes [`QuickDot::widen`] for what [`QuickDot::add`] gave.
    #[inline(always)]
    pub fn narrow(self, sum: u32) -> u32 {
        match self.0.sum {
            Format::F16 => sum >> 16 & 0x8000 | (sum << 1 >> 14).saturating_sub(112 << 10),
            Format::BF16 => sum >> 16,
            _ => sum,
        }
    }

    /// Returns `c` plus the products of `N` pairs, and whether this is a rare case in which that result may
    /// be wrong.
    #[inline(always)]
    pub fn add<const N: usize>(self, pairs: &[[Factor; 2]; N], c: u32) -> (u32, bool) {
        let floor = if self.0.sum == Format::F16 { Format::F16.min_exponent() } else { LOWEST };
        let (is_zero, own_exponent, sign) = (c << 1 == 0, (c >> 23 & 0xff) as i32 - 127, c as i32 >> 31);
        let exponent = own_exponent.max(floor);
        // The addend's magnitude, with 26 bits after its point.
        let size = if is_zero { 0 } else { ((c & 0x7f_ffff | 0x80_0000) << 3) as i32 };

        let groups = match self.0.adder {
            Adder::Truncating => 1,
            Adder::Flooring => N.div_ceil(if self.0.has_byte_factors() { 4 } else { 2 }),
            Adder::Guarded => 1 + usize::from(self.0.has_byte_factors()),
        };
        // CDNA 3 groups alternate products, and RDNA 4 groups consecutive ones.
        let (count, truncates) = (N / groups, self.0.adder == Adder::Guarded);
        let (second, stride) = if truncates { (1, groups) } else { (count, 1) };
        let (low, low_top) = group(pairs, 0, stride, count, truncates);
        let (high, high_top) =
            if groups == 2 { group(pairs, second, stride, count, truncates) } else { (0, 2 * ZERO) };
        let products = low_top.max(high_top);
        let are_zeros = products < ZERO / 2;
        let top = products.max(if self.0.adder == Adder::Guarded { exponent } else { exponent - 2 });
        let is_rare = (top > HIGHEST) | !are_zeros & (products < LOWEST) | !is_zero & (own_exponent < floor);

        let below = top + 2 - exponent;
        let total = match self.0.adder {
            Adder::Truncating => {
                let mut total = lowered(size, below);
                for &[a, b] in pairs {
                    let size =
                        lowered((a.significand * b.significand).abs(), top - (a.exponent + b.exponent));
                    total += size ^ a.sign ^ b.sign ^ sign;
                }
                if are_zeros & is_zero { 0 } else { signed(total, sign) }
            }
            Adder::Flooring => {
                let addend = if below > 26 { 0 } else { lowered(signed(size, sign), below) };
                addend + lowered(low, top - low_top) + lowered(high, top - high_top)
            }
            Adder::Guarded => {
                let dot = lowered(low, products - low_top) + lowered(high, products - high_top);
                let is_lost = self.0.has_byte_factors() & (below > 27);
                let addend = if is_lost { 0 } else { lowered(signed(size, sign), below) };
                let sum = guarded(dot, top - products, addend) * power_of_two(top - PRODUCT_BITS);
                return (sum.to_bits(), is_rare);
            }
        };
        let (sum, leaves_range) = self.rounded(total, power_of_two(top - PRODUCT_BITS));
        (sum, is_rare | leaves_range)
    }

    /// `total` times `unit` in the format of the sum, and whether that is too large or too small for it.
    #[inline(always)]
    fn rounded(self, total: i32, unit: f32) -> (u32, bool) {
        if self.0.sum != Format::F16 {
            let bits = (total as f32 * unit).to_bits();
            return (if self.0.sum == Format::BF16 { bits & 0xffff_0000 } else { bits }, false);
        }
        // Round to odd, so that the conversion is exact and only the next step rounds.
        let short = if total.abs() < 1 << 24 { total } else { (total | ((total & 63) + 63)) & !63 };
        let bits = (short as f32 * unit).to_bits();
        let bits = bits.wrapping_add(0xfff + (bits >> 13 & 1)) & !0x1fff;
        (bits, (total != 0) & ((bits >> 23 & 0xff).wrapping_sub(127 - 14) > 29))
    }
}

/// `dot / 2^below + addend` as CDNA 3 rounds it: down to 8 bits after the point and to 32 in all, and
/// then to the nearest `f32`.
#[inline(always)]
fn guarded(dot: i32, below: i32, addend: i32) -> f32 {
    let whole = lowered(dot, below) + addend;
    let guard = lowered(dot << (8 - below.clamp(0, 8)), below.max(8) - 8) & 0xff;
    let mut excess = (whole ^ whole >> 31) >> 24;
    excess |= excess >> 1;
    excess |= excess >> 2;
    excess |= excess >> 4;
    // Both parts convert exactly, so their sum is rounded once.
    (whole & !0xff) as f32 + ((whole & 0xff) << 8 | guard & !excess) as f32 / 256.0
}
