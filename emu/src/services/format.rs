//! Applies a kernel's `printf` format to its arguments.
//!
//! The C library formats each number, from a specification that is rebuilt here so that it cannot ask for
//! more than it is given.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_longlong, c_void};

/// The largest width and precision.
const MAX_FIELD: i64 = 1 << 16;

/// The arguments of one message.
pub(super) trait Arguments<'a> {
    /// The bytes of the next number or vector.
    fn value(&mut self) -> Option<&'a [u8]>;
    /// The next string, which the message holds in place of its pointer.
    fn text(&mut self) -> Option<&'a [u8]>;
}

/// HIP's arguments: a number takes eight bytes, and a string is padded to a multiple of that.
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let text = until_zero(Some(self.0).filter(|rest| !rest.is_empty())?);
        self.0 = self.0.get((text.len() + 1).next_multiple_of(8)..).unwrap_or_default();
        Some(text)
    }
}

impl<'a> Arguments<'a> for Words<'a> {
    fn value(&mut self) -> Option<&'a [u8]> {
        self.0.split_off(..8)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        self.string()
    }
}

/// OpenCL's arguments, each of its own size.
pub(super) struct Separate<'a>(pub std::vec::IntoIter<&'a [u8]>);

impl<'a> Arguments<'a> for Separate<'a> {
    fn value(&mut self) -> Option<&'a [u8]> {
        self.0.next()
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        self.0.next().map(until_zero)
    }
}

fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// A specification that is malformed, or that has no argument left, is printed as it stands.
pub(super) fn format<'a>(mut format: &[u8], arguments: &mut impl Arguments<'a>) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        let mut rest = format;
        let converted = (byte == b'%').then(|| Specification::read(&mut rest, arguments)?.apply(arguments));
        match converted.flatten() {
            Some(converted) => {
                text.extend(converted);
                format = rest;
            }
            None => text.push(byte),
        }
    }
    text
}

struct Specification<'f> {
    flags: &'f [u8],
    width: c_int,
    /// Negative if there is none.
    precision: c_int,
    /// How many elements one of OpenCL's vectors has, or else 1.
    elements: usize,
    /// The size of an integer.
    bits: u32,
    conversion: u8,
}

fn take_all<'f>(rest: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    rest.split_off(..rest.iter().take_while(|byte| set.contains(byte)).count()).unwrap_or_default()
}

