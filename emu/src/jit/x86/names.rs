//! The host's registers, by their roles in compiled code, and its vector instructions.

use super::assembler::{Register, Vex};

/// Free for any task.
pub(super) const RAX: Register = Register(0);
pub(super) const RCX: Register = Register(1);
pub(super) const RDX: Register = Register(2);
pub(super) const RSI: Register = Register(6);
pub(super) const SPARE: [Register; 3] = [Register(13), Register(14), Register(15)];

pub(super) const RSP: Register = Register(4);
pub(super) const RDI: Register = Register(7);
pub(super) const R8: Register = Register(8);
pub(super) const R9: Register = Register(9);

pub(super) const WAVE: Register = Register(3);
pub(super) const FRAME: Register = Register(5);
/// The running eight lanes: where they are in row 0, and which eight they are.
pub(super) const ROWS: Register = Register(12);
pub(super) const RUN: Register = Register(13);
/// How many more instructions the wave may run.
pub(super) const BUDGET: Register = Register(15);

/// What holds words. While the lanes run, the general ones hold ballots.
pub(super) const GENERAL: [u8; 6] = [7, 8, 9, 10, 11, 14];
pub(super) const VECTOR: [u8; 13] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
/// What the caller expects back.
pub(super) const PRESERVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

pub(super) const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

pub(super) const LOAD: Vex = Vex::new(1, 0x6f).prefixed(2);
pub(super) const STORE: Vex = Vex::new(1, 0x7f).prefixed(2);
pub(super) const FROM_GENERAL: Vex = Vex::new(1, 0x6e).short();
pub(super) const TO_GENERAL: Vex = Vex::new(1, 0x7e).short();
pub(super) const SIGNS: Vex = Vex::new(1, 0x50).prefixed(0);
/// Sets ZF if no bit is in both, and CF if none is in the operand alone.
pub(super) const TEST: Vex = Vex::new(2, 0x17);

pub(super) const ADD: Vex = Vex::new(1, 0xfe);
pub(super) const SUB: Vex = Vex::new(1, 0xfa);
pub(super) const AND: Vex = Vex::new(1, 0xdb);
pub(super) const AND_NOT: Vex = Vex::new(1, 0xdf);
pub(super) const OR: Vex = Vex::new(1, 0xeb);
pub(super) const XOR: Vex = Vex::new(1, 0xef);
pub(super) const EQUAL: Vex = Vex::new(1, 0x76);
pub(super) const MAX: Vex = Vex::new(2, 0x3f);
pub(super) const SHIFT_LEFT: Vex = Vex::new(2, 0x47);
pub(super) const BLEND: Vex = Vex::new(3, 0x02);
pub(super) const PERMUTE: Vex = Vex::new(2, 0x36);

/// Shifts by a constant take one of these in place of their register.
pub(super) const SHIFT: Vex = Vex::new(1, 0x72);
pub(super) const LEFT: Register = Register(6);
pub(super) const RIGHT: Register = Register(2);
pub(super) const RIGHT_SIGNED: Register = Register(4);

/// Repeats a value of 1, 2, 4 or 8 bytes.
pub(super) const fn broadcast(bytes: u8) -> Vex {
    Vex::new(2, [0x78, 0x79, 0x58, 0x59][bytes.ilog2() as usize % 4])
}
