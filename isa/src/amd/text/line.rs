//! The buffer that an instruction is printed into.

use core::fmt;

const CAPACITY: usize = 384;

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
        self.length > CAPACITY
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

    #[inline]
    pub(super) fn decimal(&mut self, value: u32) {
        match value {
            0..10 => {}
            10..100 => self.byte(b'0' + (value / 10) as u8),
            _ => self.digits::<10>(value / 10, value.ilog10()),
        }
        self.byte(b'0' + (value % 10) as u8);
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
