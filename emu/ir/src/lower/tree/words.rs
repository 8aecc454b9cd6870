//! Values of any width, as lists of words.

use crate::Value;
use crate::build::Builder;
use crate::definition::Type;

/// A shift amount that moves every bit out of the widest value, but is small enough that arithmetic on it
/// cannot wrap.
const FAR: u32 = 1 << 12;

/// A value of a definition: its words, lowest first, with zeros above its bits. A `bool` is one bit instead.
#[derive(Debug, Clone)]
pub(in crate::lower) struct Bits {
    pub ty: Type,
    pub words: Vec<Value>,
}

impl Bits {
    /// Drops what `words` have beyond the type.
    pub fn new(ir: &Builder<'_>, ty: Type, mut words: Vec<Value>) -> Self {
        words.truncate(ty.words());
        if let (Some(top), spare @ 1.., false) =
            (words.last_mut(), ty.bits().wrapping_neg() % 32, ty.is_bool())
        {
            *top = ir.and(*top, u32::MAX >> spare);
        }
        Self { ty, words }
    }

    /// The same, but a `bool` is the lowest bit of a word.
    pub(super) fn from_raw(ir: &Builder<'_>, ty: Type, words: Vec<Value>) -> Self {
        Self::new(ir, ty, if ty.is_bool() { vec![ir.not_equal(ir.and(words[0], 1), 0)] } else { words })
    }

    pub(super) fn constant(ir: &Builder<'_>, ty: Type, bits: u128) -> Self {
        let word = |word: usize| ir.word(bits.unbounded_shr(32 * word as u32) as u32);
        Self {
            ty,
            words: if ty.is_bool() { vec![ir.truth(bits != 0)] } else { (0..ty.words()).map(word).collect() },
        }
    }

    /// Its words, with a `bool` converted to 0 or 1.
    pub(super) fn raw(&self, ir: &Builder<'_>) -> Vec<Value> {
        if self.ty.is_bool() { vec![ir.bit_to_word(self.words[0])] } else { self.words.clone() }
    }

    /// The same number in `count` whole words.
    pub(super) fn extended(&self, ir: &Builder<'_>, count: usize) -> Vec<Value> {
        let (mut words, top) = (self.raw(ir), self.words.len() - 1);
        if self.ty.is_signed() {
            words[top] = ir.extend_sign(words[top], self.ty.bits() - 32 * top as u32);
        }
        if count != words.len() {
            words.resize(count, if self.ty.is_signed() { ir.sar(words[top], 31) } else { ir.word(0) });
        }
        words
    }

    pub(super) fn select(&self, ir: &Builder<'_>, condition: Value, otherwise: &Self) -> Self {
        let words = self
            .words
            .iter()
            .zip(&otherwise.words)
            .map(|(&then, &otherwise)| ir.select(condition, then, otherwise));
        Self { ty: self.ty, words: words.collect() }
    }

    /// Its words, with `part` in place of the bits from `position` up.
    pub(super) fn insert(&self, ir: &Builder<'_>, position: Value, part: &Self) -> Vec<Value> {
        let ones = Self::constant(ir, part.ty, u128::MAX >> (128 - part.ty.bits()));
        let [field, placed] =
            [&ones, part].map(|bits| ir.shift_words_left(&bits.raw(ir), position, self.words.len()));
        let word = |word: usize| ir.or(ir.and(self.words[word], ir.xor(field[word], u32::MAX)), placed[word]);
        (0..self.words.len()).map(word).collect()
    }

    pub(super) fn pack(ir: &Builder<'_>, ty: Type, items: &[Self]) -> Vec<Value> {
        let mut words = vec![ir.word(0); ty.words()];
        for (position, item) in (0..).step_by(items[0].ty.bits() as usize).zip(items) {
            let placed = ir.shift_words_left(&item.words, ir.word(position), words.len());
            words.iter_mut().zip(placed).for_each(|(word, placed)| *word = ir.or(*word, placed));
        }
        words
    }
}

impl Builder<'_> {
    /// The lowest `count` words of `words >> amount`.
    pub(in crate::lower) fn shift_words_right(
        &self,
        words: &[Value],
        amount: Value,
        count: usize,
    ) -> Vec<Value> {
        self.shift_words(words, amount, count, true)
    }

    /// The lowest `count` words of `words << amount`.
    pub(in crate::lower) fn shift_words_left(
        &self,
        words: &[Value],
        amount: Value,
        count: usize,
    ) -> Vec<Value> {
        self.shift_words(words, amount, count, false)
    }

    fn shift_words(&self, words: &[Value], amount: Value, count: usize, is_right: bool) -> Vec<Value> {
        let amount = if words.len().max(count) > 1 { self.min_unsigned(amount, FAR) } else { amount };
        let (least, most) =
            self.constant_word(amount).map_or((0, self.possible(amount)), |amount| (amount, amount));
        let along = |word, by| if is_right { self.shr(word, by) } else { self.shl(word, by) };
        let against = |word, by| if is_right { self.shl(word, by) } else { self.shr(word, by) };
        let result = |to: usize| {
            let mut result = self.word(0);
            for (from, &word) in words.iter().enumerate() {
                let distance = if is_right { from.checked_sub(to) } else { to.checked_sub(from) };
                let Some(distance) = distance.map(|words| 32 * words as u32) else { continue };
                // A source word contributes to this word if the shift is within 32 bits of their distance. A
                // negative shift wraps to a large one, which gives 0.
                if most >= distance && least < distance + 32 {
                    result = self.or(result, along(word, self.sub(amount, distance)));
                }
                if least < distance && most.saturating_add(32) > distance {
                    result = self.or(result, against(word, self.sub(distance, amount)));
                }
            }
            result
        };
        (0..count).map(result).collect()
    }
}
