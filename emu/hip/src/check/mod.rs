//! The settings of the checker, and what it keeps for the whole process.

mod findings;
mod stack;

use std::env;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use isakit_analysis::Filter;
use isakit_emu::Launch;
use isakit_emu::tracking::{Tracker, Usage};
pub use stack::this_call;

use crate::ffi::Address;
use crate::gpu::HOST;
use crate::report;

struct Checker {
    tracker: Arc<Tracker>,
    filter: Filter,
    is_strict: bool,
}

static CHECKER: LazyLock<Option<Checker>> = LazyLock::new(|| {
    let level = env::var("ISAKIT_CHECK").ok()?.trim().to_lowercase();
    if matches!(&*level, "" | "0" | "false" | "no" | "off") {
        return None;
    }
    let filter =
        filter().inspect_err(|cause| report::fail(format_args!("error: {cause}"))).unwrap_or_default();
    let (is_strict, own) = (level == "strict", filter.clone());
    let tracker = Tracker::new(&HOST, is_strict, move |finding| findings::of_program(&finding, &own));
    Some(Checker { tracker, filter, is_strict })
});

fn filter() -> Result<Filter, String> {
    let mut filter = Filter::default();
    if let Some(kinds) = env::var("ISAKIT_KINDS").ok().filter(|kinds| !kinds.trim().is_empty()) {
        filter = filter.kinds(&kinds).map_err(|error| format!("ISAKIT_KINDS: {error}"))?;
    }
    let paths = env::var_os("ISAKIT_SUPPRESS").unwrap_or_default();
    for path in env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()) {
        let name = path.display().to_string();
        let bytes =
            std::fs::read(&path).map_err(|error| format!("ISAKIT_SUPPRESS: cannot read {name}: {error}"))?;
        filter = filter.suppressions(&name, &bytes).map_err(|error| format!("ISAKIT_SUPPRESS: {error}"))?;
    }
    Ok(filter)
}

/// The tracker of the program's memory and streams, if the checker is on.
pub fn tracker() -> Option<&'static Arc<Tracker>> {
    CHECKER.as_ref().map(|checker| &checker.tracker)
}

/// Turns the checker on for a launch, if it is on for the program.
pub fn apply(launch: Launch) -> Launch {
    let Some(Checker { filter, is_strict, .. }) = &*CHECKER else { return launch };
    launch.check(true).strict(*is_strict).filter(filter.clone()).on_finding(findings::of_kernel)
}

/// Reports a finding if the current call is known to use freed memory or to overrun an allocation. Returns
/// whether it did.
pub fn refuses(usage: Usage, pointer: Address, range: Range<Address>) -> bool {
    tracker().is_some_and(|tracker| tracker.refuses(usage, pointer, range, this_call))
}

/// Reports a double free, unless a device reset freed the memory. Correct programs often still free their
/// memory after a reset.
pub fn refuse_free(address: Address) {
    let freed = tracker().and_then(|tracker| tracker.freed_by(address));
    if freed.is_some_and(|call| !call.function.contains("Reset")) {
        refuses(Usage::Free, address, address..address);
    }
}
