//! `isakit exec`.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use isakit_analysis::Filter;
use isakit_hsaco::Wanted;
use object::elf::{DT_NEEDED, DT_RPATH, FileHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian, ReadCache};
use serde_json::Value;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::findings::FindingFlags;
use crate::{sarif, usage_error};

const LIBRARY: &str = "libamdhip64.so";

/// Run a HIP program, with emulated GPUs in place of real ones.
#[derive(Debug, clap::Args)]
pub struct Exec {
    /// The processor (gfx942) or architecture (rdna3) of each device [default: one that the program has code for].
    #[arg(long, value_name = "T[,T...]", value_delimiter = ',', value_parser = target)]
    target: Vec<String>,
    /// Look for bugs in kernels, and for use after free, memory that nothing wrote and races between streams.
    /// The next four options imply it.
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    findings: FindingFlags,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn target(name: &str) -> Result<String, String> {
    let wanted = name.trim().parse::<Wanted>().map_err(|error| error.to_string())?;
    wanted
        .device()
        .map(|target| target.to_string())
        .ok_or_else(|| "the emulator has no such target".to_owned())
}

impl Exec {
    /// Runs the program and returns its status. If the program succeeded but a kernel did not, the status is
    /// a failure.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let folder =
            tempfile::Builder::new().prefix("isakit-").tempdir().context("cannot make a temporary folder")?;
        let failure_file = folder.path().join("failed");
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("ISAKIT_FAILURE_FILE", &failure_file);
        offer_library(&mut command, &library()?, folder.path())?;
        if !self.target.is_empty() {
            command.env("ISAKIT_TARGET", self.target.join(","));
        }
        let findings_file = folder.path().join("findings");
        self.ask_for_check(&mut command, folder.path(), &findings_file)?;
        let status =
            supervise(&mut command).with_context(|| format!("cannot run {}", self.command[0].display()))?;
        let findings = std::fs::read_to_string(findings_file).unwrap_or_default();
        self.findings.write_sarif("exec", findings.lines().filter_map(|line| self.entry(line)))?;
        anyhow::ensure!(
            status != 0 || !failure_file.exists(),
            "the program ended well, but see the errors above"
        );
        Ok(status.into())
    }

    /// Passes the checker's options on to the library.
    fn ask_for_check(
        &self,
        command: &mut Command,
        folder: &Path,
        findings_file: &Path,
    ) -> anyhow::Result<()> {
        let FindingFlags { kinds, suppress, strict, sarif } = &self.findings;
        if !self.check && kinds.is_empty() && suppress.is_empty() && !strict && sarif.is_none() {
            return Ok(());
        }
        kinds.iter().try_for_each(|list| Filter::default().kinds(list).map(drop)).map_err(usage_error)?;
        // Each process of the program reads a copy, since the original may be a pipe or have a relative path.
        let mut copies = Vec::new();
        for (number, path) in suppress.iter().enumerate() {
            let bytes = crate::read_input(path)?;
            Filter::default().suppressions(&path.display().to_string(), &bytes)?;
            std::fs::write(copies.push_mut(folder.join(format!("suppress-{number}.toml"))), bytes)?;
        }
        command.env("ISAKIT_CHECK", if *strict { "strict" } else { "1" });
        command.envs((!kinds.is_empty()).then(|| ("ISAKIT_KINDS", kinds.join(","))));
        command.envs((!copies.is_empty()).then_some(("ISAKIT_SUPPRESS", env::join_paths(&copies)?)));
        command.envs(sarif.as_ref().map(|_| ("ISAKIT_FINDINGS_FILE", findings_file)));
        Ok(())
    }

    /// A finding, from the line of JSON that the library wrote. A program that is killed can leave half a line.
    fn entry(&self, line: &str) -> Option<sarif::Entry> {
        let finding: Value = serde_json::from_str(line).ok()?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let mut places = finding["places"].as_array()?.iter().map(|place| sarif::Location {
            file: text(&place["file"]).unwrap_or_else(|| self.command[0].display().to_string()),
            line: place["line"].as_u64().map(|line| line as u32),
            function: text(&place["function"]),
            address: place["address"].as_u64().unwrap_or(0),
            message: text(&place["message"]).unwrap_or_default(),
        });
        Some(sarif::Entry {
            kind: text(&finding["kind"])?,
            rule: text(&finding["rule"]),
            message: text(&finding["message"])?,
            is_error: finding["certain"] == true,
            location: places.next().unwrap_or_default(),
            related: places.collect(),
        })
    }
}

