//! Follows undefined bits through the IR of one basic block.
//!
//! Few values are ever undefined. So each block keeps a *slice*: the nodes that depend on a register or a
//! load that has been undefined in some run of the block. Only those nodes are evaluated, and usually there
//! are none.

mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isakit_emu_ir::{
    Block, Function, Helper, IntegerOp, Kind, Live, Op, Register, RegisterSet, Start, Value, evaluate, passes,
};

pub(super) use self::run::Run;
use super::taint::{Taint, cell_of};
use super::{Doubt, Verdict};
use crate::observe::Listing;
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

/// The registers that must be defined where an access or a helper reads them. Each has the lanes that count besides the
/// active ones.
#[derive(Default)]
struct Sinks {
    /// The cells that still have their value from the block's entry, and the nodes that set the others.
    cells: BTreeMap<usize, u64>,
    writes: BTreeMap<Value, u64>,
}

impl Sinks {
    /// `results` has the last node that has set each cell so far.
    fn add(&mut self, cell: usize, lanes: u64, results: &BTreeMap<usize, Value>) {
        *match results.get(&cell) {
            Some(&set) => self.writes.entry(set).or_default(),
            None => self.cells.entry(cell).or_default(),
        } |= lanes;
    }
}

pub(super) struct Flow {
    function: Function,
    all_lanes: u64,
    cells: Box<[Cells]>,
    /// By cell: the node that reads the register's value on entry, and the last node that sets the register.
    reads: BTreeMap<usize, Value>,
    results: BTreeMap<usize, Value>,
    sinks: Sinks,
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
    /// Each instruction of the block must set its own registers.
    pub fn new(Block { function, footprints }: Block, listing: &Listing) -> Self {
        let mut function = Arc::unwrap_or_clone(function);
        passes::remove_dead(&mut function);
        let (mut reads, mut results, mut sinks) = (BTreeMap::new(), BTreeMap::new(), Sinks::default());
        let (mut by_helpers, mut written) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        let mut accesses =
            Vec::from_iter(function.accesses.iter().map(|access| (0, vec![None; access.words()])));
        for (position, &value) in function.order.iter().enumerate() {
            match function[value].op {
                Op::Get(register) if !by_helpers.contains(register) => {
                    reads.extend(cell_of(register).zip(Some(value)))
                }
                Op::Start(index)
                    if let Start { address, mode, .. } = function.starts[index as usize]
                        && function.accesses.iter().any(|access| access.site.address == address) =>
                {
                    let (effects, _) = listing.effects(address, mode);
                    let lanes = if effects.is_vector { 0 } else { u64::MAX };
                    effects
                        .access_operands()
                        .for_each(|register| sinks.add(register.cell(), lanes, &results));
                }
                Op::Set(register) => {
                    written.insert(register);
                    results.extend(cell_of(register).zip(Some(value)));
                }
                Op::Call(index) => {
                    let (reads, writes) = function.calls[index as usize].helper.registers();
                    reads.iter().filter_map(cell_of).for_each(|cell| sinks.add(cell, u64::MAX, &results));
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
            sinks,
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

    /// Computes the taint of one node. Fails if undefined bits decide an address, a branch, EXEC or what a
    /// helper does.
    fn step(&mut self, value: Value) -> Verdict {
        let (function, node) = (&self.function, &self.function[value]);
        let taint = |value: &Value| self.taints[value.index()];
        let inputs = || function.inputs(value).fold(Taint::NONE, |all, input| all | taint(&input));
        let forbid = |taint: Taint| if taint.is_none() { Ok(Taint::NONE) } else { Err(Doubt) };
        self.taints[value.index()] = match node.op {
            Op::Set(register) if cell_of(register).is_some() => match self.sinks.writes.get(&value) {
                Some(lanes) => forbid(inputs().in_lanes(self.known_for | lanes))?,
                None => Taint::NONE,
            },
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
