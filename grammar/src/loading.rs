//! Turns the files behind some paths into grammars.

use std::path::Path;

use rayon::prelude::*;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::input::{self, Input};
use crate::source::{Source, decode};
use crate::summary::counted;
use crate::xml::Reader;
use crate::{Error, ErrorKind, Grammar, Library, OutputFile, Provenance, amd, json, spirv};

/// The result of loading specifications.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Loaded {
    /// One for each specification file, in the order of their names.
    pub grammars: Vec<Grammar>,
    /// What was odd in the files, but did not stop the import.
    pub warnings: Vec<Error>,
    /// Information that is not a fault: files that are not specifications, and known gaps.
    pub notes: Vec<Error>,
    /// For each of AMD's files, a record for `expected/` that describes this import.
    #[doc(hidden)]
    pub records: Vec<OutputFile>,
}

/// Canonical JSON and Khronos's JSON have one of these, and the JSON files beside them have none.
const GRAMMAR_KEYS: [&str; 3] = ["\"format_version\"", "\"opname\"", "\"magic_number\""];

/// What a file is for.
enum Role {
    Specification,
    /// Extra instructions for the architecture of this name.
    Additions(String),
    Semantics,
    /// It is not an input. The text says what it is instead.
    Unrelated(String),
}

impl Library {
    /// Loads and validates a specification: AMD's XML, Khronos's JSON or canonical JSON, as a file, a
    /// `.gz`, a `.zip` or a folder; or the name of a built-in grammar or of one of its processors.
    pub fn load(&self, spec: impl AsRef<Path>) -> Result<Loaded, Error> {
        self.load_all(&[spec], &[])
    }

    /// Loads specifications together, as if one folder held them, so that an extended SPIR-V set finds its
    /// core grammar. Files with a name in `skipped` are left out.
    pub fn load_all(&self, specs: &[impl AsRef<Path>], skipped: &[String]) -> Result<Loaded, Error> {
        let mut inputs = Vec::new();
        for spec in specs {
            inputs.extend(self.open(spec.as_ref())?);
        }
        for name in skipped {
            let is_it =
                |input: &mut Input<'_>| input.file_name().eq_ignore_ascii_case(input::file_name(name));
            if inputs.extract_if(.., is_it).count() == 0 {
                return Err(Error::new(ErrorKind::Io, name, "there is no such file to skip"));
            }
        }
        self.load_inputs(&inputs)
    }

    /// Loads and validates one specification from memory. Errors call it `name`.
    pub fn load_bytes(&self, name: &str, bytes: &[u8]) -> Result<Loaded, Error> {
        self.load_inputs(&[Input::new(name, bytes)])
    }

    /// Loads every built-in specification.
    pub fn load_built_ins(&self) -> Result<Loaded, Error> {
        self.load_inputs(&self.built_ins().map(|(_, input)| input).collect::<Vec<_>>())
    }

