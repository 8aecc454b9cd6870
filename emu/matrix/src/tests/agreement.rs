//! Compares the tiles and the strips, at every vector level, with the definitions.

use fastrand::Rng;
use isakit_emu_numeric::{Adder, Dot, Format, Mode, mode};

use super::{A, B, C, D, Rig, SCALES};
use crate::packing::Wave;
use crate::{Entry, Level, dot_lanes};

/// Instructions that have tiles.
#[rustfmt::skip]
const TILED: &[(&str, &[&str])] = &[
    ("cdna1", &["f32_32x32x2_2b_bf16", "f32_16x16x8_bf16", "f32_32x32x8_f16", "i32_32x32x4_2b_i8"]),
    ("cdna2", &["f32_16x16x16_f16", "f32_32x32x8_bf16"]),
    ("cdna3", &[
        "f32_16x16x16_f16", "f32_32x32x8_f16", "f32_16x16x16_bf16", "f32_32x32x8_bf16", "f32_16x16x4_4b_f16",
        "f32_32x32x4_2b_bf16", "f32_16x16x8_xf32", "f32_32x32x4_xf32", "f32_16x16x32_fp8_fp8", "f32_32x32x16_bf8_fp8",
        "f32_16x16x32_bf8_bf8", "i32_16x16x32_i8", "f32_16x16x4_f32", "f32_32x32x1_2b_f32",
    ]),
    ("cdna4", &[
        "f32_16x16x32_f16", "f32_32x32x16_bf16", "f32_16x16x32_fp8_bf8", "i32_32x32x32_i8", "f32_16x16x128_f8f6f4",
        "scale_f32_16x16x128_f8f6f4", "scale_f32_32x32x64_f8f6f4",
    ]),
    ("rdna3", &["f32_16x16x16_f16", "f32_16x16x16_bf16", "i32_16x16x16_iu8", "i32_16x16x16_iu4"]),
    ("rdna4", &[
        "f32_16x16x16_f16", "f32_16x16x16_bf16", "f32_16x16x16_fp8_fp8", "f32_16x16x16_bf8_bf8",
        "i32_16x16x16_iu8", "i32_16x16x32_iu4",
    ]),
];

/// Instructions that only the strips run.
#[rustfmt::skip]
const UNTILED: &[(&str, &[&str])] = &[
    ("cdna3", &["v_mfma_f32_4x4x4_16b_f16", "v_mfma_f64_16x16x4_f64", "v_smfmac_f32_16x16x32_bf16", "v_smfmac_f32_32x32x32_fp8_bf8"]),
    ("cdna4", &["v_smfmac_f32_32x32x32_f16", "v_smfmac_i32_16x16x128_i8"]),
    ("rdna3", &["v_wmma_f16_16x16x16_f16", "v_wmma_bf16_16x16x16_bf16"]),
    ("rdna4", &["v_wmma_f16_16x16x16_f16", "v_wmma_bf16_16x16x16_bf16", "v_swmmac_f32_16x16x32_f16", "v_swmmac_f32_16x16x32_bf8_fp8"]),
];

/// How many times each instruction runs. `MATRIX_ROUNDS` asks for a longer search.
fn rounds() -> usize {
    std::env::var("MATRIX_ROUNDS").map_or(24, |rounds| rounds.parse().unwrap())
}

/// A source of numbers of one format.
struct Numbers {
    format: Format,
    /// The lowest and the highest value of the exponent field.
    fields: [u64; 2],
    /// The chance of a zero, in 256ths.
    zeros: u8,
    /// Whether fractions are short, so that sums cancel and tie.
    is_coarse: bool,
    /// Whether a few numbers are special values or arbitrary bits.
    is_wild: bool,
}

impl Numbers {
    /// Unless `is_wild` is set, exponents stay within `limits`, and are often at one of them.
    fn new(format: Format, limits: [i32; 2], is_wild: bool, rng: &mut Rng) -> Self {
        let [low, high] = if is_wild { [-1100, 1100] } else { limits };
        let largest = (format.largest() >> format.fraction_bits()) as i32;
        let field = |exponent: i32| (exponent - format.min_exponent() + 1).clamp(0, largest);
        let (low, high) = (field(low), field(high));
        let middle = [low, high, field(0), field(0), rng.i32(low..=high)][rng.usize(..5)];
        let spread = [0, 1, 3, 8, 16, 300][rng.usize(..6)];
        let fields = [middle - spread, middle + spread].map(|field| field.clamp(low, high) as u64);
        Self { format, fields, zeros: [0, 0, 20, 128, 240][rng.usize(..5)], is_coarse: rng.bool(), is_wild }
    }

