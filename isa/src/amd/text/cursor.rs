//! A position in a text, and the tokens that start there.

use core::ops::Range;

/// A position in a text. It is always on a character boundary, since it only moves over ASCII or to a quote.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub text: &'t str,
    pub position: usize,
}

static LOWER_CASE: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_word(byte: u8) -> bool {
    lower_case(byte) != 0
}

/// Whether `byte` can be in the name of a symbol, with its `@` suffixes.
#[inline]
pub(super) fn is_symbol(byte: u8) -> bool {
    is_word(byte) || matches!(byte, b'.' | b'$' | b'@')
}

/// The byte in lower case if it can be part of a word, and otherwise 0.
#[inline]
pub(super) fn lower_case(byte: u8) -> u8 {
    LOWER_CASE[usize::from(byte)]
}

impl<'t> Cursor<'t> {
    /// The byte here, or 0 at the end.
    #[inline]
    pub fn byte(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.position + distance).copied().unwrap_or(0)
    }

    /// The bytes from here on.
    #[inline]
    pub fn rest(&self) -> &'t [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    /// Moves over blanks, and gives the byte after them.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        while self.byte().is_ascii_whitespace() {
            self.position += 1;
        }
        self.byte()
    }

    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.peek() == 0 && self.position >= self.text.len()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        // Rust 1.95.0 miscompiles the shorter version, which adds the comparison's result to the position and
        // returns it.
        if self.peek() != byte {
            return false;
        }
        self.position += 1;
        true
    }

    /// Moves over the bytes that `belongs` accepts, which must be ASCII.
    #[inline]
    pub fn take(&mut self, belongs: impl Fn(u8) -> bool) -> &'t str {
        let start = self.position;
        while belongs(self.byte()) {
            self.position += 1;
        }
        self.text.get(start..self.position).unwrap_or_default()
    }

    /// Whether this is between two characters of one word.
    #[inline]
    pub fn is_inside_word(&self) -> bool {
        is_word(self.byte()) && self.position > 0 && is_word(self.text.as_bytes()[self.position - 1])
    }

    /// Moves over `literal`, in any case and with any blanks around its punctuation. If it is not all
    /// there, stops at the start of the token that differs.
    #[inline]
    pub fn eat_literal(&mut self, literal: &str) -> bool {
        let (mut token, mut continues, mut previous) = (self.position, false, 0);
        for expected in literal.bytes() {
            if expected == b' ' {
                if self.is_inside_word() {
                    self.position = token;
                    return false;
                }
                continues = false;
                continue;
            }
            let is_doubled = expected == b':' && previous == b':';
            if !(is_doubled || (continues && is_word(expected))) {
                self.peek();
                token = self.position;
            }
            if !self.byte().eq_ignore_ascii_case(&expected) {
                self.position = token;
                return false;
            }
            (self.position, continues, previous) = (self.position + 1, is_word(expected), expected);
        }
        true
    }

    /// Moves over `name(`.
    #[inline]
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut after = *self;
        let is_there = after.eat_literal(name) && after.eat(b'(');
        if is_there {
            *self = after;
        }
        is_there
    }

    /// The span of the word at or just after the cursor, or else of the next character.
    pub fn token(mut self) -> Range<usize> {
        while self.is_inside_word() {
            self.position -= 1;
        }
        self.peek();
        let start = self.position;
        let length = self.take(is_word).len();
        start..self.text.ceil_char_boundary(start + length.max(1))
    }
}
