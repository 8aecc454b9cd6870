//! Addresses that code makes from the PC, and the jumps and calls that go to them.

use std::collections::{BTreeSet, HashMap};

use isakit_isa::amd::{Flow, Instruction, RegisterFile, Value};

use super::regions::Links;
use super::{Function, Placed};
use crate::Rules;
use crate::generated::{
    ADDS_HIGH, ADDS_LOW, ADDS_WHOLE, EXTENDS_PC, RELATIVE_JUMP, SUBTRACTS_HIGH, SUBTRACTS_LOW,
};
use crate::registers::Span;

/// How far after a read of the PC the constant must have been added.
const MOST_STEPS: usize = 64;

/// Instructions that add a constant to the PC. Positions are those of the function's instructions.
#[derive(Debug, Clone)]
pub(crate) struct Reference {
    /// The instruction that reads the PC, which is the address after it.
    pub base: usize,
    /// The instructions that hold the constant, each with the operand that does.
    pub parts: Vec<(usize, &'static str, Part)>,
    pub is_subtracted: bool,
    /// It is `None` if only a linker knows the address.
    pub target: Option<u64>,
    /// The pair of registers that ends up with the address.
    registers: Span,
    pub is_jumped_to: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Low,
    High,
    Whole,
}

impl Reference {
    fn last(&self) -> usize {
        self.parts.last().map_or(self.base, |&(position, ..)| position)
    }
}

fn operand(instruction: &Instruction, name: &str) -> Option<Span> {
    Span::of(instruction.operand(name)?.value(), 0)
}

fn constant(instruction: &Instruction, name: &str) -> Option<i64> {
    match instruction.operand(name)?.value() {
        Value::Integer(number) => Some(number.into()),
        Value::Literal(bits) if instruction.literal_bits() == 64 => Some(bits as i64),
        Value::Literal(bits) => Some((bits as i32).into()),
        _ => None,
    }
}

/// For an instruction that combines `registers` with a constant in place, the operand that is the constant.
fn in_place(instruction: &Instruction, registers: Span, commutes: bool) -> Option<(&'static str, i64)> {
    let orders = [("src0", "src1"), ("src1", "src0")].into_iter().take(1 + usize::from(commutes));
    let mut fitting = orders
        .filter(|(own, _)| [*own, "sdst"].iter().all(|name| operand(instruction, name) == Some(registers)));
    fitting.find_map(|(_, other)| Some((other, constant(instruction, other)?)))
}

/// The pair of scalar registers that an instruction reads or writes, as a jump or a call does an address.
pub(super) fn pair(placed: &Placed, is_write: bool) -> Option<Span> {
    let is_pair = |span: Span| span.count() == 2 && span.overlaps(Span::file(RegisterFile::Scalar));
    placed.uses().find(|(span, used)| used.is_write == is_write && is_pair(*span)).map(|(span, _)| span)
}

fn reads_pc(instruction: &Instruction) -> bool {
    instruction.flow() == Flow::Next
        && instruction.reads().any(|value| matches!(value, Value::Special(special) if special.name() == "pc"))
}

/// Follows the PC from the instruction at `base`. The outer option says whether that takes the PC at all, and
/// the inner one whether a constant is added before anything else is done with it.
pub(crate) fn follow_pc(
    rules: &Rules,
    code: &[Placed],
    base: usize,
    labels: &BTreeSet<u64>,
) -> Option<Option<Reference>> {
    let first = &code[base];
    let (is_jump, pc) = (rules.is(&first.instruction, RELATIVE_JUMP), first.end());
    let registers =
        if is_jump { Span::default() } else { reads_pc(&first.instruction).then(|| pair(first, true))?? };
    let done = |parts, distance: i64, is_subtracted: bool| {
        let target =
            Some(pc.wrapping_add_signed(if is_subtracted { distance.wrapping_neg() } else { distance }));
        Some(Reference { base, parts, is_subtracted, target, registers, is_jumped_to: is_jump })
    };
    if is_jump {
        let distance = constant(&first.instruction, "src0");
        return Some(distance.and_then(|distance| done(vec![(base, "src0", Part::Whole)], distance, false)));
    }
    let (low, high) =
        (Span { end: registers.start + 1, ..registers }, Span { start: registers.start + 1, ..registers });
    let follow = || {
        let mut low_part = None;
        for (position, placed) in code.iter().enumerate().skip(base + 1).take(MOST_STEPS) {
            let (instruction, is) = (&placed.instruction, |group| rules.is(&placed.instruction, group));
            if instruction.flow() != Flow::Next
                || labels.contains(&placed.address)
                || code[position - 1].end() != placed.address
            {
                return None;
            }
            match low_part {
                None if is(ADDS_WHOLE)
                    && let Some((name, distance)) = in_place(instruction, registers, true) =>
                {
                    // Whether the sign of a short literal is extended depends on the operand.
                    let is_plain = distance >= 0 || instruction.literal_bits() != 32;
                    return done(vec![(position, name, Part::Whole)], distance, false).filter(|_| is_plain);
                }
                None if is(ADDS_LOW | SUBTRACTS_LOW)
                    && let Some((name, bits)) = in_place(instruction, low, is(ADDS_LOW)) =>
                {
                    low_part = Some(((position, name, Part::Low), bits as u32, is(SUBTRACTS_LOW)));
                }
                None if is(EXTENDS_PC)
                    && ["sdst", "src0"].iter().all(|name| operand(instruction, name) == Some(high)) => {}
                Some((part, low_bits, is_subtracted))
                    if is(if is_subtracted { SUBTRACTS_HIGH } else { ADDS_HIGH })
                        && let Some((name, bits)) = in_place(instruction, high, !is_subtracted) =>
                {
                    let distance = bits << 32 | i64::from(low_bits);
                    return done(vec![part, (position, name, Part::High)], distance, is_subtracted);
                }
                Some(_) if placed.writes().has_scc() => return None,
                _ if placed.uses().any(|(span, _)| span.overlaps(registers)) => return None,
                _ => {}
            }
        }
        None
    };
    Some(follow())
}

impl Function {
    /// Finds the references, and the targets of the jumps that follow them in straight code.
    pub(super) fn find_references(&mut self, links: &Links) {
        let labels = BTreeSet::from_iter(self.instructions.iter().filter_map(|placed| placed.target));
        for base in 0..self.instructions.len() {
            let mut reference = match follow_pc(&self.rules, &self.instructions, base, &labels) {
                None => continue,
                Some(None) => {
                    self.unfollowed.push(self.instructions[base].address);
                    continue;
                }
                Some(Some(reference)) => reference,
            };
            let (pc, holder) = (self.instructions[base].end(), &self.instructions[reference.parts[0].0]);
            if let Some((place, target)) = links.within(holder.address..holder.end()) {
                reference.target = target.map(|target| target.wrapping_sub(place).wrapping_add(pc));
            }
            let jump = if reference.is_jumped_to { Some(base) } else { self.jump_after(&reference, &labels) };
            if let Some(jump) = jump {
                (self.instructions[jump].target, reference.is_jumped_to) = (reference.target, true);
            }
            self.references.push(reference);
        }
    }

