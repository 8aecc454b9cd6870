//! The checker's rules that depend on single instructions, each in a few lines of assembly.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use isakit_asm::amd::Assembler;
use isakit_emu::{Buffer, Device, Error, Finding, Jit, Kernel, Launch};
use pretty_assertions::assert_eq;

/// `;` separates the lines of `code`. s[4:5] points to 1,024 words, of which word i is i, and s[6:7] to as many
/// zeros. v0 is the work-item and v1 four times that. Each workgroup has two waves, and 4 KiB of LDS.
pub fn prepare(processor: &str, code: &str, groups: u32) -> (Device, Kernel, Launch) {
    let (device, kernel, launch, _) = prepare_with_buffers(processor, code, groups);
    (device, kernel, launch)
}

/// The same, with the input and the output.
pub fn prepare_with_buffers(
    processor: &str,
    code: &str,
    groups: u32,
) -> (Device, Kernel, Launch, [Buffer; 2]) {
    let (own, lanes, target) = match processor.starts_with("gfx9") {
        true => (".amdhsa_accum_offset 32", 64, ":xnack-"),
        false => (".amdhsa_wavefront_size32 1", 32, ""),
    };
    let scratch = match code.contains("scratch_") {
        true => ";.amdhsa_enable_private_segment 1;.amdhsa_private_segment_fixed_size 16",
        false => "",
    };
    let wait = if processor.starts_with("gfx12") { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{processor}{target}\";.text;.p2align 8;k:;\
         s_load_dwordx4 s[4:7], s[0:1], 0;v_and_b32 v0, 0x3ff, v0;v_lshlrev_b32 v1, 2, v0;{wait};{code};s_endpgm;\
         .rodata;.p2align 6;.amdhsa_kernel k;.amdhsa_user_sgpr_kernarg_segment_ptr 1;.amdhsa_next_free_vgpr 32;\
         .amdhsa_next_free_sgpr 48;.amdhsa_group_segment_fixed_size 4096;{own}{scratch};.end_amdhsa_kernel;"
    );
    let program = Assembler::new().assemble(processor, source.replace(';', "\n").as_bytes());
    let file = program.unwrap_or_else(|error| panic!("{error}")).to_code_object().unwrap();
    let device = Device::new();
    let kernel = device.load(&file, None).unwrap().kernel("k").unwrap();
    let (input, output) =
        (device.upload(&Vec::from_iter(0..1024u32)).unwrap(), device.allocate(4096).unwrap());
    let launch = Launch::new([groups, 1, 1], [2 * lanes, 1, 1]).arg(input).arg(output).check(true);
    (device, kernel, launch, [input, output])
}

/// Such as `hazard/dpp-source v_mov_b32_dpp v_add_u32_e32`: the rule, then the instruction and the earlier one.
fn summary(finding: &Finding) -> String {
    let sites = [&finding.site].into_iter().chain(&finding.earlier);
    let mnemonics = Vec::from_iter(sites.filter_map(|site| site.disassembly.split(' ').next()));
    format!("{}/{} {}", finding.kind, finding.rule.unwrap_or_default(), mnemonics.join(" "))
}

fn findings(processor: &str, code: &str, groups: u32, strict: bool) -> Vec<String> {
    let [interpreted, compiled] = [Jit::Never, Jit::Always].map(|jit| {
        let (device, kernel, launch) = prepare(processor, code, groups);
        let report = device.launch(&kernel, &launch.strict(strict).jit(jit).threads(2)).unwrap();
        Vec::from_iter(report.findings.iter().map(summary))
    });
    assert_eq!(interpreted, compiled);
    compiled
}

/// Checks that the code has the expected finding, and that adding the code in braces fixes it.
#[track_caller]
fn finds(processor: &str, code: &str, expected: &str) {
    let (before, rest) = code.split_once('{').unwrap();
    let (fix, after) = rest.split_once('}').unwrap();
    assert_eq!(findings(processor, &format!("{before};{after}"), 1, false), [expected]);
    assert_eq!(findings(processor, &format!("{before};{fix};{after}"), 1, false), [""; 0]);
}

#[track_caller]
fn only_strict(processor: &str, code: &str, expected: &str) {
    assert_eq!(findings(processor, code, 1, false), [""; 0]);
    assert_eq!(findings(processor, code, 1, true), [expected]);
}

const READ_OTHER_WAVE: &str = "v_xor_b32 v2, 256, v1; ds_read_b32 v3, v2";
const USE: &str = "s_waitcnt vmcnt(0) lgkmcnt(0); global_store_dword v1, v3, s[6:7]";
const FILL_LDS: &str = "ds_write_b32 v1, v0; s_waitcnt lgkmcnt(0); s_barrier";
const LOAD_TO_LDS: &str =
    "v_readfirstlane_b32 s8, v1; s_mov_b32 m0, s8; s_nop 0; global_load_lds_dword v1, s[4:5]";

