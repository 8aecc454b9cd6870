//! The measured adders of `isakit_emu_numeric::Dot` in the host's `f32`s, for numbers in the tiles' range.
//!
//! A product of two factors is exact in an `f32`. Scaling it by a power of two and converting it to an
//! integer then rounds it to a fixed-point *grid*. The *top* of a grid is the power of two of the largest
//! term, and sets its scale. It is 0 when all terms are zeros, which makes the unit of the grid 0, and so the
//! result too.

use isakit_emu_numeric::Adder;

use super::decode::power;
use crate::vector::{Lanewise, SIGN};

const EXPONENT: u32 = 0x7f80_0000;

/// The factors that A or B gives to one step, in pairs.
#[derive(Clone, Copy)]
pub(crate) struct Terms<V, const PAIRS: usize> {
    pub values: [[V; 2]; PAIRS],
    /// The exponents, in the form that [`super::Decoding`] gives them.
    pub exponents: [V; PAIRS],
}

impl<V: Lanewise, const PAIRS: usize> Terms<V, PAIRS> {
    #[inline(always)]
    pub fn zeros() -> Self {
        Self { values: [[V::splat(0); 2]; PAIRS], exponents: [V::splat(0); PAIRS] }
    }

    #[inline(always)]
    fn product(&self, other: &Self, pair: usize, half: usize) -> V {
        self.values[pair][half].fmul(other.values[pair][half])
    }

    /// The tops of the first products and of the second products of `count` pairs, as the two 16-bit halves
    /// of each lane.
    #[inline(always)]
    fn tops(&self, other: &Self, first: usize, count: usize) -> V {
        let mut tops = V::splat(0);
        for pair in first..first + count {
            tops = tops.max_halves(self.exponents[pair].excess_halves(other.exponents[pair]));
        }
        tops
    }
}

/// Puts the greater of the two halves in the high half. The low half of the result is garbage.
#[inline(always)]
fn greater_half<V: Lanewise>(halves: V) -> V {
    halves.max(halves.shl(16))
}

/// `2^bits / top`, which scales a term to a grid with `bits` bits below `top`. It is finite even for 0.
#[inline(always)]
fn scale<V: Lanewise>(top: V, bits: i32) -> V {
    V::splat(power(bits).wrapping_add(power(0))).sub(top)
}

/// How many bits coarser the grid of `top` is than that of `lower`.
#[inline(always)]
fn distance<V: Lanewise>(top: V, lower: V) -> V {
    top.sub(lower).shr(23)
}

/// Whether `c` is negative, and smaller than `top / 2^bits`. Rounding it down would give -1, but the
/// adders lose it.
#[inline(always)]
fn is_lost<V: Lanewise>(c: V, top: V, bits: u32) -> V {
    c.less(top.add(V::splat(SIGN - (bits << 23))))
}

/// `c` plus the products of `a` and `b`.
#[inline(always)]
pub(crate) fn step<V: Lanewise, const PAIRS: usize>(
    adder: Adder,
    has_bytes: bool,
    a: &Terms<V, PAIRS>,
    b: &Terms<V, PAIRS>,
    c: V,
) -> V {
    match adder {
        Adder::Truncating => truncating(a, b, c),
        Adder::Flooring if V::ROUNDS_DOWN && !has_bytes => flooring_in_floats(a, b, c),
        Adder::Flooring => flooring(if has_bytes { 2 } else { 1 }, a, b, c),
        Adder::Guarded => guarded(has_bytes, a, b, c),
    }
}

#[inline(always)]
fn truncating<V: Lanewise, const PAIRS: usize>(a: &Terms<V, PAIRS>, b: &Terms<V, PAIRS>, c: V) -> V {
    // The scale has the sign of `c`, so the terms that must be complemented are the negative ones.
    let top = c.at_least(greater_half(a.tops(b, 0, PAIRS))).mask(SIGN | EXPONENT);
    let scale = scale(top, 26);
    let mut total = c.fmul(scale).truncate();
    for pair in 0..PAIRS {
        for half in 0..2 {
            let term = a.product(b, pair, half).fmul(scale);
            total = total.add(term.truncate().add(term.sar(31)));
        }
    }
    // Adding 0 makes a zero positive.
    total.to_float().fma_exact(top.fmul(V::splat(power(-26))), V::splat(0))
}

