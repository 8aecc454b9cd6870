//! The enums of a grammar under Khronos's identifiers. The templates hold each language's syntax.

use std::collections::HashSet;

use isakit_grammar::spirv::{Core, Enumeration, Extended, HeaderStyle, IdRole, Isa, OPCODE_PREFIX};
use isakit_grammar::template::Templates;
use isakit_grammar::{Backend, Error, ErrorKind, Grammar, OutputFile, Provenance};
use serde::Serialize;

use crate::reserved::Language;

/// `(name, text)` for each template.
macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/headers/", $name, ".tera")))),*] };
}

/// The files for a core grammar.
const CORE_FILES: [(&str, &str); 10] = templates![
    "spirv.h",
    "spirv.hpp",
    "spirv.hpp11",
    "spirv.json",
    "spirv.lua",
    "spirv.py",
    "spirv.cs",
    "spv.d",
    "spirv.bf",
    "Spv.java"
];
const PARTS: [(&str, &str); 4] = templates!["parts", "extended.h", "glsl.h", "opencl.h"];

/// The value that makes a C enum 32 bits wide.
const MAX: &str = "0x7fffffff";

/// Writes the ten headers of SPIRV-Headers for a core grammar, and the C header of an extended one.
#[derive(Debug, Clone, Copy)]
pub struct KhronosHeaders;

impl Backend for KhronosHeaders {
    fn name(&self) -> &str {
        "khronos-headers"
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        let templates = Templates::new(PARTS.into_iter().chain(CORE_FILES))?;
        let mut files = Vec::new();
        for isa in grammars.iter().filter_map(Grammar::as_spirv) {
            if let Some(core) = isa.core() {
                for (name, _) in CORE_FILES {
                    let context = CoreHeader::new(isa, core, Language::of(name))?;
                    files.push(OutputFile::new(name, templates.render(name, &context)?));
                }
            } else if let Some(set) = isa.extended() {
                let template = match set.header.style {
                    HeaderStyle::Glsl => "glsl.h",
                    HeaderStyle::Opencl => "opencl.h",
                    _ => "extended.h",
                };
                let context = ExtendedHeader::new(isa, set)?;
                files.push(OutputFile::new(
                    format!("{}.h", context.file),
                    templates.render(template, &context)?,
                ));
            }
        }
        Ok(files)
    }
}

/// An enum of a header. A mask gives two: its shifts and its masks.
#[derive(Serialize)]
struct Enum<'a> {
    /// The kind and the suffix, as an identifier.
    name: String,
    /// The name of the kind.
    kind: &'a str,
    /// Empty, `Shift` or `Mask`.
    suffix: &'static str,
    members: Vec<Constant>,
}

#[derive(Serialize)]
struct Constant {
    /// As the grammar spells it.
    name: String,
    /// For a language whose enums are scopes.
    scoped: String,
    /// For C and old C++, without a prefix for the whole header.
    flat: String,
    value: String,
    is_max: bool,
    /// Whether an earlier member has the same value, so that this one cannot be a `case` label.
    is_repeat: bool,
}

impl Constant {
    fn new(name: &str, scoped: String, flat: String, value: String) -> Self {
        Self { name: name.to_owned(), scoped, flat, value, is_max: false, is_repeat: false }
    }

    fn max(flat: String) -> Self {
        Self { is_max: true, ..Self::new("Max", "Max".to_owned(), flat, MAX.to_owned()) }
    }
}

/// Fails if two names would map to the same identifier.
fn check_identifiers(isa: &Isa, enums: &[Enum<'_>]) -> Result<(), Error> {
    let members = enums.iter().flat_map(|each| &each.members);
    let repeat = first_repeat(members.map(|member| &member.flat))
        .or_else(|| {
            enums.iter().find_map(|each| first_repeat(each.members.iter().map(|member| &member.scoped)))
        })
        .or_else(|| first_repeat(enums.iter().map(|each| &each.name)));
    repeat.map_or(Ok(()), |name| {
        let cause = format!("the header would define {name} twice");
        Err(Error::new(ErrorKind::Inconsistent, &isa.provenance.source, cause))
    })
}

fn first_repeat<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut taken = HashSet::new();
    names.find(|&name| !taken.insert(name))
}

