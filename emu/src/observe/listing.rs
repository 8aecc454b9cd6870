//! A kernel's code with one routine for each instruction, so that an observer can inspect the wave between
//! instructions.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use isakit_analysis::{Placed, Rules, lint};
use isakit_emu_interpret::{Blocks, Image, Routine};
use isakit_emu_ir::{Block, Ending, Function, Hints, Target};
use isakit_emu_jit::Snippets;
use isakit_isa::amd::Flow;
use rustc_hash::FxHashMap;

use super::batch::Batch;
use super::effects::{Effects, stretches};
use super::polling::is_poll;
use crate::unpoisoned;

/// Overlapping blocks are lowered separately, so this limit bounds how often one instruction is lowered.
const MAX_BLOCK_LENGTH: usize = 128;

/// What the checks need to know of an instruction.
pub(crate) struct Description {
    pub effects: Effects,
    /// What it means for hazards.
    pub timing: Option<lint::Step>,
    /// The MODE register after it, if that is a constant.
    pub next_mode: Option<u32>,
}

/// One instruction of a block.
pub(crate) struct Step {
    pub effects: Effects,
    pub routine: Routine,
    /// What it means for hazards.
    pub timing: Option<lint::Step>,
    /// If it starts a stretch that can be checked as one instruction: its length, and its effects together.
    pub stretch: Option<Box<(usize, Effects)>>,
    /// The first few batches that have started here.
    batches: [OnceLock<Box<Batch>>; 3],
}

pub(crate) struct Listing {
    target: Target,
    rules: Option<Rules>,
    pub snippets: Option<Snippets>,
    blocks: Blocks<OnceLock<Box<[Step]>>>,
    /// How many instructions have been lowered.
    lowered: AtomicUsize,
    /// The answers of [`Self::may_communicate`] so far.
    communicating: Mutex<FxHashMap<(u64, u32), bool>>,
}

impl Listing {
    pub fn new(
        image: Arc<dyn Image>,
        entry: u64,
        target: Target,
        rules: Option<Rules>,
        snippets: Option<Snippets>,
    ) -> Self {
        let (lowered, communicating) = Default::default();
        Self { target, rules, snippets, blocks: Blocks::new(image, entry), lowered, communicating }
    }

    pub fn rules(&self) -> Option<&Rules> {
        self.rules.as_ref()
    }

    /// `length` instructions of a block from `first` on, as one routine. Only the last may change EXEC.
    #[inline]
    pub fn batch<'s>(&self, first: &'s Step, length: usize, mode: u32) -> Option<&'s Batch> {
        let new = || Box::new(Batch::new(length, self.routine(first.effects.address, mode, length)));
        let mut batches = first.batches.iter().map(|batch| &**batch.get_or_init(new));
        batches.find(|batch| batch.length == length).filter(|batch| batch.is_whole())
    }

    /// The instructions from an address up to the next that may branch, yield or change MODE. Returns `None`
    /// if the address is not code.
    #[inline(always)]
    pub fn block(&self, address: u64, mode: u32) -> Option<&[Step]> {
        Some(self.blocks.get(address, mode, OnceLock::new)?.get_or_init(|| self.lower(address, mode)))
    }

    /// At most `length` instructions from an address on, lowered without guesses.
    fn basic_block(&self, address: u64, mode: u32, length: usize) -> Block {
        Block::lower(&self.target, self.blocks.image(), (address, mode), Hints::Ignored, length)
    }

    /// The same, but each instruction sets its own registers.
    pub fn block_without_passes(&self, address: u64, mode: u32, length: usize) -> Block {
        Block::lower_without_passes(
            &self.target,
            self.blocks.image(),
            (address, mode),
            Hints::Ignored,
            length,
        )
    }

    fn routine(&self, address: u64, mode: u32, length: usize) -> Routine {
        Routine::new(self.basic_block(address, mode, length).function, None)
    }

    /// What an instruction reads and writes, and its IR.
    pub fn effects(&self, address: u64, mode: u32) -> (Effects, Arc<Function>) {
        let (function, instruction) =
            (self.basic_block(address, mode, 1).function, self.blocks.image().decode(address));
        (Effects::new(address, instruction.ok(), &function, &self.target), function)
    }

    /// An instruction, and its IR.
    pub fn describe(&self, address: u64, mode: u32) -> (Description, Arc<Function>) {
        let (mut effects, function) = self.effects(address, mode);
        let timing = self.rules.as_ref().zip(effects.instruction).map(|(rules, instruction)| {
            let placed =
                Placed::new(address, instruction).with_msbs(self.target.features.register_msbs(mode));
            let timing = lint::Step::new(rules, &placed);
            effects.write_queues = timing.write_queues();
            effects.counter_limits = [0, 1].map(|at| rules.counter_limit(effects.raises.get(at)?.counter));
            timing
        });
        let next_mode = function.exits.last().and_then(|exit| exit.mode);
        (Description { effects, timing, next_mode }, function)
    }

    /// Whether the memory instruction at an address [may communicate](Effects::may_communicate).
    pub fn may_communicate(&self, address: u64, mode: u32) -> bool {
        *unpoisoned(self.communicating.lock()).entry((address, mode)).or_insert_with(|| {
            let (effects, _) = self.effects(address, mode);
            effects.may_communicate() || is_poll(&effects, |address| self.effects_from(address, mode))
        })
    }

    /// The instructions from an address on, in address order. The last item is the first that does not
    /// decode.
    fn effects_from(&self, address: u64, mode: u32) -> impl Iterator<Item = Effects> {
        let mut next = Some(address);
        std::iter::from_fn(move || {
            let (effects, _) = self.effects(next?, mode);
            next = effects.instruction.map(|_| effects.end());
            Some(effects)
        })
    }

    #[cold]
    fn lower(&self, mut address: u64, mode: u32) -> Box<[Step]> {
        let mut steps = Vec::new();
        while steps.len() < MAX_BLOCK_LENGTH {
            let (Description { mut effects, timing, .. }, function) = self.describe(address, mode);
            effects.serial = self.lowered.fetch_add(1, Relaxed);
            effects.polls = is_poll(&effects, |address| self.effects_from(address, mode));
            address = effects.end();
            let (routine, batches) = (Routine::new(function, None), Default::default());
            let step = Step { effects, routine, timing, stretch: None, batches };
            let stays = |exit: &isakit_emu_ir::Exit| {
                exit.mode == Some(mode) && !matches!(exit.ending, Ending::Sleep | Ending::Barrier { .. })
            };
            let goes_on =
                step.effects.instruction.is_some_and(|instruction| instruction.flow() == Flow::Next)
                    && step.routine.function().exits.iter().all(stays);
            steps.push(step);
            if !goes_on {
                break;
            }
        }
        for (positions, effects) in stretches(&Vec::from_iter(steps.iter().map(|step| &step.effects))) {
            steps[positions.start].stretch = Some(Box::new((positions.len(), effects)));
        }
        steps.into()
    }
}
