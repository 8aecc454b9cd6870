//! Passes each access to the shadow state of its memory, unless the access cannot race with anything.

use isakit_hsaco::{DescriptorField, Feature};

use super::conflict::{Access, Conflict, Demands};
use super::order::{Clock, NodeId, Order, Segment, SegmentId};
use super::shadow::{Cell, Shadow, Stamp, site};
use super::watched::{self, Watched};
use super::{Event, FindingKind};
use crate::group::Group;
use crate::launch::Dispatch;
use crate::memory::{Area, Memory, Slot};
use crate::observe::Effects;
use crate::touch::{Direction, Touch};

/// What race detection keeps for a workgroup while it runs.
#[derive(Default)]
pub(super) struct Local {
    lds: Shadow,
    /// How many barriers a wave must have passed to be ordered after all changes of LDS, and after all LDS
    /// reads that were ignored.
    changes_end: u32,
    ignored_reads_end: u32,
    /// The node that publishes all that the waves had acquired when they signaled the barrier.
    gathered: NodeId,
    /// Whether a wave has invalidated its caches. Until one has, atomics order nothing from other workgroups.
    has_fenced: bool,
}

impl Local {
    pub fn reset(&mut self) {
        self.lds.plain.fill(Cell::default());
        self.lds.atomic.fill(Cell::default());
        (self.gathered, self.has_fenced, self.changes_end, self.ignored_reads_end) = (0, false, 0, 0);
    }

    /// Follows the barriers and fences of an instruction that has run.
    #[inline(always)]
    pub fn follow(&mut self, order: &mut Order, clock: &mut Clock, effects: &Effects) {
        if effects.signals_barrier | effects.awaits_barrier | effects.acquires | effects.writes_back {
            self.has_fenced |= effects.acquires;
            if effects.writes_back {
                order.write_back(clock);
            }
            if effects.signals_barrier {
                self.gathered = order.signal(clock, self.gathered);
            }
            clock.is_at_barrier |= effects.awaits_barrier;
        }
    }

    /// Call before each instruction: a wave that runs again has passed its barrier.
    #[inline(always)]
    pub fn resume(&self, order: &mut Order, clock: &mut Clock) {
        if std::mem::take(&mut clock.is_at_barrier) {
            order.pass(clock, self.gathered);
        }
    }

    /// Notes a change of LDS by a wave that has signaled so many barriers.
    pub fn note_change(&mut self, signals: u32) {
        self.changes_end = self.changes_end.max(signals + 1);
    }
}

/// A region of global memory.
struct Buffer {
    shadow: Shadow,
    can_race: bool,
    is_watched: bool,
    /// Whether reads were ignored before the shadow was allocated.
    has_ignored_reads: bool,
}

pub(super) struct Races {
    pub order: Order,
    /// False if the launch's filter excludes both races and missing waits.
    pub is_on: bool,
    /// False if a screen looks after global memory.
    has_global: bool,
    /// False if a workgroup is one wave, which cannot race with itself.
    has_lds: bool,
    /// Whether a workgroup may run on several compute units, which see one another's stores only once complete.
    pub spans_units: bool,
    demands: Demands,
    /// By slot.
    buffers: Vec<Buffer>,
    /// The conflicts of the last access.
    pub conflicts: Vec<Conflict>,
    /// The size of an allocation that failed, which ends the launch.
    pub refused: Option<u64>,
    watched: Watched,
    watches_lds: bool,
    /// The address of a buffer that was written after reads of it had been ignored, which ends the attempt.
    pub overlooked: Option<u64>,
}

impl Races {
    pub fn new(dispatch: &Dispatch, watched: Watched, has_global: bool) -> Self {
        let (kernel, launch) = (&dispatch.kernel, &dispatch.launch);
        let is_on = [FindingKind::Race, FindingKind::MissingWait]
            .iter()
            .any(|kind| launch.filter.as_ref().is_none_or(|filter| filter.checks_kind(kind.name())));
        let is_set = |field: &DescriptorField| {
            field.exists_on(kernel.target()) && kernel.info.descriptor.enabled(*field)
        };
        Self {
            order: Order::new(),
            is_on,
            has_global: is_on && has_global,
            has_lds: is_on && dispatch.initial.waves.len() > 1,
            spans_units: [DescriptorField::WorkgroupProcessorMode, DescriptorField::TgSplit]
                .iter()
                .any(is_set),
            demands: Demands {
                code: kernel.object.base,
                is_strict: launch.strict,
                // With these bits, a store that sets none stays in the cache of its die.
                needs_write_back: kernel.target().has(Feature::ScopeBits),
            },
            buffers: Vec::new(),
            conflicts: Vec::new(),
            refused: None,
            watches_lds: watched.contains(watched::LDS),
            watched,
            overlooked: None,
        }
    }

    /// Checks an access, and leaves its conflicts in `conflicts`. Returns whether it recorded a plain read.
    #[inline(always)]
    pub fn access(
        &mut self,
        local: &mut Local,
        clock: &mut Clock,
        effects: &Effects,
        group: &Group<'_>,
        event: Event,
    ) -> bool {
        let is_ignored = |touch| self.ignores(local, clock, effects, group.memory, touch);
        !group.log.iter().flatten().all(is_ignored)
            && self.try_access(local, clock, effects, group, event).unwrap_or_else(|bytes| {
                self.refused = Some(bytes);
                false
            })
    }

