//! What can go wrong with a code object or a bundle.

use crate::TargetId;

/// Why a file cannot be read, loaded or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not in any format that holds GPU code.
    #[error("not an AMD GPU code object, an offload bundle or package, or a host file that holds one")]
    NoDeviceCode,
    /// The bundles of the file hold only bitcode, SPIR-V or code for other makers' GPUs.
    #[error("its bundles hold no AMD GPU machine code")]
    NoMachineCode,
    /// The file holds no code for the target that is wanted.
    #[error("it holds code for {}, not for {wanted}", list(held))]
    #[non_exhaustive]
    NoCodeFor {
        /// The processor or architecture.
        wanted: String,
        /// The targets that the file holds.
        held: Vec<TargetId>,
    },
    /// The file holds code for these targets, and none was chosen.
    #[error("it holds code for several targets; choose one of {}", list(.0))]
    SeveralTargets(Vec<TargetId>),
    /// The file breaks the rules of its format.
    #[error("malformed {part}: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// The part at fault, such as "metadata".
        part: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The file uses the named feature, which this crate lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The named thing is larger than [`MAX_SIZE`](crate::MAX_SIZE).
    #[error("{0} is larger than the limit of 2 GiB")]
    TooLarge(&'static str),
    /// A relocation needs the address of a symbol that the file does not define.
    #[error("the symbol `{0}` is not defined")]
    UndefinedSymbol(String),
    /// This text is not a target id.
    #[error("`{0}` is not a target such as gfx1100 or gfx90a:xnack-")]
    BadTarget(String),
}

fn list(targets: &[TargetId]) -> String {
    Vec::from_iter(targets.iter().map(TargetId::to_string)).join(", ")
}

impl Error {
    pub(crate) fn malformed(part: &'static str, cause: impl ToString) -> Self {
        Self::Malformed { part, cause: cause.to_string() }
    }

    pub(crate) fn elf(cause: impl ToString) -> Self {
        Self::malformed("ELF file", cause)
    }
}
