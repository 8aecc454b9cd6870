//! What can go wrong with an AMD GPU program.

use std::{fmt, io};

/// Why a program cannot be assembled or listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The errors in the source, in the order that they were found. There is at least one.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))]
    Source(Vec<Diagnostic>),
    /// A code object cannot be read or written.
    #[error(transparent)]
    Object(#[from] isakit_hsaco::Error),
    /// No built-in architecture has this name or this processor.
    #[error("`{0}` is not a supported target; the architectures are {names}", names = super::target::names())]
    UnknownTarget(String),
    /// The architecture has no waves of this many lanes.
    #[error("{0} has no waves of {1} lanes")]
    WaveSize(&'static str, u32),
    /// No function has this name.
    #[error("no function is named `{0}`")]
    NoSuchFunction(String),
    /// The program cannot be written as raw bytes and needs a code object. The text gives the reason.
    #[error("the program cannot be written as bare code: {0}")]
    NotRaw(String),
    /// The listing cannot be written.
    #[error("cannot write the listing")]
    Io(#[from] io::Error),
}

/// An error in a source text. It prints as `file:line:column: cause`, above the line and a caret.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The name of the source or of an included file.
    pub file: String,
    /// The line, counted from 1. For an error inside a macro, it is the line of the outermost macro call.
    pub line: usize,
    /// The column, in characters from 1.
    pub column: usize,
    /// What is wrong.
    pub cause: String,
    pub(super) snippet: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}\n{}", self.file, self.line, self.column, self.cause, self.snippet)
    }
}
