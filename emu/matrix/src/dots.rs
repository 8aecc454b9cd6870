//! The dot instructions that use a measured adder, computed for many lanes at once.

use isakit_emu_numeric::{Adder, Dot, Format, Mode};

use crate::layout::WIDTH;
use crate::quick_dot::{Factor, QuickDot};
use crate::tiles::{Chunk, Decoding, SumRange, Terms, step};
use crate::vector::{Job, Level, Vector};

/// For each lane of `out`, [`Dot::of_words`] of that lane of `a`, `b` and `c`. A word holds two 16-bit
/// factors or four bytes.
///
/// # Panics
///
/// If an input is shorter than `out`.
pub fn dot_lanes(dot: Dot, mode: Mode, a: &[u32], b: &[u32], c: &[u32], out: &mut [u32], level: Level) {
    let (chunks, rest) = out.as_chunks_mut();
    let (done, inputs) = (chunks.len() * WIDTH, [a, b, c]);
    level.run(Dots { dot, mode, inputs: inputs.map(|input| input[..done].as_chunks().0), out: chunks });
    for (lane, out) in (done..).zip(rest) {
        *out = by_definition(dot, mode, inputs.map(|input| input[lane]));
    }
}

#[inline(never)]
fn by_definition(dot: Dot, mode: Mode, [a, b, c]: [u32; 3]) -> u32 {
    if dot.has_byte_factors() { dot.of_words::<4>(mode, a, b, c) } else { dot.of_words::<2>(mode, a, b, c) }
}

struct Dots<'a> {
    dot: Dot,
    mode: Mode,
    inputs: [&'a [Chunk]; 3],
    out: &'a mut [Chunk],
}

impl Job for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { dot, mode, inputs: [a, b, c], out } = self;
        // Each instruction has a copy of the code in which the adder and the formats are constants.
        macro_rules! copies {
            ($($adder:ident $count:literal of $first:ident $second:ident into $sum:ident,)*) => {
                match (dot.adder, dot.factors, dot.sum) {
                    $((Adder::$adder, [Format::$first, Format::$second], Format::$sum) => {
                        let factors = [Format::$first, Format::$second];
                        let dot = Dot { adder: Adder::$adder, factors, sum: Format::$sum };
                        for (index, out) in out.iter_mut().enumerate() {
                            let inputs = [&a[index], &b[index], &c[index]];
                            if !($count == 2 && dot.sum == Format::F32 && in_floats::<V>(dot, inputs, out)) {
                                in_integers::<$count>(dot, mode, inputs, out);
                            }
                        }
                    })*
                    _ => {
                        let inputs = [a, b, c].map(<[Chunk]>::as_flattened);
                        for (lane, out) in out.as_flattened_mut().iter_mut().enumerate() {
                            *out = by_definition(dot, mode, inputs.map(|input| input[lane]));
                        }
                    }
                }
            };
        }
        copies! {
            Truncating 2 of F16 F16 into F32,
            Truncating 2 of F16 F16 into F16,
            Truncating 2 of BF16 BF16 into F32,
            Truncating 2 of BF16 BF16 into BF16,
            Flooring 2 of F16 F16 into F32,
            Flooring 2 of F16 F16 into F16,
            Flooring 2 of BF16 BF16 into F32,
            Flooring 2 of BF16 BF16 into BF16,
            Flooring 4 of E4M3 E4M3 into F32,
            Flooring 4 of E4M3 E5M2 into F32,
            Flooring 4 of E5M2 E4M3 into F32,
            Flooring 4 of E5M2 E5M2 into F32,
        }
    }
}

/// Computes the sums with the float adders of `tiles`. Returns whether all the numbers were in the range that
/// those handle.
#[inline(always)]
fn in_floats<V: Vector>(dot: Dot, [a, b, c]: [&Chunk; 3], out: &mut Chunk) -> bool {
    let (mut outside, mut sums) = (V::splat(0), SumRange::new());
    for first in (0..WIDTH).step_by(V::LANES) {
        let (mut terms, c) = ([Terms::<V, 1>::zeros(); 2], V::load(&c[first..]));
        for (side, words) in [a, b].into_iter().enumerate() {
            let decoding =
                Decoding::new(dot.factors[side], dot.flushes(dot.factors[side]), side, Some(dot.adder));
            let (values, exponents) = decoding.halves(V::load(&words[first..]), &mut outside);
            terms[side] = Terms { values: [values], exponents: [exponents] };
        }
        sums.include(c);
        step(dot.adder, false, &terms[0], &terms[1], c).store(&mut out[first..]);
    }
    outside.or(sums.outside()).is_zero()
}

#[inline(always)]
fn in_integers<const N: usize>(dot: Dot, mode: Mode, [a, b, c]: [&Chunk; 3], out: &mut Chunk) {
    let (quick, mut are_rare) = (QuickDot(dot), [0; WIDTH]);
    for lane in 0..WIDTH {
        let mut pairs = [[Factor::default(); 2]; N];
        for (index, pair) in pairs.iter_mut().enumerate() {
            let code = |word: u32| word >> (index * 32 / N) & u32::MAX >> (32 - 32 / N);
            *pair = [quick.factor(0, code(a[lane])), quick.factor(1, code(b[lane]))];
        }
        let (sum, is_rare) = quick.add(&pairs, quick.widen(c[lane]));
        (out[lane], are_rare[lane]) = (quick.narrow(sum), u32::from(is_rare));
    }
    if are_rare != [0; WIDTH] {
        for lane in (0..WIDTH).filter(|&lane| are_rare[lane] != 0) {
            out[lane] = by_definition(dot, mode, [a[lane], b[lane], c[lane]]);
        }
    }
}
