//! The process's one pool of threads.
//!
//! A job never waits for a free thread, since the job of one queue may be waiting for that of another. So the
//! pool grows with the number of busy queues, and [`Seat`]s limit the threads that compute to the number of
//! cores.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::unpoisoned;

/// How long a waiting thread spins before it sleeps. Waking it takes about as long.
const SPIN_TIME: Duration = Duration::from_micros(20);
/// A thread ends once it has been idle for this long.
const IDLE_TIME: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    /// How many threads have no job. The next field counts those of them that are asleep.
    idle: usize,
    asleep: usize,
    /// The id of the process that owns those threads. A forked child has none of them.
    process: u32,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: 0, asleep: 0, process: 0 });
static HAS_JOBS: AtomicBool = AtomicBool::new(false);
static WAKE: Condvar = Condvar::new();

/// Runs a job on another thread. If the host cannot start a thread, the job runs once another job has ended.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    let (process, mut pool) = (std::process::id(), unpoisoned(POOL.lock()));
    if std::mem::replace(&mut pool.process, process) != process {
        (pool.idle, pool.asleep) = (0, 0);
    }
    pool.jobs.push_back(Box::new(job));
    HAS_JOBS.store(true, Relaxed);
    let (jobs, idle, asleep) = (pool.jobs.len(), pool.idle, pool.asleep);
    if jobs > idle {
        if let Ok(thread) = std::thread::Builder::new().name("isakit".to_owned()).spawn(serve) {
            pool.idle += 1;
            move_off_this_core(&thread);
        }
    } else if jobs > idle - asleep {
        drop(pool);
        WAKE.notify_one();
    }
}

/// Linux often queues a new thread behind the one that started it, and can take longer than a whole launch to
/// move it to an idle core. Barring it from this core for a moment moves it at once.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn move_off_this_core(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;
    let (thread, size) = (thread.as_pthread_t() as libc::pthread_t, size_of::<libc::cpu_set_t>());
    // SAFETY: the handle keeps the thread's id valid. Zeros are an empty set, each call is given the size of its
    // set, and `core` is within it.
    unsafe {
        let (core, mut allowed) = (libc::sched_getcpu() as usize, std::mem::zeroed());
        if core < 8 * size && libc::pthread_getaffinity_np(thread, size, &mut allowed) == 0 {
            let mut others = allowed;
            libc::CPU_CLR(core, &mut others);
            libc::pthread_setaffinity_np(thread, size, &others);
            libc::pthread_setaffinity_np(thread, size, &allowed);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn move_off_this_core(_: &JoinHandle<()>) {}

fn serve() {
    loop {
        spin_until(|| HAS_JOBS.load(Relaxed));
        let mut pool = unpoisoned(POOL.lock());
        pool.asleep += 1;
        pool = unpoisoned(WAKE.wait_timeout_while(pool, IDLE_TIME, |pool| pool.jobs.is_empty())).0;
        (pool.asleep, pool.idle) = (pool.asleep - 1, pool.idle - 1);
        let Some(job) = pool.jobs.pop_front() else { return };
        HAS_JOBS.store(!pool.jobs.is_empty(), Relaxed);
        drop(pool);
        job();
        unpoisoned(POOL.lock()).idle += 1;
    }
}

/// Waits a moment for a condition without sleeping, and says whether it came true.
pub(crate) fn spin_until(is_met: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_met() {
        if cores() == 1 || start.elapsed() > SPIN_TIME {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

pub(crate) fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get))
}

static SEATS_TAKEN: AtomicUsize = AtomicUsize::new(0);

/// A permit for one thread to run long kernels. Dropping it frees the core for another thread.
pub(crate) struct Seat(());

impl Seat {
    pub fn take() -> Self {
        SEATS_TAKEN.fetch_add(1, Relaxed);
        Self(())
    }

    /// Takes a seat if a core is free.
    pub fn try_take() -> Option<Self> {
        let taken =
            SEATS_TAKEN.fetch_update(Relaxed, Relaxed, |taken| (taken < cores()).then_some(taken + 1));
        taken.ok().map(|_| Self(()))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        SEATS_TAKEN.fetch_sub(1, Relaxed);
    }
}
