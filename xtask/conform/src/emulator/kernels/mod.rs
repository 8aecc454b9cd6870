//! The hand-written kernels of `xtask/conform/kernels`, against references that run on the host.

mod atomics;
mod cdna5;
mod lanes;
mod matrix;
mod memory;
mod scaled;
mod transfers;

use anyhow::Context;
use isakit_emu::{Device, Launch};
use rayon::prelude::*;

use super::Outcome;
use crate::Options;
use crate::compile::{Build, Source};

const BLOCK: usize = 192;
const GRID: usize = 3;
const ITEMS: usize = GRID * BLOCK;
const OUTPUT_ROWS: usize = 8;

const FLAGS: &[&str] = &[
    "-std=gnu23",
    "-Wall",
    "-Wextra",
    "-Wno-unused-parameter",
    "-Werror",
    "-fno-strict-aliasing",
    "-flax-vector-conversions=all",
    "-fPIC",
];

/// A kernel's name, and the start of its output. The rest must stay zero.
type Case = (&'static str, Vec<u32>);

/// All the kernels, as one file.
pub fn source() -> anyhow::Result<Source> {
    let text = concat!(
        include_str!("../../../kernels/common.h"),
        include_str!("../../../kernels/lds.c"),
        include_str!("../../../kernels/atomics.c"),
        include_str!("../../../kernels/lanes.c"),
        include_str!("../../../kernels/memory.c"),
        include_str!("../../../kernels/cdna5.c"),
        include_str!("../../../kernels/matrix.c"),
        include_str!("../../../kernels/scaled.c"),
        include_str!("../../../kernels/transfers.c"),
    );
    Source::new(&format!("#define BLOCK {BLOCK}\n#define GRID {GRID}\n{text}"), FLAGS)
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let (source, builds) = (source()?, super::half_of_builds(options, 1));
    let results = builds
        .par_iter()
        .map(|build| run_code_object(&std::fs::read(source.for_gpu(build)?)?, build, options.seed));
    let results = results.collect::<anyhow::Result<Vec<_>>>()?;
    super::summarize(
        "kernels agree with the host, with no false alarm",
        &Vec::from_iter(results.into_iter().flatten()),
    )
}

/// Runs every kernel of a code object that was built from [`source`].
pub fn run_code_object(file: &[u8], build: &Build, seed: u64) -> anyhow::Result<Vec<Outcome>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let input: Vec<_> = (0..ITEMS).map(|_| rng.u32(..)).collect();
    let mut cases: Vec<(&str, _)> =
        [memory::cases(&input, build), atomics::cases(&input), lanes::cases(&input, build)].concat();
    if build.architecture == "cdna5" {
        cases.extend([cdna5::cases(&input), scaled::cases(&input), transfers::cases(&input)].concat());
    }
    let object = isakit_hsaco::CodeObject::parse(file)?;
    let names = object.kernels().iter().map(|kernel| &*kernel.name);
    let product = |name| matrix::expected(&input, name).or_else(|| scaled::product(&input, name));
    cases.extend(names.filter_map(|name| Some((name, product(name)?))));
    super::in_every_mode(build, |mode| {
        let device = Device::new();
        let module = device.load(file, None)?;
        anyhow::ensure!(module.kernels().len() == cases.len(), "a kernel has no reference");
        let input = device.upload(&input)?;
        let run = |name: &str, expected: &[u32]| {
            let output = device.allocate((OUTPUT_ROWS * ITEMS * 4) as u64)?;
            let launch = launch(name).arg(input).arg(output);
            mode.launch(&device, &module.kernel(name)?, launch.dynamic_lds(BLOCK as u32 * 4))?;
            let tolerance = matrix::tolerance(name, build);
            for (at, found) in device.read::<u32>(output)?.into_iter().enumerate() {
                let (word, row) = (at % ITEMS, at / ITEMS);
                let (expected, tolerance) = expected.get(at).map_or((0, 0), |&value| (value, tolerance));
                anyhow::ensure!(
                    (found as i32).abs_diff(expected as i32) <= tolerance,
                    "word {word} of row {row} is {found:#x}, not {expected:#x}"
                );
            }
            Ok(())
        };
        Ok(cases.iter().map(|(name, expected)| run(name, expected).context(name.to_string())).collect())
    })
}

/// The shape of a kernel's grid, which always has [`ITEMS`] work-items.
fn launch(kernel: &str) -> Launch {
    let block = if kernel == "high_registers" { 32 } else { BLOCK };
    let launch = Launch::new([(ITEMS / block) as u32, 1, 1], [block as u32, 1, 1]);
    if kernel == "clusters" { launch.cluster([GRID as u32, 1, 1]) } else { launch }
}

/// Builds the output rows from what each work-item writes to them. `item` gets the inputs of the work-item's
/// group of `span` neighbours (a wave or a workgroup), and its index in that group.
fn rows<const N: usize>(input: &[u32], span: usize, item: impl Fn(&[u32], usize) -> [u32; N]) -> Vec<u32> {
    let item = &item;
    let items: Vec<_> = input.chunks(span).flat_map(|x| (0..span).map(move |index| item(x, index))).collect();
    (0..N).flat_map(|row| items.iter().map(move |item| item[row])).collect()
}

fn sum(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(0, u32::wrapping_add)
}
