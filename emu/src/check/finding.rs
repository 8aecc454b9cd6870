//! What the checker reports, and how repeats are merged.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use serde::Serialize;

use crate::Site;
use crate::launch::Dispatch;

/// A kind of bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside its buffer, the workgroup's LDS or the work-item's scratch.
    #[serde(rename = "out of bounds")]
    OutOfBounds,
    /// A value that was never written reaches global memory, an address or a branch.
    #[serde(rename = "uninitialized")]
    Uninitialized,
    /// Two waves access the same bytes in no order, and not both to read or both atomically.
    #[serde(rename = "race")]
    Race,
    /// A register is used or overwritten while a load to it is outstanding.
    #[serde(rename = "missing wait")]
    MissingWait,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "out of bounds",
            Self::Uninitialized => "uninitialized",
            Self::Race => "race",
            Self::MissingWait => "missing wait",
        })
    }
}

/// A bug, as it first showed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which kind it is.
    pub kind: FindingKind,
    /// What happened.
    pub message: String,
    /// Where it happened.
    #[serde(flatten)]
    pub site: Site,
    /// The earlier access of a race, the load that was not waited for, or the load of an uninitialized value.
    pub earlier: Option<Site>,
    /// How many times a wave ran into it.
    pub count: u64,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}\n{:#}", self.kind, self.message, self.site)?;
        if let Some(earlier) = &self.earlier {
            let what = if self.kind == FindingKind::Race { "the other access" } else { "the load" };
            write!(f, "\n {what}:\n{earlier:#}")?;
        }
        if self.count > 1 { write!(f, "\n seen {} times", self.count) } else { Ok(()) }
    }
}

/// One execution of an instruction, before it is put into words.
#[derive(Debug, Clone, Copy)]
pub(super) struct Event {
    pub group: u64,
    pub wave: u32,
    pub lane: Option<u32>,
    pub address: u64,
}

impl Event {
    /// The same, in the lowest of `lanes`.
    pub fn in_lanes(self, lanes: u64) -> Self {
        Self { lane: (lanes != 0).then(|| lanes.trailing_zeros()), ..self }
    }
}

pub(super) struct Findings<'a> {
    pub dispatch: &'a Dispatch,
    pub all: Vec<Finding>,
    /// By kind and instructions: the position in `all`, and the last instruction that counted towards it.
    known: HashMap<(FindingKind, u64, u64), (usize, u64)>,
    /// Counts the instructions that have run.
    pub clock: u64,
}

impl<'a> Findings<'a> {
    pub fn new(dispatch: &'a Dispatch) -> Self {
        Self { dispatch, all: Vec::new(), known: HashMap::new(), clock: 0 }
    }

    /// A race is the same whichever of its two instructions comes first.
    #[cold]
    pub fn add(
        &mut self,
        kind: FindingKind,
        event: Event,
        earlier: Option<Event>,
        message: impl FnOnce() -> String,
    ) {
        let other =
            earlier.filter(|_| kind == FindingKind::Race).map_or(event.address, |earlier| earlier.address);
        match self.known.entry((kind, event.address.min(other), event.address.max(other))) {
            Entry::Occupied(mut entry) => {
                let (at, last) = entry.get_mut();
                self.all[*at].count += u64::from(std::mem::replace(last, self.clock) != self.clock);
            }
            Entry::Vacant(entry) => {
                entry.insert((self.all.len(), self.clock));
                let site =
                    |event: Event| self.dispatch.site(event.group, event.wave, event.lane, event.address);
                self.all.push(Finding {
                    kind,
                    message: message(),
                    site: site(event),
                    earlier: earlier.map(site),
                    count: 1,
                });
            }
        }
    }
}
