//! What Khronos's grammars leave out. It comes from `specs/spirv/facts.toml`.

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Extended, Version};
use crate::model::is_default;
use crate::{Error, Library};

/// How modules are written as text. A rule about something that the grammar lacks has no effect.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TextRules {
    /// What the import string of a set starts with if a reader may ignore its instructions.
    pub non_semantic_prefix: String,
    /// The names of the tools that make modules, by the upper half of a header's generator word.
    pub generators: Vec<String>,
    /// The instructions that a specialization constant can apply.
    pub constant_operations: Vec<String>,
    /// The instructions that bear on how operands are read.
    pub roles: IndexMap<String, Role>,
    /// The layouts of floats, by the name of their encoding or else by their width.
    pub floats: IndexMap<String, FloatFormat>,
    /// Patterns with the name that each suggests for an id. The first that matches counts.
    ///
    /// A pattern is an instruction and its first operands, with `_` for any value. It names the
    /// result, or else the first operand. In a name, `{1}` is the operand at that position.
    pub friendly_names: IndexMap<String, String>,
}

/// How an instruction bears on the reading of operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It declares an integer type: result, width and signedness.
    IntegerType,
    /// It declares a float type: result, width and perhaps an encoding.
    FloatType,
    /// It imports an extended set: result and import string.
    Import,
    /// Its integer literals have the type of its first operand.
    Switch,
}

/// The layout of a float: a sign bit, an exponent and a fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FloatFormat {
    /// The width of the exponent.
    pub exponent_bits: u8,
    /// The width of the fraction.
    pub fraction_bits: u8,
    /// Whether it has no infinity, and only all ones is a NaN.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finite: bool,
}

/// The string by which a module imports a set.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Import {
    /// This string.
    Exact(String),
    /// This string with anything after it, usually a version.
    Prefix(String),
}

impl Import {
    /// The string, or what it starts with.
    pub fn text(&self) -> &str {
        let (Self::Exact(text) | Self::Prefix(text)) = self;
        text
    }

    /// Whether more can follow its [`text`](Self::text).
    pub fn is_prefix(&self) -> bool {
        matches!(self, Self::Prefix(_))
    }
}

/// The C header that Khronos publishes for an extended set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Header {
    /// What its identifiers start with.
    pub prefix: String,
    /// Its name without `.h`, if that is not the prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its layout.
    #[serde(skip_serializing_if = "is_default")]
    pub style: HeaderStyle,
    /// The revision that it states, if that is not the grammar's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The instructions that it spells irregularly.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub spellings: IndexMap<String, String>,
}

/// The layout of an extended set's C header.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HeaderStyle {
    /// An enum for the instructions and one for each kind, each ending in `Max`.
    #[default]
    Regular,
    /// That of `GLSL.std.450.h`: one enum, from `Bad` to `Count`.
    Glsl,
    /// That of `OpenCL.std.h`: one enum for C and one for C++.
    Opencl,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Facts {
    pub header_revisions: IndexMap<Version, u32>,
    pub text: TextRules,
    sets: IndexMap<String, SetFacts>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SetFacts {
    import: Option<Import>,
    numbered: bool,
    header: Option<Header>,
}

impl Facts {
    pub fn read(library: &Library) -> Result<Self, Error> {
        let sources = library.sources("spirv/facts.toml", ".toml")?;
        sources.first().map_or_else(|| Ok(Self::default()), |source| source.toml())
    }

    pub fn extended(mut self, name: &str, version: Option<u32>, revision: u32) -> Extended {
        let SetFacts { import, numbered, header } = self.sets.swap_remove(name).unwrap_or_default();
        let header =
            header.unwrap_or_else(|| Header { prefix: name.to_upper_camel_case(), ..Header::default() });
        Extended { version, revision, import, numbered, header }
    }
}
