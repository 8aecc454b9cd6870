//! What an instruction reads and writes, from the generated tables.

use std::collections::BTreeSet;
use std::ops::Range;

use isakit_emu_ir::definition::Operation;
use isakit_emu_ir::{BarrierOp, Function, Helper, Layout, Op, Target};
use isakit_isa::amd::{
    self as isa, Instruction, InstructionClass, Property, Raise, RegisterFile, Role, Space, Value, Wait,
};

use crate::touch::{Direction, Part, Touch};
use crate::wave::scalar;

/// One register of an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Use {
    /// The index of a vector register among the wave's rows, or of a scalar register among its scalars.
    pub index: u16,
    pub is_vector: bool,
    pub part: Part,
    pub role: Role,
}

impl Use {
    pub fn new(index: u16, is_vector: bool) -> Self {
        Self { index, is_vector, part: Part::Whole, role: Role::Data }
    }

    /// The register's *cell*: its index in one numbering of all registers, with the scalars first.
    #[inline(always)]
    pub fn cell(self) -> usize {
        usize::from(self.index) + if self.is_vector { Self::SCALAR_CELLS } else { 0 }
    }

    pub const SCALAR_CELLS: usize = scalar::SCC as usize + 1;

    /// Every register of a kernel.
    pub fn all(layout: Layout) -> impl Iterator<Item = Self> {
        let scalars = (0..Self::SCALAR_CELLS as u16).map(|place| Self::new(place, false));
        scalars.chain((0..layout.rows()).map(|row| Self::new(row, true)))
    }

    pub fn name(self, target: &Target) -> String {
        let Layout { first_accumulator, accumulators, .. } = target.layout;
        let (index, place) = (self.index, self.index as u8);
        let mask = |name: &str, low: u8| format!("{name}_{}", if place == low { "lo" } else { "hi" });
        match place {
            _ if self.is_vector && accumulators > 0 && index >= first_accumulator => {
                format!("a{}", index - first_accumulator)
            }
            _ if self.is_vector => format!("v{index}"),
            _ if place == target.m0() => "m0".to_owned(),
            scalar::SCC => "scc".to_owned(),
            scalar::EXEC.. => mask("exec", scalar::EXEC),
            scalar::TTMP.. => format!("ttmp{}", place - scalar::TTMP),
            scalar::VCC.. => mask("vcc", scalar::VCC),
            _ => format!("s{index}"),
        }
    }
}

/// The registers of a use, given the high bits of its register number. Those that the kernel does not have
/// are left out.
fn registers((listed, high): (isa::Use, u16), target: &Target) -> impl Iterator<Item = Use> {
    let (layout, mask_words) = (target.layout, target.lanes() as u16 / 32);
    let (first, count, end, is_vector) = match listed.value {
        Value::Register(register) => {
            let (index, count) = (u16::from(register.index), u16::from(register.count));
            match register.file {
                RegisterFile::Scalar => (index, count, scalar::CODES.into(), false),
                RegisterFile::Accumulator => (
                    layout.first_accumulator + index,
                    count,
                    layout.first_accumulator + layout.accumulators,
                    true,
                ),
                _ => (high + index, count, layout.vectors, true),
            }
        }
        Value::Special(special) if special.name() == "scc" => (scalar::SCC.into(), 1, u16::MAX, false),
        Value::Special(special) if special.name() == "vccz" => {
            (scalar::VCC.into(), mask_words, u16::MAX, false)
        }
        Value::Special(special) if special.name() == "execz" => {
            (scalar::EXEC.into(), mask_words, u16::MAX, false)
        }
        _ => (0, 0, 0, false),
    };
    let part = match listed.bytes {
        isa::Use::LOW if is_vector => Part::Low,
        isa::Use::HIGH if is_vector => Part::High,
        _ => Part::Whole,
    };
    (first..end.min(first + count)).map(move |index| Use { index, is_vector, part, role: listed.role })
}

