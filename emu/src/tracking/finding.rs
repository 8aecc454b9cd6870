//! What the tracker reports.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::history::Rival;
use super::{Execution, Identity, Tracked, Tracker, Usage, Who};
use crate::{FindingKind, Site, unpoisoned};

/// A call that the program made to its runtime.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Call {
    /// Such as `hipMalloc`.
    pub function: &'static str,
    /// The return addresses on the host's stack, innermost first.
    pub stack: Arc<[u64]>,
}

/// A place in the program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    /// An instruction.
    Kernel(Site),
    /// A call.
    Host(Call),
}

/// A place that a finding involves.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// Its role in the finding, such as `freed by hipFree`. It is empty for the instruction that is at fault.
    pub label: String,
    /// Where it is.
    pub place: Place,
}

/// A bug that involves more than one launch, described at its first occurrence.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Which kind it is.
    pub kind: FindingKind,
    /// What happened.
    pub message: String,
    /// Where it happened, and then the other places.
    pub notes: Vec<Note>,
}

impl Finding {
    /// Converts it to a kernel's finding, which keeps only the places that are instructions. Returns `None`
    /// if it did not happen in a kernel.
    pub fn in_kernel(&self) -> Option<crate::Finding> {
        let site =
            |note: &Note| if let Place::Kernel(site) = &note.place { Some(site.clone()) } else { None };
        let (first, others) = self.notes.split_first()?;
        let (kind, message, earlier) = (self.kind, self.message.clone(), others.iter().find_map(site));
        Some(crate::Finding {
            kind,
            rule: None,
            is_certain: true,
            message,
            site: site(first)?,
            earlier,
            count: 1,
        })
    }
}

impl Who {
    /// A key that identifies its place in the code.
    fn key(&self) -> u64 {
        if self.is_kernel() {
            return self.at.address;
        }
        let mut hasher = DefaultHasher::new();
        self.actor.call.hash(&mut hasher);
        hasher.finish()
    }

    /// Its instruction, if it has one, and its call.
    fn notes(&self, label: &str) -> impl Iterator<Item = Note> + use<> {
        let (actor, Execution { group, wave, lane, address }) = (&self.actor, self.at);
        let instruction = actor.sites.as_ref().map(|sites| Note {
            label: label.to_owned(),
            place: Place::Kernel(sites.at(group, wave, lane, address)),
        });
        let call = actor.call.clone().map(|call| {
            let on = actor.stream.as_ref().map(|stream| format!(" on {stream}")).unwrap_or_default();
            let lead = match label {
                _ if self.is_kernel() => "launched by".to_owned(),
                "" => "in".to_owned(),
                _ => format!("{label}, in"),
            };
            Note { label: format!("{lead} {}{on}", call.function), place: Place::Host(call) }
        });
        instruction.into_iter().chain(call)
    }
}

