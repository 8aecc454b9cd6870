//! A field as shifts and masks on dwords, which is how a decoder reads it.

use serde::Serialize;

use super::Piece;

/// How to get a value from dwords: put its runs together, and then invert the bits of `flipped`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// The width of the value, padding included.
    pub width: u32,
    /// Its stored bits, low bits first.
    pub runs: Vec<Run>,
    /// The bits of the value that are stored inverted, or that are padding and set.
    pub flipped: u32,
}

/// Bits within one dword, which add `(dwords[dword] >> shift & mask) << position` to a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The dword that holds them.
    pub dword: u32,
    /// The position of their lowest bit in that dword.
    pub shift: u32,
    /// How many there are.
    pub count: u32,
    /// A mask of `count` ones, in the lowest bits.
    pub mask: u32,
    /// The position of their lowest bit in the value.
    pub position: u32,
}

fn ones(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

impl Layout {
    /// The layout of the pieces of a validated field.
    pub(crate) fn of(pieces: &[Piece]) -> Self {
        let (mut runs, mut flipped, mut width) = (Vec::new(), 0, 0);
        for &piece in pieces {
            match piece {
                Piece::Padding(value, _) => flipped |= value.unbounded_shl(width),
                Piece::Inverted(_, count) => flipped |= ones(count).unbounded_shl(width),
                Piece::Bits(..) => {}
            }
            let stored = piece.stored();
            let mut offset = stored.start;
            while offset < stored.end {
                let (dword, shift, position) = (offset / 32, offset % 32, width + offset - stored.start);
                let count = (stored.end - offset).min(32 - shift);
                runs.push(Run { dword, shift, count, mask: ones(count), position });
                offset += count;
            }
            width += piece.count();
        }
        Self { width, runs, flipped }
    }
}
