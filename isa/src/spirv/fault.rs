//! What can be wrong with a module, and what in it can be unknown.

use core::fmt;

use super::{Instruction, MAGIC_NUMBER, Module, Operand, OperandKind, SpirvVersion};

/// A fault in a module, with its place.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub struct ReadError {
    pub(super) offset: usize,
    /// The instruction that has the fault, and the position of its first word.
    pub(super) instruction: Option<(&'static Instruction, usize)>,
    pub(super) fault: Fault,
}

impl ReadError {
    /// The position in the module of the word at fault.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What is wrong.
    pub fn fault(&self) -> Fault {
        self.fault
    }

    /// The fault with the name of its instruction, but without the offset.
    pub fn cause(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.instruction {
            Some((info, start)) if start == self.offset => write!(f, "{}: {}", info.name(), self.fault),
            Some((info, start)) => write!(f, "{} at word {start}: {}", info.name(), self.fault),
            None => write!(f, "{}", self.fault),
        })
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "word {}: {}", self.offset, self.cause())
    }
}

/// What makes a module unreadable.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The words are not SPIR-V.
    #[error("a SPIR-V module starts with {:#010x}", MAGIC_NUMBER)]
    NoMagicNumber,
    /// The module is in the other byte order, so every word needs [`u32::swap_bytes`].
    #[error("the module's words are not in the host's byte order")]
    OtherByteOrder,
    /// The header is cut short.
    #[error("the module ends inside its header of {} words", Module::HEADER_WORDS)]
    ShortHeader,
    /// The grammar does not describe the module's version.
    #[error("{word:#010x} is not a version from 1.0 to {newest}")]
    Version {
        /// The second word of the module.
        word: u32,
        /// The newest version of the grammar.
        newest: SpirvVersion,
    },
    /// An instruction has a word count of 0.
    #[error("the instruction has a word count of 0")]
    NoWords,
    /// The module ends inside an instruction.
    #[error("the instruction has {count} words, but the module ends after {left}")]
    PastTheEnd {
        /// The instruction's word count.
        count: usize,
        /// How many words are left in the module.
        left: usize,
    },
    /// An instruction has words left over after its last operand.
    #[error("has {count} words, but its operands end after {used}")]
    SurplusWords {
        /// The instruction's word count.
        count: usize,
        /// How many of those words the grammar explains.
        used: usize,
    },
    /// An instruction lacks this operand.
    #[error("ends before its {0}")]
    MissingOperand(&'static Operand),
    /// An instruction lacks some words of this operand.
    #[error("ends inside its {0}")]
    ShortOperand(&'static Operand),
    /// This operand is an id, and is 0.
    #[error("its {0} is 0, which is not an id")]
    ZeroId(&'static Operand),
    /// Two instructions have the same result.
    #[error("its result id is already defined")]
    Redefined,
    /// The [`IdTable`](super::IdTable) has no item for this id.
    #[error("the table of ids has no room for its result id {0}")]
    NoRoom(u32),
    /// A constant's width is unknown, because its result type is not a number type.
    #[error("its result type is not an integer or float type declared before it")]
    UntypedLiteral,
    /// The width of a switch's cases is unknown, because its selector is not an integer.
    #[error("its selector is not an integer defined before it")]
    UntypedSelector,
    /// An extended instruction's set operand is not the id of an import.
    #[error("its set is not an extended instruction set imported before it")]
    NotImported,
    /// A specialization constant names an instruction that is not allowed there.
    #[error("a specialization constant cannot apply {}", .0.name())]
    NotConstant(&'static Instruction),
    /// Enumerants are parameters of one another, more deeply than in any of Khronos's grammars.
    #[error("its operands are nested too deeply")]
    TooDeep,
}

/// Why the grammar does not explain the rest of an instruction. The module may well be valid.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Unknown {
    /// The core has no such opcode.
    Opcode(u32),
    /// The kind has no such value.
    Enumerant(&'static OperandKind, u32),
    /// The mask has no such bit.
    Bit(&'static OperandKind, u32),
    /// The set has no instruction of this number, or is itself unknown.
    ExtendedInstruction(u32),
    /// The operand depends on an id that an unknown instruction may have defined.
    Definition,
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opcode(opcode) => write!(f, "the opcode {opcode} is unknown"),
            Self::Enumerant(kind, value) => write!(f, "the {} {value} is unknown", kind.name()),
            Self::Bit(kind, bit) => write!(f, "the {} bit {bit:#x} is unknown", kind.name()),
            Self::ExtendedInstruction(number) => write!(f, "the extended instruction {number} is unknown"),
            Self::Definition => f.write_str("the operand depends on an unknown instruction"),
        }
    }
}
