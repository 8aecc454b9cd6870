//! Replays the accesses of one entry of the journal.

use isakit_emu_ir::Reach;
use isakit_emu_jit::journal::{Offsets, Target};

use super::flow::Run;
use super::local::{Lds, Scratch, Written};
use super::passage::{Access, Batch};
use super::taint::Taint;
use super::timing::{Path, StateId, Timing};
use super::{Doubt, Verdict};
use crate::check::ArrayEnd;
use crate::check::footprint::{Footprint, Runs};
use crate::check::screen::{Screener, kinds_of};
use crate::check::visits::Visitor;
use crate::group::Group;
use crate::launch::Dispatch;
use crate::memory::{Area, Slot};
use crate::simd::set_bits;
use crate::touch::{Direction, Touch};
use crate::wave::Wave;

/// The state that the accesses of one journal entry are checked against.
pub(super) struct Accesses<'r, 'a, 'g> {
    pub dispatch: &'a Dispatch,
    pub screener: &'r mut Screener<'a>,
    pub array_ends: &'a [ArrayEnd],
    /// The timing checker, the wave's state before the entry, and the entry's path.
    pub timing: (&'r mut Timing<'a>, StateId, &'r Path),
    pub lds: &'r mut Lds,
    pub scratch: &'r mut Scratch,
    pub wave: &'r Wave,
    pub group: &'r Group<'g>,
    pub entry: &'r [u64],
    /// The entry's touches from the group's log that have not been replayed yet.
    pub touches: &'r [Touch],
}

