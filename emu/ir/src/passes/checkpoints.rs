//! Decides where the interpreter takes over when a guess is wrong.
//!
//! All guesses between two checkpoints are tested before anything between them has an effect, so nothing is
//! ever undone. A new checkpoint is only needed for a guess that cannot be tested that early: one after an
//! exit, or one about a value that depends on an effect.

use isakit_emu_machine::touch::Direction;

use crate::{Destination, Ending, Exit, Function, Kind, Node, Op, Reach, RegisterSet, Value};

/// What has happened since the last checkpoint.
#[derive(Clone)]
struct Since {
    /// Whether guesses can no longer be tested at that checkpoint at all.
    is_closed: bool,
    /// Whether global memory, LDS and scratch have been written.
    written: [bool; 3],
    registers: RegisterSet,
    /// The values that depend on an effect.
    late: rustc_hash::FxHashSet<Value>,
}

impl Since {
    fn new() -> Self {
        Self {
            is_closed: false,
            written: [false; 3],
            registers: RegisterSet::EMPTY,
            late: Default::default(),
        }
    }

    /// Updates the state for one node. Returns whether the node has a guess that cannot be tested at the last
    /// checkpoint.
    fn follow(&mut self, function: &Function, value: Value) -> bool {
        let any_late = |values: &[Value]| values.iter().any(|value| self.late.contains(value));
        let mut is_late = function.inputs(value).any(|input| self.late.contains(&input));
        let mut needs_another = false;
        match function[value].op {
            Op::Assume => needs_another = self.is_closed || is_late,
            Op::Exit(_) => self.is_closed = true,
            Op::Get(register) => is_late = self.registers.contains(register),
            Op::Call(index)
                if let helper = &function.calls[index as usize].helper
                    && !helper.is_pure() =>
            {
                self.is_closed |= helper.reaches_memory();
                (self.registers, is_late) = (self.registers | helper.registers().1, true);
            }
            Op::Access(index) => {
                let access = &function.accesses[index as usize];
                let Some(reach) = access.shape.reach() else {
                    self.is_closed = true;
                    return false;
                };
                let written = &mut self.written[match reach {
                    Reach::Region => 0,
                    Reach::Lds => 1,
                    Reach::Private | Reach::ScratchImage => 2,
                }];
                needs_another = self.is_closed || any_late(&access.address().to_vec());
                *written |= access.direction != Direction::Read || access.is_ordered;
                is_late |= *written;
            }
            _ => {}
        }
        if is_late {
            self.late.insert(value);
        }
        needs_another
    }
}

/// Puts a checkpoint at the start, and before each instruction that needs another.
pub fn place_checkpoints(function: &mut Function) {
    let order = std::mem::take(&mut function.order);
    let is_start = |function: &Function, value: Value| matches!(function[value].op, Op::Start(_));
    let instructions = Vec::from_iter(order.chunk_by(|_, &next| !is_start(function, next)));
    let mut since = Since::new();
    for nodes in instructions {
        let Op::Start(index) = function[nodes[0]].op else {
            function.order.extend(nodes);
            continue;
        };
        function.order.push(nodes[0]);
        if index == 0 || nodes.iter().any(|&value| since.follow(function, value)) {
            since = Since::new();
            add_checkpoint(function, index);
            for &value in &nodes[1..] {
                let needs_another = since.follow(function, value);
                assert!(!needs_another, "no instruction guesses about an effect of its own");
            }
        }
        function.order.extend(&nodes[1..]);
    }
}

fn add_checkpoint(function: &mut Function, start: u32) {
    let crate::Start { address, mode, exec } = function.starts[start as usize];
    let (ending, destination) = (Ending::WrongGuess, Destination::Address(address));
    let index = function.exits.len() as u32;
    function.exits.push(Exit {
        ending,
        destination,
        steps: start,
        last: address,
        mode: Some(mode),
        exec,
        writes: Vec::new(),
    });
    let checkpoint = function.add(Node::new(Op::Checkpoint(index), Kind::Nothing, true, &[]));
    function.order.push(checkpoint);
}
