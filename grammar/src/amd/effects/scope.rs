//! Turns the formulas of rules into formulas over the fields of one form.

use std::cell::Cell;
use std::collections::HashMap;

use super::rule::Amount;
use crate::amd::Formula::Number;
use crate::amd::{Encoding, Formula, Isa, Operand, Operator, Piece, SubField};

/// Limits how often variables are expanded for one form, which stops a variable that refers to itself.
const MAX_EXPANSIONS: u32 = 200;

/// Resolves the names in a rule's formulas for one form.
pub(super) struct Scope<'a> {
    pub isa: &'a Isa,
    pub encoding: &'a Encoding,
    pub operands: &'a [&'a Operand],
    pub variables: &'a HashMap<&'a str, &'a Amount>,
    pub expansions: Cell<u32>,
}

impl Scope<'_> {
    pub fn formula(&self, amount: &Amount) -> Result<Formula, String> {
        self.resolve(&amount.0)
    }

    /// The amount as a formula, or `None` if it is left out or equals `usual`.
    pub fn unless_usual(&self, amount: &Option<Amount>, usual: u32) -> Result<Option<Formula>, String> {
        let formula = amount.as_ref().map(|amount| self.formula(amount)).transpose()?;
        Ok(formula.filter(|formula| *formula != Number(usual)))
    }

    fn resolve(&self, formula: &Formula) -> Result<Formula, String> {
        match formula {
            Formula::Field(name) => self.name(name),
            Formula::Apply(operator, arguments) => {
                let arguments = arguments.iter().map(|argument| self.resolve(argument));
                Ok(Formula::folded(*operator, arguments.collect::<Result<_, _>>()?))
            }
            other => Ok(other.clone()),
        }
    }

    fn name(&self, name: &str) -> Result<Formula, String> {
        if let Some(amount) = self.variables.get(name) {
            self.expansions.set(self.expansions.get() + 1);
            if self.expansions.get() > MAX_EXPANSIONS {
                return Err(format!("the variable {name} is defined by itself, or used too often"));
            }
            return self.formula(amount);
        }
        let found = match name.split_once('.') {
            None => self.encoding.field(name).map(|_| Formula::Field(name.to_owned())),
            Some(("names", value)) => Some(self.names(value)),
            Some((owner, member)) => match self.operands.iter().find(|operand| operand.name == owner) {
                Some(operand) => self.member(operand, member),
                None => self.encoding.field(owner).filter(|_| member == "bits").map(|it| Number(it.width())),
            },
        };
        found.ok_or_else(|| format!("there is no {name} in {}", self.encoding.name))
    }

    /// Resolves `operand.member`. The member is `bits`, `written`, or a part of a structured immediate, such
    /// as `VM` or its largest value `VM.most`.
    fn member(&self, operand: &Operand, member: &str) -> Option<Formula> {
        let detail = &operand.detail;
        let bits = || detail.actual_bits.clone().unwrap_or(Number(detail.bits));
        let part = |name: &str| {
            self.isa.operand_kind(&operand.kind)?.detail.fields.iter().find(|part| part.name == name)
        };
        match (member, member.strip_suffix(".most")) {
            ("bits", _) => Some(bits()),
            ("written", _) => Some(match &detail.written_if {
                Some(test) => test.clone(),
                None if detail.access.writes() => {
                    Formula::folded(Operator::NotEqual, vec![bits(), Number(0)])
                }
                None => Number(0),
            }),
            (_, Some(name)) => Some(Number(ones(part(name)?.pieces.iter().map(|piece| piece.count()).sum()))),
            (name, None) => extracted(&self.value(operand)?, part(name)?),
        }
    }

    fn value(&self, operand: &Operand) -> Option<Formula> {
        let field = self.encoding.field(operand.detail.field.as_ref()?)?;
        Some(operand.detail.value.clone().unwrap_or_else(|| Formula::Field(field.name.clone())))
    }

    /// Whether one of the operands is the value called `name`, such as `src_vccz`.
    fn names(&self, name: &str) -> Formula {
        let test = |operand: &&Operand| {
            let enumerants = &self.isa.operand_kind(&operand.kind)?.detail.enumerants;
            let code = enumerants.iter().find(|one| one.name == name)?.value;
            Some(Formula::folded(Operator::Equal, vec![self.value(operand)?, Number(code)]))
        };
        let tests = self.operands.iter().filter_map(test);
        tests.fold(Number(0), |any, test| Formula::folded(Operator::Or, vec![any, test]))
    }
}

fn ones(count: u32) -> u32 {
    u32::MAX.checked_shr(32u32.saturating_sub(count)).unwrap_or(0)
}

/// The value of `part` within `whole`.
fn extracted(whole: &Formula, part: &SubField) -> Option<Formula> {
    let apply = |operator, left, right| Formula::folded(operator, vec![left, right]);
    let (mut value, mut position) = (Number(0), 0);
    for &piece in &part.pieces {
        let Piece::Bits(offset, count) = piece else { return None };
        let shifted = apply(Operator::Divide, whole.clone(), Number(1u32.checked_shl(offset)?));
        let bits = apply(Operator::And, shifted, Number(ones(count)));
        value =
            apply(Operator::Add, value, apply(Operator::Multiply, bits, Number(1u32.checked_shl(position)?)));
        position += count;
    }
    Some(value)
}
