//! The grammars by which a module is read.

use super::{EXTENDED_SETS, InstructionSet, SET, SpirvVersion, VERSION};

/// A core grammar and extended sets. The default is those that are built in.
///
/// Others come from `isakit gen --backend rust`, or at run time from `isakit_asm::spirv::load_tables`.
#[derive(Clone, Copy)]
#[must_use]
pub struct Tables {
    core: &'static InstructionSet,
    version: SpirvVersion,
    sets: &'static [&'static InstructionSet],
}

impl Default for Tables {
    fn default() -> Self {
        Self { core: &SET, version: VERSION, sets: &[] }
    }
}

impl core::fmt::Debug for Tables {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "SPIR-V {} with {} added sets", self.version, self.sets.len())
    }
}

impl Tables {
    /// Replaces the built-in core grammar with `core`, which describes SPIR-V up to `version`.
    pub fn with_core(self, core: &'static InstructionSet, version: SpirvVersion) -> Self {
        Self { core, version, ..self }
    }

    /// Adds these extended sets, which take precedence over the built-in ones.
    pub fn with_sets(self, sets: &'static [&'static InstructionSet]) -> Self {
        Self { sets, ..self }
    }

    /// The core instructions.
    #[inline]
    pub fn core(&self) -> &'static InstructionSet {
        self.core
    }

    /// The newest version that the core describes.
    pub fn version(&self) -> SpirvVersion {
        self.version
    }

    /// Whether the core describes `version`.
    pub fn describes(&self, version: SpirvVersion) -> bool {
        (SpirvVersion::new(1, 0)..=self.version).contains(&version)
    }

    /// The extended set that a module imports by this string. If several match, it is the newest.
    pub fn extended_set(&self, import: &str) -> Option<&'static InstructionSet> {
        [self.sets, EXTENDED_SETS].into_iter().find_map(|sets| {
            sets.iter().copied().filter(|set| set.is_imported_by(import)).max_by_key(|set| set.version())
        })
    }
}
