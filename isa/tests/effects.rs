//! The effects of instructions, as the manuals give them.

use isakit_isa::amd::{self, Flow, Instruction, InstructionClass, Property, Role, Use, Value, text};
use pretty_assertions::assert_eq;

fn parse(processor: &str, line: &str) -> Instruction {
    let processor = amd::processor(processor).unwrap();
    let parsed = text::parse_for(processor, processor.architecture().wave_sizes()[0], line, &|_| None);
    parsed.unwrap_or_else(|error| panic!("{line}: {error}")).instruction
}

/// Each row is a processor, an instruction, and what `describe` must say of it.
#[track_caller]
fn check(rows: &str, describe: impl Fn(&Instruction) -> String) {
    let (mut found, mut expected) = (Vec::new(), Vec::new());
    for row in rows.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (source, wanted) = row.split_once(" =>").unwrap();
        let (processor, line) = source.split_once(' ').unwrap();
        found.push(format!("{source} => {}", describe(&parse(processor, line)).trim()));
        expected.push(format!("{source} => {}", wanted.trim()));
    }
    assert_eq!(found, expected);
}

/// The reads, `->`, and the writes, without the mask and MODE. After a name come its bytes unless they are all,
/// `?` for a conditional write, `+` for an indexed use, and `~` for what is only kept.
fn uses(instruction: &Instruction) -> String {
    let names = |one: Use| {
        let marks = [(one.is_conditional, "?"), (one.is_indexed, "+"), (one.role == Role::Kept, "~")];
        let mut suffix = if one.bytes == Use::WHOLE { String::new() } else { format!("/{:04b}", one.bytes) };
        suffix.extend(marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)));
        match one.value {
            Value::Register(range) => Vec::from_iter(
                range.singles().map(|it| format!("{}{suffix}", instruction.architecture().register_name(it))),
            ),
            Value::Special(special) if special.name() == "mode" => Vec::new(),
            Value::Special(special) => vec![format!("{}{suffix}", special.name())],
            other => panic!("{other:?}"),
        }
    };
    let side = |is_write| {
        let uses = instruction.uses().filter(|one| one.is_write == is_write && one.role != Role::Mask);
        Vec::from_iter(uses.flat_map(names)).join(" ")
    };
    format!("{} -> {}", side(false), side(true))
}

