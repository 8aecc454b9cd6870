//! One launch through the library, which times itself.
//!
//! The time covers loading the code object, compiling it and running it. It leaves out the start of the
//! process and the files, as PoCL's does. It takes the few arguments of `isakit run` that the kernels use.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use isakit_emu::tracking::{Call, Tracker};
use isakit_emu::{Device, Launch, MemoryKind};
use isakit_hsaco::{CodeObject, DescriptorField, KernelDescriptor};

/// Prints the processor's seconds, and the clock's.
#[derive(Debug, clap::Args)]
pub struct Options {
    file: PathBuf,
    #[arg(long)]
    kernel: String,
    #[arg(long, value_delimiter = ',')]
    grid: Vec<u32>,
    #[arg(long, value_delimiter = ',')]
    block: Vec<u32>,
    #[arg(long = "arg")]
    arguments: Vec<String>,
    #[arg(long, default_value_t = 1)]
    threads: usize,
    #[arg(long)]
    check: bool,
    /// Checks the launch as a HIP program's is: on a device with a queue, and with a tracker of its buffers.
    #[arg(long, requires = "check")]
    tracked: bool,
    /// The rounding mode of all formats, in place of the descriptor's.
    #[arg(long)]
    round: Option<u32>,
    /// The same for the denormal mode.
    #[arg(long)]
    denormals: Option<u32>,
}

/// The CPU time of all threads of this process.
#[allow(unsafe_code)]
fn processor_seconds() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `now`, which outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 * 1e-9
}

/// The code object, with the modes that the options ask for.
fn code(options: &Options) -> anyhow::Result<Vec<u8>> {
    use DescriptorField::*;
    let mut file = fs::read(&options.file)?;
    let before = CodeObject::parse(&file)?.kernel(&options.kernel).context("no such kernel")?.descriptor;
    let mut after = before;
    for (value, fields) in [
        (options.round, [FloatRoundMode32, FloatRoundMode16And64]),
        (options.denormals, [FloatDenormMode32, FloatDenormMode16And64]),
    ] {
        fields.into_iter().for_each(|field| after.set(field, value.unwrap_or(before.get(field))));
    }
    let at = file.windows(KernelDescriptor::SIZE).position(|bytes| bytes == before.as_bytes());
    file[at.context("the descriptor is not in the file")?..][..KernelDescriptor::SIZE]
        .copy_from_slice(after.as_bytes());
    Ok(file)
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let (device, code) = (Device::new(), code(options)?);
    let launch = Launch::new(options.grid[..].try_into()?, options.block[..].try_into()?);
    let (mut launch, mut output) = (launch.threads(options.threads).check(options.check), None);
    let tracker = options.tracked.then(|| Tracker::new(&device, false, |it| panic!("a false alarm: {it:?}")));
    let upload = |bytes: &[u8]| {
        let (buffer, call) = (device.upload(bytes)?, Call { function: "upload", stack: [].into() });
        tracker.iter().for_each(|tracker| tracker.allocated(buffer, MemoryKind::Device, true, call.clone()));
        anyhow::Ok(buffer)
    };
    for argument in &options.arguments {
        launch = match argument.split(':').collect::<Vec<_>>()[..] {
            ["u32", number] => launch.arg(number.parse::<u32>()?),
            ["u64", number] => launch.arg(number.parse::<u64>()?),
            ["f32", number] => launch.arg(number.parse::<f32>()?),
            ["lds", bytes] => launch.dynamic_lds(bytes.parse()?),
            ["in", path] => launch.arg(upload(&fs::read(path)?)?),
            ["out", path, bytes] => {
                // Its pages are touched before the clock starts, as PoCL's are.
                let buffer = upload(&vec![0u8; bytes.parse()?])?;
                output = Some((path, buffer));
                launch.arg(buffer)
            }
            _ => bail!("unknown argument {argument}"),
        };
    }
    if let Some(tracker) = &tracker {
        device.queue();
        launch = launch.operation(tracker.timeline("stream").operation(None));
    }
    let (clock, processor) = (Instant::now(), processor_seconds());
    let report = device.launch(&device.load(&code, None)?.kernel(&options.kernel)?, &launch)?;
    println!("{} {}", processor_seconds() - processor, clock.elapsed().as_secs_f64());
    ensure!(report.findings.is_empty(), "a false alarm: {:?}", report.findings[0]);
    let (path, buffer) = output.context("no argument is an output")?;
    Ok(fs::write(path, device.read::<u8>(buffer)?)?)
}
