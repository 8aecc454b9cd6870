//! The operands of a decoded instruction.

use super::rows::{self, Class, Meaning};
use super::{
    Architecture, Half, InlineFloat, Instruction, OperandKind, Register, RegisterFile, Special, Value,
};

/// The field whose bits pick the halves of 16-bit operands.
pub(super) const HALF_FIELD: &str = "OP_SEL";
/// In a short encoding, the bit of a vector register's number that picks its high half.
pub(super) const HIGH_HALF: u8 = 0x80;
/// The bit that turns the code of a vector register into that of an accumulator. Operands can share
/// it, so it means nothing for other codes.
pub(super) const ACCUMULATOR_BIT: u32 = 512;

/// An operand of a decoded instruction.
#[derive(Debug, Clone, Copy)]
pub struct Operand {
    architecture: &'static Architecture,
    pub(super) row: &'static rows::Operand,
    value: Value,
    bits: u32,
    is_written: bool,
    is_implicit: bool,
}

impl Operand {
    pub(super) fn of(instruction: &Instruction, position: usize) -> Self {
        let is_implicit = position >= instruction.form().shape().explicit.into();
        Self::of_row(instruction, instruction.operand_rows()[position], is_implicit)
    }

    pub(super) fn of_row(instruction: &Instruction, row: u16, is_implicit: bool) -> Self {
        let architecture = instruction.architecture;
        let row = &architecture.tables.operands[usize::from(row)];
        let evaluate =
            |formula| architecture.tables.evaluate(formula, &instruction.words, instruction.wave_size);
        let bits = evaluate(row.bits);
        let value = match row.class {
            _ if bits == 0 => Value::Absent,
            Class::Literal => Value::Literal(instruction.literal().unwrap_or(0)),
            Class::Immediate => Value::Immediate(evaluate(row.value)),
            Class::Code => {
                source(instruction, row, evaluate(row.value).saturating_add(row.bias.into()), bits)
            }
        };
        Self {
            architecture,
            row,
            value,
            bits,
            is_written: bits != 0 && evaluate(row.is_written) != 0,
            is_implicit,
        }
    }

    /// Such as `src0`, `vdst` or `exec`.
    pub fn name(&self) -> &'static str {
        self.row.name
    }

    /// The set of values that it can take.
    pub fn kind(&self) -> OperandKind {
        OperandKind::new(self.architecture, self.row.kind.into())
    }

    /// The name of its data format, such as `F32`, `PK2_F16` or `M64` for a lane mask.
    pub fn format(&self) -> &'static str {
        self.architecture.tables.names[usize::from(self.row.format)].text
    }

    /// Its width in this instruction and wave size, or 0 if it is absent.
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The register, constant or other value that it holds.
    pub fn value(&self) -> Value {
        self.value
    }

    /// Whether the instruction may read it. [`Instruction::uses`] tells exactly what it uses.
    pub fn is_read(&self) -> bool {
        self.row.is_read && self.bits != 0
    }

    /// Whether the instruction writes it.
    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// Whether the instruction uses it without naming it.
    pub fn is_implicit(&self) -> bool {
        self.is_implicit
    }
}

fn source(instruction: &Instruction, operand: &rows::Operand, code: u32, bits: u32) -> Value {
    let code = if code & !0xff == ACCUMULATOR_BIT { code - ACCUMULATOR_BIT } else { code };
    let sources = instruction.architecture.tables.sources;
    let before = &sources[..sources.partition_point(|source| u32::from(source.code) <= code)];
    let Some(source) = before.last().filter(|source| code < u32::from(source.code + source.count)) else {
        return Value::Reserved(code);
    };
    let offset = (code - u32::from(source.code)) as i32;
    let file = match source.meaning {
        Meaning::Rising => return Value::Integer((source.number as i32).wrapping_add(offset)),
        Meaning::Falling => return Value::Integer((source.number as i32).wrapping_sub(offset)),
        Meaning::Float => return Value::Float(InlineFloat(source.number)),
        Meaning::Literal => return instruction.literal().map_or(Value::Reserved(code), Value::Literal),
        Meaning::Special => return Value::Special(Special(source.name)),
        Meaning::Scalar | Meaning::Named => RegisterFile::Scalar,
        Meaning::Vector => RegisterFile::Vector,
        Meaning::Accumulator => RegisterFile::Accumulator,
    };
    let mut register = Register::new(file, code as u8, bits.div_ceil(32) as u8);
    let is_high = match operand.half {
        rows::Operand::NO_HALF => return Value::Register(register),
        rows::Operand::TOP_BIT if file == RegisterFile::Scalar => return Value::Register(register),
        rows::Operand::TOP_BIT => {
            register.index &= !HIGH_HALF;
            code as u8 & HIGH_HALF != 0
        }
        bit => instruction.field(HALF_FIELD).is_some_and(|halves| halves >> bit & 1 == 1),
    };
    Value::Register(register.with_half(if is_high { Half::High } else { Half::Low }))
}
