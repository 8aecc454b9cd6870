//! What micro-ops do, as data. The JIT compiles those that have a meaning, and calls the others.

use crate::executor::recipe::Recipe;
use crate::intrinsic::{Direction, Element};
use crate::op::{Source, Words};

#[derive(Debug, Clone)]
pub(crate) enum Meaning {
    /// A body, on the micro-op's operands.
    Compute(Computation),
    /// Vector loads or one store, in this order.
    Transfer(Vec<Access>),
    ScalarLoad(ScalarLoad),
    Branch(Test, u64),
    End,
    /// The wave arrives at its workgroup's barrier, or waits there.
    Arrive,
    Await,
    /// It reads no register and leaves EXEC alone.
    Aside,
    /// The meaning of the micro-op before covers this one too.
    Continued,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Computation {
    pub recipe: Recipe,
    pub is_vector: bool,
    pub inputs: &'static [Words],
    pub outputs: &'static [Words],
}

/// A load or a store of one element in each active lane.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Access {
    pub direction: Direction,
    pub reach: Reach,
    /// The first row of the address, and what is added to that.
    pub address: u16,
    pub offset: i32,
    pub element: Element,
    pub data: u16,
}

/// What the address register of an [`Access`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// An offset into LDS.
    Lds,
    /// An offset from a 64-bit base.
    Based(Source),
    /// The low half of a pointer. A flat one may point into LDS.
    Pointer { is_flat: bool },
}

/// Whole dwords from `base + register + offset`, rounded down to a dword.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScalarLoad {
    pub base: Source,
    pub register: Source,
    pub offset: i64,
    pub target: u8,
    pub words: u8,
}

/// Holds if one scalar place, or two, are zero; or if they are not.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Test {
    pub place: u8,
    pub is_wide: bool,
    pub is_zero: bool,
}