    fn open(&self, path: &Path) -> Result<Vec<Input<'_>>, Error> {
        let is_bare_name = path.components().count() == 1 && !path.is_file();
        if is_bare_name && let Some(input) = self.built_in(&path.to_string_lossy())? {
            return Ok(vec![input]);
        }
        if is_bare_name && !path.exists() {
            let names = Vec::from_iter(self.built_ins().map(|(name, _)| name)).join(", ");
            return Err(Error::io(path, format!("no such file, and not a built-in name ({names})")));
        }
        input::open_with_semantics(path)
    }

    fn load_inputs(&self, all: &[Input<'_>]) -> Result<Loaded, Error> {
        let targets = self.targets()?;
        let (mut loaded, mut specs, mut additions) = (Loaded::default(), Vec::new(), Vec::new());
        for input in all {
            match role(input, &targets) {
                Role::Additions(base) => additions.push((base, input)),
                Role::Semantics => {}
                Role::Unrelated(what) if input.is_one_of_several => {
                    let cause = format!("skipped: it is {what}, and no specification");
                    loaded.notes.push(Error::new(ErrorKind::Unsupported, &input.name, cause));
                }
                Role::Specification | Role::Unrelated(_) => specs.push(input),
            }
        }
        let load = |input: &&Input<'_>| self.load_input(input, all, &additions, &targets);
        let results: Vec<_> = specs.par_iter().map(load).collect();
        let mut faults = Vec::new();
        for (input, result) in specs.iter().zip(results) {
            match result {
                Ok(one) => loaded.append(one),
                // A fault in the rules is not this file's, and leaving the file out would not help.
                Err(error) if self.has_rules(error.file()) && !error.cause().contains(&input.name) => {
                    return Err(error);
                }
                Err(error) => faults.push((input.file_name(), error)),
            }
        }
        if !faults.is_empty() {
            return Err(all_faults(faults, specs.len()));
        }
        for (base, input) in additions {
            let is_applied = |grammar: &Grammar| {
                grammar.provenance().additions.iter().any(|name| name == input.file_name())
            };
            if !loaded.grammars.iter().any(is_applied) {
                let cause = format!("it adds to {base}, whose XML file is not given with it");
                loaded.warnings.push(Error::new(ErrorKind::Inconsistent, &input.name, cause));
            }
        }
        if loaded.grammars.is_empty()
            && let Some(cause) = loaded.warnings.first().or(loaded.notes.first())
        {
            return Err(cause.clone());
        }
        spirv::link(&loaded.grammars, specs.iter().map(|input| input.name.as_str()), self)?;
        Ok(loaded)
    }

    fn load_input(
        &self,
        input: &Input<'_>,
        all: &[Input<'_>],
        additions: &[(String, &Input<'_>)],
        targets: &amd::Targets,
    ) -> Result<Loaded, Error> {
        let bytes = input.unpacked()?;
        let text = decode(&input.name, &bytes)?;
        let source = Source { name: &input.name, text: &text };
        let digest = || hex::encode(Sha256::digest(&bytes));
        let unhashed = Provenance { source: input.file_name().to_owned(), ..Provenance::default() };
        let mut loaded = Loaded::default();
        let mut grammar = match source.text.trim_start().chars().next() {
            Some('<') => {
                let import = || amd::import(source, additions, unhashed, self, targets, &mut loaded);
                let (isa, sha256) = rayon::join(import, digest);
                let mut isa = isa?;
                isa.provenance.sha256 = sha256;
                Grammar::Amd(Box::new(isa))
            }
            Some('{') => {
                let grammar = match json::read(source)? {
                    Some(canonical) => canonical,
                    None => {
                        let provenance = Provenance { sha256: digest(), ..unhashed };
                        Grammar::Spirv(Box::new(spirv::import(
                            source,
                            provenance,
                            self,
                            &mut loaded.warnings,
                        )?))
                    }
                };
                match &grammar {
                    Grammar::Amd(isa) => {
                        amd::validate(isa, source)?;
                        loaded.notes.extend(amd::note_of_absence(isa, source));
                    }
                    Grammar::Spirv(isa) => spirv::validate(isa, source)?,
                }
                grammar
            }
            _ => {
                return Err(source.error_at(
                    ErrorKind::Malformed,
                    0,
                    "expected a specification in XML or JSON",
                ));
            }
        };
        if let Grammar::Amd(isa) = &mut grammar {
            loaded.warnings.extend(self.apply_semantics(isa, input, all)?);
        }
        if input.is_built_in {
            // The manual lists the gaps of the built-in specifications, and a user can do nothing about them.
            loaded.notes.clear();
        }
        loaded.grammars.push(grammar);
        Ok(loaded)
    }
}

impl Loaded {
    /// Adds what another load gave.
    pub fn append(&mut self, other: Self) {
        self.grammars.extend(other.grammars);
        self.warnings.extend(other.warnings);
        self.notes.extend(other.notes);
        self.records.extend(other.records);
    }
}

/// One error that lists each faulty file among `count`, and says how to go on without them.
fn all_faults(faults: Vec<(&str, Error)>, count: usize) -> Error {
    let flags = Vec::from_iter(faults.iter().map(|(name, _)| format!("--skip {name}"))).join(" ");
    let others = count - faults.len();
    let mut errors = faults.into_iter().map(|(_, error)| error);
    let first = errors.next().expect("there is a fault");
    let all = errors.fold(first, |all, next| all.followed_by(format_args!("error: {next}")));
    match others {
        0 => all,
        _ => {
            all.followed_by(format_args!("To take only the other {}, add: {flags}", counted(others, "file")))
        }
    }
}

/// A file that cannot be read counts as a specification, so that loading it reports the fault.
fn role(input: &Input<'_>, targets: &amd::Targets) -> Role {
    /// The root element of any XML file that we read starts within this many bytes.
    const HEAD: u64 = 1 << 16;
    if input.is_semantics() {
        return Role::Semantics;
    }
    if input.is_built_in {
        return Role::Specification;
    }
    let head = input.head(HEAD);
    let text = encoding_rs::UTF_8.decode(&head).0;
    let source = Source { name: &input.name, text: &text };
    if source.text.trim_start().starts_with('<') {
        return match Reader::new(&source) {
            Ok((_, root)) if root.name == amd::additions::ROOT => {
                amd::additions::base(source, targets).map_or(Role::Specification, Role::Additions)
            }
            Ok((_, root)) if root.name != "Spec" => {
                Role::Unrelated(format!("XML whose root is <{}>", root.name))
            }
            _ => Role::Specification,
        };
    }
    let is_other_json = || {
        let bytes = input.unpacked().ok()?;
        let source = Source { name: &input.name, text: &decode(&input.name, &bytes).ok()? };
        source.json::<IgnoredAny>().ok()?;
        Some(!GRAMMAR_KEYS.iter().any(|key| source.text.contains(key)))
    };
    if input.is_one_of_several && is_other_json() == Some(true) {
        return Role::Unrelated("other JSON".to_owned());
    }
    Role::Specification
}
