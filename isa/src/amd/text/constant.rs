//! How a number becomes an inline constant or a literal, by the type of its operand.

use half::{bf16, f16};

use super::tables::{Float, Tables, Type, class};

impl Type {
    /// Whether a literal has only 16 bits that matter.
    pub(super) fn is_short(self) -> bool {
        matches!(self, Self::I16 | Self::F16 | Self::Bf16)
    }

    pub(super) fn is_long(self) -> bool {
        matches!(self, Self::I64 | Self::F64)
    }

    /// The bits of `value` in this type, unless it is too large for it.
    pub(super) fn bits_of(self, value: f64) -> Option<i64> {
        let (bits, is_finite) = match self {
            Self::I64 | Self::F64 => (value.to_bits() as i64, value.is_finite()),
            Self::B32 | Self::I16 => ((value as f32).to_bits().into(), (value as f32).is_finite()),
            Self::F16 | Self::PackedF16 => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).is_finite()),
            Self::Bf16 | Self::PackedBf16 => {
                (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).is_finite())
            }
        };
        is_finite.then_some(bits)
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
            Type::B32 | Type::I16 => integer == (single as i32).into(),
            Type::I64 => value == double as i64,
            // The literal of a double is its high half.
            Type::F64 => value == double as i64 || (fits(value, 32) && (value as u64) << 32 == double),
            Type::F16 => integer == (half as i16).into(),
            Type::Bf16 => integer == (brain as i16).into(),
            Type::PackedF16 => integer == half.into(),
            Type::PackedBf16 => integer == brain.into(),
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

    /// The code of the inline constant that is written as `value`, whatever its bits.
    pub(super) fn inline_float(&self, reads_as: Type, value: f64) -> Option<u32> {
        let is_it = |float: &&Float| float.3 == (value as f32).to_bits() && !reads_as.is_long();
        self.floats.iter().find(is_it).map(|float| float.0.into())
    }
}
