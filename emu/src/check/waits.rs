//! Finds registers that are used before their load is known to have completed.
//!
//! A counter says how many operations are outstanding, not which. Of the operations that complete in order, a
//! wait for `n` *settles* all but the last `n`: they are then known to be complete. Issuing more operations
//! than the counter can hold settles the oldest too. Operations that complete out of order are settled only
//! by a wait for 0.

use isakit_isa::amd::{Counter, Raise, Space, Wait};

use super::{Event, FindingKind, Findings, Rule};
use crate::memory::Area;
use crate::observe::{Effects, Use};
use crate::touch::{Part, Touch};
use crate::wave::{Wave, scalar};

/// Each counter has a queue for the operations that keep their order, and one for the rest.
const QUEUES: usize = 2 * Counter::ALL.len();

fn queue(counter: Counter, in_order: bool) -> usize {
    2 * counter as usize + usize::from(in_order)
}

/// An operation's queue, and its number in that. Number 0 is always settled.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticket {
    queue: usize,
    number: u64,
}

impl Ticket {
    fn counter(self) -> Counter {
        Counter::ALL[self.queue / 2]
    }

    pub fn counts_lds(self) -> bool {
        counts_lds(self.counter())
    }
}

pub(super) fn counts_lds(counter: Counter) -> bool {
    matches!(counter, Counter::Lgkmcnt | Counter::Dscnt)
}

/// The last load to a register.
#[derive(Clone, Copy)]
struct Load {
    /// A flat load is on two counters.
    tickets: [Ticket; 2],
    lanes: u64,
    part: Part,
    address: u64,
    /// See [`Effects::write_queues`].
    write_queues: u8,
}

pub(super) struct Waits {
    issued: [u64; QUEUES],
    settled: [u64; QUEUES],
    /// By [`Use::cell`].
    loads: Vec<Load>,
    /// For each queue, the number of its last operation with a result.
    last_loads: [u64; QUEUES],
    /// A bit for each queue whose last load may be outstanding.
    busy: u32,
}

impl Waits {
    pub fn new(wave: &Wave) -> Self {
        let none =
            Load { tickets: Default::default(), lanes: 0, part: Part::Whole, address: 0, write_queues: 0 };
        let loads = vec![none; Use::SCALAR_CELLS + usize::from(wave.registers())];
        Self { issued: [0; _], settled: [0; _], loads, last_loads: [0; _], busy: 0 }
    }

    pub fn reset(&mut self) {
        (self.settled, self.busy) = (self.issued, 0);
    }

    #[inline(always)]
    fn outstanding(&self, cell: usize) -> impl Iterator<Item = &Ticket> {
        self.loads[cell].tickets.iter().filter(|&&ticket| self.is_outstanding(ticket))
    }

    #[inline(always)]
    pub fn is_outstanding(&self, ticket: Ticket) -> bool {
        ticket.number > self.settled[ticket.queue]
    }

    /// The ticket of the last issued instruction's access to `area`.
    #[inline(always)]
    pub fn last_ticket(&self, effects: &Effects, area: Area) -> Ticket {
        let is_flat = matches!(effects.memory, Some((Space::Flat, _)));
        let fits = |raise: &&Raise| !is_flat || counts_lds(raise.counter) == (area == Area::Lds);
        let queue = effects.raises.iter().find(fits).map(|raise| queue(raise.counter, raise.in_order));
        queue.map_or_else(Ticket::default, |queue| Ticket { queue, number: self.issued[queue] })
    }

    /// The wait that would settle an operation now, such as `vmcnt(2)`.
    pub fn wait_for(&self, ticket: Ticket) -> String {
        let count = if ticket.queue % 2 == 1 { self.issued[ticket.queue] - ticket.number } else { 0 };
        format!("{}({count})", ticket.counter().name())
    }

