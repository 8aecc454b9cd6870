//! Works out a [`Plan`] from an instruction's shape and fields.

use isakit_emu_numeric::{Adder, Dot, Format};
use isakit_matrix_layout::{Arrangement, Entry, Layout, Line, SCALED_TOGETHER};

use crate::layout;
use crate::packing::{Packing, Source};
use crate::plan::{Arithmetic, Matrices, Plan};
use crate::scales::Scales;

/// The formats that a field can choose for A and B.
const CHOICES: [Format; 5] = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];
/// For each value of BLGP, the group of 16 lanes of B that each group reads.
const PATTERNS: [[usize; 4]; 8] =
    [[0, 1, 2, 3], [0, 1, 0, 1], [2, 3, 2, 3], [1, 2, 3, 0], [0; 4], [1; 4], [2; 4], [3; 4]];

/// How the products are added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Summing {
    /// Exactly.
    Integer,
    /// Exactly, and the sum saturates with CLAMP or in the FP16_OVFL mode.
    Saturating,
    /// By one fused multiply-add after another.
    Fused,
    /// In an `f64`, which is rounded at the end.
    Once,
    /// As `Once`, with no denormals.
    Flushing,
    /// By RDNA 3's adder.
    Truncating,
    /// By RDNA 4's adder.
    Flooring,
    /// By CDNA 3's adder.
    Guarded,
}

/// What a definition says of a matrix instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Product {
    /// Which lane holds which element.
    pub arrangement: Arrangement,
    /// The rows, and the columns, of a block of D.
    pub size: u32,
    /// The number of elements in a row of A, including those that a sparse A leaves out.
    pub depth: u32,
    /// The types of the elements of A, B and D.
    pub entries: [Entry; 3],
    /// How the products are added.
    pub summing: Summing,
    /// Whether A holds only two of every four elements. Then `src2` says which, and C is `vdst`.
    pub is_sparse: bool,
}

/// What planning needs to know of an instruction. Fields and operands have the names that the specs give them.
pub trait Operands {
    /// Why an instruction cannot run.
    type Error;

    /// How many lanes the wave has.
    fn lanes(&self) -> usize;
    /// The value of a field, or 0 if there is none of that name.
    fn field(&self, name: &str) -> u32;
    /// The width of an operand in each lane.
    fn bits(&self, operand: &str) -> u32;
    /// Whether the instruction has this operand.
    fn has(&self, operand: &str) -> bool;
    /// Whether the operand is a register of any kind.
    fn has_register(&self, operand: &str) -> bool;
    /// Whether the operand is a register with a word in each lane.
    fn is_vector(&self, operand: &str) -> bool;
    /// The first of an operand's `words` vector registers. It is an error if the operand is not a vector
    /// register, or if they do not all exist.
    fn rows(&mut self, operand: &str, words: u16) -> Result<u16, Self::Error>;
    /// An error that says that the instruction has this `problem`.
    fn illegal(&self, problem: &str) -> Self::Error;
    /// An error that says that `what` is not supported.
    fn unsupported(&self, what: &str) -> Self::Error;
}

