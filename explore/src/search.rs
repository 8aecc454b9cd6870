//! Finds an instruction by the name that a person types.

use isakit_grammar::amd::Isa;
use isakit_grammar::spirv::OPCODE_PREFIX;
use isakit_grammar::{Grammar, Instruction, Spec};

use crate::notation::alternatives;
use crate::{Page, amd, spirv};

const MOST_SUGGESTIONS: usize = 5;
/// The longest suffix is `_e64_dpp`.
const MOST_SUFFIX_WORDS: usize = 2;
/// A longer input cannot be close to any name, and comparing it would be slow.
const LONGEST_NAME: usize = 200;

/// A grammar has no instruction of some name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{grammar} has no instruction `{}`{}", name.escape_debug(), hint(suggestions))]
#[non_exhaustive]
pub struct NotFound {
    /// The name of the grammar.
    pub grammar: String,
    /// What was asked for.
    pub name: String,
    /// The nearest names, the best first.
    pub suggestions: Vec<String>,
}

fn hint(suggestions: &[String]) -> String {
    if suggestions.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", alternatives(suggestions))
    }
}

impl Page {
    /// The page of the instruction with this name or alias, in any letter case. An AMD name can end
    /// in a suffix such as `_e32`, which narrows the page, and a SPIR-V name can lack its `Op`.
    pub fn find(grammar: &Grammar, name: &str) -> Result<Self, NotFound> {
        let wanted = name.trim().to_ascii_lowercase();
        let found = match grammar {
            Grammar::Amd(isa) => {
                let lower = |names: Vec<String>| names.iter().map(|name| name.to_ascii_lowercase()).collect();
                let found = search(isa, &wanted, &wanted).map(|instruction| amd::page(isa, instruction));
                found.or_else(|near| with_suffix(isa, &wanted).ok_or_else(|| lower(near)))
            }
            Grammar::Spirv(isa) => {
                let prefixed = format!("{OPCODE_PREFIX}{wanted}").to_ascii_lowercase();
                search(isa, &wanted, &prefixed).map(|instruction| spirv::page(isa, instruction))
            }
            _ => Err(Vec::new()),
        };
        found.map_err(|suggestions| NotFound {
            grammar: grammar.name().to_owned(),
            name: name.to_owned(),
            suggestions,
        })
    }
}

/// The page for a name such as `v_add_f32_e64`, with only the layouts that take that suffix.
fn with_suffix(isa: &Isa, typed: &str) -> Option<Page> {
    typed.rmatch_indices('_').take(MOST_SUFFIX_WORDS).find_map(|(at, _)| {
        let mut page = amd::page(isa, isa.instruction(&typed[..at])?);
        page.layouts.retain(|layout| layout.suffix == typed[at..]);
        Some(page).filter(|page| !page.layouts.is_empty())
    })
}

/// The instruction with either lower-case spelling, or else the nearest names: first those within one or two
/// typos, then those that contain what was typed, then the less similar ones.
fn search<'a, Set, Kind, Detail>(
    isa: &'a Spec<Set, Kind, Detail>,
    typed: &str,
    respelled: &str,
) -> Result<&'a Instruction<Detail>, Vec<String>> {
    if let Some(found) = isa.instruction(typed).or_else(|| isa.instruction(respelled)) {
        return Ok(found);
    }
    if typed.is_empty() || typed.len() > LONGEST_NAME {
        return Err(Vec::new());
    }
    let rank = |name: &str| {
        let name = name.to_ascii_lowercase();
        let distance = strsim::osa_distance(typed, &name).min(strsim::osa_distance(respelled, &name));
        match distance {
            _ if distance <= (typed.len() / 3).min(2) => Some((0, distance)),
            _ if name.contains(typed) => Some((1, distance)),
            _ => (distance <= typed.len() / 3).then_some((2, distance)),
        }
    };
    let best_name = |instruction: &'a Instruction<Detail>| {
        instruction.names().filter_map(|name| Some((rank(name)?, name))).min_by_key(|&(rank, _)| rank)
    };
    let mut near: Vec<_> = isa.instructions.iter().filter_map(best_name).collect();
    near.sort();
    Err(near.into_iter().take(MOST_SUGGESTIONS).map(|(_, name)| name.to_owned()).collect())
}
