//! A *taint* is a compact upper bound on the undefined bits of a value. This module says how each operation
//! of the IR propagates it.

use std::ops::BitOr;

use isakit_emu_ir::{FloatOp, Function, IntegerOp, Kind, Node, Op, Register, evaluate};

use crate::launch::Dispatch;
use crate::observe::Use;
use crate::wave::{MAX_ROWS, scalar};

const HALVES: [u32; 2] = [0xffff, 0xffff_0000];

/// A bit of a lane may be undefined if it is set in `bits` and the lane is set in `lanes`. There is one lane
/// mask for the low 16 bits and one for the high 16. A uniform value has all lanes or none, and a mask value
/// uses only bit 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Taint {
    lanes: [u64; 2],
    bits: u32,
}

impl Taint {
    pub const NONE: Self = Self { lanes: [0; 2], bits: 0 };

    #[inline(always)]
    pub fn new(lanes: u64, bits: u32) -> Self {
        Self { lanes: [lanes; 2], bits }.in_bits(bits)
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.bits == 0
    }

    #[inline(always)]
    pub fn lanes(self) -> u64 {
        self.lanes[0] | self.lanes[1]
    }

    #[inline(always)]
    pub fn in_lanes(self, mask: u64) -> Self {
        let lanes = self.lanes.map(|lanes| lanes & mask);
        let kept = |half: usize| if lanes[half] == 0 { 0 } else { HALVES[half] };
        Self { lanes, bits: self.bits & (kept(0) | kept(1)) }
    }

    #[inline(always)]
    pub fn in_bits(self, mask: u32) -> Self {
        let bits = self.bits & mask;
        let kept = |half: usize| if bits & HALVES[half] == 0 { 0 } else { self.lanes[half] };
        Self { lanes: [kept(0), kept(1)], bits }.in_lanes(u64::MAX)
    }

    fn map_bits(self, map: impl Fn(u32) -> u32) -> Self {
        let moved = |half: usize| Self::new(self.lanes[half], map(self.bits & HALVES[half]));
        moved(0) | moved(1)
    }

    fn map_lanes(self, map: impl Fn(u64) -> u64) -> Self {
        Self { lanes: self.lanes.map(map), ..self }.in_lanes(u64::MAX)
    }

    /// The same lanes, with all 32 bits undefined.
    pub fn smeared(self) -> Self {
        Self::new(self.lanes(), u32::MAX)
    }

    /// The taint of a node's result, given the taints of its arguments. `known` has the values of the
    /// arguments that depend only on EXEC. A mask among them has a bit for each lane.
    pub fn of(function: &Function, node: &Node, [a, b, c]: [Self; 3], known: [Option<u64>; 3]) -> Self {
        let all_lanes = u64::MAX >> (64 - function.lanes);
        let within = |taint: Self, mask: Option<u64>| match (mask, node.kind) {
            (Some(mask), Kind::Bit) => taint.in_lanes(mask),
            (Some(mask), Kind::Word) => taint.in_bits(mask as u32),
            _ => taint,
        };
        let inverse = |mask: Option<u64>| mask.map(|mask| !mask);
        let result = match (node.op, known) {
            (Op::Integer(IntegerOp::And), [x, y, _]) => within(a, y) | within(b, x),
            (Op::Integer(IntegerOp::Or), [x, y, _]) => within(a, inverse(y)) | within(b, inverse(x)),
            (Op::Integer(IntegerOp::Xor), _) => a | b,
            (Op::Integer(IntegerOp::Add | IntegerOp::Sub | IntegerOp::Mul), _) => {
                (a | b).map_bits(|bits| bits | bits.wrapping_neg())
            }
            (
                Op::Integer(
                    op @ (IntegerOp::ShiftLeft | IntegerOp::ShiftRight | IntegerOp::ShiftRightSigned),
                ),
                [_, Some(count), _],
            ) => a.map_bits(|bits| evaluate::integer(op, bits, count as u32)),
            (Op::Select, [Some(mask), ..]) => b.in_lanes(mask) | c.in_lanes(!mask),
            (Op::Select, _) => a.smeared() | b | c,
            (Op::Float(FloatOp::FromHalf, ..), _) => a.in_bits(HALVES[0]).smeared(),
            (Op::Mask, _) => Self::new((u64::from(a.bits) | u64::from(b.bits) << 32) & all_lanes, 1),
            (Op::Ballot(half), _) => Self::new(all_lanes, (a.lanes() >> (32 * half)) as u32),
            (Op::Shuffle, [_, source, _]) => {
                let has = |lanes: u64, source: u64| lanes >> (source % function.lanes as u64) & 1;
                b.smeared()
                    | a.map_lanes(|lanes| match (source, function[node.arguments()[1]].op) {
                        (Some(source), _) => all_lanes * has(lanes, source),
                        (_, Op::Table(index)) => {
                            let sources = &function.tables[index as usize][..function.lanes];
                            (0..).zip(sources).map(|(lane, &source)| has(lanes, source.into()) << lane).sum()
                        }
                        _ => all_lanes * u64::from(lanes != 0),
                    })
            }
            _ => (a | b | c).smeared(),
        };
        result.in_bits(if node.kind == Kind::Bit { 1 } else { node.possible })
    }
}

