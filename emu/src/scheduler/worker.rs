//! One thread's share of a launch.
//!
//! A thread runs one workgroup at a time, which keeps its registers in the cache. A workgroup that runs for
//! long or polls memory is set aside, since it may be waiting for another. Those that are set aside take
//! turns, oldest first, and more are started only when none of them ends. The workgroups of a cluster are
//! scheduled as one unit.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::cluster::Cluster;
use super::{Leader, Shared};
use crate::memory::Memory;
use crate::unpoisoned;
use crate::workgroup::{Runner, Workgroup};

/// How many instructions a wave runs before the next has a turn.
const WAVE_TURN: u64 = 1 << 13;
/// A workgroup is set aside after this many instructions, or this many polls of memory or sleeps.
const GROUP_TURN: u64 = 1 << 22;
const POLLS_IN_A_TURN: u32 = 1 << 6;
/// A thread starts no other workgroup while it has this many waves under way, unless the launch is cooperative.
pub(crate) const MAX_RESIDENT_WAVES: usize = 2048;
/// Workgroups that were set aside get a turn at the latest when this many new ones have ended.
const MAX_OVERTAKERS: usize = 64;

/// A launch on drafts is given up after this many turns in which no workgroup has ended. It may be waiting for
/// something outside, which it cannot see.
const MAX_DRAFTED_TURNS: u32 = 256;

/// How a workgroup's turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Ended,
    /// It has more to compute.
    Lasts,
    /// It may be waiting for another.
    Polls,
    /// It polls, and its registers are as they were after its last turn.
    Spins,
}

/// The launch stops early.
struct Stopped;

struct Resident<'a> {
    cluster: Cluster<'a>,
    /// A hash of its registers after its last turn.
    fingerprint: u64,
}

pub(super) struct Worker<'a, 'l, R> {
    shared: &'a Shared,
    memory: &'a Memory,
    runner: &'a mut R,
    leader: Option<&'a mut Leader<'l>>,
    claimed: Range<u64>,
    /// The workgroups that were set aside, oldest first.
    waiting: Vec<Resident<'a>>,
    spare: Vec<Resident<'a>>,
    instructions: u64,
    /// How many workgroups have ended but have not been reported as progress.
    finished: u64,
    turns_since_end: u32,
}

impl<'a, 'l, R: Runner> Worker<'a, 'l, R> {
    pub fn new(
        shared: &'a Shared,
        memory: &'a Memory,
        runner: &'a mut R,
        leader: Option<&'a mut Leader<'l>>,
    ) -> Self {
        let (waiting, spare) = Default::default();
        Self {
            shared,
            memory,
            runner,
            leader,
            claimed: 0..0,
            waiting,
            spare,
            instructions: 0,
            finished: 0,
            turns_since_end: 0,
        }
    }

    pub fn work(mut self) {
        _ = self.run_all();
        if let Some(resident) = self.spare.last_mut() {
            resident.cluster.workgroups[0].recycle(&self.shared.dispatch);
        }
        self.shared.report_progress(self.finished);
        unpoisoned(self.shared.outcome.lock()).instructions += self.instructions;
    }

    fn run_all(&mut self) -> Result<(), Stopped> {
        let (start, mut stalled, mut allowance) = (Instant::now(), Duration::ZERO, 1);
        loop {
            self.start_more(allowance)?;
            if self.waiting.is_empty() {
                return Ok(());
            }
            let (round_start, mut turns) = (Instant::now(), Vec::new());
            for mut resident in std::mem::take(&mut self.waiting) {
                turns.push(self.turn(&mut resident)?);
                self.put_away(resident);
            }
            allowance = match () {
                _ if turns.contains(&Turn::Ended) => usize::from(self.waiting.is_empty()),
                _ if turns.iter().all(|&turn| turn == Turn::Lasts) => 1,
                // Double the resident workgroups, so that it takes few rounds to start all that a grid-wide
                // barrier waits for.
                _ => self.waiting.len(),
            };
            if turns.iter().all(|&turn| turn == Turn::Spins) {
                std::thread::yield_now();
                stalled += round_start.elapsed();
                if stalled > start.elapsed() / 4 && !self.shared.dispatch.launch.cooperative {
                    self.shared.is_serial.store(true, Relaxed);
                }
            }
        }
    }

