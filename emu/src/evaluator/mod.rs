//! The reference evaluator, which walks a semantics tree for one lane at a time.
//!
//! It is plain on purpose. It shares only the integer arithmetic of `isakit-emu-numeric` with the
//! interpreter and the JIT, which are tested against it, and it runs the semantics that a user loads.

mod binding;
mod operation;
#[cfg(test)]
pub(crate) mod tests;
mod value;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;

use isakit_emu_ir::custom::{Behavior, Env, Machine, Semantics};
use isakit_emu_ir::definition::{Port, Signature};
use isakit_grammar::semantics::{Definition, Overrides, Place, Program, Scope};
use isakit_isa::amd::Instruction;
#[cfg(test)]
pub(crate) use value::format_of;

/// Runs definitions from a file, with no code generated for them.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use isakit_emu::Launch;
/// use isakit_emu::semantics::Evaluator;
///
/// # fn main() -> Result<(), isakit_grammar::Error> {
/// let library = isakit_grammar::Library::from_dir("specs")?;
/// let loaded = library.load("rdna3")?;
/// let isa = loaded.grammars[0].as_amd().expect("an AMD architecture");
/// let text = "[vector]\nv_add_f32: vdst = src0.f32 - src1.f32";
/// let overrides = library.load_semantics_bytes(isa, "mine.sem", text.as_bytes())?;
/// let launch = Launch::new([1, 1, 1], [64, 1, 1]).semantics(Arc::new(Evaluator::new(overrides)));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Evaluator {
    /// The programs by instruction name, in lower case. An error gives the reason why the instruction cannot
    /// be executed.
    programs: HashMap<String, Result<Arc<Program>, String>>,
}

impl Evaluator {
    /// The instructions that `overrides` does not define keep their built-in definitions.
    pub fn new(overrides: Overrides) -> Self {
        let entry = |(name, definition): (String, Definition)| {
            let program = match definition {
                Definition::Program(program) => Ok(Arc::new(program)),
                other => Err(other.to_string()),
            };
            (name.to_ascii_lowercase(), program)
        };
        Self { programs: overrides.definitions.into_iter().map(entry).collect() }
    }
}

impl Semantics for Evaluator {
    fn define(&self, instruction: &Instruction) -> Option<Arc<dyn Behavior>> {
        let name = instruction.mnemonic().to_ascii_lowercase();
        let program = self.programs.get(&name)?.clone();
        let bound = program.and_then(|program| {
            let bind = |ports| binding::ports(ports, instruction);
            Ok((bind(program.inputs())?, bind(program.outputs())?, program.clone()))
        });
        Some(match bound {
            Ok((inputs, outputs, program)) => Arc::new(Bound { program, inputs, outputs }),
            Err(reason) => Arc::new(Refused(format!("{name} is {reason}"))),
        })
    }
}

/// A program with the operands of one instruction.
#[derive(Debug)]
struct Bound {
    program: Arc<Program>,
    inputs: Vec<Port<'static>>,
    outputs: Vec<Port<'static>>,
}

impl Behavior for Bound {
    fn signature(&self) -> Signature<'_> {
        let (is_vector, saturates) =
            (self.program.scope() == Scope::Vector, self.program.reads(&Place::Clamp));
        Signature { is_vector, inputs: &self.inputs, outputs: &self.outputs, saturates }
    }

    fn reaches_registers(&self) -> bool {
        walk::reaches_registers(self.program.body())
    }

    fn evaluate(
        &self,
        env: Env,
        inputs: &[[u32; 32]],
        outputs: &mut [[u32; 32]],
        machine: &mut dyn Machine,
    ) -> Result<(), String> {
        walk::run(&self.program, env, inputs, outputs, Some(machine))
    }
}

/// An instruction that stops the kernel with this text.
#[derive(Debug)]
struct Refused(String);

impl Behavior for Refused {
    fn signature(&self) -> Signature<'_> {
        Signature { is_vector: false, inputs: &[], outputs: &[], saturates: false }
    }

    fn reaches_registers(&self) -> bool {
        false
    }

    fn evaluate(
        &self,
        _: Env,
        _: &[[u32; 32]],
        _: &mut [[u32; 32]],
        _: &mut dyn Machine,
    ) -> Result<(), String> {
        Err(self.0.clone())
    }
}
