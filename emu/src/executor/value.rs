//! Moves the Rust values of a body in and out of registers.

use super::Slots;
use super::frame::Shape;
use crate::op::{Operands, Source, Words};
use crate::simd::{LANES, Lanes, Row, WideLanes, join_rows, split_rows};
use crate::wave::{Wave, join, scalar};

/// A parameter or a result of a body.
pub(crate) trait Value: Copy {
    const WORDS: Words;
    /// The values of 32 lanes, as an input and as an output.
    type Fetched;
    type Computed;
    const BLANK: Self::Computed;

    fn from_words(words: impl Fn(usize) -> u32) -> Self;
    fn to_words(self, put: impl FnMut(usize, u32));
    fn fetch(wave: &Wave, source: &Source) -> Self::Fetched;
    fn get(fetched: &Self::Fetched, lane: usize) -> Self;
    fn put(self, computed: &mut Self::Computed, lane: usize);
    fn store(computed: &Self::Computed, wave: &mut Wave, target: u16, exec: u32);
    /// The first two dwords of an input, and an output from them.
    fn to_rows(fetched: &Self::Fetched) -> [Row; 2];
    fn from_rows(rows: [Row; 2]) -> Self::Computed;
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn fetch_word(wave: &Wave, source: &Source, word: usize) -> Row {
    if source.is_uniform {
        Row::splat(source.word(wave, word))
    } else {
        wave.rows[usize::from(source.row) + word].chunks()
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn store_word(lanes: &Lanes, wave: &mut Wave, target: u16, word: usize, exec: u32) {
    wave.rows[usize::from(target) + word].blend::<true>(&Row::new(*lanes), exec);
}

impl Value for u32 {
    const WORDS: Words = 1;
    type Fetched = Row;
    type Computed = Lanes;
    const BLANK: Lanes = [0; LANES];

    #[inline]
    fn from_words(words: impl Fn(usize) -> u32) -> Self {
        words(0)
    }
    #[inline]
    fn to_words(self, mut put: impl FnMut(usize, u32)) {
        put(0, self);
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fetch(wave: &Wave, source: &Source) -> Row {
        fetch_word(wave, source, 0)
    }
    #[inline]
    fn get(fetched: &Row, lane: usize) -> Self {
        fetched.lanes()[lane]
    }
    #[inline]
    fn put(self, computed: &mut Lanes, lane: usize) {
        computed[lane] = self;
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store(computed: &Lanes, wave: &mut Wave, target: u16, exec: u32) {
        store_word(computed, wave, target, 0, exec);
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_rows(fetched: &Row) -> [Row; 2] {
        [fetched.chunks(), Row::splat(0)]
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_rows([low, _]: [Row; 2]) -> Lanes {
        *low.lanes()
    }
}

impl Value for u64 {
    const WORDS: Words = 2;
    type Fetched = [Row; 2];
    type Computed = [Lanes; 2];
    const BLANK: [Lanes; 2] = [[0; LANES]; 2];

    #[inline]
    fn from_words(words: impl Fn(usize) -> u32) -> Self {
        join(words(0), words(1))
    }
    #[inline]
    fn to_words(self, mut put: impl FnMut(usize, u32)) {
        put(0, self as u32);
        put(1, (self >> 32) as u32);
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fetch(wave: &Wave, source: &Source) -> [Row; 2] {
        [fetch_word(wave, source, 0), fetch_word(wave, source, 1)]
    }
    #[inline]
    fn get([low, high]: &[Row; 2], lane: usize) -> Self {
        join(low.lanes()[lane], high.lanes()[lane])
    }
    #[inline]
    fn put(self, [low, high]: &mut [Lanes; 2], lane: usize) {
        (low[lane], high[lane]) = (self as u32, (self >> 32) as u32);
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store([low, high]: &[Lanes; 2], wave: &mut Wave, target: u16, exec: u32) {
        store_word(low, wave, target, 0, exec);
        store_word(high, wave, target, 1, exec);
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_rows([low, high]: &[Row; 2]) -> [Row; 2] {
        [low.chunks(), high.chunks()]
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_rows([low, high]: [Row; 2]) -> [Lanes; 2] {
        [*low.lanes(), *high.lanes()]
    }
}

impl<const N: usize> Value for [u32; N] {
    const WORDS: Words = N as Words;
    type Fetched = [Row; N];
    type Computed = [Lanes; N];
    const BLANK: [Lanes; N] = [[0; LANES]; N];

    fn from_words(words: impl Fn(usize) -> u32) -> Self {
        std::array::from_fn(words)
    }
    fn to_words(self, mut put: impl FnMut(usize, u32)) {
        self.into_iter().enumerate().for_each(|(word, value)| put(word, value));
    }
    fn fetch(wave: &Wave, source: &Source) -> [Row; N] {
        std::array::from_fn(|word| fetch_word(wave, source, word))
    }
    fn get(fetched: &[Row; N], lane: usize) -> Self {
        std::array::from_fn(|word| fetched[word].lanes()[lane])
    }
    fn put(self, computed: &mut [Lanes; N], lane: usize) {
        self.to_words(|word, value| computed[word][lane] = value);
    }
    fn store(computed: &[Lanes; N], wave: &mut Wave, target: u16, exec: u32) {
        computed.iter().enumerate().for_each(|(word, lanes)| store_word(lanes, wave, target, word, exec));
    }
    fn to_rows(fetched: &[Row; N]) -> [Row; 2] {
        [fetched[0], fetched[1 % N]]
    }
    fn from_rows(rows: [Row; 2]) -> [Lanes; N] {
        std::array::from_fn(|word| *rows[word % 2].lanes())
    }
}

impl Value for bool {
    const WORDS: Words = 0;
    type Fetched = u32;
    type Computed = Lanes;
    const BLANK: Lanes = [0; LANES];

    #[inline]
    fn from_words(words: impl Fn(usize) -> u32) -> Self {
        words(0) != 0
    }
    #[inline]
    fn to_words(self, mut put: impl FnMut(usize, u32)) {
        put(0, self.into());
    }
    #[inline]
    fn fetch(wave: &Wave, source: &Source) -> u32 {
        source.word(wave, 0)
    }
    #[inline]
    fn get(mask: &u32, lane: usize) -> Self {
        mask & 1 << lane != 0
    }
    #[inline]
    fn put(self, computed: &mut Lanes, lane: usize) {
        computed[lane] = u32::from(self).wrapping_neg();
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store(computed: &Lanes, wave: &mut Wave, target: u16, exec: u32) {
        // Compilers discard most carries, which then need not be computed.
        if target & !1 != u16::from(scalar::SINK) {
            wave.set_scalar(target as u8, Row::new(*computed).signs::<true>() & exec);
        }
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_rows(mask: &u32) -> [Row; 2] {
        let mut bits = [0; LANES];
        for (lane, bit) in bits.iter_mut().enumerate() {
            *bit = mask & 1 << lane;
        }
        [Row::new(bits), Row::splat(0)]
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_rows([low, _]: [Row; 2]) -> Lanes {
        let mut signs = *low.lanes();
        signs.iter_mut().for_each(|bit| *bit = bit.wrapping_neg());
        signs
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn from_wide<V: Value>(wide: u64) -> V {
    V::from_words(|word| (wide >> (32 * (word % 2))) as u32)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn to_wide(value: impl Value) -> u64 {
    let mut wide = 0;
    value.to_words(|word, bits| wide |= u64::from(bits) << (32 * (word % 2)));
    wide
}

#[inline(always)]
fn is_shared(shape: Shape, input: usize) -> Option<bool> {
    match shape {
        Some(known) if input < known.len() => Some(known[input]),
        _ => None,
    }
}

/// All the parameters or all the results of a body: a tuple of [`Value`]s.
pub(crate) trait Values: Copy {
    const WORDS: &'static [Words];
    type Fetched;
    type Computed;
    const BLANK: Self::Computed;

    fn from_slots(slots: &Slots) -> Self;
    fn to_slots(self, slots: &mut Slots);
    fn read_scalars(wave: &Wave, operands: &Operands) -> Self;
    fn write_scalars(self, wave: &mut Wave, operands: &Operands);
    fn fetch(wave: &Wave, operands: &Operands, shape: Shape) -> Self::Fetched;
    /// Takes from `shared` those that the shape says are.
    fn or_shared(self, shared: Self, shape: Shape) -> Self;
    /// What [`store`](Self::store) does when no lane is active.
    fn clear_masks(wave: &mut Wave, operands: &Operands);
    fn get(fetched: &Self::Fetched, lane: usize) -> Self;
    fn put(self, computed: &mut Self::Computed, lane: usize);
    fn store(computed: &Self::Computed, wave: &mut Wave, operands: &Operands, exec: u32);

    /// The most dwords in one of them.
    const WIDEST: Words = {
        let (mut widest, mut at) = (0, 0);
        while at < Self::WORDS.len() {
            widest = if Self::WORDS[at] > widest { Self::WORDS[at] } else { widest };
            at += 1;
        }
        widest
    };
    /// Each of them as 64 bits in each lane, for bodies in which some are that wide.
    type Wide;
    const BLANK_WIDE: Self::Wide;

    fn widen(fetched: &Self::Fetched) -> Self::Wide;
    fn get_wide(wide: &Self::Wide, position: usize) -> Self;
    fn put_wide(self, wide: &mut Self::Wide, position: usize);
    fn narrow(wide: &Self::Wide) -> Self::Computed;
}

macro_rules! tuples {
    ($(($($item:ident $at:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($item: Value),*> Values for ($($item,)*) {
            const WORDS: &'static [Words] = &[$($item::WORDS),*];
            type Fetched = ($($item::Fetched,)*);
            type Computed = ($($item::Computed,)*);
            const BLANK: Self::Computed = ($($item::BLANK,)*);

            #[inline]
            fn from_slots(slots: &Slots) -> Self {
                ($($item::from_words(|word| slots[$at][word]),)*)
            }
            #[inline]
            fn to_slots(self, slots: &mut Slots) {
                $(self.$at.to_words(|word, value| slots[$at][word] = value);)*
            }
            #[inline]
            fn read_scalars(wave: &Wave, operands: &Operands) -> Self {
                ($($item::from_words(|word| operands.inputs[$at].word(wave, word)),)*)
            }
            #[inline]
            fn write_scalars(self, wave: &mut Wave, operands: &Operands) {
                let targets = &operands.outputs[..];
                $(self.$at.to_words(|word, value| wave.set_scalar((usize::from(targets[$at]) + word) as u8, value));)*
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn fetch(wave: &Wave, operands: &Operands, shape: Shape) -> Self::Fetched {
                ($({
                    let source = operands.inputs[$at];
                    $item::fetch(wave, &Source { is_uniform: is_shared(shape, $at).unwrap_or(source.is_uniform), ..source })
                },)*)
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn or_shared(self, shared: Self, shape: Shape) -> Self {
                ($(if matches!(is_shared(shape, $at), Some(true)) { shared.$at } else { self.$at },)*)
            }
            #[inline]
            fn clear_masks(wave: &mut Wave, operands: &Operands) {
                let targets = &operands.outputs[..];
                $(if $item::WORDS == 0 { wave.set_scalar(targets[$at] as u8, 0) })*
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn get(fetched: &Self::Fetched, lane: usize) -> Self {
                ($($item::get(&fetched.$at, lane),)*)
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put(self, computed: &mut Self::Computed, lane: usize) {
                $(self.$at.put(&mut computed.$at, lane);)*
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn store(computed: &Self::Computed, wave: &mut Wave, operands: &Operands, exec: u32) {
                let targets = &operands.outputs[..];
                $($item::store(&computed.$at, wave, targets[$at], exec);)*
            }

            type Wide = [WideLanes; <[usize]>::len(&[$($at),*])];
            const BLANK_WIDE: Self::Wide = [[0; LANES]; _];

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn widen(fetched: &Self::Fetched) -> Self::Wide {
                [$(join_rows::<true>(&$item::to_rows(&fetched.$at))),*]
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn get_wide(wide: &Self::Wide, position: usize) -> Self {
                ($(from_wide::<$item>(wide[$at][position]),)*)
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn put_wide(self, wide: &mut Self::Wide, position: usize) {
                $(wide[$at][position] = to_wide(self.$at);)*
            }
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn narrow(wide: &Self::Wide) -> Self::Computed {
                ($($item::from_rows(split_rows::<true>(&wide[$at])),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
