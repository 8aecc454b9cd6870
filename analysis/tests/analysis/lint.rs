//! Each case has one fault, at the line after `!`. What it needs there is taken from the manual of its architecture,
//! or where that is silent from what `llc` 22 puts in.

use isakit_analysis::lint::{self, Finding, Step, Tracker};
use isakit_analysis::{Cause, Error, Program};
use isakit_hsaco::CodeObject;
use pretty_assertions::assert_eq;

use crate::{address_of, function, kernel};

/// The findings of the last function, each with the number of its consumer there.
fn findings(file: &[u8]) -> Vec<(usize, Finding)> {
    let object = CodeObject::parse(file).unwrap();
    let program = Program::new(&object).unwrap();
    let function = program.functions().last().unwrap();
    lint::function(function)
        .unwrap()
        .into_iter()
        .map(|it| (function.position(it.consumer).unwrap(), it))
        .collect()
}

fn in_kernel(target: &str, body: &str) -> Vec<(usize, Finding)> {
    let wave = if target.ends_with("/64") { ".amdhsa_wavefront_size32 0" } else { "" };
    findings(&kernel(target.trim_end_matches("/64"), &format!("{body} | s_endpgm"), wave, ""))
}

#[track_caller]
fn expect(lint: impl Fn(&str) -> Vec<(usize, Finding)>, body: &str, rule: &str, fix: &str) {
    let found = lint(&body.replace('!', ""));
    let before = body
        .split('!')
        .next()
        .unwrap()
        .split('|')
        .filter(|line| !line.trim().is_empty() && !line.trim().ends_with(':'));
    let seen = Vec::from_iter(found.iter().map(|(at, it)| (*at, it.rule, it.fix.join(" | "), it.is_certain)));
    assert_eq!(seen, [(before.count(), rule, fix.to_owned(), true)], "{body}");
    assert_eq!(lint(&body.replace('!', &format!("{fix} |"))), [], "{body}, mended");
}

const LOAD: &str = "global_load_dword v2, v[0:1], off";
const OTHER_LOAD: &str = "global_load_dword v3, v[0:1], off";

