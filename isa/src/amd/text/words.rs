//! An instruction as the 256 bits that the tables address.

use super::tables::{Piece, Tables, Test};

/// The dwords as they lie in memory, the literal included, and then zeros.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Words(pub [u32; 8]);

impl Words {
    #[inline]
    pub fn from_low(low: u128) -> Self {
        Self(core::array::from_fn(|dword| low.checked_shr(32 * dword as u32).unwrap_or(0) as u32))
    }

    /// The bits that a [`Test`] covers.
    #[inline]
    pub fn low(&self) -> u128 {
        self.0[..4].iter().rev().fold(0, |low, &dword| low << 32 | u128::from(dword))
    }

    #[inline]
    pub fn passes(&self, Test { mask, value }: Test) -> bool {
        self.low() & mask == value
    }

    #[inline]
    pub fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        Self(core::array::from_fn(|dword| combine(self.0[dword], other.0[dword])))
    }

    /// Sets the bits of `mask`.
    #[inline]
    pub fn mark_low(&mut self, mask: u128) {
        *self = self.zip(Self::from_low(mask), |ours, theirs| ours | theirs);
    }

    #[inline]
    pub fn bit(&self, bit: u8) -> bool {
        self.0[usize::from(bit / 32)] >> (bit % 32) & 1 == 1
    }

    #[inline]
    pub fn set_bit(&mut self, bit: u8) {
        self.0[usize::from(bit / 32)] |= 1 << (bit % 32);
    }

    /// The bits of `piece`, moved to their position in the value.
    #[inline]
    pub fn piece(&self, piece: Piece) -> u32 {
        ((self.0[usize::from(piece.dword % 8)] & piece.mask) ^ piece.inverted).rotate_right(piece.turn.into())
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
        self.0[usize::from(piece.dword % 8)] |= piece.mask;
    }

    /// Stores the part of `value` that `piece` holds, and gives the bits of its dword that this changed.
    #[inline]
    pub fn store(&mut self, piece: Piece, value: u32) -> u32 {
        let dword = &mut self.0[usize::from(piece.dword % 8)];
        let changed = (*dword ^ value.rotate_left(piece.turn.into()) ^ piece.inverted) & piece.mask;
        *dword ^= changed;
        changed
    }

    pub fn set(&mut self, tables: &Tables, bits: u16, value: u32) {
        tables.each_piece(bits, |piece| _ = self.store(piece, value));
    }
}

/// Sign-extends `value` from the highest bit that is set in `mask`.
pub(super) fn signed(value: u32, mask: u32) -> i32 {
    let spare = mask.leading_zeros() % 32;
    ((value << spare) as i32) >> spare
}
