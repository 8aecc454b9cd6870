//! Follows undefined bits through the IR of one basic block.
//!
//! Few values are ever undefined. So each block keeps a *slice*: the nodes that depend on a register or a
//! load that has been undefined in some run of the block. Only those nodes are evaluated, and usually there
//! are none.

use std::collections::{BTreeMap, BTreeSet};

use isakit_emu_ir::{
    Block, Function, Helper, IntegerOp, Kind, Live, Op, Register, RegisterSet, Value, evaluate,
};

use super::taint::{Registers, Taint, cell_of};
use super::{Doubt, Verdict};
use crate::simd::set_bits;
use crate::wave::scalar;

/// How a block uses 64 registers, as masks. A *cell* is a register's index, and bit `n` stands for cell `64 *
/// word + n`.
#[derive(Clone, Copy, Default)]
struct Cells {
    word: usize,
    /// The registers whose old values the block uses in the active lanes, and in the inactive lanes.
    active: u64,
    inactive: u64,
    /// The registers that the block writes, and those of them whose inactive lanes keep their old values.
    written: u64,
    merged: u64,
}

pub(super) struct Flow {
    function: Function,
    all_lanes: u64,
    cells: Box<[Cells]>,
    /// By cell: the node that reads the register's value on entry, and the last node that sets the register.
    reads: BTreeMap<usize, Value>,
    results: BTreeMap<usize, Value>,
    /// The registers that helpers read directly from the wave: the cells that still have their value from the
    /// block's entry, and the nodes that set the others.
    helper_cells: BTreeSet<usize>,
    helper_writes: BTreeSet<Value>,
    /// For each access: its position in the function's order, and the IR value of each word that it loads.
    accesses: Box<[(usize, Vec<Option<Value>>)]>,
    /// The values that have brought undefined bits into the block.
    sources: Vec<Value>,
    /// The nodes that depend on `sources`, with their positions, and the cells that the block sets to such a
    /// node.
    slice: Vec<(usize, Value)>,
    sliced_results: Vec<(usize, Value)>,
    /// The taint of each value, by its index. A value that is neither a source nor in the slice has none.
    taints: Vec<Taint>,
    /// The values that depend only on EXEC, computed for the EXEC in `known_for`, and the nodes that compute
    /// them.
    known: Vec<Option<u64>>,
    known_for: u64,
    knowable: Vec<Value>,
    /// The masks of the lanes that loads write, where such a mask is EXEC combined with a uniform condition.
    load_masks: BTreeSet<Value>,
}

/// A buffer load writes no lane if its descriptor is of another type. As in the exact pass, it still counts
/// as defining its result in all active lanes, so these masks are treated as EXEC.
fn load_masks(function: &Function) -> BTreeSet<Value> {
    let conjuncts = |mask: Value| match function[mask].op {
        Op::Integer(IntegerOp::And) => function[mask].arguments(),
        _ => &[],
    };
    let is_exec_if_uniform = |&mask: &Value| {
        let is_exec = |&part: &Value| function.starts.iter().any(|start| start.exec == part);
        conjuncts(mask).iter().any(is_exec) && conjuncts(mask).iter().any(|&part| function[part].is_uniform)
    };
    let masks =
        function.accesses.iter().filter(|access| access.has_result).map(|access| access.address().mask);
    masks.flat_map(conjuncts).copied().filter(is_exec_if_uniform).collect()
}

