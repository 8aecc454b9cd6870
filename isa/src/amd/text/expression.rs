//! Integer expressions, with the operators and precedence of LLVM's assembler.

use core::ops::Range;

use super::cursor::{Cursor, is_symbol, is_word};
use super::error::{Cause, ParseError};

const MAX_DEPTH: u32 = 64;
const MAX_ARGUMENTS: usize = 32;

/// An operator before one value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnaryOperator {
    /// `-`
    Negate,
    /// `~`
    Complement,
    /// `!`
    Not,
}

impl UnaryOperator {
    /// Its result. Negation wraps.
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Self::Negate => value.wrapping_neg(),
            Self::Complement => !value,
            Self::Not => (value == 0).into(),
        }
    }
}

/// An operator between two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum BinaryOperator {
    /// `||`
    LogicalOr,
    /// `&&`
    LogicalAnd,
    /// `==`
    Equal,
    /// `!=` or `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `|`
    Or,
    /// `!`: the first, or-ed with the complement of the second.
    OrNot,
    /// `^`
    Xor,
    /// `&`
    And,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `<<`
    ShiftLeft,
    /// `>>`, which shifts zeros in.
    ShiftRight,
}

impl BinaryOperator {
    /// Its result, unless it divides by 0. Arithmetic wraps, and a comparison that holds gives -1.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = |holds: bool| -i64::from(holds);
        Some(match self {
            Self::LogicalOr => (left != 0 || right != 0).into(),
            Self::LogicalAnd => (left != 0 && right != 0).into(),
            Self::Equal => truth(left == right),
            Self::NotEqual => truth(left != right),
            Self::Less => truth(left < right),
            Self::LessOrEqual => truth(left <= right),
            Self::Greater => truth(left > right),
            Self::GreaterOrEqual => truth(left >= right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Or => left | right,
            Self::OrNot => left | !right,
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }

    /// The operator that two bytes begin with, its length and its precedence.
    #[inline]
    fn starting(first: u8, second: u8) -> Option<(Self, usize, u8)> {
        Some(match (first, second) {
            (b'|', b'|') => (Self::LogicalOr, 2, 1),
            (b'&', b'&') => (Self::LogicalAnd, 2, 2),
            (b'=', b'=') => (Self::Equal, 2, 3),
            (b'!', b'=') | (b'<', b'>') => (Self::NotEqual, 2, 3),
            (b'<', b'=') => (Self::LessOrEqual, 2, 3),
            (b'>', b'=') => (Self::GreaterOrEqual, 2, 3),
            (b'<', b'<') => (Self::ShiftLeft, 2, 6),
            (b'>', b'>') => (Self::ShiftRight, 2, 6),
            (b'<', _) => (Self::Less, 1, 3),
            (b'>', _) => (Self::Greater, 1, 3),
            (b'+', _) => (Self::Add, 1, 4),
            (b'-', _) => (Self::Subtract, 1, 4),
            (b'|', _) => (Self::Or, 1, 5),
            (b'!', _) => (Self::OrNot, 1, 5),
            (b'^', _) => (Self::Xor, 1, 5),
            (b'&', _) => (Self::And, 1, 5),
            (b'*', _) => (Self::Multiply, 1, 6),
            (b'/', _) => (Self::Divide, 1, 6),
            (b'%', _) => (Self::Remainder, 1, 6),
            _ => return None,
        })
    }
}

/// Defines how the parts of an expression are evaluated. Spans are byte ranges in the text being read.
pub trait Algebra {
    /// The type of an expression's value.
    type Value: Copy;
    /// An integer or a character.
    fn number(&mut self, number: i64) -> Self::Value;
    /// A name with its `@` suffixes, a name in quotes, `.`, or a local label such as `1f`.
    fn symbol(&mut self, name: &str, span: Range<usize>) -> Self::Value;
    /// An operator before a value.
    fn unary(&mut self, operator: UnaryOperator, value: Self::Value) -> Self::Value;
    /// An operator between values. The span covers both.
    fn binary(
        &mut self,
        operator: BinaryOperator,
        left: Self::Value,
        right: Self::Value,
        span: Range<usize>,
    ) -> Self::Value;
    /// `name(arguments)`, with up to 32 arguments. The span is the name's.
    fn call(&mut self, name: &str, span: Range<usize>, arguments: &[Self::Value]) -> Self::Value;
}

/// Reads the expression that `text` begins with. Gives its value and how many bytes it takes.
///
/// Parentheses and operators can nest 64 deep.
pub fn evaluate_with<A: Algebra>(text: &str, algebra: &mut A) -> Result<(A::Value, usize), ParseError> {
    let mut reader = Reader { cursor: Cursor { text, position: 0 }, algebra };
    Ok((reader.expression(0, 0)?, reader.cursor.position))
}

/// Reads the expression that `text` begins with. Gives its value and how many bytes it takes.
///
/// The value is `None` if `symbols` gives none for a symbol in it, or if it calls a function that depends on
/// the target, such as `extrasgprs`. The functions `max`, `or` and `alignto` are built in.
///
/// ```
/// use isakit_isa::amd::text::evaluate;
///
/// let symbols = |name: &str| (name == "size").then_some(16);
/// assert_eq!(evaluate("size * 4 + 1, rest", &symbols), Ok((Some(65), 12)));
/// ```
pub fn evaluate(
    text: &str,
    symbols: &dyn Fn(&str) -> Option<i64>,
) -> Result<(Option<i64>, usize), ParseError> {
    let mut cursor = Cursor { text, position: 0 };
    Ok((absolute(&mut cursor, symbols, false)?, cursor.position))
}

/// Reads an expression at `cursor`. With `is_primary`, it stops at the first binary operator outside
/// parentheses.
pub(super) fn absolute(
    cursor: &mut Cursor<'_>,
    symbols: &dyn Fn(&str) -> Option<i64>,
    is_primary: bool,
) -> Result<Option<i64>, ParseError> {
    if let Some(number) = lone_number(cursor) {
        return Ok(Some(number));
    }
    let mut algebra = Absolute { symbols, fault: None };
    let mut reader = Reader { cursor: *cursor, algebra: &mut algebra };
    let value = if is_primary { reader.primary(0) } else { reader.expression(0, 0) }?;
    *cursor = reader.cursor;
    algebra.fault.map_or(Ok(value), Err)
}

/// The fast path for the common case: a short decimal or hexadecimal number with no operator after it.
#[inline]
fn lone_number(cursor: &mut Cursor<'_>) -> Option<i64> {
    let (digits, radix) = match cursor.rest() {
        [b'0', b'x', digits @ ..] => (digits, 16),
        [b'0', b'0'..=b'9', ..] => return None,
        digits => (digits, 10),
    };
    let values = digits.iter().take(10).map_while(|&digit| char::from(digit).to_digit(radix));
    let (number, count) = values
        .fold((0, 0), |(number, count), digit| (number * i64::from(radix) + i64::from(digit), count + 1));
    let is_last = count > 0 && matches!(digits.get(count), None | Some(b',' | b')' | b']'));
    is_last.then(|| {
        cursor.position = cursor.text.len() - digits.len() + count;
        number
    })
}

struct Absolute<'s> {
    symbols: &'s dyn Fn(&str) -> Option<i64>,
    fault: Option<ParseError>,
}

impl Algebra for Absolute<'_> {
    type Value = Option<i64>;

