//! Missing waits and missing wait states.
//!
//! [`function`] finds them on every path, without running anything, and [`Calls`] also follows hazards from one
//! function into another. A [`Tracker`] finds them on one path, such as the one that a wave takes in an emulator.

mod calls;
mod finding;
mod hazards;
mod paths;
mod tracker;
mod waits;

pub use calls::Calls;
pub use finding::{Finding, Kind};
use paths::{Borders, Paths};
pub use tracker::{Step, Tracker};

use crate::{Error, Function, RegisterSet};

/// The findings of a function on its own, by the address of their consumers. Each result that is used too soon is
/// reported at its first use on a path. Some findings are [not certain](Finding::is_certain).
///
/// It fails if execution can reach a word that is no instruction.
pub fn function(function: &Function) -> Result<Vec<Finding>, Error> {
    within(function, Borders::NONE)
}

fn within(function: &Function, borders: Borders<'_>) -> Result<Vec<Finding>, Error> {
    function.expect_decoded()?;
    let mut findings = Paths::new(function).follow(borders, |_, _| ()).findings;
    findings.sort_by_key(|finding| (finding.consumer, finding.kind, finding.rule, !finding.is_certain));
    findings.dedup_by_key(|finding| (finding.consumer, finding.kind, finding.rule));
    Ok(findings)
}

/// For each instruction, the registers that earlier ones may still read or write.
pub(crate) fn busy_registers(function: &Function) -> Vec<RegisterSet> {
    let mut busy = vec![RegisterSet::default(); function.instructions().len()];
    Paths::new(function).follow(Borders::NONE, |position, tracker| busy[position] = tracker.busy());
    busy
}
