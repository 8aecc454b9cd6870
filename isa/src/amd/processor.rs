//! The GPUs of an architecture, which need not have all of its instructions.

use core::fmt;

use super::rows::{self, run};
use super::{Architecture, DecodeError, Form, Instruction, WaveSize};

/// A GPU that implements an architecture.
#[derive(Clone, Copy)]
pub struct Processor {
    pub(super) architecture: &'static Architecture,
    pub(super) row: &'static rows::Processor,
}

impl Processor {
    /// Such as `gfx1100`.
    pub fn name(self) -> &'static str {
        self.row.name
    }

    /// Its `EF_AMDGPU_MACH` value in the flags of a code object.
    pub fn elf_mach(self) -> u8 {
        self.row.elf_mach
    }

    /// Its architecture, which may include instructions that only other processors have.
    pub fn architecture(self) -> &'static Architecture {
        self.architecture
    }

    /// Whether it has this feature, such as `dot_products`.
    pub fn has_feature(self, name: &str) -> bool {
        let lists =
            |span| run(self.architecture.tables.names, span).iter().any(|feature| feature.text == name);
        lists(self.row.added_features)
            || self.architecture.has_feature(name) && !lists(self.row.lacked_features)
    }

    /// Whether it can run `form`.
    #[inline]
    pub fn has(self, form: Form) -> bool {
        let lacked = run(self.architecture.tables.links, self.row.lacked_forms);
        form.architecture == self.architecture && lacked.binary_search(&form.index).is_err()
    }

    /// Decodes the instruction at the start of `bytes` as this processor would. An instruction that the
    /// processor lacks is reported as unknown.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let instruction = self.architecture.decode(bytes, wave_size)?;
        match self.lacked_half(&instruction) {
            None => Ok(instruction),
            Some(_) => self.twin(instruction).ok_or(DecodeError::Unknown { word: instruction.words[0] }),
        }
    }

    /// The form that this processor lacks, if any, checking both halves of a dual issue.
    #[inline]
    pub(super) fn lacked_half(self, instruction: &Instruction) -> Option<Form> {
        let halves = [instruction.form, instruction.partner].into_iter().filter(|&form| form != rows::NONE);
        halves.map(|form| Form::new(self.architecture, form)).find(|&form| !self.has(form))
    }

    /// The instruction that the same bits mean on this processor, if there is one.
    #[cold]
    fn twin(self, instruction: Instruction) -> Option<Instruction> {
        let twins = self.architecture.forms().filter_map(|form| instruction.as_form(form.index));
        twins.into_iter().find(|twin| self.lacked_half(twin).is_none())
    }
}

impl Instruction {
    /// Reinterprets the bits as `form`, if that has the same encoding and opcode. Two such forms belong to
    /// different processors.
    #[inline]
    pub(super) fn as_form(self, form: u16) -> Option<Self> {
        let bits = |index| {
            let form = Form::new(self.architecture, index);
            (form.row().encoding, form.row().number, form.shape().slot)
        };
        (self.form == form || bits(self.form) == bits(form)).then_some(Self { form, ..self })
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.row, other.row)
    }
}

impl Eq for Processor {}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
