//! Runs single instructions in the debugger, each from a given state.

use std::collections::HashMap;
use std::fmt::Write;

use isakit_asm::amd::Assembler;
use isakit_emu::{Buffer, Debugger, Device, Error, Kernel, Launch, Register, WaveState};
use isakit_isa::amd::{Instruction, InstructionClass, Processor, Space, WaveSize};

use crate::cases::Case;
use crate::state::{MEMORY_WORDS, MODE, ROWS, SCC, SCRATCH_WORDS, Shape, State};

/// The kernels differ only in their registers. A case runs in the smallest that fits, as it sets and reads them all.
const SIZES: [u8; 3] = [8, 24, 112];
/// The code starts with the instructions that store v[0:3] to each part of scratch, and then those that load it.
const SCRATCH_PARTS: usize = SCRATCH_WORDS / 4;

/// A code object with every case.
pub struct Program {
    processor: Processor,
    lanes: usize,
    device: Device,
    buffer: Buffer,
    kernels: [Kernel; SIZES.len()],
    /// Where each instruction is, from the start of the code.
    offsets: HashMap<Instruction, u64>,
    scratch_step: u64,
}

impl Program {
    pub fn new(processor: Processor, wave_size: WaveSize, cases: &[&Case]) -> Self {
        let name = processor.name();
        let mut source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{name}\"\n.text\n.p2align 8\n");
        source.extend(SIZES.map(|size| format!("k{size}:\n")));
        let parts = || (0..SCRATCH_PARTS).map(|part| part * 16);
        source.extend(parts().map(|at| format!("scratch_store_dwordx4 off, v[0:3], s0 offset:{at}\n")));
        source.extend(parts().map(|at| format!("scratch_load_dwordx4 v[0:3], off, s0 offset:{at}\n")));
        source += "s_endpgm\n";
        let scratch_step = if processor.has_feature("gfx12") { 12 } else { 8 };
        let (mut offsets, mut offset) = (HashMap::new(), 2 * SCRATCH_PARTS as u64 * scratch_step + 4);
        for Case { instruction, .. } in cases {
            instruction.words().iter().for_each(|word| _ = writeln!(source, ".long {word}"));
            source += "s_endpgm\n";
            offsets.insert(*instruction, offset);
            offset += instruction.size() as u64 + 4;
        }
        source += ".rodata\n";
        source.extend(SIZES.map(|size| descriptor(processor, wave_size, size)));
        let assembled =
            Assembler::new().assemble(name, source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
        let device = Device::new();
        let module = device.load(&assembled.to_code_object().unwrap(), None).unwrap();
        Self {
            processor,
            lanes: wave_size.lanes() as usize,
            buffer: device.allocate(4 * MEMORY_WORDS as u64).unwrap(),
            kernels: SIZES.map(|size| module.kernel(&format!("k{size}")).unwrap()),
            device,
            offsets,
            scratch_step,
        }
    }
}

fn descriptor(processor: Processor, wave_size: WaveSize, size: u8) -> String {
    let own = match () {
        () if processor.has_feature("unified_registers") => {
            format!("{}\n.amdhsa_accum_offset {size}", 2 * size)
        }
        () if processor.has_feature("wave32") => {
            format!("{size}\n.amdhsa_wavefront_size32 {}", u8::from(wave_size.lanes() == 32))
        }
        () => size.to_string(),
    };
    format!(
        ".p2align 6\n.amdhsa_kernel k{size}\n.amdhsa_next_free_sgpr 102\n.amdhsa_next_free_vgpr {own}\n\
         .amdhsa_group_segment_fixed_size {}\n.amdhsa_private_segment_fixed_size {}\n.end_amdhsa_kernel\n",
        4 * MEMORY_WORDS,
        4 * SCRATCH_WORDS
    )
}

/// A wave of each kernel, which is kept from one case to the next.
pub struct Rig<'a> {
    program: &'a Program,
    waves: [Option<Wave<'a>>; SIZES.len()],
    /// The code of `null`, which holds nothing.
    null: Option<usize>,
}

struct Wave<'a> {
    debugger: Debugger<'a>,
    start: u64,
}

fn kernel_of(case: &Case) -> usize {
    SIZES.iter().position(|&size| case.registers <= size).unwrap()
}

