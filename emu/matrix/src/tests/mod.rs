//! A stand-in for an instruction and a wave, so that the tests need no specs.

mod agreement;
mod manuals;

use std::ops::Range;

use isakit_emu_numeric::Mode;

use crate::{Arrangement, Entry, Level, Operands, Plan, Product, Summing};

/// The first register of each operand.
const A: u16 = 0;
const B: u16 = 8;
const SCALES: u16 = 16;
const C: u16 = 32;
const D: u16 = 64;
const REGISTERS: usize = 96;

/// One instruction, and a wave whose registers start as zeros.
#[derive(Clone)]
struct Rig {
    product: Product,
    lanes: usize,
    blocks: u32,
    is_scaled: bool,
    fields: Vec<(&'static str, u32)>,
    /// The operands that are constants.
    uniforms: Vec<(&'static str, [u32; 2])>,
    /// The first register of C.
    c: u16,
    registers: Vec<u32>,
}

impl Rig {
    /// `mnemonic` is spelled as for CDNA 3, with the number of blocks.
    fn new(architecture: &str, lanes: usize, mnemonic: &str, fields: &[(&'static str, u32)]) -> Self {
        let words: Vec<_> = mnemonic.split('_').collect();
        let at = words.iter().position(|word| word.contains('x')).unwrap();
        let shape: Vec<u32> = words[at].split('x').map(|number| number.parse().unwrap()).collect();
        let blocks = words[at + 1].strip_suffix('b').map(|count| count.parse().unwrap());
        let names = [words[at + 1 + usize::from(blocks.is_some())], words[words.len() - 1], words[at - 1]];
        let entries = names.map(|name| match (name, architecture) {
            ("i32", _) => Entry::I32,
            ("i8", _) => Entry::I8,
            ("iu8", _) => Entry::Iu8,
            ("iu4", _) => Entry::Iu4,
            ("f64", _) => Entry::F64,
            ("f32", _) => Entry::F32,
            ("xf32", _) => Entry::Xf32,
            ("f16", _) => Entry::F16,
            ("bf16", _) => Entry::Bf16,
            ("fp8", "cdna3") => Entry::E4m3fnuz,
            ("bf8", "cdna3") => Entry::E5m2fnuz,
            ("fp8", _) => Entry::E4m3,
            ("bf8", _) => Entry::E5m2,
            _ => Entry::Chosen,
        });
        let (arrangement, summing) = match architecture {
            "rdna3" => (Arrangement::Repeated, Summing::Truncating),
            "rdna4" => (Arrangement::Interleaved, Summing::Flooring),
            "cdna2" => (Arrangement::Blocks, Summing::Flushing),
            "cdna3" => (Arrangement::Blocks, Summing::Guarded),
            _ => (Arrangement::Blocks, Summing::Once),
        };
        let summing = match entries {
            [_, _, Entry::I32] => Summing::Integer,
            [Entry::F32 | Entry::F64, ..] => Summing::Fused,
            _ => summing,
        };
        let is_sparse = words[1].ends_with("mac");
        Self {
            product: Product { arrangement, size: shape[0], depth: shape[2], entries, summing, is_sparse },
            lanes,
            blocks: blocks.unwrap_or(1),
            is_scaled: words[2] == "scale",
            fields: fields.to_vec(),
            uniforms: Vec::new(),
            c: C,
            registers: vec![0; REGISTERS * lanes],
        }
    }

    /// Sets some words, each given as a register, a lane and a value.
    fn with(mut self, words: &[(u16, usize, u32)]) -> Self {
        for &(register, lane, value) in words {
            self.words(register..register + 1)[lane] = value;
        }
        self
    }

    fn filled(mut self, registers: Range<u16>, value: u32) -> Self {
        self.words(registers).fill(value);
        self
    }

    fn words(&mut self, registers: Range<u16>) -> &mut [u32] {
        &mut self.registers
            [usize::from(registers.start) * self.lanes..usize::from(registers.end) * self.lanes]
    }

    fn plan(&self) -> Result<Plan, String> {
        self.product.plan(&mut &*self)
    }

    fn uniform_words(&self) -> Vec<u32> {
        self.uniforms.iter().flat_map(|uniform| uniform.1).collect()
    }

    /// Runs the instruction. Returns the words of D that are not zero, each with its register (counted from
    /// D's first) and its lane.
    fn run(&self) -> Vec<(u16, usize, u32)> {
        let (plan, mut after) = (self.plan().unwrap(), self.clone());
        plan.run(&mut after.registers, &self.uniform_words(), Mode::DEFAULT, Level::best());
        let words = after.words(plan.writes()).iter().enumerate().filter(|&(_, &word)| word != 0);
        words.map(|(index, &word)| ((index / self.lanes) as u16, index % self.lanes, word)).collect()
    }
}

impl Operands for &Rig {
    type Error = String;

    fn lanes(&self) -> usize {
        self.lanes
    }

    fn field(&self, name: &str) -> u32 {
        self.fields.iter().find(|field| field.0 == name).map_or(0, |field| field.1)
    }

    fn bits(&self, operand: &str) -> u32 {
        assert_eq!(operand, "vdst");
        let Product { size, entries, .. } = self.product;
        self.blocks * size * size * if entries[2] == Entry::F64 { 64 } else { 32 } / self.lanes as u32
    }

    fn has(&self, operand: &str) -> bool {
        self.is_scaled || !operand.starts_with("scale")
    }

    fn has_register(&self, operand: &str) -> bool {
        self.is_vector(operand)
    }

    fn is_vector(&self, operand: &str) -> bool {
        self.uniforms.iter().all(|uniform| uniform.0 != operand)
    }

    fn rows(&mut self, operand: &str, _: u16) -> Result<u16, String> {
        let firsts = [("src0", A), ("src1", B), ("src2", self.c), ("vdst", D), ("scale_src0", SCALES)];
        Ok(firsts.iter().find(|first| first.0 == operand).map_or(SCALES + 1, |first| first.1))
    }

    fn illegal(&self, problem: &str) -> String {
        problem.into()
    }

    fn unsupported(&self, what: &str) -> String {
        what.into()
    }
}