impl Identity {
    fn note(&self) -> Option<Note> {
        let (call, name) = (self.call.clone()?, self.name.split(" (").next()?);
        Some(Note { label: format!("{name} was made by {}", call.function), place: Place::Host(call) })
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Such as `write at offset 8 of allocation 3 (256 bytes)`.
fn describe(usage: Usage, offset: i64, identity: &Identity) -> String {
    match usage {
        Usage::Free => format!("free of {}", identity.name),
        Usage::Allocation => identity.name.clone(),
        _ => format!("{} at offset {offset} of {}", usage.name(), identity.name),
    }
}

impl Tracker {
    /// Reports a finding, unless it has been reported before. The order of the two keys does not matter.
    fn report(&self, kind: FindingKind, mut keys: [u64; 2], words: impl FnOnce() -> (String, Vec<Note>)) {
        keys.sort_unstable();
        if unpoisoned(self.seen.lock()).insert((kind, keys)) {
            let (message, notes) = words();
            (self.sink)(Finding { kind, message, notes });
        }
    }

    pub(crate) fn report_freed(&self, who: &Who, usage: Usage, tracked: &Tracked, address: u64, freed: Call) {
        self.report(FindingKind::UseAfterFree, [who.key(), 0], || {
            let access = describe(usage, address.wrapping_sub(tracked.range.start) as i64, &tracked.identity);
            let freed = Note { label: format!("freed by {}", freed.function), place: Place::Host(freed) };
            let notes = who.notes("").chain([freed]).chain(tracked.identity.note());
            (format!("{access}, which has been freed"), notes.collect())
        });
    }

    pub(super) fn report_bounds(
        &self,
        who: &Who,
        usage: Usage,
        of: &Identity,
        whole: Range<u64>,
        range: Range<u64>,
    ) {
        self.report(FindingKind::OutOfBounds, [who.key(), 0], || {
            let access = describe(usage, range.start.wrapping_sub(whole.start) as i64, of);
            let distance = match range.start < whole.start {
                true => format!("starts {} before it", bytes(whole.start - range.start)),
                false => format!("ends {} past its end", bytes(range.end.saturating_sub(whole.end))),
            };
            let message = format!("{}-byte {access} {distance}", range.end - range.start);
            (message, who.notes("").chain(of.note()).collect())
        });
    }

    pub(super) fn report_race(&self, who: &Who, usage: Usage, tracked: &Tracked, rival: &Rival) {
        // If the free had happened to run first, the other access would have been a use after free. Report it
        // as that same finding.
        let (kind, key) = if usage == Usage::Free {
            (FindingKind::UseAfterFree, 0)
        } else {
            (FindingKind::Race, who.key())
        };
        self.report(kind, [key, rival.who.key()], || {
            let access = describe(usage, rival.offset as i64, &tracked.identity);
            let (theirs, stream) =
                (rival.usage.name(), rival.who.actor.stream.as_deref().unwrap_or_default());
            let notes =
                who.notes("").chain(rival.who.notes("the other access")).chain(tracked.identity.note());
            (format!("{access}, with nothing to order it after the {theirs} on {stream}"), notes.collect())
        });
    }

    /// Reports the use of a value that a kernel loaded from never-written memory at `address`. `reached` says
    /// how the value is used.
    pub(crate) fn report_undefined(&self, who: &Who, load: Option<Execution>, address: u64, reached: &str) {
        self.report(FindingKind::Uninitialized, [who.key(), 0], || {
            let mut notes = Vec::from_iter(who.notes(""));
            notes.extend(load.and_then(|at| Who { at, ..who.clone() }.notes("the load").next()));
            let Some(tracked) = self.find(address) else {
                return (format!("a value from never-written memory reaches {reached}"), notes);
            };
            let (offset, source, name) =
                (address - tracked.range.start, tracked.source(), &tracked.identity.name);
            notes.extend(source.note());
            let origin = match Arc::ptr_eq(&source, &tracked.identity) {
                true => format!("offset {offset} of {name}"),
                false => format!("{}, by way of offset {offset} of {name},", source.name),
            };
            (format!("a value from never-written {origin} reaches {reached}"), notes)
        });
    }

    /// Checks a copy of undefined bits to memory that is not tracked. Correct programs may copy buffers that
    /// are only partly filled, but their kernels do not store undefined values in them.
    pub(super) fn report_copied_out(&self, who: &Who, tracked: &Tracked, range: Range<u64>) {
        let (source, state) = (tracked.source(), tracked.state());
        let first = |range| state.undefined.as_ref()?.first(range);
        let stored = state.inherited.as_ref().and_then(|inherited| {
            let (stored, store) = inherited.stored.as_ref()?;
            Some((first(stored.start.max(range.start)..stored.end.min(range.end))?, Some(store.clone())))
        });
        let found = stored.or_else(|| Some((first(range.clone()).filter(|_| self.is_strict)?, None)));
        drop(state);
        let Some((offset, store)) = found else { return };
        self.report(FindingKind::Uninitialized, [who.key(), 0], || {
            let why = match Arc::ptr_eq(&source, &tracked.identity) {
                true => "which nothing wrote".to_owned(),
                false => format!("which holds a value from never-written {}", source.name),
            };
            let stores = store.iter().flat_map(|store| store.notes("the store"));
            let notes = who.notes("").chain(stores).chain(source.note());
            (format!("a copy takes out offset {offset} of {}, {why}", tracked.identity.name), notes.collect())
        });
    }
}
