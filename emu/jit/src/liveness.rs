//! Finds the registers that are live at the start of each block.

use isakit_emu_ir::{Block, Destination, Ending, Exit, Live};
use rustc_hash::FxHashMap;

use crate::Program;

/// How many instructions are looked at from one block on. Beyond them, everything counts as live.
const MAX_INSTRUCTIONS: usize = 1 << 14;

/// The address of a block, and its MODE.
type Key = (u64, u32);

#[derive(Default)]
pub(crate) struct Liveness(FxHashMap<Key, Live>);

/// The block that an exit leads to, or if there is no known block, the registers that are live after the
/// exit.
fn successor(exit: &Exit) -> Result<Key, &'static Live> {
    match (&exit.ending, exit.destination, exit.mode) {
        (Ending::End | Ending::Fault(_), ..) => Err(&Live::NONE),
        (_, Destination::Address(address), Some(mode)) => Ok((address, mode)),
        _ => Err(&Live::ALL),
    }
}

impl Liveness {
    /// What is live after an exit whose successors have been [explored](Self::explore).
    pub fn behind(&self, exit: &Exit) -> Live {
        successor(exit).map_or_else(|live| *live, |key| self.0.get(&key).copied().unwrap_or(Live::ALL))
    }

    fn after(&self, block: &Block) -> Live {
        block.function.exits.iter().fold(Live::NONE, |live, exit| live | self.behind(exit))
    }

    /// What is live before each instruction of a block.
    pub fn within(&self, block: &Block) -> Vec<Live> {
        let steps = block.footprints.iter().rev().scan(self.after(block), |live, footprint| {
            *live = live.before(footprint);
            Some(*live)
        });
        let mut all = Vec::from_iter(steps);
        all.reverse();
        all
    }

    /// Computes liveness for all the blocks that can be reached from some exits.
    pub fn explore<'e>(&mut self, program: &Program, exits: impl Iterator<Item = &'e Exit>) {
        let (mut open, mut found, mut instructions) =
            (Vec::from_iter(exits.filter_map(|exit| successor(exit).ok())), Vec::new(), 0);
        while let Some(key) = open.pop().filter(|_| instructions < MAX_INSTRUCTIONS) {
            if let std::collections::hash_map::Entry::Vacant(entry) = self.0.entry(key) {
                entry.insert(Live::NONE);
                let Some(block) = program.place(key.0, key.1).map(|place| program.block(place, key.0, key.1))
                else {
                    continue;
                };
                instructions += block.footprints.len();
                open.extend(block.function.exits.iter().filter_map(|exit| successor(exit).ok()));
                found.push((key, block));
            }
        }
        found.sort_by_key(|&(key, _)| std::cmp::Reverse(key));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(key, block) in &found {
                let live = block.footprints.iter().rev().fold(self.after(block), Live::before);
                has_changed |= self.0.insert(key, live) != Some(live);
            }
        }
    }
}
