//! Chooses instructions for each node of a function.
//!
//! A uniform integer is computed once, in a general register. Everything else is computed in vector registers, for
//! each chunk of lanes or once for all. A mask is a mask register with AVX-512, and a vector with AVX2.

mod addresses;
mod control;
mod denormals;
mod floats;
mod integers;
mod journal;
mod lanes;
mod loads;
mod masks;
mod stores;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(super) use denormals::Flushing;
pub(super) use floats::rounding_number;
use isakit_emu_ir::{Function, Kind, Op, Reach, Register, RegisterSet, Shape, Value};
use rustc_hash::FxHashMap;

use super::assembler::ScalarOp;
use super::table::V;
use super::{Bets, Simd, Task, Width};
use crate::Program;
use crate::frame::{MAX_ENTRY_BYTES, MAX_STAGED, MAX_WINDOWS, RESULT_BYTES};
use crate::graph::{Class, Graph, Id, Location};
use crate::journal::Contents;
use crate::native::Errand;

const MAX_CHUNKS: usize = 8;

/// An exit from compiled code.
#[derive(Debug, Clone)]
pub(super) struct Way {
    /// Its exit of the IR.
    pub exit: u32,
    /// Where each of its values goes. A computed destination follows them.
    pub homes: Vec<Location>,
}

/// The bytes that the accesses through one pointer reach, as distances from its address.
#[derive(Debug, Clone, Copy)]
pub(super) struct Extent {
    pub reach: Reach,
    pub low: i32,
    pub high: i32,
    pub writes: bool,
    /// For global memory, the window that remembers its region.
    pub window: u32,
    pub way: u32,
}

/// What selection makes of a function.
pub(super) struct Selection {
    pub graph: Graph<Task>,
    pub pool: Vec<u8>,
    pub ways: Vec<Way>,
    pub extents: Vec<Extent>,
    pub errands: Vec<Errand>,
    /// For each errand: where each of its arguments is staged, and the number of its instruction.
    pub staging: Vec<(Vec<u32>, u32)>,
    /// The loop-carried values, each with the wave's register that it starts from.
    pub carried: Vec<(Id, Location)>,
    pub width: Width,
    pub flushing: Flushing,
    pub journal: Option<Contents>,
}

/// The instructions that hold a value of the IR.
#[derive(Clone, Copy, Default)]
struct Held {
    scalar: Option<Id>,
    /// For each chunk, or for all in the first if it is uniform. A double takes two registers.
    vectors: [[Option<Id>; 2]; MAX_CHUNKS],
    /// Where a uniform word was loaded from, and how many stores came before that.
    source: Option<(Id, i32, Reach, u32)>,
}

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    out: Selection,
    has_masks: bool,
    /// How many lanes a chunk has, and how many chunks a wave.
    size: usize,
    chunks: usize,
    hoists: bool,
    roles: Vec<denormals::Role>,
    held: Vec<Held>,
    constants: FxHashMap<Vec<u32>, u32>,
    /// The lanes of each mask that is a constant.
    known_masks: FxHashMap<Id, u32>,
    /// The registers that the function changes, and the values that read each one's home.
    written: RegisterSet,
    readers: FxHashMap<Location, Id>,
    /// The results of the last access or call.
    results: Vec<Held>,
    result_bytes: u32,
    windows: &'a AtomicU32,
    /// The slot in the journal of each value that has been noted, by its chunks.
    slots: FxHashMap<Vec<Id>, usize>,
    start: u32,
    segment: control::Segment,
    memory: addresses::Order,
}

/// Gives nothing if the function needs more of the frame than there is.
pub(super) fn select(program: &Program, function: &Function, bets: Bets) -> Option<Selection> {
    let (has_masks, windows) = (program.host.has_avx512(), &program.taken.windows);
    let width = if has_masks { Width::Zmm } else { Width::Ymm };
    let (flushing, roles) = denormals::plan(function, width, bets.skips_flushes);
    let (pool, ways, extents, errands, staging, carried) = Default::default();
    let (constants, known_masks, readers, results, slots, segment) = Default::default();
    let mut selector = Selector {
        program,
        function,
        out: Selection {
            graph: Graph::new(),
            pool,
            ways,
            extents,
            errands,
            staging,
            carried,
            width,
            flushing,
            journal: program.keeps_journal.then(|| Contents { words: 1, ..Contents::default() }),
        },
        has_masks,
        size: width.bytes() / 4,
        chunks: function.lanes * 4 / width.bytes(),
        hoists: bets.hoists,
        roles,
        held: vec![Held::default(); function.value_count()],
        constants,
        known_masks,
        written: written_registers(function),
        readers,
        results,
        result_bytes: 0,
        windows,
        slots,
        start: 0,
        segment,
        memory: addresses::Order::new(function),
    };
    function.order.iter().for_each(|&value| selector.node(value));
    selector.end_segment();
    let has_room = selector.out.errands.iter().all(|errand| errand.arguments <= MAX_STAGED)
        && selector.out.journal.as_ref().is_none_or(|entry| 8 * entry.words <= MAX_ENTRY_BYTES as usize);
    (has_room && selector.result_bytes <= RESULT_BYTES && windows.load(Relaxed) <= MAX_WINDOWS)
        .then_some(selector.out)
}

