//! Sections and symbols, as both the reader and the writer see them.

use std::borrow::Cow;

use crate::{Error, MAX_SIZE};

/// What a section holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SectionKind {
    /// Constants, among them the kernel descriptors.
    ReadOnly,
    /// Instructions.
    Code,
    /// Variables with initial values.
    Data,
    /// Variables that start as zero, and take no room in the file.
    Zeroed,
}

/// The kind of entries in a section where a linker may merge equal entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mergeable {
    /// Constants of this many bytes each.
    Constants(u64),
    /// Strings that end in a zero, with characters of this many bytes.
    Strings(u64),
}

/// A section of code or data that is loaded into device memory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Its name, such as `.text`.
    pub name: Cow<'a, str>,
    /// What it holds.
    pub kind: SectionKind,
    /// Where it starts in the image.
    pub address: u64,
    /// Its size in the image, which is that of `data` unless it is [`SectionKind::Zeroed`].
    pub size: u64,
    /// What its address must be a multiple of.
    pub alignment: u64,
    /// Whether a linker may merge its entries. Writing a loadable file does not.
    pub mergeable: Option<Mergeable>,
    /// Its bytes, before relocation.
    pub data: Cow<'a, [u8]>,
}

impl<'a> Section<'a> {
    /// A section at address 0, aligned to four bytes.
    pub fn new(name: impl Into<Cow<'a, str>>, kind: SectionKind, data: impl Into<Cow<'a, [u8]>>) -> Self {
        let data = data.into();
        Self {
            name: name.into(),
            kind,
            address: 0,
            size: data.len() as u64,
            alignment: 4,
            mergeable: None,
            data,
        }
    }

    /// The `size` bytes at an address of the image, if they are all in this section's data.
    pub fn bytes_at(&self, address: u64, size: usize) -> Option<&[u8]> {
        self.data.get(usize::try_from(address.checked_sub(self.address)?).ok()?..)?.get(..size)
    }

    /// Gives it the first aligned address at or after `end`, and moves `end` past it.
    pub(crate) fn place(&self, end: &mut u64) -> Result<u64, Error> {
        let address = end.checked_next_multiple_of(self.alignment.max(1));
        let new_end = address.and_then(|address| address.checked_add(self.size));
        *end = new_end.filter(|&end| end <= MAX_SIZE).ok_or(Error::TooLarge("the loaded image"))?;
        Ok(*end - self.size)
    }
}

/// What a symbol names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A kernel or a function.
    Function,
    /// Data, such as a variable or a kernel descriptor.
    Object,
    /// A place with no stated type.
    Label,
    /// The start of a section.
    Section,
    /// A number, which loading does not change.
    Constant,
    /// Something that another file must define.
    Undefined,
}

/// Whether other files can refer to a symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// Only this file can refer to it.
    Local,
    /// Other files can refer to it.
    Global,
    /// Other files can refer to it, and may replace it. If it stays undefined, its value is 0.
    Weak,
}

/// Whether the runtime can see a global symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// The runtime can see it.
    Default,
    /// The runtime cannot see it.
    Hidden,
    /// The runtime can see it, and no other definition can take its place.
    Protected,
}

/// A named address or number.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its name, as mangled.
    pub name: Cow<'a, str>,
    /// What it names.
    pub kind: SymbolKind,
    /// The index of the section that it is in.
    pub section: Option<usize>,
    /// Its address in the image, or a constant's value.
    pub address: u64,
    /// Its size in bytes, or 0 if not stated.
    pub size: u64,
    /// Whether other files can refer to it.
    pub binding: Binding,
    /// Whether the runtime can see it.
    pub visibility: Visibility,
}

impl<'a> Symbol<'a> {
    /// A global symbol with no size.
    pub fn new(
        name: impl Into<Cow<'a, str>>,
        kind: SymbolKind,
        section: Option<usize>,
        address: u64,
    ) -> Self {
        let (binding, visibility) = (Binding::Global, Visibility::Default);
        Self { name: name.into(), kind, section, address, size: 0, binding, visibility }
    }

    /// Its value in an image that is loaded at `base`.
    pub(crate) fn value(&self, base: u64) -> Result<u64, Error> {
        match self.kind {
            SymbolKind::Undefined if self.binding == Binding::Weak => Ok(0),
            SymbolKind::Undefined => Err(Error::UndefinedSymbol(self.name.to_string())),
            SymbolKind::Constant => Ok(self.address),
            _ => Ok(base.wrapping_add(self.address)),
        }
    }
}
