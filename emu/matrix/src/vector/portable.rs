//! Vectors as arrays, which the compiler turns into the baseline vector instructions of its target.

use std::array::from_fn;

use super::{Job, Lanewise, Vector, Wide};
use crate::quick_dot::widen_half;

const LANES: usize = 4;

#[derive(Clone, Copy)]
struct Words([u32; LANES]);

#[inline(never)]
pub(super) fn run<J: Job>(job: J) -> J::Output {
    job.run::<Words>()
}

fn float(word: u32) -> f32 {
    f32::from_bits(word)
}

fn halves(a: u32, b: u32, operation: impl Fn(u16, u16) -> u16) -> u32 {
    u32::from(operation(a as u16, b as u16)) | u32::from(operation((a >> 16) as u16, (b >> 16) as u16)) << 16
}

/// Defines each operation by what it does in one lane.
macro_rules! lanewise {
    ($($name:ident($first:ident $(, $other:ident)*) = $result:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)*) -> Self {
            Self(from_fn(|lane| {
                let $first = self.0[lane];
                $(let $other = $other.0[lane];)*
                $result
            }))
        }
    )*};
}

impl Lanewise for Words {
    lanewise! {
        and(a, b) = a & b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        add(a, b) = a.wrapping_add(b);
        sub(a, b) = a.wrapping_sub(b);
        max(a, b) = (a as i32).max(b as i32) as u32;
        min(a, b) = (a as i32).min(b as i32) as u32;
        min_unsigned(a, b) = a.min(b);
        less(a, b) = u32::from((a as i32) < b as i32).wrapping_neg();
        shl_each(a, count) = a.unbounded_shl(count);
        shr_each(a, count) = a.unbounded_shr(count);
        sar_each(a, count) = (a as i32 >> count.min(31)) as u32;
        sub_halves(a, b) = halves(a, b, u16::wrapping_sub);
        excess_halves(a, b) = halves(a, b, u16::saturating_sub);
        max_halves(a, b) = halves(a, b, u16::max);
        zero_halves(a) = halves(a, 0, |half, _| u16::from(half == 0).wrapping_neg());
        dot_halves(a, b) = (i32::from(a as i16) * i32::from(b as i16)).wrapping_add((a as i32 >> 16) * (b as i32 >> 16)) as u32;
        fadd(a, b) = (float(a) + float(b)).to_bits();
        fsub(a, b) = (float(a) - float(b)).to_bits();
        fmul(a, b) = (float(a) * float(b)).to_bits();
        fma(a, b, c) = float(a).mul_add(float(b), float(c)).to_bits();
        fma_exact(a, b, c) = (float(a) * float(b) + float(c)).to_bits();
        to_float(a) = (a as i32 as f32).to_bits();
        truncate(a) = float(a) as i32 as u32;
    }

    #[inline(always)]
    fn floor(self) -> Self {
        let whole = self.truncate();
        let rounded = whole.to_float();
        whole.sub(Self(from_fn(|lane| u32::from(float(self.0[lane]) < float(rounded.0[lane])))))
    }

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self([word; LANES])
    }
}

impl Vector for Words {
    const LANES: usize = LANES;
    type Wide = [f64; LANES / 2];

    #[inline(always)]
    fn load(words: &[u32]) -> Self {
        Self(from_fn(|lane| words[..LANES][lane]))
    }

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words[..LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.0 == [0; LANES]
    }

    #[inline(always)]
    fn widen_halves(self) -> [Self; 2] {
        [Self(self.0.map(widen_half)), Self(self.shr(16).0.map(widen_half))]
    }

    #[inline(always)]
    fn widen(self) -> [Self::Wide; 2] {
        from_fn(|half| from_fn(|lane| float(self.0[half * LANES / 2 + lane]).into()))
    }

    #[inline(always)]
    fn narrow(wide: [Self::Wide; 2]) -> Self {
        Self(from_fn(|lane| (wide.as_flattened()[lane] as f32).to_bits()))
    }
}

impl Wide for [f64; LANES / 2] {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        [value; _]
    }

    #[inline(always)]
    fn load(values: &[f64]) -> Self {
        from_fn(|lane| values[..LANES / 2][lane])
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        values[..LANES / 2].copy_from_slice(&self);
    }

    #[inline(always)]
    fn fma_exact(self, factor: Self, addend: Self) -> Self {
        from_fn(|lane| self[lane] * factor[lane] + addend[lane])
    }
}
