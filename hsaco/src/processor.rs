//! Processors, and what each has. `specs/targets.toml` gives them.

use crate::TargetId;
use crate::generated::{Feature, PROCESSORS, Quantities};

/// A GPU, or a generic processor whose code several GPUs run.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// Such as `gfx1100`.
    pub name: &'static str,
    /// The name of its architecture, such as `rdna3`.
    pub architecture: &'static str,
    /// Its `EF_AMDGPU_MACH` value in the flags of a code object.
    pub elf_mach: u8,
    /// For a generic processor, the names of those that run its code.
    pub runs_on: &'static [&'static str],
    /// All its features.
    pub features: &'static [Feature],
    /// Its sizes and counts.
    pub quantities: Quantities,
}

impl Processor {
    /// Every processor that has an `EF_AMDGPU_MACH` value.
    pub fn all() -> &'static [Self] {
        PROCESSORS
    }

    /// The processor with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name.eq_ignore_ascii_case(name))
    }

    /// Whether it has `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether this processor runs code built for `built`, which must name this processor or its generic
    /// family.
    pub(crate) fn runs(&self, built: &TargetId) -> bool {
        self.name == built.processor
            || built.known().is_some_and(|generic| generic.runs_on.contains(&self.name))
    }

    /// Whether it stands for a family of GPUs.
    pub fn is_generic(&self) -> bool {
        !self.runs_on.is_empty()
    }
}
