//! Checks one touch against the earlier accesses in the shadow, and writes the messages for conflicts.

use isakit_emu_ir::definition::Operation;

use super::order::{Clock, Order, SegmentId};
use super::shadow::{Cell, Shadow, Stamp, TWIN, each_cell, instruction_and_lane, keeps_first};
use super::{Event, FindingKind, Findings, Rule};
use crate::memory::{Area, Memory};
use crate::observe::Effects;
use crate::touch::{Direction, Touch};

const RACE: Rule = Rule { kind: FindingKind::Race, name: None, is_certain: true };
const EQUAL_VALUES: Rule = Rule::strict(FindingKind::Race, "equal-values");
const RELEASE: Rule = Rule::new(FindingKind::Race, "release");
const BARRIER: Rule = Rule::new(FindingKind::MissingWait, "barrier");

/// Two accesses to one place that nothing orders.
#[derive(Debug, Clone, Copy)]
pub(super) struct Conflict {
    rule: Rule,
    area: Area,
    offset: u64,
    pub now: (Direction, Event),
    pub earlier: (Direction, Event),
}

/// Such as `offset 8 of LDS`.
pub(super) fn place(area: Area, offset: u64, memory: &Memory) -> String {
    match area {
        Area::Global(slot) => match memory.blame(slot, offset) {
            Some(blame) => format!("offset {} of {}", blame.offset, blame.name),
            None => format!("offset {offset} of a freed buffer"),
        },
        _ => format!("offset {offset} of LDS"),
    }
}

pub(super) fn noun(direction: Direction) -> &'static str {
    match direction {
        Direction::Read => "read",
        Direction::Write => "write",
        Direction::Update => "atomic",
    }
}

impl Conflict {
    pub fn earlier_load(&self) -> Option<Event> {
        (self.earlier.0 == Direction::Read).then_some(self.earlier.1)
    }

    pub fn report(self, memory: &Memory, findings: &mut Findings<'_>) {
        let Self { rule, area, offset, now: (now, event), earlier: (earlier, other) } = self;
        findings.add(rule, event, Some(other), || {
            let whose = if other.group == event.group { "wave" } else { "workgroup" };
            let other = format!("another {whose}'s {}", noun(earlier));
            let why = match rule {
                BARRIER => format!("but {other} was still outstanding at the barrier between them"),
                RELEASE => format!("but {other} was published without a release"),
                EQUAL_VALUES => format!("with nothing to order it after {other} of the same value"),
                _ => format!("with nothing to order it after {other}"),
            };
            format!("{} at {}, {why}", noun(now), place(area, offset, memory))
        });
    }
}

/// The settings that are the same for all accesses of a launch.
#[derive(Clone, Copy)]
pub(super) struct Demands {
    /// The address that stamps count from.
    pub code: u64,
    pub is_strict: bool,
    /// Whether other workgroups see a plain store only after a write-back of caches.
    pub needs_write_back: bool,
}

/// The state for checking one touch against the shadow.
pub(super) struct Access<'a> {
    pub order: &'a mut Order,
    pub clock: &'a mut Clock,
    pub conflicts: &'a mut Vec<Conflict>,
    pub touch: &'a Touch,
    pub event: Event,
    pub demands: Demands,
    pub has_fenced: bool,
    /// The stamp of lane 0.
    pub stamp: Stamp,
}

