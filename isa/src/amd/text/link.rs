//! What the printer and the parser ask of the decoder's tables.

use core::ops::Range;

use super::words::Words;
use crate::amd::{Architecture, Instruction, WaveSize};

/// How many registers the operand at `position` takes, or 0 if it is absent.
#[inline]
pub(super) fn width(instruction: &Instruction, position: usize) -> u32 {
    let tables = &instruction.architecture.tables;
    let operand = &tables.operands[usize::from(instruction.operand_rows()[position])];
    tables.evaluate(operand.bits, &instruction.words, instruction.wave_size).div_ceil(32)
}

#[inline]
pub(super) fn decode(
    architecture: &'static Architecture,
    words: Words,
    wave_size: WaveSize,
) -> Option<Instruction> {
    Some(architecture.instruction(&words.0, architecture.find(&words.0)?, wave_size))
}

#[inline]
pub(super) fn instruction_count(architecture: &Architecture) -> usize {
    architecture.tables.opcodes.len()
}

#[inline]
pub(super) fn name(architecture: &Architecture, instruction: usize) -> &'static str {
    architecture.tables.opcodes[instruction].mnemonic
}

#[inline]
pub(super) fn forms(architecture: &Architecture, instruction: usize) -> Range<usize> {
    let (first, count) = architecture.tables.opcodes[instruction].forms;
    first.into()..usize::from(first) + usize::from(count)
}

/// The value of a form's opcode field.
#[inline]
pub(super) fn opcode(architecture: &Architecture, form: usize) -> u32 {
    architecture.tables.forms[form].number.into()
}