#[test]
fn missing_waits() {
    let (vm0, lgkm0) = ("s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)");
    let dma = "s_mov_b32 m0, 0 | s_nop 0 | global_load_lds_dword v1, s[4:5]";
    for (target, body, rule, fix) in [
        (
            "gfx942",
            &*format!("{LOAD} | {OTHER_LOAD} | !v_mov_b32 v4, v2"),
            "pending-load",
            "s_waitcnt vmcnt(1)",
        ),
        ("gfx942", &format!("{LOAD} | !v_mov_b32 v2, 0"), "pending-load", vm0),
        ("gfx942", &format!("{LOAD} | !ds_read_b32 v2, v0"), "pending-load", vm0),
        // Stores count with loads on CDNA, and apart from them on RDNA.
        (
            "gfx906:xnack-",
            &format!("{LOAD} | global_store_dword v[0:1], v0, off | !v_mov_b32 v4, v2"),
            "pending-load",
            "s_waitcnt vmcnt(1)",
        ),
        (
            "gfx1030",
            &format!("{LOAD} | global_store_dword v[0:1], v0, off | !v_mov_b32 v4, v2"),
            "pending-load",
            vm0,
        ),
        // Only one path has the second load.
        (
            "gfx942",
            &format!(
                "{LOAD} | s_cbranch_scc0 a | {OTHER_LOAD} | a: | s_waitcnt vmcnt(1) | !v_mov_b32 v4, v2"
            ),
            "pending-load",
            vm0,
        ),
        ("gfx942", &format!("a: | !v_mov_b32 v4, v2 | {LOAD} | s_cbranch_scc0 a"), "pending-load", vm0),
        (
            "gfx942",
            "s_load_dword s4, s[0:1], 0 | s_load_dword s5, s[0:1], 4 | s_waitcnt lgkmcnt(1) | !s_mov_b32 s6, s4",
            "pending-load",
            lgkm0,
        ),
        ("gfx942", "s_load_dwordx2 vcc, s[0:1], 0 | !s_cbranch_vccz a | a:", "pending-load", lgkm0),
        (
            "gfx942",
            "ds_read_b32 v2, v0 | s_load_dword s4, s[0:1], 0 | s_waitcnt lgkmcnt(1) | !v_mov_b32 v4, v2",
            "pending-load",
            lgkm0,
        ),
        (
            "gfx942",
            "flat_load_dword v2, v[0:1] | flat_load_dword v3, v[0:1] | s_waitcnt vmcnt(1) | !v_mov_b32 v4, v2",
            "pending-load",
            "s_waitcnt vmcnt(0) | s_waitcnt lgkmcnt(0)",
        ),
        ("gfx1100", "global_load_d16_hi_b16 v2, v[0:1], off | !v_mov_b16 v2.l, 0", "pending-load", vm0),
        (
            "gfx1100",
            "flat_load_d16_b16 v2, v[0:1] | !flat_load_d16_hi_b16 v2, v[4:5]",
            "pending-load",
            "s_waitcnt vmcnt(0) | s_waitcnt lgkmcnt(0)",
        ),
        ("gfx1200", &format!("{LOAD} | !{LOAD}"), "pending-load", "s_wait_loadcnt 0"),
        (
            "gfx1200",
            "flat_load_b32 v2, v[0:1] | !flat_load_b32 v2, v[4:5]",
            "pending-load",
            "s_wait_loadcnt 0 | s_wait_dscnt 0",
        ),
        (
            "gfx1200",
            "image_sample v2, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D | s_wait_loadcnt 0 | !v_mov_b32 v4, v2",
            "pending-load",
            "s_wait_samplecnt 0",
        ),
        ("gfx1030", "exp mrt0 v0, v1, v2, v3 | !v_mov_b32 v1, 0", "pending-source", "s_waitcnt expcnt(0)"),
        ("gfx1250", "global_store_b32 v[0:1], v2, off | !v_mov_b32 v1, 0", "pending-source", "s_wait_xcnt 0"),
        // The load is to v258, and so is only the second move's source.
        (
            "gfx1250",
            "s_set_vgpr_msb 0x40 | ds_load_b32 v2, v0 | s_set_vgpr_msb 0 | v_mov_b32 v4, v2 | s_set_vgpr_msb 1 | !v_mov_b32 v4, v2",
            "pending-load",
            "s_wait_dscnt 0",
        ),
        ("gfx950", &format!("{dma} | !ds_read_b32 v3, v1"), "pending-lds-load", vm0),
        (
            "gfx1250",
            "global_load_async_to_lds_b32 v2, v[0:1], off | !ds_load_b32 v3, v2",
            "pending-lds-load",
            "s_wait_asynccnt 0",
        ),
        ("gfx950", &format!("{dma} | !s_barrier | s_waitcnt vmcnt(0) | ds_read_b32 v3, v1"), "barrier", vm0),
        ("gfx942", "ds_read_b32 v3, v1 | !s_barrier | ds_write_b32 v1, v0", "barrier", lgkm0),
        (
            "gfx942",
            "s_mov_b64 s[4:5], src_shared_base | flat_store_dword v[0:1], v2 | !s_barrier | flat_load_dword v3, v[0:1]",
            "barrier",
            lgkm0,
        ),
        (
            "gfx1200",
            "s_mov_b64 s[4:5], src_shared_base | flat_load_b32 v3, v[0:1] | !s_barrier_signal -1 | s_barrier_wait -1 \
             | ds_store_b32 v1, v0",
            "barrier",
            "s_wait_dscnt 0",
        ),
        (
            "gfx1200",
            "ds_store_b32 v1, v0 | !s_barrier_signal -1 | s_barrier_wait -1 | ds_load_b32 v3, v1",
            "barrier",
            "s_wait_dscnt 0",
        ),
        (
            "gfx1100",
            &format!("global_store_b32 v[0:1], v0, off | !s_barrier | {LOAD}"),
            "barrier",
            "s_waitcnt_vscnt null, 0",
        ),
        ("gfx942", &format!("{LOAD} sc1 | !buffer_inv sc1"), "acquire", vm0),
        ("gfx942", "buffer_wbl2 sc1 | !global_atomic_add v[0:1], v2, off", "release", vm0),
        // A subroutine inside the kernel is followed, there and back.
        (
            "gfx942",
            &format!(
                "s_call_b64 s[4:5], a | !v_mov_b32 v4, v2 | s_endpgm | a: | {LOAD} | s_setpc_b64 s[4:5]"
            ),
            "pending-load",
            vm0,
        ),
    ] {
        expect(|body| in_kernel(target, body), body, rule, fix);
    }
}

