//! Runs a launch one instruction at a time, for the checker, the trace and the statistics.

mod effects;
mod polling;
mod stats;
mod trace;

pub(crate) use effects::{Effects, Role, Use};
pub(crate) use polling::is_poll;
pub use stats::{Hotspot, Stats, Traffic};
pub use trace::Trace;

use crate::check::Checker;
use crate::group::Group;
use crate::launch::Dispatch;
use crate::op::{Flow, Op};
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
    pub fn new(dispatch: &'a Dispatch) -> Self {
        let launch = &dispatch.launch;
        Self {
            dispatch,
            checker: launch.check.then(|| Checker::new(dispatch)),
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
        let outcome = match &mut self.checker {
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

    #[inline]
    fn run(&mut self, block: &Block, wave: &mut Wave, group: &mut Group<'_>) -> (Flow, usize) {
        for effects in &block.effects {
            let (flow, at) = self.step(&block.ops[effects.ops.clone()], effects, wave, group);
            if flow != Flow::Next {
                return (flow, effects.ops.start + at);
            }
        }
        (Flow::Next, 0)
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
