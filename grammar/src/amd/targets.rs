//! `targets.toml`: what AMD's XML does not say of architectures and processors.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;

use super::import::short_name;
use super::pattern::Pattern;
use super::{Isa, Processor};
use crate::name::{is_identifier, unknown};
use crate::{Error, Library};

/// Every architecture and processor of a library, with what each inherits filled in.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Targets {
    /// Each feature with its description.
    pub features: IndexMap<String, String>,
    /// Each quantity with its description.
    pub quantities: IndexMap<String, String>,
    /// The architectures, by name.
    pub architectures: IndexMap<String, Target>,
}

/// An architecture.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Target {
    /// The `ArchitectureName`s that AMD has used for it, the current one first. If there is none, isakit has
    /// no instruction set for it.
    pub titles: Vec<String>,
    /// The architecture that it is `like`.
    pub relative: Option<String>,
    /// Maps a word in its XML to the word that the rules use instead.
    pub renamed: IndexMap<String, String>,
    /// The numbers of lanes that a wave can have, the default first.
    pub wave_sizes: Vec<u32>,
    /// What its processors have, unless they say otherwise.
    pub traits: Traits,
    /// Its processors by name, the usual one first.
    pub processors: IndexMap<String, TargetProcessor>,
}

/// A processor.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TargetProcessor {
    /// Its `EF_AMDGPU_MACH` value.
    pub elf_mach: u8,
    /// For a generic processor, those that run its code.
    pub runs_on: Vec<String>,
    /// All its features and quantities, including the inherited ones.
    pub traits: Traits,
}

