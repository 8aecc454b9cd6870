//! The loop that runs a wave through a program.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use isakit_emu_interpret::{Flow, Routine};
use isakit_emu_ir::Ending;
use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::group::Group;
use isakit_emu_machine::wave::{Wave, mode};

use crate::frame::Frame;
use crate::journal::{Reader, Stretch};
use crate::native::{self, Trace};
use crate::program::Place;
use crate::{Compiling, Program};

/// The cost of interpreting one instruction, in units of running one compiled instruction.
const INTERPRETING_COST: u64 = 50;
/// The interpreter handles rounding modes other than nearest one lane at a time, which is slow. So code with
/// such a MODE gets hot this many times sooner.
const DIRECTED_ROUNDING_COST: u32 = 6;
/// In a launch of this many waves, code that the first few run is almost sure to pay for its compilation. So it
/// gets hot this many times sooner.
const LARGE_LAUNCH: u64 = 256;
const LARGE_LAUNCH_HASTE: u32 = 4;

/// Adds to a counter and returns its old value. The counter only guides heuristics, so a lost update does no
/// harm.
fn count(counter: &AtomicU32, amount: u32) -> u32 {
    let before = counter.load(Relaxed);
    counter.store(before.saturating_add(amount), Relaxed);
    before
}

/// One thread's state for running the waves of one launch.
pub struct Runner<'a> {
    program: &'a Program,
    frame: Option<Frame>,
    /// How many instructions it has run in compiled code.
    clock: u64,
    /// How much heat a run of a block adds.
    haste: u32,
}

impl<'a> Runner<'a> {
    /// Creates a runner for a program.
    pub fn new(program: &'a Program) -> Self {
        Self { program, frame: None, clock: 0, haste: 1 }
    }

    /// The same, for a launch of this many waves.
    pub fn for_waves(self, waves: u64) -> Self {
        Self { haste: if waves >= LARGE_LAUNCH { LARGE_LAUNCH_HASTE } else { 1 }, ..self }
    }

    /// The program that it runs.
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// Drops every pointer into global memory. Call it when some of that has been freed.
    pub fn forget_memory(&mut self) {
        self.frame.iter_mut().for_each(Frame::close_windows);
    }

    /// Runs a wave until it yields, ends or faults, or to the end of the block in which its turn is over. If the
    /// program keeps a journal, `reader` is given all of it.
    ///
    /// # Safety
    ///
    /// Every call must use the same memory. If a region of that memory has been freed,
    /// [`forget_memory`](Self::forget_memory) must have been called since.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn run(&mut self, wave: &mut Wave, group: &mut Group<'_>, reader: &mut impl Reader) -> Flow {
        let program = self.program;
        assert!(
            wave.lanes() == program.target.lanes()
                && wave.rows.len() >= usize::from(program.target.layout.rows()) * wave.halves
        );
        let mut wrong_guess = None;
        loop {
            let (address, mode, is_full) = (wave.pc, wave.mode(), wave.exec() == wave.all_lanes());
            let Some(place) = program.place(address, mode) else {
                group.fail(Cause::not_code(address), None);
                return Flow::Fault;
            };
            let (entry, before) = (place.entries[usize::from(is_full)].load(Acquire), wave.steps);
            if entry != 0 && self.frame.is_none() {
                self.frame = Frame::new();
            }
            let blamed = wrong_guess.take();
            if entry == 0 && blamed.is_none() && self.warm(place, (address, mode, is_full)) {
                continue;
            }
            let flow = match self.frame.as_mut().filter(|_| entry != 0 && blamed.is_none()) {
                Some(frame) => {
                    // SAFETY: the program keeps its traces, which it compiled for its host and its target's waves.
                    let departure = unsafe { native::enter(entry, wave, group, frame, program.host) };
                    if program.keeps_journal {
                        reader.compiled(frame.take_journal(), wave, group);
                    }
                    let flow = departure.outcome.apply(wave, group);
                    self.clock += wave.steps - before;
                    departure.outdated.into_iter().for_each(|trace| self.outdate(trace, wave.steps - before));
                    if departure.outcome.exit.is_some_and(|exit| exit.ending == Ending::WrongGuess) {
                        wrong_guess = Some(departure.trace);
                        continue;
                    }
                    flow
                }
                None => {
                    let flow = self.interpret(place, wave, group, reader);
                    blamed.into_iter().for_each(|trace| {
                        program.blame(trace, INTERPRETING_COST * (wave.steps - before + 8), self.clock)
                    });
                    flow
                }
            };
            if flow != Flow::Continue || wave.steps >= wave.until {
                return flow;
            }
        }
    }

    /// Handles a trace with an access that had never run when the trace was compiled. If the trace was
    /// compiled with no profile, it is replaced at once, and otherwise when that pays.
    #[cold]
    fn outdate(&self, trace: &Trace, steps: u64) {
        let loss =
            if self.program.compiling == Compiling::After(0) { u64::MAX } else { INTERPRETING_COST * steps };
        self.program.blame(trace, loss, self.clock);
    }

    /// Counts a run of a block, and compiles the block if it is hot. Returns whether it was compiled.
    fn warm(&self, place: &Place, head: (u64, u32, bool)) -> bool {
        let Compiling::After(runs) = self.program.compiling else { return false };
        let (version, starts_loop) = (usize::from(head.2), place.starts_loop.load(Relaxed));
        // A loop header gets hot sooner than the loop's body, so that the header's trace includes the body.
        let heat = (1 + u32::from(starts_loop))
            * if head.1 & mode::ROUND == 0 { self.haste } else { DIRECTED_ROUNDING_COST };
        let is_hot = count(&place.heat[version], heat) >= runs;
        let is_compiled = is_hot
            && place.entries[version].load(Relaxed) == 0
            && self.program.compile(place, head).is_some();
        count(&place.runs[version], (!is_compiled).into());
        is_compiled
    }

    fn interpret(
        &self,
        place: &Place,
        wave: &mut Wave,
        group: &mut Group<'_>,
        reader: &mut impl Reader,
    ) -> Flow {
        let (program, address, mode, exec) = (self.program, wave.pc, wave.mode(), wave.exec());
        let profile = matches!(program.compiling, Compiling::After(_)).then_some(&program.profile);
        let routine = place
            .routine
            .get_or_init(|| Routine::new(program.block(place, address, mode).function.clone(), profile));
        let outcome = routine.run(wave, group, program.host);
        if let Some(exit) = outcome.exit {
            reader.interpreted(Stretch { address, mode, length: exit.steps }, exec, wave, group);
        }
        if let (Some(exit), Some(last), Some(_)) = (outcome.exit, routine.function().exits.last(), profile) {
            count(&place.exits[usize::from(!std::ptr::eq(exit, last))], 1);
            if exit.ending == Ending::Jump
                && exit.destination != isakit_emu_ir::Destination::Computed
                && outcome.pc <= exit.last
            {
                program
                    .place(outcome.pc, wave.mode())
                    .into_iter()
                    .for_each(|start| start.starts_loop.store(true, Relaxed));
            }
        }
        outcome.apply(wave, group)
    }
}