#[test]
fn scattered_addresses_and_exports() {
    let rows = "
        gfx1030 image_sample v[2:3], [v4, v0], s[0:7], s[8:11] dmask:0x3 dim:SQ_RSRC_IMG_2D => v4 v0 s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 -> v2 v3
        gfx1100 image_sample_d v2, [v9, v7, v5, v3, v[20:21]], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D => v9 v7 v5 v3 v20 v21 s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 -> v2
        gfx1200 image_load v[2:3], [v8, v6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D tfe => v2~ v3~ v8 v6 s0 s1 s2 s3 s4 s5 s6 s7 -> v2? v3?
        gfx1200 image_bvh_intersect_ray v[0:3], [v9, v7, v[10:12], v[20:22]], s[0:3] a16 => v9 v7 v10 v11 v12 v20 v21 v22 s0 s1 s2 s3 -> v0 v1 v2 v3
        gfx1030 image_atomic_cmpswap v[2:3], v4, s[0:7] dmask:0x3 dim:SQ_RSRC_IMG_1D glc => v2 v3 v4 s0 s1 s2 s3 s4 s5 s6 s7 -> v2
        gfx1030 exp mrt0 v1, off, v3, off => v1 v3 ->
        gfx1100 exp pos0 v1, off, off, off row_en => v1 m0 ->";
    check(rows, uses);
}

#[test]
fn partial_writes() {
    let rows = "
        gfx942 v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 => v1/1101~ v2/1100 -> v1/0010
        gfx942 v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:DWORD => v2 -> v1
        gfx942 v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf => v1~ v2 -> v1?
        gfx942 v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1 => v2 -> v1
        gfx942 v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0x3 bank_mask:0xf bound_ctrl:1 => v1~ v2 -> v1?
        gfx1100 v_mov_b32_dpp v1, v2 row_ror:1 row_mask:0xf bank_mask:0xf fi:1 => v2 -> v1
        gfx942 v_add_f16 v1, v2, v3 => v2/0011 v3/0011 -> v1
        gfx942 v_fma_f16 v1, v2, v3, v4 op_sel:[1,0,0,1] => v1/0011~ v2/1100 v3/0011 v4/0011 -> v1/1100
        gfx1030 v_add_f16 v1, v2, v3 => v1/1100~ v2/0011 v3/0011 -> v1/0011
        gfx1100 v_add_f16 v1.h, v2.l, v3.h => v1/0011~ v2/0011 v3/1100 -> v1/1100
        gfx1200 v_cvt_sr_fp8_f32 v1, v2, v3 byte_sel:2 => v1/1011~ v2 v3 -> v1/0100
        gfx1100 ds_load_u16_d16_hi v1, v2 => v1/0011~ v2 -> v1/1100
        gfx942 ds_read_u16_d16_hi v1, v2 => v1~ v2 -> v1?
        gfx1100 v_writelane_b32 v1, s2, 3 => v1~ s2 -> v1?
        gfx1100 s_cmov_b32 s1, s2 => s1~ s2 scc -> s1?
        gfx1100 buffer_atomic_cmpswap_b32 v[2:3], off, s[4:7], 0 glc => v2 v3 s4 s5 s6 s7 -> v2
        gfx1100 buffer_atomic_cmpswap_b32 v[2:3], off, s[4:7], 0 => v2 v3 s4 s5 s6 s7 ->
        gfx1100 v_movreld_b32 v1, v2 => v1+~ v2 m0 -> v1?+
        gfx942 s_movrels_b32 s1, s2 => s2+ m0 -> s1";
    check(rows, uses);
}

#[test]
fn registers_that_are_not_named() {
    let rows = "
        gfx942 global_load_dword v1, v[2:3], off => v2 v3 -> v1
        gfx90a global_load_dword v1, v[2:3], off => v2 v3 -> v1
        gfx90a global_load_dword v[2:3], off lds => v2 v3 m0 ->
        gfx942 global_load_lds_dword v[2:3], off => v2 v3 m0 ->
        gfx942 buffer_load_dword off, s[4:7], 0 lds => s4 s5 s6 s7 m0 ->
        gfx942 ds_read_b32 v1, v2 => v2 -> v1
        gfx1030 ds_read_b32 v1, v2 gds => v2 m0 -> v1
        gfx1030 ds_append v1 => exec_lo m0 -> v1
        gfx1030 ds_gws_init v1 gds => v1 m0 ->
        gfx1030 v_mov_b32 v1, src_lds_direct => lds_direct m0 -> v1
        gfx942 s_mov_b32 s1, src_vccz => vccz vcc_lo vcc_hi -> s1
        gfx1100 ds_bvh_stack_rtn_b32 v1, v2, v3, v[4:7] => v2 v3 v4 v5 v6 v7 -> v1 v2
        gfx1200 s_barrier_leave => -> scc
        gfx1200 s_barrier_init 1 => m0 ->";
    check(rows, uses);
    let m0 = Value::Register(amd::architecture("rdna4").unwrap().register("m0").unwrap());
    assert!(parse("gfx1200", "global_store_block v[0:1], v[2:33], off").reads().any(|value| value == m0));
}

#[test]
fn a_compare_that_writes_only_exec_ignores_its_result_field() {
    let mut compare = parse("gfx1030", "v_cmpx_gt_u64_e64 s[2:3], v[10:11]");
    compare.set_field("VDST", 0).unwrap();
    assert_eq!(uses(&compare), "s2 s3 v10 v11 -> exec_lo");
}

#[test]
fn memory_accesses() {
    let rows = "
        gfx1100 global_load_b96 v[1:3], v[4:5], off offset:-8 => global load 12 -8
        gfx1030 global_store_byte_d16_hi v[4:5], v1, off offset:-2048 => global store 1 -2048
        gfx942 flat_atomic_cmpswap_x2 v[0:1], v[4:7] offset:4095 => flat atomic 8 4095
        gfx1200 scratch_store_b16 off, v1, s2 offset:-8388608 => scratch store 2 -8388608
        gfx1100 buffer_load_format_xyz v[1:3], off, s[4:7], 0 offset:4095 => buffer load 12 4095
        gfx942 s_load_dwordx16 s[16:31], s[0:1], -4 => scalar load 64 -4
        gfx942 s_load_dword s4, s[0:1], s7 => scalar load 4 0
        gfx1100 s_buffer_load_b64 s[4:5], s[0:3], 0x10 => scalar_buffer load 8 16
        gfx942 ds_read2st64_b64 v[0:3], v4 offset0:1 offset1:3 => lds load 8 512, lds load 8 1536
        gfx1100 ds_store_2addr_b32 v0, v1, v2 offset0:2 offset1:5 gds => gds store 4 8, gds store 4 20
        gfx1100 ds_add_rtn_u64 v[0:1], v2, v[3:4] offset:65535 => lds atomic 8 65535
        gfx950 ds_read_b64_tr_b8 v[0:1], v2 => lds load 8 0
        gfx950 global_load_lds_dwordx4 v[2:3], off offset:16 => global load 16 16, lds store 16 16
        gfx1250 global_store_async_from_lds_b8 v[2:3], v1, off => global store 1 0, lds load 1 0
        gfx1100 ds_bpermute_b32 v0, v1, v2 =>
        gfx1200 global_inv =>";
    check(rows, |it| {
        let all = it
            .memory()
            .map(|it| format!("{} {} {} {}", it.space.name(), it.access.name(), it.bytes, it.offset));
        Vec::from_iter(all).join(", ")
    });
}

#[test]
fn counters() {
    // `!` marks an operation that is not in order, and `<` a counter that guards its sources.
    let rows = "
        gfx942 global_store_dword v[0:1], v2, off => vmcnt
        gfx942 flat_load_dword v0, v[0:1] => vmcnt! lgkmcnt!
        gfx1030 global_atomic_add v[0:1], v2, off => vscnt
        gfx1030 global_atomic_add v3, v[0:1], v2, off glc => vmcnt
        gfx1030 s_load_dword s0, s[0:1], 0 => lgkmcnt!
        gfx1030 ds_swizzle_b32 v0, v1 => lgkmcnt
        gfx1030 ds_write_b32 v0, v1 gds => lgkmcnt! expcnt!<
        gfx1100 exp mrt0 v1, off, v3, off => expcnt!<
        gfx1200 flat_store_b32 v[0:1], v2 => storecnt dscnt
        gfx1200 image_sample v2, v4, s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_1D => samplecnt
        gfx1200 s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL) => kmcnt!
        gfx1250 global_load_async_to_lds_b32 v1, v[2:3], off => asynccnt
        gfx1250 tensor_load_to_lds s[0:3], s[4:11] => tensorcnt
        gfx942 s_waitcnt vmcnt(48) lgkmcnt(3) => vmcnt=48 lgkmcnt=3
        gfx1030 s_waitcnt lgkmcnt(40) => lgkmcnt=40
        gfx1100 s_waitcnt vmcnt(33) expcnt(0) => vmcnt=33 expcnt=0
        gfx1030 s_waitcnt_vscnt null, 0x2 => vscnt=2
        gfx1030 s_waitcnt_vscnt s4, 0x2 =>
        gfx1200 s_wait_storecnt_dscnt 0x102 => storecnt=1 dscnt=2
        gfx1200 s_wait_kmcnt 0x0 => kmcnt=0
        gfx1250 s_wait_tensorcnt 0x5 => tensorcnt=5
        gfx1030 s_wait_idle => vmcnt=0 vscnt=0 lgkmcnt=0 expcnt=0";
    check(rows, |it| {
        let raises = it.raises().map(|it| {
            let (order, guard) =
                (if it.in_order { "" } else { "!" }, if it.guards_sources { "<" } else { "" });
            format!("{}{order}{guard}", it.counter.name())
        });
        let waits = it.waits().map(|it| format!("{}={}", it.counter.name(), it.count));
        Vec::from_iter(raises.chain(waits)).join(" ")
    });
}

