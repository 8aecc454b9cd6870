//! Turns grammars that were loaded at run time into the tables that are otherwise generated.

use std::collections::HashMap;

use isakit_grammar::spirv::{self as model, Enumeration, IdRole, Isa, KindDetail, Literal, Quantifier};
use isakit_isa::spirv::rows::{self, Import, NameIndex};
use isakit_isa::spirv::text::Role;
use isakit_isa::spirv::{Category, InstructionSet, Operand, OperandKind, SET, SpirvVersion, Tables};

/// The deepest nesting of operand kinds that take other kinds as parameters.
const MAX_NESTING: usize = 16;

/// Why grammars cannot be used to read modules.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}: {cause}")]
#[non_exhaustive]
pub struct TablesError {
    /// The file of the grammar.
    pub file: String,
    /// What is wrong with it.
    pub cause: String,
}

/// Combines the built-in tables with a vendor's grammars. At most one may be a core grammar, which replaces
/// the built-in core. The others are extended sets, each with an optional import string. This needs the
/// feature `grammar`.
///
/// The tables are never freed, so load them once. They hold only what is needed to read and write modules, so
/// they report every instruction and enumerant as available.
pub fn load_tables(grammars: &[(&Isa, Option<&str>)]) -> Result<Tables, TablesError> {
    let mut tables = Tables::default();
    for (index, (isa, core)) in grammars.iter().filter_map(|&(isa, _)| Some((isa, isa.core()?))).enumerate() {
        if index > 0 {
            return Err(fault(isa, "only one core grammar can be given".to_owned()));
        }
        let version = SpirvVersion::new(core.version.major, core.version.minor);
        tables = tables.with_core(Builder::new(isa, tables).set(None)?, version);
    }
    let extended = grammars.iter().filter(|(isa, _)| isa.core().is_none());
    let sets = extended.map(|&(isa, import)| Builder::new(isa, tables).set(import));
    Ok(tables.with_sets(sets.collect::<Result<Vec<_>, _>>()?.leak()))
}

fn fault(isa: &Isa, cause: String) -> TablesError {
    TablesError { file: isa.provenance.source.clone(), cause }
}

fn text(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn texts(all: &[String]) -> &'static [&'static str] {
    Vec::from_iter(all.iter().map(|one| text(one))).leak()
}

fn name_index(enumeration: &Enumeration<'_>) -> &'static [NameIndex] {
    Vec::from_iter(enumeration.by_name().iter().map(|member| (member.row as u16, member.alias as u16))).leak()
}

struct Builder<'a> {
    isa: &'a Isa,
    core: &'static InstructionSet,
    kinds: HashMap<&'a str, &'static OperandKind>,
    nesting: usize,
}

impl<'a> Builder<'a> {
    fn new(isa: &'a Isa, tables: Tables) -> Self {
        Self { isa, core: tables.core(), kinds: HashMap::new(), nesting: 0 }
    }

