//! Goes through the tasks of one stage, and decides which words are in the host's registers.

use std::mem::offset_of;

use super::assembler::{Assembler, Label, Operand, Register, Width};
use super::names::{self, FRAME, ROWS, WAVE};
use crate::jit::frame::{self, CELL};
use crate::jit::graph::{Graph, Kind, Stage, Word};
use crate::jit::memory::Accesses;
use crate::jit::schedule::Task;
use crate::lower::Target;
use crate::simd::Row;
use crate::wave::Wave;

/// The memory of a `Kind::Scalar`, a `Kind::Row` or `Kind::Mode`.
pub(super) fn place(kind: Kind) -> Option<Operand> {
    match kind {
        Kind::Scalar(place) => Some(WAVE.at(offset_of!(Wave, scalars) + 4 * usize::from(place))),
        Kind::Mode => Some(WAVE.at(offset_of!(Wave, mode))),
        Kind::Row(row) => Some(ROWS.at(usize::from(row) * size_of::<Row>())),
        _ => None,
    }
}

/// What the stages of a stretch share.
pub(super) struct Emitter<'a> {
    pub code: &'a mut Assembler,
    pub target: &'a Target,
    pub graph: &'a Graph,
    pub accesses: &'a Accesses,
    /// The number in the frame of the first of its sites.
    pub first_site: usize,
    /// Where to go when an address fails its check.
    pub bail: Label,
    pub exec: Word,
    /// Where each word is in memory. A check keeps there what its loads need.
    pub homes: Vec<Option<Operand>>,
    pub checks: Vec<Option<Operand>>,
    pub cells: usize,
    /// How many runs the running lanes are ahead of what `RUN` and `ROWS` say.
    pub ahead: usize,
}

impl Emitter<'_> {
    /// Consecutive cells of the frame that are free until the stretch ends.
    pub fn allot(&mut self, count: usize) -> Operand {
        self.cells += count;
        FRAME.at(frame::SPILLS + (self.cells - count) * CELL)
    }

    fn place(&self, kind: Kind) -> Option<Operand> {
        Some(place(kind)?.plus(if let Kind::Row(_) = kind { self.ahead * CELL } else { 0 }))
    }

    pub fn home(&self, word: Word) -> Option<Operand> {
        self.homes[word.index()].or_else(|| self.place(self.graph.node(word).0))
    }

    /// Whether a word needs no computing.
    pub fn is_at_hand(&self, word: Word) -> bool {
        self.home(word).is_some() || self.graph.as_constant(word).is_some()
    }
}

pub(super) struct Pass<'a, 'e> {
    pub to: &'a mut Emitter<'e>,
    is_vector: bool,
    holds: [Option<Word>; 16],
    /// A bit for each register that the running task reads.
    pinned: u16,
    /// The positions of the tasks that have yet to read each word, last first.
    uses: Vec<Vec<u32>>,
}

impl<'a, 'e> Pass<'a, 'e> {
    pub fn run(
        to: &'a mut Emitter<'e>,
        is_vector: bool,
        tasks: &[Task],
        mut emit: impl FnMut(&mut Self, &Task),
    ) {
        let graph = to.graph;
        let mut uses = vec![Vec::new(); graph.len()];
        for (position, task) in tasks.iter().enumerate().rev() {
            task.inputs(graph).into_iter().for_each(|word| uses[word.index()].push(position as u32));
        }
        let mut pass = Self { to, is_vector, holds: [None; 16], pinned: 0, uses };
        for task in tasks {
            pass.pinned = 0;
            for word in task.inputs(graph) {
                pass.uses[word.index()].pop();
                pass.pinned |= pass.holder(word).map_or(0, |register| 1 << register.0);
            }
            emit(&mut pass, task);
        }
    }

    fn holder(&self, word: Word) -> Option<Register> {
        self.holds.iter().position(|&held| held == Some(word)).map(|number| Register(number as u8))
    }

