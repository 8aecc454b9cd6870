//! The effects of each form, with every use of a register spelled out.

use std::fmt::Debug;

use super::pool::{NONE, row};
use super::{Cell, Lowered, Lowering};
use crate::amd::{
    Access, Effects, Encoding, Form, Formula, Instruction, Operand, OperandDetail, Operator, Role, Use,
};

/// The number of tables for effects. They come last in the list of all tables.
pub(super) const TABLES: usize = 8;
const ALL_BYTES: u32 = 0b1111;

fn member(owner: &'static str, word: impl Debug) -> Cell {
    Cell::Member(owner, format!("{word:?}"))
}

impl Lowering<'_> {
    /// Adds the effects of a form. If it has none, it gets the class `Unknown` and the effects that its
    /// operands and flags imply.
    pub(super) fn add_effects(
        &mut self,
        instruction: &Instruction,
        form: &Form,
        encoding: &Encoding,
    ) -> Lowered<()> {
        let (known, guessed) = (self.isa.set.effects_of(form), Effects::from_flags(instruction));
        let effects = known.unwrap_or(&guessed);
        let operands: Vec<_> = form.operands.iter().chain(&instruction.detail.implicit).collect();
        let mut uses = Vec::new();
        for one in effects.all_uses(operands.iter().copied()) {
            uses.push(self.register_use(&one, &operands, encoding)?);
        }
        let (mut accesses, mut raises, mut waits, mut properties) = (vec![], vec![], vec![], vec![]);
        for it in &effects.memory {
            accesses.push(row![
                self.test_formula(&it.when, encoding),
                member("Space", it.space),
                member("Access", it.access),
                self.formula(&it.bytes, encoding),
                self.formula(&it.offset, encoding),
                it.signed_bits,
            ]);
        }
        for it in &effects.raises {
            let when = self.test_formula(&it.when, encoding);
            raises.push(row![when, member("Counter", it.counter), it.in_order, it.guards_sources]);
        }
        for it in &effects.waits {
            let when = self.test_formula(&it.when, encoding);
            waits.push(row![when, member("Counter", it.counter), self.formula(&it.count, encoding)]);
        }
        for it in &effects.properties {
            properties.push(row![self.test_formula(&it.when, encoding), member("Property", it.property)]);
        }
        let class = instruction.detail.class.filter(|_| known.is_some());
        // Forms differ far more often in their registers than in the rest, which they therefore share.
        let behavior = self.behaviors.index_of(row![
            Cell::Member(
                "InstructionClass",
                class.map_or("Unknown".to_owned(), |class| format!("{class:?}"))
            ),
            member("Flow", effects.flow),
            self.accesses.span_of(accesses),
            self.raises.span_of(raises),
            self.waits.span_of(waits),
            self.properties.span_of(properties),
        ]);
        let index = self.effects.index_of(row![self.links.span_of_numbers(uses), behavior]);
        self.form_effects.rows.push(row![index]);
        Ok(())
    }

    fn test_formula(&mut self, when: &Option<Formula>, encoding: &Encoding) -> usize {
        self.formula(when.as_ref().unwrap_or(&Formula::Number(1)), encoding)
    }

    fn register_use(&mut self, one: &Use, operands: &[&Operand], encoding: &Encoding) -> Lowered<usize> {
        let mut operand = match &one.kind {
            Some(kind) => self.unnamed_operand(&one.operand, kind),
            None => {
                let operand = operands.iter().find(|operand| operand.name == one.operand);
                Operand::clone(operand.ok_or_else(|| format!("there is no operand {}", one.operand))?)
            }
        };
        if one.field.is_some() {
            (operand.detail.field, operand.detail.value) = (one.field.clone(), None);
        }
        let bytes = one.bytes.clone().unwrap_or(Formula::Number(ALL_BYTES));
        let when = one.when.clone().unwrap_or(Formula::Number(1));
        let bytes = Formula::folded(Operator::If, vec![when, bytes, Formula::Number(0)]);
        let [conditional, first, count] = [&one.conditional, &one.first, &one.count]
            .map(|formula| formula.as_ref().map_or(NONE, |formula| self.formula(formula, encoding)));
        let row = row![
            self.operand(&operand, encoding)?,
            one.writes,
            member("Role", one.role.unwrap_or(Role::Data)),
            one.crosses_lanes,
            one.indexed,
            self.formula(&bytes, encoding),
            conditional,
            first,
            count,
        ];
        Ok(self.uses.index_of(row))
    }

    /// An operand that stands for the first value of `kind`.
    fn unnamed_operand(&self, name: &str, kind: &str) -> Operand {
        let is_file = self.isa.operand_kind(kind).is_some_and(|kind| !kind.detail.ranges.is_empty());
        let detail = OperandDetail {
            format: "B32".to_owned(),
            bits: 32,
            access: Access::ReadWrite,
            value: is_file.then_some(Formula::Number(0)),
            ..OperandDetail::default()
        };
        Operand { name: name.to_owned(), kind: kind.to_owned(), detail }
    }
}
