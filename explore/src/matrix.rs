//! Which lane and register holds each element of a matrix instruction's operands.

use isakit_grammar::amd::{Instruction, Isa};
use isakit_grammar::semantics::{Argument, Definition};
use isakit_matrix_layout::{Arrangement, Entry, Layout, Matrix, Product, SCALED_TOGETHER};
use serde::Serialize;

/// Each matrix with its name and its operand. C has the layout of D.
const MATRICES: [(Matrix, &str, &str); 6] = [
    (Matrix::A, "A", "src0"),
    (Matrix::B, "B", "src1"),
    (Matrix::D, "D", "vdst"),
    (Matrix::Index, "index", "src2"),
    (Matrix::ScaleA, "scale of A", "scale_src0"),
    (Matrix::ScaleB, "scale of B", "scale_src1"),
];

/// Where the elements of one matrix are, when no modifier moves them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MatrixPicture {
    /// `A`, `B`, `D`, `index`, `scale of A` or `scale of B`. It is `C` only where that has a different layout
    /// from D.
    pub name: String,
    /// The operand that holds it.
    pub operand: String,
    /// What else a reader needs to know, or nothing.
    pub note: String,
    /// The lanes of the wave.
    pub lanes: usize,
    /// An element is repeated every this many lanes. It is `lanes` if there are no copies.
    pub period: usize,
    /// The width of an element.
    pub bits: usize,
    /// What to call each row: its number, or the range that it stands for.
    pub rows: Vec<String>,
    /// What to call each column.
    pub columns: Vec<String>,
    /// The place of each element: block by block, and in a block row by row.
    pub places: Vec<ElementPlace>,
}

/// The lowest lane that holds an element, and the element's lowest bit within the operand's registers. For
/// example, 48 means bit 16 of the second register.
pub type ElementPlace = (usize, usize);

/// `None` unless the semantics are a product of matrices, in a shape that is known.
pub(crate) fn pictures(isa: &Isa, instruction: &Instruction) -> Option<Vec<MatrixPicture>> {
    use Argument::{Integer, Member};
    let Definition::Intrinsic(name, arguments) = isa.definition(instruction)? else { return None };
    let is_sparse = match name.as_str() {
        "multiply" => false,
        "multiply_sparse" => true,
        _ => return None,
    };
    let [Member(_, arrangement), Integer(size), Integer(depth), Member(_, a), Member(_, b), Member(_, d), ..] =
        arguments.as_slice()
    else {
        return None;
    };
    let (arrangement, size, depth) =
        (Arrangement::named(arrangement)?, (*size).try_into().ok()?, (*depth).try_into().ok()?);
    let [a, b, d, c] =
        [Entry::named(a)?, Entry::named(b)?, Entry::named(d)?, Entry::named(d)?.addend()].map(Entry::widths);
    let operand = |name: &str| instruction.detail.forms.first()?.operands.iter().find(|one| one.name == name);
    // With two registers of scales there are twice as many, so each covers half as many elements.
    let scale_words = operand("scale_src0").map_or(1, |scales| scales.detail.bits.div_ceil(32).max(1));
    let scaled_together = SCALED_TOGETHER / scale_words as usize;
    let mut pictures = Vec::new();
    for &lanes in &isa.set.wave_sizes {
        let layout = Layout::new(
            arrangement,
            lanes as usize,
            size,
            if is_sparse { c[0] } else { d[0] },
            operand("vdst")?.detail.bits as usize,
        );
        for (matrix, name, holder) in MATRICES {
            if operand(holder).is_none() || (matrix == Matrix::Index && !is_sparse) {
                continue;
            }
            // A field can choose among several widths for A, and for B.
            let widths = match matrix {
                Matrix::A => Vec::from_iter(a.iter().map(|&a| [a, b[0], d[0]])),
                Matrix::B => Vec::from_iter(b.iter().map(|&b| [a[0], b, d[0]])),
                _ => vec![[a[0], b[0], d[0]]],
            };
            for bits in widths {
                let product = Some(Product { layout, depth, bits, is_sparse, scaled_together })
                    .filter(|it| it.is_valid())?;
                pictures.push(picture(product, matrix, name, holder)?);
            }
            if matrix == Matrix::D && c != d {
                let product = Product { layout, depth, bits: [a[0], b[0], c[0]], is_sparse, scaled_together };
                let addends = picture(product, matrix, "C", if is_sparse { "vdst" } else { "src2" })?;
                pictures.last_mut()?.note.clear();
                pictures
                    .push(MatrixPicture { note: "It is added, and is wider than D.".to_owned(), ..addends });
            }
        }
    }
    Some(pictures)
}

fn picture(product: Product, matrix: Matrix, name: &str, operand: &str) -> Option<MatrixPicture> {
    let ((rows, columns), layout) = (product.dimensions(matrix), product.layout);
    let mut places = Vec::new();
    for (block, row) in (0..layout.blocks).flat_map(|block| (0..rows).map(move |row| (block, row))) {
        for column in 0..columns {
            let place = product.places(matrix, block, row, column).next()?;
            places.push((place.lane, 32 * place.register + place.low_bit));
        }
    }
    let range = |first: usize, count: usize| format!("{first}–{}", first + count - 1);
    let row = |row: usize| match matrix {
        Matrix::ScaleB => range(row * product.scaled_together, product.scaled_together),
        _ => row.to_string(),
    };
    let column = |column: usize| match matrix {
        Matrix::ScaleA => range(column * product.scaled_together, product.scaled_together),
        Matrix::A | Matrix::Index if product.is_sparse => range(column / 2 * 4, 4),
        _ => column.to_string(),
    };
    Some(MatrixPicture {
        name: name.to_owned(),
        operand: operand.to_owned(),
        note: note(product, matrix).to_owned(),
        lanes: layout.lanes,
        period: layout.lanes / product.places(matrix, 0, 0, 0).count(),
        bits: product.places(matrix, 0, 0, 0).next()?.bits,
        rows: (0..rows).map(row).collect(),
        columns: (0..columns).map(column).collect(),
        places: Some(places).filter(|places| !places.is_empty())?,
    })
}

fn note(product: Product, matrix: Matrix) -> &'static str {
    match matrix {
        Matrix::A if product.is_sparse => "Two of every four columns are stored, and the index says which.",
        Matrix::Index => "Each says which of its four columns a stored element of A is in.",
        Matrix::ScaleA | Matrix::ScaleB => "Each scales a run of elements.",
        Matrix::D if product.is_sparse => "It is also the matrix that is added.",
        Matrix::D => "C lies in the same way, in src2.",
        Matrix::A | Matrix::B if product.layout.blocks > product.layout.blocks_across() => {
            "The second block is rows 16 to 31 of A and D. Both blocks have the same B."
        }
        Matrix::A | Matrix::B => "",
    }
}
