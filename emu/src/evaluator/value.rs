//! The values that the evaluator computes with.

use isakit_emu_numeric::{Format, bits};
use isakit_grammar::semantics::{Element, FloatFormat, Type};

/// The bits of a value of some type, with zeros above them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Value {
    pub ty: Type,
    pub words: [u32; 32],
}

impl Value {
    /// The low bits of `bits`.
    pub fn new(ty: Type, bits: u128) -> Self {
        let (mut words, bits) = ([0; 32], bits & ty.mask());
        words[..4].copy_from_slice(&[
            bits as u32,
            (bits >> 32) as u32,
            (bits >> 64) as u32,
            (bits >> 96) as u32,
        ]);
        Self { ty, words }
    }

    /// The low bits of `words`.
    pub fn from_words(ty: Type, all: &[u32; 32]) -> Self {
        let (mut words, count) = ([0; 32], ty.bits().div_ceil(32) as usize);
        words[..count].copy_from_slice(&all[..count]);
        words[count - 1] &= u32::MAX >> (32 * count as u32 - ty.bits());
        Self { ty, words }
    }

    /// Its first 128 bits.
    pub fn bits(&self) -> u128 {
        let [a, b, c, d, ..] = self.words;
        u128::from(a) | u128::from(b) << 32 | u128::from(c) << 64 | u128::from(d) << 96
    }

    /// Its bits, sign-extended if its type is signed.
    pub fn extended(&self) -> i128 {
        let spare = if self.ty.is_signed() { 128 - self.ty.bits() } else { 0 };
        (self.bits() << spare) as i128 >> spare
    }

    pub fn is_true(&self) -> bool {
        self.bits() != 0
    }

    pub fn extract(&self, ty: Type, position: u32) -> Self {
        Self::new(ty, bits::extract(&self.words, position, ty.bits()))
    }

    pub fn insert(mut self, position: u32, part: &Self) -> Self {
        bits::insert(&mut self.words, self.ty.bits(), position, part.ty.bits(), part.bits());
        self
    }
}

/// The format of a float, or of the elements of a vector of floats.
pub(crate) fn format_of(ty: Type) -> Option<Format> {
    let Element::Float(format) = ty.element() else { return None };
    Some(match format {
        FloatFormat::F16 => Format::F16,
        FloatFormat::Bf16 => Format::BF16,
        FloatFormat::F32 => Format::F32,
        FloatFormat::F64 => Format::F64,
        FloatFormat::E4m3 => Format::E4M3,
        FloatFormat::E5m2 => Format::E5M2,
        FloatFormat::E4m3Fnuz => Format::E4M3FNUZ,
        FloatFormat::E5m2Fnuz => Format::E5M2FNUZ,
        FloatFormat::E2m3 => Format::E2M3,
        FloatFormat::E3m2 => Format::E3M2,
        FloatFormat::E2m1 => Format::E2M1,
        _ => unreachable!("this release has no other format"),
    })
}