    /// Whether an instruction has a register whose load may be outstanding.
    #[inline(always)]
    pub fn is_involved(&self, effects: &Effects) -> bool {
        self.busy != 0 && effects.cells.iter().any(|&cell| self.outstanding(cell.into()).next().is_some())
    }

    /// Checks an instruction's registers.
    #[inline(never)]
    pub fn before(&mut self, effects: &Effects, exec: u64, event: Event, findings: &mut Findings<'_>) {
        let writes = if effects.is_indexed { &[][..] } else { &effects.writes };
        for (registers, is_write) in [(&*effects.reads, false), (writes, true)] {
            for &register in registers {
                self.check(register, is_write, effects, exec, event, findings);
            }
        }
    }

    #[inline(always)]
    pub fn wait(&mut self, waits: &[Wait]) {
        for &Wait { counter, count, .. } in waits {
            for queue in [true, count != 0].map(|in_order| queue(counter, in_order)) {
                self.settled[queue] =
                    self.settled[queue].max(self.issued[queue].saturating_sub(count.into()));
                self.busy &= !(u32::from(self.last_loads[queue] <= self.settled[queue]) << queue);
            }
        }
    }

    /// A wave that has waited at the barrier has the SCC that its signal gave.
    pub fn pass_barrier(&mut self) {
        self.loads[usize::from(scalar::SCC)].tickets = Default::default();
    }

    fn check(
        &mut self,
        register: Use,
        is_write: bool,
        effects: &Effects,
        exec: u64,
        event: Event,
        findings: &mut Findings<'_>,
    ) {
        let load = &self.loads[register.cell()];
        let Some(&ticket) = self.outstanding(register.cell()).next() else { return };
        let lanes = if register.is_vector { load.lanes & effects.lanes(exec) } else { u64::MAX };
        let overlaps = load.part == register.part || load.part == Part::Whole || register.part == Part::Whole;
        // A later load in the same queue completes later, so it may overwrite the register.
        if lanes == 0 || !overlaps || is_write && load.write_queues & effects.write_queues != 0 {
            return;
        }
        let target = &findings.dispatch.program.target;
        let event = if register.is_vector { event.in_lanes(lanes) } else { event };
        findings.add(
            Rule::new(FindingKind::MissingWait, "pending-load"),
            event,
            Some(Event { address: load.address, ..event }),
            || {
                let verb = if is_write { "overwritten" } else { "read" };
                let (register, wait) = (register.name(target), self.wait_for(ticket));
                format!("{register} is {verb} while its load is outstanding; it needs a wait for {wait}")
            },
        );
        self.loads[register.cell()].tickets = Default::default();
    }

    /// Puts an instruction on its counters.
    #[inline(always)]
    pub fn issue(&mut self, effects: &Effects, exec: u64, log: &[Touch]) {
        let mut tickets = [Ticket::default(); 2];
        for ((&Raise { counter, in_order, .. }, ticket), limit) in
            effects.raises.iter().zip(&mut tickets).zip(effects.counter_limits)
        {
            let queue = queue(counter, in_order);
            self.issued[queue] += 1;
            if let Some(limit) = limit.filter(|_| in_order) {
                self.settled[queue] =
                    self.settled[queue].max(self.issued[queue].saturating_sub(limit.into()));
            }
            // A flat load's data is tracked by the counter of the memory that the lane reached.
            let brings_data = !matches!(effects.memory, Some((Space::Flat, _)))
                || log.iter().any(|touch| (touch.area == Area::Lds) == counts_lds(counter));
            if brings_data && !effects.writes.is_empty() {
                *ticket = Ticket { queue, number: self.issued[queue] };
                (self.last_loads[queue], self.busy) = (ticket.number, self.busy | 1 << queue);
            }
        }
        if !effects.raises.is_empty() {
            for register in &effects.writes {
                self.loads[register.cell()] = Load {
                    tickets,
                    lanes: exec,
                    part: register.part,
                    address: effects.address,
                    write_queues: effects.write_queues,
                };
            }
        }
    }
}
