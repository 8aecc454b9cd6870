//! Makes the nodes of a function. Equal nodes are shared, and each is simplified as it is made.
//!
//! The methods take `&self`, so that their calls nest as expressions do.

mod floats;
mod hints;
mod integers;
mod masks;

use std::cell::RefCell;
use std::hash::BuildHasher;

use hashbrown::HashTable;
pub use hints::{Guesses, Hints, Site, SiteKind};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Call, Function, Helper, Kind, LaneValues, Node, Op, Register, Value, evaluate};

/// A value, or a number that stands for a constant word.
pub(crate) trait Argument: Copy {
    fn value(self, ir: &Builder<'_>) -> Value;
}

impl Argument for Value {
    fn value(self, _: &Builder<'_>) -> Value {
        self
    }
}

impl Argument for u32 {
    fn value(self, ir: &Builder<'_>) -> Value {
        ir.word(self)
    }
}

#[derive(Default)]
struct State {
    function: Function,
    /// The pure nodes, by what they compute. A map would copy that, and be too large for the cache.
    shared: HashTable<Value>,
    /// The value of each register that has been read or written.
    registers: FxHashMap<Register, Value>,
    /// The ordinals of the current instruction's next access, and of its next site of another kind.
    next_access: u32,
    next_hint: u32,
    /// Whether the current instruction has had an effect, after which it cannot speculate.
    has_had_effect: bool,
}

/// Few operations share their arguments, so the hash of most leaves the operation out.
#[inline(always)]
fn hash(node: &Node) -> u64 {
    let [a, b, c] = node.arguments.map(|argument| u64::from(argument.0));
    FxBuildHasher.hash_one(match node.op {
        Op::Constant(bits) => bits,
        Op::Table(index) => index.into(),
        _ => a ^ b << 21 ^ c << 42,
    })
}

pub(crate) struct Builder<'a> {
    pub lanes: usize,
    hints: Hints<'a>,
    state: RefCell<State>,
}

impl<'a> Builder<'a> {
    pub fn new(lanes: usize, hints: Hints<'a>) -> Self {
        let function = Function { lanes, ..Function::default() };
        Self { lanes, hints, state: RefCell::new(State { function, ..State::default() }) }
    }

    pub fn finish(self) -> Function {
        self.state.into_inner().function
    }

