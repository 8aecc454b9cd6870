//! The text language of `specs/semantics/`, as a staged compiler. docs/semantics.md is its manual.

mod description;
mod lexer;
mod lower;
mod names;
mod parser;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod value;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use self::lower::Lowerer;
use self::names::Spelling;
use self::syntax::{Items, Term, Word};
use super::{Definition, Intrinsic, Program};
use crate::amd::{IdleRule, Isa};
use crate::name::matches;
use crate::source::Source;
use crate::{Error, ErrorKind};

/// A range of bytes in one of the files.
#[derive(Debug, Clone, Copy)]
struct Span {
    file: usize,
    start: usize,
    end: usize,
}

#[derive(Debug)]
struct Fault {
    span: Span,
    cause: String,
}

impl Span {
    fn fault(self, cause: impl Into<String>) -> Fault {
        Fault { span: self, cause: cause.into() }
    }

    fn locate<T>(self, result: Result<T, String>) -> Result<T, Fault> {
        result.map_err(|cause| self.fault(cause))
    }

    fn unknown<'a>(self, what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Fault {
        self.fault(crate::name::unknown(what, name, known))
    }
}

impl Word<'_> {
    fn check_count(self, expected: usize, found: usize) -> Result<(), Fault> {
        if expected == found {
            return Ok(());
        }
        let plural = if expected == 1 { "" } else { "s" };
        Err(self.span.fault(format!("`{}` takes {expected} argument{plural}, not {found}", self.text)))
    }
}

impl Fault {
    fn report(self, sources: &[Source<'_>]) -> Error {
        let Span { file, start, end } = self.span;
        sources[file].error(ErrorKind::Malformed, start..end, self.cause)
    }
}

/// The family that defines a name.
struct Member<'a> {
    family: usize,
    span: Span,
    bindings: Vec<(&'a str, Word<'a>)>,
}

/// The definitions of some files, as they apply to one architecture.
pub(super) struct Definitions<'a> {
    sources: &'a [Source<'a>],
    features: &'a HashMap<&'a str, bool>,
    items: Items<'a>,
    /// Keyed by name, and by whether the family has a condition.
    members: HashMap<(String, bool), Member<'a>>,
    /// Each glob of instructions that are out of scope, with the part of the hardware that they belong to.
    out_of_scope: Vec<(String, &'a str)>,
    /// Every intrinsic that the files declare.
    pub intrinsics: Vec<Intrinsic>,
}

