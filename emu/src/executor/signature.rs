//! How a definition's parameters and results are bound to an instruction.

pub(crate) const MAX_INPUTS: usize = 6;
pub(crate) const MAX_OUTPUTS: usize = 3;

/// The inputs and outputs of a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signature<'a> {
    /// What it reads, all before it writes anything.
    pub inputs: &'a [Slot<'a>],
    /// What it writes, in order. The output modifiers apply to the first.
    pub outputs: &'a [Slot<'a>],
    /// Whether it deals with CLAMP itself.
    pub saturates: bool,
    /// Whether a 16-bit result clears the rest of its register, whatever the architecture's rule.
    pub zeroes_high: bool,
}

/// An input or an output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot<'a>(pub Place<'a>, pub Type);

/// Where a value comes from or goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place<'a> {
    /// The operand of this name. An output that a form lacks is dropped.
    Operand(&'a str),
    /// The raw value of a field, or 0 where the form lacks it. The field then acts as no modifier.
    Field(&'a str),
    /// The scalar condition code.
    Scc,
    /// The vector condition code.
    Vcc,
    /// The mask of active lanes.
    Exec,
    /// The register M0.
    M0,
    /// The instruction's address; as an output, where to go on.
    Pc,
}

/// How a value is fetched, modified and stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// 16 bits. The high bits of an input are garbage; those of an output must be zero.
    B16,
    /// A signed 16-bit integer.
    I16,
    /// A half-precision float.
    F16,
    /// A bfloat16.
    Bf16,
    /// 32 bits.
    B32,
    /// A signed 32-bit integer.
    I32,
    /// A single-precision float.
    F32,
    /// 64 bits. A literal is extended with zeros.
    B64,
    /// A signed 64-bit integer. A literal is extended with its sign.
    I64,
    /// A double-precision float. A literal is its high half.
    F64,
    /// Two 16-bit integers.
    PkB16,
    /// Two half-precision floats.
    PkF16,
    /// Two bfloat16s.
    PkBf16,
    /// Two 32-bit integers.
    PkB32,
    /// Two single-precision floats.
    PkF32,
    /// An input that arrives as a single-precision float, converted from a half if OP_SEL_HI says so.
    Mix,
    /// A half-precision result for the low half of its register, keeping the other.
    F16Low,
    /// A half-precision result for the high half of its register, keeping the other.
    F16High,
    /// The lane's bit of a lane mask. Inactive lanes write 0.
    Mask,
    /// One bit for the whole wave.
    Bit,
    /// This many registers, which take no modifiers.
    Wide(u8),
}

impl Type {
    /// How many registers it takes; 0 for one bit.
    pub(crate) const fn words(self) -> u8 {
        match self {
            Self::Mask | Self::Bit => 0,
            Self::B64 | Self::I64 | Self::F64 | Self::PkB32 | Self::PkF32 => 2,
            Self::Wide(words) => words,
            _ => 1,
        }
    }

    pub(crate) const fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::I16 | Self::F16 | Self::Bf16 | Self::F16Low | Self::F16High)
    }
}
