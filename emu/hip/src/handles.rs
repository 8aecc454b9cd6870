//! Handles are numbers that are never used twice, so a stale or wild one is an error and not a crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::status::{Code, Status};

/// What C holds in place of a stream, an event, a module or the like.
pub type Handle = u64;

/// A new handle, greater than all before it. It is never a valid address, since a kernel can be named by
/// either a handle or an address.
pub fn fresh() -> Handle {
    static NEXT: AtomicU64 = AtomicU64::new(0x4849_0000_0000_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// Locks a mutex, even a poisoned one: the panic has already been reported, and the program may go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The live objects of one kind.
pub struct Handles<T>(Mutex<BTreeMap<Handle, Arc<T>>>);

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn add(&self, value: impl Into<Arc<T>>) -> Handle {
        let handle = fresh();
        lock(&self.0).insert(handle, value.into());
        handle
    }

    pub fn get(&self, handle: Handle) -> Status<Arc<T>> {
        lock(&self.0).get(&handle).cloned().ok_or(Code::InvalidHandle)
    }

    pub fn remove(&self, handle: Handle) -> Status<Arc<T>> {
        lock(&self.0).remove(&handle).ok_or(Code::InvalidHandle)
    }

    /// Removes some objects, and gives them back so that they are dropped outside the lock.
    pub fn remove_where(&self, unwanted: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        lock(&self.0).extract_if(.., |_, value| unwanted(value)).map(|(_, value)| value).collect()
    }

    /// Every object, the oldest first.
    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.0).values().cloned().collect()
    }
}
