//! Wrappers for the emulator's queues and events. Under the checker, they also track the happens-before
//! order.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use isakit_emu::tracking::{Clock, Operation, Timeline};
use isakit_emu::{Error, Kernel, Launch};

use crate::check;
use crate::gpu::Gpu;

/// The commands of a stream, or of a branch of a graph that runs on it.
pub struct Queue {
    pub gpu: &'static Gpu,
    commands: isakit_emu::Queue,
    timeline: Option<Arc<Timeline>>,
}

/// A point in a queue.
#[derive(Clone)]
pub struct Mark {
    event: isakit_emu::Event,
    /// It is set before the event completes.
    clock: Option<Arc<OnceLock<Clock>>>,
}

impl Queue {
    /// `name` is what findings call it.
    pub fn new(gpu: &'static Gpu, name: impl FnOnce() -> String) -> Self {
        Self {
            gpu,
            commands: gpu.device.queue(),
            timeline: check::tracker().map(|tracker| tracker.timeline(&name())),
        }
    }

    /// The same queue, for commands that the checker treats as concurrent with its others.
    pub fn branch(&self, timeline: Arc<Timeline>) -> Self {
        Self { gpu: self.gpu, commands: self.commands.clone(), timeline: Some(timeline) }
    }

    fn operation(&self) -> Option<Operation> {
        self.timeline.as_ref().map(|timeline| timeline.operation(Some(check::this_call())))
    }

    pub fn launch(&self, kernel: &Kernel, launch: &Launch) -> Result<(), Error> {
        let (gpu, tracked) =
            (self.gpu, self.operation().map(|operation| launch.clone().operation(operation)));
        self.commands.launch(kernel, tracked.as_ref().unwrap_or(launch), move |outcome| gpu.conclude(outcome))
    }

    /// Adds work of the library's own that touches no memory.
    pub fn call(&self, function: impl FnOnce() + Send + 'static) {
        self.commands.call(function);
    }

    /// Adds work that accesses memory. Under the checker the function gets an `Operation`, to which it must
    /// report its accesses.
    pub fn work(&self, function: impl FnOnce(Option<&Operation>) + Send + 'static) {
        let operation = self.operation();
        self.commands.call(move || function(operation.as_ref()));
    }

    /// Adds work that may synchronize with any host thread, in both directions, such as a callback.
    pub fn meet_host(&self, function: impl FnOnce() + Send + 'static) {
        let timeline = self.timeline.clone();
        self.commands.call(move || {
            timeline.iter().for_each(|timeline| timeline.observe());
            function();
            timeline.iter().for_each(|timeline| timeline.follow_host());
        });
    }

    /// Does something to the timeline after the commands so far, without making an idle queue busy.
    pub fn follow(&self, function: impl FnOnce(&Timeline) + Send + 'static) {
        match self.timeline.clone() {
            Some(timeline) if self.is_idle() => function(&timeline),
            Some(timeline) => self.commands.call(move || function(&timeline)),
            None => {}
        }
    }

    pub fn record(&self) -> Mark {
        let clock = self.timeline.as_ref().map(|_| Arc::new(OnceLock::new()));
        if let Some(clock) = clock.clone() {
            self.follow(move |timeline| _ = clock.set(timeline.clock()));
        }
        Mark { event: self.commands.record(), clock }
    }

    /// Makes later commands wait for a point of any queue.
    pub fn wait(&self, mark: &Mark) {
        self.commands.wait(&mark.event);
        if let Some(clock) = mark.clock.clone() {
            self.follow(move |timeline| clock.get().into_iter().for_each(|clock| timeline.follow(clock)));
        }
    }

    pub fn synchronize(&self) {
        self.commands.synchronize();
        self.observe();
    }

    /// Records that the host has seen the queue's work complete.
    pub fn observe(&self) {
        self.timeline.iter().for_each(|timeline| timeline.observe());
    }

    pub fn is_idle(&self) -> bool {
        self.commands.is_idle()
    }

    /// Whether waiting for the queue would change nothing, not even the order that the checker knows.
    pub fn is_settled(&self) -> bool {
        self.is_idle() && self.timeline.as_ref().is_none_or(|timeline| timeline.is_observed())
    }

    pub fn cancel(&self) {
        self.commands.cancel();
    }
}

impl Mark {
    /// When it was reached, if it has been. The checker then counts the host as having waited for it.
    pub fn time(&self) -> Option<Instant> {
        let time = self.event.time()?;
        if let Some((tracker, clock)) =
            check::tracker().zip(self.clock.as_ref().and_then(|clock| clock.get()))
        {
            tracker.observe(clock);
        }
        Some(time)
    }

    pub fn wait(&self) {
        self.event.wait();
        self.time();
    }
}
