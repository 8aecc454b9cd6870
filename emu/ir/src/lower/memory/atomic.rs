//! Atomics of the vector unit, on every kind of memory.

use std::sync::Arc;

use isakit_emu_machine::touch::{Direction, Element};
use isakit_emu_numeric::{Format, Mode};
use isakit_hsaco::Feature;

use super::{Location, Operands, Transfer, data_name, result_name};
use crate::build::Builder;
use crate::definition::{Number, Operation};
use crate::lower::context::Context;
use crate::lower::{Lowered, tree};
use crate::{Hints, Space, Update, Value, passes};

impl Number {
    pub(super) fn words(self) -> usize {
        if matches!(self, Self::U64 | Self::I64 | Self::F64) { 2 } else { 1 }
    }
}

impl Operation {
    /// How many data operands it takes.
    pub(super) fn operands(self) -> usize {
        if matches!(self, Self::CompareSwap | Self::CompareFirstSwap | Self::MaskOr | Self::Wrap) {
            2
        } else {
            1
        }
    }
}

impl Context<'_> {
    /// Lowers the rule of an atomic to a function of its own. Only a flat atomic must find out at run time
    /// whether it is in LDS.
    pub(super) fn update(&self, operation: Operation, number: Number, space: Space) -> Lowered<Arc<Update>> {
        let ir = Builder::new(self.ir.lanes, Hints::Ignored);
        let [old, data, second] = [0, 2, 4]
            .map(|first| Vec::from_iter((first..).take(number.words()).map(|word| ir.parameter(word))));
        let is_flat = space == Space::Flat;
        let in_lds = if is_flat { ir.not_equal(ir.parameter(6), 0) } else { ir.truth(space == Space::Lds) };
        // `bf16` has no denormal mode of its own.
        let (format, mode) = (if number == Number::F32 { Format::F32 } else { Format::F16 }, Mode(self.mode));
        let [is_flat, flushes_inputs, flushes_results] =
            [is_flat, mode.flushes_inputs(format), mode.flushes_results(format)]
                .map(|holds| [ir.truth(holds)]);
        let arguments = [
            ("old", &old[..]),
            ("data", &data),
            ("second", &second),
            ("in_lds", &[in_lds]),
            ("is_flat", &is_flat),
            ("flushes_inputs", &flushes_inputs),
            ("flushes_results", &flushes_results),
        ];
        let setting = tree::Setting { mode: Mode::DEFAULT.0, clamp: false, lanes: ir.truth(true), serial: 0 };
        let name = format!("atomic_{}_{}", operation.name(), number.name());
        let found = tree::rule(&ir, self.lowering.definitions, &name, &arguments, setting);
        let results = found.map_err(|what| self.unsupported(&what))?.words("result");
        let mut function = ir.finish();
        passes::remove_unused(&mut function, &results);
        Ok(Arc::new(Update { operation, function, results }))
    }

    /// Adds an atomic access, and returns the old values if `has_result` is set. `data` has the first
    /// register of the operands, if they come from registers, and their words.
    pub(super) fn change(
        &self,
        at: Location,
        (operation, number): (Operation, Number),
        data: (Option<u16>, &[Value]),
        has_result: bool,
    ) -> Lowered<Vec<Value>> {
        let (update, register) = (
            Some(self.update(operation, number, at.space)?),
            data.0.map(|row| (row, Element::plain(at.bytes))),
        );
        Ok(self.access(at, Direction::Update, Transfer { data: data.1, register, update, has_result }))
    }

    pub(in crate::lower) fn atomic(
        &self,
        operands: Operands,
        operation: Operation,
        number: Number,
    ) -> Lowered {
        let (words, name, result) = (number.words(), data_name(operands), result_name(operands));
        let data = match (operation.operands(), operands) {
            (2, Operands::Lds) => [self.vectors(name, words)?, self.vectors("data1", words)?].concat(),
            (count, _) => self.vectors(name, count * words)?,
        };
        let at = self.locate(operands, 4 * words as u32, true)?;
        let rows = self.is_written(result).then(|| self.rows(result, words)).transpose()?;
        let old =
            self.change(at, (operation, number), (Some(self.rows(name, 1)?.first), &data), rows.is_some())?;
        rows.into_iter().for_each(|rows| self.write_vectors(rows, &old, at.written));
        Ok(())
    }

    pub(in crate::lower) fn swap_pair(&self, bytes: u32, stride: u32) -> Lowered {
        let number = if bytes == 8 { Number::U64 } else { Number::U32 };
        let (words, mut rows) = (number.words(), self.rows("vdst", 2 * number.words())?);
        for (at, name) in self.pair_locations(bytes, stride)?.into_iter().zip(["data0", "data1"]) {
            let data = self.vectors(name, words)?;
            let old =
                self.change(at, (Operation::Swap, number), (Some(self.rows(name, 1)?.first), &data), true)?;
            self.write_vectors(rows, &old, self.exec);
            rows = rows.at(words);
        }
        Ok(())
    }

    /// An atomic whose operand is in LDS too.
    pub(in crate::lower) fn atomic_from_lds(&self, operation: Operation, number: Number) -> Lowered {
        let (bytes, offset) = (4 * number.words() as u32, self.ir.word(self.lds_offset()?));
        let places =
            self.rule("second_lds_address", &[("given", &[self.vector("addr")?]), ("offset", &[offset])])?;
        let data = self.read(self.in_lds(places.word("source"), 0, bytes), None);
        self.change(self.in_lds(places.word("target"), 0, bytes), (operation, number), (None, &data), false)
            .map(drop)
    }

    /// Changes a counter in LDS by the number of active lanes, and gives them all its old value.
    pub(in crate::lower) fn count_lanes(&self, operation: Operation) -> Lowered {
        let (ir, rows, lane) = (self.ir, self.rows("vdst", 1)?, self.ir.first_lane(self.exec));
        let base = if self.has(Feature::AppendIgnoresM0) { ir.word(0) } else { ir.bits(self.m0(), 0, 16) };
        let at = self.in_lds(base, self.lds_offset()?, 4).only(ir.and(self.exec, ir.equal(ir.lane(), lane)));
        let old = self.change(at, (operation, Number::U32), (None, &[ir.count_lanes(self.exec)]), true)?;
        self.write_vectors(rows, &[ir.shuffle(old[0], lane)], self.exec);
        Ok(())
    }
}
