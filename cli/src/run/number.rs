//! Numbers on the command line.

use std::cmp::Ordering;
use std::str::FromStr;

use half::{bf16, f16};

/// A decimal number, or a hexadecimal one after `0x`.
pub fn integer<T: TryFrom<i128>>(text: &str) -> Result<T, String> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) =
        digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((10, digits), |digits| (16, digits));
    let magnitude = u64::from_str_radix(digits, radix)
        .map_err(|_| format!("`{text}` is not an integer of at most 64 bits"))?;
    T::try_from(sign * i128::from(magnitude))
        .map_err(|_| format!("{text} is out of range for {}", std::any::type_name::<T>()))
}

/// The bytes of a number of the type with this name, if there is such a type.
pub fn bytes(name: &str, text: &str) -> Result<Option<Vec<u8>>, String> {
    macro_rules! rounded {
        ($float:expr) => {{
            let float = $float;
            if !float.is_finite() && text.contains(|c: char| c.is_ascii_digit()) {
                return Err(format!("{text} is out of range for {name}"));
            }
            float.to_le_bytes().into()
        }};
    }
    Ok(Some(match name {
        "u8" => integer::<u8>(text)?.to_le_bytes().into(),
        "u16" => integer::<u16>(text)?.to_le_bytes().into(),
        "u32" => integer::<u32>(text)?.to_le_bytes().into(),
        "u64" => integer::<u64>(text)?.to_le_bytes().into(),
        "i8" => integer::<i8>(text)?.to_le_bytes().into(),
        "i16" => integer::<i16>(text)?.to_le_bytes().into(),
        "i32" => integer::<i32>(text)?.to_le_bytes().into(),
        "i64" => integer::<i64>(text)?.to_le_bytes().into(),
        "f16" => rounded!(f16::from_f32(rounded_to_odd(text)?)),
        "bf16" => rounded!(bf16::from_f32(rounded_to_odd(text)?)),
        "f32" => rounded!(float::<f32>(text)?),
        "f64" => rounded!(float::<f64>(text)?),
        _ => return Ok(None),
    }))
}

fn float<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is not a number"))
}

/// Parses an `f32` with round-to-odd: an inexact number becomes the neighbour whose last bit is set. It then
/// never looks like a tie, so rounding it again to a narrower float gives the correctly rounded result.
fn rounded_to_odd(text: &str) -> Result<f32, String> {
    let (narrow, wide) = (float::<f32>(text)?, float::<f64>(text)?);
    if !narrow.is_finite() || narrow == 0.0 || narrow.to_bits() & 1 == 1 {
        return Ok(narrow);
    }
    // No `f32` has as many as 120 significant digits.
    let by_digits = || digits(text).cmp(&digits(&format!("{narrow:.120e}")));
    Ok(f32::from_bits(match wide.abs().total_cmp(&narrow.abs().into()).then_with(by_digits) {
        Ordering::Less => narrow.to_bits() - 1,
        Ordering::Equal => narrow.to_bits(),
        Ordering::Greater => narrow.to_bits() + 1,
    }))
}

/// The significant digits of a decimal number.
fn digits(text: &str) -> String {
    let all = text.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit);
    String::from_iter(all).trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn narrow_floats_are_rounded_once() {
        // 1 + 2^-11 is halfway between two `f16`, and 1 + 2^-8 between two `bf16`.
        for (name, text, bits) in [
            ("f16", "1.0004883", 0x3c01_u16),
            ("f16", "1.00048828125", 0x3c00),
            ("f16", "-100048828125000000000000000001e-29", 0xbc01),
            ("f16", "1.00146484375", 0x3c02),
            ("f16", "1.001464843749999999999999999999", 0x3c01),
            ("f16", "65519.999999999999999999", 0x7bff),
            ("f16", "2.98023223876953126e-8", 1),
            ("f16", "2.98023223876953125e-8", 0),
            ("f16", "-0", 0x8000),
            ("f16", "inf", 0x7c00),
            ("bf16", "1.00390625", 0x3f80),
            ("bf16", "1.00390626", 0x3f81),
            ("bf16", "1.003906250000000000000001", 0x3f81),
        ] {
            assert_eq!(super::bytes(name, text), Ok(Some(bits.to_le_bytes().into())), "{name}:{text}");
        }
    }
}
