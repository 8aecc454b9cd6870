//! Leads a launch that is checked, traced or counted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::worker::Worker;
use super::{Leader, Outcome, Shared};
use crate::check::{Announced, Pass, Replayer, Screen, Stop, Watched};
use crate::memory::{Backups, Memory};
use crate::observe::Observer;
use crate::workgroup::Runner;
use crate::{Error, Report, unpoisoned};

/// What a thread needs to take part in a screening pass.
pub(super) struct Screening {
    screen: Screen,
    backups: Arc<Backups>,
    /// Whether the pass replays a journal. If not, it checks each instruction as it runs.
    replays: bool,
}

impl Leader<'_> {
    /// The checker is quickest if it may undo the launch and start it again: see [`Screen`] and [`Watched`].
    pub(super) fn run_observed(&mut self) -> Result<Report, Error> {
        let (shared, dispatch) = (self.shared, &self.shared.dispatch);
        // An instruction trace, the writes of loaded semantics and a tracker's records cannot be undone.
        let can_undo = dispatch.launch.trace.is_none()
            && dispatch.program.target.semantics.is_none()
            && dispatch.launch.operation.is_none();
        let alone = (can_undo && dispatch.launch.check).then(|| dispatch.device.alone()).flatten();
        let _company = alone.is_none().then(|| dispatch.device.in_company());
        let mut watched = Watched::default();
        let (backups, announced) = (Arc::<Backups>::default(), Announced::default());
        if alone.is_some() && !dispatch.launch.stats && self.screen(&mut watched, &backups) {
            return Ok(Report::default());
        }

        // No helper may come from here on.
        (self.recruited, unpoisoned(shared.outcome.lock()).is_closed) = (shared.threads, true);
        let mut memory = Memory::new(dispatch.scope.clone());
        if alone.is_some() && dispatch.services.is_empty() {
            memory.backups = Some(backups.clone());
        } else {
            watched = Watched::all();
        }
        loop {
            let mut observer = Observer::new(dispatch, Pass::Exact(&watched, &announced));
            Worker::new(shared, &memory, &mut observer, Some(self)).work();
            let Some(buffer) = observer.overlooked().filter(|_| !self.has_cancelled) else {
                return observer.report();
            };
            watched.add(buffer);
            shared.undo(&backups);
        }
    }

    /// Runs the quick passes on all threads. Returns true if one cleared the launch, or it was cancelled.
    /// Otherwise the launch has been undone, and needs the exact pass.
    fn screen(&mut self, watched: &mut Watched, backups: &Arc<Backups>) -> bool {
        let (shared, first_recruiting) = (self.shared, self.next_recruiting);
        let mut replays = !shared.dispatch.launch.strict;
        loop {
            let screening = Arc::new(Screening {
                screen: Screen::new(watched.clone()),
                backups: backups.clone(),
                replays,
            });
            *unpoisoned(shared.screening.lock()) = Some(screening.clone());
            unpoisoned(shared.outcome.lock()).is_closed = false;
            (self.recruited, self.next_recruiting) = (1, first_recruiting);
            self.run_together();
            *unpoisoned(shared.screening.lock()) = None;
            // A fault needs the exact pass: it may have stopped an earlier workgroup that has findings.
            let has_fault = unpoisoned(shared.outcome.lock()).fault.is_some();
            let stop = screening.screen.conclude().or(has_fault.then_some(Stop::Suspicion));
            let Some(stop) = stop.filter(|_| !self.has_cancelled) else { return true };
            shared.undo(backups);
            match stop {
                Stop::Overlooked(buffer) => watched.add(buffer),
                Stop::Doubt => replays = false,
                Stop::Suspicion => return false,
            }
        }
    }
}

impl Shared {
    /// One thread's share of a screening pass.
    pub(super) fn screen(
        &self,
        Screening { screen, backups, replays }: &Screening,
        leader: Option<&mut Leader<'_>>,
    ) {
        let mut memory = Memory::new(self.dispatch.scope.clone());
        memory.backups = Some(backups.clone());
        // What a service does cannot be undone. Many kernels declare services and never use them.
        memory.refuses_services = !self.dispatch.services.is_empty();
        if *replays {
            Worker::new(self, &memory, &mut Replayer::new(&self.dispatch, screen), leader).work();
        } else {
            let mut observer = Observer::new(&self.dispatch, Pass::Screening(screen));
            Worker::new(self, &memory, &mut observer, leader).work();
            // This reports to the screen what the last waves found.
            observer.has_failed();
        }
        if memory.has_refused_service() {
            screen.stop(Stop::Suspicion);
        }
    }

    /// Takes the launch back to its start. No helper may be running.
    fn undo(&self, backups: &Backups) {
        backups.restore();
        let outcome = &mut *unpoisoned(self.outcome.lock());
        *outcome = Outcome { is_closed: true, reruns: outcome.reruns + 1, ..Outcome::default() };
        [&self.is_stopped, &self.is_serial].into_iter().for_each(|flag| flag.store(false, Relaxed));
        [&self.next_group, &self.finished].into_iter().for_each(|count| count.store(0, Relaxed));
    }
}
