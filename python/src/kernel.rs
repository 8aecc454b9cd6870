//! Modules, kernels and launches, on one device that the whole process shares.

use std::sync::{Arc, LazyLock, Mutex};

use isakit_emu::{Argument, Cause, Device, Error, Fault, Finding, Launch, Stream};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};

use crate::check::{Check, Findings};
use crate::errors::{CodeError, LaunchError, NotFoundError, TargetError};
use crate::memory::Opened;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let device = Device::new();
    device.set_output(print);
    device
});

/// Writes to `sys.stdout` or `sys.stderr`, so that notebooks and pytest see what kernels print.
fn print(stream: Stream, text: &[u8]) {
    let name = if matches!(stream, Stream::Out) { "stdout" } else { "stderr" };
    Python::try_attach(|py| {
        let file = py.import("sys").and_then(|sys| sys.getattr(name));
        let written = file.and_then(|file| file.call_method1("write", (&*String::from_utf8_lossy(text),)));
        if let Err(error) = written {
            PRINT_ERROR.set(Some(error));
        }
    });
}

thread_local! {
    /// What `write` raised on this thread. It can be the `KeyboardInterrupt` that should end the launch.
    static PRINT_ERROR: std::cell::Cell<Option<PyErr>> = const { std::cell::Cell::new(None) };
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::CodeObject(_) => CodeError::new_err(message),
        Error::Target(_) => TargetError::new_err(message),
        Error::NoSuchKernel(_) | Error::AmbiguousKernel(_) | Error::NoSuchVariable(_) => {
            NotFoundError::new_err(message)
        }
        Error::OutOfMemory(_) | Error::CheckerMemory(_) => PyMemoryError::new_err(message),
        _ => LaunchError::new_err(message),
    }
}

#[pyclass(frozen, module = "isakit._native")]
pub struct Module(isakit_emu::Module);

#[pymethods]
impl Module {
    #[new]
    fn new(py: Python<'_>, file: &[u8], target: Option<&str>) -> PyResult<Self> {
        py.detach(|| DEVICE.load(file, target)).map(Self).map_err(exception)
    }

    fn kernel(&self, name: &str) -> PyResult<Kernel> {
        self.0.kernel(name).map(Kernel).map_err(exception)
    }

    fn kernels(&self) -> Vec<Kernel> {
        self.0.kernels().iter().cloned().map(Kernel).collect()
    }

    /// Its address and its size.
    fn variable(&self, py: Python<'_>, name: &str) -> PyResult<(u64, u64)> {
        let buffer = py.detach(|| self.0.variable(name)).map_err(exception)?;
        Ok((buffer.address(), buffer.len()))
    }
}

#[pyclass(frozen, module = "isakit._native")]
pub struct Kernel(isakit_emu::Kernel);

#[pymethods]
impl Kernel {
    /// Its names and its metadata, in JSON.
    fn describe(&self) -> String {
        let parameter = |one: &isakit_hsaco::Argument| json!({"name": one.name, "type": one.type_name, "kind": one.value_kind, "size": one.size});
        let metadata = self.0.info().metadata.as_ref().map(|metadata| {
            json!({
                "parameters": Vec::from_iter(self.0.parameters().map(parameter)),
                "vector_registers": metadata.vgpr_count,
                "scratch_bytes": metadata.private_segment_fixed_size,
                "max_block": metadata.max_flat_workgroup_size,
            })
        });
        let description = json!({
            "symbol": self.0.name(),
            "name": self.0.demangled_name(),
            "target": self.0.target().to_string(),
            "wave_size": self.0.wave_size(),
            "metadata": metadata,
        });
        description.to_string()
    }

