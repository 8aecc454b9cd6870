//! Programs: as text, as bytes, and running.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use isakit_asm::amd::{Assembler, Listing, Style};
use isakit_asm::spirv;
use isakit_emu::semantics::Evaluator;
use isakit_emu::{Argument, Cause, Device, Error, Jit, Launch, Vectors};
use isakit_grammar::Library;
use isakit_grammar::semantics::{Definition, Overrides};
use isakit_hsaco::CodeObject;
use isakit_isa::amd::{ARCHITECTURES, Architecture, WaveSize, text};

/// Larger images are within the limits, but only slow the fuzzer down.
const LARGEST_IMAGE: u64 = 1 << 24;
const MOST_STEPS: u64 = 1000;

/// SPIR-V modules. What prints assembles back to the same text, or is refused.
pub fn spirv_module(bytes: &[u8]) -> bool {
    let printer = spirv::Disassembler::new().raw_ids(true).header(false);
    let printed = printer.disassemble(bytes);
    assert_eq!(spirv::Disassembler::new().disassemble(bytes).is_ok(), printed.is_ok());
    let Ok(text) = printed else { return false };
    if let Ok(again) = spirv::Assembler::new().assemble(&text) {
        assert!(printer.disassemble(&again) == Ok(text), "the text changed on its way through the assembler");
    }
    true
}

/// SPIR-V as text.
pub fn spirv_text(bytes: &[u8]) -> bool {
    spirv::Assembler::new().assemble(bytes).map(|module| spirv_module(&module)).is_ok()
}

/// Uses the first byte to choose an architecture from `among` and a wave size. Also returns the unused choice
/// bits of that byte, and the remaining bytes.
fn choose<'b>(
    among: &[&'static Architecture],
    bytes: &'b [u8],
) -> Option<(&'static Architecture, WaveSize, usize, &'b [u8])> {
    let (&first, rest) = bytes.split_first()?;
    let architecture = among[usize::from(first & 15) % among.len()];
    let sizes = architecture.wave_sizes();
    Some((architecture, sizes[usize::from(first >> 4 & 1) % sizes.len()], usize::from(first >> 5), rest))
}

/// One AMD instruction. It encodes to its bytes, and its text parses back to that text.
pub fn machine_code(bytes: &[u8]) -> bool {
    let Some((architecture, wave_size, _, code)) = choose(ARCHITECTURES, bytes) else { return false };
    let Ok(instruction) = architecture.decode(code, wave_size) else { return false };
    assert_eq!(*instruction.encode(), code[..instruction.size()]);
    instruction.reads().chain(instruction.writes()).for_each(drop);
    let mut line = text::Line::new();
    if line.print(&instruction)
        && let Ok(parsed) = text::parse(architecture, wave_size, line.as_str(), &|_| None)
    {
        // LLVM's text can round a literal to an inline constant, once.
        let once = parsed.instruction.to_string();
        let twice =
            text::parse(architecture, wave_size, &once, &|_| None).map(|again| again.instruction.to_string());
        assert_eq!(twice.ok(), Some(once), "from {}", line.as_str());
    }
    true
}

/// AMD assembly. The input's length chooses the target, unless the source names its own.
pub fn assembly(bytes: &[u8]) -> bool {
    let target = ARCHITECTURES[bytes.len() % ARCHITECTURES.len()].name().parse().expect("a known name");
    let program = Assembler::new().assemble("fuzz.s", bytes);
    match program.or_else(|_| Assembler::new().target(&target).assemble("fuzz.s", bytes)) {
        Ok(program) => {
            _ = (program.to_raw(), program.to_relocatable());
            program.to_code_object().is_ok()
        }
        Err(error) => error.to_string().is_empty(),
    }
}

/// Code objects and bundles: read, listed, loaded and launched.
pub fn code_object(bytes: &[u8]) -> bool {
    let Ok(embedded) = isakit_hsaco::extract(bytes) else { return false };
    let mut is_accepted = false;
    for file in embedded.iter().map(|embedded| &*embedded.bytes) {
        let Ok(object) = CodeObject::parse(file) else { continue };
        if object.image_size() > LARGEST_IMAGE {
            continue;
        }
        let style = if bytes.len().is_multiple_of(2) { Style::Annotated } else { Style::Json };
        is_accepted |= Listing::new(style).write_objects(&[object], &mut io::sink()).is_ok();
        run(file, [shared().jit(if bytes.len() % 4 < 2 { Jit::Always } else { Jit::Never })]);
    }
    is_accepted
}

