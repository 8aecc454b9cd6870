//! Writes each instruction as it runs, with the registers that it changed.

use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Effects, Use};
use crate::group::Group;
use crate::launch::Dispatch;
use crate::wave::Wave;

/// Where a trace goes, and which waves it follows.
#[derive(Clone)]
#[must_use]
pub struct Trace {
    output: Arc<Mutex<dyn Write + Send>>,
    workgroup: Option<[u32; 3]>,
    wave: Option<u32>,
}

impl Trace {
    /// Follows every wave. Lines are written one by one, so give it a buffered writer.
    pub fn new(output: Arc<Mutex<dyn Write + Send>>) -> Self {
        Self { output, workgroup: None, wave: None }
    }

    /// Follows only this workgroup.
    pub fn workgroup(self, id: [u32; 3]) -> Self {
        Self { workgroup: Some(id), ..self }
    }

    /// Follows only this wave of each workgroup.
    pub fn wave(self, index: u32) -> Self {
        Self { wave: Some(index), ..self }
    }

    /// An error message if the trace's filter matches no wave of a launch.
    pub(crate) fn mismatch(&self, grid: [u32; 3], waves: usize) -> Option<String> {
        let outside = self.workgroup.filter(|id| (0..3).any(|axis| id[axis] >= grid[axis]));
        let workgroup =
            outside.map(|[x, y, z]| format!("the workgroup to trace, ({x}, {y}, {z}), is outside the grid"));
        let wave = self.wave.filter(|&wave| wave as usize >= waves);
        workgroup.or(wave.map(|wave| format!("there is no wave {wave} to trace: a workgroup has {waves}")))
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace")
            .field("workgroup", &self.workgroup)
            .field("wave", &self.wave)
            .finish_non_exhaustive()
    }
}

fn values(wave: &Wave, register: Use) -> [u32; 64] {
    if register.is_vector { wave.register(register.index) } else { [wave.scalar(register.index as u8); 64] }
}

pub(super) struct Tracer<'a> {
    trace: &'a Trace,
    dispatch: &'a Dispatch,
    /// What the running instruction may change, as it was before: its results, and MODE.
    old_values: Vec<[u32; 64]>,
    old_mode: u32,
    line: String,
    result: io::Result<()>,
}

impl<'a> Tracer<'a> {
    pub fn new(trace: &'a Trace, dispatch: &'a Dispatch) -> Self {
        Self { trace, dispatch, old_values: Vec::new(), old_mode: 0, line: String::new(), result: Ok(()) }
    }

    fn follows(&self, wave: &Wave, group: &Group<'_>) -> bool {
        self.trace.wave.is_none_or(|index| index == wave.index)
            && self.trace.workgroup.is_none_or(|id| id == self.dispatch.workgroup(group.number))
            && !self.has_failed()
    }

    #[inline(never)]
    pub fn before(&mut self, effects: &Effects, wave: &Wave, group: &Group<'_>) {
        if self.follows(wave, group) {
            self.old_values.clear();
            self.old_values.extend(effects.writes.iter().map(|&register| values(wave, register)));
            self.old_mode = wave.mode();
        }
    }

    #[inline(never)]
    pub fn after(&mut self, effects: &Effects, wave: &Wave, group: &Group<'_>) {
        if !self.follows(wave, group) {
            return;
        }
        self.line.clear();
        // Writing to a string cannot fail.
        _ = self.format(effects, wave, group);
        self.result = writeln!(
            self.trace.output.lock().unwrap_or_else(PoisonError::into_inner),
            "{}",
            self.line.trim_end()
        );
    }

    fn format(&mut self, effects: &Effects, wave: &Wave, group: &Group<'_>) -> fmt::Result {
        let (line, program) = (&mut self.line, &self.dispatch.program);
        let ([x, y, z], pc) = (
            self.dispatch.workgroup(group.number),
            effects.address.wrapping_sub(self.dispatch.kernel.object.base),
        );
        write!(line, "({x},{y},{z}) w{} {pc:#x}: {:<48}", wave.index, program.disassemble(effects.address))?;
        for (at, (&register, old)) in effects.writes.iter().zip(&self.old_values).enumerate() {
            let new = &values(wave, register)[..wave.lanes()];
            if new == &old[..wave.lanes()]
                || effects.writes[..at].iter().any(|known| known.cell() == register.cell())
            {
                continue;
            }
            write!(line, " {}=", register.name(&program.target))?;
            if new.iter().all(|&value| value == new[0]) {
                write!(line, "{:#x}", new[0])?;
            } else {
                new.iter().enumerate().try_for_each(|(lane, value)| {
                    write!(line, "{}{value:#x}", if lane == 0 { '[' } else { ' ' })
                })?;
                line.push(']');
            }
        }
        if wave.mode() == self.old_mode {
            Ok(())
        } else {
            write!(line, " mode={:#x}", wave.mode() & !program.target.features.implied_mode())
        }
    }

    pub fn has_failed(&self) -> bool {
        self.result.is_err()
    }

    pub fn finish(self) -> io::Result<()> {
        self.result?;
        self.trace.output.lock().unwrap_or_else(PoisonError::into_inner).flush()
    }
}
