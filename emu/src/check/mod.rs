//! Finds the bugs that a GPU hides. `docs/checking.md` gives the rules.
//!
//! The checks know no instruction by name. They see the effects that the tables list for each instruction,
//! and a log of the bytes that it accessed. An entry of that log is a *touch*.
//!
//! | modules | job |
//! |---|---|
//! | `finding`, `collector` | what is reported |
//! | `undefined`, `trials` | uninitialized values |
//! | `waits`, `pending`, `hazards` | missing waits and missing wait states |
//! | `races`, `conflict`, `shadow`, `order`, `meetings`, `watched`, `dropped` | races |
//! | `variables`, `arrays` | accesses that stay in their memory but leave their variable |
//! | `tracked`, `visits` | what a launch tells the [tracker](crate::tracking) |
//! | `strict` | what only a strict check reports |
//! | `replay`, `screen`, `footprint` | quick passes on all cores, which can only say that there is nothing to report |

mod arrays;
mod collector;
mod conflict;
mod dropped;
mod finding;
mod footprint;
mod hazards;
mod meetings;
mod order;
mod pending;
mod races;
mod replay;
mod screen;
mod shadow;
mod strict;
mod tracked;
mod trials;
mod undefined;
mod variables;
mod visits;
mod waits;
mod watched;

pub(crate) use arrays::ArrayEnd;
pub(crate) use collector::Announced;
use collector::{Event, Findings, Rule};
pub use finding::{Finding, FindingKind};
use isakit_emu_interpret::{Outcome, describe_miss};
pub(crate) use replay::Replayer;
pub(crate) use screen::{Screen, Stop};
pub(crate) use watched::Watched;

use crate::Error;
use crate::group::Group;
use crate::launch::Dispatch;
use crate::observe::{Effects, Step};
use crate::simd::LANES;
use crate::wave::Wave;

/// How a checker runs.
#[derive(Clone, Copy)]
pub(crate) enum Pass<'a> {
    /// In parallel with other checkers, on some of the workgroups.
    Screening(&'a Screen),
    /// On one thread, for all workgroups.
    Exact(&'a Watched, &'a Announced),
}

struct WaveState {
    waits: waits::Waits,
    pending: pending::Pending,
    hazards: hazards::StateId,
    undefined: undefined::Registers,
    loads: dropped::Loads,
    pointers: variables::Pointers,
    clock: order::Clock,
}

/// What the checker keeps for a workgroup while it runs.
struct GroupState {
    /// The workgroup's number, or `None` once it has ended.
    number: Option<u64>,
    waves: Vec<WaveState>,
    undefined_lds: undefined::Bytes,
    races: races::Local,
    barriers: strict::Barriers,
}

pub(crate) struct Checker<'a> {
    findings: Findings<'a>,
    races: races::Races,
    screener: Option<screen::Screener<'a>>,
    hazards: hazards::Hazards,
    meetings: meetings::Meetings,
    trials: trials::Trials,
    tracking: Option<tracked::Tracking<'a>>,
    variables: variables::Variables,
    array_ends: &'a [ArrayEnd],
    dropped: dropped::Dropped,
    /// Whether a racing load only counts once its value is used.
    follows_loads: bool,
    /// The state of each running workgroup, indexed by the group's `tag`.
    groups: Vec<GroupState>,
    vacant: Vec<usize>,
}

impl<'a> Checker<'a> {
    pub fn new(dispatch: &'a Dispatch, pass: Pass<'a>) -> Self {
        let (watched, announced, screen) = match pass {
            Pass::Screening(screen) => (&screen.watched, None, Some(screen)),
            Pass::Exact(watched, announced) => (watched, Some(announced), None),
        };
        Self {
            tracking: screen.is_none().then(|| tracked::Tracking::new(dispatch)).flatten(),
            findings: Findings::new(dispatch, announced),
            races: races::Races::new(dispatch, watched.clone(), screen.is_none()),
            screener: screen.map(screen::Screener::new),
            hazards: hazards::Hazards::default(),
            meetings: meetings::Meetings::default(),
            trials: trials::Trials::default(),
            variables: variables::Variables::default(),
            array_ends: arrays::of(dispatch),
            dropped: dropped::Dropped::default(),
            follows_loads: !dispatch.launch.strict && screen.is_none(),
            groups: Vec::new(),
            vacant: Vec::new(),
        }
    }

