//! The adders that sum a few products and an addend in one step, as measured on hardware.
//!
//! They align every term to a common fixed-point grid and drop the bits below it before they add, so results
//! are not correctly rounded. They ignore the rounding and denormal modes. This module defines their results.

use crate::soft::{Finite, INVALID, Number};
use crate::{Format, Mode, Rounding};

/// How many bits the grid keeps below the binary point of a product, and on RDNA also below the addend's
/// highest bit.
const PRODUCT_BITS: i32 = 24;
const ADDEND_BITS: i32 = 26;
/// A grid exponent lower than that of any term, for when there are no terms.
const NO_GRID: i32 = -1000;
const MAX_PRODUCTS: usize = 16;

/// How an adder drops the low bits of its terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Adder {
    /// RDNA 3 truncates each term, and takes the ones' complement of those whose sign is not the
    /// addend's. It flushes denormals other than `f16`'s.
    Truncating,
    /// RDNA 4 adds the products of each register first, and rounds every term down.
    Flooring,
    /// CDNA 3 truncates and adds the products, and keeps eight more bits of their sum than of the addend.
    Guarded,
}

/// An adder with the formats of its two factors, and of its addend and result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dot {
    /// How the low bits of the terms are dropped.
    pub adder: Adder,
    /// The formats of the first and of the second factor of each product.
    pub factors: [Format; 2],
    /// The format of the addend and of the result.
    pub sum: Format,
}

fn on_grid(units: i128, grid: i32) -> Finite {
    Finite { negative: units < 0, significand: units.unsigned_abs(), exponent: grid }
}

fn truncated(term: Finite, grid: i32) -> i128 {
    term.in_units(grid).0 as i128 * if term.negative { -1 } else { 1 }
}

fn floored(term: Finite, grid: i32) -> i128 {
    truncated(term, grid) - i128::from(term.negative && term.in_units(grid).1 != 0)
}

impl Dot {
    /// `c` plus the products of the `N` factors in `a` and in `b`.
    pub fn of_words<const N: usize>(self, mode: Mode, a: u32, b: u32, c: u32) -> u32 {
        let code = |word: u32, index: usize| word >> (index * 32 / N) & u32::MAX >> (32 - 32 / N);
        let pairs: [[u32; 2]; N] = std::array::from_fn(|index| [code(a, index), code(b, index)]);
        self.add(mode, &pairs, c)
    }

    /// `c` plus the products of at most 16 pairs.
    #[inline(never)]
    pub fn add(self, mode: Mode, pairs: &[[u32; 2]], c: u32) -> u32 {
        let mut products = [on_grid(0, 0); MAX_PRODUCTS];
        let products = &mut products[..pairs.len()];
        let sum = match (self.multiply(pairs, products), self.decode(self.sum, c)) {
            (None, Number::Finite(addend)) => Number::Finite(match self.adder {
                Adder::Truncating => self.truncating(products, addend),
                Adder::Flooring => self.flooring(products, addend),
                Adder::Guarded => self.guarded(products, addend),
            }),
            (special, addend) => self.special_sum(special, addend),
        };
        // A `bf16` result is the high half of the `f32` one.
        let (format, shift) = if self.sum == Format::BF16 { (Format::F32, 16) } else { (self.sum, 0) };
        let bits = sum.encode(format, mode.with_rounding(0).with_denormals(3));
        if bits == format.sign() && self.adder != Adder::Guarded { 0 } else { (bits >> shift) as u32 }
    }

    /// Whether it takes the denormals of `format` as zeros.
    #[inline(always)]
    pub fn flushes(self, format: Format) -> bool {
        self.adder == Adder::Truncating && format != Format::F16
    }

    /// Whether its factors are 8-bit floats.
    #[inline(always)]
    pub fn has_byte_factors(self) -> bool {
        self.factors[0].bits() == 8
    }

    /// What a NaN factor gives on RDNA, whatever its own bits.
    fn factor_nan(self) -> Number {
        let bits = match self.sum {
            Format::F16 => 0xfe3d,
            Format::BF16 => 0xfffd,
            _ => 0xffc0_0a3d,
        };
        Number::decode(self.sum, Mode::DEFAULT, bits)
    }

    fn decode(self, format: Format, bits: u32) -> Number {
        let bits = u64::from(bits);
        let is_flushed = self.flushes(format) && bits & format.infinity() == 0;
        Number::decode(format, Mode::DEFAULT, if is_flushed { bits & format.sign() } else { bits })
    }