    fn number(&mut self, number: i64) -> Option<i64> {
        Some(number)
    }

    fn symbol(&mut self, name: &str, _: Range<usize>) -> Option<i64> {
        (self.symbols)(name)
    }

    fn unary(&mut self, operator: UnaryOperator, value: Option<i64>) -> Option<i64> {
        Some(operator.apply(value?))
    }

    fn binary(
        &mut self,
        op: BinaryOperator,
        left: Option<i64>,
        right: Option<i64>,
        span: Range<usize>,
    ) -> Option<i64> {
        let value = op.apply(left?, right?);
        if value.is_none() {
            self.fault = Some(ParseError::new(span, Cause::Plain("division by zero")));
        }
        value
    }

    fn call(&mut self, name: &str, span: Range<usize>, arguments: &[Option<i64>]) -> Option<i64> {
        let fold =
            |combine: fn(i64, i64) -> i64| arguments.iter().copied().reduce(|a, b| Some(combine(a?, b?)))?;
        match (name, arguments) {
            ("max", _) => fold(i64::max),
            ("or", _) => fold(|a, b| a | b),
            ("alignto", &[value, step]) => {
                Some((value? as u64).checked_next_multiple_of(step? as u64)? as i64)
            }
            ("totalnumvgprs" | "extrasgprs" | "occupancy", _) => None,
            _ => {
                self.fault = Some(ParseError::new(span, Cause::UnknownName));
                None
            }
        }
    }
}

struct Reader<'r, 't, A> {
    cursor: Cursor<'t>,
    algebra: &'r mut A,
}

impl<A: Algebra> Reader<'_, '_, A> {
    fn error<T>(&self, cause: Cause) -> Result<T, ParseError> {
        Err(ParseError::new(self.cursor.token(), cause))
    }

