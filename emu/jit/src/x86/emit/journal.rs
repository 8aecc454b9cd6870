//! The code that writes the [journal](crate::journal).

use std::mem::offset_of;

use super::{Emitter, in_frame};
use crate::allocate::Place;
use crate::frame::Header;
use crate::graph::{Class, Id};
use crate::x86::assembler::{Condition, Extras, Label, Operand, RCX, RDX, ScalarOp};
use crate::x86::table::V;

impl Emitter<'_> {
    /// Points `rdx` at the current entry.
    fn load_entry(&mut self) {
        self.code.scalar(ScalarOp::Move, true, RDX, in_frame(offset_of!(Header, journal)));
    }

    pub(super) fn note(&mut self, value: Id, offset: u32) {
        self.flush();
        let (class, place) = (self.selection.graph[value].class, self.registers.place(value));
        let register = match place {
            Place::Register(register) => register,
            _ if class == Class::Vector => self.spare_vector,
            _ => RCX,
        };
        self.copy(class, place, Place::Register(register));
        self.load_entry();
        let slot = Operand::At(RDX, offset as i32);
        match class {
            Class::Vector => {
                self.code.simd(V::Store, self.selection.width, (register, 0, slot), Extras::default())
            }
            _ => self.code.store(8, slot, register),
        }
    }

    /// Completes the current entry, for the route to an exit.
    pub(super) fn close_entry(&mut self, exit: u32) {
        let Some(contents) = &self.trace.journal else { return };
        self.load_entry();
        self.code.load_immediate(RCX, (contents.first_route + exit).into());
        self.code.store(4, Operand::At(RDX, 0), RCX);
        self.code.with_immediate(ScalarOp::Add, true, Operand::Register(RDX), 8 * contents.words as i32);
        self.code.store(8, in_frame(offset_of!(Header, journal)), RDX);
    }

    pub(super) fn jump_if_journal_is_full(&mut self, label: Label) {
        if self.trace.journal.is_some() {
            self.load_entry();
            self.code.scalar(ScalarOp::Compare, true, RDX, in_frame(offset_of!(Header, journal_limit)));
            self.code.jump_if(Condition::AboveOrEqual, label);
        }
    }
}
