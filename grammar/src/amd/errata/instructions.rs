//! Errata that add instructions and forms.

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Outcome, Rule};
use crate::amd::pattern::Pattern;
use crate::amd::{Flag, Form, Instruction, InstructionDetail, Isa};
use crate::sort;

/// Adds instructions by copying the forms of one that the file has.
#[derive(Debug, Deserialize)]
pub(super) struct AddInstructions {
    /// Maps each new name to the opcode of its first form. The opcodes of its other forms are shifted by the
    /// same amount.
    add: IndexMap<String, u32>,
    like: String,
    /// The operands to copy, implicit ones included; all by default.
    keep: Option<Vec<String>>,
    /// Take only the first form, and put it in this encoding.
    encoding: Option<String>,
    #[serde(default)]
    flags: Vec<Flag>,
}

impl Rule for AddInstructions {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        let Some(shape) = self.shape(isa, outcome) else { return Ok(()) };
        let Some(first) = shape.detail.forms.first() else { return Ok(()) };
        outcome.matched = true;
        for (name, &opcode) in &self.add {
            if let Some(known) = isa.instruction(name) {
                let agrees = |form: &Form| form.encoding == first.encoding && form.opcode == opcode;
                if !known.detail.forms.iter().any(agrees) {
                    let cause = format!(
                        "the file has that name for another opcode than {} {opcode}, and keeps it",
                        first.encoding
                    );
                    outcome.conflicts.push((name.clone(), cause));
                }
                continue;
            }
            let mut instruction = Instruction { name: name.clone(), ..shape.clone() };
            for form in &mut instruction.detail.forms {
                form.opcode = form.opcode.wrapping_add(opcode).wrapping_sub(first.opcode);
            }
            isa.instructions.push(instruction);
            outcome.changed = true;
        }
        Ok(())
    }

    fn sought(&self) -> String {
        format!("form of {}", self.like)
    }
}

impl AddInstructions {
    fn shape(&self, isa: &Isa, outcome: &mut Outcome) -> Option<Instruction> {
        let Some(like) = isa.instruction(&self.like) else {
            outcome.lacks(format!("instruction {}", self.like));
            return None;
        };
        let (flags, subgroups, hidden_aliases) = (self.flags.clone(), Vec::new(), Vec::new());
        let mut detail = InstructionDetail { flags, subgroups, hidden_aliases, ..like.detail.clone() };
        if let Some(encoding) = &self.encoding {
            if isa.set.encoding(encoding).is_none() {
                outcome.lacks(format!("encoding {encoding}"));
                return None;
            }
            detail.forms.truncate(1);
            detail.forms.iter_mut().for_each(|form| form.encoding.clone_from(encoding));
        }
        if let Some(keep) = &self.keep {
            let lists = detail.forms.iter_mut().map(|form| &mut form.operands).chain([&mut detail.implicit]);
            lists.for_each(|operands| operands.retain(|operand| keep.contains(&operand.name)));
        }
        Some(Instruction { group: like.group.clone(), detail, ..Instruction::default() })
    }
}

/// Gives the instructions that have a form in `like` the same form in `encoding`.
#[derive(Debug, Deserialize)]
pub(super) struct AddForms {
    instructions: Option<Pattern>,
    like: String,
    encoding: String,
    /// How far the new form's opcode is from the old one's.
    #[serde(default)]
    opcode_offset: i32,
    /// Take the old form away.
    #[serde(default)]
    replace: bool,
}

impl Rule for AddForms {
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String> {
        for Instruction { name, detail: InstructionDetail { forms, .. }, .. } in &mut isa.instructions {
            if !Pattern::allows(&self.instructions, name)? {
                continue;
            }
            let is_done = forms.iter().any(|form| form.encoding == self.encoding);
            let like = forms.iter().find(|form| form.encoding == self.like);
            outcome.matched |= is_done || like.is_some();
            let Some(like) = like.filter(|_| !is_done) else { continue };
            if isa.set.encoding(&self.encoding).is_none() {
                outcome.lacks(format!("encoding {}", self.encoding));
                break;
            }
            let opcode = like.opcode.wrapping_add_signed(self.opcode_offset);
            forms.push(Form { encoding: self.encoding.clone(), opcode, ..like.clone() });
            forms.retain(|form| !self.replace || form.encoding != self.like);
            sort::by(forms, |a, b| a.encoding.cmp(&b.encoding));
            outcome.changed = true;
        }
        Ok(())
    }

    fn sought(&self) -> String {
        let names = self.instructions.as_ref().map(|names| format!(" `{names}`"));
        format!("instruction{} in {}", names.unwrap_or_default(), self.like)
    }
}
