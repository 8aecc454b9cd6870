//! References for `scaled.c`.

use super::matrix::{element, position, shape};
use super::{Case, rows, sum};

pub fn cases(input: &[u32]) -> Vec<Case> {
    vec![
        ("scaled_widening", rows(input, 32, widening)),
        ("scaled_narrowing", rows(input, 1, |x, _| narrowing(x[0]))),
    ]
}

/// What a kernel named `tile_ROWS_DEPTH_SPARSITY_SHARED_...` must write. SHARED elements have one scale, unless it is 0.
pub fn product(input: &[u32], kernel: &str) -> Option<Vec<u32>> {
    let [rows, depth, sparsity, shared] = shape(kernel.strip_prefix("tile_")?)?;
    let scale = |matrix: usize, line: usize, k: usize| match k.checked_div(shared) {
        Some(run) => 1 << ((element(input, 3, matrix * 256 + line * 8 + run) + 3) % 3),
        None => 1,
    };
    let stored = depth / sparsity;
    let result = |index: usize| {
        let (row, column) = (index / 16, index % 16);
        let product = |k| {
            let at = position(input, sparsity, row * depth, k);
            let factors = element(input, 0, row * stored + k) * element(input, 1, column * depth + at);
            factors * scale(0, row, k) * scale(1, column, k)
        };
        (element(input, 2, index) + (0..stored).map(product).sum::<i32>()) as u32
    };
    Some((0..rows * 16).map(result).collect())
}

/// A small float, by the bits of its exponent and of its fraction.
#[derive(Clone, Copy)]
struct Small(u32, u32);

const FP8: Small = Small(4, 3);
const BF8: Small = Small(5, 2);
const FP6: Small = Small(2, 3);
const BF6: Small = Small(3, 2);
const FP4: Small = Small(2, 1);

impl Small {
    fn bits(self) -> u32 {
        1 + self.0 + self.1
    }

    /// How many of them one instruction converts.
    fn count(self) -> u32 {
        if self.bits() == 6 { 16 } else { 8 }
    }

    /// The value of a code that is neither infinite nor a NaN. Bits above the code are ignored.
    fn value(self, code: u32) -> f32 {
        let Self(exponent_bits, fraction_bits) = self;
        let (exponent, fraction) =
            ((code >> fraction_bits) % (1 << exponent_bits), code % (1 << fraction_bits));
        let significand = fraction + (u32::from(exponent != 0) << fraction_bits);
        let power = exponent.max(1) as i32 - ((1 << (exponent_bits - 1)) - 1) - fraction_bits as i32;
        let magnitude = significand as f32 * 2f32.powi(power);
        if code >> (self.bits() - 1) & 1 == 0 { magnitude } else { -magnitude }
    }

    /// The code that is nearest to a value in range, and of two the even one.
    fn nearest(self, value: f32) -> u32 {
        let (sign, distance) = (1 << (self.bits() - 1), |code| (self.value(code) - value.abs()).abs());
        let code = (0..sign).min_by_key(|&code| (distance(code).to_bits(), code % 2)).unwrap_or(0);
        if value < 0.0 { sign | code } else { code }
    }
}

fn widening(x: &[u32], lane: usize) -> [u32; 7] {
    let codes =
        [5, 3, 1].iter().fold(0u128, |all, &factor| all << 32 | u128::from(x[lane].wrapping_mul(factor)));
    let bytes = codes & 0xbfbf_bfbf_bfbf_bfbf;
    // The scale is a byte of the lane with the same row, in one half of the wave.
    let hash = |format: Small, packed: u128, half: usize, byte: usize| {
        let scale = 2f32.powi((x[half * 16 + lane % 16] >> (8 * byte + 1) & 7) as i32 - 3);
        let values =
            (0..format.count()).map(|at| format.value((packed >> (at * format.bits())) as u32) * scale);
        values.fold(0u32, |hash, value| hash.wrapping_mul(31).wrapping_add(value.to_bits().rotate_left(16)))
    };
    // With 4 or 6 bits, the upper half of the wave has the next block of its row.
    let block = lane / 16;
    [
        hash(FP8, bytes, 0, 0),
        hash(BF8, bytes, 1, 0),
        hash(FP8, bytes, 0, 1),
        hash(FP4, codes, 0, block),
        hash(FP4, codes, 1, block),
        hash(FP6, codes, 0, block),
        hash(BF6, codes, 1, block),
    ]
}

fn narrowing(x: u32) -> [u32; 7] {
    let [fp8, bf8, fp4, fp6, bf6] = [FP8, BF8, FP4, FP6, BF6].map(|format| {
        let code = |at: u32| format.nearest(f32::from((x >> at) as i8) / (32 << (x >> 30)) as f32);
        let all = (0..format.count()).rfold(0u128, |all, at| all << format.bits() | u128::from(code(at)));
        [0, 32, 64].map(|shift| (all >> shift) as u32)
    });
    [fp8[0], fp8[1], bf8[0], bf8[1], fp4[0], sum(fp6), sum(bf6)]
}
