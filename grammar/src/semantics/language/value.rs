//! What an expression stands for while it is being lowered.

use super::syntax::Word;
use crate::semantics::{Node, Op, Place, Type};

#[derive(Debug, Clone)]
pub(super) enum Value<'a> {
    Node(Node),
    /// A variable, which may change after it is read.
    Variable(u16, Type),
    /// A number that will take the type of the value that it is combined with.
    Integer(i128),
    Real(f64),
    /// A choice between two values that have no type yet.
    Choice(Box<(Node, Value<'a>, Value<'a>)>),
    Type(Type),
    Function(Word<'a>),
    /// An operand or register that has not been given a type.
    Place(Place),
    /// A word from a pattern, not yet looked up.
    Word(Word<'a>),
}

impl Value<'_> {
    pub fn truth(value: bool) -> Self {
        Self::Node(Node::constant(Type::BOOL, value.into()))
    }

    /// Its value as a boolean, if that is known at compile time.
    pub fn as_truth(&self) -> Option<bool> {
        match self {
            Self::Node(node) if node.ty() == Type::BOOL => node.as_constant().map(|bits| bits != 0),
            _ => None,
        }
    }

    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Node(node) => Some(node.ty()),
            Self::Variable(_, ty) => Some(*ty),
            _ => None,
        }
    }

    /// Converts it to a node. A number takes the type `wanted`; a node keeps its own.
    pub fn node(self, wanted: Option<Type>) -> Result<Node, String> {
        match (self, wanted) {
            (Self::Node(node), _) => Ok(node),
            (Self::Variable(number, ty), _) => Node::read(Place::Local(number), ty),
            (Self::Integer(0), Some(ty)) => Ok(Node::constant(ty, 0)),
            (Self::Integer(value), Some(ty)) if ty.is_integer() => {
                let fits = value
                    .checked_shr(ty.bits() - u32::from(value < 0))
                    .is_none_or(|rest| rest == value >> 127);
                fits.then(|| Node::constant(ty, value as u128))
                    .ok_or_else(|| format!("{value} does not fit {ty}"))
            }
            (Self::Integer(value), Some(_)) if value as f64 as i128 == value => {
                Self::Real(value as f64).node(wanted)
            }
            (Self::Integer(value), Some(ty)) => Err(format!("{ty} cannot hold {value} exactly")),
            (Self::Real(value), Some(ty)) => match ty.float().and_then(|format| format.encode(value)) {
                Some(bits) => Ok(Node::constant(ty, bits.into())),
                None => Err(format!("{ty} cannot hold {value} exactly")),
            },
            (Self::Choice(choice), Some(_)) => {
                let (condition, then, otherwise) = *choice;
                Node::apply(Op::Select, [condition, then.node(wanted)?, otherwise.node(wanted)?])
            }
            (Self::Integer(_) | Self::Real(_) | Self::Choice(_), None) => {
                Err("nothing here gives the number a type; write it as in `u32(1)`".to_owned())
            }
            (Self::Place(place), _) => Err(format!("say how to read `{place}`, as in `{place}.u32`")),
            (Self::Type(ty), _) => Err(format!("`{ty}` is a type, not a value")),
            (Self::Function(word) | Self::Word(word), _) => {
                Err(format!("`{}` is a function, not a value", word.text))
            }
        }
    }
}

/// Applies `op`. Numbers take the type of the first argument that has one, or that `op` demands.
pub(super) fn apply<'a>(op: Op, given: Option<Type>, arguments: Vec<Value<'a>>) -> Result<Value<'a>, String> {
    if let Some(folded) = fold(op, &arguments) {
        return Ok(folded);
    }
    let demanded = |position: usize| match (op, position) {
        (Op::Shl | Op::Shr | Op::Extract | Op::Insert | Op::RoundStochastic, 1) | (Op::TwoOverPi, 0) => {
            Some(Type::U32)
        }
        (Op::Ldexp, 1) | (Op::ScaledFma, 3) => Some(Type::I32),
        (Op::Select, 0) => Some(Type::BOOL),
        _ => None,
    };
    let mut free = arguments.iter().enumerate().filter(|&(position, _)| demanded(position).is_none());
    let shared = free.find_map(|(_, value)| value.ty());
    let nodes =
        arguments.into_iter().enumerate().map(|(position, value)| value.node(demanded(position).or(shared)));
    Node::apply_as(op, given, nodes.collect::<Result<_, _>>()?).map(Value::Node)
}

fn fold<'a>(op: Op, arguments: &[Value<'a>]) -> Option<Value<'a>> {
    use Value::{Integer, Real};
    Some(match (op, arguments) {
        (Op::Neg, [Real(a)]) => Real(-a),
        (Op::Neg, [Integer(a)]) => Integer(a.checked_neg()?),
        (Op::Not, [a]) => Value::truth(!a.as_truth()?),
        (Op::Eq, [Value::Type(a), Value::Type(b)]) => Value::truth(a == b),
        (_, &[Integer(a), Integer(b)]) => match op {
            Op::Add => Integer(a.checked_add(b)?),
            Op::Sub => Integer(a.checked_sub(b)?),
            Op::Mul => Integer(a.checked_mul(b)?),
            Op::Div => Integer(a.checked_div(b)?),
            Op::Shl => Integer(a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?)?),
            Op::Shr => Integer(a.checked_shr(b.try_into().ok()?)?),
            Op::Eq => Value::truth(a == b),
            Op::Lt => Value::truth(a < b),
            Op::Le => Value::truth(a <= b),
            _ => return None,
        },
        _ => return None,
    })
}