    pub fn start(&mut self, group: &mut Group<'_>) {
        let dispatch = self.findings.dispatch;
        group.forgives = true;
        group.tag = self.vacant.pop().unwrap_or_else(|| {
            let waves = dispatch.initial.waves.iter().map(|wave| WaveState {
                waits: waits::Waits::new(wave),
                pending: Default::default(),
                hazards: Default::default(),
                undefined: undefined::Registers::new(wave),
                loads: dropped::Loads::new(wave),
                pointers: variables::Pointers::new(wave),
                clock: Default::default(),
            });
            self.groups.push(GroupState {
                number: None,
                waves: waves.collect(),
                undefined_lds: Default::default(),
                races: Default::default(),
                barriers: Default::default(),
            });
            self.groups.len() - 1
        });
        let state = &mut self.groups[group.tag];
        (state.number, state.barriers) = (Some(group.number), Default::default());
        state.undefined_lds.reset(dispatch.lds);
        state.races.reset();
        for (index, wave) in (0..).zip(&mut state.waves) {
            wave.waits.reset();
            wave.pending.reset();
            wave.undefined.reset(dispatch);
            wave.pointers.reset();
            (wave.hazards, wave.clock) = (Default::default(), order::Clock::new(group.number, index));
        }
    }

    pub fn finish(&mut self, group: &Group<'_>) {
        let state = &mut self.groups[group.tag];
        for (index, wave) in (0..).zip(&mut state.waves) {
            wave.loads.finish((group.number, index), &mut self.dropped);
        }
        state.number = None;
        self.vacant.push(group.tag);
    }

    /// Call before a wave runs a block.
    #[inline]
    pub fn enter(&mut self, block: &[Step], wave: &Wave, group: &Group<'_>) {
        let state = &mut self.groups[group.tag].waves[wave.index as usize].hazards;
        self.hazards.run(state, block, event_at(0, wave, group), &mut self.findings);
    }

    /// Call when a wave has ended.
    pub fn end(&mut self, wave: &Wave, group: &Group<'_>) {
        let GroupState { waves, barriers, .. } = &mut self.groups[group.tag];
        let signals = waves[wave.index as usize].clock.now.signals;
        self.findings.clock += 1;
        barriers.end(signals, event_at(wave.last, wave, group), &mut self.findings);
    }

    /// Tracks the longest prefix of `steps` that [passes](Self::passes) under one EXEC, and returns its
    /// length.
    #[inline]
    pub fn count_passing(&mut self, steps: &[Step], wave: &Wave, group: &Group<'_>) -> usize {
        let mut count = 0;
        while let Some(step) = steps.get(count) {
            count += match step.stretch.as_deref() {
                Some((length, all)) if self.passes(all, wave, group) => *length,
                _ if self.passes(&step.effects, wave, group) => 1,
                _ => break,
            };
            if steps[count - 1].effects.writes_exec {
                break;
            }
        }
        count
    }

