//! The operations that are too rare or too large to be made of primitives, with the effects that each has.

use std::ops::Range;
use std::sync::Arc;

use isakit_emu_machine::touch::Part;
use isakit_emu_matrix::Plan;
use isakit_emu_numeric::{Dot, Format, Mode};

use crate::RegisterSet;
use crate::custom::Behavior;

/// A function of the interpreter's crate, which compiled code calls too.
///
/// The first argument of each is the mask of the lanes that it is for. Its results in the others are
/// unspecified. A double is two words.
#[derive(Debug, Clone)]
pub enum Helper {
    /// Floating-point arithmetic in software, for formats and modes that the IR's own operations lack.
    Soft(SoftOp, Format, Mode),
    /// `c` plus the products of the floats in `a` and `b`, as a measured adder sums them.
    Dot(Dot, Mode),
    /// The quotient, and then the remainder, of two integers of the same number of words.
    Divide {
        /// Whether they are signed.
        is_signed: bool,
    },
    /// The 64 bits of 2/π that follow the first `a` bits after the point.
    TwoOverPi,
    /// The size in bytes of the buffer format `a`: 0 if it marks an unbound buffer, and -1 if it is not a
    /// valid format.
    FormatSize(BufferFormats),
    /// Takes a format, its selectors and four words of memory, and gives the components of a load.
    Unpack(Formatted),
    /// Takes a format, its selectors and the components of a store, and gives four words of memory.
    Pack(Formatted),
    /// Each lane sends `a` to the lane `b`. The highest sender wins, and a lane that gets nothing has 0.
    PushLanes,
    /// A matrix instruction, on the registers themselves.
    Matrix(Arc<Plan>),
    /// The vector register `a`, or register 0 if that is at or past `end`.
    ReadVector {
        /// Where the register file ends.
        end: u16,
    },
    /// Sets the vector register `a` to `b`, unless it is at or past `end`.
    WriteVector {
        /// Where the register file ends.
        end: u16,
    },
    /// The scalar register `a`.
    ReadScalar,
    /// Sets the scalar register `a` to `b`.
    WriteScalar,
    /// Records a call from the first address that returns to the second, for the call stack in a fault's
    /// report.
    EnterFunction(u64, u64),
    /// Records a jump to the address whose words are `a` and `b`, which may be a return.
    MayReturn,
    /// Signals the workgroup's barrier, and tells whether this wave was the first.
    Arrive,
    /// How many waves have signaled the workgroup's barrier, and how many belong to it.
    BarrierCounts,
    /// An operation on the named barrier `a`, or on that of the cluster.
    OtherBarrier(BarrierOp),
    /// Copies a tile of a tensor. The arguments are the results of the rules `tensor_shape` and `tensor_options`,
    /// up to `index_bits`, and then eight words that may list rows.
    Tensor {
        /// Whether it goes from LDS to global memory.
        is_store: bool,
    },
    /// The wave's position in its workgroup.
    WaveIndex,
    /// The number of instructions that the wave has run, as two words, at this many instructions after the
    /// function's start.
    Clock(u32),
    /// Sets the counter of the global wave sync unit's resource `a` to `b`.
    InitializeGridBarrier,
    /// Arrives at the barrier of the resource `a`, whose next count is `b`. Tells whether the wave must wait
    /// and ask again.
    GridBarrier,
    /// A definition that was loaded at run time, with its MODE and its CLAMP bit.
    Custom {
        /// The definition.
        behavior: Arc<dyn Behavior>,
        /// The MODE register.
        mode: u32,
        /// The CLAMP bit.
        clamp: bool,
        /// How many vector registers the kernel has.
        vectors: u16,
    },
}

/// An operation of [`Helper::OtherBarrier`]. `isakit_emu_machine::barriers` says what each does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BarrierOp {
    /// Gives the barrier's count of signals, its count of members, whether it exists, and how many named
    /// barriers there are.
    Read,
    /// Gives the first three results of `Read`, and then signals the barrier. `b` is a count of members.
    Signal,
    /// Begins to wait for it.
    Wait,
    /// Forgets its signals. `b` is a count of members.
    Initialize,
    /// Makes it the wave's named barrier.
    Join,
    /// Leaves the wave's named barrier, and gives 1 if no member is left.
    Leave,
}

/// An operation of [`Helper::Soft`]. Its floats have the helper's format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the function of that name in `isakit_emu_numeric::soft`")]
pub enum SoftOp {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    ScaledFma,
    Ldexp,
    Convert { to: Format },
    RoundStochastic { to: Format },
    FromInteger { is_signed: bool },
    ToInteger { is_signed: bool, bits: u32 },
}

/// How a generation numbers its buffer formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferFormats {
    /// A data format, above three bits of number format.
    Split,
    /// One number for each pair.
    Unified,
    /// The same, with fewer pairs.
    Compact,
}

/// How a formatted buffer instruction holds its components.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Formatted {
    /// How formats are numbered.
    pub formats: BufferFormats,
    /// How many components it has.
    pub components: u32,
    /// [`Part::Whole`] for components of 32 bits, and any other for 16.
    pub part: Part,
}

impl Helper {
    /// Whether its results depend only on its arguments, and it has no side effects.
    pub fn is_pure(&self) -> bool {
        use Helper::*;
        matches!(
            self,
            Soft(..) | Dot(..) | Divide { .. } | TwoOverPi | FormatSize(_) | Unpack(_) | Pack(_) | PushLanes
        )
    }

    /// Whether it may stop the wave, or move its scratch.
    pub fn reaches_memory(&self) -> bool {
        matches!(
            self,
            Self::InitializeGridBarrier | Self::GridBarrier | Self::Tensor { .. } | Self::Custom { .. }
        )
    }

    /// The registers that it may read in the wave, and those that it may write there.
    pub fn registers(&self) -> (RegisterSet, RegisterSet) {
        let rows = |rows: Range<u16>| RegisterSet::vectors(rows);
        let (none, scalars) = (RegisterSet::EMPTY, RegisterSet::scalars());
        match self {
            Self::Matrix(plan) => {
                (plan.reads().into_iter().fold(none, |all, more| all | rows(more)), rows(plan.writes()))
            }
            Self::ReadVector { end } => (rows(0..*end), none),
            Self::WriteVector { end } => (rows(0..*end), rows(0..*end)),
            Self::ReadScalar => (scalars, none),
            Self::WriteScalar => (scalars, scalars),
            Self::Custom { behavior, vectors, .. } if behavior.reaches_registers() => {
                (scalars | rows(0..*vectors), scalars | rows(0..*vectors))
            }
            _ => (none, none),
        }
    }
}
