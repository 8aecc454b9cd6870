//! Stage 1: text to tokens.

use super::{Fault, Span};

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 33] = [
    "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "..", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!",
    "<", ">", "=", "?", ":", ",", ";", ".", "(", ")", "[", "]", "{", "}",
];
/// A line that ends in any other symbol continues on the next line.
const ENDS_LINE: [&str; 4] = [")", "]", "}", "*"];
/// A line that starts with one of these continues the one before.
const CONTINUES_LINE: [&str; 8] = ["?", ":", "|", "||", "&&", "+", "=", "else"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Letters, digits and underscores: a name, a number or a piece of a mnemonic.
    Word,
    Symbol,
    /// Text in double quotes, with its quotes.
    Quoted,
    LineEnd,
    FileEnd,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

fn word_length(text: &str) -> usize {
    let run = |text: &str| text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let whole = run(text);
    let is_digit = |c: char| c.is_ascii_digit();
    match text[whole..].strip_prefix('.') {
        Some(fraction) if text[..whole].chars().all(is_digit) && fraction.starts_with(is_digit) => {
            whole + 1 + run(fraction)
        }
        _ => whole,
    }
}

/// The tokens of the file numbered `file`. The last is always a [`Kind::FileEnd`].
pub(super) fn tokens(file: usize, text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    let (mut start, mut open_brackets) = (0, 0usize);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let span = |length| Span { file, start, end: start + length };
        let line = || rest.find('\n').unwrap_or(rest.len());
        let (kind, length) = match first {
            '\n' => (Some(Kind::LineEnd), 1),
            '#' => (None, line()),
            _ if first.is_whitespace() => (None, first.len_utf8()),
            '"' => match rest[1..line()].find('"') {
                Some(inside) => (Some(Kind::Quoted), inside + 2),
                None => return Err(span(1).fault("this text has no closing quote")),
            },
            _ if first.is_ascii_alphanumeric() || first == '_' => (Some(Kind::Word), word_length(rest)),
            _ => match SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
                Some(symbol) => (Some(Kind::Symbol), symbol.len()),
                None => return Err(span(first.len_utf8()).fault(format!("unexpected character {first:?}"))),
            },
        };
        let token = kind.map(|kind| Token { kind, text: &rest[..length], span: span(length) });
        start += length;
        let Some(token) = token else { continue };
        match token.text {
            "(" | "[" => open_brackets += 1,
            ")" | "]" => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        let goes_on = |last: &Token<'_>| last.kind == Kind::Symbol && !ENDS_LINE.contains(&last.text);
        let after_line_end = tokens.last().is_some_and(|last| last.kind == Kind::LineEnd);
        if token.kind == Kind::LineEnd
            && (open_brackets > 0 || after_line_end || tokens.last().is_none_or(goes_on))
        {
            continue;
        }
        if after_line_end && CONTINUES_LINE.contains(&token.text) {
            tokens.pop();
        }
        tokens.push(token);
    }
    tokens.push(Token { kind: Kind::FileEnd, text: "", span: Span { file, start, end: start } });
    Ok(tokens)
}
