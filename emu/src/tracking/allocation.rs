//! What the tracker keeps for each allocation.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::history::History;
use super::undefined::Undefined;
use super::{Call, Who};
use crate::{Buffer, MemoryKind, unpoisoned};

/// An allocation, as findings describe it.
pub(crate) struct Identity {
    /// Such as `allocation 3 (256 bytes)`.
    pub name: String,
    /// The call that allocated it.
    pub call: Option<Call>,
}

pub(crate) struct Tracked {
    pub range: Range<u64>,
    pub kind: MemoryKind,
    pub identity: Arc<Identity>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    /// Its uninitialized bits. This is `None` for memory that the host can write to, because those writes
    /// cannot be seen.
    pub undefined: Option<Undefined>,
    pub inherited: Option<Inherited>,
    pub(super) history: History,
    pub freed: Option<Call>,
}

/// How undefined bits of another allocation last came into this one.
#[derive(Clone)]
pub(crate) struct Inherited {
    /// The allocation in which the undefined bits originated.
    pub source: Arc<Identity>,
    /// The range of offsets at which kernels have stored wholly undefined values, and the first such store.
    pub stored: Option<(Range<u64>, Who)>,
}

impl Tracked {
    pub fn new(buffer: Buffer, kind: MemoryKind, identity: Identity, is_written: bool) -> Self {
        let state =
            State { undefined: (!is_written).then(|| Undefined::new(buffer.len())), ..State::default() };
        let range = buffer.address()..buffer.address() + buffer.len();
        Self { range, kind, identity: Arc::new(identity), state: Mutex::new(state) }
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Locks its state. Never hold the locks of two allocations at once.
    pub fn state(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }

    /// The allocation that its undefined bits started in.
    pub fn source(&self) -> Arc<Identity> {
        self.state().inherited.as_ref().map_or(&self.identity, |inherited| &inherited.source).clone()
    }

    /// Marks it as freed, and drops all its state except the first call that freed it.
    pub fn free(&self, call: Call) {
        let mut state = self.state();
        *state = State { freed: state.freed.take().or(Some(call)), ..State::default() };
    }
}

impl State {
    /// Notes that undefined bits have come from elsewhere.
    pub fn inherit(&mut self, new: Inherited) {
        match (&mut self.inherited, new) {
            (Some(Inherited { stored: Some((known, _)), .. }), Inherited { stored, .. }) => {
                if let Some((range, _)) = stored {
                    *known = known.start.min(range.start)..known.end.max(range.end);
                }
            }
            (inherited, new) => *inherited = Some(new),
        }
    }

    /// Notes a write of values to some offsets.
    pub fn define(&mut self, range: Range<u64>) {
        if let Some(undefined) = &mut self.undefined {
            undefined.define(range);
            self.inherited.take_if(|_| undefined.is_empty());
        }
    }
}
