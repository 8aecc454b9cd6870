//! Instructions of every form, with random modifiers and with their registers close together.

use std::collections::BTreeSet;

use fastrand::Rng;
use isakit_isa::amd::text::Line;
use isakit_isa::amd::{
    Architecture, Instruction, InstructionClass, Property, Register, RegisterFile, Value, WaveSize,
};

/// The scalar operands of an address, each with the register that it is given.
const ADDRESSES: [(&str, u8); 4] = [("sbase", 40), ("rsrc", 40), ("saddr", 40), ("soffset", 48)];
/// The offsets that an access can be given, so that it is aligned and stays in the test's memory.
const OFFSETS: [(&str, [u32; 2]); 3] = [("OFFSET", [0, 16]), ("OFFSET0", [0, 16]), ("OFFSET1", [0, 0])];

pub struct Case {
    pub instruction: Instruction,
    /// How many vector registers, and how many accumulators, it needs at most.
    pub registers: u8,
}

/// One instruction of each form, from the vectors recorded from LLVM.
pub fn seeds(architecture: &'static Architecture) -> Vec<Instruction> {
    let path = format!("{}/../isa/tests/vectors/{}.txt", env!("CARGO_MANIFEST_DIR"), architecture.name());
    let (vectors, mut seen) = (std::fs::read_to_string(path).unwrap(), BTreeSet::new());
    let decode = |line: &str| {
        let digits = line.split(' ').nth(1).unwrap();
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let bytes = Vec::from_iter((0..digits.len()).step_by(2).map(byte));
        let wave_size = if line.starts_with("32") { WaveSize::Wave32 } else { WaveSize::Wave64 };
        architecture.decode(&bytes, wave_size).unwrap()
    };
    let mut seeds = Vec::from_iter(vectors.lines().filter(|line| !line.starts_with('#')).map(decode));
    // A form that the vectors lack, as those of other processors, starts from zeros.
    seeds.extend(architecture.forms().map(|form| from_zeros(form.instruction(architecture.wave_sizes()[0]))));
    seeds.retain(|it| {
        seen.insert(it.form().index()) | it.paired().is_some_and(|it| seen.insert(it.form().index()))
    });
    seeds
}

/// A zero in a source field means a scalar register, which is not valid for a matrix operand.
fn from_zeros(mut instruction: Instruction) -> Instruction {
    let is_matrix = instruction.class() == isakit_isa::amd::InstructionClass::Matrix;
    for operand in instruction
        .operands()
        .filter(|operand| is_matrix && ["src0", "src1", "src2"].contains(&operand.name()))
    {
        let register = Register::new(RegisterFile::Vector, 0, operand.bits().div_ceil(32) as u8);
        _ = instruction.set_operand(operand.name(), Value::Register(register));
    }
    instruction
}

impl Case {
    /// `seed` with up to `changes` of its fields changed.
    pub fn varied(seed: Instruction, changes: usize, rng: &mut Rng) -> Option<Self> {
        let mut instruction = seed;
        let architecture = seed.architecture();
        let resized = architecture.decode(&seed.encode(), *rng.choice(architecture.wave_sizes())?).ok()?;
        if resized.form() == seed.form() && seed.paired().is_none() && Line::new().print(&resized) {
            instruction = resized;
        }
        let fields = Vec::from_iter(seed.form().encoding().fields());
        for _ in 0..changes {
            let (field, mut changed) = (rng.choice(&fields)?, instruction);
            let ones = u32::MAX >> (32 - field.bits());
            let value = [0, ones, rng.u32(..=ones), rng.u32(..=ones)][rng.usize(..4)];
            if changed.set_field(field.name(), value).is_ok() && has_text(&changed) {
                instruction = changed;
            }
        }
        if instruction.memory().next().is_some() {
            aim(&mut instruction, rng);
        }
        mend(&mut instruction)?;
        let mut next = 0;
        gather(&mut instruction, &mut next)?;
        if let Some(mut other) = instruction.paired() {
            gather(&mut other, &mut next)?;
            instruction = other.paired()?;
        }
        // M0 can add one to a register's number, and TFE a register for the status.
        Some(Self { instruction, registers: next + 1 })
    }
}

/// Bits that the text does not show may be set, as they are in what compilers have written.
fn has_text(instruction: &Instruction) -> bool {
    let mut line = Line::new();
    line.print(instruction);
    !line.as_str().is_empty()
}

/// Gives an access small offsets, and points its address operands at the scalar registers where the state has
/// a valid address. A field or operand that the form lacks, or that cannot take the value, is left alone.
fn aim(instruction: &mut Instruction, rng: &mut Rng) {
    let is_pair = instruction.memory().count() == 2 && instruction.field("OFFSET1").is_some();
    for (field, values) in OFFSETS {
        _ = instruction.set_field(field, if is_pair { rng.u32(..2) } else { values[rng.usize(..2)] });
    }
    // Only the loads whose text shows it can go to LDS.
    if !instruction.to_string().contains(" lds") {
        _ = instruction.set_field("LDS", 0);
    }
    // The emulator has no GDS.
    _ = instruction.set_field("GDS", 0);
    for (name, index) in ADDRESSES {
        let Some(operand) = instruction.operand(name).filter(|operand| operand.bits() > 0) else { continue };
        let register = Register::new(RegisterFile::Scalar, index, (operand.bits() / 32) as u8);
        _ = instruction.set_operand(name, Value::Register(register));
    }
}

/// Replaces operands that the syntax allows but the hardware does not: a result in `src_vccz`, a second
/// result in EXEC, and a constant where M0 picks a register. Each becomes a scalar register.
fn mend(instruction: &mut Instruction) -> Option<()> {
    for operand in instruction.operands().filter(|operand| !operand.is_implicit()) {
        let is_wrong = match operand.value() {
            Value::Register(register)
                if operand.name() == "sdst" && instruction.operand("vdst").is_some() =>
            {
                instruction.architecture().register("exec").is_some_and(|exec| register.index >= exec.index)
            }
            Value::Register(_) => false,
            Value::Special(special) if operand.is_written() => special.name() != "null",
            _ => instruction.has(Property::Indexes) && instruction.class() == InstructionClass::Scalar,
        };
        if is_wrong {
            let register = Register::new(RegisterFile::Scalar, 8, operand.bits().div_ceil(32) as u8);
            instruction.set_operand(operand.name(), Value::Register(register)).ok()?;
        }
    }
    Some(())
}

/// Moves its vector registers and accumulators to `next` and up, so that a kernel with few registers can run it.
fn gather(instruction: &mut Instruction, next: &mut u8) -> Option<()> {
    for operand in instruction.operands() {
        let Value::Register(mut register) = instruction.operand(operand.name())?.value() else { continue };
        if register.file != RegisterFile::Scalar {
            // The two results of a dual issue cannot both be even.
            let first = next.next_multiple_of(register.count.min(2));
            (first..first + 2).find(|&index| {
                register.index = index;
                instruction.set_operand(operand.name(), Value::Register(register)).is_ok()
            })?;
            *next = register.index + register.count;
        }
    }
    Some(())
}