impl<'a> Definitions<'a> {
    /// Parses the files. Those before `first` only provide declarations for the others to use.
    pub fn parse(
        sources: &'a [Source<'a>],
        features: &'a HashMap<&'a str, bool>,
        first: usize,
    ) -> Result<Self, Error> {
        let (members, out_of_scope, intrinsics) = (HashMap::new(), Vec::new(), Vec::new());
        let mut all = Self { sources, features, items: Items::default(), members, out_of_scope, intrinsics };
        all.read(first).map_err(|fault| fault.report(sources))?;
        Ok(all)
    }

    fn read(&mut self, first: usize) -> Result<(), Fault> {
        for (file, source) in self.sources.iter().enumerate() {
            parser::parse(lexer::tokens(file, source.text)?, &mut self.items)?;
            if file < first {
                self.items.families.clear();
                self.items.out_of_scope.clear();
            }
        }
        let items = &self.items;
        check_unique(items.functions.iter().map(|function| function.name))?;
        check_unique(items.sets.iter().map(|(name, _)| *name))?;
        check_unique(items.enums.iter().map(|(name, _)| *name))?;
        check_unique(items.intrinsics.iter().map(|declaration| declaration.name))?;
        for declaration in &items.intrinsics {
            let text = self.sources[declaration.name.span.file].text;
            self.intrinsics.push(description::describe(declaration, text, items)?);
        }
        for (index, family) in items.families.iter().enumerate() {
            if !self.holds(family.condition.as_ref())? {
                continue;
            }
            for pattern in &family.patterns {
                for Spelling { name, bindings } in names::spell(pattern, items)? {
                    match self.members.entry((name, family.condition.is_some())) {
                        Entry::Vacant(entry) => {
                            entry.insert(Member { family: index, span: pattern.span, bindings })
                        }
                        Entry::Occupied(entry) => {
                            let Span { file, start, .. } = entry.get().span;
                            let Source { name, text } = self.sources[file];
                            let line = 1 + text[..start].matches('\n').count();
                            return Err(pattern
                                .span
                                .fault(format!("`{}` is already defined at {name}:{line}", entry.key().0)));
                        }
                    };
                }
            }
        }
        for (part, patterns) in &items.out_of_scope {
            for pattern in patterns {
                self.out_of_scope
                    .extend(names::spell(pattern, items)?.into_iter().map(|glob| (glob.name, *part)));
            }
        }
        Ok(())
    }

    /// The first name of each family that matches no instruction of `isa`, with its place.
    fn unused_families(&self, isa: &Isa) -> Vec<(&str, Span)> {
        // An alias counts only if the instruction gets its definition through it, as AMD's releases differ in
        // their aliases.
        let is_defined = |name: &String| {
            [true, false].iter().any(|&rank| self.members.contains_key(&(name.clone(), rank)))
        };
        let known = isa.instructions.iter().filter_map(|one| super::names(one).into_iter().find(is_defined));
        let known: HashSet<_> = known.collect();
        let (mut firsts, mut used) = (BTreeMap::new(), HashSet::new());
        for ((name, _), member) in &self.members {
            let first = firsts.entry(member.family).or_insert((name.as_str(), member.span));
            if (member.span.start, name.as_str()) < (first.1.start, first.0) {
                *first = (name, member.span);
            }
            used.extend(known.contains(name).then_some(member.family));
        }
        firsts.into_iter().filter(|(family, _)| !used.contains(family)).map(|(_, first)| first).collect()
    }

    /// A warning for each family that matches no instruction of `isa`.
    pub fn unused(&self, isa: &Isa) -> Vec<Error> {
        let warn = |(_, span): (_, Span)| {
            span.fault(format!("{} has no such instruction", isa.name)).report(self.sources)
        };
        self.unused_families(isa).into_iter().map(warn).collect()
    }

    /// The same families, for the report of an import.
    pub fn idle(&self, isa: &Isa) -> Vec<IdleRule> {
        let rule = |(name, span): (&str, Span)| IdleRule {
            name: format!("the semantics of {name}"),
            place: self.sources[span.file].line_of(span.start),
        };
        self.unused_families(isa).into_iter().map(rule).collect()
    }

    /// Every rule that holds, by its name. One with a condition beats one without.
    pub fn rules(&self) -> Result<BTreeMap<String, Program>, Error> {
        let ranks = self.ranked_rules().map_err(|fault| fault.report(self.sources))?;
        Ok(ranks.into_iter().flatten().collect())
    }

    /// The rules without a condition, and those whose condition holds.
    fn ranked_rules(&self) -> Result<[BTreeMap<String, Program>; 2], Fault> {
        let mut ranks = [BTreeMap::new(), BTreeMap::new()];
        for rule in &self.items.rules {
            if !self.holds(rule.condition.as_ref())? {
                continue;
            }
            for pattern in &rule.patterns {
                for Spelling { name, bindings } in names::spell(pattern, &self.items)? {
                    let program =
                        Lowerer::new(&self.items, self.features, &bindings).rule(rule, pattern.span);
                    let program =
                        program.map_err(|fault| fault.span.fault(format!("{} (in {name})", fault.cause)))?;
                    if ranks[usize::from(rule.condition.is_some())].insert(name.clone(), program).is_some() {
                        return Err(pattern.span.fault(format!("the rule `{name}` is declared twice")));
                    }
                }
            }
        }
        Ok(ranks)
    }

    /// Whether a family or a rule with this condition is for the architecture.
    fn holds(&self, condition: Option<&Term<'a>>) -> Result<bool, Fault> {
        condition.map_or(Ok(true), |term| Lowerer::new(&self.items, self.features, &[]).has(term))
    }

    /// The definition for the first of an instruction's lower-case `names` that has one.
    pub fn define(&self, names: &[String]) -> Result<Option<Definition>, Error> {
        let member = |name: &String| {
            [true, false].into_iter().find_map(|rank| self.members.get(&(name.clone(), rank)))
        };
        let Some((name, member)) = names.iter().find_map(|name| Some((name, member(name)?))) else {
            let part =
                self.out_of_scope.iter().find(|(glob, _)| names.iter().any(|name| matches(glob, name)));
            return Ok(part.map(|(_, part)| Definition::OutOfScope((*part).to_owned())));
        };
        let lowerer = Lowerer::new(&self.items, self.features, &member.bindings);
        let definition = lowerer.definition(&self.items.families[member.family], member.span);
        definition
            .map(Some)
            .map_err(|fault| fault.span.fault(format!("{} (in {name})", fault.cause)).report(self.sources))
    }
}

fn check_unique<'a>(mut names: impl Iterator<Item = Word<'a>>) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.text)) {
        Some(name) => Err(name.span.fault(format!("`{}` is declared twice", name.text))),
        None => Ok(()),
    }
}