#[test]
fn waiting_at_the_barrier_completes_the_result_of_its_signal() {
    let (lint, signal) = (|body: &str| in_kernel("gfx1200", body), "s_barrier_signal_isfirst -1");
    expect(lint, &format!("{signal} | !s_cselect_b32 s8, 1, 0"), "pending-load", "s_wait_kmcnt 0");
    assert_eq!(lint(&format!("{signal} | s_barrier_wait -1 | s_cselect_b32 s8, 1, 0")), []);
}

#[test]
fn a_load_to_the_other_half_of_a_register_is_only_a_possible_finding() {
    let body = "global_load_d16_hi_b16 v2, v[0:1], off | global_load_d16_b16 v2, v[0:1], off";
    let found =
        Vec::from_iter(in_kernel("gfx1200", body).into_iter().map(|(_, it)| (it.rule, it.is_certain)));
    assert_eq!(found, [("pending-load", false)]);
}

#[test]
fn missing_wait_states() {
    let dpp = "v_mov_b32_dpp v3, v2 row_shr:1";
    let carry = "v_add_co_ci_u32 v1, vcc, 0, v1, vcc";
    let (wmma, nops) =
        ("v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]", ["v_nop"; 4].join(" | "));
    for (target, body, rule, fix) in [
        ("gfx900", &*format!("v_mov_b32 v2, 0 | !{dpp}"), "dpp-source", "s_nop 1"),
        (
            "gfx900",
            &format!("v_mov_b32 v2, 0 | s_cbranch_scc0 a | s_nop 7 | a: | !{dpp}"),
            "dpp-source",
            "s_nop 0",
        ),
        ("gfx906", &format!("v_cmpx_eq_u32 0, v0 | s_nop 1 | !{dpp}"), "dpp-exec", "s_nop 2"),
        (
            "gfx906",
            "s_setreg_b32 hwreg(HW_REG_MODE), s0 | !s_getreg_b32 s1, hwreg(HW_REG_MODE)",
            "hardware-register",
            "s_nop 1",
        ),
        ("gfx908", "v_readfirstlane_b32 s4, v0 | !v_readlane_b32 s5, v0, s4", "lane-select", "s_nop 3"),
        ("gfx908", "v_cmp_eq_u32 vcc, 0, v0 | !v_div_fmas_f32 v0, v1, v2, v3", "div-fmas", "s_nop 3"),
        ("gfx908", "v_cmp_eq_u32 vcc, 0, v0 | !v_mov_b32 v1, src_vccz", "zero-flag", "s_nop 4"),
        (
            "gfx90a",
            "v_readfirstlane_b32 s4, v0 | !global_load_dword v2, v0, s[4:5]",
            "memory-scalar",
            "s_nop 4",
        ),
        ("gfx90a", "s_mov_b32 m0, 0 | !s_movrels_b32 s0, s1", "m0", "s_nop 0"),
        ("gfx950", "s_mov_b32 m0, 0 | !global_load_lds_dword v1, s[4:5]", "m0", "s_nop 0"),
        ("gfx90a", "global_store_dwordx4 v[0:1], v[4:7], off | !v_mov_b32 v5, 0", "wide-store", "s_nop 0"),
        ("gfx950", "global_store_dwordx4 v[0:1], v[4:7], off | !v_mov_b32 v5, 0", "wide-store", "s_nop 1"),
        ("gfx942", "v_rcp_f32 v1, v0 | !v_mov_b32 v2, v1", "transcendental", "s_nop 0"),
        ("gfx942", "v_cmp_eq_u32 vcc, 0, v0 | !v_cndmask_b32 v1, v2, v3, vcc", "scalar-source", "s_nop 1"),
        ("gfx942", "v_mov_b32 v1, 0 | !v_readfirstlane_b32 s0, v1", "read-lane", "s_nop 0"),
        ("gfx942", "v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 | !v_mov_b32 v2, v1", "partial-result", "s_nop 0"),
        ("gfx950", "v_mov_b32 v1, 0 | !v_permlane16_swap_b32 v1, v2", "permlane-source", "s_nop 1"),
        ("gfx942", "s_load_dword s4, s[0:1], 0 | !s_load_dword s0, s[2:3], 0", "replay", "s_nop 0"),
        (
            "gfx942",
            "v_dot2_f32_f16 v0, v1, v2, v0 | v_dot2_f32_f16 v0, v1, v2, v0 | !v_mov_b32 v1, v0",
            "dot-result",
            "s_nop 2",
        ),
        (
            "gfx908",
            "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15] | !v_accvgpr_read_b32 v0, a3",
            "matrix-result",
            "s_nop 15 | s_nop 1",
        ),
        ("gfx908", "v_accvgpr_write_b32 a0, v0 | !v_accvgpr_read_b32 v1, a0", "accumulator", "s_nop 2"),
        (
            "gfx90a",
            "v_mfma_f32_16x16x16f16 v[4:7], v[0:1], v[2:3], 0 | !v_mov_b32 v0, v4",
            "matrix-result",
            "s_nop 10",
        ),
        (
            "gfx942",
            "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0 | !v_mov_b32 v0, v4",
            "matrix-result",
            "s_nop 6",
        ),
        (
            "gfx950",
            "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0 | !v_mov_b32 v0, v4",
            "matrix-result",
            "s_nop 7",
        ),
        (
            "gfx950",
            "v_mfma_f32_16x16x4_f32 v[4:7], v2, v2, 0 | !v_add_f32 v8, 1.0, v4",
            "matrix-result",
            "s_nop 9",
        ),
        (
            "gfx950",
            "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[4:11], 0 | !v_mov_b32 v4, v0",
            "matrix-result",
            "s_nop 11",
        ),
        (
            "gfx950",
            "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[4:7], 0 cbsz:4 blgp:4 | !v_mov_b32 v4, v0",
            "matrix-result",
            "s_nop 7",
        ),
        (
            "gfx942",
            "v_mfma_f64_4x4x4_4b_f64 v[4:5], v[0:1], v[2:3], 0 | !ds_write_b32 v0, v4",
            "matrix-result",
            "s_nop 8",
        ),
        (
            "gfx942",
            "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0 | !v_mfma_f32_16x16x16_f16 v[6:9], v[0:1], v[2:3], v[6:9]",
            "matrix-addend",
            "s_nop 4",
        ),
        (
            "gfx942",
            "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[8:11] | !v_mov_b32 v9, 0",
            "addend-overwrite",
            "s_nop 2",
        ),
        (
            "gfx942",
            "v_mov_b32 v0, 0 | !v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0",
            "matrix-source",
            "s_nop 1",
        ),
        (
            "gfx1010",
            "global_load_dword v2, v0, s[4:5] | !s_mov_b32 s4, 0",
            "memory-source",
            "s_waitcnt_depctr 0xffe3",
        ),
        (
            "gfx1010",
            "s_load_dword s4, s[0:1], 0 | !v_readfirstlane_b32 s0, v0",
            "scalar-load-source",
            "s_mov_b32 null, 0",
        ),
        (
            "gfx1010",
            &format!("ds_write_b32 v0, v0 | s_branch a | a: | !{LOAD}"),
            "memory-across-branch",
            "s_waitcnt_vscnt null, 0",
        ),
        (
            "gfx1100",
            "v_rcp_f32 v1, v0 | v_nop | s_nop 7 | !v_mov_b32 v2, v1",
            "transcendental",
            "s_waitcnt_depctr 0xfff",
        ),
        (
            "gfx1100/64",
            "v_cndmask_b32 v0, 0, 1, s[2:3] | s_mov_b64 s[2:3], 0 | !s_mov_b32 s4, s2",
            "mask-overwrite",
            "s_waitcnt_depctr 0xfffe",
        ),
        (
            "gfx1100/64",
            "v_cndmask_b32 v0, 0, 1, s[2:3] | v_mov_b32 v5, s9 | s_mov_b64 s[2:3], 0 | !s_mov_b32 s4, s2",
            "mask-overwrite",
            "s_waitcnt_depctr 0xfffe",
        ),
        (
            "gfx1150/64",
            "v_cndmask_b32 v0, 0, 1, s[2:3] | v_cmp_eq_u32 s[2:3], 0, v0 | !v_mov_b32 v1, s3",
            "mask-overwrite",
            "s_waitcnt_depctr 0xf1ff",
        ),
        // The first instruction's own read of the mask counts for the second's write, and not for its own.
        (
            "gfx1100/64",
            &format!("{carry} | {carry} | !v_mov_b32 v2, vcc_lo"),
            "mask-overwrite",
            "s_waitcnt_depctr 0xfffd",
        ),
        (
            "gfx1150",
            "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7] | s_nop 7 | !v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]",
            "matrix-factor",
            "v_nop",
        ),
        (
            "gfx1200",
            "v_mov_b32 v0, s1 | s_mov_b32 s0, 0x42 | !s_mov_b32 s2, s0",
            "scalar-result",
            "s_wait_alu 0xfffe",
        ),
        (
            "gfx1200",
            "v_mov_b32 v0, s1 | v_readfirstlane_b32 s0, v0 | !v_mov_b32 v1, s0",
            "scalar-result",
            "s_wait_alu 0xf1ff",
        ),
        (
            "gfx1100",
            "v_sqrt_f16 v1.h, v1.l | !v_mul_f16 v2.l, v1.h, v1.l",
            "transcendental",
            "s_waitcnt_depctr 0xfff",
        ),
        ("gfx1250", "v_rcp_f32 v1, v0 | !v_mov_b32 v0, 0", "transcendental", "v_nop"),
        ("gfx1250", &format!("{wmma} | !v_mov_b32 v30, v0"), "matrix-result", &nops),
    ] {
        expect(|body| in_kernel(target, body), body, rule, fix);
    }
}

