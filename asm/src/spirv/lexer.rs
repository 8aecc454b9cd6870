//! Splits the text of a module into tokens. Line breaks are white space like any other.

use crate::quotes::string_length;

/// A word, a string with its quotes, or one of `=`, `(`, `)` and `,`. It is empty at the end.
#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a [u8],
    pub offset: usize,
}

impl<'a> Token<'a> {
    pub fn is_end(self) -> bool {
        self.text.is_empty()
    }

    /// Whether the token starts with `Op` and a capital letter. No enumerant starts that way.
    pub fn is_opcode(self) -> bool {
        let rest = self.text.strip_prefix(super::OPCODE_PREFIX.as_bytes());
        rest.and_then(<[u8]>::first).is_some_and(u8::is_ascii_uppercase)
    }

    /// The token as a string, or an empty one if it is not UTF-8. Every name in a grammar is UTF-8.
    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }
}

/// The tokens of a text, with two tokens of lookahead.
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    ahead: [Token<'a>; 2],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut lexer = Self { text, at: 0, ahead: [Token { text: &[], offset: 0 }; 2] };
        lexer.ahead = [lexer.scan(), lexer.scan()];
        lexer
    }

    #[inline]
    pub fn peek(&self) -> Token<'a> {
        self.ahead[0]
    }

    #[inline]
    pub fn take(&mut self) -> Token<'a> {
        let [first, second] = self.ahead;
        self.ahead = [second, self.scan()];
        first
    }

    /// Whether the text ends here, or an instruction starts.
    #[inline]
    pub fn is_between_instructions(&self) -> bool {
        let [first, second] = self.ahead;
        first.is_end() || first.is_opcode() || second.text == b"="
    }

    fn scan(&mut self) -> Token<'a> {
        let mut rest = self.text[self.at..].trim_ascii_start();
        while rest.starts_with(b";") {
            rest = rest[rest.iter().position(is_line_break).unwrap_or(rest.len())..].trim_ascii_start();
        }
        let is_mark = |byte: u8| matches!(byte, b'=' | b'(' | b')' | b',');
        let length = match rest.first() {
            Some(b'"') => string_length(rest),
            Some(&first) if is_mark(first) => Some(1),
            _ => rest.iter().position(|&byte| byte.is_ascii_whitespace() || byte == b';' || is_mark(byte)),
        };
        let token =
            Token { text: &rest[..length.unwrap_or(rest.len())], offset: self.text.len() - rest.len() };
        self.at = token.offset + token.text.len();
        token
    }
}

/// A line can end in LF, CR or both.
pub(super) fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Appends the words of a string token. A backslash stands for the byte after it.
pub(super) fn parse_string(text: &[u8], words: &mut Vec<u32>) -> Result<(), &'static str> {
    let length = string_length(text).ok_or("the string has no closing quote")?;
    let mut bytes = text[1..length - 1].iter().copied();
    let (mut word, mut shift) = (0, 0);
    while let Some(byte) = bytes.next() {
        let byte = if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte };
        if byte == 0 {
            return Err("a string cannot hold a zero byte");
        }
        word |= u32::from(byte) << shift;
        shift = (shift + 8) % u32::BITS;
        if shift == 0 {
            words.push(std::mem::take(&mut word));
        }
    }
    words.push(word);
    Ok(())
}
