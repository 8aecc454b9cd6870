//! A stretch: consecutive steps under one EXEC, which can run eight lanes at a time from first to last.
//!
//! Scalar work moves before or after the loop over the lanes. A step that would make that order visible
//! starts the next stretch.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::expand::Expansion;
use super::graph::{Graph, Integer, Kind, Stage, Word};
use super::liveness::Live;
use super::memory::Accesses;
use super::region::Step;
use super::wide::Wide;
use crate::meaning::{Computation, Meaning};
use crate::op::{Operands, Source};
use crate::wave::scalar;

/// A stretch takes no further step once it has this many nodes.
pub(super) const MAX_NODES: usize = 2048;

pub(super) struct Stretch {
    pub graph: Graph,
    pub accesses: Accesses,
    /// 1 or 2.
    halves: u8,
    has_default_floats: bool,
    /// How many steps it has, and how many up to its last vector one.
    pub length: usize,
    pub vector_length: usize,
    /// What it has written, and the rows that it read before that.
    scalars: BTreeMap<u8, Word>,
    rows: BTreeMap<u16, Word>,
    read_rows: BTreeSet<u16>,
    /// EXEC, from the first vector step on.
    exec: Option<Wide>,
    /// Each lane's truth in the lane masks that it has computed.
    truths: HashMap<Wide, Word>,
}

/// What a stretch must store.
pub(super) struct Results {
    pub scalars: Vec<(u8, Word)>,
    pub rows: Vec<(u16, Word)>,
    /// The rows that must be put back before the interpreter can run the stretch instead.
    pub overwritten: Vec<u16>,
    /// EXEC, as a mask.
    pub exec: Word,
}

impl Stretch {
    pub fn new(lanes: usize, has_default_floats: bool) -> Self {
        Self {
            graph: Graph::new(),
            accesses: Accesses::default(),
            halves: (lanes / 32) as u8,
            has_default_floats,
            length: 0,
            vector_length: 0,
            scalars: BTreeMap::new(),
            rows: BTreeMap::new(),
            read_rows: BTreeSet::new(),
            exec: None,
            truths: HashMap::new(),
        }
    }

    /// Takes a step, unless it belongs in another stretch or in none.
    pub fn push(&mut self, step: &Step) -> Option<()> {
        let exec = self.mask_words(Source::scalar(scalar::EXEC));
        let is_vector = match step.meaning().filter(|_| self.graph.len() < MAX_NODES)? {
            Meaning::Compute(computation) if !computation.is_vector => {
                self.compute(computation, &step.ops[0].operands, exec).map(|()| false)
            }
            Meaning::ScalarLoad(load) => self.scalar_load(load).map(|()| false),
            _ if self.exec.is_some_and(|earlier| earlier != exec) => None,
            Meaning::Compute(computation) => {
                self.compute(computation, &step.ops[0].operands, exec).map(|()| true)
            }
            Meaning::Transfer(accesses) => self.transfer(accesses, exec).map(|()| true),
            _ => None,
        }?;
        self.length += 1;
        if is_vector {
            (self.exec, self.vector_length) = (Some(exec), self.length);
        }
        Some(())
    }

    /// A dword of a source.
    pub fn read(&mut self, source: Source, word: u8) -> Word {
        let Source { constant, row, scalar: place, is_uniform } = source.skip(word);
        if !is_uniform {
            return self.rows.get(&row).copied().unwrap_or_else(|| {
                self.read_rows.insert(row);
                self.graph.add(Kind::Row(row), &[])
            });
        }
        if (scalar::ZERO..scalar::SINK).contains(&place) {
            return self.graph.constant(constant[0]);
        }
        self.scalars.get(&place).copied().unwrap_or_else(|| self.graph.add(Kind::Scalar(place), &[]))
    }

    /// The first `words` dwords of a source, unless they depend on a lane mask of this stretch.
    pub fn read_early(&mut self, source: Source, words: u8) -> Option<Wide> {
        let bits = [0, 1].map(|word| if word < words { self.read(source, word) } else { Word::ZERO });
        bits.iter().all(|&word| self.graph.stage(word) != Stage::After).then_some(bits)
    }

    pub fn highest_row(&self) -> usize {
        self.read_rows.last().max(self.rows.keys().next_back()).map_or(0, |&row| row.into())
    }

    pub fn write_row(&mut self, row: u16, word: Word) {
        self.rows.insert(row, word);
    }

    pub fn write_scalar(&mut self, place: u8, word: Word) {
        self.scalars.insert(place, word);
    }

