//! The checker's quick passes must never clear a launch in which the exact pass finds something.

use fastrand::Rng;
use isakit_emu::{FindingKind, Jit, Vectors};

use crate::check_rules::prepare_with_buffers;

const PROGRAMS: u64 = 400;

/// `%v`, `%w`: one or two of v2 to v9. `%s`: one of s8 to s11. `%m`: a lane mask in s12 to s19. `%e` is EXEC, and `%b`
/// its type. `%k` keeps it. `%n` is a small number, and `%o` a multiple of 512. What is in braces is left out now and then.
const LINES: &[&str] = &[
    "v_mov_b32 %v, %v",
    "v_mov_b32 %v, %n",
    "v_mov_b32 %v, %s",
    "v_and_b32 %v, 0xffff, %v",
    "v_lshrrev_b32 %v, 16, %v",
    "v_lshlrev_b32 %v, %n, %v",
    "v_or_b32 %v, %v, %v",
    "v_add_f32 %v, %v, %v",
    "v_cvt_f32_f16 %v, %v",
    "v_mov_b32_sdwa %v, %v dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_0 {s_nop 0}",
    "v_mad_u64_u32 %w, %m, %v, %v, %w {s_nop 4}",
    "v_cndmask_b32_e64 %v, %v, %v, %m",
    "v_cmp_lt_u32_e64 %m, %v, %v {s_nop 4}",
    "v_cmp_gt_u32_e64 %m, %n, v0 {s_nop 4}",
    "{s_nop 1} v_mov_b32_dpp %v, %v row_shr:1 bank_mask:0x7",
    "v_mov_b32 v10, %v {s_nop 1} v_mov_b32_dpp %v, v10 quad_perm:[1,0,3,2]",
    "v_cmp_gt_u32_e64 %m, 9, v0 {s_nop 1} v_cndmask_b32_e64 %v, 0, 1, %m",
    "{s_nop 0} v_readlane_b32 %s, %v, 5 {s_nop 4}",
    "{s_nop 0} v_readfirstlane_b32 %s, %v {s_nop 4}",
    "v_writelane_b32 %v, %s, 5",
    "s_add_u32 %s, %s, %n",
    "s_andn2_%b %m, %m, %e",
    "s_or_%b %m, %m, %m",
    "s_load_dword %s, s[4:5], %o {s_waitcnt lgkmcnt(0)}",
    "global_load_dword %v, v1, s[4:5] offset:%o {s_waitcnt vmcnt(0)}",
    "global_load_dword v10, v1, s[4:5]; global_load_dword v11, v1, s[4:5] {s_waitcnt vmcnt(1)} v_mov_b32 %v, v10;\
     s_waitcnt vmcnt(0)",
    "global_store_dword v1, %v, s[6:7] offset:%o",
    "global_store_short v1, %v, s[6:7] offset:%o",
    "v_mov_b32 v10, v0 {v_mov_b32 v10, v1} global_store_dword v10, %v, s[6:7] offset:%o",
    "v_mov_b32 v10, %v {v_and_b32 v10, 0xfc, v10} global_load_dword %v, v10, s[4:5]; s_waitcnt vmcnt(0)",
    "ds_write_b32 v1, %v offset:%o {s_waitcnt lgkmcnt(0)}",
    "ds_write_b16 v1, %v offset:%o; s_waitcnt lgkmcnt(0)",
    "ds_add_rtn_u32 %v, v1, %v offset:%o {s_waitcnt lgkmcnt(0)}",
    "ds_write_b8 v1, v0 offset:1539; ds_add_u32 v1, %v offset:1536; ds_read_u8 %v, v1 offset:1539; s_waitcnt lgkmcnt(0)",
    "s_and_b32 s23, %s, 3; s_load_dword %s, s[4:5], s23; s_waitcnt lgkmcnt(0)",
    "ds_read_b32 %v, v1 offset:%o {s_waitcnt lgkmcnt(0)}",
    "ds_read2st64_b32 %w, v1 offset1:2; s_waitcnt lgkmcnt(0)",
    "ds_read_u8 %v, v1 offset:3; s_waitcnt lgkmcnt(0)",
    "ds_bpermute_b32 %v, v1, %v {s_waitcnt lgkmcnt(0)}",
    "{s_barrier} v_xor_b32 v10, 0x184, v1; ds_read_b32 %v, v10 offset:%o {s_waitcnt lgkmcnt(0)} {s_barrier}",
    "{s_barrier} v_and_b32 v10, 0xfc, %v; ds_read_b32 %v, v10; s_waitcnt lgkmcnt(0) {s_barrier}",
    "{s_barrier} v_and_b32 v10, 0xfc, %v; ds_add_u32 v10, v0 {s_waitcnt lgkmcnt(0)} {s_barrier}",
    "v_or_b32 v10, 0xe00, v1 {v_mov_b32 v10, v1} ds_write_b32 v10, v0 offset:300; s_waitcnt lgkmcnt(0)",
];

/// Only gfx942 has scratch with no setup.
const SCRATCH: &[&str] = &[
    "scratch_store_dword off, %v, off offset:4",
    "scratch_store_dwordx2 off, %w, off",
    "scratch_store_short off, %v, off offset:8",
    "scratch_load_dwordx2 %w, off, off {s_waitcnt vmcnt(0)}",
    "v_and_b32 v10, 12, v1; scratch_load_dword %v, v10, off; s_waitcnt vmcnt(0)",
];

struct Generator {
    random: Rng,
    is_cdna: bool,
    /// One in so many of the parts in braces is left out.
    care: u32,
    labels: u32,
}

