//! Giving addresses to the items, with hops for the branches that cannot reach their targets.
//!
//! A hop is a plain jump on the way to the target, which the surrounding code jumps over. Unlike an indirect
//! jump, it needs no registers and leaves SCC alone.

use isakit_hsaco::SectionKind;
use isakit_isa::amd::Instruction;

use super::Rewriter;
use super::items::{Branch, Content, Goal, Items};
use crate::rules::with_number;
use crate::{Cause, Error, Rules, generated};

/// What follows code moves by whole pages, and so keeps its alignment and its distances.
const PAGE: u64 = 0x1000;
pub(super) const VARIABLE_ALIGNMENT: u64 = 16;
/// Each round adds at most one hop to a branch, so this bounds the distance to some tens of MiB.
const MOST_ROUNDS: usize = 400;

pub(super) struct Layout<'a> {
    rewriter: &'a Rewriter<'a>,
    pub items: Items<'a>,
    /// The new address and size of each section.
    pub sections: Vec<(u64, u64)>,
    /// The address of each new variable, and that after the last.
    pub variables: Vec<u64>,
    pub nop: Instruction,
    pub jump: Instruction,
    /// The branch distance that the hardware gets wrong, counted from the start of the branch, or 0 if there
    /// is none.
    faulty_distance: u64,
}

impl Branch {
    pub fn size(&self) -> u64 {
        self.instruction.size() as u64 * (1 + u64::from(self.is_padded))
    }
}

impl Content<'_> {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Branch(branch) => branch.size(),
            Self::Instruction(instruction) | Self::Distance { instruction, .. } => instruction.size() as u64,
        }
    }
}

impl<'a> Layout<'a> {
    pub fn new(rewriter: &'a Rewriter<'a>) -> Result<Self, Error> {
        let rules = Rules::new(rewriter.object.target(), None)?;
        let nop = rules.parse(&with_number(rules.choose(&generated::NOP_TEXT), 0))?;
        let jump = rules.parse(rules.choose(&generated::JUMP_TEXT))?;
        let faulty_distance = match u64::from(rules.choose(&generated::FAULTY_BRANCH)) {
            0 => 0,
            words => jump.size() as u64 + 4 * words,
        };
        let (items, sections, variables) = (Items::new(rewriter)?, Vec::new(), Vec::new());
        let mut layout = Self { rewriter, items, sections, variables, nop, jump, faulty_distance };
        let mut round = 0;
        loop {
            layout.place();
            match layout.mend_branches()? {
                None => break,
                Some(origin) if round == MOST_ROUNDS => {
                    return Err(layout.error(origin, Cause::BranchOutOfRange));
                }
                Some(_) => round += 1,
            }
        }
        for kernel in rewriter.program.functions() {
            if layout.address(kernel.start())? - layout.address(kernel.address())?
                != kernel.start() - kernel.address()
            {
                return Err(layout.error(kernel.start(), Cause::PrologueTooLong));
            }
        }
        Ok(layout)
    }

    pub fn error(&self, address: u64, cause: Cause) -> Error {
        self.rewriter.program.error(address, cause)
    }

    /// The bytes of some hops, with the jump over them.
    pub fn hops_size(&self, hops: &[Branch]) -> u64 {
        let size = self.jump.size() as u64 + hops.iter().map(Branch::size).sum::<u64>();
        if hops.is_empty() {
            0
        } else {
            size + if size == self.faulty_distance { self.nop.size() as u64 } else { 0 }
        }
    }

    fn place(&mut self) {
        let sections = self.rewriter.object.sections();
        let step = sections.iter().map(|section| section.alignment).fold(PAGE, u64::max);
        let mut order = Vec::from_iter(0..sections.len());
        order.sort_by_key(|&index| sections[index].address);
        self.sections = vec![(0, 0); sections.len()];
        let (mut shift, mut end) = (0, 0);
        for index in order {
            let (section, start) = (&sections[index], sections[index].address + shift);
            let mut next = start;
            for position in self.items.sections[index].clone() {
                let hops_size = self.hops_size(&self.items.all[position].hops);
                let item = &mut self.items.all[position];
                next +=
                    (item.origin % item.alignment + item.alignment - next % item.alignment) % item.alignment;
                let mut hop_address = next + self.jump.size() as u64;
                for hop in &mut item.hops {
                    hop.address = hop_address;
                    hop_address += hop.size();
                }
                item.address = next + hops_size;
                if let Content::Branch(branch) = &mut item.content {
                    branch.address = item.address;
                }
                next = item.address + item.content.size();
            }
            let size = if section.kind == SectionKind::Code { next - start } else { section.size };
            shift += size.saturating_sub(section.size).next_multiple_of(step);
            (self.sections[index], end) = ((start, size), end.max(start + size));
        }
        self.variables = vec![end.next_multiple_of(PAGE)];
        for (index, (_, size)) in self.rewriter.variables.iter().enumerate() {
            self.variables.push((self.variables[index] + size).next_multiple_of(VARIABLE_ALIGNMENT));
        }
    }

