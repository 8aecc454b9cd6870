//! Which accesses happen before which: by program order, by barriers, and through atomics.
//!
//! A wave's run is cut into segments at each synchronization. Barriers are counted, which orders the
//! waves of a workgroup in constant time. Atomics form a graph, which is only searched when two accesses
//! conflict and nothing simpler orders them.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap as HashMap, FxHashSet as HashSet};

/// A position in [`Order::segments`]; 0 is none.
pub(super) type SegmentId = u32;
/// A position in [`Order::nodes`]; 0 is none. A node's parents are older than it.
pub(super) type NodeId = u32;

/// The part of one wave's run between two synchronizations.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Segment {
    pub group: u64,
    pub wave: u32,
    /// How many barriers the wave had signaled, and how many it had passed.
    pub signals: u32,
    pub passes: u32,
    /// The node that publishes all that the wave had acquired through atomics.
    knows: NodeId,
    /// No node before this one can publish the segment.
    first_node: NodeId,
    /// These are set for the segment of a single access that was still outstanding when its issuing segment
    /// ended: the issuing segment, and the wave's first segment that publishes the access to other
    /// workgroups.
    pub origin: SegmentId,
    pub published_from: SegmentId,
}

impl Segment {
    /// Whether program order or a barrier puts another segment before this one.
    #[inline(always)]
    pub fn follows(&self, earlier: &Self) -> bool {
        earlier.group == self.group && (earlier.wave == self.wave || earlier.signals < self.passes)
    }
}

/// A node of the happens-before graph. It *publishes* its segment, all that is ordered before that segment,
/// and all that its parents publish: a wave that acquires the node is ordered after them.
#[derive(Debug, Clone, Copy, Default)]
struct Node {
    segment: SegmentId,
    parents: [NodeId; 2],
}

/// The progress of a wave's search through the nodes that it has acquired, newest first.
#[derive(Default)]
struct Search {
    frontier: BinaryHeap<NodeId>,
    seen: HashSet<NodeId>,
    /// The last segment of each wave, and the last barrier of each workgroup, that is published.
    waves: HashMap<(u64, u32), SegmentId>,
    groups: HashMap<u64, u32>,
}

/// Where a wave is in the order.
#[derive(Default)]
pub(super) struct Clock {
    pub now: Segment,
    /// The id of `now`. It is 0 until an access needs one.
    segment: SegmentId,
    /// What the wave acquired last, so that a spin loop adds no nodes.
    acquired: (NodeId, SegmentId),
    search: Option<Box<Search>>,
    /// Whether the wave waits at a barrier, and has yet to acquire what the other waves published there.
    pub is_at_barrier: bool,
    /// The last words that it swapped atomically: the locks that it may hold.
    pub swapped: HashSet<(crate::memory::Area, u64)>,
}

impl Clock {
    pub fn new(group: u64, wave: u32) -> Self {
        Self { now: Segment { group, wave, ..Segment::default() }, ..Self::default() }
    }

    pub fn cut(&mut self) {
        self.segment = 0;
    }
}

pub(super) struct Order {
    pub segments: Vec<Segment>,
    nodes: Vec<Node>,
    /// By workgroup: the segments before this one had their stores written back from its caches.
    written_back: HashMap<u64, SegmentId>,
}

impl Order {
    pub fn new() -> Self {
        Self {
            segments: vec![Segment::default()],
            nodes: vec![Node::default()],
            written_back: HashMap::default(),
        }
    }

    /// Whether ids are about to run out.
    pub fn is_full(&self) -> bool {
        self.segments.len().max(self.nodes.len()) > (u32::MAX / 2) as usize
    }

    #[inline(always)]
    pub fn present(&mut self, clock: &mut Clock) -> SegmentId {
        if clock.segment == 0 {
            clock.segment = self.segments.len() as SegmentId;
            self.segments.push(Segment { first_node: self.nodes.len() as NodeId, ..clock.now });
        }
        clock.segment
    }

    /// A segment for one access that outlasts the segment that issued it.
    pub fn split(&mut self, origin: SegmentId) -> SegmentId {
        self.segments.push(Segment { origin, published_from: origin, ..self.segments[origin as usize] });
        (self.segments.len() - 1) as SegmentId
    }

