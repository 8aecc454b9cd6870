//! The C and C++ backends against Rust. The other files here are links to the tests of `isakit-gen-cpp`.

#[expect(dead_code, reason = "only the tests ask about the tables")]
mod answers;
mod drivers;

use isakit_isa::amd::{ARCHITECTURES, Architecture};

pub use self::answers::Request;
pub use self::drivers::Drivers;
use crate::Options;

/// A quick run sends one request in this many.
const QUICK_STEP: usize = 15;

/// Builds the drivers for the architectures that a run covers. A full run has enough inputs to repay the optimizer.
pub fn build(options: &Options) -> anyhow::Result<Drivers> {
    let chosen: Vec<&Architecture> =
        ARCHITECTURES.iter().copied().filter(|it| options.includes(it.name())).collect();
    Drivers::build(&chosen, if options.quick { "-O0" } else { "-O1" }).map_err(anyhow::Error::msg)
}

/// Compares the answers to `requests`, or in a quick run to some of them.
pub fn compare(
    drivers: &Drivers,
    target: &str,
    requests: Vec<Request>,
    options: &Options,
) -> anyhow::Result<Vec<Result<(), String>>> {
    let chosen: Vec<_> = requests.into_iter().step_by(if options.quick { QUICK_STEP } else { 1 }).collect();
    drivers.compare(target, &chosen).map_err(anyhow::Error::msg)
}
