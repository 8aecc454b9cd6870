//! The checks of `--strict`: patterns that are often bugs, but that correct code has too.

use super::conflict::place;
use super::{Event, FindingKind, Findings, Rule};
use crate::group::Group;
use crate::memory::Area;
use crate::observe::Effects;
use crate::simd::{LANES, set_bits};
use crate::touch::Direction;

/// Finds a barrier that some waves of a workgroup never reach. The hardware lets the others go on.
#[derive(Default)]
pub(super) struct Barriers {
    /// The furthest barrier that any wave has signaled, and the first end of a wave. Each comes with the
    /// number of barriers that the wave had signaled.
    furthest: Option<(u32, Event)>,
    first_end: Option<(u32, Event)>,
}

impl Barriers {
    /// A wave has signaled its barrier of this number, counted from 1.
    pub fn signal(&mut self, number: u32, barrier: Event, findings: &mut Findings<'_>) {
        if self.furthest.is_none_or(|(known, _)| known < number) {
            self.furthest = Some((number, barrier));
        }
        if let Some((_, end)) = self.first_end.filter(|&(signals, _)| signals + 1 == number) {
            report(barrier, end, findings);
        }
    }

    /// A wave has ended after so many barriers.
    pub fn end(&mut self, signals: u32, end: Event, findings: &mut Findings<'_>) {
        self.first_end.get_or_insert((signals, end));
        if let Some((_, barrier)) = self.furthest.filter(|&(number, _)| number > signals) {
            report(barrier, end, findings);
        }
    }
}

fn report(barrier: Event, end: Event, findings: &mut Findings<'_>) {
    let rule = Rule { kind: FindingKind::DivergentBarrier, name: None, is_certain: false };
    findings
        .add(rule, barrier, Some(end), || format!("wave {} ends without reaching this barrier", end.wave));
}

/// Finds lanes that write the same bytes in one plain store, where all but one write is lost.
pub(super) fn check_lanes(effects: &Effects, group: &Group<'_>, event: Event, findings: &mut Findings<'_>) {
    let mut writes = Vec::new();
    for touch in group.log.iter().flatten() {
        let slot = match touch.area {
            _ if touch.direction != Direction::Write || effects.is_atomic(touch) => continue,
            Area::Scratch => continue,
            Area::Lds => None,
            Area::Global(slot) => Some(slot),
        };
        let write = |lane| (slot, touch.offset(lane), touch.half * LANES + lane, u64::from(touch.bytes));
        writes.extend(set_bits(touch.lanes.into()).map(write));
    }
    writes.sort_unstable();
    for (&(slot, start, lane, bytes), &(next_slot, offset, next_lane, _)) in
        writes.iter().zip(writes.iter().skip(1))
    {
        if slot == next_slot && lane != next_lane && offset < start + bytes {
            return findings.add(
                Rule::strict(FindingKind::Race, "lanes"),
                event.in_lanes(1 << next_lane),
                None,
                || {
                    let place = place(slot.map_or(Area::Lds, Area::Global), offset, group.memory);
                    format!("lanes {lane} and {next_lane} of one wave both write at {place}")
                },
            );
        }
    }
}
