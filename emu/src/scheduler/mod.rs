//! Spreads the workgroups of a launch over threads.
//!
//! The thread that starts a launch is its *leader*. It runs workgroups itself, and calls *helper* threads
//! from the pool only once the launch has lasted a while, so that a short launch needs no thread switch.

mod cluster;
mod observed;
mod worker;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

pub(crate) use worker::MAX_RESIDENT_WAVES;
use worker::Worker;

use crate::float_mode::DefaultFloatMode;
use crate::launch::Dispatch;
use crate::memory::Memory;
use crate::pool::{self, Seat};
use crate::{Error, Fault, Report, unpoisoned};

/// The most workgroups that a thread claims at once.
const MAX_CLAIM: u64 = 32;
/// The leader looks for helpers each time that it has run this many instructions.
const RECRUITING_INTERVAL: u64 = 1 << 14;
/// How often the caller is asked whether to stop.
const ASKING_INTERVAL: Duration = Duration::from_millis(10);

/// What the threads of a launch share.
struct Shared {
    dispatch: Dispatch,
    threads: u64,
    claim: u64,
    next_group: AtomicU64,
    /// How many workgroups have ended in this attempt, and how many have been reported as progress in any
    /// attempt.
    finished: AtomicU64,
    reported: AtomicU64,
    /// Set by a fault or by cancelling.
    is_stopped: AtomicBool,
    /// Set once threads mostly wait for one another's workgroups. Helpers then claim no more.
    is_serial: AtomicBool,
    outcome: Mutex<Outcome>,
    helper_left: Condvar,
    /// Set while the threads run a screening pass of the checker.
    screening: Mutex<Option<Arc<observed::Screening>>>,
}

#[derive(Default)]
struct Outcome {
    instructions: u64,
    /// The fault of the lowest-numbered workgroup that has one, with that number.
    fault: Option<(u64, Box<Fault>)>,
    helpers: usize,
    /// Whether the leader is done, so that a helper which comes now is too late.
    is_closed: bool,
    /// How often the launch has been undone.
    reruns: u32,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

/// What only the leading thread does.
struct Leader<'a> {
    shared: &'a Arc<Shared>,
    is_cancelled: &'a dyn Fn() -> bool,
    has_cancelled: bool,
    last_asked: Instant,
    seat: Option<Seat>,
    recruited: u64,
    next_recruiting: u64,
}

pub(crate) fn run(dispatch: Dispatch, is_cancelled: &dyn Fn() -> bool) -> Result<Report, Error> {
    let (dispatch, _float_mode) = (dispatch.started()?, DefaultFloatMode::enter());
    let wanted = dispatch.launch.threads.unwrap_or_else(pool::cores);
    let threads = (wanted as u64).clamp(1, dispatch.clusters.count);
    let (next_group, finished, reported, is_stopped, is_serial, outcome, helper_left) = Default::default();
    let claim = (dispatch.clusters.count / threads / 16).clamp(1, MAX_CLAIM);
    let shared = Shared {
        dispatch,
        threads,
        claim,
        next_group,
        finished,
        reported,
        is_stopped,
        is_serial,
        outcome,
        helper_left,
        screening: Mutex::default(),
    };
    let shared = &Arc::new(shared);
    let (launch, services) = (&shared.dispatch.launch, &shared.dispatch.services);
    let mut leader = Leader {
        shared,
        is_cancelled,
        has_cancelled: false,
        last_asked: Instant::now(),
        seat: None,
        recruited: 1,
        next_recruiting: if launch.threads.is_some() { 0 } else { RECRUITING_INTERVAL },
    };
    let report = if launch.is_observed() { leader.run_observed() } else { Ok(leader.run_plain()) };
    services.flush();
    let (report, mut outcome) = (report?, unpoisoned(shared.outcome.lock()));
    match outcome.fault.take() {
        Some((_, fault)) => Err(Box::new(Fault { findings: report.findings, ..*fault }).into()),
        None if leader.has_cancelled => Err(Error::Cancelled),
        None => {
            services.recycle();
            Ok(Report { instructions: outcome.instructions, reruns: outcome.reruns, ..report })
        }
    }
}

