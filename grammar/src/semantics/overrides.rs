//! Semantics that a user brings, in place of the library's.

use std::path::Path;

use super::{Definition, language, xml};
use crate::amd::Isa;
use crate::input::{self, Input};
use crate::source::{Source, decode};
use crate::{Error, Library};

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
        let input = Input::new(name, bytes);
        let bytes = input.unpacked()?;
        let text = decode(name, &bytes)?;
        let source = Source { name, text: &text };
        if source.text.trim_start().starts_with('<') {
            return xml::import(isa, source);
        }
        let sources = [self.sources("semantics/", ".sem")?, vec![source]].concat();
        let targets = self.targets()?;
        let features = super::features(isa, &targets);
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
    /// The emulator's built-in computations must be pure functions. So an intrinsic keeps its built-in
    /// definition, and so does an instruction whose new definition accesses storage.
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
