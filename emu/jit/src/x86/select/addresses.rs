//! Checks that an access has the shape that was guessed and is within bounds, and finds the host's pointer for it.
//!
//! If the lanes are at fixed distances, one check of the lowest address is enough, and all accesses through
//! that address share it. Scattered lanes are each checked against the bounds of the memory that the first of
//! them is in.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use isakit_emu_ir::{
    Access, Comparison, Function, IntegerOp, LaneValues, Op, Pattern, Reach, Shape, Space, Value,
};
use isakit_emu_machine::memory::{PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE};
use isakit_emu_machine::touch::Direction;
use rustc_hash::FxHashMap;

use super::{Extent, Selector};
use crate::frame::{self, Header, MAX_DISPLACEMENT, Window};
use crate::graph::{Class, Id, Location};
use crate::x86::assembler::{Condition, ScalarOp};
use crate::x86::table::V;
use crate::x86::{Simd, Task, Test};

/// What keeps loads and stores in order, for global memory, LDS and scratch.
#[derive(Default)]
pub(super) struct Order {
    stores: [u32; 3],
    /// The loads since the last store, as lists and as a map for reusing equal loads.
    loads: [Vec<Id>; 3],
    known_loads: FxHashMap<(Simd, [Id; 2], Option<u8>, u32), Id>,
    /// The pointers since the last checkpoint, by their address, their mask's bits, their memory, and whether they write.
    pointers: FxHashMap<(Id, Id, Reach, bool), Id>,
    /// A cache of `first_of`, by the value, the mask and the lanes' distances.
    firsts: FxHashMap<(Value, Value, LaneValues), Id>,
    /// Whether an errand may move the wave's scratch.
    moves_scratch: bool,
}

fn memory_of(reach: Reach) -> usize {
    match reach {
        Reach::Region => 0,
        Reach::Lds => 1,
        Reach::Private | Reach::ScratchImage => 2,
    }
}

impl Order {
    pub fn new(function: &Function) -> Self {
        let has_general = function.accesses.iter().any(|access| access.shape == Shape::General);
        Self {
            moves_scratch: has_general || function.calls.iter().any(|call| call.helper.reaches_memory()),
            ..Self::default()
        }
    }

    pub fn stores(&self, reach: Reach) -> u32 {
        self.stores[memory_of(reach)]
    }

    pub fn note_load(&mut self, reach: Reach, id: Id) {
        self.loads[memory_of(reach)].push(id);
    }

    /// The loads that must come before a store.
    pub fn before_store(&mut self, reach: Reach) -> Vec<Id> {
        self.stores[memory_of(reach)] += 1;
        std::mem::take(&mut self.loads[memory_of(reach)])
    }

    pub fn before_any_store(&mut self) -> Vec<Id> {
        [Reach::Region, Reach::Lds, Reach::Private]
            .into_iter()
            .flat_map(|reach| self.before_store(reach))
            .collect()
    }

    pub fn forget_pointers(&mut self) {
        self.pointers.clear();
    }
}

/// An access whose lanes are at fixed distances from each other.
pub(super) struct Regular {
    pub reach: Reach,
    pub pointer: Id,
    /// For each lane that may be active, where its first byte is from the pointer.
    pub displacements: [Option<i32>; 64],
    /// The distance from one word of a lane to the next.
    pub word_stride: i32,
    /// The bytes that have been checked.
    pub checked: std::ops::Range<i32>,
}

/// An access whose lanes may be anywhere in one memory.
pub(super) struct Scattered {
    pub reach: Reach,
    pub pointer: Id,
    /// The chunks of each lane's distance from the pointer, and the guards that have checked them.
    pub offsets: Vec<Id>,
    pub guards: Vec<Id>,
    pub word_stride: i32,
}

