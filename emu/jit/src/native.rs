//! Enters compiled code, and serves the calls that it makes back.
//!
//! Compiled code reaches memory only through pointers that it has checked against the bounds of LDS, of the wave's
//! scratch, or of a [`Window`] that [`open_window`] took from the range map.

#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use isakit_emu_interpret::{Host, Outcome, Record, STAGED_ROWS, perform};
use isakit_emu_ir::{Function, Value};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::memory::Area;
use isakit_emu_machine::simd::Row;
use isakit_emu_machine::wave::Wave;
use memmap2::{Mmap, MmapMut};

use crate::frame::{self, Frame, Header, Window};
use crate::journal::Contents;
use crate::x86;

/// Set in compiled code's return value if an access or a call has stopped the wave. The other bits are then
/// the number of that instruction. Without this flag, they are the number of an exit.
pub(crate) const STOPPED: u32 = 1 << 31;
/// Set in the extent that [`open_window`] is given if the access writes.
pub(crate) const WRITES: u32 = 1 << 31;

/// An *errand*: an access or a helper call that compiled code hands to the interpreter's crate.
pub(crate) struct Errand {
    pub value: Value,
    /// How many arguments and results it has, and where in the frame the results go.
    pub arguments: u32,
    pub results: u32,
    pub results_at: u32,
    /// The profile record of an access that had never run. The access can be compiled once it has.
    pub unseen: Option<Arc<Record>>,
}

/// One compiled function.
pub(crate) struct Trace {
    pub function: Function,
    pub errands: Vec<Errand>,
    /// What it writes to the journal, if it keeps one.
    pub journal: Option<Contents>,
    /// The address and the MODE of its block, and whether it is for waves with all lanes active.
    pub head: (u64, u32, bool),
    /// Whether it guesses that no value that it flushes is a denormal.
    pub skips_flushes: bool,
    /// The time that its wrong guesses have cost recently, and the thread's clock at the last of them.
    pub debt: AtomicU64,
    pub last_loss: AtomicU64,
    /// The address of its entry point, once it has code.
    pub entry: AtomicUsize,
    pub code: Option<Mmap>,
}

impl Trace {
    /// Creates a trace that has no code yet.
    pub fn new(function: Function, head: (u64, u32, bool)) -> Box<Self> {
        let (errands, journal, skips_flushes, debt, last_loss, entry, code) = Default::default();
        Box::new(Self { function, errands, journal, head, skips_flushes, debt, last_loss, entry, code })
    }

    /// Installs machine code. The bytes are written to non-executable memory, which is then made read-only
    /// and executable.
    pub fn install(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(bytes);
        *self.entry.get_mut() =
            self.code.insert(memory.make_exec().ok()?).as_ptr().expose_provenance() + x86::PROLOGUE_BYTES;
        Some(*self.entry.get_mut())
    }
}

/// The state that calls from compiled code need.
pub(crate) struct Context<'a, 'g> {
    wave: *mut Wave,
    group: &'a mut Group<'g>,
    frame: &'a mut Frame,
    host: Host,
    /// A trace that has run an access as an errand only because the access had no profile yet.
    outdated: Option<*const Trace>,
    panic: Option<Box<dyn Any + Send>>,
}

/// How the wave exited from compiled code.
pub(crate) struct Departure<'t> {
    pub trace: &'t Trace,
    pub outcome: Outcome<'t>,
    pub outdated: Option<&'t Trace>,
}

