//! The accesses to an allocation that a later operation may still race with.
//!
//! The operations on one track (one stream's entry in the vector clocks) are in order. So for each word, it
//! is enough to keep the last access of each usage on each track.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::undefined::pieces;
use super::{Call, Clock};
use crate::launch::Sites;

const PAGE: u64 = 4096;
const WORD: usize = 4;

/// What an access does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Usage {
    /// A plain load, or the source of a copy.
    Read,
    /// A plain store, a fill, or the destination of a copy.
    Write,
    /// An atomic load, which races with nothing.
    Poll,
    /// An atomic read-modify-write, or an atomic store.
    Atomic,
    /// An atomic exchange, such as one that takes a lock which a plain store releases.
    Swap,
    /// An allocation in stream order.
    Allocation,
    /// A free.
    Free,
}

impl Usage {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Read | Self::Poll => "read",
            Self::Write => "write",
            Self::Atomic | Self::Swap => "atomic",
            Self::Allocation => "allocation",
            Self::Free => "free",
        }
    }

    pub(super) fn conflicts(self, other: Self, are_kernels: bool) -> bool {
        match (self, other) {
            (Self::Allocation | Self::Free, _) | (_, Self::Allocation | Self::Free) => true,
            (Self::Poll, _) | (_, Self::Poll) | (Self::Read, Self::Read) => false,
            (Self::Atomic | Self::Swap, Self::Atomic | Self::Swap) => false,
            (Self::Swap, Self::Write) | (Self::Write, Self::Swap) => !are_kernels,
            _ => true,
        }
    }
}

/// An operation that has started.
pub(crate) struct Actor {
    pub(super) track: usize,
    pub(super) time: u64,
    /// The clock of its timeline. `stream` is that timeline's name, and is `None` for a call that was
    /// refused.
    pub(super) clock: Arc<Mutex<Clock>>,
    pub(super) stream: Option<Arc<str>>,
    pub(super) call: Option<Call>,
    /// The code, if it is a kernel.
    pub(super) sites: Option<Sites>,
}

/// One execution of an instruction.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Execution {
    pub group: u64,
    pub wave: u32,
    pub lane: Option<u32>,
    pub address: u64,
}

/// Who made an access. The execution is meaningful only if the actor is a kernel.
#[derive(Clone)]
pub(crate) struct Who {
    pub actor: Arc<Actor>,
    pub at: Execution,
}

impl Who {
    /// A call that never became an operation.
    pub(super) fn host(call: Call) -> Self {
        let actor =
            Actor { track: 0, time: 0, clock: Arc::default(), stream: None, call: Some(call), sites: None };
        Self { actor: Arc::new(actor), at: Execution::default() }
    }

    pub(super) fn is_kernel(&self) -> bool {
        self.actor.sites.is_some()
    }
}

/// The last access to a word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cell {
    /// Its position in [`Log::accesses`].
    access: u16,
    /// A mask of the bytes that it accessed.
    bytes: u8,
    wave: u8,
    group: u32,
}

enum Page {
    Alike(Cell),
    Words(Words),
}

/// The cells of a page's words. An access reaches many words, so they share its cell.
struct Words {
    cells: Vec<Cell>,
    /// For each word, a position in `cells`.
    positions: Box<[u16]>,
}

impl Words {
    fn get(&self, word: usize) -> Cell {
        self.cells[usize::from(self.positions[word])]
    }

    fn set(&mut self, words: Range<usize>, cell: Cell) {
        if self.cells.last() != Some(&cell) {
            if self.cells.len() == 2 * self.positions.len() {
                self.drop_unused();
            }
            self.cells.push(cell);
        }
        self.positions[words].fill(self.cells.len() as u16 - 1);
    }

    fn drop_unused(&mut self) {
        let all = std::mem::take(&mut self.cells);
        for words in self.positions.chunk_by_mut(|a, b| a == b) {
            self.cells.push(all[usize::from(words[0])]);
            words.fill(self.cells.len() as u16 - 1);
        }
    }
}

/// The accesses of one usage on one track.
struct Log {
    track: usize,
    usage: Usage,
    /// The time of its last operation.
    time: u64,
    /// One entry for each operation and each instruction address in it.
    accesses: Vec<(Arc<Actor>, u64)>,
    /// The last operation's positions in `accesses`, by instruction address. The next field is the first of
    /// those positions.
    latest: FxHashMap<u64, u16>,
    first_latest: u16,
    pages: FxHashMap<u64, Page>,
    /// The cell for every word of the pages that have no entry of their own.
    elsewhere: Cell,
}

/// An earlier access that is not ordered before the current one.
pub(super) struct Rival {
    pub who: Who,
    pub usage: Usage,
    /// The first byte that both access.
    pub offset: u64,
}

#[derive(Default)]
pub(super) struct History(Vec<Log>);

/// The words that a range of offsets in a page touches, each with a mask of the bytes touched.
fn words(part: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    (part.start / WORD..part.end.div_ceil(WORD)).map(move |word| {
        let (start, end) = (part.start.saturating_sub(word * WORD), (part.end - word * WORD).min(WORD));
        (word, (1 << end) - (1 << start))
    })
}