#[test]
fn correct_code_has_no_finding() {
    let mfma = "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]";
    for (target, body) in [
        ("gfx1100", &*format!("{LOAD} | {LOAD}")),
        ("gfx1100", "v_sqrt_f16 v1.h, v1.l | v_mul_f16 v2.l, v1.l, v1.l"),
        ("gfx1030", "global_load_short_d16 v2, v[0:1], off | global_load_short_d16_hi v2, v[0:1], off"),
        ("gfx1100", "global_load_d16_b16 v2, v[0:1], off | global_load_d16_hi_b16 v2, v[0:1], off"),
        ("gfx1100/64", "v_cndmask_b32 v0, 0, 1, vcc | v_cmp_eq_u32 vcc, 0, v0 | s_mov_b64 s[0:1], vcc"),
        ("gfx942", &format!("{mfma} | {mfma}")),
        ("gfx942", "v_rcp_f32 v1, v0 | v_rcp_f32 v2, v1"),
        ("gfx90a", "v_rcp_f32 v1, v0 | v_mov_b32 v2, v1"),
        ("gfx1150", "v_rcp_f32 v1, v0 | v_mov_b32 v2, v1"),
        ("gfx1200", "s_mov_b32 s0, 0x42 | s_mov_b32 s2, s0"),
        ("gfx942:xnack-", "s_load_dword s4, s[0:1], 0 | s_load_dword s0, s[2:3], 0"),
        ("gfx942", "ds_read_b32 v3, v1 | s_barrier | ds_read_b32 v4, v1"),
        ("gfx942", "flat_store_dword v[0:1], v2 | s_barrier | flat_load_dword v3, v[0:1]"),
        ("gfx942", &format!("global_store_dword v[0:1], v0, off | s_barrier | {LOAD}")),
        ("gfx942", &format!("s_branch a | {LOAD} | a: | v_mov_b32 v4, v2")),
    ] {
        assert_eq!(in_kernel(target, body), [], "{body}");
    }
}

