//! The five words that start a module, and the comments that stand for them in text.

use std::io::Write;

use isakit_isa::spirv::{Fault, MAGIC_NUMBER, Module, SpirvVersion, TEXT_RULES, Tables};

use super::Error;
use super::lexer::is_line_break;

/// Whether `bytes` start as a SPIR-V module does, in either byte order.
pub fn is_module(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// A version such as `1.3`, if the tables describe it.
pub fn parse_version(text: &str) -> Option<SpirvVersion> {
    version(text).filter(|&version| Tables::default().describes(version))
}

fn version(text: &str) -> Option<SpirvVersion> {
    let (major, minor) = text.split_once('.')?;
    Some(SpirvVersion::new(major.parse().ok()?, minor.parse().ok()?))
}

/// The words of a module, in the host's byte order.
pub(super) fn words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    if !is_module(bytes) {
        return Err(Error::at_word(0, Fault::NoMagicNumber));
    }
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        return Err(Error::at_word(
            words.len(),
            format_args!("the module ends after {} of this word's 4 bytes", rest.len()),
        ));
    }
    let is_little_endian = bytes.starts_with(&MAGIC_NUMBER.to_le_bytes());
    Ok(words
        .iter()
        .map(|&word| if is_little_endian { u32::from_le_bytes(word) } else { u32::from_be_bytes(word) })
        .collect())
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Header {
    pub version: SpirvVersion,
    pub generator: u32,
    /// Every id is below this.
    pub bound: u32,
    pub schema: u32,
}

impl Header {
    pub fn of(module: &Module<'_>) -> Self {
        let (version, generator) = (module.version(), module.generator());
        Self { version, generator, bound: module.bound(), schema: module.schema() }
    }

    pub fn words(self) -> [u32; Module::HEADER_WORDS] {
        [MAGIC_NUMBER, self.version.word(), self.generator, self.bound, self.schema]
    }

    pub fn print(self, out: &mut Vec<u8>) {
        let Self { version, generator, bound, schema } = self;
        let (tool, tool_version) = (generator >> 16, generator & 0xffff);
        let tool = TEXT_RULES
            .generators
            .get(tool as usize)
            .map_or_else(|| format!("Unknown({tool})"), |&name| name.to_owned());
        _ = writeln!(
            out,
            "; SPIR-V\n; Version: {version}\n; Generator: {tool}; {tool_version}\n; Bound: {bound}\n; Schema: {schema}"
        );
    }

    /// Reads back what [`Header::print`] wrote among the comments that start `text`.
    pub fn from_comments(text: &[u8], tables: Tables) -> Result<Self, Error> {
        let newest = tables.version();
        let mut header = Self { version: newest, generator: 0, bound: 1, schema: 0 };
        let mut offset = 0;
        for line in text.split_inclusive(is_line_break) {
            let comment = match line.trim_ascii() {
                [] => String::new(),
                [b';', comment @ ..] => {
                    String::from_utf8_lossy(comment).split_whitespace().collect::<Vec<_>>().join(" ")
                }
                _ => break,
            };
            match comment.split_once(':').map(|(key, value)| (key.trim(), value.trim())) {
                // Any other `Version` line, such as a tool's version, is an ordinary comment.
                Some(("Version", value)) if value.len() == 3 && value.starts_with("1.") => {
                    let unknown = || {
                        Error::in_text(
                            text,
                            offset,
                            format_args!("{value} is not a version from 1.0 to {newest}"),
                        )
                    };
                    header.version = version(value).filter(|&it| tables.describes(it)).ok_or_else(unknown)?;
                }
                Some(("Generator", value)) => {
                    header.generator = parse_generator(value).unwrap_or(header.generator)
                }
                Some(("Bound", value)) => header.bound = value.parse().unwrap_or(header.bound),
                Some(("Schema", value)) => header.schema = value.parse().unwrap_or(header.schema),
                _ => {}
            }
            offset += line.len();
        }
        Ok(header)
    }
}

fn parse_generator(text: &str) -> Option<u32> {
    let (tool, version) = text.rsplit_once(';')?;
    let tool: u16 = match TEXT_RULES.generators.iter().position(|&name| name == tool) {
        Some(id) => id.try_into().ok()?,
        None => tool.strip_prefix("Unknown(")?.strip_suffix(')')?.parse().ok()?,
    };
    Some(u32::from(tool) << 16 | u32::from(version.trim().parse::<u16>().ok()?))
}
