//! The files of `specs/hazards`. `docs/lint.md` says what each key means.

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub operands: IndexMap<String, Vec<Operands>>,
    pub groups: IndexMap<String, Vec<Selector>>,
    pub passes: Vec<Passes>,
    pub counter: Vec<Counter>,
    pub queue: Vec<Queue>,
    pub hazard: Vec<Hazard>,
    pub texts: IndexMap<String, Vec<Choice<String>>>,
    pub numbers: IndexMap<String, Vec<Choice<u32>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Operands {
    pub access: Access,
    #[serde(default)]
    pub registers: String,
    #[serde(default)]
    pub names: String,
    #[serde(default)]
    pub of: String,
    #[serde(default)]
    pub at_least: u16,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Access {
    Read,
    Write,
    Keep,
    Mask,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Selector {
    pub on: String,
    pub unit: Option<String>,
    pub class: Option<String>,
    pub instructions: Option<String>,
    pub except: Option<String>,
    pub encodings: Option<String>,
    pub is: String,
    pub has: String,
    pub fields: IndexMap<String, Vec<u32>>,
    pub bits: IndexMap<String, u32>,
    pub empties: Option<String>,
    pub overwrites_source: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Passes {
    pub count: u8,
    pub of: Selector,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Counter {
    pub name: String,
    pub on: String,
    pub wait: String,
    #[serde(default)]
    pub from_caller: String,
    pub guards: Option<String>,
    #[serde(default)]
    pub drains_between_kinds: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    pub of: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hazard {
    pub name: String,
    pub about: String,
    pub on: String,
    pub first: String,
    pub second: String,
    #[serde(default)]
    pub through: Vec<String>,
    pub overlap: Option<Overlap>,
    pub same: Option<String>,
    pub differs: Option<String>,
    pub after: Option<After>,
    pub across: Option<String>,
    pub wait: Option<Wait>,
    pub counts: Option<String>,
    pub until: Option<String>,
    pub until_second: Option<String>,
    #[serde(default)]
    pub until_overwritten: bool,
    pub fix: Option<String>,
    pub pad: Option<String>,
    #[serde(default)]
    pub strict: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Overlap {
    Bytes,
    Exact,
    Partial,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct After {
    pub read_by: String,
    pub operands: String,
    #[serde(default)]
    pub pairs: bool,
    #[serde(default)]
    pub until_overwritten: bool,
    pub until: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or a table from passes to numbers")]
pub(super) enum Wait {
    Fixed(u8),
    ByPasses(IndexMap<String, u8>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice<T> {
    #[serde(default)]
    pub on: String,
    pub value: T,
}
