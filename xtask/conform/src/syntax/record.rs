//! The answers of LLVM that `cargo test` keeps.

use std::collections::HashSet;
use std::fmt::Write;

use anyhow::{Context, ensure};
use isakit_isa::amd::Processor;

use super::checks::Vector;
use super::llvm::{Disassembler, Llvm};
use crate::tools;

/// Keeps a vector for each form, and one for each name that a family of encodings prints. The usual
/// processor stands for its architecture, and another has a file only for the forms that the usual one lacks.
pub fn vectors(processor: Processor, all: &[Vector]) -> anyhow::Result<()> {
    let (architecture, usual) = (processor.architecture(), super::usual(processor));
    let (mut forms, mut words, mut kept) = (HashSet::new(), HashSet::new(), Vec::new());
    // The last are the most mutated, and the sort is stable.
    let mut all: Vec<_> = all.iter().rev().collect();
    all.sort_by_key(|vector| vector.wave_size != architecture.wave_sizes()[0]);
    for vector in all {
        // The report has already named the vectors that do not decode.
        let Ok(instruction) = processor.decode(&vector.bytes, vector.wave_size) else { continue };
        if processor != usual && usual.has(instruction.form()) {
            continue;
        }
        let halves = [Some(instruction), instruction.paired()].into_iter().flatten();
        let new_forms = halves.filter(|half| forms.insert(half.form())).count();
        let operands = vector.text.split_once(' ').map_or("", |(_, operands)| operands);
        let spelled =
            operands.split([' ', ',', ':', '(', ')', '[', ']']).filter(|word| !word.starts_with("v_"));
        let spelled = spelled.filter(|word| word.starts_with(|first: char| first.is_ascii_alphabetic()));
        let family = instruction.form().encoding().name().split('_').next();
        let new_words = spelled.filter(|word| {
            let word = word
                .trim_end_matches(|last: char| last.is_ascii_digit() && word.starts_with(char::is_lowercase));
            let is_mask = matches!(word, "vcc" | "vcc_lo");
            !word.contains('.') && words.insert((family, is_mask.then_some(vector.wave_size), word))
        });
        if new_words.count() + new_forms > 0 {
            kept.push((instruction.form().index(), vector));
        }
    }
    if kept.is_empty() {
        return Ok(());
    }
    kept.sort_by_key(|&(form, _)| form);
    let mut text = format!(
        "# Lanes, bytes and the text of LLVM 22 for {processor:?}, from `cargo xtask conform syntax --record`.\n"
    );
    for (_, vector) in kept {
        writeln!(text, "{} {} {}", vector.wave_size.lanes(), hex::encode(&vector.bytes), vector.text)?;
    }
    let name = if processor == usual { architecture.name() } else { processor.name() };
    Ok(std::fs::write(tools::root().join(format!("isa/tests/vectors/{name}.txt")), text)?)
}

/// Asks LLVM again about each line of the file of spellings, and checks or rewrites its bytes.
pub fn spellings(disassembler: &Disassembler, rewrites: bool) -> anyhow::Result<()> {
    let path = tools::root().join("isa/tests/text/spellings.txt");
    let (old, mut new) = (std::fs::read_to_string(&path)?, String::new());
    let rows: Vec<Vec<_>> = old.lines().map(|line| line.splitn(4, ' ').collect()).collect();
    for run in rows.chunk_by(|a, b| a.iter().take(2).eq(b.iter().take(2))) {
        let processor = run[0][0];
        if matches!(processor, "" | "#") {
            run.iter().try_for_each(|row| writeln!(new, "{}", row.join(" ")))?;
            continue;
        }
        let lanes = run[0].get(1).context("a row has no lanes")?.parse()?;
        let texts: Vec<_> = run.iter().map(|row| row.get(3).copied().unwrap_or_default()).collect();
        for (text, bytes) in texts.iter().zip(Llvm { disassembler, processor, lanes }.assemble(&texts)?) {
            writeln!(new, "{processor} {lanes} {} {text}", bytes.map_or("-".to_owned(), hex::encode))?;
        }
    }
    if rewrites {
        return Ok(std::fs::write(path, new)?);
    }
    ensure!(old.lines().eq(new.lines()), "LLVM disagrees with {}; see --record", path.display());
    Ok(())
}
