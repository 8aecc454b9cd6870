//! The tasks that check pointers, go through lanes one by one, or call back.

use std::mem::offset_of;

use isakit_emu_ir::{IntegerOp, Op, Reach, Register};

use super::operations::indexed;
use super::{Emitter, SPARE_MASK, in_frame};
use crate::allocate::Place;
use crate::frame::{self, Header, STAGED_BYTES, STAGING, Window};
use crate::graph::{Class, Id, Location};
use crate::native;
use crate::x86::assembler::{Condition, Extras, Operand, R11, RAX, RCX, RDI, RDX, RSI, ScalarOp};
use crate::x86::select::Extent;
use crate::x86::table::V;
use crate::x86::{LaneAction, Task, Width, float_control};

pub(super) fn load_of(bytes: u8) -> ScalarOp {
    match bytes {
        1 => ScalarOp::MoveByte,
        2 => ScalarOp::MoveHalf,
        _ => ScalarOp::Move,
    }
}

impl Emitter<'_> {
    pub(super) fn pointer(&mut self, id: Id, extent: Extent, arguments: &[Id]) {
        let address = self.registers.register(arguments[0]);
        let is_always_active =
            matches!(self.selection.graph[arguments[1]].kind, Task::Stored(Location::Immediate(1..)));
        let active = (!is_always_active).then(|| self.general_operand(arguments[1], true));
        self.clear_way(extent.way, &arguments[2..]);
        let result = self.registers.result(id, &arguments[..2]);
        self.flush();
        let (fails, done) = (self.stub(extent.way, &arguments[2..]), self.code.label());
        if let Some(active) = active {
            self.code.scalar(ScalarOp::Move, true, RAX, in_frame(offset_of!(Header, nowhere)));
            self.code.with_immediate(ScalarOp::Compare, true, active, 0);
            self.code.jump_if(Condition::Equal, done);
        }
        let again = self.code.here();
        self.code.scalar(ScalarOp::Address, true, RAX, Operand::At(address, extent.low));
        if extent.reach == Reach::Region {
            let field = |field: usize| in_frame(frame::window(extent.window) as usize + field);
            self.code.scalar(ScalarOp::Sub, true, RAX, field(offset_of!(Window, start)));
            self.code.scalar(ScalarOp::Compare, true, RAX, field(offset_of!(Window, limit)));
            let misses = self.window_stub(extent, address, again, fails);
            self.code.jump_if(Condition::AboveOrEqual, misses);
            self.code.scalar(ScalarOp::Add, true, RAX, field(offset_of!(Window, host)));
            self.code.with_immediate(ScalarOp::Sub, true, Operand::Register(RAX), extent.low);
        } else {
            let [start, size] = match extent.reach {
                Reach::Lds => [offset_of!(Header, lds), offset_of!(Header, lds_size)],
                _ => [offset_of!(Header, scratch), offset_of!(Header, scratch_size)],
            };
            // A negative start carries, unless the end is negative too, and so counts as far too large.
            self.code.with_immediate(ScalarOp::Add, true, Operand::Register(RAX), extent.high - extent.low);
            self.code.jump_if(Condition::Below, fails);
            self.code.scalar(ScalarOp::Compare, true, RAX, in_frame(size));
            self.code.jump_if(Condition::Above, fails);
            self.code.scalar(ScalarOp::Move, true, RAX, in_frame(start));
            self.code.scalar(ScalarOp::Add, true, RAX, Operand::Register(address));
        }
        self.code.bind(done);
        self.code.scalar(ScalarOp::Move, true, result, Operand::Register(RAX));
    }

    /// The arguments are the pointer, the offsets and the mask. An optional fourth is where the chunk would
    /// start if the lanes' dwords were contiguous.
    pub(super) fn gather(&mut self, id: Id, arguments: &[Id]) {
        let [pointer, offsets, lanes] =
            [0, 1, 2].map(|position| self.registers.register(arguments[position]));
        let starts = arguments.get(3).map(|&starts| self.registers.register(starts));
        let (result, width, plain) =
            (self.registers.result(id, &[]), self.selection.width, Extras::default());
        self.flush();
        let (scattered, done) = (self.code.label(), self.code.label());
        if let Some(starts) = starts {
            const NOT_EQUAL: u8 = 4;
            let within = Extras { mask: lanes, ..plain };
            self.code.simd(V::RepeatWord, width, (result, 0, Operand::Register(starts)), plain);
            self.code.simd(
                V::CompareSigned,
                width,
                (SPARE_MASK, result, Operand::Register(starts)),
                Extras { immediate: NOT_EQUAL, ..within },
            );
            self.code.simd(V::TestMask, width, (SPARE_MASK, 0, Operand::Register(SPARE_MASK)), plain);
            self.code.jump_if(Condition::NotEqual, scattered);
            self.code.simd(V::ToWord, Width::Xmm, (starts, 0, Operand::Register(RAX)), plain);
            self.code.scalar(ScalarOp::ExtendSign, true, RAX, Operand::Register(RAX));
            self.code.simd(V::Load, width, (result, 0, Operand::Indexed(pointer, 0, RAX, 0)), within);
            self.code.jump(done);
        }
        self.code.bind(scattered);
        // The instruction clears its mask, so it is given a copy.
        let (class, copy) =
            if self.has_masks { (Class::Mask, SPARE_MASK) } else { (Class::Vector, self.spare_vector) };
        self.copy(class, Place::Register(lanes), Place::Register(copy));
        self.code.simd(V::Xor, width, (result, result, Operand::Register(result)), plain);
        let (vvvv, mask) = if self.has_masks { (0, copy) } else { (copy, 0) };
        self.code.simd(
            V::Gather,
            width,
            (result, vvvv, Operand::Indexed(pointer, 0, offsets, 0)),
            Extras { mask, ..plain },
        );
        self.code.bind(done);
    }

    /// `r11` has the lanes that are left, `rcx` the current one, and `rdx` its pointer.
    pub(super) fn each_lane(
        &mut self,
        action: LaneAction,
        (bytes, word_stride): (u8, u16),
        results: Option<u32>,
        arguments: &[Id],
    ) {
        let chunks = self.trace.function.lanes * 4 / self.selection.width.bytes();
        (STAGING..)
            .step_by(STAGED_BYTES as usize)
            .zip(arguments[2..].chunks(chunks))
            .for_each(|(at, chunks)| self.stage_chunks(chunks, at));
        let pointer = self.registers.register(arguments[0]);
        self.flush();
        self.copy(Class::General, self.registers.place(arguments[1]), Place::Register(R11));
        let done = self.code.label();
        self.code.with_immediate(ScalarOp::Compare, true, Operand::Register(R11), 0);
        self.code.jump_if(Condition::Equal, done);
        let (next, own) = (self.code.here(), |at: u32, word: u32| {
            indexed(in_frame((at + word * STAGED_BYTES) as usize), RCX)
        });
        self.code.scalar(ScalarOp::TrailingZeros, true, RCX, Operand::Register(R11));
        self.code.scalar(ScalarOp::Move, false, RDX, own(STAGING, 0));
        for word in 0..u32::from(bytes).div_ceil(4) {
            let (place, data) = (
                Operand::Indexed(pointer, (word * u32::from(word_stride)) as i32, RDX, 0),
                own(STAGING, 1 + word),
            );
            let keep_result =
                |this: &mut Self| results.into_iter().for_each(|at| this.code.store(4, own(at, word), RAX));
            let first = if matches!(action, LaneAction::Load | LaneAction::Update(_)) {
                (load_of(bytes), place)
            } else {
                (ScalarOp::Move, data)
            };
            self.code.scalar(first.0, false, RAX, first.1);
            match action {
                LaneAction::Load => keep_result(self),
                LaneAction::Store => self.code.store(bytes.min(4), place, RAX),
                LaneAction::AddShared(has_result) => {
                    self.code.add_atomically(place, RAX, has_result);
                    keep_result(self);
                }
                LaneAction::Update(op) => {
                    keep_result(self);
                    self.update(op, data);
                    self.code.store(4, place, RAX);
                }
            }
        }
        self.code.clear_lowest_bit(R11);
        self.code.jump_if(Condition::NotEqual, next);
        self.code.bind(done);
    }

    /// Changes `eax` by an atomic's operation.
    fn update(&mut self, op: IntegerOp, data: Operand) {
        let replaces_if = match op {
            IntegerOp::MinUnsigned => Condition::Above,
            IntegerOp::MinSigned => Condition::Greater,
            IntegerOp::MaxUnsigned => Condition::Below,
            IntegerOp::MaxSigned => Condition::Less,
            IntegerOp::Add => return self.code.scalar(ScalarOp::Add, false, RAX, data),
            IntegerOp::Sub => return self.code.scalar(ScalarOp::Sub, false, RAX, data),
            IntegerOp::And => return self.code.scalar(ScalarOp::And, false, RAX, data),
            IntegerOp::Or => return self.code.scalar(ScalarOp::Or, false, RAX, data),
            IntegerOp::Xor => return self.code.scalar(ScalarOp::Xor, false, RAX, data),
            _ => unreachable!("no atomic is one {op:?}"),
        };
        self.code.scalar(ScalarOp::Move, false, RCX, data);
        self.code.scalar(ScalarOp::Compare, false, RAX, Operand::Register(RCX));
        self.code.move_if(replaces_if, RAX, Operand::Register(RCX));
    }

    pub(super) fn errand(&mut self, number: u32, arguments: &[Id]) {
        let (function, (places, start)) = (&self.trace.function, &self.selection.staging[number as usize]);
        arguments.iter().zip(places).for_each(|(&argument, &at)| self.stage(argument, at));
        if let Op::Call(index) = function[self.trace.errands[number as usize].value].op {
            let written = function.calls[index as usize].helper.registers().1;
            let is_written = |home: &Location| match *home {
                Location::Scalar(place) => written.contains(Register::Scalar(place)),
                Location::Rows(offset) => {
                    written.contains(Register::Vector((offset as usize / (4 * function.lanes)) as u16))
                }
                _ => false,
            };
            self.registers
                .homes()
                .into_iter()
                .filter(is_written)
                .for_each(|home| self.registers.evacuate(home));
        }
        self.registers.spill_all();
        self.flush();
        self.set_control(float_control::DEFAULT);
        self.code.zero_upper();
        self.code.scalar(ScalarOp::Address, true, RDI, in_frame(0));
        self.code.load_immediate(RSI, std::ptr::from_ref(self.trace).expose_provenance() as u64);
        self.code.load_immediate(RDX, number.into());
        self.code.load_immediate(RAX, native::run_errand as *const () as usize as u64);
        self.code.call_register(RAX);
        self.code.scalar(ScalarOp::MoveByte, false, RCX, Operand::Register(RAX));
        self.code.load_immediate(RAX, (native::STOPPED | start).into());
        self.code.with_immediate(ScalarOp::Compare, false, Operand::Register(RCX), 0);
        self.code.jump_if(Condition::NotEqual, self.epilogue);
    }
}
