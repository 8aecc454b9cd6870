//! Follows loaded values, to learn whether a wave uses or drops them. A racing load does no harm until it is used.
//!
//! A value is used when something that was computed from it is stored, decides a branch or EXEC, or goes into a
//! matrix product. Whatever cannot be followed counts as used.

use isakit_isa::amd::{Flow, InstructionClass};
use rustc_hash::FxHashMap;

use super::Event;
use super::conflict::Conflict;
use crate::observe::{Effects, Use};
use crate::simd::{LANES, set_bits};
use crate::touch::{Direction, Touch};
use crate::wave::Wave;

/// A value that is still being computed with after two periods of this many instructions counts as used.
/// Following a sum through a long loop would cost more than it can tell.
const PERIOD: u32 = 1024;

/// A load whose value some lanes have yet to use.
#[derive(Default)]
struct Load {
    address: u64,
    unused_lanes: u64,
    /// The load's conflicts. Each is reported once its lane uses the value.
    conflicts: Vec<Conflict>,
}

/// What a register was computed from.
#[derive(Clone, Copy, Default)]
struct Sources {
    /// A bit for each of [`Loads::loads`].
    loads: u64,
    lanes: u64,
}

/// The loads of one wave. Each mask has a bit for each of `loads`.
#[derive(Default)]
pub(super) struct Loads {
    loads: Vec<Load>,
    /// By [`Use::cell`].
    sources: Vec<Sources>,
    /// The loads that are being followed, and those that no longer are but may still be in `sources`.
    live: u64,
    stale: u64,
    /// The loads whose values have moved between lanes, so that a use in one lane counts as a use in all.
    mixed: u64,
    /// The loads that were live at the start of this period, and at the start of the one before.
    grown: u64,
    old: u64,
    ticks: u32,
    /// By the address of a load: the lanes that have ever used its value.
    used: FxHashMap<u64, u64>,
}

/// By workgroup, wave and address: the lanes in which a wave that has ended never used a load's value.
#[derive(Default)]
pub(super) struct Dropped(FxHashMap<(u64, u32, u64), u64>);

fn lane_bit(event: Event) -> u64 {
    1 << event.lane.unwrap_or(0)
}

impl Dropped {
    pub fn contains(&self, load: Event) -> bool {
        self.0.get(&(load.group, load.wave, load.address)).is_some_and(|lanes| lanes & lane_bit(load) != 0)
    }
}

/// Whether the lanes read ascending addresses with no overlap. If two lanes read the same byte, the shadow
/// records only one of them.
fn is_ascending(log: &[Touch]) -> bool {
    let mut end = 0;
    log.iter().all(|touch| {
        let mut offsets = set_bits(touch.lanes.into()).map(|lane| touch.offset(lane));
        offsets.all(|offset| std::mem::replace(&mut end, offset + u64::from(touch.bytes)) <= offset)
    })
}

impl Load {
    fn hold(&mut self, conflict: Conflict) {
        let key = |it: &Conflict| [it.now.1, it.earlier.1].map(|event| (event.address, event.lane));
        if !self.conflicts.iter().any(|known| key(known) == key(&conflict)) {
            self.conflicts.push(conflict);
        }
    }
}

impl Loads {
    pub fn new(wave: &Wave) -> Self {
        let sources = vec![Sources::default(); Use::SCALAR_CELLS + usize::from(wave.registers())];
        Self { sources, ..Self::default() }
    }

    /// Notes what a wave has dropped, and gets ready for the next.
    pub fn finish(&mut self, (group, wave): (u64, u32), dropped: &mut Dropped) {
        for position in set_bits(self.live) {
            let load = &mut self.loads[position];
            let lanes = load.unused_lanes & !self.used.get(&load.address).unwrap_or(&0);
            if lanes != 0 {
                *dropped.0.entry((group, wave, load.address)).or_default() |= lanes;
            }
            load.conflicts.clear();
        }
        self.stale |= std::mem::take(&mut self.live);
        self.used.clear();
    }

    #[inline(always)]
    pub fn is_involved(&self, effects: &Effects) -> bool {
        self.live != 0
            && effects.cells.iter().any(|&cell| self.sources[usize::from(cell)].loads & self.live != 0)
    }

