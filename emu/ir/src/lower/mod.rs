//! Turns decoded instructions into the IR.
//!
//! | module | job |
//! |---|---|
//! | `context`, `operands` | one instruction's registers, constants and fields |
//! | `computed`, `modifiers` | bind a definition to them |
//! | `tree` | turns the body of a definition or a rule into words |
//! | `intrinsic` and the modules that it calls | the instructions that reach memory, other lanes or the program counter |

mod barriers;
mod block;
mod computed;
mod context;
mod control;
mod cross_lane;
mod hardware;
mod intrinsic;
mod matrix;
mod memory;
mod modifiers;
mod operands;
mod relative;
mod tree;

pub use block::Block;
use context::{Context, Onward};
use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::wave::scalar;
use isakit_isa::amd::Instruction;
pub use memory::scratch_descriptor;

use crate::build::Builder;
use crate::definition::Definitions;
use crate::{
    Destination, Ending, ExecChange, Exit, Footprint, Function, Hints, Op, Register, Start, Target, Value,
    generated,
};

pub(crate) type Lowered<T = ()> = Result<T, Cause>;

const EXEC: [Register; 2] = [Register::Scalar(scalar::EXEC), Register::Scalar(scalar::EXEC + 1)];
const MODE: Register = Register::Scalar(scalar::MODE);

/// Where instructions come from.
pub trait Code {
    /// The instruction at an address, or why a wave that gets there must stop.
    fn decode(&self, address: u64) -> Result<Instruction, Cause>;
}

/// Where a wave goes after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// To the instruction that follows it, at this address.
    Next(u64),
    /// To this address.
    Jump(u64),
    /// To one of two addresses.
    Branch {
        /// Whether it goes to `target`.
        condition: Value,
        /// Where it goes if that holds.
        target: u64,
        /// Where it goes if not.
        next: u64,
    },
    /// The instruction has added the function's last exit itself.
    Left,
}

/// A function while instructions are added to it.
pub struct Lowering<'a> {
    ir: Builder<'a>,
    target: &'a Target,
    definitions: &'static Definitions,
    m0: u8,
}

impl<'a> Lowering<'a> {
    /// Begins a function for waves with this MODE.
    pub fn new(target: &'a Target, mode: u32, hints: Hints<'a>) -> Self {
        let ir = Builder::new(target.lanes(), hints);
        ir.know(MODE, ir.word(mode));
        Self {
            ir,
            target,
            definitions: generated::definitions(target.architecture().name()),
            m0: target.m0(),
        }
    }

    fn exec_words(&self) -> [Value; 2] {
        [self.ir.get(EXEC[0]), if self.ir.lanes == 64 { self.ir.get(EXEC[1]) } else { self.ir.word(0) }]
    }

    fn exec(&self) -> Value {
        let [low, high] = self.exec_words();
        self.ir.mask(low, high)
    }

    /// The MODE register, if it is a constant here. Only then can another instruction be added.
    pub fn mode(&self) -> Option<u32> {
        self.ir.constant_word(self.ir.get(MODE))
    }

    /// Whether all lanes are known to be active.
    pub fn is_exec_full(&self) -> bool {
        self.ir.constant(self.exec()) == Some(1)
    }

    /// Continues lowering as if all lanes were active. The caller must make sure that they are.
    pub fn assume_full_exec(&self) {
        EXEC[..self.ir.lanes / 32]
            .iter()
            .for_each(|&register| self.ir.know(register, self.ir.word(u32::MAX)));
    }

    /// Adds an exit to `address` that is taken unless all lanes are active.
    pub fn require_full_exec(&self, address: u64) {
        self.jump_if(self.ir.not(self.ir.all(self.exec())), address);
        self.assume_full_exec();
    }

    /// Notes in the journal that a block starts with the next instruction.
    pub fn note_block(&self) {
        let start = self.ir.edit(|function| function.starts.len() as u32);
        self.ir.effect(Op::Note(start), &[self.exec()]);
    }

    /// Adds an exit to `address` that is taken if a condition holds.
    pub fn jump_if(&self, condition: Value, address: u64) {
        self.exit(Ending::Jump, Destination::Address(address), &[condition]);
    }