fn written_registers(function: &Function) -> RegisterSet {
    let mut written = RegisterSet::from_iter(function.carried.iter().map(|&(register, _)| register));
    for &value in &function.order {
        match function[value].op {
            Op::Set(register) => written.insert(register),
            Op::Call(index) => written = written | function.calls[index as usize].helper.registers().1,
            _ => {}
        }
    }
    written
}

impl Selector<'_> {
    fn node(&mut self, value: Value) {
        let node = self.function[value];
        match node.op {
            Op::Constant(_) | Op::Table(_) => {}
            Op::Start(number) => self.start = number,
            Op::Get(register) => self.get(value, register),
            Op::Set(register) => self.set(register, node.arguments()[0]),
            Op::Exit(index) => self.exit(index, node.arguments()),
            Op::Checkpoint(index) => self.checkpoint(index),
            Op::Assume => self.assume(node.arguments()[0], node.arguments()[1]),
            Op::Access(index) if self.function.accesses[index as usize].shape != Shape::General => {
                self.access(value, index)
            }
            Op::Access(index) => {
                self.note_access(&self.function.accesses[index as usize], |_| None);
                self.errand(value)
            }
            Op::Call(_) => self.errand(value),
            Op::Note(start) => self.note_block(start, node.arguments()[0]),
            Op::Result(position) => self.held[value.index()] = self.results[usize::from(position)],
            Op::Ballot(half) => {
                self.held[value.index()].scalar = Some(self.ballot(node.arguments()[0], half.into()))
            }
            Op::Shuffle => self.shuffle(value),
            Op::Integer(_) | Op::CountOnes | Op::LeadingZeros | Op::Compare(_) | Op::Select
                if node.is_uniform && node.kind != Kind::Double =>
            {
                self.held[value.index()].scalar = Some(self.scalar_operation(node));
            }
            op => self.each_chunk(value, |this, chunk| match (op, node.kind) {
                (Op::Float(..), _) => this.float_in_role(value, chunk),
                (Op::Join | Op::Low | Op::High, _) | (Op::Integer(_), Kind::Double) => {
                    this.double_bits(node, chunk)
                }
                (_, Kind::Bit) => [this.mask_operation(value, chunk); 2],
                _ => [this.vector_operation(node, chunk); 2],
            }),
        }
    }

    /// Selects a value for each chunk, or once if it is uniform.
    fn each_chunk(&mut self, value: Value, mut select: impl FnMut(&mut Self, usize) -> [Id; 2]) {
        let is_uniform = self.function[value].is_uniform;
        for chunk in 0..if is_uniform { 1 } else { self.chunks } {
            self.out.graph.chunk = (!is_uniform).then_some(chunk as u8);
            self.held[value.index()].vectors[chunk] = select(self, chunk).map(Some);
        }
        self.out.graph.chunk = None;
    }

    fn for_chunks<T>(&mut self, mut select: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        let outer = self.out.graph.chunk;
        let all = Vec::from_iter((0..self.chunks).map(|chunk| {
            self.out.graph.chunk = Some(chunk as u8);
            select(self, chunk)
        }));
        self.out.graph.chunk = outer;
        all
    }

    /// Where the wave stores a chunk of a register.
    fn home(&self, register: Register, chunk: usize) -> Location {
        match register {
            Register::Scalar(place) => Location::Scalar(place),
            Register::Vector(row) => {
                Location::Rows(4 * (usize::from(row) * self.function.lanes + chunk * self.size) as u32)
            }
        }
    }

    /// A value that is in memory already, once `after` has run.
    fn stored(&mut self, location: Location, class: Class, after: &[Id], is_invariant: bool) -> Id {
        let id = self.out.graph.add(Task::Stored(location), class, after, &[]);
        (self.out.graph[id].is_lazy, self.out.graph[id].is_invariant) = (true, is_invariant);
        id
    }

    fn immediate(&mut self, bits: u64) -> Id {
        self.out.graph.pure(Task::Stored(Location::Immediate(bits)), Class::General, &[])
    }

    /// A vector with these words.
    fn constant(&mut self, words: Vec<u32>) -> Id {
        let offset = self.pooled(words);
        self.out.graph.pure(Task::Stored(Location::Pool(offset)), Class::Vector, &[])
    }

    fn pooled(&mut self, words: Vec<u32>) -> u32 {
        let pool = &mut self.out.pool;
        *self.constants.entry(words).or_insert_with_key(|words| {
            let offset = pool.len();
            pool.extend(words.iter().flat_map(|word| word.to_le_bytes()));
            pool.resize(offset + 64, 0);
            offset as u32
        })
    }

    fn splat(&mut self, word: u32) -> Id {
        self.constant(vec![word; self.size])
    }

    fn splat_double(&mut self, bits: u64) -> Id {
        self.constant([bits as u32, (bits >> 32) as u32].repeat(self.size / 2))
    }

    fn table(&mut self, chunk: usize, of_lane: impl Fn(usize) -> u32) -> Id {
        self.constant((chunk * self.size..).take(self.size).map(of_lane).collect())
    }

    fn general(&mut self, op: ScalarOp, is_wide: bool, arguments: &[Id]) -> Id {
        self.out.graph.pure(Task::Scalar(op, is_wide), Class::General, arguments)
    }

    fn general_with(&mut self, op: ScalarOp, is_wide: bool, a: Id, b: u64) -> Id {
        let b = self.immediate(b);
        self.general(op, is_wide, &[a, b])
    }

    fn plain(&self, op: V) -> Simd {
        Simd { op, width: self.out.width, immediate: 0, displacement: None, is_masked: false, rounding: None }
    }

    fn class_of(&self, op: V) -> Class {
        if op.encoding().class == Class::Mask && !self.has_masks {
            Class::Vector
        } else {
            op.encoding().class
        }
    }

    fn simd(&mut self, simd: Simd, arguments: &[Id]) -> Id {
        self.out.graph.pure(Task::Simd(simd), self.class_of(simd.op), arguments)
    }

    fn apply(&mut self, op: V, arguments: &[Id]) -> Id {
        self.simd(self.plain(op), arguments)
    }

    fn apply_with(&mut self, op: V, immediate: u8, arguments: &[Id]) -> Id {
        self.simd(Simd { immediate, ..self.plain(op) }, arguments)
    }

    /// `op` on a vector and a constant word.
    fn apply_to(&mut self, op: V, a: Id, word: u32) -> Id {
        let b = self.splat(word);
        self.apply(op, &[a, b])
    }

    /// A uniform word or bit, in a general register. A bit is 0 or 1.
    fn scalar(&mut self, value: Value) -> Id {
        let held = self.held[value.index()];
        if let Some(id) =
            held.scalar.or_else(|| self.function.constant(value).map(|bits| self.immediate(bits)))
        {
            return id;
        }
        let vector = held.vectors[0][0].expect("a value is selected before it is used");
        match self.function[value].kind {
            Kind::Bit => {
                let bits = self.apply(if self.has_masks { V::MaskToGeneral } else { V::Signs }, &[vector]);
                self.general_with(ScalarOp::And, false, bits, 1)
            }
            _ => self.simd(Simd { width: Width::Xmm, ..self.plain(V::ToWord) }, &[vector]),
        }
    }

    /// A chunk of a word or of a mask.
    fn vector(&mut self, value: Value, chunk: usize) -> Id {
        let (node, held) = (self.function[value], &self.held[value.index()]);
        if let Some(id) = held.vectors[if node.is_uniform { 0 } else { chunk }][0] {
            return id;
        }
        match (node.op, node.kind, held.source) {
            (Op::Constant(holds), Kind::Bit, _) => self.constant_mask((holds as u32).wrapping_neg()),
            (Op::Constant(bits), ..) => self.splat(bits as u32),
            (Op::Table(index), ..) => {
                let table = &self.function.tables[index as usize];
                self.table(chunk, |lane| table[lane])
            }
            // Loading it again for each chunk is as quick as keeping it, and needs no register.
            (_, _, Some((pointer, displacement, reach, stores))) if stores == self.memory.stores(reach) => {
                self.load(
                    reach,
                    Simd { displacement: Some(displacement), ..self.plain(V::RepeatWord) },
                    &[pointer],
                )
            }
            (_, Kind::Bit, _) => {
                let (zero, bit) = (self.immediate(0), self.scalar(value));
                let all = self.general(ScalarOp::Sub, false, &[zero, bit]);
                if self.has_masks { self.apply(V::MaskFromGeneral, &[all]) } else { self.spread(all) }
            }
            _ => {
                let word = self.scalar(value);
                self.spread(word)
            }
        }
    }

    fn spread(&mut self, word: Id) -> Id {
        self.out.graph.pure(Task::Spread, Class::Vector, &[word])
    }

    /// The lower and the upper half of a chunk of doubles.
    fn doubles(&mut self, value: Value, chunk: usize) -> [Id; 2] {
        if let Some(bits) = self.function.constant(value) {
            return [self.splat_double(bits); 2];
        }
        let chunk = if self.function[value].is_uniform { 0 } else { chunk };
        self.held[value.index()].vectors[chunk].map(|id| id.expect("a value is selected before it is used"))
    }
}
