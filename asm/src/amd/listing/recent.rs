//! A cache of the texts of recent instructions. Compiled code repeats itself: more than half of its instructions
//! have been listed shortly before, and finding and copying a text is many times quicker than decoding and printing.

use std::num::NonZero;

use isakit_isa::amd::WaveSize;

/// Most texts fit in this many bytes.
const ROOM: usize = 64;
/// A text follows a header of 16 bytes. That has the key in these bits, and then a byte each for whether the text is
/// faithful and for its length.
const KEY_BITS: u32 = 112;
/// The low bits of a slot hold a place. The others are more bits of the hash, which settle most misses without a
/// look at the header.
const PLACE_BITS: u32 = 22;
/// The cache is emptied between regions once it holds this much. More would not stay in the CPU's caches.
const USUAL_BYTES: usize = 384 << 10;
/// Within a region, it takes no more texts once it holds this much. So every place fits its bits.
const MOST_BYTES: usize = (1 << PLACE_BITS) - 512;
/// A cache has one slot for this many bytes of code, up to a limit. Few slots are quick to clear.
const BYTES_PER_SLOT: usize = 16;
const MOST_SLOTS: usize = 1 << 14;

/// Where a text starts in the cache.
#[derive(Clone, Copy)]
pub(super) struct Place(NonZero<u32>);

/// The next 16 bytes of code, as waves of one size read them.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    bytes: u128,
    kind: u32,
}

impl Ahead {
    /// It is `None` if fewer bytes are left.
    #[inline(always)]
    pub fn new(code: &[u8], wave_size: WaveSize) -> Option<Self> {
        Some(Self { bytes: u128::from_le_bytes(*code.first_chunk()?), kind: wave_size.lanes() })
    }

    /// The same for a branch. Only the text before its target is kept, which [`Recent::guess`] must not find.
    #[inline(always)]
    pub fn of_branch(self) -> Self {
        Self { kind: self.kind << u8::BITS, ..self }
    }

    /// The low 96 bits hold the first `words` words, and the bits above hold their count and the kind.
    #[inline(always)]
    fn key(self, words: u8) -> u128 {
        static MASKS: [u128; 4] = [0, u128::MAX >> 96, u128::MAX >> 64, u128::MAX >> 32];
        self.bytes & MASKS[usize::from(words % 4)] | u128::from(u32::from(words) | self.kind) << 96
    }
}

#[inline(always)]
fn hash(key: u128) -> u32 {
    (((key as u64).rotate_left(7) ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// The texts of one target's instructions of up to three words.
#[derive(Default)]
pub(super) struct Recent {
    /// For each hash of a first word, the length in words of the last instruction that had it. This is only a
    /// guess, which the key then confirms. So an instruction that is found needs no decoding.
    lengths: Vec<u8>,
    /// For each hash of a key, the last text that had it. The length of both tables is a power of two.
    slots: Vec<u32>,
    texts: Vec<u8>,
}

impl Recent {
    pub fn new(code_bytes: usize) -> Self {
        let count = (code_bytes / BYTES_PER_SLOT).min(MOST_SLOTS).next_power_of_two();
        Self { lengths: vec![0; count], slots: vec![0; count], texts: Vec::with_capacity(32 * count) }
    }

    /// Empties the cache if it has grown large. No place from before may be used afterwards.
    pub fn make_room(&mut self) {
        if self.texts.len() > USUAL_BYTES {
            self.texts.clear();
            self.slots.fill(0);
        }
    }

    #[inline(always)]
    fn length_index(&self, ahead: Ahead) -> usize {
        let hash = (ahead.bytes as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - MOST_SLOTS.ilog2());
        hash as usize & (self.lengths.len() - 1)
    }

    /// The place of the next instruction and its size in bytes, if the guess at that size is right.
    #[inline(always)]
    pub fn guess(&self, ahead: Ahead) -> Option<(Place, usize)> {
        let words = self.lengths[self.length_index(ahead)];
        Some((self.find(ahead.key(words))?, 4 * usize::from(words)))
    }

    #[inline(always)]
    fn find(&self, key: u128) -> Option<Place> {
        let hash = hash(key);
        let start = self.slots[hash as usize & (self.slots.len() - 1)] ^ (hash >> PLACE_BITS << PLACE_BITS);
        // If the rest of the hash differs, this is past the last text.
        let header = u128::from_le_bytes(*self.texts.get(..start as usize)?.last_chunk()?);
        NonZero::new(start).filter(|_| header & ((1 << KEY_BITS) - 1) == key).map(Place)
    }

    /// The place of the next instruction, which has `size` bytes. If there is none yet, `print` gives its text and
    /// whether that is faithful, or `None` if the text cannot be reused.
    #[inline(always)]
    pub fn find_or_add<'t>(
        &mut self,
        ahead: Ahead,
        size: usize,
        print: impl FnOnce() -> Option<(&'t [u8], bool)>,
    ) -> Option<Place> {
        let words @ 1..=3 = (size / 4) as u8 else { return None };
        let (key, index) = (ahead.key(words), self.length_index(ahead));
        self.lengths[index] = words;
        if let found @ Some(_) = self.find(key) {
            return found;
        }
        if self.texts.len() > MOST_BYTES {
            return None;
        }
        let (text, is_faithful) = print()?;
        let facts = u16::from_le_bytes([is_faithful.into(), text.len().try_into().ok()?]);
        self.texts.extend_from_slice(&(key | u128::from(facts) << KEY_BITS).to_le_bytes());
        let (start, hash, last) = (self.texts.len() as u32, hash(key), self.slots.len() - 1);
        self.texts.extend_from_slice(text);
        self.slots[hash as usize & last] = hash >> PLACE_BITS << PLACE_BITS | start;
        NonZero::new(start).map(Place)
    }

    /// Appends a text to `out`, and returns whether it is faithful.
    #[inline(always)]
    pub fn copy(&self, Place(start): Place, out: &mut Vec<u8>) -> bool {
        let [is_faithful, length, text @ ..] = &self.texts[start.get() as usize - 2..] else { return false };
        let (length, end) = (usize::from(*length), out.len() + usize::from(*length));
        // Copying a fixed number of bytes compiles to a few moves instead of a call to `memcpy`.
        match text.first_chunk::<ROOM>().filter(|_| length <= ROOM) {
            Some(room) => out.extend_from_slice(room),
            None => out.extend_from_slice(&text[..length]),
        }
        out.truncate(end);
        *is_faithful != 0
    }
}
