//! What to assemble or disassemble for.

use std::fmt;
use std::str::FromStr;

use isakit_hsaco::{TargetId, Wanted};
use isakit_isa::amd::{self, Architecture, Instruction, Processor, WaveSize};

use super::Error;

/// An architecture such as `rdna3`, or a processor such as `gfx1100` or `gfx90a:xnack-`.
#[derive(Clone)]
pub struct Target {
    processor: Processor,
    id: TargetId,
    names_processor: bool,
}

impl Target {
    /// The target of a code object.
    pub fn of(id: &TargetId) -> Result<Self, Error> {
        let processor = amd::processor(&id.processor).ok_or_else(|| Error::UnknownTarget(id.to_string()))?;
        Ok(Self { processor, id: id.clone(), names_processor: true })
    }

    /// Its instruction set.
    pub fn architecture(&self) -> &'static Architecture {
        self.processor.architecture()
    }

    /// The processor to assemble for. If the target is an architecture, this is its usual processor.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// Decodes the instruction at the start of `bytes`. If the target is an architecture, the instructions of
    /// all its processors are accepted.
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8], wave_size: WaveSize) -> Option<Instruction> {
        match self.names_processor {
            true => self.processor.decode(bytes, wave_size).ok(),
            false => self.architecture().decode(bytes, wave_size).ok(),
        }
    }

    /// Its processor and settings. If the target is an architecture, this names its usual processor.
    pub fn id(&self) -> &TargetId {
        &self.id
    }

    /// Whether code built for `built` suits this target. It must run on the target's processor or, if the
    /// target is an architecture, on any of its processors.
    pub fn accepts(&self, built: &TargetId) -> bool {
        self.wanted().accepts(built)
    }

    /// The request that selects this target's code from a fat binary.
    pub fn wanted(&self) -> Wanted {
        match self.names_processor {
            true => Wanted::Processor(self.id.clone()),
            false => Wanted::Architecture(self.architecture().name()),
        }
    }

    /// The wave size with this many lanes, or the usual one.
    pub fn wave_size(&self, lanes: Option<u32>) -> Result<WaveSize, Error> {
        let mut sizes = self.architecture().wave_sizes().iter().copied();
        let found = sizes.find(|size| lanes.is_none_or(|lanes| size.lanes() == lanes));
        found.ok_or(Error::WaveSize(self.architecture().name(), lanes.unwrap_or(0)))
    }
}

pub(super) fn names() -> String {
    Vec::from_iter(amd::ARCHITECTURES.iter().map(|architecture| architecture.name())).join(", ")
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.to_ascii_lowercase().contains("gfx") {
            return Self::of(&text.parse()?);
        }
        let usual = amd::architecture(text).and_then(|architecture| architecture.processors().next());
        let processor = usual.ok_or_else(|| Error::UnknownTarget(text.to_owned()))?;
        Ok(Self { processor, id: processor.name().parse()?, names_processor: false })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.names_processor { self.id.fmt(f) } else { f.write_str(self.architecture().name()) }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
