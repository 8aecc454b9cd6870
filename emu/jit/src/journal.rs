//! The journal: a record of the path that compiled code took and of the addresses that it accessed. The
//! checker replays it afterwards.
//!
//! Each pass through a trace appends one entry of 64-bit words. The low half of the first word is the number
//! of a [`Route`], which describes the rest of the entry. An access that compiled code leaves to the
//! interpreter goes to the group's log instead. If the route has any, the high half is the length of that log
//! after the last of them. A *slot* is the index of a word in an entry.

use std::sync::Arc;

use isakit_emu_ir::{Function, LaneValues, Reach, Site};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::wave::Wave;

/// Is told all that a wave does, before the wave moves on to the next address or past a barrier.
pub trait Reader {
    /// The wave has run compiled code, which has left these entries.
    fn compiled(&mut self, entries: &[u64], wave: &Wave, group: &mut Group<'_>);

    /// The interpreter has run a block with these lanes active. All its accesses are in the group's log.
    fn interpreted(&mut self, block: Stretch, exec: u64, wave: &Wave, group: &mut Group<'_>);
}

/// The reader of a program that keeps no journal.
impl Reader for () {
    #[inline(always)]
    fn compiled(&mut self, _: &[u64], _: &Wave, _: &mut Group<'_>) {}

    #[inline(always)]
    fn interpreted(&mut self, _: Stretch, _: u64, _: &Wave, _: &mut Group<'_>) {}
}

/// The first instructions of a basic block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stretch {
    /// Where the block starts.
    pub address: u64,
    /// The MODE register there.
    pub mode: u32,
    /// How many of its instructions ran.
    pub length: u32,
}

/// The path from the start of a trace to one of its exits.
#[derive(Debug, Clone)]
pub struct Route {
    /// The blocks on it, in order.
    pub legs: Vec<Leg>,
    /// How many words its entry has.
    pub words: usize,
}

/// One block of a route.
#[derive(Debug, Clone)]
pub struct Leg {
    /// Its instructions.
    pub stretch: Stretch,
    /// The slot of its active lanes.
    pub exec: usize,
    /// Its accesses, in order. An access that can never have an active lane may be left out.
    pub accesses: Vec<NotedAccess>,
}

/// An access of a route.
#[derive(Debug, Clone)]
pub struct NotedAccess {
    /// Identifies the access in the code.
    pub site: Site,
    /// Where the entry has its addresses. If this is `None`, they are in the group's log.
    pub target: Option<Target>,
}

/// Where the lanes of a compiled access went. All were within bounds.
#[derive(Debug, Clone)]
pub struct Target {
    /// Which memory it accessed. An address in a global region is a device address, and any other is an
    /// offset.
    pub reach: Reach,
    /// The slot of the address that all lanes share, and a constant to add to that.
    pub base: (usize, i32),
    /// The slot of the lanes that took part.
    pub lanes: usize,
    /// How far each lane is from the shared address.
    pub offsets: Offsets,
    /// The distance from one word of a lane to the next.
    pub word_stride: u32,
}

/// The offsets of an access's lanes.
#[derive(Debug, Clone)]
pub enum Offsets {
    /// The offsets are constant. They are valid only for the lanes in the mask.
    Fixed(Arc<LaneValues>, u64),
    /// The offsets are in the entry, from this slot on, two to a word.
    Noted(usize),
}

/// What the entries of one trace hold.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// The number of the route to the trace's first exit. The other exits follow.
    pub first_route: u32,
    pub words: usize,
    /// For each block: the number of its first instruction, and the slot of its active lanes.
    pub blocks: Vec<(u32, usize)>,
    /// The accesses, each with the number of its instruction.
    pub accesses: Vec<(u32, NotedAccess)>,
}

impl Contents {
    /// The route with this number, if it belongs to this trace. `function` is the trace's IR.
    pub fn route(&self, function: &Function, number: u32) -> Option<Route> {
        let steps = function.exits.get(number.checked_sub(self.first_route)? as usize)?.steps;
        let ends = self.blocks.iter().skip(1).map(|&(first, _)| first.min(steps)).chain([steps]);
        let leg = |(&(first, exec), end): (&(u32, usize), u32)| {
            let start = function.starts[first as usize];
            let accesses = self.accesses.iter().filter(|(instruction, _)| (first..end).contains(instruction));
            Leg {
                stretch: Stretch { address: start.address, mode: start.mode, length: end - first },
                exec,
                accesses: accesses.map(|(_, access)| access.clone()).collect(),
            }
        };
        let reached = self.blocks.iter().take_while(|&&(first, _)| first < steps);
        Some(Route { legs: reached.zip(ends).map(leg).collect(), words: self.words })
    }
}
