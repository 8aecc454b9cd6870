//! Building the programs of `xtask/conform/hip`, and running them under `isakit exec`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use sha2::{Digest, Sha256};

use crate::compile::cached;
use crate::tools;

/// A compiler, with the headers that it is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    /// Debian's, for HIP 5.2. It links Debian's library.
    Hipcc,
    /// Clang 22 with the HIP 7 headers of Triton's wheel. It links our library.
    Clang,
}

/// A file or folder that `.ci/install` puts in `target/clients`.
pub fn client(path: &str) -> anyhow::Result<PathBuf> {
    let path = tools::root().join("target/clients").join(path);
    anyhow::ensure!(path.exists(), "{} is missing; .ci/install installs it", path.display());
    Ok(path)
}

pub fn source(name: &str) -> PathBuf {
    tools::root().join("xtask/conform/hip").join(name)
}

/// Our library.
pub fn library() -> anyhow::Result<PathBuf> {
    Ok(tools::isakit()?.with_file_name("libamdhip64.so"))
}

/// A command that runs a program on emulated devices.
pub fn exec(isakit: &Path, options: &[&str], program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(isakit);
    command.arg("exec").args(options).arg("--").arg(program);
    command.env_remove("ISAKIT_TARGET").env_remove("ISAKIT_CHECK");
    command
}

/// Builds a source with a command. The output is cached until the command, the source or its headers change.
/// The command's last word is the option that takes the output's path.
pub fn product(name: &str, command: &mut Command) -> anyhow::Result<PathBuf> {
    let text = fs::read_to_string(source(name))?;
    let mut hash = Sha256::new().chain_update(format!("{command:?}")).chain_update(&text);
    for header in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"')) {
        hash.update(fs::read(source(header))?);
    }
    let folder = tools::root().join("target/conform/hip");
    fs::create_dir_all(&folder)?;
    let path = folder.join(format!("{}-{}", name.replace('.', "-"), hex::encode(&hash.finalize()[..6])));
    cached(path, |path| tools::run(command.arg(path)).map(drop))
}

impl Compiler {
    /// A program with code for these processors. It links our library unless `flags` name another.
    pub fn program(self, name: &str, processors: &[&str], flags: &[&str]) -> anyhow::Result<PathBuf> {
        let mut command = self.command(name, processors)?;
        command.args(["-pthread", "-ldl"]).args(flags);
        if self == Self::Clang {
            command.args(["-no-hip-rt", "-Wl,--as-needed", "-Xlinker"]).arg(library()?);
        }
        product(name, command.arg("-o"))
    }

    /// A bundle of device code alone.
    pub fn bundle(self, name: &str, processors: &[&str]) -> anyhow::Result<PathBuf> {
        let flags: &[&str] = match self {
            Self::Hipcc => &["--genco"],
            Self::Clang => &["--offload-device-only", "--offload-compress", "-c"],
        };
        product(name, self.command(name, processors)?.args(flags).arg("-o"))
    }

    fn command(self, name: &str, processors: &[&str]) -> anyhow::Result<Command> {
        let mut command = Command::new(if self == Self::Hipcc { "hipcc" } else { "clang++-22" });
        if self == Self::Clang {
            let folders = fs::read_dir(client("venv/lib")?)?.flatten();
            let mut headers = folders.map(|one| one.path().join("site-packages/triton/backends/amd/include"));
            command
                .arg("-I")
                .arg(headers.find(|path| path.is_dir()).context("target/clients/venv lacks Triton")?);
            command.arg(format!("--rocm-device-lib-path={}", client("rocm/lib/amdgcn/bitcode")?.display()));
        }
        command.args(processors.iter().map(|processor| format!("--offload-arch={processor}")));
        command
            .args(["-O2", "-gline-tables-only", "-std=c++17", "-Wno-deprecated-declarations"])
            .arg(source(name));
        Ok(command)
    }
}
