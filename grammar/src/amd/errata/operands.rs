//! Errata that change, add and remove operands.

use serde::Deserialize;

use super::Outcome;
use super::formula_text::FormulaText;
use super::selection::selection;
use crate::amd::pattern::Pattern;
use crate::amd::validate::dangling_reference;
use crate::amd::{Access, Encoding, Formula, Half, InstructionDetail, Isa, Operand};

/// Conditions on an operand. A condition that is left out always holds.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::amd) struct Filter {
    name: Option<Pattern>,
    kind: Option<Pattern>,
    /// An operand with no field has the empty name.
    field: Option<Pattern>,
    format: Option<Pattern>,
    bits: Option<u32>,
    access: Option<Access>,
}

impl Filter {
    pub fn accepts(&self, Operand { name, kind, detail }: &Operand) -> Result<bool, String> {
        Ok(self.bits.is_none_or(|bits| bits == detail.bits)
            && self.access.is_none_or(|access| access == detail.access)
            && Pattern::allows(&self.name, name)?
            && Pattern::allows(&self.kind, kind)?
            && Pattern::allows(&self.format, &detail.format)?
            && Pattern::allows(&self.field, detail.field.as_deref().unwrap_or_default())?)
    }
}

impl std::fmt::Display for Filter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("operand")?;
        let patterns = [
            ("", &self.name),
            (" of kind", &self.kind),
            (" in field", &self.field),
            (" in format", &self.format),
        ];
        for (words, pattern) in patterns {
            pattern.iter().try_for_each(|pattern| write!(f, "{words} `{pattern}`"))?;
        }
        self.bits.iter().try_for_each(|bits| write!(f, " of {bits} bits"))
    }
}

/// New values for an operand. A key that is left out keeps its value.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    name: Option<String>,
    kind: Option<String>,
    /// The empty name takes the field away.
    field: Option<String>,
    format: Option<String>,
    bits: Option<u32>,
    access: Option<Access>,
    actual_bits: Option<FormulaText>,
    value: Option<FormulaText>,
    written_if: Option<FormulaText>,
    half: Option<Half>,
    #[serde(default)]
    no_half: bool,
}

impl Wanted {
    fn applied_to(&self, operand: &Operand) -> Operand {
        let mut new = operand.clone();
        let texts = [
            (&self.name, &mut new.name),
            (&self.kind, &mut new.kind),
            (&self.format, &mut new.detail.format),
        ];
        for (wanted, text) in texts {
            wanted.iter().for_each(|wanted| text.clone_from(wanted));
        }
        let detail = &mut new.detail;
        if let Some(field) = &self.field {
            detail.field = (!field.is_empty()).then(|| field.clone());
        }
        detail.bits = self.bits.unwrap_or(detail.bits);
        detail.access = self.access.unwrap_or(detail.access);
        detail.half = self.half.or(detail.half).filter(|_| !self.no_half);
        let bits = detail.bits;
        let formulas = [
            (&self.actual_bits, &mut detail.actual_bits),
            (&self.value, &mut detail.value),
            (&self.written_if, &mut detail.written_if),
        ];
        for (wanted, formula) in formulas {
            *formula = wanted.as_ref().map(|wanted| wanted.for_width(bits)).or(formula.take());
        }
        detail.actual_bits.take_if(|formula| *formula == Formula::Number(bits));
        new
    }
}

/// Changes the operands that `where` selects. A rule without `encodings` also sees implicit operands.
#[derive(Debug, Deserialize)]
pub(super) struct Rule {
    instructions: Option<Pattern>,
    except: Option<Pattern>,
    encodings: Option<Pattern>,
    #[serde(default, rename = "where")]
    filter: Filter,
    /// Describes the faulty operand. It is a conflict if an operand neither matches this nor is already
    /// right.
    #[serde(default)]
    was: Filter,
    set: Option<Wanted>,
    /// Operands to put after the selected one. Each starts as a copy of it.
    #[serde(default)]
    then: Vec<Wanted>,
    #[serde(default)]
    remove: bool,
}

