//! Writes the entry of the [journal](crate::journal) for a pass through a trace.

use std::sync::Arc;

use isakit_emu_ir::{Access, Value};

use super::Selector;
use super::addresses::{Regular, Scattered};
use crate::graph::{Class, Id};
use crate::journal::{NotedAccess, Offsets, Target};
use crate::x86::Task;

impl Selector<'_> {
    /// The slot of a general value, or of the chunks of a vector. It is written the first time that it is asked for.
    fn slot(&mut self, ids: &[Id]) -> usize {
        let (None, Some(entry)) = (self.slots.get(ids), &mut self.out.journal) else {
            return self.slots.get(ids).copied().unwrap_or(0);
        };
        let is_vector = self.out.graph[ids[0]].class == Class::Vector;
        let (first, words) = (entry.words, if is_vector { self.size / 2 } else { 1 });
        entry.words += words * ids.len();
        for (chunk, &id) in ids.iter().enumerate() {
            self.out.graph.chunk = is_vector.then_some(chunk as u8);
            self.effect(Task::Note(8 * (first + chunk * words) as u32), &[id], &[]);
        }
        self.out.graph.chunk = None;
        self.slots.insert(ids.to_vec(), first);
        first
    }

    fn mask_slot(&mut self, mask: Value) -> usize {
        let bits = self.mask_bits(mask);
        self.slot(&[bits])
    }

    pub(super) fn note_block(&mut self, start: u32, exec: Value) {
        let slot = self.mask_slot(exec);
        self.out.journal.iter_mut().for_each(|entry| entry.blocks.push((start, slot)));
    }

    /// `target` is only called if the program keeps a journal.
    pub(super) fn note_access(&mut self, access: &Access, target: impl FnOnce(&mut Self) -> Option<Target>) {
        let noted =
            self.out.journal.is_some().then(|| NotedAccess { site: access.site, target: target(self) });
        if let (Some(entry), Some(noted)) = (&mut self.out.journal, noted) {
            entry.accesses.push((self.start, noted));
        }
    }

    pub(super) fn note_regular(&mut self, access: &Access, at: &Regular, address: Id) {
        self.note_access(access, |this| {
            let offsets = at.displacements.map(|own| own.map_or(0, |own| own - at.checked.start) as u32);
            let known = (0..64).map(|lane| u64::from(at.displacements[lane].is_some()) << lane).sum();
            Some(Target {
                reach: at.reach,
                base: (this.slot(&[address]), at.checked.start),
                lanes: this.mask_slot(access.address().mask),
                offsets: Offsets::Fixed(Arc::new(offsets), known),
                word_stride: at.word_stride as u32,
            })
        });
    }

    pub(super) fn note_scattered(&mut self, access: &Access, at: &Scattered, address: Id) {
        self.note_access(access, |this| {
            Some(Target {
                reach: at.reach,
                base: (this.slot(&[address]), 0),
                lanes: this.mask_slot(access.address().mask),
                offsets: Offsets::Noted(this.slot(&at.offsets)),
                word_stride: at.word_stride as u32,
            })
        });
    }
}
