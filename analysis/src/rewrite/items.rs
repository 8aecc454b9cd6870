//! The new code as a list of items, each with a size but no address yet.

use std::collections::{BTreeMap, HashMap};

use isakit_hsaco::SectionKind;
use isakit_isa::amd::{Flow, Instruction, Value};

use super::code::Piece;
use super::{Code, Rewriter, Variable};
use crate::program::{Part, Reference, pointers};
use crate::{Cause, Error, Function, generated};

/// Kernels must start at multiples of this, so every function moves by a multiple of it.
const FUNCTION_ALIGNMENT: u64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// An address of the original code or data.
    Original(u64),
    Variable(Variable),
    /// One of the hops before an item.
    Hop(usize, usize),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Branch {
    pub instruction: Instruction,
    pub goal: Goal,
    /// Whether a no-op follows it, to avoid an offset that the hardware gets wrong.
    pub is_padded: bool,
    pub address: u64,
}

#[derive(Debug)]
pub(super) enum Content<'a> {
    Bytes(&'a [u8]),
    Instruction(Instruction),
    Branch(Branch),
    /// An instruction whose literal is a part of the distance from the end of the item `base` to a goal.
    Distance {
        instruction: Instruction,
        base: usize,
        goal: Goal,
        part: Part,
        is_subtracted: bool,
    },
}

#[derive(Debug)]
pub(super) struct Item<'a> {
    pub content: Content<'a>,
    /// The original address that it stands at or for.
    pub origin: u64,
    /// It moves from there by a multiple of this.
    pub alignment: u64,
    /// Whether jumps may be put before it, for branches that cannot reach their targets at once.
    pub takes_hops: bool,
    pub hops: Vec<Branch>,
    /// Where it is now, after its hops.
    pub address: u64,
}

#[derive(Debug, Default)]
pub(super) struct Items<'a> {
    pub all: Vec<Item<'a>>,
    /// The items of each section, by its index. Only code has any.
    pub sections: Vec<std::ops::Range<usize>>,
    /// By original address: the item that execution now reaches in its place, the item that holds its bytes, and the
    /// empty item after a function that ended there.
    pub entries: BTreeMap<u64, usize>,
    pub bodies: BTreeMap<u64, usize>,
    pub ends: HashMap<u64, usize>,
}

impl<'a> Items<'a> {
    pub fn new(rewriter: &Rewriter<'a>) -> Result<Self, Error> {
        rewriter.check_inner_addresses()?;
        let mut items = Self::default();
        for section in rewriter.object.sections() {
            let first = items.all.len();
            if section.kind == SectionKind::Code {
                let (mut done, end) = (section.address, section.address + section.data.len() as u64);
                let bytes =
                    |from: u64, to: u64| section.bytes_at(from, (to - from) as usize).unwrap_or_default();
                let alignment = section.alignment.max(FUNCTION_ALIGNMENT);
                for function in rewriter
                    .program
                    .functions()
                    .iter()
                    .filter(|it| (section.address..end).contains(&it.address()))
                {
                    items.bytes(done, bytes(done, function.address().max(done)), alignment);
                    let start = items.all.len();
                    items.function(rewriter, function, &bytes)?;
                    (items.all[start].alignment, items.all[start].takes_hops) = (alignment, false);
                    items.all[start].origin = function.address();
                    done = function.end();
                }
                items.bytes(done, bytes(done, end.max(done)), alignment);
            }
            items.sections.push(first..items.all.len());
        }
        Ok(items)
    }

