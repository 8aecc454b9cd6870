//! Sets of a wave's registers, and which of them are read again.

use std::fmt;
use std::ops::{BitOr, Range, Sub};

use isakit_emu_machine::wave::{MAX_ROWS, scalar};

/// A word of the wave's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// One of the places of [`scalar`].
    Scalar(u8),
    /// A row: a vector register or an accumulator.
    Vector(u16),
}

const SCALARS: usize = 256;

impl Register {
    /// One more than the highest [`index`](Self::index).
    pub const COUNT: usize = SCALARS + MAX_ROWS;

    /// Its position when the scalar places are followed by the rows.
    pub fn index(self) -> usize {
        match self {
            Self::Scalar(place) => place.into(),
            Self::Vector(row) => SCALARS + usize::from(row),
        }
    }

    fn at(index: usize) -> Self {
        index.checked_sub(SCALARS).map_or(Self::Scalar(index as u8), |row| Self::Vector(row as u16))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let half = |low: u8, place: u8| if place == low { "lo" } else { "hi" };
        match *self {
            Self::Vector(row) => write!(f, "v{row}"),
            Self::Scalar(scalar::SCC) => f.write_str("scc"),
            Self::Scalar(scalar::MODE) => f.write_str("mode"),
            Self::Scalar(place @ scalar::HARDWARE..) => write!(f, "hardware{}", place - scalar::HARDWARE),
            Self::Scalar(place @ scalar::EXEC..) => write!(f, "exec_{}", half(scalar::EXEC, place)),
            Self::Scalar(place) if place & !1 == scalar::VCC => write!(f, "vcc_{}", half(scalar::VCC, place)),
            Self::Scalar(place) => write!(f, "s{place}"),
        }
    }
}

/// Some of a wave's registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RegisterSet([u64; Register::COUNT / 64]);

impl RegisterSet {
    /// None.
    pub const EMPTY: Self = Self([0; _]);
    /// All.
    pub const ALL: Self = Self([u64::MAX; _]);

    /// The scalar registers that have an operand code.
    pub fn scalars() -> Self {
        (0..scalar::CODES).map(Register::Scalar).collect()
    }

    /// These rows.
    pub fn vectors(rows: Range<u16>) -> Self {
        rows.map(Register::Vector).collect()
    }

    /// Whether it has this one.
    pub fn contains(&self, register: Register) -> bool {
        self.0[register.index() / 64] >> (register.index() % 64) & 1 != 0
    }

    /// Adds one.
    pub fn insert(&mut self, register: Register) {
        self.0[register.index() / 64] |= 1 << (register.index() % 64);
    }

    /// Its rows, in order.
    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = u16> {
        let words = (0..).step_by(64).zip(&self.0[SCALARS / 64..]);
        words.flat_map(|(first, &bits): (u16, _)| {
            isakit_emu_machine::simd::set_bits(bits).map(move |bit| first + bit as u16)
        })
    }

    /// Its members, in order.
    pub fn iter(&self) -> impl Iterator<Item = Register> {
        let words = self.0.iter().enumerate();
        words.flat_map(|(word, &bits)| {
            isakit_emu_machine::simd::set_bits(bits).map(move |bit| Register::at(64 * word + bit))
        })
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::EMPTY;
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

/// How an instruction changes the set of active lanes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ExecChange {
    /// Not at all.
    #[default]
    None,
    /// It only turns lanes off.
    Narrows,
    /// It only turns lanes on.
    Widens,
    /// It may do both.
    Any,
}

/// The registers that one instruction uses, whatever their values are.
#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// Each register that it reads, and whether that includes inactive lanes, as it does for any scalar.
    pub reads: Vec<(Register, bool)>,
    /// Each register that it always overwrites in the active lanes, and whether it overwrites the inactive
    /// ones too.
    pub replaces: Vec<(Register, bool)>,
    /// What it does to EXEC.
    pub exec_change: ExecChange,
}

/// Liveness: the registers whose values may still be read after some point of a program.
///
/// A vector instruction leaves its inactive lanes alone, so it never replaces a whole register. Tracking the
/// active and the inactive lanes separately shows that most temporaries are dead anyway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Live {
    /// In the lanes that are active at that point. Scalars are in both sets.
    pub active: RegisterSet,
    /// In the other lanes.
    pub inactive: RegisterSet,
}

impl Live {
    /// At the end of a wave.
    pub const NONE: Self = Self { active: RegisterSet::EMPTY, inactive: RegisterSet::EMPTY };
    /// Where nothing is known of what follows.
    pub const ALL: Self = Self { active: RegisterSet::ALL, inactive: RegisterSet::ALL };

    /// What is live before an instruction, given that `self` is live after it.
    pub fn before(mut self, footprint: &Footprint) -> Self {
        match footprint.exec_change {
            ExecChange::None => {}
            ExecChange::Narrows => self.active = self.active | self.inactive,
            ExecChange::Widens => self.inactive = self.active | self.inactive,
            ExecChange::Any => (self.active, self.inactive) = [self.active | self.inactive; 2].into(),
        }
        for &(register, is_whole) in &footprint.replaces {
            let (word, bit) = (register.index() / 64, 1 << (register.index() % 64));
            self.active.0[word] &= !bit;
            self.inactive.0[word] &= !(bit * u64::from(is_whole));
        }
        for &(register, is_whole) in &footprint.reads {
            self.active.insert(register);
            if is_whole {
                self.inactive.insert(register);
            }
        }
        self
    }
}

impl BitOr for Live {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { active: self.active | other.active, inactive: self.inactive | other.inactive }
    }
}
