//! Runs a launch one instruction at a time, for the checker, the trace and the statistics.

mod effects;
mod polling;
mod stats;
mod trace;

pub(crate) use effects::{Effects, Role, Use, join_stretches};
pub(crate) use polling::is_poll;
pub use stats::{Hotspot, Stats, Traffic};
pub use trace::Trace;

use crate::check::{Checker, Watched};
use crate::group::Group;
use crate::launch::Dispatch;
use crate::memory::Slot;
use crate::op::{Flow, Gang, Leavers, Op};
use crate::program::Block;
use crate::wave::Wave;
use crate::workgroup::{Runner, Workgroup, run_ops};
use crate::{Error, Report};

pub(crate) struct Observer<'a> {
    dispatch: &'a Dispatch,
    checker: Option<Checker<'a>>,
    tracer: Option<trace::Tracer<'a>>,
    counts: Option<stats::Counts>,
}

impl<'a> Observer<'a> {
    pub fn new(dispatch: &'a Dispatch, watched: &Watched) -> Self {
        let launch = &dispatch.launch;
        Self {
            dispatch,
            checker: launch.check.then(|| Checker::new(dispatch, watched)),
            tracer: launch.trace.as_ref().map(|trace| trace::Tracer::new(trace, dispatch)),
            counts: launch.stats.then(stats::Counts::default),
        }
    }

    #[inline(always)]
    fn step(
        &mut self,
        ops: &[Op],
        effects: &Effects,
        wave: &mut Wave,
        group: &mut Group<'_>,
    ) -> (Flow, usize) {
        let exec = wave.exec();
        if let Some(tracer) = &mut self.tracer {
            tracer.before(effects, wave, group);
        }
        let checker = self.checker.as_mut();
        let outcome =
            match checker.and_then(|checker| (!checker.passes(effects, wave, group)).then_some(checker)) {
                Some(checker) => checker.run(ops, effects, wave, group),
                None => run_ops(ops, wave, group),
            };
        if let Some(tracer) = &mut self.tracer {
            tracer.after(effects, wave, group);
        }
        if let Some(counts) = &mut self.counts {
            counts.add(effects, exec, group);
        }
        if let Some(log) = &mut group.log {
            log.clear();
        }
        outcome
    }

    /// A buffer whose reads the checker must see from the start of the launch.
    pub fn overlooked(&self) -> Option<Slot> {
        self.checker.as_ref()?.overlooked()
    }

    pub fn report(self) -> Result<Report, Error> {
        self.tracer.map(trace::Tracer::finish).transpose().map_err(Error::Trace)?;
        Ok(Report {
            instructions: 0,
            findings: self.checker.map(Checker::findings).transpose()?.unwrap_or_default(),
            stats: self.counts.map(|counts| counts.summarize(self.dispatch)),
        })
    }
}

impl Runner for Observer<'_> {
    fn start(&mut self, workgroup: &mut Workgroup<'_>) {
        workgroup.group.log.get_or_insert_default();
        if let Some(checker) = &mut self.checker {
            checker.start(&mut workgroup.group);
        }
    }

    fn gang_size(&self, _: &Dispatch) -> usize {
        1
    }

    #[inline]
    fn run(
        &mut self,
        block: &Block,
        _: usize,
        gang: &mut Gang<'_>,
        group: &mut Group<'_>,
    ) -> Option<(Leavers, usize)> {
        let (wave, only_checks) = (&mut *gang[0], self.tracer.is_none() && self.counts.is_none());
        let mut rest = &block.effects[..];
        while let Some(first) = rest.first() {
            let mut checker = self.checker.as_mut().filter(|_| only_checks);
            let stretch = first.stretch.as_deref();
            let stretch = stretch
                .filter(|(_, all)| checker.as_mut().is_some_and(|checker| checker.passes(all, wave, group)));
            let (count, (flow, at)) = match stretch {
                Some((count, all)) => (*count, run_ops(&block.ops[all.ops.clone()], wave, group)),
                None => (1, self.step(&block.ops[first.ops.clone()], first, wave, group)),
            };
            if flow != Flow::Next {
                // Trials may have run the instruction again.
                wave.flow = flow;
                return Some((1, first.ops.start + at));
            }
            rest = &rest[count..];
        }
        None
    }

    fn finish(&mut self, workgroup: &Workgroup<'_>) {
        if let Some(checker) = &mut self.checker {
            checker.finish(&workgroup.group);
        }
    }

    fn has_failed(&self) -> bool {
        self.tracer.as_ref().is_some_and(trace::Tracer::has_failed)
            || self.checker.as_ref().is_some_and(Checker::has_failed)
    }
}
