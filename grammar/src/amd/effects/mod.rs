//! What instructions read, write, access and wait for, from the rules in `effects/*.toml`.

mod draft;
mod model;
mod rule;
mod scope;
mod words;

use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::{IndexMap, IndexSet};
pub use model::{Effects, HeldProperty, MemoryAccess, Raise, Use, Wait};
use rayon::prelude::*;
pub use words::{Counter, Direction, Flow, InstructionClass, Property, Role, Space};

use self::draft::Draft;
use self::rule::{Rule, RuleFile};
use super::{Attachment, Encoding, Form, IdleRule, Instruction, Isa, Operand, Targets};
use crate::source::Source;
use crate::summary::{Summary, abridged};
use crate::{Error, ErrorKind, Library};

/// A rule that applies to this architecture.
struct Active<'a> {
    rule: Rule,
    source: Source<'a>,
    offset: usize,
    /// For each encoding of the architecture, whether the rule selects it.
    encodings: Vec<bool>,
    has_matched: AtomicBool,
}

/// An instruction's class, and for each of its forms the effects or why there are none.
type Outcome = (Option<InstructionClass>, Vec<Result<Effects, String>>);

impl Active<'_> {
    fn fault(&self, cause: String) -> Error {
        self.source.error_at(ErrorKind::Inconsistent, self.offset, cause)
    }

    fn selects_encoding(&self, encoding: &Encoding) -> Result<bool, String> {
        let Rule { encodings, has, .. } = &self.rule;
        let fields = encoding.fields.iter().chain(&encoding.views).map(|field| field.name.as_str());
        Ok(super::pattern::Pattern::allows(encodings, &encoding.name)?
            && has.as_ref().map_or(Ok(true), |has| has.matches_any(fields))?)
    }

    fn selects_instruction(&self, instruction: &Instruction) -> Result<bool, String> {
        let encodings = instruction.detail.forms.iter().map(|form| form.encoding.as_str());
        Ok(self.rule.selection().has(instruction)?
            && self.rule.with_form.as_ref().map_or(Ok(true), |names| names.matches_any(encodings))?)
    }

    /// The positions of the operands that the rule selects, or `None` if it has an operand filter that
    /// matches nothing.
    fn selected_operands(&self, operands: &[&Operand]) -> Result<Option<Vec<usize>>, String> {
        let Some(filter) = &self.rule.operand else { return Ok(Some(Vec::new())) };
        let mut positions = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            positions.extend(filter.accepts(operand)?.then_some(position));
        }
        Ok((!positions.is_empty()).then_some(positions))
    }
}

fn active_rules<'l>(isa: &Isa, library: &'l Library, targets: &Targets) -> Result<Vec<Active<'l>>, Error> {
    let mut rules = Vec::new();
    for source in library.sources("effects/", ".toml")? {
        for spanned in source.toml::<RuleFile>()?.rule {
            let (offset, rule) = (spanned.span().start, spanned.into_inner());
            let mut one = Active { rule, source, offset, encodings: Vec::new(), has_matched: false.into() };
            one.rule.check().map_err(|cause| one.fault(cause))?;
            let (on, unless) = (one.rule.on.as_ref(), one.rule.unless.as_ref());
            if targets.selects(isa, on, unless).map_err(|cause| one.fault(cause))? {
                let selected = isa.set.encodings.iter().map(|encoding| one.selects_encoding(encoding));
                one.encodings = selected.collect::<Result<_, _>>().map_err(|cause| one.fault(cause))?;
                rules.push(one);
            }
        }
    }
    Ok(rules)
}

fn operands<'i>(instruction: &'i Instruction, form: &'i Form) -> Vec<&'i Operand> {
    form.operands.iter().chain(&instruction.detail.implicit).collect()
}