    /// Starts workgroups, until `allowance` of them have been set aside.
    fn start_more(&mut self, allowance: usize) -> Result<(), Stopped> {
        let dispatch = &self.shared.dispatch;
        let room = match dispatch.launch.cooperative {
            true => usize::MAX,
            false => {
                MAX_RESIDENT_WAVES.div_ceil(dispatch.initial.waves.len() * dispatch.clusters.size as usize)
            }
        };
        let (most, mut overtakers) = (room.min(self.waiting.len() + allowance), 0);
        while self.waiting.len() < most && overtakers < MAX_OVERTAKERS {
            let Some(number) = self.next_number() else { break };
            let fresh = || Resident { cluster: Cluster::new(dispatch, self.memory), fingerprint: 0 };
            let mut resident = self.spare.pop().unwrap_or_else(fresh);
            resident.cluster.start(dispatch, self.runner, number);
            let turn = self.turn(&mut resident)?;
            overtakers += usize::from(turn == Turn::Ended && !self.waiting.is_empty());
            self.put_away(resident);
        }
        Ok(())
    }

    fn next_number(&mut self) -> Option<u64> {
        if self.claimed.is_empty() && (self.leader.is_some() || !self.shared.is_serial.load(Relaxed)) {
            self.shared.report_progress(std::mem::take(&mut self.finished));
            self.claimed = self.shared.claim();
        }
        self.claimed.next()
    }

    #[inline(always)]
    fn put_away(&mut self, resident: Resident<'a>) {
        if resident.cluster.has_ended() {
            resident.cluster.workgroups.iter().for_each(|workgroup| self.runner.finish(workgroup));
            self.finished += resident.cluster.workgroups.len() as u64;
            self.spare.push(resident);
            self.turns_since_end = 0;
        } else {
            self.turns_since_end = self.turns_since_end.saturating_add(1);
            if self.turns_since_end == MAX_DRAFTED_TURNS && self.memory.drafts().is_some() {
                self.memory.refuse();
            }
            self.waiting.push(resident);
        }
    }

    /// Runs a workgroup until it ends or its turn is over.
    fn turn(&mut self, resident: &mut Resident<'_>) -> Result<Turn, Stopped> {
        let (dispatch, cluster) = (&self.shared.dispatch, &mut resident.cluster);
        let end = self.instructions + GROUP_TURN;
        cluster.workgroups.iter_mut().for_each(|workgroup| workgroup.group.polls = 0);
        while !cluster.has_ended() {
            if cluster.workgroups.iter().any(|workgroup| workgroup.group.polls >= POLLS_IN_A_TURN) {
                let now = cluster.workgroups.iter().map(fingerprint).fold(0, u64::wrapping_add);
                let is_same = std::mem::replace(&mut resident.fingerprint, now) == now;
                return Ok(if is_same { Turn::Spins } else { Turn::Polls });
            }
            if self.instructions >= end {
                return Ok(Turn::Lasts);
            }
            self.attend()?;
            let ran = cluster
                .round(dispatch, |workgroup| workgroup.run_waves(dispatch, self.runner, u32::MAX, WAVE_TURN));
            self.instructions += ran.map_err(|(number, fault)| {
                self.shared.fail(number, fault);
                Stopped
            })?;
        }
        Ok(Turn::Ended)
    }

    /// Checks for freed memory and for requests to stop. Call it between the turns of waves.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn attend(&mut self) -> Result<(), Stopped> {
        if let Some(leader) = &mut self.leader {
            leader.attend(self.instructions);
        }
        // SAFETY: no wave is running, and the runner forgets its pointers before the next does.
        if unsafe { self.memory.refresh() } {
            self.runner.forget_memory();
        }
        let has_failed = self.runner.has_failed() || self.memory.has_refused();
        if self.shared.is_stopped.load(Relaxed) || has_failed { Err(Stopped) } else { Ok(()) }
    }
}

/// A hash of the scalar registers, and of the vector ones in each wave's first active lane.
fn fingerprint(workgroup: &Workgroup<'_>) -> u64 {
    let mix = |hash: u64, word: u32| hash.rotate_left(7).wrapping_add(word.into());
    workgroup.waves.iter().fold(0, |hash, wave| {
        let lane = wave.exec().trailing_zeros() as usize % wave.lanes();
        let vectors = (0..wave.registers()).map(|row| wave.lane(row, lane));
        wave.scalars.into_iter().chain(vectors).fold(hash, mix)
    })
}
