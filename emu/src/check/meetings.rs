//! The ordering that named barriers and cluster barriers create.
//!
//! Unlike the workgroup's barrier, they involve only some waves. So a signal acts as a release and a wait as
//! an acquire: the waiting wave is ordered after all that the signaling waves did before their signals.

use std::collections::HashMap;

use isakit_emu_ir::BarrierOp;
use isakit_emu_machine::barriers::CLUSTER_BARRIER;

use super::order::{Clock, NodeId, Order};
use crate::group::Group;
use crate::launch::Dispatch;

/// The ids of a workgroup or of a cluster, and the number of one of its barriers.
type Barrier = ([u32; 3], u32);

#[derive(Default)]
pub(super) struct Meetings {
    published: HashMap<Barrier, NodeId>,
    /// The barrier that each wave is waiting at, by workgroup and wave.
    awaited: HashMap<(u64, u32), Barrier>,
}

impl Meetings {
    /// Follows a signal or a wait that has just run.
    pub fn follow(
        &mut self,
        op: BarrierOp,
        order: &mut Order,
        clock: &mut Clock,
        group: &Group<'_>,
        dispatch: &Dispatch,
    ) {
        let (number, id) = (group.others.last_used, dispatch.workgroup(group.number));
        if !group.others.has(number) {
            return;
        }
        let barrier = (if number == CLUSTER_BARRIER { dispatch.clusters.outer_id(id) } else { id }, number);
        if op == BarrierOp::Wait {
            self.awaited.insert((clock.now.group, clock.now.wave), barrier);
        } else {
            let head = self.published.entry(barrier).or_default();
            *head = order.release(clock, *head);
            clock.cut();
        }
    }

    /// Call before each instruction: a wave that runs again has passed its barrier.
    #[inline(always)]
    pub fn resume(&mut self, order: &mut Order, clock: &mut Clock) {
        if !self.awaited.is_empty()
            && let Some(barrier) = self.awaited.remove(&(clock.now.group, clock.now.wave))
        {
            order.acquire(clock, self.published.get(&barrier).copied().unwrap_or_default(), 0);
            clock.cut();
        }
    }
}
