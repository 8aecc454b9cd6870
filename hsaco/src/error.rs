//! What can go wrong with a code object or a bundle.

/// Why a file cannot be read, loaded or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of no kind that holds GPU code.
    #[error("not an AMD GPU code object, an offload bundle or a host file with a .hip_fatbin section")]
    NoDeviceCode,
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

impl Error {
    pub(crate) fn malformed(part: &'static str, cause: impl ToString) -> Self {
        Self::Malformed { part, cause: cause.to_string() }
    }

    pub(crate) fn elf(cause: impl ToString) -> Self {
        Self::malformed("ELF file", cause)
    }
}
