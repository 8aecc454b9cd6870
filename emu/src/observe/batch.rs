//! Runs a sequence of instructions that need no checks between them as one routine, which is compiled once it
//! is hot.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isakit_emu_interpret::{Host, Outcome, Routine};
use isakit_emu_jit::{Snippet, SnippetRunner, Snippets};

use crate::group::Group;
use crate::wave::Wave;

pub(crate) struct Batch {
    /// How many instructions it was meant to have.
    pub length: usize,
    routine: Routine,
    runs: AtomicU32,
    code: OnceLock<Option<Snippet>>,
}

impl Batch {
    pub fn new(length: usize, routine: Routine) -> Self {
        Self { length, routine, runs: AtomicU32::new(0), code: OnceLock::new() }
    }

    /// Whether the routine has all `length` instructions. Loaded semantics may do what the tables do not
    /// list, and so end it early.
    pub fn is_whole(&self) -> bool {
        self.routine.function().starts.len() == self.length
    }

    #[inline]
    pub fn run(
        &self,
        (compiler, runner): (Option<&Snippets>, &mut SnippetRunner),
        wave: &mut Wave,
        group: &mut Group<'_>,
        host: Host,
    ) -> Outcome<'_> {
        let code = self.code.get().or_else(|| {
            let compiler = compiler.filter(|compiler| compiler.is_hot(self.runs.fetch_add(1, Relaxed)))?;
            Some(self.code.get_or_init(|| compiler.compile(self.routine.function(), wave.pc, wave.mode())))
        });
        let compiled = code.and_then(|code| runner.run(code.as_ref()?, wave, group));
        compiled.unwrap_or_else(|| self.routine.run(wave, group, host))
    }
}