impl Generator {
    fn placeholder(&mut self, letter: char) -> String {
        let (random, is_wide) = (&mut self.random, self.is_cdna);
        let pair = 2 * random.u32(..4);
        match letter {
            'v' => format!("v{}", random.u32(2..10)),
            'w' => format!("v[{}:{}]", 2 + pair, 3 + pair),
            's' => format!("s{}", random.u32(8..12)),
            'm' if is_wide => format!("s[{}:{}]", 12 + pair, 13 + pair),
            'm' => format!("s{}", 12 + pair),
            'e' => (if is_wide { "exec" } else { "exec_lo" }).to_owned(),
            'k' => (if is_wide { "s[20:21]" } else { "s20" }).to_owned(),
            'b' => (if is_wide { "b64" } else { "b32" }).to_owned(),
            'n' => random.u32(..48).to_string(),
            _ => (512 * random.u32(..3)).to_string(),
        }
    }

    fn fill(&mut self, line: &str) -> String {
        let parts = line.split(['{', '}']).enumerate();
        let kept = Vec::from_iter(parts.filter(|(at, _)| at % 2 == 0 || self.random.u32(..self.care) != 0));
        let line = String::from_iter(kept.into_iter().map(|(_, part)| format!("{part};")));
        let mut parts = line.split('%');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |all, part| all + &self.placeholder(part.chars().next().unwrap()) + &part[1..])
    }

    fn statements(&mut self, may_diverge: bool) -> String {
        let mut code = String::new();
        for _ in 0..self.random.u32(1..if may_diverge { 12 } else { 5 }) {
            let lines = if self.is_cdna && self.random.u8(..8) == 0 { SCRATCH } else { LINES };
            let line = lines[self.random.usize(..lines.len())];
            if may_diverge && self.random.u8(..6) == 0 {
                self.labels += 1;
                let (label, body) = (self.labels, self.statements(false));
                code += &self.fill(&format!(
                    "s_and_saveexec_%b %k, %m; s_cbranch_execz skip{label}; {body} skip{label}:; s_mov_%b %e, %k"
                ));
            } else if may_diverge || !line.contains("s_barrier") {
                code += &self.fill(line);
            }
        }
        code
    }

    /// It defines most registers and some memory, and then goes round a loop, so that the later rounds are compiled.
    fn program(&mut self) -> String {
        let vectors = (2..10).map(|row| format!("v_mul_u32_u24 v{row}, {}, v0", 5 * row));
        let scalars = (8..20).map(|place| format!("s_mov_b32 s{place}, {}", self.random.u32(..)));
        let lds = [0, 512, 1024].map(|offset| format!("ds_write_b32 v1, v0 offset:{offset}"));
        let scratch = [0, 4, 8, 12].map(|offset| format!("scratch_store_dword off, v0, off offset:{offset}"));
        let memory = lds.into_iter().chain(scratch.into_iter().filter(|_| self.is_cdna));
        let mut start = Vec::from_iter(vectors.chain(scalars).chain(memory));
        start.retain(|_| self.random.u8(..8) != 0);
        let (start, body) = (start.join(";"), self.statements(true));
        let end = self.fill("global_store_dword v1, %v, s[6:7]");
        format!(
            "{start}; s_waitcnt lgkmcnt(0); s_mov_b32 s22, 4; s_nop 4; round:; {body} s_sub_u32 s22, s22, 1;\
             s_cbranch_scc0 round; {end}"
        )
    }
}

#[test]
fn random_programs_have_the_findings_of_the_exact_pass() {
    compare_passes(false);
}

#[test]
fn random_programs_have_them_on_drafts_too() {
    compare_passes(true);
}

fn compare_passes(is_shared: bool) {
    let (mut kinds, mut clean, mut replayed) = (Vec::new(), 0, 0);
    for seed in 0..PROGRAMS * std::env::var("ISAKIT_ROUNDS").map_or(1, |text| text.parse().unwrap()) {
        let (processor, care) = (["gfx942", "gfx1030"][seed as usize % 2], [4, 12, 100][seed as usize % 3]);
        let code =
            Generator { random: Rng::with_seed(seed), is_cdna: seed % 2 == 0, care, labels: 0 }.program();
        let run = |jit, vectors, stats| {
            let (device, kernel, launch, buffers) = prepare_with_buffers(processor, &code, 1);
            // A device that has had a queue runs the quick passes on drafts.
            drop(is_shared.then(|| device.queue()));
            let report = device.launch(&kernel, &launch.jit(jit).vectors(vectors).stats(stats)).unwrap();
            let found = Vec::from_iter(report.findings.iter().map(|finding| (finding.kind, finding.site.pc)));
            (found, buffers.map(|buffer| device.read::<u32>(buffer).unwrap()), report.reruns)
        };
        // Statistics leave out the quick passes.
        let (found, expected, _) = run(Jit::Never, Vectors::Best, true);
        let quick = [(Jit::Never, Vectors::Best), (Jit::Always, Vectors::Best), (Jit::Always, Vectors::Avx2)]
            .map(|(jit, vectors)| run(jit, vectors, false));
        for (own, memory, _) in &quick {
            assert_eq!(*own, found, "seed {seed}:\n{}", code.replace(';', "\n"));
            assert!(!found.is_empty() || *memory == expected, "seed {seed}");
        }
        kinds.extend(found.first().filter(|_| found.len() == 1).map(|&(kind, _)| kind));
        clean += u32::from(found.is_empty());
        replayed += u32::from(quick.iter().all(|&(.., reruns)| reruns == 0));
    }
    use FindingKind::*;
    for kind in [OutOfBounds, Uninitialized, Race, MissingWait, Hazard] {
        assert!(kinds.contains(&kind), "no program has only a finding of the kind `{kind}`");
    }
    assert!(
        clean >= 100 && replayed >= clean * 3 / 4,
        "the replay cleared {replayed} of {clean} correct programs"
    );
}
