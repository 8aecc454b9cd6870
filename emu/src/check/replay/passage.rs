//! One thread's cache of the journal's routes and of the interpreted blocks, in a form that is quick to
//! replay.

use std::cell::Cell;
use std::ops::Range;

use isakit_emu_ir::{Function, Reach};
use isakit_emu_jit::journal::{self, NotedAccess, Offsets, Route, Stretch, Target};
use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::timing::Path;
use super::{Doubt, Verdict};
use crate::check::footprint::{Outline, merged};
use crate::program::Program;
use crate::touch::Direction;

/// A sequence of basic blocks that a wave runs, and the layout of its journal entry.
pub(super) struct Passage {
    pub legs: Box<[Leg]>,
    pub path: Path,
    /// How many words its entry has.
    pub words: usize,
    /// Whether any of its accesses goes to the group's log.
    pub has_logged: bool,
}

pub(super) struct Leg {
    /// The index of the block's `Flow`.
    pub flow: usize,
    /// The slot of the journal entry that holds the block's active lanes.
    pub exec: usize,
    pub accesses: Box<[Access]>,
}

pub(super) struct Access {
    /// Its index among the block's accesses.
    pub index: usize,
    /// The instruction's address and the access's number within the instruction, as in `Touch::site`.
    pub site: (u64, u32),
    pub direction: Direction,
    /// The MODE that it runs with, until a pass on drafts has asked whether a wave may communicate with it.
    pub unasked: Cell<Option<u32>>,
    /// Each lane accesses `parts` separate pieces of `bytes` adjacent bytes.
    pub bytes: u32,
    pub parts: u32,
    /// Where the journal entry has its addresses. If it is `None`, they are in the group's log.
    pub target: Option<Target>,
    pub outline: Option<Outline>,
    /// The addresses of the last buffer that it read whose reads need no checks.
    pub harmless: Range<u64>,
    pub batch: Option<Box<Batch>>,
}

/// LDS reads at fixed distances from one address, as in an unrolled loop. The first read owns the batch.
pub(super) struct Batch {
    pub others: Vec<Access>,
    /// The bytes that the whole batch reads if every lane is active, relative to the shared address plus
    /// `lowest`.
    pub runs: Box<[Range<u64>]>,
    pub lowest: i32,
}

pub(super) struct Passages<'a> {
    /// By the number of the route.
    routes: Vec<Option<Passage>>,
    blocks: FxHashMap<Stretch, Passage>,
    flows: Flows<'a>,
}

struct Flows<'a> {
    program: &'a Program,
    all: Vec<Flow>,
    positions: FxHashMap<Stretch, usize>,
}

impl<'a> Passages<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (routes, blocks, all, positions) = Default::default();
        Self { routes, blocks, flows: Flows { program, all, positions } }
    }

    #[inline(always)]
    pub fn of_route(&mut self, number: u32) -> Verdict<(&mut Passage, &mut [Flow])> {
        if self.routes.get(number as usize).is_none_or(Option::is_none) {
            self.add_route(number)?;
        }
        Ok((self.routes[number as usize].as_mut().ok_or(Doubt)?, &mut self.flows.all))
    }

    #[cold]
    fn add_route(&mut self, number: u32) -> Verdict {
        let route = self.flows.program.journaled().route(number).ok_or(Doubt)?;
        self.routes.resize_with(self.routes.len().max(number as usize + 1), || None);
        self.routes[number as usize] = Some(self.flows.passage(route)?);
        Ok(())
    }

    /// The passage for a block that the interpreter ran. Its entry holds only the active lanes.
    pub fn of_block(&mut self, stretch: Stretch) -> Verdict<(&mut Passage, &mut [Flow])> {
        if !self.blocks.contains_key(&stretch) {
            let flow = self.flows.position(stretch)?;
            let all = self.flows.all[flow].function().accesses.iter();
            let accesses = all.map(|access| NotedAccess { site: access.site, target: None }).collect();
            let route = Route { legs: vec![journal::Leg { stretch, exec: 0, accesses }], words: 1 };
            self.blocks.insert(stretch, self.flows.passage(route)?);
        }
        Ok((self.blocks.get_mut(&stretch).ok_or(Doubt)?, &mut self.flows.all))
    }
}

