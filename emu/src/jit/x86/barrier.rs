//! Instructions that do what the methods of [`Barrier`] do.

use std::mem::offset_of;

use super::assembler::Width::{Dword, Qword};
use super::assembler::{Arithmetic, Assembler, Condition, Label};
use super::names::{FRAME, RAX, RCX, WAVE};
use crate::group::Barrier;
use crate::jit::frame;
use crate::wave::Wave;

pub(super) fn arrive(code: &mut Assembler) {
    let (arrived, done) = (RAX.at(offset_of!(Barrier, arrived)), code.label());
    code.load(Qword, RAX, FRAME.at(frame::BARRIER));
    code.load(Dword, RCX, arrived);
    code.with_constant(Dword, Arithmetic::Add, RCX, 1);
    code.arithmetic(Dword, Arithmetic::Compare, RCX, RAX.at(offset_of!(Barrier, members)));
    code.jump_if(Condition::Below, done);
    code.with_constant(Dword, Arithmetic::Add, RAX.at(offset_of!(Barrier, completed)), 1);
    code.set(RCX, 0);
    code.bind(done);
    code.store(Dword, arrived, RCX);
}

/// Counts one more barrier that the wave awaits, and jumps to the label that it gives unless that holds it.
pub(super) fn pass(code: &mut Assembler) -> Label {
    let (awaited, completed) = (WAVE.at(offset_of!(Wave, awaited_barriers)), code.label());
    code.with_constant(Dword, Arithmetic::Add, awaited, 1);
    code.load(Qword, RAX, FRAME.at(frame::BARRIER));
    code.load(Dword, RAX, RAX.at(offset_of!(Barrier, completed)));
    code.arithmetic(Dword, Arithmetic::Compare, RAX, awaited);
    code.jump_if(Condition::NotNegative, completed);
    completed
}
