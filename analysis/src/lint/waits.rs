//! Missing waits: memory operations that may be outstanding when something depends on them.

use isakit_isa::amd::{self, Counter, Property, Raise, Space};

use super::{Finding, Kind, Step};
use crate::registers::Span;
use crate::rules::rows::Access;
use crate::rules::{Sorted, with_number};
use crate::{Placed, Rules, generated};

/// What an outstanding operation has yet to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    /// Write these bytes of each register. `queues` has a bit for each queue whose members it writes in order
    /// with.
    Result {
        bytes: u8,
        queues: u8,
        /// Whether it may also undo a write to the other bytes.
        rewrites_rest: bool,
    },
    /// Read registers.
    Sources,
    LdsRead,
    LdsWrite,
    LoadToLds,
    /// A store that is not known to go to scratch or to LDS.
    Store,
    /// A load or an atomic that may take a lock.
    Acquire,
    WriteBack,
    /// Anything that only a return waits for.
    Other,
}

/// A wait until a counter is at most `count`.
#[derive(Debug, Clone, Copy)]
struct Count {
    counter: Counter,
    count: u32,
}

/// An operation's place on a counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    counter: Counter,
    in_order: bool,
    /// The fewest operations that were issued after it and complete after it.
    younger: u8,
}

impl Place {
    fn of(raise: &Raise) -> Self {
        Self { counter: raise.counter, in_order: raise.in_order, younger: 0 }
    }

