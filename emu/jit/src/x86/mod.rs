//! The back end for x86-64, with AVX-512 or AVX2.
//!
//! | module | job |
//! |---|---|
//! | `table`, `assembler` | the bytes of each instruction |
//! | `float_control` | the host's modes and flags for floats |
//! | `select` | the instructions for each operation of the IR |
//! | `emit` | those instructions with their registers, and the code around them |

#![allow(unsafe_code)]

mod assembler;
mod emit;
mod float_control;
mod select;
mod table;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use assembler::{Condition, ScalarOp};
use isakit_emu_interpret::Host;
use isakit_emu_ir::IntegerOp;
use isakit_emu_machine::simd::Row;
use isakit_emu_machine::wave::Wave;
use isakit_emu_numeric::Rounding;
use table::V;

use crate::Program;
use crate::frame::Header;
use crate::graph::Location;
use crate::journal::Contents;
use crate::native::Trace;
use crate::schedule::schedule;

/// The size of the prologue at the start of a trace's code. Rust calls the prologue, and the trace's entry
/// point follows it.
pub(crate) const PROLOGUE_BYTES: usize = 64;

/// The length of a vector, as instructions encode it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Width {
    Xmm,
    Ymm,
    Zmm,
}

impl Width {
    fn bytes(self) -> usize {
        16 << self as usize
    }

    fn of_bytes(bytes: usize) -> Self {
        match bytes {
            ..=16 => Self::Xmm,
            17..=32 => Self::Ymm,
            _ => Self::Zmm,
        }
    }
}

/// A vector or mask instruction, apart from its registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Simd {
    op: V,
    width: Width,
    immediate: u8,
    /// Set if the instruction has a memory operand at this displacement from a pointer. The pointer then
    /// takes that operand's place among the arguments.
    displacement: Option<i32>,
    /// Whether its last argument is a mask register that picks its lanes.
    is_masked: bool,
    /// How it rounds, if it does.
    rounding: Option<Rounding>,
}

/// The test that decides whether a guard exits the trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Test {
    Always,
    /// Two general values, of 64 bits if the flag is set.
    Compare(Condition, bool),
    /// Whether a mask has any lane.
    Any,
    /// Whether the host has had a denormal operand.
    SawDenormal,
}

/// What is done for each active lane in turn, where no vector instruction serves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum LaneAction {
    Load,
    Store,
    /// An atomic on memory that no other thread can access.
    Update(IntegerOp),
    /// An atomic addition, and whether its old value is needed.
    AddShared(bool),
}

/// One instruction, or a short fixed sequence. The comments list the arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    /// A value that is already in this location. Any argument is only an ordering constraint.
    Stored(Location),
    /// A loop-carried value in this register.
    Carried(u8),
    /// Emits nothing, and only constrains the order.
    Fence,
    /// `a`, `b`. The flag makes it a 64-bit operation.
    Scalar(ScalarOp, bool),
    /// `a`, `b`: 1 if they meet the condition, or else 0.
    SetIf(Condition),
    /// `a`, `b`, the result if they meet the condition, and the result if not. The flag makes it a 64-bit
    /// comparison.
    Choose(Condition, bool),
    /// A pointer: loads this many bytes from this displacement.
    LoadScalar(u8, i32),
    /// The instruction that wrote the value: loads 64 bits from this offset in the frame.
    LoadFrame(u32),
    /// A general value: broadcasts it to all lanes.
    Spread,
    /// A vector: one of its lanes.
    Lane(u8),
    /// The number of a lane, and all the chunks of a value.
    StagedLane,
    Simd(Simd),
    /// `a`, `b`, `c`. The multiply-add may overwrite the first or the last. The flag selects doubles.
    MultiplyAdd(bool, Rounding),
    /// A pointer, offsets and a mask: the dwords there.
    Gather,
    /// A value, which goes to a register of the wave.
    Commit(Location),
    /// The test's operands, and then the values that the side exit writes back.
    Guard(Test, u32),
    /// An address, whether any lane is active, and then the values that the side exit writes back. It checks
    /// the bounds of this entry of the selection's extents, and gives a host pointer.
    Pointer(u32),
    /// A pointer, the bits of a mask, the chunks of the offsets, and those of each word of data.
    EachLane {
        action: LaneAction,
        bytes: u8,
        word_stride: u16,
        results: Option<u32>,
    },
    /// Its staged arguments.
    Errand(u32),
    CountPoll,
    /// A value, which goes this many bytes into the journal's current entry.
    Note(u32),
}

/// How many of a wave's vector registers may be kept in host registers across the iterations of a loop.
pub(crate) fn carried_room(host: Host, lanes: usize) -> usize {
    if host.has_avx512() { 20 * 16 / lanes } else { 8 * 8 / lanes }
}

/// How many windows and route numbers the traces of a program have used.
#[derive(Default)]
pub(crate) struct Taken {
    windows: AtomicU32,
    routes: AtomicU32,
}

/// The guesses that the back end may make by itself. No profile tells whether they hold.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bets {
    /// Loop-invariant code, with its guards, runs before the loop.
    pub hoists: bool,
    /// No value that is flushed is a denormal.
    pub skips_flushes: bool,
}

/// Compiles a trace. Returns `None` if it does not fit in the frame.
pub(crate) fn compile(program: &Program, trace: &mut Trace, bets: Bets) -> Option<Vec<u8>> {
    let hoists = bets.hoists && trace.function.is_loop();
    let skips_flushes = bets.skips_flushes && float_control::has_denormal_flag();
    let mut selection = select::select(program, &trace.function, Bets { hoists, skips_flushes })?;
    trace.skips_flushes = selection.flushing == select::Flushing::Guessed;
    trace.errands = std::mem::take(&mut selection.errands);
    let first_route = program.taken.routes.fetch_add(trace.function.exits.len() as u32, Relaxed);
    trace.journal = selection.journal.take().map(|contents| Contents { first_route, ..contents });
    let together = if program.host.has_avx512() { 2 } else { 1 };
    emit::emit(program, trace, &selection, &schedule(&selection.graph, hoists, together))
}

/// Calls the prologue of a trace, and returns the trace's return value.
#[inline(always)]
pub(crate) unsafe fn call(prologue: usize, header: *mut Header, wave: *mut Wave, rows: *mut Row) -> u32 {
    type Prologue = unsafe extern "C" fn(*mut Header, *mut Wave, *mut Row) -> u32;
    // SAFETY: the caller vouches for the code, which follows the System V convention.
    unsafe {
        std::mem::transmute::<*const (), Prologue>(std::ptr::with_exposed_provenance(prologue))(
            header, wave, rows,
        )
    }
}
