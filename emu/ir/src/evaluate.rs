//! What each pure operation gives for one lane. Constant folding, atomics and the interpreter share it.

use std::cmp::Ordering;

use isakit_emu_numeric::{Format, Mode, Rounding, soft};

use crate::{Comparison, FloatOp, IntegerOp, Op, Precision, Relations, Update};

/// The result of [`Op::Integer`] on words.
#[inline(always)]
pub fn integer(op: IntegerOp, a: u32, b: u32) -> u32 {
    match op {
        IntegerOp::Add => a.wrapping_add(b),
        IntegerOp::Sub => a.wrapping_sub(b),
        IntegerOp::Mul => a.wrapping_mul(b),
        IntegerOp::MulHighUnsigned => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        IntegerOp::MulHighSigned => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
        IntegerOp::And => a & b,
        IntegerOp::Or => a | b,
        IntegerOp::Xor => a ^ b,
        IntegerOp::ShiftLeft => a.unbounded_shl(b),
        IntegerOp::ShiftRight => a.unbounded_shr(b),
        IntegerOp::ShiftRightSigned => (a as i32 >> b.min(31)) as u32,
        IntegerOp::MinUnsigned => a.min(b),
        IntegerOp::MinSigned => (a as i32).min(b as i32) as u32,
        IntegerOp::MaxUnsigned => a.max(b),
        IntegerOp::MaxSigned => (a as i32).max(b as i32) as u32,
    }
}

/// The result of [`Op::Compare`].
#[inline(always)]
pub fn compare(comparison: Comparison, a: u32, b: u32) -> bool {
    match comparison {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::LessUnsigned => a < b,
        Comparison::AtMostUnsigned => a <= b,
        Comparison::LessSigned => (a as i32) < b as i32,
        Comparison::AtMostSigned => a as i32 <= b as i32,
    }
}

/// The result of [`Op::Float`], worked out in integers.
pub fn float(op: FloatOp, precision: Precision, rounding: Rounding, [a, b, c]: [u64; 3]) -> u64 {
    let (format, mode) = (precision.format(), Mode::DEFAULT.with_rounding(rounding as u32));
    match op {
        FloatOp::Add => soft::add(format, mode, a, b),
        FloatOp::Sub => soft::sub(format, mode, a, b),
        FloatOp::Mul => soft::mul(format, mode, a, b),
        FloatOp::Div => soft::div(format, mode, a, b),
        FloatOp::Fma | FloatOp::QuickFma => soft::fma(format, mode, a, b, c),
        FloatOp::Sqrt => soft::sqrt(format, mode, a),
        FloatOp::Min => soft::min(format, mode, a, b),
        FloatOp::Max => soft::max(format, mode, a, b),
        FloatOp::Whole => match rounding {
            Rounding::NearestEven => soft::round_even(format, mode, a),
            Rounding::Up => soft::ceil(format, mode, a),
            Rounding::Down => soft::floor(format, mode, a),
            Rounding::TowardZero => soft::trunc(format, mode, a),
        },
        FloatOp::Scale => soft::ldexp(format, mode, a, f64::from_bits(b) as i32),
        FloatOp::Flush if a & format.infinity() == 0 => a & format.sign(),
        FloatOp::Flush => a,
        FloatOp::Compare(relations) => {
            let relation = match soft::compare(format, mode, a, b) {
                Some(Ordering::Less) => Relations::LESS,
                Some(Ordering::Equal) => Relations::EQUAL,
                Some(Ordering::Greater) => Relations::GREATER,
                None => Relations::UNORDERED,
            };
            (relations.0 & relation.0 != 0).into()
        }
        FloatOp::FromInteger => soft::from_integer(format, mode, (a as i32).into()),
        FloatOp::ToInteger => {
            let whole = i32::try_from(soft::to_integer(format, a, true, 64)).ok();
            (whole.filter(|_| !soft::is_nan(format, a)).unwrap_or(i32::MIN) as u32).into()
        }
        FloatOp::Convert => soft::convert(format, precision.other().format(), mode, a),
        FloatOp::FromHalf => soft::convert(Format::F16, format, mode, a & 0xffff),
        FloatOp::ToHalf => soft::convert(format, Format::F16, mode, a),
    }
}

/// The result of an operation that works lane by lane. A bit is 0 or 1.
#[inline]
pub fn lane(op: Op, [a, b, c]: [u64; 3]) -> Option<u64> {
    Some(match op {
        Op::Constant(bits) => bits,
        Op::Integer(IntegerOp::And) => a & b,
        Op::Integer(IntegerOp::Or) => a | b,
        Op::Integer(IntegerOp::Xor) => a ^ b,
        Op::Integer(op) => integer(op, a as u32, b as u32).into(),
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a as u32).leading_zeros().into(),
        Op::Compare(comparison) => compare(comparison, a as u32, b as u32).into(),
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::Float(op, precision, rounding) => quick_sum(op, precision, rounding, a, b)
            .unwrap_or_else(|| float(op, precision, rounding, [a, b, c])),
        Op::Join => a | b << 32,
        Op::Low => a & 0xffff_ffff,
        Op::High => a >> 32,
        _ => return None,
    })
}

/// Adds with the host's floating point, which is much faster and matters for float atomics. It returns `None`
/// for a NaN, since hosts differ in which NaN they give.
#[inline]
fn quick_sum(op: FloatOp, precision: Precision, rounding: Rounding, a: u64, b: u64) -> Option<u64> {
    match (op, precision, rounding) {
        (FloatOp::Add, Precision::Single, Rounding::NearestEven) => {
            let sum = f32::from_bits(a as u32) + f32::from_bits(b as u32);
            (!sum.is_nan()).then(|| sum.to_bits().into())
        }
        (FloatOp::Add, Precision::Double, Rounding::NearestEven) => {
            let sum = f64::from_bits(a) + f64::from_bits(b);
            (!sum.is_nan()).then(|| sum.to_bits())
        }
        _ => None,
    }
}

impl Update {
    /// The new value in memory. `values` is working space with room for every value of the function.
    #[inline]
    pub fn apply(&self, operands: [u64; 3], is_in_lds: bool, values: &mut [u64]) -> u64 {
        for &value in &self.function.order {
            let node = &self.function[value];
            values[value.index()] = match node.op {
                Op::Parameter(6) => is_in_lds.into(),
                Op::Parameter(word) => operands[usize::from(word / 2)] >> (word % 2 * 32) & 0xffff_ffff,
                op => lane(op, node.arguments.map(|argument| values[argument.index()])).unwrap_or(0),
            };
        }
        self.results.iter().rev().fold(0, |all, word| all << 32 | values[word.index()])
    }
}
