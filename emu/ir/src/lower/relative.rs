//! Registers whose number depends on M0.
//!
//! As on the hardware, an index beyond the kernel's registers reads register 0, and a write to it is dropped.

use isakit_emu_machine::wave::{mode, scalar};

use super::Lowered;
use super::context::Context;
use super::operands::{TWO_WORDS, WORD};
use crate::definition::{Index, Indexing, Place, Port, Signature, View};
use crate::{Helper, Value};

/// An index that is past every register file, and still leaves room to add a register's number.
const OUT_OF_RANGE: u32 = 1 << 16;

impl Context<'_> {
    /// Applies the indexing mode to this instruction, if that is on. Bits 12 to 15 of M0 say to which operands.
    pub(super) fn enter_vector_alu(&self) {
        if self.mode & mode::GPR_INDEXING != 0 {
            let (ir, m0) = (self.ir, self.m0());
            self.indices
                .set([12, 13, 14, 15].map(|bit| Some(ir.mul(ir.bits(m0, bit, 1), ir.bits(m0, 0, 8)))));
        }
    }

    fn index(&self, index: Index) -> Option<Value> {
        match index {
            Index::Fixed => None,
            Index::M0 => Some(self.ir.min_unsigned(self.m0(), OUT_OF_RANGE)),
            Index::M0Low => Some(self.ir.bits(self.m0(), 0, 10)),
            Index::M0High => Some(self.ir.bits(self.m0(), 16, 10)),
        }
    }

    pub(super) fn move_relative(&self, source: Index, target: Index) -> Lowered {
        const MOVE: Signature<'static> = Signature {
            is_vector: true,
            inputs: &[Port(Place::Operand("src0", View::Plain), WORD)],
            outputs: &[Port(Place::Operand("vdst", View::Plain), WORD)],
            saturates: false,
        };
        self.indices.set([self.index(source), None, None, self.index(target)]);
        self.bind(&MOVE, |inputs, _| Ok(inputs.to_vec()))
    }

    pub(super) fn swap_relative(&self) -> Lowered {
        self.indices.set([self.index(Index::M0Low), None, None, self.index(Index::M0High)]);
        let [first, second] = [self.rows("vdst", 1)?, self.rows("src0", 1)?];
        let values = [self.active_lanes(second), self.active_lanes(first)];
        self.write_vectors(first, &values[..1], self.exec);
        self.write_vectors(second, &values[1..], self.exec);
        Ok(())
    }

    pub(super) fn scalar_move_relative(&self, source: Index, target: Index, words: u32) -> Lowered {
        let ir = self.ir;
        let indexed = |first: u8, index: Value| {
            let place = ir.add(index, u32::from(first));
            (place, ir.below(ir.add(place, words - 1), u32::from(scalar::TTMP)))
        };
        let mut values = self.uniforms("src0", if words == 2 { TWO_WORDS } else { WORD })?;
        if let (Some(index), Ok(Some(first))) = (self.index(source), self.scalar_place("src0")) {
            let (place, is_inside) = indexed(first, index);
            let read = |word| {
                self.call_once(Helper::ReadScalar, &[ir.add(ir.select(is_inside, place, 0), word)], 1)[0]
            };
            values = (0..words).map(read).collect();
        }
        match (self.scalar_place("sdst")?, self.index(target)) {
            (Some(first), Some(index)) => {
                let (place, is_inside) = indexed(first, index);
                for (word, value) in (0..).zip(values) {
                    self.call(Helper::WriteScalar, is_inside, &[ir.add(place, word), value], &[]);
                }
            }
            (first, _) => self.write_scalars(first, &values),
        }
        Ok(())
    }

    /// M0 holds the index in its low byte, and in bits 12 to 15 the operands that it applies to.
    pub(super) fn set_indexing(&self, change: Indexing) -> Lowered {
        let (ir, mut m0) = (self.ir, self.m0());
        if self.has_operand("src0") {
            m0 = ir.or(ir.and(m0, !0xff), ir.and(self.uniform("src0")?, 0xff));
        }
        if let Indexing::On | Indexing::Operands = change {
            let operands = self.immediate(if change == Indexing::On { "src1" } else { "simm16" })?;
            m0 = ir.or(ir.and(m0, !0xf000), (operands & 0xf) << 12);
        }
        self.write_scalar(self.lowering.m0, m0);
        match change {
            Indexing::On => self.write_scalar(scalar::MODE, ir.word(self.mode | mode::GPR_INDEXING)),
            Indexing::Off => self.write_scalar(scalar::MODE, ir.word(self.mode & !mode::GPR_INDEXING)),
            Indexing::Index | Indexing::Operands => {}
        }
        Ok(())
    }
}