/// The operands that are not vector registers, in the order in which they were found.
pub(crate) type Uniforms = Vec<(&'static str, Entry)>;

pub(crate) fn uniform(uniforms: &mut Uniforms, name: &'static str, entry: Entry) -> Source {
    let known = uniforms.iter().position(|&(known, _)| known == name);
    uniforms.extend(known.is_none().then_some((name, entry)));
    Source::Uniform(2 * known.unwrap_or(uniforms.len() - 1))
}

/// The format of a float, and the bits that an element takes in a register.
fn storage<O: Operands>(to: &O, entry: Entry, choice: &str) -> Result<(Format, usize), O::Error> {
    let format = match entry {
        Entry::Xf32 => Format::XF32,
        Entry::I8 | Entry::Iu8 | Entry::Iu4 | Entry::I32 | Entry::F32 => Format::F32,
        Entry::F64 => Format::F64,
        Entry::F16 => Format::F16,
        Entry::Bf16 | Entry::Bf16f32 => Format::BF16,
        Entry::E2m3 => Format::E2M3,
        Entry::E3m2 => Format::E3M2,
        Entry::E2m1 => Format::E2M1,
        Entry::E4m3 => Format::E4M3,
        Entry::E5m2 => Format::E5M2,
        Entry::E4m3fnuz => Format::E4M3FNUZ,
        Entry::E5m2fnuz => Format::E5M2FNUZ,
        Entry::Chosen => {
            let chosen = CHOICES.get(to.field(choice) as usize & 7);
            *chosen.ok_or_else(|| to.illegal(&format!("has a reserved format in {choice}")))?
        }
    };
    Ok((format, if let [bits] = entry.widths() { *bits } else { format.bits() as usize }))
}

pub(crate) fn bit(to: &impl Operands, field: &str, position: u32) -> u32 {
    to.field(field) >> position & 1
}

/// A packing of `items` elements of `bits` bits each. An element of 64 bits takes two items.
fn packing(items: usize, bits: usize) -> Packing {
    let words = bits.div_ceil(32);
    Packing { constant_words: words, ..Packing::new(Source::Registers(0), items * words, bits / words) }
}

/// The packing of C or D, if its elements have `bits` bits.
fn sums(to: &impl Operands, layout: Layout, bits: usize) -> Packing {
    let sums = packing(layout.results(), bits);
    if layout.result_stride(bits) == bits.min(32) {
        return sums;
    }
    Packing { first_bit: 16 * bit(to, "OP_SEL", 2) as usize, stride: 32, ..sums }
}

/// `packing` in the registers of an operand.
fn in_operand<O: Operands>(to: &mut O, name: &str, packing: Packing) -> Result<Packing, O::Error> {
    in_block(to, name, packing, 0)
}

/// The same, for one of several blocks that follow one another there.
fn in_block<O: Operands>(
    to: &mut O,
    name: &str,
    packing: Packing,
    block: usize,
) -> Result<Packing, O::Error> {
    let before = block as u16 * packing.words();
    Ok(Packing { source: Source::Registers(to.rows(name, before + packing.words())? + before), ..packing })
}

impl Product {
    /// How to run an instruction of this shape with these operands.
    pub fn plan<O: Operands>(self, to: &mut O) -> Result<Plan, O::Error> {
        // A sparse product's `vdst` must hold C too.
        let widest = if self.is_sparse { self.entries[2].addend() } else { self.entries[2] };
        let (size, bits) = (self.size as usize, widest.widths()[0]);
        let layout = Layout::new(self.arrangement, to.lanes(), size, bits, to.bits("vdst") as usize);
        let mut uniforms = Uniforms::new();
        let parts = match layout.blocks / layout.blocks_across().max(1) {
            0 | 1 => vec![self.part(to, &mut uniforms, layout, None)?],
            count => (0..count)
                .map(|block| self.part(to, &mut uniforms, Layout { blocks: 1, ..layout }, Some(block)))
                .collect::<Result<_, _>>()?,
        };
        Ok(Plan::new(parts, uniforms))
    }

    /// The whole product or, where blocks are stacked in the registers, one `block` of it.
    fn part<O: Operands>(
        self,
        to: &mut O,
        uniforms: &mut Uniforms,
        layout: Layout,
        block: Option<usize>,
    ) -> Result<Matrices, O::Error> {
        let choices =
            if self.arrangement == Arrangement::Blocks { ["CBSZ", "BLGP"] } else { ["OP_SEL", "OP_SEL_HI"] };
        let (a_format, a_bits) = storage(to, self.entries[0], choices[0])?;
        let (b_format, b_bits) = storage(to, self.entries[1], choices[1])?;
        let (sum, sum_bits) = storage(to, self.entries[2], "")?;
        let (addend, addend_bits) = storage(to, self.entries[2].addend(), "")?;
        let (Layout { size, lanes, blocks, .. }, depth) = (layout, self.depth as usize);
        let (bits, is_sparse) = ([a_bits, b_bits, sum_bits], self.is_sparse);
        let shape = isakit_matrix_layout::Product {
            layout,
            depth,
            bits,
            is_sparse,
            scaled_together: SCALED_TOGETHER,
        };
        if !shape.is_valid() {
            return Err(to.unsupported("matrices of this shape"));
        }
        let (stored, position) = (shape.stored_depth(), block.unwrap_or(0));
        let lines = [layout.line(stored, a_bits, false), layout.line(depth, b_bits, is_sparse)];
        let a = in_block(to, "src0", packing(lines[0].items, a_bits), position)?;
        let b = in_operand(to, "src1", packing(lines[1].items, b_bits))?;
        let [c, d] = [addend_bits, sum_bits].map(|bits| sums(to, layout, bits));
        let (group, member) = self.broadcast(to, blocks)?;
        let index_line = layout.index_line(stored, a_bits);
        let mut matrices = Matrices {
            lanes,
            arithmetic: self.arithmetic(to, [a_format, b_format], [addend, sum], stored),
            strips: layout::strips(layout, sum_bits.div_ceil(32), |block| block / group * group + member),
            columns: size.min(layout::WIDTH),
            c: self.addends(to, uniforms, c, position)?,
            d: in_block(to, "vdst", d, position)?,
            picks: is_sparse.then(|| self.picks(to, &index_line)).transpose()?,
            pick_offsets: layout::offsets(index_line, if is_sparse { stored } else { 0 }),
            scales: to
                .has("scale_src0")
                .then(|| {
                    let mut scales = |side, block| Scales::new(to, uniforms, (layout, depth), side, block);
                    Ok([scales(0, block)?, scales(1, None)?])
                })
                .transpose()?,
            size,
            offsets: [layout::offsets(lines[0], stored), layout::offsets(lines[1], depth)],
            factors: [a, b],
            has_copies: self.arrangement == Arrangement::Repeated,
        };
        self.modify(to, &mut matrices);
        Ok(matrices)
    }

    /// Where C is.
    fn addends<O: Operands>(
        self,
        to: &mut O,
        uniforms: &mut Uniforms,
        sums: Packing,
        block: usize,
    ) -> Result<Packing, O::Error> {
        let name = if self.is_sparse { "vdst" } else { "src2" };
        if to.is_vector(name) {
            return in_block(to, name, sums, block);
        }
        let entry = if self.entries[2] == Entry::I32 { Entry::F32 } else { self.entries[2].addend() };
        Ok(Packing { source: uniform(uniforms, name, entry), first_bit: 0, stride: 32, ..sums })
    }

    /// Whether CBSZ, ABID and BLGP say where A and B are read from, and have no other use.
    fn has_broadcasts(self) -> bool {
        !self.is_sparse && !matches!(self.entries[0], Entry::F64 | Entry::Chosen)
    }

    /// How many blocks of D share one block of A, and which block of that group supplies it.
    fn broadcast<O: Operands>(self, to: &O, blocks: usize) -> Result<(usize, usize), O::Error> {
        match (1 << to.field("CBSZ"), to.field("ABID") as usize) {
            (group, _) if group == 1 || !self.has_broadcasts() => Ok((1, 0)),
            (group, member) if group <= blocks && member < group => Ok((group, member)),
            _ => Err(to.illegal("has a CBSZ or an ABID that goes beyond its blocks")),
        }
    }

    /// The packing of the two-bit indices that place the stored elements of a sparse A. A register holds
    /// several sets of them, and a field selects one.
    fn picks<O: Operands>(self, to: &mut O, line: &Line) -> Result<Packing, O::Error> {
        let set = match self.arrangement {
            Arrangement::Blocks if to.field("CBSZ") & 3 != 0 => 0,
            Arrangement::Blocks => to.field("ABID"),
            _ => to.field("OP_SEL"),
        };
        in_operand(
            to,
            "src2",
            Packing { first_bit: set as usize * 2 * line.items % 32, ..packing(line.items, 2) },
        )
    }

    fn arithmetic(
        self,
        to: &impl Operands,
        factors: [Format; 2],
        sums: [Format; 2],
        stored: usize,
    ) -> Arithmetic {
        let sum = sums[1];
        let per_register =
            if factors[0] == Format::XF32 { 1 } else { (32 / factors[0].bits() as usize).max(1) };
        let measured = |adder, registers: usize| {
            Arithmetic::Measured(Dot { adder, factors, sum }, stored.min(registers * per_register))
        };
        match self.summing {
            Summing::Integer => {
                let (signed, step) = match self.arrangement {
                    Arrangement::Blocks => (3, stored),
                    Arrangement::Repeated => {
                        (to.field("NEG"), if self.entries[0] == Entry::Iu4 { 4 } else { 2 })
                    }
                    Arrangement::Interleaved | Arrangement::Stacked => (to.field("NEG"), stored / 2),
                };
                let clamps = (self.arrangement != Arrangement::Blocks).then(|| to.field("CLAMP") != 0);
                Arithmetic::Integer { signed: [signed & 1 != 0, signed & 2 != 0], step, clamps }
            }
            Summing::Saturating => {
                let signed = [0, 1].map(|side| bit(to, "NEG", side) != 0);
                Arithmetic::Integer { signed, step: stored, clamps: (to.field("CLAMP") != 0).then_some(true) }
            }
            Summing::Fused if sum == Format::F64 => Arithmetic::Double,
            Summing::Fused => Arithmetic::Single { follows_mode: self.arrangement == Arrangement::Blocks },
            Summing::Once | Summing::Flushing => {
                Arithmetic::Once { factors, sums, flushes: self.summing == Summing::Flushing }
            }
            Summing::Truncating => measured(Adder::Truncating, 1),
            Summing::Flooring => measured(Adder::Flooring, 2),
            Summing::Guarded => measured(Adder::Guarded, 4),
        }
    }

    /// Applies the fields that change what is read.
    fn modify(self, to: &impl Operands, matrices: &mut Matrices) {
        let ([a, b], is_wmma) = (&mut matrices.factors, self.arrangement != Arrangement::Blocks);
        if self.has_broadcasts() {
            b.quarters = PATTERNS[to.field("BLGP") as usize % PATTERNS.len()];
        }
        match self.entries[0] {
            Entry::Xf32 => {
                for factor in [a, b] {
                    factor.bits = Format::XF32.bits() as usize;
                    factor.first_bit = 32 - factor.bits;
                }
            }
            Entry::F64 => {
                for (position, matrix) in (0..).zip([a, b, &mut matrices.c]) {
                    matrix.flips[1] = bit(to, "BLGP", position) << 31;
                }
            }
            Entry::F16 | Entry::Bf16 => {
                // B's negation is applied to A instead. It depends on the position of the product, which for
                // a sparse A is that of A's element.
                a.flips = ["NEG", "NEG_HI"].map(|field| (bit(to, field, 0) ^ bit(to, field, 1)) << 15);
            }
            Entry::F32 if is_wmma => a.flips = [(bit(to, "NEG", 0) ^ bit(to, "NEG", 1)) << 31; 2],
            _ => {}
        }
        if is_wmma && self.entries[2] != Entry::I32 {
            matrices.c.clears = bit(to, "NEG_HI", 2) << (matrices.c.bits - 1);
            matrices.c.flips = [bit(to, "NEG", 2) << (matrices.c.bits - 1); 2];
        }
    }
}
