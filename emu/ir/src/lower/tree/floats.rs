//! Floating-point operations in the modes of the code being lowered.
//!
//! The IR's arithmetic keeps denormals, so flushing is an explicit operation. 16-bit floats are computed as
//! `f32`, which has enough bits that rounding twice gives the same result, except in a multiply-add.

use isakit_emu_numeric::{Adder, Dot, Format, Rounding};

use super::{Bits, Walk};
use crate::definition::Primitive::{self, *};
use crate::definition::Type;
use crate::{FloatOp, Helper, Kind, Precision, Relations, SoftOp, Value};

pub(super) fn precision_of(format: Format) -> Precision {
    if format == Format::F64 { Precision::Double } else { Precision::Single }
}

/// What the exponent field of 1.0 holds.
pub(super) fn bias(format: Format) -> u32 {
    (1 - format.min_exponent()) as u32
}

impl Walk<'_> {
    pub(super) fn soft(
        &self,
        op: SoftOp,
        format: Format,
        lanes: Value,
        arguments: &[Bits],
        result: Type,
    ) -> Vec<Value> {
        let arguments = Vec::from_iter(arguments.iter().flat_map(|argument| argument.words.iter().copied()));
        self.ir.call(
            Helper::Soft(op, format, self.mode),
            lanes,
            &arguments,
            &vec![Kind::Word; result.words()],
        )
    }

    pub(super) fn float(&self, op: Primitive, ty: Type, format: Format, arguments: &[Bits]) -> Vec<Value> {
        let (ir, lanes) = (self.ir, self.setting.lanes);
        let (precision, rounding) = (precision_of(format), self.mode.rounding(format));
        let number = |position: usize| self.widen(format, &arguments[position].words);
        let compare = |relations| vec![ir.compare_floats(relations, precision, number(0), number(1))];
        let with_sign = |change: &dyn Fn(Value, u32) -> Value| {
            let mut words = arguments[0].words.clone();
            let top = words.len() - 1;
            words[top] = change(words[top], (format.sign() >> (32 * top)) as u32);
            words
        };
        let whole = |direction| {
            self.narrow_exactly(format, ir.float(FloatOp::Whole, precision, direction, &[number(0)]))
        };
        // The primitives round to `bf16` only to nearest.
        let arithmetic = |host, soft| match format == Format::BF16
            && (rounding != Rounding::NearestEven || host == FloatOp::Sqrt)
        {
            true => self.soft(soft, format, lanes, arguments, ty),
            false => self.narrow(
                format,
                ir.float(host, precision, rounding, &Vec::from_iter((0..arguments.len()).map(number))),
            ),
        };
        match op {
            Add => arithmetic(FloatOp::Add, SoftOp::Add),
            Sub => arithmetic(FloatOp::Sub, SoftOp::Sub),
            Mul => arithmetic(FloatOp::Mul, SoftOp::Mul),
            Div if format == Format::BF16 => self.soft(SoftOp::Div, format, lanes, arguments, ty),
            Div => arithmetic(FloatOp::Div, SoftOp::Div),
            Sqrt => arithmetic(FloatOp::Sqrt, SoftOp::Sqrt),
            Fma => self.fma(format, arguments),
            ScaledFma => {
                let plain = Bits { ty, words: self.fma(format, &arguments[..3]) };
                let mut is_plain = ir.usually(ir.equal(arguments[3].words[0], 0), lanes);
                if ir.constant(is_plain) != Some(1) {
                    // Scaling does not change a NaN, so a NaN can take the plain path too. Divisions with a
                    // zero numerator make one.
                    is_plain = ir.usually(
                        ir.or(is_plain, ir.is_nan(precision, self.widen(format, &plain.words))),
                        lanes,
                    );
                }
                let scaled =
                    self.soft(SoftOp::ScaledFma, format, ir.and(lanes, ir.not(is_plain)), arguments, ty);
                plain.select(ir, is_plain, &Bits { ty, words: scaled }).words
            }
            Ldexp if format == Format::BF16 => self.soft(SoftOp::Ldexp, format, lanes, arguments, ty),
            Ldexp => self.narrow(format, self.ldexp(format, number(0), arguments[1].words[0])),
            Min | Max => {
                self.narrow_exactly(format, self.extreme(op == Min, precision, number(0), number(1)))
            }
            Neg => with_sign(&|word, sign| ir.xor(word, sign)),
            Abs => with_sign(&|word, sign| ir.and(word, !sign)),
            Eq => compare(Relations::EQUAL),
            Lt => compare(Relations::LESS),
            Le => compare(Relations::AT_MOST),
            IsNan => vec![ir.is_nan(precision, number(0))],
            Floor => whole(Rounding::Down),
            Ceil => whole(Rounding::Up),
            Trunc => whole(Rounding::TowardZero),
            RoundEven => whole(Rounding::NearestEven),
            Mantissa => self.narrow_exactly(format, self.take_apart(precision, number(0)).0),
            Exponent => vec![self.take_apart(precision, number(0)).1],
            Exp2 | Log2 | SinTurns | CosTurns => {
                self.elementary(op, ir.join(arguments[0].words[0], arguments[0].words[1]))
            }
            RoundStochastic => self.soft(
                SoftOp::RoundStochastic { to: ty.format().unwrap_or(format) },
                format,
                lanes,
                arguments,
                ty,
            ),
            DotTruncating | DotFlooring => {
                let adder = if op == DotTruncating { Adder::Truncating } else { Adder::Flooring };
                let [second, sum] = [arguments[1].ty, ty].map(|ty| ty.format().unwrap_or(format));
                let words = Vec::from_iter(arguments.iter().map(|argument| argument.words[0]));
                ir.call(
                    Helper::Dot(Dot { adder, factors: [format, second], sum }, self.mode),
                    lanes,
                    &words,
                    &[Kind::Word],
                )
            }
            _ => unreachable!("the type check of definitions admits no floating-point {op:?}"),
        }
    }

    fn fma(&self, format: Format, arguments: &[Bits]) -> Vec<Value> {
        let (ir, rounding, ty) = (self.ir, self.mode.rounding(format), arguments[0].ty);
        if format == Format::BF16 {
            let unscaled = [arguments, &[Bits::constant(ir, crate::lower::operands::WORD, 0)]].concat();
            return self.soft(SoftOp::ScaledFma, format, self.setting.lanes, &unscaled, ty);
        }
        let [a, b, c] = [0, 1, 2].map(|position| self.widen(format, &arguments[position].words));
        if format != Format::F16 {
            return self
                .narrow(format, ir.fma(precision_of(format), rounding, [a, b, c], self.setting.lanes));
        }
        let compute = |op, x, y| ir.never_denormal(ir.float(op, Precision::Single, rounding, &[x, y]));
        let product = compute(FloatOp::Mul, a, b);
        let sum = compute(FloatOp::Add, product, c);
        if rounding != Rounding::NearestEven {
            return self.narrow(format, sum);
        }
        // The product is exact. Knuth's two-sum gives the error of the sum, which is then rounded to odd.
        let from_addend = compute(FloatOp::Sub, sum, product);
        let from_product = compute(FloatOp::Sub, sum, from_addend);
        let error = compute(
            FloatOp::Add,
            compute(FloatOp::Sub, product, from_product),
            compute(FloatOp::Sub, c, from_addend),
        );
        let odd = ir.or(ir.add(sum, ir.sar(ir.xor(error, sum), 31)), 1);
        self.narrow(
            format,
            ir.never_denormal(ir.select(
                ir.compare_floats(Relations::APART, Precision::Single, error, ir.word(0)),
                odd,
                sum,
            )),
        )
    }

    /// The word of a number that has its sign and its exponent, and where the exponent starts in it.
    pub(super) fn top_word(&self, precision: Precision, number: Value) -> (Value, u32) {
        (
            if precision == Precision::Single { number } else { self.ir.high(number) },
            precision.format().fraction_bits() % 32,
        )
    }

    fn with_top_word(&self, precision: Precision, number: Value, top: Value) -> Value {
        if precision == Precision::Single { top } else { self.ir.join(self.ir.low(number), top) }
    }

    /// `2^power`, for a power in the range of normal numbers.
    fn power_of_two(&self, precision: Precision, power: Value) -> Value {
        let (ir, format) = (self.ir, precision.format());
        let top = ir.shl(ir.add(power, bias(format)), format.fraction_bits() % 32);
        ir.never_denormal(self.with_top_word(precision, ir.number(precision, 0.0), top))
    }

    fn ldexp(&self, format: Format, mut number: Value, power: Value) -> Value {
        let (ir, precision, rounding) = (self.ir, precision_of(format), self.mode.rounding(format));
        let times = |number, power| {
            ir.float(FloatOp::Mul, precision, rounding, &[number, self.power_of_two(precision, power)])
        };
        let within =
            |power, least: i32, most: i32| ir.min_signed(ir.max_signed(power, least as u32), most as u32);
        if format == Format::F16 {
            return times(number, within(power, -64, 64));
        }
        let (least, most) = (format.min_exponent(), bias(format) as i32);
        let is_near =
            ir.usually(ir.below(ir.sub(power, least as u32), (most - least + 1) as u32), self.setting.lanes);
        if ir.constant(is_near) == Some(1) {
            return times(number, power);
        }
        // Each step down stays above the denormals by more than the width of a significand. So if a step
        // rounds, the final result is less than half of the smallest denormal, and rounding twice does no
        // harm.
        let (down, mut rest) = (least + format.fraction_bits() as i32 + 1, power);
        for _ in 0..2 {
            let step = ir.select(
                ir.less(most as u32, rest),
                most as u32,
                ir.select(ir.less(rest, least as u32), down as u32, 0),
            );
            (number, rest) = (times(number, step), ir.sub(rest, step));
        }
        times(number, within(rest, least, most))
    }

    /// The minimum or the maximum. A NaN is ignored, unless both arguments are NaNs.
    fn extreme(&self, is_min: bool, precision: Precision, a: Value, b: Value) -> Value {
        let ir = self.ir;
        let plain = ir.nearest(if is_min { FloatOp::Min } else { FloatOp::Max }, precision, &[a, b]);
        let are_numbers =
            ir.usually(ir.compare_floats(Relations::ORDERED, precision, a, b), self.setting.lanes);
        if ir.constant(are_numbers) == Some(1) {
            return plain;
        }
        let (top, exponent_at) = self.top_word(precision, a);
        let quiet = self.with_top_word(precision, a, ir.or(top, 1 << (exponent_at - 1)));
        ir.select(
            are_numbers,
            plain,
            ir.select(ir.is_nan(precision, b), ir.select(ir.is_nan(precision, a), quiet, a), b),
        )
    }

    /// The mantissa, between 1/2 and 1, and the exponent that goes with it.
    fn take_apart(&self, precision: Precision, number: Value) -> (Value, Value) {
        const RAISED: u32 = 64;
        let (ir, format) = (self.ir, precision.format());
        let field_of = |number| {
            let (top, at) = self.top_word(precision, number);
            ir.bits(top, at, format.exponent_bits())
        };
        let highest = 2 * bias(format) + 1;
        let is_ordinary = |number| ir.below(ir.sub(field_of(number), 1), highest - 1);
        let is_plain = ir.constant(ir.usually(is_ordinary(number), self.setting.lanes)) == Some(1);
        let (mut normal, mut raised) = (number, ir.word(0));
        if !is_plain {
            if !ir.node(number).is_normal {
                raised = ir.select(ir.equal(field_of(number), 0), RAISED, 0);
            }
            // This also quiets a NaN.
            normal = ir.nearest(FloatOp::Mul, precision, &[number, self.power_of_two(precision, raised)]);
        }
        let is_ordinary = if is_plain { ir.truth(true) } else { is_ordinary(normal) };
        let (top, at) = self.top_word(precision, normal);
        let top = ir.select(is_ordinary, ir.or(ir.and(top, !(highest << at)), (bias(format) - 1) << at), top);
        (
            ir.never_denormal(self.with_top_word(precision, normal, top)),
            ir.select(is_ordinary, ir.sub(ir.sub(field_of(normal), bias(format) - 1), raised), 0),
        )
    }
}
