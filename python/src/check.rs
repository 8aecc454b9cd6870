//! The checker's options for one launch, and the findings that it makes.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use isakit_emu::tracking::Tracker;
use isakit_emu::{Buffer, Device, Filter, Finding, Launch};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// What `isakit.empty` fills an array with. It is a NaN in floats of 16, 32 and 64 bits.
pub const UNWRITTEN: u32 = 0xfff5_7fda;

/// How long a launch may go on after a finding before the finding is printed, since the launch may never end.
const PATIENCE: Duration = Duration::from_secs(5);

/// The options, from a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Check<'py> {
    strict: bool,
    ignore: Vec<String>,
    /// The name and the bytes of each suppression file.
    suppress: Vec<(String, Vec<u8>)>,
    /// The name and the words of each array from `isakit.empty`.
    empty: Vec<(String, Bound<'py, PyAny>)>,
}

#[derive(Default)]
pub struct Findings {
    /// The findings about memory that nothing wrote, which the launch's report does not have.
    pub tracked: Vec<Finding>,
    /// The unprinted text of the findings that will raise an error, and when the first was made.
    unprinted: String,
    since: Option<Instant>,
}

impl Findings {
    fn note(&mut self, finding: &Finding, ignore: &[String]) {
        if !ignore.iter().any(|kind| kind == finding.kind.name()) {
            self.unprinted += &format!("{finding}\n\n");
            self.since.get_or_insert_with(Instant::now);
        }
    }

    /// The text that should be printed now, because the launch goes on or because it has been interrupted.
    pub fn overdue(&mut self, is_interrupted: bool) -> String {
        let is_due = is_interrupted || self.since.is_some_and(|since| since.elapsed() >= PATIENCE);
        if is_due { std::mem::take(&mut self.unprinted) } else { String::new() }
    }
}

impl Check<'_> {
    /// Puts a launch under the checker, which notes in `findings` what it finds.
    pub fn apply(
        &self,
        launch: Launch,
        device: &Device,
        findings: &Arc<Mutex<Findings>>,
    ) -> PyResult<Launch> {
        let filter = self
            .suppress
            .iter()
            .try_fold(Filter::default(), |all, (name, bytes)| all.suppressions(name, bytes));
        let filter = filter.map_err(|error| PyValueError::new_err(error.to_string()))?;
        let (noted, ignore) = (findings.clone(), self.ignore.clone());
        let launch = launch.check(true).strict(self.strict).filter(filter.clone());
        let launch =
            launch.on_finding(move |finding| _ = noted.lock().map(|mut all| all.note(finding, &ignore)));
        if self.empty.is_empty() {
            return Ok(launch);
        }
        let (noted, ignore) = (findings.clone(), self.ignore.clone());
        let tracker = Tracker::new(device, self.strict, move |finding| {
            if let (Some(finding), Ok(mut all)) =
                (finding.in_kernel().filter(|one| one.passes(&filter)), noted.lock())
            {
                all.note(&finding, &ignore);
                all.tracked.push(finding);
            }
        });
        for (name, array) in &self.empty {
            let words = PyBuffer::<u32>::get(array)?;
            let buffer = Buffer::at(words.buf_ptr() as u64, words.len_bytes() as u64);
            tracker.adopt(buffer, name.clone(), unwritten(&words.to_vec(array.py())?));
        }
        Ok(launch.operation(tracker.timeline("this thread").operation(None)))
    }
}

/// The offsets of the words that still hold the value that `isakit.empty` filled them with.
fn unwritten(words: &[u32]) -> Vec<Range<u64>> {
    let mut ranges = Vec::<Range<u64>>::new();
    for (offset, &word) in (0..).step_by(4).zip(words) {
        match ranges.last_mut() {
            _ if word != UNWRITTEN => {}
            Some(last) if last.end == offset => last.end += 4,
            _ => ranges.push(offset..offset + 4),
        }
    }
    ranges
}
