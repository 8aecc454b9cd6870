//! Which registers hold values that are still needed.

use std::collections::{BTreeSet, HashMap};

use isakit_isa::amd::{Flow, Property, RegisterFile, Role, Use};

use crate::registers::Span;
use crate::{Block, Exit, Function, Placed, Program, RegisterSet, Registers, generated};

/// Calls that nest deeper than this count as calls of unknown functions.
const MOST_CALLS: usize = 32;

/// How many registers of each file are in use at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pressure {
    /// Vector registers.
    pub vector: u32,
    /// Accumulators.
    pub accumulator: u32,
    /// Numbered scalar registers, so not VCC, M0 or EXEC.
    pub scalar: u32,
}

impl Pressure {
    fn max(self, other: Self) -> Self {
        Self {
            vector: self.vector.max(other.vector),
            accumulator: self.accumulator.max(other.accumulator),
            scalar: self.scalar.max(other.scalar),
        }
    }
}

/// The live registers at each instruction of a function. Positions are those of [`Function::instructions`].
#[derive(Debug, Clone)]
pub struct Liveness {
    before: Vec<RegisterSet>,
    after: Vec<RegisterSet>,
    pressure: Vec<Pressure>,
}

impl Liveness {
    /// Liveness as one lane sees it: a write to a vector register ends the life of its old value. A call reads the
    /// arguments that its callee does, and a return reads the result registers that the function writes.
    pub fn new(program: &Program, function: &Function) -> Self {
        let mut callees = Callees { program, known: HashMap::new(), depth: 0 };
        Solver::new(function, Some(&mut callees), true).solve()
    }

    /// Conservative liveness, for finding registers that are safe to overwrite. It allows for lanes that a
    /// write leaves alone because they are inactive. It treats every register as live at a call, a trap and
    /// any exit but the wave's end.
    pub fn cautious(function: &Function) -> Self {
        Solver::new(function, None, true).solve()
    }

    /// What is live before an instruction.
    ///
    /// # Panics
    ///
    /// If the function has no such position. The other methods do the same.
    pub fn before(&self, position: usize) -> &RegisterSet {
        &self.before[position]
    }

    /// What is live after an instruction, on any path.
    pub fn after(&self, position: usize) -> &RegisterSet {
        &self.after[position]
    }

    /// The registers that an instruction needs: those live before it, or those live after it and its results.
    pub fn pressure(&self, position: usize) -> Pressure {
        self.pressure[position]
    }

    /// The highest pressure on each file anywhere in the function.
    pub fn peak(&self) -> Pressure {
        self.pressure.iter().copied().fold(Pressure::default(), Pressure::max)
    }
}

/// What a call does to the registers that carry arguments and results.
#[derive(Clone, Copy)]
struct Summary {
    reads: RegisterSet,
    writes: RegisterSet,
}

struct Callees<'a> {
    program: &'a Program<'a>,
    /// By address. It is empty for a function that is being worked out, so that recursion ends.
    known: HashMap<u64, Option<Summary>>,
    depth: usize,
}

impl Callees<'_> {
    fn summary(&mut self, address: u64) -> Option<Summary> {
        if let Some(&known) = self.known.get(&address) {
            return known;
        }
        let callee = self.program.function_at(address).filter(|_| self.depth < MOST_CALLS)?;
        let entry = callee.position(address)?;
        self.known.insert(address, None);
        self.depth += 1;
        let solver = Solver::new(callee, Some(self), false);
        let (arguments, writes) = (solver.arguments, solver.results);
        let summary = Summary { reads: solver.solve().before[entry] & arguments, writes };
        self.depth -= 1;
        self.known.insert(address, Some(summary));
        Some(summary)
    }
}

/// The halves of registers are live separately, since 16-bit instructions write one and keep the other.
#[derive(Clone, Copy, Default, PartialEq)]
struct Live {
    halves: [RegisterSet; 2],
    /// What is read later, even if it is written before that.
    ever_read: RegisterSet,
}

impl Live {
    fn all(&self) -> RegisterSet {
        self.halves[0] | self.halves[1]
    }

    fn add(&mut self, set: RegisterSet) {
        self.halves.iter_mut().chain([&mut self.ever_read]).for_each(|half| *half |= set);
    }

    fn join(self, other: &Self) -> Self {
        let halves = [0, 1].map(|half| self.halves[half] | other.halves[half]);
        Self { halves, ever_read: self.ever_read | other.ever_read }
    }
}

struct Solver<'a> {
    function: &'a Function,
    is_cautious: bool,
    uses: Vec<Vec<(Span, Use)>>,
    /// By the position of the call.
    calls: HashMap<usize, Summary>,
    /// What is live at each block's exit from the function.
    exits: Vec<RegisterSet>,
    /// The vector files and the scalar one, as far as an indexed access can reach them.
    indexable: RegisterSet,
    exec: Span,
    arguments: RegisterSet,
    results: RegisterSet,
}

fn vector_files() -> RegisterSet {
    RegisterSet::of([RegisterFile::Vector, RegisterFile::Accumulator].map(Span::file))
}

