//! Programs of named cases, which check their own results: our own, and those that call rocPRIM and rocRAND.

use std::path::Path;
use std::process::Command;

use super::build::{self, Compiler};
use super::{NEW_PROCESSORS, OLD_PROCESSORS, Outcome, PASSES, Run, chosen, verify};
use crate::{Options, tools};

/// What a case must give, if that is not just to pass.
fn outcome(case: &str, is_checked: bool) -> Outcome {
    let fails = |reported| Outcome { status: 1, reported, ..PASSES };
    match case {
        "print" => {
            let printed =
                &["before", "-7    42 0xff -1099511627776 z 3.142 1.000000e+10 device ab  | %", "after"];
            Outcome { printed, ..PASSES }
        }
        "print_from_many" => {
            let printed = &["item 0", "item 50", "item 100", "item 150", "item 200", "item 250"];
            Outcome { printed, is_in_order: false, ..PASSES }
        }
        "unsupported" => Outcome { reported: &["hipIpcGetMemHandle is not supported"], ..PASSES },
        "assertion" => fails(&["error: failed assertion", "`threadIdx.x != limit' failed.\nerror"]),
        "race" if is_checked => fails(&["race: ", "failures.h:55"]),
        "fault_is_ignored" if is_checked => fails(&["use after free: ", "failures.h:5\n", "failures.h:26"]),
        // These cases make wrong calls on purpose, to test their error codes.
        "errors" if is_checked => {
            fails(&["out of bounds: ", "use after free: free of", "use after free: read at"])
        }
        "pools" if is_checked => fails(&["use after free: free of allocation"]),
        "rectangles" if is_checked => fails(&["out of bounds: ", "in hipMemset2D:"]),
        "variables" if is_checked => fails(&["out of bounds: 4-byte read at offset 16 of a variable"]),
        _ if case.starts_with("fault_") => fails(&["error: bad address", "failures.h:5\n"]),
        _ => PASSES,
    }
}

/// A run of each case on two devices of each processor, without the checker and with it.
fn cases(program: &Path, processors: &[&str], argument: &Path) -> anyhow::Result<Vec<Run>> {
    let (isakit, mut runs) = (tools::isakit()?, Vec::new());
    let names = String::from_utf8(tools::run(&mut build::exec(&isakit, &[], program))?)?;
    anyhow::ensure!(!names.is_empty(), "{} has no cases", program.display());
    for (case, processor) in names.lines().flat_map(|case| processors.iter().map(move |one| (case, one))) {
        // Under the checker a bad address is a finding, and the kernel goes on.
        let needs_fault = case.starts_with("fault_") && case != "fault_is_ignored";
        for check in [None, Some("--check")].into_iter().filter(|check| check.is_none() || !needs_fault) {
            let devices = format!("--target={processor},{processor}");
            let options = Vec::from_iter([&*devices].into_iter().chain(check));
            let mut command = build::exec(&isakit, &options, program);
            command.arg(case).arg(argument).env("EXPECTED_TARGET", processor);
            let name = format!("{case} on {processor} {}", check.unwrap_or_default());
            runs.push(Run { name, command, outcome: outcome(case, check.is_some()) });
        }
    }
    Ok(runs)
}

/// The suite `hip-programs`.
pub fn own(options: &Options) -> anyhow::Result<()> {
    let mut runs = Vec::new();
    for (compiler, processors) in [(Compiler::Hipcc, OLD_PROCESSORS), (Compiler::Clang, NEW_PROCESSORS)] {
        let processors = chosen(options, processors);
        if processors.is_empty() {
            continue;
        }
        let (program, module) = rayon::join(
            || compiler.program("runtime.hip", &processors, &[]),
            || compiler.bundle("module.hip", &processors),
        );
        let (program, module) = (program?, module?);
        runs.extend(cases(&program, &processors, &module)?);
        runs.push(without_target(&program)?);
        if compiler == Compiler::Clang {
            // This one is linked with AMD's library of HIP 6, and so needs ours under that name.
            let amd = build::client("amd/lib/libamdhip64.so.6")?.display().to_string();
            let flags = ["-mprintf-kind=buffered", "-Wl,--allow-shlib-undefined", "-Xlinker", &amd];
            runs.extend(cases(
                &compiler.program("buffered.hip", &processors, &flags)?,
                &processors,
                &module,
            )?);
        }
    }
    verify(runs)
}

/// A run in which the device is chosen from the program's code, although a script starts the program.
fn without_target(program: &Path) -> anyhow::Result<Run> {
    let mut command: Command = build::exec(&tools::isakit()?, &[], "sh");
    command.args(["-c", "\"$0\" shapes_and_arguments"]).arg(program);
    Ok(Run { name: "a run without --target".to_owned(), command, outcome: PASSES })
}

/// The suite `hip-libraries`.
pub fn libraries(options: &Options) -> anyhow::Result<()> {
    let mut processors = chosen(options, OLD_PROCESSORS);
    processors.truncate(if options.quick { 1 } else { 2 });
    if processors.is_empty() {
        return verify(Vec::new());
    }
    let (rocprim, rocrand) = rayon::join(
        || Compiler::Hipcc.program("rocprim.hip", &processors, &[]),
        || Compiler::Hipcc.program("rocrand.hip", &processors, &["-lrocrand"]),
    );
    let mut runs = cases(&rocprim?, &processors, Path::new(""))?;
    runs.extend(cases(&rocrand?, &processors, Path::new(""))?);
    verify(runs)
}
