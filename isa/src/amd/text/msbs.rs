//! The vector registers of CDNA 5 that are above `v255`.

use super::Msbs;
use super::tables::{Node, Op, Tables};
use super::words::Words;
use crate::amd::rows::NONE;
use crate::amd::{Instruction, RegisterFile, Use, Value};

impl Msbs {
    /// The bits that `s_set_vgpr_msb` sets with this immediate.
    pub fn new(immediate: u8) -> Self {
        Self(immediate)
    }

    /// What these bits add to the number of a vector register that is an operand of `instruction`.
    pub fn added_to(self, instruction: &Instruction, operand: &str) -> u16 {
        self.added(instruction, operand).unwrap_or(0)
    }

    /// The [uses](Instruction::uses) of an instruction that runs under these bits, each with what they add to the
    /// number of its register: 0, 256, 512 or 768.
    pub fn uses(self, instruction: &Instruction) -> impl Iterator<Item = (Use, u16)> + Clone + use<> {
        let halves = [Some(*instruction), instruction.paired()].into_iter().flatten();
        let is_vector =
            |one: &Use| matches!(one.value, Value::Register(it) if it.file == RegisterFile::Vector);
        halves.flat_map(move |half| {
            half.own_uses()
                .map(move |one| (one, if is_vector(&one) { self.added_to(&half, one.operand) } else { 0 }))
        })
    }

    fn added(self, half: &Instruction, operand: &str) -> Option<u16> {
        if self.0 == 0 {
            return None;
        }
        let tables = &half.architecture.syntax;
        let field = Some(half.operand(operand)?.row.field).filter(|&field| field != NONE)?;
        let mut marked = Words(Default::default());
        half.architecture.tables.set(field, &mut marked.0, u32::MAX);
        let shift = shift(tables, tables.format(half.form.into())?.body, marked)?;
        Some(u16::from(self.0.checked_shr(shift.into())? & 3) << u8::BITS)
    }
}

/// Searches the format under `node` for an operand, and returns the position of its high bits in `Msbs`. A
/// format identifies operands by their bits, so `marked` has the bits of the wanted operand set.
fn shift(tables: &Tables, node: u16, marked: Words) -> Option<u8> {
    match tables.node(node) {
        Node(Op::Operand, row, _) => {
            let operand = &tables.operands[usize::from(row)];
            let value = |words: Words| words.get(tables, operand.bits);
            (operand.bits != NONE && value(marked) != value(Words(Default::default()))).then_some(operand.msb)
        }
        node @ Node(Op::Sequence | Op::Choice, ..) => {
            tables.children(node).iter().find_map(|&child| shift(tables, child, marked))
        }
        _ => None,
    }
}
