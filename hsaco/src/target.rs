//! Target ids, and their form in an ELF header's flags.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// Each `EF_AMDGPU_MACH` value, with those of processors that can only be named here.
#[rustfmt::skip]
const MACHINES: &[(u8, &str)] = &[
    (0x20, "gfx600"), (0x21, "gfx601"), (0x3a, "gfx602"),
    (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"), (0x25, "gfx703"), (0x26, "gfx704"), (0x3b, "gfx705"),
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x3c, "gfx805"), (0x2b, "gfx810"),
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x31, "gfx909"), (0x32, "gfx90c"),
    (0x30, "gfx908"), (0x3f, "gfx90a"), (0x40, "gfx940"), (0x4b, "gfx941"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"),
    (0x3e, "gfx1034"), (0x3d, "gfx1035"), (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
];

/// Each generic processor, with the starts of the names of the processors that run its code.
const GENERIC_FAMILIES: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx101"]),
    ("gfx10-3-generic", &["gfx103"]),
    ("gfx11-generic", &["gfx110", "gfx115"]),
    ("gfx12-generic", &["gfx120"]),
];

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
    /// Whether code built for `built` runs on this target: its processor is this one or this one's
    /// generic family, and no setting that both state differs.
    pub fn accepts(&self, built: &TargetId) -> bool {
        let agree = |ours: Option<bool>, theirs: Option<bool>| ours.zip(theirs).is_none_or(|(a, b)| a == b);
        let in_family = |(generic, members): &(&str, &[&str])| {
            *generic == built.processor && self.starts_with_any(members)
        };
        (self.processor == built.processor || GENERIC_FAMILIES.iter().any(in_family))
            && agree(self.xnack, built.xnack)
            && agree(self.sramecc, built.sramecc)
    }

    /// The major version: 9 for gfx90a, 11 for gfx1100.
    pub fn major(&self) -> u32 {
        self.version()[0]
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

    /// Whether vector and accumulator registers share one file, split at the descriptor's offset.
    pub fn has_unified_registers(&self) -> bool {
        self.starts_with_any(&["gfx90a", "gfx94", "gfx95", "gfx9-4"])
    }

    /// Whether the hardware gives each wave its scratch address, so that no SGPR carries it.
    pub fn has_architected_flat_scratch(&self) -> bool {
        self.major() >= 11 || self.starts_with_any(&["gfx94", "gfx95", "gfx9-4"])
    }

    /// Whether the processor has the `xnack` setting.
    pub fn supports_xnack(&self) -> bool {
        self.starts_with_any(&["gfx801", "gfx810", "gfx9", "gfx101", "gfx10-1", "gfx125"])
    }

    fn supports_sramecc(&self) -> bool {
        self.has_unified_registers() || self.starts_with_any(&["gfx906", "gfx908", "gfx125"])
    }

    fn starts_with_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.processor.starts_with(prefix))
    }

    /// Reads `e_flags`. Before version 4, each setting is a single bit.
    pub(crate) fn from_elf_flags(flags: u32, version: Option<u8>) -> Result<Self, Error> {
        let machine = flags as u8;
        let known = MACHINES.iter().find(|(value, _)| *value == machine);
        let (_, name) = known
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
        let known = MACHINES.iter().find(|(_, name)| *name == self.processor);
        let (machine, name) =
            known.ok_or_else(|| Error::Unsupported(format!("the processor {}", self.processor)))?;
        let setting = |feature: &str, supported: bool, value: Option<bool>| match (supported, value) {
            (false, None) => Ok(0),
            (false, Some(_)) => Err(Error::Unsupported(format!("{feature} on {name}"))),
            (true, None) => Ok(1),
            (true, Some(on)) => Ok(2 + u32::from(on)),
        };
        let generic = name.ends_with("-generic");
        if generic && version < 6 {
            return Err(Error::Unsupported(format!("{name} in a code object of version {version}")));
        }
        Ok(u32::from(*machine)
            | setting("xnack", self.supports_xnack(), self.xnack)? << XNACK_SHIFT
            | setting("sramecc", self.supports_sramecc(), self.sramecc)? << SRAMECC_SHIFT
            | u32::from(generic) << GENERIC_VERSION_SHIFT)
    }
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
        if target.major() == 0 || !(triple.is_empty() || triple.contains("amdgcn-")) {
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
