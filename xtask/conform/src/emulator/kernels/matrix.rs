//! The reference for `matrix.c`: a plain product, which knows nothing of lanes or registers.

use crate::compile::Build;

/// How far a result may be from the exact one. RDNA 3 cuts a `bf16` sum to eight bits after each of eight
/// inexact steps, which costs up to a half each time while the sum is below 128.
pub fn tolerance(kernel: &str, build: &Build) -> u32 {
    if build.architecture.starts_with("rdna3") && kernel.ends_with("_bf16_16x16x16_bf16") { 4 } else { 0 }
}

/// The four numbers that a kernel's name has after its first word.
pub fn shape(rest: &str) -> Option<[usize; 4]> {
    Vec::from_iter(rest.split('_').map_while(|number| number.parse().ok())).try_into().ok()
}

/// An element of A, B, C or the table of positions, which have the numbers 0 to 3.
pub fn element(input: &[u32], matrix: usize, index: usize) -> i32 {
    (input[index % 512].wrapping_mul((index / 512 * 8 + matrix * 2 + 1) as u32) >> 29) as i32 - 3
}

/// Where along its row the stored element `k` of A stands. `start` counts the elements of the whole rows before it.
pub fn position(input: &[u32], sparsity: usize, start: usize, k: usize) -> usize {
    const PAIRS: [[usize; 2]; 8] = [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3], [0, 3], [1, 2]];
    match sparsity {
        1 => k,
        _ => k / 2 * 4 + PAIRS[(element(input, 3, start / 4 + k / 2) + 3) as usize][k % 2],
    }
}

/// What a kernel named `matrix_SIZE_DEPTH_BLOCKS_SPARSITY_...` must write.
pub fn expected(input: &[u32], kernel: &str) -> Option<Vec<u32>> {
    let [size, depth, blocks, sparsity] = shape(kernel.strip_prefix("matrix_")?)?;
    let stored = depth / sparsity;
    let result = |index: usize| {
        let (row, column) = (index / size, index / size / size * size + index % size);
        let product = |k| {
            let at = position(input, sparsity, row * depth, k);
            element(input, 0, row * stored + k) * element(input, 1, column * depth + at)
        };
        (element(input, 2, index) + (0..stored).map(product).sum::<i32>()) as u32
    };
    Some((0..blocks * size * size).map(result).collect())
}
