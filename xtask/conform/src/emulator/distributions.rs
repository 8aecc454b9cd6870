//! Every kernel of rocRAND: each generator must give each distribution its mean and its deviation.

use anyhow::{Context, ensure};
use fastrand::Rng;
use half::f16;
use isakit_emu::{Argument, Buffer, Device, Kernel, Launch, Module};
use rayon::prelude::*;

use super::Mode;
use crate::Options;

const BLOCK: u32 = 256;
const GRID: u32 = 2;
/// Enough for each work-item to loop, and odd so that the kernels' code for a remainder runs.
const VALUES: u64 = 4_099;
/// The parameters of the normal distribution, and of the one whose logarithm is normal.
const NORMAL: [f64; 2] = [0.5, 0.25];
/// The table that stands in for a Poisson distribution has this many equally likely values, from this one.
const TABLE: [u32; 2] = [8, 20];
/// A sample's mean and deviation may be off by this many standard errors.
const TOLERANCE: f64 = 5.0;

/// A type of output: its part of a mangled name, its size, and how to read one.
struct Element(&'static str, u64, fn(u64) -> f64);

const ELEMENTS: &[Element] = &[
    Element("h", 1, |bits| bits as f64),
    Element("t", 2, |bits| bits as f64),
    Element("j", 4, |bits| bits as f64),
    Element("6__half", 2, |bits| f16::from_bits(bits as u16).into()),
    Element("f", 4, |bits| f32::from_bits(bits as u32).into()),
    Element("d", 8, f64::from_bits),
];

pub fn run(options: &Options) -> anyhow::Result<()> {
    let builds = super::rocrand_builds(options)?;
    let results = builds.par_iter().map(|(build, file)| {
        super::in_every_mode(build, |mode| {
            let device = Device::new();
            let module = device.load(file, None)?;
            let mut library = Library { device, module: &module, mode, rng: Rng::with_seed(options.seed) };
            let engines = [library.seeded("xorwow_engine")?, library.seeded("mrg32k3a_engine")?];
            let generators =
                module.kernels().iter().filter(|kernel| kernel.name().contains("generate_kernel"));
            Ok(generators
                .map(|kernel| library.sample(kernel, engines).map(drop).context(kernel.name().to_owned()))
                .collect())
        })
    });
    let results = Vec::from_iter(results.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten());
    super::summarize("kernels give their distribution, with no false alarm", &results)
}

/// The name and the output of every kernel of one of the library's code objects.
pub fn outputs(file: &[u8], seed: u64) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let device = Device::new();
    let module = device.load(file, None)?;
    let mut library = Library { device, module: &module, mode: Mode::Plain, rng: Rng::with_seed(seed) };
    let names = ["xorwow_engine", "mrg32k3a_engine"];
    let (engines, mut outputs) = ([library.seeded(names[0])?, library.seeded(names[1])?], Vec::new());
    for (name, engines) in names.into_iter().zip(engines) {
        outputs.push((format!("init_engines of {name}"), library.device.read(engines)?));
    }
    for kernel in module.kernels().iter().filter(|kernel| kernel.name().contains("generate_kernel")) {
        let output = library.sample(kernel, engines).context(kernel.name().to_owned())?;
        outputs.push((kernel.name().to_owned(), library.device.read(output)?));
    }
    Ok(outputs)
}

/// Plays the part of rocRAND's host code.
struct Library<'a> {
    device: Device,
    module: &'a Module,
    mode: Mode,
    rng: Rng,
}

