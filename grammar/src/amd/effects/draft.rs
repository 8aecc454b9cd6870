//! Collects the facts that rules state about one form, and turns them into the form's effects.

use std::cell::Cell;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::model::{Effects, HeldProperty, MemoryAccess, Raise, Use, Wait};
use super::rule::{AccessFacts, Amount, RaiseFacts, Rule, UseFacts, WaitFacts};
use super::scope::Scope;
use super::words::{Counter, Flow, Property, Role};
use crate::amd::Formula::Number;
use crate::amd::{Encoding, Formula, Instruction, Isa, Operand};

const ALL_BYTES: u32 = 0b1111;
const NEVER: Option<Formula> = Some(Number(0));

#[derive(Default)]
pub(super) struct Draft<'r> {
    flow: Option<Flow>,
    variables: HashMap<&'r str, &'r Amount>,
    counters: HashMap<&'r str, Counter>,
    memory: IndexMap<&'r str, AccessFacts>,
    raises: IndexMap<&'r str, RaiseFacts>,
    waits: IndexMap<&'r str, WaitFacts>,
    properties: IndexMap<Property, &'r Amount>,
    /// The uses of operands, keyed by the operand's position and by whether they are writes.
    parts: HashMap<(usize, bool), Vec<UseFacts>>,
    /// The uses of registers that are not operands, keyed by name and by whether they are writes.
    others: IndexMap<(&'r str, bool), UseFacts>,
}

impl<'r> Draft<'r> {
    /// `positions` are those of the operands that the rule selects.
    pub fn apply(&mut self, rule: &'r Rule, positions: &[usize]) {
        self.flow = rule.flow.or(self.flow);
        self.variables.extend(rule.variables.iter().map(|(name, amount)| (name.as_str(), amount)));
        self.counters.extend(rule.counters.iter().map(|(name, &counter)| (name.as_str(), counter)));
        self.properties.extend(rule.properties.iter().map(|(&property, amount)| (property, amount)));
        rule.memory.iter().for_each(|(name, facts)| self.memory.entry(name).or_default().overlay(facts));
        rule.raises.iter().for_each(|(name, facts)| self.raises.entry(name).or_default().overlay(facts));
        rule.waits.iter().for_each(|(name, facts)| self.waits.entry(name).or_default().overlay(facts));
        for (writes, whole, split, others) in [
            (false, &rule.read, &rule.read_parts, &rule.also_reads),
            (true, &rule.write, &rule.write_parts, &rule.also_writes),
        ] {
            for (name, facts) in others {
                self.others.entry((name, writes)).or_default().overlay(facts);
            }
            for &position in positions {
                let parts = self.parts.entry((position, writes)).or_insert_with(|| vec![UseFacts::default()]);
                if let Some(facts) = whole {
                    parts.iter_mut().for_each(|part| part.overlay(facts));
                }
                if let Some(split) = split {
                    *parts = vec![parts.first().cloned().unwrap_or_default(); split.len()];
                    parts.iter_mut().zip(split).for_each(|(part, facts)| part.overlay(facts));
                }
            }
        }
    }

    /// Builds the form's effects. The error names something that the rules need and the form lacks.
    pub fn finish(
        &self,
        isa: &Isa,
        instruction: &Instruction,
        encoding: &Encoding,
        operands: &[&Operand],
    ) -> Result<Effects, String> {
        let scope = Scope { isa, encoding, operands, variables: &self.variables, expansions: Cell::new(0) };
        let mut effects = Effects::from_flags(instruction);
        effects.flow = self.flow.unwrap_or(effects.flow);
        for (position, operand) in operands.iter().enumerate() {
            effects.uses.extend(self.uses(position, operand, &scope)?);
        }
        for (&(name, writes), facts) in &self.others {
            let one = refined(Use { operand: name.to_owned(), writes, ..Use::default() }, facts, &scope)?;
            effects.uses.extend((one.when != NEVER).then_some(one));
        }
        for (name, facts) in &self.memory {
            effects.memory.extend(self.access(name, facts, &scope)?);
        }
        for (name, facts) in &self.raises {
            let when = scope.unless_usual(&facts.when, 1)?;
            if when != NEVER {
                effects.raises.push(Raise {
                    when,
                    counter: self.counter(name)?,
                    in_order: facts.in_order.unwrap_or(false),
                    guards_sources: facts.guards_sources.unwrap_or(false),
                });
            }
        }
        for (name, facts) in &self.waits {
            let count = scope.unless_usual(&facts.count, 0)?.unwrap_or(Number(0));
            let wait =
                Wait { when: scope.unless_usual(&facts.when, 1)?, counter: self.counter(name)?, count };
            // Two names can stand for one counter.
            if wait.when != NEVER && !effects.waits.contains(&wait) {
                effects.waits.push(wait);
            }
        }
        for (&property, amount) in &self.properties {
            let when = Some(scope.formula(amount)?).filter(|when| *when != Number(1));
            effects.properties.extend((when != NEVER).then_some(HeldProperty { when, property }));
        }
        Ok(effects)
    }

