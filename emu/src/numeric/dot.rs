//! The three-term adders of RDNA 3 and RDNA 4, which compute `a[0] * b[0] + a[1] * b[1] + c`.
//!
//! Both cut every term to a common grid before they add, so neither result is correctly rounded.
//! They ignore the rounding and denormal modes. A zero result is positive.

use super::soft::{Finite, Number};
use super::{Format, Mode, Rounding};

/// What a NaN factor gives, whatever its own bits.
const FACTOR_NAN: Number = Number::Nan { negative: true, payload: 0x8014_7a00 << 32 };
/// The bits that the grid keeps below the point of a product, and below the highest bit of any term.
const PRODUCT_BITS: i32 = 24;
const TERM_BITS: i32 = 26;
/// Finer than the grid of any term.
const NO_GRID: i32 = -1000;

/// The formats of the factors, and of the addend and the result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Formats {
    pub factors: Format,
    pub sum: Format,
}

struct Terms {
    products: [Finite; 2],
    addend: Finite,
    /// The exponent of the grid that the products ask for.
    grid: i32,
}

/// The terms, or the result if one of them is not finite.
fn terms(formats: Formats, a: u32, b: u32, c: u32, flushes: bool) -> Result<Terms, Number> {
    let decode = |format: Format, bits: u64| {
        let is_flushed = flushes && format != Format::F16 && bits & format.infinity() == 0;
        Number::decode(format, Mode::DEFAULT, if is_flushed { bits & format.sign() } else { bits })
    };
    let factors = [a, b, a >> 16, b >> 16].map(|bits| decode(formats.factors, (bits & 0xffff).into()));
    if factors.iter().any(|factor| matches!(factor, Number::Nan { .. })) {
        return Err(FACTOR_NAN);
    }
    match (factors[0].times(factors[1]), factors[2].times(factors[3]), decode(formats.sum, c.into())) {
        (Number::Finite(low), Number::Finite(high), Number::Finite(addend)) => {
            let point = |product: Finite| {
                product.magnitude().map(|_| product.exponent + 2 * formats.factors.fraction_bits() as i32)
            };
            let grid = point(low).max(point(high)).map_or(NO_GRID, |point| point - PRODUCT_BITS);
            Ok(Terms { products: [low, high], addend, grid })
        }
        (low, high, addend) => Err(low.plus(high, Rounding::NearestEven).plus(addend, Rounding::NearestEven)),
    }
}

fn on_grid(units: i128, grid: i32) -> Finite {
    Finite { negative: units < 0, significand: units.unsigned_abs(), exponent: grid }
}

/// A `bf16` result is the high half of the `f32` one.
fn encode(format: Format, mode: Mode, sum: Number) -> u32 {
    let (format, shift) = if format == Format::BF16 { (Format::F32, 16) } else { (format, 0) };
    let bits = sum.encode(format, mode.with_rounding(0).with_denormals(3));
    if bits == format.sign() { 0 } else { (bits >> shift) as u32 }
}

/// RDNA 3. It truncates each term, takes the ones' complement of those whose sign is not the addend's,
/// and flushes denormals other than `f16`'s.
pub(crate) fn dot2_truncating(formats: Formats, mode: Mode, a: u32, b: u32, c: u32) -> u32 {
    let sum = terms(formats, a, b, c, true).map(|Terms { products: [low, high], addend, grid }| {
        let all = [low, high, addend];
        let Some(highest) = all.iter().filter_map(|term| term.magnitude()).max() else {
            return on_grid(0, 0);
        };
        let floor = if formats.sum == Format::F16 { Format::F16.min_exponent() } else { NO_GRID };
        let grid = grid.max(highest.max(floor) - TERM_BITS);
        let units =
            |term: &Finite| term.in_units(grid).0 as i128 ^ -i128::from(term.negative != addend.negative);
        let total: i128 = all.iter().map(units).sum();
        let sum = on_grid(if addend.negative { -total } else { total }, grid);
        // Underflow is judged after rounding to 24 bits, as if the exponent had no limit.
        let raised = Number::Finite(Finite { exponent: grid + 1, negative: false, ..sum })
            .encode(Format::F32, Mode::DEFAULT);
        if raised >> Format::F32.fraction_bits() < 2 { on_grid(0, 0) } else { sum }
    });
    encode(formats.sum, mode, sum.map_or_else(|special| special, Number::Finite))
}

/// RDNA 4. It adds the products first, and rounds each term down.
pub(crate) fn dot2_flooring(formats: Formats, mode: Mode, a: u32, b: u32, c: u32) -> u32 {
    let floored = |term: Finite, grid: i32| match term.in_units(grid) {
        (whole, rest) if term.negative => -(whole as i128) - i128::from(rest != 0),
        (whole, _) => whole as i128,
    };
    let sum = terms(formats, a, b, c, false).map(|Terms { products: [low, high], addend, grid }| {
        let pair = on_grid(floored(low, grid) + floored(high, grid), grid);
        let floor = formats.sum.min_exponent();
        let grid = grid.max(addend.magnitude().unwrap_or(floor).max(floor) - TERM_BITS);
        let is_lost = addend.in_units(grid).0 == 0 && (formats.sum != Format::F16 || grid > floor);
        on_grid(floored(pair, grid) + if is_lost { 0 } else { floored(addend, grid) }, grid)
    });
    encode(formats.sum, mode, sum.map_or_else(|special| special, Number::Finite))
}
