//! References for `cdna5.c`.

use super::{BLOCK, Case, GRID, ITEMS, rows};

pub fn cases(input: &[u32]) -> Vec<Case> {
    vec![
        ("large_lds", rows(input, BLOCK, |x, item| [x[BLOCK - 1 - item]])),
        ("group_permutes", rows(input, 32, |x, lane| group_permutes(x, lane, input[0] as usize % 8))),
        (
            "long_integers",
            rows(input, 2, |x, at| long_integers(u64::from(x[at]) << 32 | u64::from(x[at ^ 1]))),
        ),
        ("packed_floats", rows(input, 1, |x, _| packed_floats(x[0], input[0] as i32 & 7))),
        ("table_lookups", rows(input, 1, |x, _| table_lookups(input, x[0]))),
        ("signed_offsets", rows(input, ITEMS, |x, id| [x[ITEMS - 1 - x[id] as usize % ITEMS]; 2])),
        ("long_literals", rows(input, 1, |x, _| long_literals(x[0], input[0]))),
        ("long_dual_issue", rows(input, 32, |x, lane| long_dual_issue(x[lane], x[lane ^ 1], lane))),
        ("high_registers", rows(input, 32, |x, lane| [high_registers(input, x[lane], lane)])),
        ("clusters", rows(input, ITEMS, clusters)),
    ]
}

fn group_permutes(x: &[u32], lane: usize, distance: usize) -> [u32; 6] {
    [
        x[lane / 8 * 8 + 3],
        x[if lane % 16 < 3 { lane } else { lane - 3 }],
        x[if lane % 4 + distance < 4 { lane + distance } else { lane }],
        x[lane ^ 5],
        x[lane / 8 * 8 + x[lane] as usize % 8],
        if lane < 16 { !x[lane] } else { x[lane - 16] },
    ]
}

fn long_integers(x: u64) -> [u32; 5] {
    let y = x.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let larger = (x as i64).max(y as i64) as u64;
    [y >> 32, x.wrapping_add(0x123_4567_89ab_cdef) >> 32, x.wrapping_sub(y) >> 32, x.min(y), larger]
        .map(|word| word as u32)
}

fn packed_floats(x: u32, factor: i32) -> [u32; 6] {
    let [a, b, c, d] = [0, 3, 6, 9].map(|shift| (x >> shift & 7) as i32);
    let (first, second) = (a * d - a, b * c - b);
    let tangent = (f64::from(x % 4096) / 512.0 - 4.0).tanh() as f32;
    [first * factor, second * factor, first, second, b.max(d), (tangent * 65536.0) as i32]
        .map(|word| word as u32)
}

fn table_lookups(input: &[u32], x: u32) -> [u32; 3] {
    let choices = u64::from(!x) << 32 | u64::from(x);
    let last_word = |bits: usize, words: &[usize]| {
        let table = words.iter().rfold(0u128, |table, &at| table << 32 | u128::from(input[at]));
        let item = |at: usize| table >> ((choices >> (4 * at)) as usize % 16 * bits) & ((1 << bits) - 1);
        ((0..16).rfold(0, |all, at| all << bits | item(at)) >> (16 * bits - 32)) as u32
    };
    [last_word(4, &[0, 2]), last_word(6, &[0, 1, 2]), last_word(8, &[0, 1, 2, 3])]
}

fn long_literals(x: u32, first: u32) -> [u32; 8] {
    let all = [
        0xfedc_ba98_7654_3210,
        u64::from(x) + 0x1_ffff_fffd,
        (f64::from(x) * (1.0 / 3.0)).to_bits(),
        u64::from(first).wrapping_mul(0x1234_5678_9abc_def1),
    ];
    std::array::from_fn(|row| (all[row / 2] >> (row % 2 * 32)) as u32)
}

fn long_dual_issue(x: u32, y: u32, lane: usize) -> [u32; 6] {
    let [a, b, c, _] = x.to_le_bytes().map(i32::from);
    let chosen = if 0x0ff0_c3a5 >> lane & 1 == 0 { x } else { y };
    // Bit 4 of a truth table stands for a first source of 1 and a second and third of 0.
    [(c - a * b) as u32, (b * c - a) as u32, chosen, y & !x, x.wrapping_sub(y), (y as i32 >> (x % 32)) as u32]
}

fn high_registers(input: &[u32], x: u32, lane: usize) -> u32 {
    let held = (0..200).map(|at| &input[4 * (lane + at % 101)..]);
    held.rfold(x, |x, words| x.wrapping_mul(words[0]).wrapping_add(words[1]) ^ (words[2] & words[3]))
}

fn clusters(x: &[u32], id: usize) -> [u32; 5] {
    let (group, item) = (id / BLOCK, id % BLOCK);
    [
        !x[id],
        !x[(id + BLOCK) % ITEMS],
        (group << 8 | (GRID - 1) << 4 | group) as u32,
        x[item],
        x[BLOCK + item],
    ]
}