    /// The uses of an operand. The list is empty if they are just the whole reads and writes that its
    /// `access` implies.
    fn uses(&self, position: usize, operand: &Operand, scope: &Scope<'_>) -> Result<Vec<Use>, String> {
        let (plain, mut uses) = (Use::plain(operand), Vec::new());
        for one in &plain {
            match self.parts.get(&(position, one.writes)) {
                None => uses.push(one.clone()),
                Some(parts) => {
                    for facts in parts {
                        uses.push(refined(one.clone(), facts, scope)?);
                    }
                }
            }
        }
        uses.retain(|one| one.when != NEVER && one.count != NEVER);
        Ok(match uses {
            _ if uses == plain => Vec::new(),
            // An operand that is not listed counts as used whole, so list a use that never happens.
            _ if uses.is_empty() => {
                vec![Use { operand: operand.name.clone(), when: NEVER, ..Use::default() }]
            }
            _ => uses,
        })
    }

    fn access(
        &self,
        name: &str,
        own: &AccessFacts,
        scope: &Scope<'_>,
    ) -> Result<Option<MemoryAccess>, String> {
        let relative = |like: &String| {
            self.memory.get(like.as_str()).cloned().ok_or_else(|| format!("there is no access {like}"))
        };
        let mut facts = own.like.as_ref().map(relative).transpose()?.unwrap_or_default();
        facts.overlay(own);
        let when = scope.unless_usual(&facts.when, 1)?;
        if when == NEVER {
            return Ok(None);
        }
        let lacking = |key: &str| format!("no rule gives the `{key}` of memory.{name}");
        let signed_bits = match scope.unless_usual(&facts.signed_bits, 0)? {
            None => 0,
            Some(Number(bits)) => bits,
            Some(_) => return Err(format!("the `signed_bits` of memory.{name} are not a constant")),
        };
        Ok(Some(MemoryAccess {
            when,
            space: facts.space.ok_or_else(|| lacking("space"))?,
            access: facts.access.ok_or_else(|| lacking("access"))?,
            bytes: scope.formula(facts.bytes.as_ref().ok_or_else(|| lacking("bytes"))?)?,
            offset: scope.unless_usual(&facts.offset, 0)?.unwrap_or(Number(0)),
            signed_bits,
        }))
    }

    fn counter(&self, name: &str) -> Result<Counter, String> {
        let own = || Counter::ALL.iter().copied().find(|counter| counter.name() == name);
        self.counters.get(name).copied().or_else(own).ok_or_else(|| format!("there is no counter {name}"))
    }
}

fn refined(plain: Use, facts: &UseFacts, scope: &Scope<'_>) -> Result<Use, String> {
    let when = if facts.when.is_some() { scope.unless_usual(&facts.when, 1)? } else { plain.when };
    Ok(Use {
        when,
        kind: facts.kind.clone(),
        role: facts.role.filter(|&role| role != Role::Data),
        field: facts.field.clone(),
        first: scope.unless_usual(&facts.first, 0)?,
        count: facts.count.as_ref().map(|count| scope.formula(count)).transpose()?,
        bytes: scope.unless_usual(&facts.bytes, ALL_BYTES)?,
        conditional: scope.unless_usual(&facts.conditional, 0)?,
        crosses_lanes: facts.crosses_lanes.unwrap_or(false),
        indexed: facts.indexed.unwrap_or(false),
        ..plain
    })
}