impl Leader<'_> {
    fn run_plain(&mut self) -> Report {
        let _company = self.shared.dispatch.device.in_company();
        self.run_together();
        Report::default()
    }

    /// Works with helpers, until all workgroups have ended or the launch is stopped, and the last helper has left.
    fn run_together(&mut self) {
        let shared = self.shared;
        shared.work(Some(self));
        self.seat = None;
        loop {
            let mut outcome = unpoisoned(shared.outcome.lock());
            outcome.is_closed = true;
            if outcome.helpers == 0 {
                return outcome.panic.take().map_or((), |panic| resume_unwind(panic));
            }
            drop(shared.helper_left.wait_timeout(outcome, ASKING_INTERVAL));
            self.stop_if_asked();
        }
    }

    /// Checks for cancellation and recruits helpers. Call it between the turns of waves, with the number of
    /// instructions that this thread has run.
    #[inline]
    fn attend(&mut self, instructions: u64) {
        self.stop_if_asked();
        if instructions >= self.next_recruiting {
            self.next_recruiting = instructions + RECRUITING_INTERVAL;
            self.recruit();
        }
    }

    #[inline]
    fn stop_if_asked(&mut self) {
        let should_stop = self.shared.dispatch.launch.stop_when.as_ref();
        let should_stop =
            should_stop.filter(|_| !self.has_cancelled && self.last_asked.elapsed() >= ASKING_INTERVAL);
        let is_asked = should_stop.is_some_and(|should_stop| {
            self.last_asked = Instant::now();
            should_stop()
        });
        if is_asked || (self.is_cancelled)() {
            self.has_cancelled = true;
            self.shared.is_stopped.store(true, Relaxed);
        }
    }

    #[cold]
    fn recruit(&mut self) {
        let shared = self.shared;
        self.seat.get_or_insert_with(Seat::take);
        while self.recruited < shared.threads && shared.has_unclaimed() && !shared.is_serial.load(Relaxed) {
            let seat =
                if shared.dispatch.launch.threads.is_some() { Some(Seat::take()) } else { Seat::try_take() };
            let (Some(seat), shared) = (seat, Arc::downgrade(shared)) else { break };
            self.recruited += 1;
            pool::spawn(move || {
                shared.upgrade().inspect(|shared| shared.help());
                drop(seat);
            });
        }
    }
}

impl Shared {
    fn help(&self) {
        let mut outcome = unpoisoned(self.outcome.lock());
        if outcome.is_closed {
            return;
        }
        outcome.helpers += 1;
        drop(outcome);
        let _float_mode = DefaultFloatMode::enter();
        let panic = catch_unwind(AssertUnwindSafe(|| self.work(None))).err();
        self.is_stopped.fetch_or(panic.is_some(), Relaxed);
        let mut outcome = unpoisoned(self.outcome.lock());
        outcome.helpers -= 1;
        outcome.panic = outcome.panic.take().or(panic);
        self.helper_left.notify_one();
    }

    fn work(&self, leader: Option<&mut Leader<'_>>) {
        let screening = self.dispatch.launch.check.then(|| unpoisoned(self.screening.lock()).clone());
        if let Some(screening) = screening.flatten() {
            return self.screen(&screening, leader);
        }
        let memory = Memory::new(self.dispatch.scope.clone());
        let mut runner =
            isakit_emu_jit::Runner::new(&self.dispatch.program.plain).for_waves(self.dispatch.waves());
        Worker::new(self, &memory, &mut runner, leader).work();
    }

    fn has_unclaimed(&self) -> bool {
        self.next_group.load(Relaxed) < self.dispatch.clusters.count
    }

    /// Claims the next workgroups that no thread has taken.
    fn claim(&self) -> Range<u64> {
        let first =
            if self.has_unclaimed() { self.next_group.fetch_add(self.claim, Relaxed) } else { return 0..0 };
        first..(first + self.claim).min(self.dispatch.clusters.count)
    }

    fn report_progress(&self, finished: u64) {
        if let Some(progress) = &self.dispatch.launch.progress {
            let total = self.finished.fetch_add(finished, Relaxed) + finished;
            progress(total.saturating_sub(self.reported.fetch_max(total, Relaxed)));
        }
    }

    fn fail(&self, group: u64, fault: Box<Fault>) {
        self.is_stopped.store(true, Relaxed);
        let first = &mut unpoisoned(self.outcome.lock()).fault;
        if first.as_ref().is_none_or(|(known, _)| group < *known) {
            *first = Some((group, fault));
        }
    }
}
