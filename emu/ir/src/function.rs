//! A function of the IR, and the lists that its operations refer to.

use isakit_emu_machine::fault::Cause;

use crate::{Access, Helper, Kind, LaneValues, Op, Register, Site};

/// Names a node of a [`Function`], and the value that it gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    /// Its position among the function's nodes, for indexing side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One operation with its arguments, and what is known of its value.
#[derive(Debug, Clone, Copy)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// What it gives.
    pub kind: Kind,
    /// Whether all lanes have the same value.
    pub is_uniform: bool,
    /// Whether it is known not to be a denormal float.
    pub is_normal: bool,
    /// The bits of a word that may be set.
    pub possible: u32,
    pub(crate) count: u8,
    pub(crate) arguments: [Value; 3],
}

impl Node {
    pub(crate) fn new(op: Op, kind: Kind, is_uniform: bool, given: &[Value]) -> Self {
        let mut arguments = [Value(0); 3];
        arguments[..given.len()].copy_from_slice(given);
        Self {
            op,
            kind,
            is_uniform,
            is_normal: false,
            possible: u32::MAX,
            count: given.len() as u8,
            arguments,
        }
    }

    /// Its arguments. An access and a call keep theirs in their own entries.
    #[inline]
    pub fn arguments(&self) -> &[Value] {
        &self.arguments[..self.count.into()]
    }
}

/// The beginning of an instruction.
#[derive(Debug, Clone, Copy)]
pub struct Start {
    /// Where the instruction is.
    pub address: u64,
    /// The MODE register before the instruction runs.
    pub mode: u32,
    /// The mask of active lanes before the instruction runs.
    pub exec: Value,
}

/// A call of a helper.
#[derive(Debug, Clone)]
pub struct Call {
    /// What is called.
    pub helper: Helper,
    /// Words and bits.
    pub arguments: Vec<Value>,
    /// The kind of each of its results.
    pub results: Vec<Kind>,
}

/// Where a wave continues after an exit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// At this address.
    Address(u64),
    /// At the address whose low and high words are the exit's second and third arguments.
    Computed,
}

/// Why a function is left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The wave continues at the destination.
    Jump,
    /// The wave loops back to the start of this function.
    Repeat,
    /// A guess was wrong, so the interpreter must run the instructions from the destination on.
    WrongGuess,
    /// The wave yields to the other waves before it continues, since it may be waiting for one of them.
    Sleep,
    /// It waits for the workgroup's barrier, which it signals first if `arrives`.
    Barrier {
        /// Whether it signals the barrier.
        arrives: bool,
    },
    /// The wave continues, unless it must wait at a named barrier or at that of its cluster.
    OtherBarrier,
    /// It has ended.
    End,
    /// It cannot go on.
    Fault(Cause),
}

/// A way out of a function.
#[derive(Debug, Clone)]
pub struct Exit {
    /// Why the function is left.
    pub ending: Ending,
    /// Where the wave continues.
    pub destination: Destination,
    /// How many instructions of the function have run by then.
    pub steps: u32,
    /// The address of the last of those.
    pub last: u64,
    /// The MODE register there, if it is a constant.
    pub mode: Option<u32>,
    /// The mask of active lanes there.
    pub exec: Value,
    /// The register writes that are still pending, and are done when this exit is taken.
    pub writes: Vec<(Register, Value)>,
}

/// Instructions that run one after another from a single entry, in static single assignment form.
#[derive(Debug, Clone, Default)]
pub struct Function {
    /// 32 or 64.
    pub lanes: usize,
    /// The nodes that run, in their order. The last is an exit that is always taken.
    pub order: Vec<Value>,
    /// The constants of [`Op::Table`].
    pub tables: Vec<LaneValues>,
    /// The entries of [`Op::Access`].
    pub accesses: Vec<Access>,
    /// The entries of [`Op::Call`].
    pub calls: Vec<Call>,
    /// The entries of [`Op::Start`].
    pub starts: Vec<Start>,
    /// The entries of [`Op::Exit`] and [`Op::Checkpoint`].
    pub exits: Vec<Exit>,
    /// The entries of [`Op::Watch`].
    pub sites: Vec<Site>,
    /// The registers that are carried from one iteration of a loop to the next without being stored, each
    /// with its value at the start of an iteration.
    pub carried: Vec<(Register, Value)>,
    pub(crate) nodes: Vec<Node>,
}

impl std::ops::Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl Function {
    /// One more than the highest [`Value::index`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// All the values that a node reads.
    pub fn inputs(&self, value: Value) -> impl Iterator<Item = Value> {
        let node = &self[value];
        let (listed, writes): (&[Value], &[(Register, Value)]) = match node.op {
            Op::Access(index) => (&self.accesses[index as usize].arguments, &[]),
            Op::Call(index) => (&self.calls[index as usize].arguments, &[]),
            Op::Exit(index) | Op::Checkpoint(index) => (&[], &self.exits[index as usize].writes),
            _ => (&[], &[]),
        };
        node.arguments().iter().chain(listed).copied().chain(writes.iter().map(|&(_, value)| value))
    }

    /// The bits of a value that is the same constant in all lanes.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// Whether it goes back to its own start.
    pub fn is_loop(&self) -> bool {
        self.exits.iter().any(|exit| exit.ending == Ending::Repeat)
    }

    /// Makes a node, which does not run until it is put in [`order`](Self::order).
    pub(crate) fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }
}
