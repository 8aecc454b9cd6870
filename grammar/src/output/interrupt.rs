//! Holding back Ctrl-C while temporary files exist.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The signal that arrived while signals were deferred, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);
/// Handlers belong to the whole process, so threads take turns.
static TURN: Mutex<()> = Mutex::new(());

/// While this lives, a signal that asks the process to end is only noted. Dropping it puts the old
/// handlers back, and then delivers the signal.
pub(super) struct Deferred {
    #[cfg(unix)]
    old: Vec<(libc::c_int, libc::sigaction)>,
    _turn: MutexGuard<'static, ()>,
}

impl Deferred {
    pub fn new() -> Self {
        Self {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            #[cfg(unix)]
            old: [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter_map(defer).collect(),
        }
    }

    pub fn has_come(&self) -> bool {
        PENDING.load(Ordering::Relaxed) != 0
    }
}

/// Takes over a signal that would end the process, and gives the action to restore.
#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no signals")]
fn defer(signal: libc::c_int) -> Option<(libc::c_int, libc::sigaction)> {
    extern "C" fn note(signal: libc::c_int) {
        PENDING.store(signal, Ordering::Relaxed);
    }
    // SAFETY: all zeros is a valid `sigaction`, the pointers are to live values or null, and the
    // handler only stores to an atomic.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        // A signal that is ignored, or that the program handles, is left to it.
        if libc::sigaction(signal, std::ptr::null(), &mut old) != 0 || old.sa_sigaction != libc::SIG_DFL {
            return None;
        }
        let mut new = old;
        (new.sa_sigaction, new.sa_flags) = (note as *const () as libc::sighandler_t, libc::SA_RESTART);
        (libc::sigaction(signal, &new, std::ptr::null_mut()) == 0).then_some((signal, old))
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no signals")]
impl Drop for Deferred {
    fn drop(&mut self) {
        for (signal, old) in &self.old {
            // SAFETY: `old` is what `sigaction` gave for this signal.
            unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) };
        }
        let signal = PENDING.swap(0, Ordering::Relaxed);
        if signal != 0 {
            // SAFETY: `raise` takes no pointer, and the signal was on its way already.
            unsafe { libc::raise(signal) };
        }
    }
}
