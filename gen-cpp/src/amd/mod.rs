//! One self-contained C++17 header, and one of plain C enums, for each AMD architecture.

mod plain;

use isakit_grammar::amd::tables::{Language, Rendered};
use isakit_grammar::template::{Templates, c_string, comment};
use isakit_grammar::{Error, Grammar, OutputFile};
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

const CPP: Language = Language {
    string: c_string,
    pair: |numbers| format!("{{{numbers}}}"),
    row: |_, cells| format!("{{{cells}}}"),
    none: "kNo",
    // C++ has no empty arrays.
    empty: "{},\n",
    indent: "  ",
    identifier,
    documentation: comment,
};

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
        let header = Header { rendered: CPP.render(isa)?, runtime: RUNTIME.join("\n") };
        files.push(OutputFile::new(path("hpp"), templates.render("hpp", &header)?));
    }
    Ok(files)
}

#[derive(Serialize)]
struct Header<'a> {
    #[serde(flatten)]
    rendered: Rendered<'a>,
    runtime: String,
}