    fn mask_words(&mut self, source: Source) -> Wide {
        [0, 1].map(|half| if half < self.halves { self.read(source, half) } else { Word::ZERO })
    }

    /// Each lane's bit of a mask.
    fn truth(&mut self, source: Source) -> Option<Word> {
        let words = self.mask_words(source);
        self.truths.get(&words).copied().or_else(|| {
            let words = self.read_early(source, self.halves)?;
            let mask = self.graph.add(Kind::Mask, &words);
            Some(self.graph.add(Kind::Bit, &[mask]))
        })
    }

    fn input(&mut self, source: Source, words: u8, is_vector: bool) -> Option<Wide> {
        match (words, is_vector) {
            (3.., _) => None,
            (0, true) => Some([self.truth(source)?, Word::ZERO]),
            (_, true) => self.read_early(source, words),
            (0, false) => {
                let word = self.read(source, 0);
                let is_zero = self.graph.with(Integer::Eq, word, 0);
                Some([self.graph.not(is_zero), Word::ZERO])
            }
            (_, false) => Some([0, 1].map(|word| self.read(source, word))),
        }
    }

    fn compute(&mut self, computation: &Computation, operands: &Operands, exec: Wide) -> Option<()> {
        let &Computation { recipe, is_vector, inputs, outputs } = computation;
        let inputs =
            operands.inputs.iter().zip(inputs).map(|(&source, &words)| self.input(source, words, is_vector));
        let inputs = inputs.collect::<Option<Vec<_>>>()?;
        let has_floats = is_vector && self.has_default_floats;
        let mut expansion =
            Expansion { graph: &mut self.graph, clamp: operands.clamp, has_floats, flushes: false };
        for ((bits, &words), place) in
            expansion.run(recipe, &inputs)?.into_iter().zip(outputs).zip(operands.outputs)
        {
            let bits = match (words, is_vector) {
                (1.., true) => {
                    (place..).zip(bits).take(words.into()).for_each(|(row, word)| self.write_row(row, word));
                    continue;
                }
                (0, true) => self.ballot(bits[0], exec)[..self.halves.into()].to_vec(),
                (0, false) => vec![self.graph.with(Integer::And, bits[0], 1)],
                (_, false) => bits[..words.into()].to_vec(),
            };
            (place..).zip(bits).for_each(|(place, word)| self.write_scalar(place as u8, word));
        }
        Some(())
    }

    /// The mask of the active lanes in which a truth holds.
    fn ballot(&mut self, truth: Word, exec: Wide) -> Wide {
        let words = [0, 1].map(|half| {
            let is_shared = self.graph.stage(truth) == Stage::Before;
            let bits = if is_shared { truth } else { self.graph.add(Kind::Ballot(half), &[truth]) };
            self.graph.integer(Integer::And, bits, exec[usize::from(half)])
        });
        self.truths.insert(words, truth);
        words
    }

    /// `last` is what is live after it, and `lanes` what is live as its last vector step writes its rows.
    pub fn results(&mut self, last: &Live, lanes: &Live) -> Results {
        let graph = &mut self.graph;
        let exec = graph.add(Kind::Mask, &self.exec.unwrap_or([Word::ZERO; 2]));
        let (mut scalars, mut rows) = (Vec::new(), Vec::new());
        for (&place, &word) in
            self.scalars.iter().filter(|(place, _)| last.scalars.contains((**place).into()))
        {
            match graph.node(word).0 {
                Kind::Scalar(own) if own == place => {}
                Kind::Scalar(_) => scalars.push((place, graph.add(Kind::Copy, &[word]))),
                _ => scalars.push((place, word)),
            }
        }
        for (&row, &word) in self.rows.iter().filter(|(row, _)| lanes.active.contains(**row)) {
            let (old, is_active) = (graph.add(Kind::Row(row), &[]), graph.add(Kind::Bit, &[exec]));
            match graph.node(word).0 {
                _ if word == old => {}
                _ if lanes.inactive.contains(row) => rows.push((row, graph.select(is_active, word, old))),
                Kind::Row(_) => rows.push((row, graph.add(Kind::Copy, &[word]))),
                _ => rows.push((row, word)),
            }
        }
        // In the order of the program, values die soonest.
        rows.sort_by_key(|(row, _)| self.rows[row]);
        let overwritten = rows.iter().map(|&(row, _)| row).filter(|row| self.read_rows.contains(row));
        let overwritten = overwritten.filter(|_| self.accesses.has_lanes()).collect();
        Results { scalars, rows, overwritten, exec }
    }
}
