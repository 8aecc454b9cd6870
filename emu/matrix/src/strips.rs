//! The general way to run a matrix instruction: it unpacks the registers into planes, computes D strip by
//! strip, and packs it again. Each loop over the columns of a strip is written to be vectorized.

use isakit_emu_numeric::{Adder, Dot, Format, Mode, mode, soft};

use crate::layout::{Strip, WIDTH};
use crate::packing::{POSITIONS, Plane, Wave, strip_of};
use crate::plan::{Arithmetic, Matrices, NAN};
use crate::quick_dot::{Decoder, Factor, QuickDot};
use crate::scales::Scales;
use crate::vector::{Job, Vector};

/// The most elements in a row of a sparse A.
const MAX_STORED: usize = 64;
/// The NaN that an `f64` result has.
const WIDE_NAN: u64 = 0xfff8 << 48;

/// A plane for each part of a [`Factor`].
#[derive(Clone)]
struct Factors {
    significands: Plane<i32>,
    exponents: Plane<i32>,
    signs: Plane<i32>,
}

impl Factors {
    #[inline(always)]
    fn at(&self, position: usize) -> Factor {
        Factor {
            significand: self.significands[position],
            exponent: self.exponents[position],
            sign: self.signs[position],
        }
    }
}

/// Working memory, of which an instruction touches only the start of a few planes.
#[repr(align(64))]
pub(crate) struct Planes {
    codes: [Plane<u32>; 2],
    sums: Plane<u32>,
    /// The picks of a sparse A, or scales.
    extra: Plane<u32>,
    factors: [Factors; 2],
    wide: [Plane<f64>; 2],
}

impl Planes {
    #[cold]
    pub fn new() -> Box<Self> {
        let (words, integers, wide) = ([0; _], [0; _], [0.0; _]);
        let factors = Factors { significands: integers, exponents: integers, signs: integers };
        Box::new(Self {
            codes: [words; 2],
            sums: words,
            extra: words,
            factors: [factors.clone(), factors],
            wide: [wide; 2],
        })
    }
}

/// The products of one strip.
struct Terms<'a> {
    strip: Strip,
    a: &'a [u16],
    b: &'a [u16],
}

impl Terms<'_> {
    /// The positions of the element of A and of the first element of B in product `k`.
    #[inline(always)]
    fn at(&self, k: usize) -> (usize, u16) {
        (usize::from(self.strip.a + self.a[k]) % POSITIONS, self.strip.b + self.b[k])
    }
}

#[inline(always)]
fn flushed(bits: u32, flushes: bool) -> u32 {
    if flushes && bits & 0x7f80_0000 == 0 { bits & 1 << 31 } else { bits }
}

#[inline(always)]
fn settled(sum: f32) -> u32 {
    if sum.is_nan() { NAN } else { sum.to_bits() }
}

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// One run of an instruction.
pub(crate) struct Strips<'a, 'b> {
    pub matrices: &'a Matrices,
    pub wave: &'a mut Wave<'b>,
    pub planes: &'a mut Planes,
    /// If false, the measured adders run only by their slow definitions.
    pub is_quick: bool,
}

impl Job for Strips<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        self.matrices.run(self.wave, self.planes, self.is_quick);
    }
}

impl Matrices {
    #[inline(always)]
    fn run(&self, wave: &mut Wave<'_>, planes: &mut Planes, is_quick: bool) {
        for (side, factor) in self.factors.iter().enumerate() {
            let count = factor.unpack(wave, &mut planes.codes[side]);
            self.prepare(wave, planes, side, count, is_quick);
        }
        self.c.unpack(wave, &mut planes.sums);
        if let Some(picks) = &self.picks {
            picks.unpack(wave, &mut planes.extra);
        }
        let mut picked = [0; MAX_STORED];
        for &strip in &self.strips {
            let mut terms = Terms { strip, a: &self.offsets[0], b: &self.offsets[1] };
            if self.picks.is_some() {
                for (k, (picked, &offset)) in picked.iter_mut().zip(&self.pick_offsets).enumerate() {
                    *picked = terms.b[k / 2 * 4 + planes.extra[usize::from(strip.a + offset)] as usize];
                }
                terms.b = &picked;
            }
            let sums = self.multiply(planes, &terms, wave, is_quick);
            self.keep(&mut planes.sums, strip.d, &sums);
        }
        self.d.pack(&planes.sums, wave);
    }