impl Accesses<'_, '_, '_> {
    #[inline(always)]
    pub fn replay(&mut self, access: &mut Access, run: &mut Run<'_>) -> Verdict {
        let Some(target) = &access.target else { return self.logged(access, run) };
        let base = self.entry[target.base.0].wrapping_add_signed(target.base.1.into());
        if access.harmless.contains(&base) || self.entry[target.lanes] == 0 {
            return Ok(());
        }
        if let Some(batch) = &access.batch {
            return self.batch(access, target, batch, run);
        }
        let is_harmless = self.compiled(access, target, run)?;
        if is_harmless {
            let (start, size) = self.group.memory.extent(self.group.memory.locate(base).0);
            access.harmless = start..start + size;
        }
        Ok(())
    }

    /// Checks a batch of LDS reads as one access. They are checked one by one only if some lanes are
    /// inactive, some bytes are unwritten, or an array ends nearby.
    #[inline(never)]
    fn batch(&mut self, first: &Access, target: &Target, batch: &Batch, run: &mut Run<'_>) -> Verdict {
        if first.outline.as_ref().is_some_and(|outline| outline.lanes & !self.entry[target.lanes] == 0) {
            let bytes = Runs(&batch.runs, self.entry[target.base.0].wrapping_add_signed(batch.lowest.into()));
            let (was_written, span) = self.lds.access(self.wave, Direction::Read, &bytes)?;
            if was_written && !self.array_ends.iter().any(|end| end.divides(&span)) {
                return Ok(());
            }
        }
        let members = [first].into_iter().chain(&batch.others);
        for (access, target) in members.filter_map(|access| Some(access).zip(access.target.as_ref())) {
            self.compiled(access, target, run)?;
        }
        Ok(())
    }

    /// Replays an access whose addresses are in the journal. Returns true if it read a global buffer whose
    /// reads need no further checks.
    #[inline(always)]
    fn compiled(&mut self, access: &Access, target: &Target, run: &mut Run<'_>) -> Verdict<bool> {
        let base = self.entry[target.base.0].wrapping_add_signed(target.base.1.into());
        let (offsets, known) = match &target.offsets {
            Offsets::Fixed(offsets, known) => (&offsets[..], *known),
            Offsets::Noted(slot) => {
                (&bytemuck::cast_slice(&self.entry[*slot..])[..self.wave.lanes()], u64::MAX)
            }
        };
        let (lanes, outline) = (self.entry[target.lanes] & known, access.outline.as_ref());
        let first = Footprint { base, offsets, lanes, bytes: access.bytes, first_lane: 0, at: 0, outline };
        match target.reach {
            Reach::Region => {
                let (slot, start) = self.group.memory.locate(base);
                return self.global(access, slot, &Footprint { base: base - start, ..first }, run);
            }
            Reach::Lds => self.lds(access, &first, run)?,
            Reach::Private | Reach::ScratchImage => {
                for part in 0..access.parts {
                    let base = base + u64::from(part * target.word_stride);
                    self.scratch(access, &Footprint { base, at: 4 * part, ..first }, run)?;
                }
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn logged(&mut self, access: &Access, run: &mut Run<'_>) -> Verdict {
        while let Some((touch, rest)) =
            self.touches.split_first().filter(|(first, _)| first.site == access.site)
        {
            self.touches = rest;
            match touch.area {
                _ if touch.misses != 0 && !touch.misses_on_purpose() => return Err(Doubt),
                Area::Global(slot) => _ = self.global(access, slot, &Footprint::of(touch), run)?,
                Area::Lds => self.lds(access, &Footprint::of(touch), run)?,
                Area::Scratch => self.scratch(access, &Footprint::of(touch), run)?,
            }
        }
        Ok(())
    }

    /// Replays an access to global memory. The result is as for [`compiled`](Self::compiled).
    #[inline(always)]
    fn global(
        &mut self,
        access: &Access,
        slot: Slot,
        at: &Footprint<'_>,
        run: &mut Run<'_>,
    ) -> Verdict<bool> {
        if access.direction != Direction::Read && run.stored(access.index)?.is_some() {
            return Err(Doubt);
        }
        let (memory, object) = (self.group.memory, &self.dispatch.kernel.object);
        let start = memory.extent(slot).0.wrapping_sub(object.base);
        let is_in_object = start < object.size() as u64;
        if is_in_object {
            let (timing, state, path) = &mut self.timing;
            let end = timing.end_of_variable(*state, path, access.site.0)?;
            let length = if access.direction == Direction::Read { 1 } else { at.bytes.into() };
            if set_bits(at.lanes).any(|lane| start + at.start(lane) + length > end) {
                return Err(Doubt);
            }
        }
        if self.screener.screen.is_on_drafts
            && let Some(mode) = access.unasked.take()
            && self.dispatch.program.listing().may_communicate(access.site.0, mode)
        {
            self.screener.note_communication();
        }
        let (by, direction) =
            (Visitor::new(self.group.number, self.wave.index, access.site.0), access.direction);
        let kinds = kinds_of(direction, direction == Direction::Update);
        Ok(!self.screener.note(slot, memory, at, by, kinds) && !is_in_object && direction == Direction::Read)
    }

    #[inline(always)]
    fn lds(&mut self, access: &Access, at: &Footprint<'_>, run: &mut Run<'_>) -> Verdict {
        let (was_written, span) = self.lds.access(self.wave, access.direction, at)?;
        if self.array_ends.iter().any(|end| end.divides(&span) && end.crossing(at).is_some()) {
            return Err(Doubt);
        }
        follow_data(self.lds, was_written, access, at, run)
    }

    #[inline(always)]
    fn scratch(&mut self, access: &Access, at: &Footprint<'_>, run: &mut Run<'_>) -> Verdict {
        let was_written = self.scratch.access(access.direction, at, self.wave.scratch.len());
        follow_data(self.scratch, was_written, access, at, run)
    }
}

/// Propagates undefined bits between the registers and LDS or scratch. A store has already marked all its
/// bytes as written, so this unmarks those that got undefined data.
#[inline(always)]
fn follow_data(
    memory: &mut impl Written,
    was_written: bool,
    access: &Access,
    at: &Footprint<'_>,
    run: &mut Run<'_>,
) -> Verdict {
    match access.direction {
        Direction::Read if !was_written => load_undefined(memory, access, at, run),
        Direction::Update if !was_written => return Err(Doubt),
        _ => {}
    }
    if access.direction != Direction::Read
        && let Some(data) = run.stored(access.index)?
    {
        store_undefined(memory, access, at, data);
    }
    Ok(())
}

#[cold]
fn load_undefined(memory: &mut impl Written, access: &Access, at: &Footprint<'_>, run: &mut Run<'_>) {
    for byte in 0..at.bytes {
        let is_undefined = |&lane: &usize| !memory.is_written(at.start(lane) + u64::from(byte));
        let lanes: u64 = set_bits(at.lanes).filter(is_undefined).map(|lane| 1 << lane).sum();
        let position = at.at + byte;
        let bits = 0xff << (position % 4 * 8);
        run.receive(access.index, position as usize / 4, Taint::new(lanes << at.first_lane, bits));
    }
}

#[cold]
fn store_undefined(memory: &mut impl Written, access: &Access, at: &Footprint<'_>, data: [Taint; 4]) {
    for byte in 0..at.bytes {
        let position = at.at + byte;
        let taint = match access.direction {
            Direction::Update => data.into_iter().fold(Taint::NONE, |all, word| all | word),
            _ => data[position as usize / 4].in_bits(0xff << (position % 4 * 8)),
        };
        for lane in set_bits(at.lanes & taint.lanes() >> at.first_lane) {
            memory.forget(at.start(lane) + u64::from(byte));
        }
    }
}
