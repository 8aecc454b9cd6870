//! Seeded inputs for a value of any type.

use fastrand::Rng;
use isakit_emu_numeric::{Format, Mode, bits, soft};
use isakit_grammar::semantics::Type;

use crate::evaluator::format_of;

/// What sort of values a round of a test uses.
#[derive(Debug, Clone, Copy)]
pub enum Sort {
    /// The ends of each range, and their neighbours.
    Edges,
    /// Any bits.
    Random,
    /// Numbers of a moderate size, for which the usual guesses hold.
    Ordinary,
    /// Like `Ordinary`, but with an edge value in about one lane of a wave.
    Rarely,
    /// Any of those, element by element.
    Mixed,
}

/// A value of `ty` in its registers, with garbage above it.
pub fn value(ty: Type, sort: Sort, rng: &mut Rng) -> [u32; 32] {
    let (mut words, width) = ([0; 32], ty.bits() / ty.count());
    if ty == Type::BOOL {
        words[0] = rng.bool().into();
        return words;
    }
    words[(ty.bits() as usize - 1) / 32] = rng.u32(..);
    for index in 0..ty.count() {
        let sort = match sort {
            Sort::Mixed => [Sort::Edges, Sort::Random, Sort::Ordinary][rng.usize(..3)],
            Sort::Rarely if rng.u8(..64) == 0 => Sort::Edges,
            Sort::Rarely => Sort::Ordinary,
            _ => sort,
        };
        let element = match format_of(ty) {
            Some(format) => float(format, sort, rng).into(),
            None => integer(width, sort, rng),
        };
        bits::insert(&mut words, ty.bits(), index * width, width, element);
    }
    words
}

fn integer(width: u32, sort: Sort, rng: &mut Rng) -> u128 {
    let size = match sort {
        Sort::Edges => [0, 1 << (width - 1), 1 << rng.u32(..width)][rng.usize(..3)] + rng.u128(..3),
        Sort::Ordinary => rng.u128(..70),
        _ => rng.u128(..),
    };
    if rng.u8(..4) == 0 { size.wrapping_neg() } else { size.wrapping_sub(1) }
}

pub fn float(format: Format, sort: Sort, rng: &mut Rng) -> u64 {
    let near = |value: f64| soft::convert(Format::F64, format, Mode::DEFAULT, value.to_bits());
    let size = match sort {
        Sort::Edges => {
            let numbers =
                [0.0, 0.5, 1.0, 1.5, 2.5, 255.5, 32767.5, 65504.0, 65520.0, f64::INFINITY, f64::NAN];
            let exponents = [-1022, -149, -126, -24, -14, 23, 31, 32, 52, 63, 64, 127, 128, 1023];
            let number = if rng.u8(..3) == 0 {
                2f64.powi(exponents[rng.usize(..exponents.len())])
            } else {
                numbers[rng.usize(..numbers.len())]
            };
            near(number).wrapping_add_signed([0, 0, -1, 1][rng.usize(..4)])
        }
        Sort::Ordinary => near((1.0 + rng.f64()) * 2f64.powi(rng.i32(-4..5))),
        _ => rng.u64(..),
    };
    size & (format.sign() - 1) | if rng.bool() { format.sign() } else { 0 }
}

/// A word that is often at an edge, as an integer, a float or half of a double.
pub fn word(random: &mut Rng) -> u32 {
    const EDGES: [u32; 20] = [
        0,
        0,
        1,
        31,
        32,
        33,
        0x7fff,
        0xffff,
        0x0080_0000,
        0x007f_ffff,
        0x3f80_0000,
        0x3fc0_0000,
        0x4f00_0000,
        0x4f80_0000,
        0x7f80_0000,
        0x7f80_0001,
        0x7fc0_0002,
        0x7ff0_0000,
        0x7ff8_0000,
        0x7fff_ffff,
    ];
    match random.u8(..8) {
        0 => random.u32(..),
        1 => (random.f32() * 100.0 - 50.0).to_bits(),
        2 => random.u32(..70).wrapping_sub(3),
        3 => random.u32(0x4e00_0000..0x5000_0000),
        _ => EDGES[random.usize(..EDGES.len())] ^ random.u32(..2) << 31,
    }
}
