//! Tells the [tracker](crate::tracking) what a launch does to global memory, and carries undefined bits between
//! that memory and the registers.

use std::ops::Range;
use std::sync::{Arc, RwLockReadGuard, RwLockWriteGuard};

use isakit_emu_ir::definition::Operation as Atomic;
use isakit_isa::amd::Space;

use super::Event;
use super::undefined::{Origin, Registers};
use crate::launch::Dispatch;
use crate::memory::{Area, Data, Memory, Slot};
use crate::observe::Effects;
use crate::simd::{LANES, Row, set_bits};
use crate::touch::{Direction, Touch};
use crate::tracking::{Execution, Inherited, Operation, Tracked, Usage, Who};
use crate::{MemoryKind, unpoisoned};

/// An undefined value that was loaded from an allocation.
#[derive(Debug, Clone, Copy)]
pub(super) struct Unwritten {
    address: u64,
    load: Event,
    /// Whether it has been computed with, beyond moving and masking its bits.
    pub is_computed: bool,
}

impl Unwritten {
    /// `reached` says what the value decides.
    pub fn report(self, reached: &str, event: Event, dispatch: &Dispatch) {
        if let Some(operation) = &dispatch.launch.operation {
            let who = who(operation, dispatch, event);
            operation.tracker().report_undefined(&who, Some(execution(self.load)), self.address, reached);
        }
    }
}

fn execution(event: Event) -> Execution {
    Execution { group: event.group, wave: event.wave, lane: event.lane, address: event.address }
}

fn who(operation: &Operation, dispatch: &Dispatch, event: Event) -> Who {
    Who { actor: operation.start(|| Some(dispatch.sites())).clone(), at: execution(event) }
}

/// What one thread of a launch keeps for the tracker.
pub(super) struct Tracking<'a> {
    dispatch: &'a Dispatch,
    operation: &'a Operation,
    /// The allocations in each memory slot. Only host arrays can share a slot.
    slots: Vec<Option<Arc<[Arc<Tracked>]>>>,
    ranges: Vec<Range<u64>>,
}

/// The lanes of a touch that land in one allocation.
#[derive(Clone, Copy)]
struct Landing<'a> {
    touch: &'a Touch,
    tracked: &'a Arc<Tracked>,
    lanes: u32,
    /// Adding this to an offset in the slot gives the offset in the allocation.
    shift: u64,
    event: Event,
}

impl Landing<'_> {
    fn range(&self, lane: usize) -> Range<u64> {
        let start = self.touch.offset(lane).wrapping_add(self.shift);
        start..start.saturating_add(self.touch.bytes.into()).min(self.tracked.size())
    }

    fn address(&self, lane: usize) -> u64 {
        self.tracked.range.start + self.range(lane).start
    }
}

fn in_lanes(event: Event, effects: &Effects, touch: &Touch, lanes: u32) -> Event {
    event.in_lanes(if effects.is_vector { u64::from(lanes) << (touch.half * LANES) } else { 0 })
}

/// The bytes that a lane of a vector access moves. They start inside the first dword if the touch does.
fn lane_bytes(touch: &Touch, data: &Data, lane: usize) -> impl Iterator<Item = u8> + use<> {
    let words = data.each_ref().map(|row| row.lanes()[lane].to_le_bytes());
    words.into_iter().flatten().skip(touch.at as usize % 4).take(touch.bytes as usize)
}

fn usage(effects: &Effects, touch: &Touch) -> Usage {
    match touch.direction {
        Direction::Read if effects.synchronizes || effects.polls => Usage::Poll,
        Direction::Read => Usage::Read,
        Direction::Write if !effects.synchronizes => Usage::Write,
        _ => match effects.atomic {
            Some(Atomic::Swap | Atomic::CompareSwap | Atomic::CompareFirstSwap) => Usage::Swap,
            _ => Usage::Atomic,
        },
    }
}

impl<'a> Tracking<'a> {
    /// Returns `None` unless the launch is an operation of a tracker.
    pub fn new(dispatch: &'a Dispatch) -> Option<Self> {
        let operation = dispatch.launch.operation.as_deref()?;
        Some(Self { dispatch, operation, slots: Vec::new(), ranges: Vec::new() })
    }

    /// Takes the locks to hold from before a memory instruction runs until it has been
    /// [followed](Self::access).
    pub fn turn(
        &self,
        effects: &Effects,
    ) -> (Option<RwLockReadGuard<'a, ()>>, Option<RwLockWriteGuard<'a, ()>>) {
        let stores = &self.operation.tracker().stores;
        match effects.memory {
            None | Some((Space::Lds, _)) => (None, None),
            _ if effects.synchronizes || effects.polls => (None, Some(unpoisoned(stores.write()))),
            Some((_, Direction::Read)) => (None, None),
            _ => (Some(unpoisoned(stores.read())), None),
        }
    }

