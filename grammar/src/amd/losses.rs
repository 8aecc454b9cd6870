//! The instructions that an import leaves out, because something about them is in conflict.

use indexmap::{IndexMap, IndexSet};

use crate::Error;
use crate::source::Source;
use crate::summary::{Summary, abridged, counted};

#[derive(Debug, Default)]
pub(super) struct Losses {
    /// Each cause, with the place where it first occurred and the instructions that it removed.
    by_cause: IndexMap<String, (String, IndexSet<String>)>,
}

impl Losses {
    /// `place` gives a file and a line. It is called once for each cause, as finding a line is slow.
    pub fn add(&mut self, instruction: &str, cause: String, place: impl FnOnce() -> String) {
        /// Past this many causes, finding their lines would take too long.
        const MOST_PLACES: usize = 100;
        let is_placed = self.by_cause.len() < MOST_PLACES;
        let new = || (if is_placed { place() + ": " } else { String::new() }, IndexSet::new());
        self.by_cause.entry(cause).or_insert_with(new).1.insert(instruction.to_owned());
    }

    pub fn warning(self, source: Source<'_>) -> Option<Error> {
        let lost: IndexSet<_> = self.by_cause.values().flat_map(|(_, names)| names).collect();
        let (headline, mut summary) =
            (format!("{} left out", counted(lost.len(), "instruction")), Summary::default());
        for (cause, (place, names)) in &self.by_cause {
            let names = abridged(&Vec::from_iter(names));
            summary.add(&names, format!("{place}{names}: {cause}"));
        }
        let advice =
            "Correct the file, or the erratum that is named; `--rules DIR` takes errata of your own.";
        summary.warning(source.name, &headline, advice)
    }
}