impl<'a> Rig<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut rig = Self { program, waves: [const { None }; SIZES.len()], null: None };
        let shape = rig.shape_of(0);
        rig.null = (0..SCC).find(|&code| shape.name(code) == "null");
        rig
    }

    pub fn shape(&self, case: &Case) -> Shape {
        self.shape_of(kernel_of(case))
    }

    fn shape_of(&self, kernel: usize) -> Shape {
        let Program { processor, lanes, buffer, .. } = *self.program;
        let vectors = SIZES[kernel].into();
        let accumulators = if processor.has_feature("mfma") { vectors } else { 0 };
        Shape {
            architecture: processor.architecture(),
            lanes,
            vectors,
            accumulators,
            buffer: buffer.address(),
        }
    }

    /// The state after the case has run from `before`.
    pub fn run(&mut self, case: &Case, before: &State) -> Result<State, Error> {
        let (Program { device, buffer, kernels, lanes, .. }, kernel) = (self.program, kernel_of(case));
        let mut wave = match self.waves[kernel].take() {
            Some(wave) => wave,
            None => {
                let debugger = device.debug(
                    &kernels[kernel],
                    &Launch::new([1; 3], [*lanes as u32, 1, 1]).cooperative(true),
                    [0; 3],
                )?;
                Wave { start: debugger.get(0, Register::Pc)?, debugger }
            }
        };
        let has_scratch = case.instruction.memory().any(|access| access.space == Space::Scratch);
        if has_scratch {
            wave.fill_scratch(self.program, &before.memory)?;
        }
        let debugger = &mut wave.debugger;
        device.write(*buffer, &before.memory)?;
        debugger.lds()[..4 * MEMORY_WORDS].copy_from_slice(bytemuck::cast_slice(&before.memory));
        self.each_register(before.shape, |position, register| {
            debugger.set(0, register, before.words[position].into())
        })?;
        // The debugger keeps set the bits of MODE that are fixed on this processor.
        let implied = debugger.get(0, Register::Mode)? as u32 ^ before.words[MODE];
        debugger.set(0, Register::Pc, wave.start + self.program.offsets[&case.instruction])?;
        assert_eq!(debugger.instruction(0).map(|it| it.form()), Some(case.instruction.form()));

        let progress = debugger.step(0)?;

        let mut after =
            State { pc: debugger.get(0, Register::Pc)?, memory: device.read(*buffer)?, ..before.clone() };
        self.each_register(before.shape, |position, register| {
            debugger.get(0, register).map(|value| after.words[position] = value as u32)
        })?;
        after.words[MODE] ^= implied;
        after.memory.extend(bytemuck::pod_collect_to_vec::<u8, u32>(&debugger.lds()[..4 * MEMORY_WORDS]));
        if has_scratch {
            after.memory.extend(wave.read_scratch(self.program)?);
        }
        // These can leave state behind that the debugger does not reach.
        let is_spent = matches!(
            case.instruction.class(),
            InstructionClass::Control
                | InstructionClass::Barrier
                | InstructionClass::Message
                | InstructionClass::Wait
        );
        self.waves[kernel] = (progress == WaveState::Ready && !is_spent).then_some(wave);
        Ok(after)
    }

    fn each_register(
        &self,
        shape: Shape,
        mut visit: impl FnMut(usize, Register) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for code in (0..SCC).filter(|&code| Some(code) != self.null) {
            visit(code, Register::Scalar(code as u8))?;
        }
        visit(SCC, Register::Scc)?;
        visit(MODE, Register::Mode)?;
        let mut position = ROWS;
        for row in 0..shape.vectors + shape.accumulators {
            let accumulator = row.checked_sub(shape.vectors);
            for lane in 0..shape.lanes as u32 {
                let register = match accumulator {
                    None => Register::Vector { index: row as u16, lane },
                    Some(index) => Register::Accumulator { index: index as u16, lane },
                };
                visit(position, register)?;
                position += 1;
            }
        }
        Ok(())
    }
}

/// The debugger cannot access scratch, so the wave runs instructions that copy it to and from registers.
impl Wave<'_> {
    fn move_scratch(&mut self, program: &Program, number: usize) -> Result<(), Error> {
        let pc = self.start + number as u64 * program.scratch_step;
        for (register, value) in
            [(Register::Exec, u64::MAX), (Register::Scalar(0), 0), (Register::Mode, 0), (Register::Pc, pc)]
        {
            self.debugger.set(0, register, value)?;
        }
        self.debugger.step(0).map(drop)
    }

    fn fill_scratch(&mut self, program: &Program, words: &[u32]) -> Result<(), Error> {
        for part in 0..SCRATCH_PARTS {
            for (register, word) in moved(program).zip(words.iter().skip(part).cycle()) {
                self.debugger.set(0, register, (*word).into())?;
            }
            self.move_scratch(program, part)?;
        }
        Ok(())
    }

    fn read_scratch(&mut self, program: &Program) -> Result<Vec<u32>, Error> {
        let mut words = Vec::new();
        for part in 0..SCRATCH_PARTS {
            self.move_scratch(program, SCRATCH_PARTS + part)?;
            for register in moved(program) {
                words.push(self.debugger.get(0, register)? as u32);
            }
        }
        Ok(words)
    }
}

/// Each lane of v[0:3].
fn moved(program: &Program) -> impl Iterator<Item = Register> + use<> {
    let lanes = program.lanes as u32;
    (0..4).flat_map(move |index| (0..lanes).map(move |lane| Register::Vector { index, lane }))
}
