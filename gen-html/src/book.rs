//! Groups the instructions of several grammars by name.

use std::collections::{BTreeMap, HashMap};

use isakit_explore::Page;
use isakit_grammar::Grammar;
use isakit_grammar::amd::{Instruction, Processor};
use serde::Serialize;

const AMD_FOLDER: &str = "amd";

/// All AMD architectures, or one SPIR-V set.
pub(crate) struct Book<'a> {
    pub folder: &'a str,
    pub grammars: Vec<&'a Grammar>,
    /// By the instruction's name.
    pub entries: BTreeMap<String, Entry<'a>>,
    /// For each grammar, the instruction that each of its names and aliases stands for.
    names: Vec<HashMap<String, String>>,
    /// Each AMD instruction, by the name of its architecture and that of its page.
    instructions: HashMap<&'a str, HashMap<String, &'a Instruction>>,
}

/// What the index can be narrowed to: a grammar, or one of its processors.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub grammar: &'a Grammar,
    pub processor: Option<&'a Processor>,
}

impl<'a> Target<'a> {
    /// The grammar, and then its processors.
    pub fn all(grammar: &'a Grammar) -> impl Iterator<Item = Self> {
        let processors = grammar.as_amd().into_iter().flat_map(|isa| &isa.set.processors);
        std::iter::once(None).chain(processors.map(Some)).map(move |processor| Self { grammar, processor })
    }
}

/// An instruction's name, with its page in each grammar.
#[derive(Default)]
pub(crate) struct Entry<'a> {
    /// Never empty.
    pub variants: Vec<Variant<'a>>,
}

/// A page, with all the grammars in which it is identical.
pub(crate) struct Variant<'a> {
    pub page: Page,
    pub grammars: Vec<&'a Grammar>,
}

/// Whether a grammar has an instruction.
#[derive(Serialize)]
pub(crate) struct Presence<'a> {
    pub grammar: &'a str,
    /// What the grammar calls it, if it has it.
    pub name: Option<&'a String>,
}

impl<'a> Book<'a> {
    pub fn all(grammars: &'a [Grammar]) -> Vec<Self> {
        let (amd, sets): (Vec<_>, Vec<_>) = grammars.iter().partition(|grammar| grammar.as_amd().is_some());
        let amd = (!amd.is_empty()).then(|| Self::new(AMD_FOLDER, amd));
        amd.into_iter().chain(sets.into_iter().map(|set| Self::new(set.name(), vec![set]))).collect()
    }

    fn new(folder: &'a str, grammars: Vec<&'a Grammar>) -> Self {
        let (mut entries, mut all_names) = (BTreeMap::<String, Entry<'a>>::new(), Vec::new());
        for &grammar in &grammars {
            let mut names = HashMap::new();
            for page in Page::all(grammar) {
                names.insert(page.name.clone(), page.name.clone());
                for alias in &page.aliases {
                    names.entry(alias.clone()).or_insert_with(|| page.name.clone());
                }
                let variants = &mut entries.entry(page.name.clone()).or_default().variants;
                match variants.iter_mut().find(|variant| variant.page == page) {
                    Some(same) => same.grammars.push(grammar),
                    None => variants.push(Variant { page, grammars: vec![grammar] }),
                }
            }
            all_names.push(names);
        }
        let instructions = grammars.iter().filter_map(|grammar| grammar.as_amd()).map(|isa| {
            (
                isa.name.as_str(),
                isa.instructions.iter().map(|one| (one.name.to_ascii_lowercase(), one)).collect(),
            )
        });
        Self { folder, instructions: instructions.collect(), grammars, entries, names: all_names }
    }

    pub fn is_amd(&self) -> bool {
        !self.instructions.is_empty()
    }

    /// Whether `target` has the instruction that its grammar calls `name`.
    pub fn is_on(&self, name: &str, target: &Target<'_>) -> bool {
        let (Some(isa), Some(processor)) = (target.grammar.as_amd(), target.processor) else { return true };
        let instruction = self.instructions.get(isa.name.as_str()).and_then(|all| all.get(name));
        instruction.is_some_and(|one| one.detail.forms.iter().any(|form| isa.set.has_form(processor, form)))
    }

    /// Which grammars have the instruction `name`, by that name or by one of its aliases.
    pub fn presence(&self, name: &str) -> Vec<Presence<'_>> {
        let variants = self.entries.get(name).into_iter().flat_map(|entry| &entry.variants);
        let spellings: Vec<_> =
            variants.flat_map(|variant| &variant.page.aliases).map(String::as_str).collect();
        let presences = self.grammars.iter().zip(&self.names).map(|(grammar, names)| Presence {
            grammar: grammar.name(),
            name: names.get(name).or_else(|| spellings.iter().find_map(|&alias| names.get(alias))),
        });
        presences.collect()
    }
}
