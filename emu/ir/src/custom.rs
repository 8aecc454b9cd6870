//! Semantics that are loaded at run time, in place of the built-in ones.

use std::fmt::Debug;
use std::sync::Arc;

use isakit_isa::amd::Instruction;

use crate::definition::Signature;

/// A set of definitions.
pub trait Semantics: Send + Sync {
    /// How the instruction behaves, or `None` to leave it to the built-in definition.
    fn define(&self, instruction: &Instruction) -> Option<Arc<dyn Behavior>>;
}

/// The definition of one instruction. The emulator applies the modifiers around it.
pub trait Behavior: Debug + Send + Sync {
    /// What it reads and writes.
    fn signature(&self) -> Signature<'_>;

    /// Whether it uses [`Machine`] to reach registers other than its operands.
    fn reaches_registers(&self) -> bool;

    /// Runs it for one active lane, or for the wave.
    ///
    /// A value is 32 little-endian words, and a bit is word 0. The outputs start as zeros. An error stops
    /// the kernel with that text.
    fn evaluate(
        &self,
        env: Env,
        inputs: &[[u32; 32]],
        outputs: &mut [[u32; 32]],
        machine: &mut dyn Machine,
    ) -> Result<(), String>;
}

/// What a definition sees besides its operands.
#[derive(Debug, Clone, Copy)]
pub struct Env {
    /// The lane, from 0 to 63.
    pub lane: u32,
    /// Whether the instruction's CLAMP bit is set.
    pub clamp: bool,
    /// The MODE register. A bit that the generation lacks has the value that matches the hardware's fixed
    /// behavior.
    pub mode: u32,
}

/// A kind of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// The device's buffers.
    Global,
    /// The workgroup's local data share.
    Lds,
}

/// The state that a definition can reach beyond its operands. Registers that do not exist read as zero.
pub trait Machine {
    /// Reads memory.
    fn read(&mut self, storage: Storage, address: u64, into: &mut [u8]) -> Result<(), String>;
    /// Writes memory.
    fn write(&mut self, storage: Storage, address: u64, from: &[u8]) -> Result<(), String>;
    /// A lane of a vector register.
    fn vgpr(&self, register: u32, lane: u32) -> u32;
    /// Sets a lane of a vector register.
    fn set_vgpr(&mut self, register: u32, lane: u32, value: u32);
    /// A scalar register, by its operand code.
    fn sgpr(&self, code: u32) -> u32;
    /// Sets a scalar register.
    fn set_sgpr(&mut self, code: u32, value: u32);
}