#[test]
fn a_full_counter_completes_the_oldest() {
    for (load, other, limit) in [(LOAD, OTHER_LOAD, 63), ("ds_read_b32 v2, v0", "ds_read_b32 v3, v0", 15)] {
        let count = |younger| {
            in_kernel("gfx950", &format!("{load} | .rept {younger} | {other} | .endr | v_mov_b32 v4, v2"))
                .len()
        };
        assert_eq!([count(limit - 1), count(limit)], [1, 0]);
    }
}

#[test]
fn a_second_buffer_in_flight_is_not_certain() {
    let load = "global_load_lds_dword v1, s[4:5]";
    let found = in_kernel("gfx950", &format!("{load} | {load} | s_waitcnt vmcnt(1) | ds_read_b32 v3, v1"));
    assert_eq!(
        Vec::from_iter(found.iter().map(|(_, it)| (it.rule, it.is_certain))),
        [("pending-lds-load", false)]
    );
}

#[test]
fn functions_follow_the_calling_convention() {
    let call = format!("{LOAD} | {} | s_swappc_b64 s[30:31], s[4:5] | v_mov_b32 v4, v2", address_of("f"));
    let in_function =
        |body: &str| findings(&kernel("gfx90a", &format!("{call} | s_endpgm"), "", &function("f", body)));
    let (entry, leave) = ("s_waitcnt vmcnt(0) lgkmcnt(0)", "s_setpc_b64 s[30:31]");
    let body = format!("s_waitcnt lgkmcnt(0) | !v_mov_b32 v0, v2 | {leave}");
    expect(in_function, &body, "function-entry", "s_waitcnt vmcnt(0)");
    expect(in_function, &format!("{entry} | {LOAD} | !{leave}"), "return", "s_waitcnt vmcnt(0)");
    let stores = in_function(&format!("{entry} | global_store_dword v[0:1], v0, off | {leave}"));
    assert_eq!(Vec::from_iter(stores.iter().map(|(_, it)| (it.rule, it.is_certain))), [("return", false)]);
    assert_eq!(in_kernel("gfx90a", &call.replace("f@", "k@")), []);
}

