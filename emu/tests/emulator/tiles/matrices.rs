//! WMMA in its dense, sparse and scaled forms, and the conversions with a shared scale.

use fastrand::Rng;

use super::{Case, Registers};

/// The first register of each operand.
const A: usize = 32;
const B: usize = 48;
const C: usize = 64;
const D: usize = 80;
const INDEX: usize = 96;
const SCALES: [usize; 2] = [98, 100];
const COUNT: usize = 70;

/// The bits of a type's exponent and fraction. An integer has no exponent.
fn shape(name: &str) -> (usize, usize) {
    match name {
        "f32" => (8, 23),
        "bf16" => (8, 7),
        "f16" => (5, 10),
        "fp8" => (4, 3),
        "bf8" => (5, 2),
        "fp6" => (2, 3),
        "bf6" => (3, 2),
        "fp4" => (2, 1),
        "iu8" => (0, 7),
        _ => (0, 31),
    }
}

fn bits(name: &str) -> usize {
    1 + shape(name).0 + shape(name).1
}

/// Rounds to nearest even. The number must be zero, or normal in the type.
fn encode(name: &str, value: f64) -> u32 {
    let ((exponent_bits, fraction_bits), exponent) = (shape(name), value.abs().log2().floor() as i32);
    if exponent_bits == 0 || value == 0.0 {
        return value as i32 as u32 & u32::MAX >> (32 - bits(name));
    }
    let significand = (value.abs() * 2f64.powi(fraction_bits as i32 - exponent)).round_ties_even() as u32;
    let field = (exponent + (1 << (exponent_bits - 1)) - 2) as u32;
    u32::from(value < 0.0) << (bits(name) - 1) | ((field << fraction_bits) + significand)
}

fn range(first: usize, name: &str, items: usize) -> String {
    format!("v[{first}:{}]", first + items * bits(name) / 32 - 1)
}

/// The lane and the item of element `k` of a row or column, where the two halves of the wave hold alternate
/// runs of `run` elements.
fn place(line: usize, k: usize, run: usize) -> (usize, usize) {
    (line + k / run % 2 * 16, k / (2 * run) * run + k % run)
}

/// One instruction. `types` are those of A, B, C and D.
#[derive(Clone, Copy)]
struct Product<'a> {
    mnemonic: &'a str,
    types: [&'a str; 4],
    modifiers: &'a str,
    /// The code of a scale of 1, and what doubles it, for A and for B.
    scale_codes: [(u32, u32); 2],
}

