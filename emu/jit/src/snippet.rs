//! Compiles a few instructions that only compute, for a caller that must look at the wave before and after them.

use std::sync::Arc;

use isakit_emu_interpret::{Host, Image, Outcome};
use isakit_emu_ir::{Function, Target};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::wave::Wave;

use crate::frame::Frame;
use crate::native::{self, Trace};
use crate::{Compiling, Program, x86};

/// A snippet saves less than a trace does, so it is compiled this many times later.
const PATIENCE: u32 = 4;

/// Compiles the snippets of one kernel.
pub struct Snippets {
    /// A program that never has a trace, so that no exit of a snippet links to one.
    program: Arc<Program>,
    hot_after: u32,
}

/// Compiled instructions.
pub struct Snippet {
    /// The machine code has pointers into both of these.
    program: Arc<Program>,
    trace: Box<Trace>,
    entry: usize,
}

impl Snippets {
    /// Returns `None` if compiling is off, or the host cannot run compiled code.
    pub fn new(
        image: Arc<dyn Image>,
        entry: u64,
        target: Target,
        host: Host,
        when: Compiling,
    ) -> Option<Self> {
        let Compiling::After(runs) = when else { return None };
        let program = host.has_avx2().then(|| Program::new(image, entry, target, host, Compiling::Never))?;
        Some(Self { program: Arc::new(program), hot_after: runs * PATIENCE })
    }

    /// Whether code that has run `runs` times is worth compiling.
    pub fn is_hot(&self, runs: u32) -> bool {
        runs >= self.hot_after
    }

    /// Compiles a block of this target that was lowered without hints, unless it reaches memory.
    pub fn compile(&self, function: &Function, address: u64, mode: u32) -> Option<Snippet> {
        let function = function.accesses.is_empty().then(|| function.clone())?;
        let mut trace = Trace::new(function, (address, mode, false));
        let bytes = x86::compile(&self.program, &mut trace, x86::Bets::default())?;
        Some(Snippet { entry: trace.install(&bytes)?, program: self.program.clone(), trace })
    }
}

/// One thread's state for running snippets.
#[derive(Default)]
pub struct SnippetRunner(Option<Frame>);

impl SnippetRunner {
    /// Runs a snippet. That changes the wave's registers, but not its program counter. Returns `None` if the
    /// snippet could not start.
    #[allow(unsafe_code)]
    #[inline]
    pub fn run<'s>(
        &mut self,
        snippet: &'s Snippet,
        wave: &mut Wave,
        group: &mut Group<'_>,
    ) -> Option<Outcome<'s>> {
        let Program { target, host, .. } = &*snippet.program;
        assert!(
            wave.lanes() == target.lanes()
                && wave.rows.len() >= usize::from(target.layout.rows()) * wave.halves
        );
        if self.0.is_none() {
            self.0 = Frame::new();
        }
        // SAFETY: the snippet keeps its trace, which was compiled for this host and for waves of this shape, and which
        // leads to no other. No snippet has an access, so the frame has no window.
        let departure = unsafe { native::enter(snippet.entry, wave, group, self.0.as_mut()?, *host) };
        debug_assert!(std::ptr::eq(departure.trace, &*snippet.trace));
        Some(departure.outcome)
    }
}
