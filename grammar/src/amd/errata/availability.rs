//! Errata that give forms to only some processors of an architecture.

use serde::Deserialize;

use super::Outcome;
use super::selection::selection;
use crate::amd::Isa;
use crate::amd::pattern::Pattern;

#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    instructions: Option<Pattern>,
    except: Option<Pattern>,
    encodings: Option<Pattern>,
    /// The features that a processor needs for these forms.
    requires: Vec<String>,
}

impl super::Rule for Rule {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        let (set, encodings) = (&isa.set, selection!(self).encodings(&isa.set.encodings)?);
        // A feature that every processor has restricts nothing, so it is not recorded.
        let is_telling = |feature: &&String| !set.processors.iter().all(|one| set.has_feature(one, feature));
        let telling: Vec<_> = self.requires.iter().filter(is_telling).collect();
        if telling.is_empty() {
            outcome.matched = true;
            return Ok(());
        }
        for instruction in &mut isa.instructions {
            if !selection!(self).has(instruction)? {
                continue;
            }
            let forms = instruction.detail.forms.iter_mut();
            for form in forms.filter(|form| encodings.iter().any(|encoding| encoding.name == form.encoding)) {
                let mut requires: Vec<_> =
                    form.requires.iter().chain(telling.iter().copied()).cloned().collect();
                crate::sort::by(&mut requires, Ord::cmp);
                requires.dedup();
                outcome.set(&mut form.requires, requires);
                outcome.matched = true;
            }
        }
        Ok(())
    }

    fn sought(&self) -> String {
        selection!(self).to_string()
    }

    fn requirements(&self) -> &[String] {
        &self.requires
    }
}
