//! Operands, their kinds, and the enumerants of those.

use core::fmt;

use super::Availability;
use super::rows::{NameIndex, find_name};

/// An operand of an instruction, or a parameter of an enumerant.
#[derive(Clone, Copy)]
pub struct Operand {
    pub(super) kind: &'static OperandKind,
    pub(super) name: &'static str,
    pub(super) quantifier: Quantifier,
}

impl Operand {
    /// What it can be.
    #[inline]
    pub fn kind(&self) -> &'static OperandKind {
        self.kind
    }

    /// Khronos's name for it, which can be empty.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How often it occurs.
    #[inline]
    pub fn quantifier(&self) -> Quantifier {
        self.quantifier
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?}", self.quantifier, self.kind.name, self.name)
    }
}

/// Such as `operand Width (LiteralInteger)`.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            "" => write!(f, "{} operand", self.kind.name),
            name => write!(f, "operand {name} ({})", self.kind.name),
        }
    }
}

/// How often an operand occurs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantifier {
    /// Once.
    One,
    /// Once or not at all.
    Optional,
    /// Any number of times.
    Repeated,
}

/// How the words of an operand are read.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Category {
    /// The id of the type of the instruction's result.
    ResultType,
    /// The id of the instruction's result.
    Result,
    /// The id of another instruction's result.
    Reference,
    /// An unsigned word.
    Integer,
    /// A 32-bit float.
    Float,
    /// UTF-8 text, ended and padded by zeros.
    String,
    /// A number of the instruction's result type.
    Typed,
    /// An instruction of the set that the operand before it names. Its operands follow.
    ExtendedInstruction,
    /// A core instruction. Its operands follow, without its result type and result.
    Opcode,
    /// These operands in a row.
    Composite(&'static [Operand]),
    /// One of the kind's enumerants, followed by its parameters.
    Value,
    /// Any of the kind's bits, followed by the parameters of each from the lowest bit up.
    Mask,
}

/// A set of values that an operand can take.
pub struct OperandKind {
    pub(super) name: &'static str,
    pub(super) category: Category,
    pub(super) enumerants: &'static [Enumerant],
    pub(super) by_name: &'static [NameIndex],
}

/// Prints only the name. Otherwise an operand or a fault that holds a kind would show every enumerant.
impl fmt::Debug for OperandKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl OperandKind {
    /// Such as `StorageClass`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How its words are read.
    #[inline]
    pub fn category(&self) -> Category {
        self.category
    }

    /// Its enumerants, one for each value, sorted by value.
    pub fn enumerants(&self) -> &'static [Enumerant] {
        self.enumerants
    }

    /// The enumerant with this value.
    #[inline]
    pub fn enumerant(&self, value: u32) -> Option<&'static Enumerant> {
        let all = self.enumerants;
        // The common values of most kinds count up from 0.
        let direct = all.get(value as usize).filter(|enumerant| enumerant.value == value);
        direct.or_else(|| all.get(all.binary_search_by_key(&value, Enumerant::value).ok()?))
    }

    /// The enumerant with this name or alias.
    pub fn enumerant_named(&self, name: &str) -> Option<&'static Enumerant> {
        find_name(self.enumerants, self.by_name, name, |enumerant| (enumerant.name, enumerant.aliases))
    }

    /// Each set bit of `mask` from the lowest up, as its enumerant or, if it has none, as `Err` with the bit.
    pub fn bits(&self, mask: u32) -> impl DoubleEndedIterator<Item = Result<&'static Enumerant, u32>> {
        let bits = (mask.trailing_zeros()..u32::BITS - mask.leading_zeros()).map(|shift| 1 << shift);
        bits.filter(move |bit| mask & bit != 0).map(|bit| self.enumerant(bit).ok_or(bit))
    }

    /// The value of a name or an alias. For a mask, `text` may be several names joined by `|`.
    pub fn parse(&self, text: &str) -> Option<u32> {
        let value = |name| self.enumerant_named(name).map(Enumerant::value);
        match self.category {
            Category::Mask => text.split('|').try_fold(0, |mask, name| Some(mask | value(name)?)),
            _ => value(text),
        }
    }
}

/// A named value or bit.
#[derive(Debug)]
pub struct Enumerant {
    pub(super) value: u32,
    pub(super) name: &'static str,
    pub(super) aliases: &'static [&'static str],
    pub(super) parameters: &'static [Operand],
    pub(super) availability: Availability,
}

impl Enumerant {
    /// Its value.
    #[inline]
    pub fn value(&self) -> u32 {
        self.value
    }

    /// Its name, which can start with a digit.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its other names.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// The operands that follow it.
    #[inline]
    pub fn parameters(&self) -> &'static [Operand] {
        self.parameters
    }

    /// When a module may use it.
    pub fn availability(&self) -> &Availability {
        &self.availability
    }
}
