//! A workgroup that is running, and the loop that runs its waves.

use std::cell::Cell;
use std::sync::Arc;

use isakit_emu_interpret::Flow;
use isakit_emu_ir::Live;
use isakit_emu_machine::barriers::OtherBarriers;
use isakit_hsaco::Feature;

use crate::error::{Cause, Fault};
use crate::group::{Barrier, Group};
use crate::launch::{Dispatch, Initial};
use crate::memory::Memory;
use crate::simd::set_bits;
use crate::wave::Wave;

thread_local! {
    /// The waves of the last workgroup that this thread ran, and the initial state that they were copied
    /// from. Allocating new ones would take a fifth of a small launch's time.
    static SPARE_WAVES: Cell<Option<(Arc<Initial>, Vec<Wave>)>> = const { Cell::new(None) };
}

/// Runs the waves of one thread, all of which have the same [`Memory`].
pub(crate) trait Runner {
    fn start(&mut self, _: &mut Workgroup<'_>) {}

    /// Runs a wave until it yields, ends or faults, or to the end of the basic block in which its time slice
    /// runs out.
    fn run(&mut self, wave: &mut Wave, group: &mut Group<'_>) -> Flow;

    fn finish(&mut self, _: &Workgroup<'_>) {}

    /// Drops any cached pointers into global memory. It is called when some of that has been freed.
    fn forget_memory(&mut self) {}

    /// Whether the launch should stop early.
    fn has_failed(&self) -> bool {
        false
    }

    /// The registers that a wave may read before it writes them, if that is known and nothing can show the others.
    fn live_at_entry(&self, _mode: u32) -> Option<&Live> {
        None
    }
}

impl Runner for isakit_emu_jit::Runner<'_> {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn run(&mut self, wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        // SAFETY: a runner serves one memory. Only a worker refreshes that, and it calls `forget_memory` then.
        unsafe { Self::run(self, wave, group, &mut ()) }
    }

    fn forget_memory(&mut self) {
        Self::forget_memory(self);
    }

    fn live_at_entry(&self, mode: u32) -> Option<&Live> {
        self.program().live_at_entry(mode)
    }
}

pub(crate) struct Workgroup<'a> {
    pub group: Group<'a>,
    pub waves: Vec<Wave>,
    /// A bit for each wave that has not ended.
    pub live: u32,
    /// The shape that `waves` were made for: see [`Dispatch::shape`].
    shape: Option<usize>,
}

impl<'a> Workgroup<'a> {
    pub fn new(dispatch: &Dispatch, memory: &'a Memory) -> Self {
        let features = &dispatch.program.target.features;
        let group = Group {
            scratch_limit: dispatch.scratch,
            lds_checks_parts: features.has(Feature::LdsChecksParts),
            ..Group::new(memory)
        };
        Self { group, waves: Vec::new(), live: 0, shape: None }
    }

    /// As `new`, with the waves that this thread last [gave up](Self::recycle) if they suit the launch.
    pub fn recycled(dispatch: &Dispatch, memory: &'a Memory) -> Self {
        match SPARE_WAVES.try_with(Cell::take).ok().flatten() {
            Some((initial, waves)) if Arc::ptr_eq(&initial, &dispatch.initial) => {
                Self { waves, shape: Some(0), ..Self::new(dispatch, memory) }
            }
            _ => Self::new(dispatch, memory),
        }
    }

    /// Leaves the waves of a workgroup that has ended to this thread's next launch.
    pub fn recycle(&mut self, dispatch: &Dispatch) {
        if self.shape.take() == Some(0) {
            // Drop the scratch, which can be large.
            self.waves.iter_mut().for_each(|wave| wave.scratch = Vec::new());
            let spare = (dispatch.initial.clone(), std::mem::take(&mut self.waves));
            _ = SPARE_WAVES.try_with(|place| place.set(Some(spare)));
        }
    }

    /// Resets it to the start of the workgroup with this number.
    pub fn start(&mut self, dispatch: &Dispatch, runner: &impl Runner, number: u64) {
        let id = dispatch.workgroup(number);
        let (shape, initial) = dispatch.shape(id);
        if self.shape.replace(shape) != Some(shape) {
            self.waves.clone_from(&initial.waves);
        }
        let live = runner.live_at_entry(initial.waves[0].mode());
        for wave in &mut self.waves {
            initial.reset(wave, dispatch.clusters.outer_id(id), live);
            dispatch.clusters.inform(wave, id);
            wave.calls.clear();
        }
        self.live = u32::MAX >> (32 - self.waves.len());
        self.group.number = number;
        self.group.barrier = Barrier { members: self.waves.len() as u32, ..Barrier::default() };
        // The hardware does not treat a single wave as a workgroup, so it gets no named barriers.
        let named = if self.waves.len() == 1 { 0 } else { dispatch.named_barriers };
        self.group.others = OtherBarriers::new(named, dispatch.clusters.size > 1);
        self.group.lds.clear();
        // The hardware allocates LDS in granules. Under the checker the size is exact, so that accesses past
        // it are reported.
        let granule =
            if dispatch.launch.check { 1 } else { dispatch.program.target.features.quantities.lds_granule };
        self.group.lds.resize(dispatch.lds.next_multiple_of(granule as usize), 0);
    }

    /// Serves the waves' requests to the host. A request that cannot be served is blamed on this workgroup,
    /// which has just run.
    #[inline]
    pub fn serve_requests(&self, dispatch: &Dispatch) -> Result<(), Box<Fault>> {
        dispatch.services.serve().map_err(|cause| {
            let wave = &self.waves[self.live.trailing_zeros() as usize % self.waves.len()];
            dispatch.fault(cause, self.group.number, wave, None)
        })
    }

    /// Runs each of the `chosen` waves that is ready. A wave runs until it yields or ends, or to the end of
    /// the basic block in which it reaches `budget` instructions. Returns how many instructions they ran.
    pub fn run_waves(
        &mut self,
        dispatch: &Dispatch,
        runner: &mut impl Runner,
        chosen: u32,
        budget: u64,
    ) -> Result<u64, Box<Fault>> {
        let (group, limit, mut count) = (&mut self.group, dispatch.launch.max_steps, 0);
        for index in set_bits((chosen & self.live).into()) {
            let wave = &mut self.waves[index];
            if group.barrier.holds(wave) || group.others.holding(wave.index).is_some() {
                continue;
            }
            let before = wave.steps;
            (wave.until, wave.last) = (before.saturating_add(budget).min(limit.saturating_add(1)), wave.pc);
            let flow = runner.run(wave, group);
            if flow == Flow::Fault
                && let Some((cause, lane)) = group.fault.take()
            {
                return Err(dispatch.fault(cause, group.number, wave, lane));
            }
            if wave.steps > limit {
                return Err(dispatch.fault(Cause::StepLimit(limit), group.number, wave, None));
            }
            if flow == Flow::End {
                self.live &= !(1 << index);
                group.barrier.leave();
            }
            count += wave.steps - before;
        }
        Ok(count)
    }

    /// The fault of a workgroup in which no wave can run.
    pub fn deadlock(&self, dispatch: &Dispatch) -> Box<Fault> {
        let (wave, Barrier { members, arrived, .. }) = (self.live.trailing_zeros(), self.group.barrier);
        let other = self.group.others.holding(wave).and_then(|number| self.group.others.counts(number));
        let arrived = other.map_or(arrived, |[signals, _]| signals);
        let cause = Cause::BarrierDeadlock { waiting: members, arrived };
        dispatch.fault(cause, self.group.number, &self.waves[wave as usize], None)
    }
}
