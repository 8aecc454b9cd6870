//! The workgroups that a thread runs together: one, or all those of a cluster.

use crate::Fault;
use crate::launch::Dispatch;
use crate::memory::Memory;
use crate::workgroup::{Runner, Workgroup};

pub(super) struct Cluster<'a> {
    pub workgroups: Vec<Workgroup<'a>>,
}

impl<'a> Cluster<'a> {
    pub fn new(dispatch: &Dispatch, memory: &'a Memory) -> Self {
        Self {
            workgroups: (0..dispatch.clusters.size).map(|_| Workgroup::recycled(dispatch, memory)).collect(),
        }
    }

    /// Resets it to the start of the cluster with this number.
    pub fn start(&mut self, dispatch: &Dispatch, runner: &mut impl Runner, number: u64) {
        for (index, workgroup) in self.workgroups.iter_mut().enumerate() {
            workgroup.start(dispatch, runner, dispatch.clusters.member(number, index));
            workgroup.group.others.cluster.members *= dispatch.clusters.size;
            runner.start(workgroup);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.workgroups.iter().all(|workgroup| workgroup.live == 0)
    }

    /// Gives each wave a turn by calling `run`, which returns how many instructions a workgroup ran. An error
    /// has the number of the workgroup that faulted.
    pub fn round(
        &mut self,
        dispatch: &Dispatch,
        mut run: impl FnMut(&mut Workgroup<'a>) -> Result<u64, Box<Fault>>,
    ) -> Result<u64, (u64, Box<Fault>)> {
        let (mut barrier, mut total) = (self.workgroups[0].group.others.cluster, 0);
        for workgroup in self.workgroups.iter_mut().filter(|workgroup| workgroup.live != 0) {
            workgroup.group.others.cluster = barrier;
            let ran = run(workgroup).and_then(|ran| workgroup.serve_requests(dispatch).map(|()| ran));
            total += ran.map_err(|fault| (workgroup.group.number, fault))?;
            barrier = workgroup.group.others.cluster;
            if workgroup.live == 0 && barrier.members != 0 {
                barrier.leave();
            }
        }
        self.workgroups[0].group.others.cluster = barrier;
        match self.workgroups.iter().find(|workgroup| total == 0 && workgroup.live != 0) {
            Some(stuck) => Err((stuck.group.number, stuck.deadlock(dispatch))),
            None => Ok(total),
        }
    }
}
