//! The code that direct branches reach from one address, as basic blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::lower::Traits;
use crate::meaning::{Meaning, Test};
use crate::op::Op;

/// The micro-ops that one meaning covers, or one without a meaning.
pub(super) struct Step {
    pub ops: Vec<Op>,
    /// The rows that its instruction names.
    pub rows: Vec<Range<u16>>,
    pub starts_instruction: bool,
    /// How many of its block's instructions have started by then, and the address of its own.
    pub origin: (u32, u64),
}

impl Step {
    pub fn meaning(&self) -> Option<&Meaning> {
        self.ops[0].meaning()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Goto(u64),
    Branch {
        test: Test,
        taken: u64,
        next: u64,
    },
    /// It goes on once the barrier has completed.
    Await(u64),
    End,
}

impl Ending {
    pub fn successors(&self) -> impl Iterator<Item = u64> + Clone + use<> {
        match *self {
            Self::Goto(next) | Self::Await(next) => [Some(next), None],
            Self::Branch { taken, next, .. } => [Some(taken), Some(next)],
            Self::End => [None; 2],
        }
        .into_iter()
        .flatten()
    }
}

pub(super) struct Block {
    pub steps: Range<usize>,
    pub length: u32,
    /// The address of its last instruction.
    pub last: u64,
    pub ending: Ending,
}

pub(super) struct Region {
    pub steps: Vec<Step>,
    /// By their addresses. A successor that is not among them is outside.
    pub blocks: BTreeMap<u64, Block>,
}

/// An instruction's micro-ops and traits, and the address that follows it.
pub(super) type Lowered = (Vec<Op>, Traits, u64);

struct Instruction {
    ops: Vec<Op>,
    traits: Traits,
    next: u64,
    ending: Option<Ending>,
}

impl Instruction {
    /// Gives nothing for one that only the interpreter can run: it faults, jumps through a register,
    /// or changes MODE.
    fn new((mut ops, traits, next): Lowered) -> Option<Self> {
        let ending = match ops.last().and_then(Op::meaning) {
            Some(&Meaning::Branch(_, taken)) if traits.only_jumps => Some(Ending::Goto(taken)),
            Some(&Meaning::Branch(test, taken)) => Some(Ending::Branch { test, taken, next }),
            Some(Meaning::Await) => Some(Ending::Await(next)),
            Some(Meaning::End) => Some(Ending::End),
            _ if traits.ends_block => return None,
            _ => None,
        };
        ops.truncate(ops.len() - usize::from(ending.is_some()));
        Some(Self { ops, traits, next, ending })
    }
}

impl Region {
    /// Takes at most `room` instructions, of those that `lower` gives.
    pub fn new(start: u64, room: usize, lower: impl Fn(u64) -> Option<Lowered>) -> Self {
        let (mut instructions, mut leaders) = (BTreeMap::new(), BTreeSet::from([start]));
        let mut pending = vec![start];
        while let Some(address) = pending.pop() {
            if instructions.contains_key(&address) {
                leaders.insert(address);
            } else if instructions.len() < room
                && let Some(instruction) = lower(address).and_then(Instruction::new)
            {
                let targets = instruction.ending.iter().flat_map(Ending::successors);
                leaders.extend(targets.clone());
                pending.extend(targets.chain(instruction.ending.is_none().then_some(instruction.next)));
                instructions.insert(address, instruction);
            }
        }
        let mut region = Self { steps: Vec::new(), blocks: BTreeMap::new() };
        for &leader in &leaders {
            let first = region.steps.len();
            let (mut address, mut length) = (leader, 0);
            while let Some(Instruction { ops, traits, next, ending }) = instructions.remove(&address) {
                length += 1;
                region.push_steps(ops, &traits, (length, address));
                let is_last = leaders.contains(&next) || !instructions.contains_key(&next);
                if let Some(ending) = ending.or(is_last.then_some(Ending::Goto(next))) {
                    let steps = first..region.steps.len();
                    region.blocks.insert(leader, Block { steps, length, last: address, ending });
                    break;
                }
                address = next;
            }
        }
        region
    }

    fn push_steps(&mut self, ops: Vec<Op>, traits: &Traits, origin: (u32, u64)) {
        for (position, op) in ops.into_iter().enumerate() {
            match (op.meaning(), self.steps.last_mut()) {
                (Some(Meaning::Continued), Some(step)) => step.ops.push(op),
                _ => self.steps.push(Step {
                    rows: if op.meaning().is_none() { traits.rows.clone() } else { Vec::new() },
                    ops: vec![op],
                    starts_instruction: position == 0,
                    origin,
                }),
            }
        }
    }

    pub fn instructions(&self) -> usize {
        self.blocks.values().map(|block| block.length as usize).sum()
    }
}
