//! Emits a trace's exits, the back edge of its loop, and its out-of-line code.

use std::mem::offset_of;

use isakit_emu_ir::{Destination, Ending, Exit};
use isakit_emu_machine::wave::{Wave, scalar};
use rustc_hash::FxHashMap;

use super::{Emitter, GENERAL, SPARE_MASK, address, in_frame, in_wave, operand_of};
use crate::allocate::Place;
use crate::frame::{Header, SAVED_REGISTERS};
use crate::graph::{Class, Id, Location};
use crate::native;
use crate::x86::assembler::{Condition, Extras, Label, Operand, RAX, RCX, RDI, RDX, RSI, RSP, ScalarOp};
use crate::x86::select::Extent;
use crate::x86::table::V;
use crate::x86::{Task, Test};

/// What is emitted after the rest of the code.
#[derive(Default)]
pub(super) struct Stubs {
    /// The stub for each exit and each placement of its values.
    ways: FxHashMap<(u32, Vec<Place>), Label>,
    /// For each pointer that may miss its window: the label of the miss, the extent, the register of the
    /// address, the label to retry at, and the label to give up at.
    windows: Vec<(Label, Extent, u8, Label, Label)>,
}

impl Emitter<'_> {
    fn exit_of(&self, way: u32) -> &Exit {
        &self.trace.function.exits[self.selection.ways[way as usize].exit as usize]
    }

    /// Moves an exit's values out of the wave's registers that the exit overwrites.
    pub(super) fn clear_way(&mut self, way: u32, values: &[Id]) {
        let homes = &self.selection.ways[way as usize].homes;
        for (position, &value) in values.iter().enumerate() {
            if let Some(source) = self
                .registers
                .location(value)
                .filter(|source| homes.contains(source) && homes.get(position) != Some(source))
            {
                self.registers.evacuate(source);
            }
        }
    }

    fn places(&self, values: &[Id]) -> Vec<Place> {
        values.iter().map(|&value| self.registers.place(value)).collect()
    }

    /// The label of a stub that takes an exit, with the exit's values in their current places.
    pub(super) fn stub(&mut self, way: u32, values: &[Id]) -> Label {
        let key = (way, self.places(values));
        *self.later.ways.entry(key).or_insert_with(|| self.code.label())
    }

    pub(super) fn window_stub(&mut self, extent: Extent, address: u8, again: Label, fails: Label) -> Label {
        let label = self.code.label();
        self.later.windows.push((label, extent, address, again, fails));
        label
    }

    pub(super) fn guard(&mut self, test: Test, way: u32, arguments: &[Id]) {
        let (tested, values) = arguments.split_at(match test {
            Test::Always | Test::SawDenormal => 0,
            Test::Any => 1,
            Test::Compare(..) => 2,
        });
        self.clear_way(way, values);
        let condition = match test {
            Test::Always => {
                self.flush();
                let places = self.places(values);
                return if self.exit_of(way).ending == Ending::Repeat {
                    self.repeat(way, places)
                } else {
                    self.leave(way, &places)
                };
            }
            Test::SawDenormal => {
                self.flush();
                self.test_for_denormals()
            }
            Test::Any => {
                let (mask, op) = (
                    self.registers.register(tested[0]),
                    if self.has_masks { V::TestMask } else { V::TestVector },
                );
                self.flush();
                self.code.simd(
                    op,
                    self.selection.width,
                    (mask, 0, Operand::Register(mask)),
                    Extras::default(),
                );
                Condition::NotEqual
            }
            Test::Compare(condition, is_wide) => {
                let (a, b) = (self.registers.register(tested[0]), self.second(tested[1], is_wide));
                self.flush();
                self.combine(ScalarOp::Compare, is_wide, a, b);
                condition
            }
        };
        let stub = self.stub(way, values);
        self.code.jump_if(condition, stub);
    }

    /// Computes in `rax` the wave's instruction count after an exit. Jumps to `over` if the wave's turn has
    /// ended or the journal is full.
    fn count_steps(&mut self, steps: u32, over: Label) {
        self.jump_if_journal_is_full(over);
        self.code.scalar(ScalarOp::Move, true, RAX, in_wave(offset_of!(Wave, steps)));
        self.code.with_immediate(ScalarOp::Add, true, Operand::Register(RAX), steps as i32);
        self.code.scalar(ScalarOp::Compare, true, RAX, in_wave(offset_of!(Wave, until)));
        self.code.jump_if(Condition::AboveOrEqual, over);
    }

    /// For each value of the loop's back edge, the register that it belongs in, if it is carried.
    fn carried_registers(&self, way: u32) -> Vec<Option<u8>> {
        let position =
            |home: &Location| self.selection.carried.iter().position(|(_, carried)| carried == home);
        self.selection.ways[way as usize]
            .homes
            .iter()
            .map(|home| position(home).map(|position| self.carried_register(position)))
            .collect()
    }

    pub(super) fn hint_carried(&mut self, body: &[Id]) {
        let graph = &self.selection.graph;
        let Some((last, Task::Guard(_, way))) = body.last().map(|&last| (last, graph[last].kind)) else {
            return;
        };
        for (&value, register) in graph.arguments(last).iter().zip(self.carried_registers(way)) {
            register.into_iter().for_each(|register| self.registers.hint(value, register));
        }
    }

    fn repeat(&mut self, way: u32, places: Vec<Place>) {
        let over = *self.later.ways.entry((way, places.clone())).or_insert_with(|| self.code.label());
        self.count_steps(self.exit_of(way).steps, over);
        self.code.store(8, in_wave(offset_of!(Wave, steps)), RAX);
        self.close_entry(self.selection.ways[way as usize].exit);
        let mut moves = Vec::from_iter(
            places
                .into_iter()
                .zip(self.carried_registers(way))
                .filter_map(|(from, to)| Some((from, Place::Register(to?)))),
        );
        moves.retain(|(from, to)| from != to);
        while let Some(&(_, first)) = moves.first() {
            match moves.iter().position(|&(_, to)| moves.iter().all(|&(from, _)| from != to)) {
                Some(ready) => {
                    let (from, to) = moves.swap_remove(ready);
                    self.copy(Class::Vector, from, to);
                }
                // The moves form a cycle, so one value waits in the spare register.
                None => {
                    let spare = Place::Register(self.spare_vector);
                    self.copy(Class::Vector, first, spare);
                    moves.iter_mut().filter(|(from, _)| *from == first).for_each(|(from, _)| *from = spare);
                }
            }
        }
        self.loop_control.into_iter().for_each(|control| self.set_control(control));
        self.code.jump(self.loop_top);
    }

    fn leave(&mut self, way: u32, places: &[Place]) {
        let (selection, trace) = (self.selection, self.trace);
        let (number, homes) = (selection.ways[way as usize].exit, &selection.ways[way as usize].homes);
        for (&home, &place) in homes.iter().zip(places) {
            self.copy(
                if let Location::Scalar(_) = home { Class::General } else { Class::Vector },
                place,
                Place::Memory(home),
            );
        }
        for (word, &place) in places[homes.len()..].iter().enumerate() {
            self.copy(Class::General, place, Place::Register(RAX));
            self.code.store(4, in_frame(offset_of!(Header, computed) + 4 * word), RAX);
        }
        self.close_entry(number);
        self.link(&trace.function.exits[number as usize]);
        self.code.load_immediate(RAX, number.into());
        self.code.jump(self.epilogue);
    }

    /// Jumps straight to the trace that an exit leads to, if that trace exists at run time and the wave's
    /// turn is not over.
    fn link(&mut self, exit: &Exit) {
        let (Ending::Jump, Destination::Address(target), Some(mode)) =
            (&exit.ending, exit.destination, exit.mode)
        else {
            return;
        };
        let Some(place) = self.program.place(target, mode) else { return };
        let (function, not_now) = (&self.trace.function, self.code.label());
        self.count_steps(exit.steps, not_now);
        self.code.load_immediate(RDX, place.entries.as_ptr().expose_provenance() as u64);
        let [masked, full] = [0, 8].map(|offset| Operand::At(RDX, offset));
        self.code.scalar(
            ScalarOp::Move,
            true,
            RCX,
            if function.constant(exit.exec) == Some(1) { full } else { masked },
        );
        if function.constant(exit.exec).is_none() {
            self.code.with_immediate(
                ScalarOp::Compare,
                function.lanes == 64,
                address(Location::Scalar(scalar::EXEC), 0),
                -1,
            );
            self.code.move_if(Condition::Equal, RCX, full);
        }
        self.code.with_immediate(ScalarOp::Compare, true, Operand::Register(RCX), 0);
        self.code.jump_if(Condition::Equal, not_now);
        self.code.store(8, in_wave(offset_of!(Wave, steps)), RAX);
        self.code.jump_to_register(RCX);
        self.code.bind(not_now);
    }

    pub(super) fn stubs(&mut self) {
        let Stubs { ways, windows } = std::mem::take(&mut self.later);
        for ((way, places), label) in ways {
            self.code.bind(label);
            self.leave(way, &places);
        }
        let open = self.code.label();
        for &(label, extent, address, again, fails) in &windows {
            self.code.bind(label);
            self.code.scalar(ScalarOp::Address, true, RAX, Operand::At(address, extent.low));
            self.code.load_immediate(RDX, extent.window.into());
            self.code.load_immediate(
                RCX,
                ((extent.high - extent.low) as u32 | if extent.writes { native::WRITES } else { 0 }).into(),
            );
            self.code.call(open);
            self.code.jump_if(Condition::NotEqual, again);
            self.code.jump(fails);
        }
        if !windows.is_empty() {
            self.code.bind(open);
            self.open_window();
        }
    }

    /// Calls [`native::open_window`] on the address in `rax`, keeps all values, and leaves its answer in the flags.
    fn open_window(&mut self) {
        let vectors =
            (0..self.spare_vector).map(|register| (Class::Vector, register, 64 * u32::from(register)));
        let masks = (1..SPARE_MASK)
            .filter(|_| self.has_masks)
            .map(|register| (Class::Mask, register, 32 * 64 + 8 * u32::from(register)));
        let general =
            (0..).zip(GENERAL).map(|(position, register)| (Class::General, register, 33 * 64 + 8 * position));
        let all = Vec::from_iter(vectors.chain(masks).chain(general).map(|(class, register, at)| {
            (class, Place::Register(register), Place::Memory(Location::Frame(SAVED_REGISTERS + at)))
        }));
        all.iter().for_each(|&(class, register, saved)| self.copy(class, register, saved));
        self.code.zero_upper();
        self.code.scalar(ScalarOp::Address, true, RDI, in_frame(0));
        self.code.scalar(ScalarOp::Move, true, RSI, operand_of(Place::Register(RAX)));
        self.code.with_immediate(ScalarOp::Sub, true, Operand::Register(RSP), 8);
        self.code.load_immediate(RAX, native::open_window as *const () as usize as u64);
        self.code.call_register(RAX);
        self.code.with_immediate(ScalarOp::Add, true, Operand::Register(RSP), 8);
        all.iter().for_each(|&(class, register, saved)| self.copy(class, saved, register));
        self.code.with_immediate(ScalarOp::And, false, Operand::Register(RAX), 1);
        self.code.ret();
    }
}
