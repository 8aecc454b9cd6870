//! Integer operations of any width. Work on words that nothing reads is removed later.

use super::{Bits, Walk};
use crate::definition::Primitive::{self, *};
use crate::{Helper, IntegerOp, Kind, Op, Value};

impl Walk<'_> {
    /// Lowers an integer operation. The result may have garbage above the bits of its type. An operation with
    /// one argument gets it as both `a` and `b`.
    pub(super) fn integer(&self, op: Primitive, a: &Bits, b: &Bits) -> Vec<Value> {
        let (ir, count) = (self.ir, a.words.len());
        let each = |op| Vec::from_iter(a.words.iter().zip(&b.words).map(|(&a, &b)| ir.integer(op, a, b)));
        let zero = || Bits::constant(ir, a.ty, 0);
        match op {
            And => each(IntegerOp::And),
            Or => each(IntegerOp::Or),
            Xor => each(IntegerOp::Xor),
            Not if a.ty.is_bool() => vec![ir.not(a.words[0])],
            Eq if a.ty.is_bool() => vec![ir.not(ir.xor(a.words[0], b.words[0]))],
            Not => a.words.iter().map(|&word| ir.xor(word, u32::MAX)).collect(),
            Add => self.add(&a.words, &b.words),
            Sub => self.subtract(&a.words, &b.words),
            Neg => self.subtract(&zero().words, &a.words),
            Mul => self.multiply(&a.words, &b.words),
            Div | Rem => {
                let (helper, arguments) = (
                    Helper::Divide { is_signed: a.ty.is_signed() },
                    [a, b].map(|bits| bits.extended(ir, count)),
                );
                let constants = arguments.each_ref().map(|words| self.constant(words));
                match constants {
                    [Some(x), Some(y @ 1..)] if !a.ty.is_signed() => {
                        Bits::constant(ir, a.ty, if op == Div { x / y } else { x % y }).words
                    }
                    _ => ir
                        .call(helper, self.setting.lanes, &arguments.concat(), &vec![Kind::Word; 2 * count])
                        .split_off(if op == Div { 0 } else { count }),
                }
            }
            Min | Max if count == 1 => {
                let op = match (op, a.ty.is_signed()) {
                    (Min, false) => IntegerOp::MinUnsigned,
                    (Min, true) => IntegerOp::MinSigned,
                    (_, false) => IntegerOp::MaxUnsigned,
                    (_, true) => IntegerOp::MaxSigned,
                };
                vec![ir.integer(op, a.extended(ir, 1)[0], b.extended(ir, 1)[0])]
            }
            Min => a.select(ir, self.less(a, b), b).words,
            Max => b.select(ir, self.less(a, b), a).words,
            Abs => {
                Bits::new(ir, a.ty, self.subtract(&zero().words, &a.words))
                    .select(ir, self.less(a, &zero()), a)
                    .words
            }
            Shl => ir.shift_words_left(&a.words, b.words[0], count),
            Shr => self.shift_right(a, b.words[0]),
            CountOnes => vec![a.words.iter().fold(ir.word(0), |sum, &word| ir.add(sum, ir.count_ones(word)))],
            LeadingZeros => {
                let zeros = self.zeros(a.words.iter().copied(), |word| ir.leading_zeros(word));
                vec![ir.sub(zeros, 32 * count as u32 - a.ty.bits())]
            }
            TrailingZeros => vec![ir.min_unsigned(
                self.zeros(a.words.iter().copied().rev(), |word| ir.trailing_zeros(word)),
                a.ty.bits(),
            )],
            ReverseBits => {
                let reversed = Vec::from_iter(a.words.iter().rev().map(|&word| self.reverse(word)));
                ir.shift_words_right(&reversed, ir.word(32 * count as u32 - a.ty.bits()), count)
            }
            Eq => vec![
                a.words
                    .iter()
                    .zip(&b.words)
                    .fold(ir.truth(true), |all, (&a, &b)| ir.and(all, ir.equal(a, b))),
            ],
            Lt => vec![self.less(a, b)],
            Le => vec![ir.not(self.less(b, a))],
            TwoOverPi => ir.call(Helper::TwoOverPi, self.setting.lanes, &a.words, &[Kind::Word; 2]),
            _ => unreachable!("the type check of definitions admits no integer {op:?}"),
        }
    }

    fn constant(&self, words: &[Value]) -> Option<u128> {
        words
            .iter()
            .rev()
            .try_fold(0, |all, &word| Some(all << 32 | u128::from(self.ir.constant_word(word)?)))
    }

    pub(super) fn add(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let (ir, mut carry) = (self.ir, self.ir.truth(false));
        let word = |(position, (&x, &y)): (usize, (&Value, &Value))| {
            let partial = ir.add(x, y);
            let sum = ir.add(partial, ir.bit_to_word(carry));
            if position + 1 < a.len() {
                let cannot_carry = ir.possible(x).checked_add(ir.possible(y)).is_some();
                carry = ir.or(
                    if cannot_carry { ir.truth(false) } else { ir.below(partial, x) },
                    ir.below(sum, partial),
                );
            }
            sum
        };
        a.iter().zip(b).enumerate().map(word).collect()
    }

    fn subtract(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let (ir, mut borrow) = (self.ir, self.ir.truth(false));
        let word = |(position, (&x, &y)): (usize, (&Value, &Value))| {
            let (partial, borrowed) = (ir.sub(x, y), ir.bit_to_word(borrow));
            if position + 1 < a.len() {
                borrow = ir.or(ir.below(x, y), ir.below(partial, borrowed));
            }
            ir.sub(partial, borrowed)
        };
        a.iter().zip(b).enumerate().map(word).collect()
    }

    fn multiply(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let ir = self.ir;
        let is_signed_word = |words: &[Value]| words[1] == ir.sar(words[0], 31);
        let is_negative =
            |words: &[Value]| matches!(ir.parts(words[1]).0, Op::Integer(_) | Op::Constant(1..));
        if a.len() == 2 && (is_negative(a) || is_negative(b)) && is_signed_word(a) && is_signed_word(b) {
            return vec![ir.mul(a[0], b[0]), ir.integer(IntegerOp::MulHighSigned, a[0], b[0])];
        }
        let mut sum = vec![ir.word(0); a.len()];
        for (row, &x) in a.iter().enumerate() {
            for (op, shift) in [(IntegerOp::Mul, row), (IntegerOp::MulHighUnsigned, row + 1)] {
                let term = |word: usize| {
                    word.checked_sub(shift).map_or_else(|| ir.word(0), |word| ir.integer(op, x, b[word]))
                };
                sum = self.add(&sum, &Vec::from_iter((0..a.len()).map(term)));
            }
        }
        sum
    }

    fn less(&self, a: &Bits, b: &Bits) -> Value {
        let (ir, count) = (self.ir, a.words.len());
        let pairs = a.extended(ir, count).into_iter().zip(b.extended(ir, count)).enumerate();
        pairs.fold(ir.truth(false), |lower, (word, (x, y))| {
            let here = if a.ty.is_signed() && word + 1 == count { ir.less(x, y) } else { ir.below(x, y) };
            if word == 0 { here } else { ir.or(here, ir.and(ir.equal(x, y), lower)) }
        })
    }

    fn shift_right(&self, a: &Bits, amount: Value) -> Vec<Value> {
        let (ir, count) = (self.ir, a.words.len());
        let words = a.extended(ir, count);
        if !a.ty.is_signed() {
            return ir.shift_words_right(&words, amount, count);
        }
        let top = ir.sar(words[count - 1], amount);
        let mut lower = match ir.constant_word(amount) {
            _ if count == 1 => Vec::new(),
            Some(amount) => ir.shift_words_right(
                &a.extended(ir, 2 * count),
                ir.word(amount.min(32 * count as u32)),
                count - 1,
            ),
            None => {
                let sign = ir.sar(words[count - 1], 31);
                let flipped =
                    |words: Vec<Value>| Vec::from_iter(words.into_iter().map(|word| ir.xor(word, sign)));
                flipped(ir.shift_words_right(&flipped(words), amount, count - 1))
            }
        };
        lower.push(top);
        lower
    }

    /// Counts zeros from the last of `words` on.
    fn zeros(&self, mut words: impl Iterator<Item = Value>, of_word: impl Fn(Value) -> Value) -> Value {
        let ir = self.ir;
        let first = words.next().map_or_else(|| ir.word(0), &of_word);
        words.fold(first, |rest, word| ir.select(ir.equal(word, 0), ir.add(rest, 32), of_word(word)))
    }

    fn reverse(&self, word: Value) -> Value {
        let ir = self.ir;
        let steps = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)];
        steps.into_iter().fold(word, |word, (by, mask): (u32, u32)| {
            ir.or(ir.shl(ir.and(word, mask), by), ir.and(ir.shr(word, by), mask))
        })
    }
}
