//! The typed tree: expressions, statements and the places that they read and write.

use std::fmt;
use std::str::FromStr;

use super::{Op, Type};
use crate::name::is_identifier;

/// How deep expressions may nest, so that every consumer can recurse.
const MAX_DEPTH: u8 = 64;

/// Where a value is read or written.
///
/// Operands and registers are read before the instruction starts, and written after it ends. In a
/// vector program, one of type `bool` (other than SCC) is the lane's bit of a lane mask.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// An operand by its canonical name, with its modifiers applied.
    Operand(String, View),
    /// An encoding field, as a `u32`, or 0 in a form without it. It then no longer acts as a modifier.
    Field(String),
    /// A numbered variable, which starts as zero.
    Local(u16),
    /// The scalar condition code.
    Scc,
    /// The vector condition code.
    Vcc,
    /// The mask of active lanes.
    Exec,
    /// The register M0.
    M0,
    /// A read gives the address of this instruction. A write sets the address of the next one.
    Pc,
    /// The number of the lane.
    Lane,
    /// The instruction's CLAMP bit, for integer saturation.
    Clamp,
    /// The IEEE bit of the MODE register.
    Ieee,
    /// Written to fix the rounding mode for the rest of the instruction, with the values of MODE's field.
    Rounding,
    /// Written to fix the denormal mode for the rest of the instruction, with the values of MODE's field.
    Denormals,
}

/// How an operand is accessed, where its type alone does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum View {
    /// The ordinary access for its type.
    Plain,
    /// An `f32` source that OP_SEL_HI may turn into a widened `f16`.
    Mix,
    /// An `f16` result that replaces the low half of its register.
    Low,
    /// An `f16` result that replaces the high half of its register.
    High,
    /// A 16-bit result that clears the high half when it goes to the low half.
    Padded,
}

const VIEWS: [(View, &str); 4] =
    [(View::Mix, "mix"), (View::Low, "low"), (View::High, "high"), (View::Padded, "padded")];

const STATE: [(Place, &str); 10] = [
    (Place::Scc, "scc"),
    (Place::Vcc, "vcc"),
    (Place::Exec, "exec"),
    (Place::M0, "m0"),
    (Place::Pc, "pc"),
    (Place::Lane, "lane"),
    (Place::Clamp, "clamp"),
    (Place::Ieee, "ieee"),
    (Place::Rounding, "rounding"),
    (Place::Denormals, "denormals"),
];

impl View {
    pub(super) fn named(name: &str) -> Option<Self> {
        VIEWS.iter().find(|row| row.1 == name).map(|row| row.0)
    }
}

impl Place {
    pub(super) fn state(name: &str) -> Option<Self> {
        STATE.into_iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Its type, where it has only one.
    pub(super) fn fixed_type(&self) -> Option<Type> {
        match self {
            Self::Scc | Self::Clamp | Self::Ieee => Some(Type::BOOL),
            Self::Field(_) | Self::Lane | Self::M0 => Some(Type::U32),
            Self::Pc => Some(Type::U64),
            Self::Rounding | Self::Denormals => Some(Type::U2),
            Self::Operand(_, View::Mix) => Some(Type::F32),
            Self::Operand(_, View::Low | View::High) => Some(Type::F16),
            Self::Operand(..) | Self::Local(_) | Self::Vcc | Self::Exec => None,
        }
    }

    pub(super) fn check_type(&self, ty: Type) -> Result<(), String> {
        let fits = match self {
            Self::Vcc | Self::Exec => [Type::BOOL, Type::U32, Type::U64].contains(&ty),
            Self::Operand(_, View::Padded) => ty.bits() == 16,
            _ => self.fixed_type().is_none_or(|fixed| fixed == ty),
        };
        if fits { Ok(()) } else { Err(format!("`{self}` cannot have the type {ty}")) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operand(name, view) => {
                f.write_str(name)?;
                VIEWS.iter().filter(|row| row.0 == *view).try_for_each(|row| write!(f, ".{}", row.1))
            }
            Self::Field(name) => write!(f, "field({name})"),
            Self::Local(number) => write!(f, "%{number}"),
            _ => STATE.iter().filter(|row| row.0 == *self).try_for_each(|row| f.write_str(row.1)),
        }
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = |name: &str| is_identifier(name).then(|| name.to_owned());
        let place = if let Some(number) = text.strip_prefix('%') {
            number.parse().ok().map(Self::Local)
        } else if let Some(field) = text.strip_prefix("field(") {
            field.strip_suffix(')').and_then(name).map(Self::Field)
        } else if let Some((operand, view)) = text.split_once('.') {
            name(operand).zip(View::named(view)).map(|(name, view)| Self::Operand(name, view))
        } else {
            Self::state(text).or_else(|| Some(Self::Operand(name(text)?, View::Plain)))
        };
        place.ok_or_else(|| format!("`{text}` is not a place"))
    }
}

/// An expression with its type. It is checked as it is built, so every one is well typed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Node {
    ty: Type,
    depth: u8,
    expression: Expression,
}

