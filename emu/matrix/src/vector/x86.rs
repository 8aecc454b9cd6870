//! Vectors of AVX2 and of AVX-512. This is the crate's only `unsafe` code.
//!
//! The vector types are private to this file. Other code meets them only as the `V` of a [`Job`], which
//! only an [`Extension`] starts, and an `Extension` is only made once the host is known to have it.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Job, Lanewise, Vector, Wide};

/// Proof that the host has AVX2, or AVX-512 as well.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Extension {
    is_avx512: bool,
}

impl Extension {
    pub fn all() -> impl Iterator<Item = Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let avx2 = has!("avx2", "fma", "f16c", "bmi2");
        let avx512 = avx2 && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
        avx2.then_some(Self { is_avx512: false })
            .into_iter()
            .chain(avx512.then_some(Self { is_avx512: true }))
    }

    pub fn run<J: Job>(self, job: J) -> J::Output {
        #[target_feature(enable = "avx2,fma,f16c,bmi2")]
        fn avx2<J: Job>(job: J) -> J::Output {
            job.run::<Avx2>()
        }

        #[target_feature(enable = "avx2,fma,f16c,bmi2,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
        fn avx512<J: Job>(job: J) -> J::Output {
            job.run::<Avx512>()
        }

        // SAFETY: `all` found these features on the host before it made `self`.
        unsafe { if self.is_avx512 { avx512(job) } else { avx2(job) } }
    }
}

/// Defines methods whose bodies call intrinsics. None of them takes a pointer.
macro_rules! intrinsics {
    ($(fn $name:ident($($parameters:tt)*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $output {
            // SAFETY: the host has the instructions of this type, as the top of the file explains.
            unsafe { $body }
        }
    )*};
}

/// Defines operations that are one intrinsic each, on integers or on floats.
macro_rules! operations {
    ($($name:ident($($other:ident),*) = $intrinsic:expr;)*) => {$(
        intrinsics! {
            fn $name(self $(, $other: Self)*) -> Self =
                Self(bytemuck::cast($intrinsic(bytemuck::cast(self.0) $(, bytemuck::cast($other.0))*)));
        }
    )*};
}

/// Defines `load` and `store`, for slices of any alignment.
macro_rules! transfers {
    ($element:ty) => {
        #[inline(always)]
        fn load(elements: &[$element]) -> Self {
            let count = size_of::<Self>() / size_of::<$element>();
            Self(bytemuck::pod_read_unaligned(cast_slice(&elements[..count])))
        }

        #[inline(always)]
        fn store(self, elements: &mut [$element]) {
            let count = size_of::<Self>() / size_of::<$element>();
            cast_slice_mut(&mut elements[..count]).copy_from_slice(bytemuck::bytes_of(&self.0));
        }
    };
}

#[derive(Clone, Copy)]
struct Avx2(__m256i);

#[derive(Clone, Copy)]
struct WideAvx2(__m256d);

impl Lanewise for Avx2 {
    operations! {
        and(other) = _mm256_and_si256;
        or(other) = _mm256_or_si256;
        xor(other) = _mm256_xor_si256;
        add(other) = _mm256_add_epi32;
        sub(other) = _mm256_sub_epi32;
        max(other) = _mm256_max_epi32;
        min(other) = _mm256_min_epi32;
        min_unsigned(other) = _mm256_min_epu32;
        shl_each(counts) = _mm256_sllv_epi32;
        shr_each(counts) = _mm256_srlv_epi32;
        sar_each(counts) = _mm256_srav_epi32;
        sub_halves(other) = _mm256_sub_epi16;
        excess_halves(other) = _mm256_subs_epu16;
        max_halves(other) = _mm256_max_epu16;
        dot_halves(other) = _mm256_madd_epi16;
        fadd(other) = _mm256_add_ps;
        fsub(other) = _mm256_sub_ps;
        fmul(other) = _mm256_mul_ps;
        fma(factor, addend) = _mm256_fmadd_ps;
        to_float() = _mm256_cvtepi32_ps;
        truncate() = _mm256_cvttps_epi32;
    }

    intrinsics! {
        fn splat(word: u32) -> Self = Self(_mm256_set1_epi32(word as i32));
        fn less(self, other: Self) -> Self = Self(_mm256_cmpgt_epi32(other.0, self.0));
        fn zero_halves(self) -> Self = Self(_mm256_cmpeq_epi16(self.0, _mm256_setzero_si256()));
        fn floor(self) -> Self = Self(_mm256_cvttps_epi32(_mm256_floor_ps(_mm256_castsi256_ps(self.0))));
    }
}

impl Vector for Avx2 {
    const LANES: usize = 8;
    type Wide = WideAvx2;

    transfers!(u32);

    intrinsics! {
        fn is_zero(self) -> bool = _mm256_testz_si256(self.0, self.0) != 0;
        fn widen_halves(self) -> [Self; 2] = {
            let packed = _mm256_packus_epi32(self.mask(0xffff).0, self.shr(16).0);
            let sorted = _mm256_permute4x64_epi64::<0b11_01_10_00>(packed);
            let low = _mm256_cvtph_ps(_mm256_castsi256_si128(sorted));
            let high = _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(sorted));
            [Self(_mm256_castps_si256(low)), Self(_mm256_castps_si256(high))]
        };
        fn widen(self) -> [WideAvx2; 2] = {
            let [low, high]: [__m128; 2] = bytemuck::cast(self.0);
            [WideAvx2(_mm256_cvtps_pd(low)), WideAvx2(_mm256_cvtps_pd(high))]
        };
        fn narrow(wide: [WideAvx2; 2]) -> Self =
            Self(_mm256_castps_si256(_mm256_set_m128(_mm256_cvtpd_ps(wide[1].0), _mm256_cvtpd_ps(wide[0].0))));
    }
}