    /// Where something that was at an original address is now. For code, that is where execution enters it.
    pub fn address(&self, original: u64) -> Result<u64, Error> {
        let sections = self.rewriter.object.sections();
        // Code may take an address just outside a variable, such as that of element -1.
        let distance = |&index: &usize| {
            let (start, end) = (sections[index].address, sections[index].address + sections[index].size);
            (
                !(start..end).contains(&original),
                start.saturating_sub(original).max(original.saturating_sub(end)),
            )
        };
        let found =
            (0..sections.len()).min_by_key(distance).and_then(|index| self.address_in(index, original));
        found.ok_or_else(|| self.error(original, Cause::NoInstruction))
    }

    /// The same, for an address that belongs to a known section.
    pub fn address_in(&self, index: usize, original: u64) -> Option<u64> {
        let (section, (start, size)) = (&self.rewriter.object.sections()[index], self.sections[index]);
        if section.kind != SectionKind::Code {
            return Some(start.wrapping_add(original.wrapping_sub(section.address)));
        }
        if original == section.address + section.size {
            return Some(start + size);
        }
        let (&from, &position) = self.items.entries.range(..=original).next_back()?;
        let item = &self.items.all[position];
        let is_inside = matches!(item.content, Content::Bytes(bytes) if original - from < bytes.len() as u64);
        (original == from || is_inside).then(|| item.address + (original - from))
    }

    pub fn goal(&self, goal: Goal) -> Result<u64, Error> {
        match goal {
            Goal::Original(address) => self.address(address),
            Goal::Variable(variable) => Ok(self.variables[variable.0]),
            Goal::Hop(item, hop) => Ok(self.items.all[item].hops[hop].address),
        }
    }

    /// A branch of an item: one of its hops, or with the next number its content.
    fn branch(&mut self, item: usize, number: usize) -> Option<&mut Branch> {
        let item = &mut self.items.all[item];
        match (number == item.hops.len(), &mut item.content) {
            (true, Content::Branch(branch)) => Some(branch),
            _ => item.hops.get_mut(number),
        }
    }

    /// Gives the origin of a branch that had to change, after which the addresses are out of date.
    fn mend_branches(&mut self) -> Result<Option<u64>, Error> {
        let (mut changed, mut too_far) = (None, Vec::new());
        for item in 0..self.items.all.len() {
            for number in 0..=self.items.all[item].hops.len() {
                let (origin, faulty) = (self.items.all[item].origin, self.faulty_distance);
                let Some(&mut Branch { mut instruction, goal, address, .. }) = self.branch(item, number)
                else {
                    continue;
                };
                let distance = self.goal(goal)?.wrapping_sub(address);
                if instruction.set_branch_offset(distance as i64).is_err() {
                    let host = self.host(item, address, distance as i64);
                    too_far.push((
                        item,
                        number,
                        goal,
                        host.ok_or_else(|| self.error(origin, Cause::BranchOutOfRange))?,
                    ));
                    changed = Some(origin);
                } else if let Some(branch) = self.branch(item, number) {
                    branch.instruction = instruction;
                    if faulty != 0 && distance == faulty {
                        // A branch that is padded already loses its padding, which moves its target just as well.
                        (branch.is_padded, changed) = (!branch.is_padded, Some(origin));
                    }
                }
            }
        }
        // A new hop changes the number of its host's own branch, so the hops are added last.
        let mut new_hops = Vec::<(usize, Goal)>::new();
        for (item, number, goal, host) in too_far {
            let known =
                Vec::from_iter(new_hops.iter().filter(|(other, _)| *other == host).map(|&(_, goal)| goal));
            let shared = known.iter().position(|&other| other == goal);
            new_hops.extend(shared.is_none().then_some((host, goal)));
            let hop = Goal::Hop(host, self.items.all[host].hops.len() + shared.unwrap_or(known.len()));
            self.branch(item, number).into_iter().for_each(|branch| branch.goal = hop);
        }
        for (host, goal) in new_hops {
            self.items.all[host].hops.push(Branch {
                instruction: self.jump,
                goal,
                is_padded: false,
                address: 0,
            });
        }
        Ok(changed)
    }

    /// The item before which a branch's next hop goes. It is as far on as possible, with a margin for hops
    /// that are added in between later.
    fn host(&self, item: usize, address: u64, distance: i64) -> Option<usize> {
        let reaches = |words: &i64| { self.jump }.set_branch_offset(4 * words).is_ok();
        let limit = (0..62).map(|bits| 1 << bits).take_while(reaches).last()? as u64 * 3;
        let is_near = |&other: &usize| self.items.all[other].address.abs_diff(address) <= limit;
        let takes_hops = |&other: &usize| self.items.all[other].takes_hops;
        match distance {
            _ if distance % 4 != 0 => None,
            0.. => (item + 1..self.items.all.len()).take_while(is_near).filter(takes_hops).last(),
            _ => (0..item).rev().take_while(is_near).filter(takes_hops).last(),
        }
    }
}