impl BitOr for Taint {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self { lanes: [0, 1].map(|half| self.lanes[half] | other.lanes[half]), bits: self.bits | other.bits }
    }
}

/// The [cell](Use::cell) of a register that may hold undefined bits. EXEC, MODE and the hardware registers
/// never do.
pub(super) fn cell_of(register: Register) -> Option<usize> {
    match register {
        Register::Scalar(place) if place & !1 == scalar::EXEC || place > scalar::SCC => None,
        Register::Scalar(place) => Some(Use::new(place.into(), false).cell()),
        Register::Vector(row) => Some(Use::new(row, true).cell()),
    }
}

const WORDS: usize = (Use::SCALAR_CELLS + MAX_ROWS).div_ceil(64);

/// The taints of a wave's registers, by cell.
#[derive(Clone)]
pub(super) struct Registers {
    /// A bit for each register that has any undefined bits.
    tainted: [u64; WORDS],
    /// A bit for each register whose taint is in `written`. Any other tainted register is wholly undefined.
    partial: [u64; WORDS],
    written: Vec<Taint>,
    all_lanes: u64,
}

impl Registers {
    pub fn at_start(dispatch: &Dispatch) -> Self {
        let (initial, target) = (&dispatch.initial, &dispatch.program.target);
        let written = vec![Taint::NONE; Use::SCALAR_CELLS + usize::from(target.layout.rows())];
        let (mut tainted, all_lanes) = ([0; WORDS], u64::MAX >> (64 - target.lanes()));
        let is_undefined = |register: &Use| match register.is_vector {
            true => register.index >= initial.defined_vectors,
            false => initial.defined_scalars.unbounded_shr(register.index.into()) & 1 == 0,
        };
        for cell in Use::all(target.layout).filter(is_undefined).map(Use::cell) {
            tainted[cell / 64] |= 1 << (cell % 64);
        }
        Self { tainted, partial: [0; WORDS], written, all_lanes }
    }

    pub fn reset(&mut self, initial: &Self) {
        (self.tainted, self.partial) = (initial.tainted, initial.partial);
    }

    /// The tainted registers among `cells`, which is a mask of the 64 cells from `64 * word` on.
    #[inline(always)]
    pub fn among(&self, word: usize, cells: u64) -> u64 {
        self.tainted[word] & cells
    }

    #[inline(always)]
    pub fn clear(&mut self, word: usize, cells: u64) {
        self.tainted[word] &= !cells;
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> Taint {
        match [self.tainted[cell / 64], self.partial[cell / 64]].map(|word| word >> (cell % 64) & 1) {
            [0, _] => Taint::NONE,
            [_, 0] => Taint::new(self.all_lanes, u32::MAX),
            _ => self.written[cell],
        }
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, taint: Taint) {
        let (word, bit) = (cell / 64, 1 << (cell % 64));
        self.tainted[word] = self.tainted[word] & !bit | if taint.is_none() { 0 } else { bit };
        self.partial[word] |= bit;
        self.written[cell] = taint;
    }
}
