//! Several vectors that take each operation in turn.
//!
//! An adder is one long chain of operations, and the host looks too few instructions ahead to overlap many such
//! chains. So they are interleaved in the code.

use super::Lanewise;

/// Vectors that are computed together.
#[derive(Clone, Copy)]
pub(crate) struct Lockstep<V, const N: usize>(pub [V; N]);

macro_rules! each {
    ($($name:ident($($other:ident),*))*) => {$(
        #[inline(always)]
        fn $name(mut self $(, $other: Self)*) -> Self {
            for index in 0..N {
                self.0[index] = self.0[index].$name($($other.0[index]),*);
            }
            self
        }
    )*};
}

impl<V: Lanewise, const N: usize> Lanewise for Lockstep<V, N> {
    const ROUNDS_DOWN: bool = V::ROUNDS_DOWN;

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self([V::splat(word); N])
    }

    each! {
        and(other) or(other) xor(other) add(other) sub(other) max(other) min(other) min_unsigned(other) less(other)
        shl_each(counts) shr_each(counts) sar_each(counts) bits_above_24()
        sub_halves(other) excess_halves(other) max_halves(other) zero_halves() dot_halves(other)
        fadd(other) fadd_down(other) fsub(other) fmul(other) fma(factor, addend) fma_exact(factor, addend)
        at_least(size) to_float() truncate() floor()
    }
}
