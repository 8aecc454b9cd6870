//! Corrections to AMD's files, kept as data in `errata/*.toml`. `docs/errata.md` has the format.
//!
//! A rule states the result that it wants, and does nothing where that already holds. If an instruction has
//! neither the expected wrong value nor the right one, it is left out. A rule that matches nothing is
//! reported.

mod availability;
mod encodings;
mod formula_text;
mod instructions;
mod kinds;
mod names;
mod operands;
mod selection;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

pub(super) use self::formula_text::FormulaText;
pub(super) use self::operands::Filter;
pub(super) use self::selection::Selection;
use super::import::Imported;
use super::pattern::Pattern;
use super::{Isa, Targets};
use crate::source::Source;
use crate::summary::Summary;
use crate::{Error, ErrorKind, Library};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ErrataFile {
    #[serde(default)]
    erratum: Vec<Erratum>,
}

type Rules<R> = Vec<Spanned<Narrowed<R>>>;

/// Its rules apply in the order of these fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Erratum {
    id: Spanned<String>,
    architectures: Pattern,
    unless: Option<Pattern>,
    /// Its rules need not match, because only some releases have the fault.
    #[serde(default)]
    optional: bool,
    reason: String,
    evidence: String,
    #[serde(default)]
    undeclared_conditions: Vec<String>,
    #[serde(default)]
    names: Rules<names::Rule>,
    #[serde(default)]
    kinds: Rules<kinds::Rule>,
    #[serde(default)]
    encodings: Rules<encodings::Rule>,
    #[serde(default)]
    instructions: Rules<instructions::AddInstructions>,
    #[serde(default)]
    forms: Rules<instructions::AddForms>,
    #[serde(default)]
    operands: Rules<operands::Rule>,
    #[serde(default)]
    implicit: Rules<operands::AddImplicit>,
    #[serde(default)]
    availability: Rules<availability::Rule>,
}

/// A rule, which `on` and `unless` may narrow to some of its erratum's architectures.
#[derive(Debug, Deserialize)]
struct Narrowed<R> {
    on: Option<Pattern>,
    unless: Option<Pattern>,
    #[serde(default)]
    optional: bool,
    #[serde(flatten)]
    rule: R,
    /// Collects unknown keys, because `deny_unknown_fields` does not work together with `flatten`.
    #[serde(flatten)]
    unknown: toml::Table,
}

trait Rule {
    /// Applies the rule. An error means that the rule is faulty, or that it conflicts with the file in a way
    /// that concerns no single instruction.
    fn apply(&self, isa: &mut Isa, outcome: &mut Outcome) -> Result<(), String>;

    /// Describes what the rule looks for, in words that can follow "there is no".
    fn sought(&self) -> String;

    /// The processor features that the rule requires.
    fn requirements(&self) -> &[String] {
        &[]
    }
}

/// What one rule did.
#[derive(Debug, Default)]
struct Outcome {
    /// Whether the rule selected anything, even something that was already right.
    matched: bool,
    changed: bool,
    /// The first thing that the rule needed and the file lacks, as can happen with an excerpt of a file.
    lacking: Option<String>,
    /// Each instruction that it has left out, with the cause.
    conflicts: Vec<(String, String)>,
}

impl Outcome {
    fn set<T: PartialEq>(&mut self, place: &mut T, wanted: T) {
        self.changed |= *place != wanted;
        *place = wanted;
    }

    fn lacks(&mut self, what: String) {
        self.lacking.get_or_insert(what);
    }
}

/// The state for applying one erratum to one file.
struct Application<'a> {
    erratum: &'a Erratum,
    /// The erratum's file.
    source: Source<'a>,
    spec: Source<'a>,
    targets: &'a Targets,
    imported: &'a mut Imported,
    unmatched: &'a mut Summary,
}

