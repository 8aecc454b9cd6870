//! Parses the arguments of macros and loops, and substitutes them into a body.

use std::borrow::Cow;
use std::fmt::Write;

use super::State;
use super::text::{Operands, Outcome, fault, is_name_byte};
use crate::quotes::string_length;

/// The values to substitute for the names in the body of a macro or loop.
pub(super) struct Replacements<'v> {
    pub values: &'v [(&'v str, &'v str)],
    /// For `\@`: how many macros were used before.
    pub serial: usize,
    /// For `\+`: how often this body was expanded before.
    pub round: usize,
    /// Whether a name needs no backslash, as after `.altmacro`.
    pub is_alternate: bool,
}

impl Replacements<'_> {
    /// Adds `body` to `out`, with each name replaced. Stops early once `out` is longer than `limit`.
    pub fn apply(&self, mut body: &str, out: &mut String, limit: usize) {
        let is_special = |byte: u8| byte == b'\\' || self.is_alternate && is_name_byte(byte);
        while let Some(start) = body.bytes().position(is_special).filter(|_| out.len() <= limit) {
            *out += &body[..start];
            let escaped = body[start..].strip_prefix('\\');
            let rest = escaped.unwrap_or(&body[start..]);
            let (name, after) = rest.split_at(name_length(rest));
            body = if let Some((_, value)) = self.values.iter().find(|(known, _)| *known == name) {
                *out += value;
                after.strip_prefix('&').filter(|_| self.is_alternate).unwrap_or(after)
            } else if let Some(after) = rest.strip_prefix(['@', '+']) {
                _ = write!(out, "{}", if rest.starts_with('@') { self.serial } else { self.round });
                after
            } else if let Some(after) = rest.strip_prefix("()") {
                after
            } else {
                *out += &body[start..body.len() - after.len()];
                after
            };
        }
        *out += body;
    }
}

fn name_length(text: &str) -> usize {
    text.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(text.len())
}

impl<'a> State<'a> {
    /// The next argument, or `None` if it is left out. After `.altmacro`, `%EXPRESSION` is its
    /// value in decimal, and `<TEXT>` is the text.
    pub(super) fn argument(
        &mut self,
        operands: &mut Operands<'a>,
        takes_all: bool,
    ) -> Outcome<'a, Option<Cow<'a, str>>> {
        if self.macros.is_alternate {
            if operands.rest.starts_with('%') {
                operands.advance(1);
                return Ok(Some(self.number(operands, ..)?.to_string().into()));
            }
            if let Some(text) = bracketed(operands) {
                return Ok(Some(text.into()));
            }
        }
        if takes_all {
            return Ok(Some(operands.skip_all()).filter(|all| !all.is_empty()).map(Cow::from));
        }
        Ok(plain_argument(operands)?.map(Cow::from))
    }
}

/// Takes `<TEXT>`, in which `!` makes the next character plain.
fn bracketed(operands: &mut Operands<'_>) -> Option<String> {
    let (mut characters, mut text) = (operands.rest.strip_prefix('<')?.chars(), String::new());
    loop {
        match characters.next()? {
            '>' => break,
            '!' => text.push(characters.next()?),
            plain => text.push(plain),
        }
    }
    operands.rest = characters.as_str().trim_ascii_start();
    Some(text)
}

/// Reads one argument, split as LLVM splits them. Outside parentheses it ends at a comma, or at a space with
/// no operator next to it, and its spaces are dropped. Strings lose their quotes.
pub(super) fn plain_argument<'a>(operands: &mut Operands<'a>) -> Outcome<'a, Option<String>> {
    let (mut rest, mut text, mut depth) = (operands.rest, String::new(), 0usize);
    loop {
        if depth == 0 {
            let next = rest.trim_ascii_start();
            if starts_with_operator(next) {
                text += &next[..1];
                rest = next[1..].trim_ascii_start();
                continue;
            }
            if next.len() < rest.len() || next.starts_with(',') {
                break;
            }
        }
        let Some(first) = rest.chars().next() else { break };
        if first == '"'
            && let Some(length) = string_length(rest.as_bytes())
        {
            text += &rest[1..length - 1];
            rest = &rest[length..];
            continue;
        }
        let length = match rest.as_bytes() {
            [b'\'', _, b'\'', ..] => 3,
            _ => name_length(rest).max(first.len_utf8()),
        };
        depth = (depth + usize::from(first == '(')).saturating_sub(usize::from(first == ')'));
        text += &rest[..length];
        rest = &rest[length..];
    }
    let taken = operands.advance(operands.rest.len() - rest.len());
    if depth > 0 {
        return Err(fault(taken, "this argument has a `(` that is not closed"));
    }
    Ok((!taken.is_empty()).then_some(text))
}

/// `%` does not count as an operator here, because it begins an argument after `.altmacro`.
fn starts_with_operator(text: &str) -> bool {
    text.starts_with(['+', '-', '*', '/', '&', '|', '^', '<', '>', '=', '!', '~'])
        || &text[..name_length(text)] == "."
}
