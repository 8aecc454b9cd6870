//! The importer of Khronos's JSON grammars, core and extended, from SPIR-V 1.0 on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::facts::Facts;
use super::{
    Availability, CAPABILITY_KIND, CORE_NAME, Class, Core, Enumerant, EnumerantDetail, IdRole, Instruction,
    InstructionDetail, Isa, KindDetail, Literal, Operand, OperandDetail, OperandKind, Quantifier, Row, Set,
    Since, Version,
};
use crate::source::Source;
use crate::{Error, ErrorKind, FORMAT_VERSION, Family, Library, Provenance, sort};

const FLOAT_KIND: &str = "LiteralFloat";

type UnknownKeys = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    copyright: Vec<String>,
    magic_number: Option<Number>,
    major_version: Option<u8>,
    minor_version: Option<u8>,
    version: Option<u32>,
    #[serde(default)]
    revision: u32,
    #[serde(default)]
    instruction_printing_class: Vec<Class>,
    instructions: Vec<Entry>,
    #[serde(default)]
    operand_kinds: Vec<Kind>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

/// An instruction or an enumerant: Khronos gives them the same structure, with different names for some keys.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "opname", alias = "enumerant")]
    name: String,
    #[serde(rename = "opcode", alias = "value")]
    number: Number,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    class: String,
    #[serde(default, alias = "parameters")]
    operands: Vec<Parameter>,
    #[serde(default)]
    version: Since,
    #[serde(rename = "lastVersion")]
    last_version: Option<Version>,
    #[serde(default)]
    capabilities: Vec<String>,
    capability: Option<String>,
    #[serde(default)]
    extensions: Vec<String>,
    #[serde(default)]
    provisional: bool,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

#[derive(Deserialize)]
struct Parameter {
    kind: String,
    #[serde(default)]
    name: String,
    quantifier: Option<Mark>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

#[derive(Clone, Copy, Deserialize)]
enum Mark {
    #[serde(rename = "")]
    One,
    #[serde(rename = "?")]
    Optional,
    #[serde(rename = "*")]
    Repeated,
}

#[derive(Deserialize)]
struct Kind {
    kind: String,
    category: Category,
    #[serde(default)]
    doc: String,
    #[serde(default)]
    enumerants: Vec<Entry>,
    #[serde(default)]
    bases: Vec<String>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

#[derive(Deserialize)]
enum Category {
    BitEnum,
    ValueEnum,
    Id,
    Literal,
    Composite,
}

/// A word, written as a JSON number or as a decimal or hexadecimal string.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Number {
    value: u32,
    hex_digits: u8,
}

impl TryFrom<serde_json::Value> for Number {
    type Error = String;

    fn try_from(json: serde_json::Value) -> Result<Self, String> {
        let text = json.as_str().map_or_else(|| json.to_string(), str::to_ascii_lowercase);
        let number = match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok().zip(u8::try_from(digits.len()).ok()),
            None => text.parse().ok().zip(Some(0)),
        };
        let (value, hex_digits) = number.ok_or_else(|| format!("{json} is not an unsigned 32-bit number"))?;
        Ok(Self { value, hex_digits })
    }
}

/// Whether `bytes` are the `spirv.json` header, which Khronos keeps beside the grammars.
fn is_header(bytes: &[u8]) -> bool {
    bytes.iter().filter(|byte| byte.is_ascii_graphic()).take(7).eq(b"{\"spv\":")
}

/// Imports a Khronos grammar and completes it with the library's facts. It is not yet validated.
pub(crate) fn import(
    source: Source<'_>,
    provenance: Provenance,
    library: &Library,
    warnings: &mut Vec<Error>,
) -> Result<Isa, Error> {
    if is_header(source.text.as_bytes()) {
        let cause = "this is a header; the grammar beside it is spirv.core.grammar.json";
        return Err(source.error_at(ErrorKind::Unsupported, 0, cause));
    }
    let mut file: File = source.json()?;
    let (name, release, set) = identify(&mut file, &provenance.source, Facts::read(library)?, source)?;
    let entries =
        || file.instructions.iter().chain(file.operand_kinds.iter().flat_map(|kind| &kind.enumerants));
    let capabilities = file.operand_kinds.iter().filter(|kind| kind.kind == CAPABILITY_KIND);
    let mut importer = Importer {
        source,
        repeats_rows: matches!(set, Set::Core(_)) && entries().all(|entry| entry.aliases.is_empty()),
        capability_names: capabilities.flat_map(|kind| primary_names(&kind.enumerants)).collect(),
        unknown_keys: file.unknown.keys().map(String::as_str).collect(),
        warnings,
    };
    let instructions =
        importer.merge("instruction", &file.instructions)?.into_iter().map(Merged::instruction).collect();
    let mut operand_kinds: Vec<_> =
        file.operand_kinds.iter().map(|kind| importer.kind(kind)).collect::<Result<_, _>>()?;
    // The core grammars of mid-2023 use this kind without declaring it.
    let uses_float = entries().flat_map(|entry| &entry.operands).any(|operand| operand.kind == FLOAT_KIND);
    if uses_float && matches!(set, Set::Core(_)) && operand_kinds.iter().all(|kind| kind.name != FLOAT_KIND) {
        let detail = KindDetail::Literal { literal: Literal::Float };
        operand_kinds.push(OperandKind { name: FLOAT_KIND.to_owned(), description: String::new(), detail });
    }
    for key in std::mem::take(&mut importer.unknown_keys) {
        importer.warn(format!("the key {key:?} is unknown, and is ignored"));
    }
    let provenance = Provenance { release, notice: file.copyright.clone(), ..provenance };
    Ok(Isa {
        format_version: FORMAT_VERSION,
        family: Family::Spirv,
        name,
        provenance,
        set,
        operand_kinds,
        instructions,
    })
}

