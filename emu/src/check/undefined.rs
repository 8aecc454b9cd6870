//! Tracks, for each bit of the registers, LDS and scratch, whether it comes from something that was never
//! written.

use std::collections::HashMap;

use isakit_emu_interpret::move_bytes;
use isakit_emu_ir::definition::Operation;
use isakit_isa::amd::Role;

use super::tracked::Unwritten;
use super::{Event, FindingKind, Findings};
use crate::launch::Dispatch;
use crate::memory::{Area, Data, View};
use crate::observe::{Effects, Use};
use crate::simd::{LANES, Row, set_bits};
use crate::touch::{Direction, Element, Part, Touch};
use crate::wave::Wave;

/// Where an undefined value started.
#[derive(Debug, Clone, Copy)]
pub(super) enum Origin {
    Register(Use),
    /// The area, and the load that read it.
    Memory(Area, Event),
    Allocation(Unwritten),
}

impl Origin {
    /// The same origin, for a result that was computed from the value and not just copied.
    pub fn computed(self) -> Self {
        let mut origin = self;
        if let Self::Allocation(value) = &mut origin {
            value.is_computed = true;
        }
        origin
    }

    /// `reached` says what the value decides.
    pub fn report(self, reached: &str, event: Event, findings: &mut Findings<'_>) {
        if let Self::Allocation(value) = self {
            return value.report(reached, event, findings.dispatch);
        }
        let target = &findings.dispatch.program.target;
        let load = if let Self::Memory(_, load) = self { Some(load) } else { None };
        findings.add(FindingKind::Uninitialized, event, load, || {
            let source = match self {
                Self::Register(register) => format!("register {}", register.name(target)),
                Self::Memory(Area::Lds, _) => "LDS".to_owned(),
                _ => "scratch".to_owned(),
            };
            format!("a value from never-written {source} reaches {reached}")
        });
    }
}

/// The undefined bits of LDS or of scratch. It grows as it is touched.
#[derive(Default)]
pub(super) struct Bytes {
    bits: Vec<u8>,
    /// How many bytes there are, and how many at the start are known to be defined.
    size: usize,
    defined: usize,
    /// The origin of each dword to which an undefined value was copied.
    origins: HashMap<u64, Origin>,
}

impl Bytes {
    /// Whether every byte is defined. Once a kernel has filled its LDS, accesses to it need no further
    /// checks.
    #[inline(always)]
    fn is_defined(&self) -> bool {
        self.defined >= self.size
    }

    /// Whether a touch is known to reach only defined bits. `self` must be the bits of LDS.
    #[inline(always)]
    pub fn is_defined_at(&self, touch: &Touch) -> bool {
        match touch.area {
            Area::Lds => self.is_defined(),
            Area::Scratch => false,
            Area::Global(_) => true,
        }
    }

    pub fn reset(&mut self, size: usize) {
        (self.size, self.defined) = (size, 0);
        self.bits.clear();
        self.origins.clear();
    }

    fn transfer(&mut self, touch: &Touch, direction: Direction, data: &mut [Row]) {
        while move_bytes(View::exclusive(&mut self.bits), touch, direction, data).is_none() {
            self.bits.resize((2 * self.bits.len()).max(4096), 0xff);
        }
    }
}

/// The undefined bits of a wave.
pub(super) struct Registers {
    /// By [`Use::cell`]: the lanes that have undefined bits, or for a scalar the bits themselves.
    summary: Vec<u64>,
    /// The undefined bits of the vector registers. They are valid only in the lanes of `summary`.
    bits: Wave,
    /// The origin of each register's undefined bits, by cell. It is empty until one is set. `None` means that
    /// the register itself has never been written.
    origins: Vec<Option<Origin>>,
    scratch: Bytes,
    registers: u16,
}

impl Registers {
    pub fn new(wave: &Wave) -> Self {
        Self {
            summary: Vec::new(),
            bits: wave.clone(),
            origins: Vec::new(),
            scratch: Bytes::default(),
            registers: 0,
        }
    }

    pub fn reset(&mut self, dispatch: &Dispatch) {
        let (initial, layout) = (&dispatch.initial, dispatch.program.target.layout);
        self.registers = layout.rows();
        self.scratch.reset(dispatch.scratch);
        self.bits.rows.fill(Row::splat(u32::MAX));
        self.summary.clear();
        self.summary.extend(
            (0..128).map(
                |place| {
                    if initial.defined_scalars >> place & 1 == 0 { u64::from(u32::MAX) } else { 0 }
                },
            ),
        );
        // SCC is one bit.
        self.summary.push(1);
        self.summary.extend(
            (0..self.registers)
                .map(|row| if row < initial.defined_vectors { 0 } else { self.bits.all_lanes() }),
        );
        self.origins.clear();
    }

    /// The undefined lanes of a row among `lanes`, or the undefined bits of a scalar.
    #[inline(always)]
    pub fn any(&self, register: Use, lanes: u64) -> u64 {
        self.summary[register.cell()] & if register.is_vector { lanes } else { u64::MAX }
    }

