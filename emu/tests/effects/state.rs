//! All that a wave holds, and the bits of it that an instruction claims to read and write.

use fastrand::Rng;
use isakit_isa::amd::{Architecture, Instruction, Property, Register, RegisterFile, Role, Space, Use, Value};

use crate::cases::Case;

/// The words of a state are the scalar registers by their codes, SCC, MODE, and each lane of each other register.
pub const SCC: usize = 128;
pub const MODE: usize = 129;
pub const ROWS: usize = 130;
pub const MEMORY_WORDS: usize = 320;
pub const SCRATCH_WORDS: usize = 40;
/// The bits of MODE that arithmetic follows. The others stay clear, so that no instruction is indexed or skipped.
const FLOAT_MODES: u32 = 0x3ff | 1 << 23;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub architecture: &'static Architecture,
    pub lanes: usize,
    pub vectors: usize,
    pub accumulators: usize,
    /// The address of the global memory.
    pub buffer: u64,
}

impl Shape {
    fn len(self) -> usize {
        ROWS + (self.vectors + self.accumulators) * self.lanes
    }

    /// The position of a scalar register, or that of the first lane of another.
    fn position(self, register: Register) -> usize {
        match register.file {
            RegisterFile::Scalar => register.index.into(),
            RegisterFile::Vector => ROWS + usize::from(register.index) * self.lanes,
            _ => ROWS + (self.vectors + usize::from(register.index)) * self.lanes,
        }
    }

    pub fn named(self, name: &str) -> usize {
        self.position(self.architecture.register(name).unwrap())
    }

    pub fn name(self, position: usize) -> String {
        let row = position.saturating_sub(ROWS) / self.lanes;
        let register = match position {
            SCC => return "scc".to_owned(),
            MODE => return "mode".to_owned(),
            ..SCC => Register::new(RegisterFile::Scalar, position as u8, 1),
            _ if row < self.vectors => Register::new(RegisterFile::Vector, row as u8, 1),
            _ => Register::new(RegisterFile::Accumulator, (row - self.vectors) as u8, 1),
        };
        self.architecture.register_name(register).to_string()
    }
}

#[derive(Clone, PartialEq)]
pub struct State {
    pub shape: Shape,
    pub words: Vec<u32>,
    /// Before an instruction, what global memory and LDS both hold. After it, what each holds, and then scratch.
    pub memory: Vec<u32>,
    /// After an instruction, where the wave goes on.
    pub pc: u64,
}

/// Random bits are mostly floats that are too far apart to affect one another, so many words are of other sorts.
fn word(rng: &mut Rng) -> u32 {
    let bits = rng.u64(..);
    let word = (bits >> 32) as u32;
    match bits & 7 {
        0 => word & 0x8000_003f,
        1..=3 => word & 0x80ff_87ff | 0x3f00_3800,
        _ => word,
    }
}

fn random_words(shape: Shape, rng: &mut Rng) -> Vec<u32> {
    let mut words = Vec::from_iter((0..shape.len()).map(|_| word(rng)));
    (words[SCC], words[MODE]) = (rng.u32(..2), rng.u32(..) & FLOAT_MODES);
    words
}

impl State {
    /// A state in which the addresses of the instruction are valid.
    pub fn random(case: &Case, shape: Shape, rng: &mut Rng) -> Self {
        let memory = Vec::from_iter((0..MEMORY_WORDS).map(|_| word(rng)));
        let mut state = Self { shape, words: random_words(shape, rng), memory, pc: 0 };
        let (instruction, exec) = (&case.instruction, shape.named("exec"));
        for half in exec..exec + 2 {
            state.words[half] = if rng.u8(..4) == 0 { u32::MAX } else { rng.u32(..) | rng.u32(..) };
        }
        if instruction.has(Property::Indexes) {
            state.words[shape.named("m0")] = rng.u32(..2);
        } else if let Some(access) = instruction.memory().next() {
            // M0 is a mask of registers for a block, and otherwise a place in LDS.
            if access.bytes < 128 {
                state.words[shape.named("m0")] = 16;
            }
            state.aim(instruction, access.space, rng);
        }
        state
    }

