//! What the waves of a workgroup share.

use std::sync::Arc;

use crate::barriers::OtherBarriers;
use crate::fault::Cause;
use crate::memory::{Area, DeviceId, Memory, Scope, View};
use crate::simd::Row;
use crate::touch::Touch;
use crate::wave::Wave;

/// A workgroup's barrier. Waves that have ended no longer count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Barrier {
    /// How many waves have not ended.
    pub members: u32,
    /// How many have signaled it since it last completed.
    pub arrived: u32,
    /// How many times it has completed.
    pub completed: u32,
}

impl Barrier {
    /// A wave signals it.
    #[inline]
    pub fn arrive(&mut self) {
        self.arrived += 1;
        self.complete_if_full();
    }

    /// A wave ends.
    #[inline]
    pub fn leave(&mut self) {
        self.members -= 1;
        self.complete_if_full();
    }

    #[inline]
    fn complete_if_full(&mut self) {
        if self.arrived >= self.members.max(1) {
            self.arrived = 0;
            self.completed = self.completed.wrapping_add(1);
        }
    }

    /// Whether a wave is still held at it.
    #[inline]
    pub fn holds(&self, wave: &Wave) -> bool {
        (self.completed.wrapping_sub(wave.awaited_barriers) as i32) < 0
    }
}

/// What an instruction can reach besides its own wave.
pub struct Group<'a> {
    /// Global memory.
    pub memory: &'a Memory,
    /// The workgroup's position in the grid, with x changing fastest.
    pub number: u64,
    /// Its local data share. Its size stays the same while the workgroup runs.
    pub lds: Vec<u8>,
    /// Whether an access that crosses the end of LDS still transfers the part that is in bounds.
    pub lds_checks_parts: bool,
    /// How far each wave's scratch may grow, for all its lanes together.
    pub scratch_limit: usize,
    /// Its barrier.
    pub barrier: Barrier,
    /// Its named barriers, and that of its cluster.
    pub others: OtherBarriers,
    /// Counts the executed instructions that suggest a wave is spinning on another workgroup.
    pub polls: u32,
    /// Why a wave has stopped, and in which lane.
    pub fault: Option<(Cause, Option<u32>)>,
    /// The accesses of the running instruction, when something observes them.
    pub log: Option<Vec<Touch>>,
    /// Whether an access out of bounds is only logged, for the checker to report.
    pub forgives: bool,
    /// Where the checker keeps its state for this workgroup.
    pub tag: usize,
    /// The interpreter's temporary storage for a basic block: per-lane values, and wave-uniform values.
    pub workspace: (Vec<Row>, Vec<u64>),
}

/// A wave cannot go on. [`Group::fault`] has the cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stopped;

impl<'a> Group<'a> {
    /// A group with no LDS, scratch or waves.
    pub fn new(memory: &'a Memory) -> Self {
        Self {
            memory,
            number: 0,
            lds: Vec::new(),
            lds_checks_parts: false,
            scratch_limit: 0,
            barrier: Barrier::default(),
            others: OtherBarriers::default(),
            polls: 0,
            fault: None,
            log: None,
            forgives: false,
            tag: 0,
            workspace: Default::default(),
        }
    }

    /// Stops the wave on a fault.
    #[cold]
    pub fn fail(&mut self, cause: Cause, lane: Option<usize>) -> Stopped {
        self.fault = Some((cause, lane.map(|lane| lane as u32)));
        Stopped
    }

    /// The bytes of an area. `scratch` is the wave's.
    #[inline(always)]
    pub fn view<'v>(&'v mut self, scratch: &'v mut [u8], area: Area) -> View<'v> {
        match area {
            Area::Lds => View::exclusive(&mut self.lds),
            Area::Scratch => View::exclusive(scratch),
            Area::Global(slot) => self.memory.view(slot),
        }
    }

    /// Calls `user` with a group that has no memory, for tests of instructions.
    pub fn with_empty<T>(user: impl FnOnce(&mut Group<'_>) -> T) -> T {
        user(&mut Group::new(&Memory::new(Arc::new(Scope::new(Arc::default(), DeviceId::unique())))))
    }
}
