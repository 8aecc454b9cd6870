//! Long runs of arithmetic in each denormal mode, where compiled code guesses that no flush changes anything.

use std::sync::Arc;

use fastrand::Rng;
use isakit_emu_interpret::Host;
use isakit_emu_ir::{Layout, Target};
use isakit_emu_jit::{Compiling, Program};
use isakit_isa::amd::{self, WaveSize};

use super::{Code, PLAINEST, engines, parse, rounds, run, target};
use crate::Vectors;
use crate::group::Group;
use crate::memory::{AddressSpace, DeviceId, Memory, Scope};
use crate::wave::{Wave, mode, scalar};

const PROGRAMS: u64 = 300;
/// The registers below this hold the inputs, and each line writes the next pair.
const INPUTS: u32 = 8;
const LINES: u32 = 16;
const OFFSET: u32 = INPUTS + 2 * LINES;
const SKIPS: &str = "skips flushes";

/// `%d` is the result, and `%v` any earlier register or pair.
const SINGLES: &[&str] = &[
    "v_mul_f32 %d, %v, %v",
    "v_mul_f32 %d, %v, %v",
    "v_add_f32 %d, %v, %v",
    "v_sub_f32 %d, %v, %v",
    "v_add_f32 %d, 0x0c800000, %v",
    "v_fma_f32 %d, %v, -%v, %v",
    "v_fma_f32 %d, %v, %v, 0x19000000",
    "v_max_num_f32 %d, %v, %v",
    "v_sqrt_f32 %d, %v",
    "v_floor_f32 %d, %v",
    "v_frexp_mant_f32 %d, %v",
    "v_cmp_lt_f32 vcc_lo, 0, %v ; v_cndmask_b32 %d, %v, %v, vcc_lo",
    "v_dot2_f32_f16 %d, %v, %v, 1.0",
    "s_round_mode 5 ; v_mul_f32 %d, %v, %v ; s_round_mode 0",
];
const DOUBLES: &[&str] = &[
    "v_mul_f64 %d, %v, %v",
    "v_add_f64 %d, %v, %v",
    "v_fma_f64 %d, -%v, %v, %v",
    "v_div_fmas_f64 %d, %v, %v, %v",
    "v_rcp_f64 %d, %v",
    "v_sqrt_f64 %d, %v",
    "v_ceil_f64 %d, %v",
];

/// Stores each result that nothing reads, and a few of the others.
fn random_lines(is_double: bool, random: &mut Rng) -> String {
    let name = |first: u32| if is_double { format!("v[{first}:{}]", first + 1) } else { format!("v{first}") };
    let (choices, mut lines, mut stored) =
        (if is_double { DOUBLES } else { SINGLES }, String::new(), Vec::new());
    for result in (INPUTS..OFFSET).step_by(2) {
        let mut line = choices[random.usize(..choices.len())].replace("%d", &name(result));
        while line.contains("%v") {
            let source = 2 * random.u32(..result / 2);
            stored.retain(|&register| register != source || random.u8(..8) == 0);
            line = line.replacen("%v", &name(source), 1);
        }
        stored.push(result);
        lines += &format!("{line} ; ");
    }
    for register in stored {
        lines +=
            &format!("ds_store_b64 v{OFFSET}, v[{register}:{}] offset:{} ; ", register + 1, 128 * register);
    }
    lines + "s_endpgm"
}

fn rdna4() -> Target {
    let layout = Layout { vectors: 48, first_accumulator: 48, accumulators: 0 };
    target(amd::architecture("rdna4").unwrap(), WaveSize::Wave32, layout)
}

