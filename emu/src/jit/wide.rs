//! 64-bit integer arithmetic on pairs of words. Whatever a narrower value does not need folds away.

use super::graph::Integer::{self, *};
use super::graph::{Graph, Stage, Word};

/// The low word and the high one.
pub(super) type Wide = [Word; 2];

impl Graph {
    pub fn wide_constant(&mut self, value: u64) -> Wide {
        [value as u32, (value >> 32) as u32].map(|word| self.constant(word))
    }

    /// A bitwise operation.
    pub fn wide_logic(&mut self, operation: Integer, a: Wide, b: Wide) -> Wide {
        [0, 1].map(|at| self.integer(operation, a[at], b[at]))
    }

    pub fn wide_select(&mut self, truth: Word, then: Wide, otherwise: Wide) -> Wide {
        [0, 1].map(|at| self.select(truth, then[at], otherwise[at]))
    }

    pub fn wide_add(&mut self, a: Wide, b: Wide) -> Wide {
        let [low, high] = [0, 1].map(|at| self.integer(Add, a[at], b[at]));
        // Either addend tells of a carry, and one that the lanes share does so more cheaply.
        let takes_b = a[0] == Word::ZERO || b[0] != Word::ZERO && self.stage(b[0]) == Stage::Before;
        let carry = self.integer(Less, low, if takes_b { b[0] } else { a[0] });
        self.carrying(Add, [low, high], carry)
    }

    pub fn wide_sub(&mut self, a: Wide, b: Wide) -> Wide {
        let difference = [0, 1].map(|at| self.integer(Sub, a[at], b[at]));
        let borrow = self.integer(Less, a[0], b[0]);
        self.carrying(Sub, difference, borrow)
    }

    fn carrying(&mut self, operation: Integer, [low, high]: Wide, truth: Word) -> Wide {
        let one = self.with(And, truth, 1);
        [low, self.integer(operation, high, one)]
    }

    pub fn wide_mul(&mut self, a: Wide, b: Wide) -> Wide {
        let mut high = self.integer(MulHigh, a[0], b[0]);
        for at in [0, 1] {
            let across = self.integer(Mul, a[at], b[1 - at]);
            high = self.integer(Add, high, across);
        }
        [self.integer(Mul, a[0], b[0]), high]
    }

    /// `32 - amount` and `amount - 32`. Unless the amount is 32, one of them is a long shift.
    fn complements(&mut self, amount: Word) -> [Word; 2] {
        let width = self.constant(32);
        [self.integer(Sub, width, amount), self.integer(Sub, amount, width)]
    }

    /// What the word into which `from` shifts holds, besides what `from` gives when the amount passes 32.
    fn funnel(&mut self, [way, back]: [Integer; 2], own: Word, from: Word, amount: Word) -> Word {
        let [short, _] = self.complements(amount);
        let (kept, entering) = (self.integer(way, own, amount), self.integer(back, from, short));
        self.integer(Or, kept, entering)
    }

    pub fn wide_shl(&mut self, [low, high]: Wide, amount: Word) -> Wide {
        let ([_, excess], near) = (self.complements(amount), self.funnel([Shl, Shr], high, low, amount));
        let far = self.integer(Shl, low, excess);
        [self.integer(Shl, low, amount), self.integer(Or, near, far)]
    }

    pub fn wide_shr(&mut self, [low, high]: Wide, amount: Word, is_signed: bool) -> Wide {
        let way = if is_signed { ShrSigned } else { Shr };
        let ([_, excess], near) = (self.complements(amount), self.funnel([Shr, Shl], low, high, amount));
        let far = self.integer(way, high, excess);
        let low = if is_signed {
            let is_near = self.with(Less, amount, 32);
            self.select(is_near, near, far)
        } else {
            self.integer(Or, near, far)
        };
        [low, self.integer(way, high, amount)]
    }

    pub fn wide_eq(&mut self, a: Wide, b: Wide) -> Word {
        let [low, high] = [0, 1].map(|at| self.integer(Eq, a[at], b[at]));
        self.integer(And, low, high)
    }

    pub fn wide_less(&mut self, a: Wide, b: Wide, is_signed: bool) -> Word {
        let (is_tie, by_low) = (self.integer(Eq, a[1], b[1]), self.integer(Less, a[0], b[0]));
        let by_high = self.integer(if is_signed { LessSigned } else { Less }, a[1], b[1]);
        self.select(is_tie, by_low, by_high)
    }

    pub fn count_ones(&mut self, mut word: Word) -> Word {
        for (width, mask) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)] {
            let upper = self.with(Shr, word, width);
            let [lower, upper] = [word, upper].map(|part| self.with(And, part, mask));
            word = self.integer(Add, lower, upper);
        }
        let sums = self.with(Mul, word, 0x0101_0101);
        self.with(Shr, sums, 24)
    }
}
