//! A kernel's code: its blocks, their profile, and the traces that have been compiled.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use isakit_emu_interpret::{Blocks, Host, Image, Profile, Routine};
use isakit_emu_ir::{Block, Function, Hints, Live, Target};
use isakit_emu_machine::unpoisoned;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::journal::Route;
use crate::liveness::Liveness;
use crate::native::Trace;
use crate::{trace, x86};

/// Overlapping blocks are lowered separately, so this limit bounds how often one instruction is lowered.
const MAX_BLOCK_LENGTH: usize = 256;
/// Nothing more is compiled for a kernel once its traces have this many instructions.
const MAX_COMPILED: usize = 1 << 18;
/// The cost of compiling one instruction, in units of running one compiled instruction.
const COMPILING_COST: u64 = 2000;
/// Wrong guesses are tolerated while they cost less than one part in this many of the time.
const BEARABLE_SHARE: u64 = 32;

/// When a program compiles a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compiling {
    /// Never, and each block is one instruction, as a debugger needs.
    Stepping,
    /// Never.
    Never,
    /// Once it has run this many times. The interpreter learns the guesses meanwhile.
    After(u32),
}

impl Compiling {
    /// After as many runs as take about as long as compiling does.
    pub const WHEN_HOT: Self = Self::After(48);
}

/// The state of a basic block. `entries`, `runs` and `heat` have index 0 for waves with inactive lanes, and
/// index 1 for waves with all lanes active.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Place {
    /// The entry point of its trace, or 0. Compiled code reads these to jump from one trace to the next.
    pub entries: [AtomicUsize; 2],
    /// How often it has been interpreted, in all and since its last trace.
    pub runs: [AtomicU32; 2],
    pub heat: [AtomicU32; 2],
    /// How often it has been left by its last exit, and by another.
    pub exits: [AtomicU32; 2],
    pub starts_loop: AtomicBool,
    /// How many of the traces that are being compiled include it.
    claims: AtomicU32,
    block: OnceLock<Block>,
    pub routine: OnceLock<Routine>,
}

/// Keeps other threads from compiling a block while it goes into a trace. They interpret it meanwhile.
pub(crate) struct Claim<'a>(&'a Place);

impl<'a> Claim<'a> {
    pub fn new(place: &'a Place) -> Self {
        place.claims.fetch_add(1, Relaxed);
        Self(place)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claims.fetch_sub(1, Relaxed);
    }
}

/// How often a block has been compiled, and what became of that.
#[derive(Default)]
struct History {
    traces: u32,
    /// A hash of the guesses of the last trace.
    guesses: u64,
    /// How often a trace was discarded although the profile's guesses had not changed.
    setbacks: u32,
    /// Whether the last trace left flushes out.
    skipped_flushes: bool,
    /// Whether such a trace was discarded with the same guesses. That is put down to denormals, and is no setback.
    has_denormals: bool,
}

#[derive(Default)]
struct Compiler {
    /// All traces, including discarded ones, since another thread may still be running in one.
    #[allow(clippy::vec_box, reason = "compiled code holds their addresses")]
    traces: Vec<Box<Trace>>,
    histories: FxHashMap<(u64, u32, bool), History>,
    instructions: usize,
}

impl Compiler {
    /// Adds a new trace to the history of its first block. Returns what the trace may bet on.
    fn note(&mut self, head: (u64, u32, bool), function: &Function) -> x86::Bets {
        let history = self.histories.entry(head).or_default();
        let shapes = Vec::from_iter(function.accesses.iter().map(|access| &access.shape));
        let guesses = FxBuildHasher.hash_one((function.order.len(), shapes));
        if std::mem::replace(&mut history.guesses, guesses) == guesses {
            history.has_denormals |= history.skipped_flushes;
            history.setbacks += u32::from(!history.skipped_flushes);
        }
        history.traces += 1;
        self.instructions += function.starts.len();
        x86::Bets { hoists: history.setbacks == 0, skips_flushes: !history.has_denormals }
    }
}

/// The code of one kernel. All its launches and their threads share it.
pub struct Program {
    pub(crate) target: Target,
    pub(crate) blocks: Blocks<Place>,
    pub(crate) profile: Profile,
    pub(crate) host: Host,
    pub(crate) compiling: Compiling,
    pub(crate) keeps_journal: bool,
    /// Threads compile different traces at the same time, and take these locks only for moments.
    compiler: Mutex<Compiler>,
    pub(crate) liveness: Mutex<Liveness>,
    pub(crate) taken: x86::Taken,
    entry: u64,
    /// What is live at the entry, with the MODE for which that holds, once it has been compiled.
    live_at_entry: OnceLock<(u32, Live)>,
}

