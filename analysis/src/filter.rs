//! Choosing the findings to report: `--kinds`, and suppression files.

use serde::Deserialize;
use toml::Spanned;

use crate::{Error, Frame, demangle};

/// The kinds of findings of `lint` and of the emulator's checker. One filter serves both.
pub const KINDS: &[&str] = &[
    "out of bounds",
    "use after free",
    "uninitialized",
    "race",
    "missing wait",
    "hazard",
    "divergent barrier",
];

/// What a [`Filter`] is told of a finding.
#[derive(Debug, Clone, Copy, Default)]
pub struct Subject<'a> {
    /// One of [`KINDS`].
    pub kind: &'a str,
    /// The name of its rule, if it has one.
    pub rule: Option<&'a str>,
    /// Its kernel, as mangled.
    pub kernel: Option<&'a str>,
    /// The functions and lines of each of its instructions, inlined ones included.
    pub frames: &'a [Frame],
}

/// Tells which findings to report. The default reports all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    kinds: Option<Vec<&'static str>>,
    suppressions: Vec<Suppression>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    suppress: Vec<Spanned<Suppression>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Suppression {
    kind: Option<String>,
    rule: Option<String>,
    kernel: Option<String>,
    function: Option<String>,
    source: Option<String>,
    reason: Option<String>,
}

impl Filter {
    /// Reports only the kinds of a list such as `hazard,missing-wait`. Case does not matter, and a hyphen or an
    /// underscore may stand for a space.
    pub fn kinds(mut self, list: &str) -> Result<Self, Error> {
        let kinds = list.split(',').map(kind).collect::<Result<Vec<_>, _>>()?;
        self.kinds.get_or_insert_default().extend(kinds);
        Ok(self)
    }

    /// Adds the entries of a suppression file, which errors call `name`. `docs/lint.md` gives its form.
    pub fn suppressions(mut self, name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let fault = |offset: usize, cause: String| {
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            Error::Suppression { file: name.to_owned(), line, cause }
        };
        let file = toml::from_str::<File>(&text)
            .map_err(|error| fault(error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
        for entry in file.suppress {
            let (offset, mut entry) = (entry.span().start, entry.into_inner());
            if let Some(name) = &mut entry.kind {
                *name = kind(name).map_err(|error| fault(offset, error.to_string()))?.to_owned();
            }
            entry.reason = None;
            if entry == Suppression::default() {
                return Err(fault(
                    offset,
                    "it needs a kind, a rule, a kernel, a function or a source".to_owned(),
                ));
            }
            self.suppressions.push(entry);
        }
        Ok(self)
    }

    /// Whether this kind is among those chosen, and so is worth looking for.
    pub fn checks_kind(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// Whether a finding is to be reported.
    pub fn reports(&self, subject: &Subject) -> bool {
        self.checks_kind(subject.kind) && !self.suppressions.iter().any(|entry| entry.covers(subject))
    }
}

fn kind(name: &str) -> Result<&'static str, Error> {
    let plain = name.trim().replace(['-', '_'], " ");
    let known = KINDS.iter().find(|known| known.eq_ignore_ascii_case(&plain));
    known.copied().ok_or_else(|| Error::UnknownKind(name.trim().to_owned()))
}

impl Suppression {
    fn covers(&self, subject: &Subject) -> bool {
        let holds = |key: &Option<String>, test: &dyn Fn(&str) -> bool| key.as_deref().is_none_or(test);
        let mut functions = subject.frames.iter().filter_map(|frame| frame.function.as_deref());
        let function =
            self.function.as_deref().is_none_or(|pattern| functions.any(|name| names(pattern, name)));
        function
            && holds(&self.kind, &|kind| kind == subject.kind)
            && holds(&self.rule, &|pattern| subject.rule.is_some_and(|rule| matches(pattern, rule)))
            && holds(&self.kernel, &|pattern| subject.kernel.is_some_and(|name| names(pattern, name)))
            && holds(&self.source, &|pattern| subject.frames.iter().any(|frame| locates(pattern, frame)))
    }
}

/// Whether a pattern is a function's symbol, its demangled name, or that without result, templates and parameters.
fn names(pattern: &str, symbol: &str) -> bool {
    let whole = demangle(symbol);
    let qualified = whole.replace("(anonymous namespace)::", "");
    let bare =
        qualified.split(['(', '<']).next().and_then(|head| head.rsplit(' ').next()).unwrap_or_default();
    [symbol, &whole, bare].iter().any(|name| matches(pattern, name))
}

/// Whether a frame is within `file`, `file:line` or `file:first-last`. The file may lack leading folders.
fn locates(pattern: &str, frame: &Frame) -> bool {
    let Some(source) = &frame.source else { return false };
    let with_lines = pattern.rsplit_once(':').and_then(|(file, lines)| {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some((file, first.trim().parse().ok()?..=last.trim().parse().ok()?))
    });
    let (file, lines) = with_lines.unwrap_or((pattern, 0..=u32::MAX));
    let (file, path) = (file.replace('\\', "/"), source.file.replace('\\', "/"));
    let file = file.trim_start_matches("./");
    lines.contains(&source.line) && (matches(file, &path) || matches(&format!("*/{file}"), &path))
}

/// Whether a whole text matches a pattern in which `*` stands for anything. It is not a glob or a regular
/// expression, since function names are full of the brackets that those give a meaning to.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
