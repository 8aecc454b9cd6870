//! The bugs that are planted in `tests/kernels/bugs`, against the comments that mark them.

use std::collections::BTreeSet;

use isakit_emu::{Device, Finding, FindingKind, Launch, Site};
use pretty_assertions::assert_eq;

use crate::{code_object, kernels_folder};

const PROCESSORS: [&str; 4] = ["gfx942", "gfx1030", "gfx1100", "gfx1200"];

/// A comment that marks a line.
struct Mark {
    line: u32,
    mnemonics: String,
    text: String,
}

impl Mark {
    fn is_at(&self, site: &Site) -> bool {
        let mnemonic = site.disassembly.split(' ').next().unwrap();
        site.source.as_ref().is_some_and(|source| source.line == self.line)
            && self.mnemonics.split(' ').any(|part| mnemonic.contains(part))
    }
}

/// Each kernel of a file, with the marks since the end of the one before.
fn planted(file: &str, kind: FindingKind) -> Vec<(String, Vec<Mark>)> {
    let source = std::fs::read_to_string(kernels_folder().join("bugs").join(file)).unwrap();
    let (mut bugs, mut name, mut marks) = (Vec::new(), None, Vec::new());
    for (line, code) in (1..).zip(source.lines()) {
        name = name.or_else(|| Some(code.strip_prefix("BUG(")?.split_once(')')?.0.to_owned()));
        if let Some((_, mark)) = code.split_once(&format!("// {kind} | ")) {
            let (mnemonics, text) = mark.split_once(" | ").unwrap();
            marks.push(Mark { line, mnemonics: mnemonics.to_owned(), text: text.to_owned() });
        }
        if code.ends_with('}') && !code.starts_with(' ') {
            bugs.extend(name.take().map(|name| (name, std::mem::take(&mut marks))));
        }
    }
    bugs
}

fn check(file: &[u8], name: &str, has_bug: bool) -> Vec<Finding> {
    let device = Device::new();
    let kernel = device.load(file, None).unwrap().kernel(name).unwrap();
    let (input, out) = (device.upload(&Vec::from_iter(0..256u32)).unwrap(), device.allocate(1024).unwrap());
    let launch = Launch::new([2, 1, 1], [128, 1, 1]).arg(input).arg(out).arg(u32::from(has_bug));
    device
        .launch(&kernel, &launch.check(true).max_steps(100_000))
        .unwrap_or_else(|error| panic!("{kernel:?}: {error}"))
        .findings
}

/// Every finding must be at a mark, and every mark must have a finding.
fn matches_marks(findings: &[Finding], kind: FindingKind, marks: &[Mark]) -> bool {
    let mut found = BTreeSet::new();
    for finding in findings {
        for site in
            [&finding.site].into_iter().chain(finding.earlier.as_ref().filter(|_| kind == FindingKind::Race))
        {
            let fits = |mark: &Mark| {
                finding.kind == kind && mark.is_at(site) && finding.message.contains(&mark.text)
            };
            found.insert(marks.iter().position(fits));
        }
    }
    !marks.is_empty() && found.into_iter().eq((0..marks.len()).map(Some))
}

