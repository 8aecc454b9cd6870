//! The state for lowering one instruction: the registers that it reads, and its pending writes.

use std::cell::{Cell, RefCell};

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::wave::{mode, scalar};
use isakit_hsaco::Feature;
use isakit_isa::amd::{Instruction, RegisterFile, Value as OperandValue};

use super::modifiers::Placement;
use super::{Lowered, Lowering};
use crate::build::Builder;
use crate::definition::Definition;
use crate::{Destination, Ending, Footprint, Helper, Kind, Op, Register, Value, generated};

/// Where control goes after an instruction has written its registers.
#[derive(Debug, Clone)]
pub(super) enum Onward {
    Next,
    /// To the label, if the condition holds.
    Branch(Value, u64),
    /// To the address in these two words.
    To([Value; 2]),
    Leave(Ending),
}

/// The vector registers of an operand. A *row* is one vector register or accumulator in the wave's state.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rows {
    pub first: u16,
    /// What M0 adds to their numbers, and the row at which their file ends.
    pub indexing: Option<(Value, u16)>,
}

impl Rows {
    pub fn at(self, word: usize) -> Self {
        Self { first: self.first + word as u16, ..self }
    }
}

enum Write {
    Scalar(u8, Value),
    /// The value, its place in the register, and the lanes that get it.
    Vector(Rows, Value, Placement, Value),
}

/// The state for lowering one instruction. All reads come before all writes, also across the halves of a dual
/// issue, so writes are held back until the end.
pub(super) struct Context<'a> {
    pub lowering: &'a Lowering<'a>,
    pub ir: &'a Builder<'a>,
    /// The instruction, or the half of a dual issue that is being lowered.
    pub instruction: Instruction,
    /// Which half of a dual issue that is.
    pub half: Option<usize>,
    pub address: u64,
    pub mode: u32,
    pub exec: Value,
    /// What is added to the register numbers of the three sources and of the destination.
    pub indices: Cell<[Option<Value>; 4]>,
    /// Whether vector registers are being read for their inactive lanes too.
    reads_all_lanes: Cell<bool>,
    /// How many definitions and rules have been lowered for it.
    pub programs: Cell<u32>,
    onward: RefCell<Onward>,
    writes: RefCell<Vec<Write>>,
    footprint: RefCell<Footprint>,
}

impl<'a> Context<'a> {
    pub fn new(lowering: &'a Lowering<'a>, instruction: Instruction, address: u64, mode: u32) -> Self {
        let (indices, reads_all_lanes, programs, writes, footprint) = Default::default();
        let (ir, exec, onward) = (&lowering.ir, lowering.exec(), RefCell::new(Onward::Next));
        Self {
            lowering,
            ir,
            instruction,
            half: instruction.paired().map(|_| 0),
            address,
            mode,
            exec,
            indices,
            reads_all_lanes,
            programs,
            onward,
            writes,
            footprint,
        }
    }

    /// Lowers the instruction. Returns where control goes, the address after the instruction, and its
    /// footprint.
    pub fn lower(mut self) -> Lowered<(Onward, u64, Footprint)> {
        let next = self.next_address();
        let is_vector = |operand: isakit_isa::amd::Operand| matches!(operand.value(), OperandValue::Register(register) if register.file != RegisterFile::Scalar);
        if self.mode & mode::SKIP_VECTOR == 0 || !self.instruction.operands().any(is_vector) {
            self.lower_half()?;
            if let Some(second) = self.instruction.paired() {
                (self.instruction, self.half) = (second, Some(1));
                self.lower_half()?;
            }
        }
        self.writes.take().into_iter().try_for_each(|write| self.apply(write))?;
        Ok((self.onward.into_inner(), next, self.footprint.into_inner()))
    }

    fn lower_half(&self) -> Lowered {
        let semantics = self.lowering.target.semantics.as_ref();
        if let Some(behavior) = semantics.and_then(|semantics| semantics.define(&self.instruction)) {
            return self.custom(behavior);
        }
        let position = self.lowering.definitions.instructions.get(self.instruction.opcode().index());
        match position.and_then(|&position| generated::DEFINITIONS.get(usize::from(position))) {
            Some(Definition::Computed(program)) => self.computed(program),
            Some(Definition::Intrinsic(intrinsic)) => self.intrinsic(*intrinsic),
            Some(Definition::Unsupported(part)) => Err(self.unsupported(part)),
            None => Err(Cause::Unsupported(format!("{} has no semantics", self.instruction.mnemonic()))),
        }
    }

    /// `problem` continues a sentence about the instruction.
    pub fn illegal(&self, problem: impl std::fmt::Display) -> Cause {
        Cause::IllegalInstruction(format!("{} {problem}", self.instruction.mnemonic()))
    }

    pub fn unsupported(&self, what: &str) -> Cause {
        Cause::Unsupported(format!("{}: the emulator leaves out {what}", self.instruction.mnemonic()))
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.lowering.target.features.has(feature)
    }

    pub fn next_address(&self) -> u64 {
        self.address.wrapping_add(self.instruction.size() as u64)
    }

    pub fn go_on(&self, onward: Onward) {
        self.onward.replace(onward);
    }

    /// Stops the wave if a uniform condition holds.
    pub fn fail_if(&self, condition: Value, cause: Cause) -> Lowered {
        if self.ir.constant(condition) == Some(1) {
            return Err(cause);
        }
        self.lowering.exit(Ending::Fault(cause), Destination::Address(self.address), &[condition]);
        Ok(())
    }