impl History {
    /// Drops the logs whose accesses all happen before `floor`.
    pub fn forget(&mut self, floor: &Clock) {
        self.0.retain(|log| log.time > floor.at(log.track));
    }

    /// Finds the earlier accesses to `ranges` that do not happen before `clock`, the first from each log.
    /// `matters` filters them by their usage and by whether a kernel made them.
    pub fn rivals(
        &self,
        clock: &Clock,
        ranges: &[Range<u64>],
        matters: impl Fn(Usage, bool) -> bool,
    ) -> Vec<Rival> {
        let unordered = self.0.iter().filter(|log| log.time > clock.at(log.track));
        let unordered = unordered.filter(|log| matters(log.usage, true) || matters(log.usage, false));
        let first = |log: &Log| {
            let is_rival =
                |actor: &Actor| actor.time > clock.at(log.track) && matters(log.usage, actor.sites.is_some());
            ranges.iter().find_map(|range| log.find(range.clone(), &is_rival))
        };
        unordered.filter_map(first).collect()
    }

    /// Remembers an access to an allocation of `size` bytes, and says whether it is the operation's first of
    /// this usage.
    pub fn record(&mut self, who: &Who, usage: Usage, ranges: &[Range<u64>], size: u64) -> bool {
        let Actor { track, time, .. } = *who.actor;
        let known = self.0.iter().position(|log| (log.track, log.usage) == (track, usage));
        let position = known.unwrap_or(self.0.len());
        self.0.extend(known.is_none().then(|| Log::new(track, usage)));
        let log = &mut self.0[position];
        // Start over, or a stream that the host never waits for would use ever more memory. Forgetting can
        // hide a race, but cannot cause a false report.
        if log.accesses.len() == usize::from(u16::MAX) {
            *log = Log::new(track, usage);
        }
        let is_first = std::mem::replace(&mut log.time, time) != time;
        if is_first {
            log.latest.clear();
            log.first_latest = log.accesses.len() as u16;
        }
        let access = *log.latest.entry(who.at.address).or_insert_with(|| {
            log.accesses.push((who.actor.clone(), who.at.address));
            log.accesses.len() as u16 - 1
        });
        let cell = Cell { access, bytes: 0xf, wave: who.at.wave as u8, group: who.at.group as u32 };
        ranges.iter().for_each(|range| log.mark(range.clone(), cell, size));
        is_first
    }
}

impl Log {
    fn new(track: usize, usage: Usage) -> Self {
        let (accesses, latest, pages, elsewhere) = Default::default();
        Self { track, usage, time: 0, accesses, latest, first_latest: 0, pages, elsewhere }
    }

    fn find(&self, range: Range<u64>, is_rival: &impl Fn(&Actor) -> bool) -> Option<Rival> {
        let rival = |cell: Cell, offset: u64| {
            let (actor, address) = self.accesses.get(usize::from(cell.access)).filter(|_| cell.bytes != 0)?;
            let at =
                Execution { group: cell.group.into(), wave: cell.wave.into(), lane: None, address: *address };
            is_rival(actor).then(|| Rival {
                who: Who { actor: actor.clone(), at },
                usage: self.usage,
                offset,
            })
        };
        pieces(range, PAGE).find_map(|(number, part)| match self.pages.get(&number) {
            None => rival(self.elsewhere, number * PAGE + part.start as u64),
            Some(&Page::Alike(cell)) => rival(cell, number * PAGE + part.start as u64),
            Some(Page::Words(cells)) => words(part).find_map(|(word, bytes)| {
                let bytes = bytes & cells.get(word).bytes;
                let offset = number * PAGE + (word * WORD) as u64 + u64::from(bytes.trailing_zeros());
                rival(Cell { bytes, ..cells.get(word) }, offset)
            }),
        })
    }

    fn mark(&mut self, range: Range<u64>, new: Cell, size: u64) {
        if range == (0..size) {
            self.elsewhere = new;
            return self.pages.clear();
        }
        for (number, part) in pieces(range, PAGE) {
            let length = (size - number * PAGE).min(PAGE) as usize;
            let page = self.pages.entry(number).or_insert(Page::Alike(self.elsewhere));
            if part.len() == length {
                *page = Page::Alike(new);
                continue;
            }
            if let Page::Alike(cell) = *page {
                *page = Page::Words(Words {
                    cells: vec![cell],
                    positions: vec![0; length.div_ceil(WORD)].into(),
                });
            }
            let Page::Words(cells) = page else { continue };
            let whole =
                part.start.next_multiple_of(WORD).min(part.end)..(part.end / WORD * WORD).max(part.start);
            if !whole.is_empty() {
                cells.set(whole.start / WORD..whole.end / WORD, new);
            }
            let ends = [part.start..whole.start, whole.end..part.end];
            for (word, bytes) in ends.into_iter().filter(|end| !end.is_empty()).flat_map(words) {
                let old = cells.get(word);
                let kept = if old.access >= self.first_latest { old.bytes } else { 0 };
                cells.set(word..word + 1, Cell { bytes: bytes | kept, ..new });
            }
        }
    }
}
