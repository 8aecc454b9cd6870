//! Runs a launch so that each instruction can be looked at, for the checker, the trace and the statistics.

mod batch;
mod effects;
mod listing;
mod polling;
mod stats;
mod trace;

pub(crate) use effects::{Effects, Use};
use isakit_emu_interpret::{Flow, Outcome};
use isakit_emu_jit::SnippetRunner;
pub(crate) use listing::{Description, Listing, Step};
pub use stats::{Hotspot, Stats, Traffic};
pub use trace::Trace;

use crate::check::{Checker, Pass};
use crate::group::Group;
use crate::launch::Dispatch;
use crate::wave::Wave;
use crate::workgroup::{Runner, Workgroup};
use crate::{Cause, Error, Report};

pub(crate) struct Observer<'a> {
    dispatch: &'a Dispatch,
    checker: Option<Checker<'a>>,
    tracer: Option<trace::Tracer<'a>>,
    counts: Option<stats::Counts>,
    snippets: SnippetRunner,
}

impl<'a> Observer<'a> {
    pub fn new(dispatch: &'a Dispatch, pass: Pass<'a>) -> Self {
        let launch = &dispatch.launch;
        Self {
            dispatch,
            checker: launch.check.then(|| Checker::new(dispatch, pass)),
            tracer: launch.trace.as_ref().map(|trace| trace::Tracer::new(trace, dispatch)),
            counts: launch.stats.then(stats::Counts::default),
            snippets: SnippetRunner::default(),
        }
    }

    #[inline(always)]
    fn step<'s>(&mut self, step: &'s Step, wave: &mut Wave, group: &mut Group<'_>) -> Outcome<'s> {
        let (effects, exec) = (&step.effects, wave.exec());
        if let Some(tracer) = &mut self.tracer {
            tracer.before(effects, wave, group);
        }
        let checker = self.checker.as_mut();
        let outcome =
            match checker.and_then(|checker| (!checker.passes(effects, wave, group)).then_some(checker)) {
                Some(checker) => checker.run(step, wave, group),
                None => step.routine.run(wave, group, self.dispatch.program.host),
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

    /// Runs instructions that the checker has let pass.
    #[inline(always)]
    fn run_passed(&mut self, steps: &[Step], wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        let (listing, host) = (self.dispatch.program.listing(), self.dispatch.program.host);
        if let [first, _, ..] = steps
            && let Some(batch) = listing.batch(first, steps.len(), wave.mode())
        {
            return batch
                .run((listing.snippets.as_ref(), &mut self.snippets), wave, group, host)
                .apply(wave, group);
        }
        for step in steps {
            match step.routine.run(wave, group, host).apply(wave, group) {
                Flow::Continue if wave.pc == step.effects.end() => {}
                flow => return flow,
            }
        }
        Flow::Continue
    }

    /// The address of a buffer that was written after the checker had ignored reads of it.
    pub fn overlooked(&self) -> Option<u64> {
        self.checker.as_ref()?.overlooked()
    }

    pub fn report(self) -> Result<Report, Error> {
        self.tracer.map(trace::Tracer::finish).transpose().map_err(Error::Trace)?;
        Ok(Report {
            findings: self.checker.map(Checker::findings).transpose()?.unwrap_or_default(),
            stats: self.counts.map(|counts| counts.summarize(self.dispatch)),
            ..Report::default()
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

    fn run(&mut self, wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        let (program, only_checks) =
            (&*self.dispatch.program, self.tracer.is_none() && self.counts.is_none());
        let listing = program.listing();
        while wave.steps < wave.until {
            let Some(mut rest) = listing.block(wave.pc, wave.mode()) else {
                group.fail(Cause::not_code(wave.pc), None);
                return Flow::Fault;
            };
            self.checker.iter_mut().for_each(|checker| checker.enter(rest, wave, group));
            while let Some(first) = rest.first().filter(|first| first.effects.address == wave.pc) {
                let checker = self.checker.as_mut().filter(|_| only_checks);
                let (count, flow) =
                    match checker.map_or(0, |checker| checker.count_passing(rest, wave, group)) {
                        0 => (1, self.step(first, wave, group).apply(wave, group)),
                        count => (count, self.run_passed(&rest[..count], wave, group)),
                    };
                if let (Flow::End, Some(checker)) = (flow, &mut self.checker) {
                    checker.end(wave, group);
                }
                if flow != Flow::Continue {
                    return flow;
                }
                rest = &rest[count..];
            }
        }
        Flow::Continue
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