    /// The undefined bits of half a row; for a scalar, in lane 0.
    pub fn get(&self, register: Use, half: usize) -> Row {
        let (summary, mut bits) = (self.summary[register.cell()], Row::splat(0));
        match (summary >> (half * LANES)) as u32 {
            0 => {}
            lanes if register.is_vector => bits.blend(self.bits.row(register.index, half), lanes),
            scalar => bits.lanes_mut()[0] = scalar,
        }
        bits
    }

    pub fn set(&mut self, register: Use, half: usize, bits: &Row) {
        let found = if register.is_vector {
            *self.bits.row_mut(register.index, half) = *bits;
            bits.nonzero()
        } else {
            bits.lanes()[0]
        };
        let summary = &mut self.summary[register.cell()];
        *summary = *summary & !(0xffff_ffff << (half * LANES)) | u64::from(found) << (half * LANES);
    }

    /// Makes all bits of a register undefined in these lanes.
    pub fn undefine(&mut self, register: Use, lanes: u64) {
        if register.is_vector {
            self.bits.set_register(register.index, &[u32::MAX; 64], lanes);
        }
        self.summary[register.cell()] |= if register.is_vector { lanes } else { u32::MAX.into() };
    }

    pub fn origin(&self, register: Use) -> Origin {
        self.origins.get(register.cell()).copied().flatten().unwrap_or(Origin::Register(register))
    }

    pub fn set_origin(&mut self, register: Use, origin: Origin) {
        self.origins.resize(self.summary.len(), None);
        self.origins[register.cell()] = Some(origin);
    }

    /// Whether all the registers of an instruction are wholly defined, as they are in most loops.
    #[inline(always)]
    pub fn is_clean(&self, effects: &Effects) -> bool {
        effects.cells.iter().fold(0, |any, &cell| any | self.summary[usize::from(cell)]) == 0
    }

    /// Whether an instruction's results may have undefined bits.
    #[inline(always)]
    pub fn is_involved(&self, effects: &Effects, exec: u64) -> bool {
        let lanes = effects.lanes(exec);
        let any = |registers: &[Use]| registers.iter().any(|&register| self.any(register, lanes) != 0);
        any(&effects.reads)
            || (effects.merges | effects.crosses_lanes | effects.is_indexed) && any(&effects.writes)
    }

    #[inline(always)]
    pub fn define_results(&mut self, effects: &Effects, exec: u64) {
        for &register in &effects.writes {
            if register.part != Part::Whole && self.any(register, exec) != 0 {
                self.define_half(register, exec);
            } else {
                self.summary[register.cell()] &= if register.is_vector { !exec } else { 0 };
            }
        }
    }

    fn define_half(&mut self, register: Use, exec: u64) {
        let element = Element { bytes: 2, is_signed: false, part: register.part };
        for half in 0..self.bits.halves {
            let mut bits = self.get(register, half);
            bits.blend(
                &Row::new(bits.lanes().map(|old| element.place(0, old))),
                (exec >> (half * LANES)) as u32,
            );
            self.set(register, half, &bits);
        }
    }

    /// Checks the address of a memory instruction, and the data of a scalar one.
    #[inline(always)]
    pub fn check_operands(&self, effects: &Effects, exec: u64, event: Event, findings: &mut Findings<'_>) {
        if effects.is_vector && exec == 0 {
            return;
        }
        for register in effects.access_operands() {
            let lanes = self.any(register, exec);
            if lanes != 0 {
                let reached = if register.role == Role::Address { "an address" } else { "global memory" };
                self.origin(register).report(
                    reached,
                    if register.is_vector { event.in_lanes(lanes) } else { event },
                    findings,
                );
            }
        }
    }

    /// Moves undefined bits as a memory instruction moved its data.
    pub fn follow_memory(
        &mut self,
        lds: &mut Bytes,
        effects: &Effects,
        exec: u64,
        log: &[Touch],
        event: Event,
        findings: &mut Findings<'_>,
    ) {
        let mut undefined_results = Vec::new();
        for touch in log.iter().filter(|touch| touch.direction != Direction::Read) {
            let overwrites = effects.atomic.is_none_or(|operation| operation == Operation::Swap);
            undefined_results.extend(self.follow_store(lds, touch, overwrites, event, findings));
        }
        self.define_results(effects, exec);
        for (half, lanes, origin) in undefined_results {
            for &register in effects.writes.iter().filter(|register| register.is_vector) {
                self.undefine(register, u64::from(lanes) << (half * LANES));
                self.set_origin(register, origin);
            }
        }
        for touch in log
            .iter()
            .filter(|touch| touch.direction == Direction::Read && !matches!(touch.area, Area::Global(_)))
        {
            self.follow_load(lds, touch, event);
        }
    }

    /// The registers that hold the bytes of a touch.
    fn data(&self, touch: &Touch) -> impl Iterator<Item = Use> + use<> {
        let first = touch.data.map_or(self.registers, |(row, _)| row + touch.at as u16 / 4);
        (first..self.registers.min(first + touch.bytes.div_ceil(4) as u16)).map(|row| Use::new(row, true))
    }

