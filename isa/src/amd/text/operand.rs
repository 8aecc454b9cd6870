//! Parses an operand: a register, or the modifiers around a register or a constant.

use super::cursor::{Cursor, is_symbol, is_word};
use super::error::Cause;
use super::matcher::Matcher;
use super::rules::Note;
use super::tables::{ACCUMULATOR, HIGH_HALF, NO_BIT, NONE, Operand, Piece, Source, class, flag};

/// A register, a range of them or a special source, as the text gives it.
struct Register {
    source: &'static Source,
    index: u32,
    /// How many registers it spans, or 0 for a name that fits any width.
    dwords: u32,
}

impl Register {
    fn code(&self) -> u32 {
        u32::from(self.source.code) + self.index
    }
}

/// The source modifiers around an operand.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    pub negate: bool,
    pub absolute: bool,
    /// Whether the instruction has bits for them.
    pub are_stored: bool,
    /// Whether they are written as `lit(|1|)`.
    pub is_in_lit: bool,
}

fn one_bit(bit: u8) -> Piece {
    Piece(bit, 1, 0, false, false)
}

impl Matcher<'_> {
    #[inline]
    pub(super) fn operand(&mut self, operand: &Operand) -> Option<()> {
        let (first, start) = (self.cursor.peek(), self.cursor.position);
        match self.plain_register() {
            Some(register) => self.place_register(operand, &register, start),
            None if first.is_ascii_digit() => self.constant(operand, Signs::default(), false),
            None => self.any_operand(operand),
        }
    }

    /// The fast path for common operands, such as `v1` or `s[2:3]`. It consumes nothing if the text is
    /// different.
    #[inline(always)]
    fn plain_register(&mut self) -> Option<Register> {
        let text = self.cursor.rest();
        let (first, last, rest) = match text.get(1..)? {
            [b'[', rest @ ..] => {
                let (first, rest) = short_number(rest)?;
                let (last, rest) = short_number(rest.strip_prefix(b":")?)?;
                (first, last, rest.strip_prefix(b"]")?)
            }
            rest => short_number(rest).map(|(number, rest)| (number, number, rest))?,
        };
        let mut runs = self.tables.sources.iter().take_while(|source| source.count > 0);
        let source = runs.find(|source| self.tables.text(source.name).head[..2] == [text[0], 0])?;
        let goes_on = rest.first().is_some_and(|&next| is_symbol(next));
        if goes_on || source.is_number() || first > last || last >= source.count.into() {
            return None;
        }
        self.cursor.position += text.len() - rest.len();
        Some(Register { source, index: first, dwords: last - first + 1 })
    }

    fn any_operand(&mut self, operand: &Operand) -> Option<()> {
        let (first, start) = (self.cursor.byte(), self.cursor.position);
        let mut signs = Signs::default();
        let (mut calls, mut has_bars) = (0, false);
        if matches!(first | 0x20, b'-' | b'|' | b'n' | b'a' | b'l') {
            let mut after_minus = Cursor { position: start + 1, ..self.cursor };
            let takes_signs = operand.negate != NO_BIT || operand.flags & flag::FOLDS_SIGNS != 0;
            if first == b'-' && after_minus.peek() == b'-' && takes_signs {
                return self.unexpected(Cause::Plain("two minus signs are ambiguous here; write `neg(-1)`"));
            }
            if first == b'-'
                && (matches!(after_minus.peek(), b'|' | b'[')
                    || self.register_at(after_minus.position).is_some()
                    || { after_minus }.eat_call("abs"))
            {
                (signs.negate, self.cursor) = (true, after_minus);
            } else if self.cursor.eat_call("neg") {
                (signs.negate, calls) = (true, 1);
            }
            let mut after_lit = self.cursor;
            if after_lit.eat_call("lit") && after_lit.peek() == b'|' {
                (signs.is_in_lit, calls, self.cursor) = (true, calls + 1, after_lit);
            }
            has_bars = self.cursor.eat(b'|');
            let has_call = !has_bars && self.cursor.eat_call("abs");
            (signs.absolute, calls) = (has_bars || has_call, calls + usize::from(has_call));
            self.cursor.peek();
        }
        // If the instruction has no bits for `neg` and `abs`, they are folded into the value of a number.
        let has_bits =
            (!signs.negate || operand.negate != NO_BIT) && (!signs.absolute || operand.absolute != NO_BIT);
        let inner = self.cursor.position;
        let register = match self.register_at(inner) {
            Some((source, end)) => Some(self.register(source, end)?),
            None if self.cursor.byte() == b'[' => Some(self.register_list()?),
            None => None,
        };
        match register {
            Some(register) if has_bits && !signs.is_in_lit => {
                self.place_register(operand, &register, inner)?
            }
            _ if register.is_some() || (!has_bits && operand.flags & flag::FOLDS_SIGNS == 0) => {
                return self.invalid(start, Cause::Plain("this operand cannot have such a sign modifier"));
            }
            _ if operand.accepts & (class::CONSTANT | class::LITERAL) == 0 && !self.is_at_number() => {
                return self.unexpected(Cause::NoRegister);
            }
            _ => self.constant(operand, Signs { are_stored: has_bits, ..signs }, has_bars)?,
        }
        for closer in ["|"][..has_bars.into()].iter().chain(&[")", ")"][..calls]) {
            if !self.cursor.eat_literal(closer) {
                return self.unexpected(Cause::Expected(closer));
            }
        }
        for (is_set, bit) in [(signs.negate, operand.negate), (signs.absolute, operand.absolute)] {
            if is_set && has_bits {
                self.give_piece(one_bit(bit), 1);
            }
        }
        Some(())
    }

    /// Accounts for an operand that the form implies and the text leaves out. It may still use the constant
    /// bus.
    pub(super) fn implied(&mut self, operand: &Operand) -> Option<()> {
        let note = Note::Scalar { code: operand.base, dwords: operand.dwords(self.wave_size) as u8 };
        if operand.flags & flag::COUNTED == 0 { Some(()) } else { self.note(note, 0..0) }
    }

    fn is_at_number(&self) -> bool {
        matches!(self.cursor.byte(), b'0'..=b'9' | b'-')
    }

    /// The source whose name or register prefix is at `position`, and the end of that name.
    #[inline]
    pub(super) fn register_at(&self, position: usize) -> Option<(&'static Source, usize)> {
        let mut cursor = Cursor { position, ..self.cursor };
        let letters = cursor.take(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        if letters.is_empty() {
            return None;
        }
        let (after_letters, has_digits) =
            (cursor.position, !cursor.take(|byte| byte.is_ascii_digit()).is_empty());
        if is_word(cursor.byte()) || (is_symbol(cursor.byte()) && half_at(cursor).is_none()) {
            return None;
        }
        let (end, is_numbered) = (cursor.position, has_digits || cursor.peek() == b'[');
        self.tables.sources.iter().find_map(|source| {
            let (is_possible, end) =
                if source.count == 0 { (true, end) } else { (is_numbered, after_letters) };
            let (name, text) =
                (self.tables.string(source.name), self.cursor.text.as_bytes().get(position..end)?);
            (is_possible && source.class != class::LITERAL && name.as_bytes().eq_ignore_ascii_case(text))
                .then_some((source, end))
        })
    }

    /// Reads the number or the range that follows a register prefix.
    fn register(&mut self, source: &'static Source, after_name: usize) -> Option<Register> {
        let start = core::mem::replace(&mut self.cursor.position, after_name);
        if source.count == 0 {
            return Some(Register { source, index: 0, dwords: source.number.into() });
        }
        let digits = self.cursor.take(|byte| byte.is_ascii_digit());
        let (first, last) = if digits.is_empty() {
            self.cursor.eat(b'[');
            let first = self.index()?;
            let last = if self.cursor.eat(b':') { self.index()? } else { first };
            if !self.cursor.eat(b']') {
                return self.unexpected(Cause::Expected("]"));
            }
            (first, last)
        } else {
            let number = digits
                .bytes()
                .fold(0, |number: i64, digit| (number * 10 + i64::from(digit - b'0')).min(1 << 20));
            (number, number)
        };
        if first < 0 || last >= source.count.into() {
            return self.invalid(start, Cause::Range(0, i64::from(source.count) - 1));
        }
        if first > last {
            return self
                .invalid(start, Cause::Plain("a range of registers goes from the lowest to the highest"));
        }
        Some(Register { source, index: first as u32, dwords: (last - first + 1) as u32 })
    }

    /// Reads consecutive registers in brackets, such as `[s0, s1]`.
    fn register_list(&mut self) -> Option<Register> {
        self.cursor.position += 1;
        let mut all: Option<Register> = None;
        while all.is_none() || self.cursor.eat(b',') {
            self.cursor.peek();
            let start = self.cursor.position;
            let Some((source, end)) = self.register_at(start) else {
                return self.unexpected(Cause::NoRegister);
            };
            let next = self.register(source, end)?;
            if all.is_none() && next.source.count == 0 && self.cursor.eat(b']') {
                return Some(next);
            }
            let all = all.get_or_insert(Register { dwords: 0, ..next });
            if next.dwords != 1
                || next.code() != all.code() + all.dwords
                || next.source.class != all.source.class
                || next.source.count != all.source.count
            {
                return self
                    .invalid(start, Cause::Plain("a list has single registers that follow one another"));
            }
            all.dwords += 1;
        }
        if self.cursor.eat(b']') { all } else { self.unexpected(Cause::Expected("]")) }
    }

    fn index(&mut self) -> Option<i64> {
        self.cursor.peek();
        let start = self.cursor.position;
        self.expression(false)?.or_else(|| self.invalid(start, Cause::Undefined))
    }

    fn place_register(&mut self, operand: &Operand, register: &Register, start: usize) -> Option<()> {
        let &Register { source, index, dwords } = register;
        let half = half_at(self.cursor).filter(|_| self.cursor.text.as_bytes()[start] != b'[');
        self.cursor.position += if half.is_some() { 2 } else { 0 };
        if source.class & operand.accepts == 0 {
            return self.invalid(start, Cause::Plain(refusal(source.class)));
        }
        match operand.dwords(self.wave_size) {
            _ if dwords == 0 => {}
            0 => {
                let note = Note::Width { position: operand.position, dwords: dwords.min(255) as u8, more: 0 };
                self.note(note, start..self.cursor.position)?;
            }
            wanted if wanted != dwords => return self.invalid(start, Cause::Width(wanted)),
            _ => {}
        }
        if source.class == class::VECTOR && index > u8::MAX.into() {
            let cause = "an operand has only the low 8 bits of a register's number, and s_set_vgpr_msb gives the rest";
            return self.invalid(start, Cause::Plain(cause));
        }
        let alignment = source.alignment(operand, dwords);
        if index & (alignment - 1) != 0 {
            return self.invalid(start, Cause::Alignment(alignment));
        }
        let mut code = register.code();
        let has_halves = operand.half != NO_BIT && source.class == class::VECTOR;
        match half {
            Some(_) if !has_halves => {
                return self.invalid(start, Cause::Plain("this operand is a whole register"));
            }
            _ if has_halves && operand.flags & flag::HALF_IN_NUMBER != 0 => {
                if index >= HIGH_HALF {
                    return self.invalid(start, Cause::Range(0, i64::from(HIGH_HALF) - 1));
                }
                code |= if half == Some(true) { HIGH_HALF } else { 0 };
            }
            Some(is_high) if !self.give_piece(one_bit(operand.half), is_high.into()) => {
                return self.conflict(start);
            }
            _ => {}
        }
        if operand.flags & flag::COUNTED != 0
            && source.class & (class::SCALAR | class::M0 | class::EXEC | class::SPECIAL) != 0
        {
            self.note(Note::Scalar { code: code as u16, dwords: dwords as u8 }, start..self.cursor.position)?;
        }
        if operand.accepts & class::VECTOR == 0 {
            code %= ACCUMULATOR;
        }
        self.place(operand, code, start)
    }

    #[inline(always)]
    pub(super) fn place(&mut self, operand: &Operand, code: u32, start: usize) -> Option<()> {
        let (mut stored, mut agrees) = (u32::from(operand.base) % ACCUMULATOR, true);
        if operand.bits != NONE {
            self.tables.each_piece(operand.bits, |piece| {
                // A constant must not set an accumulator bit that it shares with other operands.
                if code >= HIGH_HALF * 2 || piece.value_mask() != ACCUMULATOR {
                    agrees &= self.give_piece(piece, code);
                    stored |= code & piece.value_mask();
                }
            });
        }
        if stored != code {
            let cause = if operand.bits == NONE {
                "this form has one fixed register here"
            } else {
                "this operand has no encoding for that"
            };
            return self.invalid(start, Cause::Plain(cause));
        }
        if agrees { Some(()) } else { self.conflict(start) }
    }
}