    /// When the word in a register is next read after this task.
    fn next_use(&self, number: u8) -> u32 {
        let uses = self.holds[usize::from(number)].and_then(|word| self.uses[word.index()].last());
        uses.copied().unwrap_or(u32::MAX)
    }

    /// Takes the register whose word is needed last.
    fn claim(&mut self, word: Word, avoided: u16) -> Register {
        let all: &[u8] = if self.is_vector { &names::VECTOR } else { &names::GENERAL };
        let choice =
            all.iter().rev().filter(|&number| avoided >> number & 1 == 0).max_by_key(|&&n| self.next_use(n));
        let number = *choice.expect("no task reads all registers");
        if let Some(old) = self.holds[usize::from(number)].filter(|_| self.next_use(number) != u32::MAX) {
            self.keep(old);
        }
        self.holds[usize::from(number)] = Some(word);
        self.pinned |= 1 << number;
        Register(number)
    }

    /// Makes sure that a word is in memory.
    pub fn keep(&mut self, word: Word) {
        if let Some(register) = self.holder(word).filter(|_| !self.to.is_at_hand(word)) {
            let cell = self.to.allot(1);
            self.write(cell, register);
            self.to.homes[word.index()] = Some(cell);
        }
    }

    pub fn write(&mut self, to: Operand, from: Register) {
        match self.is_vector {
            true => self.to.code.unary(names::STORE, from, to),
            false => self.to.code.store(Width::Dword, to, from),
        }
    }

    pub fn is_held(&self, word: Word) -> bool {
        self.holder(word).is_some()
    }

    /// A word in a register, or in memory.
    pub fn operand(&mut self, word: Word) -> Operand {
        if let Some(register) = self.holder(word) {
            return register.into();
        }
        match (self.to.graph.as_constant(word), self.to.home(word)) {
            (Some(value), _) if self.is_vector => self.to.code.splat(value),
            (_, Some(home)) if !self.is_vector || self.to.graph.stage(word) == Stage::Lanes => home,
            _ => self.register(word).into(),
        }
    }

    pub fn register(&mut self, word: Word) -> Register {
        if let Some(register) = self.holder(word) {
            return register;
        }
        let (register, graph) = (self.claim(word, self.pinned), self.to.graph);
        let home = self.to.home(word);
        let code = &mut *self.to.code;
        match (graph.as_constant(word), self.is_vector) {
            (Some(value), false) => code.set(register, value),
            (Some(value), true) => {
                let constant = code.splat(value);
                code.unary(names::LOAD, register, constant);
            }
            (None, is_vector) => {
                let home = home.expect("a word is computed before it is read");
                match (is_vector, graph.stage(word)) {
                    (false, _) => code.load(Width::Dword, register, home),
                    (true, Stage::Lanes) => code.unary(names::LOAD, register, home),
                    (true, _) => code.unary(names::broadcast(4), register, home),
                }
            }
        }
        register
    }

    /// The register for a result, once the task has its inputs. It may be that of one which is not read again.
    pub fn result(&mut self, word: Word) -> Register {
        let needed =
            (0..16).filter(|&number| self.next_use(number) != u32::MAX).fold(0, |all, n| all | 1 << n);
        self.claim(word, self.pinned & needed)
    }

    /// The same, but it is the register of no input other than `replaced`.
    pub fn result_apart(&mut self, word: Word, replaced: Operand) -> Register {
        match replaced {
            Operand::Register(register) if self.next_use(register.0) == u32::MAX => {
                self.holds[usize::from(register.0)] = Some(word);
                register
            }
            _ => self.claim(word, self.pinned),
        }
    }

    /// Stores a word to a guest's register.
    pub fn commit(&mut self, register: Kind, word: Word) {
        let Some(place) = self.to.place(register) else { return };
        let from = self.register(word);
        self.write(place, from);
        if !self.to.is_at_hand(word) {
            self.to.homes[word.index()] = Some(place);
        }
    }
}
