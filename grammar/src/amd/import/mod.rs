//! The importer for AMD's machine-readable ISA XML, schemas 1.0.0 to 1.2.0.
//!
//! It reads a few records (encodings, instructions, formats, operand types) at a time, and
//! removes every difference between AMD's releases that is only one of spelling.

pub(crate) mod additions;
mod condition;
mod encodings;
mod formats;
mod instructions;
mod kinds;
mod leaf;
mod schema;
mod spelling;

use std::borrow::Cow;
use std::collections::HashMap;

pub(super) use formats::normalize as normalize_formats;
pub(super) use kinds::derive_subtypes;
pub(super) use spelling::architecture as short_name;

use super::losses::Losses;
use super::{Architecture, Isa, Targets};
use crate::input::Input;
use crate::source::{Source, decode};
use crate::xml::{Element, Reader};
use crate::{Error, ErrorKind, FORMAT_VERSION, Family, Provenance};

/// The major version of AMD's schema that is understood.
const SCHEMA_MAJOR: u32 = 1;
/// How many records are parsed at a time.
const BATCH: usize = 32;

/// An architecture as AMD's file has it, before errata.
#[derive(Debug)]
pub(super) struct Imported {
    pub isa: Isa,
    /// Conditions that rows name and their encoding does not declare, each with its warning.
    pub undeclared_conditions: Vec<(String, Error)>,
    /// Where each item, such as `instruction S_NOP`, begins in the file.
    pub offsets: HashMap<String, usize>,
    pub losses: Losses,
}

/// The records read so far.
#[derive(Default)]
struct Records {
    document: Option<(String, Vec<String>)>,
    title: Option<String>,
    encodings: Vec<encodings::Declared>,
    instructions: instructions::Table,
    formats: Vec<super::DataFormat>,
    /// The data formats whose type is unknown, each with that type.
    unknown_formats: HashMap<String, String>,
    kinds: Vec<super::OperandKind>,
    unknown: schema::Unknown,
    offsets: HashMap<String, usize>,
}

/// The text of `source`, with the replacements that its architecture lists in `renamed`.
pub(super) fn respelled<'a>(source: Source<'a>, targets: &Targets) -> Result<Cow<'a, str>, Error> {
    if targets.architectures.values().all(|target| target.renamed.is_empty()) {
        return Ok(source.text.into());
    }
    let (reader, root) = Reader::new(&source)?;
    let (mut stream, mut records) = (Stream { reader, open: vec![root] }, Records::default());
    while records.title.is_none() && !stream.open.is_empty() {
        records.read_batch(&stream.batch()?)?;
    }
    let Some(name) = records.title.and_then(|title| targets.titled(&title)) else {
        return Ok(source.text.into());
    };
    let renamed = &targets.architectures[name].renamed;
    let words = source.text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let parts = words.flat_map(|part| {
        let (word, rest) =
            part.split_at(part.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_').len());
        [renamed.get(word).map_or(word, String::as_str), rest]
    });
    Ok(parts.collect())
}

pub(super) fn read(
    source: Source<'_>,
    additions: &[(String, &Input<'_>)],
    mut provenance: Provenance,
    targets: &Targets,
    warnings: &mut Vec<Error>,
) -> Result<Imported, Error> {
    let (reader, root) = Reader::new(&source)?;
    if root.name != "Spec" {
        return Err(
            root.error(ErrorKind::Malformed, format!("the root element is <{}>, not <Spec>", root.name))
        );
    }
    let records = Records::read(Stream { reader, open: vec![root.clone()] })?;
    let missing = |what: &str| root.error(ErrorKind::Malformed, format!("<Spec> has no {what}"));
    (provenance.release, provenance.notice) = records.document.ok_or_else(|| missing("<Document>"))?;
    let title = records.title.ok_or_else(|| missing("<ISA> with an <Architecture>"))?;
    warnings.extend(records.unknown.warnings);

    let (name, mut set) = describe(&title, targets, source, warnings);
    let layouts = encodings::Layouts::new(source, records.encodings)?;
    let (kinds, formats) = (&records.kinds, &records.formats);
    let frame =
        instructions::Frame { layouts: &layouts, kinds, formats, unknown_formats: &records.unknown_formats };
    let (mut resolver, mut losses) = (instructions::Resolver::new(source, frame), Losses::default());
    let instructions = resolver.resolve(&records.instructions, &mut losses);
    let undeclared_conditions = resolver.undeclared_conditions;
    let mut offsets = records.offsets;
    offsets.extend(layouts.offsets());
    set.encodings = layouts.canonical.clone();
    let isa = Isa {
        format_version: FORMAT_VERSION,
        family: Family::Amd,
        name,
        provenance,
        set,
        operand_kinds: Vec::new(),
        instructions,
    };
    let mut imported = Imported { isa, undeclared_conditions, offsets, losses };
    for (base, input) in additions {
        if *base == imported.isa.name {
            let bytes = input.unpacked()?;
            let text = decode(&input.name, &bytes)?;
            additions::apply(Source { name: &input.name, text: &text }, frame, &mut imported, warnings)?;
        }
    }
    imported.isa.set.data_formats = records.formats;
    imported.isa.operand_kinds = records.kinds;
    imported.isa.operand_kinds.retain(|kind| !spelling::is_memory(&kind.name));
    Ok(imported)
}

/// A record, with the name of the element that holds it.
type Held<'a> = (&'a str, Element<'a>);

struct Stream<'a> {
    reader: Reader<'a>,
    /// The elements that enclose the reader's position, the outermost first.
    open: Vec<Element<'a>>,
}

impl<'a> Stream<'a> {
    /// The next records, or none at the end. The header comes alone, so that a newer schema is refused
    /// before anything that it may have changed.
    fn batch(&mut self) -> Result<Vec<Held<'a>>, Error> {
        let mut batch: Vec<Held<'a>> = Vec::new();
        while let Some(container) = self.open.last_mut()
            && batch.len() < BATCH
            && batch.last().is_none_or(|(_, record)| record.name != "Document")
        {
            match self.reader.child(container)? {
                None => drop(self.open.pop()),
                Some(child) if schema::is_container(container.name, child.name) => self.open.push(child),
                Some(mut child) => {
                    self.reader.fill(&mut child)?;
                    batch.push((container.name, child));
                }
            }
        }
        Ok(batch)
    }
}

