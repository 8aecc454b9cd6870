//! The checker's fastest pass. Waves run in compiled code that writes a journal of their path and their
//! memory accesses, and this module checks that journal.
//!
//! It can only prove that a launch has no finding. Each test is conservative: when it cannot rule out a
//! finding, it returns [`Doubt`], and the launch runs again under a slower and more precise pass.
//!
//! | module | job |
//! |---|---|
//! | `passage` | prepares each route through a trace for replay |
//! | `timing` | waits, hazards and pointers to variables, which depend only on a wave's path |
//! | `taint`, `flow` | which register bits may be undefined, and how a basic block propagates them |
//! | `local` | races in LDS, and the bytes of LDS and scratch that have been written |
//! | `accesses` | applies those checks to each access, and records global accesses in the screen |

mod accesses;
mod flow;
mod local;
mod passage;
mod taint;
mod timing;

use isakit_emu_interpret::Flow;
use isakit_emu_ir::Live;
use isakit_emu_jit::journal::{Reader, Stretch};

use super::screen::{Screen, Screener, Stop};
use super::{ArrayEnd, arrays};
use crate::group::Group;
use crate::launch::Dispatch;
use crate::touch::Touch;
use crate::wave::Wave;
use crate::workgroup::{Runner, Workgroup};
use accesses::Accesses;
use passage::{Passage, Passages};

/// The replay cannot rule out a finding.
struct Doubt;

type Verdict<T = ()> = Result<T, Doubt>;

struct WaveState {
    timing: timing::StateId,
    registers: taint::Registers,
    scratch: local::Scratch,
}

struct GroupState {
    waves: Vec<WaveState>,
    lds: local::Lds,
}

/// Runs the waves of one thread, and replays what they do.
pub(crate) struct Replayer<'a> {
    runner: isakit_emu_jit::Runner<'a>,
    reader: JournalReader<'a>,
}

struct JournalReader<'a> {
    passages: Passages<'a>,
    checks: Checks<'a>,
}

struct Checks<'a> {
    dispatch: &'a Dispatch,
    screener: Screener<'a>,
    timing: timing::Timing<'a>,
    array_ends: &'a [ArrayEnd],
    /// A wave's registers at its start.
    initial: taint::Registers,
    /// The state of each running workgroup, indexed by the group's `tag`.
    groups: Vec<GroupState>,
    vacant: Vec<usize>,
}

impl<'a> Replayer<'a> {
    pub fn new(dispatch: &'a Dispatch, screen: &'a Screen) -> Self {
        let checks = Checks {
            dispatch,
            screener: Screener::new(screen),
            timing: timing::Timing::new(dispatch),
            array_ends: arrays::of(dispatch),
            initial: taint::Registers::at_start(dispatch),
            groups: Vec::new(),
            vacant: Vec::new(),
        };
        Self {
            runner: isakit_emu_jit::Runner::new(dispatch.program.journaled()).for_waves(dispatch.waves()),
            reader: JournalReader { passages: Passages::new(&dispatch.program), checks },
        }
    }
}

