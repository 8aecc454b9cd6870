//! Why a text is not an instruction.

use core::fmt;
use core::ops::Range;

/// What is wrong with the text of an instruction or of an expression, and where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParseError {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) cause: Cause,
    pub(super) suggestion: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("{0}")]
    Plain(&'static str),
    #[error("expected `{}`", .0.trim())]
    Expected(&'static str),
    #[error("unknown instruction")]
    UnknownInstruction,
    #[error("this instruction has no `{0}` form")]
    NoSuchForm(&'static str),
    #[error("{0} lacks this instruction")]
    Lacking(&'static str),
    #[error("{0} lacks the {1} form of this instruction")]
    LackingForm(&'static str, &'static str),
    #[error("expected a register")]
    NoRegister,
    #[error("unknown name")]
    UnknownName,
    #[error("unknown name, or a symbol whose value is not known yet")]
    Undefined,
    #[error("unexpected text; it is no modifier of this instruction")]
    Trailing,
    #[error("the value is out of range; it must be from {0} to {1}")]
    Range(i64, i64),
    #[error("expected {0} register{plural}", plural = if *.0 == 1 { "" } else { "s" })]
    Width(u32),
    #[error("the other operands and the modifiers call for {0} register{plural} here", plural = if *.0 == 1 { "" } else { "s" })]
    VaryingWidth(u32),
    #[error("the first register of this range must be a multiple of {0}")]
    Alignment(u32),
    #[error("this reads more scalar registers and literals than the constant bus carries, which is {0}")]
    ConstantBus(u8),
    #[error(
        "the two halves of a dual issue need registers in different banks here: numbers that differ modulo {0}"
    )]
    Bank(u8),
}

impl ParseError {
    pub(super) fn new(span: Range<usize>, cause: Cause) -> Self {
        Self { start: span.start, end: span.end, cause, suggestion: None }
    }

    /// The bytes of the text that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The name that was probably meant.
    pub fn suggestion(&self) -> Option<&'static str> {
        self.suggestion
    }

    /// The same error, with the candidate nearest to `word` if it is near enough.
    pub(super) fn suggesting(self, word: &str, candidates: impl Iterator<Item = &'static str>) -> Self {
        let most = 1 + word.len() / 5;
        let candidates =
            candidates.filter(|candidate| word.len() > 1 && candidate.len().abs_diff(word.len()) <= most);
        let scored = candidates.filter_map(|candidate| Some((distance(word, candidate)?, candidate)));
        let nearest = scored.min_by_key(|&(distance, _)| distance);
        let near = nearest.filter(|&(distance, _)| (1..=most).contains(&distance.into()));
        Self { suggestion: near.map(|(_, candidate)| candidate), ..self }
    }
}

/// The edit distance between two names of up to 63 bytes, ignoring case. A swap of neighbours counts as one
/// edit.
fn distance(first: &str, second: &str) -> Option<u8> {
    let (first, second) = (first.as_bytes(), second.as_bytes());
    if first.len().max(second.len()) >= 64 {
        return None;
    }
    let same = |i: usize, j: usize| first[i - 1].eq_ignore_ascii_case(&second[j - 1]);
    let (mut older, mut previous) = ([0u8; 64], core::array::from_fn::<u8, 64, _>(|j| j as u8));
    for i in 1..=first.len() {
        let mut row = [i as u8; 64];
        for j in 1..=second.len() {
            row[j] = (previous[j - 1] + u8::from(!same(i, j))).min(previous[j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j) {
                row[j] = row[j].min(older[j - 2] + 1);
            }
        }
        (older, previous) = (previous, row);
    }
    Some(previous[second.len()])
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)?;
        self.suggestion.iter().try_for_each(|name| write!(f, "; did you mean `{name}`?"))
    }
}

impl core::error::Error for ParseError {}
