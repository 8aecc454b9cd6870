//! Commands that run in order, asynchronously to the thread that submits them.
//!
//! One thread at a time runs a queue's commands. Usually that is a thread of the pool. A thread that waits
//! for the queue runs them itself if it gets there first, which saves a short kernel two thread switches.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use crate::device::DeviceState;
use crate::{Error, Event, Kernel, Launch, Report, pool, scheduler, unpoisoned};

/// A command. It is called with the queue and its own sequence number.
type Command = Box<dyn FnOnce(&QueueState, u64) + Send>;

/// Launches and host functions that run in order. A clone refers to the same queue, and dropping a queue does
/// not stop its commands.
#[derive(Clone)]
pub struct Queue(pub(crate) Arc<QueueState>);

pub(crate) struct QueueState {
    device: Arc<DeviceState>,
    backlog: Mutex<Backlog>,
    /// How many commands have run, which is the number of the next.
    completed: AtomicU64,
    progressed: Condvar,
    /// The launches with lower numbers are cancelled.
    cancelled: AtomicU64,
}

#[derive(Default)]
struct Backlog {
    commands: VecDeque<Command>,
    submitted: u64,
    is_driven: bool,
    /// Whether the pool has been asked to run the commands, and has not started yet.
    is_offered: bool,
    /// The lowest count of completed commands that a sleeping thread waits for.
    awaited: Option<u64>,
}

impl Queue {
    pub(crate) fn new(device: Arc<DeviceState>) -> Self {
        let (backlog, completed, progressed, cancelled) = Default::default();
        Self(Arc::new(QueueState { device, backlog, completed, progressed, cancelled }))
    }

    /// Adds a launch, or fails if it does not fit the kernel. `done` gets its result before the next command
    /// starts. The queue continues after a fault.
    pub fn launch(
        &self,
        kernel: &Kernel,
        launch: &Launch,
        done: impl FnOnce(Result<Report, Error>) + Send + 'static,
    ) -> Result<(), Error> {
        let mut dispatch = self.0.device.dispatch(kernel, launch)?;
        dispatch.is_queued = true;
        self.push(Box::new(move |queue, number| {
            let is_cancelled = || number < queue.cancelled.load(Ordering::Relaxed);
            done(if is_cancelled() {
                Err(Error::Cancelled)
            } else {
                scheduler::run(dispatch, &is_cancelled)
            });
        }));
        Ok(())
    }

    /// Adds a host function. It must not wait for this queue.
    pub fn call(&self, function: impl FnOnce() + Send + 'static) {
        self.push(Box::new(|_, _| function()));
    }

    /// Adds an event, which completes when all the commands before it have.
    pub fn record(&self) -> Event {
        let event = Event::new();
        if self.is_idle() {
            event.complete();
        } else {
            let event = event.clone();
            self.call(move || event.complete());
        }
        event
    }

    /// Makes later commands wait for an event of any queue.
    pub fn wait(&self, event: &Event) {
        if !event.is_complete() {
            let event = event.clone();
            self.call(move || event.wait());
        }
    }

    /// Waits for all that has been added so far. It may run those commands on this thread.
    pub fn synchronize(&self) {
        let mut backlog = self.backlog();
        let wanted = backlog.submitted;
        let is_done = || self.0.completed.load(Ordering::Acquire) >= wanted;
        if backlog.is_driven {
            drop(backlog);
            if pool::spin_until(is_done) {
                return;
            }
            backlog = self.backlog();
        }
        while !is_done() {
            if !backlog.is_driven {
                return self.drive(backlog, wanted);
            }
            backlog.awaited = Some(backlog.awaited.map_or(wanted, |other| other.min(wanted)));
            backlog = unpoisoned(self.0.progressed.wait(backlog));
        }
    }

    /// Whether all that has been added has run.
    pub fn is_idle(&self) -> bool {
        self.backlog().submitted == self.0.completed.load(Ordering::Acquire)
    }

    /// Ends the launches that have been added so far with [`Error::Cancelled`], the running one too. Host
    /// functions still run, and events complete.
    pub fn cancel(&self) {
        self.0.cancelled.fetch_max(self.backlog().submitted, Ordering::Relaxed);
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        unpoisoned(self.0.backlog.lock())
    }

    fn push(&self, command: Command) {
        let mut backlog = self.backlog();
        backlog.commands.push_back(command);
        backlog.submitted += 1;
        self.offer(backlog);
    }

    /// Asks the pool to run the pending commands, unless a thread is already doing so.
    fn offer(&self, mut backlog: MutexGuard<'_, Backlog>) {
        if backlog.commands.is_empty()
            || backlog.is_driven
            || std::mem::replace(&mut backlog.is_offered, true)
        {
            return;
        }
        drop(backlog);
        let queue = self.clone();
        pool::spawn(move || {
            let mut backlog = queue.backlog();
            backlog.is_offered = false;
            if !backlog.is_driven {
                queue.drive(backlog, u64::MAX);
            }
        });
    }

    /// Runs the commands whose numbers are below `end`.
    fn drive<'a>(&'a self, mut backlog: MutexGuard<'a, Backlog>, end: u64) {
        backlog.is_driven = true;
        for number in self.0.completed.load(Ordering::Relaxed)..end {
            let Some(command) = backlog.commands.pop_front() else { break };
            drop(backlog);
            // The panic hook has already reported a panic. Carry on, so that threads waiting for the queue do
            // not hang.
            _ = catch_unwind(AssertUnwindSafe(|| command(&self.0, number)));
            backlog = self.backlog();
            self.0.completed.store(number + 1, Ordering::Release);
            if backlog.awaited.take_if(|awaited| *awaited <= number + 1).is_some() {
                self.0.progressed.notify_all();
            }
        }
        backlog.is_driven = false;
        self.offer(backlog);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", &self.0.device.id).finish_non_exhaustive()
    }
}
