//! The operations of the IR, and the kinds of values that they give.

use isakit_emu_numeric::{Format, Rounding};

use crate::Register;

/// What a value holds, in each lane or once for the wave. Wider and narrower types are made of words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value: the operation is there for its effect.
    Nothing,
    /// True or false. One that differs from lane to lane is a mask.
    Bit,
    /// 32 bits: an integer, an `f32`, or something smaller in its low bits.
    Word,
    /// An `f64`.
    Double,
}

/// An operation. Where a variant holds an index, the rest of its description is in one of the function's
/// lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    /// The same bits in every lane.
    Constant(u64),
    /// A constant word for each lane, from [`Function::tables`](crate::Function::tables).
    Table(u32),
    /// A word that the caller of an atomic's [`Update`](crate::Update) gives.
    Parameter(u8),
    /// The value that a register has in the wave.
    Get(Register),
    /// Gives a register a value, in all lanes.
    Set(Register),

    /// An operation on two words. `And`, `Or` and `Xor` also take two bits or two doubles.
    Integer(IntegerOp),
    /// The number of one bits.
    CountOnes,
    /// The number of zero bits above the highest one.
    LeadingZeros,
    /// Compares two words.
    Compare(Comparison),
    /// `a ? b : c`, of words.
    Select,
    /// Floating-point arithmetic, which keeps denormals.
    Float(FloatOp, Precision, Rounding),
    /// A double from its low word and its high word.
    Join,
    /// The low word of a double.
    Low,
    /// The high word of a double.
    High,

    /// A mask from two uniform words: those of lanes 0 to 31, and of lanes 32 to 63.
    Mask,
    /// The bits of a mask in one half of the wave, as a uniform word.
    Ballot(u8),
    /// The value of `a` in the lane `b`. The lane's number wraps around the wave.
    Shuffle,

    /// Reaches memory, as an entry of [`Function::accesses`](crate::Function::accesses) says.
    Access(u32),
    /// Calls a helper, as an entry of [`Function::calls`](crate::Function::calls) says.
    Call(u32),
    /// One of the values that an access or a call gives.
    Result(u8),

    /// An instruction begins, as an entry of [`Function::starts`](crate::Function::starts) says.
    Start(u32),
    /// If the uniform `a` holds, leaves by an entry of [`Function::exits`](crate::Function::exits).
    Exit(u32),
    /// Reports a value to the profile, for an entry of [`Function::sites`](crate::Function::sites).
    Watch(u32),
    /// Writes the mask `a` to the journal, as the active lanes of the block that starts at this entry of
    /// [`Function::starts`](crate::Function::starts).
    Note(u32),
    /// A speculation: the code that follows is only right if `a` holds in the lanes of `b`. If it does not,
    /// the wave exits by the last checkpoint.
    Assume,
    /// The exit to take when an assumption, or the guess about an access, turns out wrong. Everything from
    /// here to the next checkpoint is tested before any of it has an effect.
    Checkpoint(u32),
}

/// An operation on two integers. Arithmetic wraps, and a shift by 32 or more moves every bit out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum IntegerOp {
    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinUnsigned,
    MinSigned,
    MaxUnsigned,
    MaxSigned,
}

impl IntegerOp {
    /// Whether its arguments can change places.
    pub fn commutes(self) -> bool {
        !matches!(self, Self::Sub | Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned)
    }
}

/// How `a` relates to `b`, as integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub enum Comparison {
    Equal,
    NotEqual,
    LessUnsigned,
    AtMostUnsigned,
    LessSigned,
    AtMostSigned,
}

impl Comparison {
    /// Its negation with the arguments swapped: that holds for `b` and `a` exactly when this does not for `a`
    /// and `b`.
    pub fn opposite(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::LessUnsigned => Self::AtMostUnsigned,
            Self::AtMostUnsigned => Self::LessUnsigned,
            Self::LessSigned => Self::AtMostSigned,
            Self::AtMostSigned => Self::LessSigned,
        }
    }
}

/// The two formats that have arithmetic in the IR. Smaller ones are widened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`, in a word.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// Its format.
    pub fn format(self) -> Format {
        if self == Self::Single { Format::F32 } else { Format::F64 }
    }

    /// The kind of its values.
    pub fn kind(self) -> Kind {
        if self == Self::Single { Kind::Word } else { Kind::Double }
    }

    /// The other precision.
    pub fn other(self) -> Self {
        if self == Self::Single { Self::Double } else { Self::Single }
    }
}

/// A floating-point operation. Its NaN result is its first NaN argument, quieted, or else the negative
/// quiet NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FloatOp {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// `a * b + c`, rounded once. The NaN of an invalid product takes precedence over a NaN in `c`.
    Fma,
    /// The same, but it may give either NaN for an invalid product and a NaN in `c`.
    QuickFma,
    /// The square root.
    Sqrt,
    /// The smaller, with -0 below +0. With a NaN the result is unspecified.
    Min,
    /// The larger, by the rules of `Min`.
    Max,
    /// Rounds to a whole number, in the operation's direction.
    Whole,
    /// `a * 2^b` of doubles, for `a` between 1/2 and 2 and a whole number `b` of at most 2,000 in magnitude.
    Scale,
    /// Zero in place of a denormal, with its sign. Any other bits stay.
    Flush,
    /// Whether the two are in one of these relations.
    Compare(Relations),
    /// From a signed word.
    FromInteger,
    /// Truncates to a signed word. A NaN, or a number out of range, gives the lowest integer.
    ToInteger,
    /// To the other precision.
    Convert,
    /// From the `f16` in the low half of a word.
    FromHalf,
    /// To an `f16`, with zeros above it.
    ToHalf,
}

impl FloatOp {
    /// The kind of its result.
    pub fn kind(self, precision: Precision) -> Kind {
        match self {
            Self::Compare(_) => Kind::Bit,
            Self::ToInteger | Self::ToHalf => Kind::Word,
            Self::Convert => precision.other().kind(),
            _ => precision.kind(),
        }
    }

    /// Whether a NaN in any argument makes its result a NaN.
    pub fn passes_nans_on(self) -> bool {
        use FloatOp::*;
        matches!(self, Add | Sub | Mul | Div | Fma | QuickFma | Sqrt | Whole | Flush | Convert)
    }
}

/// A set of the four ways in which two floats can relate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Relations(pub u8);

impl Relations {
    /// `a < b`.
    pub const LESS: Self = Self(1);
    /// `a == b`.
    pub const EQUAL: Self = Self(2);
    /// `a <= b`.
    pub const AT_MOST: Self = Self(3);
    /// `a > b`.
    pub const GREATER: Self = Self(4);
    /// `a < b || a > b`.
    pub const APART: Self = Self(5);
    /// Neither is a NaN.
    pub const ORDERED: Self = Self(7);
    /// One is a NaN.
    pub const UNORDERED: Self = Self(8);

    /// The same test for `b` and `a`.
    pub fn swapped(self) -> Self {
        Self(self.0 & 0b1010 | (self.0 & 1) << 2 | self.0 >> 2 & 1)
    }

    /// Whether it only tests for NaNs.
    pub fn ignores_sizes(self) -> bool {
        self == Self::ORDERED || self == Self::UNORDERED
    }
}
