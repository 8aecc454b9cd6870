//! The registers that an instruction reads and writes.

use super::Role;
use crate::amd::rows::{self, NONE, run};
use crate::amd::{Half, Instruction, Operand, Value};

/// A read or a write of registers or other state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Use {
    /// A [`Value::Register`], which has a `half` only for a true 16-bit operand, or a [`Value::Special`].
    pub value: Value,
    /// The name of the operand, such as `vdst` or `m0`.
    pub operand: &'static str,
    /// Whether it is a write.
    pub is_write: bool,
    /// What the registers are for.
    pub role: Role,
    /// A mask of the bytes that it uses in each register, such as [`Use::LOW`].
    pub bytes: u8,
    /// Whether the write may not happen, either for the whole wave or in some active lane.
    pub is_conditional: bool,
    /// Whether a lane may access another lane's part of the register.
    pub crosses_lanes: bool,
    /// Whether M0 is added to the register's number, so that it may be any register in its file.
    pub is_indexed: bool,
}

impl Use {
    /// The [`bytes`](Self::bytes) of a whole register.
    pub const WHOLE: u8 = 0b1111;
    /// The byte mask of a register's low half.
    pub const LOW: u8 = 0b0011;
    /// The byte mask of a register's high half.
    pub const HIGH: u8 = 0b1100;

    /// Whether it is a write that leaves nothing of the old value, in the active lanes.
    pub fn kills(self) -> bool {
        self.is_write && self.bytes == Self::WHOLE && !self.is_conditional
    }

    fn of(instruction: &Instruction, row: &rows::Use) -> Option<Self> {
        let optional = |formula| (formula != NONE).then(|| instruction.evaluate(formula));
        let mut bytes = instruction.evaluate(row.bytes) as u8 & Self::WHOLE;
        if bytes == 0 {
            return None;
        }
        let operand = Operand::of_row(instruction, row.operand, true);
        let value = match operand.value() {
            Value::Register(mut register) => {
                let first = u8::try_from(optional(row.first).unwrap_or(0)).ok()?;
                register.index = register.index.checked_add(first)?;
                register.count = optional(row.count).map_or(register.count, |count| count as u8);
                bytes &= match register.half {
                    None => Self::WHOLE,
                    Some(Half::Low) => Self::LOW,
                    Some(Half::High) => Self::HIGH,
                };
                (register.count > 0 && bytes != 0).then_some(Value::Register(register))?
            }
            Value::Special(special) if special.name() != "null" => Value::Special(special),
            _ => return None,
        };
        Some(Self {
            value,
            operand: operand.name(),
            is_write: row.is_write,
            role: row.role,
            bytes,
            is_conditional: row.is_write
                && (row.is_indexed || optional(row.is_conditional).unwrap_or(0) != 0),
            crosses_lanes: row.crosses_lanes,
            is_indexed: row.is_indexed,
        })
    }

    /// If this write may preserve part of the old value, returns a read of that part.
    fn kept(self) -> Option<Self> {
        if !self.is_write || self.kills() {
            return None;
        }
        let bytes = if self.is_conditional { Self::WHOLE } else { Self::WHOLE & !self.bytes };
        let mut value = self.value;
        if let Value::Register(register) = &mut value {
            register.half = match bytes {
                Self::LOW => register.half.map(|_| Half::Low),
                Self::HIGH => register.half.map(|_| Half::High),
                _ => None,
            };
        }
        Some(Self { value, bytes, is_write: false, role: Role::Kept, is_conditional: false, ..self })
    }
}

impl Instruction {
    /// Every read and write of registers and other state, in both halves of a dual issue. A write that does not
    /// [kill](Use::kills) comes with a read of [`Role::Kept`].
    pub fn uses(&self) -> impl Iterator<Item = Use> + Clone + use<> {
        [Some(*self), self.paired()].into_iter().flatten().flat_map(Self::own_uses)
    }

    /// The uses of this instruction, without those of the other half of a dual issue.
    pub(in crate::amd) fn own_uses(self) -> impl Iterator<Item = Use> + Clone + use<> {
        let tables = &self.architecture.tables;
        let rows = run(tables.links, self.form().effects().uses).iter();
        let listed = rows.filter_map(move |&row| Use::of(&self, &tables.uses[usize::from(row)]));
        listed.flat_map(|one| one.kept().into_iter().chain([one]))
    }

    /// The registers and other state that it reads, in both halves of a dual issue. Each is a
    /// [`Value::Register`] or a [`Value::Special`], and can occur more than once.
    ///
    /// A register that it writes only in part counts as read. So the usual rule of liveness holds: take what
    /// is live after it, remove its [`writes`](Self::writes), and add these. The exception is an instruction
    /// that [indexes](Use::is_indexed) registers.
    pub fn reads(&self) -> impl Iterator<Item = Value> + Clone + use<> {
        self.uses().filter(|one| !one.is_write).map(|one| one.value)
    }

    /// The registers and other state that it may write, in the manner of [`reads`](Self::reads).
    pub fn writes(&self) -> impl Iterator<Item = Value> + Clone + use<> {
        self.uses().filter(|one| one.is_write).map(|one| one.value)
    }
}