impl Wide for WideAvx2 {
    transfers!(f64);

    operations! {
        fma_exact(factor, addend) = _mm256_fmadd_pd;
    }

    intrinsics! {
        fn splat(value: f64) -> Self = Self(_mm256_set1_pd(value));
    }
}

const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
/// Asks `vrangeps` for the operand of greater magnitude, with the sign of the first.
const GREATER_SIZE: i32 = 0b0011;

#[derive(Clone, Copy)]
struct Avx512(__m512i);

#[derive(Clone, Copy)]
struct WideAvx512(__m512d);

impl Lanewise for Avx512 {
    const ROUNDS_DOWN: bool = true;

    operations! {
        and(other) = _mm512_and_si512;
        or(other) = _mm512_or_si512;
        xor(other) = _mm512_xor_si512;
        add(other) = _mm512_add_epi32;
        sub(other) = _mm512_sub_epi32;
        max(other) = _mm512_max_epi32;
        min(other) = _mm512_min_epi32;
        min_unsigned(other) = _mm512_min_epu32;
        shl_each(counts) = _mm512_sllv_epi32;
        shr_each(counts) = _mm512_srlv_epi32;
        sar_each(counts) = _mm512_srav_epi32;
        sub_halves(other) = _mm512_sub_epi16;
        excess_halves(other) = _mm512_subs_epu16;
        max_halves(other) = _mm512_max_epu16;
        dot_halves(other) = _mm512_madd_epi16;
        fadd(other) = _mm512_add_ps;
        fsub(other) = _mm512_sub_ps;
        fmul(other) = _mm512_mul_ps;
        fma(factor, addend) = _mm512_fmadd_ps;
        to_float() = _mm512_cvtepi32_ps;
        truncate() = _mm512_cvttps_epi32;
        floor() = _mm512_cvt_roundps_epi32::<DOWN>;
        fadd_down(other) = _mm512_add_round_ps::<DOWN>;
        at_least(size) = _mm512_range_ps::<GREATER_SIZE>;
    }

    intrinsics! {
        fn splat(word: u32) -> Self = Self(_mm512_set1_epi32(word as i32));
        fn less(self, other: Self) -> Self = Self(_mm512_movm_epi32(_mm512_cmplt_epi32_mask(self.0, other.0)));
        fn zero_halves(self) -> Self = Self(_mm512_movm_epi16(_mm512_testn_epi16_mask(self.0, self.0)));
        fn bits_above_24(self) -> Self = Self::splat(0xff).shr_each(Self(_mm512_lzcnt_epi32(self.0)));
    }
}

impl Vector for Avx512 {
    const LANES: usize = 16;
    type Wide = WideAvx512;

    transfers!(u32);

    intrinsics! {
        fn is_zero(self) -> bool = _mm512_test_epi32_mask(self.0, self.0) == 0;
        fn widen_halves(self) -> [Self; 2] = {
            let order: [u16; 32] = const {
                let (mut order, mut index) = ([0; 32], 0);
                while index < 32 {
                    order[index] = (index % 16 * 2 + index / 16) as u16;
                    index += 1;
                }
                order
            };
            let sorted = _mm512_permutexvar_epi16(bytemuck::cast(order), self.0);
            let low = _mm512_cvtph_ps(_mm512_castsi512_si256(sorted));
            let high = _mm512_cvtph_ps(_mm512_extracti64x4_epi64::<1>(sorted));
            [Self(_mm512_castps_si512(low)), Self(_mm512_castps_si512(high))]
        };
        fn widen(self) -> [WideAvx512; 2] = {
            let floats = _mm512_castsi512_ps(self.0);
            let (low, high) = (_mm512_castps512_ps256(floats), _mm512_extractf32x8_ps::<1>(floats));
            [WideAvx512(_mm512_cvtps_pd(low)), WideAvx512(_mm512_cvtps_pd(high))]
        };
        fn narrow(wide: [WideAvx512; 2]) -> Self = {
            let low = _mm512_castps256_ps512(_mm512_cvtpd_ps(wide[0].0));
            Self(_mm512_castps_si512(_mm512_insertf32x8::<1>(low, _mm512_cvtpd_ps(wide[1].0))))
        };
    }
}

impl Wide for WideAvx512 {
    transfers!(f64);

    operations! {
        fma_exact(factor, addend) = _mm512_fmadd_pd;
    }

    intrinsics! {
        fn splat(value: f64) -> Self = Self(_mm512_set1_pd(value));
    }
}
