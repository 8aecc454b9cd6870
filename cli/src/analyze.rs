//! What `isakit disasm` shows of the analysis: `--cfg` and `--pressure`.

use std::collections::BTreeMap;

use isakit_analysis::{Function, Liveness, Pressure, Program};
use rayon::prelude::*;

/// The functions that `--function` leaves in.
pub fn chosen<'a>(program: &'a Program, names: &[String]) -> Vec<&'a Function> {
    let is_chosen = |it: &&Function| names.is_empty() || names.iter().any(|name| it.name() == Some(name));
    program.functions().iter().filter(is_chosen).collect()
}

pub fn graph(programs: &[Program], names: &[String]) -> anyhow::Result<String> {
    if let Some(name) =
        names.iter().find(|name| programs.iter().all(|program| program.function(name).is_none()))
    {
        anyhow::bail!("no function is named `{name}`");
    }
    Ok(isakit_analysis::graphviz(programs.iter().flat_map(|program| chosen(program, names))))
}

/// A note of the register pressure at each instruction, by address. The note for a function's first
/// instruction also gives the function's peak.
pub fn pressure(program: &Program, names: &[String]) -> BTreeMap<u64, String> {
    let notes = |function: &Function| {
        let liveness = Liveness::new(program, function);
        let peak = liveness.peak();
        let counts = |Pressure { vector, accumulator, scalar, .. }| match peak.accumulator {
            0 => format!("v={vector} s={scalar}"),
            _ => format!("v={vector} a={accumulator} s={scalar}"),
        };
        let note = |position| match position {
            0 => format!("live {}, peak {}", counts(liveness.pressure(0)), counts(peak)),
            _ => format!("live {}", counts(liveness.pressure(position))),
        };
        Vec::from_iter(
            function.instructions().iter().enumerate().map(|(position, it)| (it.address, note(position))),
        )
    };
    chosen(program, names).into_par_iter().flat_map_iter(notes).collect()
}