impl Flows<'_> {
    fn position(&mut self, stretch: Stretch) -> Verdict<usize> {
        if let Some(&known) = self.positions.get(&stretch) {
            return Ok(known);
        }
        let listing = self.program.listing();
        let block = listing.block_without_passes(stretch.address, stretch.mode, stretch.length as usize);
        let is_whole = block.footprints.len() == stretch.length as usize;
        if !is_whole || block.function.calls.iter().any(|call| call.helper.reaches_memory()) {
            return Err(Doubt);
        }
        self.all.push(Flow::new(block, listing));
        self.positions.insert(stretch, self.all.len() - 1);
        Ok(self.all.len() - 1)
    }

    fn passage(&mut self, route: Route) -> Verdict<Passage> {
        let path = Path::new(route.legs.iter().map(|leg| leg.stretch).collect());
        let has_logged =
            route.legs.iter().flat_map(|leg| &leg.accesses).any(|access| access.target.is_none());
        let leg = |leg: journal::Leg| {
            let flow = self.position(leg.stretch)?;
            let accesses = leg
                .accesses
                .into_iter()
                .map(|noted| Access::new(self.all[flow].function(), noted, leg.stretch.mode));
            Ok(Leg { flow, exec: leg.exec, accesses: in_batches(accesses.collect::<Verdict<_>>()?) })
        };
        let legs = route.legs.into_iter().map(leg).collect::<Verdict<_>>()?;
        Ok(Passage { legs, path, words: route.words, has_logged })
    }
}

impl Access {
    fn new(block: &Function, NotedAccess { site, target }: NotedAccess, mode: u32) -> Verdict<Self> {
        let index = block.accesses.iter().position(|access| access.site == site).ok_or(Doubt)?;
        let access = &block.accesses[index];
        let (bytes, parts) = match &target {
            Some(target) if target.word_stride != 4 => (access.bytes.min(4), access.words() as u32),
            _ => (access.bytes, 1),
        };
        let outline = match target.as_ref().map(|target| &target.offsets) {
            Some(Offsets::Fixed(offsets, lanes)) => Some(Outline::new(&offsets[..], *lanes, bytes)),
            _ => None,
        };
        let (site, direction) = ((site.address, site.ordinal), access.direction);
        let unasked = Cell::new(Some(mode));
        Ok(Self {
            index,
            site,
            direction,
            unasked,
            bytes,
            parts,
            target,
            outline,
            harmless: 0..0,
            batch: None,
        })
    }

    /// What the members of a batch have in common.
    fn batch_key(&self) -> Option<(usize, usize, u64)> {
        let (target, outline) = self.target.as_ref().zip(self.outline.as_ref())?;
        (target.reach == Reach::Lds && self.direction == Direction::Read).then_some((
            target.base.0,
            target.lanes,
            outline.lanes,
        ))
    }

    fn with_others(self, others: Vec<Self>) -> Self {
        let parts = || {
            others
                .iter()
                .chain([&self])
                .filter_map(|own| Some((own.target.as_ref()?.base.1, own.outline.as_ref()?)))
        };
        let Some(lowest) = parts().map(|(constant, _)| constant).min().filter(|_| !others.is_empty()) else {
            return self;
        };
        let runs = merged(parts().flat_map(|(constant, outline)| {
            let shift = u64::from(constant.abs_diff(lowest));
            outline.runs.iter().map(move |run| run.start + shift..run.end + shift)
        }));
        Self { batch: Some(Box::new(Batch { others, runs, lowest })), ..self }
    }
}

/// Groups the LDS reads into batches. A read moves up to the first of its batch, but never past an access
/// that may change LDS.
fn in_batches(accesses: Vec<Access>) -> Box<[Access]> {
    let (mut batches, mut open) = (Vec::<(Access, Vec<Access>)>::new(), FxHashMap::default());
    for access in accesses {
        if access.direction != Direction::Read
            && access.target.as_ref().is_none_or(|target| target.reach == Reach::Lds)
        {
            open.clear();
        }
        let position =
            access.batch_key().map_or(batches.len(), |key| *open.entry(key).or_insert(batches.len()));
        match batches.get_mut(position) {
            Some((_, others)) => others.push(access),
            None => batches.push((access, Vec::new())),
        }
    }
    batches.into_iter().map(|(first, others)| first.with_others(others)).collect()
}
