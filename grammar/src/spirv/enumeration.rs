//! The opcodes and the enumerants of a grammar, in the one shape that enums in any language need.

use super::{Isa, KindDetail, OPCODE_PREFIX};
use crate::sort;

/// The opcodes of a grammar, or the enumerants of one of its kinds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Enumeration<'a> {
    /// The name of the kind, or `Op`.
    pub name: &'a str,
    /// Whether its values are bits to combine.
    pub is_mask: bool,
    /// Every name, sorted by value. Aliases follow the name that they stand for.
    pub members: Vec<Member<'a>>,
}

/// A name of an instruction or an enumerant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member<'a> {
    /// As the grammar spells it. It can start with a digit.
    pub name: &'a str,
    /// The opcode or the value.
    pub value: u32,
    /// The position of its instruction or enumerant in the grammar's list.
    pub row: usize,
    /// 0 for the name itself, and 1 for its first alias.
    pub alias: usize,
}

impl<'a> Enumeration<'a> {
    fn new<N>(name: &'a str, is_mask: bool, rows: impl Iterator<Item = (u32, N)>) -> Self
    where
        N: Iterator<Item = &'a str>,
    {
        let members = rows.enumerate().flat_map(|(row, (value, names))| {
            names.enumerate().map(move |(alias, name)| Member { name, value, row, alias })
        });
        Self { name, is_mask, members: members.collect() }
    }

    /// `name` as an identifier inside this enumeration: `1D` of `Dim` is `Dim1D`.
    pub fn identifier(&self, name: &str) -> String {
        Self::identifier_in(self.name, name)
    }

    /// `name` as an identifier inside the enumeration called `owner`.
    #[doc(hidden)]
    pub fn identifier_in(owner: &str, name: &str) -> String {
        let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) { owner } else { "" };
        format!("{prefix}{name}")
    }

    /// The members sorted by name, for a binary search.
    pub fn by_name(&self) -> Vec<Member<'a>> {
        let mut members = self.members.clone();
        sort::by_key(&mut members, |member| member.name);
        members
    }
}

impl Isa {
    /// The opcodes.
    pub fn opcodes(&self) -> Enumeration<'_> {
        Enumeration::new(OPCODE_PREFIX, false, self.instructions.iter().map(|i| (i.detail.opcode, i.names())))
    }

    /// The kinds that are values or masks, in the grammar's order.
    pub fn enumerations(&self) -> impl Iterator<Item = Enumeration<'_>> {
        self.operand_kinds.iter().filter_map(super::OperandKind::enumeration)
    }
}

impl super::OperandKind {
    /// Its enumerants, if it is a value or a mask.
    pub fn enumeration(&self) -> Option<Enumeration<'_>> {
        let rows = self.enumerants()?.iter().map(|enumerant| (enumerant.value, enumerant.names()));
        Some(Enumeration::new(&self.name, matches!(self.detail, KindDetail::Mask { .. }), rows))
    }
}
