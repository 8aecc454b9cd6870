//! The one IR operation that accesses memory, and what a profile can predict about it.

use std::sync::Arc;

use isakit_emu_machine::touch::{Direction, Element};

use crate::definition::Operation;
use crate::{Function, IntegerOp, Op, Site, Value};

/// How the arguments of an access make an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// The 64-bit base, plus the unsigned index and the offset.
    Global,
    /// The same, unless the base's high word is an aperture. Then its low word plus the offset is an address
    /// in LDS or scratch.
    Flat,
    /// The index plus the offset, with wrap-around, in the workgroup's LDS.
    Lds,
    /// The index plus the offset, with wrap-around, in the lane's own scratch.
    Scratch,
}

/// The arguments that say where an access goes. The first eight of [`Access::arguments`] are these.
#[derive(Debug, Clone, Copy)]
pub struct Address<T> {
    /// The lanes that take part. What a load gives in the others is unspecified.
    pub mask: T,
    /// The low word of the base.
    pub low: T,
    /// The high word of the base.
    pub high: T,
    /// What is added to the base.
    pub index: T,
    /// How many of its bytes a lane moves. The rest are out of a buffer's range, and read as zeros.
    pub length: T,
    /// For an interleaved buffer, the size of its contiguous pieces. It is 0 for any other.
    pub piece: T,
    /// The distance from one such piece to the next.
    pub pitch: T,
    /// How far into its first piece the access starts.
    pub phase: T,
}

impl<T: Copy> Address<T> {
    /// How many arguments it has.
    pub const COUNT: usize = 8;

    /// Takes the arguments in order.
    pub fn from_fn(argument: impl Fn(usize) -> T) -> Self {
        let [mask, low, high, index, length, piece, pitch, phase] = std::array::from_fn(argument);
        Self { mask, low, high, index, length, piece, pitch, phase }
    }

    pub(crate) fn to_vec(self) -> Vec<T> {
        vec![self.mask, self.low, self.high, self.index, self.length, self.piece, self.pitch, self.phase]
    }
}

/// How an atomic computes the new value in memory.
#[derive(Debug)]
pub struct Update {
    /// Its name in the definition.
    pub operation: Operation,
    /// A pure function of uniform words. Its parameters are the words of the old value, of the data and of
    /// the second operand, two for each, and then whether the value is in LDS.
    pub function: Function,
    /// The words of the new value.
    pub results: Vec<Value>,
}

impl Update {
    /// The operation, if the new value is one word that a single integer operation computes from the old
    /// value and the data.
    pub fn as_one_operation(&self) -> Option<IntegerOp> {
        let &[result] = &self.results[..] else { return None };
        let node = &self.function[result];
        let (Op::Integer(op), &[a, b]) = (node.op, node.arguments()) else { return None };
        ([a, b].map(|argument| self.function[argument].op) == [Op::Parameter(0), Op::Parameter(2)])
            .then_some(op)
    }
}

/// A load, a store or an atomic.
#[derive(Debug, Clone)]
pub struct Access {
    /// What it does.
    pub direction: Direction,
    /// How its address is made.
    pub space: Space,
    /// How many bytes each lane moves at most.
    pub bytes: u32,
    /// The constant part of its address.
    pub offset: i32,
    /// Whether it returns the value that it finds in memory.
    pub has_result: bool,
    /// Whether it happens once for the wave.
    pub is_scalar: bool,
    /// Whether it asks for coherence, so that it must stay in order with other loads too.
    pub is_ordered: bool,
    /// Whether a wave may be polling with it, to wait for another workgroup.
    pub polls: bool,
    /// What an atomic computes.
    pub update: Option<Arc<Update>>,
    /// The first register of its data and the data's layout in it, if the data moves unchanged.
    pub register: Option<(u16, Element)>,
    /// Its [`Address`], and then the words that it stores.
    pub arguments: Vec<Value>,
    /// The site under which its profile is kept.
    pub site: Site,
    /// What compiled code may assume of it.
    pub shape: Shape,
}

impl Access {
    /// The arguments that say where it goes.
    pub fn address(&self) -> Address<Value> {
        Address::from_fn(|position| self.arguments[position])
    }

    /// The words that it stores, or the operands of an atomic.
    pub fn data(&self) -> &[Value] {
        &self.arguments[Address::<Value>::COUNT..]
    }

    /// Whether compiled code can do the access inline, if it has this shape.
    pub(crate) fn can_have(&self, shape: &Shape) -> bool {
        match (&self.update, shape.reach()) {
            _ if self.is_scalar => self.direction == Direction::Read && matches!(shape, Shape::Regular(..)),
            (None, _) => true,
            // Other host threads share global memory, so this needs a real atomic. Every host has an atomic
            // add.
            (Some(update), Some(Reach::Region)) => update.as_one_operation() == Some(IntegerOp::Add),
            (Some(update), _) => update.as_one_operation().is_some(),
        }
    }

    /// How many words each lane moves.
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }
}

/// The memory that all lanes of an access reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// One region of global memory.
    Region,
    /// LDS.
    Lds,
    /// Each lane's own scratch, by offsets of that lane.
    Private,
    /// The scratch of the whole wave, by the addresses at which it appears in global memory.
    ScratchImage,
}

/// The distances between the addresses of an access's lanes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// The lanes whose distance is known.
    pub lanes: u64,
    /// How far each of those is from the lowest address.
    pub distances: crate::LaneValues,
}

impl Pattern {
    /// The greatest distance.
    pub fn span(&self) -> u32 {
        self.distances.iter().copied().max().unwrap_or(0)
    }
}

/// The pattern of addresses that the profile has seen for an access.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Any addresses. The access is done by the interpreter's code.
    #[default]
    General,
    /// Each lane moves all its bytes and stays within bounds, but the addresses follow no pattern.
    Scattered(Reach),
    /// As `Scattered`, and the lanes' addresses are always the same distances apart.
    Regular(Reach, Arc<Pattern>),
}

impl Shape {
    /// The memory that all its lanes stay within, if there is one.
    pub fn reach(&self) -> Option<Reach> {
        match self {
            Self::General => None,
            Self::Scattered(reach) | Self::Regular(reach, _) => Some(*reach),
        }
    }
}
