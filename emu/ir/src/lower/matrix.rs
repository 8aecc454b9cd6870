//! Matrix instructions, which become one call of a helper, and the conversions in which several elements
//! share a scale.

use std::sync::Arc;

use isakit_emu_machine::fault::Cause;
use isakit_emu_matrix::{Entry, Operands, Product};
use isakit_emu_numeric::Format;

use super::Lowered;
use super::context::Context;
use super::operands::WORD;
use crate::Helper;
use crate::definition::{Item, Type};

impl Operands for &Context<'_> {
    type Error = Cause;

    fn lanes(&self) -> usize {
        self.ir.lanes
    }

    fn field(&self, name: &str) -> u32 {
        Context::field(self, name)
    }

    fn bits(&self, operand: &str) -> u32 {
        self.operand_bits(operand)
    }

    fn has(&self, operand: &str) -> bool {
        self.has_operand(operand)
    }

    fn has_register(&self, operand: &str) -> bool {
        Context::has_register(self, operand)
    }

    fn is_vector(&self, operand: &str) -> bool {
        Context::is_vector(self, operand)
    }

    fn rows(&mut self, operand: &str, words: u16) -> Lowered<u16> {
        Ok(Context::rows(self, operand, words.into())?.first)
    }

    fn illegal(&self, problem: &str) -> Cause {
        Context::illegal(self, problem)
    }

    fn unsupported(&self, what: &str) -> Cause {
        Context::unsupported(self, what)
    }
}

impl Context<'_> {
    pub(super) fn multiply(mut self: &Self, product: Product) -> Lowered {
        let (plan, mut arguments) = (product.plan(&mut self)?, vec![self.ir.word(self.mode)]);
        for (name, entry) in plan.uniforms() {
            let format = match entry {
                Entry::F64 => Format::F64,
                Entry::F16 => Format::F16,
                Entry::Bf16 => Format::BF16,
                _ => Format::F32,
            };
            let words = self.uniforms(name, Type(Item::Float(format), 1))?;
            arguments.extend([words[0], words.get(1).copied().unwrap_or_else(|| self.ir.word(0))]);
        }
        self.call_once(Helper::Matrix(Arc::new(plan)), &arguments, 0);
        Ok(())
    }

    /// Converts packed small floats, with a scale that another lane may hold.
    pub(super) fn widen(&self, from: Entry, to: Entry) -> Lowered {
        let ir = self.ir;
        let [choice, bits] = [self.field("OP_SEL"), from.widths()[0] as u32].map(|word| [ir.word(word)]);
        let place = self.rule("scale_place", &[("choice", &choice), ("bits", &bits)])?;
        let scales = ir.shuffle(self.in_all_lanes(|| self.source("src1", WORD))?[0], place.word("source"));
        let code = [ir.and(ir.shr(scales, place.word("shift")), 0xff)];
        let packed = self.vectors("src0", self.operand_bits("src0") as usize / 32)?;
        let name = format!("widen_{}_{}", from.name(), to.name());
        let words = self.rule(&name, &[("packed", &packed), ("code", &code)])?.words("result");
        self.write_vectors(self.rows("vdst", words.len())?, &words, self.exec);
        Ok(())
    }
}