impl Records {
    fn read(mut stream: Stream<'_>) -> Result<Self, Error> {
        let mut records = Self::default();
        // One thread parses the next records while another reads these.
        let mut batch = stream.batch()?;
        while !batch.is_empty() {
            let (next, read) = rayon::join(|| stream.batch(), || records.read_batch(&batch));
            batch = read.and(next)?;
        }
        stream.reader.finish()?;
        Ok(records)
    }

    fn read_batch(&mut self, batch: &[Held<'_>]) -> Result<(), Error> {
        for (container, record) in batch {
            if self.unknown.check(container, record) {
                self.unknown.check_tree(record);
                self.read_record(record)?;
            }
        }
        Ok(())
    }

    fn read_record(&mut self, record: &Element<'_>) -> Result<(), Error> {
        match record.name {
            "Document" => self.document = Some(read_document(record)?),
            "Architecture" => self.title = Some(leaf::line(record.get("ArchitectureName")?)),
            "Encoding" => self.encodings.push(encodings::read(record)?),
            "Instruction" => {
                let name = self.instructions.read(record)?;
                self.offsets.insert(format!("instruction {name}"), record.offset);
            }
            "DataFormat" => match formats::read(record)? {
                Ok(format) => self.formats.push(format),
                Err((name, data_type)) => _ = self.unknown_formats.insert(name, data_type),
            },
            "OperandType" => {
                let kind = kinds::read(record)?;
                self.offsets.insert(format!("operand kind {}", kind.name), record.offset);
                self.kinds.push(kind);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The release date and the notice.
fn read_document(document: &Element<'_>) -> Result<(String, Vec<String>), Error> {
    let version = document.get("SchemaVersion")?;
    let text = version.text();
    match text.trim_start_matches(['v', 'V']).split('.').next().map(str::parse::<u32>) {
        Some(Ok(major)) if major <= SCHEMA_MAJOR => {}
        Some(Ok(_)) => {
            let cause =
                format!("schema version {text} is newer than the {SCHEMA_MAJOR}.x that this release reads");
            return Err(version.error(ErrorKind::Unsupported, cause));
        }
        _ => return Err(version.error(ErrorKind::Malformed, format!("`{text}` is not a schema version"))),
    }
    let line = |name: &str| document.find(name).map(leaf::line);
    let notice = line("Copyright").into_iter().chain(line("License").map(|name| format!("License: {name}")));
    Ok((line("ReleaseDate").unwrap_or_default(), notice.collect()))
}

/// The architecture's short name, and what `targets.toml` says of it.
fn describe(
    title: &str,
    targets: &Targets,
    source: Source<'_>,
    warnings: &mut Vec<Error>,
) -> (String, Architecture) {
    let Some(name) = targets.titled(title) else {
        let name = spelling::architecture(title);
        let cause = format!(
            "`{title}` is not in targets.toml. So it has no processors, is taken as wave64, and gets none of the \
             errata, assembly formats and semantics that select by feature. To give it those of a relative, pass \
             `--rules DIR`, where DIR/targets.toml says:\n    [{name}]\n    titles = [{title:?}]\n    \
             like = \"THE NEAREST ARCHITECTURE\"\n    processors = {{ NAME = ELF_NUMBER }}"
        );
        warnings.push(Error::new(ErrorKind::Unsupported, source.name, cause));
        return (
            name,
            Architecture { title: title.to_owned(), wave_sizes: vec![64], ..Architecture::default() },
        );
    };
    let target = &targets.architectures[name];
    let set = Architecture {
        title: target.titles[0].clone(),
        wave_sizes: target.wave_sizes.clone(),
        processors: target.canonical_processors(),
        features: target.traits.features.iter().cloned().collect(),
        ..Architecture::default()
    };
    (name.to_owned(), set)
}