impl Program {
    /// Creates the program for the kernel that starts at `entry`.
    pub fn new(image: Arc<dyn Image>, entry: u64, target: Target, host: Host, compiling: Compiling) -> Self {
        let compiling = if matches!(compiling, Compiling::After(_)) && !host.has_avx2() {
            Compiling::Never
        } else {
            compiling
        };
        Self {
            target,
            blocks: Blocks::new(image, entry),
            profile: Profile::default(),
            host,
            compiling,
            keeps_journal: false,
            compiler: Mutex::default(),
            liveness: Mutex::default(),
            taken: x86::Taken::default(),
            entry,
            live_at_entry: OnceLock::new(),
        }
    }

    /// The same, but its compiled code keeps a [journal](crate::journal).
    pub fn with_journal(self) -> Self {
        Self { keeps_journal: true, ..self }
    }

    /// The route that entries of the journal name by this number.
    pub fn route(&self, number: u32) -> Option<Route> {
        let traces = &unpoisoned(self.compiler.lock()).traces;
        traces.iter().find_map(|trace| trace.journal.as_ref()?.route(&trace.function, number))
    }

    /// The registers that a wave which starts at the entry with this MODE may read before it writes them, if that is known.
    #[inline]
    pub fn live_at_entry(&self, mode: u32) -> Option<&Live> {
        self.live_at_entry.get().filter(|(known, _)| *known == mode).map(|(_, live)| live)
    }

    /// The IR of each trace so far, as text.
    pub fn traces(&self) -> Vec<String> {
        let text = |trace: &Trace| {
            format!("{}{}", trace.function, if trace.skips_flushes { "skips flushes\n" } else { "" })
        };
        unpoisoned(self.compiler.lock()).traces.iter().map(|trace| text(trace)).collect()
    }

    #[inline(always)]
    pub(crate) fn place(&self, address: u64, mode: u32) -> Option<&Place> {
        self.blocks.get(address, mode, Place::default)
    }

    pub(crate) fn block<'a>(&self, place: &'a Place, address: u64, mode: u32) -> &'a Block {
        place.block.get_or_init(|| {
            let (hints, most) = match self.compiling {
                Compiling::Stepping => (Hints::Ignored, 1),
                Compiling::Never => (Hints::Ignored, MAX_BLOCK_LENGTH),
                Compiling::After(_) => (Hints::Watched, MAX_BLOCK_LENGTH),
            };
            Block::lower(&self.target, self.blocks.image(), (address, mode), hints, most)
        })
    }

    /// Compiles the trace that starts at a block. Returns `Some` if the block now has a trace.
    #[cold]
    pub(crate) fn compile(&self, place: &Place, head: (u64, u32, bool)) -> Option<()> {
        let (version, mut claims) = (usize::from(head.2), Vec::new());
        let hints = {
            let mut compiler = unpoisoned(self.compiler.lock());
            place.heat[version].store(0, Relaxed);
            let is_taken = place.entries[version].load(Relaxed) != 0 || place.claims.load(Relaxed) != 0;
            if is_taken || compiler.instructions >= MAX_COMPILED {
                return None;
            }
            claims.push(Claim::new(place));
            let setbacks = compiler.histories.entry(head).or_default().setbacks;
            if setbacks < 2 { Hints::Assumed(&self.profile) } else { Hints::Ignored }
        };
        let room = x86::carried_room(self.host, self.target.lanes());
        let function = trace::form(self, head, hints, room, &mut claims)?;
        if head.0 == self.entry {
            let block = self.block(place, head.0, head.1);
            self.live_at_entry.get_or_init(|| (head.1, unpoisoned(self.liveness.lock()).within(block)[0]));
        }
        let bets = unpoisoned(self.compiler.lock()).note(head, &function);
        let mut trace = Trace::new(function, head);
        let bytes = x86::compile(self, &mut trace, bets)?;
        let entry = trace.install(&bytes)?;
        // The trace is listed first, because the journal of a thread that runs it names its routes.
        let mut compiler = unpoisoned(self.compiler.lock());
        compiler.histories.entry(head).or_default().skipped_flushes = trace.skips_flushes;
        compiler.traces.push(trace);
        drop(compiler);
        place.entries[version].store(entry, Release);
        Some(())
    }

    /// Records time that was lost because of a trace, and discards the trace once recompiling is likely to
    /// pay.
    #[cold]
    pub(crate) fn blame(&self, trace: &Trace, loss: u64, clock: u64) {
        let forgiven = clock.saturating_sub(trace.last_loss.swap(clock, Relaxed)) / BEARABLE_SHARE;
        let debt = trace.debt.load(Relaxed).saturating_sub(forgiven).saturating_add(loss);
        trace.debt.store(debt, Relaxed);
        let (price, (address, mode, is_full)) =
            (COMPILING_COST * trace.function.starts.len() as u64, trace.head);
        if debt >= price
            && let (Ok(compiler), Some(place)) = (self.compiler.try_lock(), self.place(address, mode))
            && debt >> compiler.histories.get(&trace.head).map_or(0, |history| history.traces.min(16) - 1)
                >= price
        {
            _ = place.entries[usize::from(is_full)].compare_exchange(
                trace.entry.load(Relaxed),
                0,
                Relaxed,
                Relaxed,
            );
        }
    }
}
