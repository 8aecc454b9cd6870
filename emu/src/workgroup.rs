//! A workgroup that is running, and the loop that runs one of its waves.

use crate::error::{Cause, Fault};
use crate::group::{Barrier, Group};
use crate::launch::Dispatch;
use crate::memory::Memory;
use crate::op::{Flow, Op};
use crate::program::Block;
use crate::wave::Wave;

/// Runs blocks. The plain runner adds nothing to them, so observing costs nothing when it is off.
pub(crate) trait Runner {
    fn start(&mut self, _: &mut Workgroup<'_>) {}

    /// Gives how the block was left, and at which micro-op if not at its end.
    #[inline(always)]
    fn run(&mut self, block: &Block, wave: &mut Wave, group: &mut Group<'_>) -> (Flow, usize) {
        run_ops(&block.ops, wave, group)
    }

    fn finish(&mut self, _: &Workgroup<'_>) {}

    /// Whether the launch should stop early.
    fn has_failed(&self) -> bool {
        false
    }
}

pub(crate) struct Plain;

impl Runner for Plain {}

#[inline(always)]
pub(crate) fn run_ops(ops: &[Op], wave: &mut Wave, group: &mut Group<'_>) -> (Flow, usize) {
    let mut rest = ops.iter();
    while let Some(op) = rest.next() {
        let flow = op.run(wave, group);
        if flow != Flow::Next {
            return (flow, ops.len() - rest.len() - 1);
        }
    }
    (Flow::Next, 0)
}

pub(crate) struct Workgroup<'a> {
    pub group: Group<'a>,
    pub waves: Vec<Wave>,
    /// A bit for each wave that has not ended.
    pub live: u32,
    /// The address of the last instruction that each wave ran.
    last: Vec<u64>,
}

impl<'a> Workgroup<'a> {
    pub fn new(dispatch: &Dispatch, memory: &'a Memory) -> Self {
        let (group, waves) =
            (Group { scratch_limit: dispatch.scratch, ..Group::new(memory) }, dispatch.initial.waves.clone());
        Self { group, last: vec![0; waves.len()], waves, live: 0 }
    }

    /// Makes it the workgroup of this number, at its start.
    pub fn start(&mut self, dispatch: &Dispatch, number: u64) {
        let id = dispatch.workgroup(number);
        self.waves.iter_mut().for_each(|wave| dispatch.initial.reset(wave, id));
        self.live = u32::MAX >> (32 - self.waves.len());
        self.group.number = number;
        self.group.barrier = Barrier { members: self.waves.len() as u32, ..Barrier::default() };
        self.group.lds.clear();
        self.group.lds.resize(dispatch.lds, 0);
    }

    pub fn can_run(&self, index: usize) -> bool {
        self.live >> index & 1 != 0 && !self.group.barrier.holds(&self.waves[index])
    }

    /// Runs a wave until it yields or ends, or to the end of the block in which it has run `budget`
    /// instructions. Gives how many it ran.
    pub fn run_wave(
        &mut self,
        dispatch: &Dispatch,
        runner: &mut impl Runner,
        index: usize,
        budget: u64,
    ) -> Result<u64, Box<Fault>> {
        let (wave, group, limit) = (&mut self.waves[index], &mut self.group, dispatch.launch.max_steps);
        let (before, until) = (wave.steps, wave.steps.saturating_add(budget).min(limit.saturating_add(1)));
        let mut last = (0, wave.pc);
        let (cause, lane) = loop {
            let Some(block) = dispatch.program.block(wave) else {
                break (Cause::BadAddress(format!("a jump to {:#x}, which is not code", wave.pc)), None);
            };
            let mode = wave.mode;
            let flow = loop {
                let (flow, at) = runner.run(block, wave, group);
                if flow == Flow::Next {
                    wave.pc = block.end;
                    last = (block.length, block.last);
                } else {
                    last = block.origins[at];
                }
                wave.steps += u64::from(last.0);
                // A loop that is one block needs no look-up.
                if flow != Flow::Jump || wave.pc != block.start || wave.steps >= until || wave.mode != mode {
                    break flow;
                }
            };
            match flow {
                Flow::Next | Flow::Jump if wave.steps < until => continue,
                Flow::Fault => break group.fault.take().unwrap_or((Cause::Halt, None)),
                _ if wave.steps > limit => break (Cause::StepLimit(limit), None),
                Flow::End => {
                    self.live &= !(1 << index);
                    group.barrier.leave();
                }
                _ => {}
            }
            self.last[index] = last.1;
            return Ok(wave.steps - before);
        };
        Err(dispatch.fault(cause, group.number, wave.index, lane, last.1))
    }

    /// The fault of a workgroup in which no wave can run.
    pub fn deadlock(&self, dispatch: &Dispatch) -> Box<Fault> {
        let (wave, Barrier { members, arrived, .. }) = (self.live.trailing_zeros(), self.group.barrier);
        let cause = Cause::BarrierDeadlock { waiting: members, arrived };
        dispatch.fault(cause, self.group.number, wave, None, self.last[wave as usize])
    }
}
