//! Masks: comparisons, logic, and moves to and from general registers.

use isakit_emu_ir::{Comparison, FloatOp, IntegerOp, Op, Precision, Value};

use super::Selector;
use crate::graph::{Class, Id, Location};
use crate::x86::assembler::ScalarOp;
use crate::x86::table::V;
use crate::x86::{Simd, Task};

impl Selector<'_> {
    pub(super) fn all_lanes(&self) -> u32 {
        u32::MAX >> (32 - self.size)
    }

    pub(super) fn constant_mask(&mut self, lanes: u32) -> Id {
        let lanes = lanes & self.all_lanes();
        let id = match self.has_masks {
            true => {
                let offset = self.pooled(vec![lanes]);
                self.out.graph.pure(Task::Stored(Location::Pool(offset)), Class::Mask, &[])
            }
            false => self.table(0, |lane| (lanes >> lane & 1).wrapping_neg()),
        };
        self.known_masks.insert(id, lanes);
        id
    }

    /// Whether a mask is known to have all lanes, or none.
    pub(super) fn is_constantly(&self, mask: Id, holds: bool) -> bool {
        self.known_masks.get(&mask) == Some(&if holds { self.all_lanes() } else { 0 })
    }

    pub(super) fn blend(&mut self, mask: Id, then: Id, otherwise: Id) -> Id {
        match self.known_masks.get(&mask).copied() {
            Some(0) => otherwise,
            Some(lanes) if lanes == self.all_lanes() => then,
            _ if self.has_masks => {
                self.simd(Simd { is_masked: true, ..self.plain(V::BlendByMask) }, &[otherwise, then, mask])
            }
            Some(lanes) => self.apply_with(V::BlendConstant, lanes as u8, &[otherwise, then]),
            None if otherwise == self.splat(0) => self.apply(V::And, &[mask, then]),
            None if then == self.splat(0) => self.apply(V::AndNot, &[mask, otherwise]),
            None => self.apply(V::BlendByVector, &[otherwise, then, mask]),
        }
    }

    pub(super) fn mask_logic(&mut self, op: IntegerOp, a: Id, b: Id) -> Id {
        let [with_masks, with_vectors] = match op {
            _ if self.known_masks.contains_key(&a) && !self.known_masks.contains_key(&b) => {
                return self.mask_logic(op, b, a);
            }
            IntegerOp::And if self.is_constantly(b, true) || a == b => return a,
            IntegerOp::Or | IntegerOp::Xor if self.is_constantly(b, false) => return a,
            IntegerOp::And if self.is_constantly(b, false) => return b,
            IntegerOp::Xor if self.has_masks && self.is_constantly(b, true) => {
                return self.apply(V::MaskNot, &[a]);
            }
            IntegerOp::And => [V::MaskAnd, V::And],
            IntegerOp::Or => [V::MaskOr, V::Or],
            _ => [V::MaskXor, V::Xor],
        };
        self.apply(if self.has_masks { with_masks } else { with_vectors }, &[a, b])
    }

    /// The lanes of `lanes` that are not in `mask`.
    pub(super) fn mask_without(&mut self, lanes: Id, mask: Id) -> Id {
        match self.is_constantly(lanes, true) {
            true => self.mask_logic(IntegerOp::Xor, mask, lanes),
            false => self.apply(if self.has_masks { V::MaskAndNot } else { V::AndNot }, &[mask, lanes]),
        }
    }

    /// A comparison that gives a mask, in the lanes of `within`.
    pub(super) fn test_within(&mut self, simd: Simd, [a, b]: [Id; 2], within: Id) -> Id {
        if self.has_masks && !self.known_masks.contains_key(&within) {
            return self.simd(Simd { is_masked: true, ..simd }, &[a, b, within]);
        }
        let holds = self.simd(simd, &[a, b]);
        self.mask_logic(IntegerOp::And, holds, within)
    }

    /// The lanes of `within` in which `comparison` holds for two words.
    pub(super) fn compare_within(&mut self, comparison: Comparison, a: Id, b: Id, within: Id) -> Id {
        use Comparison::*;
        if self.has_masks {
            let (op, immediate) = match comparison {
                Equal => (V::CompareSigned, 0),
                NotEqual => (V::CompareSigned, 4),
                LessSigned => (V::CompareSigned, 1),
                AtMostSigned => (V::CompareSigned, 2),
                LessUnsigned => (V::CompareUnsigned, 1),
                AtMostUnsigned => (V::CompareUnsigned, 2),
            };
            return self.test_within(Simd { immediate, ..self.plain(op) }, [a, b], within);
        }
        match comparison {
            Equal => self.test_within(self.plain(V::Equal), [a, b], within),
            LessSigned => self.test_within(self.plain(V::Greater), [b, a], within),
            AtMostUnsigned => {
                let least = self.apply(V::MinUnsigned, &[a, b]);
                self.test_within(self.plain(V::Equal), [least, a], within)
            }
            NotEqual | AtMostSigned | LessUnsigned => {
                let all = self.constant_mask(u32::MAX);
                let opposite = self.compare_within(comparison.opposite(), b, a, all);
                self.mask_without(within, opposite)
            }
        }
    }

    /// The lanes of `within` in which a bit of the IR holds. A comparison takes the mask in at no cost.
    pub(super) fn bit_within(&mut self, bit: Value, chunk: usize, within: Id) -> Id {
        let (function, node) = (self.function, self.function[bit]);
        match (node.op, node.arguments()) {
            _ if node.is_uniform => {}
            (Op::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)), &[a, b])
                if self.has_masks
                    && function.constant(b) == Some(0)
                    && function[a].op == Op::Integer(IntegerOp::And) =>
            {
                let words = [0, 1].map(|position| self.vector(function[a].arguments()[position], chunk));
                return self.test_within(
                    self.plain(if comparison == Comparison::Equal { V::LacksBits } else { V::HasBits }),
                    words,
                    within,
                );
            }
            (Op::Compare(comparison), &[a, b]) => {
                let [a, b] = [a, b].map(|word| self.vector(word, chunk));
                return self.compare_within(comparison, a, b, within);
            }
            (Op::Float(FloatOp::Compare(relations), Precision::Single, _), &[a, b]) => {
                let floats = [a, b].map(|float| self.vector(self.as_input(float), chunk));
                return self.test_within(self.float_comparison(relations, Precision::Single), floats, within);
            }
            _ => {}
        }
        let mask = self.vector(bit, chunk);
        self.mask_logic(IntegerOp::And, mask, within)
    }

    pub(super) fn mask_operation(&mut self, bit: Value, chunk: usize) -> Id {
        let (function, node) = (self.function, self.function[bit]);
        let is_comparison = |value: Value| matches!(function[value].op, Op::Compare(_) | Op::Float(..));
        match (node.op, node.arguments()) {
            (Op::Mask, words) => self.mask_from_word(words[chunk * self.size / 32], chunk * self.size % 32),
            (Op::Integer(IntegerOp::And), &[a, b]) => {
                let (within, tested) = if is_comparison(b) { (a, b) } else { (b, a) };
                let within = self.vector(within, chunk);
                self.bit_within(tested, chunk, within)
            }
            (Op::Integer(op), &[a, b]) => {
                let [a, b] = [a, b].map(|mask| self.vector(mask, chunk));
                self.mask_logic(op, a, b)
            }
            _ => {
                let all = self.constant_mask(u32::MAX);
                self.bit_within(bit, chunk, all)
            }
        }
    }

    /// A chunk's mask from the bits of a uniform word, from `first` up.
    fn mask_from_word(&mut self, word: Value, first: usize) -> Id {
        if let Some(bits) = self.function.constant(word) {
            return self.constant_mask((bits >> first) as u32);
        }
        let bits = self.scalar(word);
        self.mask_from_bits(bits, first)
    }

    pub(super) fn mask_from_bits(&mut self, bits: Id, first: usize) -> Id {
        if self.has_masks {
            let bits = if first == 0 {
                bits
            } else {
                self.general_with(ScalarOp::ShiftRight, false, bits, first as u64)
            };
            return self.apply(V::MaskFromGeneral, &[bits]);
        }
        let (everywhere, own) = (self.spread(bits), self.table(0, |lane| 1 << (first + lane)));
        let found = self.apply(V::And, &[everywhere, own]);
        self.apply(V::Equal, &[found, own])
    }

    /// The bits of a mask in one half of the wave.
    pub(super) fn ballot(&mut self, mask: Value, half: usize) -> Id {
        let (node, count) = (self.function[mask], 32 / self.size);
        match node.op {
            Op::Mask => return self.scalar(node.arguments()[half]),
            Op::Constant(holds) => return self.immediate((holds as u32).wrapping_neg().into()),
            _ => {}
        }
        let outer = self.out.graph.chunk.take();
        let chunks = Vec::from_iter((half * count..).take(count).map(|chunk| self.vector(mask, chunk)));
        let bits = if self.has_masks {
            let both = self.apply(V::JoinMasks, &[chunks[1], chunks[0]]);
            self.apply(V::MaskToGeneral, &[both])
        } else {
            let bytes = Vec::from_iter(chunks.into_iter().rev().map(|chunk| self.apply(V::Signs, &[chunk])));
            bytes[1..].iter().fold(bytes[0], |upper, &byte| {
                let upper = self.general_with(ScalarOp::ShiftLeft, false, upper, 8);
                self.general(ScalarOp::Or, false, &[upper, byte])
            })
        };
        self.out.graph.chunk = outer;
        bits
    }

    /// The bits of a mask in the whole wave.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Id {
        if let Some(holds) = self.function.constant(mask) {
            return self.immediate(holds.wrapping_neg() >> (64 - self.function.lanes));
        }
        let low = self.ballot(mask, 0);
        if self.function.lanes == 32 {
            return low;
        }
        let high = self.ballot(mask, 1);
        self.join_words(low, high)
    }

    pub(super) fn join_words(&mut self, low: Id, high: Id) -> Id {
        let high = self.general_with(ScalarOp::ShiftLeft, true, high, 32);
        self.general(ScalarOp::Or, true, &[high, low])
    }
}
