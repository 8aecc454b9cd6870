//! Tables and enums as source code, in the spelling of a backend's language.

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use serde::Serialize;

use super::pool::{Cell, NONE, Table};
use crate::amd::Isa;
use crate::{Error, Provenance};

const NUMBERS_A_LINE: usize = 24;

/// How to write the constructs that differ between Rust and C.
#[derive(Debug)]
pub struct Language {
    /// Writes a string literal.
    pub string: fn(&str) -> String,
    /// Makes one value from two comma-separated numbers.
    pub pair: fn(&str) -> String,
    /// Writes a row, given its type and its comma-separated cells.
    pub row: fn(&str, &str) -> String,
    /// Writes a member of an enum, given the names of the enum and the member.
    pub member: fn(&str, &str) -> String,
    /// The spelling of "no row" in a list of numbers.
    pub none: &'static str,
    /// What precedes each line of an enum.
    pub indent: &'static str,
    /// A name, made safe as an identifier.
    pub identifier: fn(&str) -> String,
    /// A description, made safe as one line of a doc comment.
    pub documentation: fn(&str) -> String,
}

/// An architecture in pieces of source code, as the variables of a template.
#[derive(Debug, Serialize)]
pub struct Rendered<'a> {
    name: &'a str,
    /// The name as an identifier.
    namespace: String,
    title: &'a str,
    provenance: &'a Provenance,
    wave_sizes: &'a [u32],
    /// The members of three enums.
    opcodes: String,
    encodings: String,
    kinds: String,
    /// Aliases for members of the enum of opcodes.
    aliases: Vec<(String, String)>,
    /// The tables of the decoder, those of the printer, and the extra ones that the parser needs.
    tables: Vec<Rows>,
    printer: Vec<Rows>,
    parser: Vec<Rows>,
    /// The tables of the effects, which index those of the decoder.
    effects: Vec<Rows>,
}

#[derive(Debug, Serialize)]
struct Rows {
    name: &'static str,
    row_type: &'static str,
    about: &'static str,
    count: usize,
    lines: String,
}

impl Language {
    /// The enums and the tables of a validated architecture.
    pub fn render<'a>(&self, isa: &'a Isa) -> Result<Rendered<'a>, Error> {
        let (tables, syntax) = (super::lower(isa)?, super::syntax::lower(isa)?);
        let (tables, effects) = tables.split_at(tables.len() - super::effects::TABLES);
        let rows = |tables: &[Table]| tables.iter().map(|table| self.rows(table)).collect();
        Ok(Rendered {
            name: &isa.name,
            namespace: (self.identifier)(&isa.name),
            title: &isa.set.title,
            provenance: &isa.provenance,
            wave_sizes: &isa.set.wave_sizes,
            opcodes: isa.instructions.iter().map(|it| self.member(&it.name, &it.description)).collect(),
            encodings: isa.set.encodings.iter().map(|it| self.member(&it.name, &it.description)).collect(),
            kinds: isa.operand_kinds.iter().map(|it| self.member(&it.name, &it.description)).collect(),
            aliases: self.aliases(isa),
            tables: rows(tables),
            effects: rows(effects),
            printer: rows(&syntax.printer),
            parser: rows(&syntax.parser),
        })
    }

    /// Each alias whose identifier is not already taken, with the member that it stands for.
    fn aliases(&self, isa: &Isa) -> Vec<(String, String)> {
        let member = |name: &String| (self.identifier)(&name.to_upper_camel_case());
        let mut taken: HashSet<_> = isa.instructions.iter().map(|it| member(&it.name)).collect();
        let pairs = isa
            .instructions
            .iter()
            .flat_map(|it| it.aliases.iter().map(|alias| (member(alias), member(&it.name))));
        pairs.filter(|(alias, _)| taken.insert(alias.clone())).collect()
    }

    fn member(&self, name: &str, description: &str) -> String {
        let (indent, name) = (self.indent, (self.identifier)(&name.to_upper_camel_case()));
        match (self.documentation)(description) {
            text if text.is_empty() => format!("{indent}{name},\n"),
            text => format!("{indent}/// {text}\n{indent}{name},\n"),
        }
    }

    /// Renders a table with one row on each line, or many on a line if the rows are plain numbers.
    fn rows(&self, table: &Table) -> Rows {
        let cell = |cell: &Cell| match cell {
            Cell::Number(NONE) if matches!(table.row_type, None | Some("Use")) => self.none.to_owned(),
            Cell::Number(number) => number.to_string(),
            Cell::Bits(bits) => format!("{bits:#x}"),
            Cell::Flag(flag) => flag.to_string(),
            Cell::Text(text) => (self.string)(text),
            Cell::Member(owner, name) => (self.member)(owner, name),
            Cell::Span(first, count) => (self.pair)(&format!("{first},{count}")),
        };
        let line = |rows: &[Vec<Cell>]| {
            let cells = rows.concat().iter().map(cell).collect::<Vec<_>>().join(",");
            table.row_type.map(|row_type| (self.row)(row_type, &cells)).unwrap_or(cells) + ",\n"
        };
        let lines = table.rows.chunks(if table.row_type.is_some() { 1 } else { NUMBERS_A_LINE }).map(line);
        Rows {
            name: table.name,
            row_type: table.row_type.unwrap_or("u16"),
            about: table.about,
            count: table.rows.len(),
            lines: lines.collect(),
        }
    }
}
