//! The barriers of a workgroup and of a cluster.

use isakit_emu_machine::barriers::CLUSTER_BARRIER;

use super::Lowered;
use super::context::{Context, Onward};
use crate::helper::BarrierOp;
use crate::{Ending, Helper, Kind, Value};

/// The number of the workgroup's own barrier.
const WORKGROUP_BARRIER: i16 = -1;

/// The barrier that an instruction names.
enum Chosen {
    Workgroup,
    /// Any other barrier: its number, and the count of members to give it, or 0.
    Other([Value; 2]),
}

impl Context<'_> {
    fn named_by_m0(&self) -> Lowered<[Value; 2]> {
        let named = self.rule("named_barrier", &[("selector", &[self.m0()])])?;
        Ok([named.word("number"), named.word("members")])
    }

    fn chosen_barrier(&self) -> Lowered<Chosen> {
        if self.has_register("src0") {
            return self.named_by_m0().map(Chosen::Other);
        }
        Ok(match self.immediate("src0")? as i16 {
            WORKGROUP_BARRIER => Chosen::Workgroup,
            number => Chosen::Other([i32::from(number) as u32, 0].map(|word| self.ir.word(word))),
        })
    }

    fn at_barrier(&self, op: BarrierOp, arguments: &[Value], results: usize) -> Vec<Value> {
        self.call_once(Helper::OtherBarrier(op), arguments, results)
    }

    pub(super) fn signal_barrier(&self, reports_first: bool) -> Lowered {
        let ir = self.ir;
        match self.chosen_barrier()? {
            Chosen::Workgroup => {
                let is_first = self.call(Helper::Arrive, ir.truth(true), &[], &[Kind::Bit])[0];
                if reports_first {
                    self.write_scc(is_first);
                }
            }
            Chosen::Other(barrier) => {
                let before = self.at_barrier(BarrierOp::Signal, &barrier, 3);
                if reports_first {
                    self.write_scc(ir.select(ir.equal(before[2], 0), self.scc(), ir.equal(before[0], 0)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn wait_barrier(&self) -> Lowered {
        match self.immediate("simm16")? as i16 {
            WORKGROUP_BARRIER => self.go_on(Onward::Leave(Ending::Barrier { arrives: false })),
            number if number >= 0 || i32::from(number) as u32 == CLUSTER_BARRIER => {
                self.at_barrier(BarrierOp::Wait, &[self.ir.word(i32::from(number) as u32)], 0);
                self.go_on(Onward::Leave(Ending::OtherBarrier));
            }
            // The others belong to the trap handler, and are ignored outside of it.
            _ => {}
        }
        Ok(())
    }

    pub(super) fn barrier_state(&self) -> Lowered {
        let (ir, chosen) = (self.ir, self.chosen_barrier()?);
        let number = if let Chosen::Other([number, _]) = chosen { number } else { ir.word(0) };
        let mut state = self.at_barrier(BarrierOp::Read, &[number], 4);
        if let Chosen::Workgroup = chosen {
            state.splice(..3, [self.call_once(Helper::BarrierCounts, &[], 2), vec![ir.word(1)]].concat());
        }
        let arguments =
            Vec::from_iter(["signaled", "members", "exists", "named"].into_iter().zip(state.chunks(1)));
        self.write_scalars(
            self.scalar_place("sdst")?,
            &self.rule("barrier_state", &arguments)?.words("result"),
        );
        Ok(())
    }

    pub(super) fn initialize_barrier(&self) -> Lowered {
        if let Chosen::Other([number, _]) = self.chosen_barrier()? {
            self.at_barrier(BarrierOp::Initialize, &[number, self.named_by_m0()?[1]], 0);
        }
        Ok(())
    }

    pub(super) fn join_barrier(&self) -> Lowered {
        if let Chosen::Other([number, _]) = self.chosen_barrier()? {
            self.at_barrier(BarrierOp::Join, &[number], 0);
        }
        Ok(())
    }

    pub(super) fn leave_barrier(&self) -> Lowered {
        self.write_scc(self.ir.not_equal(self.at_barrier(BarrierOp::Leave, &[], 1)[0], 0));
        Ok(())
    }
}
