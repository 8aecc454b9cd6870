//! Lowers an operand that is a register or a constant, from what the grammar says of it.

use super::bits::Bits;
use super::lexer::{Kind, Token};
use super::parser::Variable;
use super::sources::class;
use super::tables::{CLASSES, NO_BIT, NONE, Operand, Tables, Type};
use crate::Error;
use crate::amd::{self, DataType, Encoding, Form, Formula, Half, Isa, Literal, OperandKind};

const FIRST_VECTOR: u32 = 256;
const ACCUMULATOR_OFFSET: u32 = 512;

const TYPES: [(&str, Type); 9] = [
    ("b32", Type::B32),
    ("i64", Type::I64),
    ("f64", Type::F64),
    ("i16", Type::I16),
    ("f16", Type::F16),
    ("bf16", Type::Bf16),
    ("pk_f16", Type::PackedF16),
    ("pk_bf16", Type::PackedBf16),
    ("doubled_f16", Type::DoubledF16),
];

/// Attributes that change flags: those that each sets, and those that it clears.
const FLAGS: [(&str, u8, u8); 7] = [
    ("unaligned", 0, Operand::EVEN),
    ("uncounted", 0, Operand::COUNTED),
    ("hides_low", 0, Operand::SHOWS_LOW),
    ("hides_halves", 0, Operand::SHOWS_LOW | Operand::SHOWS_HIGH),
    ("counted", Operand::COUNTED, 0),
    ("folds_signs", Operand::FOLDS_SIGNS, 0),
    ("no_folded_signs", 0, Operand::FOLDS_SIGNS),
];

/// Attributes that say which pair of the bits of `msbs()` extends the number of a vector register.
const MSBS: [(&str, u8); 4] = [("msb0", 0), ("msb1", 2), ("msb2", 4), ("msb3", 6)];

fn classes(names: &[&str]) -> u16 {
    names.iter().filter_map(|name| class(name)).sum()
}

/// The form whose operands are being lowered.
#[derive(Debug, Clone, Copy)]
pub(super) struct Context<'g> {
    pub isa: &'g Isa,
    pub encoding: &'g Encoding,
    pub form: &'g Form,
}

impl<'g> Context<'g> {
    pub fn bits(&self, variable: &Variable<'_>) -> Result<Bits, Error> {
        Bits::of(variable, self.encoding, self.form)
    }

    pub fn operand(&self, name: &str) -> Option<(u8, &'g amd::Operand)> {
        (0..=u8::MAX).zip(&self.form.operands).find(|(_, operand)| operand.name == name)
    }

    /// Whether `variable` is a register or a constant, and not a plain number.
    pub fn is_source(&self, variable: &Variable<'_>) -> bool {
        match self.operand(variable.name) {
            Some(_) if !variable.runs.is_empty() => false,
            Some((_, operand)) if operand.detail.field.as_deref() == Some(Literal::FIELD) => true,
            Some((_, operand)) => (self.isa.operand_kind(&operand.kind))
                .is_some_and(|kind| !kind.detail.ranges.is_empty() || !kind.detail.enumerants.is_empty()),
            None => !variable.attributes.is_empty(),
        }
    }

