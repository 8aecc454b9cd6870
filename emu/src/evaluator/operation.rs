//! What each operation of the tree computes.

use std::cmp::Ordering;

use isakit_emu_numeric::{Adder, Dot, Format, Mode, soft, transcendental};
use isakit_grammar::semantics::{Op, Type};

use super::value::{Value, format_of};

/// The result, of the type `ty`, of any operation but a selection or a load.
pub(super) fn apply(op: Op, ty: Type, mode: Mode, arguments: &[Value]) -> Value {
    let (a, last) = (&arguments[0], &arguments[arguments.len() - 1]);
    let bits = match (op, format_of(a.ty)) {
        (Op::Bitcast | Op::Usually | Op::Steady, _) => return Value { ty, ..*a },
        (Op::Extract, _) => return a.extract(ty, last.words[0]),
        (Op::Insert, _) => return a.insert(arguments[1].words[0], last),
        (Op::Pack, _) => arguments.iter().rev().fold(0, |all, part| all << a.ty.bits() | part.bits()),
        (Op::Convert, _) => convert(a, ty, mode),
        (_, Some(format)) => float(op, ty, format, mode, arguments).into(),
        (_, None) => integer(op, a, last),
    };
    Value::new(ty, bits)
}

fn convert(value: &Value, to: Type, mode: Mode) -> u128 {
    let bits = value.bits() as u64;
    match (format_of(value.ty), format_of(to)) {
        (None, None) if to == Type::BOOL => value.is_true().into(),
        (None, None) => value.extended() as u128,
        (None, Some(to)) => soft::from_integer(to, mode, value.extended()).into(),
        (Some(from), None) => soft::to_integer(from, bits, to.is_signed(), to.bits()) as u128,
        (Some(from), Some(to)) => soft::convert(from, to, mode, bits).into(),
    }
}

/// Whether a comparison holds for two numbers in this `order`.
fn holds(op: Op, order: Ordering) -> bool {
    match op {
        Op::Eq => order.is_eq(),
        Op::Lt => order.is_lt(),
        _ => order.is_le(),
    }
}

/// Computes an integer operation. The result may have stray bits above its type's width. A unary operation
/// gets its argument as both `a` and `b`.
fn integer(op: Op, a: &Value, b: &Value) -> u128 {
    let (x, y, spare) = (a.bits(), b.bits(), 128 - a.ty.bits());
    let (signed_x, signed_y, is_signed) = (a.extended(), b.extended(), a.ty.is_signed());
    let order = if is_signed { signed_x.cmp(&signed_y) } else { x.cmp(&y) };
    match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::Div if y == 0 => 0,
        Op::Div if is_signed => signed_x.wrapping_div(signed_y) as u128,
        Op::Div => x / y,
        Op::Rem if y == 0 => x,
        Op::Rem if is_signed => signed_x.wrapping_rem(signed_y) as u128,
        Op::Rem => x % y,
        Op::Min if order.is_le() => x,
        Op::Max if order.is_ge() => x,
        Op::Min | Op::Max => y,
        Op::Neg => x.wrapping_neg(),
        Op::Abs if is_signed => signed_x.unsigned_abs(),
        Op::Abs => x,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x.unbounded_shl(y as u32),
        Op::Shr if is_signed => signed_x.unbounded_shr(y as u32) as u128,
        Op::Shr => x.unbounded_shr(y as u32),
        Op::CountOnes => x.count_ones().into(),
        Op::LeadingZeros => (x.leading_zeros() - spare).into(),
        Op::TrailingZeros => x.trailing_zeros().min(a.ty.bits()).into(),
        Op::ReverseBits => x.reverse_bits() >> spare,
        Op::Eq | Op::Lt | Op::Le => holds(op, order).into(),
        Op::TwoOverPi => transcendental::two_over_pi(x as u32).into(),
        _ => unreachable!("the tree's type check admits no integer `{}`", op.name()),
    }
}

fn float(op: Op, ty: Type, format: Format, mode: Mode, arguments: &[Value]) -> u64 {
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| arguments.get(index).map_or(0, |value| value.bits() as u64));
    let result_format = || format_of(ty).unwrap_or(format);
    match op {
        Op::Add => soft::add(format, mode, a, b),
        Op::Sub => soft::sub(format, mode, a, b),
        Op::Mul => soft::mul(format, mode, a, b),
        Op::Div => soft::div(format, mode, a, b),
        Op::Min => soft::min(format, mode, a, b),
        Op::Max => soft::max(format, mode, a, b),
        Op::Neg => a ^ format.sign(),
        Op::Abs => a & !format.sign(),
        Op::Eq | Op::Lt | Op::Le => {
            soft::compare(format, mode, a, b).is_some_and(|order| holds(op, order)).into()
        }
        Op::IsNan => soft::is_nan(format, a).into(),
        Op::Fma => soft::fma(format, mode, a, b, c),
        Op::ScaledFma => soft::scaled_fma(format, mode, a, b, c, d as i32),
        Op::Ldexp => soft::ldexp(format, mode, a, b as i32),
        Op::Sqrt => soft::sqrt(format, mode, a),
        Op::Floor => soft::floor(format, mode, a),
        Op::Ceil => soft::ceil(format, mode, a),
        Op::Trunc => soft::trunc(format, mode, a),
        Op::RoundEven => soft::round_even(format, mode, a),
        Op::Mantissa => soft::mantissa(format, mode, a),
        Op::Exponent => soft::exponent(format, mode, a) as u64,
        Op::Exp2 => transcendental::exp2(a),
        Op::Log2 => transcendental::log2(a),
        Op::SinTurns => transcendental::sin_turns(a),
        Op::CosTurns => transcendental::cos_turns(a),
        Op::RoundStochastic => soft::round_stochastic(format, result_format(), mode, a, b as u32),
        Op::DotTruncating | Op::DotFlooring => {
            let adder = if op == Op::DotTruncating { Adder::Truncating } else { Adder::Flooring };
            let factors = [format, format_of(arguments[1].ty).unwrap_or(format)];
            let add = if format.bits() == 8 { Dot::of_words::<4> } else { Dot::of_words::<2> };
            add(Dot { adder, factors, sum: result_format() }, mode, a as u32, b as u32, c as u32).into()
        }
        _ => unreachable!("the tree's type check admits no floating-point `{}`", op.name()),
    }
}
