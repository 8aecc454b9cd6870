//! Bits and masks, and values that move between lanes.

use super::Builder;
use crate::IntegerOp::{And, Or, Xor};
use crate::{FloatOp, IntegerOp, Kind, Node, Op, Relations, Value};

/// How deep to search through operations when proving that one mask is a subset of another.
const MAX_DEPTH: u32 = 4;

impl Builder<'_> {
    pub fn not(&self, bit: Value) -> Value {
        self.logic(Xor, bit, self.truth(true))
    }

    /// `x`, if the bit is `!x`.
    pub(super) fn negated(&self, bit: Value) -> Option<Value> {
        let (op, [x, one, _]) = self.parts(bit);
        (op == Op::Integer(Xor) && self.constant(one) == Some(1)).then_some(x)
    }

    pub(super) fn logic(&self, op: IntegerOp, a: Value, b: Value) -> Value {
        if (self.constant(a).is_some(), a) > (self.constant(b).is_some(), b) {
            return self.logic(op, b, a);
        }
        match (op, self.constant(b), self.parts(a)) {
            (And, Some(1), _) | (Or | Xor, Some(0), _) => a,
            (And | Or, Some(_), _) => b,
            (Xor, Some(_), _) if let Some(inverse) = self.negated(a) => inverse,
            (Xor, Some(_), (Op::Compare(comparison), [x, y, _])) => self.compare(comparison.opposite(), y, x),
            (Xor, Some(_), (Op::Float(FloatOp::Compare(relations), precision, _), [x, y, _])) => {
                self.compare_floats(Relations(!relations.0 & 0xf), precision, x, y)
            }
            (Xor, ..) if a == b => self.truth(false),
            (And, ..) if self.implies(a, b) => a,
            (And, ..) if self.implies(b, a) => b,
            (Or, ..) if a == b => a,
            _ if let Some(merged) = self.merge_comparisons(op, a, b) => merged,
            _ => self.pure(Op::Integer(op), Kind::Bit, &[a, b], |_| ()),
        }
    }

    /// One comparison of floats that does the work of two.
    fn merge_comparisons(&self, op: IntegerOp, a: Value, b: Value) -> Option<Value> {
        let comparison = |bit| match self.parts(bit) {
            (Op::Float(FloatOp::Compare(relations), precision, _), [x, y, _]) => {
                Some((relations, precision, x, y))
            }
            _ => None,
        };
        let ((first, precision, x, y), (second, other_precision, z, w)) = (comparison(a)?, comparison(b)?);
        let merged = |second: Relations| {
            Relations(crate::evaluate::integer(op, first.0.into(), second.0.into()) as u8)
        };
        let asks_for_nans = matches!((op, first), (Or, Relations::UNORDERED) | (And, Relations::ORDERED));
        let (relations, y) = match () {
            _ if precision != other_precision => return None,
            _ if (x, y) == (z, w) => (merged(second), y),
            _ if (x, y) == (w, z) => (merged(second.swapped()), y),
            _ if x == y && z == w && first == second && asks_for_nans => (first, z),
            _ => return None,
        };
        Some(self.compare_floats(relations, precision, x, y))
    }

    /// Whether `a` is sure to be set only where `b` is. Both are bits, or both are words.
    pub fn implies(&self, a: Value, b: Value) -> bool {
        self.implies_within(a, b, MAX_DEPTH)
    }

    fn implies_within(&self, a: Value, b: Value, depth: u32) -> bool {
        let all = if self.node(b).kind == Kind::Bit { 1 } else { u32::MAX.into() };
        if a == b || self.constant(a) == Some(0) || self.constant(b) == Some(all) {
            return true;
        }
        let implies = |a, b| depth > 0 && self.implies_within(a, b, depth - 1);
        match (self.parts(a), self.parts(b)) {
            ((Op::Integer(And), [x, y, _]), _) if implies(x, b) || implies(y, b) => true,
            (_, (Op::Integer(Or), [x, y, _])) if implies(a, x) || implies(a, y) => true,
            ((Op::Mask, [low, high, _]), (Op::Mask, [other_low, other_high, _])) => {
                implies(low, other_low) && implies(high, other_high)
            }
            ((Op::Mask, words), _) => (0..self.lanes / 32)
                .all(|half| depth > 0 && self.word_implies(words[half], half, b, depth - 1)),
            _ => false,
        }
    }

    /// Whether the bits of a word are sure to be a subset of the ballot of `mask` in one half of the wave.
    fn word_implies(&self, word: Value, half: usize, mask: Value, depth: u32) -> bool {
        match self.parts(word) {
            (Op::Ballot(own), [bit, ..]) => usize::from(own) == half && self.implies_within(bit, mask, depth),
            (Op::Integer(And), [x, y, _]) => {
                depth > 0 && [x, y].iter().any(|&word| self.word_implies(word, half, mask, depth - 1))
            }
            _ => false,
        }
    }

    pub fn constant_mask(&self, bits: u64) -> Value {
        self.mask(self.word(bits as u32), self.word((bits >> 32) as u32))
    }

    /// A mask from two uniform words. A wave of 32 lanes ignores the second.
    pub fn mask(&self, low: Value, high: Value) -> Value {
        let is_narrow = self.lanes == 32;
        let is_repeated = is_narrow || low == high;
        match (self.parts(low), self.parts(high)) {
            ((Op::Constant(bits @ (0 | 0xffff_ffff)), _), _) if is_repeated => self.truth(bits != 0),
            ((Op::Ballot(0), [bit, ..]), (op, [same, ..]))
                if is_narrow || op == Op::Ballot(1) && bit == same =>
            {
                bit
            }
            ((Op::Select, [bit, then, otherwise]), _)
                if is_repeated
                    && [then, otherwise].map(|word| self.constant_word(word))
                        == [Some(u32::MAX), Some(0)] =>
            {
                bit
            }
            _ => self.share(Node::new(
                Op::Mask,
                Kind::Bit,
                false,
                &[low, if is_narrow { self.word(0) } else { high }],
            )),
        }
    }

    /// The bits of a mask in one half of the wave.
    pub fn ballot(&self, bit: Value, half: u8) -> Value {
        match self.parts(bit) {
            _ if usize::from(half) >= self.lanes / 32 => self.word(0),
            _ if self.is_uniform(bit) => self.select(bit, u32::MAX, 0),
            (Op::Mask, words) => words[usize::from(half)],
            _ => self.share(Node::new(Op::Ballot(half), Kind::Word, true, &[bit])),
        }
    }

    /// Whether a mask is set in any lane.
    pub fn any(&self, bit: Value) -> Value {
        self.not_equal(self.or(self.ballot(bit, 0), self.ballot(bit, 1)), 0)
    }

    /// Whether a mask is set in all lanes.
    pub fn all(&self, bit: Value) -> Value {
        let last = (self.lanes / 32 - 1) as u8;
        self.equal(self.and(self.ballot(bit, 0), self.ballot(bit, last)), u32::MAX)
    }

    /// In how many lanes a mask is set.
    pub fn count_lanes(&self, bit: Value) -> Value {
        self.add(self.count_ones(self.ballot(bit, 0)), self.count_ones(self.ballot(bit, 1)))
    }

    /// The lowest lane of a mask, or 0 if it has none.
    pub fn first_lane(&self, bit: Value) -> Value {
        let [low, high] = [0, 1].map(|half| self.ballot(bit, half));
        let upper = self.and(self.add(self.trailing_zeros(high), 32), self.lanes as u32 - 1);
        self.select(self.equal(low, 0), upper, self.trailing_zeros(low))
    }

    /// The value that a word or a bit has in the lane `source`. With a uniform `source`, the result is
    /// uniform.
    pub fn shuffle(&self, value: Value, source: Value) -> Value {
        let node = self.node(value);
        if node.is_uniform {
            return value;
        }
        if node.kind == Kind::Bit {
            return self.not_equal(self.shuffle(self.bit_to_word(value), source), 0);
        }
        let source = self.and(source, self.lanes as u32 - 1);
        match (self.constant_lanes(value), self.constant_lanes(source), node.op) {
            (Some(values), Some(sources), _) => self.table(|lane| values[sources[lane] as usize]),
            _ if source == self.lane() => value,
            // This reads back a scalar that was written to one lane, which is how compilers spill scalars.
            (_, Some(sources), Op::Select)
                if let (Some(chosen), true) =
                    (self.constant_lanes(node.arguments[0]), self.is_uniform(source)) =>
            {
                self.shuffle(node.arguments[if chosen[sources[0] as usize] != 0 { 1 } else { 2 }], source)
            }
            _ => {
                let moved = Node::new(Op::Shuffle, Kind::Word, self.is_uniform(source), &[value, source]);
                self.share(Node { possible: node.possible, is_normal: node.is_normal, ..moved })
            }
        }
    }
}
