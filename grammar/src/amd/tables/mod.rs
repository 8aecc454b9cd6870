//! An architecture as flat tables that index one another, for backends that emit a decoder.
//!
//! The Rust and C runtimes declare the same row types, with the columns in the order used here.
//! This is not part of the stable API.

mod dispatch;
mod effects;
mod fields;
mod operands;
mod pool;
mod render;
mod shortcuts;
mod sources;
mod syntax;

use std::collections::HashMap;

pub(crate) use operands::{Selectors, literal_dwords};
use pool::{Cell, NONE, Table, row};
pub use render::{Language, Rendered};
use shortcuts::NO_SHORTCUT;
use sources::Sources;

use super::{Encoding, Flag, Instruction, Isa, OperandKind, Processor, Slot, Test};
use crate::{Enumerant, Error, ErrorKind, Place, sort};

/// The cause of a failure to lower.
type Lowered<T> = Result<T, String>;

/// Every table of a validated architecture, in the order in which the runtimes list them.
fn lower(isa: &Isa) -> Result<Vec<Table>, Error> {
    Lowering::new(isa).run().map_err(|cause| {
        let place = Place::Item(format!("architecture {}", isa.name));
        Error::new(ErrorKind::Unsupported, &isa.provenance.source, cause).at(place)
    })
}

macro_rules! lowering {
    ($($name:ident: $table:ident($($argument:literal),*),)*) => {
        struct Lowering<'a> {
            isa: &'a Isa,
            codes: Sources,
            /// The shortcut of each form that comes first in some slot.
            shortcut_of: HashMap<usize, usize>,
            /// For each form, the distance to the next form to try, modulo 2^16, or 0 if there is none.
            steps: Vec<u16>,
            $($name: Table,)*
        }

        impl<'a> Lowering<'a> {
            fn new(isa: &'a Isa) -> Self {
                Self { isa, codes: Sources::new(isa), shortcut_of: HashMap::new(), steps: Vec::new(), $($name: Table::$table(stringify!($name), $($argument),*),)* }
            }

            fn into_tables(self) -> Vec<Table> {
                vec![$(self.$name),*]
            }
        }
    };
}

lowering! {
    processors: new("Processor", "The GPUs: name, EF_AMDGPU_MACH, features added, features lacked, forms lacked."),
    features: new("Name", "The traits in which architectures differ."),
    opcodes: new("Opcode", "The instructions: mnemonic, forms, group, flags."),
    aliases: new("Enumerant", "Other mnemonics: name, instruction."),
    by_name: of_numbers("The instructions, then the aliases, in the order of their names."),
    forms: new("Form", "The ways to encode them: instruction, encoding, opcode, shape."),
    shapes: new("Shape", "What forms share: operands, explicit count, slot, literal dwords, selectors, shortcut, step to the next form."),
    operands: new("Operand", "Name, kind, format, class, field, bias, half, is read; formulas for value, bits, is written."),
    selectors: new("Selector", "The values that bring a literal: field, value, dwords."),
    formulas: new("Formula", "Operator, number, arguments."),
    encodings: new("Encoding", "Name, dwords, fields, views, identifier, condition, opcode fields."),
    tests: new("Test", "Field, whether it must be one of the values or none, values."),
    values: new("Number", "The values that tests compare with."),
    fields: new("Field", "Name, width, pieces, bits to flip."),
    pieces: new("Piece", "Dword, shift, position in the value, mask."),
    kinds: new("Kind", "The operand kinds: name, classes accepted, enumerants, sub-fields."),
    sub_fields: new("SubField", "The parts of structured immediates: field, enumerants."),
    enumerants: new("Enumerant", "Name, value."),
    sources: new("Source", "What operand codes mean: first code, count, meaning, name, first number."),
    names: new("Name", "The names of groups, data formats and the features of processors."),
    links: of_numbers("Runs of indices into other tables."),
    roots: of_numbers("The key for each value of the top nine bits."),
    partner_keys: of_numbers("For each encoding, the key to the second half of a dual issue."),
    keys: new("Key", "Runs of bits in the first dword: shift, mask, first slot."),
    slots: of_numbers("For each value of a key, the first form to try."),
    shortcuts: new("Shortcut", "Masks for excluded values and for the literal; shift, dwords."),
    form_effects: of_numbers("For each form, its effects."),
    effects: new("Effects", "Uses, behavior."),
    behaviors: new("Behavior", "Class, flow, accesses, raises, waits, properties."),
    uses: new("Use", "Operand, is write, role, crosses lanes, is indexed; formulas for bytes, is conditional, first, count."),
    accesses: new("MemoryAccess", "Formula for whether it happens; space, access; formulas for bytes, offset; signed bits."),
    raises: new("Raise", "Formula for whether it happens; counter, in order, guards sources."),
    waits: new("Wait", "Formula for whether it happens; counter; formula for the count."),
    properties: new("HeldProperty", "Formula for whether it holds; property."),
}

