//! What `lint` reports.

use std::fmt;

/// What is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A wait on a counter.
    MissingWait,
    /// Wait states, or another instruction that the hardware needs between two.
    Hazard,
}

impl Kind {
    /// `missing wait` or `hazard`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::MissingWait => "missing wait",
            Self::Hazard => "hazard",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An instruction that comes too soon after another.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is missing.
    pub kind: Kind,
    /// The name of the rule, such as `pending-load` or `dpp-source`.
    pub rule: &'static str,
    /// What is wrong, in words.
    pub message: String,
    /// The address of the earlier instruction. There is none if it belongs to the function's caller.
    pub producer: Option<u64>,
    /// The address of the instruction that comes too soon, which may be a barrier or a return.
    pub consumer: u64,
    /// The instructions that fix it, if they are put right before the consumer.
    pub fix: Vec<String>,
    /// False if correct code may do the same: where the addresses decide, or the manual and LLVM disagree.
    /// Only the strict level reports such a finding.
    pub is_certain: bool,
}
