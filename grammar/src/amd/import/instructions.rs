//! Instructions: reads AMD's rows (`InstructionEncoding` elements), and merges them into forms.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::encodings::Layouts;
use super::{leaf, spelling};
use crate::amd::losses::Losses;
use crate::amd::{
    Access, DataFormat, Encoding, Flag, Form, Instruction, InstructionDetail, Literal, Operand,
    OperandDetail, OperandKind, Slot,
};
use crate::source::Source;
use crate::xml::Element;
use crate::{Error, ErrorKind, sort};

const FLAGS: [(&str, Flag); 5] = [
    ("IsBranch", Flag::Branch),
    ("IsConditionalBranch", Flag::ConditionalBranch),
    ("IsIndirectBranch", Flag::IndirectBranch),
    ("IsProgramTerminator", Flag::ProgramTerminator),
    ("IsImmediatelyExecuted", Flag::ImmediatelyExecuted),
];

/// An index into [`Table::names`].
type Name = usize;

#[derive(Debug)]
struct Row {
    offset: usize,
    encoding: Name,
    condition: Name,
    opcode: u32,
    operands: Vec<RowOperand>,
}

#[derive(Debug)]
struct RowOperand {
    offset: usize,
    order: i32,
    field: Option<Name>,
    format: Name,
    kind: Name,
    bits: u32,
    access: Access,
    implicit: bool,
}

/// The instructions as read. Their rows name things that come later in the file.
#[derive(Debug, Default)]
pub(super) struct Table {
    names: IndexSet<String>,
    instructions: Vec<(Instruction, Vec<Row>)>,
}

impl Table {
    /// Reads one instruction, and gives its name.
    pub fn read(&mut self, record: &Element<'_>) -> Result<String, Error> {
        let name = record.get("InstructionName")?.text().to_ascii_uppercase();
        let mut flags = Vec::new();
        for (tag, flag) in FLAGS {
            if let Some(element) = record.list("InstructionFlags", tag).next()
                && leaf::truth(element, element.text())?
            {
                flags.push(flag);
            }
        }
        let groups = || record.all("FunctionalGroup");
        let subgroups = groups()
            .flat_map(|group| group.all("Subgroup").chain(group.list("FunctionalSubgroups", "Subgroup")));
        let subgroups = subgroups.map(leaf::line).filter(|name| !name.is_empty()).collect();
        let aliases = record.list("AliasedInstructionNames", "InstructionName");
        let aliases = aliases.map(|alias| alias.text().to_ascii_uppercase()).filter(|alias| *alias != name);
        let instruction = Instruction {
            aliases: aliases.collect::<IndexSet<_>>().into_iter().collect(),
            name: name.clone(),
            description: leaf::description(record),
            group: groups().find_map(|group| group.find("Name")).map(leaf::line).unwrap_or_default(),
            detail: InstructionDetail { subgroups, flags, ..InstructionDetail::default() },
        };
        let rows = record.list("InstructionEncodings", "InstructionEncoding").map(|row| self.read_row(row));
        let rows = rows.collect::<Result<_, _>>()?;
        self.instructions.push((instruction, rows));
        Ok(name)
    }

    fn read_row(&mut self, row: &Element<'_>) -> Result<Row, Error> {
        let operands = row.list("Operands", "Operand").map(|operand| self.read_operand(operand));
        let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
        sort::by_key(&mut operands, |operand| operand.order);
        Ok(Row {
            offset: row.offset,
            encoding: self.intern(row.get("EncodingName")?.text()),
            condition: self.intern(row.find("EncodingCondition").map_or("default", Element::text)),
            opcode: leaf::number_of(row, "Opcode")?,
            operands,
        })
    }

