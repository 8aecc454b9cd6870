//! The Rust code of the manual. `xtask/manual/check.py` checks that each of its blocks still appears here.

use std::error::Error;

use isakit_asm::amd::Assembler;

type Outcome = Result<(), Box<dyn Error>>;

fn assemble(source: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    Ok(Assembler::new().assemble("kernel.s", source.as_bytes())?.to_code_object()?)
}

#[test]
fn decodes_and_changes_an_instruction() -> Outcome {
    use isakit_isa::amd::{self, Value, WaveSize};

    let gfx1100 = amd::architecture("gfx1100").unwrap();
    let mut add = gfx1100.decode(&[0x01, 0x05, 0x00, 0x06], WaveSize::Wave32)?;
    assert_eq!(add.to_string(), "v_add_f32_e32 v0, v1, v2");
    add.set_operand("src0", Value::Literal(0x4049_0fdb))?;
    assert_eq!(add.encode()[..], [0xff, 0x04, 0x00, 0x06, 0xdb, 0x0f, 0x49, 0x40]);
    Ok(())
}

#[test]
fn parses_an_instruction() -> Outcome {
    use isakit_isa::amd::{self, WaveSize, text};

    let gfx1100 = amd::architecture("gfx1100").unwrap();
    let parsed = text::parse(gfx1100, WaveSize::Wave32, "V_ADD_F32 v0, -v1, 4 * 8", &|_| None)?;
    assert_eq!(parsed.instruction.to_string(), "v_add_f32_e64 v0, -v1, 32");
    Ok(())
}

#[test]
fn lists_partial_writes() -> Outcome {
    use isakit_isa::amd::{self, WaveSize, text};

    let gfx1100 = amd::architecture("gfx1100").unwrap();
    let line = "global_load_d16_b16 v1, v[2:3], off";
    let instruction = text::parse(gfx1100, WaveSize::Wave32, line, &|_| None)?.instruction;
    for one in instruction.uses().filter(|one| one.is_write && !one.kills()) {
        println!("{:?} keeps a part of its old value; the bytes {:04b} are written", one.value, one.bytes);
    }
    assert!(instruction.uses().any(|one| one.is_write && one.bytes == 0b0011));
    Ok(())
}

#[test]
fn walks_and_rewrites_a_code_object() -> Outcome {
    use isakit_analysis::{Code, Rewriter};
    use isakit_isa::amd::RegisterFile;

    use isakit_analysis::{Liveness, Program};
    use isakit_hsaco::CodeObject;

    let file = assemble(include_str!("../../saxpy.s"))?;
    let object = CodeObject::parse(&file)?;
    let program = Program::new(&object)?;
    for function in program.functions() {
        let liveness = Liveness::new(&program, function);
        println!("{:?}: {} blocks, {:?}", function.name(), function.blocks().len(), liveness.peak());
    }

    let mut rewriter = Rewriter::new(&program)?;
    let kernel = program.function("saxpy").unwrap();
    let counter = rewriter.reserve(kernel, RegisterFile::Vector, 1)?;
    rewriter.insert_before(kernel.start(), Code::parse(kernel, &format!("v_mov_b32 {counter}, 0"))?)?;
    let rewritten = rewriter.finish()?.file;

    let object = CodeObject::parse(&rewritten)?;
    let changed = Program::new(&object)?;
    let first = &changed.function("saxpy").unwrap().instructions()[0].instruction;
    assert_eq!(first.to_string(), format!("v_mov_b32_e32 {counter}, 0"));
    Ok(())
}

#[test]
fn launches_and_steps_a_kernel() -> Outcome {
    use isakit_emu::{Device, Launch, Register, WaveState};

    let file = assemble(include_str!("square.s"))?;
    let device = Device::new();
    let kernel = device.load(&file, None)?.kernel("square")?;
    let out = device.allocate(400)?;
    let launch = Launch::new([2, 1, 1], [64, 1, 1]).arg(out).arg(100u32);
    device.launch(&kernel, &launch)?;
    assert_eq!(device.read::<u32>(out)?[9], 81);

    // Step wave 0 of workgroup (1, 0, 0).
    let mut debugger = device.debug(&kernel, &launch, [1, 0, 0])?;
    debugger.set(0, Register::Vector { index: 0, lane: 3 }, 5)?;
    while debugger.step(0)? == WaveState::Ready {
        println!("{:#x}: exec {:#x}", debugger.get(0, Register::Pc)?, debugger.get(0, Register::Exec)?);
    }
    Ok(())
}

#[test]
fn launches_on_a_queue() -> Outcome {
    use isakit_emu::{Device, Launch};

    let file = assemble(include_str!("square.s"))?;
    let device = Device::new();
    let kernel = device.load_lazily(file, None).kernel("square")?;
    let (queue, out) = (device.queue(), device.allocate(400)?);
    let (sender, results) = std::sync::mpsc::channel();
    let start = queue.record();
    let launch = Launch::new([2, 1, 1], [64, 1, 1]).arg(out).arg(100u32);
    queue.launch(&kernel, &launch, move |result| _ = sender.send(result))?;
    let end = queue.record();
    queue.synchronize();
    results.recv()??;
    println!("it took {:?}", end.time().unwrap() - start.time().unwrap());
    assert_eq!(device.read::<u32>(out)?[99], 9801);
    Ok(())
}

#[test]
fn reads_a_spirv_module() -> Outcome {
    use isakit_isa::spirv::{IdInfo, Module, Value};

    fn count_references(words: &[u32]) -> Result<usize, isakit_isa::spirv::ReadError> {
        let mut count = 0;
        for instruction in Module::new(words)?.instructions([IdInfo::default(); 1024]) {
            for operand in instruction?.operands() {
                count += usize::from(matches!(operand?.value, Value::Id(_)));
            }
        }
        Ok(count)
    }

    // The header, `%1 = OpTypeVoid` and `%2 = OpTypeFunction %1`.
    let words = [0x0723_0203, 0x0001_0000, 0, 3, 0, 2 << 16 | 19, 1, 3 << 16 | 33, 2, 1];
    assert_eq!(count_references(&words)?, 1);
    Ok(())
}

#[test]
fn asks_the_spirv_tables() {
    use isakit_isa::spirv::{Capability, MemoryAccess, Op, SpirvVersion};

    let ballot = Op(339).info().unwrap();
    assert_eq!(ballot.name(), "OpGroupNonUniformBallot");
    assert_eq!(ballot.availability().since(), Some(SpirvVersion::new(1, 3)));
    assert!(ballot.availability().is_enabled_by(&[Capability::GroupNonUniformBallot])); // any one of its list
    assert_eq!(Op::from_name("OpSDotKHR"), Some(Op::SDot));
    assert_eq!(MemoryAccess::Aligned | MemoryAccess::Volatile, MemoryAccess(3));
}
