//! The canonical JSON: one row a line, and valid input wherever a specification is.

mod layout;
#[cfg(test)]
mod schema;

use serde::{Deserialize, Serialize};
use serde_json::{Serializer, Value};

use self::layout::Layout;
use crate::source::Source;
use crate::{Error, ErrorKind, FORMAT_VERSION, Family, Grammar};

/// The canonical JSON of `grammar`. Equal grammars give equal bytes.
pub fn to_string(grammar: &Grammar) -> String {
    // A SPIR-V kind can have hundreds of enumerants, so each enumerant gets a row.
    let kinds = grammar.as_spirv().map_or(&[][..], |isa| &isa.operand_kinds);
    let layout = Layout::new(kinds.iter().map(|kind| kind.enumerants().is_some()).collect());
    let mut text = Vec::new();
    grammar
        .serialize(&mut Serializer::with_formatter(&mut text, layout))
        .expect("every map of the model has string keys");
    text.push(b'\n');
    String::from_utf8(text).expect("JSON is UTF-8")
}

/// The JSON Schema of the canonical JSON.
pub fn schema() -> String {
    include_str!("schema.json").to_owned()
}

/// The keys that say how to read the rest.
#[derive(Deserialize)]
struct Header {
    format_version: Option<u32>,
    family: Option<Value>,
}

/// Reads canonical JSON, without validating it. JSON of another sort gives `None`.
pub(crate) fn read(source: Source<'_>) -> Result<Option<Grammar>, Error> {
    let Header { format_version: Some(version), family } = source.json()? else { return Ok(None) };
    let unsupported = |cause: String| Error::new(ErrorKind::Unsupported, source.name, cause);
    if version != FORMAT_VERSION {
        return Err(unsupported(format!(
            "format_version is {version}, but this release reads {FORMAT_VERSION}"
        )));
    }
    match Family::deserialize(family.unwrap_or_default())
        .map_err(|error| unsupported(format!("family: {error}")))?
    {
        Family::Amd => Ok(Some(Grammar::Amd(source.json()?))),
        Family::Spirv => Ok(Some(Grammar::Spirv(source.json()?))),
    }
}
