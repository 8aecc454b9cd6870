//! Recognizes the loads with which a wave waits for another.
//!
//! An atomic load from LDS is an ordinary load in the machine code. What gives it away is a short loop that
//! does nothing but repeat it at one address, until its value lets the wave go on.
//!
//! An atomic that the hardware lacks becomes a loop around a compare-and-swap. Its first guess comes from an
//! ordinary load, which is as harmless as an atomic one, since a wrong guess only costs another round.

use std::collections::HashSet;

use isakit_emu_ir::definition::Operation;
use isakit_isa::amd::{Flow, Role, Space};

use super::Effects;
use crate::touch::Direction;

/// The most instructions in such a loop, or between a first guess and its compare-and-swap. It allows for the
/// spills of unoptimized code.
const REACH: usize = 128;
/// The most other loads between a first guess and its compare-and-swap.
const MAX_LOADS_BETWEEN: usize = 8;

/// Whether a load counts as atomic for one of those reasons. `from` gives the instructions from an address
/// on.
pub(super) fn is_poll<I: Iterator<Item = Effects>>(load: &Effects, from: impl Fn(u64) -> I) -> bool {
    if !load.is_vector || !matches!(load.memory, Some((_, Direction::Read))) {
        return false;
    }
    if is_first_guess(load, from(load.address).skip(1)) {
        return true;
    }
    let shape = |effects: &Effects| {
        let instruction = effects.instruction?;
        Some((
            instruction.form().index(),
            ["OFFSET", "OFFSET0", "OFFSET1"].map(|field| instruction.field(field)),
        ))
    };
    // Unoptimized code keeps its variables in scratch, which it reaches in any of these ways.
    let is_access = |other: &Effects| match space(other) {
        Some(Space::Flat | Space::Scratch | Space::Buffer) => space(load) != Some(Space::Lds),
        other => other.is_some(),
    };
    let belongs =
        |other: &Effects| !other.awaits_barrier && (!is_access(other) || shape(other) == shape(load));
    let backward = |other: Effects| {
        other
            .instruction?
            .branch_offset()
            .map(|offset| other.address.wrapping_add_signed(offset))
            .filter(|&label| label <= other.address)
            .map(|label| (label, other.address))
    };
    let Some((start, end)) = from(load.address).take(REACH).take_while(belongs).find_map(backward) else {
        return false;
    };
    let body: Vec<_> =
        from(start).take(REACH).take_while(|other| other.address <= end && belongs(other)).collect();
    let mut loads = body.iter().filter(|other| is_access(other));
    let (Some(repeated), None, true) =
        (loads.next(), loads.next(), body.last().is_some_and(|last| last.address == end))
    else {
        return false;
    };
    // Setting the address to a constant again does not change it.
    let (before, after) = body.split_at(body.partition_point(|other| other.address < repeated.address));
    decides_branch(after.iter().chain(before))
        && repeated.reads.iter().filter(|read| read.role == Role::Address).all(|read| {
            let sets = |other: &&Effects| other.writes.iter().any(|written| written.cell() == read.cell());
            after.iter().chain(before).rfind(sets).is_none_or(|last| last.reads.is_empty())
        })
}

/// Whether a loop branches or changes EXEC depending on the loaded value. `body` starts at the load.
fn decides_branch<'a>(body: impl Iterator<Item = &'a Effects> + Clone) -> bool {
    let (mut loaded, mut is_spilled) = (HashSet::new(), false);
    // The value may only be tested in the next round.
    body.clone().enumerate().chain(body.enumerate()).any(|(position, effects)| {
        let reloads = is_spilled && matches!(effects.memory, Some((_, Direction::Read)));
        let depends =
            position == 0 || reloads || effects.reads.iter().any(|read| loaded.contains(&read.cell()));
        is_spilled |= depends && matches!(effects.memory, Some((_, Direction::Write)));
        for written in &effects.writes {
            if depends {
                loaded.insert(written.cell());
            } else if !effects.keeps_some {
                loaded.remove(&written.cell());
            }
        }
        let branches = effects.instruction.is_some_and(|instruction| instruction.flow() == Flow::Conditional);
        depends && (branches || effects.writes_exec)
    })
}

fn space(effects: &Effects) -> Option<Space> {
    effects.memory.map(|(space, _)| space)
}

/// Whether a compare-and-swap of the same size in the same space comes next, spills aside. Other loads may come
/// between if it takes its address from the same registers.
fn is_first_guess(load: &Effects, after: impl Iterator<Item = Effects>) -> bool {
    let address = |effects: &Effects| {
        Vec::from_iter(effects.reads.iter().filter(|read| read.role == Role::Address).map(|read| read.cell()))
    };
    let mut loads_between = 0;
    for next in after.take(REACH) {
        match next.memory {
            _ if next.atomic.is_some() => {
                return matches!(next.atomic, Some(Operation::CompareSwap | Operation::CompareFirstSwap))
                    && space(&next) == space(load)
                    && next.writes.len() >= load.writes.len()
                    && (loads_between == 0 || address(&next) == address(load));
            }
            _ if next.awaits_barrier => break,
            None | Some((Space::Scratch | Space::Buffer | Space::Scalar, _)) => {}
            Some((_, Direction::Read)) if loads_between < MAX_LOADS_BETWEEN => loads_between += 1,
            _ => break,
        }
    }
    false
}