/// The grammar's name, its release, and the facts about the whole set.
fn identify(
    file: &mut File,
    file_name: &str,
    facts: Facts,
    source: Source<'_>,
) -> Result<(String, String, Set), Error> {
    let revision = file.revision;
    match (file.magic_number, file.major_version, file.minor_version) {
        (Some(magic), Some(major), Some(minor)) => {
            let version = Version { major, minor };
            let core = Core {
                magic_number: magic.value,
                version,
                revision,
                header_revision: facts.header_revisions.get(&version).copied().unwrap_or(revision),
                classes: std::mem::take(&mut file.instruction_printing_class),
                text: facts.text,
            };
            Ok((CORE_NAME.to_owned(), format!("{version} revision {revision}"), Set::Core(core)))
        }
        (None, None, None) => {
            let name = set_name(file_name);
            let version = file.version.map(|version| format!("{version} ")).unwrap_or_default();
            let set = Set::Extended(facts.extended(&name, file.version, revision));
            Ok((name, format!("{version}revision {revision}"), set))
        }
        _ => {
            let cause = "a core grammar needs all of magic_number, major_version and minor_version";
            Err(source.error_at(ErrorKind::Malformed, 0, cause))
        }
    }
}

/// `glsl_std_450` for `extinst.glsl.std.450.grammar.json`.
fn set_name(file_name: &str) -> String {
    let lower = file_name.to_ascii_lowercase();
    let stem = lower.trim_end_matches(".json").trim_end_matches(".grammar");
    let stem = stem.split_once("extinst.").map_or(stem, |(_, rest)| rest);
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_usable = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != CORE_NAME;
    if is_usable { name } else { format!("extinst_{name}") }
}

/// Each name of `entries`, with the first name that has its value.
fn primary_names(entries: &[Entry]) -> impl Iterator<Item = (&str, &str)> {
    let mut first = HashMap::new();
    entries.iter().flat_map(move |entry| {
        let primary = *first.entry(entry.number.value).or_insert(entry.name.as_str());
        entry.aliases.iter().chain([&entry.name]).map(move |name| (name.as_str(), primary))
    })
}

struct Importer<'a> {
    source: Source<'a>,
    /// Before the `aliases` key of 2024, an alias was a row of its own.
    repeats_rows: bool,
    capability_names: HashMap<&'a str, &'a str>,
    unknown_keys: BTreeSet<&'a str>,
    warnings: &'a mut Vec<Error>,
}

/// All the rows for one number.
struct Merged<'a> {
    first: &'a Entry,
    aliases: Vec<String>,
    operands: Vec<Operand>,
    availability: Availability,
    rows: Vec<Row>,
}

impl<'a> Importer<'a> {
    fn warn(&mut self, cause: impl Display) {
        self.warnings.push(Error::new(ErrorKind::Unsupported, self.source.name, cause));
    }

    fn kind(&mut self, kind: &'a Kind) -> Result<OperandKind, Error> {
        self.unknown_keys.extend(kind.unknown.keys().map(String::as_str));
        let merged = self.merge(&kind.kind, &kind.enumerants)?;
        let enumerants = merged.into_iter().map(Merged::enumerant).collect();
        let detail = match kind.category {
            Category::BitEnum => KindDetail::Mask { enumerants },
            Category::ValueEnum => KindDetail::Value { enumerants },
            Category::Composite => KindDetail::Composite { bases: kind.bases.clone() },
            Category::Literal => KindDetail::Literal { literal: self.literal(&kind.kind) },
            Category::Id => KindDetail::Id {
                role: match kind.kind.as_str() {
                    "IdResultType" => IdRole::ResultType,
                    "IdResult" => IdRole::Result,
                    _ => IdRole::Reference,
                },
            },
        };
        Ok(OperandKind { name: kind.kind.clone(), description: kind.doc.clone(), detail })
    }

