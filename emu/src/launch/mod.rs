//! What a launch asks for, and the state that its waves start with.

mod arguments;
mod cluster;
mod dispatch;
mod packet;
mod registers;
mod sites;

use std::fmt;
use std::sync::{Arc, LazyLock};

pub use arguments::Argument;
pub(crate) use dispatch::{Dispatch, Kept};
use isakit_emu_jit::Compiling;
pub(crate) use registers::Initial;
pub(crate) use sites::Sites;

use crate::semantics::Semantics;
use crate::tracking::Operation;
use crate::{Buffer, Error, Filter, Finding, Stats, Trace, Vectors};

/// The stack of each work-item, for kernels whose need is not known when they are compiled.
const DEFAULT_STACK: u32 = 64 << 10;

/// The most waves in a cooperative launch, all of which are resident at once.
pub const MAX_COOPERATIVE_WAVES: u64 = 1 << 15;

/// When a kernel is compiled to the host's own code. The results are the same in every case.
///
/// Compiling needs an x86-64 host with AVX2 and FMA. A launch that is portable, traced or gathering
/// statistics is always interpreted. A checked launch compiles only the code that the checker need not
/// examine closely.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jit {
    /// Compile the code that has run long enough for compiling to pay off.
    #[default]
    Auto,
    /// Compile from the first instruction.
    Always,
    /// Never compile.
    Never,
}

/// The place of a cooperative launch among several that synchronize together, each on its own device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MultiGrid {
    /// An eight-byte buffer that starts as zeros, and that all the devices can access.
    pub barrier: Buffer,
    /// Which of the launches it is.
    pub index: u32,
    /// How many launches there are.
    pub count: u32,
    /// The total work-items of the launches before it.
    pub items_before: u64,
    /// The total work-items of all the launches.
    pub all_items: u64,
}

type Listener = Arc<dyn Fn(&Finding) + Send + Sync>;

/// The shape, the arguments and the options of one run of a kernel.
#[derive(Clone)]
#[must_use]
pub struct Launch {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    /// The size of the last workgroup in each dimension, or 0 if that is whole.
    remainder: [u32; 3],
    arguments: Vec<Argument>,
    raw_arguments: Option<Vec<u8>>,
    cluster: Option<[u32; 3]>,
    pub(crate) cooperative: bool,
    pub(crate) multi_grid: Option<MultiGrid>,
    pub(crate) stop_when: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    dynamic_lds: u32,
    stack: u32,
    pub(crate) threads: Option<usize>,
    pub(crate) max_steps: u64,
    vectors: Option<Vectors>,
    jit: Jit,
    pub(crate) check: bool,
    pub(crate) strict: bool,
    pub(crate) filter: Option<Arc<Filter>>,
    pub(crate) on_finding: Option<Listener>,
    pub(crate) stats: bool,
    pub(crate) trace: Option<Trace>,
    pub(crate) progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    semantics: Option<Arc<dyn Semantics>>,
    pub(crate) operation: Option<Arc<Operation>>,
}

