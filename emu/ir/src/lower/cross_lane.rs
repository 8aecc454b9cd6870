//! Instructions and modifiers that move values between lanes. The rules of `specs/semantics/cross_lane.sem` say
//! from which lane each takes its value.

use isakit_isa::amd::Operand;

use super::Lowered;
use super::context::Context;
use super::operands::WORD;
use crate::definition::{Shuffle, Type};
use crate::{Helper, Kind, Value};

/// DPP8 is selected by one of two special values in the field of the first source. This is the one that reads
/// inactive lanes.
const DPP8_FETCHING_INACTIVE: u32 = 234;

/// Where each lane takes its value from.
pub(super) struct Moves {
    sources: Value,
    fetches_inactive: bool,
    /// The lanes that find a value there. The others get 0.
    found: Value,
    /// The lanes that are written.
    pub written: Value,
}

impl Context<'_> {
    /// Works out the moves for these source lanes. A lane whose source is invalid is only written, with 0, if
    /// `writes_zero` is set.
    fn moves(&self, sources: Value, is_inside: Value, fetches_inactive: bool, writes_zero: bool) -> Moves {
        let ir = self.ir;
        let found =
            if fetches_inactive { is_inside } else { ir.and(is_inside, ir.shuffle(self.exec, sources)) };
        Moves {
            sources,
            fetches_inactive,
            found,
            written: if writes_zero { self.exec } else { ir.and(self.exec, found) },
        }
    }

    /// The words of an operand after they have moved.
    pub(super) fn moved_source(&self, name: &str, ty: Type, moves: &Moves) -> Lowered<Vec<Value>> {
        let words = if moves.fetches_inactive {
            self.in_all_lanes(|| self.source(name, ty))
        } else {
            self.source(name, ty)
        }?;
        Ok(words
            .into_iter()
            .map(|word| self.ir.select(moves.found, self.ir.shuffle(word, moves.sources), 0))
            .collect())
    }

    fn write_moved(&self, name: &str, moves: &Moves) -> Lowered {
        self.write_vectors(self.rows("vdst", 1)?, &self.moved_source(name, WORD, moves)?, moves.written);
        Ok(())
    }

    /// What DPP16 or DPP8 does to a source of `words` registers, if the instruction has either.
    pub(super) fn data_parallel(&self, words: usize) -> Lowered<Option<Moves>> {
        let ir = self.ir;
        if let Some(control) = self.instruction.field("DPP_CTRL") {
            let [rows, banks] = ["ROW_MASK", "BANK_MASK"].map(|field| [ir.word(self.field(field))]);
            let arguments = [
                ("control", &[ir.word(control)][..]),
                ("is_wide", &[ir.truth(words > 1)]),
                ("rows", &rows),
                ("banks", &banks),
            ];
            let lanes = self.rule("dpp16", &arguments)?;
            if ir.constant(lanes.word("is_known")) != Some(1) {
                return Err(
                    self.illegal(format_args!("has the DPP control {control:#x}, which is reserved for it"))
                );
            }
            let moves = self.moves(
                lanes.word("source"),
                lanes.word("is_inside"),
                self.field("FI") != 0,
                self.field("BOUND_CTRL") != 0,
            );
            return Ok(Some(Moves { written: ir.and(moves.written, lanes.word("is_enabled")), ..moves }));
        }
        if self.instruction.field("LANE_SEL_0").is_none() {
            return Ok(None);
        }
        let selectors = (0..8).map(|lane| self.field(&format!("LANE_SEL_{lane}")) << (3 * lane)).sum();
        let sources = self.rule("dpp8", &[("selectors", &[ir.word(selectors)])])?.word("source");
        Ok(Some(self.moves(sources, ir.truth(true), self.field("SRC0") == DPP8_FETCHING_INACTIVE, true)))
    }

    /// Reads the lane that `src1` names or, without one, the first active lane.
    pub(super) fn read_lane(&self) -> Lowered {
        self.enter_vector_alu();
        let lane =
            if self.has_operand("src1") { self.uniform("src1")? } else { self.ir.first_lane(self.exec) };
        let value = self.in_all_lanes(|| self.source("src0", WORD))?[0];
        let result =
            self.instruction.operands().find(Operand::is_written).map_or("", |operand| operand.name());
        self.write_scalars(self.scalar_place(result)?, &[self.ir.shuffle(value, lane)]);
        Ok(())
    }

    pub(super) fn write_lane(&self) -> Lowered {
        self.enter_vector_alu();
        let (ir, value) = (self.ir, self.uniform("src0")?);
        let lane = ir.and(self.uniform("src1")?, ir.lanes as u32 - 1);
        self.write_vectors(self.rows("vdst", 1)?, &[value], ir.equal(ir.lane(), lane));
        Ok(())
    }

    /// Permutes lanes within or across rows. Each lane's selector is a nibble of two scalars, or its own
    /// value in a vector register.
    pub(super) fn permute_rows(&self, crosses: bool) -> Lowered {
        let (ir, mut choice) = (self.ir, self.source("src1", WORD)?[0]);
        if self.has_operand("src2") {
            let nibbles = [choice, self.uniform("src2")?].map(|word| ir.steady(word));
            choice = self.rule("own_nibble", &[("nibbles", &nibbles)])?.word("result");
        }
        let sources = self
            .rule("permute_rows", &[("choice", &[choice]), ("crosses", &[ir.truth(crosses)])])?
            .word("source");
        self.write_moved(
            "src0",
            &self.moves(
                sources,
                ir.truth(true),
                self.field("OP_SEL") & 1 != 0,
                self.field("OP_SEL") & 2 != 0,
            ),
        )
    }

    pub(super) fn permute_groups(&self, pattern: Shuffle) -> Lowered {
        let ir = self.ir;
        let [choice, size] = [self.uniform("src1")?, self.uniform("src2")?].map(|word| [ir.steady(word)]);
        let found =
            self.rule(&format!("group_{}", pattern.name()), &[("choice", &choice), ("size", &size)])?;
        let sources = ir.and(found.word("source"), ir.lanes as u32 - 1);
        self.write_moved("src0", &self.moves(sources, ir.truth(true), true, true))
    }

    /// Swaps the two halves of the wave. It does nothing in a wave of 32 lanes.
    pub(super) fn swap_halves(&self) -> Lowered {
        let ir = self.ir;
        if ir.lanes == 32 {
            Ok(())
        } else {
            self.write_moved("src0", &self.moves(ir.xor(ir.lane(), 32), ir.truth(true), true, true))
        }
    }

    /// Exchanges the odd runs of `length` lanes of the destination with the even runs of the source.
    pub(super) fn swap_rows(&self, length: u32) -> Lowered {
        let (ir, first, second) = (self.ir, self.rows("vdst", 1)?, self.rows("src0", 1)?);
        let is_odd = ir.not_equal(ir.and(ir.lane(), length), 0);
        for (to, from, lanes) in [(first, second, is_odd), (second, first, ir.not(is_odd))] {
            self.write_vectors(
                to,
                &[ir.shuffle(self.all_lanes(from), ir.xor(ir.lane(), length))],
                ir.and(self.exec, lanes),
            );
        }
        Ok(())
    }

    pub(super) fn swizzle(&self) -> Lowered {
        let sources =
            self.rule("swizzle", &[("pattern", &[self.ir.word(self.lds_offset()?)])])?.word("source");
        self.write_moved("addr", &self.moves(sources, self.ir.truth(true), false, true))
    }

    /// The lane that each lane's address names.
    fn addressed_lanes(&self) -> Lowered<Value> {
        let address = self.ir.add(self.vector("addr")?, self.lds_offset()?);
        let named = self.rule("addressed_lane", &[("address", &[address])])?.word("source");
        Ok(self.ir.and(named, self.ir.lanes as u32 - 1))
    }

    pub(super) fn push_lanes(&self) -> Lowered {
        let received = self.call(
            Helper::PushLanes,
            self.exec,
            &[self.vector("data0")?, self.addressed_lanes()?],
            &[Kind::Word],
        );
        self.write_vectors(self.rows("vdst", 1)?, &received, self.exec);
        Ok(())
    }

    pub(super) fn pull_lanes(&self, fetches_inactive: bool) -> Lowered {
        self.write_moved(
            "data0",
            &self.moves(self.addressed_lanes()?, self.ir.truth(true), fetches_inactive, true),
        )
    }
}
