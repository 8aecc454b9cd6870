//! Random programs with loops, divergence and memory accesses. The engines must agree only on what the
//! programs store.

use std::sync::Arc;

use fastrand::Rng;
use isakit_emu_ir::{Layout, Target};
use isakit_isa::amd::{self, Instruction, WaveSize};

use super::values::word;
use super::{Code, PLAINEST, Stop, engines, parse, rounds, run, target};
use crate::group::Group;
use crate::memory::{AddressSpace, DeviceId, Memory, MemoryKind, Region, SHARED_APERTURE, Scope};
use crate::wave::{Wave, mode, scalar};

const PROGRAMS: u64 = 400;
const WAVES: u64 = 7;
const BUFFER: usize = 2048;
const LDS: usize = 1024;
const SCRATCH: usize = 1024;
/// Where in the first buffer a program stores its results.
const RESULTS: u32 = 1024;

/// `%v`, `%w`, `%q`: one, two or four of v0 to v23. `%s`, `%t`: one or two of s0 to s7. `%m`: a lane mask in s8 to
/// s23. `%x`: any source. `%e` is EXEC and `%b` its type. `%n` and `%o` are small numbers, the second a multiple of 4.
///
/// v24 is the lane and v25 four times that. s[24:25] and s[26:27] point 64 bytes into the two buffers.
const LINES: &[&str] = &[
    "v_mov_b32 %v, %x",
    "v_swap_b32 %v, %v",
    "v_add_nc_u32_e64 %v, %x, %v",
    "v_xor3_b32 %v, %x, %v, %v",
    "v_lshlrev_b64 %w, %x, %w",
    "v_ashrrev_i64 %w, %x, %w",
    "v_mad_co_u64_u32 %w, %m, %x, %v, %w",
    "v_add_co_u32 %v, %m, %x, %v",
    "v_add_co_ci_u32_e64 %v, %m, %v, %v, %m",
    "v_cndmask_b32_e64 %v, %x, %v, %m",
    "v_fma_f32 %v, -%v, |%v|, %v",
    "v_fmac_f32 %v, %v, %v",
    "v_fma_f64 %w, %w, %w, %w",
    "v_add_f16_e64 v1.h, v2.l, v3.h",
    "v_ldexp_f32 %v, %v, %v",
    "v_cmp_lt_u32_e64 %m, %x, %v",
    "v_cmp_gt_u32_e64 %m, %n, v24",
    "v_cmp_lt_f32_e64 %m, %v, %v",
    "v_cmpx_ne_u32_e64 %x, %v",
    "v_cmpx_gt_u32_e64 %n, v24",
    "v_rcp_f32 %v, %v",
    "v_exp_f32 %v, %v",
    "v_max_num_f32 %v, %v, %v",
    "v_pk_fma_f16 %v, %v, %v, %v",
    "v_add_f32_dpp %v, %v, %v row_xmask:3 bank_mask:0x5",
    "s_denorm_mode 12",
    "s_denorm_mode 15",
    "v_readfirstlane_b32 %s, %v",
    "v_readlane_b32 %s, %v, 9",
    "v_writelane_b32 %v, %s, 17",
    "v_mov_b32_dpp %v, %v row_shr:1 fi:1",
    "s_mov_b32 %s, %s",
    "s_add_co_u32 %s, %s, %n",
    "s_add_co_ci_u32 %s, %s, %s",
    "s_mul_u64 %t, %t, %t",
    "s_cselect_b32 %s, %s, s8",
    "s_cmp_lt_i32 %s, %s",
    "s_bcnt1_i32_%b %s, %m",
    "s_xor_%b %m, %m, %m",
    "s_and_saveexec_%b %m, %m",
    "s_or_%b %e, %e, %m",
    "s_not_%b %e, %e",
    "s_mov_%b %e, -1",
    "s_mov_%b %e, -1",
    "s_load_b64 %t, s[24:25], %o",
    "s_load_b32 %s, s[26:27], -0x8",
    "s_mov_b64 s[28:29], s[24:25] ; s_mov_b64 s[24:25], s[26:27] ; s_mov_b64 s[26:27], s[28:29]",
];

