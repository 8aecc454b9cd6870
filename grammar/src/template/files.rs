//! Reads a user's template, and the files that it includes, imports or extends.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use tera::{Template, Tera};

use super::places::{self, Marker, Reference};
use super::presence::{self, Presence};
use crate::error::with_causes;
use crate::source::{Source, decode};
use crate::{Error, ErrorKind};

/// How many of the tags that led to a fault are named.
const CALLERS_SHOWN: usize = 5;

#[derive(Debug)]
struct File {
    path: PathBuf,
    text: String,
}

/// Parsed templates, and where each of their tags is.
#[derive(Debug)]
pub(super) struct Files {
    pub tera: Tera,
    pub presence: Presence,
    /// The name of the first, relative to `folder` as all names are.
    pub main: String,
    folder: PathBuf,
    files: Vec<File>,
    /// The index of a file, and a span in it.
    tags: Vec<(usize, Range<usize>)>,
}

impl Files {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut all = Self {
            tera: super::engine(),
            presence: Presence::default(),
            main: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            folder: path.parent().unwrap_or(path).to_owned(),
            files: Vec::new(),
            tags: Vec::new(),
        };
        places::register(&mut all.tera);
        presence::register(&mut all.tera);
        // Included files are added later, so that `add` sees only chains of imports, in which a cycle is an
        // error.
        let mut included = all.add(&all.main.clone(), path.to_owned(), &[])?;
        while let Some(reference) = included.pop() {
            included.extend(all.follow(&reference, &[])?);
        }
        let linked = all.tera.build_inheritance_chains();
        linked.map_err(|error| Error::new(ErrorKind::Template, path.display(), with_causes(&error)))?;
        Ok(all)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.files.iter().map(|file| &file.path)
    }

    /// Parses a file, and those that it imports or extends. Gives the files that these include.
    fn add(&mut self, name: &str, path: PathBuf, importers: &[&str]) -> Result<Vec<Reference>, Error> {
        let label = path.display().to_string();
        let text = decode(&label, &crate::input::read(&path)?)?.into_owned();
        let mut template = Template::new(name, None, &text)
            .map_err(|error| syntax_error(Source { name: &label, text: &text }, &with_causes(&error)))?;
        let (spans, references) = Marker::mark(&mut template, &text, self.tags.len(), &mut self.presence);
        self.tags.extend(spans.into_iter().map(|span| (self.files.len(), span)));
        self.files.push(File { path, text });
        self.tera.templates.insert(name.to_owned(), template);
        let (mut included, imported): (Vec<_>, Vec<_>) =
            references.into_iter().partition(|it| it.is_included);
        for reference in imported {
            included.extend(self.follow(&reference, &[importers, &[name]].concat())?);
        }
        Ok(included)
    }

    fn follow(&mut self, reference: &Reference, importers: &[&str]) -> Result<Vec<Reference>, Error> {
        let Reference { name, tag, is_included } = reference;
        let fault = |cause: &str| Err(self.error(&[*tag], format_args!("`{name}` {cause}")));
        if importers.contains(&&**name) {
            return fault("imports or extends itself, through this tag");
        }
        if self.tera.templates.contains_key(name) {
            return Ok(Vec::new());
        }
        // The name is checked first, so that errors reveal nothing about files outside the folder. Then links
        // are followed.
        let is_plain =
            Path::new(name).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        let path = self.folder.join(name);
        let leaves =
            |real: PathBuf| !self.folder.join(".").canonicalize().is_ok_and(|it| real.starts_with(it));
        if !is_plain || path.canonicalize().is_ok_and(leaves) {
            return fault("is not in the template's folder; name a file there or below, without `..`");
        }
        match path.is_file() {
            true => self.add(name, path, importers),
            false if *is_included => Ok(Vec::new()),
            false => fault("is no file in the template's folder"),
        }
    }

    /// An error at the last tag of `trail`. The earlier tags are the calls and includes that led there.
    pub fn error(&self, trail: &[usize], cause: impl Display) -> Error {
        let mut trail = trail.to_vec();
        trail.dedup();
        let mut places = trail.iter().rev().filter_map(|&tag| self.tags.get(tag)).map(|(file, span)| {
            let File { path, text } = &self.files[*file];
            (path.display().to_string(), text, span.clone())
        });
        let Some((name, text, span)) = places.next() else {
            return Error::new(ErrorKind::Template, self.files[0].path.display(), cause);
        };
        let error = Source { name: &name, text }.error(ErrorKind::Template, span, cause);
        places.take(CALLERS_SHOWN).fold(error, |error, (name, text, span)| {
            error.followed_by(format_args!(
                "reached from {}",
                Source { name: &name, text }.line_of(span.start)
            ))
        })
    }
}

/// Tera gives the place of a fault in syntax only inside its message: ` --> 3:14`, the line, and `= expected ...`.
fn syntax_error(source: Source<'_>, message: &str) -> Error {
    let located = || {
        let (line, column) = message.trim_start().strip_prefix("--> ")?.lines().next()?.split_once(':')?;
        let before = source.text.split_inclusive('\n').take(line.parse::<usize>().ok()?.checked_sub(1)?);
        let start: usize = before.map(str::len).sum();
        let within = source.text[start..].chars().take(column.parse::<usize>().ok()?.checked_sub(1)?);
        let offset = start + within.map(char::len_utf8).sum::<usize>();
        let cause = message.lines().last()?.trim_start().strip_prefix("= ")?;
        Some(source.error(ErrorKind::Template, offset..offset + 1, cause))
    };
    located().unwrap_or_else(|| Error::new(ErrorKind::Template, source.name, message))
}
