//! Leads a launch that is checked, traced or counted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::worker::Worker;
use super::{Leader, Outcome, Shared};
use crate::check::{Announced, Pass, Replayer, Screen, Stop, Watched};
use crate::launch::Dispatch;
use crate::memory::{Backups, Drafts, Memory, Safeguard};
use crate::observe::Observer;
use crate::workgroup::Runner;
use crate::{Error, Report, unpoisoned};

/// A launch runs on drafts only if they have at most this many bytes for each work-item. Otherwise copying could take
/// longer than the exact pass, as when a small launch uses a slice of a large allocation.
const DRAFTED_BYTES: u64 = 1 << 10;

/// What a thread needs to take part in a screening pass.
pub(super) struct Screening {
    screen: Screen,
    safeguard: Safeguard,
    /// Whether the pass replays a journal. If not, it checks each instruction as it runs.
    replays: bool,
}

impl Leader<'_> {
    /// The checker is quickest if it may undo the launch and start it again: see [`Screen`] and [`Watched`].
    pub(super) fn run_observed(&mut self) -> Result<Report, Error> {
        let (shared, dispatch) = (self.shared, &self.shared.dispatch);
        // An instruction trace and the writes of loaded semantics cannot be taken back. Nor can a tracker's records.
        let can_repeat = dispatch.launch.check
            && dispatch.launch.trace.is_none()
            && dispatch.program.target.semantics.is_none();
        let alone =
            (can_repeat && dispatch.launch.operation.is_none()).then(|| dispatch.device.alone()).flatten();
        let mut watched = Watched::default();
        let (backups, announced) = (Arc::<Backups>::default(), Announced::default());
        // Drafts are only for a shared device. On another, they could copy memory that a launch is undoing.
        let is_promising = alone.is_some()
            || dispatch.device.is_shared() && !dispatch.program.needs_exact_pass.load(Relaxed);
        if can_repeat
            && is_promising
            && !dispatch.launch.stats
            && self.screen(&mut watched, alone.as_ref().map(|_| &backups))
        {
            return Ok(Report::default());
        }
        let _company = alone.is_none().then(|| dispatch.device.in_company());

        // No helper may come from here on.
        (self.recruited, unpoisoned(shared.outcome.lock()).is_closed) = (shared.threads, true);
        let mut memory = Memory::new(dispatch.scope.clone());
        if alone.is_some() && dispatch.services.is_empty() {
            memory.safeguard = Some(Safeguard::Backups(backups.clone()));
        } else {
            watched = Watched::all();
        }
        loop {
            let mut observer = Observer::new(dispatch, Pass::Exact(&watched, &announced));
            Worker::new(shared, &memory, &mut observer, Some(self)).work();
            let Some(buffer) = observer.overlooked().filter(|_| !self.has_cancelled) else {
                return observer.report();
            };
            drop(observer);
            watched.add(buffer);
            backups.restore();
            shared.rewind();
        }
    }

    /// Runs the quick passes on all threads. Returns true if one cleared the launch, or it was cancelled.
    /// Otherwise the launch has been undone, and needs the exact pass. Without `backups`, they run on drafts.
    fn screen(&mut self, watched: &mut Watched, backups: Option<&Arc<Backups>>) -> bool {
        let (shared, first_recruiting) = (self.shared, self.next_recruiting);
        let mut replays = !shared.dispatch.launch.strict;
        loop {
            let safeguard = backups
                .cloned()
                .map_or_else(|| Safeguard::Drafts(shared.new_drafts(watched.clone())), Safeguard::Backups);
            let screen =
                Screen::new(watched.clone(), backups.is_none(), shared.dispatch.launch.operation.clone());
            let screening = Arc::new(Screening { screen, safeguard, replays });
            *unpoisoned(shared.screening.lock()) = Some(screening.clone());
            unpoisoned(shared.outcome.lock()).is_closed = false;
            (self.recruited, self.next_recruiting) = (1, first_recruiting);
            self.run_together();
            *unpoisoned(shared.screening.lock()) = None;
            // A fault needs the exact pass: it may have stopped an earlier workgroup that has findings.
            let has_fault = unpoisoned(shared.outcome.lock()).fault.is_some();
            // A write that the drafts were not ready for has failed, so whatever else was found may be its effect.
            let surprise =
                if let Safeguard::Drafts(drafts) = &screening.safeguard { drafts.surprise() } else { None };
            let stop = surprise
                .map(Stop::Overlooked)
                .or(screening.screen.conclude())
                .or(has_fault.then_some(Stop::Suspicion));
            if self.has_cancelled || stop.is_none() && shared.keep(&screening) {
                return true;
            }
            shared.rewind();
            match &screening.safeguard {
                Safeguard::Backups(backups) => backups.restore(),
                Safeguard::Drafts(drafts) if drafts.have_overflowed() => return false,
                Safeguard::Drafts(_) => {
                    let is_suspect = matches!(stop, Some(Stop::Suspicion));
                    shared.dispatch.program.needs_exact_pass.fetch_or(is_suspect, Relaxed);
                }
            }
            match stop {
                Some(Stop::Overlooked(buffer)) => watched.add(buffer),
                Some(Stop::Doubt) => replays = false,
                Some(Stop::Suspicion) | None => return false,
            }
        }
    }
}

