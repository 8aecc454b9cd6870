//! The host's vectors, behind one trait, and the choice among them at run time.

mod lockstep;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use self::lockstep::Lockstep;

/// The sign of an `f32`.
pub(crate) const SIGN: u32 = 1 << 31;

/// The vector instructions to use. A `Level` can only be created on a host that has its instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Level(Kind);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Portable,
    #[cfg(target_arch = "x86_64")]
    X86(x86::Extension),
}

impl Level {
    /// Code that every host runs.
    pub fn portable() -> Self {
        Self(Kind::Portable)
    }

    /// AVX2, if the host has it.
    pub fn avx2() -> Option<Self> {
        Self::all().get(1).copied()
    }

    /// The fastest that the host has.
    pub fn best() -> Self {
        Self::all().pop().unwrap_or(Self::portable())
    }

    /// All that the host has, from the slowest to the fastest.
    pub fn all() -> Vec<Self> {
        let levels = [Self::portable()].into_iter();
        #[cfg(target_arch = "x86_64")]
        let levels = levels.chain(x86::Extension::all().map(|extension| Self(Kind::X86(extension))));
        levels.collect()
    }

    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            Kind::Portable => portable::run(job),
            #[cfg(target_arch = "x86_64")]
            Kind::X86(extension) => extension.run(job),
        }
    }
}

/// Code that is compiled once for each level. Every function that it calls must be `#[inline(always)]`, to be
/// compiled with the level's target features.
pub(crate) trait Job {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;
}

/// One of the host's vectors.
pub(crate) trait Vector: Lanewise {
    const LANES: usize;
    /// Half as many lanes of `f64`.
    type Wide: Wide;

    /// Reads the first lanes of a slice.
    fn load(words: &[u32]) -> Self;
    fn store(self, words: &mut [u32]);
    fn is_zero(self) -> bool;
    /// The low and the high halves, which are finite `f16`s, as `f32`s.
    fn widen_halves(self) -> [Self; 2];
    fn widen(self) -> [Self::Wide; 2];
    fn narrow(wide: [Self::Wide; 2]) -> Self;
}

/// Lanes of 32 bits. The operations take them as signed integers, as pairs of 16-bit *halves*, or, where
/// the name starts with `f`, as `f32`s.
pub(crate) trait Lanewise: Copy {
    /// Whether [`Lanewise::fadd_down`] is available.
    const ROUNDS_DOWN: bool = false;

    fn splat(word: u32) -> Self;

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn min_unsigned(self, other: Self) -> Self;
    /// All ones where `self` is less than `other`.
    fn less(self, other: Self) -> Self;
    /// Shifts left. In all three shifts, a count above 31 shifts every bit out.
    fn shl_each(self, counts: Self) -> Self;
    /// Shifts right, with zeros.
    fn shr_each(self, counts: Self) -> Self;
    /// Shifts right, with the sign.
    fn sar_each(self, counts: Self) -> Self;

    fn sub_halves(self, other: Self) -> Self;
    /// Subtracts unsigned halves, and gives 0 in place of a negative difference.
    fn excess_halves(self, other: Self) -> Self;
    /// The greater of each two unsigned halves.
    fn max_halves(self, other: Self) -> Self;
    /// All ones in each half that is zero.
    fn zero_halves(self) -> Self;
    /// The sum of the two products of signed halves.
    fn dot_halves(self, other: Self) -> Self;

    fn fadd(self, other: Self) -> Self;
    fn fsub(self, other: Self) -> Self;
    fn fmul(self, other: Self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
    /// The nearest `f32` to each integer.
    fn to_float(self) -> Self;
    /// The integer part of each `f32`, which must fit.
    fn truncate(self) -> Self;
    /// The integer at or below each `f32`, which must fit.
    fn floor(self) -> Self;

    /// The sum, rounded down.
    fn fadd_down(self, _other: Self) -> Self {
        unreachable!("only a level with ROUNDS_DOWN is asked to round down")
    }

    /// As [`Lanewise::fma`], for a product that is exact. A host with no fused instruction is then fast too.
    #[inline(always)]
    fn fma_exact(self, factor: Self, addend: Self) -> Self {
        self.fma(factor, addend)
    }

    /// The greater magnitude of a finite `f32` and a positive one, with the sign of the first.
    #[inline(always)]
    fn at_least(self, size: Self) -> Self {
        self.mask(!SIGN).max(size).or(self.mask(SIGN))
    }

    /// For each positive lane, a mask of low bits with as many ones as the lane has significant bits above
    /// its lowest 24.
    #[inline(always)]
    fn bits_above_24(self) -> Self {
        let high = self.shr(24);
        let high = high.or(high.shr(1));
        let high = high.or(high.shr(2));
        high.or(high.shr(4))
    }

    #[inline(always)]
    fn float(value: f32) -> Self {
        Self::splat(value.to_bits())
    }

    #[inline(always)]
    fn mask(self, bits: u32) -> Self {
        self.and(Self::splat(bits))
    }

    /// Zero wherever `mask` has ones.
    #[inline(always)]
    fn unless(self, mask: Self) -> Self {
        self.and(mask.xor(Self::splat(u32::MAX)))
    }

    #[inline(always)]
    fn shl(self, count: u32) -> Self {
        self.shl_each(Self::splat(count))
    }

    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        self.shr_each(Self::splat(count))
    }

    #[inline(always)]
    fn sar(self, count: u32) -> Self {
        self.sar_each(Self::splat(count))
    }
}

/// Lanes of `f64`.
pub(crate) trait Wide: Copy {
    fn splat(value: f64) -> Self;
    fn load(values: &[f64]) -> Self;
    fn store(self, values: &mut [f64]);
    /// `self * factor + addend`, for a product that is exact.
    fn fma_exact(self, factor: Self, addend: Self) -> Self;
}