/// `group` is the number of pairs in a register.
#[inline(always)]
fn flooring<V: Lanewise, const PAIRS: usize>(
    group: usize,
    a: &Terms<V, PAIRS>,
    b: &Terms<V, PAIRS>,
    c: V,
) -> V {
    let (mut top, mut groups) = (c.mask(EXPONENT), [(V::splat(0), V::splat(0)); PAIRS]);
    for (index, (sum, own_top)) in groups[..PAIRS / group].iter_mut().enumerate() {
        *own_top = greater_half(a.tops(b, index * group, group)).mask(EXPONENT);
        for pair in index * group..(index + 1) * group {
            for half in 0..2 {
                *sum = sum.add(a.product(b, pair, half).fmul(scale(*own_top, 26)).floor());
            }
        }
        top = top.max(*own_top);
    }
    let mut total = c.fmul(scale(top, 26)).floor().unless(is_lost(c, top, 26));
    for &(sum, own_top) in &groups[..PAIRS / group] {
        total = total.add(sum.sar_each(distance(top, own_top)));
    }
    total.to_float().fmul(top.fmul(V::splat(power(-26))))
}

/// RDNA 4's adder, for a host that can round down. The larger product of a pair is exact on the pair's own
/// grid. So the result depends only on the exact sum of the pair, rounded down to the common grid.
///
/// That grid is too fine for one `f32`, so there are two sums. Each starts from a large constant that
/// fixes its last place. The coarse one takes each term to the nearest 128 units. The fine one counts in
/// units, and takes what is left, rounded down.
#[inline(always)]
fn flooring_in_floats<V: Lanewise, const PAIRS: usize>(a: &Terms<V, PAIRS>, b: &Terms<V, PAIRS>, c: V) -> V {
    const COARSE: f32 = 1.5 * 16.0;
    const FINE: f32 = 1.5 / 8.0;
    let top = c.at_least(greater_half(a.tops(b, 0, PAIRS))).mask(EXPONENT);
    let mut coarse = top.fma(V::float(COARSE), c);
    let left = c.fsub(top.fma(V::float(-COARSE), coarse)).unless(is_lost(c, top, 26));
    let mut fine = top.fmul(V::float(FINE)).fadd_down(left);
    for (a, b) in a.values.iter().zip(&b.values) {
        let first = a[0].fma(b[0], coarse);
        let second = a[1].fma(b[1], first);
        let left = a[0].fma(b[0], coarse.fsub(first)).fadd_down(a[1].fma(b[1], first.fsub(second)));
        (coarse, fine) = (second, fine.fadd_down(left));
    }
    top.fma(V::float(-COARSE - FINE), coarse).fadd(fine)
}

#[inline(always)]
fn guarded<V: Lanewise, const PAIRS: usize>(
    has_bytes: bool,
    a: &Terms<V, PAIRS>,
    b: &Terms<V, PAIRS>,
    c: V,
) -> V {
    let tops = a.tops(b, 0, PAIRS);
    let products = greater_half(tops).mask(EXPONENT);
    let mut dot = V::splat(0);
    for half in 0..2 {
        // Bytes in even and in odd places are summed apart, each on their own grid.
        let own_top = if has_bytes { [tops.shl(16), tops.mask(EXPONENT)][half] } else { products };
        let mut sum = V::splat(0);
        for pair in 0..PAIRS {
            sum = sum.add(a.product(b, pair, half).fmul(scale(own_top, 24)).truncate());
        }
        dot = dot.add(if has_bytes { sum.sar_each(distance(products, own_top)) } else { sum });
    }
    let top = c.mask(EXPONENT).max(products);
    let addend = c.fmul(scale(top, 24)).floor();
    let addend = if has_bytes { addend.unless(is_lost(c, top, 25)) } else { addend };
    // Products that are 31 or more bits below the addend all have the same effect, so the distance is capped.
    let below = distance(top, products).min(V::splat(31));
    let whole = dot.sar_each(below).add(addend);
    let guard = dot.shl_each(V::splat(32).sub(below)).shr(24);
    // Only 32 bits of the total are kept. Its two parts convert exactly, so their sum is rounded once.
    let dropped = whole.xor(whole.sar(31)).bits_above_24();
    let low = whole.shl(8).or(guard.unless(dropped)).mask(0xffff).to_float();
    let total = low.fma_exact(V::splat(power(-8)), whole.mask(!0xff).to_float());
    total.fmul(top.fmul(V::splat(power(-24))))
}
