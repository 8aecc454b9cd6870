//! Turns the codes of A and B into `f32`s and exponents, and notices numbers that the tiles cannot take.

use isakit_emu_numeric::{Adder, Format, Specials};

use crate::vector::{SIGN, Vector};

/// The exponents that factors and addends may have, unless they are zeros. Within them, every sum and
/// every unit of a grid is a normal `f32`, and no product vanishes when it is scaled to a grid.
const FACTOR_EXPONENTS: std::ops::Range<i32> = -38..30;
const ADDEND_EXPONENTS: std::ops::Range<i32> = -98..64;
/// More than the exponent of any factor.
const OFFSET: i32 = 40;

/// The bits of the `f32` that is `2^exponent`.
pub(super) const fn power(exponent: i32) -> u32 {
    ((exponent + 127) as u32) << 23
}

/// `half` in both halves of each lane.
#[inline(always)]
fn twice<V: Vector>(half: u32) -> V {
    V::splat(half * 0x1_0001)
}

/// How to decode the elements of A or of B.
///
/// Exponents come in pairs of 16-bit halves, each in the position of a `bf16`'s exponent field. A's exponent
/// has `OFFSET` added, and B's is subtracted from `OFFSET`. So `excess_halves` of the two is a
/// power of two with the exponent of the product. A zero is given 0 in A and all ones in B, and either makes
/// that difference 0.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Decoding {
    format: Format,
    /// The codes of the smallest and the largest magnitude that the tiles can handle.
    least: u32,
    greatest: u32,
    is_a: bool,
    /// What is added to the exponents of A.
    raise: i32,
}

impl Decoding {
    /// `side` is 0 for A and 1 for B. With `flushes`, denormals count as out of range, so the strips handle
    /// them.
    #[inline(always)]
    pub fn new(format: Format, flushes: bool, side: usize, adder: Option<Adder>) -> Self {
        let code = |exponent: i32| (exponent - format.min_exponent() + 1) << format.fraction_bits();
        let least = code(FACTOR_EXPONENTS.start).max(if flushes { code(format.min_exponent()) } else { 1 });
        let greatest = (code(FACTOR_EXPONENTS.end) as u32 - 1).min(format.largest() as u32);
        // RDNA keeps two more bits below an addend than below a product.
        let headroom = if adder == Some(Adder::Guarded) { 0 } else { 2 };
        Self { format, least: least as u32, greatest, is_a: side == 0, raise: 127 + OFFSET + headroom }
    }

    /// The same, if it has this format and side. The compiler then knows them as constants.
    #[inline(always)]
    pub fn known(self, format: Format, is_a: bool) -> Option<Self> {
        (self.format == format && self.is_a == is_a).then_some(Self { format, is_a, ..self })
    }

    #[inline(always)]
    pub fn has_halves(self) -> bool {
        self.format.bits() == 16
    }

    /// The values and the exponents of two `f16`s or `bf16`s. It sets bits of `outside` for any that is
    /// out of range.
    #[inline(always)]
    pub fn halves<V: Vector>(self, words: V, outside: &mut V) -> ([V; 2], V) {
        let sizes = words.and(twice(0x7fff));
        let below = twice::<V>(self.least - 1).excess_halves(sizes.sub_halves(twice(1)));
        *outside = outside.or(below).or(sizes.excess_halves(twice(self.greatest)));
        let (values, fields, bias) = if self.format == Format::F16 {
            (words.widen_halves(), words.and(twice(0x7c00)).max_halves(twice(0x400)).shr(3), 15)
        } else {
            ([words.shl(16), words.mask(0xffff_0000)], words.and(twice(0x7f80)), 127)
        };
        (values, self.exponents(fields, bias, sizes.zero_halves()))
    }

    /// The same for two codes of any format, each in the low bits of its lanes.
    #[inline(always)]
    pub fn codes<V: Vector>(self, codes: [V; 2], outside: &mut V) -> ([V; 2], V) {
        let (first, low, is_first_zero) = self.code(codes[0], outside);
        let (second, high, is_second_zero) = self.code(codes[1], outside);
        let zeros = is_first_zero.mask(0xffff).or(is_second_zero.mask(0xffff_0000));
        ([first, second], self.exponents(low.shr(16).or(high), 127, zeros))
    }

    /// The value of a code, the power of two that has its exponent, and whether it is zero.
    #[inline(always)]
    fn code<V: Vector>(self, code: V, outside: &mut V) -> (V, V, V) {
        let Self { format, .. } = self;
        let (sign, smallest_normal) = (format.sign() as u32, power(format.min_exponent()));
        let size = code.mask(sign - 1);
        let is_zero = size.less(V::splat(1));
        let below = size.less(V::splat(self.least)).unless(is_zero);
        let nans =
            is_zero.and(code).mask(if format.specials == Specials::NegativeZeroIsNan { sign } else { 0 });
        *outside = outside.or(below).or(V::splat(self.greatest).less(size)).or(nans);
        // A denormal is decoded as if it had a leading one, which is then taken away.
        let is_denormal = size.less(V::splat(1 << format.fraction_bits()));
        let fields = size.shl(23 - format.fraction_bits()).add(is_denormal.mask(1 << 23));
        let normal = fields.add(V::splat(smallest_normal - (1 << 23)));
        let value = normal.fsub(is_denormal.mask(smallest_normal));
        (value.or(code.shl(32 - format.bits()).mask(SIGN)), normal.mask(0x7f80_0000), is_zero)
    }

    #[inline(always)]
    fn exponents<V: Vector>(self, fields: V, bias: i32, zeros: V) -> V {
        if self.is_a {
            fields.add(twice(((self.raise - bias) as u32) << 7)).unless(zeros)
        } else {
            twice::<V>(((OFFSET + bias) as u32) << 7).sub_halves(fields).or(zeros)
        }
    }
}

/// The extremes of some `f32` addends.
pub(crate) struct SumRange<V> {
    /// One less than the smallest magnitude. A zero wraps around, and so does not count.
    least: V,
    greatest: V,
}

impl<V: Vector> SumRange<V> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { least: V::splat(power(0)), greatest: V::splat(0) }
    }

    #[inline(always)]
    pub fn include(&mut self, addends: V) {
        let sizes = addends.mask(!SIGN);
        self.least = self.least.min_unsigned(sizes.sub(V::splat(1)));
        self.greatest = self.greatest.max(sizes);
    }

    /// Not zero if any was out of range.
    #[inline(always)]
    pub fn outside(&self) -> V {
        let below = self.least.less(V::splat(power(ADDEND_EXPONENTS.start)));
        below.or(V::splat(power(ADDEND_EXPONENTS.end) - 1).less(self.greatest))
    }
}
