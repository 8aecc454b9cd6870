//! What can go wrong, on the host and in a kernel.

use std::fmt;

pub use isakit_analysis::{Frame, SourceLine};
pub use isakit_emu_machine::fault::Cause;

use crate::MAX_COOPERATIVE_WAVES;
use crate::module::demangle;

/// How many frames of a stack are displayed.
const SHOWN_FRAMES: usize = 24;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not a code object or a fat binary, or is damaged.
    #[error(transparent)]
    CodeObject(#[from] isakit_hsaco::Error),
    /// The file has no code for the target, or it has several targets and none was chosen, or the target is
    /// unknown.
    #[error("{0}")]
    Target(String),
    /// The module has no kernel of this name.
    #[error("{0}")]
    NoSuchKernel(String),
    /// The module has several kernels of this name. The text says how to pick one.
    #[error("{0}")]
    AmbiguousKernel(String),
    /// The module has no variable of this name, or several.
    #[error("{0}")]
    NoSuchVariable(String),
    /// The arguments or the options do not fit the kernel.
    #[error("{0}")]
    Launch(String),
    /// The size of the grid or of the workgroup does not fit the kernel.
    #[error("{0}")]
    Shape(String),
    /// The launch needs more LDS or scratch than there is.
    #[error("{0}")]
    Resources(String),
    /// The waves of a cooperative launch cannot all be resident.
    #[error("a cooperative launch can have {MAX_COOPERATIVE_WAVES} waves, not {waves}")]
    CooperativeTooLarge {
        /// How many waves the launch has.
        waves: u64,
    },
    /// The launch was stopped before its end.
    #[error("the launch was cancelled")]
    Cancelled,
    /// An allocation of this many bytes is past the limit, or the host refused it.
    #[error("cannot allocate {0} bytes; the limit for one buffer is 8 GiB")]
    OutOfMemory(u64),
    /// The host asked for bytes or registers that do not exist.
    #[error("{0}")]
    Access(String),
    /// The kernel stopped on a fault.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
    /// The host could not allocate this many bytes for the checker, which needs 24 for each word that a
    /// kernel can touch.
    #[error("checking needs {0} more bytes of memory, which the host refused")]
    CheckerMemory(u64),
    /// The trace could not be written.
    #[error("cannot write the trace")]
    Trace(#[source] std::io::Error),
}

/// Why and where a kernel stopped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{cause}\n{site:#}")]
#[non_exhaustive]
pub struct Fault {
    /// What happened.
    #[serde(serialize_with = "as_text")]
    pub cause: Cause,
    /// Where it happened.
    #[serde(flatten)]
    pub site: Site,
    /// What the checker had found until then.
    #[serde(skip)]
    pub findings: Vec<crate::Finding>,
}

fn as_text<S: serde::Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(cause)
}

/// One execution of one instruction.
///
/// It is displayed on one line, or with `{:#}` on several indented ones.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The kernel's symbol. It is displayed demangled.
    pub kernel: String,
    /// The workgroup's position in the grid.
    pub workgroup: [u32; 3],
    /// The wave's position in its workgroup.
    pub wave: u32,
    /// The lowest lane concerned, or `None` if the wave as a whole is concerned.
    pub lane: Option<u32>,
    /// The instruction's address in the code object, as a disassembler shows it.
    pub pc: u64,
    /// The function that holds the instruction, and the offset within that function.
    pub function: Option<String>,
    /// The instruction's text.
    pub disassembly: String,
    /// Its file and line, if the code object has debug information.
    pub source: Option<SourceLine>,
    /// The functions that it is in, innermost first. Inlined ones need debug information. For a finding, the
    /// stack ends at the first function that was not inlined.
    pub stack: Vec<Frame>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (indent, separator) = if f.alternate() { ("  ", "\n  ") } else { ("", "; ") };
        let [x, y, z] = self.workgroup;
        write!(
            f,
            "{indent}kernel {}, workgroup ({x}, {y}, {z}), wave {}",
            demangle(&self.kernel),
            self.wave
        )?;
        if let Some(lane) = self.lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, "{separator}pc {:#x}", self.pc)?;
        if let Some(function) = &self.function {
            write!(f, " <{function}>")?;
        }
        write!(f, ": {}", self.disassembly)?;
        if self.stack.len() < 2 {
            return self.source.iter().try_for_each(|source| write!(f, "{separator}at {source}"));
        }
        for (depth, Frame { function, source }) in self.stack.iter().take(SHOWN_FRAMES).enumerate() {
            write!(f, "{separator}{}", if depth == 0 { "at" } else { "from" })?;
            source.iter().try_for_each(|source| write!(f, " {source} in"))?;
            write!(f, " {}", function.as_deref().unwrap_or("an unknown function"))?;
        }
        match self.stack.len().saturating_sub(SHOWN_FRAMES) {
            0 => Ok(()),
            more => write!(f, "{separator}from {more} more"),
        }
    }
}