impl Access<'_> {
    #[inline(always)]
    fn stamp(&self, lane: usize) -> Stamp {
        [self.stamp[0], self.stamp[1] + lane as u32]
    }

    #[inline(always)]
    fn is_ordered(&mut self, segment: SegmentId, earlier: Direction) -> bool {
        let (known, now) = (&self.order.segments[segment as usize], &self.clock.now);
        let is_visible = self.has_fenced || known.group == now.group || earlier == Direction::Update;
        segment == 0 || now.follows(known) || is_visible && self.order.is_published(segment, self.clock)
    }

    /// The rule that is broken if this access conflicts with one in an earlier segment.
    #[inline(always)]
    fn broken_rule(&mut self, segment: SegmentId, earlier: Direction) -> Option<Rule> {
        if segment == 0 {
            return None;
        }
        let known = self.order.segments[segment as usize];
        let is_near = known.group == self.clock.now.group;
        if self.is_ordered(segment, earlier) {
            let is_cached = !is_near && earlier == Direction::Write && self.demands.needs_write_back;
            return (is_cached && !self.order.is_written_back(segment)).then_some(RELEASE);
        }
        Some(match known.origin != 0 && self.is_ordered(known.origin, earlier) {
            true if is_near => BARRIER,
            true => RELEASE,
            false => RACE,
        })
    }

    #[cold]
    fn add(&mut self, rule: Rule, [segment, site]: Stamp, earlier: Direction, lane: usize) {
        let (known, (distance, its_lane)) =
            (self.order.segments[segment as usize], instruction_and_lane(site));
        let other = Event {
            group: known.group,
            wave: known.wave,
            lane: its_lane,
            address: self.demands.code + distance,
        };
        let event = Event { lane: instruction_and_lane(self.stamp(lane)[1]).1, ..self.event };
        let Touch { area, direction, .. } = *self.touch;
        let (offset, now) = (self.touch.offset(lane), (direction, event));
        self.conflicts.push(Conflict { rule, area, offset, now, earlier: (earlier, other) });
    }

    /// Notes each of `stamps` that is not ordered before this access, and says whether all are.
    fn check(&mut self, stamps: &[Stamp], listed_as: Direction, lane: usize) -> bool {
        let before = self.conflicts.len();
        for &stamp in stamps {
            let earlier = if stamp[1] & TWIN == 0 { listed_as } else { Direction::Write };
            if let Some(rule) = self.broken_rule(stamp[0], earlier) {
                self.add(rule, stamp, earlier, lane);
            }
        }
        self.conflicts.len() == before
    }

    pub fn read(&mut self, shadow: &mut Shadow) {
        if shadow.is_written {
            // Neighbouring cells mostly have the same history, and then the same verdict.
            let (mut ordered, plain) = (0, &shadow.plain[..]);
            each_cell(
                self.touch,
                shadow.shift,
                #[inline(always)]
                |at, lane| {
                    if plain[at][0][0] != ordered && self.check_read(&plain[at], lane) {
                        ordered = plain[at][0][0];
                    }
                },
            );
        }
        shadow.remember_read(self.touch, self.stamp, self.order);
        if !shadow.atomic.is_empty() {
            each_cell(self.touch, shadow.shift, |at, lane| {
                self.check(&shadow.atomic[at][1..], Direction::Update, lane);
            });
        }
    }

    /// Returns whether the cell's last write is ordered before this read. If it is not, that is a conflict,
    /// unless another write of the same value is ordered before the read.
    fn check_read(&mut self, [write, others @ ..]: &Cell, lane: usize) -> bool {
        let Some(rule) = self.broken_rule(write[0], Direction::Write) else { return true };
        if !others.iter().any(|other| other[1] & TWIN != 0 && self.is_ordered(other[0], Direction::Write)) {
            self.add(rule, *write, Direction::Write, lane);
        }
        false
    }

    pub fn write(&mut self, shadow: &mut Shadow) {
        shadow.is_written = true;
        let (shift, mut ordered) = (shadow.shift, [0; 3]);
        let (plain, atomic) = (&mut shadow.plain[..], &mut shadow.atomic[..]);
        each_cell(
            self.touch,
            shift,
            #[inline(always)]
            |at, lane| {
                let cell = &mut plain[at];
                if let Some(atomics) = atomic.get_mut(at).filter(|atomics| atomics[1][0] != 0) {
                    // On most generations an atomic store is a plain store. That is how a lock is released.
                    if self.clock.swapped.contains(&(self.touch.area, self.touch.offset(lane))) {
                        return self.change(atomics, cell, lane, false);
                    }
                    self.check(&atomics[1..], Direction::Update, lane);
                    atomics[1..].fill([0; 2]);
                }
                let history = [cell[0][0], cell[1][0], cell[2][0]];
                if history != ordered {
                    let word = (((at as u64) << shift) - self.touch.offset(lane)) / 4;
                    let is_equal = self.touch.unchanged[word as usize % 4] >> lane & 1 != 0;
                    if is_equal && self.write_as_twin(cell, lane) {
                        return;
                    }
                    if self.check(&cell[..1], Direction::Write, lane)
                        & self.check(&cell[1..], Direction::Read, lane)
                    {
                        ordered = history;
                    }
                }
                *cell = [self.stamp(lane), [0; 2], [0; 2]];
            },
        );
    }

    /// Records a write of the value that the cell already has, if an unordered write put that value there.
    /// Returns whether it did. Any read since then got that value either way, and the next change must be
    /// ordered after both writes.
    fn write_as_twin(&mut self, cell: &mut Cell, lane: usize) -> bool {
        let mut writes = (0..3).filter(|&position| position == 0 || cell[position][1] & TWIN != 0);
        let Some(position) = writes.find(|&position| !self.is_ordered(cell[position][0], Direction::Write))
        else {
            return false;
        };
        if self.demands.is_strict {
            self.add(EQUAL_VALUES, cell[position], Direction::Write, lane);
        }
        if position == 0 {
            let kept = if cell[1][1] & TWIN == 0 || cell[2][0] == 0 { cell[1] } else { cell[2] };
            (cell[1], cell[2]) = ([cell[0][0], cell[0][1] | TWIN], kept);
        }
        cell[0] = self.stamp(lane);
        true
    }

    /// Handles an atomic load. It conflicts with no store, since the store that it reads may be an atomic one
    /// that looks plain in machine code.
    pub fn poll(&mut self, shadow: &Shadow) {
        each_cell(self.touch, shadow.shift, |at, _| {
            let head = shadow.atomic.get(at).map_or(0, |atomics| atomics[0][0]);
            let stored = self.order.seen_complete(shadow.plain[at][0][0]);
            self.order.acquire(self.clock, head, stored);
        });
    }

    pub fn atomic(&mut self, shadow: &mut Shadow, effects: &Effects) {
        let has_result = effects.synchronizes && self.touch.direction == Direction::Update;
        let (atomic, plain) = (&mut shadow.atomic[..], &shadow.plain[..]);
        let swaps = matches!(
            effects.atomic,
            Some(Operation::Swap | Operation::CompareSwap | Operation::CompareFirstSwap)
        );
        each_cell(self.touch, shadow.shift, |at, lane| {
            self.change(&mut atomic[at], &plain[at], lane, has_result);
            if swaps && has_result {
                self.clock.swapped.insert((self.touch.area, self.touch.offset(lane)));
            }
        });
    }

    fn change(&mut self, atomics: &mut Cell, plain: &Cell, lane: usize, acquires: bool) {
        let [[head, _], first, second] = *atomics;
        let released = self.order.release(self.clock, head);
        if acquires {
            self.order.acquire(self.clock, head, 0);
        }
        self.check(&plain[..1], Direction::Write, lane);
        self.check(&plain[1..], Direction::Read, lane);
        let kept = if keeps_first([first[0], second[0]], self.stamp[0], self.order) { first } else { second };
        *atomics = [[released, 0], self.stamp(lane), kept];
    }
}