    /// Stores the finite products in `products`, and returns the sum of any infinite or NaN ones.
    fn multiply(self, pairs: &[[u32; 2]], products: &mut [Finite]) -> Option<Number> {
        let mut special: Option<Number> = None;
        for (&[a, b], slot) in pairs.iter().zip(products) {
            let (a, b) = (self.decode(self.factors[0], a), self.decode(self.factors[1], b));
            if a.is_nan() || b.is_nan() {
                return Some(self.factor_nan());
            }
            let product = match a.times(b) {
                Number::Finite(product)
                    if self.adder != Adder::Guarded || product.magnitude() < Some(128) =>
                {
                    *slot = product;
                    continue;
                }
                Number::Finite(Finite { negative, .. }) => Number::Infinite { negative },
                other => other,
            };
            special = Some(special.map_or(product, |sum| sum.plus(product, Rounding::NearestEven)));
        }
        special
    }

    fn special_sum(self, products: Option<Number>, addend: Number) -> Number {
        let sum = products.map_or(addend, |products| products.plus(addend, Rounding::NearestEven));
        let is_addend = addend.is_nan() && !products.is_some_and(Number::is_nan);
        match self.adder {
            _ if !sum.is_nan() => sum,
            Adder::Guarded => INVALID,
            _ if self.has_byte_factors() && !is_addend => self.factor_nan(),
            _ => sum,
        }
    }

    /// The exponent of the grid for these products, which the largest one decides.
    fn grid<'a>(self, products: impl IntoIterator<Item = &'a Finite>) -> i32 {
        let point = (self.factors[0].fraction_bits() + self.factors[1].fraction_bits()) as i32;
        let exponents = products.into_iter().filter(|product| product.significand != 0);
        exponents.map(|product| product.exponent + point - PRODUCT_BITS).max().unwrap_or(NO_GRID)
    }

    /// The sum of some products, each cut to the grid of the largest.
    fn group<'a>(
        self,
        products: impl Iterator<Item = &'a Finite> + Clone,
        cut: fn(Finite, i32) -> i128,
    ) -> Finite {
        let grid = self.grid(products.clone());
        on_grid(products.map(|&product| cut(product, grid)).sum(), grid)
    }

    fn truncating(self, products: &[Finite], addend: Finite) -> Finite {
        let terms = || products.iter().chain([&addend]);
        if terms().all(|term| term.significand == 0) {
            return on_grid(0, 0);
        }
        let floor = if self.sum == Format::F16 { Format::F16.min_exponent() } else { NO_GRID };
        let grid = self.grid(products).max(addend.magnitude().unwrap_or(floor).max(floor) - ADDEND_BITS);
        let units =
            |term: &Finite| term.in_units(grid).0 as i128 ^ -i128::from(term.negative != addend.negative);
        let total: i128 = terms().map(units).sum();
        let sum = on_grid(if addend.negative { -total } else { total }, grid);
        // Underflow is judged after rounding to 24 bits, as if the exponent had no limit.
        let doubled = Number::Finite(Finite { exponent: grid + 1, negative: false, ..sum });
        if doubled.encode(Format::F32, Mode::DEFAULT) >> Format::F32.fraction_bits() < 2 {
            on_grid(0, 0)
        } else {
            sum
        }
    }

    fn flooring(self, products: &[Finite], addend: Finite) -> Finite {
        let floor = self.sum.min_exponent();
        let grid = self.grid(products).max(addend.magnitude().unwrap_or(floor).max(floor) - ADDEND_BITS);
        let registers = products.chunks(32 / self.factors[0].bits() as usize);
        let total: i128 = registers.map(|register| floored(self.group(register.iter(), floored), grid)).sum();
        let is_lost = addend.in_units(grid).0 == 0 && grid > floor;
        on_grid(total + if is_lost { 0 } else { floored(addend, grid) }, grid)
    }

    fn guarded(self, products: &[Finite], addend: Finite) -> Finite {
        // With 8-bit factors, the products at even and at odd positions are summed separately.
        let groups = if self.has_byte_factors() { 2 } else { 1 };
        let group = |first| self.group(products.iter().skip(first).step_by(groups), truncated);
        let grid = self.grid(products);
        let dot = on_grid((0..groups).map(|first| floored(group(first), grid)).sum(), grid);
        let floor = self.sum.min_exponent();
        let highest_bit = |term: Finite| term.magnitude().unwrap_or(floor).max(floor);
        let top = highest_bit(addend).max(grid + PRODUCT_BITS);
        let is_lost = self.has_byte_factors() && highest_bit(addend) < top - 25;
        let kept = if is_lost { 0 } else { floored(addend, top - PRODUCT_BITS) << 8 };
        let total = on_grid(floored(dot, top - 32) + kept, top - 32);
        // It keeps 32 bits of the total, and only then rounds to nearest.
        on_grid(floored(total, highest_bit(total) - 31), highest_bit(total) - 31)
    }
}
