//! Computations on 32-bit words, simplified as they are built.
//!
//! A truth is a word of all ones or all zeros. A shift by 32 or more moves every bit out.

use std::collections::HashMap;

/// A node of a [`Graph`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Word(u32);

impl Word {
    pub const ZERO: Self = Self(0);
    pub const ONES: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// When a word is computed: once before the lanes run, for each lane, or once from the lanes' masks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Before,
    Lanes,
    After,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Integer {
    Add,
    Sub,
    Mul,
    MulHigh,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    Shl,
    Shr,
    ShrSigned,
    Eq,
    Less,
    LessSigned,
    Min,
    Max,
    MinSigned,
    MaxSigned,
}

/// Operations that see a pair of neighbouring lanes as one 64-bit value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Paired {
    /// The products of the low halves.
    Product,
    /// The high halves, moved down.
    Down,
    /// The low halves of the first with the high halves of the second.
    Merge,
    /// Low and high words as the 64-bit values of lanes 0, 1, 4 and 5, or of the other four.
    ZipFirst,
    ZipSecond,
    /// The reverse, from both.
    Lows,
    Highs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Float {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Eq,
    Less,
    AtMost,
    FromSigned,
    /// Gives `i32::MIN` for whatever does not fit.
    ToSigned,
}

/// A position in a stretch's list of sites.
pub(super) type SiteIndex = u16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant(u32),
    /// Registers, as the stretch finds them.
    Scalar(u8),
    Mode,
    Row(u16),
    Lane,
    Integer(Integer),
    Paired(Paired),
    /// In double precision or not.
    Float(Float, bool),
    Select,
    /// Its argument, which stays even if that register is overwritten.
    Copy,
    /// Two words side by side in memory, as a lane mask.
    Mask,
    /// The truth of the lane's bit in a `Mask`.
    Bit,
    /// The same in the top bit alone, which is all that `Select` reads of it.
    SignBit,
    /// A half of the lane mask that holds each lane's truth.
    Ballot(u8),
    /// Checks the address of a scalar load: its low word and its high one.
    Pointer(SiteIndex),
    /// The word this many bytes from a `Pointer`.
    ScalarLoad(u32),
    /// Checks each lane's address, with EXEC as the third argument.
    Addresses(SiteIndex),
    /// The same, but it expects each lane within eight dwords of the first.
    NearAddresses(SiteIndex),
    /// The dword this many bytes from `NearAddresses`.
    NearLoad(u32),
    /// `bytes` bytes from `Addresses`. Eight bytes come as `ZipFirst` or `ZipSecond` would give them.
    Load {
        offset: u32,
        bytes: u8,
        is_second: bool,
    },
}

/// Arguments that a kind does not take are zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node(pub Kind, pub [Word; 3]);

#[derive(Debug, Clone, Copy)]
struct Facts {
    stage: Stage,
    /// The length of the longest chain that leads to it.
    height: u32,
    /// The bits that may be set.
    possible: u32,
    is_truth: bool,
}

