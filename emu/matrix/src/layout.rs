//! Cuts D into strips. `isakit_matrix_layout` says where each element is, and what a position is.

use isakit_matrix_layout::{Layout, Line};

/// The most columns of a [`Strip`].
pub(crate) const WIDTH: usize = 16;

/// Consecutive columns in one row of D, which lie in consecutive lanes, as do the columns of B.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Strip {
    /// Three positions: of the first element of its row of A, of its first column of B, and of its own first
    /// element in D.
    pub a: u16,
    pub b: u16,
    pub d: u16,
}

/// The offset of each of the `depth` elements of `line` from the position of its first.
pub(crate) fn offsets(line: Line, depth: usize) -> Vec<u16> {
    (0..depth).map(|k| line.offset(k) as u16).collect()
}

/// The strips that cover D, whose elements take `words` items each. `source` maps a block of D to its block
/// of A.
pub(crate) fn strips(layout: Layout, words: usize, source: impl Fn(usize) -> usize) -> Vec<Strip> {
    let mut strips = Vec::new();
    for (block, row) in (0..layout.blocks).flat_map(|block| (0..layout.size).map(move |row| (block, row))) {
        let (a, own) = (layout.origins(source(block), row, words).a, layout.origins(block, row, words));
        let strip = |column| Strip { a: a as u16, b: (own.b + column) as u16, d: (own.d + column) as u16 };
        strips.extend((0..layout.size).step_by(WIDTH).map(strip));
    }
    strips
}
