//! Branches, calls, traps and the barriers of the whole grid.

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::wave::{mode, scalar};

use super::Lowered;
use super::context::{Context, Onward};
use crate::definition::Condition;
use crate::{Destination, Ending, Helper, Kind, Value};

/// The trap that only asks for a debugger. Without one, the runtime's handler returns from it.
const DEBUG_TRAP: u32 = 3;
/// One entry of the branch stack, in MODE.
const ONE_DEEPER: u32 = 1 << mode::BRANCH_DEPTH_SHIFT;

impl Context<'_> {
    fn label(&self) -> Lowered<u64> {
        Ok(self.next_address().wrapping_add_signed(4 * i64::from(self.immediate("simm16")? as i16)))
    }

    /// The target address: that of the label if there is one, or else the value of a pair of registers.
    fn destination(&self, register: &str) -> Lowered<[Value; 2]> {
        if self.has_operand("simm16") {
            Ok(self.words_of(self.label()?))
        } else {
            self.uniform_pair(register)
        }
    }

    fn select_pair(&self, condition: Value, then: [Value; 2], otherwise: [Value; 2]) -> [Value; 2] {
        [0, 1].map(|word| self.ir.select(condition, then[word], otherwise[word]))
    }

    pub(super) fn branch(&self, condition: Condition) -> Lowered {
        let ir = self.ir;
        if !self.has_operand("simm16") {
            let target = self.uniform_pair("src0")?;
            self.call_once(Helper::MayReturn, &target, 0);
            self.go_on(Onward::To(target));
            return Ok(());
        }
        let holds = match condition {
            Condition::Always => ir.truth(true),
            Condition::Scc1 => self.scc(),
            Condition::Scc0 => ir.not(self.scc()),
            Condition::Vccz => self.is_empty(scalar::VCC),
            Condition::Vccnz => ir.not(self.is_empty(scalar::VCC)),
            Condition::Execz => self.is_empty(scalar::EXEC),
            Condition::Execnz => ir.not(self.is_empty(scalar::EXEC)),
        };
        self.go_on(Onward::Branch(holds, self.label()?));
        Ok(())
    }

    /// Saves the address of the next instruction, and jumps if there is a target.
    pub(super) fn link(&self) -> Lowered {
        let (place, next) = (self.scalar_place("sdst")?, self.next_address());
        if self.has_operand("simm16") || self.has_operand("src0") {
            self.go_on(Onward::To(self.destination("src0")?));
            self.call_once(Helper::EnterFunction(self.address, next), &[], 0);
        }
        self.write_scalars(place, &self.words_of(next));
        Ok(())
    }

    /// The four scalar registers of the branch stack's entry at the depth that a MODE gives.
    fn stack_entry(mode: u32) -> u8 {
        (mode >> mode::BRANCH_DEPTH_SHIFT) as u8 * 4
    }

    /// Splits the active lanes by a mask. The smaller group runs first, and the other waits on the branch
    /// stack.
    pub(super) fn fork(&self) -> Lowered {
        let ir = self.ir;
        let [low, high] = self.uniform_pair(if self.has_operand("simm16") { "sdst" } else { "src0" })?;
        let (target, next) = (self.destination("src1")?, self.words_of(self.next_address()));
        let (taking, staying) =
            (ir.and(self.exec, ir.mask(low, high)), ir.and(self.exec, ir.not(ir.mask(low, high))));
        let splits = ir.and(ir.any(taking), ir.any(staying));
        let stays_first =
            ir.select(splits, ir.below(ir.count_lanes(staying), ir.count_lanes(taking)), ir.any(staying));
        let ballots = |mask| [0, 1].map(|half| ir.ballot(mask, half));
        let later = [
            self.select_pair(stays_first, ballots(taking), ballots(staying)),
            self.select_pair(stays_first, target, next),
        ];
        for (place, word) in (Self::stack_entry(self.mode)..).zip(later.concat()) {
            self.write_scalar(place, ir.select(splits, word, self.scalar(place)));
        }
        self.write_scalar(scalar::MODE, ir.select(splits, self.mode.wrapping_add(ONE_DEEPER), self.mode));
        self.write_mask(Some(scalar::EXEC), ir.select(stays_first, staying, taking));
        self.go_on(Onward::To(self.select_pair(stays_first, next, target)));
        Ok(())
    }

    pub(super) fn join(&self) -> Lowered {
        let (ir, shallower) = (self.ir, self.mode.wrapping_sub(ONE_DEEPER));
        let is_done = ir.equal(self.uniform("src0")?, self.mode >> mode::BRANCH_DEPTH_SHIFT);
        let pair = |place: u8| [self.scalar(place), self.scalar(place + 1)];
        let entry = Self::stack_entry(shallower);
        self.write_scalar(scalar::MODE, ir.select(is_done, self.mode, shallower));
        self.write_scalars(Some(scalar::EXEC), &self.select_pair(is_done, pair(scalar::EXEC), pair(entry)));
        self.go_on(Onward::To(self.select_pair(
            is_done,
            self.words_of(self.next_address()),
            pair(entry + 2),
        )));
        Ok(())
    }

    /// Starts a loop that runs once for each half of the wave that has active lanes.
    pub(super) fn begin_halves(&self) -> Lowered {
        let (ir, [low, high]) = (self.ir, [scalar::EXEC, scalar::EXEC + 1].map(|place| self.scalar(place)));
        let (has_low, is_empty) = (ir.not_equal(low, 0), ir.equal(ir.or(low, high), 0));
        let saved = ir.select(is_empty, self.scalars("sdst", 1)?[0], ir.select(has_low, high, 0));
        self.write_scalars(self.scalar_place("sdst")?, &[saved]);
        self.write_scalar(scalar::EXEC + 1, ir.select(has_low, 0, high));
        self.go_on(Onward::Branch(is_empty, self.label()?));
        Ok(())
    }

    pub(super) fn end_halves(&self) -> Lowered {
        let (ir, [low, high]) = (self.ir, [scalar::EXEC, scalar::EXEC + 1].map(|place| self.scalar(place)));
        let (saved, is_second) = (self.scalars("sdst", 1)?[0], ir.not_equal(high, 0));
        let repeats = ir.and(ir.not(is_second), ir.not_equal(saved, 0));
        self.write_scalars(self.scalar_place("sdst")?, &[ir.select(repeats, low, saved)]);
        self.write_scalar(scalar::EXEC, ir.select(is_second, saved, ir.select(repeats, 0, low)));
        self.write_scalar(scalar::EXEC + 1, ir.select(repeats, saved, high));
        self.go_on(Onward::Branch(repeats, self.label()?));
        Ok(())
    }

    pub(super) fn halt(&self) -> Lowered {
        if self.immediate("simm16")? == 0 { Ok(()) } else { Err(Cause::Halt) }
    }

    pub(super) fn trap(&self) -> Lowered {
        match self.immediate("simm16")? & 0xff {
            DEBUG_TRAP => Ok(()),
            id => Err(Cause::Trap(id)),
        }
    }

    /// Sets the counter of a barrier of the global wave sync unit or, if it `waits`, arrives at it.
    pub(super) fn grid_barrier(&self, waits: bool) -> Lowered {
        let ir = self.ir;
        let count = ir.shuffle(self.all_lanes(self.rows("addr", 1)?), ir.first_lane(self.exec));
        let arguments = [ir.add(ir.shr(self.m0(), 16), self.field("OFFSET0")), count];
        if waits {
            // The wave runs the instruction again until it is released.
            let is_held = self.call(Helper::GridBarrier, ir.truth(true), &arguments, &[Kind::Bit])[0];
            self.lowering.exit(Ending::Sleep, Destination::Address(self.address), &[is_held]);
            self.go_on(Onward::Branch(ir.truth(true), self.next_address()));
        } else {
            self.call_once(Helper::InitializeGridBarrier, &arguments, 0);
        }
        Ok(())
    }
}
