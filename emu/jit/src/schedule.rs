//! Orders a host's instructions so that few values are live at once.
//!
//! Instructions keep the order of the program within each chunk of lanes, and one chunk runs before the next for as
//! long as none needs another's values. Where the host has registers enough, two chunks take turns, so that one can go
//! on while the other waits for a result.

use crate::graph::{Graph, Id};

/// The instructions that run, in order.
pub(crate) struct Schedule {
    pub order: Vec<Id>,
    /// How many of them run once, before the loop.
    pub before_loop: usize,
}

struct Scheduler<'a, K> {
    graph: &'a Graph<K>,
    together: u8,
    is_live: Vec<bool>,
    /// Whether a batch has taken it, and whether it is in the order.
    is_claimed: Vec<bool>,
    is_placed: Vec<bool>,
    order: Vec<Id>,
}

/// Orders a graph. With `hoists`, loop-invariant instructions come first. `together` is the number of chunks
/// that are interleaved.
pub(crate) fn schedule<K>(graph: &Graph<K>, hoists: bool, together: u8) -> Schedule {
    let count = graph.insts.len();
    let mut is_live = vec![false; count];
    graph.batches.iter().flatten().for_each(|root| is_live[root.index()] = true);
    for id in (0..count).rev().map(Id::at) {
        if is_live[id.index()] {
            graph.arguments(id).iter().for_each(|argument| is_live[argument.index()] = true);
        }
    }
    let invariants = Vec::from_iter(
        (0..count).map(Id::at).filter(|&id| hoists && is_live[id.index()] && graph[id].is_invariant),
    );
    let mut scheduler = Scheduler {
        graph,
        together,
        is_live,
        is_claimed: vec![false; count],
        is_placed: vec![false; count],
        order: Vec::new(),
    };
    scheduler.batch(&invariants);
    let before_loop = scheduler.order.len();
    graph.batches.iter().for_each(|roots| scheduler.batch(roots));
    Schedule { order: scheduler.order, before_loop }
}

impl<K> Scheduler<'_, K> {
    fn earlier(&self, id: Id) -> impl Iterator<Item = Id> {
        self.graph
            .arguments(id)
            .iter()
            .chain(self.graph.after(id))
            .copied()
            .filter(|earlier| self.is_live[earlier.index()])
    }

    fn batch(&mut self, roots: &[Id]) {
        let (graph, mut needed, mut open) = (self.graph, Vec::new(), roots.to_vec());
        while let Some(id) = open.pop() {
            if !std::mem::replace(&mut self.is_claimed[id.index()], true) {
                needed.extend((!graph[id].is_lazy).then_some(id));
                open.extend(self.earlier(id));
            }
        }
        needed.sort_unstable();
        let mut start = 0;
        for (position, &id) in needed.iter().enumerate() {
            let is_in_other_chunk = |earlier: Id| {
                let inst = &graph[earlier];
                earlier >= needed[start]
                    && !inst.is_lazy
                    && !self.is_placed[earlier.index()]
                    && inst.chunk.is_some()
                    && inst.chunk != graph[id].chunk
            };
            let follows_fence = position > 0 && graph[needed[position - 1]].is_fence;
            if graph[id].is_fence || follows_fence || self.earlier(id).any(is_in_other_chunk) {
                self.run(&needed[start..position]);
                start = position;
            }
        }
        self.run(&needed[start..]);
        roots.iter().for_each(|&root| self.place(root));
    }

    /// Places a group of instructions, none of which depends on one in another chunk.
    fn run(&mut self, ids: &[Id]) {
        let mut ids = ids.to_vec();
        ids.sort_by_key(|&id| self.graph[id].chunk.map(|chunk| chunk / self.together));
        ids.into_iter().for_each(|id| self.place(id));
    }

    fn place(&mut self, id: Id) {
        if self.is_live[id.index()] && !std::mem::replace(&mut self.is_placed[id.index()], true) {
            let graph = self.graph;
            graph.after(id).iter().chain(graph.arguments(id)).for_each(|&earlier| self.place(earlier));
            self.order.push(id);
        }
    }
}
