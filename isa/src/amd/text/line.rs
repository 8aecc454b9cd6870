//! The buffer that an instruction is printed into.

use core::fmt;

use super::spelling::Spelling;
use super::tables::Text;

/// The longest text. The C++ printer has the same limit.
const LONGEST: usize = 500;
/// Writes wrap around at this size, because masking an index is quicker than checking bounds.
const RING: usize = 512;
/// The most that is written at once.
const STEP: usize = 32;

/// The digits of each register number. The last byte holds the count of digits.
static NUMBERS: [[u8; 4]; 256] = {
    let (mut numbers, mut n) = ([[0; 4]; 256], 0);
    while n < numbers.len() {
        let [a, b, c] = [b'0' + n as u8 / 100, b'0' + n as u8 / 10 % 10, b'0' + n as u8 % 10];
        numbers[n] = match n {
            0..10 => [c, 0, 0, 1],
            10..100 => [b, c, 0, 2],
            _ => [a, b, c, 3],
        };
        n += 1;
    }
    numbers
};

/// The text of one instruction, in a buffer that can be used again.
#[derive(Clone)]
pub struct Line {
    bytes: [u8; RING + STEP],
    /// The length of the text. It exceeds `LONGEST` once something has not fitted.
    pub(super) length: usize,
    pub(super) target: Option<usize>,
}

impl Line {
    /// An empty line.
    pub const fn new() -> Self {
        Self { bytes: [0; RING + STEP], length: 0, target: None }
    }

    /// The text, which is ASCII.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    /// For a branch, the text before its target. The target comes last, so a label can follow this.
    pub fn before_target(&self) -> Option<&str> {
        self.target.and_then(|target| self.as_str().get(..target))
    }

    pub(super) fn overflows(&self) -> bool {
        self.length > LONGEST
    }

    /// Advances by `count` bytes, and returns `STEP` bytes of buffer that start at the old position. Copying
    /// a fixed number of bytes there is quicker than branching on the count.
    #[inline(always)]
    fn claim(&mut self, count: usize) -> &mut [u8] {
        self.length += count;
        &mut self.bytes[(self.length - count) % RING..][..STEP]
    }

    #[inline(always)]
    fn some_of<const N: usize>(&mut self, bytes: &[u8; N], count: usize) {
        self.claim(count)[..N].copy_from_slice(bytes);
    }

    #[inline(always)]
    pub(super) fn byte(&mut self, byte: u8) {
        self.some_of(&[byte], 1);
    }

    #[inline(never)]
    pub(super) fn text(&mut self, text: &str) {
        text.as_bytes()
            .chunks(STEP)
            .for_each(|part| self.claim(part.len())[..part.len()].copy_from_slice(part));
    }

    #[inline(always)]
    pub(super) fn string(&mut self, string: &Text) {
        match string.text.len() {
            length @ ..=16 => self.some_of(&string.head, length),
            _ => self.text(string.text),
        }
    }

    #[inline(always)]
    pub(super) fn spelling(&mut self, spelling: &Spelling) {
        self.some_of(&spelling.text, spelling.length.into());
    }

    /// Writes a mnemonic, mostly as three moves that overlap.
    #[inline(always)]
    pub(super) fn mnemonic(&mut self, mnemonic: &str) {
        let length @ 8..=24 = mnemonic.len() else { return self.text(mnemonic) };
        let room = self.claim(length);
        for start in [0, (length - 8) / 2, length - 8] {
            room[start..][..8].copy_from_slice(&mnemonic.as_bytes()[start..][..8]);
        }
    }

    /// Writes the last `count` characters of `", "`.
    #[inline(always)]
    pub(super) fn separator(&mut self, count: u32) {
        self.some_of(&[if count == 2 { b',' } else { b' ' }, b' '], count as usize);
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: u32) {
        match NUMBERS.get(value as usize) {
            Some(number) => self.some_of(number, number[3].into()),
            None => self.digits::<10>(value, value.ilog10() + 1),
        }
    }

    pub(super) fn hex(&mut self, value: u32) {
        self.some_of(b"0x", 2);
        self.digits::<16>(value, (value | 1).ilog2() / 4 + 1);
    }

    pub(super) fn long_hex(&mut self, value: u64) {
        let (high, low) = ((value >> 32) as u32, value as u32);
        if high == 0 {
            return self.hex(low);
        }
        self.hex(high);
        self.digits::<16>(low, 8);
    }

    /// Writes a minus sign if `value` needs one, and gives its magnitude.
    pub(super) fn sign(&mut self, value: i32) -> u32 {
        if value < 0 {
            self.byte(b'-');
        }
        value.unsigned_abs()
    }

    fn digits<const RADIX: u32>(&mut self, mut value: u32, count: u32) {
        for place in self.claim(count as usize)[..count as usize].iter_mut().rev() {
            *place = b"0123456789abcdef"[(value % RADIX) as usize];
            value /= RADIX;
        }
    }
}

impl Default for Line {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