#[derive(Default)]
pub(crate) struct Effects {
    /// A serial number. A kernel's instructions are numbered in the order in which they are first reached.
    pub serial: usize,
    pub address: u64,
    pub instruction: Option<Instruction>,
    /// The registers that it reads. This leaves out the mask that it runs under, and old values that a write
    /// only keeps.
    pub reads: Box<[Use]>,
    pub writes: Box<[Use]>,
    /// The cells of `reads` and `writes`, each once.
    pub cells: Box<[u16]>,
    /// The counters that tell when its results have arrived, and what it waits for.
    pub raises: Box<[Raise]>,
    pub waits: Box<[Wait]>,
    /// How many operations each of those counters can count.
    pub counter_limits: [Option<u8>; 2],
    /// A load may overwrite the result of an outstanding one if they share one of these bits.
    pub write_queues: u8,
    /// Its main access.
    pub memory: Option<(Space, Direction)>,
    pub atomic: Option<Operation>,
    /// Whether it runs in each active lane.
    pub is_vector: bool,
    /// Whether it only computes: it is no wait or barrier, and is on no counter.
    pub only_computes: bool,
    /// Whether it is an atomic with a result, or a load or store that asks for coherence.
    pub synchronizes: bool,
    /// Whether it invalidates caches, which is how an acquire ends.
    pub acquires: bool,
    /// Whether it writes caches back, which is how a release starts.
    pub writes_back: bool,
    pub signals_barrier: bool,
    pub awaits_barrier: bool,
    /// A signal or a wait at a named barrier or at the cluster's. The two fields above are for the workgroup's own.
    pub meeting: Option<BarrierOp>,
    /// Whether a lane's result depends on other lanes, or it touches inactive ones.
    pub crosses_lanes: bool,
    /// Whether M0 decides which registers it uses.
    pub is_indexed: bool,
    /// Whether it computes a result that may keep part of the register's old value.
    pub merges: bool,
    /// As `merges`, but also true for a load of such a result.
    pub keeps_some: bool,
    pub writes_exec: bool,
    /// Whether its result is the address of the next instruction.
    pub reads_pc: bool,
    /// Whether a pointer among its sources carries over to its first result. That is false for an instruction
    /// that selects between sources or lanes.
    pub passes_pointers: bool,
    /// Whether it is a load that a loop repeats until the value changes. Such a load must be atomic in the
    /// source.
    pub polls: bool,
    /// Its first constant source.
    pub constant: Option<u32>,
}

fn cells(reads: &[Use], writes: &[Use]) -> Box<[u16]> {
    BTreeSet::from_iter(reads.iter().chain(writes).map(|register| register.cell() as u16))
        .into_iter()
        .collect()
}

impl Effects {
    /// `function` is the instruction lowered, which knows what depends on MODE and on the code object's settings.
    pub fn new(address: u64, instruction: Option<Instruction>, function: &Function, target: &Target) -> Self {
        let Some(instruction) = instruction else { return Self { address, ..Self::default() } };
        // Every wave has its scratch at the same address here, so FLAT_SCRATCH decides nothing.
        let msbs = target.features.register_msbs(function.starts.first().map_or(0, |start| start.mode));
        let uses = || {
            msbs.uses(&instruction).filter(|(listed, _)| {
                !matches!(listed.role, Role::Mask | Role::Kept) && listed.operand != "flat_scratch"
            })
        };
        let [reads, mut writes] = [false, true].map(|is_write| {
            Vec::from_iter(
                uses()
                    .filter(|(listed, _)| listed.is_write == is_write)
                    .flat_map(|listed| registers(listed, target)),
            )
        });
        let is_vector = reads.iter().chain(&writes).any(|register| register.is_vector);
        if let Some((_, element)) = function.accesses.iter().find_map(|access| access.register) {
            writes
                .iter_mut()
                .filter(|register| register.is_vector)
                .for_each(|register| register.part = element.part);
        }
        let is_indexed = instruction.has(Property::Indexes)
            || function
                .calls
                .iter()
                .any(|call| matches!(call.helper, Helper::ReadVector { .. } | Helper::WriteVector { .. }));
        if is_indexed {
            writes = Use::all(target.layout).collect();
        }
        // The tables list no access for the source `lds_direct`. A grid barrier is kept in global memory.
        let space = instruction.memory().next().map_or(Space::Lds, |access| access.space);
        let meets_grid = function
            .calls
            .iter()
            .any(|call| matches!(call.helper, Helper::GridBarrier | Helper::InitializeGridBarrier));
        let memory = function
            .accesses
            .first()
            .map(|access| (space, access.direction))
            .or(meets_grid.then_some((Space::Global, Direction::Update)));
        let raises = Box::from_iter(instruction.raises().filter(|raise| !raise.guards_sources));
        let waits = Box::from_iter(instruction.waits());
        let meeting = function.calls.iter().find_map(|call| match call.helper {
            Helper::OtherBarrier(op @ (BarrierOp::Signal | BarrierOp::Wait)) => Some(op),
            _ => None,
        });
        let [signals_barrier, awaits_barrier] = [Property::SignalsBarrier, Property::AwaitsBarrier]
            .map(|property| instruction.has(property) && !meets_grid && meeting.is_none());
        let [acquires, writes_back] = [Property::InvalidatesCaches, Property::WritesBackCaches]
            .map(|property| instruction.has(property));
        let keeps_some = uses().any(|(listed, _)| listed.is_write && !listed.kills());
        let is_pc = |(listed, _): (isa::Use, u16)| matches!(listed.value, Value::Special(special) if special.name() == "pc");
        // One mask is EXEC.
        let masks = function.order.iter().filter(|&&value| function[value].op == Op::Mask).count();
        let chooses = masks > 1 || reads.iter().any(|read| read.cell() == usize::from(scalar::SCC));
        Self {
            serial: 0,
            address,
            instruction: Some(instruction),
            cells: cells(&reads, &writes),
            counter_limits: [None; 2],
            write_queues: 0,
            writes_back,
            keeps_some,
            writes_exec: writes.iter().any(|it| !it.is_vector && it.index & !1 == u16::from(scalar::EXEC)),
            reads_pc: instruction.flow() == isa::Flow::Next && uses().any(is_pc),
            passes_pointers: memory.is_none()
                && instruction.paired().is_none()
                && !(chooses || is_indexed || instruction.has(Property::CrossesLanes)),
            reads: reads.into(),
            writes: writes.into(),
            only_computes: raises.is_empty()
                && waits.is_empty()
                && memory.is_none()
                && meeting.is_none()
                && !(signals_barrier || awaits_barrier || acquires || writes_back),
            raises,
            waits,
            memory,
            atomic: function.accesses.iter().find_map(|access| Some(access.update.as_ref()?.operation)),
            is_vector,
            synchronizes: meets_grid || instruction.has(Property::Coherent),
            acquires,
            signals_barrier,
            awaits_barrier,
            meeting,
            crosses_lanes: instruction.has(Property::CrossesLanes),
            is_indexed,
            merges: memory.is_none() && keeps_some,
            polls: false,
            constant: instruction.operands().find_map(|operand| match operand.value() {
                Value::Integer(value) => Some(value as u32),
                Value::Float(value) => Some(value.to_f32().to_bits()),
                Value::Literal(value) => Some(value as u32),
                Value::Immediate(value) => Some(value),
                _ => None,
            }),
        }
    }