impl super::Rule for Rule {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        let mut instructions = Vec::new();
        let all = std::mem::take(&mut isa.instructions);
        let encodings = selection!(self).encodings(&isa.set.encodings)?;
        for mut instruction in all {
            let mut conflict = None;
            if selection!(self).has(&instruction)? {
                let InstructionDetail { forms, implicit, .. } = &mut instruction.detail;
                let explicit = forms.iter_mut().filter_map(|form| {
                    let encoding = encodings.iter().find(|encoding| encoding.name == form.encoding)?;
                    Some((&mut form.operands, Some(*encoding)))
                });
                let implicit = self.encodings.is_none().then_some((implicit, None));
                for (operands, encoding) in explicit.chain(implicit) {
                    conflict = conflict.or(self.change(operands, encoding, isa, outcome)?);
                }
            }
            match conflict {
                Some(cause) => outcome.conflicts.push((instruction.name, cause)),
                None => instructions.push(instruction),
            }
        }
        isa.instructions = instructions;
        Ok(())
    }

    fn sought(&self) -> String {
        format!("{} with an {}", selection!(self), self.filter)
    }
}

impl Rule {
    /// Applies the rule to a list of operands. Returns the cause of a conflict, if there is one.
    fn change(
        &self,
        operands: &mut Vec<Operand>,
        encoding: Option<&Encoding>,
        isa: &Isa,
        outcome: &mut Outcome,
    ) -> Result<Option<String>, String> {
        for index in (0..operands.len()).rev() {
            if !self.filter.accepts(&operands[index])? {
                continue;
            }
            outcome.matched = true;
            let old = &operands[index];
            let changed = self.set.as_ref().map(|set| set.applied_to(old)).filter(|new| new != old);
            if changed.is_some() && !self.was.accepts(old)? {
                let Operand { name, kind, detail } = old;
                let (field, bits, access) =
                    (detail.field.as_deref().unwrap_or("no field"), detail.bits, detail.access);
                return Ok(Some(format!(
                    "operand {name} ({kind} in {field}, {}, {bits} bits, {access:?}) is neither as it expects nor as it wants",
                    detail.format
                )));
            }
            let added = self.then.iter().map(|then| then.applied_to(old));
            let added: Vec<_> =
                added.filter(|new| operands.iter().all(|known| known.name != new.name)).collect();
            if let Some(what) =
                changed.iter().chain(&added).find_map(|new| dangling_reference(new, encoding, isa))
            {
                outcome.lacks(what);
                continue;
            }
            outcome.changed |= self.remove || changed.is_some() || !added.is_empty();
            operands.splice(index + 1..index + 1, added);
            if self.remove {
                operands.remove(index);
            } else if let Some(changed) = changed {
                operands[index] = changed;
            }
        }
        Ok(None)
    }
}

/// Gives an implicit operand to instructions with a form in `encodings`.
#[derive(Debug, Deserialize)]
pub(super) struct AddImplicit {
    instructions: Option<Pattern>,
    except: Option<Pattern>,
    encodings: Option<Pattern>,
    add: Wanted,
}

impl super::Rule for AddImplicit {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        let selection = selection!(self);
        let operand = self.add.applied_to(&Operand::default());
        let lacking = dangling_reference(&operand, None, isa);
        let encodings = selection.encodings(&isa.set.encodings)?;
        for instruction in &mut isa.instructions {
            let forms = &instruction.detail.forms;
            let is_encoded =
                forms.iter().any(|form| encodings.iter().any(|encoding| encoding.name == form.encoding));
            if is_encoded && selection.has(instruction)? {
                outcome.matched = true;
                match &lacking {
                    Some(what) => outcome.lacks(what.clone()),
                    None => outcome.changed |= instruction.detail.add_implicit(operand.clone()),
                }
            }
        }
        Ok(())
    }

    fn sought(&self) -> String {
        selection!(self).to_string()
    }
}