/// A wave with ordinary inputs, but for `odd` of them in one lane.
fn start_wave(denormals: u32, is_double: bool, odd: usize, random: &mut Rng) -> Wave {
    let mut wave = Wave::new(32, 48);
    wave.set_scalar(scalar::MODE, denormals << mode::DENORM.trailing_zeros());
    wave.set_pair(scalar::EXEC, u32::MAX.into());
    let set = |wave: &mut Wave, register: u32, lane, number: f64| {
        let bits = if is_double { number.to_bits() } else { (number as f32).to_bits().into() };
        wave.set_lane(register as _, lane, bits as u32);
        wave.set_lane((register + 1) as _, lane, (bits >> 32) as u32);
    };
    for lane in 0..32 {
        wave.set_lane(OFFSET as _, lane, 8 * lane as u32);
        (0..INPUTS).step_by(2).for_each(|register| set(&mut wave, register, lane, 1.0 + random.f64()));
    }
    let (lane, least) =
        (random.usize(..32), if is_double { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() });
    for _ in 0..odd {
        let sizes = [least / 4.0, least, least.sqrt() / 2.0, 1.0 / least, 0.0, f64::INFINITY];
        let number = sizes[random.usize(..sizes.len())] * (1.0 + random.f64());
        set(&mut wave, 2 * random.u32(..INPUTS / 2), lane, if random.bool() { -number } else { number });
    }
    wave
}

fn stored_by(program: &Program, mut wave: Wave) -> Vec<u8> {
    let memory = Memory::new(Scope::new(Arc::new(AddressSpace::default()), DeviceId::unique()).into());
    let mut group = Group { lds: vec![0; 128 * OFFSET as usize], ..Group::new(&memory) };
    assert_eq!(run(program, &mut wave, &mut group), None);
    group.lds
}

fn compiles() -> bool {
    Host::new(Vectors::Best).has_avx2()
}

#[test]
fn a_denormal_in_one_lane_is_flushed_as_in_the_interpreter() {
    let (target, programs, mut skipping) = (rdna4(), PROGRAMS * rounds(), 0);
    for seed in 0..programs {
        let (random, is_double) = (&mut Rng::with_seed(seed), seed % 3 == 0);
        let (lines, denormals) = (random_lines(is_double, random), random.u32(..16));
        let code = Code::new(parse(&lines, WaveSize::Wave32));
        let plainest = code.program(&target, PLAINEST);
        let others = engines(1).map(|engine| (engine, code.program(&target, engine)));
        for odd in [0, 0, 0].into_iter().chain([1, 1, 2, 4].repeat(5)) {
            let wave = start_wave(denormals, is_double, odd, random);
            let expected = stored_by(&plainest, wave.clone());
            for (engine, program) in &others {
                let is_same = stored_by(program, wave.clone()) == expected;
                assert!(
                    is_same,
                    "seed {seed}, {engine:?}, mode {denormals}: {lines}\n{}",
                    program.traces().concat()
                );
            }
        }
        skipping += u64::from(others[2].1.traces().concat().contains(SKIPS));
    }
    assert_eq!(skipping > programs / 5, compiles(), "{skipping} of {programs} programs skip flushes");
}

#[test]
fn code_that_keeps_meeting_denormals_is_compiled_again_with_its_flushes() {
    const FLUSHES_RESULTS: u32 = 0b0101;
    let halve = "v_mul_f32 v0, 0.5, v0 ; ".repeat(16);
    let code = Code::new(parse(&format!("{halve}ds_store_b32 v{OFFSET}, v0 ; s_endpgm"), WaveSize::Wave32));
    let program = code.program(&rdna4(), (Vectors::Best, Compiling::After(1)));
    let mut wave = start_wave(FLUSHES_RESULTS, false, 0, &mut Rng::with_seed(0));
    wave.set_lane(0, 0, (-1000.0 * f32::MIN_POSITIVE).to_bits());
    wave.set_lane(0, 1, 65536f32.to_bits());
    for _ in 0..200 {
        let stored = stored_by(&program, wave.clone());
        assert_eq!([&stored[..4], &stored[8..12]], [(-0f32).to_le_bytes(), 1f32.to_le_bytes()]);
    }
    let skips = Vec::from_iter(program.traces().iter().map(|trace| trace.contains(SKIPS)));
    assert_eq!(skips, if compiles() { vec![true, false] } else { Vec::new() });
}
