//! What a launch asks for, and the state that its waves start with.

mod arguments;
mod dispatch;
mod registers;

use std::fmt;
use std::sync::Arc;

pub use arguments::Argument;
pub(crate) use dispatch::Dispatch;

use crate::executor::custom::Semantics;
use crate::{Finding, Stats, Trace};

/// The stack of each work-item, for kernels whose need is not known when they are compiled.
const DEFAULT_STACK: u32 = 64 << 10;

/// When a kernel is compiled to the host's own code. The results are the same in every case.
///
/// That needs an x86-64 host with AVX2 and FMA. A launch that is portable or observed, or that has its own
/// semantics, is always interpreted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jit {
    /// Where it has run long enough for compiling to pay.
    #[default]
    Auto,
    /// From its first instruction.
    Always,
    /// Not at all.
    Never,
}

/// The shape, the arguments and the options of one run of a kernel.
#[derive(Clone)]
#[must_use]
pub struct Launch {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    arguments: Vec<Argument>,
    dynamic_lds: u32,
    stack: u32,
    pub(crate) threads: Option<usize>,
    pub(crate) max_steps: u64,
    portable: bool,
    pub(crate) jit: Jit,
    pub(crate) check: bool,
    pub(crate) stats: bool,
    pub(crate) trace: Option<Trace>,
    pub(crate) progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    semantics: Option<Arc<dyn Semantics>>,
}

impl Launch {
    /// `grid` counts workgroups, and `block` the work-items of each.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            arguments: Vec::new(),
            dynamic_lds: 0,
            stack: DEFAULT_STACK,
            threads: None,
            max_steps: u64::MAX,
            portable: false,
            jit: Jit::Auto,
            check: false,
            stats: false,
            trace: None,
            progress: None,
            semantics: None,
        }
    }

    /// Fills the kernel's next explicit argument.
    pub fn arg(mut self, argument: impl Into<Argument>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Adds LDS after the kernel's own, as HIP's `extern __shared__` expects.
    pub fn dynamic_lds(self, bytes: u32) -> Self {
        Self { dynamic_lds: bytes, ..self }
    }

    /// The stack of each work-item of a kernel that recurses or calls through pointers: 64 KiB by default.
    pub fn stack(self, bytes: u32) -> Self {
        Self { stack: bytes, ..self }
    }

    /// How many host threads run workgroups: one for each core by default. Checking, tracing and
    /// statistics use one.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    /// Makes it a fault for any wave to run more instructions than this.
    pub fn max_steps(self, count: u64) -> Self {
        Self { max_steps: count, ..self }
    }

    /// Does without the host's vector instructions. The results are the same.
    pub fn portable(self, portable: bool) -> Self {
        Self { portable, ..self }
    }

    /// Says when to compile the kernel.
    pub fn jit(self, jit: Jit) -> Self {
        Self { jit, ..self }
    }

    /// Looks for accesses out of bounds, uninitialized values, races and missing waits.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Counts instructions, active lanes and memory traffic.
    pub fn stats(self, stats: bool) -> Self {
        Self { stats, ..self }
    }

    /// Writes each instruction as it runs.
    pub fn trace(self, trace: Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Calls `finished`, from any thread, with the number of workgroups that ended since its last call.
    pub fn progress(self, finished: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(finished)), ..self }
    }

    /// Runs the instructions that `semantics` defines by those definitions.
    pub fn semantics(self, semantics: Arc<dyn Semantics>) -> Self {
        Self { semantics: Some(semantics), ..self }
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.check || self.stats || self.trace.is_some()
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Launch");
        fields.field("grid", &self.grid).field("block", &self.block).field("arguments", &self.arguments);
        fields.finish_non_exhaustive()
    }
}

/// What a finished launch gives, besides what it wrote to memory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many instructions all waves ran.
    pub instructions: u64,
    /// What [`Launch::check`] found, in the order of discovery.
    pub findings: Vec<Finding>,
    /// What [`Launch::stats`] counted.
    pub stats: Option<Stats>,
}