    /// Calls a helper for the lanes of `mask`.
    pub fn call(&self, helper: Helper, mask: Value, arguments: &[Value], results: &[Kind]) -> Vec<Value> {
        if !helper.is_pure() {
            let (reads, writes) = helper.registers();
            let footprint = &mut *self.footprint.borrow_mut();
            footprint.reads.extend(reads.iter().map(|register| (register, true)));
            footprint.replaces.extend((writes - reads).iter().map(|register| (register, true)));
        }
        self.ir.call(helper, mask, arguments, results)
    }

    /// Calls a helper once for the whole wave. Its results are words.
    pub fn call_once(&self, helper: Helper, arguments: &[Value], results: usize) -> Vec<Value> {
        self.call(helper, self.ir.truth(true), arguments, &vec![Kind::Word; results])
    }

    pub fn scalar(&self, place: u8) -> Value {
        self.footprint.borrow_mut().reads.push((Register::Scalar(place), true));
        self.ir.get(Register::Scalar(place))
    }

    pub fn m0(&self) -> Value {
        self.scalar(self.lowering.m0)
    }

    pub fn scc(&self) -> Value {
        self.ir.not_equal(self.scalar(scalar::SCC), 0)
    }

    /// The words of the lane mask at a place. The second is 0 in a wave of 32 lanes.
    pub fn mask_words(&self, place: u8) -> [Value; 2] {
        [self.scalar(place), if self.ir.lanes == 64 { self.scalar(place + 1) } else { self.ir.word(0) }]
    }

    /// Reads a vector register whose inactive lanes matter too.
    pub fn all_lanes(&self, rows: Rows) -> Value {
        if rows.indexing.is_none() {
            self.footprint.borrow_mut().reads.push((Register::Vector(rows.first), true));
        }
        self.current(rows)
    }

    /// Reads a vector register for its active lanes only. The others are unspecified.
    pub fn active_lanes(&self, rows: Rows) -> Value {
        if self.reads_all_lanes.get() {
            return self.all_lanes(rows);
        }
        if rows.indexing.is_none() {
            self.footprint.borrow_mut().reads.push((Register::Vector(rows.first), false));
        }
        self.within_exec(self.current(rows))
    }

    /// Runs `read` so that the operands that it reads are right in all lanes.
    pub fn in_all_lanes<T>(&self, read: impl FnOnce() -> T) -> T {
        self.reads_all_lanes.set(true);
        let result = read();
        self.reads_all_lanes.set(false);
        result
    }

    /// Skips the selects that only preserved the inactive lanes of earlier results.
    fn within_exec(&self, mut value: Value) -> Value {
        while let (Op::Select, [written, new, _]) = self.ir.parts(value)
            && self.ir.implies(self.exec, written)
        {
            value = new;
        }
        value
    }

    fn current(&self, rows: Rows) -> Value {
        match rows.indexing {
            None => self.ir.get(Register::Vector(rows.first)),
            Some((index, end)) => {
                self.call_once(Helper::ReadVector { end }, &[self.ir.add(index, u32::from(rows.first))], 1)[0]
            }
        }
    }

    pub fn write_scalar(&self, place: u8, value: Value) {
        self.writes.borrow_mut().push(Write::Scalar(place, value));
    }

    /// Writes consecutive scalar registers. It writes nothing if `first` is `None`.
    pub fn write_scalars(&self, first: Option<u8>, words: &[Value]) {
        let places = first.into_iter().flat_map(|first| first..scalar::CODES);
        places.zip(words).for_each(|(place, &word)| self.write_scalar(place, word));
    }

    pub fn write_scc(&self, bit: Value) {
        self.write_scalar(scalar::SCC, self.ir.bit_to_word(bit));
    }

    /// Writes a lane mask, which takes one register or two.
    pub fn write_mask(&self, first: Option<u8>, mask: Value) {
        self.write_scalars(first, &[0, 1].map(|half| self.ir.ballot(mask, half))[..self.ir.lanes / 32]);
    }

    pub fn write_vector(&self, rows: Rows, value: Value, placement: Placement, lanes: Value) {
        self.writes.borrow_mut().push(Write::Vector(rows, value, placement, lanes));
    }

    /// Writes whole consecutive vector registers.
    pub fn write_vectors(&self, rows: Rows, words: &[Value], lanes: Value) {
        (0..)
            .zip(words)
            .for_each(|(word, &value)| self.write_vector(rows.at(word), value, Placement::WHOLE, lanes));
    }

    fn apply(&self, write: Write) -> Lowered {
        let ir = self.ir;
        let (rows, value, placement, lanes) = match write {
            Write::Scalar(place, value) => {
                self.footprint.borrow_mut().replaces.push((Register::Scalar(place), true));
                ir.set(Register::Scalar(place), value);
                return Ok(());
            }
            Write::Vector(rows, value, placement, lanes) => (rows, value, placement, lanes),
        };
        let is_needed = placement.keeps_rest() || ir.constant(lanes) != Some(1);
        let old = if is_needed { self.current(rows) } else { value };
        let kept = if ir.implies(lanes, self.exec) { self.within_exec(old) } else { old };
        let merged = ir.select(lanes, self.place(placement, value, kept)?, old);
        match rows.indexing {
            Some((index, end)) => {
                _ = self.call_once(
                    Helper::WriteVector { end },
                    &[ir.add(index, u32::from(rows.first)), merged],
                    0,
                )
            }
            None => {
                if lanes == self.exec && !placement.keeps_rest() {
                    self.footprint.borrow_mut().replaces.push((Register::Vector(rows.first), false));
                }
                ir.set(Register::Vector(rows.first), merged);
            }
        }
        Ok(())
    }
}
