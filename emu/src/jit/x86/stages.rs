//! The code of a stretch: what comes before the lanes, the loop over them, and what comes after.

use super::assembler::Width::{self, Dword, Qword};
use super::assembler::{Arithmetic, Condition, Label, Operand, Register, Shift};
use super::memory::compare_active;
use super::names::*;
use super::pass::{Emitter, Pass, place};
use crate::jit::frame::{self, CELL, MAX_RUNS};
use crate::jit::graph::{Kind, Node, Stage, Word};
use crate::jit::schedule::{Task, schedule};
use crate::jit::stretch::Results;
use crate::simd::Row;

const RUNS_IN_A_ROW: u32 = (size_of::<Row>() / CELL) as u32;
/// The most tasks for which the loop over a row's runs is written out.
const MAX_UNROLLED: usize = 24;

impl Emitter<'_> {
    /// `lane_bail` takes over from `bail` once the lanes run.
    pub fn stretch(&mut self, results: &Results, lane_bail: Label) {
        let graph = self.graph;
        let commits =
            || Vec::from_iter(results.scalars.iter().map(|&(at, word)| Task::Commit(Kind::Scalar(at), word)));
        let is_ballot = |word: Word| matches!(graph.node(word).0, Kind::Ballot(_));
        let after = schedule(graph, commits(), |word| graph.stage(word) != Stage::After || is_ballot(word));
        let ballots =
            Vec::from_iter(after.iter().flat_map(|task| task.inputs(graph)).filter(|&word| is_ballot(word)));
        let mut truths = Vec::from_iter(ballots.iter().map(|&ballot| graph.node(ballot).1[0]));
        truths.sort();
        truths.dedup();

        let lanes = self.lane_tasks(results, &truths);
        self.before(&lanes);
        if !lanes.is_empty() {
            self.bail = lane_bail;
            let cells = self.lanes(&lanes, truths.len(), &results.overwritten);
            for ballot in ballots {
                let Node(Kind::Ballot(half), [truth, ..]) = graph.node(ballot) else { continue };
                self.homes[ballot.index()] =
                    truths.binary_search(&truth).ok().map(|at| cells[at].plus(4 * usize::from(half)));
            }
        }
        let after = schedule(graph, commits(), |word| self.is_at_hand(word));
        Pass::run(self, false, &after, Pass::scalar_task);
    }

    fn lane_tasks(&self, results: &Results, truths: &[Word]) -> Vec<Task> {
        let mut goals =
            Vec::from_iter(results.rows.iter().map(|&(row, word)| Task::Commit(Kind::Row(row), word)));
        goals.extend(truths.iter().enumerate().map(|(number, &truth)| Task::Vote(number, truth)));
        goals.extend(self.accesses.lane_checks.iter().map(|&check| Task::Compute(check)));
        goals.extend(
            self.accesses
                .store
                .iter()
                .map(|store| Task::Store([&store.address[..], &store.data, &[self.exec]].concat())),
        );
        schedule(self.graph, goals, |word| self.graph.stage(word) == Stage::Before || self.is_at_hand(word))
    }

    /// Checks the scalar loads, and puts in memory the shared words that the lanes read.
    fn before(&mut self, lanes: &[Task]) {
        let graph = self.graph;
        let mut goals = Vec::from_iter(self.accesses.scalar_checks.iter().map(|&check| Task::Compute(check)));
        for word in lanes
            .iter()
            .flat_map(|task| task.inputs(graph))
            .filter(|&word| graph.stage(word) == Stage::Before)
        {
            if let Node(Kind::Mask, [low, high, _]) = graph.node(word)
                && let Kind::Scalar(first) = graph.node(low).0
                && (self.target.lanes == 32 || graph.node(high).0 == Kind::Scalar(first.wrapping_add(1)))
            {
                self.homes[word.index()] = self.home(low);
            }
            goals.extend((!self.is_at_hand(word)).then_some(Task::Keep(word)));
        }
        let tasks = schedule(graph, goals, |word| self.is_at_hand(word));
        Pass::run(self, false, &tasks, Pass::scalar_task);
    }

    /// Gives the cells that then hold the ballots.
    fn lanes(&mut self, tasks: &[Task], ballots: usize, overwritten: &[u16]) -> Vec<Operand> {
        let width = if self.target.lanes == 32 { Dword } else { Qword };
        let cells = Vec::from_iter((0..ballots).map(|_| self.allot(1)));
        let tallies =
            Vec::from_iter(cells.iter().enumerate().map(|(number, &cell)| {
                GENERAL.get(number).map_or(cell, |&register| Register(register).into())
            }));
        let top = self.code.label();
        self.code.load(Qword, ROWS, FRAME.at(frame::ROWS));
        self.code.arithmetic(Dword, Arithmetic::Xor, RUN, RUN);
        tallies.iter().for_each(|&tally| self.code.store(Qword, tally, RUN));
        self.code.bind(top);
        // A short loop would cost the host's branch predictor more than its copies cost the cache.
        let is_unrolled = tasks.len() <= MAX_UNROLLED && !self.accesses.has_lanes();
        let (homes, copies) = (self.homes.clone(), if is_unrolled { RUNS_IN_A_ROW as usize } else { 1 });
        self.back_up(overwritten);
        for ahead in 0..copies {
            (self.homes, self.ahead) = (homes.clone(), ahead);
            self.run(tasks, &tallies, width);
        }
        self.code.with_constant(Qword, Arithmetic::Add, ROWS, (copies * CELL) as i32);
        self.code.with_constant(Dword, Arithmetic::Add, RUN, copies as i32);
        if !is_unrolled {
            self.code.general(Dword, &[0xf7], Register(0), RUN);
            self.code.bytes(&(RUNS_IN_A_ROW - 1).to_le_bytes());
            self.code.jump_if(Condition::NotEqual, top);
        }
        if self.target.lanes == 64 {
            let to_second_half = (self.target.layout.rows() - 1) * size_of::<Row>();
            self.code.with_constant(Qword, Arithmetic::Add, ROWS, to_second_half as i32);
            self.code.with_constant(Dword, Arithmetic::Compare, RUN, MAX_RUNS as i32);
            self.code.jump_if(Condition::NotEqual, top);
        }
        for (&cell, &register) in cells.iter().zip(&GENERAL) {
            self.code.store(width, cell, Register(register));
        }
        cells
    }

    /// Runs eight lanes.
    fn run(&mut self, tasks: &[Task], tallies: &[Operand], width: Width) {
        let (accesses, next) = (self.accesses, self.code.label());
        if accesses.has_lanes() {
            let exec = self.mask(self.exec);
            compare_active(self.code, exec, 0);
            self.code.jump_if(Condition::Equal, next);
        }
        Pass::run(self, true, tasks, |pass, task| match *task {
            Task::Compute(word) => pass.lanes(word),
            Task::Keep(word) => pass.keep(word),
            Task::Commit(register, word) => pass.commit(register, word),
            Task::Store(_) => accesses.store.iter().for_each(|store| pass.store(store)),
            Task::Vote(number, truth) => {
                let truth = pass.register(truth);
                pass.to.code.unary(SIGNS, RAX, truth);
                pass.to.code.general(width, &[0x09], RAX, tallies[number]);
            }
        });
        self.code.bind(next);
        tallies.iter().for_each(|&tally| self.code.shift(width, Shift::RotateRight, tally, Some(8)));
    }

    fn back_up(&mut self, rows: &[u16]) {
        if !rows.is_empty() {
            self.code.load(Dword, RAX, RUN);
            self.code.shift(Dword, Shift::Left, RAX, Some(CELL.ilog2() as u8));
        }
        for (number, row) in rows.iter().filter_map(|&row| place(Kind::Row(row))).enumerate() {
            self.code.unary(LOAD, SPARE[0], row);
            self.code.unary(
                STORE,
                SPARE[0],
                FRAME.at(frame::BACKUPS + number * MAX_RUNS * CELL).indexed(RAX, 1),
            );
        }
    }
}
