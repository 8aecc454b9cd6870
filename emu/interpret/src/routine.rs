//! A function of the IR, laid out for the interpreter: each value has a place, and each node is a step.

use std::sync::Arc;

use isakit_emu_ir::{Function, Kind, Op, Register, Site, Value};
use isakit_emu_machine::simd::Row;

use crate::{Profile, Record, STAGED_ROWS};

/// How many rows a slot has: enough for a double in each of 64 lanes.
pub(crate) const SLOT_ROWS: usize = 4;

/// Where a value is while a routine runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// A bit that is true has all 64 bits set.
    Constant(u64),
    /// One of the workspace's numbers, which hold the uniform values and all masks.
    Number(u32),
    /// The workspace's rows from this one on.
    Slot(u32),
    /// The wave's register, for as long as nothing writes it.
    Register(u16),
    /// The routine's constant rows from this one on.
    Table(u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Action {
    /// An operation on numbers.
    Uniform(Op),
    /// An operation on numbers that gives a bit.
    Test(Op),
    /// An operation on slots.
    Lanes(Op),
    /// Copies a uniform word or double to all lanes.
    Spread,
    /// Puts a value among the staged arguments, at this position.
    Stage(u32),
    /// Runs an access or a call, whose instruction has the number `start`.
    Perform {
        value: Value,
        start: u32,
        results: u32,
        record: Option<u32>,
    },
    /// Takes the staged result at this position.
    Unstage(Kind, u32),
    Watch(Kind, u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub action: Action,
    pub result: Place,
    pub is_double: bool,
    pub arguments: [Place; 3],
}

/// A function that the interpreter can run.
#[derive(Debug)]
pub struct Routine {
    pub(crate) function: Arc<Function>,
    pub(crate) steps: Box<[Step]>,
    pub(crate) tables: Box<[Row]>,
    pub(crate) records: Box<[Arc<Record>]>,
    /// How much workspace it needs. The staged arguments come first among the rows, then the staged results.
    pub(crate) rows: usize,
    pub(crate) numbers: usize,
    pub(crate) staged_arguments: usize,
}

struct Planner<'a> {
    function: &'a Function,
    steps: Vec<Step>,
    records: Vec<Arc<Record>>,
    /// By the value's index: its place, its copy in all lanes, and the last position in the order that reads it.
    places: Vec<Place>,
    spread: Vec<Option<Place>>,
    last_uses: Vec<usize>,
    free_slots: Vec<Place>,
    rows: usize,
    numbers: u32,
}

impl Routine {
    /// Lays out a function. With a profile, the routine records there what it sees when it runs.
    pub fn new(function: Arc<Function>, profile: Option<&Profile>) -> Self {
        let (count, mut last_uses) = (function.value_count(), vec![0; function.value_count()]);
        let (mut arguments, mut results) = (0, 0);
        for (position, &value) in function.order.iter().enumerate() {
            function.inputs(value).for_each(|input| last_uses[input.index()] = position);
            if matches!(function[value].op, Op::Access(_) | Op::Call(_)) {
                (arguments, results) = (
                    arguments.max(function.inputs(value).count()),
                    results.max(result_count(&function, value)),
                );
            }
        }
        let (places, spread, (steps, records, free_slots)) =
            (vec![Place::Constant(0); count], vec![None; count], Default::default());
        let rows = (arguments + results) * STAGED_ROWS;
        let mut planner = Planner {
            function: &function,
            steps,
            records,
            places,
            spread,
            last_uses,
            free_slots,
            rows,
            numbers: 0,
        };
        planner.plan(profile);
        let Planner { steps, records, rows, numbers, .. } = planner;
        let tables = function
            .tables
            .iter()
            .flat_map(|table| table.as_chunks().0.iter().copied().map(Row::new))
            .collect();
        let (steps, records, numbers, staged_arguments) =
            (steps.into(), records.into(), numbers as usize, arguments * STAGED_ROWS);
        Self { function, steps, tables, records, rows, numbers, staged_arguments }
    }

    /// The function that it runs.
    pub fn function(&self) -> &Function {
        &self.function
    }
}

fn result_count(function: &Function, value: Value) -> usize {
    match function[value].op {
        Op::Access(index) => function.accesses[index as usize].words(),
        Op::Call(index) => function.calls[index as usize].results.len(),
        _ => 0,
    }
}

impl Planner<'_> {
    fn plan(&mut self, profile: Option<&Profile>) {
        let (function, mut start) = (self.function, 0);
        for (position, &value) in function.order.iter().enumerate() {
            let node = &function[value];
            let mut arguments = [Place::Constant(0); 3];
            node.arguments()
                .iter()
                .zip(&mut arguments)
                .for_each(|(argument, place)| *place = self.places[argument.index()]);
            let action = match node.op {
                Op::Start(number) => {
                    start = number;
                    None
                }
                Op::Constant(bits) => self.settle(
                    value,
                    Place::Constant(if node.kind == Kind::Bit { bits.wrapping_neg() } else { bits }),
                ),
                Op::Table(index) => self.settle(value, Place::Table(2 * index)),
                Op::Get(Register::Vector(row)) if self.stays(value, position) => {
                    self.settle(value, Place::Register(row))
                }
                Op::Watch(site) => self
                    .record(profile, function.sites[site as usize])
                    .map(|record| Action::Watch(function[node.arguments()[0]].kind, record)),
                Op::Access(_) | Op::Call(_) => {
                    let record = if let Op::Access(index) = node.op {
                        self.record(profile, function.accesses[index as usize].site)
                    } else {
                        None
                    };
                    self.stage(value);
                    Some(Action::Perform {
                        value,
                        start,
                        results: result_count(function, value) as u32,
                        record,
                    })
                }
                Op::Result(result) => Some(Action::Unstage(node.kind, result.into())),
                Op::Shuffle if node.is_uniform => Some(Action::Uniform(node.op)),
                Op::Integer(_) if node.kind == Kind::Bit => Some(Action::Uniform(node.op)),
                Op::Mask => Some(Action::Uniform(node.op)),
                op if node.is_uniform && !matches!(op, Op::Set(Register::Vector(_))) => {
                    Some(if node.kind == Kind::Bit { Action::Test(op) } else { Action::Uniform(op) })
                }
                op => {
                    node.arguments()
                        .iter()
                        .zip(&mut arguments)
                        .for_each(|(&argument, place)| *place = self.in_lanes(argument));
                    Some(Action::Lanes(op))
                }
            };
            // A result is worked out before it is stored, so it can take the slot of an argument.
            function.inputs(value).for_each(|input| self.release(input, position));
            if let Some(action) = action {
                let result = self.allocate(node.kind, node.is_uniform);
                self.places[value.index()] = result;
                self.steps.push(Step { action, result, is_double: node.kind == Kind::Double, arguments });
            }
        }
    }

    fn record(&mut self, profile: Option<&Profile>, site: Site) -> Option<u32> {
        self.records.push(profile?.record(site));
        Some(self.records.len() as u32 - 1)
    }

    fn settle(&mut self, value: Value, place: Place) -> Option<Action> {
        self.places[value.index()] = place;
        None
    }

    /// Whether the register that a value was read from still holds it at its last use.
    fn stays(&self, value: Value, position: usize) -> bool {
        let (function, Op::Get(register)) = (self.function, self.function[value].op) else { return false };
        function.order[position..self.last_uses[value.index()].max(position)].iter().all(|&between| {
            match function[between].op {
                Op::Set(written) => written != register,
                Op::Call(index) => !function.calls[index as usize].helper.registers().1.contains(register),
                _ => true,
            }
        })
    }

    fn allocate(&mut self, kind: Kind, is_uniform: bool) -> Place {
        match kind {
            Kind::Nothing => Place::Constant(0),
            _ if is_uniform || kind == Kind::Bit => {
                self.numbers += 1;
                Place::Number(self.numbers - 1)
            }
            _ => self.free_slots.pop().unwrap_or_else(|| {
                self.rows += SLOT_ROWS;
                Place::Slot((self.rows - SLOT_ROWS) as u32)
            }),
        }
    }

    fn release(&mut self, value: Value, position: usize) {
        if self.last_uses[value.index()] == position {
            let own = std::mem::replace(&mut self.places[value.index()], Place::Constant(0));
            self.free_slots.extend(
                [Some(own), self.spread[value.index()].take()]
                    .into_iter()
                    .flatten()
                    .filter(|place| matches!(place, Place::Slot(_))),
            );
        }
    }

    /// The place of a value, as an operation on lanes takes it.
    fn in_lanes(&mut self, value: Value) -> Place {
        let (node, own) = (&self.function[value], self.places[value.index()]);
        if !node.is_uniform || node.kind == Kind::Bit {
            return own;
        }
        self.spread[value.index()].unwrap_or_else(|| {
            let result = self.allocate(node.kind, false);
            self.steps.push(Step {
                action: Action::Spread,
                result,
                is_double: node.kind == Kind::Double,
                arguments: [own; 3],
            });
            *self.spread[value.index()].insert(result)
        })
    }

    fn stage(&mut self, value: Value) {
        for (position, input) in (0..)
            .zip(self.function.inputs(value))
            .filter(|&(_, input)| self.function.constant(input).is_none())
        {
            let (action, arguments) = (Action::Stage(position), [self.places[input.index()]; 3]);
            self.steps.push(Step { action, result: Place::Constant(0), is_double: false, arguments });
        }
    }
}