#[test]
fn a_barrier_does_not_order_what_is_outstanding() {
    let code = format!("ds_write_b32 v1, v0 {{s_waitcnt lgkmcnt(0)}} s_barrier; {READ_OTHER_WAVE}; {USE}");
    finds("gfx942", &code, "missing wait/barrier ds_read_b32 ds_write_b32");
    let code = format!("{LOAD_TO_LDS} {{s_waitcnt vmcnt(0)}} s_barrier; s_barrier; {READ_OTHER_WAVE}; {USE}");
    finds("gfx950", &code, "missing wait/barrier ds_read_b32 global_load_lds_dword");
    let code = format!(
        "{FILL_LDS}; {READ_OTHER_WAVE} {{s_waitcnt lgkmcnt(0)}} s_barrier; ds_write_b32 v1, v1; {USE}"
    );
    finds("gfx942", &code, "missing wait/barrier ds_write_b32 ds_read_b32");
    let code = "global_store_dword v1, v0, s[6:7] {s_waitcnt_vscnt null, 0} s_barrier; buffer_gl0_inv;\
                v_xor_b32 v2, 128, v1; global_load_dword v3, v2, s[6:7]; s_waitcnt vmcnt(0); ds_write_b32 v1, v3";
    finds("gfx1030", code, "missing wait/barrier global_load_dword global_store_dword");
}

#[test]
fn waiting_at_the_barrier_completes_the_result_of_its_signal() {
    let code = "s_barrier_signal_isfirst -1 {s_barrier_wait -1} s_cselect_b32 s8, 1, 0";
    finds("gfx1200", code, "missing wait/pending-load s_cselect_b32 s_barrier_signal_isfirst");
}

#[test]
fn a_load_to_lds_must_be_complete_before_its_own_wave_uses_those_bytes() {
    let code = format!(
        "{LOAD_TO_LDS}; ds_write_b32 v1, v0 offset:2048 {{s_waitcnt vmcnt(0)}} ds_read_b32 v3, v1; {USE}"
    );
    finds("gfx950", &code, "missing wait/pending-lds-load ds_read_b32 global_load_lds_dword");
}

#[test]
fn a_hazard_holds_across_a_call_and_a_return() {
    // The manual asks for 5 wait states between these two.
    let (write, read) =
        ("v_mov_b32 v2, s6; s_nop 0; v_readfirstlane_b32 s6, v2", "global_store_dword v1, v0, s[6:7]");
    let expected = "hazard/memory-scalar global_store_dword v_readfirstlane_b32";
    let locate = "s_call_b64 s[8:9], caller";
    let (call, leave) = ("s_swappc_b64 s[30:31], s[8:9]", "s_setpc_b64 s[30:31]");
    let [into, out_of] = [
        format!("{locate}; s_nop 0 {{s_nop 2}} {read}; {leave}; caller:; {write}; {call}"),
        format!("{locate}; {write}; {leave}; caller:; {call} {{s_nop 3}} {read}"),
    ];
    finds("gfx942", &into, expected);
    finds("gfx942", &out_of, expected);
}

#[test]
fn a_transcendental_right_before_a_return_is_only_in_doubt() {
    for processor in ["gfx1100", "gfx1250"] {
        let [call, leave] = match processor {
            "gfx1100" => ["s_call_b64", "s_setpc_b64"],
            _ => ["s_call_i64", "s_set_pc_i64"],
        };
        let code = format!(
            "s_branch caller; root:; v_sqrt_f32 v2, v1; {leave} s[30:31]; caller:; {call} s[30:31], root; v_not_b32 v3, v2"
        );
        only_strict(processor, &code, "hazard/transcendental v_not_b32_e32 v_sqrt_f32_e32");
    }
}

#[test]
fn a_full_counter_completes_the_oldest_load() {
    let code = "global_load_dword v2, v1, s[4:5]; .rept 62; global_load_dword v3, v1, s[4:5]; .endr\
                {global_load_dword v3, v1, s[4:5]} v_not_b32 v4, v2";
    finds("gfx942", code, "missing wait/pending-load v_not_b32_e32 global_load_dword");
}

#[test]
fn loads_overwrite_one_another_in_order_only_before_rdna_4() {
    let load = "global_load_b32 v2, v1, s[4:5]";
    assert_eq!(findings("gfx1100", &format!("{load}; {load}"), 1, false), [""; 0]);
    let code = format!("{load} {{s_wait_loadcnt 0}} {load}");
    finds("gfx1200", &code, "missing wait/pending-load global_load_b32 global_load_b32");
}

