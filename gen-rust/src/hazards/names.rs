//! Translates the names in a rule into Rust. An unknown name is an error.

use std::collections::BTreeSet;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use isakit_grammar::amd::{Instruction, Isa, Targets};
use regex::{Regex, RegexBuilder};

use super::model::Selector;

pub(super) type Outcome<T> = Result<T, String>;

/// Conditions that are not features of a processor, but settings that code was built with.
const SETTINGS: [&str; 2] = ["replays", "wave64"];

pub(super) struct Names<'a> {
    pub targets: &'a Targets,
    pub isas: Vec<&'a Isa>,
    pub groups: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

/// The words of a list such as `valu !mfma`, each with whether it must hold.
pub(super) fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split_whitespace().map(|word| word.strip_prefix('!').map_or((word, true), |word| (word, false)))
}

fn pattern(text: &str) -> Outcome<Regex> {
    let mut builder = RegexBuilder::new(&format!("^(?:{text})$"));
    builder.ignore_whitespace(true).build().map_err(|error| error.to_string())
}

fn list(names: BTreeSet<String>, what: &str, text: &str) -> Outcome<String> {
    if names.is_empty() {
        return Err(format!("`{text}` matches no {what}"));
    }
    let names = Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
    let lines = Vec::from_iter(names.chunks(4).map(|line| line.join(", ")));
    Ok(match &lines[..] {
        [line] => format!("&[{line}]"),
        _ => format!("&[\n        {},\n    ]", lines.join(",\n        ")),
    })
}

/// Translates a list of words into a test of bits. Each bit is the constant that has the word's name.
fn test(text: &str, known: &[&str], prefix: &str, what: &str) -> Outcome<String> {
    let mut sides = [Vec::new(), Vec::new()];
    for (word, holds) in words(text) {
        if !known.contains(&word) {
            return Err(format!("`{word}` is no {what} that is defined before it is used"));
        }
        sides[usize::from(!holds)].push(format!("{prefix}{}", word.to_shouty_snake_case()));
    }
    let [all, none] = sides.map(|names| if names.is_empty() { "0".to_owned() } else { names.join(" | ") });
    Ok(format!("Test({all}, {none})"))
}

