//! The assembler. It reads through the source, and resolves forward references at the end.

mod arguments;
mod conditions;
mod data;
mod directives;
mod finish;
mod kernel;
mod lines;
mod macros;
mod metadata;
mod resolve;
mod sections;
mod sources;
mod statement;
mod symbols;
mod text;
mod value;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use isakit_hsaco::{CodeObject, Module, RelocationKind, SectionKind};
use isakit_isa::amd::WaveSize;
use typed_arena::Arena;

use super::{Diagnostic, Error, Target};
pub(super) use text::is_name;
use text::{Fault, Outcome, fault};
pub(super) use value::MODIFIERS;

/// The assembler stops once it has found this many faults.
const MAX_FAULTS: usize = 20;
/// The assembler also stops after this many reports, repeats included, so that a loop with an error in its
/// body ends early.
const MAX_REPORTS: usize = 200;
/// The most passes over a source. Padding one branch can make another need padding, which takes another pass.
const MAX_PASSES: usize = 32;
const NO_TARGET: &str =
    "no target is known; give one with --target, or with `.amdgcn_target` before the code";

/// Assembles programs in LLVM's syntax.
///
/// # Limits
///
/// The sections of a program may hold 1 GiB in all. Macros, loops and included files may nest 64
/// deep, and may add 64 MiB of text. A chain of symbols that are set from one another may be as long
/// as the source.
#[derive(Debug, Clone, Default)]
pub struct Assembler {
    target: Option<Target>,
    lanes: Option<u32>,
    include_folders: Vec<PathBuf>,
    definitions: Vec<(String, i64)>,
    records_lines: bool,
}

impl Assembler {
    /// An assembler for sources that name their target with `.amdgcn_target`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Assembles for this target. A source that names its own must agree.
    pub fn target(mut self, target: &Target) -> Self {
        self.target = Some(target.clone());
        self
    }

    /// Assembles for waves of 32 or 64 lanes. Without this, `.amdhsa_wavefront_size32` decides, and
    /// then the architecture's usual size.
    pub fn wave_size(mut self, lanes: u32) -> Self {
        self.lanes = Some(lanes);
        self
    }

    /// Adds a folder in which `.include` looks. With none, the assembler reads no files.
    pub fn include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    /// Sets a symbol, as `.set` on the first line would.
    pub fn define(mut self, name: impl Into<String>, value: i64) -> Self {
        self.definitions.push((name.into(), value));
        self
    }

    /// Keeps the line of each instruction, for [`Program::line`].
    pub fn record_lines(mut self) -> Self {
        self.records_lines = true;
        self
    }

    /// Assembles `source`, which diagnostics call `name`. It is UTF-8, or UTF-16 with a byte order
    /// mark. Its comments may hold any bytes.
    pub fn assemble(&self, name: &str, source: &[u8]) -> Result<Program, Error> {
        let (source, mut lessons) = (text::decode(source), Lessons::default());
        let mut pass = self.pass(name, &source, &mut lessons, false);
        // A kernel's descriptor comes after its code, and a macro may write it, so the first pass assumes the
        // usual wave size. If that pass fails, one that skips the instructions finds the sizes that the
        // descriptors state.
        if let Some(usual) = pass.assumed_lanes {
            let is_other = |(_, lanes): &(String, Option<u32>)| lanes.is_some_and(|lanes| lanes != usual);
            let stated = match pass.program {
                Ok(_) => std::mem::take(&mut pass.stated_lanes),
                Err(_) => self.pass(name, &source, &mut lessons, true).stated_lanes,
            };
            if stated.iter().any(is_other) {
                let first = stated.iter().find_map(|(_, lanes)| *lanes).unwrap_or(usual);
                let kernel_lanes =
                    stated.into_iter().map(|(name, lanes)| (name, lanes.unwrap_or(usual))).collect();
                lessons = Lessons { kernel_lanes, first_lanes: Some(first), ..Lessons::default() };
                pass = self.pass(name, &source, &mut lessons, false);
            }
        }
        let mut padded = 0;
        for _ in 0..MAX_PASSES {
            if pass.program.is_err() || lessons.padded.len() == padded {
                return pass.program;
            }
            padded = lessons.padded.len();
            pass = self.pass(name, &source, &mut lessons, false);
        }
        Err(isakit_hsaco::Error::Unsupported(format!("padding branches in more than {MAX_PASSES} rounds"))
            .into())
    }

