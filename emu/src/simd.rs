//! The few vector operations that the compiler does not find by itself.
//!
//! Each has a portable form that gives the same bits. `FAST` may be true only in code that runs after
//! [`is_available`] said yes.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use bytemuck::cast;

/// The lanes that one micro-op computes. A 64-lane wave runs it once for each half.
pub(crate) const LANES: usize = 32;

/// One register's values in half of a wide wave, or in all of a narrow one.
pub(crate) type Lanes = [u32; LANES];

/// Eight lanes, as a type that the compiler keeps in one host register.
#[cfg(target_arch = "x86_64")]
type Chunk = __m256i;
#[cfg(not(target_arch = "x86_64"))]
type Chunk = [u32; 8];

/// [`Lanes`] as they are stored.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Row([Chunk; 4]);

impl Row {
    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        Self([cast([value; 8]); 4])
    }

    #[inline(always)]
    pub fn new(lanes: Lanes) -> Self {
        Self(cast(lanes))
    }

    #[inline(always)]
    pub fn lanes(&self) -> &Lanes {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut Lanes {
        bytemuck::cast_mut(&mut self.0)
    }

    /// A copy, chunk by chunk: unlike a copy of the whole, it need not pass through memory.
    #[inline(always)]
    pub fn chunks(&self) -> Self {
        Self([self.0[0], self.0[1], self.0[2], self.0[3]])
    }

    /// Replaces the lanes whose bit is set in `mask`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn blend<const FAST: bool>(&mut self, new: &Self, mask: u32) {
        if mask == u32::MAX {
            *self = new.chunks();
            return;
        }
        #[cfg(target_arch = "x86_64")]
        if FAST {
            // SAFETY: `FAST` promises AVX2.
            unsafe {
                let mut signs =
                    _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), cast([7, 6, 5, 4, 3, 2, 1, 0]));
                for chunk in [3, 2, 1, 0] {
                    let blended =
                        cast(_mm256_blendv_ps(cast(self.0[chunk]), cast(new.0[chunk]), cast(signs)));
                    // Volatile, or it becomes a masked store, which some hosts take 40 cycles over.
                    (&raw mut self.0[chunk]).write_volatile(blended);
                    signs = _mm256_slli_epi32::<8>(signs);
                }
            }
            return;
        }
        for (lane, (old, new)) in self.lanes_mut().iter_mut().zip(new.lanes()).enumerate() {
            *old ^= (*old ^ new) & (mask >> lane & 1).wrapping_neg();
        }
    }

    /// The top bit of each lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn signs<const FAST: bool>(&self) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if FAST {
            // SAFETY: `FAST` promises AVX2.
            return unsafe {
                let low = _mm256_movemask_ps(cast(self.0[0])) | _mm256_movemask_ps(cast(self.0[1])) << 8;
                let high = _mm256_movemask_ps(cast(self.0[2])) | _mm256_movemask_ps(cast(self.0[3])) << 8;
                (low | high << 16) as u32
            };
        }
        self.lanes().iter().enumerate().fold(0, |signs, (lane, value)| signs | value >> 31 << lane)
    }

    /// Whether the top bit is set in any lane of `mask`. It is quickest when it is set in no lane at all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn any_sign<const FAST: bool>(&self, mask: u32) -> bool {
        #[cfg(target_arch = "x86_64")]
        if FAST {
            // SAFETY: `FAST` promises AVX2.
            let signs = unsafe {
                let [a, b, c, d] = self.0;
                _mm256_movemask_ps(cast(_mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d))))
            };
            if signs == 0 {
                return false;
            }
        }
        self.signs::<FAST>() & mask != 0
    }
}

/// Whether the host can run the fast executors.
pub(crate) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Compiles a function for the features that [`is_available`] looks for.
macro_rules! with_fast_features {
    ($function:item) => {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
        $function
    };
}
pub(crate) use with_fast_features;

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
