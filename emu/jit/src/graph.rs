//! The graph of host instructions, before scheduling and register allocation.
//!
//! A wave has more lanes than a host's register, so each value of the IR is split into *chunks* of lanes, and each
//! instruction here works on one chunk or is shared by all.

use std::hash::{BuildHasher, Hash};
use std::num::NonZero;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Names an instruction, and the value that it gives. Those that it reads have lower ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(NonZero<u32>);

impl Id {
    pub fn at(index: usize) -> Self {
        Self(NonZero::<u32>::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The kind of register that a value needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    General,
    Vector,
    Mask,
    /// It gives no value.
    None,
}

/// Where a value is when it is in no register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    /// A scalar register of the wave.
    Scalar(u8),
    /// This many bytes into the wave's rows.
    Rows(u32),
    /// This many bytes into the frame.
    Frame(u32),
    /// This many bytes into the code's constants.
    Pool(u32),
    Immediate(u64),
}

impl Location {
    /// Whether it is a register of the wave, which the code may overwrite.
    pub fn is_home(self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Rows(_))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Inst<K> {
    pub kind: K,
    pub class: Class,
    /// The chunk of lanes that it belongs to, unless all share it.
    pub chunk: Option<u8>,
    /// Whether it is cheap, and so is scheduled just before its first use instead of in program order.
    pub is_lazy: bool,
    /// Whether it is loop-invariant, and so runs before the loop.
    pub is_invariant: bool,
    /// Whether no other instruction may move across it.
    pub is_fence: bool,
    arguments: Range<u32>,
    after: Range<u32>,
}

/// `K` is the host's description of an instruction.
pub(crate) struct Graph<K> {
    pub insts: Vec<Inst<K>>,
    lists: Vec<Id>,
    /// The pure instructions, by what they compute.
    shared: HashTable<Id>,
    /// The chunk that is being selected.
    pub chunk: Option<u8>,
    /// Whether the instructions that are being selected only rearrange what was loaded.
    pub is_loading: bool,
    /// The instructions with side effects, in batches. Each batch runs, with all that it depends on, before
    /// the next.
    pub batches: Vec<Vec<Id>>,
}

impl<K> std::ops::Index<Id> for Graph<K> {
    type Output = Inst<K>;

    fn index(&self, id: Id) -> &Inst<K> {
        &self.insts[id.index()]
    }
}

impl<K> std::ops::IndexMut<Id> for Graph<K> {
    fn index_mut(&mut self, id: Id) -> &mut Inst<K> {
        &mut self.insts[id.index()]
    }
}

impl<K> Graph<K> {
    pub fn new() -> Self {
        Self {
            insts: Vec::new(),
            lists: Vec::new(),
            shared: HashTable::new(),
            chunk: None,
            is_loading: false,
            batches: Vec::new(),
        }
    }

    pub fn arguments(&self, id: Id) -> &[Id] {
        &self.lists[self[id].arguments.start as usize..self[id].arguments.end as usize]
    }

    /// The instructions that must come before it if they run at all, though it does not read them.
    pub fn after(&self, id: Id) -> &[Id] {
        &self.lists[self[id].after.start as usize..self[id].after.end as usize]
    }

    fn list(&mut self, ids: &[Id]) -> Range<u32> {
        self.lists.extend(ids);
        (self.lists.len() - ids.len()) as u32..self.lists.len() as u32
    }

    /// Adds an instruction that is never merged with an equal one, nor hoisted out of its loop.
    pub fn add(&mut self, kind: K, class: Class, arguments: &[Id], after: &[Id]) -> Id {
        let (arguments, after) = (self.list(arguments), self.list(after));
        let chunk = self.chunk.filter(|_| class != Class::General);
        self.insts.push(Inst {
            kind,
            class,
            chunk,
            is_lazy: false,
            is_invariant: false,
            is_fence: false,
            arguments,
            after,
        });
        Id::at(self.insts.len() - 1)
    }

    /// Whether an instruction with these arguments can wait for its first use without upsetting the order of chunks.
    pub fn can_wait(&self, arguments: &[Id]) -> bool {
        arguments.iter().all(|&argument| self[argument].is_lazy || self[argument].chunk.is_none())
    }

    pub fn are_invariant(&self, arguments: &[Id]) -> bool {
        arguments.iter().all(|&argument| self[argument].is_invariant)
    }
}

impl<K: Copy + Eq + Hash> Graph<K> {
    /// Adds an instruction whose value depends only on its arguments, or finds an equal one.
    pub fn pure(&mut self, kind: K, class: Class, arguments: &[Id]) -> Id {
        let hash = FxBuildHasher.hash_one((kind, arguments));
        if let Some(&known) =
            self.shared.find(hash, |&known| self[known].kind == kind && self.arguments(known) == arguments)
        {
            return known;
        }
        let id = self.add(kind, class, arguments, &[]);
        let is_shared = arguments.iter().all(|&argument| self[argument].chunk.is_none());
        self[id].chunk = self[id].chunk.filter(|_| !is_shared);
        self[id].is_lazy = is_shared || self.is_loading && self.can_wait(arguments);
        self[id].is_invariant = self.are_invariant(arguments);
        let mut shared = std::mem::take(&mut self.shared);
        shared.insert_unique(hash, id, |&known| {
            FxBuildHasher.hash_one((self[known].kind, self.arguments(known)))
        });
        self.shared = shared;
        id
    }
}
