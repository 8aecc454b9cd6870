//! An instruction as the 256 bits that the tables address.

use super::tables::{Piece, Tables};

/// The bit that is set in a wave of 64 lanes.
pub(super) const WAVE64_BIT: u8 = 160;
/// The dword of the literal.
pub(super) const LITERAL: usize = 6;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Words(pub [u32; 8]);

impl Words {
    #[inline]
    pub fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        Self(core::array::from_fn(|dword| combine(self.0[dword], other.0[dword])))
    }

    #[inline]
    pub fn bit(&self, bit: u8) -> bool {
        self.0[usize::from(bit / 32)] >> (bit % 32) & 1 == 1
    }

    #[inline]
    pub fn set_bit(&mut self, bit: u8) {
        self.0[usize::from(bit / 32)] |= 1 << (bit % 32);
    }

    /// What `piece` adds to its value.
    #[inline]
    pub fn piece(&self, piece: Piece) -> u32 {
        let stored = self.0[usize::from(piece.0 / 32)] >> (piece.0 % 32);
        ((if piece.3 { !stored } else { stored }) & piece.ones()) << (piece.2 % 32)
    }

    #[inline]
    pub fn get(&self, tables: &Tables, bits: u16) -> u32 {
        let mut value = 0;
        tables.each_piece(bits, |piece| value |= self.piece(piece));
        value
    }

    /// Sets all the bits of `piece`.
    #[inline]
    pub fn mark(&mut self, piece: Piece) {
        self.0[usize::from(piece.0 / 32)] |= piece.ones() << (piece.0 % 32);
    }

    /// Stores the part of `value` that `piece` holds, and gives the bits of its dword that this changed.
    #[inline]
    pub fn store(&mut self, piece: Piece, value: u32) -> u32 {
        let dword = &mut self.0[usize::from(piece.0 / 32)];
        let stored = (if piece.3 { !value } else { value }) >> (piece.2 % 32) << (piece.0 % 32);
        let changed = (*dword ^ stored) & piece.ones() << (piece.0 % 32);
        *dword ^= changed;
        changed
    }

    pub fn set(&mut self, tables: &Tables, bits: u16, value: u32) {
        tables.each_piece(bits, |piece| _ = self.store(piece, value));
    }
}

/// `value` as a two's complement number of as many bits as `mask` reaches.
pub(super) fn signed(value: u32, mask: u32) -> i32 {
    let spare = mask.leading_zeros() % 32;
    ((value << spare) as i32) >> spare
}