impl<'a> Solver<'a> {
    /// Without `callees`, the analysis is the conservative one.
    fn new(function: &'a Function, mut callees: Option<&mut Callees>, returns_results: bool) -> Self {
        let (rules, is_cautious) = (&function.rules, callees.is_none());
        let uses = Vec::from_iter(function.instructions().iter().map(|placed| Vec::from_iter(placed.uses())));
        let all = || uses.iter().flatten();
        let written = RegisterSet::of(all().filter(|(_, used)| used.is_write).map(|&(span, _)| span));
        let first = |file, count| Span::from(Registers::new(file, 0, rules.choose(count) as u16));
        let vgprs = RegisterSet::of([first(RegisterFile::Vector, &generated::ARGUMENT_VGPRS)]);
        let arguments = vgprs | RegisterSet::of([first(RegisterFile::Scalar, &generated::ARGUMENT_SGPRS)]);
        let mut summary = |target: Option<u64>| match &mut callees {
            None => Summary { reads: RegisterSet::ALL, writes: RegisterSet::default() },
            Some(callees) => {
                let unknown = Summary { reads: arguments & written, writes: vgprs };
                target.and_then(|target| callees.summary(target)).unwrap_or(unknown)
            }
        };
        let is_call = |placed: &Placed| match placed.instruction.flow() {
            Flow::Call => !function.is_local_call(placed),
            flow => flow == Flow::Trap && is_cautious,
        };
        let calls = function.instructions().iter().enumerate().filter(|(_, placed)| is_call(placed));
        let calls: HashMap<_, _> =
            calls.map(|(position, placed)| (position, summary(placed.target))).collect();
        let results = vgprs & calls.values().fold(written, |all, call| all | call.writes);
        let exits = function.blocks().iter().map(|block| match block.exit {
            Exit::None | Exit::End => RegisterSet::default(),
            Exit::Return if !is_cautious => {
                if returns_results {
                    results
                } else {
                    RegisterSet::default()
                }
            }
            Exit::Leaves(target) => summary(Some(target)).reads,
            _ => summary(None).reads,
        });
        let exits = exits.collect();
        let indexable =
            if is_cautious { RegisterSet::ALL } else { RegisterSet::of(all().map(|&(span, _)| span)) };
        Self {
            function,
            is_cautious,
            uses,
            calls,
            exits,
            indexable,
            exec: rules.register("exec"),
            arguments,
            results,
        }
    }

    /// Turns what is live after an instruction into what is live before it.
    fn step(&self, position: usize, live: &mut Live) {
        let placed = &self.function.instructions()[position];
        if let Some(call) = self.calls.get(&position) {
            live.halves.iter_mut().for_each(|half| *half = *half - call.writes);
            live.add(call.reads);
        }
        let (halves, mut writes_exec) = ([Use::LOW, Use::HIGH], false);
        for &(span, used) in self.uses[position].iter().filter(|(_, used)| used.is_write) {
            writes_exec |= span.overlaps(self.exec);
            let is_sure = !used.is_conditional && !used.is_indexed && !placed.is_indexing;
            for (half, bytes) in live.halves.iter_mut().zip(halves) {
                if is_sure && used.bytes & bytes == bytes {
                    half.remove(span);
                }
            }
        }
        for &(span, used) in
            self.uses[position].iter().filter(|(_, used)| !used.is_write && used.role != Role::Kept)
        {
            live.ever_read.insert(span);
            let read = live.halves.iter_mut().zip(halves).filter(|(_, bytes)| used.bytes & bytes != 0);
            read.for_each(|(half, _)| half.insert(span));
            if let Some(base) = span.registers().filter(|_| used.is_indexed) {
                live.add(self.indexable & RegisterSet::of([Span::file(base.file)]));
            }
        }
        if placed.is_indexing || placed.instruction.has(Property::StartsIndexing) {
            live.add(self.indexable & vector_files());
        }
        if writes_exec && self.is_cautious {
            // Later writes run under another mask, so they may miss lanes that are active here.
            live.add(live.ever_read & vector_files());
        }
    }

    fn solve(&self) -> Liveness {
        let (blocks, count) = (self.function.blocks(), self.uses.len());
        let mut entries = vec![Live::default(); blocks.len()];
        let at_end = |block: usize, entries: &[Live]| {
            let mut live = Live::default();
            live.add(self.exits[block]);
            blocks[block].successors.iter().fold(live, |live, &successor| live.join(&entries[successor]))
        };
        let mut open = BTreeSet::from_iter(0..blocks.len());
        while let Some(block) = open.pop_last() {
            let mut live = at_end(block, &entries);
            blocks[block].instructions.clone().rev().for_each(|position| self.step(position, &mut live));
            if std::mem::replace(&mut entries[block], live) != live {
                open.extend(&blocks[block].predecessors);
            }
        }
        let (empty, numbered) = (vec![RegisterSet::default(); count], self.function.rules.numbered_sgprs());
        let mut liveness =
            Liveness { before: empty.clone(), after: empty, pressure: vec![Pressure::default(); count] };
        let pressure = |set: RegisterSet| Pressure {
            vector: set.count(Span::file(RegisterFile::Vector)),
            accumulator: set.count(Span::file(RegisterFile::Accumulator)),
            scalar: set.count(numbered),
        };
        for (block, Block { instructions, .. }) in blocks.iter().enumerate() {
            let mut live = at_end(block, &entries);
            for position in instructions.clone().rev() {
                let after = live.all();
                self.step(position, &mut live);
                let results =
                    self.uses[position].iter().filter(|(_, used)| used.is_write).map(|&(span, _)| span);
                (liveness.before[position], liveness.after[position]) = (live.all(), after);
                liveness.pressure[position] =
                    pressure(live.all()).max(pressure(after | RegisterSet::of(results)));
            }
        }
        liveness
    }
}