    #[inline(always)]
    fn keep(&self, plane: &mut Plane<u32>, position: u16, sums: &[u32; WIDTH]) {
        let place = &mut plane[position.into()..];
        // The usual case is separate, so that its copy has a constant length.
        match self.columns {
            WIDTH => place[..WIDTH].copy_from_slice(sums),
            columns => place[..columns].copy_from_slice(&sums[..columns]),
        }
    }

    /// Turns the first `count` codes of A or B into what the arithmetic takes.
    #[inline(always)]
    fn prepare(&self, wave: &Wave<'_>, planes: &mut Planes, side: usize, count: usize, is_quick: bool) {
        let codes = &mut planes.codes[side][..count];
        match self.arithmetic {
            Arithmetic::Integer { signed, .. } => {
                let sign = u32::from(signed[side]) << (self.factors[side].bits - 1);
                for code in codes {
                    *code = (*code ^ sign).wrapping_sub(sign);
                }
            }
            Arithmetic::Single { follows_mode: true } if wave.mode.flushes_inputs(Format::F32) => {
                for code in codes {
                    *code = flushed(*code, true);
                }
            }
            Arithmetic::Once { factors, flushes, .. } => {
                let (format, values) = (factors[side], &mut planes.wide[side][..count]);
                let (decoder, mut specials) = (Decoder::new(format, flushes), 0);
                for (value, &code) in values.iter_mut().zip(&*codes) {
                    *value = decoder.decode(code).to_f64();
                    specials += u64::from(value.is_nan());
                }
                if specials != 0 {
                    for (value, &code) in values.iter_mut().zip(&*codes).filter(|(value, _)| value.is_nan()) {
                        *value =
                            f64::from_bits(soft::convert(format, Format::F64, Mode::DEFAULT, code.into()));
                    }
                }
                if let Some(scales) = &self.scales {
                    scales[side].packing.unpack(wave, &mut planes.extra);
                    self.scale(&mut planes.wide[side], &self.offsets[side], &scales[side], &planes.extra);
                }
            }
            Arithmetic::Measured(dot, _) if is_quick => {
                let decoder = Decoder::new(dot.factors[side], dot.flushes(dot.factors[side]));
                let Factors { significands, exponents, signs } = &mut planes.factors[side];
                let planes = significands.iter_mut().zip(exponents).zip(signs);
                for (&code, ((significand, exponent), sign)) in codes.iter().zip(planes) {
                    let factor = decoder.decode(code);
                    (*significand, *exponent, *sign) = (factor.significand, factor.exponent, factor.sign);
                }
            }
            _ => {}
        }
    }

    /// Multiplies the values by their scales. Consecutive rows of A or columns of B have their elements, and
    /// their scales, in consecutive lanes.
    #[inline(always)]
    fn scale(&self, values: &mut Plane<f64>, offsets: &[u16], scales: &Scales, codes: &Plane<u32>) {
        for (k, &offset) in offsets.iter().enumerate() {
            for (value, &code) in
                values[offset.into()..].iter_mut().zip(&codes[scales.position(k)..][..self.size])
            {
                *value *= scales.format.value(code);
            }
        }
    }

