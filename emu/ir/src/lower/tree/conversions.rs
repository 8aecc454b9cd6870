//! Conversions between the formats of floats, and between floats and integers.

use isakit_emu_numeric::{Format, Mode, Rounding, Specials, soft};

use super::floats::{bias, precision_of};
use super::{Bits, Walk};
use crate::definition::Type;
use crate::{FloatOp, Precision, Relations, SoftOp, Value};

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const INVALID: u32 = 0xffc0_0000;
const FRACTION_BITS: u32 = 23;

impl Walk<'_> {
    pub(super) fn convert(&self, value: &Bits, to: Type) -> Bits {
        let (ir, lanes) = (self.ir, self.setting.lanes);
        let soft = |op, format, value: Bits| self.soft(op, format, lanes, &[value], to);
        let words = match (value.ty.format(), to.format()) {
            (None, None) if to.is_bool() => vec![
                ir.not_equal(value.raw(ir).into_iter().fold(ir.word(0), |any, word| ir.or(any, word)), 0),
            ],
            (None, None) => value.extended(ir, to.words()),
            (None, Some(format)) if value.words.len() > 1 || format == Format::BF16 => soft(
                SoftOp::FromInteger { is_signed: value.ty.is_signed() },
                format,
                Bits { words: value.extended(ir, 2), ..*value },
            ),
            (None, Some(format)) => self.narrow(format, self.float_of(value, format)),
            (Some(format), None) if to.words() > 1 => {
                soft(SoftOp::ToInteger { is_signed: to.is_signed(), bits: to.bits() }, format, value.clone())
            }
            (Some(format), None) => {
                vec![self.integer_of(precision_of(format), self.widen(format, &value.words), to)]
            }
            (Some(from), Some(format))
                if is_small(format) && self.mode.rounding(format) != Rounding::NearestEven =>
            {
                soft(SoftOp::Convert { to: format }, from, value.clone())
            }
            (Some(from), Some(format)) => {
                self.narrow(format, self.for_format(from, self.widen(from, &value.words), format))
            }
        };
        Bits::new(ir, to, words)
    }

    /// A float as the `f32` or the `f64` that it is computed with, flushed if the mode says so.
    pub(super) fn widen(&self, format: Format, words: &[Value]) -> Value {
        let (ir, flushes) = (self.ir, self.mode.flushes_inputs(format));
        let flushed = |number| {
            if flushes { ir.nearest(FloatOp::Flush, precision_of(format), &[number]) } else { number }
        };
        match format {
            Format::F32 => flushed(words[0]),
            Format::F64 => flushed(ir.join(words[0], words[1])),
            Format::F16 => {
                ir.nearest(FloatOp::FromHalf, Precision::Single, &[self.flush_half(words[0], flushes)])
            }
            Format::BF16 => ir.shl(words[0], 16),
            _ => self.widen_small(format, words[0]),
        }
    }

    fn flush_half(&self, half: Value, flushes: bool) -> Value {
        let ir = self.ir;
        if flushes { ir.select(ir.equal(ir.and(half, 0x7c00), 0), ir.and(half, 0x8000), half) } else { half }
    }

    fn widen_small(&self, format: Format, bits: Value) -> Value {
        let (ir, sign, fraction_bits) = (self.ir, format.sign() as u32, format.fraction_bits());
        let size = ir.and(bits, sign - 1);
        let normal =
            ir.add(ir.shl(size, FRACTION_BITS - fraction_bits), (127 - bias(format)) << FRACTION_BITS);
        let unit = ir.number(Precision::Single, 2f64.powi(format.min_exponent() - fraction_bits as i32));
        let denormal = ir.nearest(
            FloatOp::Mul,
            Precision::Single,
            &[ir.nearest(FloatOp::FromInteger, Precision::Single, &[size]), unit],
        );
        let mut magnitude = ir.select(ir.below(size, 1 << fraction_bits), denormal, normal);
        let is_nan = match format.specials {
            Specials::None => ir.truth(false),
            Specials::NegativeZeroIsNan => ir.equal(bits, sign),
            Specials::HighestIsNan => ir.equal(size, sign - 1),
            Specials::Ieee => {
                magnitude = ir.select(ir.equal(size, format.infinity() as u32), INFINITY, magnitude);
                ir.below(format.infinity() as u32, size)
            }
        };
        ir.never_denormal(ir.select(
            is_nan,
            INVALID,
            ir.or(magnitude, ir.shl(ir.and(bits, sign), 32 - format.bits())),
        ))
    }

    /// Converts a widened number of the format `from` to the input that [`narrow`](Self::narrow) needs for
    /// the format `to`.
    fn for_format(&self, from: Format, number: Value, to: Format) -> Value {
        let ir = self.ir;
        match (precision_of(from), to) {
            (Precision::Single, Format::F64) => ir.nearest(FloatOp::Convert, Precision::Single, &[number]),
            (Precision::Single, Format::F32) if from.bits() >= 16 && from != Format::F16 => {
                ir.select(ir.is_nan(Precision::Single, number), ir.or(number, 1 << 22), number)
            }
            (Precision::Single, _) | (Precision::Double, Format::F64) => number,
            (Precision::Double, Format::F32) => {
                ir.float(FloatOp::Convert, Precision::Double, self.mode.rounding(to), &[number])
            }
            (Precision::Double, _) => {
                // Round to odd, so that rounding a second time gives the right result.
                let near = ir.nearest(FloatOp::Convert, Precision::Double, &[number]);
                let back = ir.nearest(FloatOp::Convert, Precision::Single, &[near]);
                let size = |number| ir.join(ir.low(number), ir.and(ir.high(number), !SIGN));
                let is_beyond =
                    ir.compare_floats(Relations::GREATER, Precision::Double, size(back), size(number));
                let odd = ir.or(ir.sub(near, ir.bit_to_word(is_beyond)), 1);
                ir.select(ir.compare_floats(Relations::APART, Precision::Double, back, number), odd, near)
            }
        }
    }

    /// The words of a result, rounded to its format and flushed if the mode says so.
    pub(super) fn narrow(&self, format: Format, number: Value) -> Vec<Value> {
        let (ir, flushes) = (self.ir, self.mode.flushes_results(format));
        match format {
            Format::F32 | Format::F64 if flushes => {
                self.narrow_exactly(format, ir.nearest(FloatOp::Flush, precision_of(format), &[number]))
            }
            Format::F32 | Format::F64 => self.narrow_exactly(format, number),
            Format::F16 => {
                let mut half =
                    ir.float(FloatOp::ToHalf, Precision::Single, self.mode.rounding(format), &[number]);
                if self.mode.saturates(format) {
                    let overflows = ir.and(
                        ir.equal(ir.and(half, 0x7fff), 0x7c00),
                        ir.below(ir.and(number, !SIGN), INFINITY),
                    );
                    half = ir.sub(half, ir.bit_to_word(overflows));
                }
                vec![self.flush_half(half, flushes)]
            }
            _ => vec![self.narrow_small(format, number)],
        }
    }

    /// The words of a result that its format can hold exactly.
    pub(super) fn narrow_exactly(&self, format: Format, number: Value) -> Vec<Value> {
        let ir = self.ir;
        match format {
            Format::F64 => vec![ir.low(number), ir.high(number)],
            Format::F16 => vec![ir.nearest(FloatOp::ToHalf, Precision::Single, &[number])],
            Format::BF16 => vec![ir.shr(number, 16)],
            _ => vec![number],
        }
    }

    /// Rounds an `f32` to nearest, in `bf16` or a format of 8 bits or fewer.
    fn narrow_small(&self, format: Format, number: Value) -> Value {
        let (ir, dropped) = (self.ir, FRACTION_BITS - format.fraction_bits());
        let (size, sign) = (ir.and(number, !SIGN), ir.shl(ir.shr(number, 31), format.bits() - 1));
        let rounded =
            |bits| ir.shr(ir.add(ir.add(bits, ir.bits(bits, dropped, 1)), (1 << (dropped - 1)) - 1), dropped);
        let is_nan = ir.below(INFINITY, size);
        if format == Format::BF16 {
            return ir.select(is_nan, ir.or(ir.shr(number, 16), 0x40), rounded(number));
        }
        // Adding a number whose last place is the smallest denormal makes the addition round to a multiple of
        // that denormal.
        let unit = ir.number(Precision::Single, 2f64.powi(format.min_exponent() + dropped as i32));
        let denormal = ir.sub(ir.nearest(FloatOp::Add, Precision::Single, &[size, unit]), unit);
        let rebiased = ir.sub(size, (127 - bias(format)) << FRACTION_BITS);
        let magnitude = ir.select(ir.less(rebiased, 1 << FRACTION_BITS), denormal, rounded(rebiased));
        let finite = match format.specials {
            Specials::NegativeZeroIsNan => ir.select(ir.equal(magnitude, 0), 0, ir.or(magnitude, sign)),
            _ => ir.or(magnitude, sign),
        };
        let special = |bits: u32| {
            let [positive, negative] = [bits, bits | SIGN].map(|bits| {
                soft::convert(Format::F32, format, Mode(self.mode.0 | Mode::DEFAULT.0), bits.into()) as u32
            });
            ir.select(ir.less(number, 0), negative, positive)
        };
        let payload = if format.specials == Specials::Ieee {
            ir.bits(number, dropped, format.fraction_bits())
        } else {
            ir.word(0)
        };
        // A number that is too large gives the same result as infinity.
        let in_range = ir.select(ir.below(format.largest() as u32, magnitude), special(INFINITY), finite);
        ir.select(is_nan, ir.or(special(INVALID & !SIGN), payload), in_range)
    }

    /// Converts an integer of at most one word to the input that [`narrow`](Self::narrow) needs for a format.
    fn float_of(&self, integer: &Bits, format: Format) -> Value {
        let (ir, precision, rounding) = (self.ir, precision_of(format), self.mode.rounding(format));
        let (word, signed) =
            (integer.extended(ir, 1)[0], |word| ir.float(FloatOp::FromInteger, precision, rounding, &[word]));
        if integer.ty.is_signed() || ir.possible(word) & SIGN == 0 {
            return signed(word);
        }
        let terms = [signed(ir.shr(word, 16)), ir.number(precision, 65536.0), signed(ir.and(word, 0xffff))];
        ir.never_denormal(ir.float(FloatOp::QuickFma, precision, rounding, &terms))
    }

    /// Truncates and saturates to an integer of at most a word. A NaN gives 0.
    fn integer_of(&self, precision: Precision, number: Value, to: Type) -> Value {
        let ir = self.ir;
        let truncated = |number| ir.nearest(FloatOp::ToInteger, precision, &[number]);
        let is_at_least = |bound: f64| {
            ir.compare_floats(Relations::AT_MOST, precision, ir.number(precision, bound), number)
        };
        let highest = u32::MAX >> (32 - to.bits() + u32::from(to.is_signed()));
        let mut result = truncated(number);
        if highest == u32::MAX {
            let excess = ir.nearest(FloatOp::Sub, precision, &[number, ir.number(precision, SIGN.into())]);
            result = ir.select(is_at_least(SIGN.into()), ir.xor(truncated(excess), SIGN), result);
        }
        result = ir.select(is_at_least(f64::from(highest) + 1.0), highest, result);
        match to.is_signed() {
            true if to.bits() < 32 => {
                ir.select(ir.is_nan(precision, number), 0, ir.max_signed(result, !highest))
            }
            true => ir.select(ir.is_nan(precision, number), 0, result),
            false => ir.select(is_at_least(1.0), result, 0),
        }
    }
}

/// Whether this is a format to which the IR's own operations can only round to nearest.
fn is_small(format: Format) -> bool {
    !matches!(format, Format::F16 | Format::F32 | Format::F64)
}
