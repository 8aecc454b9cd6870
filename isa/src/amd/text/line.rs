//! The buffer that an instruction is printed into.

use core::fmt;

const CAPACITY: usize = 384;

/// The digits of each register number, and last their count.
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
    bytes: [u8; CAPACITY],
    /// Past the capacity once something did not fit.
    pub(super) length: usize,
    pub(super) target: Option<usize>,
}

impl Line {
    /// An empty line.
    pub const fn new() -> Self {
        Self { bytes: [0; CAPACITY], length: 0, target: None }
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
        self.length > CAPACITY - 4
    }

    #[inline]
    pub(super) fn byte(&mut self, byte: u8) {
        if let Some(place) = self.bytes.get_mut(self.length) {
            *place = byte;
        }
        self.length += 1;
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str) {
        // Most pieces are a separator or a letter, for which a call to copy memory costs more than it saves.
        match *text.as_bytes() {
            [] => {}
            [only] => self.byte(only),
            [first, second] => {
                self.byte(first);
                self.byte(second);
            }
            ref bytes => {
                if let Some(place) = self.bytes.get_mut(self.length..self.length + bytes.len()) {
                    place.copy_from_slice(bytes);
                }
                self.length += bytes.len();
            }
        }
    }

    /// Writes the first `count` of `bytes`. One store of them all is quicker than a branch on their count.
    #[inline(always)]
    fn some_of(&mut self, bytes: [u8; 4], count: usize) {
        if let Some(place) = self.bytes.get_mut(self.length..).and_then(<[u8]>::first_chunk_mut) {
            *place = bytes;
        }
        self.length += count;
    }

    /// Writes the last `count` characters of `", "`.
    #[inline(always)]
    pub(super) fn separator(&mut self, count: u32) {
        self.some_of([if count == 2 { b',' } else { b' ' }, b' ', 0, 0], count as usize);
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: u32) {
        match NUMBERS.get(value as usize) {
            Some(&number) => self.some_of(number, number[3].into()),
            None => self.digits::<10>(value, value.ilog10() + 1),
        }
    }

    pub(super) fn hex(&mut self, value: u32) {
        self.text("0x");
        self.digits::<16>(value, (value | 1).ilog2() / 4 + 1);
    }

    /// Writes a minus sign if `value` needs one, and gives its magnitude.
    pub(super) fn sign(&mut self, value: i32) -> u32 {
        if value < 0 {
            self.byte(b'-');
        }
        value.unsigned_abs()
    }

    fn digits<const RADIX: u32>(&mut self, mut value: u32, count: u32) {
        let end = self.length + count as usize;
        for place in self.bytes.get_mut(self.length..end).unwrap_or_default().iter_mut().rev() {
            *place = b"0123456789abcdef"[(value % RADIX) as usize];
            value /= RADIX;
        }
        self.length = end;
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
