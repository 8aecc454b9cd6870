//! Many findings of one sort as one short warning.

use indexmap::IndexMap;

use crate::{Error, ErrorKind};

/// How many findings get a line of their own.
const FULL_LINES: usize = 8;
/// How many names of a long list are shown.
const SHOWN_NAMES: usize = 4;

/// Findings, each with a brief label that is shown instead once the summary is long.
#[derive(Debug, Default)]
pub(crate) struct Summary(IndexMap<String, String>);

impl Summary {
    pub fn add(&mut self, label: impl Into<String>, line: impl Into<String>) {
        self.0.insert(line.into(), label.into());
    }

    /// One warning about `file`, unless nothing was found. `advice` says what to do.
    pub fn warning(self, file: &str, headline: &str, advice: &str) -> Option<Error> {
        let mut lines: Vec<_> = self.0.keys().take(FULL_LINES).cloned().collect();
        let mut rest: Vec<_> = self.0.into_values().skip(FULL_LINES).collect();
        let more = rest.len();
        rest.dedup();
        lines.extend((more > 0).then(|| format!("and {more} more: {}", rest.join(", "))));
        let text = format!("{headline}:\n    {}\n  {advice}", lines.join("\n    "));
        (!lines.is_empty()).then(|| Error::new(ErrorKind::Inconsistent, file, text))
    }
}

/// The first few of `names`, and how many more there are.
pub(crate) fn abridged(names: &[impl AsRef<str>]) -> String {
    let shown = Vec::from_iter(names.iter().take(SHOWN_NAMES).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(SHOWN_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Such as `1 form` or `2 forms`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
