//! Target ids, and their form in an ELF header's flags.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Feature, Processor, Quantities};

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// A processor and the settings that its code needs, written as in `gfx90a:sramecc+:xnack-`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TargetId {
    /// The processor's name, in lower case.
    pub processor: String,
    /// Whether memory accesses can be replayed after a page fault; `None` for either.
    pub xnack: Option<bool>,
    /// Whether registers and LDS are error-corrected; `None` for either.
    pub sramecc: Option<bool>,
}

impl TargetId {
    /// Whether code built for `built` runs on this target. It must be for this processor or its generic
    /// family, and the two must agree on every setting that both state.
    pub fn accepts(&self, built: &TargetId) -> bool {
        let agree = |ours: Option<bool>, theirs: Option<bool>| ours.zip(theirs).is_none_or(|(a, b)| a == b);
        let in_family = self.known().is_some_and(|processor| processor.runs(built));
        (self.processor == built.processor || in_family)
            && agree(self.xnack, built.xnack)
            && agree(self.sramecc, built.sramecc)
    }

    /// The major version, minor version and stepping: 9, 0 and 10 for gfx90a.
    pub fn version(&self) -> [u32; 3] {
        let number = self.processor.strip_prefix("gfx").unwrap_or_default();
        if number.contains('-') {
            let mut parts = number.split('-').map(|part| part.parse().unwrap_or(0));
            return [parts.next().unwrap_or(0), parts.next().unwrap_or(0), 0];
        }
        let mut digits = number.chars();
        let mut last = || digits.next_back().and_then(|digit| digit.to_digit(16)).unwrap_or(0);
        let (stepping, minor) = (last(), last());
        [digits.as_str().parse().unwrap_or(0), minor, stepping]
    }

    /// What is known of its processor. A bundle may name one that is newer than this release.
    pub fn known(&self) -> Option<&'static Processor> {
        Processor::named(&self.processor)
    }

    /// Whether its processor is known and has `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        self.known().is_some_and(|processor| processor.has(feature))
    }

    /// The sizes and counts of its processor. They are all 0 if that is not known.
    pub fn quantities(&self) -> Quantities {
        self.known().map(|processor| processor.quantities).unwrap_or_default()
    }

    /// Reads `e_flags`. Before version 4, each setting is a single bit.
    pub(crate) fn from_elf_flags(flags: u32, version: Option<u8>) -> Result<Self, Error> {
        let machine = flags as u8;
        let known = Processor::all().iter().find(|processor| processor.elf_mach == machine);
        let Processor { name, .. } = known
            .ok_or_else(|| Error::Unsupported(format!("the processor with ELF number {machine:#04x}")))?;
        let setting = |shift: u32, old_shift: u32| match version {
            Some(4..) => [None, None, Some(false), Some(true)][(flags >> shift & 3) as usize],
            _ => (flags >> old_shift & 1 == 1).then_some(true),
        };
        Ok(Self {
            processor: (*name).to_owned(),
            xnack: setting(XNACK_SHIFT, XNACK_SHIFT),
            sramecc: setting(SRAMECC_SHIFT, XNACK_SHIFT + 1),
        })
    }

    pub(crate) fn to_elf_flags(&self, version: u8) -> Result<u32, Error> {
        let unknown = || Error::Unsupported(format!("the processor {}", self.processor));
        let processor = self.known().ok_or_else(unknown)?;
        let name = processor.name;
        let setting = |feature: &str, supported: bool, value: Option<bool>| match (supported, value) {
            (false, None) => Ok(0),
            (false, Some(_)) => Err(Error::Unsupported(format!("{feature} on {name}"))),
            (true, None) => Ok(1),
            (true, Some(on)) => Ok(2 + u32::from(on)),
        };
        let generic = processor.is_generic();
        if generic && version < 6 {
            return Err(Error::Unsupported(format!("{name} in a code object of version {version}")));
        }
        Ok(u32::from(processor.elf_mach)
            | setting("xnack", processor.has(Feature::Xnack), self.xnack)? << XNACK_SHIFT
            | setting("sramecc", processor.has(Feature::Sramecc), self.sramecc)? << SRAMECC_SHIFT
            | u32::from(generic) << GENERIC_VERSION_SHIFT)
    }
}

/// Whether a text holds an AMD GPU's triple. After LLVM 22, those start like `amdgpu9.42-`.
pub(crate) fn names_amd_gpu(text: &str) -> bool {
    text.split('-').any(|part| part == "amdgcn" || part.starts_with("amdgpu"))
}

impl FromStr for TargetId {
    type Err = Error;

    /// Also takes a triple before the processor, as in `amdgcn-amd-amdhsa--gfx90a`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = || Error::BadTarget(text.to_owned());
        let lower = text.to_ascii_lowercase();
        let (triple, id) = lower.split_at(lower.find("gfx").ok_or_else(bad)?);
        let mut parts = id.split(':');
        let processor = parts.next().unwrap_or_default().to_owned();
        let mut target = Self { processor, xnack: None, sramecc: None };
        if target.version()[0] == 0 || !(triple.is_empty() || names_amd_gpu(triple)) {
            return Err(bad());
        }
        for part in parts {
            let setting = match part {
                "xnack+" | "xnack-" => &mut target.xnack,
                "sramecc+" | "sramecc-" => &mut target.sramecc,
                _ => return Err(bad()),
            };
            if setting.replace(part.ends_with('+')).is_some() {
                return Err(bad());
            }
        }
        Ok(target)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
