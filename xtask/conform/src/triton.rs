//! Triton's kernels, run by the Python package as `pip` installs it, beside NumPy.

use std::process::Command;

use anyhow::ensure;
use isakit_hsaco::Processor;

use crate::hip::build::client;
use crate::{Options, tools};

const PROCESSORS: [&str; 5] = ["gfx942", "gfx950", "gfx1100", "gfx1200", "gfx1250"];

/// The suite `triton`. It leaves the package installed among the clients.
pub fn run(options: &Options) -> anyhow::Result<()> {
    let is_included =
        |name: &&str| Processor::named(name).is_some_and(|one| options.includes(one.architecture));
    let targets = Vec::from_iter(PROCESSORS.into_iter().filter(is_included)).join(",");
    if targets.is_empty() {
        println!("it has no processor of these architectures");
        return Ok(());
    }
    let (python, root) = (client("venv/bin/python")?, tools::root());
    let install = "-m pip install --quiet --no-deps --no-build-isolation --force-reinstall";
    tools::run(Command::new(&python).args(install.split(' ')).arg(root.join("python")))?;

    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider", "--isakit-target", &targets]);
    pytest.arg(root.join("xtask/conform/triton")).args(options.quick.then_some("--quick"));
    pytest.env("TRITON_CACHE_DIR", root.join("target/conform/triton"));
    ensure!(pytest.status()?.success(), "some kernels went wrong");
    Ok(())
}
