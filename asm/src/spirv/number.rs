//! Numeric literals of any type, as text.

use isakit_isa::spirv::{Number, NumberType};

use super::error::quoted;
use super::float;

/// Writes a literal. If Khronos's syntax cannot express it as a number, it is written as raw words.
#[inline]
pub(super) fn print_number(number: Number<'_>, out: &mut Vec<u8>) {
    match (number.ty, number.to_bits()) {
        (NumberType::Integer { signed: false, .. }, Some(bits)) => print_integer(bits, out),
        (NumberType::Float(format), Some(bits)) => float::print(format, bits, out),
        _ => match number.to_i64() {
            Some(value) => print_integer(value, out),
            None => print_words(number.words, b"!", out),
        },
    }
}

/// Writes each word after `prefix`, with spaces between them.
pub(super) fn print_words(words: &[u32], prefix: &[u8], out: &mut Vec<u8>) {
    for (index, &word) in words.iter().enumerate() {
        out.extend((index > 0).then_some(b' '));
        out.extend_from_slice(prefix);
        print_integer(word, out);
    }
}

/// Appends the words of a literal. A narrow signed integer is sign-extended.
pub(super) fn parse_number(ty: NumberType, text: &[u8], words: &mut Vec<u32>) -> Result<(), String> {
    let value = match ty {
        NumberType::Integer { bits: bits @ 1..=64, signed } => {
            parse_integer(text, bits, signed).ok_or_else(|| {
                let sort = if signed { "a signed" } else { "an unsigned" };
                format!("{} is not {sort} {bits}-bit integer", quoted(text))
            })?
        }
        NumberType::Float(format) => {
            let value = str::from_utf8(text).ok().and_then(|text| float::parse(format, text));
            value.ok_or_else(|| {
                format!("{} is not a number that fits this {}-bit float", quoted(text), ty.bits())
            })?
        }
        _ => return Err(format!("a number of this type is written as {} raw words, such as !0", ty.words())),
    };
    words.extend([value as u32, (value >> 32) as u32].into_iter().take(ty.words()));
    Ok(())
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
