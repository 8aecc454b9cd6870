//! What an operand can be.

/// What an operand names or holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// One or more consecutive registers.
    Register(Register),
    /// State outside the register files.
    Special(Special),
    /// An inline integer constant.
    Integer(i32),
    /// An inline floating-point constant.
    Float(InlineFloat),
    /// The constant that follows the instruction, as it is stored: in 32 bits, or on CDNA 5 also in 64.
    /// [`Instruction::literal_bits`](super::Instruction::literal_bits) tells which.
    Literal(u64),
    /// Bits of the instruction itself, not sign-extended.
    Immediate(u32),
    /// The operand is absent, because other fields switch it off.
    Absent,
    /// A code to which the architecture gives no meaning.
    Reserved(u32),
}

/// A set of registers with one numbering.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// One value for the wave. Besides `s0` and up, it has VCC, M0, EXEC and the trap registers, each
    /// at its operand code: see [`Architecture::register`](super::Architecture::register).
    Scalar,
    /// One value for each lane.
    Vector,
    /// The second vector file of CDNA.
    Accumulator,
}

/// 16 bits of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

/// Consecutive registers of 32 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Register {
    /// Where they are.
    pub file: RegisterFile,
    /// The number of the first. On CDNA 5, `s_set_vgpr_msb` gives a vector register's number two more bits.
    pub index: u8,
    /// How many there are.
    pub count: u8,
    /// The half, for a true 16-bit operand.
    pub half: Option<Half>,
}

impl Register {
    /// `count` whole registers from `index` on.
    pub const fn new(file: RegisterFile, index: u8, count: u8) -> Self {
        Self { file, index, count, half: None }
    }

    /// Each of its registers, whole. A range that runs past the 256 numbers of a file ends there.
    pub fn singles(self) -> impl Iterator<Item = Self> + Clone + use<> {
        (self.index..=u8::MAX).take(self.count.into()).map(move |index| Self::new(self.file, index, 1))
    }

    /// One half of the register.
    #[must_use]
    pub const fn with_half(self, half: Half) -> Self {
        Self { half: Some(half), ..self }
    }
}

/// State outside the register files, or the `null` operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Special(pub(super) &'static str);

impl Special {
    /// The value called `name`, to compare with or to encode.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// AMD's name without `src_`, such as `scc`, `pc`, `mode`, `shared_base` or `null`.
    pub const fn name(self) -> &'static str {
        self.0
    }
}

/// One of the floating-point constants that need no literal. It takes the format of its operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct InlineFloat(pub(super) u64);

impl InlineFloat {
    /// The constant with this value, to compare with or to encode.
    pub const fn new(value: f64) -> Self {
        Self(value.to_bits())
    }

    /// Its value in a 32-bit operand.
    pub const fn to_f32(self) -> f32 {
        self.to_f64() as f32
    }

    /// Its value in a 64-bit operand.
    pub const fn to_f64(self) -> f64 {
        f64::from_bits(self.0)
    }
}
