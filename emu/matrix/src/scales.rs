//! The scales of a scaled product: one byte for each run of elements along the depth.

use isakit_matrix_layout::{Arrangement, Entry, Layout, SCALED_TOGETHER};

use crate::packing::{Packing, Source};
use crate::product::{Operands, Uniforms, bit, uniform};

/// The code of the inline constant 0 in a source field.
const INLINE_ZERO: u32 = 128;

/// The format of a scale's byte. All are unsigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScaleFormat {
    E8m0,
    E5m3,
    E4m3,
}

/// The scales of A or of B.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scales {
    pub packing: Packing,
    pub format: ScaleFormat,
    /// How many elements share one scale.
    pub run: usize,
    /// The distance between the positions of consecutive scales of one row or column.
    pitch: usize,
}

impl ScaleFormat {
    #[inline(always)]
    pub fn value(self, code: u32) -> f64 {
        let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        let (code, bias) = match (self, code) {
            (_, 0xff) | (Self::E4m3, 0x7f) => return f64::NAN,
            (Self::E8m0, _) => return power(code as i32 - 127),
            (Self::E5m3, _) => (code, 15),
            (Self::E4m3, _) => (code & 0x7f, 7),
        };
        let significand = code & 7 | u32::from(code >= 8) << 3;
        f64::from(significand) * power((code as i32 >> 3).max(1) - bias - 3)
    }
}

impl Scales {
    /// The position of the scale of element `k` of the first line.
    #[inline(always)]
    pub fn position(&self, k: usize) -> usize {
        k / self.run * self.pitch
    }

    /// `side` is 0 for A and 1 for B. `block` is given for an A of several blocks, which has scales in all lanes.
    pub fn new<O: Operands>(
        to: &mut O,
        uniforms: &mut Uniforms,
        (layout, depth): (Layout, usize),
        side: u32,
        block: Option<usize>,
    ) -> Result<Self, O::Error> {
        let name = ["scale_src0", "scale_src1"][side as usize];
        let words = if layout.arrangement == Arrangement::Blocks { 1 } else { to.bits(name) as u16 / 32 };
        let is_vector = to.is_vector(name);
        let source = if is_vector {
            Source::Registers(to.rows(name, words)?)
        } else {
            uniform(uniforms, name, Entry::F32)
        };
        if layout.arrangement == Arrangement::Blocks {
            // Each lane has one scale, in the byte that is selected. For a constant, the scale is the
            // exponent field of the `f32`.
            let byte = bit(to, "OP_SEL", side) + 2 * bit(to, "OP_SEL_HI", side);
            let first_bit = if to.has_register(name) { 8 * byte as usize } else { 23 };
            let packing = Packing { first_bit, ..Packing::new(source, 1, 8) };
            return Ok(Self { packing, format: ScaleFormat::E8m0, run: SCALED_TOGETHER, pitch: layout.size });
        }
        // Each lane in one half of the wave has all the scales of its row or column. A scalar operand has one
        // scale for all elements.
        let [selector, chooser, code] =
            [["SCALE_OP_SEL", "SCALE_NEG", "SCALE_SRC0"], ["SCALE_OP_SEL_HI", "SCALE_NEG_HI", "SCALE_SRC1"]]
                [side as usize];
        let (items, half) = (4 * usize::from(words), block.unwrap_or(bit(to, selector, 0) as usize));
        let mut packing = Packing {
            quarters: [half; 4],
            stride: if is_vector { 8 } else { 0 },
            ..Packing::new(source, items, 8)
        };
        let mut format = match to.field(chooser) & 3 {
            0 => ScaleFormat::E8m0,
            1 => ScaleFormat::E5m3,
            2 => ScaleFormat::E4m3,
            _ => return Err(to.illegal(&format!("has a reserved format in {chooser}"))),
        };
        if to.field(code) == INLINE_ZERO {
            // The inline constant 0 stands for a scale of 1.
            (packing.flips, format) = ([127; 2], ScaleFormat::E8m0);
        }
        Ok(Self { packing, format, run: depth / items, pitch: layout.lanes })
    }
}