    /// The row of `variable`: an operand, or a field whose attributes describe it as one.
    pub fn lower(&self, variable: &Variable<'_>, flags: u8, tables: &mut Tables) -> Result<Operand, Error> {
        let mut row = Operand {
            bits: NONE,
            base: 0,
            accepts: 0,
            dwords: [1, 1],
            position: 0,
            reads_as: Type::B32,
            half: NO_BIT,
            negate: NO_BIT,
            absolute: NO_BIT,
            flags: flags | Operand::SHOWS_LOW | Operand::SHOWS_HIGH,
            literal_sizes: 1,
            msb: NO_BIT,
        };
        if let Some((position, operand)) = self.operand(variable.name) {
            self.describe(&mut row, operand, variable, tables)?;
            row.position = if row.dwords[0] == 0 { position } else { 0 };
        } else {
            row.bits = self.bits(variable)?.lower(tables);
        }
        for &attribute in &variable.attributes {
            apply(&mut row, attribute)?;
        }
        if row.bits != NONE {
            let bits = self.bits(variable)?;
            let only_vectors = row.accepts & !classes(&["vector", "accumulator"]) == 0;
            let base = if only_vectors && bits.offset(8).is_none() { FIRST_VECTOR } else { 0 };
            row.base = (base | bits.padding()) as u16;
            if row.flags & Operand::HALF_IN_NUMBER != 0 && row.half != NO_BIT {
                row.half = bits.offset(7).unwrap_or(NO_BIT);
            }
        }
        if row.accepts & classes(&["constant", "literal"]) == 0 {
            row.reads_as = Type::B32;
        }
        if row.accepts & classes(&["vector"]) == 0 {
            row.msb = NO_BIT;
        }
        if row.half == NO_BIT {
            row.flags &= !(Operand::HALF_IN_NUMBER | Operand::SHOWS_LOW | Operand::SHOWS_HIGH);
        }
        if row.accepts & classes(&["literal"]) == 0 {
            row.flags &= !Operand::FOLDS_SIGNS;
        }
        if row.dwords == [1, 1] || row.accepts & classes(&["vector", "accumulator"]) == 0 {
            row.flags &= !Operand::EVEN;
        }
        Ok(row)
    }

    fn describe(
        &self,
        row: &mut Operand,
        operand: &amd::Operand,
        variable: &Variable<'_>,
        tables: &mut Tables,
    ) -> Result<(), Error> {
        let (detail, kind) = (&operand.detail, self.isa.operand_kind(&operand.kind));
        let mut fixed = |name: &str| {
            let source = tables.source_named(name);
            let source =
                source.ok_or_else(|| variable.span.fault(format!("`sources` does not spell {name}")))?;
            (row.base, row.accepts) = (source.code, source.class);
            Ok::<(), Error>(())
        };
        match detail.field.as_deref() {
            None => {
                fixed(kind.and_then(|kind| kind.detail.enumerants.first()).map_or("", |value| &value.name))?
            }
            Some(Literal::FIELD) => fixed(if detail.bits > 32 { "src_literal64" } else { "src_literal" })?,
            Some(_) => {
                row.bits = self.bits(variable)?.lower(tables);
                row.accepts = kind.map_or(0, |kind| accepted(kind, tables));
            }
        }
        let dwords = |bits: u32| u8::try_from(bits.div_ceil(32)).unwrap_or(u8::MAX);
        row.dwords = [32, 64].map(|lanes| match &detail.actual_bits {
            Some(formula) => constant(formula, lanes).map_or(0, dwords),
            None => dwords(detail.bits).max(1),
        });
        row.reads_as = self.type_of(operand);
        if matches!(row.reads_as, Type::I64 | Type::F64) {
            row.literal_sizes = self.literal_sizes(operand);
        }
        if self.isa.set.data_format(&detail.format).is_some_and(|it| it.data_type == DataType::Float) {
            row.flags |= Operand::FOLDS_SIGNS;
        }
        if detail.access.reads() && row.accepts & !classes(&["vector", "accumulator"]) != 0 {
            row.flags |= Operand::COUNTED;
        }
        match detail.half {
            Some(Half::TopBit) => (row.half, row.flags) = (0, row.flags | Operand::HALF_IN_NUMBER),
            Some(Half::OpSel(bit)) => {
                let field = self.encoding.field(Half::FIELD).map(Bits::of_field);
                row.half = field.and_then(|field| field.offset(bit.into())).unwrap_or(NO_BIT);
            }
            None => {}
        }
        Ok(())
    }