impl Application<'_> {
    fn run(mut self) -> Result<(), Error> {
        let erratum = self.erratum;
        let offset = erratum.id.span().start;
        if erratum.reason.trim().is_empty() || erratum.evidence.trim().is_empty() {
            return Err(self.fault(offset, "it needs its reason and its evidence"));
        }
        if !self.selects(Some(&erratum.architectures), erratum.unless.as_ref(), offset)? {
            return Ok(());
        }
        let conditions = &mut self.imported.undeclared_conditions;
        let known = conditions.extract_if(.., |(name, _)| erratum.undeclared_conditions.contains(name));
        let changed = (known.count() > 0)
            | self.apply(&erratum.names)?
            | self.apply(&erratum.kinds)?
            | self.apply(&erratum.encodings)?
            | self.apply(&erratum.instructions)?
            | self.apply(&erratum.forms)?
            | self.apply(&erratum.operands)?
            | self.apply(&erratum.implicit)?
            | self.apply(&erratum.availability)?;
        if changed {
            self.imported.isa.provenance.errata.push(erratum.id.get_ref().clone());
        }
        Ok(())
    }

    fn fault(&self, offset: usize, cause: impl std::fmt::Display) -> Error {
        self.source.error_at(ErrorKind::Inconsistent, offset, format!("erratum {}: {cause}", self.erratum.id))
    }

    fn selects(&self, on: Option<&Pattern>, unless: Option<&Pattern>, offset: usize) -> Result<bool, Error> {
        self.targets.selects(&self.imported.isa, on, unless).map_err(|cause| self.fault(offset, cause))
    }

    /// Applies the rules, and returns whether anything changed.
    fn apply<R: Rule>(&mut self, rules: &Rules<R>) -> Result<bool, Error> {
        let (id, source, mut changed) = (self.erratum.id.get_ref(), self.source, false);
        for spanned in rules {
            let (offset, Narrowed { on, unless, optional, rule, unknown }) =
                (spanned.span().start, spanned.get_ref());
            if let Some(key) = unknown.keys().next() {
                return Err(self.fault(offset, format!("a rule has the unknown key `{key}`")));
            }
            for feature in rule.requirements() {
                self.targets.check_feature(feature).map_err(|cause| self.fault(offset, cause))?;
            }
            if !self.selects(on.as_ref(), unless.as_ref(), offset)? {
                continue;
            }
            let mut outcome = Outcome::default();
            rule.apply(&mut self.imported.isa, &mut outcome).map_err(|cause| {
                self.fault(offset, format!("it conflicts with {}: {cause}", self.spec.name))
            })?;
            changed |= outcome.changed;
            for (instruction, cause) in outcome.conflicts {
                let cause = format!("erratum {id} disagrees: {cause}");
                self.imported.losses.add(&instruction, cause, || source.line_of(offset));
            }
            let must_match = !optional && !self.erratum.optional;
            if let Some(what) =
                outcome.lacking.or_else(|| (must_match && !outcome.matched).then(|| rule.sought()))
            {
                self.unmatched.add(id, format!("{}: {id}: there is no {what}", source.line_of(offset)));
            }
        }
        Ok(changed)
    }
}

/// Applies every erratum of the library, in the order of their files, to what was read from `spec`.
/// One with the id of an earlier one takes its place.
pub(super) fn apply(
    imported: &mut Imported,
    library: &Library,
    targets: &Targets,
    spec: Source<'_>,
    warnings: &mut Vec<Error>,
) -> Result<(), Error> {
    let (mut errata, mut unmatched) = (IndexMap::new(), Summary::default());
    for source in library.sources("errata/", ".toml")? {
        let file: ErrataFile = source.toml()?;
        errata.extend(file.erratum.into_iter().map(|one| (one.id.get_ref().clone(), (source, one))));
    }
    for (source, erratum) in errata.values() {
        Application { erratum, source: *source, spec, targets, imported, unmatched: &mut unmatched }.run()?;
    }
    warnings.extend(unmatched.warning(
        spec.name,
        "these errata find nothing to correct, so the grammar lacks what they would give it",
        "If the file spells a name in a new way, add it to `renamed` in targets.toml. If an erratum is no longer \
         needed, replace it with one of the same id. `--rules DIR` takes both.",
    ));
    Ok(())
}
