//! Graphs, and their executable forms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use isakit_emu::tracking::{Timeline, Tracker};

use crate::check;
use crate::handles::{self, Handle, Handles, lock};
use crate::operation::Operation;
use crate::queue::{Mark, Queue};
use crate::status::{Code, Status, valid};
use crate::stream::Stream;

/// The most branches of a graph that the checker tells apart. Further branches are treated as continuations
/// of these.
const MAX_BRANCHES: usize = 64;

pub static EXECUTABLES: Handles<Executable> = Handles::new();

/// Every graph, and the graph of every node.
pub struct Table {
    graphs: BTreeMap<Handle, Graph>,
    owners: BTreeMap<Handle, Handle>,
}

pub fn table() -> MutexGuard<'static, Table> {
    static TABLE: Mutex<Table> = Mutex::new(Table { graphs: BTreeMap::new(), owners: BTreeMap::new() });
    lock(&TABLE)
}

#[derive(Default)]
pub struct Graph {
    /// In the order in which they were added.
    pub nodes: BTreeMap<Handle, Node>,
}

#[derive(Clone)]
pub struct Node {
    pub operation: Operation,
    pub dependencies: Vec<Handle>,
    /// The node that this is a clone of.
    pub original: Option<Handle>,
}

impl Graph {
    /// Fails unless all of `nodes` belong to this graph, and none is repeated.
    pub fn holds(&self, nodes: &[Handle]) -> Status {
        let mut seen = BTreeSet::new();
        valid(nodes.iter().all(|node| self.nodes.contains_key(node) && seen.insert(node)))
    }

    /// Each dependency, with the node that has it.
    pub fn edges(&self) -> impl Iterator<Item = (Handle, Handle)> {
        self.nodes.iter().flat_map(|(&to, node)| node.dependencies.iter().map(move |&from| (from, to)))
    }

    /// Some nodes, and all that they depend on.
    pub fn ancestry(&self, nodes: &[Handle]) -> BTreeSet<Handle> {
        let (mut found, mut pending) = (BTreeSet::new(), nodes.to_vec());
        while let Some(handle) = pending.pop() {
            if found.insert(handle) {
                pending.extend(self.nodes.get(&handle).iter().flat_map(|node| &node.dependencies));
            }
        }
        found
    }

    /// The nodes, each after its dependencies, and otherwise as they were added. A cycle is an error.
    fn sorted(&self) -> Status<Vec<Handle>> {
        let edges = BTreeSet::from_iter(self.edges());
        let mut waiting =
            BTreeMap::from_iter(self.nodes.iter().map(|(&id, node)| (id, node.dependencies.len())));
        let mut ready = BTreeSet::from_iter(waiting.iter().filter(|one| *one.1 == 0).map(|one| *one.0));
        let mut order = Vec::new();
        while let Some(next) = ready.pop_first() {
            order.push(next);
            for &(_, to) in edges.range((next, 0)..=(next, Handle::MAX)) {
                if *waiting.entry(to).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(to);
                }
            }
        }
        valid(order.len() == self.nodes.len()).map(|()| order)
    }
}

impl Table {
    pub fn create(&mut self) -> Handle {
        let handle = handles::fresh();
        self.graphs.insert(handle, Graph::default());
        handle
    }

    pub fn graph(&mut self, graph: Handle) -> Status<&mut Graph> {
        self.graphs.get_mut(&graph).ok_or(Code::InvalidValue)
    }

    /// The graph that holds a node.
    pub fn owner(&mut self, node: Handle) -> Status<&mut Graph> {
        self.graph(*self.owners.get(&node).ok_or(Code::InvalidValue)?)
    }

    pub fn node(&mut self, node: Handle) -> Status<&mut Node> {
        self.owner(node)?.nodes.get_mut(&node).ok_or(Code::InvalidValue)
    }

    pub fn add_node(
        &mut self,
        graph: Handle,
        dependencies: &[Handle],
        operation: Operation,
    ) -> Status<Handle> {
        let (nodes, handle) = (self.graph(graph)?, handles::fresh());
        nodes.holds(dependencies)?;
        nodes.nodes.insert(handle, Node { operation, dependencies: dependencies.to_vec(), original: None });
        self.owners.insert(handle, graph);
        Ok(handle)
    }

    pub fn destroy_node(&mut self, node: Handle) -> Status {
        let nodes = &mut self.owner(node)?.nodes;
        nodes.values_mut().for_each(|other| other.dependencies.retain(|one| *one != node));
        let removed = nodes.remove(&node);
        removed.into_iter().for_each(|removed| self.forget(node, &removed));
        Ok(())
    }

    pub fn destroy(&mut self, graph: Handle) -> Status {
        let graph = self.graphs.remove(&graph).ok_or(Code::InvalidValue)?;
        graph.nodes.iter().for_each(|(&handle, node)| self.forget(handle, node));
        Ok(())
    }

    fn forget(&mut self, handle: Handle, node: &Node) {
        self.owners.remove(&handle);
        if let Operation::Child(child) = node.operation {
            _ = self.destroy(child);
        }
    }