    /// Reads operators that bind tighter than `above`, and stops right after the last value.
    fn expression(&mut self, above: u8, depth: u32) -> Result<A::Value, ParseError> {
        self.cursor.peek();
        let (start, mut left) = (self.cursor.position, self.primary(depth)?);
        loop {
            let mut after = self.cursor;
            let next = BinaryOperator::starting(after.peek(), after.ahead(1));
            let Some((operator, length, precedence)) = next.filter(|next| next.2 > above) else {
                return Ok(left);
            };
            self.cursor.position = after.position + length;
            let right = self.expression(precedence, depth + 1)?;
            left = self.algebra.binary(operator, left, right, start..self.cursor.position);
        }
    }

    fn primary(&mut self, depth: u32) -> Result<A::Value, ParseError> {
        let (first, start) = (self.cursor.peek(), self.cursor.position);
        let operator = match first {
            _ if depth > MAX_DEPTH => {
                return self.error(Cause::Plain("the expression nests more than 64 deep"));
            }
            b'0'..=b'9' => return self.integer(),
            b'\'' => return self.character(),
            b'(' => {
                self.cursor.position += 1;
                let value = self.expression(0, depth + 1)?;
                return if self.cursor.eat(b')') { Ok(value) } else { self.error(Cause::Expected(")")) };
            }
            b'-' => Some(UnaryOperator::Negate),
            b'~' => Some(UnaryOperator::Complement),
            b'!' => Some(UnaryOperator::Not),
            b'+' => None,
            b'"' => {
                let Some(length) = self.cursor.text[start + 1..].find('"') else {
                    return self.error(Cause::Plain("this name has no closing quote"));
                };
                self.cursor.position += length + 2;
                return self.symbol(start, depth);
            }
            _ if is_symbol(first) && first != b'@' => return self.symbol(start, depth),
            _ => return self.error(Cause::Plain("expected a number or a symbol")),
        };
        self.cursor.position += 1;
        let value = self.primary(depth + 1)?;
        Ok(operator.map_or(value, |operator| self.algebra.unary(operator, value)))
    }

    fn symbol(&mut self, start: usize, depth: u32) -> Result<A::Value, ParseError> {
        self.cursor.take(is_symbol);
        let (span, name) = (start..self.cursor.position, &self.cursor.text[start..self.cursor.position]);
        if self.cursor.byte() != b'(' {
            return Ok(self.algebra.symbol(name, span));
        }
        self.cursor.position += 1;
        let (mut arguments, mut count) = ([self.expression(0, depth + 1)?; MAX_ARGUMENTS], 1);
        while count < MAX_ARGUMENTS && self.cursor.eat(b',') {
            (arguments[count], count) = (self.expression(0, depth + 1)?, count + 1);
        }
        if !self.cursor.eat(b')') {
            return self.error(Cause::Plain("expected `)`, after at most 32 arguments"));
        }
        Ok(self.algebra.call(name, span, &arguments[..count]))
    }

    fn integer(&mut self) -> Result<A::Value, ParseError> {
        let (start, word) = (self.cursor.position, self.cursor.take(is_word));
        // C's suffixes `u` and `l` are ignored.
        let plain =
            word.strip_suffix(['l', 'L']).map_or(word, |rest| rest.strip_suffix(['l', 'L']).unwrap_or(rest));
        let word = plain.strip_suffix(['u', 'U']).unwrap_or(plain);
        let (digits, radix) = match word.as_bytes() {
            [_] => (word, 10),
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [number @ .., b'f' | b'b'] if number.iter().all(u8::is_ascii_digit) => {
                return Ok(self.algebra.symbol(word, start..self.cursor.position));
            }
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            [b'0', ..] => (word, 8),
            _ => (word, 10),
        };
        let cause = Cause::Plain("invalid integer, or one of more than 64 bits");
        let number = u64::from_str_radix(digits, radix);
        Ok(self
            .algebra
            .number(number.map_err(|_| ParseError::new(start..self.cursor.position, cause))? as i64))
    }

    fn character(&mut self) -> Result<A::Value, ParseError> {
        let (value, length) = match [1, 2, 3].map(|distance| self.cursor.ahead(distance)) {
            [b'\\', b'n', b'\''] => (b'\n', 4),
            [b'\\', b't', b'\''] => (b'\t', 4),
            [b'\\', b'r', b'\''] => (b'\r', 4),
            [b'\\', plain @ b' '..=b'~', b'\''] => (plain, 4),
            [plain @ b' '..=b'~', b'\'', _] => (plain, 3),
            _ => return self.error(Cause::Plain("expected one ASCII character between quotes")),
        };
        self.cursor.position += length;
        Ok(self.algebra.number(value.into()))
    }
}
