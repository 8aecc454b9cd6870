//! Numbers and strings in a module.

use super::TEXT_RULES;
use super::text::FloatFormat;

/// The type of a numeric literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumberType {
    /// An integer.
    Integer {
        /// Its width.
        bits: u32,
        /// Whether it can be negative.
        signed: bool,
    },
    /// A float with this layout.
    Float(FloatFormat),
    /// A float whose layout is not known.
    Opaque {
        /// Its width.
        bits: u32,
    },
}

impl NumberType {
    /// An unsigned integer of 32 bits.
    pub const WORD: Self = Self::Integer { bits: 32, signed: false };
    /// A float of 32 bits.
    pub const SINGLE: Self = Self::Float(FloatFormat::SINGLE);

    /// A float type that states its width, and perhaps the name of an encoding.
    pub(super) fn float(bits: u32, encoding: Option<&str>) -> Self {
        let is_named = |name: &str| encoding.map_or(name.parse() == Ok(bits), |encoding| encoding == name);
        let known = TEXT_RULES.floats.iter().find(|(name, format)| is_named(name) && format.bits() == bits);
        known.map_or(Self::Opaque { bits }, |&(_, format)| Self::Float(format))
    }

    /// Its width.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } | Self::Opaque { bits } => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// How many words a literal takes.
    #[inline]
    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }
}

/// A numeric literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Number<'a> {
    /// Its type.
    pub ty: NumberType,
    /// Its words, the lowest first.
    pub words: &'a [u32],
}

impl Number<'_> {
    /// Its bits, whatever its type, or `None` if it is wider than 64 bits.
    pub fn to_bits(self) -> Option<u64> {
        match *self.words {
            [word] => Some(word.into()),
            [low, high] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }

    /// Its value, if it is an integer that fits.
    pub fn to_i64(self) -> Option<i64> {
        match (self.ty, self.words) {
            (NumberType::Integer { signed: true, .. }, [word]) => Some(word.cast_signed().into()),
            (NumberType::Integer { signed: true, .. }, _) => self.to_bits().map(u64::cast_signed),
            (NumberType::Integer { .. }, _) => self.to_bits()?.try_into().ok(),
            _ => None,
        }
    }

    /// Its value, if it is a float of 32 or 64 bits.
    pub fn to_f64(self) -> Option<f64> {
        match (self.ty, self.words) {
            (NumberType::SINGLE, &[word]) => Some(f32::from_bits(word).into()),
            (NumberType::Float(FloatFormat::DOUBLE), _) => self.to_bits().map(f64::from_bits),
            _ => None,
        }
    }
}

/// A string literal. It should be UTF-8, but nothing checks that.
#[derive(Debug, Clone, Copy)]
pub struct LiteralString<'a>(pub(super) &'a [u32]);

impl<'a> LiteralString<'a> {
    /// Its bytes, without the zeros that end it.
    pub fn bytes(self) -> impl Iterator<Item = u8> + use<'a> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }
}

impl PartialEq<&str> for LiteralString<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.bytes().eq(text.bytes())
    }
}
