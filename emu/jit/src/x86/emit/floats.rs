//! Keeps the host's control register for floats as each instruction needs it.

use std::mem::offset_of;

use isakit_emu_numeric::Rounding;

use super::{Emitter, in_frame};
use crate::frame::Header;
use crate::x86::Width;
use crate::x86::assembler::{Condition, Extras, Operand, RDX, ScalarOp};
use crate::x86::float_control::{DEFAULT, DENORMALS_ARE_ZEROS, ROUNDING_AT, SAW_DENORMAL};
use crate::x86::select::{Flushing, rounding_number};
use crate::x86::table::V;

impl Emitter<'_> {
    pub(super) fn set_control(&mut self, wanted: u32) {
        if self.control.replace(wanted) == Some(wanted) {
            return;
        }
        // Loading the register replaces its flags too.
        if std::mem::take(&mut self.has_unread_flag) {
            self.read_flags();
            self.code.store(4, in_frame(offset_of!(Header, earlier_flags)), RDX);
        }
        let (current, is_set) = (in_frame(offset_of!(Header, float_control)), self.code.label());
        self.code.with_immediate(ScalarOp::Compare, false, current, wanted as i32);
        self.code.jump_if(Condition::Equal, is_set);
        self.code.load_immediate(RDX, wanted.into());
        self.code.store(4, current, RDX);
        self.code.simd(V::LoadFloatControl, Width::Xmm, (0, 0, current), Extras::default());
        self.code.bind(is_set);
    }

    /// Puts the register back as Rust expects it, whatever it holds, and forgets the flags.
    pub(super) fn restore_control(&mut self) {
        (self.control, self.has_unread_flag) = (None, false);
        self.set_control(DEFAULT);
        self.code.with_immediate(ScalarOp::And, false, in_frame(offset_of!(Header, earlier_flags)), 0);
    }

    /// Sets the host's modes for a float instruction. Gives the rounding that the instruction must name itself.
    pub(super) fn prepare_floats(&mut self, rounding: Option<Rounding>) -> Option<u8> {
        let (wanted, current) =
            (rounding.map(rounding_number), self.control.map_or(0, |control| control >> ROUNDING_AT & 3));
        let by_control = if self.has_masks { 0 } else { wanted.map_or(current, u32::from) };
        let base = match self.selection.flushing {
            Flushing::Explicit => DEFAULT,
            Flushing::ByHost => DEFAULT | DENORMALS_ARE_ZEROS,
            Flushing::Guessed => DEFAULT & !SAW_DENORMAL,
        };
        self.set_control(base | by_control << ROUNDING_AT);
        self.has_unread_flag = self.selection.flushing == Flushing::Guessed;
        wanted.filter(|&number| self.has_masks && number != 0)
    }

    /// Leaves in `edx` the flags that the register has, and those that it had before it was replaced.
    fn read_flags(&mut self) {
        let status = in_frame(offset_of!(Header, float_status));
        self.code.simd(V::StoreFloatControl, Width::Xmm, (0, 0, status), Extras::default());
        self.code.scalar(ScalarOp::Move, false, RDX, status);
        self.code.scalar(ScalarOp::Or, false, RDX, in_frame(offset_of!(Header, earlier_flags)));
    }

    /// Gives the condition under which an instruction has had a denormal operand.
    pub(super) fn test_for_denormals(&mut self) -> Condition {
        // After an errand the register holds the default, in which every flag is set.
        self.prepare_floats(None);
        self.read_flags();
        self.code.with_immediate(ScalarOp::And, false, Operand::Register(RDX), SAW_DENORMAL as i32);
        self.has_unread_flag = false;
        Condition::NotEqual
    }
}
