//! Finds accesses that run off the end of a device variable into the next.
//!
//! Code computes a variable's address by adding a constant to the program counter. That pointer is tracked
//! through the registers, so that the checker knows which variable an access was meant for.

use isakit_isa::amd::Role;
use rustc_hash::FxHashMap;

use super::conflict::noun;
use super::{Event, FindingKind, Findings, Rule};
use crate::group::Group;
use crate::memory::Area;
use crate::module::Object;
use crate::observe::{Effects, Use};
use crate::simd::{LANES, set_bits};
use crate::touch::Direction;
use crate::wave::Wave;

/// A pointer whose low word is in a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pointer {
    /// This address of code.
    Code(u64),
    /// An address in the code object at which no variable starts, such as that of a table of addresses.
    Data,
    /// An address that was computed from that of the variable with this position.
    Variable(usize),
    /// A value that may be a variable's address. Only the replay has these, since it does not see loaded
    /// values.
    Unknown,
}

impl Pointer {
    /// The offset in the code object that an access through it must not pass, if there is one.
    pub fn end(self, object: &Object) -> Option<u64> {
        match self {
            Self::Variable(position) => Some(object.details().variables[position].1.end),
            Self::Unknown => Some(0),
            Self::Code(_) | Self::Data => None,
        }
    }
}

/// A cache of what each device address points to.
#[derive(Default)]
pub(super) struct Variables(FxHashMap<u64, Option<Pointer>>);

impl Variables {
    fn at(&mut self, address: u64, object: &Object) -> Option<Pointer> {
        let offset =
            Some(address.wrapping_sub(object.base)).filter(|&offset| offset < object.size() as u64)?;
        *self.0.entry(address).or_insert_with(|| {
            object.code_from(offset).is_none().then(|| {
                let variables = object.details().variables.iter().map(|(_, bytes)| bytes).enumerate();
                let fits = variables.filter(|(_, bytes)| bytes.start == offset && !bytes.is_empty());
                let largest = fits.max_by_key(|(_, bytes)| bytes.end);
                largest.map_or(Pointer::Data, |(position, _)| Pointer::Variable(position))
            })
        })
    }

    /// What the first result of an instruction holds, given the only pointer among its sources. `loaded` tells what a
    /// load from a table of addresses has left in a scalar register.
    pub fn result(
        &mut self,
        effects: &Effects,
        source: Option<Pointer>,
        loaded: impl FnOnce(&mut Self, u8) -> Option<Pointer>,
        object: &Object,
    ) -> Option<Pointer> {
        match (source, &*effects.writes) {
            _ if effects.reads_pc => Some(Pointer::Code(effects.end())),
            (Some(Pointer::Data), [low, _]) if effects.memory.is_some() && !low.is_vector => {
                loaded(self, low.index as u8).filter(|&pointer| pointer != Pointer::Data)
            }
            _ if !effects.passes_pointers => None,
            (Some(Pointer::Code(address)), _) => {
                self.at(address.wrapping_add_signed((effects.constant? as i32).into()), object)
            }
            (pointer, _) => pointer.filter(|&pointer| pointer != Pointer::Data),
        }
    }
}

/// The pointers of one wave.
pub(super) struct Pointers {
    /// By [`Use::cell`], each with the lanes that hold it.
    registers: Vec<Option<(Pointer, u64)>>,
    count: usize,
}

impl Pointers {
    pub fn new(wave: &Wave) -> Self {
        Self { registers: vec![None; Use::SCALAR_CELLS + usize::from(wave.registers())], count: 0 }
    }

    pub fn reset(&mut self) {
        if std::mem::take(&mut self.count) != 0 {
            self.registers.fill(None);
        }
    }

    #[inline(always)]
    pub fn is_involved(&self, effects: &Effects) -> bool {
        effects.reads_pc
            || self.count != 0
                && effects.cells.iter().any(|&cell| self.registers[usize::from(cell)].is_some())
    }

    /// The pointer that one of `registers` holds, unless several hold one.
    fn only<'u>(&self, registers: impl Iterator<Item = &'u Use>) -> Option<(Pointer, u64)> {
        let mut pointers = registers.filter_map(|register| self.registers[register.cell()]);
        pointers.next().filter(|_| pointers.next().is_none())
    }

    /// Propagates pointers through an instruction. A load must already have run.
    pub fn follow(
        &mut self,
        effects: &Effects,
        exec: u64,
        wave: &Wave,
        known: &mut Variables,
        object: &Object,
    ) {
        let source = self.only(effects.reads.iter());
        let loaded = |known: &mut Variables, place| known.at(wave.pair(place), object);
        let result = known.result(effects, source.map(|(pointer, _)| pointer), loaded, object);
        let lanes =
            source.map_or(u64::MAX, |(_, lanes)| lanes) & if effects.is_vector { exec } else { u64::MAX };
        let mut result = result.map(|pointer| (pointer, lanes));
        for register in &effects.writes {
            let (place, new) = (&mut self.registers[register.cell()], result.take());
            self.count = self.count + usize::from(new.is_some()) - usize::from(place.is_some());
            *place = new;
        }
    }

    /// Checks the access that has just run, if any, against the variable that its address comes from.
    pub fn check(&self, effects: &Effects, group: &Group<'_>, event: Event, findings: &mut Findings<'_>) {
        let address = effects.reads.iter().filter(|register| register.role == Role::Address);
        let Some((Pointer::Variable(position), lanes)) = self.only(address) else { return };
        let object = &findings.dispatch.kernel.object;
        let (name, bytes) = &object.details().variables[position];
        for touch in group.log.iter().flatten() {
            let Area::Global(slot) = touch.area else { continue };
            let offset =
                |lane| group.memory.extent(slot).0.wrapping_add(touch.offset(lane)).wrapping_sub(object.base);
            // Compilers widen loads past the end of a variable.
            let length = if touch.direction == Direction::Read { 1 } else { touch.bytes.into() };
            let is_beyond =
                |&lane: &usize| offset(lane) < object.size() as u64 && offset(lane) + length > bytes.end;
            let Some(lane) = set_bits(u64::from(touch.lanes) & lanes >> (touch.half * LANES)).find(is_beyond)
            else {
                continue;
            };
            let event =
                if effects.is_vector { event.in_lanes(1 << (touch.half * LANES + lane)) } else { event };
            findings.add(Rule::new(FindingKind::OutOfBounds, "variable"), event, None, || {
                format!(
                    "{}-byte {} at offset {} of variable {}, which has {} bytes",
                    touch.bytes,
                    noun(touch.direction),
                    offset(lane).wrapping_sub(bytes.start) as i64,
                    isakit_analysis::demangle(name),
                    bytes.end - bytes.start
                )
            });
        }
    }
}
