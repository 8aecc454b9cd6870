//! The C and C++ files of AMD architectures. One library, written in the common subset of C99 and C++17,
//! reads the tables in both languages. C gets it as `amd.c`. Each C++ header carries it in a namespace, with
//! classes around it.

mod plain;
mod words;

use isakit_grammar::amd::tables::{Language, Rendered};
use isakit_grammar::template::{Templates, c_string, comment};
use isakit_grammar::{Error, Grammar, OutputFile};
use serde::Serialize;

use crate::names::identifier;

/// The texts of files in a folder of `templates/amd/`, one after another.
macro_rules! joined {
    ($folder:literal: $($file:literal),*) => {
        [$(include_str!(concat!("../../templates/amd/", $folder, "/", $file))),*].join("\n")
    };
}

/// The code that is the same for every architecture. Each part may use those before it.
#[derive(Serialize)]
struct Library {
    interface: String,
    words: Vec<words::Words>,
    effects_interface: String,
    rows: String,
    functions: String,
    cpp_functions: String,
    cpp_basics: String,
    cpp_classes: String,
}

impl Library {
    fn new() -> Self {
        let functions = joined!("core":
            "strings.c", "bits.c", "catalog.c", "decode.c", "instruction.c", "encode.c",
            "syntax.c", "effects.c", "constant.c", "print.c",
            "cursor.c", "fault.c", "expression.c", "fraction.c", "matcher.c", "register.c", "number.c",
            "operand.c", "field.c", "rules.c", "mnemonic.c", "format.c", "parse.c"
        );
        Self {
            interface: joined!("core": "api.h"),
            words: words::all(),
            effects_interface: joined!("core": "effects.h"),
            rows: joined!("core": "rows.h"),
            cpp_functions: inlined(&functions),
            functions,
            cpp_basics: joined!("cpp": "basics.hpp"),
            cpp_classes: joined!("cpp": "value.hpp", "effects.hpp", "target.hpp", "instruction.hpp", "text.hpp"),
        }
    }
}

/// The library's functions as C++ defines them in a header. Every header has a copy, so their comments are left out.
fn inlined(functions: &str) -> String {
    let is_comment = |line: &str| ["/* ", "* "].iter().any(|start| line.trim_start().starts_with(start));
    let code: String = functions.split_inclusive('\n').filter(|line| !is_comment(line)).collect();
    code.replace("ISAKIT_PUBLIC", "inline").replace("ISAKIT_LOCAL", "inline").replace("\n\n\n", "\n\n")
}

const C: Language = Language {
    string: c_string,
    pair: |numbers| format!("{{{numbers}}}"),
    row: |_, cells| format!("{{{cells}}}"),
    member: |owner, name| format!("{}_{name}", owner.trim_start_matches("Instruction")),
    none: "kNo",
    indent: "  ",
    identifier,
    documentation: comment,
};

/// C++ has a shorter way to write an empty span.
const CPP: Language =
    Language { pair: |numbers| format!("{{{}}}", if numbers == "0,0" { "" } else { numbers }), ..C };

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    rendered: Rendered<'a>,
    #[serde(flatten)]
    library: &'a Library,
}

fn templates() -> Result<Templates, Error> {
    Templates::new([
        ("banner", include_str!("../../templates/banner.tera")),
        ("tables", include_str!("../../templates/amd/tables.tera")),
        ("words", include_str!("../../templates/amd/words.tera")),
        ("h", include_str!("../../templates/amd/architecture.h.tera")),
        ("decoder.h", include_str!("../../templates/amd/decoder.h.tera")),
        ("decoder.c", include_str!("../../templates/amd/decoder.c.tera")),
        ("hpp", include_str!("../../templates/amd/architecture.hpp.tera")),
        ("amd.h", include_str!("../../templates/amd/amd.h.tera")),
        ("amd.c", include_str!("../../templates/amd/amd.c.tera")),
        ("amd_rows.h", include_str!("../../templates/amd/amd_rows.h.tera")),
    ])
}

pub(crate) fn cpp(grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
    let (templates, library, mut files) = (templates()?, &Library::new(), Vec::new());
    for isa in grammars.iter().filter_map(Grammar::as_amd) {
        let variables = Variables { rendered: CPP.render(isa)?, library };
        files.push(OutputFile::new(
            format!("isakit/{}.h", isa.name),
            templates.render("h", &plain::Header::new(isa))?,
        ));
        files.push(OutputFile::new(format!("isakit/{}.hpp", isa.name), templates.render("hpp", &variables)?));
    }
    Ok(files)
}

pub(crate) fn c(grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
    let (templates, mut files) = (templates()?, Vec::new());
    for isa in grammars.iter().filter_map(Grammar::as_amd) {
        let (enums, tables) = (plain::Header::new(isa), C.render(isa)?);
        let file = |ending: &str, text| OutputFile::new(format!("isakit/{}{ending}", isa.name), text);
        files.push(file(".h", templates.render("h", &enums)?));
        files.push(file("_decoder.h", templates.render("decoder.h", &enums)?));
        files.push(file("_decoder.c", templates.render("decoder.c", &tables)?));
    }
    if !files.is_empty() {
        let library = Library::new();
        for name in ["amd.h", "amd.c", "amd_rows.h"] {
            files.push(OutputFile::new(format!("isakit/{name}"), templates.render(name, &library)?));
        }
    }
    Ok(files)
}
