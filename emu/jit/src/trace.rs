//! Forms a trace: joins the basic blocks on the most frequent path into one function, with the profile's
//! guesses.

use std::sync::atomic::Ordering::Relaxed;

use isakit_emu_ir::{Block, Control, Ending, Function, Hints, Live, Lowering, Op, passes};
use isakit_emu_machine::unpoisoned;

use crate::program::{Claim, Place, Program};

/// No block is added to a trace that has this many instructions.
const MAX_INSTRUCTIONS: usize = 1 << 10;
/// A block is compiled for all lanes if no more than one in this many waves has had some inactive.
const RARELY: u32 = 8;

/// Builds the function that starts at a block. With `is_full`, it is for waves whose lanes are all active. At
/// most `room` vector registers are carried from one iteration of its loop to the next as IR values.
/// Each block that goes into it gets a claim in `claims`.
pub(crate) fn form<'a>(
    program: &'a Program,
    (head, mode, is_full): (u64, u32, bool),
    hints: Hints<'a>,
    room: usize,
    claims: &mut Vec<Claim<'a>>,
) -> Option<Function> {
    let lowering = Lowering::new(&program.target, mode, hints);
    if is_full {
        lowering.assume_full_exec();
    }
    let first = program.place(head, mode)?;
    let mut former =
        Former { program, lowering, head: (head, mode, is_full), first, blocks: Vec::new(), instructions: 0 };
    let mut next = Some((first, head, mode));
    while let Some((place, address, mode)) = next {
        claims.push(Claim::new(place));
        next = former.add_block(place, address, mode).and_then(|(from, to)| former.follow(from, to));
    }
    let Former { lowering, blocks, .. } = former;
    let mut function = lowering.finish();

    let mut liveness = unpoisoned(program.liveness.lock());
    liveness.explore(program, blocks.iter().flat_map(|block| &block.function.exits).chain(&function.exits));
    let at_starts = Vec::from_iter(blocks.iter().flat_map(|block| liveness.within(block)));
    drop(liveness);
    passes::remove_dead(&mut function);
    passes::place_checkpoints(&mut function);
    passes::join_barrier(&mut function);
    passes::drop_repeated_assumptions(&mut function);
    // A checkpoint needs the last iteration's carried values while the next ones are being computed.
    let has_assumptions = function.order.iter().any(|&value| {
        function[value].op == Op::Assume && !function[function[value].arguments()[0]].is_uniform
    });
    passes::carry_round_loop(&mut function, if has_assumptions { room / 2 } else { room });
    passes::sink_writes(
        &mut function,
        |exit| unpoisoned(program.liveness.lock()).behind(exit),
        |start| at_starts.get(start).copied().unwrap_or(Live::ALL),
    );
    passes::remove_dead(&mut function);
    debug_assert_eq!(function.verify(), Ok(()), "in\n{function}");
    Some(function)
}

struct Former<'a> {
    program: &'a Program,
    lowering: Lowering<'a>,
    head: (u64, u32, bool),
    first: &'a Place,
    blocks: Vec<&'a Block>,
    instructions: usize,
}

impl<'a> Former<'a> {
    /// Adds a block. Returns the address of its last instruction and the address to continue at, or `None` if
    /// the function has ended.
    fn add_block(&mut self, place: &'a Place, address: u64, mode: u32) -> Option<(u64, u64)> {
        let (lowering, block) = (&self.lowering, self.program.block(place, address, mode));
        self.blocks.push(block);
        self.instructions += block.footprints.len();
        if self.program.keeps_journal {
            lowering.note_block();
        }
        let mut last = (address, Control::Left);
        for start in &block.function.starts {
            last = (start.address, lowering.instruction(self.program.blocks.image(), start.address).0);
            if last.1 == Control::Left {
                return None;
            }
        }
        let to = match last.1 {
            Control::Next(next) | Control::Jump(next) => next,
            Control::Branch { condition, target, next } => {
                let [fell_through, taken] = place.exits.each_ref().map(|count| count.load(Relaxed));
                if next != self.head.0 && (taken > fell_through || target == self.head.0) {
                    lowering.jump_unless(condition, next);
                    target
                } else {
                    lowering.jump_if(condition, target);
                    next
                }
            }
            Control::Left => return None,
        };
        Some((last.0, to))
    }

    /// The block to add next, unless the function ends here.
    fn follow(&mut self, from: u64, to: u64) -> Option<(&'a Place, u64, u32)> {
        let (lowering, mode) = (&self.lowering, self.lowering.mode()?);
        if (to, mode) == (self.head.0, self.head.1) {
            if self.head.2 {
                lowering.require_full_exec(to);
            }
            lowering.leave(Ending::Repeat, to);
            return None;
        }
        let is_worth_adding = |place: &&Place| {
            // A loop's body stays in one trace, even where parts of it have traces of their own.
            let has_code = place.entries.iter().any(|entry| entry.load(Relaxed) != 0)
                && !self.first.starts_loop.load(Relaxed);
            to > from && self.instructions < MAX_INSTRUCTIONS && !has_code && !place.starts_loop.load(Relaxed)
        };
        let Some(place) = self.program.place(to, mode).filter(is_worth_adding) else {
            lowering.leave(Ending::Jump, to);
            return None;
        };
        let [masked, full] = place.runs.each_ref().map(|count| count.load(Relaxed));
        if !lowering.is_exec_full()
            && full > masked.saturating_mul(RARELY)
            && !self.only_branches(place, to, mode)
        {
            lowering.require_full_exec(to);
        }
        Some((place, to, mode))
    }

    /// Whether a block does so little that it gains nothing from knowing EXEC.
    fn only_branches(&self, place: &'a Place, address: u64, mode: u32) -> bool {
        self.program.block(place, address, mode).footprints.len() == 1
    }
}
