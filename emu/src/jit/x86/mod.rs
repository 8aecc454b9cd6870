//! A region as x86-64 code with AVX2 and FMA.

mod assembler;
mod barrier;
mod memory;
mod names;
mod pass;
mod scalar;
mod stages;
mod vector;

use std::collections::BTreeMap;
use std::ops::Range;

use assembler::Width::{Dword, Qword};
use assembler::{Arithmetic, Assembler, Condition, Label, Register};
use names::*;
use pass::{Emitter, place};

use super::frame::{self, MAX_SITES, MAX_SPILLS};
use super::graph::Kind;
use super::liveness::{Live, Liveness};
use super::native::{Detour, Exit, LEFT_IN_A_DETOUR, Listing, detour_address};
use super::region::{Block, Ending, Region};
use super::stretch::Stretch;
use crate::lower::{Target, Variant};
use crate::meaning::Meaning;
use crate::op::Flow;

struct Compiler<'a> {
    code: Assembler,
    region: &'a Region,
    target: &'a Target,
    variant: Variant,
    blocks: BTreeMap<u64, Label>,
    /// Returns to Rust, with the number of an exit in EAX.
    leave: Label,
    /// Takes the number of a detour in ESI, and in EDX how many runs of lanes have started.
    interpret: Label,
    exits: Vec<Exit>,
    detours: Vec<Detour>,
    next_site: usize,
}

/// Gives nothing if the region does not fit in a frame whose sites below `first_site` are taken.
pub(super) fn compile(
    region: &Region,
    target: &Target,
    variant: Variant,
    first_site: usize,
) -> Option<Listing> {
    let mut code = Assembler::default();
    let blocks = region.blocks.keys().map(|&start| (start, code.label())).collect();
    let (leave, interpret, exits, detours) = (code.label(), code.label(), Vec::new(), Vec::new());
    let mut compiler = Compiler {
        code,
        region,
        target,
        variant,
        blocks,
        leave,
        interpret,
        exits,
        detours,
        next_site: first_site,
    };
    compiler.gates();
    let (liveness, mut entries) = (Liveness::new(region, target), Vec::new());
    for (&start, block) in &region.blocks {
        entries.push((start, compiler.code.position()));
        compiler.code.bind(compiler.blocks[&start]);
        compiler.steps(block.steps.clone(), &liveness.after_steps(block))?;
        compiler.ending(start, block);
    }
    let Compiler { code, exits, detours, next_site, .. } = compiler;
    let (bytes, start) = code.finish();
    (next_site <= MAX_SITES).then_some(Listing { bytes, start, entries, exits, detours, next_site })
}