    /// Makes one pass over the source. The resulting program is valid only if the pass added nothing to
    /// `lessons`.
    fn pass(&self, name: &str, source: &str, lessons: &mut Lessons, skips_instructions: bool) -> Pass {
        let arena = Arena::new();
        let mut state = State::new(self, &arena, lessons);
        state.skips_instructions = skips_instructions;
        state.counts_registers = source.contains(".amdgcn.next_free_") || source.contains(".include");
        for (name, value) in &self.definitions {
            state.symbols.predefine(name, *value);
        }
        let module = state.sources.add_file(name, source).and_then(|text| {
            if let Some(target) = &self.target {
                state.set_target(target.clone(), &text[..0])?;
            }
            state.read(text);
            if !state.stopped {
                state.expect_closed(0)?;
            }
            state.finish(&text[..0])
        });
        let diagnose =
            |faults: Vec<_>| Vec::from_iter(faults.into_iter().map(|fault| state.sources.diagnose(fault)));
        let program = match module {
            Ok(module) if state.faults.is_empty() => {
                let lines = state.line_table();
                Ok(Program { module, lines, included: state.included, warnings: diagnose(state.warnings) })
            }
            Err(fault) if state.faults.is_empty() => Err(Error::Source(diagnose(vec![fault]))),
            _ => Err(Error::Source(diagnose(state.faults))),
        };
        let sizes = state.target.as_ref().map_or(&[][..], |target| target.architecture().wave_sizes());
        let assumed_lanes = (self.lanes.is_none() && sizes.len() > 1).then(|| sizes[0].lanes());
        Pass { program, assumed_lanes, stated_lanes: state.stated_lanes }
    }
}

/// The result of one pass over a source.
struct Pass {
    program: Result<Program, Error>,
    /// The wave size that the pass assumed, if the source could state another.
    assumed_lanes: Option<u32>,
    stated_lanes: Vec<(String, Option<u32>)>,
}

/// What earlier passes over a source found.
#[derive(Default)]
struct Lessons {
    /// The wave size of each kernel.
    kernel_lanes: HashMap<String, u32>,
    /// The wave size of the code before the first kernel.
    first_lanes: Option<u32>,
    /// The fixups of the branches that get an `s_nop` after them; see [`finish::FAULTY_BRANCH_BYTES`].
    padded: BTreeSet<usize>,
}

/// An assembled program.
#[derive(Debug, Clone)]
pub struct Program {
    module: Module<'static>,
    lines: lines::LineTable,
    included: BTreeSet<PathBuf>,
    warnings: Vec<Diagnostic>,
}

impl Program {
    /// The warnings about its source, and the messages of `.warning` and `.print`. There are at most 20.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The files that its source included.
    pub fn included_files(&self) -> impl Iterator<Item = &Path> {
        self.included.iter().map(PathBuf::as_path)
    }

    /// The source file and line of the instruction at an offset in a section, if
    /// [lines](Assembler::record_lines) were recorded. For an instruction from a macro or a loop, it is the
    /// line of the outermost call.
    pub fn line(&self, section: &str, offset: u64) -> Option<(&str, usize)> {
        self.lines.get(section, offset)
    }

    /// A code object that a runtime can load.
    pub fn to_code_object(&self) -> Result<Vec<u8>, Error> {
        Ok(self.module.to_loadable()?)
    }

    /// An object for a linker.
    pub fn to_relocatable(&self) -> Result<Vec<u8>, Error> {
        Ok(self.module.to_relocatable()?)
    }

    /// The bytes of its one section of code, which must not refer to any other section.
    pub fn to_raw(&self) -> Result<Vec<u8>, Error> {
        let Module { sections, symbols, relocations, .. } = &self.module;
        let mut code = (0..sections.len()).filter(|&index| sections[index].kind == SectionKind::Code);
        let Some(index) = code.next() else { return Ok(Vec::new()) };
        if let Some(other) = code.next() {
            return Err(Error::NotRaw(format!(
                "it has code in {} and {}",
                sections[index].name, sections[other].name
            )));
        }
        let mut is_whole = true;
        for relocation in relocations.iter().filter(|relocation| relocation.section == index) {
            use RelocationKind::{Rel32, Rel32Hi, Rel32Lo, Rel64};
            let symbol = &symbols[relocation.symbol.unwrap_or_default()];
            if symbol.section != Some(index) || !matches!(relocation.kind, Rel32 | Rel32Hi | Rel32Lo | Rel64)
            {
                return Err(Error::NotRaw(format!("it needs the address of `{}`", symbol.name)));
            }
            is_whole = false;
        }
        if is_whole {
            return Ok(sections[index].data.to_vec());
        }
        let file = self.to_code_object()?;
        let linked = CodeObject::parse(&file)?;
        let code = linked.sections().iter().filter(|section| section.kind == SectionKind::Code);
        Ok(code.flat_map(|section| section.data.iter().copied()).collect())
    }
}

