//! Loads. Where the lanes' distances are known, they are made of the widest loads and shuffles that fit.

use isakit_emu_ir::Access;

use super::addresses::{Regular, Scattered};
use super::{Held, Selector};
use crate::graph::{Class, Id};
use crate::x86::table::V;
use crate::x86::{Simd, Task, Width};

/// For each of some adjacent parts of a vector: its displacement from a pointer, or `None` if the part is not
/// needed.
pub(super) type Parts<'a> = &'a [Option<i32>];

/// The displacement of the first part, if the parts are `unit` bytes apart and repeat every `period` parts.
pub(super) fn run_start(parts: Parts<'_>, unit: i32, period: usize) -> Option<i32> {
    let mut starts = parts
        .iter()
        .enumerate()
        .filter_map(|(position, at)| Some((*at)? - (position % period) as i32 * unit));
    let first = starts.next()?;
    starts.all(|start| start == first).then_some(first)
}

impl Regular {
    /// Where the parts start, if one load of `period` of them gives them all and is within what has been checked.
    fn loadable(&self, parts: Parts<'_>, unit: i32, period: usize) -> Option<i32> {
        run_start(parts, unit, period)
            .filter(|&start| start >= self.checked.start && start + unit * period as i32 <= self.checked.end)
    }

    /// Where one word of each lane of a chunk is.
    pub fn word_of_lanes(&self, chunk: usize, size: usize, word: usize) -> Vec<Option<i32>> {
        self.displacements[chunk * size..][..size]
            .iter()
            .map(|at| at.map(|at| at + word as i32 * self.word_stride))
            .collect()
    }

    /// Where all the words of a chunk are, lane after lane.
    pub fn words_in_order(&self, chunk: usize, size: usize, words: usize) -> Vec<Option<i32>> {
        let lanes = self.displacements[chunk * size..][..size].iter();
        lanes.flat_map(|at| (0..words as i32).map(move |word| at.map(|at| at + 4 * word))).collect()
    }
}