impl Launch {
    /// `grid` counts workgroups, and `block` the work-items of each.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            remainder: [0; 3],
            arguments: Vec::new(),
            raw_arguments: None,
            cluster: None,
            cooperative: false,
            multi_grid: None,
            stop_when: None,
            dynamic_lds: 0,
            stack: DEFAULT_STACK,
            threads: None,
            max_steps: u64::MAX,
            vectors: None,
            jit: Jit::Auto,
            check: false,
            strict: false,
            filter: None,
            on_finding: None,
            stats: false,
            trace: None,
            progress: None,
            semantics: None,
            operation: None,
        }
    }

    /// `items` counts the work-items of the whole grid. The last workgroups may have fewer than `block`.
    pub fn of_items(items: [u32; 3], block: [u32; 3]) -> Self {
        let grid = [0, 1, 2].map(|axis| items[axis].div_ceil(block[axis].max(1)));
        Self { remainder: [0, 1, 2].map(|axis| items[axis] % block[axis].max(1)), ..Self::new(grid, block) }
    }

    /// Gives all the explicit arguments as one buffer in the kernel's layout, instead of calling
    /// [`arg`](Self::arg) for each.
    pub fn raw_arguments(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { raw_arguments: Some(bytes.into()), ..self }
    }

    /// Groups the workgroups into clusters of this shape, which run together and share a barrier. The grid still
    /// counts workgroups. By default it is the shape that the kernel was compiled for, if any.
    pub fn cluster(self, shape: [u32; 3]) -> Self {
        Self { cluster: Some(shape), ..self }
    }

    /// Keeps all workgroups resident, and lets them synchronize across the grid.
    pub fn cooperative(self, cooperative: bool) -> Self {
        Self { cooperative, ..self }
    }

    /// Makes it a cooperative launch that also synchronizes with others.
    pub fn multi_grid(self, place: MultiGrid) -> Self {
        Self { cooperative: true, multi_grid: Some(place), ..self }
    }

    /// Ends the launch with [`Error::Cancelled`](crate::Error::Cancelled) once `should_stop` says so. The thread
    /// that called [`Device::launch`](crate::Device::launch) asks it about every 10 ms.
    pub fn stop_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop_when: Some(Arc::new(should_stop)), ..self }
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

    /// How many host threads run workgroups: one for each core by default. Tracing, statistics and
    /// the exact pass of the checker use one.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    /// Makes it a fault for any wave to run more instructions than this.
    pub fn max_steps(self, count: u64) -> Self {
        Self { max_steps: count, ..self }
    }

    /// Runs without the host's vector instructions. The results are the same.
    pub fn portable(self, portable: bool) -> Self {
        Self { vectors: portable.then_some(Vectors::Portable), ..self }
    }

    /// Limits the host's vector instructions, overriding the variable `ISAKIT_VECTORS`. The results are the
    /// same.
    pub fn vectors(self, vectors: Vectors) -> Self {
        Self { vectors: Some(vectors), ..self }
    }

    /// Says when to compile the kernel.
    pub fn jit(self, jit: Jit) -> Self {
        Self { jit, ..self }
    }

    /// Looks for accesses out of bounds, uninitialized values, races, missing waits and hazards.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Makes [`check`](Self::check) also report suspicious behaviour that can occur in correct code.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Chooses the findings of [`check`](Self::check), by kind or by a suppression file.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter: Some(Arc::new(filter)), ..self }
    }

    /// Calls `listener` with each finding as soon as it is made, which is useful if the kernel never ends.
    /// The report has the same findings in the same order, with their counts.
    pub fn on_finding(self, listener: impl Fn(&Finding) + Send + Sync + 'static) -> Self {
        Self { on_finding: Some(Arc::new(listener)), ..self }
    }

    /// Makes a checked launch an operation of a [tracker](crate::tracking), which checks it against the other
    /// operations on the same memory. Run such a launch only once.
    pub fn operation(self, operation: Operation) -> Self {
        Self { operation: Some(Arc::new(operation)), ..self }
    }

    /// Counts instructions, active lanes and memory traffic.
    pub fn stats(self, stats: bool) -> Self {
        Self { stats, ..self }
    }

    /// Writes a trace of each instruction as it runs.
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

    /// A copy without the arguments, for use after they have been laid out. Making it allocates nothing.
    fn without_arguments(&self) -> Self {
        Self {
            arguments: Vec::new(),
            raw_arguments: None,
            stop_when: self.stop_when.clone(),
            filter: self.filter.clone(),
            on_finding: self.on_finding.clone(),
            trace: self.trace.clone(),
            progress: self.progress.clone(),
            semantics: self.semantics.clone(),
            operation: self.operation.clone(),
            ..*self
        }
    }

    /// How many workgroups of a dimension are whole.
    fn whole_groups(&self, axis: usize) -> u32 {
        self.grid[axis] - u32::from(self.remainder[axis] != 0)
    }

    /// The work-items of the grid in a dimension.
    pub(crate) fn items(&self, axis: usize) -> u64 {
        u64::from(self.whole_groups(axis)) * u64::from(self.block[axis]) + u64::from(self.remainder[axis])
    }

    fn dimensions(&self) -> u64 {
        (1..3).rfind(|&axis| self.grid[axis] > 1 || self.block[axis] > 1).map_or(1, |axis| axis as u64 + 1)
    }

    pub(crate) fn compiling(&self) -> Compiling {
        match self.jit {
            Jit::Auto => Compiling::WHEN_HOT,
            Jit::Always => Compiling::After(0),
            Jit::Never => Compiling::Never,
        }
    }

    fn allowed_vectors(&self) -> Result<Vectors, Error> {
        static VARIABLE: LazyLock<Result<Vectors, String>> = LazyLock::new(|| {
            let name = std::env::var_os("ISAKIT_VECTORS").unwrap_or_default();
            match name.to_string_lossy().trim().to_ascii_lowercase().as_str() {
                "" | "best" => Ok(Vectors::Best),
                "avx2" => Ok(Vectors::Avx2),
                "portable" => Ok(Vectors::Portable),
                _ => Err(format!("ISAKIT_VECTORS is {name:?}; it can be best, avx2 or portable")),
            }
        });
        self.vectors.map_or_else(|| VARIABLE.clone().map_err(Error::Launch), Ok)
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
    /// How often the checker undid the launch, to run it again in a more precise and slower way.
    pub reruns: u32,
}
