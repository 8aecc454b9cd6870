//! The instructions that are written in Rust: memory, cross-lane and control.

/// A whole instruction, with the constants that its definition gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    Nothing,
}
