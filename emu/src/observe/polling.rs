//! Recognizes the loads with which a wave waits for another.
//!
//! An atomic load from LDS is an ordinary load in the machine code. What gives it away is a short loop that
//! does nothing but repeat it at one address: a compiler would have moved any other load out of that.

use super::{Effects, Role};
use crate::intrinsic::Direction;

/// The most instructions in such a loop, and between it and a first try that the compiler put before it.
const REACH: usize = 24;

/// `from` gives the instructions from an address on.
pub(crate) fn is_poll<I: Iterator<Item = Effects>>(load: &Effects, from: impl Fn(u64) -> I) -> bool {
    if !load.is_vector || !matches!(load.traits.memory, Some((_, Direction::Read))) {
        return false;
    }
    let shape = |effects: &Effects| {
        let instruction = effects.instruction?;
        Some((
            instruction.form().index(),
            ["OFFSET", "OFFSET0", "OFFSET1"].map(|field| instruction.field(field)),
        ))
    };
    let belongs = |other: &Effects| {
        !other.traits.awaits_barrier && (other.traits.memory.is_none() || shape(other) == shape(load))
    };
    let backward = |other: Effects| {
        other.traits.label.filter(|&label| label <= other.address).map(|label| (label, other.address))
    };
    let Some((start, end)) = from(load.address).take(REACH).take_while(belongs).find_map(backward) else {
        return false;
    };
    let body: Vec<_> =
        from(start).take(REACH).take_while(|other| other.address <= end && belongs(other)).collect();
    let mut loads = body.iter().filter(|other| other.traits.memory.is_some());
    let (Some(repeated), None, true) =
        (loads.next(), loads.next(), body.last().is_some_and(|last| last.address == end))
    else {
        return false;
    };
    // Setting the address to a constant again does not change it.
    let mut changed = body.iter().filter(|other| !other.reads.is_empty()).flat_map(|other| &other.writes);
    !changed.any(|written| {
        repeated.reads.iter().any(|read| read.role == Role::Address && read.cell() == written.cell())
    })
}
