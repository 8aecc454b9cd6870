//! Moves between lanes.

use isakit_emu_ir::{Comparison, Op, Value};

use super::Selector;
use crate::graph::{Class, Id};
use crate::x86::table::V;
use crate::x86::{Simd, Task, Width};

impl Selector<'_> {
    /// A vector whose lanes are picked from `sources`, with lanes numbered across all of them. Where `pick`
    /// gives `None`, the lane may have any value.
    pub(super) fn permute(&mut self, sources: &[Id], pick: impl Fn(usize) -> Option<usize>) -> Id {
        let size = self.size;
        let picks =
            Vec::from_iter((0..size).map(|lane| pick(lane).map(|from| (sources[from / size], from % size))));
        let mut used = Vec::new();
        picks
            .iter()
            .flatten()
            .for_each(|&(source, _)| used.extend((!used.contains(&source)).then_some(source)));
        let Some(&first) = used.first() else { return sources[0] };
        if !self.has_masks || used.len() == 1 {
            let mut result = self.rearrange(first, &picks);
            for &source in &used[1..] {
                let lanes = (0..size)
                    .filter(|&lane| picks[lane].is_some_and(|(own, _)| own == source))
                    .map(|lane| 1 << lane)
                    .sum();
                let (mask, moved) = (self.constant_mask(lanes), self.rearrange(source, &picks));
                result = self.blend(mask, moved, result);
            }
            return result;
        }
        // Each step adds a source to the lanes that are in place.
        used[1..].iter().enumerate().fold(first, |result, (step, &source)| {
            let indices = self.table(0, |lane| match picks[lane] {
                Some((own, from)) if own == source => (size + from) as u32,
                Some((own, from)) if own == first && step == 0 => from as u32,
                _ => lane as u32,
            });
            self.apply(V::PermuteTwo, &[result, indices, source])
        })
    }

    /// Puts the lanes that are picked from one source in their places.
    fn rearrange(&mut self, source: Id, picks: &[Option<(Id, usize)>]) -> Id {
        let own = |lane: usize| picks[lane].filter(|&(own, _)| own == source).map(|(_, from)| from);
        let in_four =
            |place: usize| (place..picks.len()).step_by(4).find_map(own).map_or(place, |from| from % 4);
        if (0..picks.len()).all(|lane| own(lane).is_none_or(|from| from == lane)) {
            source
        } else if (0..picks.len())
            .all(|lane| own(lane).is_none_or(|from| from == lane / 4 * 4 + in_four(lane % 4)))
        {
            self.apply_with(
                V::ShuffleWords,
                (0..4).map(|place| in_four(place) << (2 * place)).sum::<usize>() as u8,
                &[source],
            )
        } else {
            let indices = self.table(0, |lane| own(lane).unwrap_or(lane) as u32);
            self.apply(V::Permute, &[indices, source])
        }
    }

    /// The low `bytes` bytes of each word, side by side. `possible` has the bits that a word may have.
    pub(super) fn narrow(&mut self, words: Id, bytes: usize, possible: u32) -> Id {
        if self.has_masks {
            return self.apply(if bytes == 1 { V::NarrowToBytes } else { V::NarrowToHalves }, &[words]);
        }
        let kept = u32::MAX >> (32 - 8 * bytes);
        let low = if possible & !kept == 0 { words } else { self.apply_to(V::And, words, kept) };
        let high = self.apply_with(V::Extract128, 1, &[low]);
        let halves = self.simd(Simd { width: Width::Xmm, ..self.plain(V::PackHalves) }, &[low, high]);
        if bytes == 2 {
            halves
        } else {
            self.simd(Simd { width: Width::Xmm, ..self.plain(V::PackBytes) }, &[halves; 2])
        }
    }

    /// One lane of a wave's chunks, in a general register.
    pub(super) fn lane(&mut self, chunks: &[Id], lane: usize) -> Id {
        let (chunk, lane) = (chunks[lane / self.size], lane % self.size);
        match (lane, self.out.graph[chunk].kind) {
            (0, kind) if !matches!(kind, Task::Stored(_)) => {
                self.simd(Simd { width: Width::Xmm, ..self.plain(V::ToWord) }, &[chunk])
            }
            _ => self.out.graph.pure(Task::Lane(lane as u8), Class::General, &[chunk]),
        }
    }

    /// The same, for a lane whose number is in a general register, and within the wave.
    pub(super) fn lane_at(&mut self, chunks: &[Id], lane: Id) -> Id {
        let arguments = [&[lane], chunks].concat();
        let id = self.out.graph.add(Task::StagedLane, Class::General, &arguments, &[]);
        self.out.graph[id].is_invariant = self.out.graph.are_invariant(&arguments);
        id
    }

    pub(super) fn shuffle(&mut self, value: Value) {
        let (function, size) = (self.function, self.size);
        let (moved, source) = (function[value].arguments()[0], function[value].arguments()[1]);
        let chunks = self.for_chunks(|this, chunk| this.vector(moved, chunk));
        match function[source].op {
            Op::Constant(lane) => self.held[value.index()].scalar = Some(self.lane(&chunks, lane as usize)),
            _ if function[source].is_uniform => {
                let lane = self.scalar(source);
                self.held[value.index()].scalar = Some(self.lane_at(&chunks, lane));
            }
            Op::Table(index) => {
                let sources = &function.tables[index as usize];
                self.each_chunk(value, |this, chunk| {
                    [this.permute(&chunks, |lane| Some(sources[chunk * size + lane] as usize)); 2]
                });
            }
            _ => self.each_chunk(value, |this, chunk| {
                let sources = this.vector(source, chunk);
                [this.pick(&chunks, sources); 2]
            }),
        }
    }

    /// The lanes of `chunks` that the low bits of `sources` name.
    fn pick(&mut self, chunks: &[Id], sources: Id) -> Id {
        match *chunks {
            [only] => self.apply(V::Permute, &[sources, only]),
            [first, second] if self.has_masks => self.apply(V::PermuteTwo, &[first, sources, second]),
            _ => {
                let (lower, upper) = chunks.split_at(chunks.len() / 2);
                let (bit, all) = (self.splat((lower.len() * self.size) as u32), self.constant_mask(u32::MAX));
                let own = self.apply(V::And, &[sources, bit]);
                let is_upper = self.compare_within(Comparison::Equal, own, bit, all);
                let [lower, upper] = [lower, upper].map(|chunks| self.pick(chunks, sources));
                self.blend(is_upper, upper, lower)
            }
        }
    }
}