    /// Runs the kernel with access to `arrays`, and returns the report or the fault as JSON.
    fn launch(
        &self,
        py: Python<'_>,
        request: Request<'_>,
        arrays: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<String> {
        let arrays = arrays.iter().map(PyUntypedBuffer::get).collect::<PyResult<Vec<_>>>()?;
        let interruption = Arc::new(Mutex::new(None));
        let found = Arc::new(Mutex::new(Findings::default()));
        let (noted, found_so_far) = (interruption.clone(), found.clone());
        let launch = request
            .check
            .iter()
            .try_fold(request.launch()?, |launch, check| check.apply(launch, &DEVICE, &found))?;
        let launch = launch.stop_when(move || {
            let error = PRINT_ERROR.take().or_else(|| Python::try_attach(|py| py.check_signals().err())?);
            let overdue =
                found_so_far.lock().map(|mut found| found.overdue(error.is_some())).unwrap_or_default();
            if !overdue.is_empty() {
                print(Stream::Error, overdue.as_bytes());
            }
            error.is_some_and(|error| noted.lock().map(|mut noted| *noted = Some(error)).is_ok())
        });
        let outcome = py.detach(|| {
            let opened = arrays.iter().map(|array| Opened::new(&DEVICE, array));
            let _opened = opened.collect::<Result<Vec<_>, _>>()?;
            DEVICE.launch(&self.0, &launch)
        });
        let interruption = interruption.lock().ok().and_then(|mut noted| noted.take());
        if let Some(error) = interruption.or(PRINT_ERROR.take()) {
            return Err(error);
        }
        let tracked = found.lock().map(|mut found| std::mem::take(&mut found.tracked)).unwrap_or_default();
        let description = match outcome {
            Ok(report) => json!({
                "instructions": report.instructions,
                "stats": report.stats,
                "findings": describe_findings(report.findings.iter().chain(&tracked), &request.file),
            }),
            Err(Error::Fault(fault)) => {
                let findings = describe_findings(fault.findings.iter().chain(&tracked), &request.file);
                json!({"fault": describe_fault(&fault), "findings": findings})
            }
            Err(error) => return Err(exception(error)),
        };
        Ok(description.to_string())
    }
}

/// A launch, from a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request<'py> {
    grid: [u32; 3],
    block: [u32; 3],
    /// Bytes are a value or a pointer, and a number is a size of LDS.
    arguments: Vec<Bound<'py, PyAny>>,
    dynamic_lds: u32,
    cluster: Option<[u32; 3]>,
    /// The file that holds the code, for findings that have no source line.
    file: String,
    cooperative: bool,
    check: Option<Check<'py>>,
    stats: bool,
    stack: Option<u32>,
    threads: Option<usize>,
    max_steps: Option<u64>,
}

impl Request<'_> {
    fn launch(&self) -> PyResult<Launch> {
        let mut launch = Launch::new(self.grid, self.block).dynamic_lds(self.dynamic_lds);
        launch = launch.cooperative(self.cooperative).stats(self.stats);
        launch = self.cluster.into_iter().fold(launch, Launch::cluster);
        launch = self.stack.into_iter().fold(launch, Launch::stack);
        launch = self.threads.into_iter().fold(launch, Launch::threads);
        launch = self.max_steps.into_iter().fold(launch, Launch::max_steps);
        for argument in &self.arguments {
            launch = launch.arg(match argument.cast::<PyBytes>() {
                Ok(bytes) => Argument::Bytes(bytes.as_bytes().to_vec()),
                Err(_) => Argument::Lds(argument.extract()?),
            });
        }
        Ok(launch)
    }
}

fn describe_findings<'a>(findings: impl Iterator<Item = &'a Finding>, file: &str) -> Value {
    let describe = |finding: &Finding| json!({"data": finding, "text": finding.to_string(), "sarif": crate::sarif::entry(finding, file)});
    findings.map(describe).collect()
}

fn describe_fault(fault: &Fault) -> Value {
    let kind = match fault.cause {
        Cause::BadAddress(_) => "bad address",
        Cause::IllegalInstruction(_) => "illegal instruction",
        Cause::Unsupported(_) => "unsupported instruction",
        Cause::Trap(_) | Cause::Halt => "trap",
        Cause::Assertion(_) => "assertion",
        Cause::Service(_) => "device service",
        Cause::BarrierDeadlock { .. } => "barrier deadlock",
        Cause::StepLimit(_) => "step limit",
        _ => "other",
    };
    json!({"kind": kind, "data": fault, "text": fault.to_string()})
}
