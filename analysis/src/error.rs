//! What can go wrong with an analysis or a rewriting.

/// Why code cannot be analysed or rewritten, or a filter cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The code object cannot be read or written.
    #[error(transparent)]
    Object(#[from] isakit_hsaco::Error),
    /// No built-in architecture has this processor.
    #[error("`{0}` is not a supported processor")]
    UnknownTarget(String),
    /// The architecture has no waves of this many lanes.
    #[error("{0} has no waves of {1} lanes")]
    WaveSize(&'static str, u32),
    /// The code is bare, or no linker has seen it.
    #[error("only a linked code object can be rewritten")]
    NotLinked,
    /// A line is not an instruction of the target.
    #[error("cannot assemble `{line}`: {cause}")]
    #[non_exhaustive]
    Text {
        /// The line.
        line: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The code object already has a symbol of this name.
    #[error("there is already a symbol `{0}`")]
    SymbolExists(String),
    /// Something at one place in the code prevents the analysis or the rewriting.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    At {
        /// Its address in the original code.
        address: u64,
        /// That address in words, with its function.
        place: String,
        /// What prevents it.
        cause: Cause,
    },
    /// No kind of finding has this name.
    #[error("`{0}` is no kind of finding; the kinds are {kinds}", kinds = crate::KINDS.join(", "))]
    UnknownKind(String),
    /// A suppression file has an error.
    #[error("{file}:{line}: {cause}")]
    #[non_exhaustive]
    Suppression {
        /// The name of the file.
        file: String,
        /// The line, from 1.
        line: usize,
        /// What is wrong.
        cause: String,
    },
}

/// The cause of an [`Error::At`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// Execution can reach bytes that do not decode.
    #[error("execution can reach this word, which is no instruction of the target")]
    Undecodable,
    /// An edit, a branch or an address names a place where no instruction starts.
    #[error("no instruction starts here")]
    NoInstruction,
    /// Code reads the PC and does not just add a constant to it.
    #[error("the address that is made from the PC here cannot be followed")]
    UnknownAddress,
    /// Code takes an address inside a function that changes, and may add to it, as for a table of jumps.
    #[error("this takes an address inside changed code, and may compute others from it")]
    AddressInsideEdit,
    /// An edit replaces a part of a sequence that computes an address, or an instruction with a relocation.
    #[error("this instruction holds a part of an address, so it cannot be replaced")]
    HoldsAddress,
    /// An instruction is replaced twice.
    #[error("this instruction has already been replaced")]
    ReplacedTwice,
    /// New code reads the PC, or branches out of itself by an offset.
    #[error("new code depends on its own address; use `Code::branch` or `Code::address_of`")]
    PositionDependent,
    /// New code is for another architecture or wave size.
    #[error("new code is for another architecture or wave size")]
    OtherTarget,
    /// New code names vector registers where `s_set_vgpr_msb` or `s_set_gpr_idx_on` changes their numbers.
    #[error("a mode changes the numbers of vector registers here, so new code cannot name any")]
    RegistersRenumbered,
    /// No registers are free, or a kernel could not have as many as it would need.
    #[error("there are not enough registers")]
    NoRegisters,
    /// A branch is too far from its target, and there is no place for a jump between.
    #[error("this branch cannot reach its target")]
    BranchOutOfRange,
    /// The code that loads arguments for older firmware has outgrown its room.
    #[error("the code before this kernel's second entry no longer fits there")]
    PrologueTooLong,
}
