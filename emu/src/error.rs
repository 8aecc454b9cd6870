//! What can go wrong, on the host and in a kernel.

use std::fmt;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not a code object or a fat binary, or is damaged.
    #[error(transparent)]
    CodeObject(#[from] isakit_hsaco::Error),
    /// The file has no code for the target, several targets and none was chosen, or an unknown one.
    #[error("{0}")]
    Target(String),
    /// The module has no kernel of this name.
    #[error("{0}")]
    NoSuchKernel(String),
    /// The grid, the workgroup size or the arguments do not fit the kernel.
    #[error("{0}")]
    Launch(String),
    /// An allocation of this many bytes is past the limit, or the host refused it.
    #[error("cannot allocate {0} bytes; the limit for one buffer is 8 GiB")]
    OutOfMemory(u64),
    /// The device already holds this many buffers and code objects.
    #[error("a device holds at most {0} buffers and code objects")]
    TooManyBuffers(usize),
    /// The host asked for bytes or registers that do not exist.
    #[error("{0}")]
    Access(String),
    /// The kernel stopped on a fault.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
    /// The host refused this many bytes to the checker, which keeps 24 for each word that a kernel can touch.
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
    /// Where.
    #[serde(flatten)]
    pub site: Site,
    /// What the checker had found until then.
    #[serde(skip)]
    pub findings: Vec<crate::Finding>,
}

fn as_text<S: serde::Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(cause)
}

/// What stopped a kernel.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// An access outside every allocation, a misaligned atomic, or a jump out of the code.
    #[error("bad address: {0}")]
    BadAddress(String),
    /// Bytes that are no instruction, or an instruction with operands that it cannot have.
    #[error("illegal instruction: {0}")]
    IllegalInstruction(String),
    /// An instruction that the emulator does not run.
    #[error("unsupported instruction: {0}")]
    Unsupported(String),
    /// `s_trap` with this id.
    #[error("trap {0}")]
    Trap(u32),
    /// A wave halted itself, and nothing would resume it.
    #[error("trap: the wave halted")]
    Halt,
    /// Every remaining wave of a workgroup waits at a barrier that cannot complete.
    #[error("barrier deadlock: {waiting} waves wait, but only {arrived} have signaled")]
    BarrierDeadlock {
        /// How many waves have not ended.
        waiting: u32,
        /// How many signals the barrier has had.
        arrived: u32,
    },
    /// A wave ran more than this many instructions.
    #[error("step limit exceeded: the wave ran more than {0} instructions (--max-steps)")]
    StepLimit(u64),
    /// Loaded semantics could not be evaluated.
    #[error("{0}")]
    Semantics(String),
}

/// One execution of one instruction.
///
/// It is displayed on one line, or with `{:#}` on several indented ones.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The kernel's name.
    pub kernel: String,
    /// The workgroup's position in the grid.
    pub workgroup: [u32; 3],
    /// The wave's position in its workgroup.
    pub wave: u32,
    /// The lowest lane concerned, unless it is the wave as a whole.
    pub lane: Option<u32>,
    /// The instruction's address in the code object, as a disassembler shows it.
    pub pc: u64,
    /// The function that holds it, and the offset in that.
    pub function: Option<String>,
    /// The instruction's text.
    pub disassembly: String,
    /// Its file and line, if the code object has debug information.
    pub source: Option<SourceLine>,
}

/// A line of source code.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (indent, separator) = if f.alternate() { ("  ", "\n  ") } else { ("", "; ") };
        let [x, y, z] = self.workgroup;
        write!(f, "{indent}kernel {}, workgroup ({x}, {y}, {z}), wave {}", self.kernel, self.wave)?;
        if let Some(lane) = self.lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, "{separator}pc {:#x}", self.pc)?;
        if let Some(function) = &self.function {
            write!(f, " <{function}>")?;
        }
        write!(f, ": {}", self.disassembly)?;
        self.source.iter().try_for_each(|source| write!(f, "{separator}at {}:{}", source.file, source.line))
    }
}