/// Ways to set v26 to an offset.
const OFFSETS: &[&str] = &[
    "v_mov_b32 v26, v25",
    "v_mov_b32 v26, v25",
    "v_mov_b32 v26, %o",
    "v_and_b32 v26, 12, v25",
    "v_and_b32 v26, 0x1fc, %v",
    "v_and_b32 v26, 0xff, %v",
    "v_lshlrev_b32 v26, 1, v25",
    "v_lshlrev_b32 v26, 2, v25",
    "v_lshlrev_b32 v26, 1, v24",
    "v_mov_b32 v26, v24",
    "v_xor_b32 v26, 0x54, v25",
    "v_mul_u32_u24 v26, 12, v24",
    "v_and_b32 v26, 0xe0, v25",
    "v_sub_nc_u32 v26, 0x100, v25",
];

/// Some of these reach the end of a buffer or of LDS, or pass it.
const FAR_OFFSETS: &[&str] = &[
    "v_add_nc_u32 v26, 0x2f0, v25",
    "v_add_nc_u32 v26, 0x6b0, v25",
    "v_add_nc_u32 v26, -8, v25",
    "v_mov_b32 v26, %v",
];

const ACCESSES: &[&str] = &[
    "ds_load_b32 %v, v26 offset:%o",
    "ds_load_2addr_b32 %w, v26 offset0:%n offset1:%n",
    "ds_load_2addr_b64 %q, v26 offset0:%n offset1:%n",
    "ds_load_b96 v[3:5], v26 offset:%o",
    "ds_load_i8 %v, v26 offset:%n",
    "ds_load_u16_d16_hi %v, v26 offset:%o",
    "ds_store_b32 v26, %v offset:%o",
    "ds_store_b64 v26, %w offset:%o",
    "ds_store_b8_d16_hi v26, %v offset:%n",
    "ds_store_2addr_b32 v26, %v, %v offset0:%n offset1:%n",
    "ds_add_rtn_u32 %v, v25, %v offset:%o",
    "v_and_b32 v26, -4, v26 ; ds_add_u32 v26, %v offset:%o",
    "v_and_b32 v26, -4, v26 ; ds_max_rtn_i32 %v, v26, %v",
    "v_and_b32 v26, -4, v26 ; ds_add_f32 v26, %v",
    "v_and_b32 v26, -4, v26 ; global_atomic_add_u32 %v, v26, %v, s[24:25] th:TH_ATOMIC_RETURN",
    "ds_store_b16 v26, %v offset:%o",
    "ds_store_b128 v26, %q offset:%o",
    "ds_bpermute_b32 %v, v26, %v",
    "scratch_store_b32 off, %v, off offset:%o",
    "scratch_store_b64 v26, %w, off offset:%o",
    "scratch_store_b8 off, %v, off offset:%n",
    "scratch_load_b32 %v, v26, off offset:%o",
    "scratch_load_b64 %w, off, off offset:%o",
    "scratch_load_u16 %v, off, off offset:%o",
    "DESCRIPTOR ; buffer_load_b64 %w, v26, s[36:39], null offen offset:%o",
    "DESCRIPTOR ; buffer_store_b32 %v, v26, s[36:39], null offen",
    "global_load_u8 %v, v26, s[24:25] offset:%n",
    "global_load_i16 %v, v26, s[24:25] offset:%n",
    "global_load_b96 v[3:5], v26, s[24:25] offset:%o",
    "global_store_b8 v26, %v, s[24:25] offset:%n",
    "global_store_b64 v26, %w, s[24:25] offset:%o",
    "global_load_b32 %v, v26, s[24:25] offset:-%o",
    "global_load_b32 %v, v26, s[26:27] offset:%o",
    "global_load_b128 %q, v26, s[24:25] offset:%o",
    "global_load_d16_i8 %v, v26, s[26:27]",
    "global_store_b32 v26, %v, s[24:25] offset:%o",
    "global_store_b16 v26, %v, s[26:27] offset:-%o",
    "POINT ; global_load_b32 %v, v[26:27], off offset:%o",
    "POINT ; global_load_b64 v[26:27], v[26:27], off offset:-%o ; v_mov_b32 %v, v27",
    "POINT ; global_store_b128 v[26:27], %q, off",
    "POINT ; v_cndmask_b32_e64 v27, v27, s27, %m ; global_load_u16 %v, v[26:27], off",
    "POINT ; v_cndmask_b32_e64 v27, v27, s30, %m ; flat_load_b32 %v, v[26:27]",
    "POINT ; v_cndmask_b32_e64 v27, v27, s30, %m ; flat_store_b32 v[26:27], %v",
];
const POINT: &str = "v_add_co_u32 v26, null, s24, v26 ; v_mov_b32 v27, s25";
const DESCRIPTOR: &str = "s_mov_b64 s[36:37], s[24:25] ; s_mov_b32 s38, 0x180 ; s_mov_b32 s39, 0x31016fac";

