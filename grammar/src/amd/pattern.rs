//! Regular expressions that select names in our data files.

use std::fmt;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression that must match a whole name. White space in it is ignored. It is compiled on
/// first use, because most rules are for other architectures than the one being imported.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern {
    text: String,
    /// The names, if the pattern is only plain names separated by `|`. Such a pattern needs no regular
    /// expression.
    names: Vec<String>,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let is_name = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let names: Vec<_> = text.split('|').map(|name| name.trim().to_owned()).collect();
        Self {
            names: if names.iter().all(is_name) { names } else { Vec::new() },
            text,
            compiled: OnceLock::new(),
        }
    }
}

impl Pattern {
    /// The names that it lists, if it is nothing but such a list.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether all of `name` matches. The error says what is wrong with the pattern.
    pub fn matches(&self, name: &str) -> Result<bool, String> {
        if !self.names.is_empty() {
            return Ok(self.names.iter().any(|known| known == name));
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

    /// Whether one of `names` matches.
    pub fn matches_any<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> Result<bool, String> {
        names.try_fold(false, |any, name| Ok(any || self.matches(name)?))
    }

    /// Whether `name` matches, where an absent pattern matches everything.
    pub fn allows(pattern: &Option<Self>, name: &str) -> Result<bool, String> {
        pattern.as_ref().map_or(Ok(true), |pattern| pattern.matches(name))
    }
}

/// Prints the pattern on one line.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.text.split_whitespace()).join(" "))
    }
}