/// A number of up to three digits, and what follows it.
#[inline(always)]
fn short_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let digit = |byte: &u8| u32::from(byte - b'0');
    match text {
        [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', rest @ ..] => {
            Some((100 * digit(a) + 10 * digit(b) + digit(c), rest))
        }
        [a @ b'1'..=b'9', b @ b'0'..=b'9', rest @ ..] => Some((10 * digit(a) + digit(b), rest)),
        [a @ b'0'..=b'9', rest @ ..] => Some((digit(a), rest)),
        _ => None,
    }
}

/// Whether the `.l` or `.h` at `cursor` picks the high half.
#[inline]
fn half_at(cursor: Cursor<'_>) -> Option<bool> {
    let letter = cursor.ahead(1) | 0x20;
    (cursor.byte() == b'.' && matches!(letter, b'l' | b'h') && !is_symbol(cursor.ahead(2)))
        .then_some(letter == b'h')
}

pub(super) fn refusal(class: u16) -> &'static str {
    match class {
        class::VECTOR => "this operand cannot be a vector register",
        class::ACCUMULATOR => "this operand cannot be an accumulator",
        class::SCALAR => "this operand cannot be a scalar register",
        class::ABSENT => "this architecture has no such register",
        class::CONSTANT => "this operand cannot be a constant",
        class::LITERAL => "this operand cannot be a literal, and the value is no inline constant",
        _ => "this operand cannot be that register",
    }
}