    fn literal(&mut self, kind: &str) -> Literal {
        match kind {
            "LiteralInteger" => Literal::Integer,
            FLOAT_KIND => Literal::Float,
            "LiteralString" => Literal::String,
            "LiteralContextDependentNumber" => Literal::Typed,
            "LiteralExtInstInteger" => Literal::ExtendedInstruction,
            "LiteralSpecConstantOpInteger" => Literal::Opcode,
            _ => {
                self.warn(format!("the literal kind {kind} is unknown, and is taken as one word"));
                Literal::Integer
            }
        }
    }

    /// One entry for each number, sorted. Errors call an entry `what`.
    fn merge(&mut self, what: &str, entries: &'a [Entry]) -> Result<Vec<Merged<'a>>, Error> {
        let mut merged: Vec<Merged<'a>> = Vec::new();
        let mut sorted: Vec<_> = entries.iter().collect();
        sort::by_key(&mut sorted, |entry| entry.number.value);
        for entry in sorted {
            let unknown = entry.operands.iter().flat_map(|operand| operand.unknown.keys());
            self.unknown_keys.extend(unknown.chain(entry.unknown.keys()).map(String::as_str));
            let next = self.normalize(entry);
            match merged.last_mut() {
                Some(last) if self.repeats_rows && last.first.number.value == entry.number.value => {
                    if !last.has_operands_of(&next) {
                        let cause = format!("has the value of {}, but other operands", last.first.name);
                        return Err(Error::inconsistent(
                            self.source.name,
                            format!("{what} {}", entry.name),
                            cause,
                        ));
                    }
                    if last.rows.iter().all(|row| row.name != entry.name) {
                        last.aliases.push(entry.name.clone());
                    }
                    last.availability.widen(&next.availability);
                    last.rows.extend(next.rows);
                }
                _ => merged.push(next),
            }
        }
        for entry in &mut merged {
            if matches!(&*entry.rows, [row] if row.availability == entry.availability) {
                entry.rows.clear();
            }
        }
        Ok(merged)
    }

    fn normalize(&self, entry: &'a Entry) -> Merged<'a> {
        let written = Availability {
            since: entry.version,
            until: entry.last_version,
            capabilities: entry.capabilities.clone(),
            extensions: entry.extensions.clone(),
            provisional: entry.provisional,
        };
        let mut capabilities = Vec::new();
        for name in entry.capabilities.iter().chain(&entry.capability) {
            let name =
                self.capability_names.get(name.as_str()).map_or(name.as_str(), |primary| primary).to_owned();
            if !capabilities.contains(&name) {
                capabilities.push(name);
            }
        }
        Merged {
            first: entry,
            aliases: entry.aliases.clone(),
            operands: entry.operands.iter().map(operand).collect(),
            availability: Availability { capabilities, ..written.clone() },
            rows: vec![Row {
                name: entry.name.clone(),
                aliases: entry.aliases.clone(),
                availability: written,
            }],
        }
    }
}

fn operand(parameter: &Parameter) -> Operand {
    let quantifier = match parameter.quantifier.unwrap_or(Mark::One) {
        Mark::One => Quantifier::One,
        Mark::Optional => Quantifier::Optional,
        Mark::Repeated => Quantifier::Repeated,
    };
    // Names were AsciiDoc until 2025: in quotes, and with ` +` for a line break.
    let name = parameter.name.replace('\'', "").replace(" +\n", " ");
    Operand { name, kind: parameter.kind.clone(), detail: OperandDetail { quantifier } }
}

impl Merged<'_> {
    fn has_operands_of(&self, other: &Self) -> bool {
        self.operands
            .iter()
            .map(|o| (&o.kind, &o.detail))
            .eq(other.operands.iter().map(|o| (&o.kind, &o.detail)))
    }

    fn instruction(self) -> Instruction {
        let Self { first, aliases, operands, availability, rows } = self;
        let detail = InstructionDetail { opcode: first.number.value, operands, availability, rows };
        Instruction {
            name: first.name.clone(),
            aliases,
            group: first.class.clone(),
            detail,
            ..Instruction::default()
        }
    }

    fn enumerant(self) -> Enumerant {
        let Self { first, aliases, operands, availability, rows } = self;
        let Number { value, hex_digits } = first.number;
        let detail = EnumerantDetail { parameters: operands, availability, hex_digits, rows };
        Enumerant { name: first.name.clone(), value, aliases, detail, ..Enumerant::default() }
    }
}
