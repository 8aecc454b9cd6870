//! The error type of importers, validation and backends.

use std::fmt;

/// What sort of fault an [`Error`] reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file is truncated or does not follow its format.
    Malformed,
    /// A file is well formed, but contradicts itself or another file.
    Inconsistent,
    /// A file uses something that this release does not handle.
    Unsupported,
    /// An input is past a stated limit.
    Limit,
    /// A template did not parse or render.
    Template,
}

/// Where in a file a fault lies.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The file as a whole.
    File,
    /// A position in a text file.
    Position {
        /// Counted from 1.
        line: usize,
        /// Counted in characters, from 1.
        column: usize,
    },
    /// A named part of a grammar, such as `instruction V_ADD_F32`.
    Item(String),
}

/// A fault with its file, place and cause. Warnings have the same shape.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Report>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Report {
    kind: ErrorKind,
    file: String,
    place: Place,
    cause: String,
    snippet: Option<String>,
}

impl Error {
    /// A fault in `file` as a whole. Narrow it down with [`Error::at`].
    pub fn new(kind: ErrorKind, file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        let (file, cause) = (file.to_string(), cause.to_string());
        Self(Box::new(Report { kind, file, place: Place::File, cause, snippet: None }))
    }

    /// The same fault, at `place`.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.0.place = place;
        self
    }

    /// A contradiction in a named part of a grammar.
    pub(crate) fn inconsistent(file: &str, item: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Inconsistent, file, cause).at(Place::Item(item.to_string()))
    }

    pub(crate) fn io(path: &std::path::Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, path.display(), cause)
    }

    pub(crate) fn with_snippet(mut self, snippet: String) -> Self {
        self.0.snippet = Some(snippet);
        self
    }

    /// The same error, with `lines` added at the end of its message.
    pub(crate) fn followed_by(mut self, lines: impl fmt::Display) -> Self {
        self.0.snippet =
            Some(self.0.snippet.map_or_else(|| lines.to_string(), |own| format!("{own}\n{lines}")));
        self
    }

    /// The same fault, with `note` after its cause.
    pub(crate) fn noting(mut self, note: impl fmt::Display) -> Self {
        self.0.cause = format!("{} ({note})", self.0.cause);
        self
    }

    /// What sort of fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// Where in the file the fault lies.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, cause, .. } = self;
        match &self.place {
            Place::File => write!(f, "{file}: {cause}")?,
            Place::Position { line, column } => write!(f, "{file}:{line}:{column}: {cause}")?,
            Place::Item(item) => write!(f, "{file}: {item}: {cause}")?,
        }
        self.snippet.iter().try_for_each(|snippet| write!(f, "\n{snippet}"))
    }
}

/// Formats another library's error, followed by its chain of sources.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |all, cause| format!("{all}: {cause}"))
}
