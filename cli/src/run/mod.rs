//! `isakit run`.

#[doc(hidden)]
pub mod argument;
mod array;
pub(crate) mod check;
mod element;
mod header;
mod layout;
mod listing;
mod number;

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Context;
use argument::{Argument, Global, Output};
use check::{CheckFlags, Printer};
use element::Declared;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use isakit_emu::semantics::Evaluator;
use isakit_emu::{Device, Error, Fault, Jit, Kernel, Launch, Module, Report, Stream, Trace};

use crate::output;

/// A run that ends sooner than this shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Run an AMD GPU kernel on the CPU. Without --kernel, list the kernels and their arguments.
#[derive(Debug, clap::Args)]
pub struct Run {
    /// A code object, an offload bundle, or a program or library that holds some.
    file: PathBuf,
    /// The architecture (rdna3) or processor (gfx1100) to take from a file with code for several.
    #[arg(long)]
    target: Option<String>,
    /// The kernel's symbol or demangled name. NAME#2 is the second of several with that name.
    #[arg(long, value_name = "NAME", requires_all = ["grid", "block"])]
    kernel: Option<String>,
    /// How many workgroups to run.
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes, requires = "kernel")]
    grid: Option<[u32; 3]>,
    /// How many work-items each workgroup has.
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes, requires = "kernel")]
    block: Option<[u32; 3]>,
    /// The kernel's next argument: in:FILE, out:FILE:BYTES, inout:FILE:OUTFILE, u32:7, bytes:HEX or lds:BYTES.
    #[arg(long = "arg", value_name = "A", long_help = argument::HELP, requires = "kernel")]
    arguments: Vec<Argument>,
    /// Fill a device variable from a file before the run.
    #[arg(long, value_name = "NAME=FILE", requires = "kernel")]
    set_global: Vec<Global>,
    /// Write a device variable to a file after the run.
    #[arg(long, value_name = "NAME=FILE", requires = "kernel")]
    get_global: Vec<Global>,
    /// The stack of each work-item of a kernel that recurses or calls through pointers [default: 65536].
    #[arg(long, value_name = "BYTES")]
    stack: Option<u32>,
    /// How many workgroups make a cluster, on CDNA 5 [default: what the kernel was compiled for].
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes, requires = "kernel")]
    cluster: Option<[u32; 3]>,
    /// Keep all workgroups resident, and let them synchronize across the grid.
    #[arg(long, requires = "kernel")]
    cooperative: bool,
    /// How many host threads run workgroups [default: one for each core].
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Stop when any wave has run more instructions than this.
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Do without the host's vector instructions. The results are the same.
    #[arg(long)]
    portable: bool,
    /// When to compile the kernel to the host's own code. That changes when waves take turns, and so what a
    /// kernel with a data race gives.
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    jit: When,
    /// Run the instructions that this file defines by its definitions: AMD's semantics XML, or isakit's language.
    #[arg(long, value_name = "FILE", requires = "kernel")]
    semantics: Option<PathBuf>,
    #[command(flatten)]
    check: CheckFlags,
    /// Print the instruction mix, the share of active lanes, memory traffic and the hottest instructions.
    #[arg(long, requires = "kernel")]
    stats: bool,
    /// Print the findings, the fault and the statistics, or the list of kernels, as JSON.
    #[arg(long)]
    json: bool,
    /// Print each instruction as it runs, with the registers that it changed.
    #[arg(long, requires = "kernel")]
    trace: bool,
    /// Trace only this workgroup.
    #[arg(long, value_name = "X[,Y,Z]", value_parser = position, requires = "kernel")]
    trace_workgroup: Option<[u32; 3]>,
    /// Trace only this wave of each workgroup.
    #[arg(long, value_name = "N", requires = "kernel")]
    trace_wave: Option<u32>,
    /// Write the trace to this file instead of standard output.
    #[arg(long, value_name = "FILE", requires = "kernel")]
    trace_file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum When {
    /// Where it has run long enough for compiling to pay.
    Auto,
    /// From its first instruction.
    Always,
    /// Not at all.
    Never,
}

fn triple(text: &str, default: u32) -> Result<[u32; 3], String> {
    let mut values = [default; 3];
    for (axis, part) in text.split(',').enumerate() {
        let value = values.get_mut(axis).ok_or("there are only three dimensions")?;
        *value = number::integer(part.trim())?;
    }
    Ok(values)
}

fn sizes(text: &str) -> Result<[u32; 3], String> {
    let sizes = triple(text, 1)?;
    if sizes.contains(&0) { Err("each size must be at least 1".to_owned()) } else { Ok(sizes) }
}

fn position(text: &str) -> Result<[u32; 3], String> {
    triple(text, 0)
}

fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout"].map(Path::new).contains(&path)
}

