//! Parses an operand that is a number, and makes it an inline constant or a literal.

use super::constant::fits;
use super::cursor::{Cursor, is_symbol, is_word};
use super::error::{Cause, ParseError};
use super::matcher::Matcher;
use super::operand::{Signs, refusal};
use super::tables::{NONE, Operand, Type, class};

#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Float(f64),
    /// An expression that is left to the caller.
    Deferred,
}

impl Matcher<'_> {
    /// Whether `span` contains a register name. That happens for `sext(v0)` in a form that lacks `sext`.
    fn names_a_register(&self, span: core::ops::Range<usize>) -> bool {
        let bytes = self.cursor.text.as_bytes();
        span.into_iter()
            .any(|position| !is_symbol(bytes[position - 1]) && self.register_at(position).is_some())
    }

    /// Reads a number with a fraction or an exponent.
    fn float(&mut self) -> Option<f64> {
        let mut cursor = self.cursor;
        let is_negative = cursor.eat(b'-');
        cursor.peek();
        if let Some(value) = hexadecimal_float(&mut cursor) {
            self.cursor = cursor;
            return Some(if is_negative { -value } else { value });
        }
        let (start, digit) = (cursor.position, |byte: u8| byte.is_ascii_digit());
        let has_whole = !cursor.take(digit).is_empty();
        if !(cursor.byte() == b'.' || (has_whole && cursor.byte() | 0x20 == b'e')) {
            return None;
        }
        cursor.take(|byte| digit(byte) || byte == b'.');
        if cursor.byte() | 0x20 == b'e' {
            cursor.position += 1 + usize::from(matches!(cursor.ahead(1), b'+' | b'-'));
            cursor.take(digit);
        }
        let value: f64 =
            cursor.text.get(start..cursor.position)?.parse().ok().filter(|_| !is_word(cursor.byte()))?;
        self.cursor = cursor;
        Some(if is_negative { -value } else { value })
    }

    /// Reads a number, and applies `signs` to its bits.
    pub(super) fn constant(&mut self, operand: &Operand, signs: Signs, is_in_bars: bool) -> Option<()> {
        let (start, reads_as) = (self.cursor.position, operand.reads_as);
        let is_long = self.cursor.byte() | 0x20 == b'l' && self.cursor.eat_call("lit64");
        let is_forced = is_long || (self.cursor.byte() | 0x20 == b'l' && self.cursor.eat_call("lit"));
        self.cursor.peek();
        let inner = self.cursor.position;
        let number = match self.float() {
            Some(float) => Number::Float(float),
            None => self.expression(is_in_bars && !is_forced)?.map_or(Number::Deferred, Number::Integer),
        };
        let expression = inner..self.cursor.position;
        if is_forced && !self.cursor.eat(b')') {
            return self.unexpected(Cause::Expected(")"));
        }
        let is_forced = is_forced || signs.is_in_lit;
        let has_any_signs = signs.negate || signs.absolute;
        let has_signs = has_any_signs && !signs.are_stored;
        let width = if reads_as.is_short() && !is_forced { 16 } else { 32 };
        let bits = match number {
            Number::Deferred if self.names_a_register(expression.clone()) => {
                let cause = Cause::Plain("a register cannot be a part of an expression");
                return self.record(2 * inner + 1, ParseError::new(expression, cause));
            }
            Number::Deferred if operand.accepts & class::LITERAL == 0 || has_any_signs => {
                return self.record(2 * inner + 1, ParseError::new(expression, Cause::Undefined));
            }
            Number::Deferred => return self.literal(operand, None, operand.literal_sizes.min(2), expression),
            Number::Integer(_) if has_signs && reads_as.is_long() => None,
            Number::Integer(integer) if !reads_as.is_long() && !fits(integer, width) => {
                return self.invalid(start, Cause::Range(-1 << (width - 1), (1 << width) - 1));
            }
            Number::Integer(integer) => Some(integer),
            Number::Float(float) => reads_as.bits_of(float),
        };
        let Some(mut bits) = bits else {
            return self.invalid(start, Cause::Plain("this operand cannot hold that value"));
        };
        if has_signs {
            bits = if reads_as.is_long() { bits } else { bits & (reads_as.sign() * 2 - 1) };
            bits = bits & !(reads_as.sign() * i64::from(signs.absolute))
                ^ (reads_as.sign() * i64::from(signs.negate));
        }
        if !is_forced && operand.accepts & class::CONSTANT != 0 {
            let as_written = match number {
                // A 32-bit literal would keep only the high half of the double, and that may match an inline
                // constant.
                Number::Float(_) if reads_as == Type::F64 && operand.accepts & class::LITERAL != 0 => self
                    .tables
                    .inline(reads_as, bits)
                    .or_else(|| self.tables.inline(reads_as, bits & !0xffff_ffff)),
                Number::Float(float) if !has_signs => self.tables.inline_float(reads_as, float),
                _ => None,
            };
            if let Some(code) = as_written.or_else(|| self.tables.inline(reads_as, bits)) {
                return self.place(operand, code, start);
            }
        }
        if operand.accepts & class::LITERAL == 0 {
            let class = if operand.accepts & class::CONSTANT == 0 { class::CONSTANT } else { class::LITERAL };
            return self.invalid(start, Cause::Plain(refusal(class)));
        }
        let is_fraction = matches!(number, Number::Float(_));
        if reads_as == Type::F64 && !is_fraction && has_any_signs {
            return self.invalid(start, Cause::Plain("the bits of a double cannot have a sign modifier"));
        }
        if reads_as.is_long() && (reads_as == Type::F64 || !is_fraction) && self.tables.has_long_literals() {
            let forced = if is_long { Some(2) } else { is_forced.then_some(1) };
            return self.literal_of_either_size(operand, bits, is_fraction, forced, start);
        }
        let value = match (number, reads_as) {
            (Number::Float(_), Type::F64) => bits >> 32,
            (Number::Float(_), Type::I64 | Type::I16) => {
                return self
                    .invalid(start, Cause::Plain("an integer operand takes only the inline fractions"));
            }
            _ if !fits(bits, width) => {
                return self.invalid(start, Cause::Range(-1 << (width - 1), (1 << width) - 1));
            }
            (_, Type::F16 | Type::Bf16) if bits < 0 && fits(bits, 16) && operand.bits != NONE => {
                bits & 0xffff
            }
            _ => bits,
        };
        self.literal(operand, Some((value as u32).into()), 1, start..self.cursor.position)
    }
}

/// Reads a number such as `0x1.8p-3`, or else nothing.
fn hexadecimal_float(cursor: &mut Cursor<'_>) -> Option<f64> {
    let [b'0', b'x' | b'X', ..] = cursor.rest() else { return None };
    let mut after = Cursor { position: cursor.position + 2, ..*cursor };
    let digits = after.take(|byte| byte.is_ascii_hexdigit() || byte == b'.');
    if after.byte() | 0x20 != b'p' {
        return None;
    }
    let start = after.position + 1;
    after.position = start + usize::from(matches!(after.ahead(1), b'+' | b'-'));
    after.take(|byte| byte.is_ascii_digit());
    let exponent: i16 = after.text.get(start..after.position)?.parse().ok()?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut all = whole.chars().chain(fraction.chars());
    let significand =
        all.try_fold(0u128, |sum, digit| Some(sum.checked_mul(16)? | u128::from(digit.to_digit(16)?)))?;
    let scale = i64::from(exponent) - 4 * fraction.len() as i64;
    let factor = if scale < 0 { 0.5 } else { 2.0 };
    *cursor = after;
    Some((0..scale.abs()).fold(significand as f64, |value, _| value * factor))
}