    /// Computes one strip of D. The high words of `f64` results are written straight to their plane.
    #[inline(always)]
    fn multiply(
        &self,
        planes: &mut Planes,
        terms: &Terms<'_>,
        wave: &Wave<'_>,
        is_quick: bool,
    ) -> [u32; WIDTH] {
        let mut sums = *strip_of(&planes.sums, terms.strip.d);
        let saturates = wave.mode.0 & mode::FP16_OVERFLOW != 0;
        match self.arithmetic {
            Arithmetic::Integer { step, clamps, .. } => {
                integer(planes, terms, step, clamps.unwrap_or(saturates), &mut sums)
            }
            Arithmetic::Single { .. } => single(planes, terms, &mut sums),
            Arithmetic::Double => {
                let high = double(planes, terms, wave.lanes, &mut sums);
                self.keep(&mut planes.sums, terms.strip.d + wave.lanes as u16, &high);
            }
            Arithmetic::Once { sums: formats, flushes, .. } => {
                once(planes, terms, formats, flushes, saturates, &mut sums)
            }
            Arithmetic::Measured(dot, step) => {
                let (addends, mut are_rare) = (sums, [1; WIDTH]);
                if is_quick {
                    quickly(dot, step, planes, terms, &mut sums, &mut are_rare);
                }
                if are_rare != [0; WIDTH] {
                    for column in (0..self.columns).filter(|&column| are_rare[column] != 0) {
                        sums[column] =
                            by_definition(dot, step, wave.mode, planes, terms, column, addends[column]);
                    }
                }
            }
        }
        sums
    }
}

#[inline(always)]
fn integer(planes: &Planes, terms: &Terms<'_>, step: usize, clamps: bool, sums: &mut [u32; WIDTH]) {
    let step = if clamps { step } else { terms.a.len() };
    for first in (0..terms.a.len()).step_by(step) {
        let mut parts = [0i32; WIDTH];
        for k in first..first + step {
            let (a, b) = terms.at(k);
            let (a, b) = (planes.codes[0][a] as i32, strip_of(&planes.codes[1], b));
            for column in 0..WIDTH {
                parts[column] = parts[column].wrapping_add(a.wrapping_mul(b[column] as i32));
            }
        }
        for column in 0..WIDTH {
            let (sum, part) = (sums[column] as i32, parts[column]);
            sums[column] = if clamps { sum.saturating_add(part) } else { sum.wrapping_add(part) } as u32;
        }
    }
}

#[inline(always)]
fn single(planes: &Planes, terms: &Terms<'_>, sums: &mut [u32; WIDTH]) {
    for k in 0..terms.a.len() {
        let (a, b) = terms.at(k);
        let (a, b) = (f32::from_bits(planes.codes[0][a]), strip_of(&planes.codes[1], b));
        for column in 0..WIDTH {
            sums[column] = settled(a.mul_add(f32::from_bits(b[column]), f32::from_bits(sums[column])));
        }
    }
}

/// Computes a strip of `f64`s. `low` holds the low words, and the high words are returned. In a plane, those
/// lie `lanes` positions further on.
#[inline(always)]
fn double(planes: &Planes, terms: &Terms<'_>, lanes: usize, low: &mut [u32; WIDTH]) -> [u32; WIDTH] {
    let mut high = *strip_of(&planes.sums, terms.strip.d + lanes as u16);
    for k in 0..terms.a.len() {
        let (a, b) = terms.at(k);
        let a = f64::from_bits(join(planes.codes[0][a], planes.codes[0][a + lanes]));
        let (b_low, b_high) = (strip_of(&planes.codes[1], b), strip_of(&planes.codes[1], b + lanes as u16));
        for column in 0..WIDTH {
            let b = f64::from_bits(join(b_low[column], b_high[column]));
            let sum = a.mul_add(b, f64::from_bits(join(low[column], high[column])));
            let bits = if sum.is_nan() { WIDE_NAN } else { sum.to_bits() };
            (low[column], high[column]) = (bits as u32, (bits >> 32) as u32);
        }
    }
    high
}

#[inline(always)]
fn once(
    planes: &Planes,
    terms: &Terms<'_>,
    [addend, sum]: [Format; 2],
    flushes: bool,
    saturates: bool,
    sums: &mut [u32; WIDTH],
) {
    let mut totals = [0.0; WIDTH];
    if addend != Format::F32 {
        *sums = sums.map(|code| soft::convert(addend, Format::F32, Mode::DEFAULT, code.into()) as u32);
    }
    for column in 0..WIDTH {
        totals[column] = f64::from(f32::from_bits(flushed(sums[column], flushes)));
    }
    for k in 0..terms.a.len() {
        let (a, b) = terms.at(k);
        let (a, b) = (planes.wide[0][a], strip_of(&planes.wide[1], b));
        for column in 0..WIDTH {
            totals[column] += a * b[column];
        }
    }
    if sum != Format::F32 {
        *sums = totals.map(|total| narrowed(total, sum, saturates));
        return;
    }
    for column in 0..WIDTH {
        let rounded = totals[column] as f32;
        let overflows = saturates & rounded.is_infinite() & totals[column].is_finite();
        sums[column] = flushed(settled(rounded) - u32::from(overflows), flushes);
    }
}