    /// Reports a touch that misses, if that is because its memory has been freed.
    #[cold]
    pub fn reports_miss(&self, effects: &Effects, touch: &Touch, memory: &Memory, event: Event) -> bool {
        let Area::Global(slot) = touch.area else { return false };
        let address =
            memory.extent(slot).0.wrapping_add(touch.offset(touch.misses.trailing_zeros() as usize));
        let Some(tracked) = self.operation.tracker().find(address) else { return false };
        let Some(freed) = tracked.state().freed.clone() else { return false };
        let who = who(self.operation, self.dispatch, in_lanes(event, effects, touch, touch.misses));
        self.operation.tracker().report_freed(&who, usage(effects, touch), &tracked, address, freed);
        true
    }

    /// Follows a memory instruction that has run, and whose results have been marked as defined.
    #[inline(never)]
    pub fn access(
        &mut self,
        effects: &Effects,
        log: &[Touch],
        memory: &Memory,
        undefined: &mut Registers,
        event: Event,
    ) {
        for touch in log.iter().filter(|touch| touch.lanes != 0) {
            let Area::Global(slot) = touch.area else { continue };
            let (start, mut elsewhere) = (memory.extent(slot).0, touch.lanes);
            let moved = (touch.direction == Direction::Write).then(|| undefined.stored(touch)).and_then(
                |(bits, found)| match found? {
                    (_, Origin::Allocation(value)) if !value.is_computed => Some((bits, value)),
                    _ => None,
                },
            );
            for tracked in self.allocations(memory, slot).iter() {
                let is_inside =
                    |&lane: &usize| tracked.range.contains(&start.wrapping_add(touch.offset(lane)));
                let lanes =
                    set_bits(touch.lanes.into()).filter(is_inside).fold(0, |all, lane| all | 1 << lane);
                if lanes == 0 {
                    continue;
                }
                let landing =
                    Landing { touch, tracked, lanes, shift: start.wrapping_sub(tracked.range.start), event };
                self.order(effects, &landing);
                match (touch.direction, &moved) {
                    (Direction::Read, _) => self.load(effects, &landing, undefined),
                    (Direction::Update, _) => self.update(effects, &landing, undefined),
                    (Direction::Write, Some((bits, value)))
                        if self.store_moved(effects, &landing, bits, *value) =>
                    {
                        elsewhere &= !lanes;
                    }
                    (Direction::Write, _) => self.define(tracked),
                }
            }
            if let Some((bits, value)) = moved
                && let lanes @ 1.. = wholly_undefined(touch, &bits, elsewhere)
            {
                value.report("global memory", in_lanes(event, effects, touch, lanes), self.dispatch);
            }
        }
    }

    fn allocations(&mut self, memory: &Memory, slot: Slot) -> Arc<[Arc<Tracked>]> {
        self.slots.resize(self.slots.len().max(slot + 1), None);
        let ((start, size), tracker) = (memory.extent(slot), self.operation.tracker());
        self.slots[slot].get_or_insert_with(|| tracker.within(start..start + size).into()).clone()
    }

    /// Checks an access against the tracker's other operations, and leaves its offsets in `ranges`.
    fn order(&mut self, effects: &Effects, landing: &Landing<'_>) {
        let Landing { touch, tracked, lanes, event, .. } = *landing;
        self.ranges.clear();
        for range in set_bits(lanes.into()).map(|lane| landing.range(lane)) {
            match self.ranges.last_mut() {
                Some(last) if (last.start..=last.end).contains(&range.start) => {
                    last.end = last.end.max(range.end)
                }
                _ => self.ranges.push(range),
            }
        }
        let lane_at = |offset| {
            let lane = set_bits(lanes.into()).find(|&lane| landing.range(lane).contains(&offset))?;
            in_lanes(event, effects, touch, 1 << lane).lane
        };
        let usage = usage(effects, touch);
        let how = (usage, effects.synchronizes || usage == Usage::Poll);
        self.operation.access(
            &who(self.operation, self.dispatch, event),
            tracked,
            how,
            &self.ranges,
            lane_at,
        );
    }

    fn define(&self, tracked: &Tracked) {
        let mut state = tracked.state();
        self.ranges.iter().for_each(|range| state.define(range.clone()));
    }

