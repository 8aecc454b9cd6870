//! The form in which `cargo xtask gen` writes the definitions of `specs/semantics`.

use isakit_emu_machine::touch::Part;
pub(crate) use isakit_emu_matrix::{Arrangement, Entry, Summing};
use isakit_emu_numeric::Format;

/// The type of a single value in a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item {
    /// True or false.
    Bool,
    /// An unsigned integer of this many bits.
    Unsigned(u8),
    /// A two's complement integer of this many bits.
    Signed(u8),
    /// A floating-point number.
    Float(Format),
}

/// The type of a value in a definition: this many items, of which the first has the lowest bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Type(pub Item, pub u16);

impl Type {
    /// The width of all items together.
    pub fn bits(self) -> u32 {
        u32::from(self.1)
            * match self.0 {
                Item::Bool => 1,
                Item::Unsigned(bits) | Item::Signed(bits) => bits.into(),
                Item::Float(format) => format.bits(),
            }
    }

    /// How many words it takes.
    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// Whether it is true or false.
    pub fn is_bool(self) -> bool {
        self.0 == Item::Bool
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self(Item::Signed(_), 1))
    }

    /// The format of its items, if they are floats.
    pub(crate) fn format(self) -> Option<Format> {
        if let Item::Float(format) = self.0 { Some(format) } else { None }
    }
}

/// How an operand is accessed, where its type alone does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The ordinary access for its type.
    Plain,
    /// An `f32` source that OP_SEL_HI may turn into a widened `f16`.
    Mix,
    /// An `f16` result that replaces the low half of its register.
    Low,
    /// An `f16` result that replaces the high half of its register.
    High,
    /// A 16-bit result that clears the high half when it goes to the low half.
    Padded,
}

/// Where a value comes from or goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    /// The operand of this name, or a rule's parameter or result. An output that a form lacks is dropped.
    Operand(&'a str, View),
    /// The raw value of a field, or 0 where the form lacks it. The field is then not applied as a modifier.
    Field(&'a str),
    /// The scalar condition code.
    Scc,
    /// The vector condition code.
    Vcc,
    /// The mask of active lanes.
    Exec,
    /// The register M0.
    M0,
    /// As an input, the instruction's address. As an output, the address of the next instruction to run.
    Pc,
}

/// An input or an output. In a vector definition, one that is a `bool` is the lane's bit of a mask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Port<'a>(pub Place<'a>, pub Type);

/// The inputs and outputs of a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signature<'a> {
    /// Whether it describes one lane, and not the wave.
    pub is_vector: bool,
    /// What it reads, all before it writes anything.
    pub inputs: &'a [Port<'a>],
    /// What it writes, in order. The output modifiers apply to the first.
    pub outputs: &'a [Port<'a>],
    /// Whether it deals with CLAMP itself.
    pub saturates: bool,
}

/// The operations of a definition. `isakit_grammar::semantics::Op` says what each does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "definitions from AMD's XML use some that the built-in ones do not")]
pub(crate) enum Primitive {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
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
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    Eq,
    Lt,
    Le,
    Select,
    Convert,
    Bitcast,
    Extract,
    Insert,
    Pack,
    IsNan,
    Fma,
    ScaledFma,
    Ldexp,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Mantissa,
    Exponent,
    Exp2,
    Log2,
    SinTurns,
    CosTurns,
    RoundStochastic,
    TwoOverPi,
    DotTruncating,
    DotFlooring,
    Usually,
    Steady,
}

/// A token of a definition's body, which is in prefix order: each token comes before its own expressions and
/// statements.
#[derive(Debug, Clone, Copy)]
#[allow(dead_code, reason = "definitions from AMD's XML use some that the built-in ones do not")]
pub(crate) enum Token {
    Constant(Type, u128),
    /// The input at this position of the signature.
    Input(u8),
    Local(u16, Type),
    Lane,
    Clamp,
    Ieee,
    /// An operation, the type of its result, and how many arguments follow.
    Apply(Primitive, Type, u8),

    SetLocal(u16),
    /// The output at this position of the signature.
    Output(u8),
    SetRounding,
    SetDenormals,
    /// A condition follows, and then two lists of statements.
    If,
    /// A list of statements follows, which `Exit` with this label leaves.
    Block(u16),
    Loop(u16),
    Exit(u16),
    /// Closes a list of statements.
    End,
}

/// A computation, of an instruction or of a rule.
#[derive(Debug)]
pub(crate) struct Program {
    pub signature: Signature<'static>,
    pub tokens: &'static [Token],
}