    fn next(&self, rng: &mut Rng) -> u64 {
        let Self { format, fields: [low, high], .. } = *self;
        let sign = u64::from(rng.bool()) * format.sign();
        if self.is_wild && rng.u8(..) == 0 {
            return sign
                | [format.infinity(), format.sign() - 1, 0, 1, rng.u64(..format.sign())][rng.usize(..5)];
        }
        let (bits, all) = (format.fraction_bits(), (1 << format.fraction_bits()) - 1);
        let fraction = match rng.u8(..8) {
            0 => all,
            _ if self.is_coarse => rng.u64(..) << rng.u32(bits / 2..=bits) & all,
            _ => rng.u64(..) & all,
        };
        let size = if rng.u8(..) < self.zeros {
            0
        } else {
            (rng.u64(low..=high) << bits | fraction).min(format.largest())
        };
        if size == 0 && format.specials == isakit_emu_numeric::Specials::NegativeZeroIsNan {
            0
        } else {
            sign | size
        }
    }

    fn fill(&self, words: &mut [u32], rng: &mut Rng) {
        let bits = self.format.bits();
        for word in words {
            *word = match self.format {
                Format::F64 => (self.next(rng) >> 32) as u32,
                Format::XF32 => (self.next(rng) as u32) << 13 | rng.u32(..1 << 13),
                _ => (0..32 / bits).fold(0, |word, index| word | (self.next(rng) as u32) << (index * bits)),
            };
        }
    }
}

const FACTOR_LIMITS: [i32; 2] = [-38, 29];
const SUM_LIMITS: [i32; 2] = [-97, 63];

/// The format of an entry whose random values must be chosen with care, or `None` if any bits will do.
/// `choice` is the field that selects a format.
fn format_of(entry: Entry, choice: u32) -> Option<Format> {
    Some(match (entry, choice) {
        (Entry::F64, _) => Format::F64,
        (Entry::F32, _) => Format::F32,
        (Entry::Xf32, _) => Format::XF32,
        (Entry::F16, _) => Format::F16,
        (Entry::Bf16, _) => Format::BF16,
        (Entry::E4m3, _) | (Entry::Chosen, 0) => Format::E4M3,
        (Entry::E5m2, _) | (Entry::Chosen, 1) => Format::E5M2,
        (Entry::E4m3fnuz, _) => Format::E4M3FNUZ,
        (Entry::E5m2fnuz, _) => Format::E5M2FNUZ,
        _ => return None,
    })
}

/// Gives the instruction random fields, operands and numbers.
fn randomize(rig: &mut Rig, architecture: &str, is_wild: bool, rng: &mut Rng) {
    let entries = rig.product.entries;
    let choices = [rng.u32(..5), rng.u32(..5), 0];
    rig.fields = match (architecture.starts_with("rdna"), entries[0]) {
        (true, _) => vec![
            ("NEG", rng.u32(..4 << u32::from(is_wild))),
            ("NEG_HI", rng.u32(..4)),
            ("CLAMP", is_wild.into()),
        ],
        (_, Entry::Chosen) => vec![("CBSZ", choices[0]), ("BLGP", choices[1]), ("OP_SEL", rng.u32(..4))],
        _ => vec![
            ("BLGP", rng.u32(..8)),
            ("CBSZ", rng.u32(..=rig.blocks.min(2).ilog2())),
            ("ABID", rng.u32(..2)),
        ],
    };
    rig.registers.fill_with(|| rng.u32(..));
    let operands = [(A..B, FACTOR_LIMITS), (B..SCALES, FACTOR_LIMITS), (C..D + 32, SUM_LIMITS)];
    for (index, (registers, limits)) in operands.into_iter().enumerate() {
        if let Some(format) = format_of(entries[index], choices[index]) {
            Numbers::new(format, limits, is_wild, rng).fill(rig.words(registers), rng);
        }
    }
    if architecture == "rdna3" && rng.bool() {
        for register in A..SCALES {
            let copies = rig.words(register..register + 1).as_chunks_mut::<16>().0;
            copies.fill(copies[0]);
        }
    }
    if !is_wild {
        rig.words(SCALES..SCALES + 2).fill_with(|| u32::from_le_bytes([(); 4].map(|()| rng.u8(67..=157))));
    }
    rig.c = if rig.product.is_sparse { C } else { [C, D, D - 1][rng.usize(..3)] };
    let constant = [[0, rig.words(C..D)[0]][rng.usize(..2)]; 2];
    rig.uniforms = Vec::from_iter((!rig.product.is_sparse && rng.u8(..4) == 0).then_some(("src2", constant)));
}

