//! The differences from LLVM's descriptions that have been traced, each with its cause.

use regex::Regex;

/// A pattern for the whole difference, one to find in `gfx942 s_nop 0 (S_NOP_vi)`, and the cause.
#[rustfmt::skip]
const KNOWN: &[(&str, &str, &str)] = &[
    // One description serves every setting of an instruction's modifiers.
    ("LLVM: reads m0", " ds_", "LLVM lists M0 for LDS instructions, as GCN needed it"),
    ("ours: reads m0", r" (gds|lds)\b", "LLVM has one description with and without GDS or LDS"),
    ("LLVM: reads vdst", "_dpp| v_permlanex?16_", "LLVM lists the old result even where no lane can keep it"),
    ("LLVM: reads (src.|m0)", " exp(ort)? ", "LLVM lists the sources that an export switches off"),
    ("LLVM: writes [sv]data", "cmpswap| image_atomic_", "LLVM has all the data of these atomics as their result"),
    ("LLVM: writes vcc_(lo|hi)", "_class_.*_sdwa", "LLVM lists VCC even where SDWA names another result"),
    (".*: (reads|writes) (exec|exec_hi|src0|sdst)", "exec_b(32|64) ", "LLVM lists EXEC whatever its width here"),
    // The widths of images.
    ("ours: writes vdata", " lwe", "LLVM's disassembler gives LWE no register for the status"),
    ("ours: reads vaddr", "^gfx9.* image_", "no field of gfx9 gives an address's length, so ours is the longest"),
    (
        ".*: (reads|writes) v(data|addr)?",
        "image_(atomic_([^cf]|f[^c]).* dmask:0xf|.*cmpswap.* dmask:0x1 |gather.* tfe.* d16|(sample|gather|.*_mip).*_MSAA)",
        "LLVM has no opcode with these widths, and describes a placeholder",
    ),
    // What LLVM does not describe.
    ("ours: (reads (vcc|exec|m0)|loads)", "src_(vccz|execz|lds_direct)", "these sources stand for other state"),
    ("ours: (reads|writes) pc", "", "LLVM lists no PC"),
    ("ours: reads mode", "_atomic_| ds_|_b?f(16|32|64)|_(i8|iu[48]|vgpr_msb) ", "ours has MODE for everything on floats"),
    ("ours: (reads|writes) (scc|vcc|exec)", " s_[gs]etreg_", "hardware registers show SCC, VCC and EXEC"),
    ("ours: .*", " s_(cbranch_(._fork|join)|subvector_loop_|rfe_)", "LLVM lists only the operands of these"),
    ("ours: .* mode|LLVM: writes (scc|src.)", " s_setvskip", "LLVM describes S_SETVSKIP as a compare"),
    ("ours: (writes [sv]dst|reads exec)", " [sv]_(movrels?d|swaprel)_", "LLVM has an indexed result as an input"),
    ("ours: reads (sdst|vdst)", " (s_bitset|v_pk_fmac_|v_fmac_f64_e64_dpp|v_interp_p2_f32)", "LLVM lacks the input that these add to"),
    ("ours: reads vdst|LLVM: reads v(dst)?", ":: v_dual_(fmac|dot2acc)", "LLVM decodes the second half's addend wrongly"),
    ("ours: reads m0", " (s_set_gpr_idx_mode|v_interp_p2_f16)", "LLVM lacks M0 where the manuals have it"),
    ("ours: reads flat_scratch", " scratch_load.*lds", "LLVM lacks FLAT_SCRATCH for a load to LDS"),
    ("ours: loads", " v_interp_", "interpolation reads LDS, which LLVM does not count"),
    // What LLVM lists beyond what the manuals say.
    (
        "LLVM: (loads|stores)",
        " (ds_gws_|exp|.*prefetch|s_wait|s_wakeup|tensor_s(ave|top))",
        "LLVM orders these as if they were accesses",
    ),
    ("LLVM: (reads|writes) (async|tensor)cnt", "", "LLVM has these counters as registers"),
    ("LLVM: (reads|writes) mode", " s_set_gpr_idx_(idx|mode)", "LLVM lists MODE for all the indexing instructions"),
    ("LLVM: reads exec(_lo|_hi)?", " (s_sendmsg|tensor_|ds_load_tr|v_(s_|nop|illegal|pipeflush))", "EXEC masks nothing here"),
    ("LLVM: writes vdst", " v_swmmac_bf16f32_", "LLVM ties the narrow result to the wide sums that it reads"),
    ("LLVM: reads m0", "^gfx1[12].* v_interp_", "from RDNA 3 on, only the load of a parameter needs M0"),
    ("LLVM: reads flat_scratch", "^gfx12", "FLAT_SCRATCH is constant on gfx12"),
    ("LLVM: reads (flat_scratch|sdata)", " s_scratch_", "a scalar scratch access names its base"),
    ("LLVM: .* (private_base|private_limit|lds_direct)", "^gfx1[12]", "AMD's files lack these sources there"),
    // Numbers in the text.
    ("LLVM: another offset", " ds_(.*_src2_|bvh_|ordered_count|.*_gs_reg_)", "this offset is no part of an address"),
    ("LLVM: another (vm|exp|lgkm)cnt", "^gfx12.* s_waitcnt ", "RDNA 4's S_WAITCNT waits for everything"),
];

/// Each known difference, with how often it has been seen.
pub struct Allowances(Vec<(Regex, Regex, &'static str, usize)>);

impl Allowances {
    pub fn new() -> Self {
        let compile = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        let entry = |&(difference, instruction, cause)| {
            (compile(&format!("^(?:{difference})$")), compile(instruction), cause, 0)
        };
        Self(KNOWN.iter().map(entry).collect())
    }

    /// Whether the difference has a known cause. If so, that cause's count goes up.
    pub fn explain(&mut self, difference: &str, instruction: &str) -> bool {
        let known =
            self.0.iter_mut().find(|known| known.0.is_match(difference) && known.1.is_match(instruction));
        known.map(|known| known.3 += 1).is_some()
    }

    pub fn print(&self) {
        self.0.iter().for_each(|(.., cause, count)| println!("{count:>8}  {cause}"));
    }
}