struct Generator {
    random: Rng,
    wave_size: WaveSize,
    /// How many vector registers it uses.
    registers: u32,
}

impl Generator {
    fn pick(&mut self, lines: &[&'static str]) -> &'static str {
        lines[self.random.usize(..lines.len())]
    }

    fn fill(&mut self, placeholder: char) -> String {
        let (is_wide, random) = (self.wave_size == WaveSize::Wave64, &mut self.random);
        let (vector, pair) = (random.u32(..self.registers), random.u32(..4) * 2);
        match placeholder {
            'v' => format!("v{vector}"),
            'w' => format!("v[{vector}:{}]", vector + 1),
            'q' => format!("v[{vector}:{}]", vector + 3),
            's' => format!("s{}", random.u32(..8)),
            't' => format!("s[{pair}:{}]", pair + 1),
            'm' if is_wide => format!("s[{}:{}]", 8 + 2 * (vector % 8), 9 + 2 * (vector % 8)),
            'm' => format!("s{}", 8 + vector % 16),
            'e' => (if is_wide { "exec" } else { "exec_lo" }).to_owned(),
            'b' => format!("b{}", self.wave_size.lanes()),
            'n' => random.u32(..48).to_string(),
            'o' => (random.u32(..16) * 4).to_string(),
            _ => {
                let other = ['v', 's', 'n'][random.usize(..3)];
                self.fill(other)
            }
        }
    }

    fn parse(&mut self, lines: &str) -> Vec<Instruction> {
        let lines = lines.replace("POINT", POINT).replace("DESCRIPTOR", DESCRIPTOR);
        let mut parts = lines.split('%');
        let mut filled = parts.next().unwrap().to_owned();
        parts.for_each(|part| filled += &(self.fill(part.chars().next().unwrap()) + &part[1..]));
        parse(&filled, self.wave_size)
    }

    fn statements(&mut self, depth: u32) -> Vec<Instruction> {
        let dwords = |code: &[Instruction]| code.iter().map(|it| it.size() as i32 / 4).sum::<i32>();
        let mut code = Vec::new();
        for _ in 0..self.random.u32(1..40 >> depth) {
            match self.random.u32(..24) {
                0 if depth < 2 => {
                    let (body, test) =
                        (self.statements(depth + 1), self.pick(&["execz", "scc0", "scc1", "execnz"]));
                    code.extend(self.parse(&format!("s_cbranch_{test} {}", dwords(&body))));
                    code.extend(body);
                }
                1 if depth < 2 => {
                    let (mut body, counter) = (self.statements(depth + 1), 32 + depth);
                    code.extend(self.parse(&format!("s_mov_b32 s{counter}, 2")));
                    body.extend(self.parse(&format!("s_sub_co_u32 s{counter}, s{counter}, 1")));
                    let back = self.parse(&format!("s_cbranch_scc0 {}", -dwords(&body) - 1));
                    code.extend(body.into_iter().chain(back));
                }
                2..6 => {
                    let offsets = if self.random.u8(..20) == 0 { FAR_OFFSETS } else { OFFSETS };
                    let lines = format!("{} ; {}", self.pick(offsets), self.pick(ACCESSES));
                    code.extend(self.parse(&lines));
                }
                // Long runs of plain arithmetic need more registers than the host has.
                6..12 => {
                    let line = self.pick(&LINES[..13]);
                    code.extend(self.parse(line));
                }
                _ => {
                    let line = self.pick(LINES);
                    code.extend(self.parse(line));
                }
            }
        }
        code
    }

    /// It ends by storing a few registers, so that the others are dead.
    fn program(&mut self) -> Arc<Code> {
        let mut code = self.statements(0);
        let start = self.pick(&["s_mov_%b %e, -1", "s_nop 0"]);
        code.extend(self.parse(&format!("{start} ; v_xor3_b32 v27, %v, %s, s8")));
        for (slot, register) in (0..).zip(["v27", "%v", "%v"]) {
            code.extend(self.parse(&format!(
                "global_store_b32 v25, {register}, s[24:25] offset:{}",
                RESULTS + 256 * slot
            )));
        }
        code.extend(self.parse("s_endpgm"));
        Code::new(code)
    }
}

fn start_wave(target: &Target, buffers: [&Region; 2], random: &mut Rng) -> Wave {
    let mut wave = Wave::new(target.lanes(), target.layout.rows().into());
    wave.set_scalar(scalar::MODE, mode::DENORM);
    wave.rows.iter_mut().for_each(|row| row.lanes_mut().fill_with(|| word(random)));
    wave.scalars[..24].fill_with(|| random.u32(..) | random.u32(..));
    wave.set_pair(scalar::EXEC, if random.bool() { u64::MAX } else { random.u64(..) });
    wave.set_pair(24, buffers[0].range.start + 64);
    wave.set_pair(26, buffers[1].range.start + 64);
    wave.set_scalar(30, SHARED_APERTURE);
    for lane in 0..target.lanes() {
        wave.set_lane(24, lane, lane as u32);
        wave.set_lane(25, lane, 4 * lane as u32);
    }
    wave
}

/// How a wave stopped, how many instructions it ran, and unless it faulted what the buffers and LDS then hold.
fn outcome(
    memory: &Memory,
    buffers: [&Region; 2],
    mut wave: Wave,
    run: impl FnOnce(&mut Wave, &mut Group<'_>) -> Stop,
) -> (Stop, u64, Vec<u8>) {
    let mut bytes = Vec::from_iter((0..2 * BUFFER + LDS).map(|at| (at * at / 7) as u8));
    let mut group = Group {
        lds: bytes.split_off(2 * BUFFER),
        scratch_limit: SCRATCH * wave.lanes(),
        ..Group::new(memory)
    };
    buffers
        .iter()
        .zip(bytes.chunks(BUFFER))
        .for_each(|(buffer, bytes)| buffer.view().write(0, bytes).unwrap());
    let stop = run(&mut wave, &mut group);
    buffers
        .iter()
        .zip(bytes.chunks_mut(BUFFER))
        .for_each(|(buffer, bytes)| buffer.view().read(0, bytes).unwrap());
    bytes.extend(group.lds);
    bytes.truncate(if stop.is_some() { 0 } else { usize::MAX });
    (stop, wave.steps, bytes)
}

#[test]
fn random_programs_store_and_fault_as_in_the_interpreter() {
    let (space, device) = (Arc::new(AddressSpace::default()), DeviceId::unique());
    let buffers = [(); 2].map(|()| space.allocate(BUFFER as u64, MemoryKind::Device, device).unwrap());
    let (buffers, memory, mut faults) =
        ([&*buffers[0], &*buffers[1]], Memory::new(Scope::new(space, device).into()), 0);
    let programs = PROGRAMS * rounds();
    for seed in 0..programs {
        let wave_size = if seed % 2 == 0 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let layout = Layout { vectors: 32, first_accumulator: 32, accumulators: 0 };
        let target = target(amd::architecture("rdna4").unwrap(), wave_size, layout);
        let mut generator =
            Generator { random: Rng::with_seed(seed), wave_size, registers: [3, 6, 21][seed as usize % 3] };
        let (code, random) = (generator.program(), &mut generator.random);
        let plainest = code.program(&target, PLAINEST);
        let others = engines(random.u32(..3)).map(|engine| (engine, code.program(&target, engine)));
        // A profile is learnt from the first waves. It holds for one that is run again, and may not for the next.
        let first = start_wave(&target, buffers, random);
        for round in 0..WAVES {
            let wave = if round < 4 { first.clone() } else { start_wave(&target, buffers, random) };
            let expected = outcome(&memory, buffers, wave.clone(), |wave, group| run(&plainest, wave, group));
            for (engine, program) in &others {
                let found = outcome(&memory, buffers, wave.clone(), |wave, group| run(program, wave, group));
                let listing = || {
                    let lines = String::from_iter(
                        code.0.iter().map(|(address, instruction)| format!("{address:#x}: {instruction}\n")),
                    );
                    format!("seed {seed}, wave {round}, {engine:?}:\n{lines}{}", program.traces().concat())
                };
                assert_eq!((&found.0, found.1), (&expected.0, expected.1), "{}", listing());
                let differs = found.2.iter().zip(&expected.2).position(|(found, expected)| found != expected);
                assert_eq!(differs, None, "{}", listing());
            }
            faults += u64::from(expected.0.is_some());
        }
    }
    let waves = WAVES * programs;
    assert!((waves / 100..waves / 2).contains(&faults), "{faults} of {waves} waves faulted");
}
