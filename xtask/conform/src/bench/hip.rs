//! The rows for the HIP library.

use std::process::Command;

use super::{Bench, Row, case};
use crate::hip::build::{self, Compiler};

const LAUNCHES: &str = "20000";

pub fn rows(bench: &Bench) {
    // The program prints the wall-clock time, and then the CPU time.
    for (name, batch, column) in [
        ("hip/launch/waited", "1", 0),
        ("hip/launch/waited-cpu", "1", 1),
        ("hip/launch/queued", "100", 0),
        ("hip/launch/queued-cpu", "100", 1),
    ] {
        bench.row(name, || {
            let mut commands = [tiny(bench, &[])?, pocl()?];
            commands.iter_mut().for_each(|command| _ = command.args([LAUNCHES, batch]));
            let times = bench.own_times(commands, column, |_| Ok(()))?;
            let [ours, theirs] = times.map(|seconds| format!("{:.1} µs", seconds * 1e6));
            Ok(Row { columns: [ours, "PoCL".to_owned(), theirs], ..Row::time(times, "", 1.0) })
        });
    }
    // Each source file has a code object of its own.
    let unused = build::source("unused.h").display().to_string();
    for (name, flags) in [
        ("hip/start-up/other-file", &["-x", "hip", &unused, "-x", "none"][..]),
        ("hip/start-up/same-file", &["-DWITH_UNUSED"]),
    ] {
        bench.row(name, || {
            let mut commands = [tiny(bench, flags)?, tiny(bench, &[])?];
            commands.iter_mut().for_each(|command| _ = command.args(["1", "1"]));
            Ok(Row::time(bench.race(commands)?.0, "no unused kernels", 1.2))
        });
    }
}

fn tiny(bench: &Bench, flags: &[&str]) -> anyhow::Result<Command> {
    let program = Compiler::Clang.program("tiny.hip", &["gfx942"], &[&["-g0"], flags].concat())?;
    Ok(build::exec(&bench.isakit, &[], program))
}

fn pocl() -> anyhow::Result<Command> {
    let program = build::product("tiny.c", &mut case::pocl_compiler(&build::source("tiny.c"))?)?;
    case::with_pocl(Command::new(program))
}
