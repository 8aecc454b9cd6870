//! Assembles many lines with `llvm-mc`, with a separate result for each.

use std::process::Command;

use anyhow::ensure;
use tempfile::NamedTempFile;

use crate::tools;

/// The prefix of the labels that match each answer to its line.
const LABEL: &str = ".Lline";
/// A crash loses the answers of one run, so runs are kept short.
const LINES_IN_A_RUN: usize = 4000;

/// An assembled instruction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Encoded {
    /// With zeros in the place of a fixup.
    pub bytes: Vec<u8>,
    /// Whether a part of it is left to the linker.
    pub has_fixup: bool,
}

/// An instruction, or the message with which its line is refused.
pub type Verdict = Result<Encoded, String>;

/// The verdict on each line. One on which LLVM crashes or hangs counts as refused.
pub fn verdicts(processor: &str, features: &str, lines: &[&str]) -> anyhow::Result<Vec<Verdict>> {
    let runs = lines.chunks(LINES_IN_A_RUN).map(|lines| run(processor, features, lines));
    Ok(runs.collect::<anyhow::Result<Vec<_>>>()?.concat())
}

fn run(processor: &str, features: &str, lines: &[&str]) -> anyhow::Result<Vec<Verdict>> {
    let input = NamedTempFile::new()?;
    // An error can run over the end of its line, so a blank one follows each.
    let labelled = lines.iter().enumerate().map(|(number, line)| format!("{LABEL}{number}: {line}\n\n"));
    std::fs::write(&input, labelled.collect::<String>())?;
    // A few malformed lines send LLVM into a loop without end.
    let mut command = Command::new("prlimit");
    command.args(["--cpu=3", "--core=0", "llvm-mc-22"]);
    command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", "--no-warn"]).arg(input.path());
    command.arg(format!("-mcpu={processor}")).arg(format!("-mattr={features}"));
    let output = tools::output(command.env("LLVM_DISABLE_SYMBOLIZATION", "1"))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let is_crash = output.status.code().is_none();
    if is_crash || stdout.split(LABEL).filter_map(numbered).count() < lines.len() {
        if lines.len() < 2 {
            ensure!(is_crash, "{command:?} gave no answer:\n{stderr}");
            return Ok(vec![Err("a crash".to_owned()); lines.len()]);
        }
        let (first, second) = lines.split_at(lines.len() / 2);
        return Ok([run(processor, features, first)?, run(processor, features, second)?].concat());
    }
    let mut answers: Vec<Verdict> = vec![Err("no instruction".to_owned()); lines.len()];
    for (number, rest) in stdout.split(LABEL).filter_map(numbered) {
        if let Some(encoded) = encoding(rest) {
            answers[number] = Ok(encoded);
        }
    }
    // LLVM encodes a few of the lines that it refuses.
    let place = format!("{}:", input.path().display());
    for (number, rest) in stderr.lines().rev().filter_map(|line| numbered(line.strip_prefix(&place)?)) {
        if let (Some(answer), Some((_, message))) =
            (answers.get_mut((number - 1) / 2), rest.split_once("error: "))
        {
            *answer = Err(message.to_owned());
        }
    }
    Ok(answers)
}

/// The number before the first colon, and the text after it.
fn numbered(text: &str) -> Option<(usize, &str)> {
    let (number, rest) = text.split_once(':')?;
    Some((number.parse().ok()?, rest))
}

/// Reads a comment such as `; encoding: [0xff,0x02,0x00,0x7e,A,A,A,A]`.
fn encoding(text: &str) -> Option<Encoded> {
    let list = text.split_once("; encoding: [")?.1.split_once(']')?.0;
    let byte = |byte: &str| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok();
    let bytes: Vec<_> = list.split(',').map(byte).collect();
    Some(Encoded {
        has_fixup: bytes.contains(&None),
        bytes: bytes.iter().map(|it| it.unwrap_or(0)).collect(),
    })
}