    /// Tracks instructions that are about to run and returns true, if they need no full check. That is so if
    /// they only wait, or compute from registers that are defined and have no load outstanding.
    #[inline(always)]
    pub fn passes(&mut self, effects: &Effects, wave: &Wave, group: &Group<'_>) -> bool {
        let (state, exec) = (&mut self.groups[group.tag].waves[wave.index as usize], wave.exec());
        if effects.only_waits() {
            state.waits.wait(&effects.waits);
            return true;
        }
        if !effects.only_computes || state.waits.is_involved(effects) {
            return false;
        }
        // Loaded values and pointers are tracked one instruction at a time, not through a merged stretch.
        let is_followed = state.loads.is_involved(effects) || state.pointers.is_involved(effects);
        if is_followed && effects.instruction.is_none() {
            return false;
        }
        if !state.undefined.is_clean(effects) {
            if state.undefined.is_involved(effects, exec) {
                return false;
            }
            state.undefined.define_results(effects, exec);
        }
        if is_followed {
            self.follow_values(effects, exec, wave, group);
        }
        true
    }

    /// Runs one instruction.
    #[inline(never)]
    pub fn run<'s>(&mut self, step: &'s Step, wave: &mut Wave, group: &mut Group<'_>) -> Outcome<'s> {
        let findings = &mut self.findings;
        let GroupState { waves, undefined_lds, races: local, barriers, .. } = &mut self.groups[group.tag];
        let state = &mut waves[wave.index as usize];
        let (exec, effects, host) = (wave.exec(), &step.effects, findings.dispatch.program.host);
        let event = event_at(effects.address, wave, group);
        findings.clock += 1;
        local.resume(&mut self.races.order, &mut state.clock);
        self.meetings.resume(&mut self.races.order, &mut state.clock);
        state.waits.wait(&effects.waits);
        if state.waits.is_involved(effects) {
            state.waits.before(effects, exec, event, findings);
        }

        let outcome;
        if effects.memory.is_some() {
            let is_clean = state.undefined.is_clean(effects);
            if !is_clean {
                state.undefined.check_operands(effects, exec, event, findings);
            }
            let _turn = self.tracking.as_ref().map(|tracking| tracking.turn(effects));
            outcome = step.routine.run(wave, group, host);
            let log = group.log.as_deref().unwrap_or_default();
            for touch in log.iter().filter(|touch| touch.misses != 0 && !touch.misses_on_purpose()) {
                if self
                    .tracking
                    .as_ref()
                    .is_some_and(|it| it.reports_miss(effects, touch, group.memory, event))
                {
                    continue;
                }
                let lanes =
                    if effects.is_vector { u64::from(touch.misses) << (touch.half * LANES) } else { 0 };
                findings.add(FindingKind::OutOfBounds, event.in_lanes(lanes), None, || {
                    describe_miss(wave, group, touch)
                });
            }
            if !is_clean || !log.iter().all(|touch| undefined_lds.is_defined_at(touch)) {
                state.undefined.follow_memory(undefined_lds, effects, exec, log, event, findings);
            }
            if let Some(tracking) = &mut self.tracking {
                tracking.access(effects, log, group.memory, &mut state.undefined, event);
            }
        } else if state.undefined.is_involved(effects, exec) {
            outcome = self.trials.run(step, &mut state.undefined, (wave, group), event, findings);
        } else {
            outcome = step.routine.run(wave, group, host);
            state.undefined.define_results(effects, exec);
        }

        state.waits.issue(effects, exec, group.log.as_deref().unwrap_or_default());
        local.follow(&mut self.races.order, &mut state.clock, effects);
        if let Some(op) = effects.meeting {
            self.meetings.follow(op, &mut self.races.order, &mut state.clock, group, findings.dispatch);
        }
        if effects.awaits_barrier {
            state.waits.pass_barrier();
        }
        if effects.signals_barrier {
            state.pending.cross_barrier(&state.waits, (&mut self.races, local), &state.clock, group);
            barriers.signal(state.clock.now.signals, event, findings);
        }
        if state.loads.is_involved(effects) || state.pointers.is_involved(effects) {
            self.follow_values(effects, exec, wave, group);
        }
        if effects.memory.is_some() {
            self.check_access(effects, exec, event, group);
        }
        outcome
    }

