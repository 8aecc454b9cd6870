//! How a number becomes an inline constant or a literal, by the type of its operand.

use super::tables::{Float, Tables, Type, class};

impl Type {
    /// Whether a literal has only 16 bits that matter.
    pub(super) fn is_short(self) -> bool {
        matches!(self, Self::I16 | Self::F16 | Self::Bf16)
    }

    pub(super) fn is_long(self) -> bool {
        matches!(self, Self::I64 | Self::F64)
    }

    /// The bits of `value` in this type, unless it is too large or too small for it.
    pub(super) fn bits_of(self, value: f64) -> Option<i64> {
        match self {
            Self::I64 | Self::F64 => value.is_finite().then_some(value.to_bits() as i64),
            Self::B32 | Self::I16 => narrow(value, 8, 23),
            Self::F16 | Self::PackedF16 | Self::DoubledF16 => narrow(value, 5, 10),
            Self::Bf16 | Self::PackedBf16 => narrow(value, 8, 7),
        }
    }

    /// The 32-bit literal that can represent `value` in a 64-bit operand, on processors that have both sizes
    /// of literal. For a double, the literal holds the high half. An integer must give the same value whether
    /// it is sign-extended or zero-extended.
    pub(super) fn short_literal(self, value: i64) -> Option<u32> {
        match self {
            Self::F64 if fits(value, 32) => Some(value as u32),
            Self::F64 => (value as u32 == 0).then_some((value >> 32) as u32),
            _ => (value >> 31 == 0).then_some(value as u32),
        }
    }

    /// The bit that holds the sign of a floating-point value.
    pub(super) fn sign(self) -> i64 {
        match self {
            Self::I64 | Self::F64 => i64::MIN,
            Self::B32 => 1 << 31,
            _ => 1 << 15,
        }
    }
}

/// `value` rounded to nearest even in a narrower format, unless that overflows or underflows.
fn narrow(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<i64> {
    let sign = i64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    if value == 0.0 {
        return Some(sign);
    }
    let (bits, infinity) = (value.abs().to_bits() as i64, (1 << exponent_bits) - 1);
    let exponent = (bits >> 52) - 1023 + infinity / 2;
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let dropped = (i64::from(52 - fraction_bits) + (1 - exponent).max(0)).min(62);
    let (kept, rest) = (significand >> dropped, significand & ((1 << dropped) - 1));
    let rounds_up = rest + (kept & 1) > 1 << (dropped - 1);
    let magnitude = ((exponent - 1).max(0) << fraction_bits) + kept + i64::from(rounds_up);
    let least = if rest == 0 { 1 } else { 1 << fraction_bits };
    (least..infinity << fraction_bits).contains(&magnitude).then_some(sign | magnitude)
}

/// Whether `value` can be written in `bits` bits, with a sign or without.
pub(super) fn fits(value: i64, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&value)
}

impl Tables {
    /// The code of the inline constant that gives an operand the bits `value`.
    pub(super) fn inline(&self, reads_as: Type, value: i64) -> Option<u32> {
        let integer = match reads_as {
            Type::F16 | Type::Bf16 if fits(value, 16) => (value as i16).into(),
            _ if !reads_as.is_long() && fits(value, 32) => (value as i32).into(),
            _ => value,
        };
        let is_it = |&&Float(_, half, brain, single, double): &&Float| match reads_as {
            Type::B32 | Type::I16 => integer == i64::from(single as i32),
            Type::I64 => value == double as i64,
            // The literal of a double is its high half.
            Type::F64 => value == double as i64 || (fits(value, 32) && (value as u64) << 32 == double),
            Type::F16 => integer == i64::from(half as i16),
            Type::Bf16 => integer == i64::from(brain as i16),
            Type::PackedF16 => integer == i64::from(half),
            Type::DoubledF16 => integer as u32 == u32::from(half) * 0x1_0001 && fits(value, 32),
            Type::PackedBf16 => integer == i64::from(brain),
        };
        self.inline_integer(integer).or_else(|| self.floats.iter().find(is_it).map(|float| float.0.into()))
    }

    fn inline_integer(&self, value: i64) -> Option<u32> {
        let magnitude = u32::from(u8::try_from(value.unsigned_abs()).ok()?);
        let runs = self.sources.iter().take_while(|source| source.count > 0);
        let mut runs = runs.filter(|run| run.class == class::CONSTANT);
        let run = runs.find(|run| self.string(run.name).is_empty() == (value >= 0))?;
        let index = magnitude.checked_sub(run.number.into())?;
        run.holds(index, 1).then(|| u32::from(run.code) + index)
    }

    /// The code of the inline constant written as `value`, for BF16 operands only. They need this because the
    /// BF16 constant 1/(2π) is truncated rather than rounded.
    pub(super) fn inline_float(&self, reads_as: Type, value: f64) -> Option<u32> {
        let is_it = |float: &&Float| float.3 == (value as f32).to_bits();
        if !matches!(reads_as, Type::Bf16 | Type::PackedBf16) {
            return None;
        }
        self.floats.iter().find(is_it).map(|float| float.0.into())
    }
}