impl Flow {
    pub fn new(Block { function, footprints }: Block) -> Self {
        let (mut reads, mut results) = (BTreeMap::new(), BTreeMap::new());
        let (mut helper_cells, mut helper_writes) = (BTreeSet::new(), BTreeSet::new());
        let (mut by_helpers, mut written) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        let mut accesses =
            Vec::from_iter(function.accesses.iter().map(|access| (0, vec![None; access.words()])));
        for (position, &value) in function.order.iter().enumerate() {
            match function[value].op {
                Op::Get(register) if !by_helpers.contains(register) => {
                    reads.extend(cell_of(register).zip(Some(value)))
                }
                Op::Set(register) => {
                    written.insert(register);
                    results.extend(cell_of(register).zip(Some(value)));
                }
                Op::Call(index) => {
                    let (reads, writes) = function.calls[index as usize].helper.registers();
                    for cell in reads.iter().filter_map(cell_of) {
                        match results.get(&cell) {
                            Some(&set) => helper_writes.insert(set),
                            None => helper_cells.insert(cell),
                        };
                    }
                    writes.iter().filter_map(cell_of).for_each(|cell| _ = results.remove(&cell));
                    by_helpers = by_helpers | writes;
                }
                Op::Access(index) => accesses[index as usize].0 = position,
                Op::Result(word) if let Op::Access(index) = function[function[value].arguments()[0]].op => {
                    accesses[index as usize].1[usize::from(word)] = Some(value);
                }
                _ => {}
            }
        }
        let live = footprints.iter().rev().fold(Live::NONE, Live::before);
        let replaced = RegisterSet::from_iter(
            footprints.iter().flat_map(|all| &all.replaces).map(|&(register, _)| register),
        );
        // A write that replaces only some bits or some active lanes keeps the rest of the old value.
        let partly_written = written - replaced - by_helpers;
        let mut cells = BTreeMap::<usize, Cells>::new();
        let mut add = |registers: RegisterSet, field: fn(&mut Cells) -> &mut u64| {
            for cell in registers.iter().filter_map(cell_of) {
                let word = cell / 64;
                *field(cells.entry(word).or_insert(Cells { word, ..Cells::default() })) |= 1 << (cell % 64);
            }
        };
        add(live.active | partly_written, |cells| &mut cells.active);
        add(live.inactive | partly_written, |cells| &mut cells.inactive);
        add(written | by_helpers, |cells| &mut cells.written);
        let vectors =
            RegisterSet::from_iter((written - partly_written - by_helpers).rows().map(Register::Vector));
        add(vectors, |cells| &mut cells.merged);

        let count = function.value_count();
        let mut flow = Self {
            all_lanes: u64::MAX >> (64 - function.lanes),
            cells: cells.into_values().collect(),
            reads,
            results,
            helper_cells,
            helper_writes,
            accesses: accesses.into(),
            sources: Vec::new(),
            slice: Vec::new(),
            sliced_results: Vec::new(),
            taints: vec![Taint::NONE; count],
            known: vec![None; count],
            known_for: 0,
            knowable: function.order.clone(),
            load_masks: load_masks(&function),
            function,
        };
        flow.learn(0);
        flow.knowable
            .retain(|&value| flow.known[value.index()].is_some() && flow.function.constant(value).is_none());
        flow
    }

    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Computes the values that depend only on EXEC.
    fn learn(&mut self, exec: u64) {
        self.known_for = exec;
        for &value in &self.knowable {
            let (node, mut arguments) = (&self.function[value], Some([0; 3]));
            if self.load_masks.contains(&value) {
                let exec = node.arguments().iter().find(|&&part| !self.function[part].is_uniform);
                self.known[value.index()] = exec.and_then(|exec| self.known[exec.index()]);
                continue;
            }
            for (position, argument) in node.arguments().iter().enumerate() {
                arguments = arguments.zip(self.known[argument.index()]).map(|(mut all, bits)| {
                    all[position] = bits;
                    all
                });
            }
            self.known[value.index()] =
                arguments.and_then(|arguments @ [a, b, _]| match (node.op, node.kind) {
                    (Op::Get(Register::Scalar(scalar::EXEC)), _) => Some(exec & 0xffff_ffff),
                    (Op::Get(Register::Scalar(place)), _)
                        if place == scalar::EXEC + 1 && self.function.lanes == 64 =>
                    {
                        Some(exec >> 32)
                    }
                    (Op::Mask, _) => Some(a | b << 32),
                    (Op::Ballot(half), _) => Some(a >> (32 * half) & 0xffff_ffff),
                    (Op::Integer(_), Kind::Bit) => evaluate::lane(node.op, arguments),
                    (op, Kind::Bit) if node.is_uniform => {
                        evaluate::lane(op, arguments).map(u64::wrapping_neg)
                    }
                    (op, _) if node.is_uniform => evaluate::lane(op, arguments),
                    _ => None,
                });
        }
    }