    fn issuer(&self, id: SegmentId) -> SegmentId {
        Some(self.segments[id as usize].origin).filter(|&origin| origin != 0).unwrap_or(id)
    }

    /// Marks a store as complete, because another wave has read its value. Returns the segment that issued
    /// it.
    pub fn seen_complete(&mut self, id: SegmentId) -> SegmentId {
        let segment = &mut self.segments[id as usize];
        segment.published_from = segment.origin;
        self.issuer(id)
    }

    /// A wave writes back the caches that its workgroup uses.
    pub fn write_back(&mut self, clock: &mut Clock) {
        self.written_back.insert(clock.now.group, self.segments.len() as SegmentId);
        clock.cut();
    }

    pub fn is_written_back(&self, id: SegmentId) -> bool {
        self.written_back.get(&self.segments[id as usize].group).is_some_and(|&end| self.issuer(id) < end)
    }

    fn node(&mut self, segment: SegmentId, parents: [NodeId; 2]) -> NodeId {
        match (segment, parents) {
            (0, [0, only] | [only, 0]) => only,
            (0, [first, second]) if first == second => first,
            _ => {
                self.nodes.push(Node { segment, parents });
                (self.nodes.len() - 1) as NodeId
            }
        }
    }

    /// Records an atomic change of a word. `head` publishes the word's earlier changes. Returns the new head.
    pub fn release(&mut self, clock: &mut Clock, head: NodeId) -> NodeId {
        let segment = self.present(clock);
        self.node(segment, [head, clock.now.knows])
    }

    /// Records an atomic read of a word. `head` publishes the word's atomic changes, and `stored` is the
    /// segment of its last plain store.
    pub fn acquire(&mut self, clock: &mut Clock, head: NodeId, stored: SegmentId) {
        if std::mem::replace(&mut clock.acquired, (head, stored)) != (head, stored) {
            let both = self.node(stored, [head, self.segments[stored as usize].knows]);
            clock.now.knows = self.node(0, [clock.now.knows, both]);
        }
    }

    /// Signals a barrier. `gathered` is what other waves have published there. Returns that, joined with what
    /// this wave has acquired.
    pub fn signal(&mut self, clock: &mut Clock, gathered: NodeId) -> NodeId {
        clock.now.signals += 1;
        clock.cut();
        self.node(0, [gathered, clock.now.knows])
    }

    pub fn pass(&mut self, clock: &mut Clock, gathered: NodeId) {
        clock.now.passes += 1;
        clock.now.knows = self.node(0, [clock.now.knows, gathered]);
        clock.cut();
    }

    /// Whether atomics have published a segment to a wave.
    pub fn is_published(&self, id: SegmentId, clock: &mut Clock) -> bool {
        if clock.now.knows == 0 {
            return false;
        }
        let (wanted, search) = (&self.segments[id as usize], clock.search.get_or_insert_default());
        let is_far = wanted.origin != 0 && wanted.group != clock.now.group;
        let id = if is_far { wanted.published_from } else { self.issuer(id) };
        if search.seen.insert(clock.now.knows) {
            search.frontier.push(clock.now.knows);
        }
        loop {
            if search.waves.get(&(wanted.group, wanted.wave)).is_some_and(|&last| last >= id)
                || search.groups.get(&wanted.group).is_some_and(|&passes| passes > wanted.signals)
            {
                return true;
            }
            let Some(&newest) = search.frontier.peek().filter(|&&newest| newest >= wanted.first_node) else {
                return false;
            };
            search.frontier.pop();
            let Node { segment, parents } = self.nodes[newest as usize];
            search
                .frontier
                .extend(parents.into_iter().filter(|&parent| parent != 0 && search.seen.insert(parent)));
            if segment != 0 {
                let Segment { group, wave, passes, .. } = self.segments[segment as usize];
                search
                    .waves
                    .entry((group, wave))
                    .and_modify(|last| *last = segment.max(*last))
                    .or_insert(segment);
                search.groups.entry(group).and_modify(|last| *last = passes.max(*last)).or_insert(passes);
            }
        }
    }
}
