//! Semantics that a user brings, in place of the library's.

use std::path::Path;

use super::{Definition, language, xml};
use crate::amd::Isa;
use crate::input::{self, Input};
use crate::source::Source;
use crate::{Error, ErrorKind, Library};

/// What ends the name of one of AMD's semantics files, where its ISA file has `.xml`.
const XML_ENDING: &str = ".semantics.xml";

/// The definitions of one file, for one architecture.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// Each with the name of its instruction.
    pub definitions: Vec<(String, Definition)>,
    /// What could not be used, and why.
    pub warnings: Vec<Error>,
}

impl Library {
    /// Reads semantics for `isa` from a file in AMD's XML, or in the text language, in which case it may
    /// use the library's functions.
    pub fn load_semantics(&self, isa: &Isa, path: impl AsRef<Path>) -> Result<Overrides, Error> {
        let path = path.as_ref();
        self.load_semantics_bytes(isa, &path.display().to_string(), &input::read(path)?)
    }

    /// As [`Library::load_semantics`], from memory. Errors call it `name`.
    pub fn load_semantics_bytes(&self, isa: &Isa, name: &str, bytes: &[u8]) -> Result<Overrides, Error> {
        let input = Input { name: name.to_owned(), bytes: bytes.into() };
        let bytes = input.unpacked()?;
        let source = Source::new(name, &bytes)?;
        if source.text.trim_start().starts_with('<') {
            return xml::import(isa, source);
        }
        let sources = [self.sources("semantics/", ".sem")?, vec![source]].concat();
        let features = super::features(isa);
        let definitions = language::Definitions::parse(&sources, &features, sources.len() - 1)?;
        let mut overrides = Overrides { definitions: Vec::new(), warnings: definitions.unused(isa) };
        for instruction in &isa.instructions {
            let Some(definition) = definitions.define(&super::names(instruction))? else { continue };
            let fault = |cause| super::inconsistent(instruction, source, cause);
            if matches!(definition, Definition::Intrinsic(..)) {
                return Err(fault(
                    "an intrinsic is compiled into the emulator, and cannot be loaded".to_owned(),
                ));
            }
            super::check_fit(&definition, instruction).map_err(fault)?;
            overrides.definitions.push((instruction.name.clone(), definition));
        }
        Ok(overrides)
    }

    /// Gives `isa` the semantics of those `inputs` that belong with its file `own`.
    ///
    /// Generated executors are pure functions, so intrinsics stay, and so does whatever would need one.
    pub(crate) fn apply_semantics(
        &self,
        isa: &mut Isa,
        own: &Input<'_>,
        inputs: &[Input<'_>],
    ) -> Result<Vec<Error>, Error> {
        let mut warnings = Vec::new();
        for input in inputs.iter().filter(|input| input.is_semantics_of(own)) {
            let overrides = self.load_semantics_bytes(isa, &input.name, &input.bytes)?;
            let choose = |instruction: &crate::amd::Instruction| {
                let new = overrides
                    .definitions
                    .iter()
                    .rfind(|(name, _)| *name == instruction.name)
                    .map(|(_, new)| new);
                match (isa.definition(instruction), new) {
                    (old @ Some(Definition::Intrinsic(..) | Definition::OutOfScope(_)), _) => old.cloned(),
                    (old @ Some(_), Some(Definition::Program(program))) if !program.is_pure() => old.cloned(),
                    (old, new) => new.or(old).cloned(),
                }
            };
            let chosen = isa.instructions.iter().map(choose).collect();
            super::pool(isa, chosen);
            warnings.extend(overrides.warnings);
        }
        Ok(warnings)
    }
}

impl Input<'_> {
    pub(crate) fn is_semantics(&self) -> bool {
        self.file_name().to_ascii_lowercase().ends_with(XML_ENDING)
    }

    fn is_semantics_of(&self, other: &Self) -> bool {
        let isa_name = self.file_name().to_ascii_lowercase().replace(XML_ENDING, ".xml");
        self.is_semantics() && isa_name.eq_ignore_ascii_case(other.file_name())
    }
}

/// The inputs at `path`. An ISA file brings the semantics file beside it, which by itself gives nothing.
pub(crate) fn open_with_semantics(path: &Path) -> Result<Vec<Input<'static>>, Error> {
    let mut inputs = input::open(path)?;
    let mut partners = Vec::new();
    if let [only] = inputs.as_slice()
        && let Some(stem) =
            only.file_name().strip_suffix(XML_ENDING).or(only.file_name().strip_suffix(".xml"))
        && only.name == path.display().to_string()
    {
        let ending = if only.is_semantics() { ".xml" } else { XML_ENDING };
        partners.extend(["", ".gz"].map(|packed| path.with_file_name(format!("{stem}{ending}{packed}"))));
        partners.retain(|partner| partner.is_file());
        if only.is_semantics() && !partners.is_empty() {
            return Ok(Vec::new());
        }
    }
    if let Some(partner) = partners.first() {
        inputs.extend(input::open(partner)?);
    }
    match inputs
        .iter()
        .find(|input| input.is_semantics() && !inputs.iter().any(|isa| input.is_semantics_of(isa)))
    {
        Some(alone) => {
            let cause = format!(
                "semantics need their ISA file, {}, beside them",
                alone.file_name().replace(XML_ENDING, ".xml")
            );
            Err(Error::new(ErrorKind::Inconsistent, &alone.name, cause))
        }
        None => Ok(inputs),
    }
}
