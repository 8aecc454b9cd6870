//! Exponentials, logarithms and sines of an `f64`, by the same steps as `isakit_emu_numeric::transcendental`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, TAU};

use isakit_emu_numeric::transcendental::{AREA_TANGENT, COSINE, EXPONENTIAL, INVALID, QUIET, SINE};

use super::Walk;
use crate::Precision::Double;
use crate::build::Builder;
use crate::definition::Primitive;
use crate::{FloatOp, Kind, Op, Relations, Value};

/// Arithmetic on doubles that rounds to nearest, whatever the modes are.
struct Doubles<'a> {
    ir: &'a Builder<'a>,
    /// Whether the argument came from an `f32`, so that no step gets near the denormals.
    is_coarse: bool,
    lanes: Value,
}

impl Walk<'_> {
    pub(super) fn elementary(&self, op: Primitive, x: Value) -> Vec<Value> {
        let ir = self.ir;
        let doubles = Doubles {
            ir,
            is_coarse: matches!(ir.parts(x).0, Op::Float(FloatOp::Convert, ..)),
            lanes: self.setting.lanes,
        };
        let result = match op {
            Primitive::Exp2 => doubles.exp2(x),
            Primitive::Log2 => doubles.log2(x),
            _ => doubles.sine(x, op == Primitive::CosTurns),
        };
        vec![ir.low(result), ir.high(result)]
    }
}

impl Doubles<'_> {
    fn number(&self, value: f64) -> Value {
        self.ir.number(Double, value)
    }

    fn apply(&self, op: FloatOp, arguments: &[Value]) -> Value {
        let result = self.ir.nearest(op, Double, arguments);
        if self.is_coarse && op != FloatOp::Scale && op.kind(Double) == Kind::Double {
            self.ir.never_denormal(result)
        } else {
            result
        }
    }

    fn add(&self, a: Value, b: Value) -> Value {
        self.apply(FloatOp::Add, &[a, b])
    }

    fn sub(&self, a: Value, b: Value) -> Value {
        self.apply(FloatOp::Sub, &[a, b])
    }

    fn mul(&self, a: Value, b: Value) -> Value {
        self.apply(FloatOp::Mul, &[a, b])
    }

    fn holds(&self, a: Value, relations: Relations, b: f64) -> Value {
        self.ir.compare_floats(relations, Double, a, self.number(b))
    }

    fn series(&self, terms: &[f64], x: Value) -> Value {
        let terms = terms.iter().rev().map(|&term| self.number(term));
        terms.reduce(|sum, term| self.add(self.mul(sum, x), term)).unwrap_or(x)
    }

    /// Selects `ordinary` in the lanes of `is_ordinary`. The other lanes get `special`, or the quieted `x` if
    /// that is a NaN.
    fn settled(
        &self,
        x: Value,
        is_ordinary: Value,
        ordinary: Value,
        special: impl FnOnce() -> Value,
    ) -> Value {
        let ir = self.ir;
        if ir.constant(is_ordinary) == Some(1) {
            return ordinary;
        }
        let quiet = ir.join(ir.low(x), ir.or(ir.high(x), (QUIET >> 32) as u32));
        ir.select(is_ordinary, ordinary, ir.select(ir.is_nan(Double, x), quiet, special()))
    }

    fn exp2(&self, x: Value) -> Value {
        let is_number = self.ir.usually(self.ir.not(self.ir.is_nan(Double, x)), self.lanes);
        let bounded = self.apply(
            FloatOp::Min,
            &[self.apply(FloatOp::Max, &[x, self.number(-2000.0)]), self.number(2000.0)],
        );
        let whole = self.apply(FloatOp::Whole, &[bounded]);
        let result =
            self.apply(FloatOp::Scale, &[self.series(&EXPONENTIAL, self.sub(bounded, whole)), whole]);
        self.settled(x, is_number, result, || x)
    }

    fn log2(&self, x: Value) -> Value {
        const ONE: u64 = 1f64.to_bits();
        const ROUNDING_UP: u64 = ONE - FRAC_1_SQRT_2.to_bits();
        let ir = self.ir;
        let is_ordinary = ir.usually(
            ir.and(self.holds(x, Relations::GREATER, 0.0), self.holds(x, Relations::LESS, f64::INFINITY)),
            self.lanes,
        );
        let is_denormal =
            if self.is_coarse { ir.truth(false) } else { self.holds(x, Relations::LESS, f64::MIN_POSITIVE) };
        let normal = ir.select(is_denormal, self.mul(x, self.number(2f64.powi(64))), x);
        // The biased exponent that leaves a significand between the square roots of 1/2 and of 2.
        let (low, high) = (ir.low(normal), ir.high(normal));
        let carry = ir.bit_to_word(ir.below(!(ROUNDING_UP as u32), low));
        let field = ir.shr(ir.add(ir.add(high, carry), (ROUNDING_UP >> 32) as u32), 20);
        let significand = ir.join(low, ir.add(ir.sub(high, ir.shl(field, 20)), (ONE >> 32) as u32));
        let significand = if self.is_coarse { ir.never_denormal(significand) } else { significand };
        let exponent =
            self.apply(FloatOp::FromInteger, &[ir.sub(field, ir.select(is_denormal, 1023 + 64, 1023))]);
        let ratio = self.apply(
            FloatOp::Div,
            &[self.sub(significand, self.number(1.0)), self.add(significand, self.number(1.0))],
        );
        let part = self.mul(
            self.mul(self.number(2.0 * LOG2_E), ratio),
            self.series(&AREA_TANGENT, self.mul(ratio, ratio)),
        );
        self.settled(x, is_ordinary, self.add(exponent, part), || {
            let other = ir.select(
                self.holds(x, Relations::EQUAL, 0.0),
                self.number(f64::NEG_INFINITY),
                ir.of_kind(Kind::Double, INVALID),
            );
            ir.select(self.holds(x, Relations::GREATER, 0.0), x, other)
        })
    }

    fn sine(&self, turns: Value, is_cosine: bool) -> Value {
        let ir = self.ir;
        let part = self.sub(turns, self.apply(FloatOp::Whole, &[turns]));
        let is_finite = ir.usually(ir.not(ir.is_nan(Double, part)), self.lanes);
        let nearest = self.apply(FloatOp::Whole, &[self.mul(part, self.number(4.0))]);
        let angle = self.mul(self.sub(part, self.mul(nearest, self.number(0.25))), self.number(TAU));
        let (quarter, square) = (
            ir.add(self.apply(FloatOp::ToInteger, &[nearest]), u32::from(is_cosine)),
            self.mul(angle, angle),
        );
        let size = ir.select(
            ir.equal(ir.and(quarter, 1), 0),
            self.mul(angle, self.series(&SINE, square)),
            self.series(&COSINE, square),
        );
        let signed = ir.join(ir.low(size), ir.xor(ir.high(size), ir.shl(ir.shr(quarter, 1), 31)));
        let result =
            self.add(self.number(0.0), if self.is_coarse { ir.never_denormal(signed) } else { signed });
        let result = if is_cosine {
            result
        } else {
            ir.select(self.holds(turns, Relations::EQUAL, 0.0), turns, result)
        };
        self.settled(turns, is_finite, result, || ir.of_kind(Kind::Double, INVALID))
    }
}