    /// The undefined bits that a touch stores, and the lanes and the origin of the first register that has any.
    pub fn stored(&self, touch: &Touch) -> (Data, Option<(u32, Origin)>) {
        let shift = touch.half * LANES;
        let (mut data, mut undefined) = ([Row::splat(0); 4], None);
        for (register, bits) in self.data(touch).zip(&mut data) {
            if self.any(register, u64::from(touch.lanes) << shift) != 0 {
                let high =
                    if touch.data.is_some_and(|(_, element)| element.part == Part::High) { 16 } else { 0 };
                let stored = u32::MAX >> (32 - 8 * touch.bytes.min(4)) << (touch.at % 4 * 8);
                *bits = Row::new(self.get(register, touch.half).lanes().map(|bits| bits >> high & stored));
                let lanes = bits.nonzero() & touch.lanes;
                undefined = undefined.or((lanes != 0).then_some((lanes, self.origin(register))));
            }
        }
        (data, undefined)
    }

    /// Propagates undefined bits through a store or an atomic. If an atomic's old values are undefined,
    /// returns their half of the wave, their lanes and their origin.
    fn follow_store(
        &mut self,
        lds: &mut Bytes,
        touch: &Touch,
        overwrites: bool,
        event: Event,
        findings: &mut Findings<'_>,
    ) -> Option<(usize, u32, Origin)> {
        let (mut data, undefined) = self.stored(touch);
        let memory = match touch.area {
            Area::Lds => lds,
            Area::Scratch => &mut self.scratch,
            Area::Global(_) => {
                let (lanes, origin) = undefined?;
                // A value that is only copied from one allocation to another is left to the tracker.
                let is_moved = matches!(origin, Origin::Allocation(value) if !value.is_computed);
                if !is_moved || touch.direction == Direction::Update {
                    origin.report(
                        "global memory",
                        event.in_lanes(u64::from(lanes) << (touch.half * LANES)),
                        findings,
                    );
                }
                return None;
            }
        };
        if undefined.is_none() && memory.is_defined() {
            return None;
        }
        let mut old_values = None;
        if touch.direction == Direction::Update {
            let mut old = [Row::splat(0); 4];
            memory.transfer(touch, Direction::Read, &mut old);
            let lanes = old[0].nonzero() | old[1].nonzero();
            old_values = (lanes != 0).then(|| (touch.half, lanes, origin_in(memory, touch, lanes, event)));
            if !overwrites {
                data.iter_mut().for_each(|bits| bits.blend(&Row::splat(u32::MAX), lanes));
            }
        }
        memory.transfer(touch, Direction::Write, &mut data);
        let rest = &memory.bits[memory.defined.min(memory.bits.len())..];
        memory.defined += rest.iter().position(|&bits| bits != 0).unwrap_or(rest.len());
        if let Some((lanes, origin)) = undefined {
            for lane in set_bits(lanes.into()) {
                memory.defined = memory.defined.min(touch.offset(lane) as usize);
                memory.origins.extend(
                    (0..touch.bytes.div_ceil(4))
                        .map(|word| (touch.offset(lane) / 4 + u64::from(word), origin)),
                );
            }
        }
        old_values
    }

    fn follow_load(&mut self, lds: &mut Bytes, touch: &Touch, event: Event) {
        let memory = if touch.area == Area::Lds { &mut *lds } else { &mut self.scratch };
        if touch.data.is_none() || memory.is_defined() {
            return;
        }
        let mut data = [Row::splat(0); 4];
        memory.transfer(touch, Direction::Read, &mut data);
        self.receive(touch, &data, |own, lanes, _| {
            origin_in(if touch.area == Area::Lds { lds } else { &own.scratch }, touch, lanes, event)
        });
    }

    /// Puts the undefined bits that a touch loaded into its registers. `origin` is called with the lanes that
    /// have any, and the index of the loaded dword.
    pub fn receive(&mut self, touch: &Touch, data: &Data, origin: impl Fn(&Self, u32, usize) -> Origin) {
        let Some((_, element)) = touch.data else { return };
        for (word, (register, loaded)) in self.data(touch).zip(data).enumerate() {
            let lanes = loaded.nonzero();
            if lanes != 0 {
                let old = self.get(register, touch.half);
                let bits =
                    std::array::from_fn(|lane| old.lanes()[lane] | element.place(loaded.lanes()[lane], 0));
                self.set(register, touch.half, &Row::new(bits));
                self.set_origin(register, origin(self, lanes, word));
            }
        }
    }
}

/// The origin of what the lowest of `lanes` read. That is this load, unless the undefined value was stored
/// there from somewhere else.
fn origin_in(memory: &Bytes, touch: &Touch, lanes: u32, event: Event) -> Origin {
    let copied = memory.origins.get(&(touch.offset(lanes.trailing_zeros() as usize) / 4));
    copied
        .copied()
        .unwrap_or(Origin::Memory(touch.area, event.in_lanes(u64::from(lanes) << (touch.half * LANES))))
}
