//! The lane, the register and the bits of each element.

use crate::{Arrangement, Layout, Line};

/// How many consecutive elements of a row of A, or of a column of B, share a scale, unless scales take two registers.
pub const SCALED_TOGETHER: usize = 32;
/// The most elements that a matrix has, in all its blocks.
const MOST_ELEMENTS: usize = 2048;

/// One of the matrices of D = A B + C.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matrix {
    /// The left factor. A sparse one has only the columns that are stored: two of every four.
    A,
    /// The right factor.
    B,
    /// The result. C has the same layout.
    D,
    /// For each stored element of a sparse A, two bits that say which of its four columns it is in.
    Index,
    /// A byte for each [`Product::scaled_together`] columns of a row of A.
    ScaleA,
    /// A byte for each [`Product::scaled_together`] rows of a column of B.
    ScaleB,
}

/// Where an element is, when no field of the instruction moves it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// Its lane.
    pub lane: usize,
    /// Its first register, counted from the first of the operand.
    pub register: usize,
    /// Its lowest bit in that register.
    pub low_bit: usize,
    /// Its width. What does not fit goes on in the next register.
    pub bits: usize,
}

/// The shape of a matrix instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Product {
    /// The wave, and the shape of D.
    pub layout: Layout,
    /// The depth K: the number of rows in B.
    pub depth: usize,
    /// The width of an element of A, of B and of D.
    pub bits: [usize; 3],
    /// Whether A stores only two of every four elements.
    pub is_sparse: bool,
    /// How many consecutive elements along the depth share a scale.
    pub scaled_together: usize,
}

impl Product {
    /// Whether the rules cover this shape. The other methods can panic if they do not.
    pub fn is_valid(self) -> bool {
        let Layout { arrangement, lanes, size, blocks } = self.layout;
        let (stored, across) = (self.stored_depth(), self.layout.blocks_across());
        [size, stored, blocks].iter().all(|&count| count.is_power_of_two() && count <= MOST_ELEMENTS)
            && self.bits.iter().all(|bits| (4..=64).contains(bits))
            && (lanes == 32 || lanes == 64)
            && (arrangement == Arrangement::Blocks || size == 16 && across == 1)
            && (arrangement != Arrangement::Stacked || lanes == 32 && blocks <= 2)
            && size >= 4
            && self.scaled_together != 0
            && size * blocks <= lanes
            && (lanes..=MOST_ELEMENTS).contains(&(size * across).saturating_mul(stored))
            && (lanes..=MOST_ELEMENTS).contains(&(size * size * blocks))
    }

    /// How many elements of a row of A are stored.
    pub fn stored_depth(self) -> usize {
        self.depth >> u32::from(self.is_sparse)
    }

    /// The rows and the columns of each block of `matrix`.
    pub fn dimensions(self, matrix: Matrix) -> (usize, usize) {
        let size = self.layout.size;
        match matrix {
            Matrix::A | Matrix::Index => (size, self.stored_depth()),
            Matrix::B => (self.depth, size),
            Matrix::D => (size, size),
            Matrix::ScaleA => (size, self.depth / self.scaled_together),
            Matrix::ScaleB => (self.depth / self.scaled_together, size),
        }
    }

    /// Where an element of `matrix` is. If the wave holds several copies, this gives them all, lowest lane
    /// first.
    pub fn places(
        self,
        matrix: Matrix,
        block: usize,
        row: usize,
        column: usize,
    ) -> impl Iterator<Item = Place> {
        let (layout, [a_bits, b_bits, d_bits]) = (self.layout, self.bits);
        let origins = |row| layout.origins(block, row, d_bits.div_ceil(32));
        let is_stacked = layout.arrangement == Arrangement::Stacked;
        let in_a = |line: Line| {
            origins(row).a
                + line.offset(column)
                + if is_stacked { block * line.items * layout.lanes } else { 0 }
        };
        let scale_pitch = if is_stacked { layout.lanes } else { layout.size };
        let in_b = || origins(0).b + column + layout.line(self.depth, b_bits, self.is_sparse).offset(row);
        let (position, bits, stride) = match matrix {
            Matrix::A => (in_a(layout.line(self.stored_depth(), a_bits, false)), a_bits, a_bits),
            Matrix::Index => (in_a(layout.index_line(self.stored_depth(), a_bits)), 2, 2),
            Matrix::B => (in_b(), b_bits, b_bits),
            Matrix::D => (origins(row).d + column, d_bits, layout.result_stride(d_bits)),
            Matrix::ScaleA => (column * scale_pitch + block * layout.size + row, 8, 8),
            Matrix::ScaleB => (row * scale_pitch + column, 8, 8),
        };
        let (lane, bit) = (position % layout.lanes, position / layout.lanes * stride);
        let has_copies = layout.arrangement == Arrangement::Repeated && matrix != Matrix::D;
        let period = if has_copies { layout.size } else { layout.lanes };
        let lanes = (lane % period..layout.lanes).step_by(period);
        lanes.map(move |lane| Place { lane, register: bit / 32, low_bit: bit % 32, bits })
    }
}
