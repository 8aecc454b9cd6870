//! What `isakit-asm` needs to read and write modules, beyond the operands of each instruction.
//! It is not part of the stable API.

pub use super::expected::Expected;
pub use super::ids::{Context, Ids, Import};

/// How an instruction affects the reading of operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It has no such effect.
    None,
    /// It declares an integer type: result, width and signedness.
    IntegerType,
    /// It declares a float type: result, width and perhaps an encoding.
    FloatType,
    /// It imports an extended set: result and import string.
    Import,
    /// Its integer literals have the type of its first operand.
    Switch,
    /// A specialization constant can apply it.
    ConstantOperation,
}

/// The layout of a float: a sign bit, an exponent and a fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FloatFormat {
    /// The width of the exponent.
    pub exponent_bits: u8,
    /// The width of the fraction.
    pub fraction_bits: u8,
    /// Whether the format has no infinity. Then the only NaN has all exponent and fraction bits set.
    pub finite: bool,
}

impl FloatFormat {
    /// IEEE 754's 32-bit float.
    pub const SINGLE: Self = Self { exponent_bits: 8, fraction_bits: 23, finite: false };
    /// IEEE 754's 64-bit float.
    pub const DOUBLE: Self = Self { exponent_bits: 11, fraction_bits: 52, finite: false };

    /// Its width.
    #[inline]
    pub fn bits(self) -> u32 {
        1 + u32::from(self.exponent_bits) + u32::from(self.fraction_bits)
    }
}

/// A name that an instruction suggests for its result, or else for its first operand.
#[derive(Debug)]
pub struct NameRule {
    /// The instruction.
    pub opcode: u32,
    /// A pattern for its first operands. Each item is a number, the name of an enumerant, or `_` for any
    /// value.
    pub pattern: &'static [&'static str],
    /// The name, with `{1}` for the operand at that position.
    pub name: &'static str,
}

/// How modules are written as text.
#[derive(Debug)]
pub struct TextRules {
    /// The prefix of the import strings of sets whose instructions a reader may ignore.
    pub non_semantic_prefix: &'static str,
    /// The names of the tools that make modules, by the upper half of a header's generator word.
    pub generators: &'static [&'static str],
    /// The layouts of floats, by the name of their encoding or else by their width.
    pub floats: &'static [(&'static str, FloatFormat)],
    /// The rules for friendly names, sorted by opcode. The first rule that matches is used.
    pub friendly_names: &'static [NameRule],
}