/// Compares every way to run an instruction with the definitions. Returns in how many of the rounds the tiles
/// ran.
fn compare(architecture: &str, lanes: usize, mnemonic: &str, rng: &mut Rng) -> usize {
    let (mut rig, mut tiled) = (Rig::new(architecture, lanes, mnemonic, &[]), 0);
    for round in 0..rounds() {
        let is_wild = round % 4 == 3;
        randomize(&mut rig, architecture, is_wild, rng);
        let mode = Mode(rng.u32(..) & if is_wild { u32::MAX } else { !mode::FP16_OVERFLOW });
        let (plan, uniforms, mut expected) =
            (rig.plan().unwrap(), rig.uniform_words(), rig.registers.clone());
        plan.run_by_definition(&mut expected, &uniforms, mode);
        for (level, tries_tiles) in Level::all().into_iter().flat_map(|level| [(level, true), (level, false)])
        {
            let mut registers = rig.registers.clone();
            let mut wave = Wave { registers: &mut registers, uniforms: &uniforms, lanes, mode };
            if tries_tiles && plan.parts[0].run_tiles(&mut wave, level) {
                tiled += usize::from(level == Level::best());
            } else {
                plan.parts[0].run_strips(&mut wave, true, level);
            }
            let wrong =
                registers.iter().zip(&expected).enumerate().find(|(_, (ours, theirs))| ours != theirs);
            assert!(
                wrong.is_none(),
                "{mnemonic} of {architecture}, {level:?}, tiles {tries_tiles}, round {round}: {wrong:x?}"
            );
        }
    }
    tiled
}

fn wave_sizes(architecture: &str) -> &'static [usize] {
    if architecture.starts_with("rdna") { &[32, 64] } else { &[64] }
}

#[test]
fn tiles_and_strips_give_the_bits_of_the_definitions() {
    let mut rng = Rng::with_seed(1);
    for &(architecture, names) in TILED {
        for (name, &lanes) in
            names.iter().flat_map(|name| wave_sizes(architecture).iter().map(move |lanes| (name, lanes)))
        {
            let tiled = compare(architecture, lanes, &format!("v_mfma_{name}"), &mut rng);
            // On CDNA 2, any 16-bit denormal makes the instruction fall back to the strips.
            let least = if architecture == "cdna2" { 1 } else { rounds() * 3 / 4 };
            assert!(tiled >= least, "{name} of {architecture} ran as tiles only {tiled} times");
        }
    }
}

#[test]
fn strips_alone_give_the_bits_of_the_definitions() {
    let mut rng = Rng::with_seed(2);
    for &(architecture, names) in UNTILED {
        for name in names {
            for &lanes in wave_sizes(architecture) {
                assert_eq!(compare(architecture, lanes, name, &mut rng), 0, "{name}");
            }
        }
    }
}

#[test]
fn dots_give_the_bits_of_the_definitions() {
    let (f16, bf16, f32, fp8, bf8) = (Format::F16, Format::BF16, Format::F32, Format::E4M3, Format::E5M2);
    let shapes = [
        [f16, f16, f32],
        [f16; 3],
        [bf16, bf16, f32],
        [bf16; 3],
        [fp8, fp8, f32],
        [fp8, bf8, f32],
        [bf8, fp8, f32],
        [bf8, bf8, f32],
    ];
    let mut rng = Rng::with_seed(3);
    for (adder, [a, b, sum]) in
        [Adder::Truncating, Adder::Flooring].into_iter().flat_map(|adder| shapes.map(|shape| (adder, shape)))
    {
        let dot = Dot { adder, factors: [a, b], sum };
        let of_words = if dot.has_byte_factors() { Dot::of_words::<4> } else { Dot::of_words::<2> };
        for round in 0..8 * rounds() {
            let [a, b, c] =
                [(a, FACTOR_LIMITS), (b, FACTOR_LIMITS), (sum, SUM_LIMITS)].map(|(format, limits)| {
                    let mut words = [0; 67];
                    Numbers::new(format, limits, round % 2 == 1, &mut rng).fill(&mut words, &mut rng);
                    words
                });
            let mode = Mode(rng.u32(..));
            let expected = std::array::from_fn(|lane| of_words(dot, mode, a[lane], b[lane], c[lane]));
            for level in Level::all() {
                let mut sums = [0; 67];
                dot_lanes(dot, mode, &a, &b, &c, &mut sums, level);
                assert_eq!(sums, expected, "{dot:?}, {level:?}, round {round}");
            }
        }
    }
}