    /// Changes the function's lists.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Function) -> T) -> T {
        change(&mut self.state.borrow_mut().function)
    }

    pub fn node(&self, value: Value) -> Node {
        self.state.borrow().function[value]
    }

    /// A node's operation and its arguments, for matching. Arguments that it lacks are meaningless.
    pub fn parts(&self, value: Value) -> (Op, [Value; 3]) {
        let node = self.node(value);
        (node.op, node.arguments)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.node(value).is_uniform
    }

    /// The bits of a value that is the same constant in all lanes.
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.state.borrow().function.constant(value)
    }

    pub fn constant_word(&self, value: Value) -> Option<u32> {
        self.constant(value).map(|bits| bits as u32)
    }

    /// The value of a word or a bit in each lane, if that is known now.
    pub fn constant_lanes(&self, value: Value) -> Option<LaneValues> {
        match self.parts(value) {
            (Op::Constant(bits), _) if self.node(value).kind != Kind::Double => Some([bits as u32; 64]),
            (Op::Table(index), _) => Some(self.state.borrow().function.tables[index as usize]),
            (Op::Mask, [low, high, _]) => {
                let bits = self.constant(low)? | self.constant(high)? << 32;
                Some(std::array::from_fn(|lane| (bits >> lane & 1) as u32))
            }
            _ => None,
        }
    }

    /// Adds a node without sharing it with equal ones, as a node with an effect requires.
    pub fn push(&self, node: Node) -> Value {
        self.edit(|function| {
            let value = function.add(node);
            function.order.push(value);
            value
        })
    }

    pub fn effect(&self, op: Op, arguments: &[Value]) -> Value {
        self.push(Node::new(op, Kind::Nothing, true, arguments))
    }

    #[inline(always)]
    fn share(&self, node: Node) -> Value {
        let State { function, shared, .. } = &mut *self.state.borrow_mut();
        let is_same = |&known: &Value| {
            let known = &function[known];
            known.arguments == node.arguments && known.op == node.op && known.kind == node.kind
        };
        let entry = shared.entry(hash(&node), is_same, |&known| hash(&function[known]));
        let add = || {
            let value = function.add(node);
            function.order.push(value);
            value
        };
        *entry.or_insert_with(add).get()
    }

    /// Adds a pure lane-wise node, or folds it if its arguments are constants. `describe` fills in what is
    /// known about its value.
    fn pure(&self, op: Op, kind: Kind, arguments: &[Value], describe: impl FnOnce(&mut Node)) -> Value {
        let (mut is_uniform, mut is_known, mut bits) = (true, true, [0; 3]);
        for (&argument, bits) in arguments.iter().zip(&mut bits) {
            let node = self.node(argument);
            is_uniform &= node.is_uniform;
            match node.op {
                Op::Constant(constant) => *bits = constant,
                other => is_known &= matches!(other, Op::Table(_) | Op::Mask),
            }
        }
        let folded = match (is_known, is_uniform) {
            (true, true) => evaluate::lane(op, bits).map(|bits| self.of_kind(kind, bits)),
            (true, false) if kind != Kind::Double => self.fold_lanes(op, kind, arguments),
            _ => None,
        };
        folded.unwrap_or_else(|| {
            let mut node = Node::new(op, kind, is_uniform, arguments);
            describe(&mut node);
            if node.possible == 0 { self.word(0) } else { self.share(node) }
        })
    }

    fn fold_lanes(&self, op: Op, kind: Kind, arguments: &[Value]) -> Option<Value> {
        let mut inputs = [[0; 64]; 3];
        for (&argument, input) in arguments.iter().zip(&mut inputs) {
            *input = self.constant_lanes(argument)?;
        }
        let mut results = [0; 64];
        for (lane, result) in results.iter_mut().enumerate().take(self.lanes) {
            *result = evaluate::lane(op, [0, 1, 2].map(|input| inputs[input][lane].into()))? as u32;
        }
        Some(match kind {
            Kind::Bit => self.constant_mask((0..64).map(|lane| u64::from(results[lane]) << lane).sum()),
            _ => self.table(|lane| results[lane]),
        })
    }

    pub fn of_kind(&self, kind: Kind, bits: u64) -> Value {
        let (exponent, size) =
            if kind == Kind::Double { (0x7ff << 52, bits << 1) } else { (0xff << 23, bits << 33) };
        let possible = if kind == Kind::Word { bits as u32 } else { u32::MAX };
        let is_normal = bits & exponent != 0 || size == 0;
        self.share(Node { possible, is_normal, ..Node::new(Op::Constant(bits), kind, true, &[]) })
    }

    pub fn word(&self, bits: u32) -> Value {
        self.of_kind(Kind::Word, bits.into())
    }

    pub fn truth(&self, holds: bool) -> Value {
        self.of_kind(Kind::Bit, holds.into())
    }

    /// A constant word for each lane.
    pub fn table(&self, of_lane: impl Fn(usize) -> u32) -> Value {
        let table: LaneValues = std::array::from_fn(|lane| of_lane(lane % self.lanes));
        if table.iter().all(|&word| word == table[0]) {
            return self.word(table[0]);
        }
        let index = self.edit(|function| {
            function.tables.iter().position(|known| *known == table).unwrap_or_else(|| {
                function.tables.push(table);
                function.tables.len() - 1
            })
        });
        let possible = table.iter().fold(0, |all, word| all | word);
        self.share(Node { possible, ..Node::new(Op::Table(index as u32), Kind::Word, false, &[]) })
    }

    /// The number of each lane.
    pub fn lane(&self) -> Value {
        self.table(|lane| lane as u32)
    }

    pub fn parameter(&self, position: u8) -> Value {
        self.share(Node::new(Op::Parameter(position), Kind::Word, true, &[]))
    }

    /// A register's value in all lanes.
    pub fn get(&self, register: Register) -> Value {
        let known = self.state.borrow().registers.get(&register).copied();
        known.unwrap_or_else(|| {
            let mut node =
                Node::new(Op::Get(register), Kind::Word, matches!(register, Register::Scalar(_)), &[]);
            if register == Register::Scalar(isakit_emu_machine::wave::scalar::SCC) {
                node.possible = 1;
            }
            let value = self.push(node);
            self.know(register, value);
            value
        })
    }

    pub fn set(&self, register: Register, value: Value) {
        let is_current = self.state.borrow().registers.get(&register) == Some(&value);
        if !(is_current && self.node(value).op == Op::Get(register)) {
            self.effect(Op::Set(register), &[value]);
            self.know(register, value);
        }
    }

    /// Notes that a register has a value, without writing it.
    pub fn know(&self, register: Register, value: Value) {
        self.state.borrow_mut().registers.insert(register, value);
    }

    /// Calls a helper for the lanes of `mask`. Its results are uniform if that and its arguments are.
    pub fn call(&self, helper: Helper, mask: Value, arguments: &[Value], results: &[Kind]) -> Vec<Value> {
        let arguments = [&[mask], arguments].concat();
        let varies = match &helper {
            Helper::PushLanes | Helper::ReadVector { .. } => true,
            Helper::Custom { behavior, .. } => behavior.signature().is_vector,
            _ => false,
        };
        let is_uniform = !varies && arguments.iter().all(|&argument| self.is_uniform(argument));
        if !helper.is_pure() {
            let written = helper.registers().1;
            self.state.borrow_mut().registers.retain(|&register, _| !written.contains(register));
            self.stop_guessing();
        }
        let index = self.edit(|function| {
            function.calls.push(Call { helper, arguments, results: results.to_vec() });
            function.calls.len() as u32 - 1
        });
        let call = self.push(Node::new(Op::Call(index), Kind::Nothing, is_uniform, &[]));
        (0..).zip(results).map(|(position, &kind)| self.result(call, position, kind, u32::MAX)).collect()
    }

    /// One of the values of an access or a call. These nodes come directly after that one.
    pub fn result(&self, of: Value, position: u8, kind: Kind, possible: u32) -> Value {
        self.push(Node { possible, ..Node::new(Op::Result(position), kind, self.is_uniform(of), &[of]) })
    }
}
