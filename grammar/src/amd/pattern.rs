//! Regular expressions that select names in our data files.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression that must match a whole name. White space in it is ignored. It is compiled on
/// first use, because most rules are for other architectures than the one being imported.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern {
    text: String,
    /// Whether it is a bare name, which needs no regular expression.
    is_name: bool,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        Self { text, is_name, compiled: OnceLock::new() }
    }
}

impl Pattern {
    /// Whether all of `name` matches. The error says what is wrong with the pattern.
    pub fn matches(&self, name: &str) -> Result<bool, String> {
        if self.is_name {
            return Ok(self.text == name);
        }
        let compile = || {
            RegexBuilder::new(&format!("^(?:{}\n)$", self.text))
                .unicode(false)
                .ignore_whitespace(true)
                .build()
        };
        match self.compiled.get_or_init(compile) {
            Ok(regex) => Ok(regex.is_match(name.as_bytes())),
            Err(error) => Err(error.to_string()),
        }
    }

    /// Whether `name` matches, where an absent pattern matches everything.
    pub fn allows(pattern: &Option<Self>, name: &str) -> Result<bool, String> {
        pattern.as_ref().map_or(Ok(true), |pattern| pattern.matches(name))
    }
}
