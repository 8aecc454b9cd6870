//! The isakit backend that writes the canonical JSON and its JSON Schema.
//!
//! ```
//! use isakit_grammar::Backend;
//!
//! let files = isakit_gen_json::Json.generate(&[])?;
//! assert_eq!(files[0].path, "grammar.schema.json");
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

use isakit_grammar::{Backend, Error, Grammar, OutputFile, json};

/// Writes `NAME.json` for each grammar, and `grammar.schema.json`.
#[derive(Debug, Clone, Copy)]
pub struct Json;

impl Backend for Json {
    fn name(&self) -> &str {
        "json"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        let file =
            |grammar: &Grammar| OutputFile::new(format!("{}.json", grammar.name()), json::to_string(grammar));
        Ok(grammars
            .iter()
            .map(file)
            .chain([OutputFile::new("grammar.schema.json", json::schema())])
            .collect())
    }
}