fn finds_all(file: &str, kind: FindingKind, count: usize) {
    let (bugs, mut failures) = (planted(file, kind), String::new());
    assert_eq!(bugs.len(), count);
    for processor in PROCESSORS {
        let object = code_object(&format!("bugs-{processor}"));
        for (name, marks) in &bugs {
            let list = |findings: &[Finding]| {
                findings.iter().map(|finding| format!("{finding}\n")).collect::<String>()
            };
            let [mut with, mut without] = [true, false].map(|has_bug| check(&object, name, has_bug));
            // These kinds have inline assembly, which is the same for all processors and so has no wait states.
            let has_assembly = matches!(kind, FindingKind::MissingWait | FindingKind::Uninitialized);
            for findings in [&mut with, &mut without].into_iter().filter(|_| has_assembly) {
                findings.retain(|finding| finding.kind != FindingKind::Hazard);
            }
            if !matches_marks(&with, kind, marks) {
                failures += &format!("{name} on {processor} gave:\n{}\n", list(&with));
            }
            if !without.is_empty() {
                failures += &format!("{name} on {processor}, once mended, gave:\n{}\n", list(&without));
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn finds_accesses_out_of_bounds() {
    finds_all("bounds.h", FindingKind::OutOfBounds, 14);
}

#[test]
fn finds_uninitialized_values() {
    finds_all("uninitialized.h", FindingKind::Uninitialized, 13);
}

#[test]
fn finds_races() {
    finds_all("races.h", FindingKind::Race, 15);
}

#[test]
fn finds_missing_waits() {
    finds_all("waits.h", FindingKind::MissingWait, 14);
}

#[test]
fn finds_an_index_that_runs_into_the_next_array() {
    for (name, expected) in [
        ("variable_read", "4-byte read at offset 16 of variable first, which has 16 bytes"),
        ("variable_written", "4-byte write at offset 16 of variable first, which has 16 bytes"),
        ("lds_read", "the lanes of a read run across offset 256 of LDS, where large ends"),
    ] {
        let [mended, wrong] = [0u32, 1].map(|shift| {
            let (device, kernel) = crate::load("arrays-gfx1100", name);
            let launch = Launch::new([1; 3], [64, 1, 1]).arg(device.allocate(256).unwrap()).arg(shift);
            let findings = device.launch(&kernel, &launch.check(true)).unwrap().findings;
            Vec::from_iter(findings.into_iter().map(|finding| finding.message))
        });
        assert_eq!((mended, wrong), (vec![], vec![expected.to_owned()]));
    }
}

#[test]
fn an_object_that_is_not_linked_has_its_debug_information() {
    let file = std::fs::read(kernels_folder().join("arrays-gfx1100.o")).unwrap();
    // The lines are those of `arrays.c`. Only the sizes in the debug information show the bug in LDS.
    for (name, line) in [("variable_read", 7), ("variable_written", 9), ("lds_read", 16)] {
        let device = Device::new();
        let kernel = device.load(&file, None).unwrap().kernel(name).unwrap();
        let launch = Launch::new([1; 3], [64, 1, 1]).arg(device.allocate(256).unwrap()).arg(1u32);
        let findings = device.launch(&kernel, &launch.check(true)).unwrap().findings;
        let places = findings.iter().map(|finding| &finding.site).map(|site| {
            (site.source.as_ref().map(ToString::to_string), site.stack[0].source.as_ref().map(|at| at.line))
        });
        assert_eq!(Vec::from_iter(places), [(Some(format!("arrays.c:{line}")), Some(line))], "{name}");
    }
}

#[test]
fn a_finding_gives_the_workgroup_wave_and_lane_and_merges_repeats() {
    let object = code_object("bugs-gfx1100");
    let place = |site: &Site| (site.workgroup, site.wave, site.lane);
    let [overrun] = &check(&object, "write_past_the_end", true)[..] else {
        panic!("there should be one finding")
    };
    assert_eq!((place(&overrun.site), overrun.count), (([1, 0, 0], 3, Some(31)), 1));
    let [race] = &check(&object, "workgroups_write_the_same_words", true)[..] else {
        panic!("there should be one finding")
    };
    assert_eq!(
        [&race.site, race.earlier.as_ref().unwrap()].map(place),
        [([1, 0, 0], 0, Some(0)), ([0, 0, 0], 3, Some(31))]
    );
    let [wait] = &check(&object, "load_used_at_once", true)[..] else {
        panic!("there should be one finding")
    };
    assert_eq!(wait.count, 8);
    assert!(
        wait.message.ends_with("vmcnt(0)")
            && wait.earlier.as_ref().unwrap().disassembly.starts_with("global_load")
    );
}
