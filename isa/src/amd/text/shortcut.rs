//! A fast path for printing an instruction that has only plain operands, with every other bit at its default.
//! It is derived from each format at compile time.

use super::Line;
use super::branch::target_bits;
use super::tables::{Format, NO_BIT, NONE, Node, Op, Operand, Tables, Text, flag};
use crate::amd::{Instruction, WaveSize};

const MAX_OPERANDS: usize = 5;

/// Where the code of an operand lies in the first two dwords, and what it can be.
#[derive(Debug, Clone, Copy)]
struct Step {
    shift: u8,
    /// 1 if its first register must be even.
    odd: u8,
    /// How many registers it spans, in wave32 and in wave64.
    dwords: [u8; 2],
    mask: u16,
    base: u16,
    accepts: u16,
}

/// The fast path for printing with one format.
#[derive(Debug, Clone, Copy)]
pub struct Shortcut {
    /// The bits that must be at their defaults, and those defaults.
    mask: u64,
    value: u64,
    /// The string that follows the mnemonic, or `NONE`. A pointer here would have to be relocated at start-up.
    suffix: u16,
    /// 0 if the format has no shortcut.
    count: u8,
    steps: [Step; MAX_OPERANDS],
    /// Whether the format names the target of a branch. Such a format has no shortcut.
    pub(super) has_target: bool,
}

/// The shortcut of each of the `N` formats.
pub const fn shortcuts<const N: usize>(tables: &Tables) -> [Shortcut; N] {
    let (mut all, mut position) = ([Shortcut::NONE; N], 0);
    while position < N {
        if let Some(shortcut) = Shortcut::of(&tables.formats[position], tables) {
            all[position] = shortcut;
        }
        all[position].has_target = target_bits(&tables.formats[position], tables).is_some();
        position += 1;
    }
    all
}

/// The mask of a bit of the first two dwords, or 0 for no bit.
const fn only(bit: u8) -> u64 {
    if bit < 64 { 1 << bit } else { 0 }
}

impl Step {
    const NONE: Self = Self { shift: 0, odd: 0, dwords: [0; 2], mask: 0, base: 0, accepts: 0 };

    const fn of(operand: &Operand, tables: &Tables) -> Option<Self> {
        let mut step = Self {
            odd: (operand.flags & flag::EVEN != 0) as u8,
            dwords: [operand.dwords_in_wave32, operand.dwords_in_wave64],
            base: operand.base,
            accepts: operand.accepts,
            ..Self::NONE
        };
        if operand.bits != NONE {
            let piece = tables.pieces[operand.bits as usize];
            let shift = piece.mask.trailing_zeros() as u8;
            if piece.has_next || piece.inverted != 0 || piece.turn != shift || piece.dword > 1 {
                return None;
            }
            (step.shift, step.mask) = (32 * piece.dword + shift, (piece.mask >> shift) as u16);
        }
        if operand.half == NO_BIT && matches!(step.dwords, [1..=2, 1..=2]) { Some(step) } else { None }
    }
}

impl Shortcut {
    const NONE: Self = Self {
        mask: 0,
        value: 0,
        suffix: NONE,
        count: 0,
        steps: [Step::NONE; MAX_OPERANDS],
        has_target: false,
    };

    const fn of(format: &Format, tables: &Tables) -> Option<Self> {
        let Node(Op::Sequence, first, count) = tables.nodes[format.body as usize] else { return None };
        if format.dwords > 2 || format.mnemonic != NONE {
            return None;
        }
        let start = tables.tests[format.defaults as usize];
        let (defaults, mut shortcut) = (start.value as u64, Self::NONE);
        // The bits that vary, and those whose defaults the shortcut relies on.
        let (mut free, mut relied_on, mut child) = (start.mask as u64, 0, first as usize);
        while child < first as usize + count as usize {
            match tables.nodes[tables.children[child] as usize] {
                Node(Op::Operand, row, separator) if separator == 1 + (shortcut.count > 0) as u32 => {
                    let operand = &tables.operands[row as usize];
                    let Some(step) = Step::of(operand, tables) else { return None };
                    let signs = only(operand.negate) | only(operand.absolute);
                    if shortcut.count as usize == MAX_OPERANDS || defaults & signs != 0 {
                        return None;
                    }
                    (free, relied_on) = (free | (step.mask as u64) << step.shift, relied_on | signs);
                    shortcut.steps[shortcut.count as usize] = step;
                    shortcut.count += 1;
                }
                Node(Op::List, list, _) if tables.children[list as usize] != NONE => {
                    let quiet = tables.tests[tables.children[list as usize] as usize];
                    if start.value & quiet.mask != quiet.value {
                        return None;
                    }
                    relied_on |= quiet.mask as u64;
                }
                Node(Op::ScalarRead | Op::Demand, ..) => {}
                _ => return None,
            }
            child += 1;
        }
        shortcut.mask = !free & if format.dwords == 1 { u32::MAX as u64 } else { u64::MAX };
        shortcut.value = defaults & shortcut.mask;
        if format.shows_suffix {
            shortcut.suffix = format.suffix;
        }
        if free & relied_on == 0 { Some(shortcut) } else { None }
    }

    /// Prints a faithful text. On failure, partial text may be left in `line`.
    #[inline(always)]
    pub(super) fn print(&self, instruction: &Instruction, line: &mut Line) -> Option<()> {
        let bits = u64::from(instruction.words[0]) | u64::from(instruction.words[1]) << 32;
        if self.count == 0 || bits & self.mask != self.value {
            return None;
        }
        line.mnemonic(instruction.mnemonic());
        line.string(
            instruction
                .architecture
                .syntax
                .strings
                .get(usize::from(self.suffix))
                .unwrap_or(const { &Text("") }),
        );
        let (wave, mut separator) = (usize::from(instruction.wave_size == WaveSize::Wave64), 1);
        for step in self.steps.get(..self.count.into())? {
            let code = (bits >> step.shift) as u16 & step.mask | step.base;
            let spelling = instruction.architecture.spellings.get(code.into(), step.dwords[wave].into())?;
            if spelling.class & step.accepts == 0 || code as u8 & step.odd != 0 {
                return None;
            }
            line.separator(separator);
            line.spelling(spelling);
            separator = 2;
        }
        Some(())
    }
}