pub(super) struct Graph {
    nodes: Vec<(Node, Facts)>,
    known: HashMap<Node, Word>,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self { nodes: Vec::new(), known: HashMap::new() };
        graph.constant(0);
        graph.constant(u32::MAX);
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, word: Word) -> Node {
        self.nodes[word.index()].0
    }

    fn facts(&self, word: Word) -> Facts {
        self.nodes[word.index()].1
    }

    pub fn stage(&self, word: Word) -> Stage {
        self.facts(word).stage
    }

    pub fn height(&self, word: Word) -> u32 {
        self.facts(word).height
    }

    pub fn possible(&self, word: Word) -> u32 {
        self.facts(word).possible
    }

    pub fn as_constant(&self, word: Word) -> Option<u32> {
        if let Kind::Constant(value) = self.node(word).0 { Some(value) } else { None }
    }

    pub fn find(&self, kind: Kind) -> Option<Word> {
        self.known.get(&Node(kind, [Word::ZERO; 3])).copied()
    }

    /// A node just as it is given.
    pub fn add(&mut self, kind: Kind, given: &[Word]) -> Word {
        let node = Node(kind, std::array::from_fn(|at| given.get(at).copied().unwrap_or(Word::ZERO)));
        if let Some(&word) = self.known.get(&node) {
            return word;
        }
        let word = Word(self.nodes.len() as u32);
        self.nodes.push((node, self.infer(kind, given)));
        self.known.insert(node, word);
        word
    }

    fn infer(&self, kind: Kind, arguments: &[Word]) -> Facts {
        use Integer::*;
        let all = || arguments.iter().map(|&word| self.facts(word));
        let stage = match kind {
            Kind::Row(_) | Kind::Lane | Kind::Bit | Kind::SignBit | Kind::Paired(_) | Kind::Float(..) => {
                Stage::Lanes
            }
            Kind::Addresses(_) | Kind::NearAddresses(_) => Stage::Lanes,
            Kind::Ballot(_) => Stage::After,
            _ => all().map(|facts| facts.stage).max().unwrap_or(Stage::Before),
        };
        let bits = |at: usize| self.possible(arguments[at]);
        let possible = match (kind, arguments.last().and_then(|&word| self.as_constant(word))) {
            (Kind::Constant(value), _) => value,
            (Kind::Integer(And), _) => bits(0) & bits(1),
            (Kind::Integer(Or | Xor), _) => bits(0) | bits(1),
            (Kind::Integer(Shl), Some(amount)) => bits(0).unbounded_shl(amount),
            (Kind::Integer(Shr), Some(amount)) => bits(0).unbounded_shr(amount),
            (Kind::Select, _) => bits(1) | bits(2),
            _ => u32::MAX,
        };
        let is_truth = match kind {
            Kind::Constant(value) => value == 0 || value == u32::MAX,
            Kind::Integer(Eq | Less | LessSigned) | Kind::Bit => true,
            Kind::Float(Float::Eq | Float::Less | Float::AtMost, false) => true,
            Kind::Integer(And | AndNot | Or | Xor) | Kind::Select => all().all(|facts| facts.is_truth),
            _ => false,
        };
        Facts { stage, height: all().map(|facts| facts.height + 1).max().unwrap_or(0), possible, is_truth }
    }

    pub fn constant(&mut self, value: u32) -> Word {
        self.add(Kind::Constant(value), &[])
    }

    pub fn not(&mut self, word: Word) -> Word {
        self.integer(Integer::Xor, word, Word::ONES)
    }

    /// An operation whose second argument is a constant.
    pub fn with(&mut self, operation: Integer, word: Word, constant: u32) -> Word {
        let constant = self.constant(constant);
        self.integer(operation, word, constant)
    }

    pub fn integer(&mut self, operation: Integer, a: Word, b: Word) -> Word {
        use Integer::*;
        let commutes = !matches!(operation, Sub | AndNot | Shl | Shr | ShrSigned | Less | LessSigned);
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => self.constant(fold(operation, a, b)),
            (Some(_), None) if commutes => self.integer(operation, b, a),
            _ => {
                self.simplify(operation, a, b).unwrap_or_else(|| self.add(Kind::Integer(operation), &[a, b]))
            }
        }
    }

    fn simplify(&mut self, operation: Integer, a: Word, b: Word) -> Option<Word> {
        use Integer::*;
        let is_per_lane = self.stage(a).max(self.stage(b)) == Stage::Lanes;
        Some(match (operation, self.as_constant(b)) {
            (Add | Sub | Or | Xor | Shl | Shr | ShrSigned, Some(0)) => a,
            (Mul | Less, Some(0)) | (MulHigh, Some(0 | 1)) | (Shl | Shr, Some(32..)) => Word::ZERO,
            (Shl | Shr | ShrSigned, _) if a == Word::ZERO => a,
            (ShrSigned, Some(32..)) => self.with(ShrSigned, a, 31),
            (Mul, Some(factor)) if factor.is_power_of_two() => self.with(Shl, a, factor.ilog2()),
            (And, _) if self.possible(a) & self.possible(b) == 0 => Word::ZERO,
            (And, Some(mask)) if self.possible(a) & !mask == 0 => a,
            (Or, Some(u32::MAX)) => b,
            (And | Or, _) if a == b => a,
            (Sub | Xor | Less | LessSigned, _) if a == b => Word::ZERO,
            (Eq, _) if a == b => Word::ONES,
            (Eq, Some(0)) if self.facts(a).is_truth => self.not(a),
            (Eq, Some(0)) if let Some(truth) = self.counted(a) => self.not(truth),
            (Xor, Some(u32::MAX)) => self.negated(a)?,
            (And, None) if let Some(a) = self.negated(a) => self.add(Kind::Integer(AndNot), &[a, b]),
            (And, _) if let Some(b) = self.negated(b) => self.add(Kind::Integer(AndNot), &[b, a]),
            (Add, _) if let Some(truth) = self.counted(b) => self.integer(Sub, a, truth),
            (Sub, _) if let Some(truth) = self.counted(b) => self.integer(Add, a, truth),
            (Less, _) if is_per_lane => {
                let [a, b] = [a, b].map(|word| self.with(Xor, word, 1 << 31));
                self.integer(LessSigned, a, b)
            }
            (MulHigh, _) if is_per_lane => {
                let downs = [a, b].map(|word| self.paired(Paired::Down, word, Word::ZERO));
                let [even, odd] = [[a, b], downs].map(|[a, b]| self.paired(Paired::Product, a, b));
                let even = self.paired(Paired::Down, even, Word::ZERO);
                self.paired(Paired::Merge, even, odd)
            }
            _ => return None,
        })
    }

    /// The word of which this is the complement.
    fn negated(&self, word: Word) -> Option<Word> {
        match self.node(word) {
            Node(Kind::Integer(Integer::Xor), [inner, Word::ONES, _]) => Some(inner),
            _ => None,
        }
    }

    /// The truth of which this is 1 or 0.
    fn counted(&self, word: Word) -> Option<Word> {
        let Node(Kind::Integer(Integer::And), [truth, one, _]) = self.node(word) else { return None };
        (self.facts(truth).is_truth && self.as_constant(one) == Some(1)).then_some(truth)
    }

    pub fn paired(&mut self, operation: Paired, a: Word, b: Word) -> Word {
        match (operation, self.node(a), self.node(b)) {
            // Only `Product` takes it, and reads the low halves, where a shared word is already.
            (Paired::Down, ..) if self.stage(a) == Stage::Before => a,
            (
                Paired::ZipFirst | Paired::ZipSecond,
                Node(Kind::Paired(Paired::Lows), zipped),
                Node(Kind::Paired(Paired::Highs), same),
            ) if zipped == same => zipped[usize::from(operation == Paired::ZipSecond)],
            _ => self.add(Kind::Paired(operation), &[a, b]),
        }
    }

    pub fn select(&mut self, truth: Word, then: Word, otherwise: Word) -> Word {
        match (truth, then, otherwise) {
            (Word::ZERO, ..) => otherwise,
            (Word::ONES, ..) => then,
            _ if then == otherwise => then,
            _ if let Some(opposite) = self.negated(truth) => self.select(opposite, otherwise, then),
            (.., Word::ZERO) => self.integer(Integer::And, truth, then),
            _ if let Node(Kind::Bit, [mask, ..]) = self.node(truth) => {
                let sign = self.add(Kind::SignBit, &[mask]);
                self.add(Kind::Select, &[sign, then, otherwise])
            }
            _ => self.add(Kind::Select, &[truth, then, otherwise]),
        }
    }
}

fn fold(operation: Integer, a: u32, b: u32) -> u32 {
    let (x, y, truth) = (a as i32, b as i32, |holds: bool| u32::from(holds).wrapping_neg());
    match operation {
        Integer::Add => a.wrapping_add(b),
        Integer::Sub => a.wrapping_sub(b),
        Integer::Mul => a.wrapping_mul(b),
        Integer::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Integer::And => a & b,
        Integer::AndNot => !a & b,
        Integer::Or => a | b,
        Integer::Xor => a ^ b,
        Integer::Shl => a.unbounded_shl(b),
        Integer::Shr => a.unbounded_shr(b),
        Integer::ShrSigned => x.unbounded_shr(b) as u32,
        Integer::Eq => truth(a == b),
        Integer::Less => truth(a < b),
        Integer::LessSigned => truth(x < y),
        Integer::Min => a.min(b),
        Integer::Max => a.max(b),
        Integer::MinSigned => x.min(y) as u32,
        Integer::MaxSigned => x.max(y) as u32,
    }
}
