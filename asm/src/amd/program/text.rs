//! Lines, comments, names and strings.

use std::borrow::Cow;

use crate::quotes::string_length;

/// What is wrong, and the piece of source that it is about.
#[derive(Debug)]
pub(super) struct Fault<'a> {
    pub at: &'a str,
    pub cause: String,
}

pub(super) type Outcome<'a, T = ()> = Result<T, Fault<'a>>;

#[cold]
pub(super) fn fault(at: &str, cause: impl ToString) -> Fault<'_> {
    Fault { at, cause: cause.to_string() }
}

/// The text of a file. What cannot be decoded is replaced, which does no harm in a comment.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines that are still to be read.
pub(super) struct Lines<'a> {
    pub rest: &'a str,
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    /// The next line, without its comment and the space around it.
    fn next(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let end = memchr::memchr2(b'\n', b'\r', self.rest.as_bytes()).unwrap_or(self.rest.len());
        let line = self.rest[..end].trim_ascii_start();
        self.rest = &self.rest[self.rest.len().min(end + 1)..];
        let code = if line.starts_with('#') { 0 } else { comment_start(line.as_bytes(), b"//") };
        Some(line[..code].trim_ascii_end())
    }
}

impl<'a> Lines<'a> {
    /// The text up to one of `ends`, which closes the block that `opener` began. Each of
    /// `nested` opens an inner block that ends the same way.
    pub fn block(&mut self, opener: &'a str, nested: &[&str], ends: &[&str]) -> Outcome<'a, &'a str> {
        let (start, mut depth) = (self.rest, 0);
        loop {
            let length = start.len() - self.rest.len();
            let line =
                self.next().ok_or_else(|| fault(opener, format!("this block has no `{}`", ends[0])))?;
            let is_one_of =
                |names: &[&str]| names.iter().any(|name| first_word(line).0.eq_ignore_ascii_case(name));
            if is_one_of(nested) {
                depth += 1;
            } else if is_one_of(ends) {
                if depth == 0 {
                    return Ok(&start[..length]);
                }
                depth -= 1;
            }
        }
    }
}

/// A line without its comment.
pub(super) fn without_comment(line: &str) -> &str {
    &line[..comment_start(line.as_bytes(), b"//")]
}

/// The offset of the first comment marker outside a string, or the length of the line if there is none. A
/// marker is `;`, or `/` followed by one of `second_bytes`.
fn comment_start(line: &[u8], second_bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = line.get(at..).and_then(|rest| memchr::memchr3(b';', b'/', b'"', rest)) {
        at += found;
        match line[at] {
            b'"' => at += string_length(&line[at..]).unwrap_or(1),
            b'/' if !line.get(at + 1).is_some_and(|next| second_bytes.contains(next)) => at += 1,
            b';' if at > 0 && line[at - 1] == b'\'' && line.get(at + 1) == Some(&b'\'') => at += 1,
            _ => return at,
        }
    }
    line.len()
}

/// The text with spaces in place of its `/* */` comments, or the offset of one that never ends.
pub(super) fn blank_block_comments(text: &str) -> Result<Cow<'_, str>, usize> {
    if !text.contains("/*") {
        return Ok(text.into());
    }
    let (mut blanked, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let line = rest.split_inclusive(['\n', '\r']).next().unwrap_or(rest);
        let start =
            if line.trim_ascii_start().starts_with('#') { 0 } else { comment_start(line.as_bytes(), b"/*") };
        if !line[start..].starts_with("/*") {
            blanked += line;
            rest = &rest[line.len()..];
            continue;
        }
        let end = start + 4 + rest[start + 2..].find("*/").ok_or(text.len() - rest.len() + start)?;
        blanked += &rest[..start];
        blanked.extend(rest[start..end].chars().map(|c| if c == '\n' { c } else { ' ' }));
        rest = &rest[end..];
    }
    Ok(blanked.into())
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Whether `text` can name a symbol without quotes.
pub(in crate::amd) fn is_name(text: &str) -> bool {
    // Without an early exit this is vectorized, and C++ names have thousands of bytes.
    text.bytes().fold(true, |all, byte| all & is_name_byte(byte))
        && text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
}

