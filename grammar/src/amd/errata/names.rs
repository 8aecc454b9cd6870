//! Errata that give instructions other names.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Outcome;
use crate::amd::pattern::Pattern;
use crate::amd::{Instruction, Isa};

#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    /// Maps an old name to its new one. The old name stays as an alias.
    #[serde(default)]
    rename: IndexMap<String, String>,
    /// Maps a name to the aliases to add.
    #[serde(default)]
    aliases: IndexMap<String, Vec<String>>,
    /// Aliases to remove from every instruction.
    #[serde(default)]
    remove_aliases: Vec<String>,
    /// Aliases that assembly text cannot use.
    hide_aliases: Option<Pattern>,
}

impl super::Rule for Rule {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        outcome.matched = true;
        for (old, new) in &self.rename {
            if isa.instructions.iter().all(|known| known.name != *new)
                && let Some(instruction) = find(isa, old, outcome)
            {
                instruction.aliases.retain(|alias| alias != new);
                instruction.aliases.push(std::mem::replace(&mut instruction.name, new.clone()));
                outcome.changed = true;
            }
        }
        for (name, aliases) in &self.aliases {
            let Some(instruction) = find(isa, name, outcome) else { continue };
            for alias in aliases {
                if instruction.names().all(|known| known != alias) {
                    instruction.aliases.push(alias.clone());
                    outcome.changed = true;
                }
            }
        }
        for instruction in &mut isa.instructions {
            let removed = instruction.aliases.extract_if(.., |alias| self.remove_aliases.contains(alias));
            outcome.changed |= removed.count() > 0;
            let Some(pattern) = &self.hide_aliases else { continue };
            for alias in &instruction.aliases {
                if pattern.matches(alias)? && !instruction.detail.hidden_aliases.contains(alias) {
                    instruction.detail.hidden_aliases.push(alias.clone());
                    outcome.changed = true;
                }
            }
        }
        Ok(())
    }

    fn sought(&self) -> String {
        "such instruction".to_owned()
    }
}

fn find<'i>(isa: &'i mut Isa, name: &str, outcome: &mut Outcome) -> Option<&'i mut Instruction> {
    let Some(own_name) = isa.instruction(name).map(|found| found.name.clone()) else {
        outcome.lacks(format!("instruction {name}"));
        return None;
    };
    isa.instructions.iter_mut().find(|instruction| instruction.name == own_name)
}