    /// Adds an exit to `address` that is taken unless a condition holds.
    pub fn jump_unless(&self, condition: Value, address: u64) {
        self.jump_if(self.ir.not(condition), address);
    }

    /// Ends the function, with [`Ending::Jump`] or [`Ending::Repeat`].
    pub fn leave(&self, ending: Ending, address: u64) {
        self.exit(ending, Destination::Address(address), &[self.ir.truth(true)]);
    }

    /// Adds an exit. `arguments` are its condition, and then the words of a computed destination.
    fn exit(&self, ending: Ending, destination: Destination, arguments: &[Value]) {
        if self.ir.constant(arguments[0]) == Some(0) {
            return;
        }
        let (mode, exec) = (self.mode(), self.exec());
        let index = self.ir.edit(|function| {
            let (steps, last) =
                (function.starts.len() as u32, function.starts.last().map_or(0, |start| start.address));
            function.exits.push(Exit { ending, destination, steps, last, mode, exec, writes: Vec::new() });
            function.exits.len() as u32 - 1
        });
        self.ir.effect(Op::Exit(index), arguments);
        self.ir.stop_guessing();
    }

    /// Adds the instruction at `address`. One that cannot run becomes a fault.
    pub fn instruction(&self, code: &dyn Code, address: u64) -> (Control, Footprint) {
        let (mode, exec_before) = (self.mode().unwrap_or(0), self.exec_words());
        self.ir.start(Start { address, mode, exec: self.exec() });
        let lowered = code
            .decode(address)
            .and_then(|instruction| Context::new(self, instruction, address, mode).lower());
        let (onward, next, mut footprint) = lowered
            .unwrap_or_else(|cause| (Onward::Leave(Ending::Fault(cause)), address, Footprint::default()));
        footprint.reads.extend([EXEC[0], EXEC[1], MODE].map(|register| (register, true)));
        footprint.exec_change = self.exec_change(exec_before);
        (self.go_on(onward, next), footprint)
    }

    fn exec_change(&self, before: [Value; 2]) -> ExecChange {
        let (ir, after) = (&self.ir, self.exec_words());
        let is_within = |a: [Value; 2], b: [Value; 2]| ir.implies(ir.mask(a[0], a[1]), ir.mask(b[0], b[1]));
        match () {
            _ if after == before => ExecChange::None,
            _ if is_within(after, before) => ExecChange::Narrows,
            _ if is_within(before, after) => ExecChange::Widens,
            _ => ExecChange::Any,
        }
    }

    fn go_on(&self, onward: Onward, next: u64) -> Control {
        let (ir, always) = (&self.ir, self.ir.truth(true));
        let control = match onward {
            Onward::Next => Control::Next(next),
            Onward::Branch(condition, target) => match ir.constant(condition) {
                Some(holds) => Control::Jump(if holds != 0 { target } else { next }),
                None => Control::Branch { condition, target, next },
            },
            Onward::To([low, high]) => match ir.constant(low).zip(ir.constant(high)) {
                Some((low, high)) => Control::Jump(high << 32 | low),
                None => {
                    self.exit(Ending::Jump, Destination::Computed, &[always, low, high]);
                    Control::Left
                }
            },
            Onward::Leave(ending) => {
                self.leave(ending, next);
                Control::Left
            }
        };
        if self.mode().is_some() {
            return control;
        }
        self.end_with(control);
        Control::Left
    }

    /// Ends the function with the exits that an instruction's `control` needs.
    pub fn end_with(&self, control: Control) {
        match control {
            Control::Next(address) | Control::Jump(address) => self.leave(Ending::Jump, address),
            Control::Branch { condition, target, next } => {
                self.jump_if(condition, target);
                self.leave(Ending::Jump, next);
            }
            Control::Left => {}
        }
    }

    /// The function, before any pass.
    pub fn finish(self) -> Function {
        let function = self.ir.finish();
        debug_assert_eq!(function.verify(), Ok(()), "in\n{function}");
        function
    }
}