/// The name or number that `text` starts with, which may be empty, and what follows its spaces.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// The operands of a directive that are still to be read.
pub(super) struct Operands<'a> {
    pub rest: &'a str,
}

impl<'a> Operands<'a> {
    pub fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_ascii_start();
        taken.trim_ascii_end()
    }

    pub fn skip_all(&mut self) -> &'a str {
        self.advance(self.rest.len())
    }

    /// Takes the text before the next comma, or all of it if there is no comma.
    pub fn until_comma(&mut self) -> &'a str {
        self.advance(self.rest.find(',').unwrap_or(self.rest.len()))
    }

    /// Takes a comma if one is next.
    pub fn comma(&mut self) -> bool {
        self.rest.starts_with(',') && !self.advance(1).is_empty()
    }

    pub fn expect_comma(&mut self) -> Outcome<'a> {
        if self.comma() { Ok(()) } else { Err(self.expected("a comma")) }
    }

    pub fn expect_end(&self) -> Outcome<'a> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn expected(&self, what: &str) -> Fault<'a> {
        fault(self.rest, format!("expected {what}"))
    }

    /// A name, bare or in quotes.
    pub fn name(&mut self) -> Outcome<'a, &'a str> {
        let name = match first_word(self.rest).0 {
            _ if self.rest.starts_with('"') => self.quoted()?,
            word if is_name(word) => self.advance(word.len()),
            _ => "",
        };
        if name.is_empty() || name.contains('\0') { Err(self.expected("a name")) } else { Ok(name) }
    }

    /// Reads a quoted string, and returns its content with the escapes left as they are.
    pub fn quoted(&mut self) -> Outcome<'a, &'a str> {
        let length = string_length(self.rest.as_bytes()).filter(|_| self.rest.starts_with('"'));
        let string = self.advance(length.ok_or_else(|| self.expected("a string in double quotes"))?);
        Ok(&string[1..string.len() - 1])
    }

    /// The bytes that a string stands for.
    pub fn string(&mut self) -> Outcome<'a, Vec<u8>> {
        let (mut rest, mut bytes) = (self.quoted()?, Vec::new());
        while let Some((plain, escape)) = rest.split_once('\\') {
            bytes.extend_from_slice(plain.as_bytes());
            let number = |skip: usize, radix: u32, most: usize| {
                let digits = escape[skip..].chars().take(most).map_while(|digit| digit.to_digit(radix));
                let (value, length) =
                    digits.fold((0u32, skip), |(n, length), digit| (n << radix.ilog2() | digit, length + 1));
                (length > skip).then_some((value as u8, length))
            };
            let parsed = match escape.bytes().next() {
                Some(b'x' | b'X') => number(1, 16, usize::MAX),
                Some(b'0'..=b'7') => number(0, 8, 3),
                letter => b"bfnrt\"\\"
                    .iter()
                    .zip(b"\x08\x0c\n\r\t\"\\")
                    .find(|(a, _)| Some(**a) == letter)
                    .map(|(_, &b)| (b, 1)),
            };
            let (byte, length) = parsed.ok_or_else(|| fault(escape, "unknown escape in a string"))?;
            bytes.push(byte);
            rest = &escape[length..];
        }
        bytes.extend_from_slice(rest.as_bytes());
        Ok(bytes)
    }
}

/// The error that `name` is not a known `what`. It suggests the closest of the `known` names.
pub(super) fn unknown<'a>(
    name: &'a str,
    what: &str,
    known: impl Iterator<Item = impl AsRef<str>>,
) -> Fault<'a> {
    let shown = &name[..name.floor_char_boundary(80)];
    let hint = crate::suggestion::hint(shown, known);
    fault(name, format!("`{shown}` is not {what}{hint}"))
}