    fn is_done_by(&self, wait: &Count) -> bool {
        wait.counter == self.counter && wait.count <= self.younger.into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Outstanding {
    /// The instruction's address, or `None` if the function's caller issued it.
    producer: Option<u64>,
    task: Task,
    span: Span,
    place: Place,
    /// Its place on a second counter that also proves it done: an operation that is complete has read its
    /// sources.
    other_place: Option<Place>,
    /// If this records an operation that was outstanding at a barrier, the address of that barrier.
    barrier: Option<u64>,
    /// For a load to LDS: it has been reported, or at its barrier LDS held other data.
    is_excused: bool,
    /// Whether it signals a barrier. Waiting at the barrier then completes it.
    is_signal: bool,
}

impl Outstanding {
    fn new(producer: Option<u64>, task: Task, span: Span, place: Place) -> Self {
        Self {
            producer,
            task,
            span,
            place,
            other_place: None,
            barrier: None,
            is_excused: false,
            is_signal: false,
        }
    }

    /// Operations with the same identity differ only in their age, so just the youngest is kept. Loads to LDS
    /// are kept apart, since it matters whether an older one has been waited for.
    fn identity(&self) -> impl PartialEq + use<> {
        let counter = |place: Place| (place.counter, place.in_order);
        let age = (self.task == Task::LoadToLds).then_some((self.place.younger, self.is_excused));
        (self.span, self.task, counter(self.place), self.other_place.map(counter), self.barrier, age)
    }

    fn places(&mut self) -> impl Iterator<Item = &mut Place> {
        let is_live = self.barrier.is_none();
        [&mut self.place].into_iter().chain(&mut self.other_place).filter(move |_| is_live)
    }
}

/// What an instruction does with counters and memory.
#[derive(Debug, Clone, Default)]
pub(super) struct Counted {
    waits: Vec<Count>,
    raises: Vec<Raise>,
    starts: Vec<Outstanding>,
    pub queues: u8,
    /// What it does in memory, which is `Other` for a plain load.
    task: Option<Task>,
    /// What a flat access leaves outstanding if its address is in LDS.
    in_lds: Option<Outstanding>,
    loads_global: bool,
    signals_barrier: bool,
    awaits_barrier: bool,
    invalidates: bool,
    /// Whether it may publish data: an atomic, or a coherent store.
    releases: bool,
}

impl Counted {
    pub fn new(rules: &Rules, placed: &Placed, sorted: &Sorted) -> Self {
        let (instruction, has) = (&placed.instruction, |property| placed.instruction.has(property));
        let mut counted = Self {
            waits: instruction
                .waits()
                .map(|wait| Count { counter: wait.counter, count: wait.count })
                .collect(),
            raises: instruction.raises().filter(|raise| rules.counter(raise.counter).is_some()).collect(),
            signals_barrier: has(Property::SignalsBarrier),
            awaits_barrier: has(Property::AwaitsBarrier),
            invalidates: has(Property::InvalidatesCaches),
            ..Self::default()
        };
        if sorted.groups & generated::DRAINS_COUNTER != 0 {
            let drained = rules.counters().filter(|counter| counter.row.drains_between_kinds);
            counted.waits.extend(drained.map(|counter| Count { counter: counter.row.counter, count: 0 }));
        }
        if counted.raises.is_empty() {
            return counted;
        }
        let queues = generated::QUEUES.iter().enumerate();
        counted.queues = queues.map(|(bit, queue)| u8::from(queue.passes(sorted.groups)) << bit).sum();
        let main = instruction.memory().next().map(|access| (access.space, access.access));
        let is_global = matches!(main, Some((Space::Global | Space::Flat | Space::Buffer | Space::Image, _)));
        let task = match main {
            Some((Space::Lds, amd::Access::Load)) => Task::LdsRead,
            Some((Space::Lds, _)) => Task::LdsWrite,
            Some((_, amd::Access::Load)) if instruction.memory().any(|it| it.space == Space::Lds) => {
                Task::LoadToLds
            }
            Some((Space::Global | Space::Buffer | Space::Image, amd::Access::Store)) => Task::Store,
            Some((_, amd::Access::Load | amd::Access::Atomic)) if is_global && has(Property::Coherent) => {
                Task::Acquire
            }
            _ if has(Property::WritesBackCaches) && !counted.invalidates => Task::WriteBack,
            _ => Task::Other,
        };
        counted.task = Some(task);
        counted.loads_global = is_global && matches!(main, Some((_, amd::Access::Load)));
        let is_atomic = matches!(main, Some((_, amd::Access::Atomic)));
        counted.releases = is_global && (is_atomic || !counted.loads_global && has(Property::Coherent));
        // Of a flat access's two counters, that of vector memory comes first.
        let completions = counted.raises.iter().filter(|raise| !raise.guards_sources);
        let in_lds = completions.clone().max_by_key(|raise| raise.counter as usize);
        let completion = completions.min_by_key(|raise| raise.counter as usize).map(Place::of);
        if let (Some((Space::Flat, access)), Some(raise)) = (main, in_lds) {
            let task = if access == amd::Access::Load { Task::LdsRead } else { Task::LdsWrite };
            counted.in_lds =
                Some(Outstanding::new(Some(placed.address), task, Span::default(), Place::of(raise)));
        }
        for raise in &counted.raises {
            let is_signal = counted.signals_barrier;
            let start = |task, span| Outstanding {
                is_signal,
                ..Outstanding::new(Some(placed.address), task, span, Place::of(raise))
            };
            if raise.guards_sources {
                let guards = rules.counter(raise.counter).map_or(0, |counter| counter.row.guards);
                let sources = sorted.uses.iter().filter(|used| used.sets & guards != 0);
                counted.starts.extend(
                    sources.map(|used| Outstanding {
                        other_place: completion,
                        ..start(Task::Sources, used.span)
                    }),
                );
                continue;
            }
            let results = sorted.uses.iter().filter(|used| used.access == Access::Write);
            let queues = counted.queues;
            let rewrites_rest = sorted.groups & generated::REWRITES_REGISTER != 0;
            let result = |bytes| Task::Result { bytes, queues, rewrites_rest };
            counted.starts.extend(results.map(|used| start(result(used.bytes), used.span)));
            // Nothing depends on the end of an invalidation, which is in order with the loads after it.
            counted
                .starts
                .extend((task != Task::Other || !counted.invalidates).then(|| start(task, Span::default())));
        }
        counted
    }
}

/// A dependence of an instruction on an outstanding operation.
struct Conflict {
    operation: Outstanding,
    rule: &'static str,
    message: String,
    is_certain: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct State {
    outstanding: Vec<Outstanding>,
    pub spans_units: bool,
    /// Whether some path has written LDS, or waited for a load to it. Code that then leaves such a load outstanding
    /// is likely to be filling one buffer while it reads another.
    has_other_buffer: bool,
    /// Whether some path has used LDS. If none has, a barrier can only be meant for global memory.
    has_used_lds: bool,
    /// Whether some path has made a flat address in LDS. From then on, a flat access counts as one to LDS at a barrier.
    has_flat_lds: bool,
}

impl State {
    pub fn new(spans_units: bool) -> Self {
        Self {
            outstanding: Vec::new(),
            spans_units,
            has_other_buffer: false,
            has_used_lds: false,
            has_flat_lds: false,
        }
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.outstanding.iter().map(|operation| operation.span)
    }

    /// Adds an outstanding operation. Returns whether it is new, or younger than a known one with its
    /// identity.
    fn add(&mut self, mut operation: Outstanding, wins_ties: bool) -> bool {
        let identity = operation.identity();
        let Some(known) = self.outstanding.iter_mut().find(|known| known.identity() == identity) else {
            self.outstanding.push(operation);
            return true;
        };
        let mut is_younger = false;
        for (ours, theirs) in known.places().zip(operation.places()) {
            is_younger |= theirs.younger < ours.younger;
            ours.younger = ours.younger.min(theirs.younger);
        }
        if is_younger || wins_ties {
            known.producer = operation.producer;
        }
        is_younger
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let flags = |state: &Self| (state.has_other_buffer, state.has_used_lds, state.has_flat_lds);
        let before = flags(self);
        self.has_flat_lds |= other.has_flat_lds;
        self.has_other_buffer |= other.has_other_buffer;
        self.has_used_lds |= other.has_used_lds;
        let mut has_grown = before != flags(self);
        other.outstanding.iter().for_each(|&operation| has_grown |= self.add(operation, false));
        has_grown
    }

    fn complete(&mut self, mut is_done: impl FnMut(&mut Place) -> bool) {
        self.outstanding.retain_mut(|operation| {
            let is_done = operation.places().fold(false, |done, place| is_done(place) | done);
            self.has_other_buffer |= is_done && operation.task == Task::LoadToLds;
            !is_done
        });
    }

    pub fn advance(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        let counted = &step.counted;
        for wait in &counted.waits {
            // An operation that is complete has read its sources, and so have those before it.
            let implies = |it: &&Outstanding| {
                it.place.in_order && it.other_place.is_some_and(|place| place.is_done_by(wait))
            };
            let implied =
                self.outstanding.iter().filter(implies).map(|it| it.place).min_by_key(|place| place.younger);
            let is_older =
                |place: &Place, than: Place| place.counter == than.counter && place.younger >= than.younger;
            self.complete(|place| {
                place.is_done_by(wait) || implied.is_some_and(|than| is_older(place, than))
            });
        }
        let limit = |counter| rules.counter(counter).map_or(u8::MAX, |counter| counter.limit);
        for raise in &counted.raises {
            if rules.counter(raise.counter).is_some_and(|counter| counter.row.drains_between_kinds) {
                // An access that overwrites a source of an earlier one is held back until that has read them all.
                let is_overwritten = |it: &&Outstanding| {
                    it.place.counter == raise.counter
                        && step.sorted.spans(Access::Write).any(|span| span.overlaps(it.span))
                };
                let ages = self.outstanding.iter().filter(is_overwritten).map(|it| it.place.younger);
                let done = ages.min().filter(|_| raise.in_order);
                self.complete(|place| {
                    let is_done =
                        place.in_order != raise.in_order || done.is_some_and(|age| place.younger >= age);
                    place.counter == raise.counter && is_done
                });
            }
        }
        if counted.awaits_barrier {
            self.outstanding.retain(|operation| !operation.is_signal);
        }
        self.check(rules, step, findings);
        if counted.signals_barrier {
            self.outstanding.retain(|operation| operation.barrier.is_none());
            let matters = |it: &&Outstanding| match it.task {
                Task::LdsRead | Task::LdsWrite | Task::LoadToLds => true,
                task => task == Task::Store && self.spans_units,
            };
            let crossing = self.outstanding.iter().filter(matters).map(|&it| Outstanding {
                barrier: Some(step.address),
                is_excused: self.has_other_buffer,
                ..it
            });
            self.outstanding.extend(Vec::from_iter(crossing));
        }
        for raise in counted.raises.iter().filter(|raise| raise.in_order) {
            // A full counter holds back the next operation until the oldest is complete.
            self.complete(|place| {
                place.younger =
                    place.younger.saturating_add((place.in_order && place.counter == raise.counter).into());
                place.younger >= limit(place.counter)
            });
        }
        let in_lds = counted.in_lds.filter(|_| self.has_flat_lds);
        counted.starts.iter().chain(&in_lds).for_each(|&operation| _ = self.add(operation, true));
        self.has_flat_lds |= step.sorted.groups & generated::POINTS_TO_LDS != 0;
        self.has_used_lds |= in_lds.is_some();
        self.has_other_buffer |= counted.task == Some(Task::LdsWrite);
        self.has_used_lds |= matches!(counted.task, Some(Task::LdsRead | Task::LdsWrite | Task::LoadToLds));
    }

    fn check(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        let (mut conflicts, mut position) = (Vec::new(), 0);
        while let Some(operation) = self.outstanding.get(position) {
            match self.conflict(rules, operation, step) {
                // A load to LDS stays outstanding, since the wait for it says how the code uses its buffers.
                Some(conflict) if operation.task == Task::LoadToLds && operation.barrier.is_none() => {
                    conflicts.push(conflict);
                    self.outstanding[position].is_excused = true;
                    position += 1;
                }
                Some(conflict) => {
                    conflicts.push(conflict);
                    self.outstanding.remove(position);
                }
                None => position += 1,
            }
        }
        // One wait settles all of the caller's loads on a counter.
        for Conflict { operation, .. } in conflicts.iter().filter(|it| it.operation.producer.is_none()) {
            self.outstanding
                .retain(|it| it.producer.is_some() || it.place.counter != operation.place.counter);
        }
        // What was outstanding at a barrier needs its wait there.
        conflicts.sort_by_key(|conflict| (conflict.operation.barrier, !conflict.is_certain));
        let together = |a: &Conflict, b: &Conflict| {
            (a.operation.barrier, a.is_certain) == (b.operation.barrier, b.is_certain)
        };
        for group in conflicts.chunk_by(together) {
            findings.extend(finding(rules, group, group[0].operation.barrier.unwrap_or(step.address)));
        }
    }

    #[inline]
    fn conflict(&self, rules: &Rules, operation: &Outstanding, step: &Step) -> Option<Conflict> {
        use Task::{LdsRead, LdsWrite, LoadToLds};
        let counted = &step.counted;
        let found = |rule, message: &str, is_certain| {
            Some(Conflict { operation: *operation, rule, message: message.to_owned(), is_certain })
        };
        let mut uses = step.sorted.uses.iter().filter(|used| used.span.overlaps(operation.span));
        let name = |span: Span| span.common(operation.span).name(rules.architecture());
        let is_single_buffered = !self.has_other_buffer;
        let in_lds = counted.in_lds.filter(|_| self.has_flat_lds && operation.barrier.is_some());
        match (operation.task, operation.barrier.is_some(), in_lds.map(|it| it.task).or(counted.task)) {
            (Task::Result { bytes, queues, rewrites_rest }, ..) => {
                let used = uses.find(|used| match used.access {
                    Access::Write => {
                        (rewrites_rest || used.bytes & bytes != 0) && queues & counted.queues == 0
                    }
                    access => used.bytes & bytes != 0 && access != Access::Keep,
                })?;
                let (name, verb) =
                    (name(used.span), if used.access == Access::Write { "overwritten" } else { "read" });
                // Clang 22 waits between loads to the two halves of a register, but Triton's newer LLVM does not.
                let fills_other_half = used.bytes & bytes == 0
                    && matches!(counted.raises[..], [only] if only.counter == operation.place.counter);
                match operation.producer {
                    Some(_) => found(
                        "pending-load",
                        &format!("{name} is {verb} while a load to it may be outstanding"),
                        !fills_other_half,
                    ),
                    None => found(
                        "function-entry",
                        &format!("{name} is {verb} while the caller's loads may be outstanding"),
                        true,
                    ),
                }
            }
            (Task::Sources, ..) => {
                let Place { counter, in_order, .. } = operation.place;
                let follows =
                    in_order && counted.raises.iter().any(|raise| raise.counter == counter && raise.in_order);
                let name = name(uses.find(|used| used.access == Access::Write && !follows)?.span);
                found(
                    "pending-source",
                    &format!("{name} is overwritten while an earlier instruction may still read it"),
                    true,
                )
            }
            // Triton stores a default in the lanes that it has masked out of the load, so a write proves nothing.
            (LoadToLds, false, Some(task @ (LdsRead | LdsWrite))) if !operation.is_excused => found(
                "pending-lds-load",
                "LDS is used while a load to it may be outstanding",
                is_single_buffered && matches!(task, LdsRead),
            ),
            (LoadToLds, true, Some(LdsRead | LdsWrite)) => {
                let message = "a load to LDS may be outstanding at a barrier, after which LDS is used";
                found("barrier", message, !operation.is_excused)
            }
            (LdsWrite, true, Some(LdsRead | LdsWrite | LoadToLds)) => found(
                "barrier",
                "a write to LDS may be outstanding at a barrier, after which LDS is used",
                true,
            ),
            (LdsRead, true, Some(LdsWrite | LoadToLds)) => found(
                "barrier",
                "a read of LDS may be outstanding at a barrier, after which LDS is written",
                true,
            ),
            (Task::Store, true, _) if counted.loads_global => found(
                "barrier",
                "a store may be outstanding at a barrier, after which memory is read",
                !self.has_used_lds,
            ),
            (Task::Acquire, ..) if counted.invalidates => found(
                "acquire",
                "caches are invalidated while the atomic read before may be outstanding",
                true,
            ),
            (Task::WriteBack, ..) if counted.releases => {
                found("release", "data is published while the write-back of caches may be outstanding", true)
            }
            _ => None,
        }
    }

    /// By LLVM's convention, a function starts by waiting for what its caller has outstanding.
    pub fn enter_function(&mut self, rules: &Rules) {
        for counter in rules.counters() {
            let place = Place { counter: counter.row.counter, in_order: false, younger: 0 };
            let task = Task::Result { bytes: u8::MAX, queues: 0, rewrites_rest: false };
            let load = |&span| Outstanding::new(None, task, span, place);
            self.outstanding.extend(counter.from_caller.iter().map(load));
        }
    }

    fn is_settled_by_calls(rules: &Rules, operation: &Outstanding) -> bool {
        rules.counter(operation.place.counter).is_some_and(|counter| !counter.from_caller.is_empty())
    }

    pub fn leave_function(&mut self, rules: &Rules, address: u64, findings: &mut Vec<Finding>) {
        let left =
            self.outstanding.iter().filter(|it| it.barrier.is_none() && Self::is_settled_by_calls(rules, it));
        let message = "the function returns while a memory operation may be outstanding";
        let conflict = |&operation: &Outstanding| Conflict {
            operation,
            rule: "return",
            message: message.to_owned(),
            // A store disturbs no register of the caller, and Triton's LLVM does not always wait for one.
            is_certain: operation.task != Task::Store,
        };
        let mut conflicts = Vec::from_iter(left.map(conflict));
        if conflicts.iter().any(|conflict| conflict.is_certain) {
            conflicts.iter_mut().for_each(|conflict| conflict.is_certain = true);
        }
        findings.extend(finding(rules, &conflicts, address));
    }

    pub fn return_from_call(&mut self, rules: &Rules) {
        // The callee may have a barrier of its own, and may wait for anything.
        self.outstanding.retain(|it| {
            it.task == Task::LoadToLds && it.barrier.is_none() && !Self::is_settled_by_calls(rules, it)
        });
    }
}

/// One finding for the conflicts at an instruction, with the waits that settle them all.
fn finding(rules: &Rules, conflicts: &[Conflict], consumer: u64) -> Option<Finding> {
    let first =
        conflicts.iter().min_by_key(|it| (it.operation.producer.is_none(), it.operation.place.younger))?;
    let wait = |counter: &crate::rules::CounterRule| {
        let places = conflicts.iter().map(|conflict| conflict.operation.place);
        let count =
            places.filter(|place| place.counter == counter.row.counter).map(|place| place.younger).min()?;
        Some(with_number(counter.row.wait, count))
    };
    Some(Finding {
        kind: Kind::MissingWait,
        rule: first.rule,
        message: first.message.clone(),
        producer: first.operation.producer,
        consumer,
        fix: rules.counters().filter_map(wait).collect(),
        is_certain: first.is_certain,
    })
}
