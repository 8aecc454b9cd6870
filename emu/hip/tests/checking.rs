//! Runs each buggy case of `bugs.c`, and its corrected version.

#![cfg(target_os = "linux")]

mod program;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    std::os::unix::fs::symlink(program::library(), folder.join("libamdhip64.so.7")).unwrap();
    program::build("bugs.c", &folder.join("bugs"), &["-g", "-rdynamic"]);
    folder
});

fn command(case: &str, processor: &str, form: &str, level: &str) -> Command {
    let mut command = Command::new(FOLDER.join("bugs"));
    command.arg(case).arg(program::kernels(&format!("tracked-{processor}"))).arg(form).env_clear();
    command.env("LD_LIBRARY_PATH", &*FOLDER).env("ISAKIT_TARGET", processor).env("ISAKIT_CHECK", level);
    command
}

#[track_caller]
fn errors(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{errors}", output.status);
    errors
}

/// The name of each case, and the pieces of text that its finding must contain. The finding must start with
/// the first.
fn cases() -> impl Iterator<Item = (&'static str, Vec<String>)> {
    include_str!("bugs.c").split("\n\n").filter_map(|paragraph| {
        let (comment, rest) = paragraph.split_once("\nCASE(")?;
        let pieces = comment.lines().flat_map(|line| line.trim_start_matches("// ").split(" | "));
        Some((rest.split_once(')')?.0, pieces.map(|piece| piece.replace("\\n", "\n")).collect()))
    })
}

#[test]
fn each_bug_is_found_and_its_mended_twin_passes() {
    assert_eq!(cases().count(), include_str!("bugs.c").matches("\nCASE(").count());
    let mut wrong = Vec::new();
    for (case, pieces) in cases().filter(|(case, _)| *case != "spin") {
        let level = if case.starts_with("strict_") { "strict" } else { "1" };
        for processor in ["gfx942", "gfx1100"] {
            let [found, mended] =
                ["bug", "mended"].map(|form| errors(&mut command(case, processor, form, level)));
            let count = found.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).count();
            let has_all = found.starts_with(&pieces[0]) && pieces.iter().all(|piece| found.contains(piece));
            if count != 1 || !has_all || !mended.is_empty() {
                wrong.push(format!("{case} on {processor} must say {pieces:?}\n{found}mended:\n{mended}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn copying_a_partly_written_buffer_is_no_finding_by_default() {
    assert_eq!(errors(&mut command("strict_copy", "gfx942", "bug", "1")), "");
}

#[test]
fn a_kernel_that_never_ends_shows_its_finding() {
    assert_eq!(errors(&mut command("spin", "gfx1100", "mended", "1")), "");
    let mut child = command("spin", "gfx1100", "bug", "1").stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.take().unwrap()).lines().next();
    let is_running = child.try_wait().unwrap().is_none();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(is_running && first.unwrap().unwrap().starts_with("out of bounds: "));
}

#[test]
fn bad_settings_are_named_and_hide_nothing() {
    for (name, value) in [("ISAKIT_KINDS", "rase"), ("ISAKIT_SUPPRESS", "missing.toml")] {
        let errors = errors(command("event", "gfx942", "bug", "1").env(name, value));
        assert!(errors.starts_with(&format!("error: {name}: ")) && errors.contains(value), "{errors}");
        assert!(errors.contains("\nrace: "), "{errors}");
    }
}