/// The path of the HIP library: `ISAKIT_HIP_LIBRARY` if that is set, or else the library that was built or
/// installed with this program.
fn library() -> anyhow::Result<PathBuf> {
    if let Some(path) = env::var_os("ISAKIT_HIP_LIBRARY") {
        return Path::new(&path)
            .canonicalize()
            .with_context(|| format!("ISAKIT_HIP_LIBRARY: {}", path.display()));
    }
    let program = env::current_exe()?;
    let places = [program.with_file_name(LIBRARY), program.with_file_name("../lib/isakit").join(LIBRARY)];
    places.iter().find_map(|path| path.canonicalize().ok()).with_context(|| {
        format!("{LIBRARY} is not installed with {}; `cargo xtask install` installs both", program.display())
    })
}

/// Makes the program load this library instead of AMD's, through links in `folder` and environment variables.
fn offer_library(command: &mut Command, library: &Path, folder: &Path) -> anyhow::Result<()> {
    for suffix in ["", ".5", ".6", ".7"] {
        std::os::unix::fs::symlink(library, folder.join(format!("{LIBRARY}{suffix}")))?;
    }
    prepend(command, "LD_LIBRARY_PATH", folder)?;
    if let Some(name) = pinned_library(Path::new(command.get_program())) {
        prepend(command, "LD_PRELOAD", &folder.join(name))?;
    }
    // Triton, tinygrad and IREE each find the library through a variable of their own.
    let link = folder.join(LIBRARY);
    command.env("TRITON_LIBHIP_PATH", &link).env("HIP_PATH", &link).env("IREE_HIP_DYLIB_PATH", folder);
    Ok(())
}

fn prepend(command: &mut Command, variable: &str, path: &Path) -> anyhow::Result<()> {
    let earlier = env::var_os(variable).filter(|paths| !paths.is_empty());
    let paths = std::iter::once(path.to_owned()).chain(earlier.iter().flat_map(env::split_paths));
    command.env(variable, env::join_paths(paths)?);
    Ok(())
}

/// The name under which a program links the HIP library, if the program has an `RPATH`. The loader searches
/// that before `LD_LIBRARY_PATH`, so our library must be preloaded.
fn pinned_library(program: &Path) -> Option<String> {
    let in_path = || {
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|one| one.is_file())
    };
    let path = if program.components().count() > 1 { program.to_owned() } else { in_path()? };
    let file = &ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let table = header.sections(LittleEndian, file).ok()?.dynamic_table(LittleEndian, file).ok()?;
    table.iter().find(|entry| entry.tag == DT_RPATH)?;
    let needed =
        table.iter().filter(|entry| entry.tag == DT_NEEDED).filter_map(|entry| table.string(entry).ok());
    needed.map(|name| String::from_utf8_lossy(name).into_owned()).find(|name| name.starts_with(LIBRARY))
}

/// Runs a program to its end, and returns its status as a shell would. Signals sent to this process are
/// forwarded to it.
fn supervise(command: &mut Command) -> anyhow::Result<u8> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGTERM])?;
    let mut child = command.spawn()?;
    // `nohup` and shells may have set these signals to be ignored. The child inherits that only if they have
    // no handler, so the handlers are installed after it has started.
    [SIGHUP, SIGINT, SIGQUIT].into_iter().try_for_each(|signal| signals.add_signal(signal))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        // A signal with a positive code comes from the terminal, and reaches the program anyway.
        for signal in signals.wait().filter(|signal| signal.si_signo != SIGCHLD && signal.si_code <= 0) {
            #[allow(unsafe_code, reason = "the standard library can only kill")]
            // SAFETY: It touches no memory, and the child keeps its id until it has been waited for.
            unsafe {
                libc::kill(child.id() as libc::pid_t, signal.si_signo)
            };
        }
    }
}
