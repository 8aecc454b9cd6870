//! Chooses the best code object to run, among those built from each source file.

use std::fmt;
use std::str::FromStr;

use crate::bundle::filter_bundles;
use crate::{Embedded, Error, Feature, Processor, TargetId};

/// What code is wanted from a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wanted {
    /// Whatever the file holds. All of it must be for one processor.
    Any,
    /// Code that runs on this processor.
    Processor(TargetId),
    /// Code that runs on any processor of this architecture, such as `rdna3`. The usual processor is
    /// preferred.
    Architecture(&'static str),
}

impl Wanted {
    /// Whether code that was built for `built` is acceptable.
    pub fn accepts(&self, built: &TargetId) -> bool {
        self.distance(built).is_some()
    }

    /// An emulated processor that runs the wanted code. It is the named processor, or else the usual one of
    /// the generic family or the architecture.
    pub fn device(&self) -> Option<TargetId> {
        let mut emulated =
            Processor::all().iter().filter(|one| one.has(Feature::Emulated) && !one.is_generic());
        match self {
            Self::Any => None,
            Self::Processor(id) => {
                Some(TargetId { processor: emulated.find(|one| one.runs(id))?.name.to_owned(), ..id.clone() })
            }
            Self::Architecture(name) => emulated.find(|one| one.architecture == *name)?.name.parse().ok(),
        }
    }

    /// Ranks a code object by its target, where lower is better. Returns `None` if it is not acceptable.
    fn distance(&self, built: &TargetId) -> Option<impl Ord + use<>> {
        let (processor, xnack, sramecc) = match self {
            Self::Any => (0, None, None),
            Self::Processor(id) => (id.accepts(built).then_some(0)?, id.xnack, id.sramecc),
            Self::Architecture(name) => {
                let mut members = Processor::all().iter().filter(|member| member.architecture == *name);
                (members.position(|member| member.runs(built))?, None, None)
            }
        };
        // If the wanted target states a setting, prefer code built for that setting. Otherwise prefer code
        // that runs either way, and then code for the setting that GPUs have by default.
        let setting =
            |wanted: Option<bool>, built: Option<bool>, usual: bool| (built != wanted, built != Some(usual));
        let is_generic = built.known().is_some_and(Processor::is_generic);
        Some((
            is_generic,
            processor,
            setting(xnack, built.xnack, false),
            setting(sramecc, built.sramecc, true),
        ))
    }
}

impl FromStr for Wanted {
    type Err = Error;

    /// Reads an architecture or a target id.
    fn from_str(text: &str) -> Result<Self, Error> {
        match Processor::all().iter().find(|processor| processor.architecture.eq_ignore_ascii_case(text)) {
            Some(processor) => Ok(Self::Architecture(processor.architecture)),
            None => text.parse().map(Self::Processor),
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any target"),
            Self::Processor(id) => id.fmt(f),
            Self::Architecture(name) => f.write_str(name),
        }
    }
}

/// The code that [`select`] chose from a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection<'a> {
    /// One code object from each bundle that has a fitting one. There is at least one.
    pub objects: Vec<Embedded<'a>>,
    /// Every target that the file holds, once each, in the order of the file.
    pub held: Vec<TargetId>,
    /// How many bundles hold code only for other targets.
    pub skipped: usize,
}

/// The best code object for `wanted` from each bundle of a file that [`extract`](crate::extract) reads.
/// None of them is parsed.
///
/// As in clang's offload bundler, code fits if it is for the processor or for its generic family, and the two
/// agree on every setting that both state. The processor's own code is preferred to generic code. Each bundle
/// is judged alone, so one source file may be built for `gfx90a` and another for `gfx90a:xnack-`. Where
/// `wanted` leaves a setting open, code that runs either way is preferred, and then `xnack-` and `sramecc+`.
pub fn select<'a>(file: &'a [u8], wanted: &Wanted) -> Result<Selection<'a>, Error> {
    let (mut held, mut skipped, mut has_choice) = (Vec::new(), 0, false);
    let objects = filter_bundles(file, |entries| {
        for entry in entries.iter() {
            if !held.contains(&entry.target) {
                held.push(entry.target.clone());
            }
        }
        has_choice |= entries.len() > 1;
        let count = entries.len();
        let fitting = entries.drain(..).filter(|entry| wanted.accepts(&entry.target));
        let best = fitting.min_by_key(|entry| wanted.distance(&entry.target));
        skipped += usize::from(count > 0 && best.is_none());
        entries.extend(best);
    })?;
    if held.is_empty() {
        return Err(Error::NoMachineCode);
    }
    if objects.is_empty() {
        return Err(Error::NoCodeFor { wanted: wanted.to_string(), held });
    }
    let run_together = || held.iter().all(|a| held.iter().all(|b| a.accepts(b) || b.accepts(a)));
    if *wanted == Wanted::Any && held.len() > 1 && (has_choice || !run_together()) {
        return Err(Error::SeveralTargets(held));
    }
    Ok(Selection { objects, held, skipped })
}