    /// Tracks loaded values and pointers to variables through an instruction. A memory instruction must
    /// already have run. Any other may run before or after this call.
    #[inline(never)]
    fn follow_values(&mut self, effects: &Effects, exec: u64, wave: &Wave, group: &Group<'_>) {
        let (state, findings) = (&mut self.groups[group.tag].waves[wave.index as usize], &mut self.findings);
        if state.pointers.is_involved(effects) {
            let event = event_at(effects.address, wave, group);
            state.pointers.check(effects, group, event, findings);
            state.pointers.follow(effects, exec, wave, &mut self.variables, &findings.dispatch.kernel.object);
        }
        if state.loads.is_involved(effects) {
            for conflict in state.loads.follow(effects, exec, group.log.as_deref().unwrap_or_default()) {
                conflict.report(group.memory, findings);
            }
        }
    }

    /// Checks an access that has just run against earlier accesses.
    #[inline(always)]
    fn check_access(&mut self, effects: &Effects, exec: u64, event: Event, group: &Group<'_>) {
        let (log, findings) = (group.log.as_deref().unwrap_or_default(), &mut self.findings);
        let GroupState { waves, races: local, .. } = &mut self.groups[group.tag];
        let WaveState { waits, pending, clock, loads, .. } = &mut waves[event.wave as usize];
        arrays::check(self.array_ends, log, event, findings);
        if findings.dispatch.launch.strict {
            strict::check_lanes(effects, group, event, findings);
        }
        pending.check_transfers(waits, effects, log, event, findings);
        pending.add(waits, (&mut self.races, local), clock, effects, group);
        if let Some(screener) = self.screener.as_mut().filter(|it| self.races.is_on || it.screen.is_on_drafts)
        {
            screener.access(effects, log, group.memory, event);
        }
        let has_read = self.races.access(local, clock, effects, group, event);
        if has_read && self.follows_loads {
            loads.start(effects, exec, log, &mut self.races.conflicts);
        }
        if !self.races.conflicts.is_empty() {
            self.settle_conflicts(group);
        }
    }

    /// Reports the conflicts of an access. A conflict with an earlier load is held back until the loaded
    /// value is used.
    #[cold]
    fn settle_conflicts(&mut self, group: &Group<'_>) {
        for conflict in self.races.conflicts.drain(..) {
            let is_harmless_so_far =
                conflict.earlier_load().filter(|_| self.follows_loads).is_some_and(|load| {
                    match self.groups.iter_mut().find(|state| state.number == Some(load.group)) {
                        Some(state) => state.waves[load.wave as usize].loads.hold(conflict, load),
                        None => self.dropped.contains(load),
                    }
                });
            if !is_harmless_so_far {
                conflict.report(group.memory, &mut self.findings);
            }
        }
    }

    /// Whether this pass must be abandoned. In a screening pass, this also tells the other threads.
    pub fn has_failed(&self) -> bool {
        let Some(screen) = self.screener.as_ref().map(|screener| screener.screen) else {
            return self.races.refused.is_some() || self.races.overlooked.is_some();
        };
        if let Some(buffer) = self.races.overlooked {
            screen.stop(Stop::Overlooked(buffer));
        } else if self.races.refused.is_some() || !self.findings.all.is_empty() {
            screen.stop(Stop::Suspicion);
        }
        screen.verdict().is_some()
    }

    /// The address of a buffer that was written after reads of it had been ignored. The launch must start
    /// again with that buffer watched.
    pub fn overlooked(&self) -> Option<u64> {
        self.races.overlooked
    }

    pub fn findings(self) -> Result<Vec<Finding>, Error> {
        self.races.refused.map_or(Ok(self.findings.all), |bytes| Err(Error::CheckerMemory(bytes)))
    }
}

#[inline(always)]
fn event_at(address: u64, wave: &Wave, group: &Group<'_>) -> Event {
    Event { group: group.number, wave: wave.index, lane: None, address }
}
