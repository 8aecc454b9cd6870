//! The cost of decoding alone, as callgrind's count of host instructions.

use std::fs;
use std::hint::black_box;
use std::process::Command;

use anyhow::{Context, ensure};
use isakit_isa::amd;

use super::{Bench, Row};
use crate::{llvm, tools};

pub fn rows(bench: &Bench) {
    for (processor, target) in [("gfx1030", "gfx1030"), ("gfx90a", "gfx90a:xnack-")] {
        bench.row(&format!("decode/{processor}"), || {
            let (object, file) = (tools::rocrand_object(target)?, bench.fresh("code")?);
            fs::write(&file, tools::code(&object)?)?;
            let (expected, report) = (llvm::listing(&object)?.len(), bench.fresh("callgrind")?);
            // Subtracting a run with no pass from a run with one leaves only the cost of decoding.
            let [none, one] = [0, 1].map(|passes| {
                let mut command = Command::new("valgrind");
                command.arg("--tool=callgrind").arg(format!("--callgrind-out-file={}", report.display()));
                command.arg(std::env::current_exe()?).args(["bench", "--decode", processor]).arg(&file);
                let decoded: usize =
                    String::from_utf8(tools::run(command.arg(passes.to_string()))?)?.trim().parse()?;
                ensure!(
                    decoded == expected * passes,
                    "{decoded} instructions, and llvm-objdump has {expected}"
                );
                let report = fs::read_to_string(&report)?;
                Ok(report
                    .lines()
                    .find_map(|line| line.strip_prefix("summary: "))
                    .context("no summary")?
                    .parse::<f64>()?)
            });
            Ok(Row::alone((one? - none?) / expected as f64, "host instructions each", 60.0))
        });
    }
}

/// Decodes a file of bare code, and prints how many instructions and unknown words there were.
pub fn decode(target: &str, file: &str, passes: u32) -> anyhow::Result<()> {
    let (architecture, code) = (amd::architecture(target).context("unknown target")?, fs::read(file)?);
    let (wave_size, mut count) = (architecture.wave_sizes()[0], 0u64);
    for _ in 0..passes {
        let mut rest = &code[..];
        while rest.len() >= 4 {
            let decoded = architecture.decode(rest, wave_size);
            rest = &rest[decoded.as_ref().map_or(4, |instruction| instruction.size())..];
            black_box(&decoded);
            count += 1;
        }
    }
    println!("{count}");
    Ok(())
}