    fn jump_after(&self, reference: &Reference, labels: &BTreeSet<u64>) -> Option<usize> {
        let mut later = self.instructions.iter().enumerate().skip(reference.last() + 1).take(MOST_STEPS);
        let (position, placed) = later.find(|(_, placed)| {
            placed.instruction.flow() != Flow::Next
                || labels.contains(&placed.address)
                || placed.writes().touches(reference.registers)
        })?;
        let is_jump = placed.instruction.flow() == Flow::Indirect && !labels.contains(&placed.address);
        (is_jump && pair(placed, false) == Some(reference.registers)).then_some(position)
    }

    /// Gives a target to each call whose address comes from the same reference on every path.
    pub(super) fn resolve_calls(&mut self) {
        let made =
            HashMap::from_iter(self.references.iter().map(|it| (it.last(), (it.registers, it.target))));
        for block in 0..self.blocks.len() {
            for position in self.blocks[block].instructions.clone() {
                let placed = &self.instructions[position];
                if placed.instruction.flow() == Flow::Call && placed.instruction.branch_offset().is_none() {
                    self.instructions[position].target = self.origin(block, position, &made);
                }
            }
        }
    }

    fn origin(&self, block: usize, call: usize, made: &HashMap<usize, (Span, Option<u64>)>) -> Option<u64> {
        let registers = pair(&self.instructions[call], false)?;
        let (mut open, mut seen, mut found) = (vec![(block, call)], BTreeSet::new(), None);
        while let Some((block, end)) = open.pop() {
            let block = &self.blocks[block];
            let mut earlier = (block.instructions.start..end).rev();
            match earlier.find(|&position| self.instructions[position].writes().touches(registers)) {
                Some(writer) => {
                    let target = made.get(&writer).filter(|(made, _)| *made == registers)?.1?;
                    (*found.get_or_insert(target) == target).then_some(())?;
                }
                None if block.predecessors.is_empty() || block.instructions.start == 0 => return None,
                None => {
                    let unseen = block.predecessors.iter().filter(|&&other| seen.insert(other));
                    open.extend(unseen.map(|&other| (other, self.blocks[other].instructions.end)));
                }
            }
        }
        found
    }
}
