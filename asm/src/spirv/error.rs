//! Faults in a module or in its text.

use std::fmt;

use isakit_isa::spirv::ReadError;

/// Where a fault lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// At this offset in a module, counted in words from 0.
    Word(usize),
    /// In the text of a module.
    #[non_exhaustive]
    Text {
        /// Counted from 1.
        line: usize,
        /// Counted in characters, from 1.
        column: usize,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(offset) => write!(f, "word {offset}"),
            Self::Text { line, column } => write!(f, "{line}:{column}"),
        }
    }
}

/// A fault in a module or in its text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Error {
    place: Place,
    cause: String,
}

impl From<ReadError> for Error {
    #[cold]
    fn from(error: ReadError) -> Self {
        Self::at_word(error.offset(), error.cause())
    }
}

impl Error {
    #[cold]
    pub(super) fn at_word(offset: usize, cause: impl fmt::Display) -> Self {
        Self { place: Place::Word(offset), cause: cause.to_string() }
    }

    #[cold]
    pub(super) fn in_text(text: &[u8], offset: usize, cause: impl fmt::Display) -> Self {
        let before = String::from_utf8_lossy(&text[..offset]).replace("\r\n", "\n").replace('\r', "\n");
        let (line, column) =
            (1 + before.matches('\n').count(), 1 + before.chars().rev().take_while(|&c| c != '\n').count());
        Self { place: Place::Text { line, column }, cause: cause.to_string() }
    }

    /// Where the fault lies.
    pub fn place(&self) -> Place {
        self.place
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// The start of `text`, escaped and quoted for use in a message.
pub(super) fn quoted(text: &[u8]) -> String {
    const MOST: usize = 80;
    let rest = if text.len() > MOST { "..." } else { "" };
    format!("`{}{rest}`", String::from_utf8_lossy(&text[..text.len().min(MOST)]).escape_debug())
        .replace("\\\"", "\"")
}

/// Says that `name` is not `what`, and suggests the closest of the `known` names.
pub(super) fn unknown<'a>(name: &[u8], what: &str, known: impl Iterator<Item = &'a str>) -> String {
    let shown = quoted(name);
    let hint = crate::suggestion::hint(shown.trim_matches('`'), known);
    format!("{shown} is not {what}{hint}")
}
