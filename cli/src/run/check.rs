//! The options of `isakit run --check`, and where its findings go.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use isakit_emu::{Finding, Launch, Site};

use crate::findings::FindingFlags;
use crate::sarif;

/// Findings are held back this long, so that those of a short run can say how often each was seen.
const HOLDING_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct CheckFlags {
    /// Look for accesses out of bounds, uninitialized values, races, missing waits and hazards. The next five
    /// options imply it.
    #[arg(long, requires = "kernel")]
    check: bool,
    #[command(flatten)]
    pub findings: FindingFlags,
    /// Write the outputs even if there are findings. The exit status is still 1.
    #[arg(long, requires = "kernel")]
    pub keep_going: bool,
}

impl CheckFlags {
    pub fn is_on(&self) -> bool {
        let FindingFlags { kinds, suppress, strict, sarif } = &self.findings;
        self.check || self.keep_going || *strict || sarif.is_some() || kinds.len() + suppress.len() > 0
    }

    pub fn configure(&self, launch: Launch, printer: &Arc<Printer>) -> anyhow::Result<Launch> {
        if !self.is_on() {
            return Ok(launch);
        }
        let (listener, ticker, start) = (printer.clone(), printer.clone(), Instant::now());
        let launch = launch.check(true).strict(self.findings.strict).filter(self.findings.filter()?);
        Ok(launch.on_finding(move |finding| listener.hold(finding)).stop_when(move || {
            if start.elapsed() >= HOLDING_TIME {
                ticker.print_held();
            }
            false
        }))
    }

    pub fn write_sarif(&self, findings: &[Finding], file: &Path) -> anyhow::Result<()> {
        let file = file.display().to_string();
        self.findings.write_sarif("run", findings.iter().map(|finding| entry(finding, &file)))
    }
}

/// Prints findings while a long run is in progress, since the run may never end.
#[derive(Default)]
pub struct Printer {
    /// The findings so far, and how many of them have been printed.
    state: Mutex<(Vec<Finding>, usize)>,
}

impl Printer {
    fn hold(&self, finding: &Finding) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).0.push(finding.clone());
    }

    fn print_held(&self) {
        let (held, printed) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        print(&held[std::mem::replace(printed, held.len())..]);
    }

    /// Prints those of a launch's findings that it has not printed yet.
    pub fn finish(&self, all: &[Finding]) {
        print(all.get(self.state.lock().unwrap_or_else(PoisonError::into_inner).1..).unwrap_or_default());
    }
}

fn print(findings: &[Finding]) {
    findings.iter().for_each(|finding| crate::diagnose(format_args!("{finding}\n")));
}

/// A finding for SARIF. `file` holds the code, and stands in where there is no source line.
pub fn entry(finding: &Finding, file: &str) -> sarif::Entry {
    let location = |site: &Site| sarif::Location {
        file: site.source.as_ref().map_or(file, |source| &source.file).to_owned(),
        line: site.source.as_ref().map(|source| source.line),
        function: site.stack.last().and_then(|frame| frame.function.clone()),
        address: site.pc,
        message: site.disassembly.clone(),
    };
    sarif::Entry {
        kind: finding.kind.to_string(),
        rule: finding.rule.map(str::to_owned),
        message: finding.message.clone(),
        is_error: finding.is_certain,
        location: location(&finding.site),
        related: finding.earlier.iter().map(location).collect(),
    }
}