    fn aim(&mut self, instruction: &Instruction, space: Space, rng: &mut Rng) {
        let shape = self.shape;
        let (low, high) = (shape.buffer as u32, (shape.buffer >> 32) as u32);
        // Four floats of 32 bits, in each generation's numbers for the format.
        let format = match () {
            () if shape.architecture.has_feature("compact_buffer_formats") => 0x3103_ffac,
            () if shape.architecture.has_feature("unified_buffer_formats") => 0x3104_dfac,
            () => 0x0007_7fac,
        };
        for operand in instruction.operands() {
            let Value::Register(register) = operand.value() else { continue };
            let first = shape.position(register);
            match (operand.name(), register.count) {
                // 512 bytes, with a stride of 16.
                ("sbase" | "rsrc", 4) if shape.architecture.has_feature("wide_buffers") => {
                    self.words[first..][..4].copy_from_slice(&[low, high, 512 >> 7, 16 << 12])
                }
                ("sbase" | "rsrc", 4) => {
                    self.words[first..][..4].copy_from_slice(&[low, high | 16 << 16, 512, format])
                }
                ("sbase" | "saddr", 2) => self.words[first..][..2].copy_from_slice(&[low, high]),
                ("soffset" | "saddr", _) if space == Space::ScalarScratch => {
                    self.words[first] = rng.u32(..2) * 4
                }
                ("soffset" | "saddr", _) => self.words[first] = rng.u32(..2) * 16,
                ("addr", 2) => (first..first + shape.lanes).for_each(|lane| {
                    (self.words[lane], self.words[lane + shape.lanes]) = (low + rng.u32(..32) * 16, high);
                }),
                ("addr" | "vaddr", count) => {
                    let places = if matches!(space, Space::Lds | Space::Global) { 32 } else { 2 };
                    let lanes = &mut self.words[first..][..usize::from(count) * shape.lanes];
                    lanes.fill_with(|| rng.u32(..places) * 16);
                }
                _ => {}
            }
        }
    }

    /// A random state that agrees with this one in what is read, and in memory.
    pub fn agreeing_in(&self, claims: &Claims, rng: &mut Rng) -> Self {
        let mut words = random_words(self.shape, rng);
        for (position, word) in words.iter_mut().enumerate() {
            *word ^= (*word ^ self.words[position]) & claims.read[position];
        }
        Self { words, ..self.clone() }
    }
}

/// For each word of a state, a mask of bits.
pub struct Claims {
    /// The bits that are read. Bits that a write only preserves are not included, so the test also shows that
    /// they do not affect the result.
    read: Vec<u32>,
    written: Vec<u32>,
    /// Those of the written bits that may stay as they were.
    conditional: Vec<u32>,
}

impl Claims {
    pub fn of(instruction: &Instruction, state: &State) -> Self {
        let shape = state.shape;
        let none = vec![0; shape.len()];
        let mut claims = Self { read: none.clone(), written: none.clone(), conditional: none };
        let exec = &state.words[shape.named("exec")..];
        let is_active = |lane: usize| exec[lane / 32] >> (lane % 32) & 1 == 1;
        for one in instruction.uses().filter(|one| one.role != Role::Kept) {
            let bits =
                u32::from_le_bytes([1, 2, 4, 8].map(|byte| if one.bytes & byte == 0 { 0 } else { 0xff }));
            for position in positions(&one, shape) {
                let is_off = position >= ROWS && !is_active((position - ROWS) % shape.lanes);
                match one.is_write {
                    _ if is_off && !one.crosses_lanes => {}
                    false => claims.read[position] |= bits,
                    true => {
                        claims.written[position] |= bits;
                        claims.conditional[position] |= if one.is_conditional || is_off { bits } else { 0 };
                    }
                }
            }
        }
        claims
    }

    /// What is wrong, given two states before the instruction and the same two after it.
    pub fn check(&self, before: [&State; 2], after: [&State; 2]) -> Option<String> {
        let shape = before[0].shape;
        let [first, second, after_first, after_second] =
            [before[0], before[1], after[0], after[1]].map(|it| &it.words[..]);
        for position in 0..shape.len() {
            let changed = first[position] ^ after_first[position] | second[position] ^ after_second[position];
            let written = self.written[position];
            if changed & !written != 0 {
                return Some(format!("{} changes, but is not written", shape.name(position)));
            }
            let differing = (after_first[position] ^ after_second[position]) & written;
            let is_wrong = |byte: u32| {
                differing & byte != 0 && (self.conditional[position] & byte == 0 || changed & byte != 0)
            };
            if differing != 0 && [0xff, 0xff << 8, 0xff << 16, 0xff << 24].into_iter().any(is_wrong) {
                return Some(format!("{} depends on something that is not read", shape.name(position)));
            }
        }
        let results =
            [("memory", after[0].memory != after[1].memory), ("the branch", after[0].pc != after[1].pc)];
        let (what, _) = results.into_iter().find(|(_, differs)| *differs)?;
        Some(format!("{what} depends on something that is not read"))
    }
}

/// The words that a use is about. An indexed one can reach every register of its file.
fn positions(one: &Use, shape: Shape) -> std::ops::Range<usize> {
    match one.value {
        Value::Register(register) => {
            let (first, count) = (shape.position(register), usize::from(register.count));
            match (register.file, one.is_indexed) {
                (RegisterFile::Scalar, true) => 0..SCC,
                (RegisterFile::Scalar, false) => first..(first + count).min(SCC),
                (_, true) => ROWS..shape.len(),
                (_, false) => first..(first + count * shape.lanes).min(shape.len()),
            }
        }
        Value::Special(special) if special.name() == "scc" => SCC..SCC + 1,
        Value::Special(special) if special.name() == "mode" => MODE..MODE + 1,
        _ => 0..0,
    }
}
