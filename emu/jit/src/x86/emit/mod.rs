//! Emits the selected instructions in their order, with the registers that the allocator gives them.
//!
//! | register | holds |
//! |---|---|
//! | `rbx`, `rbp`, `r15` | the wave's rows, the frame, and the wave |
//! | `rax`, `rcx`, `rdx`, `r11`, the last vector register, `k7` | values within one task |

mod exits;
mod floats;
mod journal;
mod memory;
mod operations;

use std::mem::offset_of;

use isakit_emu_ir::Op;
use isakit_emu_machine::wave::Wave;

use super::assembler::{Assembler, Extras, Label, Operand, R15, RAX, RBP, RBX, RDI, RDX, RSI, RSP, ScalarOp};
use super::select::Selection;
use super::table::V;
use super::{PROLOGUE_BYTES, Task, Width};
use crate::Program;
use crate::allocate::{Allocator, Move, Place};
use crate::frame::{Header, SPILLS};
use crate::graph::{Class, Id, Location};
use crate::native::Trace;
use crate::schedule::Schedule;

/// The general registers that can be allocated, and the callee-saved ones.
const GENERAL: [u8; 8] = [RSI, RDI, 8, 9, 10, 12, 13, 14];
const KEPT: [u8; 6] = [RBX, RBP, 12, 13, 14, R15];
const SPARE_MASK: u8 = 7;
/// The pointers to the rows and to the spills are biased by this much, so that short signed displacements
/// reach more of them.
const BIAS: i32 = 128 * 64;

struct Emitter<'a> {
    program: &'a Program,
    trace: &'a Trace,
    selection: &'a Selection,
    code: Assembler,
    registers: Allocator,
    has_masks: bool,
    spare_vector: u8,
    /// What MXCSR holds here, if that is known, and what it holds at the top of the loop.
    control: Option<u32>,
    loop_control: Option<u32>,
    /// Whether an instruction since the last guard may have set the host's flag for denormals.
    has_unread_flag: bool,
    loop_top: Label,
    epilogue: Label,
    later: exits::Stubs,
}

/// Gives nothing if the frame is too small for what is spilled.
pub(super) fn emit(
    program: &Program,
    trace: &Trace,
    selection: &Selection,
    schedule: &Schedule,
) -> Option<Vec<u8>> {
    let (has_masks, graph) = (selection.width == Width::Zmm, &selection.graph);
    let spare_vector = if has_masks { 31 } else { 15 };
    let usable =
        [GENERAL.iter().map(|register| 1 << register).sum(), (1 << spare_vector) - 1, (1 << SPARE_MASK) - 2];
    let (mut code, registers) = (Assembler::new(has_masks), Allocator::new(graph, schedule, usable));
    let (loop_top, epilogue, later) = (code.label(), code.label(), exits::Stubs::default());
    let mut emitter = Emitter {
        program,
        trace,
        selection,
        code,
        registers,
        has_masks,
        spare_vector,
        control: None,
        loop_control: None,
        has_unread_flag: false,
        loop_top,
        epilogue,
        later,
    };
    emitter.prologue();
    let (before, rest) = schedule.order.split_at(schedule.before_loop);
    before.iter().for_each(|&id| emitter.task(id));
    if trace.function.is_loop() {
        emitter.enter_loop(before, rest);
    }
    rest.iter().for_each(|&id| emitter.task(id));
    emitter.stubs();
    emitter.epilogue();
    emitter.registers.fits().then(|| emitter.code.finish(&selection.pool))
}

fn in_frame(offset: usize) -> Operand {
    Operand::At(RBP, offset as i32 - SPILLS as i32 - BIAS)
}

fn in_wave(offset: usize) -> Operand {
    Operand::At(R15, offset as i32)
}

/// The memory operand at an offset of `bytes` into a location.
fn address(location: Location, bytes: u32) -> Operand {
    match location {
        Location::Scalar(place) => {
            in_wave(offset_of!(Wave, scalars) + 4 * usize::from(place) + bytes as usize)
        }
        Location::Rows(offset) => Operand::At(RBX, (offset + bytes) as i32 - BIAS),
        Location::Frame(offset) => in_frame((offset + bytes) as usize),
        Location::Pool(offset) => Operand::Pool(offset + bytes),
        Location::Immediate(_) => unreachable!("an immediate is no operand"),
    }
}

fn operand_of(place: Place) -> Operand {
    match place {
        Place::Register(register) => Operand::Register(register),
        Place::Memory(location) => address(location, 0),
    }
}

