//! Sorting an instruction and its operands into the groups and sets that rules name.

use isakit_isa::amd::{Form, Instruction, Role, Use, Value};

use super::Rules;
use super::rows::{Access, Demand, Selector};
use crate::registers::Span;
use crate::{Placed, generated};

/// One read or write of an instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Used {
    pub span: Span,
    pub access: Access,
    pub bytes: u8,
    /// A bit for each set of operands that it is in.
    pub sets: u128,
}

#[derive(Debug, Clone)]
pub(crate) struct Sorted {
    /// A bit for each group that the instruction is in.
    pub groups: u128,
    pub uses: Vec<Used>,
}

/// The value of a field of the encoding, or of a part of a structured immediate.
pub(crate) fn field(instruction: &Instruction, name: &str) -> Option<u32> {
    instruction.field(name).or_else(|| {
        instruction.operands().find_map(|operand| match operand.value() {
            Value::Immediate(bits) => {
                Some(operand.kind().fields().find(|part| part.name() == name)?.get(bits))
            }
            _ => None,
        })
    })
}

fn access(used: &Use) -> Access {
    match used.role {
        _ if used.is_write => Access::Write,
        Role::Kept => Access::Keep,
        Role::Mask => Access::Mask,
        _ => Access::Read,
    }
}

impl Rules {
    /// Whether the parts of a selector that depend only on the target and the form hold.
    fn may_select(&self, selector: &Selector, form: Form) -> bool {
        let allows = |list: &[&str], name| list.is_empty() || list.binary_search(&name).is_ok();
        allows(selector.mnemonics, form.mnemonic())
            && allows(selector.encodings, form.encoding().name())
            && selector.except.binary_search(&form.mnemonic()).is_err()
            && selector.unit.is_none_or(|unit| unit == form.opcode().group())
            && selector.class.is_none_or(|class| class == form.opcode().class())
            && self.holds(selector.on)
    }

    fn candidates(&self, form: Form) -> &[&'static (u128, Selector)] {
        let find =
            || generated::GROUPS.iter().filter(|(_, selector)| self.may_select(selector, form)).collect();
        let known = self.candidates.get(form.index()).filter(|_| form.architecture() == self.architecture());
        known.map_or(&[], |known| known.get_or_init(find))
    }

    /// Whether an instruction is in one of these groups, which must not depend on its operands.
    pub(crate) fn is(&self, instruction: &Instruction, groups: u128) -> bool {
        let candidates = self.candidates(instruction.form()).iter();
        let fit =
            |all, (bit, selector): &&(u128, Selector)| if selector.is.passes(all) { all | bit } else { all };
        candidates.fold(0, fit) & groups != 0
    }

    /// The sets of a use. Those that depend on its instruction's groups are found once these are known.
    fn sets(&self, span: Span, used: &Use, groups: Option<u128>) -> u128 {
        let (access, mut sets) = (access(used), 0);
        for (bit, row, registers) in &self.operands {
            let fits = row.access == access
                && (row.of.0 | row.of.1 != 0) == groups.is_some()
                && row.of.passes(groups.unwrap_or(0))
                && span.count() >= row.at_least
                && (row.names.is_empty() || row.names.contains(&used.operand))
                && registers.touches(span);
            sets |= if fits { *bit } else { 0 };
        }
        sets
    }

    pub(crate) fn sort(&self, placed: &Placed) -> Sorted {
        let all = Vec::from_iter(placed.uses());
        let sort = |(span, used): &(Span, Use)| Used {
            span: *span,
            access: access(used),
            bytes: used.bytes,
            sets: self.sets(*span, used, None),
        };
        let mut sorted = Sorted { groups: 0, uses: all.iter().map(sort).collect() };
        let sets = sorted.sets();
        for (bit, selector) in self.candidates(placed.instruction.form()) {
            if sorted.groups & bit == 0 && sorted.fits(selector, sets, &placed.instruction) {
                sorted.groups |= bit;
            }
        }
        for (used, (span, original)) in sorted.uses.iter_mut().zip(&all) {
            used.sets |= self.sets(*span, original, Some(sorted.groups));
        }
        sorted
    }

    /// The passes of a matrix instruction.
    pub(crate) fn passes(&self, instruction: &Instruction, sorted: &Sorted) -> Option<u8> {
        let fits = |selector| {
            self.may_select(selector, instruction.form()) && sorted.fits(selector, sorted.sets(), instruction)
        };
        generated::PASSES.iter().find(|(_, selector)| fits(selector)).map(|&(passes, _)| passes)
    }
}

impl Sorted {
    fn sets(&self) -> u128 {
        self.uses.iter().fold(0, |sets, used| sets | used.sets)
    }

    pub fn spans(&self, access: Access) -> impl Iterator<Item = Span> {
        self.uses.iter().filter(move |used| used.access == access).map(|used| used.span)
    }

    fn fits(&self, selector: &Selector, sets: u128, instruction: &Instruction) -> bool {
        let meets = |demand: &Demand| match *demand {
            Demand::Field(name, values) => {
                field(instruction, name).is_some_and(|value| values.contains(&value))
            }
            Demand::Bits(name, mask) => field(instruction, name).is_some_and(|value| value & mask != 0),
            Demand::Empties(counter) => {
                instruction.waits().any(|wait| wait.counter == counter && wait.count == 0)
            }
            Demand::OverwritesSource => self
                .spans(Access::Write)
                .any(|result| self.spans(Access::Read).any(|source| source.overlaps(result))),
        };
        selector.is.passes(self.groups) && selector.has.passes(sets) && selector.demands.iter().all(meets)
    }
}