impl Runner for Replayer<'_> {
    fn start(&mut self, workgroup: &mut Workgroup<'_>) {
        let Checks { dispatch, initial, groups, vacant, .. } = &mut self.reader.checks;
        workgroup.group.log.get_or_insert_default();
        workgroup.group.tag = vacant.pop().unwrap_or_else(|| {
            let new = |_| WaveState { timing: 0, registers: initial.clone(), scratch: Default::default() };
            let waves = dispatch.initial.waves.iter().map(new).collect();
            groups
                .push(GroupState { waves, lds: local::Lds::new(dispatch.lds, dispatch.initial.waves.len()) });
            groups.len() - 1
        });
        for wave in &mut groups[workgroup.group.tag].waves {
            wave.timing = 0;
            wave.registers.reset(initial);
            wave.scratch.reset();
        }
    }

    #[allow(unsafe_code)]
    fn run(&mut self, wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        // SAFETY: a runner serves one memory. Only a worker refreshes that, and it calls `forget_memory` then.
        let flow = unsafe { self.runner.run(wave, group, &mut self.reader) };
        // Waves are normally compared after a barrier. Compare them here too, so that a workgroup that never
        // reaches another barrier still shows its findings.
        let checks = &self.reader.checks;
        if flow != Flow::End
            && !group.barrier.holds(wave)
            && checks.groups[group.tag].lds.compare_waves().is_err()
        {
            checks.screener.screen.stop(Stop::Doubt);
        }
        flow
    }

    fn finish(&mut self, workgroup: &Workgroup<'_>) {
        let checks = &mut self.reader.checks;
        if checks.groups[workgroup.group.tag].lds.finish().is_err() {
            checks.screener.screen.stop(Stop::Doubt);
        }
        checks.vacant.push(workgroup.group.tag);
    }

    fn forget_memory(&mut self) {
        self.runner.forget_memory();
    }

    fn has_failed(&self) -> bool {
        self.reader.checks.screener.screen.verdict().is_some()
    }

    fn live_at_entry(&self, mode: u32) -> Option<&Live> {
        self.runner.program().live_at_entry(mode)
    }
}

impl JournalReader<'_> {
    #[inline(always)]
    fn replay(
        &mut self,
        group: &mut Group<'_>,
        all: impl FnOnce(&mut Self, &Group<'_>, &[Touch]) -> Verdict,
    ) {
        let screen = self.checks.screener.screen;
        if screen.verdict().is_none() && all(self, group, group.log.as_deref().unwrap_or_default()).is_err() {
            screen.stop(Stop::Doubt);
        }
        group.log.iter_mut().for_each(Vec::clear);
    }
}

impl Reader for JournalReader<'_> {
    fn compiled(&mut self, mut entries: &[u64], wave: &Wave, group: &mut Group<'_>) {
        self.replay(group, |this, group, log| {
            let mut logged = 0;
            while let Some(&header) = entries.first() {
                let (passage, flows) = this.passages.of_route(header as u32)?;
                let (entry, rest) = entries.split_at(passage.words);
                let end = if passage.has_logged { (header >> 32) as usize } else { logged };
                this.checks.pass(passage, flows, entry, &log[logged..end], wave, group)?;
                (entries, logged) = (rest, end);
            }
            Ok(())
        });
    }

    fn interpreted(&mut self, block: Stretch, exec: u64, wave: &Wave, group: &mut Group<'_>) {
        self.replay(group, |this, group, log| {
            let (passage, flows) = this.passages.of_block(block)?;
            this.checks.pass(passage, flows, &[exec], log, wave, group)
        });
    }
}

impl Checks<'_> {
    /// Replays one journal entry for a wave. `touches` is the part of the group's log that belongs to the
    /// entry.
    fn pass(
        &mut self,
        passage: &mut Passage,
        flows: &mut [flow::Flow],
        entry: &[u64],
        touches: &[Touch],
        wave: &Wave,
        group: &Group<'_>,
    ) -> Verdict {
        let GroupState { waves, lds } = &mut self.groups[group.tag];
        let WaveState { timing, registers, scratch } = &mut waves[wave.index as usize];
        let before = *timing;
        *timing = self.timing.after(before, &mut passage.path)?;
        let mut accesses = Accesses {
            dispatch: self.dispatch,
            screener: &mut self.screener,
            array_ends: self.array_ends,
            timing: (&mut self.timing, before, &passage.path),
            lds,
            scratch,
            wave,
            group,
            entry,
            touches,
        };
        for leg in &mut passage.legs {
            let mut run = flows[leg.flow].begin(registers, entry[leg.exec]);
            for access in &mut leg.accesses {
                accesses.replay(access, &mut run)?;
            }
            run.finish()?;
        }
        if accesses.touches.is_empty() { Ok(()) } else { Err(Doubt) }
    }
}
