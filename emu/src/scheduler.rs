//! Spreads workgroups over threads, and takes turns so that waves which wait for one another all run.
//!
//! A thread runs one workgroup at a time, which keeps its registers in the cache. Only one that
//! seems to spin is set aside, to let another start.

use std::collections::VecDeque;
use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::check::Watched;
use crate::launch::Dispatch;
use crate::memory::{Memory, Slot};
use crate::observe::Observer;
use crate::workgroup::{Plain, Runner, Workgroup};
use crate::{Error, Fault, Report};

/// How many instructions a wave runs before the next has a turn.
const WAVE_TURN: u64 = 1 << 13;
/// A workgroup is set aside after this many instructions, or this many polls of memory or sleeps.
const GROUP_TURN: u64 = 1 << 22;
const POLLS_IN_A_TURN: u32 = 1 << 9;
/// A thread starts no other workgroup while it has this many waves under way.
const MAX_RESIDENT_WAVES: usize = 2048;
/// The most workgroups that a thread claims at once.
const MAX_CLAIM: u64 = 32;

struct Shared<'a> {
    dispatch: &'a Dispatch,
    memory: &'a Memory,
    claim: u64,
    next_group: AtomicU64,
    instructions: AtomicU64,
    /// How many workgroups have ended, and how many the caller has heard of, in this attempt or an earlier.
    finished: AtomicU64,
    reported: &'a AtomicU64,
    has_faulted: AtomicBool,
    /// That of the lowest workgroup, with its number.
    fault: Mutex<Option<(u64, Box<Fault>)>>,
}

pub(crate) fn run(dispatch: &Dispatch, memory: &mut Memory) -> Result<Report, Error> {
    // Neither a trace nor the writes of loaded semantics can be taken back.
    let can_restart = dispatch.launch.trace.is_none() && dispatch.program.target.semantics.is_none();
    let (mut watched, reported) =
        (if can_restart { Watched::default() } else { Watched::all() }, AtomicU64::new(0));
    let result = loop {
        match attempt(dispatch, memory, &watched, &reported) {
            Ok(ControlFlow::Continue(slot)) => watched.add(slot),
            Ok(ControlFlow::Break(report)) => break Ok(report),
            Err(error) => break Err(error),
        }
        memory.restore();
    };
    memory.drop_backups();
    result
}

/// Gives the report, or else a buffer whose reads the checker must see from the start.
fn attempt(
    dispatch: &Dispatch,
    memory: &Memory,
    watched: &Watched,
    reported: &AtomicU64,
) -> Result<ControlFlow<Report, Slot>, Error> {
    let launch = &dispatch.launch;
    let wanted =
        launch.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    let threads = if launch.is_observed() { 1 } else { (wanted as u64).clamp(1, dispatch.groups) };
    let shared = Shared {
        dispatch,
        memory,
        claim: (dispatch.groups / threads / 16).clamp(1, MAX_CLAIM),
        next_group: AtomicU64::new(0),
        instructions: AtomicU64::new(0),
        finished: AtomicU64::new(0),
        reported,
        has_faulted: AtomicBool::new(false),
        fault: Mutex::new(None),
    };
    let mut report = Report::default();
    if launch.is_observed() {
        let mut observer = Observer::new(dispatch, watched);
        shared.work(&mut observer);
        if let Some(slot) = observer.overlooked() {
            return Ok(ControlFlow::Continue(slot));
        }
        report = observer.report()?;
    } else {
        #[cfg(target_arch = "x86_64")]
        let compiler = crate::jit::Compiler::new(dispatch);
        let work = || {
            #[cfg(target_arch = "x86_64")]
            if let Some(compiler) = &compiler {
                return shared.work(&mut compiler.runner());
            }
            shared.work(&mut Plain);
        };
        std::thread::scope(|scope| {
            // Should the host refuse a thread, the others do its share.
            (1..threads)
                .try_for_each(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok().map(drop));
            work();
        });
    }
    match shared.fault.into_inner().ok().flatten() {
        Some((_, fault)) => Err(Box::new(Fault { findings: report.findings, ..*fault }).into()),
        None => Ok(ControlFlow::Break(Report { instructions: shared.instructions.into_inner(), ..report })),
    }
}

impl Shared<'_> {
    fn work(&self, runner: &mut impl Runner) {
        let (mut waiting, mut spare) = (VecDeque::new(), Vec::new());
        let (mut claimed, mut finished, mut instructions) = (0..0, 0, 0);
        while !self.has_faulted.load(Relaxed) && !runner.has_failed() {
            let has_room = waiting.len() * self.dispatch.initial.waves.len() < MAX_RESIDENT_WAVES;
            if let Some(number) = has_room.then(|| self.next(&mut claimed)).flatten() {
                let mut fresh =
                    spare.pop().unwrap_or_else(|| Box::new(Workgroup::new(self.dispatch, self.memory)));
                fresh.start(self.dispatch, number);
                runner.start(&mut fresh);
                waiting.push_front(fresh);
            }
            let Some(mut workgroup) = waiting.pop_front() else { break };
            match self.turn(&mut workgroup, runner) {
                Ok(count) => instructions += count,
                Err(fault) => return self.fail(workgroup.group.number, fault),
            }
            if workgroup.live == 0 {
                runner.finish(&workgroup);
                spare.push(workgroup);
                finished += 1;
            } else {
                waiting.push_back(workgroup);
            }
            if let Some(progress) = self.dispatch.launch.progress.as_ref().filter(|_| claimed.is_empty()) {
                let total = self.finished.fetch_add(finished, Relaxed) + std::mem::take(&mut finished);
                progress(total.saturating_sub(self.reported.fetch_max(total, Relaxed)));
            }
        }
        self.instructions.fetch_add(instructions, Relaxed);
    }

    fn next(&self, claimed: &mut Range<u64>) -> Option<u64> {
        if claimed.is_empty() && self.next_group.load(Relaxed) < self.dispatch.groups {
            let first = self.next_group.fetch_add(self.claim, Relaxed);
            *claimed = first..(first + self.claim).min(self.dispatch.groups);
        }
        claimed.next()
    }

    /// Runs a workgroup until it ends or its turn is over. Gives how many instructions ran.
    fn turn(&self, workgroup: &mut Workgroup<'_>, runner: &mut impl Runner) -> Result<u64, Box<Fault>> {
        let mut count = 0;
        workgroup.group.polls = 0;
        while workgroup.live != 0
            && count < GROUP_TURN
            && workgroup.group.polls < POLLS_IN_A_TURN
            && !runner.has_failed()
        {
            match workgroup.run_waves(self.dispatch, runner, u32::MAX, WAVE_TURN)? {
                0 => return Err(workgroup.deadlock(self.dispatch)),
                ran => count += ran,
            }
        }
        Ok(count)
    }

    fn fail(&self, group: u64, fault: Box<Fault>) {
        self.has_faulted.store(true, Relaxed);
        if let Ok(mut first) = self.fault.lock()
            && first.as_ref().is_none_or(|(known, _)| group < *known)
        {
            *first = Some((group, fault));
        }
    }
}
