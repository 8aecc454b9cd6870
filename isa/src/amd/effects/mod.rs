//! What an instruction does besides computing: its registers, memory, counters and control flow.

mod uses;
mod words;

pub use uses::Use;
pub use words::{Access, Counter, Flow, InstructionClass, Property, Role, Space};

use super::rows::{self, run};
use super::{Architecture, Form, Instruction, Opcode};

/// An access to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// The address space that it uses.
    pub space: Space,
    /// Whether it is a load, a store or an atomic.
    pub access: Access,
    /// The bytes that it moves for each lane, or for the wave in a scalar space. If a descriptor or M0
    /// decides the size, this is the maximum. It is 0 if there is no bound, as for an image.
    pub bytes: u32,
    /// The instruction's own offset in bytes, sign-extended and scaled.
    pub offset: i32,
}

/// An increment of a wait counter, which lasts from the instruction's issue until it completes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Raise {
    /// The counter.
    pub counter: Counter,
    /// Whether it completes in order with the other such operations on that counter. If not, only a wait for 0
    /// proves that it is complete.
    pub in_order: bool,
    /// Whether the counter tells when its sources have been read, and not when its results have arrived.
    pub guards_sources: bool,
}

/// A wait on a counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Wait {
    /// The counter.
    pub counter: Counter,
    /// How many operations may still be outstanding after it.
    pub count: u32,
}

impl Instruction {
    /// Its accesses to memory, the main one first. A paired LDS access has two, and so does a transfer
    /// between memory and LDS.
    pub fn memory(&self) -> impl Iterator<Item = MemoryAccess> + Clone + use<> {
        let (this, rows) = (*self, run(self.architecture.tables.accesses, self.form().behavior().accesses));
        rows.iter().filter(move |row| this.evaluate(row.when) != 0).map(move |row| {
            let spare = (32 - u32::from(row.signed_bits)) % 32;
            let offset = (this.evaluate(row.offset) << spare).cast_signed() >> spare;
            MemoryAccess { space: row.space, access: row.access, bytes: this.evaluate(row.bytes), offset }
        })
    }

    /// The wait counters that it increments until it completes.
    pub fn raises(&self) -> impl Iterator<Item = Raise> + Clone + use<> {
        let (this, rows) = (*self, run(self.architecture.tables.raises, self.form().behavior().raises));
        rows.iter().filter(move |row| this.evaluate(row.when) != 0).map(|row| Raise {
            counter: row.counter,
            in_order: row.in_order,
            guards_sources: row.guards_sources,
        })
    }

    /// The counters that it waits on. A wait that guarantees nothing is left out. That is so if its count is
    /// the largest that the field holds, or if a register is added to the count.
    pub fn waits(&self) -> impl Iterator<Item = Wait> + Clone + use<> {
        let (this, rows) = (*self, run(self.architecture.tables.waits, self.form().behavior().waits));
        rows.iter()
            .filter(move |row| this.evaluate(row.when) != 0)
            .map(move |row| Wait { counter: row.counter, count: this.evaluate(row.count) })
    }

    /// What else it does.
    pub fn properties(&self) -> impl Iterator<Item = Property> + Clone + use<> {
        let (this, rows) =
            (*self, run(self.architecture.tables.properties, self.form().behavior().properties));
        rows.iter().filter(move |row| this.evaluate(row.when) != 0).map(|row| row.property)
    }

    /// Whether `property` is among its [`properties`](Self::properties).
    pub fn has(&self, property: Property) -> bool {
        self.properties().any(|own| own == property)
    }

    /// Where execution goes after it.
    #[inline]
    pub fn flow(&self) -> Flow {
        self.form().behavior().flow
    }

    /// What sort of work it does.
    #[inline]
    pub fn class(&self) -> InstructionClass {
        self.form().behavior().class
    }

    fn evaluate(&self, formula: u16) -> u32 {
        self.architecture.tables.evaluate(formula, &self.words, self.wave_size)
    }
}

impl Opcode {
    /// Where execution goes after it.
    pub fn flow(self) -> Flow {
        self.first_form().behavior().flow
    }

    /// What sort of work it does.
    pub fn class(self) -> InstructionClass {
        self.first_form().behavior().class
    }

    fn first_form(self) -> Form {
        Form::new(self.architecture, self.row().forms.0)
    }
}

impl Form {
    #[inline]
    fn effects(self) -> &'static rows::Effects {
        let tables = &self.architecture.tables;
        &tables.effects[usize::from(tables.form_effects[self.index()])]
    }

    #[inline]
    fn behavior(self) -> &'static rows::Behavior {
        &self.architecture.tables.behaviors[usize::from(self.effects().behavior)]
    }
}

impl Architecture {
    /// Whether every form has effects, as it does in the built-in architectures. Tables made from the JSON of
    /// an earlier release lack them. A form without effects has the class [`InstructionClass::Unknown`], and
    /// no accesses, counters or properties. Its uses come from its operands alone, and are not safe for
    /// liveness analysis.
    pub fn has_effects(&self) -> bool {
        self.tables.behaviors.iter().all(|row| row.class != InstructionClass::Unknown)
    }
}