#[test]
fn classes_flow_and_properties() {
    let rows = "
        gfx942 s_branch 4 => branch jump
        gfx942 s_cbranch_execz 4 => branch conditional
        gfx942 s_call_b64 s[0:1], 4 => branch call
        gfx1250 s_swap_pc_i64 s[0:1], s[2:3] => branch call
        gfx942 s_setpc_b64 s[0:1] => branch indirect
        gfx942 s_getpc_b64 s[0:1] => scalar next
        gfx942 s_trap 2 => branch trap
        gfx942 s_endpgm => branch end
        gfx942 s_barrier => barrier next signals_barrier awaits_barrier
        gfx942 s_set_gpr_idx_on s0, gpr_idx(SRC0) => control next starts_indexing
        gfx942 v_mfma_f32_4x4x1_16b_f32 a[0:3], v4, a5, 1.0 => matrix next crosses_lanes
        gfx942 v_rcp_f32_dpp v0, v1 row_shr:1 => transcendental next crosses_lanes
        gfx942 v_readlane_b32 s0, v1, 3 => cross_lane next crosses_lanes
        gfx942 buffer_inv sc1 => cache next invalidates_caches
        gfx942 global_load_dword v1, v[2:3], off sc1 => vector_memory next coherent
        gfx1100 v_dot2_f32_f16 v0, v1, v2, v3 => dot_product next";
    check(rows, |it| {
        let words =
            [it.class().name(), it.flow().name()].into_iter().chain(it.properties().map(Property::name));
        Vec::from_iter(words).join(" ")
    });
}

#[test]
fn every_form_has_effects_that_agree_with_one_another() {
    for architecture in amd::ARCHITECTURES {
        assert!(architecture.has_effects());
        let all = || architecture.forms().map(|form| form.instruction(architecture.wave_sizes()[0]));
        let awaited = Vec::from_iter(all().flat_map(|it| it.waits()).map(|wait| wait.counter));
        for it in all() {
            assert_eq!((it.class(), it.flow()), (it.opcode().class(), it.opcode().flow()), "{it:?}");
            assert_eq!(it.class() == InstructionClass::Branch, it.flow() != Flow::Next, "{it:?}");
            assert_eq!(it.uses().any(|one| one.is_indexed), it.has(Property::Indexes), "{it:?}");
            assert!(it.raises().all(|raise| awaited.contains(&raise.counter)), "{it:?}");
            let is_counted = it.raises().next().is_some() || it.class() == InstructionClass::Interpolation;
            assert!(it.memory().next().is_none() || is_counted, "{it:?}");
        }
    }
}
