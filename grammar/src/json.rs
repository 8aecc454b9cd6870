//! The canonical JSON: one row a line, and valid input wherever a specification is.

use serde::Deserialize;
use serde_json::Value;

use crate::source::Source;
use crate::{Error, ErrorKind, FORMAT_VERSION, Family, Grammar, amd};

/// The canonical JSON of `grammar`. Equal grammars give equal bytes.
pub fn to_string(grammar: &Grammar) -> String {
    const SERIALIZABLE: &str = "every map of the model has string keys";
    let mut text = String::new();
    let Grammar::Amd(isa) = grammar else {
        write_rows(&serde_json::to_value(grammar).expect(SERIALIZABLE), 0, &mut text);
        return text + "\n";
    };
    // Instructions are most of it, and come last. They go straight to text, which is several times faster.
    let amd::Isa { format_version, family, name, provenance, set, operand_kinds, instructions } = &**isa;
    let (rows, ()) = rayon::join(
        || instructions.iter().map(|row| serde_json::to_string(row).expect(SERIALIZABLE)).collect::<Vec<_>>(),
        || {
            let head = serde_json::json!({
                "format_version": format_version, "family": family, "name": name, "provenance": provenance,
                "set": set, "operand_kinds": operand_kinds,
            });
            write_rows(&head, 0, &mut text);
        },
    );
    format!(
        "{},\n \"instructions\": [\n  {}\n ]\n}}\n",
        text.strip_suffix("\n}").unwrap_or(&text),
        rows.join(",\n  ")
    )
}

/// The JSON Schema of the canonical JSON.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Grammar).as_value())
}

/// Gives a line to each member of an object and to each item of its lists. An item is one row.
fn write_rows(value: &Value, depth: usize, text: &mut String) {
    let new_line = |text: &mut String, depth: usize| text.extend(["\n", &" ".repeat(depth)]);
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, member)) in map.iter().enumerate() {
                text.push(if index == 0 { '{' } else { ',' });
                new_line(text, depth + 1);
                text.push_str(&format!("{}: ", Value::from(key.as_str())));
                write_rows(member, depth + 1, text);
            }
            new_line(text, depth);
            text.push('}');
        }
        Value::Array(list) if !list.is_empty() => {
            for (index, item) in list.iter().enumerate() {
                text.push(if index == 0 { '[' } else { ',' });
                new_line(text, depth + 1);
                if item.get("category").is_some() && item.get("enumerants").is_some() {
                    // A SPIR-V kind has up to hundreds of enumerants, which are its rows.
                    write_rows(item, depth + 1, text);
                } else {
                    text.push_str(&serde_json::to_string(item).expect("a JSON value is serializable"));
                }
            }
            new_line(text, depth);
            text.push(']');
        }
        _ => text.push_str(&value.to_string()),
    }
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