/// The state of the assembler during one pass. Every `&'a str` is a slice of a source text.
struct State<'a> {
    options: &'a Assembler,
    sources: sources::Sources<'a>,
    included: BTreeSet<PathBuf>,
    faults: Vec<Fault<'a>>,
    reports: usize,
    warnings: Vec<Fault<'a>>,
    /// Set by `.end`, and by an error after which further messages would be useless.
    stopped: bool,
    target: Option<Target>,
    wave_size: WaveSize,
    /// Each kernel so far, with the wave size that its descriptor states.
    stated_lanes: Vec<(String, Option<u32>)>,
    lessons: &'a mut Lessons,
    /// Whether this pass is only to find `stated_lanes`.
    skips_instructions: bool,
    /// Whether the last line has been read.
    is_all_read: bool,
    conditions: Vec<conditions::Condition<'a>>,
    /// Whether to track the highest registers used. That takes time, so it is done only if the source might
    /// ask for them.
    counts_registers: bool,
    version: u8,
    sections: sections::Sections<'a>,
    symbols: symbols::Symbols<'a>,
    nodes: Vec<resolve::Node<'a>>,
    fixups: Vec<finish::Fixup<'a>>,
    /// The place and the text of each instruction, if lines are recorded.
    instructions: Vec<(symbols::Place, &'a str)>,
    kernels: Vec<kernel::Kernel<'a>>,
    metadata: Option<metadata::Note<'a>>,
    macros: macros::Macros<'a>,
}

impl<'a> State<'a> {
    fn new(options: &'a Assembler, arena: &'a Arena<String>, lessons: &'a mut Lessons) -> Self {
        Self {
            options,
            sources: sources::Sources::new(arena),
            included: BTreeSet::new(),
            faults: Vec::new(),
            reports: 0,
            warnings: Vec::new(),
            stopped: false,
            target: None,
            wave_size: WaveSize::Wave64,
            stated_lanes: Vec::new(),
            lessons,
            skips_instructions: false,
            is_all_read: false,
            conditions: Vec::new(),
            counts_registers: false,
            version: 6,
            sections: sections::Sections::new(),
            symbols: Default::default(),
            nodes: Vec::new(),
            fixups: Vec::new(),
            instructions: Vec::new(),
            kernels: Vec::new(),
            metadata: None,
            macros: Default::default(),
        }
    }

    fn report(&mut self, fault: Fault<'a>) {
        // An error in a loop's body comes up in every iteration, but is reported once.
        let is_repeat = self.faults.iter().any(|earlier| std::ptr::eq(earlier.at, fault.at));
        if !is_repeat && self.faults.len() < MAX_FAULTS {
            self.faults.push(fault);
        }
        self.reports += 1;
        self.stopped |= self.faults.len() == MAX_FAULTS || self.reports == MAX_REPORTS;
    }

    fn warn(&mut self, warning: Fault<'a>) {
        if self.warnings.len() < MAX_FAULTS {
            self.warnings.push(warning);
        }
    }

    fn target(&self, needed_by: &'a str) -> Outcome<'a, &Target> {
        self.target.as_ref().ok_or_else(|| fault(needed_by, NO_TARGET))
    }

    fn set_target(&mut self, target: Target, at: &'a str) -> Outcome<'a> {
        self.wave_size = target
            .wave_size(self.options.lanes.or(self.lessons.first_lanes))
            .map_err(|error| fault(at, error))?;
        let names = [
            ".amdgcn.gfx_generation_number",
            ".amdgcn.gfx_generation_minor",
            ".amdgcn.gfx_generation_stepping",
        ];
        for (name, number) in names.into_iter().zip(target.id().version()) {
            self.symbols.predefine(name, number.into());
        }
        if self.target.replace(target).is_none() {
            statement::REGISTER_COUNTERS.iter().for_each(|(_, name)| self.symbols.predefine(name, 0));
        }
        Ok(())
    }
}