impl Compiler<'_> {
    /// The ways between Rust and compiled code. The first takes the arguments of `native::Gate`.
    fn gates(&mut self) {
        let code = &mut self.code;
        PRESERVED.into_iter().for_each(|number| code.general(Dword, &[0xff], Register(6), Register(number)));
        for (to, from) in [(WAVE, RDI), (FRAME, RSI), (BUDGET, RDX)] {
            code.load(Qword, to, from);
        }
        code.store(Qword, FRAME.at(frame::ROWS), R8);
        code.store(Qword, FRAME.at(frame::CALL), R9);
        code.general(Dword, &[0xff], Register(4), RCX);

        // Six pushes and two return addresses leave the stack aligned for this call.
        code.bind(self.interpret);
        code.load(Qword, RDI, FRAME.at(frame::CALL));
        code.bytes(&VZEROUPPER);
        code.bytes(&[0x48, 0xb8]);
        code.bytes(&detour_address().to_le_bytes());
        code.general(Dword, &[0xff], Register(2), RAX);
        let left = code.label();
        code.with_constant(Dword, Arithmetic::Compare, RAX, LEFT_IN_A_DETOUR as i32);
        code.jump_if(Condition::Equal, left);
        code.bytes(&[0xc3]);
        code.bind(left);
        code.with_constant(Qword, Arithmetic::Add, RSP, 8);

        code.bind(self.leave);
        code.load(Qword, RDX, BUDGET);
        code.bytes(&VZEROUPPER);
        PRESERVED
            .into_iter()
            .rev()
            .for_each(|number| code.general(Dword, &[0x8f], Register(0), Register(number)));
        code.bytes(&[0xc3]);
    }

    /// The longest stretch that starts at the first of `steps`. It is empty if that cannot be compiled.
    fn longest_stretch(&self, steps: Range<usize>) -> Stretch {
        let mut stretch = Stretch::new(self.target.lanes, self.variant.has_default_floats());
        self.region.steps[steps].iter().try_for_each(|step| stretch.push(step));
        stretch
    }

    /// `live` is what is live after each step.
    fn steps(&mut self, steps: Range<usize>, live: &[Live]) -> Option<()> {
        let (mut at, mut uncompiled) = (steps.start, steps.start);
        while at < steps.end {
            let stretch = self.longest_stretch(at..steps.end);
            let length = stretch.length;
            if length > 0 {
                self.interpret_all(uncompiled..at);
                self.stretch(stretch, at, &live[at - steps.start..])?;
                uncompiled = at + length;
            } else if let Some(Meaning::Arrive) = self.region.steps[at].meaning() {
                self.interpret_all(uncompiled..at);
                barrier::arrive(&mut self.code);
                uncompiled = at + 1;
            }
            at += length.max(1);
        }
        self.interpret_all(uncompiled..steps.end);
        Some(())
    }

    fn interpret_all(&mut self, steps: Range<usize>) {
        if !steps.is_empty() {
            self.code.set(RSI, self.detours.len() as u32);
            self.code.call(self.interpret);
            self.detours.push(Detour { steps, overwritten: Vec::new(), sites: Vec::new(), first_site: 0 });
        }
    }

    fn stretch(&mut self, mut stretch: Stretch, first: usize, live: &[Live]) -> Option<()> {
        let last_vector = stretch.vector_length.saturating_sub(1);
        let mut lanes = live[last_vector];
        lanes.undo_scalar_results(&self.region.steps[first + last_vector], self.target);
        let results = stretch.results(&live[stretch.length - 1], &lanes);

        let (end, number, interpret) = (self.code.label(), self.detours.len() as u32, self.interpret);
        let [mut bail, mut lane_bail] = [end; 2];
        if !stretch.accesses.sites.is_empty() {
            [bail, lane_bail] = [false, true].map(|lanes_have_started| {
                self.code.aside(move |code| {
                    match lanes_have_started {
                        true => code.general(Dword, &[0x8d], RDX, RUN.at(1)),
                        false => code.set(RDX, 0),
                    }
                    code.set(RSI, number);
                    code.call(interpret);
                    code.jump(end);
                })
            });
        }
        let (graph, accesses, first_site) = (&stretch.graph, &stretch.accesses, self.next_site);
        let (homes, checks) = (vec![None; graph.len()], vec![None; graph.len()]);
        let mut emitter = Emitter {
            code: &mut self.code,
            target: self.target,
            graph,
            accesses,
            first_site,
            bail,
            exec: results.exec,
            homes,
            checks,
            cells: 0,
            ahead: 0,
        };
        emitter.stretch(&results, lane_bail);
        let fits = emitter.cells <= MAX_SPILLS && stretch.highest_row() < self.target.layout.rows();
        self.code.bind(end);
        self.next_site += accesses.sites.len();
        let (steps, overwritten) = (first..first + stretch.length, results.overwritten);
        self.detours.push(Detour { steps, overwritten, sites: stretch.accesses.sites, first_site });
        fits.then_some(())
    }

    fn ending(&mut self, start: u64, block: &Block) {
        self.code.with_constant(Qword, Arithmetic::Sub, BUDGET, block.length as i32);
        let following = self.blocks.range(start + 1..).next().map(|(&address, _)| address);
        let next = match block.ending {
            Ending::End => return self.exit(Exit { flow: Flow::End, pc: block.last, last: block.last }),
            Ending::Goto(next) => next,
            Ending::Await(next) => {
                let completed = barrier::pass(&mut self.code);
                self.exit(Exit { flow: Flow::Yield, pc: next, last: block.last });
                self.code.bind(completed);
                next
            }
            Ending::Branch { test, taken, next } => {
                let first = place(Kind::Scalar(test.place)).expect("a scalar has a place");
                self.code.load(Dword, RAX, first);
                match test.is_wide {
                    true => self.code.arithmetic(Dword, Arithmetic::Or, RAX, first.plus(4)),
                    false => self.code.general(Dword, &[0x85], RAX, RAX),
                }
                let [holds, fails] = if test.is_zero {
                    [Condition::Equal, Condition::NotEqual]
                } else {
                    [Condition::NotEqual, Condition::Equal]
                };
                if let Some(&label) = self.blocks.get(&taken).filter(|_| taken > start) {
                    self.code.jump_if(holds, label);
                } else {
                    let untaken = self.code.label();
                    self.code.jump_if(fails, untaken);
                    self.goto(start, block, taken);
                    self.code.bind(untaken);
                }
                next
            }
        };
        if following != Some(next) {
            self.goto(start, block, next);
        }
    }

    /// Every loop has a jump backwards, so that is where a wave's turn ends.
    fn goto(&mut self, start: u64, block: &Block, target: u64) {
        match self.blocks.get(&target) {
            Some(&label) if target > start => return self.code.jump(label),
            Some(&label) => {
                self.code.with_constant(Qword, Arithmetic::Compare, BUDGET, 0);
                self.code.jump_if(Condition::Greater, label);
            }
            None => {}
        }
        self.exit(Exit { flow: Flow::Jump, pc: target, last: block.last });
    }

    fn exit(&mut self, exit: Exit) {
        self.code.set(RAX, self.exits.len() as u32);
        self.code.jump(self.leave);
        self.exits.push(exit);
    }
}