    fn push(&mut self, origin: u64, content: Content<'a>) -> &mut Item<'a> {
        let position = self.all.len();
        self.all.push(Item {
            content,
            origin,
            alignment: 1,
            takes_hops: false,
            hops: Vec::new(),
            address: 0,
        });
        &mut self.all[position]
    }

    fn bytes(&mut self, origin: u64, bytes: &'a [u8], alignment: u64) {
        if !bytes.is_empty() {
            self.entries.insert(origin, self.all.len());
            self.bodies.insert(origin, self.all.len());
            self.push(origin, Content::Bytes(bytes)).alignment = alignment;
        }
    }

    fn function(
        &mut self,
        rewriter: &Rewriter,
        function: &Function,
        bytes: &dyn Fn(u64, u64) -> &'a [u8],
    ) -> Result<(), Error> {
        let (code, rules, start) = (function.instructions(), &function.rules, function.start());
        let (mut done, mut clause_end) = (function.address(), 0);
        for (block, position) in
            function.blocks().iter().flat_map(|it| it.instructions.clone().map(move |at| (it, at)))
        {
            let (placed, address) = (&code[position], code[position].address);
            self.bytes(done, bytes(done, address), 1);
            done = placed.end();
            let (first, edit) = (self.all.len(), rewriter.edits.get(&address));
            self.entries.insert(address, first);
            // The padding before a kernel's second entry gives way to new code.
            if address < start && !block.is_reachable && rules.is(&placed.instruction, generated::PADDING) {
                continue;
            }
            if address == start {
                self.push(address, Content::Bytes(&[])).alignment = FUNCTION_ALIGNMENT;
            }
            let takes_hops = address > start && position >= clause_end && block.is_reachable;
            // A clause may hold only one kind of instruction. It is just a hint, so one that changes is dropped.
            let length = clause_length(function, position);
            let last = code.get(position + length).or(code.last()).map_or(address, |last| last.address);
            let is_changed = |(&at, edit): (&u64, &super::Edit)| {
                at > address && (!edit.before.0.is_empty() || edit.replacement.is_some())
                    || at < last && !edit.after.0.is_empty()
            };
            let is_dropped = length > 0 && rewriter.edits.range(address..=last).any(is_changed);
            if length > 0 && !is_dropped {
                clause_end = position + length + 1;
            }
            edit.iter().try_for_each(|edit| self.code(function, address, &edit.before))?;
            match (edit.and_then(|edit| edit.replacement.as_ref()), placed.instruction.branch_offset()) {
                (Some(replacement), _) => self.code(function, address, replacement)?,
                (None, _) if is_dropped => {}
                (None, offset) => {
                    self.bodies.insert(address, self.all.len());
                    // What nothing reaches may be data that only looks like a branch.
                    let is_code = |&target: &u64| block.is_reachable || rewriter.locate(target).is_ok();
                    match placed.target.filter(|target| offset.is_some() && is_code(target)) {
                        Some(target) => self.branch(address, placed.instruction, target),
                        None => _ = self.push(address, Content::Instruction(placed.instruction)),
                    }
                }
            }
            edit.iter().try_for_each(|edit| self.code(function, address, &edit.after))?;
            self.all.get_mut(first).into_iter().for_each(|item| item.takes_hops = takes_hops);
        }
        self.bytes(done, bytes(done, function.end()), 1);
        self.ends.insert(function.end(), self.all.len());
        self.push(function.end(), Content::Bytes(&[]));
        for reference in &function.references {
            let item = |position: usize| self.bodies[&code[position].address];
            let items = Vec::from_iter(reference.parts.iter().map(|part| item(part.0)));
            self.link(
                function,
                reference,
                item(reference.base),
                &items,
                Goal::Original(reference.target.unwrap_or(0)),
            )?;
        }
        Ok(())
    }

    fn branch(&mut self, origin: u64, instruction: Instruction, target: u64) {
        self.push(
            origin,
            Content::Branch(Branch {
                instruction,
                goal: Goal::Original(target),
                is_padded: false,
                address: 0,
            }),
        );
    }

    fn code(&mut self, function: &Function, origin: u64, code: &Code) -> Result<(), Error> {
        for piece in &code.0 {
            match piece {
                Piece::Plain(instruction) => _ = self.push(origin, Content::Instruction(*instruction)),
                Piece::Branch(instruction, target) => self.branch(origin, *instruction, *target),
                Piece::Address(variable, instructions, reference) => {
                    let first = self.all.len();
                    instructions.iter().for_each(|&it| _ = self.push(origin, Content::Instruction(it)));
                    let items = Vec::from_iter(reference.parts.iter().map(|part| first + part.0));
                    self.link(
                        function,
                        reference,
                        first + reference.base,
                        &items,
                        Goal::Variable(*variable),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Makes the items that hold a reference's constant take a distance. Each gets a literal that any distance fits.
    fn link(
        &mut self,
        function: &Function,
        reference: &Reference,
        base: usize,
        items: &[usize],
        goal: Goal,
    ) -> Result<(), Error> {
        for (&item, &(_, operand, part)) in items.iter().zip(&reference.parts) {
            let item = &mut self.all[item];
            let fault = || function.error(item.origin, Cause::UnknownAddress);
            let Content::Instruction(mut instruction) = item.content else { return Err(fault()) };
            let wide = Value::Literal(if part == Part::Whole { u64::MAX } else { u32::MAX.into() });
            instruction.set_operand(operand, wide).map_err(|_| fault())?;
            item.content =
                Content::Distance { instruction, base, goal, part, is_subtracted: reference.is_subtracted };
        }
        Ok(())
    }
}

/// The number of following instructions that this one groups into a clause.
fn clause_length(function: &Function, position: usize) -> usize {
    let (instruction, rules) = (&function.instructions()[position].instruction, &function.rules);
    match rules.is(instruction, generated::CLAUSE).then(|| instruction.operands().next()).flatten() {
        Some(operand) if let Value::Immediate(bits) = operand.value() => {
            1 + (bits % rules.choose(&generated::CLAUSE_LENGTH)) as usize
        }
        _ => 0,
    }
}

impl Rewriter<'_> {
    /// An address inside a function, which no jump or call is known to take, may be the base of a table of code.
    fn check_inner_addresses(&self) -> Result<(), Error> {
        let is_inside_edit = |target: u64| {
            let function = self.program.function_at(target);
            function.is_some_and(|it| {
                target != it.address() && self.edits.range(it.address()..it.end()).next().is_some()
            })
        };
        for function in self.program.functions() {
            let is_called = |target| {
                function
                    .instructions()
                    .iter()
                    .any(|it| it.instruction.flow() == Flow::Call && it.target == Some(target))
            };
            let is_doubtful = |it: &&Reference| {
                !it.is_jumped_to && it.target.is_some_and(|to| is_inside_edit(to) && !is_called(to))
            };
            if let Some(reference) = function.references.iter().find(is_doubtful) {
                return Err(
                    function.error(function.instructions()[reference.base].address, Cause::AddressInsideEdit)
                );
            }
        }
        // The loader's pointers name single places, which only have to be instructions.
        let is_torn = |&target: &u64| is_inside_edit(target) && self.locate(target).is_err();
        pointers(self.object)
            .find(is_torn)
            .map_or(Ok(()), |target| Err(self.program.error(target, Cause::NoInstruction)))
    }
}
