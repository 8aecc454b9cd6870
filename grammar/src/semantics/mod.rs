//! What instructions do: one typed tree, made from our text language or from AMD's semantics XML.
//!
//! ```no_run
//! use isakit_grammar::Library;
//!
//! let loaded = Library::from_dir("specs")?.load("rdna3")?;
//! let isa = loaded.grammars[0].as_amd().expect("an AMD architecture");
//! let add = isa.instruction("v_add_f32").and_then(|instruction| isa.definition(instruction));
//! assert_eq!(add.expect("a definition").to_string(), "vdst.f32 = src0.f32 + src1.f32");
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

mod intrinsic;
mod json;
mod language;
mod op;
mod overrides;
mod print;
mod program;
mod tree;
mod types;
mod xml;

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
pub use intrinsic::{Intrinsic, Parameter};
pub use op::Op;
pub use overrides::Overrides;
pub use program::{Argument, Definition, Program, Scope};
pub use tree::{Expression, Node, Place, Statement, View};
pub use types::{Element, FloatFormat, Type};

use crate::amd::{Attachment, Instruction, Isa, Targets};
use crate::source::Source;
use crate::{Error, Library};

/// The feature of the architectures that have semantics.
const EMULATED: &str = "emulated";

impl Isa {
    /// Whether its instructions are meant to have semantics.
    pub(crate) fn is_emulated(&self) -> bool {
        self.set.features.iter().any(|feature| feature == EMULATED)
    }

    /// What one of this architecture's instructions does, if that is known.
    pub fn definition(&self, instruction: &Instruction) -> Option<&Definition> {
        self.set.semantics.get(instruction.detail.semantics?)
    }

    /// What one of its instructions does, in words, if that is an intrinsic.
    pub fn explanation(&self, instruction: &Instruction) -> Option<String> {
        let Definition::Intrinsic(name, arguments) = self.definition(instruction)? else { return None };
        Some(self.set.intrinsics.iter().find(|known| known.name == *name)?.describe(arguments))
    }
}

impl Library {
    /// The rules of `semantics/` as they hold for `isa`, by their names: the addressing, the atomics, the
    /// modifiers and the moves between lanes that the emulator applies around its primitives.
    pub fn semantic_rules(&self, isa: &Isa) -> Result<BTreeMap<String, Program>, Error> {
        let (sources, targets) = (self.sources("semantics/", ".sem")?, self.targets()?);
        language::Definitions::parse(&sources, &features(isa, &targets), 0)?.rules()
    }
}

/// The names that conditions can test: each feature and architecture, with whether it applies to `isa`.
fn features<'a>(isa: &'a Isa, targets: &'a Targets) -> HashMap<&'a str, bool> {
    let declared =
        targets.features.keys().chain(targets.architectures.keys()).map(|name| (name.as_str(), false));
    declared.chain(isa.set.features.iter().chain([&isa.name]).map(|name| (name.as_str(), true))).collect()
}

/// The names under which an instruction can be defined: its own first, and then its aliases.
fn names(instruction: &Instruction) -> Vec<String> {
    instruction.names().map(str::to_ascii_lowercase).collect()
}

/// Gives each instruction its definition from the library's `semantics/` folder.
pub(crate) fn attachment(
    isa: &Isa,
    library: &Library,
    targets: &Targets,
    source: Source<'_>,
    warnings: &mut Vec<Error>,
) -> Result<Attachment, Error> {
    let (sources, features) = (library.sources("semantics/", ".sem")?, features(isa, targets));
    // A known architecture that is not emulated gets no definitions, since those of its relatives would be
    // guesses.
    if targets.architectures.contains_key(&isa.name) && features.get(EMULATED) == Some(&false) {
        return Ok(Attachment { attach: Box::new(|_| ()), idle: Vec::new() });
    }
    let definitions = language::Definitions::parse(&sources, &features, 0)?;
    let define = |instruction: &Instruction| {
        let definition = definitions.define(&names(instruction))?;
        let misfit = |cause| warnings.push(inconsistent(instruction, source, cause));
        let fits =
            definition.iter().try_for_each(|definition| check_fit(definition, instruction)).map_err(misfit);
        Ok(fits.ok().and(definition))
    };
    let chosen = isa.instructions.iter().map(define).collect::<Result<_, Error>>()?;
    let mut intrinsics = definitions.intrinsics.clone();
    let attach = move |isa: &mut Isa| {
        pool(isa, chosen);
        intrinsics.retain(|intrinsic| {
            let calls_it =
                |one: &Definition| matches!(one, Definition::Intrinsic(name, _) if *name == intrinsic.name);
            isa.set.semantics.iter().any(calls_it)
        });
        isa.set.intrinsics = intrinsics;
    };
    Ok(Attachment { attach: Box::new(attach), idle: definitions.idle(isa) })
}

/// Stores one definition for each instruction, and equal ones once.
fn pool(isa: &mut Isa, definitions: Vec<Option<Definition>>) {
    let mut pool = IndexSet::new();
    for (instruction, definition) in isa.instructions.iter_mut().zip(definitions) {
        instruction.detail.semantics = definition.map(|definition| pool.insert_full(definition).0);
    }
    isa.set.semantics = pool.into_iter().collect();
}

/// Checks that every instruction's definition exists and fits it.
pub(crate) fn validate(isa: &Isa, source: Source<'_>) -> Result<(), Error> {
    isa.instructions.iter().try_for_each(|instruction| {
        match (instruction.detail.semantics, isa.definition(instruction)) {
            (_, Some(definition)) => {
                check_fit(definition, instruction).map_err(|cause| inconsistent(instruction, source, cause))
            }
            (Some(index), None) => {
                Err(inconsistent(instruction, source, format!("there are no semantics numbered {index}")))
            }
            (None, None) => Ok(()),
        }
    })
}

fn check_fit(definition: &Definition, instruction: &Instruction) -> Result<(), String> {
    let Definition::Program(program) = definition else { return Ok(()) };
    for (place, _) in program.inputs().iter().chain(program.outputs()) {
        let Place::Operand(name, _) = place else { continue };
        let mut forms = instruction.detail.forms.iter();
        if let Some(form) = forms.find(|form| form.operands.iter().all(|operand| operand.name != *name)) {
            return Err(format!(
                "its semantics use the operand `{name}`, which its {} form lacks",
                form.encoding
            ));
        }
    }
    Ok(())
}

fn inconsistent(instruction: &Instruction, source: Source<'_>, cause: String) -> Error {
    Error::inconsistent(source.name, format!("instruction {}", instruction.name), cause)
}