    /// The sizes of the literals that a 64-bit operand can select. If the form always has a literal, only its
    /// size is allowed.
    fn literal_sizes(&self, operand: &amd::Operand) -> u8 {
        let is_literal = |other: &&amd::Operand| other.detail.field.as_deref() == Some(Literal::FIELD);
        if let Some(always) = self.form.operands.iter().find(is_literal) {
            return if always.detail.bits > 32 { 2 } else { 1 };
        }
        let selects = |literal: &&Literal| operand.detail.field.iter().any(|it| literal.fields.contains(it));
        self.encoding.literals.iter().filter(selects).fold(1, |all, literal| all | (literal.bits / 32) as u8)
    }

    fn type_of(&self, operand: &amd::Operand) -> Type {
        let name = &operand.detail.format;
        let Some(format) = self.isa.set.data_format(name) else { return Type::B32 };
        let is_float = format.data_type == DataType::Float;
        let is_packed = operand.detail.bits > 16;
        match (format.bits / format.components.max(1), is_float, name.ends_with("BF16")) {
            (64, true, _) => Type::F64,
            (64, false, _) => Type::I64,
            (16, _, true) if is_packed => Type::PackedBf16,
            (16, _, true) => Type::Bf16,
            (16, true, _) if is_packed => Type::PackedF16,
            (16, true, _) => Type::F16,
            (16, false, _) if !is_packed => Type::I16,
            _ => Type::B32,
        }
    }
}

/// The classes that have a value in `kind`. Where a scalar register is allowed, so are M0, EXEC, null and the
/// special sources.
fn accepted(kind: &OperandKind, tables: &Tables) -> u16 {
    let of_ranges = kind.detail.ranges.iter().map(|range| match range.prefix.as_str() {
        "v" => tables.class_of(FIRST_VECTOR),
        "acc" => tables.class_of(FIRST_VECTOR + ACCUMULATOR_OFFSET),
        _ => tables.class_of(range.value),
    });
    let of_values = kind.detail.enumerants.iter().map(|value| tables.class_of(value.value));
    let accepted = of_ranges.chain(of_values).fold(0, |all, class| all | class);
    if accepted & classes(&["scalar"]) == 0 {
        accepted
    } else {
        accepted | classes(&["m0", "exec", "special", "null"])
    }
}

/// The value of a formula that reads no field.
fn constant(formula: &Formula, lanes: u32) -> Option<u32> {
    match formula {
        Formula::Number(number) => Some(*number),
        Formula::WaveSize => Some(lanes),
        Formula::Field(_) => None,
        Formula::Apply(operator, arguments) => {
            let arguments = arguments.iter().map(|argument| constant(argument, lanes));
            Some(operator.apply(&arguments.collect::<Option<Vec<_>>>()?))
        }
    }
}

fn apply(row: &mut Operand, attribute: Token<'_>) -> Result<(), Error> {
    let name = attribute.text;
    if let Kind::Number(dwords @ 1..=32) = attribute.kind {
        (row.dwords, row.position) = ([dwords as u8; 2], 0);
    } else if let Some(class) = class(name) {
        row.accepts |= class;
    } else if let Some(class) = name.strip_prefix("no_").and_then(class) {
        row.accepts &= !class;
    } else if let Some(&(_, reads_as)) = TYPES.iter().find(|(known, _)| *known == name) {
        row.reads_as = reads_as;
    } else if let Some((_, set, cleared)) = FLAGS.iter().find(|(known, ..)| *known == name) {
        row.flags = row.flags & !cleared | set;
    } else if let Some(&(_, msb)) = MSBS.iter().find(|(known, _)| *known == name) {
        row.msb = msb;
    } else if name == "whole" {
        row.half = NO_BIT;
    } else {
        let known = CLASSES.into_iter().chain(TYPES.map(|row| row.0)).chain(FLAGS.map(|row| row.0));
        return Err(attribute.span.unknown(
            "attribute",
            name,
            known.chain(MSBS.map(|row| row.0)).chain(["whole"]),
        ));
    }
    Ok(())
}