/// The rule and the fix of each finding in a kernel that calls `f`, and the functions of its two instructions.
fn across_calls(before: &str, callee: &str, after: &str, rest: &str) -> Vec<String> {
    let body = format!("{} | {before} | s_swappc_b64 s[30:31], s[4:5] | {after} | s_endpgm", address_of("f"));
    let file = kernel("gfx90a", &body, "", &format!("{} | {rest}", function("f", callee)));
    let object = CodeObject::parse(&file).unwrap();
    let program = Program::new(&object).unwrap();
    let calls = lint::Calls::new(&program);
    let name = |address| program.function_at(address).unwrap().name().unwrap();
    let show = |it: Finding| {
        format!(
            "{} from {} to {}: {}",
            it.rule,
            name(it.producer.unwrap()),
            name(it.consumer),
            it.fix.concat()
        )
    };
    program.functions().iter().flat_map(|function| calls.findings(function).unwrap()).map(show).collect()
}

#[test]
fn hazards_hold_across_calls_and_returns() {
    // The manual asks for 5 wait states between these two. Every instruction in between is one.
    let (write, read) = ("v_readfirstlane_b32 s8, v0", "global_store_dword v0, v0, s[8:9]");
    let (wait, leave) = ("s_waitcnt vmcnt(0) lgkmcnt(0) expcnt(0)", "s_setpc_b64 s[30:31]");
    let reader = format!("{wait} | {read} | {wait} | {leave}");
    assert_eq!(across_calls(write, &reader, "", ""), ["memory-scalar from k to f: s_nop 2"]);
    assert_eq!(across_calls(&format!("{write} | s_nop 2"), &reader, "", ""), [""; 0]);

    let writer = format!("{wait} | {write} | {leave}");
    assert_eq!(across_calls("", &writer, read, ""), ["memory-scalar from f to k: s_nop 3"]);
    assert_eq!(across_calls("", &writer, &format!("s_nop 3 | {read}"), ""), [""; 0]);

    // After a tail call, the third function returns to the kernel.
    let forward = format!("{wait} | {} | s_setpc_b64 s[4:5]", address_of("g"));
    assert_eq!(
        across_calls("", &forward, read, &function("g", &writer)),
        ["memory-scalar from g to k: s_nop 3"]
    );

    // This hazard outlasts the whole call, which has 3 wait states.
    let empty = format!("{wait} | {leave}");
    assert_eq!(across_calls(write, &empty, read, ""), ["memory-scalar from k to k: s_nop 1"]);
    assert_eq!(across_calls(write, &format!("{wait} | s_nop 1 | {leave}"), read, ""), [""; 0]);
}

#[test]
fn what_does_not_decode_is_an_error() {
    let file = kernel("gfx942", "s_nop 0 | .long 0xffffffff | s_endpgm", "", "");
    let object = CodeObject::parse(&file).unwrap();
    let error = lint::function(&Program::new(&object).unwrap().functions()[0]).unwrap_err();
    assert!(
        matches!(&error, Error::At { cause: Cause::Undecodable, place, .. } if place.ends_with("<k+0x4>")),
        "{error}"
    );
}

#[test]
fn a_tracker_sees_only_the_path_that_it_is_fed() {
    let file = kernel(
        "gfx942",
        &format!("{LOAD} | s_cbranch_scc0 a | s_waitcnt vmcnt(0) | a: v_mov_b32 v4, v2"),
        "",
        "",
    );
    let object = CodeObject::parse(&file).unwrap();
    let program = Program::new(&object).unwrap();
    let (rules, code) = (program.functions()[0].rules(), program.functions()[0].instructions());
    let along = |path: &[usize]| {
        let (mut tracker, mut found) = (Tracker::new(false), Vec::new());
        path.iter().for_each(|&at| tracker.advance(rules, &Step::new(rules, &code[at]), &mut found));
        Vec::from_iter(found.iter().map(|it| (it.producer, it.consumer)))
    };
    assert_eq!(along(&[0, 1, 2, 3]), []);
    assert_eq!(along(&[0, 1, 3]), [(Some(code[0].address), code[3].address)]);
}
