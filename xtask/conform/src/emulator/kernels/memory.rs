//! References for `lds.c` and `memory.c`.

use super::{BLOCK, Case, ITEMS, rows, sum};
use crate::compile::Build;

pub fn cases(input: &[u32], build: &Build) -> Vec<Case> {
    let mirror = |item: usize| BLOCK - 1 - item;
    let mut cases = vec![
        ("lds_widths", rows(input, BLOCK, widths)),
        ("lds_scan", rows(input, BLOCK, |x, i| [sum(x[..=i].iter().copied())])),
        ("lds_sort", rows(input, BLOCK, |x, i| [*x.to_vec().select_nth_unstable(i).1])),
        ("lds_dynamic", rows(input, BLOCK, |x, i| [sum([x[(i + 1) % BLOCK], x[(i + 70) % BLOCK] >> 3])])),
        (
            "flat_apertures",
            rows(input, 1, |x, _| [0, 1, 2].map(|k| sum([k + 1, x[0] * u32::from(x[0] % 3 == k)]))),
        ),
        ("barrier_after_exit", rows(input, BLOCK, |x, i| [if i < 128 { x[127 - i] } else { 0 }])),
        ("barrier_orders_global_memory", rows(input, BLOCK, |x, i| [sum([x[i], 1]), sum([x[mirror(i)], 1])])),
        ("buffer_bounds", rows(input, ITEMS, buffer_bounds)),
        (
            "device_variables",
            rows(input, 1, |x, _| [[200, 300, 500, 700][x[0] as usize % 4] + [3, 7][x[0] as usize >> 31]]),
        ),
        ("launch_sizes", rows(input, 1, |_, _| [BLOCK as u32 + 1000, ITEMS as u32 + 1000])),
    ];
    if matches!(build.processor, "gfx942" | "gfx950") {
        cases.push(("load_to_lds", rows(input, BLOCK, |x, i| [x[mirror(i) ^ 1]])));
    }
    if build.processor.starts_with("gfx12") {
        cases.push(("named_barriers", rows(input, BLOCK, named_barriers)));
    }
    cases
}

fn named_barriers(x: &[u32], item: usize) -> [u32; 1] {
    let (start, size, rounds) = if item < 64 { (0, 64, 2) } else { (64, BLOCK - 64, 4) };
    [x[start + (item - start + 45 * rounds) % size].wrapping_add(rounds as u32)]
}

fn widths(x: &[u32], i: usize) -> [u32; 6] {
    let (own, other) = (x[i], x[BLOCK - 1 - i]);
    [
        sum([other >> 16 & 0xff, (own >> 16) as i8 as u32]),
        sum([(other >> 16) as i16 as u32, own >> 16]),
        sum([x[i % 64], x[i % 64 + 64].wrapping_neg(), x[i / 2].wrapping_mul(x[i / 2 + 3])]),
        (u64::from(other).pow(2) >> 20) as u32,
        (other - (other >> 1)) ^ (other >> 2),
        other.wrapping_neg() ^ other.wrapping_mul(12),
    ]
}

fn buffer_bounds(x: &[u32], id: usize) -> [u32; 3] {
    let load = |index: usize| x[..400].get(index).copied().unwrap_or(0);
    let item = id % BLOCK;
    let byte = item + 9;
    [
        if id < 500 { sum([load(id), 1]) } else { 0 },
        sum([load(item * 4), load(item * 4 + 3)]),
        load(byte / 4).to_le_bytes()[byte % 4].into(),
    ]
}
