//! Prints findings, and hands them to `isakit exec`.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Mutex;

use isakit_analysis::{Filter, Frame, Subject};
use isakit_emu::tracking::{self, Note, Place};
use isakit_emu::{Finding, FindingKind, Site};
use serde_json::{Value, json};

use super::stack::{self, HostFrame};
use crate::handles::lock;
use crate::report;

/// How many of the host's frames are printed.
const SHOWN_FRAMES: usize = 6;

/// Reports what the checker found within one launch, unless an earlier launch had it.
pub fn of_kernel(finding: &Finding) {
    static SEEN: Mutex<BTreeSet<(FindingKind, String, u64)>> = Mutex::new(BTreeSet::new());
    if lock(&SEEN).insert((finding.kind, finding.site.kernel.clone(), finding.site.pc)) {
        let places = [&finding.site].into_iter().chain(&finding.earlier).map(kernel_location);
        hand_over(finding.kind, finding.rule, finding.is_certain, &finding.message, places.collect());
        report::fail(format_args!("{finding}\n"));
    }
}

/// Reports what the tracker found, unless the filter leaves it out.
pub fn of_program(finding: &tracking::Finding, filter: &Filter) {
    let mut text = format!("{}: {}\n", finding.kind, finding.message);
    let (mut frames, mut kernels, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for Note { label, place, .. } in &finding.notes {
        if !label.is_empty() {
            _ = writeln!(text, " {label}:");
        }
        match place {
            Place::Kernel(site) => {
                _ = writeln!(text, "{site:#}");
                frames.extend(kernel_frames(site));
                kernels.push(Some(&*site.kernel));
                places.push(kernel_location(site));
            }
            Place::Host(call) => {
                let stack = stack::frames(call);
                for (depth, frame) in stack.iter().take(SHOWN_FRAMES).enumerate() {
                    _ = writeln!(text, "  {} {}", if depth == 0 { "at" } else { "from" }, describe(frame));
                }
                places.extend(host_location(label, &stack));
                frames.extend(stack.into_iter().map(|host| host.frame));
            }
        }
    }
    let subject = |kernel| Subject { kind: finding.kind.name(), rule: None, kernel, frames: &frames };
    if kernels.into_iter().chain([None]).all(|kernel| filter.reports(&subject(kernel))) {
        hand_over(finding.kind, None, true, &finding.message, places);
        report::fail(text);
    }
}

fn describe(HostFrame { frame, file, address }: &HostFrame) -> String {
    let place =
        frame.source.as_ref().map_or_else(|| format!("{}+{address:#x}", file.display()), ToString::to_string);
    frame.function.as_ref().map_or(place.clone(), |function| format!("{place} in {function}"))
}

fn kernel_frames(site: &Site) -> impl Iterator<Item = Frame> {
    let own = Frame { function: Some(site.kernel.clone()), source: site.source.clone() };
    site.stack.iter().cloned().chain([own])
}

fn kernel_location(site: &Site) -> Value {
    let (file, line) = site.source.as_ref().map(|source| (&source.file, source.line)).unzip();
    let function = isakit_analysis::demangle(&site.kernel);
    json!({"file": file, "line": line, "function": function, "address": site.pc, "message": site.disassembly})
}

/// The innermost of the program's own frames. HIP's headers wrap many calls in templates.
fn host_location(label: &str, stack: &[HostFrame]) -> Option<Value> {
    let is_own =
        |host: &&HostFrame| host.frame.source.as_ref().is_some_and(|at| !at.file.contains("include/hip/"));
    let HostFrame { frame, file, address } = stack.iter().find(is_own).or(stack.first())?;
    let (file, line) =
        frame.source.clone().map_or((file.display().to_string(), None), |at| (at.file, Some(at.line)));
    Some(
        json!({"file": file, "line": line, "function": frame.function, "address": address, "message": label}),
    )
}

/// Appends a line of JSON to the file from which `isakit exec` makes SARIF. Several processes may share it.
fn hand_over(kind: FindingKind, rule: Option<&str>, is_certain: bool, message: &str, places: Vec<Value>) {
    if let Some(path) = std::env::var_os("ISAKIT_FINDINGS_FILE") {
        let line = format!(
            "{}\n",
            json!({"kind": kind, "rule": rule, "certain": is_certain, "message": message, "places": places})
        );
        let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            report::once(format!("isakit: cannot keep the findings for --sarif: {error}"));
        }
    }
}