    /// Extends the slice with all nodes that depend on `source`.
    #[cold]
    fn add_source(&mut self, source: Value) {
        self.sources.push(source);
        let mut is_followed = vec![false; self.taints.len()];
        self.sources.iter().for_each(|source| is_followed[source.index()] = true);
        self.slice.clear();
        for (position, &value) in self.function.order.iter().enumerate() {
            if self.function.inputs(value).any(|input| is_followed[input.index()]) {
                self.slice.push((position, value));
                is_followed[value.index()] = !matches!(self.function[value].op, Op::Access(_));
            }
        }
        let results = self.results.iter().map(|(&cell, &set)| (cell, self.function[set].arguments()[0]));
        self.sliced_results = results.filter(|(_, value)| is_followed[value.index()]).collect();
    }

    /// Starts to follow one run of the block by a wave.
    #[inline(always)]
    pub fn begin<'r>(&'r mut self, registers: &'r mut Registers, exec: u64) -> Run<'r> {
        let is_involved =
            |cells: &Cells| registers.among(cells.word, cells.active | cells.inactive | cells.written) != 0;
        let is_quiet = !self.cells.iter().any(is_involved);
        let mut run = Run { flow: self, registers, exec, next: None, is_quiet, has_doubt: false };
        if !is_quiet {
            run.take_inputs();
        }
        run
    }

    /// Computes the taint of one node. Fails if undefined bits decide an address, a branch, EXEC or what a
    /// helper does.
    fn step(&mut self, value: Value) -> Verdict {
        let (function, node) = (&self.function, &self.function[value]);
        let taint = |value: &Value| self.taints[value.index()];
        let inputs = || function.inputs(value).fold(Taint::NONE, |all, input| all | taint(&input));
        let forbid = |taint: Taint| if taint.is_none() { Ok(Taint::NONE) } else { Err(Doubt) };
        self.taints[value.index()] = match node.op {
            Op::Set(register) if cell_of(register).is_some() && !self.helper_writes.contains(&value) => {
                Taint::NONE
            }
            Op::Access(index) => {
                let access = &function.accesses[index as usize];
                let address = &access.arguments[..access.arguments.len() - access.data().len()];
                let lanes = self.known[address[0].index()].unwrap_or(u64::MAX);
                forbid(
                    address.iter().fold(taint(&address[0]), |all, word| all | taint(word).in_lanes(lanes)),
                )?
            }
            Op::Call(index) => match &function.calls[index as usize].helper {
                Helper::PushLanes if !inputs().is_none() => Taint::new(self.all_lanes, u32::MAX),
                helper if helper.is_pure() => inputs().smeared(),
                _ => forbid(inputs())?,
            },
            _ if node.kind == Kind::Nothing => forbid(inputs())?,
            _ => {
                let (mut taints, mut known) = ([Taint::NONE; 3], [None; 3]);
                for (position, argument) in node.arguments().iter().enumerate() {
                    (taints[position], known[position]) = (taint(argument), self.known[argument.index()]);
                }
                Taint::of(function, node, taints, known)
            }
        };
        Ok(())
    }
}

/// One run of a block.
pub(super) struct Run<'r> {
    flow: &'r mut Flow,
    registers: &'r mut Registers,
    exec: u64,
    /// How many nodes of the slice have been evaluated. It is `None` until a source is undefined in this run.
    next: Option<usize>,
    /// Whether all the registers that the block uses, and all the values that it has loaded, are defined.
    is_quiet: bool,
    has_doubt: bool,
}

