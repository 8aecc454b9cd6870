//! Findings as SARIF 2.1.0, which code scanning in CI reads.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Where a finding is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Location {
    /// The source file if that is known, and otherwise the file that holds the code.
    pub file: String,
    pub line: Option<u32>,
    pub function: Option<String>,
    pub address: u64,
    /// What is there, such as the text of an instruction.
    pub message: String,
}

/// One finding.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    /// Its kind, such as `missing wait`, and the rule within that kind if there is one.
    pub kind: String,
    pub rule: Option<String>,
    pub message: String,
    /// True for a finding that is certain. Any other is reported as a warning.
    pub is_error: bool,
    pub location: Location,
    /// The other instructions that it involves.
    pub related: Vec<Location>,
}

impl Entry {
    fn rule_id(&self) -> String {
        Vec::from_iter([&self.kind].into_iter().chain(&self.rule).map(|part| part.replace(' ', "-")))
            .join("/")
    }
}

/// A log of one run of a command, such as `lint`.
pub fn log(command: &str, entries: &[Entry]) -> Vec<u8> {
    let mut rules = Vec::from_iter(entries.iter().map(Entry::rule_id));
    rules.sort();
    rules.dedup();
    let result = |entry: &Entry| {
        json!({
            "ruleId": entry.rule_id(),
            "level": if entry.is_error { "error" } else { "warning" },
            "message": { "text": entry.message },
            "locations": [location(&entry.location)],
            "relatedLocations": Vec::from_iter(entry.related.iter().map(location)),
        })
    };
    let driver = json!({
        "name": format!("isakit {command}"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules.iter().map(|id| json!({ "id": id }))),
    });
    let run = json!({ "tool": { "driver": driver }, "results": Vec::from_iter(entries.iter().map(result)) });
    format!("{:#}\n", json!({ "version": "2.1.0", "runs": [run] })).into_bytes()
}

fn location(location: &Location) -> Value {
    let mut physical = json!({
        "artifactLocation": { "uri": uri(&location.file) },
        "address": { "absoluteAddress": location.address },
    });
    // Line 0 stands for code that belongs to no line.
    if let Some(line @ 1..) = location.line {
        physical["region"] = json!({ "startLine": line });
    }
    let functions =
        location.function.iter().map(|name| json!({ "fullyQualifiedName": name, "kind": "function" }));
    json!({
        "physicalLocation": physical,
        "logicalLocations": Vec::from_iter(functions),
        "message": { "text": location.message },
    })
}

/// The URI of a file. A path inside the working directory is made relative, because code scanning expects
/// paths within the repository.
fn uri(file: &str) -> String {
    let path = std::path::Path::new(file);
    let path = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encode =
        |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    let encoded = String::from_iter(text.trim_start_matches("./").bytes().map(encode));
    if path.is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}
