//! The seeds are valid inputs, so the fuzzers start deep inside each parser. Inputs that once found a bug
//! must keep passing.

use std::fs;
use std::path::Path;

use isakit_fuzz_checks::TARGETS;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.."))
}

#[test]
fn every_target_accepts_its_seeds() {
    for (name, check) in TARGETS {
        assert!(root().join(format!("xtask/fuzz/fuzz_targets/{name}.rs")).is_file(), "{name} has no program");
        let lines = include_str!("../../seeds.txt").lines().filter_map(|line| line.split_once(' '));
        let paths: Vec<_> = lines.filter(|(target, _)| target == name).map(|(_, path)| path.trim()).collect();
        assert!(!paths.is_empty(), "{name} has no seed");
        for path in paths {
            assert!(check(&fs::read(root().join(path)).expect(path)), "{name} refuses {path}");
        }
    }
}

#[test]
fn the_executor_s_frame_runs_on_every_architecture() {
    for choice in 0..128 {
        assert!(isakit_fuzz_checks::executor(&[choice]), "{choice}");
    }
}

#[test]
fn a_fault_in_the_spellings_of_sources_is_refused_on_import() {
    let formats = include_str!("../../seeds/toy.syntax").replace("name<m0>", "nale<m0>");
    assert!(!isakit_fuzz_checks::assembly_formats(formats.as_bytes()));
}