impl Library<'_> {
    /// An engine for each work-item, set up by the library's own kernel.
    fn seeded(&mut self, engine: &str) -> anyhow::Result<Buffer> {
        let is_wanted =
            |kernel: &&Kernel| kernel.name().contains("init_engines") && kernel.name().contains(engine);
        let kernel = self.module.kernels().iter().find(is_wanted).context(engine.to_owned())?;
        let engines = self.device.allocate(u64::from(GRID * BLOCK) * 64)?;
        let launch =
            Launch::new([GRID, 1, 1], [BLOCK, 1, 1]).arg(engines).arg(0u32).arg(self.rng.u64(..)).arg(0u64);
        self.mode.launch(&self.device, kernel, launch).context(engine.to_owned())?;
        Ok(engines)
    }

    fn words(&mut self, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.rng.u32(..)).collect()
    }

    /// A Mersenne twister for each workgroup: offset, id, state, pick-up position, tables, shifts and mask.
    fn twisters(&mut self) -> anyhow::Result<Buffer> {
        let mut twister = |id| {
            [vec![0, id], self.words(1024), vec![88], self.words(32), vec![19, 5], self.words(17)].concat()
        };
        let twisters: Vec<_> = (0..GRID).flat_map(&mut twister).collect();
        Ok(self.device.upload(&twisters)?)
    }

    /// The distribution's argument, with the mean and the deviation that it stands for.
    fn distribution(
        &mut self,
        name: &str,
        &Element(code, size, _): &Element,
    ) -> anyhow::Result<(Vec<u8>, [f64; 2])> {
        if name.contains("uniform") {
            let range = if "htj".contains(code) { 256f64.powi(size as i32) } else { 1.0 };
            return Ok((vec![0], [range / 2.0, range / 12f64.sqrt()]));
        }
        if name.contains("poisson") {
            let count = f64::from(TABLE[0]);
            let aliases = self.device.upload(&Vec::from_iter(0..TABLE[0]))?;
            let kept = self.device.upload(&vec![1.0f64; TABLE[0] as usize])?;
            let cumulative =
                self.device.upload(&Vec::from_iter((1..=TABLE[0]).map(|n| f64::from(n) / count)))?;
            let pointers = [aliases, kept, cumulative].map(|table| table.address().to_le_bytes());
            let moments = [f64::from(TABLE[1]) + (count - 1.0) / 2.0, ((count * count - 1.0) / 12.0).sqrt()];
            return Ok(([TABLE.map(u32::to_le_bytes).concat(), pointers.concat()].concat(), moments));
        }
        let encode = |value: f64| match size {
            // All but Sobol's kernels make two halves at a time.
            2 => f16::from_f64(value).to_le_bytes().repeat(if name.contains("sobol") { 1 } else { 2 }),
            4 => (value as f32).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        Ok((NORMAL.map(encode).concat(), NORMAL))
    }

    fn sample(&mut self, kernel: &Kernel, [xorwow, mrg]: [Buffer; 2]) -> anyhow::Result<Buffer> {
        let name = kernel.name();
        // The type is the first template argument, after any number such as `Lj256E`.
        let (_, arguments) = name.split_once('I').context("it is no template")?;
        let arguments =
            arguments.strip_prefix("Lj").and_then(|rest| Some(rest.split_once('E')?.1)).unwrap_or(arguments);
        let element = ELEMENTS
            .iter()
            .find(|element| arguments.starts_with(element.0))
            .context("its type is unknown")?;
        let (distribution, [mean, deviation]) = self.distribution(name, element)?;
        let output = self.device.allocate(VALUES * element.1)?;
        let launch = Launch::new([GRID, 1, 1], [BLOCK, 1, 1]);
        let launch = if name.contains("philox") {
            let engine = [self.words(10), vec![0; 2]].concat();
            launch
                .arg(Argument::Bytes(engine.into_iter().flat_map(u32::to_le_bytes).collect()))
                .arg(output)
                .arg(VALUES)
        } else if name.contains("mtgp32") {
            launch.arg(self.twisters()?).arg(output).arg(VALUES)
        } else if name.contains("_engine") {
            launch.arg(if name.contains("xorwow") { xorwow } else { mrg }).arg(0u32).arg(output).arg(VALUES)
        } else {
            // The first dimension of Sobol's sequence, from its second point. The 64-bit kernels use
            // the low half of each number, so both halves have it.
            let directions = (0..32).rev().map(|bit| 1u32 << bit);
            let directions = match name.contains("kernel_64") {
                true => Vec::from_iter(directions.flat_map(|half| [half; 2]).chain([0; 64])),
                false => directions.collect(),
            };
            let directions = self.device.upload(&directions)?;
            launch.arg(output).arg(VALUES).arg(directions).arg(1u32)
        };
        self.mode.launch(&self.device, kernel, launch.arg(Argument::Bytes(distribution)))?;

        // In Debian's build the sine of every finite half is NaN, as the operands of a `v_cndmask_b32` are
        // swapped. So only the second value of each pair is checked.
        let is_pair = element.0 == "6__half" && name.contains("normal") && !name.contains("sobol");
        let values = self.device.bytes(output)?.chunks(element.1 as usize);
        let values = values.skip(is_pair.into()).step_by(1 + usize::from(is_pair));
        let values =
            values.map(|bytes| element.2(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))));
        let values: Vec<_> =
            values.map(|value| if name.contains("log_normal") { value.ln() } else { value }).collect();
        let average =
            |of: &dyn Fn(f64) -> f64| values.iter().copied().map(of).sum::<f64>() / values.len() as f64;
        let found = [average(&|value| value), average(&|value| (value - mean).powi(2)).sqrt()];
        let error = TOLERANCE * deviation / (values.len() as f64).sqrt();
        ensure!(
            (found[0] - mean).abs() < error && (found[1] - deviation).abs() < error,
            "the mean and the deviation are {found:?}, not {:?}",
            [mean, deviation],
        );
        Ok(output)
    }
}