    fn read_operand(&mut self, operand: &Element<'_>) -> Result<RowOperand, Error> {
        let (mut input, mut output, mut implicit, mut order) = (false, false, false, 0);
        for attribute in operand.attributes() {
            match attribute? {
                ("Input", text) => input = leaf::truth(operand, &text)?,
                ("Output", text) => output = leaf::truth(operand, &text)?,
                ("IsImplicit", text) => implicit = leaf::truth(operand, &text)?,
                ("Order", text) => order = leaf::order(operand, &text)?,
                _ => {}
            }
        }
        let field = operand.find("FieldName").map(Element::text).filter(|name| !name.is_empty());
        Ok(RowOperand {
            offset: operand.offset,
            order,
            field: field.map(|name| self.intern(name)),
            format: self.intern(spelling::format(operand.get("DataFormatName")?.text())),
            kind: self.intern(spelling::kind(operand.get("OperandType")?.text())),
            bits: leaf::number_of(operand, "OperandSize")?,
            access: Access::new(input, output),
            implicit,
        })
    }

    fn intern(&mut self, name: &str) -> Name {
        self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.to_owned()).0)
    }
}

/// The encodings, operand kinds and data formats that rows can refer to.
#[derive(Clone, Copy)]
pub(super) struct Frame<'r> {
    pub layouts: &'r Layouts,
    pub kinds: &'r [OperandKind],
    pub formats: &'r [DataFormat],
    pub unknown_formats: &'r HashMap<String, String>,
}

/// Turns rows into forms, once everything that they name has been read.
pub(super) struct Resolver<'r> {
    source: Source<'r>,
    frame: Frame<'r>,
    pub undeclared_conditions: Vec<(String, Error)>,
}

/// Where in the file a row is at fault, and why.
type RowFault = (usize, String);

impl<'r> Resolver<'r> {
    const MAX_UNDECLARED: usize = 100;

    pub fn new(source: Source<'r>, frame: Frame<'r>) -> Self {
        Self { source, frame, undeclared_conditions: Vec::new() }
    }

    pub fn resolve(&mut self, table: &Table, losses: &mut Losses) -> Vec<Instruction> {
        let Frame { kinds, formats, unknown_formats, .. } = self.frame;
        let names = Names {
            text: &table.names,
            is_kind: table.names.iter().map(|name| kinds.iter().any(|kind| kind.name == *name)).collect(),
            is_format: table
                .names
                .iter()
                .map(|name| formats.iter().any(|format| format.name == *name))
                .collect(),
            unknown_formats,
        };
        let mut instructions = Vec::new();
        for (instruction, rows) in &table.instructions {
            let (mut instruction, mut forms) = (instruction.clone(), Vec::new());
            let mut verdict =
                rows.iter().try_for_each(|row| self.add_row(&mut instruction, &mut forms, row, &names));
            if let Some(row) = rows.first().filter(|_| forms.is_empty()) {
                verdict = verdict.and(Err((row.offset, "every row places a literal".to_owned())));
            }
            sort::by_key(&mut forms, |(index, form)| (*index, form.slot, form.opcode));
            instruction.detail.forms = forms.into_iter().map(|(_, form)| form).collect();
            match verdict {
                Ok(()) => instructions.push(instruction),
                Err((offset, cause)) => losses.add(&instruction.name, cause, || self.source.line_of(offset)),
            }
        }
        instructions
    }

    fn error(&self, offset: usize, instruction: &Instruction, cause: impl std::fmt::Display) -> Error {
        self.source.error_at(
            ErrorKind::Inconsistent,
            offset,
            format!("instruction {}: {cause}", instruction.name),
        )
    }