    fn load(&self, effects: &Effects, landing: &Landing<'_>, undefined: &mut Registers) {
        let (Landing { touch, event, .. }, state) = (*landing, landing.tracked.state());
        let Some(memory) = state.undefined.as_ref().filter(|memory| !memory.is_empty()) else { return };
        if self.ranges.iter().all(|range| memory.first(range.clone()).is_none()) {
            return;
        }
        let read = |lane: usize| {
            let (range, mut bytes) = (landing.range(lane), [0; 68]);
            memory
                .read(range.start, &mut bytes[touch.at as usize % 4..][..(range.end - range.start) as usize]);
            std::array::from_fn::<u32, 16, _>(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
        };
        let origin = |lanes: u32, word: usize| {
            let address = landing.address(lanes.trailing_zeros() as usize) + 4 * word as u64;
            let load = in_lanes(event, effects, touch, lanes);
            Origin::Allocation(Unwritten { address, load, is_computed: false })
        };
        if !effects.is_vector {
            for (word, (&register, bits)) in effects.writes.iter().zip(read(0)).enumerate() {
                if bits != 0 {
                    undefined.set(register, 0, &Row::splat(bits));
                    undefined.set_origin(register, origin(1, word));
                }
            }
            return;
        }
        let mut bits = [Row::splat(0); 4];
        for lane in set_bits(landing.lanes.into()) {
            bits.iter_mut().zip(read(lane)).for_each(|(row, word)| row.lanes_mut()[lane] = word);
        }
        // A register has one origin, and findings name its lowest lane, so the first half of a wave prevails.
        undefined.receive(touch, &bits, |registers, lanes, word| {
            let register = effects.writes.get(word).filter(|&&one| registers.any(one, u32::MAX.into()) != 0);
            match register.filter(|_| touch.half == 1).map(|&register| registers.origin(register)) {
                Some(Origin::Allocation(first)) if first.load.address == event.address => {
                    Origin::Allocation(first)
                }
                _ => origin(lanes, word),
            }
        });
    }

    /// An atomic computes with the old value, unless it only exchanges it.
    fn update(&self, effects: &Effects, landing: &Landing<'_>, undefined: &mut Registers) {
        let (Landing { touch, tracked, event, .. }, state) = (*landing, landing.tracked.state());
        let Some(memory) = state.undefined.as_ref().filter(|memory| !memory.is_empty()) else { return };
        let is_undefined = |&lane: &usize| landing.range(lane).all(|at| memory.first(at..at + 1).is_some());
        let lanes =
            set_bits(landing.lanes.into()).filter(is_undefined).fold(0u32, |all, lane| all | 1 << lane);
        drop(state);
        if lanes != 0 {
            let (address, load) =
                (landing.address(lanes.trailing_zeros() as usize), in_lanes(event, effects, touch, lanes));
            if effects.atomic == Some(Atomic::Swap) {
                for &register in effects.writes.iter() {
                    undefined.undefine(register, u64::from(lanes) << (touch.half * LANES));
                    undefined.set_origin(
                        register,
                        Origin::Allocation(Unwritten { address, load, is_computed: false }),
                    );
                }
            } else {
                let who = who(self.operation, self.dispatch, load);
                self.operation.tracker().report_undefined(&who, None, address, "an atomic");
            }
        }
        self.define(tracked);
    }

    /// Follows undefined bits that a kernel has only moved into an allocation, if they can be followed there.
    fn store_moved(&self, effects: &Effects, landing: &Landing<'_>, bits: &Data, value: Unwritten) -> bool {
        let Landing { touch, tracked, event, .. } = *landing;
        let from = self.operation.tracker().find(value.address).filter(|from| !Arc::ptr_eq(from, tracked));
        let (source, whole) = (from.map(|from| from.source()), wholly_undefined(touch, bits, landing.lanes));
        let mut state = tracked.state();
        let is_seen_by_host = tracked.kind != MemoryKind::Device && source.is_some() && whole != 0;
        let Some(memory) = state.undefined.as_mut().filter(|_| !is_seen_by_host) else { return false };
        for lane in set_bits(landing.lanes.into()) {
            let range = landing.range(lane);
            let bytes =
                Vec::from_iter(lane_bytes(touch, bits, lane).take((range.end - range.start) as usize));
            memory.write(range.start, &bytes);
        }
        if let Some(source) = source {
            let ranges = set_bits(whole.into()).map(|lane| landing.range(lane));
            let hull = ranges.reduce(|hull, range| hull.start.min(range.start)..hull.end.max(range.end));
            let store = who(self.operation, self.dispatch, in_lanes(event, effects, touch, whole));
            state.inherit(Inherited { source, stored: hull.map(|hull| (hull, store)) });
        }
        true
    }
}

/// The lanes among `lanes` that store no defined byte. The others may just be copying a structure's padding.
fn wholly_undefined(touch: &Touch, bits: &Data, lanes: u32) -> u32 {
    let is_whole = |&lane: &usize| lane_bytes(touch, bits, lane).all(|bits| bits != 0);
    set_bits(lanes.into()).filter(is_whole).fold(0, |all, lane| all | 1 << lane)
}