/// The features and quantities that architectures and processors inherit.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Traits {
    /// The names of features.
    pub features: BTreeSet<String>,
    /// The value of each quantity.
    pub quantities: IndexMap<String, u32>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    features: IndexMap<String, String>,
    #[serde(default)]
    quantities: IndexMap<String, String>,
    #[serde(flatten)]
    architectures: IndexMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ArchitectureRow {
    titles: Vec<String>,
    like: Option<String>,
    renamed: IndexMap<String, String>,
    wave_sizes: Option<Vec<u32>>,
    features: Vec<String>,
    without: Vec<String>,
    quantities: IndexMap<String, u32>,
    /// Each is a [`ProcessorRow`], or only its `elf_mach`.
    processors: IndexMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProcessorRow {
    elf_mach: Option<u8>,
    like: Option<String>,
    features: Vec<String>,
    without: Vec<String>,
    quantities: IndexMap<String, u32>,
    runs_on: Vec<String>,
}

impl Library {
    /// Its architectures and processors. A later `targets.toml` adds to the earlier ones.
    #[doc(hidden)]
    pub fn targets(&self) -> Result<Targets, Error> {
        let mut targets = Targets::default();
        for source in self.sources(crate::library::TARGETS, "")? {
            let file: File = source.toml()?;
            let fault = |item: &str, cause| Error::inconsistent(source.name, format!("[{item}]"), cause);
            for (table, names) in [("features", &file.features), ("quantities", &file.quantities)] {
                if let Some(name) = names.keys().find(|name| !is_identifier(name)) {
                    return Err(fault(table, format!("{name:?} is not made of letters, digits and `_`")));
                }
            }
            targets.features.extend(file.features);
            targets.quantities.extend(file.quantities);
            for (name, row) in &file.architectures {
                targets.add(name, row).map_err(|cause| fault(name, cause))?;
            }
            for name in file.architectures.keys() {
                targets.check(&targets.architectures[name]).map_err(|cause| fault(name, cause))?;
            }
        }
        Ok(targets)
    }
}

fn row<'a, T: Deserialize<'a>>(value: &toml::Value) -> Result<T, String> {
    value.clone().try_into().map_err(|error: toml::de::Error| error.message().to_owned())
}

impl Targets {
    /// Every processor, with its architecture's name.
    pub fn processors(&self) -> impl Iterator<Item = (&str, &str, &TargetProcessor)> {
        self.architectures.iter().flat_map(|(architecture, target)| {
            target.processors.iter().map(move |(name, one)| (architecture.as_str(), name.as_str(), one))
        })
    }

    /// The architecture of a processor, which may carry settings, as `gfx90a:xnack-` does.
    pub(crate) fn architecture_of(&self, processor: &str) -> Option<&str> {
        let wanted = processor.split(':').next().unwrap_or_default();
        let found = self.processors().find(|(_, name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(architecture, ..)| architecture)
    }

    /// Fails unless `name` is a declared feature.
    pub(crate) fn check_feature(&self, name: &str) -> Result<(), String> {
        let known = self.features.keys().map(String::as_str);
        if self.features.contains_key(name) { Ok(()) } else { Err(unknown("feature", name, known)) }
    }

    /// Whether the name of `isa` or one of its features matches `on`, and none matches `unless`.
    pub(super) fn selects(
        &self,
        isa: &Isa,
        on: Option<&Pattern>,
        unless: Option<&Pattern>,
    ) -> Result<bool, String> {
        let matches = |pattern: &Pattern| {
            for name in pattern.names().iter().filter(|name| **name != isa.name) {
                self.check_name(name)?;
            }
            pattern.matches_any(isa.set.features.iter().chain([&isa.name]).map(String::as_str))
        };
        Ok(on.map_or(Ok(true), matches)? & !unless.map_or(Ok(false), matches)?)
    }

    /// Fails unless `name` is a feature or an architecture, which is what rules select by.
    pub(crate) fn check_name(&self, name: &str) -> Result<(), String> {
        if self.architectures.contains_key(name) { Ok(()) } else { self.check_feature(name) }
    }

    /// The name of the architecture that AMD calls `title`.
    pub(crate) fn titled(&self, title: &str) -> Option<&str> {
        let is_it = |known: &String| short_name(known) == short_name(title);
        self.architectures
            .iter()
            .find(|(_, target)| target.titles.iter().any(is_it))
            .map(|(name, _)| name.as_str())
    }

    fn add(&mut self, name: &str, value: &toml::Value) -> Result<(), String> {
        let new: ArchitectureRow = row(value)?;
        let mut target = self.architectures.get(name).cloned().unwrap_or_default();
        if let Some(like) = &new.like {
            let known = self.architectures.keys().map(String::as_str);
            let relative =
                self.architectures.get(like).ok_or_else(|| unknown("architecture", like, known))?;
            (target.wave_sizes, target.traits) = (relative.wave_sizes.clone(), relative.traits.clone());
        }
        if let Some(word) =
            new.renamed.iter().flat_map(|(new, old)| [new, old]).find(|word| !is_identifier(word))
        {
            return Err(format!("{word:?} in `renamed` is not one word"));
        }
        target.relative = new.like.filter(|like| like != name).or(target.relative);
        target.renamed.extend(new.renamed);
        target.titles.extend(new.titles);
        target.wave_sizes = new.wave_sizes.unwrap_or(target.wave_sizes);
        let earlier_processors = target.processors.values_mut().map(|processor| &mut processor.traits);
        for traits in earlier_processors.chain([&mut target.traits]) {
            self.change(traits, &new.features, &new.without, &new.quantities)?;
        }
        for (name, value) in &new.processors {
            let processor =
                self.processor(&target, name, value).map_err(|cause| format!("{name}: {cause}"))?;
            target.processors.insert(name.clone(), processor);
        }
        self.architectures.insert(name.to_owned(), target);
        Ok(())
    }

    fn processor(&self, target: &Target, name: &str, value: &toml::Value) -> Result<TargetProcessor, String> {
        if !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
            return Err("a processor's name is made of small letters, digits and `-`".to_owned());
        }
        let new = match value {
            toml::Value::Table(_) => row(value)?,
            _ => ProcessorRow { elf_mach: Some(row(value)?), ..ProcessorRow::default() },
        };
        let known = || target.processors.keys().map(String::as_str);
        let mut traits = match &new.like {
            Some(like) => {
                &target.processors.get(like).ok_or_else(|| unknown("processor", like, known()))?.traits
            }
            None => &target.traits,
        }
        .clone();
        self.change(&mut traits, &new.features, &new.without, &new.quantities)?;
        Ok(TargetProcessor {
            elf_mach: new.elf_mach.ok_or("it needs `elf_mach`")?,
            runs_on: new.runs_on,
            traits,
        })
    }

    fn change(
        &self,
        traits: &mut Traits,
        features: &[String],
        without: &[String],
        quantities: &IndexMap<String, u32>,
    ) -> Result<(), String> {
        features.iter().chain(without).try_for_each(|name| self.check_feature(name))?;
        if let Some(name) = quantities.keys().find(|name| !self.quantities.contains_key(*name)) {
            return Err(unknown("quantity", name, self.quantities.keys().map(String::as_str)));
        }
        traits.features.extend(features.iter().cloned());
        traits.features.retain(|feature| !without.contains(feature));
        traits.quantities.extend(quantities.clone());
        Ok(())
    }

    fn check(&self, target: &Target) -> Result<(), String> {
        if target.wave_sizes.is_empty() {
            return Err("it needs `wave_sizes`, or `like` to take them from".to_owned());
        }
        let all = || self.processors().map(|(_, name, _)| name);
        for (name, processor) in &target.processors {
            let lacking = self.quantities.keys().find(|one| !processor.traits.quantities.contains_key(*one));
            if let Some(quantity) = lacking.filter(|_| !target.titles.is_empty()) {
                return Err(format!("{name} has no value for the quantity {quantity}"));
            }
            if let Some(other) = processor.runs_on.iter().find(|other| all().all(|known| known != *other)) {
                return Err(format!("{name}: {}", unknown("processor", other, all())));
            }
            let mut alike =
                self.processors().filter(|one| one.1 == name || one.2.elf_mach == processor.elf_mach);
            if let Some((architecture, other, _)) = alike.find(|one| !std::ptr::eq(one.2, processor)) {
                return Err(format!("{name} has the name or the `elf_mach` of {other} in {architecture}"));
            }
        }
        Ok(())
    }
}

impl Target {
    /// Its processors as the canonical grammar has them.
    pub(super) fn canonical_processors(&self) -> Vec<Processor> {
        let canonical = |(name, processor): (&String, &TargetProcessor)| {
            let (own, common) = (&processor.traits.features, &self.traits.features);
            Processor {
                name: name.clone(),
                elf_mach: processor.elf_mach,
                features: own.difference(common).cloned().collect(),
                without: common.difference(own).cloned().collect(),
                runs_on: processor.runs_on.clone(),
            }
        };
        self.processors.iter().map(canonical).collect()
    }
}
