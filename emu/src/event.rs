//! Points in a queue that threads and other queues can wait for.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::{pool, unpoisoned};

/// A point in a [`Queue`](crate::Queue). It completes once, when all the commands before it have.
#[derive(Debug, Clone)]
pub struct Event(Arc<State>);

#[derive(Debug, Default)]
struct State {
    time: OnceLock<Instant>,
    has_waiters: Mutex<bool>,
    completed: Condvar,
}

impl Event {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn complete(&self) {
        self.0.time.get_or_init(Instant::now);
        if *unpoisoned(self.0.has_waiters.lock()) {
            self.0.completed.notify_all();
        }
    }

    /// When it completed, if it has.
    pub fn time(&self) -> Option<Instant> {
        self.0.time.get().copied()
    }

    /// Whether it has completed.
    pub fn is_complete(&self) -> bool {
        self.time().is_some()
    }

    /// Waits until it has completed.
    pub fn wait(&self) {
        while !self.wait_timeout(Duration::from_secs(3600)) {}
    }

    /// Waits until it has completed or the time is up, and says whether it has.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        if !pool::spin_until(|| self.is_complete()) {
            let mut has_waiters = unpoisoned(self.0.has_waiters.lock());
            *has_waiters = true;
            drop(self.0.completed.wait_timeout_while(has_waiters, timeout, |_| !self.is_complete()));
        }
        self.is_complete()
    }
}
