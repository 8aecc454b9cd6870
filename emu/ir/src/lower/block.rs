//! Basic blocks: what the interpreter runs, and what the JIT strings together.

use std::sync::Arc;

use super::{Code, Control, Lowering};
use crate::{ExecChange, Footprint, Function, Hints, Live, Target, passes};

/// The instructions from an address up to the next that branches or changes EXEC.
#[derive(Debug, Clone)]
pub struct Block {
    /// What they do. After a conditional branch it ends in two exits, of which the first is the taken branch.
    pub function: Arc<Function>,
    /// The registers that each of them uses.
    pub footprints: Vec<Footprint>,
}

impl Block {
    /// Lowers at most `most` instructions, for waves with this MODE.
    pub fn lower(target: &Target, code: &dyn Code, start: (u64, u32), hints: Hints<'_>, most: usize) -> Self {
        let mut block = Self::lower_without_passes(target, code, start, hints, most);
        let function = Arc::make_mut(&mut block.function);
        passes::sink_writes(function, |_| Live::ALL, |_| Live::ALL);
        passes::remove_dead(function);
        block
    }

    /// The same, but each instruction still sets its own registers.
    pub fn lower_without_passes(
        target: &Target,
        code: &dyn Code,
        (mut address, mode): (u64, u32),
        hints: Hints<'_>,
        most: usize,
    ) -> Self {
        let (lowering, mut footprints) = (Lowering::new(target, mode, hints), Vec::new());
        loop {
            let (control, footprint) = lowering.instruction(code, address);
            let keeps_exec = footprint.exec_change == ExecChange::None;
            footprints.push(footprint);
            match control {
                Control::Next(next) if keeps_exec && footprints.len() < most => address = next,
                _ => break lowering.end_with(control),
            }
        }
        Self { function: lowering.finish().into(), footprints }
    }
}
