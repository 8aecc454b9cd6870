//! A rule of `effects/*.toml`. `docs/effects.md` has the format.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::words::{Counter, Direction, Flow, InstructionClass, Property, Role, Space};
use crate::amd::Formula;
use crate::amd::errata::{Filter, FormulaText, Selection};
use crate::amd::pattern::Pattern;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RuleFile {
    #[serde(default)]
    pub rule: Vec<Spanned<Rule>>,
}

/// A selection of forms, and facts about them. Each fact replaces what an earlier rule said about the same
/// thing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub on: Option<Pattern>,
    pub unless: Option<Pattern>,
    #[serde(default)]
    pub optional: bool,
    instructions: Option<Pattern>,
    except: Option<Pattern>,
    pub encodings: Option<Pattern>,
    /// Selects instructions that have a form in one of these encodings. The rule then applies to their other
    /// forms too.
    pub with_form: Option<Pattern>,
    /// Selects encodings that have one of these fields.
    pub has: Option<Pattern>,
    /// Selects forms that have matching operands. `read`, `write` and their parts apply to those operands.
    pub operand: Option<Filter>,

    pub class: Option<InstructionClass>,
    pub flow: Option<Flow>,
    #[serde(default, rename = "let")]
    pub variables: IndexMap<String, Amount>,
    /// Aliases for counters, so that one name can mean a different counter in each generation.
    #[serde(default)]
    pub counters: IndexMap<String, Counter>,
    #[serde(default)]
    pub memory: IndexMap<String, AccessFacts>,
    #[serde(default)]
    pub raises: IndexMap<String, RaiseFacts>,
    #[serde(default)]
    pub waits: IndexMap<String, WaitFacts>,
    #[serde(default)]
    pub properties: IndexMap<Property, Amount>,
    pub read: Option<UseFacts>,
    pub write: Option<UseFacts>,
    /// These split a read or a write into several, each of which starts as a copy of it.
    pub read_parts: Option<Vec<UseFacts>>,
    pub write_parts: Option<Vec<UseFacts>>,
    /// Uses of registers that are not operands, keyed by the name to give each.
    #[serde(default)]
    pub also_reads: IndexMap<String, UseFacts>,
    #[serde(default)]
    pub also_writes: IndexMap<String, UseFacts>,
}

impl Rule {
    pub fn selection(&self) -> Selection<'_> {
        Selection { instructions: &self.instructions, except: &self.except, encodings: &self.encodings }
    }

    /// Describes what the rule selects. Unlike a line number, this does not change when the file is edited
    /// elsewhere.
    pub fn sought(&self) -> String {
        let mut text = format!("effects of {}", self.selection());
        text.extend(self.with_form.iter().map(|names| format!(" with a form in `{names}`")));
        text.extend(self.has.iter().map(|names| format!(" with a field `{names}`")));
        text.extend(self.operand.iter().map(|filter| format!(" with an {filter}")));
        text
    }

    pub fn check(&self) -> Result<(), String> {
        let is_about_operands = self.read.is_some()
            || self.write.is_some()
            || self.read_parts.is_some()
            || self.write_parts.is_some();
        if is_about_operands && self.operand.is_none() {
            return Err("`read`, `write` and their parts need `operand`".to_owned());
        }
        match self.also_reads.iter().chain(&self.also_writes).find(|(_, facts)| facts.kind.is_none()) {
            Some((name, _)) => Err(format!("the register {name} needs a `kind`")),
            None => Ok(()),
        }
    }
}

/// A formula, which TOML may also give as a number or a boolean.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Amount(pub Formula);

impl TryFrom<toml::Value> for Amount {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::Boolean(truth) => Ok(Self(Formula::Number(truth.into()))),
            toml::Value::Integer(number) => u32::try_from(number)
                .map(|number| Self(Formula::Number(number)))
                .map_err(|_| format!("{number} is not an unsigned number of 32 bits")),
            toml::Value::String(text) => FormulaText::try_from(text).map(|text| Self(text.0)),
            other => Err(format!("expected a formula, a number or a truth, but found {}", other.type_str())),
        }
    }
}

/// Declares structs of optional facts, each with an `overlay` method that applies a later rule's facts on
/// top.
macro_rules! facts {
    ($($(#[$doc:meta])* $Facts:ident { $($(#[$meta:meta])* $key:ident: $Type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $Facts {
            $($(#[$meta])* pub $key: Option<$Type>,)*
        }

        impl $Facts {
            pub fn overlay(&mut self, later: &Self) {
                $(if later.$key.is_some() {
                    self.$key.clone_from(&later.$key);
                })*
            }
        }
    )*};
}

facts! {
    UseFacts {
        #[serde(rename = "if")]
        when: Amount,
        kind: String,
        role: Role,
        field: String,
        first: Amount,
        count: Amount,
        bytes: Amount,
        conditional: Amount,
        crosses_lanes: bool,
        indexed: bool,
    }
    AccessFacts {
        /// Another access, which supplies the facts that this one leaves out.
        like: String,
        #[serde(rename = "if")]
        when: Amount,
        space: Space,
        access: Direction,
        bytes: Amount,
        offset: Amount,
        signed_bits: Amount,
    }
    RaiseFacts {
        #[serde(rename = "if")]
        when: Amount,
        in_order: bool,
        guards_sources: bool,
    }
    WaitFacts {
        #[serde(rename = "if")]
        when: Amount,
        count: Amount,
    }
}
