//! Keeps every text that is read, so that a slice of one can be traced to its file and line.

use std::collections::{BTreeMap, HashMap};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use typed_arena::Arena;

use super::text::{Fault, Outcome, blank_block_comments, fault};
use crate::amd::Diagnostic;

enum Origin<'a> {
    File(&'a str),
    /// The text is the expansion of the macro or loop at this place in the source.
    Expansion(&'a str),
}

pub(super) struct Sources<'a> {
    arena: &'a Arena<String>,
    texts: Vec<(&'a str, Origin<'a>)>,
}

impl<'a> Sources<'a> {
    pub fn new(arena: &'a Arena<String>) -> Self {
        Self { arena, texts: Vec::new() }
    }

    pub fn keep(&self, text: String) -> &'a str {
        self.arena.alloc(text)
    }

    /// Adds a file, and gives its text without block comments.
    pub fn add_file(&mut self, name: &'a str, text: &'a str) -> Outcome<'a, &'a str> {
        self.texts.push((text, Origin::File(name)));
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            return Err(fault(
                &text[at..at],
                "this is not text; it may be a binary file, or UTF-16 without a byte order mark",
            ));
        }
        match blank_block_comments(text).map_err(|at| fault(&text[at..at + 2], "this comment never ends"))? {
            std::borrow::Cow::Borrowed(text) => Ok(text),
            std::borrow::Cow::Owned(blanked) => {
                let blanked = self.keep(blanked);
                self.texts.push((blanked, Origin::File(name)));
                Ok(blanked)
            }
        }
    }

    pub fn add_expansion(&mut self, used_at: &'a str, text: String) -> &'a str {
        let text = self.keep(text);
        self.texts.push((text, Origin::Expansion(used_at)));
        text
    }

    /// The text that `piece` is a part of, and its offset there.
    fn find(&self, piece: &str) -> (&'a str, usize, &Origin<'a>) {
        let found = self.texts.iter().find_map(|(text, origin)| {
            let offset = piece.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
            (offset + piece.len() <= text.len()).then_some((*text, offset, origin))
        });
        found.unwrap_or((self.texts[0].0, 0, &self.texts[0].1))
    }

    /// The file and line of each of many slices. Calling [`diagnose`](Self::diagnose) for each would be too
    /// slow.
    pub fn lines(&self, pieces: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
        let start = |text: &str| text.as_ptr().addr();
        let texts = self.texts.iter().filter(|(text, _)| !text.is_empty());
        let texts = BTreeMap::from_iter(texts.map(|(text, origin)| (start(text), (*text, origin))));
        let mut line_ends = HashMap::new();
        let mut line = |mut piece: &'a str| loop {
            match *texts.range(..=start(piece)).next_back()?.1 {
                (_, Origin::Expansion(used_at)) => piece = used_at,
                (text, Origin::File(name)) => {
                    let ends = || Vec::from_iter(memchr::memchr_iter(b'\n', text.as_bytes()));
                    let ends = line_ends.entry(start(text)).or_insert_with(ends);
                    return Some((*name, 1 + ends.partition_point(|&end| end < start(piece) - start(text))));
                }
            }
        };
        pieces.map(|piece| line(piece).unwrap_or_default()).collect()
    }

    pub fn diagnose(&self, Fault { at, mut cause }: Fault<'a>) -> Diagnostic {
        let (shown, start, origin) = self.find(at);
        if let Origin::Expansion(used_at) = origin {
            cause += &format!(" (in the expansion of `{used_at}`)");
        }
        let mut place = (shown, start, origin);
        let (before, file) = loop {
            match place {
                (text, offset, Origin::File(name)) => break (&text[..offset], (*name).to_owned()),
                (_, _, Origin::Expansion(used_at)) => place = self.find(used_at),
            }
        };
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();

        let first = shown[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let last = shown[start..].find(['\n', '\r']).map_or(shown.len(), |length| start + length);
        let span = start - first..(start + at.len()).min(last) - first;
        let snippet = Snippet::source(&shown[first..last]).line_start(line);
        let group =
            Group::with_level(Level::ERROR).element(snippet.annotation(AnnotationKind::Primary.span(span)));
        Diagnostic { file, line, column, cause, snippet: Renderer::plain().render(&[group]) }
    }
}
