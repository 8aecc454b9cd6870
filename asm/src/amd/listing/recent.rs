//! A cache of the lines printed for recent instructions. Compiled code repeats itself: about half of its
//! instructions have been listed shortly before, and copying a line is many times quicker than printing it.

use isakit_isa::amd::WaveSize;

/// The longest line that is kept.
const ROOM: usize = 112;
/// The most slots in a cache. More would not fit in the CPU's caches.
const MOST_SLOTS: usize = 2048;
/// A cache has one slot for this many bytes of code. Small code gets few slots, which are quick to clear.
const BYTES_PER_SLOT: usize = 64;

/// A cache key. The low 96 bits hold an instruction of at most three words, and the bits above hold its size
/// in bytes and its wave size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u128);

/// The position of the line's length in a slot. The key is in the bits below.
const LENGTH_SHIFT: u32 = 120;

impl Key {
    /// The key of the instruction of `size` bytes at the start of `code`. It is `None` if the instruction has
    /// more than three words, or if fewer than 16 bytes of code are left.
    #[inline]
    pub fn new(code: &[u8], size: usize, wave_size: WaveSize) -> Option<Self> {
        let mask = [0, u128::MAX >> 96, u128::MAX >> 64, u128::MAX >> 32].get(size / 4)?;
        let shape = u128::from(size as u32 | wave_size.lanes()) << 96;
        Some(Self(u128::from_le_bytes(*code.first_chunk()?) & mask | shape))
    }
}

/// A cache of lines for one target. A new line replaces any other with the same hash.
#[derive(Default)]
pub(super) struct Recent {
    /// The keys are stored apart from the lines, so that a look-up touches little memory.
    slots: Vec<u128>,
    lines: Vec<[u8; ROOM]>,
}

impl Recent {
    pub fn new(code_bytes: usize) -> Self {
        let count = (code_bytes / BYTES_PER_SLOT).min(MOST_SLOTS);
        Self { slots: vec![0; count], lines: vec![[0; ROOM]; count] }
    }

    #[inline]
    fn index(&self, Key(key): Key) -> usize {
        let bits = key as u64 ^ ((key >> 64) as u64).rotate_left(16);
        let hash = (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        ((hash * self.slots.len() as u64) >> 32) as usize
    }

    /// Appends the cached line for `key` to `text`. Returns false if there is none.
    #[inline]
    pub fn recall(&mut self, key: Key, text: &mut Vec<u8>) -> bool {
        let index = self.index(key);
        let Some(slot) = self.slots.get(index).filter(|&&slot| slot & ((1 << LENGTH_SHIFT) - 1) == key.0)
        else {
            return false;
        };
        // Copying a fixed number of bytes compiles to a few moves instead of a call to `memcpy`.
        let end = text.len() + (slot >> LENGTH_SHIFT) as usize;
        text.extend_from_slice(&self.lines[index]);
        text.truncate(end);
        true
    }

    /// Keeps the line that runs from `start` to the end of `text`.
    #[inline]
    pub fn keep(&mut self, key: Key, text: &mut Vec<u8>, start: usize) {
        let (index, end) = (self.index(key), text.len());
        if let Some(slot) = self.slots.get_mut(index).filter(|_| end - start <= ROOM) {
            *slot = key.0 | ((end - start) as u128) << LENGTH_SHIFT;
            text.extend_from_slice(&[0; ROOM]);
            self.lines[index].copy_from_slice(&text[start..][..ROOM]);
            text.truncate(end);
        }
    }
}