/// Any bytes as the body of a kernel. Bit 5 of the first byte turns checking on, and bit 6 the portable path.
/// Without either, the interpreter and compiled code for AVX2 and AVX-512 must do what the evaluator does.
pub fn executor(bytes: &[u8]) -> bool {
    let emulated = Vec::from_iter(ARCHITECTURES.iter().copied().filter(|one| one.has_feature("emulated")));
    let Some((architecture, wave_size, choices, code)) = choose(&emulated, bytes) else { return false };
    let target = architecture.name().parse().expect("a known name");
    let words = code.as_chunks().0.iter().map(|&word| format!(".long {}\n", u32::from_le_bytes(word)));
    let wait = if architecture.has_feature("scalar_counter") { "s_wait_kmcnt 0" } else { "s_waitcnt 0" };
    let source = include_str!("kernel.s").replace("WAIT", wait).replace("BODY", &words.collect::<String>());
    let program =
        Assembler::new().target(&target).wave_size(wave_size.lanes()).assemble("kernel.s", source.as_bytes());
    let file = program.and_then(|program| program.to_code_object()).expect("the frame assembles");
    if choices & 3 != 0 {
        let launch = shared().check(choices & 1 == 1).portable(choices & 2 == 2);
        return matches!(run(&file, [launch]), Some([Some(Ok(_))]));
    }
    // Waves that run one after the other cannot race. The first wave gives the JIT the profile of its
    // accesses.
    let launch = Launch::new([3, 1, 1], [wave_size.lanes() - 3, 1, 1]);
    let launches = [
        launch.clone().jit(Jit::Never).semantics(evaluator(architecture)),
        launch.clone().jit(Jit::Never),
        launch.clone().jit(Jit::Always).vectors(Vectors::Avx2),
        launch.jit(Jit::Always),
    ];
    let Some(ends) = run(&file, launches) else { return false };
    let is_cut_short = ends.iter().any(|end| matches!(end, Some(Err((Cause::StepLimit(_), _)))));
    assert!(is_cut_short || ends.iter().all(|end| *end == ends[0]), "the engines differ");
    matches!(ends[0], Some(Ok(_)))
}

/// What evaluates all the definitions of an architecture.
fn evaluator(architecture: &'static Architecture) -> Arc<Evaluator> {
    static KNOWN: Mutex<BTreeMap<&str, Arc<Evaluator>>> = Mutex::new(BTreeMap::new());
    let load = || {
        let path =
            format!("{}/../../../generated/json/{}.json", env!("CARGO_MANIFEST_DIR"), architecture.name());
        let grammar = Library::from_files([]).load(path).expect("it is generated").grammars.remove(0);
        let (isa, mut overrides) = (grammar.as_amd().expect("it is AMD's"), Overrides::default());
        for (listed, opcode) in isa.instructions.iter().zip(architecture.opcodes()) {
            if let Some(definition @ Definition::Program(_)) = isa.definition(listed) {
                overrides.definitions.push((opcode.mnemonic().to_owned(), definition.clone()));
            }
        }
        Arc::new(Evaluator::new(overrides))
    };
    KNOWN.lock().expect("loading does not panic").entry(architecture.name()).or_insert_with(load).clone()
}

/// A workgroup of several waves.
fn shared() -> Launch {
    Launch::new([1; 3], [70, 1, 1])
}

/// How many instructions ran and what the buffer then holds, or a fault and its place.
type End = Result<(u64, Vec<u32>), (Cause, String)>;

/// Runs the first kernel with each launch, unless the file is refused. The launches share one buffer, because a
/// kernel can see its address.
fn run<const COUNT: usize>(file: &[u8], launches: [Launch; COUNT]) -> Option<[Option<End>; COUNT]> {
    let (device, content) = (Device::new(), Vec::from_iter(0..1024_u32));
    let kernel = device.load(file, None).ok()?.kernels().first()?.clone();
    let buffer = device.upload(&content).expect("there is memory");
    Some(launches.map(|launch| {
        device.write(buffer, &content).expect("it fits");
        let arguments = kernel.info().metadata.iter().flat_map(|metadata| &metadata.args);
        let start = launch.threads(1).max_steps(MOST_STEPS);
        let launch =
            arguments.filter(|argument| !argument.is_hidden()).fold(start, |launch, argument| match argument
                .size
            {
                8 => launch.arg(buffer),
                size => launch.arg(Argument::Bytes(vec![1; size.min(64) as usize])),
            });
        match device.launch(&kernel, &launch) {
            Ok(report) => Some(Ok((report.instructions, device.read(buffer).ok()?))),
            Err(Error::Fault(fault)) => Some(Err((fault.cause, fault.site.to_string()))),
            Err(error) => {
                _ = error.to_string();
                None
            }
        }
    }))
}
