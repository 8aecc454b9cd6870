//! Reads and sets the target of a branch. The assembly format says which bits hold it.

use super::link;
use super::tables::{Format, Node, Op, Tables};
use super::words::{Words, signed};
use crate::amd::Instruction;

/// A target that a branch cannot reach, or an instruction that has no target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the instruction cannot branch {0} bytes")]
pub struct BranchError(i64);

/// The bits that hold the branch target in a format. The target need not be the format's last element,
/// because checks may follow it.
#[inline(never)]
pub(super) const fn target_bits(format: &Format, tables: &Tables) -> Option<u16> {
    let Node(Op::Sequence, first, count) = tables.nodes[format.body as usize] else { return None };
    let mut child = first as usize + count as usize;
    while child > first as usize {
        child -= 1;
        if let Node(Op::Branch, bits, _) = tables.nodes[tables.children[child] as usize] {
            return Some(bits);
        }
    }
    None
}

/// The tables of a branch, and the bits of its target.
#[inline(always)]
fn target(instruction: &Instruction) -> Option<(&'static Tables, u16)> {
    let (architecture, tables) = (instruction.architecture, &instruction.architecture.syntax);
    let format = usize::from(tables.forms[usize::from(instruction.form)]);
    if architecture.shortcuts.get(format).is_some_and(|shortcut| !shortcut.has_target) {
        return None;
    }
    Some((tables, target_bits(tables.formats.get(format)?, tables)?))
}

impl Instruction {
    /// The distance in bytes from the start of the instruction to its branch target, if it has one.
    #[inline(always)]
    pub fn branch_offset(&self) -> Option<i64> {
        let (tables, bits) = target(self)?;
        let dwords = signed(Words(self.words).get(tables, bits), tables.value_mask(bits));
        Some(4 * i64::from(dwords) + self.size() as i64)
    }

    /// Sets the target to `offset` bytes from the instruction's own start.
    pub fn set_branch_offset(&mut self, offset: i64) -> Result<(), BranchError> {
        let moved = target(self).and_then(|(tables, bits)| {
            let mut words = Words(self.words);
            words.set(tables, bits, (offset.checked_sub(self.size() as i64)? / 4) as u32);
            link::decode(self.architecture, words, self.wave_size)
        });
        *self = moved.filter(|moved| moved.branch_offset() == Some(offset)).ok_or(BranchError(offset))?;
        Ok(())
    }
}
