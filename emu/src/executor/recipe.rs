//! A body as data, for the JIT.

/// The type of a value: a truth, or an unsigned integer, a signed one or a float of this many bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    U(u8),
    I(u8),
    F(u8),
}

impl Kind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U(bits) | Self::I(bits) | Self::F(bits) => bits.into(),
        }
    }
}

/// The operations of a semantics tree that the JIT has, under the same names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Neg,
    Abs,
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    CountOnes,
    Eq,
    Lt,
    Le,
    Select,
    Convert,
    Bitcast,
    Extract,
    Insert,
    IsNan,
    Fma,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
}

/// A step of a body without branches. Later steps name its value by its position.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Step {
    /// The next input.
    In(Kind),
    /// A constant.
    Is(Kind, u64),
    Lane,
    Clamp,
    Ieee,
    /// An operation with the type of its result, and up to three arguments.
    Do(Operation, Kind, [u8; 3]),
    /// Whether float arithmetic flushes denormals from here on.
    Flush(bool),
    /// The next output.
    Out(u8),
}

/// Empty for a body that needs more than these steps offer.
pub(crate) type Recipe = &'static [Step];

/// A [`Recipe`], with the names of steps, kinds and operations in scope.
macro_rules! recipe {
    ($($step:expr),*) => {{
        #[allow(unused_imports)]
        use $crate::executor::recipe::{Kind::*, Operation::*, Step::*};
        &[$($step),*]
    }};
}
pub(crate) use recipe as steps;
