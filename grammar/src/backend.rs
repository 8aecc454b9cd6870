//! The interface between grammars and everything that is generated from them.

use crate::{Error, Grammar};

/// A pure function from grammars to files.
///
/// ```
/// use isakit_grammar::{Backend, Error, Grammar, OutputFile};
///
/// struct Index;
///
/// impl Backend for Index {
///     fn name(&self) -> &str {
///         "index"
///     }
///
///     fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
///         let names: Vec<_> = grammars.iter().map(Grammar::name).collect();
///         Ok(vec![OutputFile::new("index.txt", names.join("\n"))])
///     }
/// }
/// ```
pub trait Backend: Sync {
    /// The name by which `--backend` selects it.
    fn name(&self) -> &str;

    /// The files for `grammars`. The same grammars must give the same bytes.
    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error>;
}

/// A generated file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputFile {
    /// Relative to the output folder, with `/` between its parts.
    pub path: String,
    /// The whole content.
    pub text: String,
}

impl OutputFile {
    /// A file at `path`, relative to the output folder.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// The same file inside `folder`.
    #[must_use]
    pub fn under(self, folder: &str) -> Self {
        Self { path: format!("{folder}/{}", self.path), ..self }
    }
}
