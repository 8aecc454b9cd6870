//! The constructors that generated tables call. They are not part of the stable API.

use core::fmt;

use super::text::Role;
use super::{
    Availability, Category, Enumerant, Instruction, InstructionSet, Operand, OperandKind, Quantifier,
    SpirvVersion,
};

type Names = &'static [&'static str];

/// Identifies a name by the position of its row and its index there: 0 for the row's own name, 1 for the
/// first alias, and so on.
pub type NameIndex = (u16, u16);

/// The string by which a module imports a set.
#[derive(Debug, Clone, Copy)]
pub enum Import {
    /// There is none, or it is not known.
    None,
    /// This string.
    Exact(&'static str),
    /// This string with anything after it.
    Prefix(&'static str),
}

/// Available in every version, whatever a module declares.
pub const ALWAYS: Availability = since(1, 0);
/// Available only through an extension.
pub const NEVER: Availability = Availability { since: None, ..ALWAYS };

/// Available in this version and later ones.
pub const fn since(major: u8, minor: u8) -> Availability {
    let since = Some(SpirvVersion::new(major, minor));
    Availability { since, until: None, capabilities: &[], extensions: &[], provisional: false }
}

#[doc(hidden)]
impl Availability {
    pub const fn up_to(self, major: u8, minor: u8) -> Self {
        Self { until: Some(SpirvVersion::new(major, minor)), ..self }
    }

    pub const fn with(self, capabilities: &'static [u32]) -> Self {
        Self { capabilities, ..self }
    }

    pub const fn by(self, extensions: Names) -> Self {
        Self { extensions, ..self }
    }

    pub const fn provisionally(self) -> Self {
        Self { provisional: true, ..self }
    }
}

/// An operand that occurs once.
pub const fn one(kind: &'static OperandKind, name: &'static str) -> Operand {
    Operand { kind, name, quantifier: Quantifier::One }
}

/// An operand that can be left out.
pub const fn optional(kind: &'static OperandKind, name: &'static str) -> Operand {
    Operand { kind, name, quantifier: Quantifier::Optional }
}

/// An operand that occurs any number of times.
pub const fn repeated(kind: &'static OperandKind, name: &'static str) -> Operand {
    Operand { kind, name, quantifier: Quantifier::Repeated }
}

/// A row of a kind.
pub const fn enumerant(
    value: u32,
    name: &'static str,
    aliases: Names,
    parameters: &'static [Operand],
    availability: Availability,
) -> Enumerant {
    Enumerant { value, name, aliases, parameters, availability }
}

/// A kind. `by_name` is sorted by the names that it stands for.
pub const fn kind(
    name: &'static str,
    category: Category,
    enumerants: &'static [Enumerant],
    by_name: &'static [NameIndex],
) -> OperandKind {
    OperandKind { name, category, enumerants, by_name }
}

/// A row of a set.
pub const fn instruction(
    opcode: u32,
    name: &'static str,
    aliases: Names,
    class: &'static str,
    operands: &'static [Operand],
    availability: Availability,
) -> Instruction {
    Instruction { opcode, name, aliases, class, operands, availability, role: Role::None }
}

#[doc(hidden)]
impl Instruction {
    pub const fn acting_as(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

/// An instruction set with no import string. `by_name` is sorted by the names that it stands for.
pub const fn set(
    name: &'static str,
    revision: u32,
    instructions: &'static [Instruction],
    by_opcode: &'static [u16],
    by_name: &'static [NameIndex],
    operand_kinds: &'static [&'static OperandKind],
) -> InstructionSet {
    let (version, import, numbered) = (None, Import::None, false);
    InstructionSet {
        name,
        version,
        revision,
        import,
        numbered,
        instructions,
        by_opcode,
        by_name,
        operand_kinds,
    }
}

#[doc(hidden)]
impl InstructionSet {
    pub const fn extended(self, version: Option<u32>, import: Import, numbered: bool) -> Self {
        Self { version, import, numbered, ..self }
    }
}

/// The row of each opcode below `N`, or `u16::MAX`.
pub const fn by_opcode<const N: usize>(instructions: &[Instruction]) -> [u16; N] {
    let mut rows = [u16::MAX; N];
    let mut row = 0;
    while row < instructions.len() && (instructions[row].opcode as usize) < N {
        rows[instructions[row].opcode as usize] = row as u16;
        row += 1;
    }
    rows
}

pub(super) fn find_name<T>(
    rows: &'static [T],
    index: &[NameIndex],
    name: &str,
    names: impl Fn(&T) -> (&'static str, Names),
) -> Option<&'static T> {
    let found = index.binary_search_by(|&(row, alias)| {
        let (own, aliases) = names(&rows[usize::from(row)]);
        alias.checked_sub(1).map_or(own, |alias| aliases[usize::from(alias)]).cmp(name)
    });
    rows.get(usize::from(index[found.ok()?].0))
}

/// Writes a name, or `Type(7)` for a value without one.
pub fn debug_value(
    name: Option<&str>,
    type_name: &str,
    value: u32,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    match name {
        Some(name) => f.write_str(name),
        None => write!(f, "{type_name}({value})"),
    }
}

/// Writes `Volatile|Aligned`, with a number for each bit that has no name.
pub fn debug_mask(kind: &OperandKind, mask: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if mask == 0 {
        return debug_value(kind.enumerant(0).map(Enumerant::name), kind.name, 0, f);
    }
    for (index, bit) in kind.bits(mask).enumerate() {
        f.write_str(if index == 0 { "" } else { "|" })?;
        match bit {
            Ok(enumerant) => f.write_str(enumerant.name)?,
            Err(bit) => write!(f, "{bit:#x}")?,
        }
    }
    Ok(())
}