/// A sum as a float of 16 bits.
fn narrowed(total: f64, format: Format, saturates: bool) -> u32 {
    let bits = if total.is_nan() { WIDE_NAN } else { total.to_bits() };
    let rounded = soft::convert(Format::F64, format, Mode::DEFAULT, bits);
    let overflows = saturates && rounded & !format.sign() == format.infinity() && total.is_finite();
    rounded as u32 - u32::from(overflows)
}

#[inline(never)]
fn by_definition(
    dot: Dot,
    step: usize,
    mode: Mode,
    planes: &Planes,
    terms: &Terms<'_>,
    column: usize,
    addend: u32,
) -> u32 {
    (0..terms.a.len()).step_by(step).fold(addend, |sum, first| {
        let mut pairs = [[0; 2]; WIDTH];
        for (index, pair) in pairs[..step].iter_mut().enumerate() {
            let (a, b) = terms.at(first + index);
            *pair = [planes.codes[0][a], strip_of(&planes.codes[1], b)[column]];
        }
        dot.add(mode, &pairs[..step], sum)
    })
}

/// Calls a copy of [`steps`] that is specialized for the adder and the step. If there is none, all columns
/// stay marked as rare.
#[inline(always)]
fn quickly(
    dot: Dot,
    step: usize,
    planes: &Planes,
    terms: &Terms<'_>,
    sums: &mut [u32; WIDTH],
    are_rare: &mut [u32; WIDTH],
) {
    macro_rules! copies {
        ($($adder:ident $step:literal of $factor:ident into $sum:ident,)*) => {
            match (dot.adder, step, dot.sum) {
                $((Adder::$adder, $step, Format::$sum) if dot.has_byte_factors() == (Format::$factor.bits() == 8) => {
                    let dot = Dot { adder: Adder::$adder, factors: [Format::$factor; 2], sum: Format::$sum };
                    steps::<$step>(QuickDot(dot), planes, terms, sums, are_rare);
                })*
                _ => {}
            }
        };
    }
    // Once factors are decoded, only the width of their format matters.
    copies! {
        Truncating 2 of F16 into F32,
        Truncating 2 of F16 into F16,
        Truncating 2 of F16 into BF16,
        Flooring 4 of F16 into F32,
        Flooring 4 of F16 into F16,
        Flooring 4 of F16 into BF16,
        Flooring 8 of E4M3 into F32,
        Guarded 4 of F16 into F32,
        Guarded 8 of F16 into F32,
        Guarded 16 of E4M3 into F32,
    }
}

#[inline(always)]
fn steps<const N: usize>(
    dot: QuickDot,
    planes: &Planes,
    terms: &Terms<'_>,
    sums: &mut [u32; WIDTH],
    are_rare: &mut [u32; WIDTH],
) {
    let [left, right] = &planes.factors;
    for column in 0..WIDTH {
        (sums[column], are_rare[column]) = (dot.widen(sums[column]), 0);
    }
    for first in (0..terms.a.len() / N).map(|step| step * N) {
        let (mut row, mut columns) = ([Factor::default(); N], [0; N]);
        for index in 0..N {
            let (a, b) = terms.at(first + index);
            row[index] = left.at(a);
            columns[index] = usize::from(b);
        }
        for column in 0..WIDTH {
            let mut pairs = [[Factor::default(); 2]; N];
            for index in 0..N {
                pairs[index] = [row[index], right.at(columns[index] % POSITIONS + column)];
            }
            let (sum, is_rare) = dot.add(&pairs, sums[column]);
            (sums[column], are_rare[column]) = (sum, are_rare[column] | u32::from(is_rare));
        }
    }
    for sum in sums {
        *sum = dot.narrow(*sum);
    }
}
