//! Takes a wave's undefined bits through one run of a block, in step with the block's accesses.

use isakit_emu_ir::Value;

use super::{Cells, Flow};
use crate::check::replay::taint::{Registers, Taint};
use crate::check::replay::{Doubt, Verdict};
use crate::simd::set_bits;

impl Flow {
    /// Starts to follow one run of the block by a wave.
    #[inline(always)]
    pub fn begin<'r>(&'r mut self, registers: &'r mut Registers, exec: u64) -> Run<'r> {
        let is_involved =
            |cells: &Cells| registers.among(cells.word, cells.active | cells.inactive | cells.written) != 0;
        let is_quiet = !self.cells.iter().any(is_involved);
        let mut run = Run { flow: self, registers, exec, next: None, is_quiet, has_doubt: false };
        if !is_quiet {
            run.take_inputs();
        }
        run
    }
}

/// One run of a block.
pub(in crate::check::replay) struct Run<'r> {
    flow: &'r mut Flow,
    registers: &'r mut Registers,
    exec: u64,
    /// How many nodes of the slice have been evaluated. It is `None` until a source is undefined in this run.
    next: Option<usize>,
    /// Whether all the registers that the block uses, and all the values that it has loaded, are defined.
    is_quiet: bool,
    has_doubt: bool,
}

impl Run<'_> {
    #[inline(never)]
    fn take_inputs(&mut self) {
        for position in 0..self.flow.cells.len() {
            let Cells { word, active, inactive, .. } = self.flow.cells[position];
            let used = if self.exec == self.flow.all_lanes { active } else { active | inactive };
            for bit in set_bits(self.registers.among(word, used)) {
                let lanes = (self.exec * (active >> bit & 1)) | (!self.exec * (inactive >> bit & 1));
                let (cell, taint) = (64 * word + bit, self.registers.get(64 * word + bit).in_lanes(lanes));
                if taint.is_none() {
                    continue;
                }
                self.has_doubt |= self
                    .flow
                    .sinks
                    .cells
                    .get(&cell)
                    .is_some_and(|lanes| taint.lanes() & (self.exec | lanes) != 0);
                if let Some(&source) = self.flow.reads.get(&cell) {
                    self.taint(source, taint);
                }
            }
        }
    }

    fn taint(&mut self, source: Value, taint: Taint) {
        self.is_quiet = false;
        let flow = &mut *self.flow;
        if !flow.sources.contains(&source) {
            flow.add_source(source);
        }
        // Evaluating the slice has no side effects, so it can start again from the first node.
        if self.next.replace(0).is_none() {
            flow.sources.iter().for_each(|source| flow.taints[source.index()] = Taint::NONE);
            if flow.known_for != self.exec {
                flow.learn(self.exec);
            }
        }
        flow.taints[source.index()] = flow.taints[source.index()] | taint;
    }

    /// Evaluates the slice up to position `end` in the block's order.
    #[inline(never)]
    fn advance(&mut self, end: usize) -> Verdict {
        while let Some(next) = &mut self.next
            && let Some(&(_, value)) = self.flow.slice.get(*next).filter(|(position, _)| *position < end)
        {
            *next += 1;
            self.flow.step(value)?;
        }
        Ok(())
    }

    /// Records that an access has loaded undefined bits into one of its words.
    pub fn receive(&mut self, access: usize, word: usize, taint: Taint) {
        if let Some(source) = self.flow.accesses[access].1[word].filter(|_| !taint.is_none()) {
            let is_uniform = self.flow.function[source].is_uniform;
            self.taint(source, if is_uniform { Taint::new(self.flow.all_lanes, u32::MAX) } else { taint });
        }
    }

    /// The undefined bits of the words that an access stores, if it has any.
    #[inline(always)]
    pub fn stored(&mut self, access: usize) -> Verdict<Option<[Taint; 4]>> {
        if self.next.is_none() { Ok(None) } else { self.follow_to_store(access) }
    }

    #[inline(never)]
    fn follow_to_store(&mut self, index: usize) -> Verdict<Option<[Taint; 4]>> {
        self.advance(self.flow.accesses[index].0)?;
        let (flow, mut words) = (&*self.flow, [Taint::NONE; 4]);
        let access = &flow.function.accesses[index];
        let lanes = flow.known[access.address().mask.index()].unwrap_or(u64::MAX);
        let bits = u32::MAX >> (32 - 8 * access.bytes.min(4));
        for (position, value) in access.data().iter().enumerate() {
            *words.get_mut(position).ok_or(Doubt)? = flow.taints[value.index()].in_lanes(lanes).in_bits(bits);
        }
        Ok(words.iter().any(|word| !word.is_none()).then_some(words))
    }

    /// Updates the taints of the wave's registers at the end of the block.
    #[inline(always)]
    pub fn finish(&mut self) -> Verdict {
        if self.is_quiet { Ok(()) } else { self.give_results() }
    }

    #[inline(never)]
    fn give_results(&mut self) -> Verdict {
        let is_full = self.exec == self.flow.all_lanes;
        for cells in &self.flow.cells {
            let kept = if is_full { 0 } else { self.registers.among(cells.word, cells.merged) };
            self.registers.clear(cells.word, cells.written & !kept);
            for cell in set_bits(kept).map(|bit| 64 * cells.word + bit) {
                let taint = self.registers.get(cell);
                if taint.lanes() & self.exec != 0 {
                    self.registers.set(cell, taint.in_lanes(!self.exec));
                }
            }
        }
        if self.next.is_some() {
            self.advance(usize::MAX)?;
            for &(cell, value) in &self.flow.sliced_results {
                self.registers.set(cell, self.registers.get(cell) | self.flow.taints[value.index()]);
            }
        }
        if self.has_doubt { Err(Doubt) } else { Ok(()) }
    }
}