#[derive(Serialize)]
struct CoreHeader<'a> {
    provenance: &'a Provenance,
    version: u32,
    revision: u32,
    /// `(name, value, text)`.
    constants: [(&'static str, u32, String); 5],
    enums: Vec<Enum<'a>>,
    /// `(name, has a result, has a result type)`.
    instructions: Vec<(&'a str, bool, bool)>,
}

impl<'a> CoreHeader<'a> {
    fn new(isa: &'a Isa, core: &Core, language: Language) -> Result<Self, Error> {
        let mut enums = Vec::new();
        for enumeration in isa.enumerations().chain([isa.opcodes()]) {
            let suffixes: &[_] = if enumeration.is_mask { &["Shift", "Mask"] } else { &[""] };
            enums.extend(suffixes.iter().map(|suffix| core_enum(&enumeration, suffix, language)));
        }
        check_identifiers(isa, &enums)?;
        let (version, revision) = (core.version.word(), core.header_revision);
        let ids =
            |instruction| [IdRole::Result, IdRole::ResultType].map(|role| isa.has_id(instruction, role));
        Ok(Self {
            provenance: &isa.provenance,
            version,
            revision,
            constants: [
                ("MagicNumber", core.magic_number, format!("{:#010x}", core.magic_number)),
                ("Version", version, format!("{version:#010x}")),
                ("Revision", revision, revision.to_string()),
                ("OpCodeMask", u16::MAX.into(), format!("{:#x}", u16::MAX)),
                ("WordCountShift", u16::BITS, u16::BITS.to_string()),
            ],
            enums,
            instructions: isa
                .instructions
                .iter()
                .map(|each| (each, ids(each)))
                .map(|(each, [result, typed])| (&*each.name, result, typed))
                .collect(),
        })
    }
}

fn core_enum<'a>(enumeration: &Enumeration<'a>, suffix: &'static str, language: Language) -> Enum<'a> {
    let kind = enumeration.name;
    // The name of an instruction already starts with that of its enum.
    let prefix = if kind == OPCODE_PREFIX { "" } else { kind };
    let mut names: Vec<_> =
        enumeration.members.iter().filter(|member| !enumeration.is_mask || member.value != 0).collect();
    names.sort_by_key(|member| (member.value, member.name));
    let mut members = Vec::new();
    if suffix == "Mask" {
        members.push(Constant::new(
            "MaskNone",
            "MaskNone".to_owned(),
            format!("{kind}MaskNone"),
            "0".to_owned(),
        ));
    }
    let mut previous = None;
    for member in names {
        let value = match suffix {
            "Shift" => member.value.trailing_zeros().to_string(),
            "Mask" => format!("{:#010x}", member.value),
            _ => member.value.to_string(),
        };
        let scoped = match enumeration.identifier(member.name) {
            changed if language == Language::D && changed != member.name => format!("_{}", member.name),
            scoped => scoped,
        };
        let constant = Constant::new(
            member.name,
            language.identifier(&scoped),
            language.identifier(&format!("{prefix}{}{suffix}", member.name)),
            value,
        );
        members
            .push(Constant { is_repeat: previous.replace(member.value) == Some(member.value), ..constant });
    }
    if suffix != "Mask" {
        members.push(Constant::max(format!("{kind}Max")));
    }
    Enum { name: language.identifier(&format!("{kind}{suffix}")), kind, suffix, members }
}

#[derive(Serialize)]
struct ExtendedHeader<'a> {
    provenance: &'a Provenance,
    prefix: &'a str,
    file: &'a str,
    version: Option<u32>,
    revision: u32,
    /// The instructions first.
    enums: Vec<Enum<'a>>,
}

impl<'a> ExtendedHeader<'a> {
    fn new(isa: &'a Isa, set: &'a Extended) -> Result<Self, Error> {
        let header = &set.header;
        let spell = |name: &str| match header.spellings.get(name) {
            Some(spelling) => spelling.clone(),
            None if header.style == HeaderStyle::Opencl => name[..1].to_ascii_uppercase() + &name[1..],
            None if name.starts_with(|c: char| c.is_ascii_uppercase()) => name.to_owned(),
            None => format!("_{name}"),
        };
        let to_enum = |enumeration: Enumeration<'a>| {
            let kind = if enumeration.name == OPCODE_PREFIX { "Instructions" } else { enumeration.name };
            let members = enumeration.members.iter().map(|member| {
                let value = if enumeration.is_mask {
                    format!("{:#04x}", member.value)
                } else {
                    member.value.to_string()
                };
                Constant::new(member.name, spell(member.name), spell(member.name), value)
            });
            // Its members all share one scope, so each is known by its flat name.
            let max = Constant { scoped: format!("{kind}Max"), ..Constant::max(format!("{kind}Max")) };
            Enum { name: kind.to_owned(), kind, suffix: "", members: members.chain([max]).collect() }
        };
        let enums: Vec<_> = [isa.opcodes()].into_iter().chain(isa.enumerations()).map(to_enum).collect();
        check_identifiers(isa, &enums)?;
        Ok(Self {
            provenance: &isa.provenance,
            prefix: &header.prefix,
            file: header.file.as_ref().unwrap_or(&header.prefix),
            version: set.version,
            revision: header.revision.unwrap_or(set.revision),
            enums,
        })
    }
}
