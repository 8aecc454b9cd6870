//! The lines that mutations start from: LLVM's recorded text for each form, and ours where it has none.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;
use isakit_isa::amd::text::Line;
use isakit_isa::amd::{ARCHITECTURES, Architecture, Form, Instruction, WaveSize};

use super::statement::{Role, Statement};
use crate::tools;

/// A line, and the family of its encoding, such as `VOP3` for `VOP3_DPP8`.
pub struct Seed {
    pub family: &'static str,
    pub statement: Statement,
    /// The form, if LLVM has no text for it.
    pub unjudged: Option<Form>,
}

impl Seed {
    fn new(instruction: &Instruction, text: &str) -> Self {
        let family = instruction.form().encoding().name().split('_').next().unwrap_or_default();
        Self { family, statement: Statement::new(text), unjudged: None }
    }
}

/// At least one line for each form of `architecture`.
pub fn of(architecture: &'static Architecture, wave_size: WaveSize) -> anyhow::Result<Vec<Seed>> {
    let path = tools::root().join(format!("isa/tests/vectors/{}.txt", architecture.name()));
    let recorded = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let (mut seeds, mut covered, mut line) = (Vec::new(), HashSet::new(), Line::new());
    for row in recorded.lines().filter(|row| !row.starts_with('#')) {
        let [lanes, bytes, text] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let instruction = architecture.decode(&hex::decode(bytes)?, wave_size)?;
        covered.extend([Some(instruction), instruction.paired()].into_iter().flatten().map(|it| it.form()));
        // Lane masks and matrices have other widths at the other wave size.
        let is_respelled = lanes != wave_size.lanes().to_string() && line.print(&instruction);
        seeds.push(Seed::new(&instruction, if is_respelled { line.as_str() } else { text }));
    }
    for form in architecture.forms().filter(|form| !covered.contains(form)) {
        let instruction = form.instruction(wave_size);
        line.print(&instruction);
        let text = if line.as_str().is_empty() { form.mnemonic() } else { line.as_str() };
        seeds.push(Seed { unjudged: Some(form), ..Seed::new(&instruction, text) });
    }
    Ok(seeds)
}

/// The words in the lines of all architectures, so that each architecture is also tried with the words of the
/// others.
#[derive(Default)]
pub struct Vocabulary {
    pub seeds: Vec<Seed>,
    /// For each family of encodings, the modifiers of each name.
    pub modifiers: BTreeMap<&'static str, BTreeMap<String, BTreeSet<String>>>,
    /// Names such as `HW_REG_MODE`, by their first word.
    pub names: BTreeMap<String, BTreeSet<String>>,
}

impl Vocabulary {
    pub fn gather() -> anyhow::Result<Self> {
        let mut all = Self::default();
        for &architecture in ARCHITECTURES {
            all.seeds.extend(of(architecture, architecture.wave_sizes()[0])?);
        }
        for Seed { family, statement, .. } in &all.seeds {
            for part in &statement.0 {
                if part.role == Role::Modifier {
                    let of_name = all.modifiers.entry(family).or_default().entry(part.key().to_owned());
                    of_name.or_default().insert(part.text.clone());
                }
                for name in names_in(&part.text) {
                    all.names.entry(first_word(name).to_owned()).or_default().insert(name.to_owned());
                }
            }
        }
        Ok(all)
    }
}

/// The words of `text` that begin with a capital.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|first: char| first.is_ascii_uppercase()))
}

pub fn first_word(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}