fn outcome(isa: &Isa, instruction: &Instruction, rules: &[Active<'_>]) -> Result<Outcome, Error> {
    let position = |form: &Form| isa.set.encodings.iter().position(|encoding| encoding.name == form.encoding);
    let forms: Vec<_> =
        instruction.detail.forms.iter().filter_map(|form| Some((form, position(form)?))).collect();
    let mut own = Vec::new();
    for rule in rules.iter().filter(|rule| forms.iter().any(|&(_, encoding)| rule.encodings[encoding])) {
        own.extend(rule.selects_instruction(instruction).map_err(|cause| rule.fault(cause))?.then_some(rule));
    }
    let (mut class, mut all) = (None, Vec::new());
    for (form, position) in forms {
        let (mut draft, operands) = (Draft::default(), operands(instruction, form));
        for active in own.iter().filter(|rule| rule.encodings[position]) {
            if let Some(selected) =
                active.selected_operands(&operands).map_err(|cause| active.fault(cause))?
            {
                active.has_matched.store(true, Ordering::Relaxed);
                class = active.rule.class.or(class);
                draft.apply(&active.rule, &selected);
            }
        }
        let encoding = &isa.set.encodings[position];
        all.push(match class {
            None => Err(format!("no rule gives a class to {}", encoding.name)),
            Some(_) => draft
                .finish(isa, instruction, encoding, &operands)
                .and_then(|effects| check(&effects, isa, encoding, &operands).map(|()| effects)),
        });
    }
    Ok((class, all))
}

/// Works out the effects of every form of a valid architecture. A form that the rules do not fit gets none.
pub(super) fn attachment(
    isa: &Isa,
    library: &Library,
    targets: &Targets,
    spec: Source<'_>,
    warnings: &mut Vec<Error>,
) -> Result<Attachment, Error> {
    let rules = active_rules(isa, library, targets)?;
    if rules.is_empty() {
        return Ok(Attachment { attach: Box::new(|_| {}), idle: Vec::new() });
    }
    let outcomes: Vec<_> = isa.instructions.par_iter().map(|one| outcome(isa, one, &rules)).collect();
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
    // An unknown architecture has its own warning.
    if targets.architectures.contains_key(&isa.name) {
        warnings.extend(gaps(isa, &outcomes, spec));
    }
    let idle = rules.iter().filter(|one| !one.rule.optional && !one.has_matched.load(Ordering::Relaxed));
    let idle = idle.map(|one| IdleRule { name: one.rule.sought(), place: one.source.line_of(one.offset) });
    let attach = move |isa: &mut Isa| {
        let mut distinct = IndexSet::new();
        for (instruction, (class, all)) in isa.instructions.iter_mut().zip(outcomes) {
            instruction.detail.class = class;
            for (form, effects) in instruction.detail.forms.iter_mut().zip(all) {
                form.effects = effects.ok().map(|effects| distinct.insert_full(effects).0 as u32);
            }
        }
        isa.set.effects = distinct.into_iter().collect();
    };
    Ok(Attachment { attach: Box::new(attach), idle: idle.collect() })
}

/// A warning that lists the forms without effects, if there are any.
fn gaps(isa: &Isa, outcomes: &[Outcome], spec: Source<'_>) -> Option<Error> {
    let mut by_cause = IndexMap::<&str, Vec<&str>>::new();
    for (instruction, (_, all)) in isa.instructions.iter().zip(outcomes) {
        for cause in all.iter().filter_map(|effects| effects.as_ref().err()) {
            by_cause.entry(cause).or_default().push(&instruction.name);
        }
    }
    let mut summary = Summary::default();
    by_cause.iter().for_each(|(cause, names)| summary.add(*cause, format!("{cause}: {}", abridged(names))));
    let advice = "Give them rules in effects/*.toml of `--rules DIR`; see docs/effects.md.";
    summary.warning(spec.name, "these instructions have forms without effects", advice)
}

/// Checks that everything that a form's effects name exists.
fn check(effects: &Effects, isa: &Isa, encoding: &Encoding, operands: &[&Operand]) -> Result<(), String> {
    let named = effects.uses.iter().filter_map(|one| one.field.as_deref());
    let mut fields = effects.formulas().flat_map(|formula| formula.fields()).chain(named);
    if let Some(field) = fields.find(|field| encoding.field(field).is_none()) {
        return Err(format!("there is no {field} in {}", encoding.name));
    }
    if let Some(access) = effects.memory.iter().find(|access| access.signed_bits > 32) {
        return Err(format!("an offset cannot have {} bits", access.signed_bits));
    }
    effects.uses.iter().try_for_each(|Use { operand, kind, .. }| match kind {
        _ if !crate::name::is_identifier(operand) => Err(format!("{operand:?} is no name for an operand")),
        Some(kind) if isa.operand_kind(kind).is_none() => Err(format!("there is no operand kind {kind}")),
        None if operands.iter().all(|known| known.name != *operand) => {
            Err(format!("there is no operand {operand}"))
        }
        _ => Ok(()),
    })
}

/// Validates the effects of an otherwise valid architecture that was read from canonical JSON.
pub(super) fn validate(isa: &Isa, source: Source<'_>) -> Result<(), Error> {
    for instruction in &isa.instructions {
        for form in &instruction.detail.forms {
            let (Some(index), Some(encoding)) = (form.effects, isa.set.encoding(&form.encoding)) else {
                continue;
            };
            let verdict = match isa.set.effects_of(form) {
                Some(effects) => check(effects, isa, encoding, &operands(instruction, form)),
                None => Err(format!("there is no item {index}")),
            };
            verdict.map_err(|cause| {
                let item = format!("instruction {}", instruction.name);
                Error::inconsistent(source.name, item, format!("its effects: {cause}"))
            })?;
        }
    }
    Ok(())
}

/// A note for canonical JSON that has no effects at all, like the files that earlier releases wrote.
pub(crate) fn note_of_absence(isa: &Isa, source: Source<'_>) -> Option<Error> {
    let cause = "it has no effects, so tables made from it know no class, memory access or counter, and their reads \
                 and writes follow the operands alone. Import AMD's XML again to get them.";
    isa.set.effects.is_empty().then(|| Error::new(ErrorKind::Unsupported, source.name, cause))
}