/// Runs a wave from an entry until it leaves compiled code.
///
/// # Safety
///
/// `entry` must be the entry point of a trace that lives for `'t`, as must all the traces that it links to.
/// They must have been compiled for this host and for waves of this shape. The frame's windows must point
/// into this group's memory, and their regions must not have been freed.
#[inline(always)]
pub(crate) unsafe fn enter<'t>(
    entry: usize,
    wave: &mut Wave,
    group: &mut Group<'_>,
    frame: &mut Frame,
    host: Host,
) -> Departure<'t> {
    let (header, rows) = (frame.header(), wave.rows.as_mut_ptr());
    // SAFETY: the caller vouches for the code. It and the functions that it calls use the wave, the group and the frame
    // only through these pointers, one at a time.
    unsafe {
        ((*header).lds, (*header).lds_size) = (group.lds.as_mut_ptr(), group.lds.len() as u64);
        ((*header).scratch, (*header).scratch_size) = (wave.scratch.as_mut_ptr(), wave.scratch.len() as u64);
        let mut context = Context { wave, group, frame, host, outdated: None, panic: None };
        (*header).context = (&raw mut context).cast();
        let left = x86::call(entry - x86::PROLOGUE_BYTES, header, context.wave, rows);
        if let Some(panic) = context.panic {
            resume_unwind(panic);
        }
        context.group.polls = context.group.polls.saturating_add(std::mem::take(&mut (*header).polls));
        let trace = &*(*header).trace.cast::<Trace>();
        let outcome = match left & STOPPED {
            0 => Outcome::by(&trace.function.exits[left as usize], (*header).computed),
            _ => Outcome::stopped(&trace.function.starts, (left & !STOPPED) as usize),
        };
        Departure { trace, outcome, outdated: context.outdated.map(|trace| &*trace) }
    }
}

/// Runs an errand on the staged arguments. Gives whether the wave must stop.
pub(crate) unsafe extern "C" fn run_errand(header: *mut Header, trace: *const Trace, errand: u32) -> bool {
    // SAFETY: only compiled code calls this, within `enter`, with its own frame, trace and errand. The frame has room
    // for the errand's rows, at two places apart.
    unsafe {
        let (context, Trace { function, errands, .. }) = (&mut *(*header).context, &*trace);
        let (errand, wave) = (&errands[errand as usize], &mut *context.wave);
        let rows = |at: u32, count: u32| {
            std::slice::from_raw_parts_mut(
                header.byte_add(at as usize).cast::<Row>(),
                count as usize * STAGED_ROWS,
            )
        };
        let staged = (&*rows(frame::STAGING, errand.arguments), rows(errand.results_at, errand.results));
        let run = || {
            perform(
                (function, errand.value),
                staged,
                (wave, context.group),
                context.host,
                errand.unseen.as_deref(),
            )
        };
        let outcome = catch_unwind(AssertUnwindSafe(run)).map_err(|panic| context.panic = Some(panic));
        ((*header).scratch, (*header).scratch_size) = (wave.scratch.as_mut_ptr(), wave.scratch.len() as u64);
        if let Some(log) = &context.group.log {
            (*header).journal.cast::<u32>().add(1).write(log.len() as u32);
        }
        if errand.unseen.as_ref().is_some_and(|record| record.has_seen_access()) {
            context.outdated = Some(trace);
        }
        outcome != Ok(Ok(()))
    }
}

/// Points a window at the region that holds an address. Gives whether `extent` bytes from there on may be reached.
pub(crate) unsafe extern "C" fn open_window(
    header: *mut Header,
    address: u64,
    number: u32,
    extent: u32,
) -> bool {
    // SAFETY: as for `run_errand`. The number of a window is below `MAX_WINDOWS`.
    unsafe {
        let context = &mut *(*header).context;
        let (slot, start, view) = context.group.memory.reach(address);
        if extent & WRITES != 0 {
            context.group.memory.before_write(Area::Global(slot));
        }
        let size = if extent & WRITES == 0 { view.size() } else { view.writable_size() };
        let limit = (size + 1).saturating_sub((extent & !WRITES).into());
        header.byte_add(frame::window(number) as usize).cast::<Window>().write(Window {
            start,
            limit,
            host: view.start(),
        });
        context.frame.open_windows = context.frame.open_windows.max(number + 1);
        address.wrapping_sub(start) < limit
    }
}
