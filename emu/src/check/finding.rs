//! What the checker reports.

use std::fmt;

use isakit_analysis::{Filter, Subject};
use serde::Serialize;

use crate::Site;

/// A kind of bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside its buffer or variable, the workgroup's LDS or the work-item's scratch.
    OutOfBounds,
    /// An access to memory that has been freed. Only a [tracker](crate::tracking) tells it from one out of bounds.
    UseAfterFree,
    /// A value that was never written reaches global memory, an address or a branch.
    Uninitialized,
    /// Two waves access the same bytes in no order, and not both to read or both atomically.
    Race,
    /// Something depends on a memory operation that is still outstanding.
    MissingWait,
    /// Two instructions lack the wait states that the hardware needs between them.
    Hazard,
    /// A wave ends without a barrier that others of its workgroup reach. Only a strict check reports it.
    DivergentBarrier,
}

impl FindingKind {
    /// As messages, JSON and a [`Filter`] spell it, such as `missing wait`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out of bounds",
            Self::UseAfterFree => "use after free",
            Self::Uninitialized => "uninitialized",
            Self::Race => "race",
            Self::MissingWait => "missing wait",
            Self::Hazard => "hazard",
            Self::DivergentBarrier => "divergent barrier",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A bug, described by its first occurrence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which kind it is.
    pub kind: FindingKind,
    /// The rule within that kind, if it has a name, such as `pending-load` or `dpp-source`.
    pub rule: Option<&'static str>,
    /// False if correct code may do the same, so that only a strict check reports it.
    #[serde(rename = "certain")]
    pub is_certain: bool,
    /// What happened.
    pub message: String,
    /// Where it happened.
    #[serde(flatten)]
    pub site: Site,
    /// The other access of a race, the operation that was not waited for, the first instruction of a hazard, or the
    /// load of an uninitialized value.
    pub earlier: Option<Site>,
    /// How many times a wave ran into it.
    pub count: u64,
}

impl Finding {
    /// Whether a filter lets it through.
    pub fn passes(&self, filter: &Filter) -> bool {
        let sites = [&self.site].into_iter().chain(&self.earlier);
        let frames = Vec::from_iter(sites.flat_map(|site| &site.stack).cloned());
        let kernel = Some(&*self.site.kernel);
        filter.reports(&Subject { kind: self.kind.name(), rule: self.rule, kernel, frames: &frames })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}: {}", if self.is_certain { "" } else { "possible " }, self.kind, self.message)?;
        self.rule.iter().try_for_each(|rule| write!(f, " [{rule}]"))?;
        write!(f, "\n{:#}", self.site)?;
        if let Some(earlier) = &self.earlier {
            let what = match (self.kind, self.rule) {
                (FindingKind::Race, _) | (FindingKind::MissingWait, Some("barrier")) => "the other access",
                (FindingKind::Hazard | FindingKind::DivergentBarrier, _) => "the other instruction",
                _ => "the load",
            };
            write!(f, "\n {what}:\n{earlier:#}")?;
        }
        if self.count > 1 { write!(f, "\n seen {} times", self.count) } else { Ok(()) }
    }
}