impl Run<'_> {
    #[inline(never)]
    fn take_inputs(&mut self) {
        for position in 0..self.flow.cells.len() {
            let Cells { word, active, inactive, .. } = self.flow.cells[position];
            let used = if self.exec == self.flow.all_lanes { active } else { active | inactive };
            for bit in set_bits(self.registers.among(word, used)) {
                let lanes = self.exec * (active >> bit & 1) | !self.exec * (inactive >> bit & 1);
                let (cell, taint) = (64 * word + bit, self.registers.get(64 * word + bit).in_lanes(lanes));
                if taint.is_none() {
                    continue;
                }
                self.has_doubt |= self.flow.helper_cells.contains(&cell);
                if let Some(&source) = self.flow.reads.get(&cell) {
                    self.taint(source, taint);
                }
            }
        }
    }

    fn taint(&mut self, source: Value, taint: Taint) {
        self.is_quiet = false;
        let flow = &mut *self.flow;
        if !flow.sources.contains(&source) {
            flow.add_source(source);
        }
        // Evaluating the slice has no side effects, so it can start again from the first node.
        if self.next.replace(0).is_none() {
            flow.sources.iter().for_each(|source| flow.taints[source.index()] = Taint::NONE);
            if flow.known_for != self.exec {
                flow.learn(self.exec);
            }
        }
        flow.taints[source.index()] = flow.taints[source.index()] | taint;
    }

    /// Evaluates the slice up to position `end` in the block's order.
    #[inline(never)]
    fn advance(&mut self, end: usize) -> Verdict {
        while let Some(next) = &mut self.next
            && let Some(&(_, value)) = self.flow.slice.get(*next).filter(|(position, _)| *position < end)
        {
            *next += 1;
            self.flow.step(value)?;
        }
        Ok(())
    }

    /// Records that an access has loaded undefined bits into one of its words.
    pub fn receive(&mut self, access: usize, word: usize, taint: Taint) {
        if let Some(source) = self.flow.accesses[access].1[word].filter(|_| !taint.is_none()) {
            let is_uniform = self.flow.function[source].is_uniform;
            self.taint(source, if is_uniform { Taint::new(self.flow.all_lanes, u32::MAX) } else { taint });
        }
    }

    /// The undefined bits of the words that an access stores, if it has any.
    #[inline(always)]
    pub fn stored(&mut self, access: usize) -> Verdict<Option<[Taint; 4]>> {
        if self.next.is_none() { Ok(None) } else { self.follow_to_store(access) }
    }

    #[inline(never)]
    fn follow_to_store(&mut self, index: usize) -> Verdict<Option<[Taint; 4]>> {
        self.advance(self.flow.accesses[index].0)?;
        let (flow, mut words) = (&*self.flow, [Taint::NONE; 4]);
        let access = &flow.function.accesses[index];
        let lanes = flow.known[access.address().mask.index()].unwrap_or(u64::MAX);
        let bits = u32::MAX >> (32 - 8 * access.bytes.min(4));
        for (position, value) in access.data().iter().enumerate() {
            *words.get_mut(position).ok_or(Doubt)? = flow.taints[value.index()].in_lanes(lanes).in_bits(bits);
        }
        Ok(words.iter().any(|word| !word.is_none()).then_some(words))
    }

    /// Updates the taints of the wave's registers at the end of the block.
    #[inline(always)]
    pub fn finish(&mut self) -> Verdict {
        if self.is_quiet { Ok(()) } else { self.give_results() }
    }

    #[inline(never)]
    fn give_results(&mut self) -> Verdict {
        let is_full = self.exec == self.flow.all_lanes;
        for cells in &self.flow.cells {
            let kept = if is_full { 0 } else { self.registers.among(cells.word, cells.merged) };
            self.registers.clear(cells.word, cells.written & !kept);
            for cell in set_bits(kept).map(|bit| 64 * cells.word + bit) {
                let taint = self.registers.get(cell);
                if taint.lanes() & self.exec != 0 {
                    self.registers.set(cell, taint.in_lanes(!self.exec));
                }
            }
        }
        if self.next.is_some() {
            self.advance(usize::MAX)?;
            for &(cell, value) in &self.flow.sliced_results {
                self.registers.set(cell, self.registers.get(cell) | self.flow.taints[value.index()]);
            }
        }
        if self.has_doubt { Err(Doubt) } else { Ok(()) }
    }
}