    fn add_row(
        &mut self,
        instruction: &mut Instruction,
        forms: &mut Vec<(usize, Form)>,
        row: &Row,
        names: &Names<'_>,
    ) -> Result<(), RowFault> {
        let (amd_name, condition) = (&names.text[row.encoding], &names.text[row.condition]);
        let layouts = self.frame.layouts;
        let layout =
            layouts.get(amd_name).ok_or_else(|| (row.offset, format!("there is no encoding {amd_name}")))?;
        let encoding = &layouts.canonical[layout.index];
        let declared = layout.condition_names.is_empty() || layout.condition_names.contains(condition);
        let noted = &self.undeclared_conditions;
        if !declared && noted.len() < Self::MAX_UNDECLARED && noted.iter().all(|(name, _)| name != condition)
        {
            let warning =
                self.error(row.offset, instruction, format!("{amd_name} has no condition {condition}"));
            self.undeclared_conditions.push((condition.clone(), warning));
        }
        for operand in &row.operands {
            names
                .check(operand, encoding, layout.is_literal_form)
                .map_err(|cause| (operand.offset, cause))?;
        }

        // A row in a literal form only becomes a separate form if the instruction always has a literal
        // operand.
        let is_constant =
            |operand: &RowOperand| layout.is_literal_form && names.is_constant(operand, encoding);
        let places_literal =
            |operand| names.field(operand, encoding) == Some(Literal::FIELD) && !is_constant(operand);
        if layout.is_literal_form
            && (row.operands.iter().any(places_literal) || !row.operands.iter().any(is_constant))
        {
            return Ok(());
        }
        let in_half_y = |operand| names.field(operand, encoding).is_some_and(|field| field.contains('Y'));
        let slot = (encoding.opcode_fields.len() > 1)
            .then(|| if row.operands.iter().any(in_half_y) { Slot::Y } else { Slot::X });
        if forms
            .iter()
            .any(|(index, form)| (*index, form.slot, form.opcode) == (layout.index, slot, row.opcode))
        {
            return Ok(());
        }

        let mut form = Form { encoding: encoding.name.clone(), opcode: row.opcode, slot, ..Form::default() };
        for operand in &row.operands {
            let (kind, format) = (names.text[operand.kind].clone(), names.text[operand.format].clone());
            let field =
                if is_constant(operand) { Some(Literal::FIELD) } else { names.field(operand, encoding) };
            let mut detail = OperandDetail {
                format,
                bits: operand.bits,
                access: operand.access,
                ..OperandDetail::default()
            };
            if spelling::is_memory(&kind) {
                continue;
            } else if operand.implicit {
                instruction.detail.add_implicit(Operand {
                    name: spelling::implicit_operand(&kind),
                    kind,
                    detail,
                });
                continue;
            }
            let mut name = spelling::operand(field, &kind, &detail.format, operand.access);
            if form.operands.iter().any(|earlier| earlier.name == name) {
                name = format!("{name}_{}", form.operands.len());
            }
            detail.field = field.map(str::to_owned);
            form.operands.push(Operand { name, kind, detail });
        }
        forms.push((layout.index, form));
        Ok(())
    }
}

/// What each interned name refers to.
struct Names<'t> {
    text: &'t IndexSet<String>,
    is_kind: Vec<bool>,
    is_format: Vec<bool>,
    unknown_formats: &'t HashMap<String, String>,
}

impl Names<'_> {
    fn field(&self, operand: &RowOperand, encoding: &Encoding) -> Option<&str> {
        operand.field.map(|field| spelling::field(&encoding.name, &self.text[field]))
    }

    /// Whether the operand is a plain number with no field, or with the field `LITERAL`.
    fn is_constant(&self, operand: &RowOperand, encoding: &Encoding) -> bool {
        let is_number = self.text[operand.kind].starts_with("SIMM");
        is_number
            && !operand.implicit
            && self.field(operand, encoding).is_none_or(|field| field == Literal::FIELD)
    }

    fn check(&self, operand: &RowOperand, encoding: &Encoding, has_literal: bool) -> Result<(), String> {
        if !self.is_kind[operand.kind] && !spelling::is_memory(&self.text[operand.kind]) {
            return Err(format!("there is no operand type OPR_{}", self.text[operand.kind]));
        }
        if !self.is_format[operand.format] {
            let name = &self.text[operand.format];
            return Err(match self.unknown_formats.get(name) {
                Some(data_type) => format!("data format {name} has the unknown data type `{data_type}`"),
                None => format!("there is no data format {name}"),
            });
        }
        match self.field(operand, encoding) {
            Some(field) if encoding.field(field).is_none() && !(has_literal && field == Literal::FIELD) => {
                Err(format!("encoding {} has no field {field}", encoding.name))
            }
            _ => Ok(()),
        }
    }
}