impl<'a> Product<'a> {
    fn new(mnemonic: &'a str, types: [&'a str; 4], modifiers: &'a str) -> Self {
        Self { mnemonic, types, modifiers, scale_codes: [(127, 1); 2] }
    }

    #[track_caller]
    fn check(&self) {
        let (Self { mnemonic, types: [a, b, c, d], modifiers, .. }, rng) = (*self, &mut Rng::with_seed(1));
        let sizes = mnemonic.split('_').find(|word| word.contains('x')).unwrap().split('x');
        let [rows, _, depth] = Vec::from_iter(sizes.map(|size| size.parse::<usize>().unwrap()))[..] else {
            panic!()
        };
        let (is_sparse, is_scaled) = (mnemonic.contains("swmmac"), mnemonic.contains("scale"));
        let (stored, together) =
            (depth >> usize::from(is_sparse), if mnemonic.contains("scale16") { 16 } else { 32 });
        let run = |name| match bits(name) {
            32 => 2,
            8 if is_sparse || mnemonic.ends_with("f8f6f4") => 16,
            8 | 16 => 8,
            _ => 32,
        };
        let mut registers = Registers(vec![0; COUNT * 32]);
        let (mut left, mut right) = (vec![vec![0.0; depth]; rows], vec![vec![0.0; depth]; 16]);
        for (row, values) in left.iter_mut().enumerate() {
            let mut picks = [0; 2];
            for k in 0..stored {
                if k % 2 == 0 {
                    picks[0] = rng.usize(..3);
                    picks[1] = rng.usize(picks[0] + 1..4);
                }
                let (value, (lane, item)) = (f64::from(rng.i32(-3..=4)), place(row % 16, k, run(a)));
                registers.set(A + row / 16 * 8, lane, (item, bits(a)), encode(a, value));
                values[if is_sparse { k / 2 * 4 + picks[k % 2] } else { k }] = value;
                if is_sparse {
                    let (lane, item) = place(row, k, stored / 2);
                    registers.set(INDEX, lane, (item, 2), picks[k % 2] as u32);
                }
            }
        }
        for (column, values) in right.iter_mut().enumerate() {
            for (k, value) in values.iter_mut().enumerate() {
                let (lane, item) = place(column, k, run(b) << usize::from(is_sparse));
                *value = f64::from(rng.i32(-3..=4));
                registers.set(B, lane, (item, bits(b)), encode(b, *value));
            }
        }
        for (side, lines) in [&mut left, &mut right].into_iter().enumerate().filter(|_| is_scaled) {
            let upper = modifiers.contains(["a_scale:MATRIX_SCALE_ROW1", "b_scale:MATRIX_SCALE_ROW1"][side]);
            for (line, values) in lines.iter_mut().enumerate() {
                for (item, values) in values.chunks_mut(together).enumerate() {
                    let ((one, step), power) = (self.scale_codes[side], rng.u32(..3));
                    registers.set(
                        SCALES[side],
                        line + 16 * usize::from(upper),
                        (item, 8),
                        one + step * power,
                    );
                    values.iter_mut().for_each(|value| *value *= f64::from(1 << power));
                }
            }
        }
        let (addends, mut expected) = (if is_sparse { D } else { C }, Vec::new());
        for (row, column) in (0..rows).flat_map(|row| (0..16).map(move |column| (row, column))) {
            let (lane, item, addend) =
                (column + row / 8 % 2 * 16, row / 16 * 8 + row % 8, f64::from(rng.i32(-99..99)));
            registers.set(addends, lane, (item, bits(c)), encode(c, addend));
            let addend =
                if modifiers.contains("neg_lo:[0,0,1] neg_hi:[0,0,1]") { -addend.abs() } else { addend };
            let sum = left[row].iter().zip(&right[column]).map(|(a, b)| a * b).sum::<f64>() + addend;
            expected.push((lane, item, encode(d, sum)));
        }
        let third = match (is_sparse, stored) {
            (false, _) => range(C, c, rows / 2),
            (true, 32) => format!("v{INDEX}"),
            (true, _) => range(INDEX, "i32", 2),
        };
        let scales = SCALES.map(|first| match (is_scaled, together) {
            (false, _) => String::new(),
            (true, 32) => format!(", v{first}"),
            (true, _) => format!(", {}", range(first, "i32", 2)),
        });
        let (result, a, b) = (
            range(D, if is_sparse { c } else { d }, rows / 2),
            range(A, a, rows * stored / 32),
            range(B, b, depth / 2),
        );
        let code = format!("{mnemonic} {result}, {a}, {b}, {third}{} {modifiers}", scales.concat());
        let after = Registers(Case::on_registers(COUNT, &code).run(&registers.0).unwrap());
        for (lane, item, sum) in expected {
            assert_eq!(after.get(D, lane, (item, bits(d))), sum, "item {item} of lane {lane} in {code}");
        }
    }
}

#[test]
fn dense_and_sparse_products_have_the_sums_of_the_host() {
    let negated = "neg_lo:[0,0,1] neg_hi:[0,0,1]";
    Product::new("v_wmma_f32_16x16x4_f32", ["f32"; 4], negated).check();
    Product::new("v_wmma_f16_16x16x64_fp8_bf8", ["fp8", "bf8", "f16", "f16"], negated).check();
    for (kind, depth) in [("wmma", 32), ("swmmac", 64)] {
        for (name, types) in [
            ("f32", ["f16", "f16", "f32", "f32"]),
            ("f32", ["bf16", "bf16", "f32", "f32"]),
            ("f16", ["f16"; 4]),
            ("bf16", ["bf16"; 4]),
            ("bf16f32", ["bf16", "bf16", "f32", "bf16"]),
        ] {
            Product::new(&format!("v_{kind}_{name}_16x16x{depth}_{}", types[0]), types, "").check();
        }
        let types = ["iu8", "iu8", "i32", "i32"];
        Product::new(&format!("v_{kind}_i32_16x16x{}_iu8", 2 * depth), types, "neg_lo:[1,1,0]").check();
    }
    for (kind, depth) in [("wmma", 64), ("wmma", 128), ("swmmac", 128)] {
        for (a, b, d) in
            [("fp8", "fp8", "f32"), ("fp8", "bf8", "f16"), ("bf8", "fp8", "f32"), ("bf8", "bf8", "f16")]
        {
            Product::new(&format!("v_{kind}_{d}_16x16x{depth}_{a}_{b}"), [a, b, d, d], "").check();
        }
    }
}