/// What an instruction does.
pub(crate) enum Definition {
    Computed(&'static Program),
    Intrinsic(Intrinsic),
    /// It belongs to this part of the hardware, which the emulator leaves out.
    Unsupported(&'static str),
}

/// The definitions of one architecture.
pub(crate) struct Definitions {
    /// For each instruction, its position in the list of all definitions.
    pub instructions: &'static [u16],
    /// The rules, sorted by name.
    pub rules: &'static [(&'static str, &'static Program)],
}

/// An enum whose members are parts of the names of rules.
macro_rules! named {
    ($(#[$doc:meta])* $visibility:vis enum $name:ident { $($member:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        $visibility enum $name {
            $(#[doc = concat!("`", $text, "`.")] $member,)*
        }

        impl $name {
            /// Its name in `specs/semantics`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$member => $text,)* }
            }
        }
    };
}

named! {
    /// What an atomic does. `specs/semantics/atomics.sem` has a rule for each.
    pub enum Operation {
        Swap "swap", CompareSwap "compare_swap", CompareFirstSwap "compare_first_swap", Add "add", Sub "sub",
        ReverseSub "reverse_sub", Min "min", Max "max", And "and", Or "or", Xor "xor", Increment "increment",
        Decrement "decrement", MaskOr "mask_or", Wrap "wrap", SubClamp "sub_clamp", SubIfFits "sub_if_fits",
        SwapIfMarked "swap_if_marked", OrderedAdd "ordered_add", Arrive "arrive",
    }
}

named! {
    /// The type of the value that an atomic changes.
    pub(crate) enum Number {
        U32 "u32", I32 "i32", U64 "u64", I64 "i64", F32 "f32", F64 "f64", PkF16 "pk_f16", PkBf16 "pk_bf16",
    }
}

named! {
    /// How values move within groups of lanes. `specs/semantics/cross_lane.sem` has a rule for each.
    pub(crate) enum Shuffle {
        Broadcast "broadcast", Up "up", Down "down", Butterfly "butterfly",
    }
}

/// Which operands an instruction's address is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Scalar,
    ScalarBuffer,
    ScalarScratch,
    Global,
    Flat,
    Scratch,
    Buffer,
    Lds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    Always,
    Scc0,
    Scc1,
    Vccz,
    Vccnz,
    Execz,
    Execnz,
}

/// What is added to a register's number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    Fixed,
    M0,
    /// Bits 9 to 0 of M0.
    M0Low,
    /// Bits 25 to 16 of M0.
    M0High,
}

/// What an instruction does to the vector register indexing mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    On,
    Off,
    Index,
    Operands,
}

/// An instruction whose operands Rust binds to the primitives and the rules. `specs/semantics` declares each
/// under the same name, and says what it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    Load(Space, u32, bool, Part),
    Store(Space, u32, Part),
    LoadPair(u32, u32),
    StorePair(u32, u32),
    SwapPair(u32, u32),
    LoadToLds(Space, u32, bool),
    StoreFromLds,
    LoadFormat(u32, Part, bool),
    LoadFormatToLds,
    StoreFormat(u32, Part, bool),
    LoadBlock(Space),
    StoreBlock(Space),
    LoadTransposed(Space, u32, u32, u32),
    Atomic(Space, Operation, Number),
    AtomicFromLds(Operation, Number),
    CountLanes(Operation),
    LoadAsync(u32),
    StoreAsync(u32),
    ArriveInLds,
    MoveTensor(bool),

    ReadLane,
    WriteLane,
    PermuteRows(bool),
    PermuteGroups(Shuffle),
    SwapHalves,
    SwapRows(u32),
    Swizzle,
    PushLanes,
    PullLanes(bool),
    MoveRelative(Index, Index),
    SwapRelative,
    ScalarMoveRelative(Index, Index, u32),
    SetIndexing(Indexing),

    Multiply(Arrangement, u32, u32, Entry, Entry, Entry, Summing),
    MultiplySparse(Arrangement, u32, u32, Entry, Entry, Entry, Summing),
    Widen(Entry, Entry),

    Nothing,
    MaintainCaches,
    Wait,
    SendMessage,
    Illegal,
    Branch(Condition),
    Call,
    Fork,
    Join,
    BeginHalves,
    EndHalves,
    End,
    Kill,
    Halt,
    Trap,
    Sleep,
    Barrier,
    SignalBarrier(bool),
    WaitBarrier,
    BarrierState,
    InitializeBarrier,
    JoinBarrier,
    LeaveBarrier,
    InitializeGridBarrier,
    GridBarrier,

    GetRegister,
    SetRegister,
    SetMode(u32),
    SetRegisterMsbs,
    SkipVector,
    Clock,
    WaveId,
    Query,
    AllocateRegisters,
}