    /// A copy of a graph, and of the graphs in it.
    pub fn duplicate(&mut self, graph: Handle) -> Status<Handle> {
        let nodes = self.graph(graph)?.nodes.clone();
        let clones = BTreeMap::from_iter(nodes.keys().map(|&node| (node, handles::fresh())));
        let copy = self.create();
        for (original, mut node) in nodes {
            if let Operation::Child(child) = &mut node.operation {
                *child = self.duplicate(*child)?;
            }
            node.dependencies.iter_mut().for_each(|one| *one = clones[one]);
            self.graph(copy)?.nodes.insert(clones[&original], Node { original: Some(original), ..node });
            self.owners.insert(clones[&original], copy);
        }
        Ok(copy)
    }

    /// The nodes of a graph in an order that they can run in.
    pub fn steps(&self, graph: Handle) -> Status<Vec<Step>> {
        let graph = self.graphs.get(&graph).ok_or(Code::InvalidValue)?;
        let order = graph.sorted()?;
        let places = BTreeMap::from_iter(order.iter().enumerate().map(|(place, node)| (node, place)));
        let step = |&handle: &Handle| {
            let Node { operation, dependencies, .. } = &graph.nodes[&handle];
            Ok(Step {
                node: handle,
                node_type: operation.node_type(),
                dependencies: dependencies.iter().map(|node| places[node]).collect(),
                operations: self.flatten(operation)?,
                is_enabled: true,
            })
        };
        order.iter().map(step).collect()
    }

    /// An operation, or all those of a child graph.
    pub fn flatten(&self, operation: &Operation) -> Status<Vec<Operation>> {
        match operation {
            Operation::Child(child) => {
                Ok(self.steps(*child)?.into_iter().flat_map(|step| step.operations).collect())
            }
            _ => Ok(vec![operation.clone()]),
        }
    }
}

/// A node as it was when its graph was instantiated.
#[derive(Clone)]
pub struct Step {
    pub node: Handle,
    pub node_type: u32,
    /// The positions of the earlier steps that it depends on.
    pub dependencies: BTreeSet<usize>,
    pub operations: Vec<Operation>,
    pub is_enabled: bool,
}

/// `hipGraphExec_t`.
pub struct Executable {
    pub flags: u64,
    pub steps: Mutex<Arc<Vec<Step>>>,
    /// The end of its last launch, which the next one waits for.
    last_launch: Mutex<Option<Mark>>,
    /// Under the checker, the chains of steps that a GPU may run concurrently.
    branches: Mutex<Vec<Arc<Timeline>>>,
}

impl Executable {
    pub fn new(steps: Vec<Step>, flags: u64) -> Self {
        Self {
            flags,
            steps: Mutex::new(steps.into()),
            last_launch: Mutex::default(),
            branches: Mutex::default(),
        }
    }

    /// Changes a step for later launches.
    pub fn change<T>(&self, node: Handle, change: impl FnOnce(&mut Step) -> Status<T>) -> Status<T> {
        let mut steps = lock(&self.steps);
        change(Arc::make_mut(&mut steps).iter_mut().find(|step| step.node == node).ok_or(Code::InvalidValue)?)
    }

    /// Runs the steps one after another, or adds them to what the stream captures.
    pub fn launch(&self, stream: &Stream) -> Status {
        let steps = lock(&self.steps).clone();
        let mut operations = steps.iter().filter(|step| step.is_enabled).flat_map(|step| &step.operations);
        if stream.is_capturing() {
            return operations.try_for_each(|operation| stream.submit(operation.clone()));
        }
        stream.prepare()?;
        let mut last_launch = lock(&self.last_launch);
        last_launch.iter().for_each(|event| stream.queue.wait(event));
        let outcome = match check::tracker() {
            Some(tracker) => self.enqueue_branches(&steps, &stream.queue, tracker),
            None => operations.try_for_each(|operation| operation.enqueue(&stream.queue)),
        };
        // The steps own the graph's memory, which must outlast the launch.
        stream.queue.call(move || drop(steps));
        *last_launch = Some(stream.queue.record());
        outcome
    }

    /// The steps still run one after another, but the checker is told only the order that the graph states.
    fn enqueue_branches(&self, steps: &[Step], queue: &Queue, tracker: &Arc<Tracker>) -> Status {
        let (start, mut branches) = (queue.record(), lock(&self.branches));
        // The end of each step, and the last step of each branch.
        let (mut ends, mut tails) = (Vec::<Mark>::new(), Vec::new());
        let outcome = steps.iter().enumerate().try_for_each(|(place, step)| {
            let continued = tails.iter().position(|tail| step.dependencies.contains(tail));
            let number = continued.unwrap_or(if tails.len() < MAX_BRANCHES {
                tails.len()
            } else {
                place % MAX_BRANCHES
            });
            tails.resize(tails.len().max(number + 1), place);
            tails[number] = place;
            if number == branches.len() {
                branches.push(tracker.timeline(&format!("branch {} of a graph", number + 1)));
            }
            let branch = queue.branch(branches[number].clone());
            step.dependencies
                .iter()
                .map(|&earlier| &ends[earlier])
                .chain([&start])
                .for_each(|end| branch.wait(end));
            let outcome =
                step.operations.iter().filter(|_| step.is_enabled).try_for_each(|one| one.enqueue(&branch));
            ends.push(branch.record());
            outcome
        });
        tails.iter().for_each(|&tail| queue.wait(&ends[tail]));
        outcome
    }
}