impl Emitter<'_> {
    fn prologue(&mut self) {
        KEPT.into_iter().for_each(|register| self.code.push(register));
        self.code.with_immediate(ScalarOp::Sub, true, Operand::Register(RSP), 8);
        self.code.scalar(ScalarOp::Address, true, RBP, Operand::At(RDI, SPILLS as i32 + BIAS));
        self.code.scalar(ScalarOp::Move, true, R15, Operand::Register(RSI));
        self.code.scalar(ScalarOp::Address, true, RBX, Operand::At(RDX, BIAS));
        self.code.align(PROLOGUE_BYTES);
    }

    /// Emits the epilogue, which returns the value in `eax`.
    fn epilogue(&mut self) {
        self.code.bind(self.epilogue);
        self.code.load_immediate(RDX, std::ptr::from_ref(self.trace).expose_provenance() as u64);
        self.code.store(8, in_frame(offset_of!(Header, trace)), RDX);
        self.restore_control();
        self.code.zero_upper();
        self.code.with_immediate(ScalarOp::Add, true, Operand::Register(RSP), 8);
        KEPT.into_iter().rev().for_each(|register| self.code.pop(register));
        self.code.ret();
    }

    /// The register of the carried value at a position.
    fn carried_register(&self, position: usize) -> u8 {
        self.spare_vector - 1 - position as u8
    }

    fn enter_loop(&mut self, before: &[Id], body: &[Id]) {
        let (selection, function) = (self.selection, &self.trace.function);
        self.registers.enter_loop(before);
        self.flush();
        for (position, &(id, home)) in selection.carried.iter().enumerate() {
            let register = self.carried_register(position);
            self.copy(Class::Vector, Place::Memory(home), Place::Register(register));
            if body.contains(&id) {
                self.registers.put(id, register);
            }
        }
        self.registers.unlock();
        self.hint_carried(body);
        if function.order.iter().any(|&value| matches!(function[value].op, Op::Float(..))) {
            let rounding = |&id: &Id| match selection.graph[id].kind {
                Task::Simd(simd) => simd.rounding,
                Task::MultiplyAdd(_, rounding) => Some(rounding),
                _ => None,
            };
            self.prepare_floats(body.iter().find_map(rounding));
        }
        self.loop_control = self.control;
        self.code.align(32);
        self.code.bind(self.loop_top);
    }

    /// Emits the copies that the allocator has asked for.
    fn flush(&mut self) {
        let mut moves = std::mem::take(&mut self.registers.moves);
        moves.drain(..).for_each(|Move { class, from, to }| self.copy(class, from, to));
        self.registers.moves = moves;
    }

    /// Emits a copy that does not change the flags.
    fn copy(&mut self, class: Class, from: Place, to: Place) {
        let is_wide = ![from, to].iter().any(|place| matches!(place, Place::Memory(Location::Scalar(_))));
        let ([load, store], spare) = match class {
            Class::Mask => ([V::LoadMask, V::StoreMask], SPARE_MASK),
            Class::Vector => ([V::Load, V::Store], self.spare_vector),
            _ => ([V::Load, V::Store], RAX),
        };
        match (from, to, class) {
            _ if from == to => {}
            (Place::Memory(_), Place::Memory(_), _) => {
                self.copy(class, from, Place::Register(spare));
                self.copy(class, Place::Register(spare), to);
            }
            (Place::Memory(Location::Immediate(value)), Place::Register(register), _) => {
                self.code.load_immediate(register, value)
            }
            (_, Place::Register(register), Class::General) => {
                self.code.scalar(ScalarOp::Move, is_wide, register, operand_of(from))
            }
            (Place::Register(register), _, Class::General) => {
                self.code.store(if is_wide { 8 } else { 4 }, operand_of(to), register)
            }
            (_, Place::Register(register), _) => {
                self.code.simd(load, self.selection.width, (register, 0, operand_of(from)), Extras::default())
            }
            (Place::Register(register), ..) => {
                self.code.simd(store, self.selection.width, (register, 0, operand_of(to)), Extras::default())
            }
        }
    }

    /// Copies a value to the frame, from wherever it is.
    fn stage(&mut self, id: Id, at: u32) {
        self.copy(
            self.selection.graph[id].class,
            self.registers.place(id),
            Place::Memory(Location::Frame(at)),
        );
    }

    fn task(&mut self, id: Id) {
        let (graph, registers) = (&self.selection.graph, &mut self.registers);
        let arguments = graph.arguments(id);
        match graph[id].kind {
            Task::Stored(location) => registers.keep_in(id, location),
            Task::Carried(_) | Task::Fence => {}
            Task::Scalar(op, is_wide) => self.scalar(id, op, is_wide, arguments),
            Task::SetIf(condition) => self.set_if(id, condition, arguments),
            Task::Choose(condition, is_wide) => self.choose(id, condition, is_wide, arguments),
            Task::Spread => self.spread(id, arguments[0]),
            Task::Lane(lane) => {
                let from = address(registers.in_memory(arguments[0]), 4 * u32::from(lane));
                self.load_general(id, ScalarOp::Move, false, from, &[]);
            }
            Task::StagedLane => self.staged_lane(id, arguments),
            Task::Simd(simd) => self.simd(id, simd, arguments),
            Task::MultiplyAdd(is_double, rounding) => self.multiply_add(id, is_double, rounding, arguments),
            Task::LoadFrame(offset) => {
                self.load_general(id, ScalarOp::Move, true, in_frame(offset as usize), arguments)
            }
            Task::LoadScalar(bytes, displacement) => {
                let from = Operand::At(registers.register(arguments[0]), displacement);
                self.load_general(id, memory::load_of(bytes), false, from, arguments);
            }
            Task::Gather => self.gather(id, arguments),
            Task::Commit(home) => self.commit(arguments[0], home),
            Task::Guard(test, way) => self.guard(test, way, arguments),
            Task::Pointer(extent) => self.pointer(id, self.selection.extents[extent as usize], arguments),
            Task::EachLane { action, bytes, word_stride, results } => {
                self.each_lane(action, (bytes, word_stride), results, arguments)
            }
            Task::Errand(number) => self.errand(number, arguments),
            Task::Note(offset) => self.note(arguments[0], offset),
            Task::CountPoll => {
                self.code.with_immediate(ScalarOp::Add, false, in_frame(offset_of!(Header, polls)), 1)
            }
        }
        self.registers.finish(id, arguments);
    }

    fn load_general(&mut self, id: Id, op: ScalarOp, is_wide: bool, from: Operand, reusable: &[Id]) {
        let result = self.registers.result(id, reusable);
        self.flush();
        self.code.scalar(op, is_wide, result, from);
    }

    fn commit(&mut self, value: Id, home: Location) {
        self.registers.evacuate(home);
        self.flush();
        self.copy(self.selection.graph[value].class, self.registers.place(value), Place::Memory(home));
        self.registers.keep_in(value, home);
    }
}
