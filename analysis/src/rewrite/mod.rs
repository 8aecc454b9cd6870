//! Changing the code of a linked object.

mod allocation;
mod code;
mod emit;
mod items;
mod layout;

use std::collections::{BTreeMap, BTreeSet};

pub use code::{Code, Variable};
pub use emit::Rewritten;
use isakit_hsaco::{CodeObject, Module};
use isakit_isa::amd::{RegisterFile, Value};

use crate::{Cause, Error, Function, Program, Registers};

/// What happens at one instruction of the original code.
#[derive(Debug, Default)]
struct Edit {
    before: Code,
    replacement: Option<Code>,
    after: Code,
}

/// Collects changes to a linked code object, and writes it back with all its addresses mended.
///
/// Every address that it takes is one of the original code, whatever has been changed so far.
#[derive(Debug)]
pub struct Rewriter<'a> {
    program: &'a Program<'a>,
    object: &'a CodeObject<'a>,
    module: Module<'a>,
    edits: BTreeMap<u64, Edit>,
    /// The instructions that hold parts of addresses.
    pinned: BTreeSet<u64>,
    /// The name and the size of each new variable.
    variables: Vec<(String, u64)>,
    allocation: allocation::Allocation,
}

impl<'a> Rewriter<'a> {
    /// Fails unless the program is a linked code object whose every use of the PC can be followed.
    pub fn new(program: &'a Program<'a>) -> Result<Self, Error> {
        let object = program.object.filter(|object| !object.is_relocatable()).ok_or(Error::NotLinked)?;
        let mut pinned = BTreeSet::new();
        for function in program.functions() {
            function.expect_decoded()?;
            let address = |position: usize| function.instructions()[position].address;
            let unknown =
                function.references.iter().filter(|it| it.target.is_none()).map(|it| address(it.base));
            if let Some(address) = function.unfollowed.iter().copied().chain(unknown).next() {
                return Err(function.error(address, Cause::UnknownAddress));
            }
            for reference in &function.references {
                pinned.extend(reference.parts.iter().map(|part| part.0).chain([reference.base]).map(address));
            }
        }
        for place in object.relocations().iter().map(|relocation| relocation.address) {
            let instructions = program.function_at(place).map_or(&[][..], Function::instructions);
            let before = &instructions[..instructions.partition_point(|placed| placed.address <= place)];
            pinned.extend(before.last().filter(|placed| place < placed.end()).map(|placed| placed.address));
        }
        let (module, edits, variables) = (Module::from_object(object)?, BTreeMap::new(), Vec::new());
        Ok(Self { program, object, module, edits, pinned, variables, allocation: Default::default() })
    }

    /// Puts code before an instruction, after any that was put there before. Branches to the instruction, and a
    /// symbol at it, now lead to the new code.
    pub fn insert_before(&mut self, address: u64, code: impl Into<Code>) -> Result<(), Error> {
        let code = self.admit(address, code.into(), false)?;
        self.edits.entry(address).or_default().before.0.extend(code.0);
        Ok(())
    }

    /// Puts code after an instruction. It runs only when execution goes straight on from there.
    pub fn insert_after(&mut self, address: u64, code: impl Into<Code>) -> Result<(), Error> {
        let code = self.admit(address, code.into(), true)?;
        self.edits.entry(address).or_default().after.0.extend(code.0);
        Ok(())
    }

    /// Puts code in place of an instruction.
    pub fn replace(&mut self, address: u64, code: impl Into<Code>) -> Result<(), Error> {
        if self.pinned.contains(&address) {
            return Err(self.program.error(address, Cause::HoldsAddress));
        }
        if self.edits.get(&address).is_some_and(|edit| edit.replacement.is_some()) {
            return Err(self.program.error(address, Cause::ReplacedTwice));
        }
        let code = self.admit(address, code.into(), false)?;
        self.edits.entry(address).or_default().replacement = Some(code);
        Ok(())
    }

    /// Removes an instruction. Branches to it lead to what follows.
    pub fn delete(&mut self, address: u64) -> Result<(), Error> {
        self.replace(address, Code::default())
    }

    /// Adds a global variable of `size` zero bytes, aligned to 16. A runtime finds it by its name.
    pub fn variable(&mut self, name: &str, size: u32) -> Result<Variable, Error> {
        if self.object.symbol(name).is_some() || self.variables.iter().any(|(known, _)| known == name) {
            return Err(Error::SymbolExists(name.to_owned()));
        }
        self.variables.push((name.to_owned(), size.into()));
        Ok(Variable(self.variables.len() - 1))
    }

    /// Registers that nothing else uses while `function` runs, in any kernel that may call it. They keep a value for
    /// as long as the wave runs. The kernels' allocations grow to hold them.
    pub fn reserve(
        &mut self,
        function: &Function,
        file: RegisterFile,
        count: u16,
    ) -> Result<Registers, Error> {
        let (position, _) = self.locate(function.address())?;
        let found = self.allocation.reserve(self.program, position, file, count);
        found.ok_or_else(|| function.error(function.address(), Cause::NoRegisters))
    }

    /// Registers that code right before the instruction at `address` may overwrite in the active lanes. They
    /// are dead registers if there are enough of those. Otherwise they lie past the registers in use, and the
    /// kernels' allocations grow. Asking again gives the same ones, so ask at once for all that one sequence
    /// needs.
    pub fn temporary(&mut self, address: u64, file: RegisterFile, count: u16) -> Result<Registers, Error> {
        let (function, position) = self.locate(address)?;
        let found = self.allocation.temporary(self.program, function, position, file, count);
        found.ok_or_else(|| self.program.error(address, Cause::NoRegisters))
    }

    /// The positions of the function and of the instruction at an address.
    fn locate(&self, address: u64) -> Result<(usize, usize), Error> {
        let find = |function: usize| Some((function, self.program.functions()[function].position(address)?));
        self.program
            .position(address)
            .and_then(find)
            .ok_or_else(|| self.program.error(address, Cause::NoInstruction))
    }

    /// Checks that code can stand at an instruction, and notes the registers that it names.
    fn admit(&mut self, address: u64, code: Code, is_after: bool) -> Result<Code, Error> {
        let (position, at) = self.locate(address)?;
        let function = &self.program.functions()[position];
        let fault = |cause| Err(function.error(address, cause));
        let placed = &function.instructions()[at];
        let modes = if is_after { placed.modes_after() } else { (placed.msbs, placed.is_indexing) };
        let fits = |it: &isakit_isa::amd::Instruction| {
            function.rules.processor.has(it.form()) && it.wave_size() == function.wave_size()
        };
        let mut values =
            code.instructions().flat_map(|instruction| instruction.uses()).map(|used| used.value);
        let is_vector =
            |value| matches!(value, Value::Register(register) if register.file != RegisterFile::Scalar);
        if !code.instructions().all(fits) {
            return fault(Cause::OtherTarget);
        }
        if modes != Default::default() && values.any(is_vector) {
            return fault(Cause::RegistersRenumbered);
        }
        drop(values);
        let is_foreign = |piece: &code::Piece| matches!(piece, code::Piece::Address(it, ..) if it.0 >= self.variables.len());
        if !code.is_movable(function) || code.0.iter().any(is_foreign) {
            return fault(Cause::PositionDependent);
        }
        self.allocation.note(position, &code);
        Ok(code)
    }
}
