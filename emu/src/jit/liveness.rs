//! Which registers may still be read. What is not live is never stored.
//!
//! A vector instruction leaves inactive lanes alone, so those are followed apart from the active ones. A
//! result needs blending only if its register's inactive lanes are live.

use std::collections::BTreeMap;
use std::ops::Range;

use super::region::{Block, Ending, Region, Step};
use crate::intrinsic::{Direction, Part};
use crate::lower::{MAX_ROWS, Target};
use crate::meaning::{Access, Computation, Meaning, Reach};
use crate::op::{Operands, Source, Words};
use crate::wave::scalar;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Set([u64; MAX_ROWS.div_ceil(64)]);

impl Set {
    const EMPTY: Self = Self([0; _]);
    const FULL: Self = Self([u64::MAX; _]);

    pub fn contains(&self, member: u16) -> bool {
        self.0.get(usize::from(member / 64)).is_some_and(|word| word >> (member % 64) & 1 != 0)
    }

    fn set(&mut self, members: Range<u16>, is_in: bool) {
        for member in members {
            if let Some(word) = self.0.get_mut(usize::from(member / 64)) {
                *word = *word & !(1 << (member % 64)) | u64::from(is_in) << (member % 64);
            }
        }
    }

    fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Live {
    pub scalars: Set,
    /// The rows whose lanes are live, for the lanes that are active now and for the others.
    pub active: Set,
    pub inactive: Set,
}

fn span(first: impl Into<u16>, count: impl Into<u16>) -> Range<u16> {
    let first = first.into();
    first..first + count.into()
}

impl Live {
    const NOTHING: Self = Self { scalars: Set::EMPTY, active: Set::EMPTY, inactive: Set::EMPTY };
    const ALL: Self = Self { scalars: Set::FULL, active: Set::FULL, inactive: Set::FULL };

    fn union(&self, other: &Self) -> Self {
        Self {
            scalars: self.scalars.union(&other.scalars),
            active: self.active.union(&other.active),
            inactive: self.inactive.union(&other.inactive),
        }
    }

    fn change_exec(&mut self) {
        self.active = self.active.union(&self.inactive);
        self.inactive = self.active;
    }

    fn write_scalars(&mut self, places: Range<u16>) {
        if places.start < u16::from(scalar::EXEC) + 2 && places.end > scalar::EXEC.into() {
            self.change_exec();
        }
        self.scalars.set(places, false);
    }

    fn read(&mut self, source: Source, words: u8) {
        match source.is_uniform {
            true => self.scalars.set(span(source.scalar, words), true),
            false => self.active.set(span(source.row, words), true),
        }
    }

    /// Goes back over what a step writes to scalar registers, which is the last that it does.
    pub fn undo_scalar_results(&mut self, step: &Step, target: &Target) {
        match step.meaning() {
            Some(Meaning::Compute(computation)) => {
                for (&place, &words) in step.ops[0].operands.outputs.iter().zip(computation.outputs) {
                    if words == 0 || !computation.is_vector {
                        self.write_scalars(span(place, places(computation, words, target)));
                    }
                }
            }
            Some(Meaning::ScalarLoad(load)) => self.write_scalars(span(load.target, load.words)),
            Some(_) => {}
            None => self.change_exec(),
        }
    }

    /// Goes back over a step.
    fn undo(&mut self, step: &Step, target: &Target) {
        self.undo_scalar_results(step, target);
        match step.meaning() {
            Some(Meaning::Compute(computation)) => self.undo_body(computation, &step.ops[0].operands, target),
            Some(Meaning::Transfer(accesses)) => {
                accesses.iter().rev().for_each(|access| self.undo_access(access))
            }
            Some(Meaning::ScalarLoad(load)) => {
                self.read(load.base, 2);
                self.read(load.register, 1);
            }
            Some(_) => {}
            None => {
                self.scalars = Set::FULL;
                step.rows.iter().for_each(|rows| self.active.set(rows.clone(), true));
                self.change_exec();
            }
        }
        self.read(Source::scalar(scalar::EXEC), 2);
        if step.starts_instruction {
            let temporaries = target.layout.registers()..target.layout.rows() as u16;
            self.active.set(temporaries.clone(), false);
            self.inactive.set(temporaries, false);
            self.scalars.set(scalar::SINK.into()..256, false);
        }
    }

    fn undo_body(&mut self, computation: &Computation, operands: &Operands, target: &Target) {
        for (&row, &words) in
            operands.outputs.iter().zip(computation.outputs).filter(|_| computation.is_vector)
        {
            self.active.set(span(row, words), false);
        }
        for (&source, &words) in operands.inputs.iter().zip(computation.inputs) {
            self.read(source, places(computation, words, target));
        }
    }

    fn undo_access(&mut self, access: &Access) {
        let is_read = access.direction == Direction::Write || access.element.part != Part::Whole;
        self.active.set(span(access.data, access.element.words()), is_read);
        self.read(
            Source::vector(access.address),
            if let Reach::Pointer { .. } = access.reach { 2 } else { 1 },
        );
        if let Reach::Based(base) = access.reach {
            self.read(base, 2);
        }
    }
}

/// How many registers hold a value of a body.
fn places(computation: &Computation, words: Words, target: &Target) -> u8 {
    match words {
        0 if computation.is_vector => target.lanes as u8 / 32,
        _ => words.max(1),
    }
}

/// What is live at the start of each block.
pub(super) struct Liveness<'a> {
    region: &'a Region,
    target: &'a Target,
    entering: BTreeMap<u64, Live>,
}

impl<'a> Liveness<'a> {
    pub fn new(region: &'a Region, target: &'a Target) -> Self {
        let entering = region.blocks.keys().map(|&start| (start, Live::NOTHING)).collect();
        let (mut liveness, mut has_grown) = (Self { region, target, entering }, true);
        while std::mem::take(&mut has_grown) {
            for (&start, block) in region.blocks.iter().rev() {
                let mut live = liveness.leaving(block);
                region.steps[block.steps.clone()].iter().rev().for_each(|step| live.undo(step, target));
                has_grown |= liveness.entering.insert(start, live) != Some(live);
            }
        }
        liveness
    }

    fn leaving(&self, block: &Block) -> Live {
        let successors =
            block.ending.successors().map(|start| self.entering.get(&start).unwrap_or(&Live::ALL));
        let mut live = successors.fold(Live::NOTHING, |all, live| all.union(live));
        if let Ending::Branch { test, .. } = block.ending {
            live.read(Source::scalar(test.place), 1 + u8::from(test.is_wide));
        }
        live
    }

    /// What is live after each step of a block.
    pub fn after_steps(&self, block: &Block) -> Vec<Live> {
        let mut live = self.leaving(block);
        let mut all = Vec::from_iter(self.region.steps[block.steps.clone()].iter().rev().map(|step| {
            let after = live;
            live.undo(step, self.target);
            after
        }));
        all.reverse();
        all
    }
}
