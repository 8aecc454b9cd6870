//! The register allocator. It assigns registers in one pass, while instructions are emitted.
//!
//! When it runs out of registers, it evicts the value whose next use is furthest away. A value that was read
//! from one of the wave's registers, or stored to one, is not spilled. It is reloaded from that register,
//! which is called its *home*.

use rustc_hash::FxHashMap;

use crate::frame::{SPILL_SLOTS, spill_slot};
use crate::graph::{Class, Graph, Id, Location};
use crate::schedule::Schedule;

/// Where a value can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Register(u8),
    Memory(Location),
}

/// A copy that the host must emit before the instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Move {
    pub class: Class,
    pub from: Place,
    pub to: Place,
}

#[derive(Debug, Clone, Copy)]
struct State {
    class: Class,
    register: Option<u8>,
    location: Option<Location>,
    slot: Option<u32>,
    /// The positions of the uses that are yet to come, as a range of `Allocator::uses`.
    next_use: u32,
    end_of_uses: u32,
    /// Whether the next iteration of the loop needs it again.
    persists: bool,
    /// The register that it is wanted in.
    hint: Option<u8>,
}

pub(crate) struct Allocator {
    values: Vec<State>,
    uses: Vec<u32>,
    /// For each class: the registers that may be given out, those that hold a value, those that the current
    /// instruction reads, and what each holds.
    usable: [u32; 3],
    taken: [u32; 3],
    locked: [u32; 3],
    holders: [[Id; 32]; 3],
    /// The value that each of the wave's registers is the home of.
    homes: FxHashMap<Location, Id>,
    free_slots: Vec<u32>,
    slots: u32,
    position: u32,
    pub moves: Vec<Move>,
}

impl Allocator {
    /// `usable` has a bit for each register of each class.
    pub fn new<K>(graph: &Graph<K>, schedule: &Schedule, usable: [u32; 3]) -> Self {
        let mut counts = vec![0u32; graph.insts.len()];
        schedule
            .order
            .iter()
            .flat_map(|&id| graph.arguments(id))
            .for_each(|argument| counts[argument.index()] += 1);
        let mut total = 0;
        let mut values = Vec::from_iter(graph.insts.iter().zip(counts).map(|(inst, count)| {
            total += count;
            let (class, first) = (inst.class, total - count);
            State {
                class,
                register: None,
                location: None,
                slot: None,
                next_use: first,
                end_of_uses: first,
                persists: false,
                hint: None,
            }
        }));
        let mut uses = vec![0; total as usize];
        for (position, &id) in (0..).zip(&schedule.order) {
            for argument in graph.arguments(id) {
                let value = &mut values[argument.index()];
                (uses[value.end_of_uses as usize], value.end_of_uses) = (position, value.end_of_uses + 1);
            }
        }
        let (taken, locked, homes, free_slots, moves) = Default::default();
        Self {
            values,
            uses,
            usable,
            taken,
            locked,
            holders: [[Id::at(0); 32]; 3],
            homes,
            free_slots,
            slots: 0,
            position: 0,
            moves,
        }
    }

    /// Whether the frame has room for all that was spilled.
    pub fn fits(&self) -> bool {
        self.slots <= SPILL_SLOTS
    }

    pub fn hint(&mut self, id: Id, register: u8) {
        self.values[id.index()].hint = Some(register);
    }

    /// The position of the first use after the current instruction.
    fn later_use(&self, id: Id) -> Option<u32> {
        let State { next_use, end_of_uses, .. } = self.values[id.index()];
        self.uses[next_use as usize..end_of_uses as usize]
            .iter()
            .copied()
            .find(|&position| position > self.position)
    }

    /// Whether its register is free once the current instruction has read it.
    pub fn dies_in_register(&self, id: Id) -> bool {
        self.values[id.index()].register.is_some() && self.later_use(id).is_none()
    }

    pub fn place(&self, id: Id) -> Place {
        let State { register, location, .. } = self.values[id.index()];
        register
            .map(Place::Register)
            .or(location.map(Place::Memory))
            .expect("a value is somewhere until its last use")
    }

    pub fn location(&self, id: Id) -> Option<Location> {
        self.values[id.index()].location
    }

    /// Records that a value can be read from a location, unless it already has one.
    pub fn keep_in(&mut self, id: Id, location: Location) {
        let value = &mut self.values[id.index()];
        if value.location.is_none() {
            value.location = Some(location);
            self.homes.extend(location.is_home().then_some((location, id)));
        }
    }

    /// A memory location that holds the value. The value is spilled if it has none.
    pub fn in_memory(&mut self, id: Id) -> Location {
        let State { class, register, location, .. } = self.values[id.index()];
        location.unwrap_or_else(|| {
            let slot = self.free_slots.pop().unwrap_or_else(|| {
                self.slots += 1;
                self.slots - 1
            });
            let (value, location) = (&mut self.values[id.index()], Location::Frame(spill_slot(slot)));
            (value.slot, value.location) = (Some(slot), Some(location));
            self.moves.extend(register.map(|register| Move {
                class,
                from: Place::Register(register),
                to: Place::Memory(location),
            }));
            location
        })
    }

    fn vacate(&mut self, id: Id) {
        let value = &mut self.values[id.index()];
        if let Some(register) = value.register.take() {
            self.taken[value.class as usize] &= !(1 << register);
        }
    }