#[test]
fn small_formats_mix_and_each_run_has_its_scale() {
    for kind in ["", "scale_", "scale16_"] {
        for (a, b) in [("fp8", "bf6"), ("fp6", "bf8"), ("fp4", "fp8"), ("bf6", "fp4")] {
            let half = if kind.is_empty() { "" } else { "matrix_b_scale:MATRIX_SCALE_ROW1" };
            let [first, second] = [a, b].map(str::to_uppercase);
            let modifiers =
                format!("matrix_a_fmt:MATRIX_FMT_{first} matrix_b_fmt:MATRIX_FMT_{second} {half}");
            Product::new(&format!("v_wmma_{kind}f32_16x16x128_f8f6f4"), [a, b, "f32", "f32"], &modifiers)
                .check();
        }
        Product::new(&format!("v_wmma_{kind}f32_32x16x128_f4"), ["fp4", "fp4", "f32", "f32"], "").check();
    }
    for (format, one) in [("E4M3", 7 << 3), ("E5M3", 15 << 3)] {
        let modifiers = format!(
            "matrix_a_scale_fmt:MATRIX_SCALE_FMT_{format} matrix_b_scale_fmt:MATRIX_SCALE_FMT_{format}"
        );
        let product =
            Product::new("v_wmma_scale16_f32_32x16x128_f4", ["fp4", "fp4", "f32", "f32"], &modifiers);
        Product { scale_codes: [(one, 8); 2], ..product }.check();
    }
}

#[test]
fn a_scalar_scale_is_one_byte_for_all_and_zero_means_one() {
    // All elements are an fp8 1.0.
    let code = "s_mov_b32 s4, 0x55555581; v_wmma_scale_f32_16x16x128_f8f6f4 v[48:55], v[32:47], v[32:47], 1.0, s4, 0";
    let after = Case::on_registers(24, code).run(&[0x3838_3838; 24 * 32]).unwrap();
    assert_eq!(after[16 * 32..], [513f32.to_bits(); 8 * 32]);
}

#[test]
fn a_widening_conversion_finds_its_scale_in_another_lane() {
    // The half of the wave that has the scales, and the byte for the lower and for the upper lanes.
    let cases = [
        ("f32", "fp8", 0, 0, [0, 0]),
        ("f16", "bf8", 5, 16, [1, 1]),
        ("bf16", "fp8", 2, 0, [2, 2]),
        ("f32", "fp8", 8, 0, [0, 1]),
        ("bf16", "fp4", 0, 0, [0, 1]),
        ("f32", "fp6", 3, 16, [2, 3]),
        ("f16", "bf6", 6, 0, [1, 3]),
    ];
    for (wide, small, choice, half, bytes) in cases {
        let (count, rng) = (if bits(small) == 6 { 16 } else { 8 }, &mut Rng::with_seed(2));
        let mut registers = Registers(vec![0; COUNT * 32]);
        let mut expected = Vec::new();
        let powers = Vec::from_iter((0..128).map(|_| rng.u32(..8)));
        for (lane, item) in (0..32).flat_map(|lane| (0..count).map(move |item| (lane, item))) {
            let (value, power) =
                (f64::from(rng.i32(-3..=4)), powers[(half + lane % 16) * 4 + bytes[lane / 16]]);
            registers.set(A, lane, (item, bits(small)), encode(small, value));
            registers.set(B, lane, (item % 4, 8), 127 + powers[lane * 4 + item % 4]);
            expected.push((lane, item, encode(wide, value * f64::from(1 << power))));
        }
        let (packed, widened) = (range(A, small, count), range(D, wide, count));
        let code =
            format!("v_cvt_scale_pk{count}_{wide}_{small} {widened}, {packed}, v{B} scale_sel:{choice}");
        let after = Registers(Case::on_registers(COUNT, &code).run(&registers.0).unwrap());
        for (lane, item, value) in expected {
            assert_eq!(after.get(D, lane, (item, bits(wide))), value, "item {item} of lane {lane} in {code}");
        }
    }
}

#[test]
fn a_narrowing_conversion_divides_by_its_scale_and_rounds() {
    for (small, wide) in [("fp8", "f32"), ("bf8", "f16"), ("fp4", "bf16"), ("fp6", "f16"), ("bf6", "f32")] {
        let count = if bits(small) == 6 { 16 } else { 8 };
        // A quarter of the way from 2 to the next number.
        let step = 2f64.powi(1 - shape(small).1 as i32);
        let mut registers = Registers(vec![0; COUNT * 32]);
        for (lane, item) in (0..32).flat_map(|lane| (0..count).map(move |item| (lane, item))) {
            registers.set(A, lane, (item, bits(wide)), encode(wide, (2.0 + step / 4.0) * 4.0));
        }
        let (narrowed, source) = (range(D, small, count), range(A, wide, count));
        for (kind, seed) in [("", ""), ("sr_", "0x0001f123,")] {
            let code =
                format!("v_cvt_scalef32_{kind}pk{count}_{small}_{wide} {narrowed}, {source}, {seed} 4.0");
            let after = Registers(Case::on_registers(COUNT, &code).run(&registers.0).unwrap());
            let mut random = 0x0001_f123u32;
            for item in 0..count {
                let rises = !seed.is_empty() && (random >> (item % 2 * 16) & 0xffff) >= 0xc000;
                let expected = encode(small, if rises { 2.0 + step } else { 2.0 });
                assert_eq!(after.get(D, 5, (item, bits(small))), expected, "item {item} in {code}");
                random <<= item % 2;
            }
        }
    }
}