impl Names<'_> {
    pub fn condition(&self, text: &str) -> Outcome<String> {
        let term = |(word, holds): (&str, bool)| {
            let name = word.to_upper_camel_case();
            match (SETTINGS.contains(&word), self.targets.features.contains_key(word)) {
                (true, _) => Ok(format!("On::{name}({holds})")),
                (_, true) => Ok(format!("On::{}(Feature::{name})", if holds { "With" } else { "Without" })),
                _ => Err(format!("`{word}` is no feature")),
            }
        };
        let terms = words(text).map(term).collect::<Outcome<Vec<_>>>()?;
        if self.isas_on(text).is_empty() {
            return Err(format!("no processor has `{text}`"));
        }
        Ok(format!("&[{}]", terms.join(", ")))
    }

    /// The architectures that have a processor for which a condition can hold.
    fn isas_on(&self, condition: &str) -> Vec<&Isa> {
        let fits = |isa: &&Isa| {
            self.targets.processors().any(|(architecture, _, processor)| {
                let has = |word: &str| processor.traits.features.contains(word);
                architecture == isa.name
                    && words(condition).all(|(word, holds)| SETTINGS.contains(&word) || has(word) == holds)
            })
        };
        self.isas.iter().copied().filter(fits).collect()
    }

    pub fn groups(&self, text: &str) -> Outcome<String> {
        test(text, &self.groups, "", "group")
    }

    pub fn operand_set(&self, name: &str) -> Outcome<String> {
        test(name, &self.operands, "", "set of operands")?;
        Ok(format!("operands::{}", name.to_shouty_snake_case()))
    }

    /// Checks the name of a field of an encoding or of a structured immediate.
    pub fn field(&self, name: &str, condition: &str) -> Outcome<()> {
        let has_it = |isa: &&Isa| {
            let mut fields = isa.set.encodings.iter().flat_map(|encoding| &encoding.fields);
            let mut parts = isa.operand_kinds.iter().flat_map(|kind| &kind.detail.fields);
            fields.any(|field| field.name == name) || parts.any(|part| part.name == name)
        };
        self.isas_on(condition).iter().any(has_it).then_some(()).ok_or(format!("`{name}` is no field"))
    }

    pub fn operand_names(&self, text: &str) -> Outcome<String> {
        let has = |instruction: &Instruction, name: &str| {
            let explicit = instruction.detail.forms.iter().flat_map(|form| &form.operands);
            explicit.chain(&instruction.detail.implicit).any(|operand| operand.name == name)
        };
        let names = Vec::from_iter(text.split_whitespace());
        let all = || self.isas.iter().flat_map(|isa| &isa.instructions);
        match names.iter().find(|name| !all().any(|instruction| has(instruction, name))) {
            Some(name) => Err(format!("no instruction has an operand `{name}`")),
            None => Ok(format!("&{names:?}")),
        }
    }

    /// A selector, in which only the first `defined` groups may be named.
    pub fn selector(&self, selector: &Selector, defined: usize) -> Outcome<String> {
        let (isas, mut keys) = (self.isas_on(&selector.on), Vec::new());
        let instructions = || isas.iter().flat_map(|isa| &isa.instructions);
        if !selector.on.is_empty() {
            keys.push(format!("on: {}", self.condition(&selector.on)?));
        }
        if let Some(unit) = &selector.unit {
            if !instructions().any(|instruction| instruction.group == *unit) {
                return Err(format!("`{unit}` is no functional group"));
            }
            keys.push(format!("unit: Some({unit:?})"));
        }
        for (key, text) in [("mnemonics", &selector.instructions), ("except", &selector.except)] {
            let Some(text) = text else { continue };
            let pattern = pattern(text)?;
            let matching = instructions()
                .filter(|one| one.aliases.iter().chain([&one.name]).any(|name| pattern.is_match(name)));
            let names = matching.map(|one| one.name.to_ascii_lowercase()).collect();
            keys.push(format!("{key}: {}", list(names, "instruction", text)?));
        }
        if let Some(text) = &selector.encodings {
            let pattern = pattern(text)?;
            let all = isas.iter().flat_map(|isa| &isa.set.encodings).map(|encoding| encoding.name.clone());
            let names = all.filter(|name| pattern.is_match(name)).collect();
            keys.push(format!("encodings: {}", list(names, "encoding", text)?));
        }
        if !selector.is.is_empty() {
            keys.push(format!("is: {}", test(&selector.is, &self.groups[..defined], "", "group")?));
        }
        if !selector.has.is_empty() {
            keys.push(format!(
                "has: {}",
                test(&selector.has, &self.operands, "operands::", "set of operands")?
            ));
        }
        selector
            .fields
            .keys()
            .chain(selector.bits.keys())
            .try_for_each(|name| self.field(name, &selector.on))?;
        let values = selector.fields.iter().map(|(name, values)| format!("Field({name:?}, &{values:?})"));
        let bits = selector.bits.iter().map(|(name, mask)| format!("Bits({name:?}, {mask:#x})"));
        let mut demands = Vec::from_iter(values.chain(bits));
        let camel = |name: &String| name.to_upper_camel_case();
        demands.extend(selector.empties.iter().map(|name| format!("Empties(Counter::{})", camel(name))));
        demands.extend(selector.overwrites_source.then(|| "OverwritesSource".to_owned()));
        keys.extend(
            selector.class.iter().map(|name| format!("class: Some(InstructionClass::{})", camel(name))),
        );
        if !demands.is_empty() {
            keys.push(format!("demands: &[{}]", demands.join(", ")));
        }
        Ok(format!("Selector {{ {}, ..Selector::ANY }}", keys.join(", ")))
    }
}
