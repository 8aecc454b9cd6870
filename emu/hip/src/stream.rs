//! Streams: a queue each, ordered with the null stream, or else captured into a graph.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use isakit_emu::tracking;

use crate::capture::{self, Capturing};
use crate::gpu::{self, Gpu};
use crate::handles::{self, Handle, Handles, lock};
use crate::operation::Operation;
use crate::queue::Queue;
use crate::status::{Code, Status, ensure};
use crate::{check, thread};

pub static STREAMS: Handles<Stream> = Handles::new();

/// `hipStreamNonBlocking`.
pub const NON_BLOCKING: u32 = 1;

/// `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

pub struct Stream {
    pub gpu: &'static Gpu,
    pub queue: Queue,
    pub id: u64,
    pub flags: u32,
    pub priority: i32,
    pub is_null: bool,
    pub capturing: Mutex<Option<Capturing>>,
    is_destroyed: AtomicBool,
}

/// A thread's own stream on a device, which ends with the thread.
struct OwnStream(Arc<Stream>);

impl Drop for OwnStream {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

impl Stream {
    pub fn null(gpu: &'static Gpu) -> Self {
        Self::new(gpu, || format!("the null stream of device {}", gpu.ordinal))
    }

    fn new(gpu: &'static Gpu, name: impl FnOnce() -> String) -> Self {
        Self {
            gpu,
            queue: Queue::new(gpu, name),
            id: handles::fresh(),
            flags: 0,
            priority: 0,
            is_null: true,
            capturing: Mutex::default(),
            is_destroyed: AtomicBool::new(false),
        }
    }

    pub fn create(gpu: &'static Gpu, flags: u32, priority: i32) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let name = || format!("stream {}", COUNT.fetch_add(1, Ordering::Relaxed));
        let stream = Arc::new(Self { flags, priority, is_null: false, ..Self::new(gpu, name) });
        lock(&gpu.streams).push(stream.clone());
        stream
    }

    /// Lets the stream go once its work is done. It does not wait for that.
    pub fn destroy(&self) {
        self.is_destroyed.store(true, Ordering::Relaxed);
        let is_over =
            |stream: &mut Arc<Self>| stream.is_destroyed.load(Ordering::Relaxed) && stream.queue.is_idle();
        let over = Vec::from_iter(lock(&self.gpu.streams).extract_if(.., is_over));
        // No later call will wait for these streams, so their work must count as waited for.
        over.iter().for_each(|stream| stream.queue.observe());
    }

    /// The stream that a handle stands for.
    pub fn get(handle: Handle) -> Status<Arc<Self>> {
        match handle {
            0 if thread::has_own_default_stream() => Ok(Self::own(gpu::current()?)),
            0 | LEGACY => Ok(gpu::current()?.null_stream().clone()),
            PER_THREAD => Ok(Self::own(gpu::current()?)),
            _ => STREAMS.get(handle),
        }
    }

    fn own(gpu: &'static Gpu) -> Arc<Self> {
        thread_local!(static OWN: RefCell<Vec<OwnStream>> = const { RefCell::new(Vec::new()) });
        let own = OWN.try_with(|own| {
            let found =
                own.borrow().iter().find(|one| one.0.gpu.ordinal == gpu.ordinal).map(|one| one.0.clone());
            found.unwrap_or_else(|| own.borrow_mut().push_mut(OwnStream(Self::create(gpu, 0, 0))).0.clone())
        });
        // At exit the thread's streams have gone, and the null stream comes after their work.
        own.unwrap_or_else(|_| gpu.null_stream().clone())
    }

    /// Puts an operation after the stream's earlier ones, or into the graph that it captures.
    pub fn submit(&self, operation: Operation) -> Status {
        if let Some(capturing) = &mut *lock(&self.capturing) {
            return capturing.add(operation);
        }
        self.prepare()?;
        operation.enqueue(&self.queue)
    }

    pub fn is_capturing(&self) -> bool {
        lock(&self.capturing).is_some()
    }

    /// Makes the queue ready for a command: the null stream and the blocking streams wait for one another.
    pub fn prepare(&self) -> Status {
        self.gpu.healthy()?;
        capture::refuse(self)?;
        for other in self.busy_relatives()? {
            self.queue.wait(&other.queue.record());
        }
        Ok(())
    }

    /// The streams with work that this one's next command must follow.
    fn busy_relatives(&self) -> Status<Vec<Arc<Self>>> {
        let mut relatives = Vec::new();
        if self.is_null {
            relatives.extend(lock(&self.gpu.streams).iter().filter(|one| one.is_blocking()).cloned());
            relatives
                .iter()
                .try_for_each(|one| capture::refuse(one).map_err(|_| Code::StreamCaptureImplicit))?;
        } else if self.is_blocking() {
            relatives.push(self.gpu.null_stream().clone());
        }
        relatives.retain(|one| !one.queue.is_settled());
        Ok(relatives)
    }

    fn is_blocking(&self) -> bool {
        self.flags & NON_BLOCKING == 0
    }

    /// Waits until a command that is submitted now could start.
    pub fn drain(&self) -> Status {
        self.prepare()?;
        self.synchronize()
    }

    /// Does work on memory after the stream's earlier work, and returns when that is done.
    pub fn perform(&self, work: impl FnOnce(Option<&tracking::Operation>) + Send + 'static) -> Status {
        if check::tracker().is_none() {
            return self.drain().map(|()| work(None));
        }
        // The checker needs the work to be queued, so that it is ordered with what other threads submit to
        // the stream.
        let gpu = self.gpu;
        self.prepare()?;
        self.queue.work(move |operation| gpu.healthy().map(|()| work(operation)).unwrap_or(()));
        self.synchronize()
    }

    pub fn synchronize(&self) -> Status {
        capture::refuse(self)?;
        if self.is_null {
            self.busy_relatives()?.iter().for_each(|other| other.queue.synchronize());
        }
        self.queue.synchronize();
        self.gpu.healthy()
    }

    pub fn query(&self) -> Status {
        capture::refuse(self)?;
        let relatives =
            if self.is_null && self.queue.is_idle() { self.busy_relatives()? } else { Vec::new() };
        let queues = relatives.iter().map(|other| &other.queue).chain([&self.queue]);
        let is_idle = queues.clone().all(Queue::is_idle);
        self.gpu.healthy()?;
        ensure(is_idle, Code::NotReady)?;
        queues.for_each(Queue::observe);
        Ok(())
    }
}
