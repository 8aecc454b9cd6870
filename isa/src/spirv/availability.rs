//! When a module may use an instruction or an enumerant.

use core::fmt;

use super::Capability;

/// A version of SPIR-V.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpirvVersion {
    /// The 1 of 1.3.
    pub major: u8,
    /// The 3 of 1.3.
    pub minor: u8,
}

impl SpirvVersion {
    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The version that the second word of a module states.
    pub const fn from_word(word: u32) -> Self {
        let [_, major, minor, _] = word.to_be_bytes();
        Self { major, minor }
    }

    /// The second word of a module of this version.
    pub const fn word(self) -> u32 {
        u32::from_be_bytes([0, self.major, self.minor, 0])
    }
}

impl fmt::Display for SpirvVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// When a module may use an instruction or an enumerant.
#[derive(Debug, Clone, Copy)]
pub struct Availability {
    pub(super) since: Option<SpirvVersion>,
    pub(super) until: Option<SpirvVersion>,
    pub(super) capabilities: &'static [u32],
    pub(super) extensions: &'static [&'static str],
    pub(super) provisional: bool,
}

impl Availability {
    /// The first version that has it without an extension, if any does.
    pub fn since(&self) -> Option<SpirvVersion> {
        self.since
    }

    /// The last version that has it, if a later one removed it.
    pub fn until(&self) -> Option<SpirvVersion> {
        self.until
    }

    /// Whether `version` has it without an extension.
    pub fn is_in(&self, version: SpirvVersion) -> bool {
        self.since.is_some_and(|since| since <= version) && self.until.is_none_or(|until| version <= until)
    }

    /// The capabilities that enable it; any one of them is enough. For a capability, these are the ones that
    /// it implies.
    pub fn capabilities(&self) -> impl ExactSizeIterator<Item = Capability> + use<> {
        self.capabilities.iter().copied().map(Capability)
    }

    /// Whether it needs no capability, or one that is among `declared` or that those imply.
    pub fn is_enabled_by(&self, declared: &[Capability]) -> bool {
        let is_declared = |needed| declared.iter().any(|capability| capability.implies(needed));
        self.capabilities.is_empty() || self.capabilities().any(is_declared)
    }

    /// The extensions that add it to a version that lacks it; any one of them is enough.
    pub fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    /// Whether Khronos may still change it.
    pub fn is_provisional(&self) -> bool {
        self.provisional
    }
}

impl Capability {
    /// Whether declaring this capability also declares `other`. Each implies itself.
    pub fn implies(self, other: Self) -> bool {
        let mut implied = self.info().into_iter().flat_map(|info| info.availability().capabilities());
        self == other || implied.any(|capability| capability.implies(other))
    }
}
