//! References for `transfers.c`.

use super::{BLOCK, Case, ITEMS, rows};

pub fn cases(input: &[u32]) -> Vec<Case> {
    vec![
        ("transposed_16", transposed(input, 16, 8, 8)),
        ("transposed_8", transposed(input, 8, 8, 8)),
        ("transposed_6", transposed(input, 6, 16, 8)),
        ("transposed_4", transposed(input, 4, 16, 16)),
        (
            "asynchronous_loads",
            rows(input, BLOCK, |x, item| [0, 0, 2, 4].map(|flip| x[(BLOCK - 1 - item) ^ flip])),
        ),
        ("asynchronous_stores", rows(input, BLOCK, asynchronous_stores)),
        ("tensor_load", rows(input, BLOCK, |x, item| [tensor_load(x, item)])),
        ("tensor_gather", Vec::from_iter((0..ITEMS).map(|id| tensor_gather(input, id)))),
        ("tensor_store", rows(input, BLOCK, tensor_store)),
    ]
}

/// Each lane gets `count` elements of one row of the matrix. The halves of the wave take turns with `run` columns.
fn transposed(input: &[u32], bits: usize, count: usize, run: usize) -> Vec<u32> {
    let word = |word: usize, lane: usize| {
        let bit = |at: usize| {
            let (item, row) = (at / bits, lane % 16);
            let column = (item / run * 2 + lane / 16) * run + item % run;
            let source = column * 256 + row * bits + at % bits;
            input[source / 32] >> (source % 32) & 1
        };
        (0..32).rfold(0, |all, at| all << 1 | bit(word * 32 + at))
    };
    Vec::from_iter((0..bits * count / 32 * ITEMS).map(|at| word(at / ITEMS, at % 32))).repeat(2)
}

fn asynchronous_stores(x: &[u32], item: usize) -> [u32; 4] {
    let word = |flip: usize| x[BLOCK - 1 - (item ^ flip)];
    [word(0) & 0xff00, word(0), word(2), word(4)]
}

fn tensor_load(x: &[u32], item: usize) -> u32 {
    match (item / 19, item % 19) {
        (row @ ..6, column @ ..13) => x[row * 20 + column],
        (..8, ..16) => 0,
        _ => 7,
    }
}

fn tensor_gather(input: &[u32], id: usize) -> u32 {
    let row = [id / BLOCK, 3, 3, 8, 13, 14][id % BLOCK / 32];
    if row < 14 { input[row * 40 + id % 32] } else { 0 }
}

/// In words, a row of the tile has 8, of which 7 are inside the tensor, and the tensor's rows lie 32 apart.
fn tensor_store(x: &[u32], item: usize) -> [u32; 3] {
    let (row, column) = (item / 32, item % 32);
    [0, 1, 2].map(|plane| if column < 7 { x[(plane * 6 + row) * 8 + column] } else { 0 })
}
