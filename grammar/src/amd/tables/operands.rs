//! Where each operand's value comes from, and which operands can select a literal.

use super::pool::{NONE, row};
use super::{Cell, Lowered, Lowering, sources};
use crate::amd::{Encoding, Form, Formula, Half, Isa, Literal, Operand};

/// The values in the column `half` for "no half" and for "the top bit of the register number". Any other
/// value is a bit of `OP_SEL`.
const NO_HALF: u32 = 255;
const TOP_BIT: u32 = 254;

fn is_literal(operand: &Operand) -> bool {
    operand.detail.field.as_deref() == Some(Literal::FIELD)
}

/// The length of the literal that a form always has.
pub(crate) fn literal_dwords(form: &Form) -> u32 {
    let literals = form.operands.iter().filter(|operand| is_literal(operand));
    literals.map(|operand| operand.detail.bits.div_ceil(32).max(1)).max().unwrap_or(0)
}

/// Tells which fields of a form can select a literal, for backends that need no tables.
pub(crate) struct Selectors<'a>(Lowering<'a>);

impl<'a> Selectors<'a> {
    pub fn new(isa: &'a Isa) -> Self {
        Self(Lowering::new(isa))
    }

    pub fn of<'e>(&self, form: &Form, encoding: &'e Encoding) -> Vec<(&'e str, &'e Literal)> {
        self.0.selecting_fields(form, encoding)
    }
}

impl Lowering<'_> {
    pub(super) fn operand(&mut self, operand: &Operand, encoding: &Encoding) -> Lowered<usize> {
        let detail = &operand.detail;
        let mut kinds = self.isa.operand_kinds.iter().enumerate();
        let (position, kind) = kinds
            .find(|(_, kind)| kind.name == operand.kind)
            .ok_or_else(|| format!("there is no operand kind {}", operand.kind))?;
        let field = detail.field.as_ref().and_then(|name| encoding.field(name));
        let (class, bias, value) = match field {
            _ if is_literal(operand) => ("Literal", 0, Formula::Number(0)),
            None if detail.value.is_none() => ("Code", 0, Formula::Number(self.codes.fixed(kind))),
            _ => {
                let held = field.map_or(Formula::Number(0), |field| Formula::Field(field.name.clone()));
                match self.codes.accepted(kind) {
                    0 => ("Immediate", 0, held),
                    _ => ("Code", sources::bias(kind, field.map_or(32, |field| field.width())), held),
                }
            }
        };
        let written = match &detail.written_if {
            Some(formula) if detail.access.writes() => formula.clone(),
            _ => Formula::Number(detail.access.writes().into()),
        };
        let row = row![
            &*operand.name,
            position,
            self.names.index_of(row![&*detail.format]),
            Cell::Member("Class", class.to_owned()),
            field.map_or(NONE, |field| self.field(&field.name, &field.pieces)),
            bias,
            match detail.half {
                None => NO_HALF,
                Some(Half::TopBit) => TOP_BIT,
                Some(Half::OpSel(bit)) => bit.into(),
            },
            detail.access.reads(),
            self.formula(detail.value.as_ref().unwrap_or(&value), encoding),
            self.formula(detail.actual_bits.as_ref().unwrap_or(&Formula::Number(detail.bits)), encoding),
            self.formula(&written, encoding),
        ];
        Ok(self.operands.index_of(row))
    }

    /// The fields that can select a literal. A field can only do so if the form has a source operand in it.
    pub(super) fn selecting_fields<'e>(
        &self,
        form: &Form,
        encoding: &'e Encoding,
    ) -> Vec<(&'e str, &'e Literal)> {
        let has_source = |field: &&String| {
            let operand = form.operands.iter().find(|operand| operand.detail.field.as_ref() == Some(field));
            let kind = operand.and_then(|operand| self.isa.operand_kind(&operand.kind));
            kind.is_some_and(|kind| self.codes.accepted(kind) != 0)
        };
        let fields = |literal: &'e Literal| {
            literal.fields.iter().filter(has_source).map(move |field| (field.as_str(), literal))
        };
        encoding.literals.iter().flat_map(fields).collect()
    }

    pub(super) fn selectors_of(&mut self, form: &Form, encoding: &Encoding) -> Cell {
        let fields = self.selecting_fields(form, encoding).into_iter();
        let rows = fields.map(|(field, literal)| {
            row![self.field_of(encoding, field), literal.selector, literal.bits / 32]
        });
        let rows = rows.collect();
        self.selectors.span_of(rows)
    }
}
