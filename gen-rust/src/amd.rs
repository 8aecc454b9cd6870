//! Rust enums and tables for AMD architectures, written against `isakit_isa::amd`.

use isakit_grammar::amd::tables::Language;
use isakit_grammar::template::Templates;
use isakit_grammar::{Error, Grammar, OutputFile};
use serde::Serialize;

use crate::text::{documentation, identifier};

const RUST: Language = Language {
    string: |text| format!("{text:?}"),
    pair: |numbers| format!("({numbers})"),
    row: |row_type, cells| format!("{row_type}({cells})"),
    none: "NO",
    empty: "",
    indent: "    ",
    identifier,
    documentation,
};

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
        let text = templates.render("architecture.rs", &RUST.render(isa)?)?;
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