    /// The registers of a memory instruction that must be defined: its address, and all its scalars.
    #[inline(always)]
    pub fn access_operands(&self) -> impl Iterator<Item = Use> {
        self.reads.iter().copied().filter(|register| register.role == Role::Address || !register.is_vector)
    }

    /// Whether it does nothing but wait.
    #[inline(always)]
    pub fn only_waits(&self) -> bool {
        self.cells.is_empty() && !self.waits.is_empty()
    }

    /// Whether one of its touches counts as atomic. A load to LDS may be coherent, but its store is not.
    #[inline(always)]
    pub fn is_atomic(&self, touch: &Touch) -> bool {
        let is_main = self.memory.is_some_and(|(_, direction)| direction == touch.direction);
        touch.direction == Direction::Update || is_main && (self.synchronizes || self.polls)
    }

    /// Whether a wave may learn from it of what runs elsewhere, or hand over a lock with it. An atomic that only
    /// combines a value into memory does neither.
    pub fn may_communicate(&self) -> bool {
        let swaps = matches!(
            self.atomic,
            Some(Operation::Swap | Operation::CompareSwap | Operation::CompareFirstSwap)
        );
        self.synchronizes || self.polls || swaps || self.atomic.is_some() && !self.writes.is_empty()
    }

    /// The address after it.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.address + self.instruction.map_or(0, |instruction| instruction.size() as u64)
    }

    pub fn class(&self) -> InstructionClass {
        self.instruction.map_or(InstructionClass::Unknown, |instruction| instruction.class())
    }

    /// The lanes whose registers it may use.
    #[inline(always)]
    pub fn lanes(&self, exec: u64) -> u64 {
        if self.crosses_lanes { u64::MAX } else { exec }
    }
}

/// Splits a block into *stretches* that can be checked as one instruction, each with its combined effects.
/// The instructions of a stretch only compute whole registers, lane by lane, and only the last may change
/// EXEC.
pub(super) fn stretches(block: &[&Effects]) -> Vec<(Range<usize>, Effects)> {
    let is_simple = |effects: &Effects| {
        effects.only_computes && !(effects.merges || effects.crosses_lanes || effects.is_indexed)
    };
    let (mut found, mut end) = (Vec::new(), 0);
    for stretch in block.chunk_by(|first, next| is_simple(first) && is_simple(next) && !first.writes_exec) {
        end += stretch.len();
        let [first, _, ..] = stretch else { continue };
        let (mut reads, mut writes) = (Vec::<Use>::new(), Vec::<Use>::new());
        let has =
            |registers: &[Use], wanted: &Use| registers.iter().any(|known| known.cell() == wanted.cell());
        for effects in stretch {
            for register in &effects.reads {
                reads.extend(
                    (!has(&reads, register) && !has(&writes, register))
                        .then_some(Use::new(register.index, register.is_vector)),
                );
            }
            for register in &effects.writes {
                writes.extend((!has(&writes, register)).then_some(register));
            }
        }
        let (address, cells) = (first.address, cells(&reads, &writes));
        let all = Effects {
            address,
            cells,
            reads: reads.into(),
            writes: writes.into(),
            only_computes: true,
            reads_pc: stretch.iter().any(|effects| effects.reads_pc),
            ..Effects::default()
        };
        found.push((end - stretch.len()..end, all));
    }
    found
}