impl Selector<'_> {
    /// All lanes load from one place.
    pub(super) fn load_uniform(&mut self, access: &Access, from: &Regular) {
        let word = |word: usize| {
            let at = from.checked.start + 4 * word as i32;
            let id = self.out.graph.add(
                Task::LoadScalar(access.bytes.min(4) as u8, at),
                Class::General,
                &[from.pointer],
                &[],
            );
            self.out.graph[id].is_lazy = true;
            self.memory.note_load(from.reach, id);
            let source =
                (access.bytes >= 4).then_some((from.pointer, at, from.reach, self.memory.stores(from.reach)));
            Held { scalar: Some(id), source, ..Held::default() }
        };
        self.results = (0..access.words()).map(word).collect();
    }

    pub(super) fn load_regular(&mut self, access: &Access, from: &Regular) {
        self.results = vec![Held::default(); access.words()];
        self.out.graph.is_loading = true;
        self.for_chunks(|this, chunk| {
            for (word, id) in this.load_chunk(access, from, chunk).into_iter().enumerate() {
                this.results[word].vectors[chunk][0] = Some(id);
            }
        });
        self.out.graph.is_loading = false;
    }

    fn load_chunk(&mut self, access: &Access, from: &Regular, chunk: usize) -> Vec<Id> {
        let (size, words) = (self.size, access.words());
        let by_word = Vec::from_iter((0..words).map(|word| from.word_of_lanes(chunk, size, word)));
        if let bytes @ ..4 = access.bytes as i32 {
            let widen = self.plain(if bytes == 1 { V::WidenBytes } else { V::WidenHalves });
            if let Some(start) = from.loadable(&by_word[0], bytes, size) {
                return vec![self.load_at(from, widen, start, &[])];
            }
            return vec![self.out_of_dwords(from, &by_word[0], bytes).unwrap_or_else(|| {
                let packed = self.collect(from, &by_word[0], bytes);
                self.simd(widen, &[packed])
            })];
        }
        if words == 1 || from.word_stride != 4 {
            return by_word.iter().map(|parts| self.collect(from, parts, 4)).collect();
        }
        if let Some(each) = by_word.iter().map(|parts| self.in_few_steps(from, parts)).collect() {
            return each;
        }
        let in_order = Vec::from_iter(
            from.words_in_order(chunk, size, words).chunks(size).map(|parts| self.collect(from, parts, 4)),
        );
        self.split_words(&in_order)
    }

    /// Deinterleaves vectors that hold the words of one lane after another, into one vector for each word.
    fn split_words(&mut self, in_order: &[Id]) -> Vec<Id> {
        let (size, words) = (self.size, in_order.len());
        if words == 4 && self.has_masks {
            // Two words of half the lanes at first, which takes fewer steps.
            let paired = [0, 2].map(|word| {
                [0, 2].map(|first| {
                    self.permute(&in_order[first..], |lane| {
                        Some(lane % (size / 2) * 4 + word + lane / (size / 2))
                    })
                })
            });
            return (0..4)
                .map(|word| {
                    self.permute(&paired[word / 2], |lane| {
                        Some(lane / (size / 2) * size + word % 2 * (size / 2) + lane % (size / 2))
                    })
                })
                .collect();
        }
        (0..words).map(|word| self.permute(in_order, |lane| Some(lane * words + word))).collect()
    }

    /// Loads bytes or halves by loading the dwords that hold them, if that takes few instructions.
    fn out_of_dwords(&mut self, from: &Regular, parts: Parts<'_>, bytes: i32) -> Option<Id> {
        let within = |at: i32| (at - from.checked.start) % 4;
        let dwords = Vec::from_iter(parts.iter().map(|at| at.map(|at| at - within(at))));
        parts.iter().flatten().all(|&at| within(at) + bytes <= 4).then_some(())?;
        let loaded = self.in_few_steps(from, &dwords)?;
        let shifts = self.table(0, |lane| parts[lane].map_or(0, |at| 8 * within(at) as u32));
        let shifted = self.apply(V::ShiftRight, &[loaded, shifts]);
        Some(self.apply_to(V::And, shifted, u32::MAX >> (32 - 8 * bytes)))
    }

    fn load_at(&mut self, from: &Regular, simd: Simd, at: i32, others: &[Id]) -> Id {
        self.load(from.reach, Simd { displacement: Some(at), ..simd }, &[others, &[from.pointer]].concat())
    }

    /// Loads dwords with one load, or with one or two loads and a shuffle, if that is possible.
    fn in_few_steps(&mut self, from: &Regular, parts: Parts<'_>) -> Option<Id> {
        let (count, width) = (parts.len(), Width::of_bytes(4 * parts.len()));
        let loads =
            [(count, V::Load), (1, V::RepeatWord), (2, V::RepeatPair), (4, V::Repeat128), (8, V::Repeat256)];
        for (period, op) in loads.into_iter().filter(|&(period, op)| period < count || op == V::Load) {
            if let Some(start) = from.loadable(parts, 4, period) {
                return Some(self.load_at(from, Simd { width, ..self.plain(op) }, start, &[]));
            }
        }
        let bytes = 4 * count as i32;
        if count != self.size || from.checked.len() < bytes as usize {
            return None;
        }
        let mut starts: Vec<i32> = Vec::new();
        let covering = |starts: &[i32], at: i32| {
            starts.iter().position(|&start| (0..bytes).contains(&(at - start)) && (at - start) % 4 == 0)
        };
        while let Some(lowest) =
            parts.iter().flatten().copied().filter(|&at| covering(&starts, at).is_none()).min()
        {
            // The windows of the words of one element are the same, so that they are loaded once.
            let preferred = lowest - (lowest - from.checked.start) % 16 / 4 * 4;
            let start = preferred - ((preferred + bytes - from.checked.end).max(0) + 3) / 4 * 4;
            if starts.len() == 2 || start < from.checked.start || covering(&[start], lowest).is_none() {
                return None;
            }
            starts.push(start);
        }
        let windows =
            Vec::from_iter(starts.iter().map(|&start| self.load_at(from, self.plain(V::Load), start, &[])));
        let pick = |lane: usize| {
            parts[lane].and_then(|at| {
                covering(&starts, at).map(|window| window * count + (at - starts[window]) as usize / 4)
            })
        };
        (!windows.is_empty()).then(|| self.permute(&windows, pick))
    }

    /// A vector that starts with these parts of `unit` bytes.
    fn collect(&mut self, from: &Regular, parts: Parts<'_>, unit: i32) -> Id {
        let bytes = parts.len() * unit as usize;
        let whole = match (unit, bytes) {
            _ if parts.iter().all(Option::is_none) => Some(self.splat(0)),
            (4, _) => self.in_few_steps(from, parts),
            (_, 16..) => from.loadable(parts, unit, parts.len()).map(|start| {
                self.load_at(from, Simd { width: Width::of_bytes(bytes), ..self.plain(V::Load) }, start, &[])
            }),
            _ => None,
        };
        if let Some(whole) = whole {
            return whole;
        }
        if bytes <= 16 {
            return self.insert_each(from, parts, unit);
        }
        let (lower, upper) = parts.split_at(parts.len() / 2);
        let insert = Simd {
            width: Width::of_bytes(bytes),
            immediate: 1,
            ..self.plain(if bytes == 64 { V::Insert256 } else { V::Insert128 })
        };
        let lower = self.collect(from, lower, unit);
        match from.loadable(upper, unit, upper.len()) {
            Some(start) => self.load_at(from, insert, start, &[lower]),
            None => {
                let upper = self.collect(from, upper, unit);
                self.simd(insert, &[lower, upper])
            }
        }
    }

    /// At most 16 bytes, with a load for each run of parts.
    fn insert_each(&mut self, from: &Regular, parts: Parts<'_>, unit: i32) -> Id {
        let (mut result, mut position) = (None, 0);
        while position < parts.len() {
            let fitting = [(8, V::InsertPair), (4, V::InsertWord), (2, V::InsertHalf), (1, V::InsertByte)]
                .into_iter()
                .find_map(|(bytes, op)| {
                    let count = (bytes / unit) as usize;
                    let run = parts
                        .get(position..position + count)
                        .filter(|_| count > 0 && position % count == 0)?;
                    Some((count, op, from.loadable(run, unit, count)?))
                });
            let Some((count, op, start)) = fitting else {
                position += 1;
                continue;
            };
            let simd = |this: &Self, op, immediate| Simd { width: Width::Xmm, immediate, ..this.plain(op) };
            result = Some(match (position, op) {
                (0, V::InsertPair) => self.load_at(from, simd(self, V::LoadPair, 0), start, &[]),
                (0, V::InsertWord) => self.load_at(from, simd(self, V::FromWord, 0), start, &[]),
                _ => {
                    let so_far = result.unwrap_or_else(|| self.splat(0));
                    self.load_at(from, simd(self, op, (position / count) as u8), start, &[so_far])
                }
            });
            position += count;
        }
        result.unwrap_or_else(|| self.splat(0))
    }

    pub(super) fn load_scattered(&mut self, access: &Access, from: &Scattered) {
        if access.bytes != 4 {
            return self.each_lane(access, from);
        }
        let mut held = Held::default();
        self.for_chunks(|this, chunk| {
            let mut arguments =
                vec![from.pointer, from.offsets[chunk], this.vector(access.address().mask, chunk)];
            if this.has_masks {
                let own = this.table(0, |lane| 4 * lane as u32);
                arguments.push(this.apply(V::Sub, &[from.offsets[chunk], own]));
            }
            let id = this.out.graph.add(Task::Gather, Class::Vector, &arguments, &[from.guards[chunk]]);
            this.memory.note_load(from.reach, id);
            held.vectors[chunk][0] = Some(id);
        });
        self.results = vec![held];
    }
}