impl Selector<'_> {
    pub(super) fn access(&mut self, value: Value, index: u32) {
        let access = &self.function.accesses[index as usize];
        let Some(reach) = access.shape.reach() else { return };
        if let (Space::Flat, Reach::Lds | Reach::Private) = (access.space, reach) {
            let high = self.first_of(access.address().high, access, &[0; 64]);
            let aperture = u64::from(if reach == Reach::Lds { SHARED_APERTURE } else { PRIVATE_APERTURE });
            let high = self.unless_idle(access, high, aperture);
            self.guard_with(Condition::NotEqual, false, high, aperture);
        }
        if access.polls {
            self.effect(Task::CountPoll, &[], &[]);
        }
        // A load that asks for coherence keeps its place among the others.
        let keeps_place = access.is_ordered && access.direction == Direction::Read;
        self.keep_order_if(keeps_place, reach);
        match (&access.shape, access.direction) {
            (Shape::Regular(_, pattern), Direction::Read | Direction::Write)
                if self.is_within_reach(access, reach, pattern) =>
            {
                let regular = self.regular(access, reach, pattern);
                match access.direction {
                    Direction::Read if self.function[value].is_uniform => self.load_uniform(access, &regular),
                    Direction::Read => self.load_regular(access, &regular),
                    _ => self.store_regular(access, &regular),
                }
            }
            _ => {
                let scattered = self.scattered(access, reach);
                if access.direction == Direction::Read {
                    self.load_scattered(access, &scattered)
                } else {
                    self.each_lane(access, &scattered)
                }
            }
        }
        self.keep_order_if(keeps_place, reach);
    }

    fn keep_order_if(&mut self, keeps_place: bool, reach: Reach) {
        if keeps_place {
            let loads = self.memory.before_store(reach);
            self.fence(Task::Fence, &[], &loads);
        }
    }

    /// Whether an access's displacements are small enough to compile. Scratch interleaves the dwords of all
    /// lanes, which multiplies every distance.
    fn is_within_reach(&self, access: &Access, reach: Reach, pattern: &Pattern) -> bool {
        reach != Reach::Private
            || (i64::from(access.offset).abs() + i64::from(pattern.span()) + 32) * 64 < MAX_DISPLACEMENT
    }

    /// A vector load that stays between the stores around it.
    pub(super) fn load(&mut self, reach: Reach, simd: Simd, arguments: &[Id]) -> Id {
        let key = (
            simd,
            [arguments[0], arguments[arguments.len() - 1]],
            self.out.graph.chunk,
            self.memory.stores(reach),
        );
        if let Some(&known) = self.memory.known_loads.get(&key) {
            return known;
        }
        let id = self.out.graph.add(Task::Simd(simd), Class::Vector, arguments, &[]);
        self.out.graph[id].is_lazy = self.out.graph.can_wait(arguments);
        self.memory.note_load(reach, id);
        self.memory.known_loads.insert(key, id);
        id
    }

    /// The bits of an access's active lanes, unless they are all of them.
    fn active_bits(&mut self, access: &Access) -> Option<Id> {
        let mask = access.address().mask;
        (self.function.constant(mask) != Some(1)).then(|| self.mask_bits(mask))
    }

    /// A value that is only meaningful if a lane is active, with `idle` in its place if none is.
    fn unless_idle(&mut self, access: &Access, value: Id, idle: u64) -> Id {
        let Some(bits) = self.active_bits(access) else { return value };
        let (zero, idle) = (self.immediate(0), self.immediate(idle));
        self.choose(Condition::NotEqual, true, [bits, zero, value, idle])
    }

    /// The first active lane's value, out of the chunks of a vector.
    fn leader(&mut self, access: &Access, chunks: &[Id]) -> Id {
        let Some(bits) = self.active_bits(access) else { return self.lane(chunks, 0) };
        let lowest = self.general(ScalarOp::TrailingZeros, true, &[bits]);
        let lane = self.general_with(ScalarOp::And, false, lowest, self.function.lanes as u64 - 1);
        self.lane_at(chunks, lane)
    }

    /// Assumes that each active lane of `word` is a common base plus the lane's distance, and returns that
    /// base.
    fn first_of(&mut self, word: Value, access: &Access, distances: &LaneValues) -> Id {
        let (function, mask) = (self.function, access.address().mask);
        match (function[word].op, function[word].arguments()) {
            _ if function[word].is_uniform && distances == &[0; 64] => return self.scalar(word),
            (Op::Integer(IntegerOp::Add), &[own, shared])
                if function[shared].is_uniform && !function[own].is_uniform =>
            {
                let terms = [self.first_of(own, access, distances), self.scalar(shared)];
                return self.general(ScalarOp::Add, false, &terms);
            }
            (Op::Table(index), _)
                if let table = &function.tables[index as usize]
                    && (0..function.lanes).all(|lane| {
                        table[lane].wrapping_sub(distances[lane]) == table[0].wrapping_sub(distances[0])
                    }) =>
            {
                return self.immediate(table[0].wrapping_sub(distances[0]).into());
            }
            _ => {}
        }
        if let Some(&first) = self.memory.firsts.get(&(word, mask, *distances)) {
            return first;
        }
        let starts = self.for_chunks(|this, chunk| {
            let (words, own) = (this.vector(word, chunk), this.table(chunk, |lane| distances[lane]));
            if own == this.splat(0) { words } else { this.apply(V::Sub, &[words, own]) }
        });
        let first = self.leader(access, &starts);
        let everywhere = self.spread(first);
        self.for_chunks(|this, chunk| {
            let lanes = this.vector(mask, chunk);
            this.assume_in(lanes, chunk, &[starts[chunk], everywhere], |this, within| {
                this.compare_within(Comparison::Equal, starts[chunk], everywhere, within)
            });
        });
        self.memory.firsts.insert((word, mask, *distances), first);
        first
    }

    /// The two words of an address. The first is the lanes' *own word*: the one that differs from lane to
    /// lane, or else the low one.
    fn own_word(&self, access: &Access) -> [Value; 2] {
        let address = access.address();
        let is_index =
            matches!(access.space, Space::Lds | Space::Scratch) || !self.function[address.index].is_uniform;
        if is_index { [address.index, address.low] } else { [address.low, address.index] }
    }

    /// What all lanes share of an address in global memory, apart from its constant.
    fn shared_part(&mut self, access: &Access) -> Id {
        let (high, [_, other]) =
            (self.first_of(access.address().high, access, &[0; 64]), self.own_word(access));
        let low = self.first_of(other, access, &[0; 64]);
        self.join_words(low, high)
    }

    fn regular(&mut self, access: &Access, reach: Reach, pattern: &Pattern) -> Regular {
        let (lanes, span) = (self.function.lanes as i32, pattern.span());
        if let (Some(bits), unknown @ 1..) =
            (self.active_bits(access), !pattern.lanes & u64::MAX >> (64 - lanes))
        {
            let strays = self.general_with(ScalarOp::And, true, bits, unknown);
            self.guard_with(Condition::NotEqual, true, strays, 0);
        }
        let first = self.first_of(self.own_word(access)[0], access, &pattern.distances);
        let mut first = self.unless_idle(access, first, 0);
        let (mut offset, mut word_stride) = (access.offset, 4);
        let address = match reach {
            Reach::Lds => self.general(ScalarOp::ExtendSign, true, &[first]),
            Reach::Private => {
                if access.bytes < 4 || offset % 4 != 0 {
                    let added = self.general_with(
                        ScalarOp::Add,
                        false,
                        first,
                        std::mem::take(&mut offset) as u32 as u64,
                    );
                    first = self.unless_idle(access, added, 0);
                }
                let within = self.general_with(ScalarOp::And, false, first, 3);
                self.guard_with(Condition::Above, false, within, 4u32.saturating_sub(access.bytes).into());
                let dword = self.general_with(ScalarOp::And, false, first, (!3u32).into());
                let dword = self.general(ScalarOp::ExtendSign, true, &[dword]);
                let row = self.general_with(ScalarOp::ShiftLeft, true, dword, lanes.ilog2().into());
                word_stride = 4 * lanes;
                if access.bytes < 4 { self.general(ScalarOp::Add, true, &[row, within]) } else { row }
            }
            Reach::Region | Reach::ScratchImage => {
                if span != 0 {
                    // The lanes' own words must not wrap.
                    self.guard_with(Condition::Above, false, first, (!span).into());
                }
                let shared = self.shared_part(access);
                let address = self.general(ScalarOp::Add, true, &[shared, first]);
                if reach == Reach::Region {
                    address
                } else {
                    self.general_with(ScalarOp::Sub, true, address, SCRATCH_ADDRESS)
                }
            }
        };
        let displacements = std::array::from_fn(|lane| {
            let distance = offset + pattern.distances[lane] as i32;
            (pattern.lanes >> lane & 1 != 0).then_some(if reach == Reach::Private {
                distance * lanes + 4 * lane as i32
            } else {
                distance
            })
        });
        let known = || displacements.iter().flatten().copied();
        let size = (access.words() as i32 - 1) * word_stride + access.bytes.min(4) as i32;
        let checked = known().min().unwrap_or(0)..known().max().unwrap_or(0) + size;
        let pointer = self.pointer(access, reach, address, checked.clone()).0;
        let regular = Regular { reach, pointer, displacements, word_stride, checked };
        self.note_regular(access, &regular, address);
        regular
    }

    /// The host's pointer for an address, through which `bytes` may be reached, and the number of its extent.
    fn pointer(
        &mut self,
        access: &Access,
        reach: Reach,
        address: Id,
        bytes: std::ops::Range<i32>,
    ) -> (Id, usize) {
        let (bits, writes) = (
            self.active_bits(access).unwrap_or_else(|| self.immediate(1)),
            reach == Reach::Region && access.direction != Direction::Read,
        );
        let is_regular = matches!(access.shape, Shape::Regular(..)) && access.update.is_none();
        let known = self.memory.pointers.get(&(address, bits, reach, writes)).copied().filter(|_| is_regular);
        let id = known.unwrap_or_else(|| {
            let may_hoist = memory_of(reach) != memory_of(Reach::Private) || !self.memory.moves_scratch;
            let task = |this: &mut Self, way| {
                this.out.extents.push(Extent {
                    reach,
                    low: bytes.start,
                    high: bytes.end,
                    writes,
                    window: this.windows.fetch_add((reach == Reach::Region).into(), Relaxed),
                    way,
                });
                Task::Pointer(this.out.extents.len() as u32 - 1)
            };
            self.check(task, Class::General, &[address, bits], may_hoist)
        });
        self.memory.pointers.extend(is_regular.then_some(((address, bits, reach, writes), id)));
        let Task::Pointer(number) = self.out.graph[id].kind else {
            unreachable!("only pointers are kept as such")
        };
        let extent = &mut self.out.extents[number as usize];
        (extent.low, extent.high) = (extent.low.min(bytes.start), extent.high.max(bytes.end));
        (id, number as usize)
    }

    /// The host pointer to LDS or scratch, and the number of offsets at which `bytes` bytes fit. The memory's
    /// size is first shifted right by `shift`.
    fn bounds(&mut self, reach: Reach, bytes: u32, shift: u32) -> [Id; 2] {
        let fields = if reach == Reach::Lds {
            [offset_of!(Header, lds), offset_of!(Header, lds_size)]
        } else {
            [offset_of!(Header, scratch), offset_of!(Header, scratch_size)]
        };
        let is_invariant = reach == Reach::Lds || !self.memory.moves_scratch;
        let [start, mut size] =
            fields.map(|field| self.stored(Location::Frame(field as u32), Class::General, &[], is_invariant));
        if shift != 0 {
            let dwords = self.general_with(ScalarOp::ShiftRight, true, size, (shift + 2).into());
            size = self.general_with(ScalarOp::ShiftLeft, true, dwords, 2);
        }
        let (count, zero) =
            (self.general_with(ScalarOp::Sub, true, size, (bytes - 1).into()), self.immediate(0));
        [start, self.choose(Condition::Greater, true, [count, zero, count, zero])]
    }

    fn scattered(&mut self, access: &Access, reach: Reach) -> Scattered {
        let (own, lanes, mask) =
            (self.own_word(access)[0], self.function.lanes as u32, access.address().mask);
        let words = self.for_chunks(|this, chunk| this.vector(own, chunk));
        let [pointer, address, lowest, count] = match reach {
            Reach::Lds | Reach::Private => {
                let [start, count] =
                    self.bounds(reach, access.bytes, if reach == Reach::Lds { 0 } else { lanes.ilog2() });
                [start, self.immediate(0), self.immediate(access.offset.wrapping_neg() as u32 as u64), count]
            }
            Reach::Region | Reach::ScratchImage => self.span_of_region(access, reach, &words),
        };
        let [lowest, count] = [lowest, count]
            .map(|word| self.general(ScalarOp::Move, false, &[word]))
            .map(|word| self.spread(word));
        // The bits of an offset that an atomic must not have, or that put a lane's bytes in two dwords of its scratch.
        let misaligned = match (&access.update, reach) {
            (Some(_), _) => access.bytes - 1,
            (None, Reach::Private) => access.bytes.min(4) - 1,
            _ => 0,
        };
        if access.update.is_some() && reach == Reach::Region {
            let low_bits = self.general_with(ScalarOp::And, false, pointer, misaligned.into());
            let low_bits = self.unless_idle(access, low_bits, 0);
            self.guard_with(Condition::NotEqual, false, low_bits, 0);
        }
        let (offsets, guards) = self
            .for_chunks(|this, chunk| {
                let (mut offset, active) =
                    (this.apply(V::Sub, &[words[chunk], lowest]), this.vector(mask, chunk));
                let mut fails = this.compare_within(Comparison::AtMostUnsigned, count, offset, active);
                if misaligned != 0 {
                    let (low_bits, zero) = (this.apply_to(V::And, offset, misaligned), this.splat(0));
                    let is_misaligned = this.compare_within(Comparison::NotEqual, low_bits, zero, active);
                    fails = this.mask_logic(IntegerOp::Or, fails, is_misaligned);
                }
                if reach == Reach::Private {
                    let (dword, within, own) = (
                        this.apply_to(V::And, offset, !3),
                        this.apply_to(V::And, offset, 3),
                        this.table(chunk, |lane| 4 * lane as u32),
                    );
                    let row = this.apply_with(V::ShiftLeftBy, lanes.ilog2() as u8, &[dword]);
                    let place = this.apply(V::Or, &[row, own]);
                    offset = if access.bytes < 4 { this.apply(V::Or, &[place, within]) } else { place };
                }
                (offset, this.guard(Test::Any, &[fails]))
            })
            .into_iter()
            .unzip();
        let word_stride = if reach == Reach::Private { 4 * lanes as i32 } else { 4 };
        let scattered = Scattered { reach, pointer, offsets, guards, word_stride };
        self.note_scattered(access, &scattered, address);
        scattered
    }

    /// Finds the lowest value of the lanes' own word that lands in the first active lane's region. Returns
    /// its host pointer, its address for the journal, the value itself, and how many more values land in the
    /// region, up to 2^31.
    fn span_of_region(&mut self, access: &Access, reach: Reach, words: &[Id]) -> [Id; 4] {
        let shared = self.shared_part(access);
        let shared = self.general_with(ScalarOp::Add, true, shared, i64::from(access.offset) as u64);
        let [start, limit, host] = if reach == Reach::Region {
            let leader = self.leader(access, words);
            let address = self.general(ScalarOp::Add, true, &[shared, leader]);
            let (checked, extent) = self.pointer(access, reach, address, 0..access.bytes as i32);
            let window = frame::window(self.out.extents[extent].window);
            let fields = [offset_of!(Window, start), offset_of!(Window, limit), offset_of!(Window, host)];
            fields.map(|field| {
                self.out.graph.pure(Task::LoadFrame(window + field as u32), Class::General, &[checked])
            })
        } else {
            let [host, limit] = self.bounds(reach, access.bytes, 0);
            [self.immediate(SCRATCH_ADDRESS), limit, host]
        };
        let (zero, all, most) = (self.immediate(0), self.immediate(1 << 32), self.immediate(1 << 31));
        let clamp = |this: &mut Self, value, top| {
            let above = this.choose(Condition::Greater, true, [value, zero, value, zero]);
            this.choose(Condition::Less, true, [above, top, above, top])
        };
        let begin = self.general(ScalarOp::Sub, true, &[start, shared]);
        let end = self.general(ScalarOp::Add, true, &[begin, limit]);
        let (lowest, end) = (clamp(self, begin, all), clamp(self, end, all));
        let (count, skipped) = (
            self.general(ScalarOp::Sub, true, &[end, lowest]),
            self.general(ScalarOp::Sub, true, &[lowest, begin]),
        );
        let address = if reach == Reach::Region {
            self.general(ScalarOp::Add, true, &[start, skipped])
        } else {
            skipped
        };
        [self.general(ScalarOp::Add, true, &[host, skipped]), address, lowest, clamp(self, count, most)]
    }
}
