//! Numeric literals of any type, as text.

use isakit_isa::spirv::TEXT_RULES;
use isakit_isa::spirv::text::FloatFormat;

use super::error::quoted;
use super::float;

/// The type of a numeric literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberType {
    Integer {
        bits: u32,
        signed: bool,
    },
    Float(FloatFormat),
    /// A float whose layout is not known.
    Opaque {
        bits: u32,
    },
}

impl NumberType {
    pub const WORD: Self = Self::integer(32, false);
    pub const SINGLE: Self = Self::Float(float::SINGLE);

    pub const fn integer(bits: u32, signed: bool) -> Self {
        Self::Integer { bits, signed }
    }

    /// `layout` is the name of an encoding, or else the width.
    pub fn float(bits: u32, layout: &str) -> Self {
        let known =
            TEXT_RULES.floats.iter().find(|&&(name, format)| name == layout && float::width(format) == bits);
        known.map_or(Self::Opaque { bits }, |&(_, format)| Self::Float(format))
    }

    /// How many words a literal takes.
    #[inline]
    pub fn words(self) -> usize {
        match self {
            Self::Integer { bits, .. } | Self::Opaque { bits } => bits.div_ceil(32) as usize,
            Self::Float(format) => float::width(format).div_ceil(32) as usize,
        }
    }

    /// Writes a literal. One that Khronos's syntax has no number for becomes raw words.
    #[inline]
    pub fn print(self, words: &[u32], out: &mut Vec<u8>) {
        let wide = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        match (self, words) {
            (Self::Integer { signed: false, .. }, &[word]) => print_integer(word, out),
            (Self::Integer { signed: true, .. }, &[word]) => print_integer(word.cast_signed(), out),
            (Self::Integer { signed: false, .. }, &[low, high]) => print_integer(wide(low, high), out),
            (Self::Integer { signed: true, .. }, &[low, high]) => {
                print_integer(wide(low, high).cast_signed(), out)
            }
            (Self::Float(format), &[word]) => float::print(format, word.into(), out),
            (Self::Float(format), &[low, high]) => float::print(format, wide(low, high), out),
            _ => {
                for (index, &word) in words.iter().enumerate() {
                    out.extend_from_slice(if index == 0 { b"!" } else { b" !" });
                    print_integer(word, out);
                }
            }
        }
    }

    /// Appends the words of a literal. A narrow signed integer is sign-extended.
    pub fn parse(self, text: &[u8], words: &mut Vec<u32>) -> Result<(), String> {
        let value = match self {
            Self::Integer { bits: bits @ 1..=64, signed } => {
                parse_integer(text, bits, signed).ok_or_else(|| {
                    format!(
                        "{} is not {} {bits}-bit integer",
                        quoted(text),
                        if signed { "a signed" } else { "an unsigned" }
                    )
                })?
            }
            Self::Float(format) => {
                str::from_utf8(text).ok().and_then(|text| float::parse(format, text)).ok_or_else(|| {
                    format!(
                        "{} is not a number that fits this {}-bit float",
                        quoted(text),
                        float::width(format)
                    )
                })?
            }
            _ => {
                return Err(format!(
                    "a number of this type is written as {} raw words, such as !0",
                    self.words()
                ));
            }
        };
        words.extend([value as u32, (value >> 32) as u32].into_iter().take(self.words()));
        Ok(())
    }
}

#[inline]
pub(super) fn print_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// An integer as C writes it. In hexadecimal, a signed one can also be given by its bits.
pub(super) fn parse_integer(text: &[u8], bits: u32, signed: bool) -> Option<u64> {
    let (negative, text) = match text {
        [b'-', rest @ ..] => (true, rest),
        _ => (false, text.strip_prefix(b"+").unwrap_or(text)),
    };
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    digits.first()?;
    let next = |value: u64, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    let magnitude = i128::from(digits.iter().try_fold(0, next)?);
    let (all, half) = (1 << bits, 1 << (bits - 1));
    let value = match (negative, signed) {
        (true, false) => return None,
        (true, true) => -magnitude,
        (false, true) if radix == 16 && (half..all).contains(&magnitude) => magnitude - all,
        (false, _) => magnitude,
    };
    let range = if signed { -half..half } else { 0..all };
    range.contains(&value).then_some(value as u64)
}

/// A number without a sign or leading zeros, as a numeric id is written.
pub(super) fn parse_id(text: &[u8]) -> Option<u32> {
    if matches!(text.first()?, b'1'..=b'9') {
        parse_integer(text, 32, false).map(|id| id as u32)
    } else {
        None
    }
}
