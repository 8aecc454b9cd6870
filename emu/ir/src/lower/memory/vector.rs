//! The loads and stores of global, flat, scratch, buffer and LDS instructions.

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::touch::{Direction, Element, Part};
use isakit_hsaco::Feature;

use super::{Location, Operands, data_name, result_name};
use crate::lower::Lowered;
use crate::lower::context::Context;
use crate::lower::modifiers::Placement;
use crate::{Address, Value};

/// The bits of M0 that say where in LDS a direct load goes.
const LDS_BASE_MASK: u32 = 0x3_fffc;
/// How many registers a block transfer covers.
const BLOCK: u16 = 32;

impl Context<'_> {
    pub(super) fn extended(&self, mut words: Vec<Value>, element: Element) -> Vec<Value> {
        if element.is_signed && element.bytes < 4 {
            words[0] = self.ir.extend_sign(words[0], 8 * element.bytes);
        }
        words
    }

    pub(in crate::lower) fn load(&self, operands: Operands, element: Element) -> Lowered {
        if self.field("LDS") != 0 {
            return self.load_to_lds(operands, element);
        }
        let (at, name) = (self.locate(operands, element.bytes, false)?, result_name(operands));
        let words = self.read(at, Some((self.rows(name, element.words().into())?.first, element)));
        self.write_loaded(name, &self.extended(words, element), element.part, at.written)
    }

    /// Writes the result of a load, and then the status word of a buffer load with TFE. The last word of the
    /// result may fill only half a register.
    pub(super) fn write_loaded(&self, name: &str, words: &[Value], last: Part, lanes: Value) -> Lowered {
        let (rows, count) = (self.rows(name, words.len())?, words.len());
        self.write_vectors(rows, &words[..count - 1], lanes);
        let placement = Placement::of_part(last, !self.has(Feature::HalfLoadsClear));
        self.write_vector(rows.at(count - 1), words[count - 1], placement, lanes);
        if self.field("TFE") != 0 {
            self.write_vectors(self.rows(name, count + 1)?.at(count), &[self.ir.word(0)], self.exec);
        }
        Ok(())
    }

    fn store_operand(&self, at: Location, name: &str, element: Element) -> Lowered {
        let mut words = self.vectors(name, element.words().into())?;
        if element.part == Part::High {
            words[0] = self.ir.shr(words[0], 16);
        }
        self.write(at, &words, Some((self.rows(name, 1)?.first, element)));
        Ok(())
    }

    pub(in crate::lower) fn store(&self, operands: Operands, element: Element) -> Lowered {
        self.store_operand(self.locate(operands, element.bytes, false)?, data_name(operands), element)
    }

    /// The two places of an LDS instruction that moves two elements.
    pub(super) fn pair_locations(&self, bytes: u32, stride: u32) -> Lowered<[Location; 2]> {
        let (offsets, address) = (self.lds_offset()?, self.vector("addr")?);
        Ok([offsets & 0xff, offsets >> 8].map(|offset| self.in_lds(address, offset * bytes * stride, bytes)))
    }

    pub(in crate::lower) fn load_pair(&self, bytes: u32, stride: u32) -> Lowered {
        let (element, words) = (Element::plain(bytes), bytes as usize / 4);
        let rows = self.rows("vdst", 2 * words)?;
        for (at, rows) in self.pair_locations(bytes, stride)?.into_iter().zip([rows, rows.at(words)]) {
            self.write_vectors(rows, &self.read(at, Some((rows.first, element))), self.exec);
        }
        Ok(())
    }

    pub(in crate::lower) fn store_pair(&self, bytes: u32, stride: u32) -> Lowered {
        let mut parts = self.pair_locations(bytes, stride)?.into_iter().zip(["data0", "data1"]);
        parts.try_for_each(|(at, name)| self.store_operand(at, name, Element::plain(bytes)))
    }

    /// The place in LDS of an instruction that moves data between LDS and memory: a dword or four for each lane.
    pub(super) fn lds_side(&self, operands: Operands, bytes: u32) -> Location {
        let ir = self.ir;
        let offset = if operands == Operands::Buffer {
            self.field("OFFSET")
        } else {
            self.signed_field("OFFSET") as u32
        };
        let index =
            ir.add(ir.mul(ir.lane(), if bytes > 4 { 16 } else { 4 }), ir.and(self.m0(), LDS_BASE_MASK));
        self.in_lds(index, offset, bytes.max(4))
    }

    pub(in crate::lower) fn load_to_lds(&self, operands: Operands, element: Element) -> Lowered {
        let from = self.locate(operands, element.bytes, false)?;
        let words = self.extended(self.read(from, None), element);
        self.write(self.lds_side(operands, element.bytes).only(from.written), &words, None);
        Ok(())
    }

    pub(in crate::lower) fn store_from_lds(&self) -> Lowered {
        // The descriptor adds the lane's number to the address on this side too.
        let to = self.locate(Operands::Buffer, 4, false)?;
        self.write(to, &self.read(self.lds_side(Operands::Buffer, 4), None), None);
        Ok(())
    }

    /// The source `lds_direct`: one value from LDS for all lanes. M0 gives its address and its type.
    pub(in crate::lower) fn lds_direct(&self) -> Lowered<Value> {
        let (ir, selector) = (self.ir, [self.m0()]);
        let place = self.rule("lds_direct_place", &[("selector", &selector)])?;
        let reserved = Cause::IllegalInstruction("M0 gives lds_direct a reserved type".to_owned());
        self.fail_if(ir.equal(place.word("size"), 0), reserved)?;
        let lane = ir.first_lane(self.exec);
        let mut at = self.in_lds(place.word("address"), 0, 4).only(ir.equal(ir.lane(), lane));
        at.address.length = place.word("size");
        let loaded = ir.shuffle(self.read(at, None)[0], lane);
        Ok(self.rule("lds_direct_value", &[("selector", &selector), ("loaded", &[loaded])])?.word("result"))
    }

    /// Moves those of 32 consecutive registers whose bit is set in M0.
    pub(in crate::lower) fn move_block(&self, operands: Operands, direction: Direction) -> Lowered {
        let (ir, chosen) = (self.ir, self.ir.steady(self.m0()));
        let first = self.rows(if direction == Direction::Read { "vdst" } else { "data" }, 1)?;
        let start = self.locate(operands, 4, false)?;
        for word in 0..BLOCK.min(self.lowering.target.layout.vectors.saturating_sub(first.first)) {
            let (rows, lanes) =
                (first.at(word.into()), ir.and(self.exec, ir.not_equal(ir.bits(chosen, word.into(), 1), 0)));
            let at = Location { offset: start.offset + 4 * i32::from(word), ..start.only(lanes) };
            let register = Some((rows.first, Element::plain(4)));
            match direction {
                Direction::Read => self.write_vectors(rows, &self.read(at, register), lanes),
                _ => self.write(at, &[self.active_lanes(rows)], register),
            }
        }
        Ok(())
    }

    /// A transposing load. Each lane loads `bytes` bytes. In each group of `span` lanes, the loaded data is
    /// seen as rows of `span` elements of `bits` bits, and lane `j` gets column `j`.
    pub(in crate::lower) fn load_transposed(
        &self,
        operands: Operands,
        bytes: u32,
        bits: u32,
        span: u32,
    ) -> Lowered {
        let (ir, words, per_lane) = (self.ir, bytes as usize / 4, 8 * bytes / bits);
        // In a wave of 64 lanes, global loads take addresses from the low half, and spread the result over
        // both.
        let is_spread = operands == Operands::Global && ir.lanes == 64;
        let routing = |position: Value| {
            let in_lds = [ir.truth(operands == Operands::Lds)];
            self.rule(
                "transposed_lane",
                &[("position", &[position]), ("bits", &[ir.word(bits)]), ("in_lds", &in_lds)],
            )
        };
        let written = ir.or(self.exec, routing(ir.word(0))?.word("ignores_exec"));
        let loading =
            ir.and(ir.any(written), if is_spread { ir.below(ir.lane(), 32) } else { ir.truth(true) });
        let at = self.in_all_lanes(|| self.locate(operands, bytes, false))?.only(loading);
        let loaded = self.read(at, None);
        let mut gathered = vec![ir.word(0); words];
        for row in 0..per_lane {
            let column = |lane: usize| if is_spread { lane as u32 % 32 } else { lane as u32 };
            let position = |lane: usize| row * span + column(lane) % span;
            let source = routing(ir.table(|lane| column(lane) / span * span + position(lane) / per_lane))?
                .word("source");
            let theirs = Vec::from_iter(loaded.iter().map(|&word| ir.shuffle(word, source)));
            let item = ir.shift_words_right(&theirs, ir.table(|lane| position(lane) % per_lane * bits), 1)[0];
            let placed = ir.shift_words_left(&[ir.bits(item, 0, bits)], ir.word(row * bits), words);
            gathered.iter_mut().zip(placed).for_each(|(word, placed)| *word = ir.or(*word, placed));
        }
        if is_spread {
            let (low, high) = gathered.split_at(words / 2);
            gathered = low
                .iter()
                .zip(high)
                .map(|(&low, &high)| ir.select(ir.below(ir.lane(), 32), low, high))
                .collect();
        }
        self.write_vectors(self.rows("vdst", gathered.len())?, &gathered, written);
        Ok(())
    }
}

impl Location {
    /// The same location, for the lanes of `lanes`.
    pub(super) fn only(self, lanes: Value) -> Self {
        Self { address: Address { mask: lanes, ..self.address }, written: lanes, ..self }
    }
}
