//! Rust enums and tables for AMD architectures, written against `isakit_isa::amd`.

use heck::ToUpperCamelCase;
use isakit_grammar::amd::Isa;
use isakit_grammar::amd::tables::{self, Cell, Table};
use isakit_grammar::template::Templates;
use isakit_grammar::{Error, Grammar, OutputFile, Provenance};
use serde::Serialize;

use crate::text::{documentation, identifier};

/// With `has_features`, each architecture is compiled only under the Cargo feature of its name.
pub(crate) fn generate(grammars: &[Grammar], has_features: bool) -> Result<Vec<OutputFile>, Error> {
    let isas: Vec<_> = grammars.iter().filter_map(Grammar::as_amd).collect();
    if isas.is_empty() {
        return Ok(Vec::new());
    }
    let templates = Templates::new([
        ("mod.rs", include_str!("../templates/amd/mod.rs.tera")),
        ("architecture.rs", include_str!("../templates/amd/architecture.rs.tera")),
    ])?;
    let mut index = Index { has_features, modules: Vec::new() };
    let mut files = Vec::new();
    for isa in isas {
        let module = identifier(&isa.name);
        let text = templates.render("architecture.rs", &Module::new(isa)?)?;
        files.push(OutputFile::new(format!("amd/{module}.rs"), text));
        index.modules.push(module);
    }
    index.modules.sort();
    files.push(OutputFile::new("amd/mod.rs", templates.render("mod.rs", &index)?));
    Ok(files)
}

#[derive(Serialize)]
struct Index {
    has_features: bool,
    modules: Vec<String>,
}

#[derive(Serialize)]
struct Module<'a> {
    name: &'a str,
    title: &'a str,
    provenance: &'a Provenance,
    wave_sizes: &'a [u32],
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

impl<'a> Module<'a> {
    fn new(isa: &'a Isa) -> Result<Self, Error> {
        let syntax = tables::lower_syntax(isa)?;
        Ok(Self {
            name: &isa.name,
            title: &isa.set.title,
            provenance: &isa.provenance,
            wave_sizes: &isa.set.wave_sizes,
            opcodes: variants(isa.instructions.iter().map(|each| (&each.name, &each.description))),
            encodings: variants(isa.set.encodings.iter().map(|each| (&each.name, &each.description))),
            kinds: variants(isa.operand_kinds.iter().map(|each| (&each.name, &each.description))),
            tables: tables::lower(isa)?.iter().map(Rows::new).collect(),
            syntax: syntax.printer.iter().chain(&syntax.parser).map(Rows::new).collect(),
        })
    }
}

fn variants<'a>(members: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let variant = |(name, description): (&String, &String)| match documentation(description) {
        text if text.is_empty() => format!("    {},\n", name.to_upper_camel_case()),
        text => format!("    /// {text}\n    {},\n", name.to_upper_camel_case()),
    };
    members.map(variant).collect()
}

impl Rows {
    fn new(table: &Table) -> Self {
        let cell = |cell: &Cell| match cell {
            Cell::Number(number) => number.to_string(),
            Cell::Bits(bits) => format!("{bits:#x}"),
            Cell::Flag(flag) => flag.to_string(),
            Cell::Text(text) => format!("{text:?}"),
            Cell::Member(owner, name) => format!("{owner}::{name}"),
            Cell::Span(first, count) => format!("({first},{count})"),
        };
        let lines = table.lines(cell, |row_type, cells| format!("{row_type}({cells})"), "NO");
        Self {
            name: table.name,
            row_type: table.row_type.unwrap_or("u16"),
            about: table.about,
            count: table.rows.len(),
            lines: lines.iter().map(|line| format!("{line},\n")).collect(),
        }
    }
}
