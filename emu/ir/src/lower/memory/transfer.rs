//! Asynchronous and tensor transfers between global memory and LDS, and the barriers in LDS that go with them.

use super::{Location, Operands};
use crate::definition::{Number, Operation};
use crate::lower::Lowered;
use crate::lower::context::Context;
use crate::{Helper, Value};

impl Context<'_> {
    /// The global and the LDS location of an asynchronous transfer. The instruction's offset applies to both.
    fn async_ends(&self, lds_operand: &str, bytes: u32) -> Lowered<[Location; 2]> {
        let lds = self.in_lds(self.vector(lds_operand)?, self.signed_field("OFFSET") as u32, bytes);
        Ok([self.locate(Operands::Global, bytes, false)?, lds])
    }

    pub(in crate::lower) fn load_async(&self, bytes: u32) -> Lowered {
        let [global, lds] = self.async_ends("vdst", bytes)?;
        let address = [self.ir.add(lds.address.index, lds.offset as u32)];
        let lds_bytes = [self.ir.word(self.lowering.target.features.quantities.lds_bytes)];
        let found = self.rule("async_load_lane", &[("address", &address), ("lds_bytes", &lds_bytes)])?;
        let lanes = self.ir.and(self.exec, found.word("takes_part"));
        self.write(lds.only(lanes), &self.read(global.only(lanes), None), None);
        Ok(())
    }

    pub(in crate::lower) fn store_async(&self, bytes: u32) -> Lowered {
        let [global, lds] = self.async_ends("data", bytes)?;
        self.write(global, &self.read(lds, None), None);
        Ok(())
    }

    fn arrive(&self, at: Location, count: Value, has_result: bool) -> Lowered<Vec<Value>> {
        self.change(at, (Operation::Arrive, Number::U64), (None, &[count, self.ir.word(0)]), has_result)
    }

    pub(in crate::lower) fn arrive_in_lds(&self) -> Lowered {
        let count = if self.has_operand("data0") { self.vector("data0")? } else { self.ir.word(1) };
        let rows = self.is_written("vdst").then(|| self.rows("vdst", 2)).transpose()?;
        let old = self.arrive(self.locate(Operands::Lds, 8, true)?, count, rows.is_some())?;
        rows.into_iter().for_each(|rows| self.write_vectors(rows, &old, self.exec));
        Ok(())
    }

    pub(in crate::lower) fn move_tensor(&self, is_store: bool) -> Lowered {
        let ir = self.ir;
        let group = |name, words| match self.has_operand(name) {
            true => self.scalars(name, words),
            false => Ok(vec![ir.word(0); words]),
        };
        let (first, second) = (group("vaddr0", 4)?, group("vaddr1", 8)?);
        let (third, fourth) = (group("vaddr2", 4)?, group("vaddr3", 4)?);
        let descriptor = [
            ("first", &first[..]),
            ("second", &second),
            ("third", &third),
            ("fourth", &fourth),
            ("is_store", &[ir.truth(is_store)]),
        ];
        let (shape, options) =
            (self.rule("tensor_shape", &descriptor)?, self.rule("tensor_options", &descriptor)?);
        let arguments = [
            [
                "address",
                "element_bytes",
                "columns",
                "tile",
                "extent",
                "extents",
                "inner_strides",
                "outer_strides",
            ]
            .map(|name| shape.words(name))
            .concat(),
            ["lds_address", "padding", "repeats", "index_bits"].map(|name| options.words(name)).concat(),
            third,
            fourth,
        ];
        self.call_once(Helper::Tensor { is_store }, &arguments.concat(), 0);
        let lane = ir.and(options.word("arrives"), ir.equal(ir.lane(), 0));
        self.arrive(self.in_lds(options.word("barrier_address"), 0, 8).only(lane), ir.word(1), false)
            .map(drop)
    }
}
