//! The sections of a program, and which one is being filled.

use std::collections::HashMap;

use isakit_hsaco::{Mergeable, SectionKind};

use super::State;
use super::symbols::Place;
use super::text::{Operands, Outcome, fault, unknown};

const MAX_BYTES: u64 = 1 << 30;

/// The flags that can also be written as words after `#`, as Solaris's assembler has them.
const FLAG_WORDS: &[(&str, char)] = &[("alloc", 'a'), ("write", 'w'), ("execinstr", 'x')];

pub(super) struct Section<'a> {
    pub name: &'a str,
    /// `None` for one that is not loaded, such as debug information. Its content is dropped.
    pub kind: Option<SectionKind>,
    pub alignment: u64,
    pub mergeable: Option<Mergeable>,
    pub size: u64,
    pub data: Vec<u8>,
}

/// What `.section` says after the name.
#[derive(Default)]
pub(super) struct Attributes {
    flags: String,
    is_zeroed: bool,
    mergeable: Option<Mergeable>,
}

pub(super) struct Sections<'a> {
    pub all: Vec<Section<'a>>,
    by_name: HashMap<&'a str, usize>,
    current: usize,
    previous: usize,
    stack: Vec<usize>,
    total: u64,
}

impl<'a> Sections<'a> {
    pub fn new() -> Self {
        let (all, by_name, stack) = Default::default();
        let mut sections = Self { all, by_name, current: 0, previous: 0, stack, total: 0 };
        sections.switch(".text", Attributes::default());
        sections
    }

    pub fn current(&mut self) -> &mut Section<'a> {
        &mut self.all[self.current]
    }

    /// Makes a section the current one. A new one without flags takes its kind from its name.
    pub fn switch(&mut self, name: &'a str, attributes: Attributes) {
        let next = self.all.len();
        let index = *self.by_name.entry(name).or_insert(next);
        self.previous = std::mem::replace(&mut self.current, index);
        if index < next {
            return;
        }
        let family = name.split('.').nth(1).filter(|_| name.starts_with('.'));
        let Attributes { flags, is_zeroed, mergeable } = attributes;
        let kind = match family {
            Some("text") => Some(SectionKind::Code),
            Some("bss") => Some(SectionKind::Zeroed),
            Some("data" | "init_array" | "fini_array") => Some(SectionKind::Data),
            _ if is_zeroed && flags.contains('a') => Some(SectionKind::Zeroed),
            _ if flags.contains('x') => Some(SectionKind::Code),
            _ if flags.contains('w') => Some(SectionKind::Data),
            _ if flags.contains('a') => Some(SectionKind::ReadOnly),
            Some("rodata") => Some(SectionKind::ReadOnly),
            _ => None,
        };
        let alignment = if kind == Some(SectionKind::Code) { 4 } else { 1 };
        self.all.push(Section { name, kind, alignment, mergeable, size: 0, data: Vec::new() });
    }

    /// The start of the section called `name`. That is the value of a section's name in an expression.
    pub fn start_of(&self, name: &str) -> Option<Place> {
        let section = *name.starts_with('.').then(|| self.by_name.get(name))??;
        Some(Place { section, offset: 0 })
    }

    pub fn push(&mut self) {
        self.stack.push(self.current);
    }

    pub fn pop(&mut self) -> Option<()> {
        self.current = self.stack.pop()?;
        Some(())
    }

    pub fn swap(&mut self) {
        std::mem::swap(&mut self.current, &mut self.previous);
    }
}

impl<'a> State<'a> {
    pub(super) fn here(&self) -> Place {
        Place { section: self.sections.current, offset: self.sections.all[self.sections.current].size }
    }

    #[inline]
    pub(super) fn emit(&mut self, bytes: &[u8], at: &'a str) -> Outcome<'a> {
        self.repeat(bytes, 1, at)
    }

    /// Adds `count` copies of `pattern` to the current section.
    pub(super) fn repeat(&mut self, pattern: &[u8], count: u64, at: &'a str) -> Outcome<'a> {
        let size = count.saturating_mul(pattern.len() as u64);
        if size > MAX_BYTES - self.sections.total {
            self.stopped = true;
            return Err(fault(at, "the program is larger than the limit of 1 GiB"));
        }
        self.sections.total += size;
        let section = self.sections.current();
        section.size += size;
        match section.kind {
            Some(SectionKind::Zeroed) if pattern.iter().any(|&byte| byte != 0) => {
                return Err(fault(at, format!("{} can hold only zeros", section.name)));
            }
            None | Some(SectionKind::Zeroed) => {}
            Some(_) if count == 1 => section.data.extend_from_slice(pattern),
            Some(_) => section.data.extend(pattern.repeat(count as usize)),
        }
        Ok(())
    }

    /// `.section NAME[, "FLAGS"[, @TYPE[, ENTRY_SIZE][, ...]]]`, or with `#FLAG, ...` for the flags.
    pub(super) fn section(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let name = match operands.rest.find([',', ' ', '\t', '"']).unwrap_or(operands.rest.len()) {
            0 => operands.name()?,
            length => operands.advance(length),
        };
        let mut attributes = Attributes::default();
        let mut has_more = operands.comma();
        while has_more && operands.rest.starts_with('#') {
            operands.advance(1);
            let word = operands.name()?;
            let flag = FLAG_WORDS.iter().find(|(known, _)| *known == word);
            let words = FLAG_WORDS.iter().map(|(known, _)| known);
            attributes.flags.push(flag.ok_or_else(|| unknown(word, "a flag of a section", words))?.1);
            has_more = operands.comma();
        }
        if has_more {
            if attributes.flags.is_empty() {
                attributes.flags = operands.quoted()?.to_owned();
                has_more = operands.comma();
            }
            attributes.is_zeroed = has_more && operands.until_comma().contains("nobits");
            if attributes.flags.contains('M') {
                if !operands.comma() {
                    return Err(operands.expected("a type and the size of an entry, for the flag M"));
                }
                let entries =
                    if attributes.flags.contains('S') { Mergeable::Strings } else { Mergeable::Constants };
                attributes.mergeable = Some(entries(self.number(operands, 1..=MAX_BYTES as i64)? as u64));
            }
            // The rest is about groups, which are not kept.
            operands.skip_all();
        }
        self.sections.switch(name, attributes);
        Ok(())
    }
}