impl Lowering<'_> {
    fn run(mut self) -> Lowered<Vec<Table>> {
        let isa = self.isa;
        isa.set.processors.iter().for_each(|processor| self.add_processor(processor));
        self.features.rows = isa.set.features.iter().map(|name| row![&**name]).collect();
        isa.set.encodings.iter().for_each(|encoding| self.add_encoding(encoding));
        isa.operand_kinds.iter().for_each(|kind| self.add_kind(kind));
        self.add_dispatch()?;
        isa.instructions.iter().try_for_each(|instruction| self.add_instruction(instruction))?;
        self.add_name_index();
        self.sources.rows = self.codes.rows();
        let tables = self.into_tables();
        match tables.iter().find(|table| table.rows.len() >= NONE) {
            Some(table) => Err(format!("its {} need more than {NONE} rows", table.name)),
            None => Ok(tables),
        }
    }

    fn add_processor(&mut self, processor: &Processor) {
        let [added, lacked] = [&processor.features, &processor.without]
            .map(|features| self.names.span_of(features.iter().map(|name| row![&**name]).collect()));
        let forms = self.isa.instructions.iter().flat_map(|each| &each.detail.forms).enumerate();
        let forms = forms.filter(|(_, form)| !self.isa.set.has_form(processor, form)).map(|(index, _)| index);
        let (elf_mach, forms) = (Cell::Bits(processor.elf_mach.into()), self.links.span_of_numbers(forms));
        self.processors.rows.push(row![&*processor.name, elf_mach, added, lacked, forms]);
    }

    fn add_encoding(&mut self, encoding: &Encoding) {
        let [fields, views] = [&encoding.fields, &encoding.views].map(|list| {
            let indices: Vec<_> = list.iter().map(|field| self.field(&field.name, &field.pieces)).collect();
            self.links.span_of_numbers(indices)
        });
        let identifier = encoding.identifier.iter();
        let identifier =
            identifier.map(|(field, &value)| self.test(encoding, field, &Test::OneOf(vec![value])));
        let identifier = identifier.collect();
        let condition =
            encoding.condition.iter().map(|each| self.test(encoding, &each.field, &each.test)).collect();
        let opcodes: Vec<_> =
            encoding.opcode_fields.iter().map(|name| self.field_of(encoding, name)).collect();
        self.encodings.rows.push(row![
            &*encoding.name,
            encoding.bits / 32,
            fields,
            views,
            self.tests.span_of(identifier),
            self.tests.span_of(condition),
            self.links.span_of_numbers(opcodes),
        ]);
    }

    fn test(&mut self, encoding: &Encoding, field: &str, test: &Test) -> Vec<Cell> {
        let (Test::OneOf(values) | Test::NoneOf(values)) = test;
        let values = self.values.span_of(values.iter().map(|&value| row![value]).collect());
        row![self.field_of(encoding, field), matches!(test, Test::OneOf(_)), values]
    }

    fn add_kind(&mut self, kind: &OperandKind) {
        let sub_fields = kind.detail.fields.iter();
        let sub_fields = sub_fields
            .map(|each| row![self.field(&each.name, &each.pieces), self.enumerant_span(&each.enumerants)])
            .collect();
        let (accepted, enumerants) =
            (self.codes.accepted(kind), self.enumerant_span(&kind.detail.enumerants));
        self.kinds.rows.push(row![
            &*kind.name,
            Cell::Bits(accepted),
            enumerants,
            self.sub_fields.span_of(sub_fields)
        ]);
    }

    fn enumerant_span(&mut self, enumerants: &[Enumerant]) -> Cell {
        self.enumerants.span_of(enumerants.iter().map(|each| row![&*each.name, each.value]).collect())
    }

    fn add_instruction(&mut self, instruction: &Instruction) -> Lowered<()> {
        let (index, detail) = (self.opcodes.rows.len(), &instruction.detail);
        let flag = |flag: &Flag| match flag {
            Flag::Branch => 1,
            Flag::ConditionalBranch => 2,
            Flag::IndirectBranch => 4,
            Flag::ProgramTerminator => 8,
            Flag::ImmediatelyExecuted => 16,
        };
        self.opcodes.rows.push(row![
            &*instruction.name.to_lowercase(),
            Cell::Span(self.forms.rows.len(), detail.forms.len()),
            self.names.index_of(row![&*instruction.group]),
            detail.flags.iter().fold(0u32, |all, one| all | flag(one)),
        ]);
        self.aliases.rows.extend(instruction.aliases.iter().map(|alias| row![&*alias.to_lowercase(), index]));
        for form in &detail.forms {
            let (position, encoding) = self.encoding(&form.encoding)?;
            let (explicit, implicit) = (form.operands.iter(), detail.implicit.iter());
            let operands = explicit.chain(implicit).map(|operand| self.operand(operand, encoding));
            let operands = operands.collect::<Lowered<Vec<_>>>()?;
            let selectors = self.selectors_of(form, encoding);
            let shape = self.shapes.index_of(row![
                self.links.span_of_numbers(operands),
                form.operands.len(),
                usize::from(form.slot == Some(Slot::Y)),
                operands::literal_dwords(form),
                selectors,
                self.shortcut_of.get(&self.forms.rows.len()).copied().unwrap_or(NO_SHORTCUT),
                usize::from(self.steps[self.forms.rows.len()]),
            ]);
            self.forms.rows.push(row![index, position, form.opcode, shape]);
            self.add_effects(instruction, form, encoding)?;
        }
        Ok(())
    }

    fn add_name_index(&mut self) {
        let instructions = self.isa.instructions.iter();
        let aliases = instructions.clone().flat_map(|instruction| &instruction.aliases);
        let names = instructions.map(|instruction| &instruction.name).chain(aliases);
        let mut names: Vec<_> = names.map(|name| name.to_lowercase()).zip(0usize..).collect();
        sort::by(&mut names, Ord::cmp);
        names.dedup_by(|later, earlier| later.0 == earlier.0);
        self.by_name.rows = names.into_iter().map(|(_, index)| row![index]).collect();
    }
}

impl<'a> Lowering<'a> {
    fn encoding(&self, name: &str) -> Lowered<(usize, &'a Encoding)> {
        let mut all = self.isa.set.encodings.iter().enumerate();
        all.find(|(_, encoding)| encoding.name == name).ok_or_else(|| format!("there is no encoding {name}"))
    }
}