#[test]
fn finds_a_hazard_on_the_path_that_is_taken() {
    let code = "v_not_b32 v2, v0; s_branch next; next: {s_nop 0} v_mov_b32_dpp v3, v2 row_mirror";
    finds("gfx942", code, "hazard/dpp-source v_mov_b32_dpp v_not_b32_e32");
    let code =
        "s_cmp_eq_u32 0, 0; s_cbranch_scc1 end; v_not_b32 v2, v0; v_mov_b32_dpp v3, v2 row_mirror; end:";
    assert_eq!(findings("gfx942", code, 1, false), [""; 0]);
}

#[test]
fn equal_values_do_no_harm() {
    let write = "v_and_b32 v2, 252, v1; ds_write_b32 v2, v2";
    let code = format!("{write}; ds_read_b32 v3, v2; {USE}");
    only_strict("gfx942", &code, "race/equal-values ds_write_b32 ds_write_b32");
    // The second wave changes what the first may write again.
    let code = format!(
        "{write}; v_cmp_lt_u32 vcc, 63, v0 {{s_waitcnt lgkmcnt(0); s_barrier}} s_mov_b64 exec, vcc; ds_write_b32 v2, v1"
    );
    finds("gfx942", &code, "race/ ds_write_b32 ds_write_b32");
}

#[test]
fn a_racing_load_counts_once_its_value_is_used() {
    // Both waves load the same words, and one of them doubles those. The load comes first, or the store.
    for (compare, expected) in [
        ("gt", "race/ global_load_dword global_store_dword"),
        ("le", "race/ global_store_dword global_load_dword"),
    ] {
        let code = format!(
            "v_and_b32 v2, 252, v1; global_load_dword v3, v2, s[4:5]; s_waitcnt vmcnt(0); v_add_u32 v3, v3, v3;\
             v_cmp_{compare}_u32 vcc, 64, v0; s_and_saveexec_b64 s[8:9], vcc; global_store_dword v2, v3, s[4:5]"
        );
        only_strict("gfx942", &code, expected);
        let code = format!("{code}; s_mov_b64 exec, s[8:9]; {USE}");
        assert_eq!(findings("gfx942", &code, 1, false), [expected]);
    }
}

#[test]
fn a_strict_check_reports_divergent_barriers_and_lanes_that_share_a_word() {
    for compare in ["gt", "le"] {
        let code = format!("v_cmp_{compare}_u32 vcc_lo, 32, v0; s_cbranch_vccz end; s_barrier; end:");
        only_strict("gfx1030", &code, "divergent barrier/ s_barrier s_endpgm");
    }
    only_strict("gfx1030", "v_and_b32 v2, 248, v1; ds_write_b32 v2, v0", "race/lanes ds_write_b32");
}

#[test]
fn a_launch_on_several_threads_finds_one_shared_byte_and_is_undone_exactly() {
    // Each of 8 workgroups adds 1 to its own 128 words. The last may also write a byte of the first's.
    let code = "v_lshl_add_u32 v1, s2, 9, v1; global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(0);\
                v_add_u32 v3, 1, v3; global_store_dword v1, v3, s[4:5]; global_store_dword v1, v3, s[6:7]";
    let stray =
        "s_cmp_eq_u32 s2, 7; s_cbranch_scc0 end; v_mov_b32 v2, 1; global_store_byte v2, v2, s[6:7]; end:";
    for (code, count) in [(code.to_owned(), 0), (format!("{code}; {stray}"), 1)] {
        let (device, kernel, _) = prepare("gfx942", &code, 8);
        let (input, output) = (device.upload(&[5u32; 1024]).unwrap(), device.allocate(4096).unwrap());
        let launch = Launch::new([8, 1, 1], [128, 1, 1]).arg(input).arg(output).check(true).threads(3);
        assert_eq!(device.launch(&kernel, &launch).unwrap().findings.len(), count);
        assert_eq!(device.read::<u32>(input).unwrap(), [6; 1024]);
    }
}

#[test]
fn a_kernel_that_never_ends_shows_its_finding_once() {
    let code = "global_load_dword v3, v1, s[4:5]; v_not_b32 v4, v3; global_store_dword v1, v0, s[4:5]; spin: s_branch spin";
    let (device, kernel, launch) = prepare("gfx942", code, 1);
    let (heard, has_heard) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicBool::new(false)));
    let (list, flag) = (heard.clone(), has_heard.clone());
    let launch = launch.on_finding(move |finding| {
        list.lock().unwrap().push(summary(finding));
        flag.store(true, Relaxed);
    });
    let result = device.launch(&kernel, &launch.stop_when(move || has_heard.load(Relaxed)));
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(*heard.lock().unwrap(), ["missing wait/pending-load v_not_b32_e32 global_load_dword"]);
}