    fn set(mut self, import: Option<&str>) -> Result<&'static InstructionSet, TablesError> {
        let isa = self.isa;
        let kinds =
            isa.operand_kinds.iter().map(|kind| self.kind(&kind.name)).collect::<Result<Vec<_>, _>>()?;
        let mut instructions = Vec::new();
        for one in &isa.instructions {
            let (name, aliases, class) = (text(&one.name), texts(&one.aliases), text(&one.group));
            let operands = self.operands(&one.detail.operands)?;
            let row = rows::instruction(one.detail.opcode, name, aliases, class, operands, rows::ALWAYS);
            let roles =
                [Role::IntegerType, Role::FloatType, Role::Import, Role::Switch, Role::ConstantOperation];
            let role =
                isa.role(one).and_then(|name| roles.into_iter().find(|role| format!("{role:?}") == name));
            instructions.push(row.acting_as(role.unwrap_or(Role::None)));
        }
        let revision = isa.core().map(|core| core.revision).or(isa.extended().map(|set| set.revision));
        let (name, by_name) = (text(&isa.name), name_index(&isa.opcodes()));
        let mut set = rows::set(name, revision.unwrap_or(0), instructions.leak(), &[], by_name, kinds.leak());
        if let Some(extended) = isa.extended() {
            let import = match (import, &extended.import) {
                (Some(given), _) => Import::Exact(text(given)),
                (None, Some(known)) if known.is_prefix() => Import::Prefix(text(known.text())),
                (None, Some(known)) => Import::Exact(text(known.text())),
                (None, None) => Import::None,
            };
            set = set.extended(extended.version, import, extended.numbered);
        }
        Ok(Box::leak(Box::new(set)))
    }

    fn operands(&mut self, operands: &'a [model::Operand]) -> Result<&'static [Operand], TablesError> {
        let row = |operand: &'a model::Operand| {
            let row = match operand.detail.quantifier {
                Quantifier::Optional => rows::optional,
                Quantifier::Repeated => rows::repeated,
                _ => rows::one,
            };
            Ok(row(self.kind(&operand.kind)?, text(&operand.name)))
        };
        Ok(operands.iter().map(row).collect::<Result<Vec<_>, _>>()?.leak())
    }

    /// The grammar's own kind of this name, or else the core's.
    fn kind(&mut self, name: &'a str) -> Result<&'static OperandKind, TablesError> {
        if let Some(known) = self.kinds.get(name) {
            return Ok(known);
        }
        let Some(kind) = self.isa.operand_kind(name) else {
            // A set can be newer than the core that it is given with.
            let mut inherited = self.core.operand_kinds().iter().chain(SET.operand_kinds()).copied();
            let missing = || fault(self.isa, format!("the operand kind {name} is not defined"));
            return inherited.find(|kind| kind.name() == name).ok_or_else(missing);
        };
        if self.nesting == MAX_NESTING {
            let cause =
                format!("the operand kind {name} is its own parameter, or is nested over {MAX_NESTING} deep");
            return Err(fault(self.isa, cause));
        }
        self.nesting += 1;
        let category = self.category(kind)?;
        let mut enumerants = Vec::new();
        for one in kind.enumerants().unwrap_or_default() {
            let parameters = self.operands(&one.detail.parameters)?;
            enumerants.push(rows::enumerant(
                one.value,
                text(&one.name),
                texts(&one.aliases),
                parameters,
                rows::ALWAYS,
            ));
        }
        self.nesting -= 1;
        let by_name = kind.enumeration().map_or(&[][..], |enumeration| name_index(&enumeration));
        let row = Box::leak(Box::new(rows::kind(text(name), category, enumerants.leak(), by_name)));
        self.kinds.insert(name, row);
        Ok(row)
    }

    fn category(&mut self, kind: &'a model::OperandKind) -> Result<Category, TablesError> {
        Ok(match &kind.detail {
            KindDetail::Id { role: IdRole::ResultType } => Category::ResultType,
            KindDetail::Id { role: IdRole::Result } => Category::Result,
            KindDetail::Id { .. } => Category::Reference,
            KindDetail::Literal { literal: Literal::Integer } => Category::Integer,
            KindDetail::Literal { literal: Literal::Float } => Category::Float,
            KindDetail::Literal { literal: Literal::String } => Category::String,
            KindDetail::Literal { literal: Literal::Typed } => Category::Typed,
            KindDetail::Literal { literal: Literal::ExtendedInstruction } => Category::ExtendedInstruction,
            KindDetail::Literal { literal: Literal::Opcode } => Category::Opcode,
            KindDetail::Value { .. } => Category::Value,
            KindDetail::Mask { .. } => Category::Mask,
            KindDetail::Composite { bases } => {
                let parts = bases.iter().map(|base| Ok(rows::one(self.kind(base)?, "")));
                Category::Composite(parts.collect::<Result<Vec<_>, _>>()?.leak())
            }
            _ => return Err(fault(self.isa, format!("the operand kind {} is not supported", kind.name))),
        })
    }
}