fn take(rest: &mut &[u8], byte: u8) -> bool {
    rest.first() == Some(&byte) && rest.split_off_first().is_some()
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl<'f> Specification<'f> {
    fn read<'a>(rest: &mut &'f [u8], arguments: &mut impl Arguments<'a>) -> Option<Self> {
        let mut number = |rest: &mut &[u8]| {
            let digit = |number: i64, digit: &u8| (10 * number + i64::from(digit - b'0')).min(MAX_FIELD);
            let number = match take(rest, b'*') {
                true => i64::from(little_endian(arguments.value()?) as i32),
                false => take_all(rest, b"0123456789").iter().fold(0, digit),
            };
            Some(number.clamp(-MAX_FIELD, MAX_FIELD) as c_int)
        };
        let (flags, width) = (take_all(rest, b"-+ #0"), number(rest)?);
        let precision = if take(rest, b'.') { number(rest)? } else { -1 };
        let elements = if take(rest, b'v') { number(rest)?.clamp(1, 16) as usize } else { 1 };
        let bits = match take_all(rest, b"hljztL") {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            _ => 64,
        };
        Some(Self { flags, width, precision, elements, bits, conversion: *rest.split_off_first()? })
    }

    fn apply<'a>(&self, arguments: &mut impl Arguments<'a>) -> Option<Vec<u8>> {
        match self.conversion {
            b'%' => Some(vec![b'%']),
            // `%n` writes nothing, since it would write through one of the kernel's pointers.
            b'n' => arguments.value().map(|_| Vec::new()),
            b's' => {
                let text = [arguments.text()?, b"\0"].concat();
                Some(self.print(b"", Value::Pointer(text.as_ptr().cast())))
            }
            conversion if b"diouxXcpfFeEgGaA".contains(&conversion) => {
                let bytes = arguments.value()?;
                // A vector of three has the size of four.
                let elements = bytes.chunks((bytes.len() / self.elements.next_power_of_two()).max(1));
                Some(Vec::from_iter(elements.take(self.elements).map(|bytes| self.number(bytes))).join(&b','))
            }
            _ => None,
        }
    }

    fn number(&self, bytes: &[u8]) -> Vec<u8> {
        let (value, spare) = (little_endian(bytes), 64 - self.bits.min(8 * bytes.len().min(8) as u32));
        match (self.conversion, bytes.len()) {
            (b'c', _) => self.print(b"", Value::Character((value as u8).into())),
            (b'p', _) => self.print(b"", Value::Pointer(std::ptr::without_provenance(value as usize))),
            (b'd' | b'i', _) => self.print(b"ll", Value::Integer((value << spare) as i64 >> spare)),
            (b'o' | b'u' | b'x' | b'X', _) => {
                self.print(b"ll", Value::Integer((value << spare >> spare) as i64))
            }
            (_, 2) => self.print(b"", Value::Float(half::f16::from_bits(value as u16).into())),
            (_, 4) => self.print(b"", Value::Float(f32::from_bits(value as u32).into())),
            _ => self.print(b"", Value::Float(f64::from_bits(value))),
        }
    }

    /// `value` has the type that `length` and the conversion ask for.
    fn print(&self, length: &[u8], value: Value) -> Vec<u8> {
        let format = [b"%", self.flags, b"*.*", length, &[self.conversion, 0]].concat();
        let mut text = vec![0u8; 64];
        loop {
            let (to, room, format) = (text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast::<c_char>());
            // SAFETY: the format ends in zero, and takes a width, a precision and one value of this type. A
            // string ends in zero too.
            let length = unsafe {
                match value {
                    Value::Character(value) => {
                        libc::snprintf(to, room, format, self.width, self.precision, value)
                    }
                    Value::Integer(value) => {
                        libc::snprintf(to, room, format, self.width, self.precision, value)
                    }
                    Value::Float(value) => {
                        libc::snprintf(to, room, format, self.width, self.precision, value)
                    }
                    Value::Pointer(value) => {
                        libc::snprintf(to, room, format, self.width, self.precision, value)
                    }
                }
            };
            let length = usize::try_from(length).unwrap_or(0);
            text.resize(length + usize::from(length >= room), 0);
            if length < room {
                return text;
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Value {
    Character(c_int),
    Integer(c_longlong),
    Float(f64),
    Pointer(*const c_void),
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hip(text: &str, words: &[u64]) -> String {
        String::from_utf8(format(text.as_bytes(), &mut Words(bytemuck::cast_slice(words)))).unwrap()
    }

    #[test]
    fn numbers_take_their_sizes_flags_and_fields() {
        let minus_two = u64::from(-2i32 as u32);
        assert_eq!(hip("%d %u %ld %hhd %hx", &[minus_two; 5]), "-2 4294967294 4294967294 -2 fffe");
        assert_eq!(hip("[%+05d|%-4x|%#o|%c]", &[7, 255, 8, 65]), "[+0007|ff  |010|A]");
        assert_eq!(hip("%*.*f%%", &[8, 2, 2.5f64.to_bits()]), "    2.50%");
        assert_eq!(hip("%g %e", &[1e-5f64.to_bits(), 1234.5f64.to_bits()]), "1e-05 1.234500e+03");
        assert_eq!(hip("%100d", &[1]).len(), 100);
    }

    #[test]
    fn strings_are_in_the_message() {
        let eight = u64::from_le_bytes(*b"12345678");
        assert_eq!(hip("%s|%.2s|%3s|%d", &[eight, 0, eight, 0, 0, 5]), "12345678|12|   |5");
    }

    #[test]
    fn what_cannot_be_converted_stands_as_it_is() {
        assert_eq!(hip("%n%y %1$d %d %s %", &[1, 2]), "%y %1$d 2 %s %");
        assert_eq!(hip("%99999999999999999999d", &[1]).len(), MAX_FIELD as usize);
    }

    #[test]
    fn vectors_print_each_element() {
        let (floats, shorts) = ([1.0f32, 2.5, -3.0, 0.0], [-1i16, 2]);
        let arguments = vec![bytemuck::cast_slice(&floats), bytemuck::cast_slice(&shorts)];
        assert_eq!(format(b"%.1v3hlf %v2hd", &mut Separate(arguments.into_iter())), b"1.0,2.5,-3.0 -1,2");
    }
}