    /// Whether accesses to an area can race, as far as this checker is concerned.
    #[inline(always)]
    pub fn covers(&mut self, area: Area, memory: &Memory) -> bool {
        match area {
            Area::Lds => self.has_lds,
            Area::Global(slot) => self.has_global && self.buffer(slot, memory).can_race,
            Area::Scratch => false,
        }
    }

    #[inline(always)]
    fn buffer(&mut self, slot: Slot, memory: &Memory) -> &mut Buffer {
        if self.buffers.len() <= slot {
            self.buffers.extend((self.buffers.len()..=slot).map(|slot| Buffer {
                shadow: Shadow::default(),
                can_race: memory.can_race(slot),
                is_watched: self.watched.contains(memory.extent(slot).0),
                has_ignored_reads: false,
            }));
        }
        &mut self.buffers[slot]
    }

    /// Whether a touch can be left out, for now or for good. See [`Watched`].
    #[inline(always)]
    fn ignores(
        &mut self,
        local: &mut Local,
        clock: &Clock,
        effects: &Effects,
        memory: &Memory,
        touch: &Touch,
    ) -> bool {
        match touch.area {
            _ if touch.lanes == 0 || !self.covers(touch.area, memory) => true,
            _ if touch.direction != Direction::Read => false,
            Area::Global(slot) => {
                let buffer = &mut self.buffers[slot];
                let is_ignored = buffer.shadow.plain.is_empty() && !buffer.is_watched;
                buffer.has_ignored_reads |= is_ignored;
                is_ignored
            }
            _ if effects.polls || clock.now.passes < local.changes_end || self.watches_lds => false,
            _ => {
                local.ignored_reads_end = local.ignored_reads_end.max(clock.now.signals + 1);
                true
            }
        }
    }

    #[inline(never)]
    fn try_access(
        &mut self,
        local: &mut Local,
        clock: &mut Clock,
        effects: &Effects,
        group: &Group<'_>,
        event: Event,
    ) -> Result<bool, u64> {
        let (mut cuts, mut has_read) = (false, false);
        for touch in group.log.iter().flatten() {
            if self.ignores(local, clock, effects, group.memory, touch) {
                continue;
            }
            let (is_read, is_atomic) = (touch.direction == Direction::Read, effects.is_atomic(touch));
            let stamp = self.stamp(clock, effects, touch);
            let (shadow, size) = match touch.area {
                Area::Global(slot) => {
                    let buffer = &mut self.buffers[slot];
                    if buffer.has_ignored_reads {
                        self.overlooked.get_or_insert(group.memory.extent(slot).0);
                    }
                    (&mut buffer.shadow, group.memory.view(slot).size())
                }
                _ => {
                    if !is_read {
                        let Segment { signals, passes, .. } = clock.now;
                        local.note_change(signals);
                        if passes < local.ignored_reads_end {
                            self.overlooked.get_or_insert(watched::LDS);
                        }
                    }
                    (&mut local.lds, group.lds.len() as u64)
                }
            };
            shadow.prepare(touch, size, is_atomic && !is_read)?;
            let (order, conflicts, demands) = (&mut self.order, &mut self.conflicts, self.demands);
            let has_fenced = local.has_fenced;
            let mut access = Access { order, clock, conflicts, touch, event, demands, has_fenced, stamp };
            match (is_read, is_atomic) {
                (true, true) => access.poll(shadow),
                (true, false) => access.read(shadow),
                (false, true) => access.atomic(shadow, effects),
                (false, false) => access.write(shadow),
            }
            has_read |= is_read && !is_atomic;
            // A store of one lane may be a flag, which must not publish what the wave does next.
            cuts |= is_atomic || !is_read && touch.lanes.is_power_of_two();
        }
        if cuts {
            clock.cut();
        }
        if self.order.is_full() { Err(u32::MAX.into()) } else { Ok(has_read) }
    }

    /// The stamp for lane 0 of a touch that a wave makes now.
    #[inline(always)]
    pub fn stamp(&mut self, clock: &mut Clock, effects: &Effects, touch: &Touch) -> Stamp {
        [self.order.present(clock), site(effects.address - self.demands.code, effects.is_vector, touch.half)]
    }

    /// Moves an earlier touch to a segment of its own, which can then be made to end later than the rest.
    pub fn set_apart(
        &mut self,
        local: &mut Local,
        touch: &Touch,
        stamp: Stamp,
        group: &Group<'_>,
    ) -> SegmentId {
        let own = self.order.split(stamp[0]);
        let (shadow, size) = match touch.area {
            Area::Global(slot) => (&mut self.buffers[slot].shadow, group.memory.view(slot).size()),
            _ => (&mut local.lds, group.lds.len() as u64),
        };
        match shadow.prepare(touch, size, false) {
            Err(bytes) => self.refused = Some(bytes),
            // It may have been ignored, or pushed out by other reads.
            Ok(()) if touch.direction == Direction::Read => {
                shadow.remember_read(touch, [own, stamp[1]], &self.order);
            }
            Ok(()) => shadow.move_change(touch, stamp, own),
        }
        own
    }
}
