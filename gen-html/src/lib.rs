//! The isakit backend that writes a reference in HTML. It needs no server and no network.
//!
//! ```
//! use isakit_grammar::Backend;
//!
//! let grammars = isakit_specs::library().load("nonsemantic_debugprintf")?.grammars;
//! let files = isakit_gen_html::Html.generate(&grammars)?;
//! assert!(files.iter().any(|file| file.path == "nonsemantic_debugprintf/DebugPrintf.html"));
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

mod book;
mod index;

use std::collections::BTreeMap;
use std::path::Path;

use isakit_explore::{KindPage, Page};
use isakit_grammar::spirv::CORE_NAME;
use isakit_grammar::template::Templates;
use isakit_grammar::{Backend, Error, Grammar, OutputFile};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::book::{Book, Entry};

const TEMPLATES: [(&str, &str); 5] = [
    ("base", include_str!("../templates/base.html.tera")),
    ("parts", include_str!("../templates/parts.html.tera")),
    ("index", include_str!("../templates/index.html.tera")),
    ("instruction", include_str!("../templates/instruction.html.tera")),
    ("kinds", include_str!("../templates/kinds.html.tera")),
];

/// The folder for operand kinds, which has a page for each grammar.
const KINDS_FOLDER: &str = "operand-kinds";

const ASSETS: [(&str, &str); 5] = [
    ("reference.css", include_str!("../templates/reference.css")),
    ("search.js", include_str!("../templates/search.js")),
    ("shortcut.js", include_str!("../templates/shortcut.js")),
    ("instruction.js", include_str!("../templates/instruction.js")),
    ("matrix.js", include_str!("../templates/matrix.js")),
];

/// Writes `index.html`, a page for each instruction, and one for the operand kinds of each grammar.
///
/// AMD architectures share their pages, which are in `amd/`. Each SPIR-V set has a folder of its name.
#[derive(Debug, Clone, Copy)]
pub struct Html;

impl Backend for Html {
    fn name(&self) -> &str {
        "html"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        let site = Site { templates: Templates::new(TEMPLATES)?, grammars };
        let books = Book::all(grammars);
        let kinds =
            BTreeMap::from_iter(grammars.iter().map(|grammar| (grammar.name(), KindPage::all(grammar))));
        let mut files =
            vec![site.render("index", "index.html".to_owned(), index::context(&books, &kinds))?];
        files.extend(ASSETS.map(|(path, text)| OutputFile::new(path, text)));
        for book in &books {
            let siblings: Vec<_> = book.grammars.iter().map(|grammar| grammar.name()).collect();
            for &name in &siblings {
                let context = json!({ "grammar": name, "siblings": siblings, "kinds": kinds.get(name) });
                files.push(site.render("kinds", kinds_path(name), context)?);
            }
            let pages = book.entries.par_iter().map(|(name, entry)| site.instruction(book, name, entry));
            files.extend(pages.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(files)
    }
}

/// The grammars that the reference in `folder` covers and `grammars` lack. Its index and its pages
/// are shared, so writing over it would lose them.
pub fn lost_grammars(folder: &Path, grammars: &[Grammar]) -> Vec<String> {
    let pages = std::fs::read_dir(folder.join(KINDS_FOLDER)).into_iter().flatten().flatten();
    let names = pages.filter_map(|page| Some(page.file_name().to_str()?.strip_suffix(".html")?.to_owned()));
    let mut lost = Vec::from_iter(names.filter(|name| grammars.iter().all(|grammar| grammar.name() != name)));
    lost.sort();
    lost
}

fn kinds_path(grammar: &str) -> String {
    format!("{KINDS_FOLDER}/{grammar}.html")
}

struct Site<'a> {
    templates: Templates,
    grammars: &'a [Grammar],
}

impl Site<'_> {
    /// Renders a template. All text is escaped beforehand, so no template can forget to do so.
    fn render(&self, template: &str, path: String, mut context: Value) -> Result<OutputFile, Error> {
        escape(&mut context);
        context["root"] = "../".repeat(path.matches('/').count()).into();
        Ok(OutputFile::new(path, self.templates.render(template, &context)?))
    }

    fn instruction(&self, book: &Book<'_>, name: &str, entry: &Entry<'_>) -> Result<OutputFile, Error> {
        let variants = entry.variants.iter().map(|variant| {
            // Only `matrix.js` reads the matrices, so they are passed as one JSON string.
            let matrices = &variant.page.matrices;
            let matrices = (!matrices.is_empty()).then(|| serde_json::to_string(matrices).ok()).flatten();
            let mut page: Page = variant.page.clone();
            page.matrices.clear();
            let mut page = json!(page);
            self.link_kinds(&mut page["implicit"], variant.grammars[0]);
            for layout in page["layouts"].as_array_mut().into_iter().flatten() {
                self.link_kinds(&mut layout["operands"], variant.grammars[0]);
            }
            let names: Vec<_> = variant.grammars.iter().map(|grammar| grammar.name()).collect();
            json!({ "grammars": names, "page": page, "matrices": matrices })
        });
        let context = json!({ "name": name, "presence": book.presence(name), "variants": variants.collect::<Vec<_>>() });
        self.render("instruction", format!("{}/{name}.html", book.folder), context)
    }

    /// Gives each operand the `kinds_path` of the grammar that defines its kind, if that is among ours.
    fn link_kinds(&self, operands: &mut Value, own: &Grammar) {
        let core = self.grammars.iter().find(|grammar| grammar.name() == CORE_NAME);
        for operand in operands.as_array_mut().into_iter().flatten() {
            let kind = operand["kind"].as_str().unwrap_or_default();
            let defines =
                |grammar: &&Grammar| grammar.as_spirv().is_none_or(|isa| isa.operand_kind(kind).is_some());
            operand["kinds_path"] = std::iter::once(own)
                .chain(core)
                .find(defines)
                .map(|grammar| kinds_path(grammar.name()))
                .into();
        }
    }
}

fn escape(value: &mut Value) {
    match value {
        // A slash is harmless, and links are easier to read with it.
        Value::String(text) => *text = tera::escape_html(text).replace("&#x2F;", "/"),
        Value::Array(list) => list.iter_mut().for_each(escape),
        Value::Object(map) => map.values_mut().for_each(escape),
        _ => {}
    }
}