impl Shared {
    /// One thread's share of a screening pass.
    pub(super) fn screen(
        &self,
        Screening { screen, safeguard, replays }: &Screening,
        leader: Option<&mut Leader<'_>>,
    ) {
        let mut memory = Memory::new(self.dispatch.scope.clone());
        memory.safeguard = Some(safeguard.clone());
        // What a service does cannot be undone. Many kernels declare services and never use them.
        memory.refuses_services = memory.drafts().is_some() || !self.dispatch.services.is_empty();
        if *replays {
            Worker::new(self, &memory, &mut Replayer::new(&self.dispatch, screen), leader).work();
        } else {
            let mut observer = Observer::new(&self.dispatch, Pass::Screening(screen));
            Worker::new(self, &memory, &mut observer, leader).work();
            // This reports to the screen what the last waves found.
            observer.has_failed();
        }
        if memory.has_refused() {
            screen.stop(Stop::Suspicion);
        }
    }

    fn new_drafts(&self, watched: Watched) -> Arc<Drafts> {
        let Dispatch { device, launch, groups, is_queued, .. } = &self.dispatch;
        device.settle();
        let items = groups.saturating_mul(launch.block.iter().product::<u32>().into());
        Arc::new(Drafts::new(items.saturating_mul(DRAFTED_BYTES), !is_queued, move |buffer| {
            watched.contains(buffer)
        }))
    }

    /// Gives effect to a launch that a quick pass has cleared, unless something outside it stands in the way.
    fn keep(&self, Screening { screen, safeguard, .. }: &Screening) -> bool {
        let Safeguard::Drafts(drafts) = safeguard else { return true };
        let (dispatch, visits) = (&self.dispatch, unpoisoned(screen.visits.lock()));
        let operation = dispatch.launch.operation.as_deref();
        dispatch.device.unseen(|| {
            let _storing = operation.map(|operation| operation.tracker().stores.read());
            // Another launch may have used atomics on the same words, and its changes must not be lost.
            let is_stale = drafts.are_stale() || screen.has_atomics.load(Relaxed) && drafts.have_rivals();
            let tracked =
                || operation.into_iter().flat_map(|operation| visits.iter().map(move |it| (it, operation)));
            let is_kept =
                !is_stale && tracked().all(|(visits, operation)| visits.are_harmless(operation, dispatch));
            if is_kept {
                drafts.write_back();
                tracked().for_each(|(visits, operation)| visits.record(operation, dispatch));
            }
            is_kept
        })
    }

    /// Takes the launch, but not its memory, back to its start. No helper may be running.
    fn rewind(&self) {
        let outcome = &mut *unpoisoned(self.outcome.lock());
        *outcome = Outcome { is_closed: true, reruns: outcome.reruns + 1, ..Outcome::default() };
        [&self.is_stopped, &self.is_serial].into_iter().for_each(|flag| flag.store(false, Relaxed));
        [&self.next_group, &self.finished].into_iter().for_each(|count| count.store(0, Relaxed));
    }
}
