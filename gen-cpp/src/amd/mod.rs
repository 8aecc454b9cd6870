//! One self-contained C++17 header, and one of plain C enums, for each AMD architecture.

mod plain;

use heck::ToUpperCamelCase;
use isakit_grammar::amd::Isa;
use isakit_grammar::amd::tables::{self, Cell, Table};
use isakit_grammar::template::{Templates, c_string, comment};
use isakit_grammar::{Error, Grammar, OutputFile, Provenance};
use serde::Serialize;

use crate::names::identifier;

/// The code that reads the tables, which every header carries.
const RUNTIME: &[&str] = &[
    include_str!("../../templates/amd/rows.hpp"),
    include_str!("../../templates/amd/bits.hpp"),
    include_str!("../../templates/amd/instruction.hpp"),
    include_str!("../../templates/amd/syntax.hpp"),
    include_str!("../../templates/amd/print.hpp"),
];

pub(crate) fn generate(grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
    let templates = Templates::new([
        ("banner", include_str!("../../templates/banner.tera")),
        ("h", include_str!("../../templates/amd/architecture.h.tera")),
        ("hpp", include_str!("../../templates/amd/architecture.hpp.tera")),
    ])?;
    let mut files = Vec::new();
    for isa in grammars.iter().filter_map(Grammar::as_amd) {
        let path = |ending: &str| format!("isakit/{}.{ending}", isa.name);
        files.push(OutputFile::new(path("h"), templates.render("h", &plain::Header::new(isa))?));
        files.push(OutputFile::new(path("hpp"), templates.render("hpp", &Header::new(isa)?)?));
    }
    Ok(files)
}

#[derive(Serialize)]
struct Header<'a> {
    name: &'a str,
    namespace: String,
    title: &'a str,
    provenance: &'a Provenance,
    wave_sizes: &'a [u32],
    runtime: String,
    opcodes: String,
    encodings: String,
    kinds: String,
    tables: Vec<Rows>,
    syntax: Vec<Rows>,
}

#[derive(Serialize)]
struct Rows {
    name: &'static str,
    row_type: &'static str,
    about: &'static str,
    count: usize,
    lines: String,
}

impl<'a> Header<'a> {
    fn new(isa: &'a Isa) -> Result<Self, Error> {
        Ok(Self {
            name: &isa.name,
            namespace: identifier(&isa.name),
            title: &isa.set.title,
            provenance: &isa.provenance,
            wave_sizes: &isa.set.wave_sizes,
            runtime: RUNTIME.join("\n"),
            opcodes: members(isa.instructions.iter().map(|each| (&each.name, &each.description))),
            encodings: members(isa.set.encodings.iter().map(|each| (&each.name, &each.description))),
            kinds: members(isa.operand_kinds.iter().map(|each| (&each.name, &each.description))),
            tables: tables::lower(isa)?.iter().map(Rows::new).collect(),
            syntax: tables::lower_syntax(isa)?.printer.iter().map(Rows::new).collect(),
        })
    }
}

fn members<'a>(members: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let member = |(name, description): (&String, &String)| match comment(description) {
        text if text.is_empty() => format!("  {},\n", identifier(&name.to_upper_camel_case())),
        text => format!("  /// {text}\n  {},\n", identifier(&name.to_upper_camel_case())),
    };
    members.map(member).collect()
}

impl Rows {
    fn new(table: &Table) -> Self {
        let cell = |cell: &Cell| match cell {
            Cell::Text(text) => c_string(text),
            Cell::Span(first, count) => format!("{{{first},{count}}}"),
            Cell::Number(number) => number.to_string(),
            Cell::Bits(bits) => format!("{bits:#x}"),
            Cell::Flag(flag) => flag.to_string(),
            Cell::Member(owner, name) => format!("{owner}::{name}"),
        };
        let mut lines = table.lines(cell, |_, cells| format!("{{{cells}}}"), "kNo");
        // C++ has no empty arrays.
        lines.extend(lines.is_empty().then(|| "{}".to_owned()));
        Self {
            name: table.name,
            row_type: table.row_type.unwrap_or("u16"),
            about: table.about,
            count: table.rows.len(),
            lines: lines.iter().map(|line| format!("{line},\n")).collect(),
        }
    }
}