    /// Follows a load that has run, and takes over its conflicts. Call it after [`follow`](Self::follow).
    pub fn start(&mut self, effects: &Effects, exec: u64, log: &[Touch], conflicts: &mut Vec<Conflict>) {
        let (address, all) = (effects.address, if effects.is_vector { exec } else { 1 });
        let races = !conflicts.is_empty();
        // An earlier use says nothing of this value, which only matters if it is known to race.
        let lanes = if races { all } else { all & !self.used.get(&address).unwrap_or(&0) };
        if lanes == 0 {
            return;
        }
        // The rounds of a loop that race are followed apart from those that do not, as far as two positions go.
        let same = || set_bits(self.live).filter(|&position| self.loads[position].address == address);
        let known = same().find(|&position| self.loads[position].conflicts.is_empty() != races);
        let known = known.or_else(|| same().nth(1).filter(|_| !races));
        let has_results = !effects.writes.is_empty() && !effects.is_indexed;
        let Some(position) = known.or_else(|| has_results.then(|| self.vacancy(address))?) else {
            self.used.insert(address, u64::MAX);
            return;
        };
        let (load, bit) = (&mut self.loads[position], 1 << position);
        load.unused_lanes |= lanes;
        conflicts.drain(..).for_each(|conflict| load.hold(conflict));
        if effects.crosses_lanes || !effects.is_vector || !is_ascending(log) {
            self.mixed |= bit;
        }
        for register in &effects.writes {
            let sources = &mut self.sources[register.cell()];
            if sources.loads & self.live == 0 {
                sources.lanes = 0;
            }
            sources.loads |= bit;
            sources.lanes |= if register.is_vector { exec } else { u64::MAX };
        }
        self.live |= bit;
    }

    /// A position for a new load, if there is one.
    fn vacancy(&mut self, address: u64) -> Option<usize> {
        if self.live | self.stale == u64::MAX && std::mem::take(&mut self.stale) != 0 {
            self.sources.iter_mut().for_each(|sources| sources.loads &= self.live);
        }
        let position = set_bits(!(self.live | self.stale)).next()?;
        self.loads.resize_with(self.loads.len().max(position + 1), Load::default);
        (self.loads[position].address, self.loads[position].unused_lanes) = (address, 0);
        for mask in [&mut self.mixed, &mut self.grown, &mut self.old] {
            *mask &= !(1 << position);
        }
        Some(position)
    }

    /// Holds back a conflict with an earlier load until the loaded value is used. Returns false if it may
    /// have been used already.
    pub fn hold(&mut self, conflict: Conflict, load: Event) -> bool {
        let is_used = self.used.get(&load.address).is_some_and(|lanes| lanes & lane_bit(load) != 0);
        let mut is_held = false;
        for position in set_bits(self.live) {
            let known = &mut self.loads[position];
            if !is_used && known.address == load.address && known.unused_lanes & lane_bit(load) != 0 {
                known.hold(conflict);
                is_held = true;
            }
        }
        is_held
    }

    /// Propagates loaded values through an instruction, and returns the conflicts of the loads that it uses.
    pub fn follow(&mut self, effects: &Effects, exec: u64, log: &[Touch]) -> Vec<Conflict> {
        let reach = if effects.is_vector { effects.lanes(exec) } else { u64::MAX };
        let of = |register: &Use| Some(self.sources[register.cell()]).filter(|it| it.lanes & reach != 0);
        let mut loads = self.live & effects.reads.iter().filter_map(of).fold(0, |all, it| all | it.loads);
        if effects.is_indexed {
            loads = self.live;
        }
        if effects.crosses_lanes || effects.writes.iter().any(|register| !register.is_vector) {
            self.mixed |= loads;
        }
        for register in &effects.writes {
            let lanes = if register.is_vector { reach } else { u64::MAX };
            let sources = &mut self.sources[register.cell()];
            let is_replaced =
                !effects.keeps_some && sources.lanes & !(exec | lanes) == 0 || sources.loads & self.live == 0;
            if is_replaced {
                *sources = Sources::default();
            }
            if loads != 0 {
                *sources = Sources { loads: sources.loads | loads, lanes: sources.lanes | lanes };
            }
        }
        self.ticks += 1;
        if self.ticks == PERIOD {
            (self.ticks, self.old, self.grown) = (0, self.grown, self.live);
        }
        let escapes = effects.writes_exec
            || effects.is_indexed
            || effects.writes.is_empty() && effects.memory.is_none()
            || effects.class() == InstructionClass::Matrix
            || effects.instruction.is_some_and(|instruction| instruction.flow() != Flow::Next);
        let changes = log.iter().filter(|touch| touch.direction != Direction::Read);
        let storing = changes.fold(0, |all, it| all | u64::from(it.lanes | it.misses) << (it.half * LANES));
        let mut confirmed = Vec::new();
        for position in set_bits(loads) {
            let has = |mask: u64| mask >> position & 1 != 0;
            if escapes || has(self.old) || storing != 0 && has(self.mixed) {
                self.use_in(position, u64::MAX, &mut confirmed);
            } else if storing != 0 {
                self.use_in(position, storing, &mut confirmed);
            }
        }
        confirmed
    }

    fn use_in(&mut self, position: usize, lanes: u64, confirmed: &mut Vec<Conflict>) {
        let load = &mut self.loads[position];
        *self.used.entry(load.address).or_default() |= load.unused_lanes & lanes;
        load.unused_lanes &= !lanes;
        let is_used = |it: &mut Conflict| lane_bit(it.earlier_load().unwrap_or(it.now.1)) & lanes != 0;
        confirmed.extend(load.conflicts.extract_if(.., is_used));
        if load.unused_lanes == 0 {
            (self.live, self.stale) = (self.live & !(1 << position), self.stale | 1 << position);
        }
    }
}