    fn claim(&mut self, id: Id) -> u8 {
        let State { class, hint, .. } = self.values[id.index()];
        let class = class as usize;
        if self.usable[class] & !self.taken[class] == 0 {
            let distance = |holder: Id| {
                let value = &self.values[holder.index()];
                let next = self.uses[value.next_use as usize..value.end_of_uses as usize].first();
                // A value that need not be stored is the better one to give up.
                next.map_or(u32::MAX, |next| (next - self.position) << u32::from(value.location.is_some()))
            };
            let candidates =
                (0..32).filter(|register| (self.taken[class] & !self.locked[class]) >> register & 1 != 0);
            let victim = candidates
                .map(|register| self.holders[class][register])
                .max_by_key(|&holder| distance(holder));
            let victim = victim.expect("no instruction reads all the registers of a class");
            self.in_memory(victim);
            self.vacate(victim);
        }
        let free = self.usable[class] & !self.taken[class];
        let register = hint.filter(|hint| free >> hint & 1 != 0).unwrap_or(free.trailing_zeros() as u8);
        self.put(id, register);
        register
    }

    /// Notes that a value is in a register, which must be free.
    pub fn put(&mut self, id: Id, register: u8) {
        let class = self.values[id.index()].class as usize;
        (self.values[id.index()].register, self.holders[class][usize::from(register)]) = (Some(register), id);
        self.taken[class] |= 1 << register;
        self.locked[class] |= 1 << register;
    }

    /// The register of an argument, into which it is loaded if need be.
    pub fn register(&mut self, id: Id) -> u8 {
        let class = self.values[id.index()].class;
        match self.place(id) {
            Place::Register(register) => {
                self.locked[class as usize] |= 1 << register;
                register
            }
            from => {
                let register = self.claim(id);
                self.moves.push(Move { class, from, to: Place::Register(register) });
                register
            }
        }
    }

    /// The place of an argument that may be in memory. It is only loaded if it is soon needed again, and there is room.
    pub fn operand(&mut self, id: Id) -> Place {
        const SOON: u32 = 24;
        let class = self.values[id.index()].class as usize;
        let has_room = (self.usable[class] & !self.taken[class]).count_ones() > 2;
        match self.place(id) {
            place @ Place::Memory(Location::Immediate(_)) => place,
            place @ Place::Memory(_)
                if !has_room || self.later_use(id).is_none_or(|next| next > self.position + SOON) =>
            {
                place
            }
            _ => Place::Register(self.register(id)),
        }
    }

    /// Allocates the register for a result. It may reuse the register of one of `reusable` that is not read
    /// again.
    pub fn result(&mut self, id: Id, reusable: &[Id]) -> u8 {
        for &argument in reusable {
            if self.dies_in_register(argument) {
                self.vacate(argument);
            }
        }
        self.claim(id)
    }

    /// The register for a result that starts as a copy of an argument. Ask for the other arguments first.
    pub fn result_from(&mut self, id: Id, argument: Id) -> u8 {
        let (from, class) = (self.place(argument), self.values[id.index()].class);
        if let Place::Register(register) = from {
            if self.dies_in_register(argument) {
                self.vacate(argument);
                self.put(id, register);
                return register;
            }
            self.locked[class as usize] |= 1 << register;
        }
        let register = self.claim(id);
        self.moves.push(Move { class, from, to: Place::Register(register) });
        register
    }

    /// Call before a register of the wave is overwritten, so that a value which is kept there moves out.
    pub fn evacuate(&mut self, home: Location) {
        if let Some(id) = self.homes.remove(&home) {
            let class = self.values[id.index()].class as usize;
            let locked = self.locked[class];
            self.register(id);
            (self.values[id.index()].location, self.locked[class]) = (None, locked);
        }
    }

    /// The wave's registers that are currently the home of a value.
    pub fn homes(&self) -> Vec<Location> {
        self.homes.keys().copied().collect()
    }

    /// Empties all registers, as before a call.
    pub fn spill_all(&mut self) {
        for class in 0..3 {
            for register in isakit_emu_machine::simd::set_bits(self.taken[class].into()) {
                let holder = self.holders[class][register];
                if self.later_use(holder).is_some() || self.values[holder.index()].persists {
                    self.in_memory(holder);
                }
                self.vacate(holder);
            }
        }
    }

    /// Keeps every value that is live now alive for all iterations of the loop that starts here.
    pub fn enter_loop(&mut self, before_loop: &[Id]) {
        for &id in before_loop {
            let value = &mut self.values[id.index()];
            value.persists = value.next_use < value.end_of_uses;
        }
        self.spill_all();
    }

    /// Lets other instructions take the registers that have been asked for.
    pub fn unlock(&mut self) {
        self.locked = [0; 3];
    }

    /// Ends an instruction, and frees what is not needed again.
    pub fn finish(&mut self, id: Id, arguments: &[Id]) {
        arguments.iter().for_each(|argument| self.values[argument.index()].next_use += 1);
        for &id in arguments.iter().chain([&id]) {
            let value = self.values[id.index()];
            if value.next_use == value.end_of_uses {
                self.vacate(id);
                if !value.persists {
                    self.free_slots.extend(self.values[id.index()].slot.take());
                    self.values[id.index()]
                        .location
                        .take()
                        .filter(|location| location.is_home())
                        .map(|home| self.homes.remove(&home));
                }
            }
        }
        self.unlock();
        self.position += 1;
    }
}
