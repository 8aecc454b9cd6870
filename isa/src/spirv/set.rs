//! Instruction sets and their instructions.

use super::rows::{Import, NameIndex, find_name};
use super::text::Role;
use super::{Availability, Category, Operand, OperandKind};

/// The core instructions, or an extended set.
pub struct InstructionSet {
    pub(super) name: &'static str,
    pub(super) version: Option<u32>,
    pub(super) revision: u32,
    pub(super) import: Import,
    pub(super) numbered: bool,
    pub(super) instructions: &'static [Instruction],
    pub(super) by_opcode: &'static [u16],
    pub(super) by_name: &'static [NameIndex],
    pub(super) operand_kinds: &'static [&'static OperandKind],
}

/// Prints only the name. Otherwise an operand that holds a set would show every instruction.
impl core::fmt::Debug for InstructionSet {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name)
    }
}

impl InstructionSet {
    /// The name of its grammar, such as `spirv` or `glsl_std_450`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The version of an extended set that has one. The core's is [`VERSION`](super::VERSION).
    pub fn version(&self) -> Option<u32> {
        self.version
    }

    /// The revision of its grammar.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// The string by which a module imports it. If the string ends in a version, this is the part before
    /// that.
    pub fn import(&self) -> Option<&'static str> {
        match self.import {
            Import::Exact(text) | Import::Prefix(text) => Some(text),
            Import::None => None,
        }
    }

    /// Whether importing this string selects this set. If the set's import string is not known, any string
    /// with the same letters and digits as its name matches, ignoring case.
    pub fn is_imported_by(&self, import: &str) -> bool {
        match self.import {
            Import::Exact(text) => import == text,
            Import::Prefix(text) => import.starts_with(text),
            Import::None => letters(import).eq(letters(self.name)),
        }
    }

    /// Whether a disassembly gives its instructions by number.
    #[doc(hidden)]
    pub fn is_numbered(&self) -> bool {
        self.numbered
    }

    /// Its instructions, one for each opcode, sorted by opcode.
    pub fn instructions(&self) -> &'static [Instruction] {
        self.instructions
    }

    /// The instruction with this opcode.
    #[inline]
    pub fn instruction(&self, opcode: u32) -> Option<&'static Instruction> {
        let all = self.instructions;
        match self.by_opcode.get(opcode as usize) {
            Some(&row) => all.get(usize::from(row)),
            None => all.get(all.binary_search_by_key(&opcode, Instruction::opcode).ok()?),
        }
    }

    /// The instruction with this name or alias, such as `OpIAdd`.
    pub fn instruction_named(&self, name: &str) -> Option<&'static Instruction> {
        find_name(self.instructions, self.by_name, name, |instruction| {
            (instruction.name, instruction.aliases)
        })
    }

    /// The kinds that the set itself declares.
    pub fn operand_kinds(&self) -> &'static [&'static OperandKind] {
        self.operand_kinds
    }
}

fn letters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// An instruction of a set.
#[derive(Debug)]
pub struct Instruction {
    pub(super) opcode: u32,
    pub(super) name: &'static str,
    pub(super) aliases: &'static [&'static str],
    pub(super) class: &'static str,
    pub(super) operands: &'static [Operand],
    pub(super) availability: Availability,
    pub(super) role: Role,
}

impl Instruction {
    /// Its number within the set.
    #[inline]
    pub fn opcode(&self) -> u32 {
        self.opcode
    }

    /// Such as `OpIAdd`.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its other names.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// Khronos's printing class, such as `Arithmetic`. It is empty in an extended set.
    pub fn class(&self) -> &'static str {
        self.class
    }

    /// Its operands, in the order of their words.
    #[inline]
    pub fn operands(&self) -> &'static [Operand] {
        self.operands
    }

    /// When a module may use it.
    pub fn availability(&self) -> &Availability {
        &self.availability
    }

    /// Whether one of its operands is a result id.
    pub fn has_result(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand.kind.category, Category::Result))
    }

    /// Whether one of its operands is the type of a result.
    pub fn has_result_type(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand.kind.category, Category::ResultType))
    }

    /// How it affects the reading of operands.
    #[doc(hidden)]
    #[inline]
    pub fn role(&self) -> Role {
        self.role
    }
}
