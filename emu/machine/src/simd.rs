//! The lanes of a register, in pieces that the compiler vectorizes.

/// The lanes of a wave32, and of each half of a wave64.
pub const LANES: usize = 32;

/// One register's values in 32 lanes: a whole wave32, or half of a wave64.
pub type Lanes = [u32; LANES];

/// One vector register in 32 lanes: [`Lanes`], aligned for the host's vector instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Row(Lanes);

impl Row {
    /// A row with the same value in all lanes.
    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    /// A row with these values.
    #[inline(always)]
    pub fn new(lanes: Lanes) -> Self {
        Self(lanes)
    }

    /// Builds a row from a function of the lane. Unlike `array::from_fn`, this is always inlined, so it can
    /// be vectorized.
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> u32) -> Self {
        let (mut lanes, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            lanes[lane] = value(lane);
            lane += 1;
        }
        Self(lanes)
    }

    /// Its values.
    #[inline(always)]
    pub fn lanes(&self) -> &Lanes {
        &self.0
    }

    /// Its values, to change them.
    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut Lanes {
        &mut self.0
    }

    /// Takes the values of `new` in the lanes of `mask`.
    #[inline(always)]
    pub fn blend(&mut self, new: &Self, mask: u32) {
        *self = Self::from_fn(|lane| if mask & 1 << lane != 0 { new.0[lane] } else { self.0[lane] });
    }

    /// A bit for each lane that is not zero.
    #[inline(always)]
    pub fn nonzero(&self) -> u32 {
        mask_of(|lane| self.0[lane] != 0)
    }
}

/// A bit for each of 32 lanes in which a test holds.
#[inline(always)]
pub fn mask_of(holds: impl Fn(usize) -> bool) -> u32 {
    let (mut mask, mut lane) = (0, 0);
    while lane < LANES {
        mask |= if holds(lane) { 1 << lane } else { 0 };
        lane += 1;
    }
    mask
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
