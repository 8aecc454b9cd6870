//! Transposed loads, asynchronous transfers and tensors.

use super::{Case, Registers};

/// Where the parts of a tensor case's buffer start, in words: the descriptor, the image of LDS, and the tensor.
const IMAGE: usize = 32;
const TENSOR: usize = IMAGE + 512;

fn noise(words: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..words).map(|_| rng.u32(..)).collect()
}

#[test]
fn a_transposed_load_takes_its_rows_from_the_lanes_in_the_manual() {
    // For each group of result lanes, the lanes that load its elements, in order.
    let cases: [(usize, usize, &[&[usize]]); 4] = [
        (
            16,
            4,
            &[
                &[0, 1, 2, 3, 4, 5, 6, 7],
                &[8, 9, 10, 11, 12, 13, 14, 15],
                &[16, 17, 18, 19, 20, 21, 22, 23],
                &[24, 25, 26, 27, 28, 29, 30, 31],
            ],
        ),
        (
            8,
            2,
            &[
                &[0, 1, 2, 3, 8, 9, 10, 11],
                &[4, 5, 6, 7, 12, 13, 14, 15],
                &[16, 17, 18, 19, 24, 25, 26, 27],
                &[20, 21, 22, 23, 28, 29, 30, 31],
            ],
        ),
        (
            6,
            3,
            &[
                &[0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27],
                &[4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31],
            ],
        ),
        (
            4,
            2,
            &[
                &[0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23],
                &[8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 28, 29, 30, 31],
            ],
        ),
    ];
    for (bits, words, groups) in cases {
        let (name, span) = (format!("load_tr{bits}_b{}", 32 * words), groups[0].len());
        let code = format!(
            "v_lshlrev_b32 v2, 4, v0; global_load_b128 v[32:35], v2, s[20:21]; s_wait_loadcnt 0; ds_store_b128 v2, v[32:35];\
             global_{name} v[36:{}], v2, s[20:21]; s_mov_b32 exec_lo, 1; ds_{name} v[40:{}], v2; s_mov_b32 exec_lo, -1",
            35 + words,
            39 + words
        );
        let after = Registers(Case::on_registers(12, &code).run(&noise(12 * 32)).unwrap());
        for lane in 0..32 {
            for (item, &source) in groups[lane / span].iter().enumerate() {
                let expected = after.get(32, source, (lane % span, bits));
                assert_eq!(
                    [36, 40].map(|first| after.get(first, lane, (item, bits))),
                    [expected; 2],
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn an_asynchronous_transfer_adds_its_offset_at_both_ends() {
    for (unit, bytes) in [("global", 1), ("cluster", 4), ("global", 8), ("cluster", 16)] {
        // The lanes' values lie in LDS in reverse.
        let case = Case::new(&format!(
            "s_mov_b32 m0, 0; v_mul_u32_u24 v2, {bytes}, v0; v_sub_nc_u32 v3, {}, v2;\
             {unit}_load_async_to_lds_b{bits} v3, v2, s[20:21] offset:16; s_wait_asynccnt 0;\
             v_add_nc_u32 v3, 1024, v2; v_add_nc_u32 v4, 8, v2;\
             global_store_async_from_lds_b{bits} v3, v4, s[20:21] offset:8; s_wait_asynccnt 0",
            31 * bytes,
            bits = 8 * bytes
        ));
        let (before, mut expected) = (noise(512), noise(512));
        let (from, to): (&[u8], &mut [u8]) =
            (bytemuck::cast_slice(&before), bytemuck::cast_slice_mut(&mut expected));
        for lane in 0..32 {
            to[1032 + lane * bytes..][..bytes].copy_from_slice(&from[16 + (31 - lane) * bytes..][..bytes]);
        }
        assert_eq!(case.run(&before).unwrap(), expected, "{bytes}");
        assert_eq!(case.findings(&before), [""; 0]);
    }
}

#[test]
fn an_address_beyond_any_lds_masks_a_lane() {
    // As in Triton's code, the odd lanes load nothing from far outside the buffer, and store a 7 instead.
    let masked = |address: &str| {
        Case::new(&format!(
            "v_and_b32 v2, 1, v0; v_cmp_eq_u32 vcc_lo, 0, v2; v_lshl_or_b32 v5, v2, 20, v1; v_mov_b32 v6, 7;\
             v_cndmask_b32 v3, 0x7fffffff, v1, vcc_lo; v_cndmask_b32 v4, v1, {address}, vcc_lo;\
             global_load_async_to_lds_b32 v3, v5, s[20:21]; ds_store_b32 v4, v6; s_wait_asynccnt 0;\
             ds_load_b32 v7, v1; s_wait_dscnt 0; global_store_b32 v1, v7, s[20:21]"
        ))
    };
    let before = noise(32);
    let expected = Vec::from_iter((0..32).map(|lane| if lane % 2 == 0 { before[lane] } else { 7 }));
    assert_eq!(masked("0x7fffffff").run(&before).unwrap(), expected);
    assert_eq!(masked("0x7fffffff").findings(&before), [""; 0]);
    assert!(masked("-4").findings(&before).iter().any(|finding| finding.starts_with("out of bounds")));
}

#[test]
fn a_barrier_in_lds_changes_its_phase_when_all_have_arrived() {
    // It waits for 40 arrivals, and gets 32 and then 32 more.
    let code = "v_mov_b32 v2, 39; v_mov_b32 v3, 39; v_mov_b32 v4, 0; ds_store_b64 v4, v[2:3] offset:8;\
        ds_atomic_async_barrier_arrive_b64 v4 offset:8; s_wait_asynccnt 0; v_mov_b32 v2, 1; v_mov_b32 v3, 0;\
        ds_atomic_barrier_arrive_rtn_b64 v[32:33], v4, v[2:3] offset:8";
    let after = Case::on_registers(2, code).run(&[0; 64]).unwrap();
    let expected = (0..32).map(|lane| if lane < 8 { 7 - lane } else { 7 << 29 | (47 - lane) });
    assert_eq!(after, Vec::from_iter(expected.chain([39; 32])));
}

/// A tensor's descriptor. Each field is a group, a lowest bit and a value.
fn descriptor(fields: &[(usize, usize, u64)]) -> Vec<u32> {
    let mut words = vec![0; IMAGE];
    for &(group, low, value) in [(0, 0, 1), (0, 126, 2)].iter().chain(fields) {
        for bit in
            (0..48).filter(|bit| value >> bit & 1 != 0).map(|bit| 32 * [0, 4, 12, 16][group] + low + bit)
        {
            words[bit / 32] |= 1 << (bit % 32);
        }
    }
    words
}

/// Fills LDS from the image, runs the instruction with EXEC empty, and copies LDS back.
fn tensor_case(instruction: &str) -> Case {
    let each =
        |line: &str| String::from_iter((0..16).map(|row| line.replace("AT", &(128 * row).to_string())));
    Case::new(&format!(
        "s_load_b512 s[24:39], s[20:21], 0; s_load_b128 s[40:43], s[20:21], 64; s_wait_kmcnt 0; s_wait_xcnt 0;\
         v_add_nc_u32 v2, {}, v1; {} s_wait_asynccnt 0;\
         s_add_co_u32 s26, s20, {}; s_add_co_ci_u32 s27, s21, s27; s_mov_b32 exec_lo, 0;\
         {instruction}; s_wait_tensorcnt 0; s_mov_b32 exec_lo, -1; {} s_wait_asynccnt 0",
        4 * IMAGE,
        each("global_load_async_to_lds_b32 v1, v2, s[20:21] offset:AT;"),
        4 * TENSOR,
        each("global_store_async_from_lds_b32 v2, v1, s[20:21] offset:AT;"),
    ))
}

const GROUPS: &str = "s[24:27], s[28:35], s[36:39], s[40:43]";

/// Each item of `elements` is for one element of `size` bytes: its byte offset in LDS, and its index in the
/// tensor if it is within bounds.
#[track_caller]
fn check_tensor(
    is_store: bool,
    groups: &str,
    fields: &[(usize, usize, u64)],
    size: usize,
    elements: &[(usize, Option<usize>)],
) {
    let before = [descriptor(fields), noise(2048)].concat();
    let mut expected = before.clone();
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut expected);
    for &(in_lds, index) in elements {
        let (image, element) = (4 * IMAGE + in_lds, index.map(|index| 4 * TENSOR + index * size));
        match (element, is_store) {
            (Some(element), true) => bytes.copy_within(image..image + size, element),
            (Some(element), false) => bytes.copy_within(element..element + size, image),
            (None, true) => {}
            (None, false) => bytes[image..][..size].fill(0),
        }
    }
    let case =
        tensor_case(&format!("tensor_{} {groups}", if is_store { "store_from_lds" } else { "load_to_lds" }));
    assert!(case.run(&before).unwrap() == expected, "{fields:?}");
    assert_eq!(case.findings(&before), [""; 0]);
}

#[test]
fn a_tile_is_cut_at_the_tensors_edges_and_only_a_load_is_padded() {
    // 24 by 6 halves from a tensor of 21 by 4 with a stride of 50, to byte 16, with 3 dwords after each 8.
    let fields = [
        (0, 32, 16),
        (1, 16, 1),
        (1, 48, 21),
        (1, 80, 4),
        (1, 112, 24),
        (1, 128, 6),
        (1, 160, 50),
        (1, 20, 1),
        (1, 22, 2),
        (1, 25, 2),
    ];
    for is_store in [false, true] {
        let element = |at: usize| {
            let (x, y, gaps) = (at % 24, at / 24, if is_store { 0 } else { at / 16 * 12 });
            (16 + 2 * at + gaps, (x < 21 && y < 4).then_some(x + 50 * y))
        };
        check_tensor(is_store, "s[24:27], s[28:35]", &fields, 2, &Vec::from_iter((0..144).map(element)));
    }
}

#[test]
fn a_tensor_has_up_to_five_dimensions() {
    let tile = [(1, 112, 3), (1, 128, 2), (1, 144, 3), (2, 112, 2), (3, 80, 3)];
    let extents = [(1, 48, 9), (1, 80, 9), (2, 0, 2), (2, 32, 9), (3, 48, 2)];
    let fields =
        [&tile[..], &extents, &[(1, 16, 3), (1, 160, 4), (1, 208, 10), (2, 64, 40), (3, 0, 100)]].concat();
    let element = |at: usize| {
        let [x, y, z, w, v] = [at % 3, at / 3 % 2, at / 6 % 3, at / 18 % 2, at / 36];
        (8 * at, (z < 2 && v < 2).then_some(x + 4 * y + 10 * z + 40 * w + 100 * v))
    };
    for is_store in [false, true] {
        check_tensor(is_store, GROUPS, &fields, 8, &Vec::from_iter((0..108).map(element)));
    }
}

#[test]
fn rows_can_be_listed_or_repeated() {
    let (rows, matrix) = ([7, 2, 9, 0, 11, 30], [(1, 48, 99), (1, 80, 20), (1, 112, 7), (1, 160, 13)]);
    for (bits, is_store) in [(16, false), (32, false), (16, true)] {
        let listed = rows.iter().enumerate().map(|(at, &row)| (2, at * bits, row as u64));
        let fields =
            matrix.into_iter().chain([(0, 31, 1), (0, 30, u64::from(bits == 32)), (1, 128, 6)]).chain(listed);
        let element = |at: usize| (at, (rows[at / 7] < 20).then_some(at % 7 + 13 * rows[at / 7]));
        check_tensor(is_store, GROUPS, &Vec::from_iter(fields), 1, &Vec::from_iter((0..42).map(element)));
    }
    // Three iterations of two rows each. Each iteration moves 20 bytes in LDS and 52 in memory.
    let fields = [&matrix[..], &[(1, 128, 2), (1, 19, 1), (2, 32, 20), (2, 64, 52), (2, 112, 2)]].concat();
    let element = |at: usize| (at / 14 * 20 + at % 14, Some(at / 14 * 52 + at / 7 % 2 * 13 + at % 7));
    check_tensor(false, GROUPS, &fields, 1, &Vec::from_iter((0..42).map(element)));
}

#[test]
fn a_tensor_can_arrive_at_a_barrier_and_a_wild_one_is_a_fault() {
    let case = tensor_case(&format!("tensor_load_to_lds {GROUPS}"));
    let buffer = |fields: &[(usize, usize, u64)]| [descriptor(fields), vec![5; 1024]].concat();
    let after = case.run(&buffer(&[(1, 18, 1), (1, 32, 3), (1, 48, 1), (1, 112, 1)])).unwrap();
    assert_eq!(after[IMAGE + 5..][..3], [5, 4, 5]);
    case.fails(&buffer(&[(1, 48, 8), (1, 80, 2), (1, 112, 8), (1, 128, 2), (1, 160, 2048)]), "past its end");
    case.fails(&buffer(&[(1, 112, 0xffff), (1, 128, 0xffff)]), "far more than LDS holds");
    case.fails(&buffer(&[(0, 30, 3), (1, 112, 4), (1, 128, 9)]), "room to list only 8");
}