impl Run {
    pub fn run(self) -> anyhow::Result<()> {
        self.check_files()?;
        let mut device = Device::new();
        let in_file = || self.file.display().to_string();
        let (file, target) = (crate::read_input(&self.file)?, self.target.as_deref());
        let (Some(name), Some(grid), Some(block)) = (&self.kernel, self.grid, self.block) else {
            if self.check.is_on() {
                return Err(crate::usage_error("checking needs --kernel"));
            }
            let module = device.load(&file, target).with_context(in_file)?;
            return output::printed(listing::print(&module, self.json).map_err(Into::into));
        };
        let module = device.load_lazily(file, target);
        let kernel = module.kernel(name).with_context(in_file)?;
        let print_error = self.print_messages(&device);
        let (mut launch, outputs) = self.fill(Launch::new(grid, block), &mut device, &module, &kernel)?;
        if let Some(path) = &self.semantics {
            launch = launch.semantics(Arc::new(load_semantics(path, &kernel)?));
        }
        let printer = Arc::default();
        launch = self.configure(self.check.configure(launch, &printer)?)?;
        if io::stderr().is_terminal() && !self.traces_to_stdout() {
            launch = launch.progress(progress_bar(grid)?);
        }
        let result = device.launch(&kernel, &launch);
        // Dropping the launch drops the progress bar, which clears its line.
        drop(launch);
        let report = match result {
            Ok(report) => report,
            Err(Error::Fault(fault)) => {
                let mut report = Report::default();
                report.findings.clone_from(&fault.findings);
                self.show(&report, Some(&fault), &printer)?;
                return Err((*fault).into());
            }
            // Tracing ends with its reader, so that `head` can cut an endless loop short.
            Err(Error::Trace(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                anyhow::bail!("the run was cut short, since nothing reads its trace; no output was written")
            }
            Err(error) => return Err(error.into()),
        };
        self.show(&report, None, &printer)?;
        let verdict = match report.findings.len() {
            0 => Ok(()),
            1 => Err(anyhow::anyhow!("the check has 1 finding")),
            count => Err(anyhow::anyhow!("the check has {count} findings")),
        };
        if verdict.is_err() && !self.check.keep_going {
            return verdict;
        }
        module.run_destructors()?;
        if let Some(error) = print_error.get() {
            anyhow::bail!("cannot write what the kernel prints: {error}");
        }
        Output::save_all(&outputs, &mut device).and(verdict)
    }

    /// Sends the kernel's messages to standard output, or to standard error if standard output carries data.
    /// The returned cell receives the first write error.
    fn print_messages(&self, device: &Device) -> Arc<OnceLock<io::Error>> {
        let variables = self.get_global.iter().map(|global| global.path.as_path());
        let mut outputs = self.arguments.iter().filter_map(Argument::output).chain(variables);
        let has_data = self.json
            || outputs.any(is_standard_output)
            || self.check.findings.sarif.as_deref().is_some_and(is_standard_output);
        let first_error = Arc::new(OnceLock::new());
        let errors = first_error.clone();
        device.set_output(move |stream, text| match stream {
            Stream::Out if !has_data => {
                if let Err(error) = output::Stdout.write_all(text).and_then(|()| output::Stdout.flush()) {
                    errors.get_or_init(|| error);
                }
            }
            _ => _ = io::stderr().write_all(text),
        });
        first_error
    }

    /// Refuses outputs that would overwrite one another or the code, and refuses two inputs that both read
    /// standard input. A buffer may be written back to a file that was a buffer's input.
    fn check_files(&self) -> anyhow::Result<()> {
        let mut code = Vec::from_iter(self.check.findings.suppress.iter().map(PathBuf::as_path));
        code.extend([Some(self.file.as_path()), self.semantics.as_deref()].into_iter().flatten());
        let variables = self.set_global.iter().map(|global| global.path.as_path());
        let data = Vec::from_iter(self.arguments.iter().filter_map(Argument::input).chain(variables));
        let is_standard_input = |path: &&&Path| ["-", "/dev/stdin"].map(Path::new).contains(path);
        if code.iter().chain(&data).filter(is_standard_input).count() > 1 {
            return Err(crate::usage_error("standard input can be read only once"));
        }
        let variables = self.get_global.iter().map(|global| global.path.as_path());
        let buffers = Vec::from_iter(self.arguments.iter().filter_map(Argument::output).chain(variables));
        let prints = self.stats || self.json || self.traces_to_stdout();
        let texts = [
            self.trace_file.as_deref().filter(|_| !self.traces_to_stdout()),
            prints.then_some(Path::new("-")),
            self.check.findings.sarif.as_deref(),
        ];
        output::distinct(code, buffers.iter().chain(texts.iter().flatten()))?;
        output::distinct(data.iter().map(|path| array::source(path).0), texts.iter().flatten())?;
        // An output must not replace an input archive, which would lose its other arrays.
        let archives =
            data.iter().map(|path| array::source(path)).filter_map(|(file, member)| member.and(Some(file)));
        output::distinct(archives, buffers)
    }

    /// Puts the arguments and the variables into the device.
    fn fill(
        &self,
        mut launch: Launch,
        device: &mut Device,
        module: &Module,
        kernel: &Kernel,
    ) -> anyhow::Result<(Launch, Vec<Output>)> {
        let (mut outputs, types) = (Vec::new(), listing::declared_types(kernel));
        for (position, argument) in self.arguments.iter().enumerate() {
            let declared = types.get(position).and_then(|text| Declared::new(text.as_deref()?));
            let prepared = argument.prepare(device, declared.as_ref(), &mut outputs);
            launch = launch.arg(prepared.with_context(|| format!("argument {position}"))?);
        }
        self.set_global.iter().try_for_each(|global| global.fill(device, module))?;
        for global in &self.get_global {
            outputs.push(global.output(module)?);
        }
        Ok((launch, outputs))
    }

    fn traces_to_stdout(&self) -> bool {
        match &self.trace_file {
            Some(path) => is_standard_output(path),
            None => self.trace || self.trace_workgroup.is_some() || self.trace_wave.is_some(),
        }
    }

    fn configure(&self, mut launch: Launch) -> anyhow::Result<Launch> {
        launch = launch.stats(self.stats).portable(self.portable).cooperative(self.cooperative);
        launch = self.cluster.into_iter().fold(launch, Launch::cluster);
        launch = launch.jit(match self.jit {
            When::Auto => Jit::Auto,
            When::Always => Jit::Always,
            When::Never => Jit::Never,
        });
        launch = self.stack.into_iter().fold(launch, Launch::stack);
        launch = self.threads.map(NonZero::get).into_iter().fold(launch, Launch::threads);
        launch = self.max_steps.into_iter().fold(launch, Launch::max_steps);
        let output: Box<dyn Write + Send> = match (&self.trace_file, self.traces_to_stdout()) {
            (Some(path), false) => Box::new(TraceFile { path: path.clone(), file: None }),
            (_, true) if self.json => {
                return Err(crate::usage_error("with --json, a trace needs --trace-file"));
            }
            (_, true) => Box::new(io::stdout()),
            _ => return Ok(launch),
        };
        let trace = Trace::new(Arc::new(Mutex::new(BufWriter::new(output))));
        let trace = self.trace_workgroup.into_iter().fold(trace, Trace::workgroup);
        Ok(launch.trace(self.trace_wave.into_iter().fold(trace, Trace::wave)))
    }

    /// Prints what a run gave.
    fn show(&self, report: &Report, fault: Option<&Fault>, printer: &Printer) -> anyhow::Result<()> {
        let findings = &report.findings;
        let printed = if self.json {
            let json = serde_json::json!({ "findings": findings, "fault": fault, "stats": report.stats });
            writeln!(output::Stdout, "{json:#}")
        } else {
            printer.finish(findings);
            report.stats.iter().try_for_each(|stats| write!(output::Stdout, "{stats}"))
        };
        self.check.write_sarif(findings, &self.file)?;
        // A fault or a finding is reported in preference to an error in writing the output.
        if fault.is_some() || !findings.is_empty() {
            return Ok(());
        }
        printed.and_then(|()| output::Stdout.flush()).context("cannot write to standard output")
    }
}

/// A file that is created only by the first write, so that a refused launch leaves an old trace intact.
struct TraceFile {
    path: PathBuf,
    file: Option<File>,
}

impl Write for TraceFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::create(&self.path), Ok);
        let written = file.and_then(|file| self.file.insert(file).write(bytes));
        written.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.path.display())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The definitions of a file, for the kernel's architecture. It prints the warnings.
fn load_semantics(path: &Path, kernel: &Kernel) -> anyhow::Result<Evaluator> {
    let (library, processor) = (isakit_specs::library(), &kernel.target().processor);
    let loaded = library.load(processor)?;
    let isa = loaded.grammars.iter().find_map(|grammar| grammar.as_amd());
    let overrides =
        library.load_semantics(isa.with_context(|| format!("{processor} has no grammar"))?, path)?;
    crate::warn(&overrides.warnings);
    Ok(Evaluator::new(overrides))
}

/// A progress bar of finished workgroups, which appears once the run has lasted a while.
fn progress_bar(grid: [u32; 3]) -> anyhow::Result<impl Fn(u64) + Send + Sync + 'static> {
    let total = grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} workgroups, {eta} left")?)
        .with_finish(ProgressFinish::AndClear);
    Ok(move |finished| {
        if bar.is_hidden() && bar.elapsed() > QUIET_TIME {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(finished);
    })
}