/// What a [`Node`] computes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Expression {
    /// These bits.
    Constant(u128),
    /// The value of a place.
    Read(Place),
    /// An operation on its arguments.
    Apply(Op, Vec<Node>),
}

impl Node {
    /// The type of its value.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// What it computes.
    pub fn expression(&self) -> &Expression {
        &self.expression
    }

    /// Its bits, if it is a constant.
    pub fn as_constant(&self) -> Option<u128> {
        match self.expression {
            Expression::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Calls `visit` for every node of the tree in post-order: the arguments first, and then the node itself.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        if let Expression::Apply(_, arguments) = &self.expression {
            arguments.iter().for_each(|argument| argument.walk(visit));
        }
        visit(self);
    }

    /// The low bits of `bits`.
    pub(super) fn constant(ty: Type, bits: u128) -> Self {
        Self { ty, depth: 0, expression: Expression::Constant(bits & ty.mask()) }
    }

    pub(super) fn read(place: Place, ty: Type) -> Result<Self, String> {
        place.check_type(ty)?;
        if matches!(
            place,
            Place::Rounding | Place::Denormals | Place::Operand(_, View::Low | View::High | View::Padded)
        ) {
            return Err(format!("`{place}` can only be written"));
        }
        Ok(Self { ty, depth: 0, expression: Expression::Read(place) })
    }

    /// An operation whose arguments imply its type.
    pub(super) fn apply(op: Op, arguments: impl Into<Vec<Self>>) -> Result<Self, String> {
        Self::apply_as(op, None, arguments.into())
    }

    pub(super) fn apply_as(op: Op, given: Option<Type>, arguments: Vec<Self>) -> Result<Self, String> {
        let types: Vec<_> = arguments.iter().map(Self::ty).collect();
        let ty = op.result(given, &types).ok_or_else(|| {
            let types = types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
            let result = given.map(|ty| format!(" to give {ty}")).unwrap_or_default();
            format!("`{}` cannot take ({types}){result}", op.name())
        })?;
        let depth = 1 + arguments.iter().map(|argument| argument.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(format!("an expression is nested more than {MAX_DEPTH} deep"));
        }
        Ok(Self { ty, depth, expression: Expression::Apply(op, arguments) })
    }

    /// The same number as `ty`.
    pub(super) fn convert(self, ty: Type) -> Result<Self, String> {
        if self.ty == ty { Ok(self) } else { Self::apply_as(Op::Convert, Some(ty), vec![self]) }
    }

    /// Its bits from `position` up, as `ty`.
    pub(super) fn extract(self, ty: Type, position: Self) -> Result<Self, String> {
        match (self.as_constant(), position.as_constant()) {
            (Some(bits), Some(at @ ..128)) if ty.bits() <= self.ty.bits() => {
                Ok(Self::constant(ty, bits >> at))
            }
            (_, Some(0)) if ty == self.ty => Ok(self),
            (_, Some(0)) if ty.bits() == self.ty.bits() => Self::apply_as(Op::Bitcast, Some(ty), vec![self]),
            _ => Self::apply_as(Op::Extract, Some(ty), vec![self, position]),
        }
    }

    /// Its low bits as `ty`.
    pub(super) fn reinterpret(self, ty: Type) -> Result<Self, String> {
        self.extract(ty, Self::constant(Type::U32, 0))
    }
}

/// A step of a program.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Statement {
    /// Gives a place a value.
    Set(Place, Node),
    /// Stores the second node where the first, a load, would read.
    Store(Node, Node),
    /// Runs the first list if the condition holds, or else the second.
    If(Node, Vec<Statement>, Vec<Statement>),
    /// Runs a labelled list once.
    Block(u16, Vec<Statement>),
    /// Runs a labelled list again and again, at most [`Statement::MAX_ROUNDS`] times.
    Loop(u16, Vec<Statement>),
    /// Leaves the enclosing block or loop with this label.
    Exit(u16),
}

impl Statement {
    /// The most iterations that a loop may run.
    pub const MAX_ROUNDS: u32 = 4096;

    /// Calls `visit` with itself and then with every statement inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::If(_, then, otherwise) => then.iter().chain(otherwise).for_each(|inner| inner.walk(visit)),
            Self::Block(_, body) | Self::Loop(_, body) => body.iter().for_each(|inner| inner.walk(visit)),
            Self::Set(..) | Self::Store(..) | Self::Exit(_) => {}
        }
    }

    /// Calls `visit` with every node in it and in the statements inside it.
    pub fn walk_nodes<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        self.walk(&mut |statement| match statement {
            Self::Set(_, node) | Self::If(node, ..) => node.walk(visit),
            Self::Store(target, value) => [target, value].into_iter().for_each(|node| node.walk(visit)),
            Self::Block(..) | Self::Loop(..) | Self::Exit(_) => {}
        });
    }
}
