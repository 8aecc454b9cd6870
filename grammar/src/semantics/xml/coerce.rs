//! The implicit conversions of AMD's pseudocode, spelled out as nodes.

use crate::semantics::{Node, Op, Type};

pub(super) type Built = Result<Node, String>;

pub(super) fn position(bits: u32) -> Node {
    Node::constant(Type::U32, bits.into())
}

pub(super) fn raw(bits: u32) -> Result<Type, String> {
    Type::raw(bits)
        .ok_or_else(|| format!("a value of {bits} bits is not supported; the limit is {}", Type::MAX_BITS))
}

/// The value of an integer constant.
pub(super) fn integer_constant(node: &Node) -> Option<i128> {
    let spare = 128 - node.ty().bits().min(128);
    let bits = node.as_constant().filter(|_| node.ty().is_integer())?;
    Some(if node.ty().is_signed() { (bits << spare) as i128 >> spare } else { bits as i128 })
}

/// The same number as `ty`.
pub(super) fn convert(node: Node, ty: Type) -> Built {
    match integer_constant(&node) {
        Some(value) if ty.is_integer() => Ok(Node::constant(ty, value as u128)),
        _ if node.ty() == Type::BOOL && ty.float().is_some() => node.convert(Type::U32)?.convert(ty),
        _ => node.convert(ty),
    }
}

fn offset(start: &Node, bits: u32) -> Built {
    if bits == 0 { Ok(start.clone()) } else { Node::apply(Op::Add, [start.clone(), position(bits)]) }
}

/// The position and type of each piece of at most 128 bits.
fn pieces(bits: u32) -> impl Iterator<Item = (u32, Type)> {
    (0..bits).step_by(128).filter_map(move |start| Some((start, Type::raw((bits - start).min(128))?)))
}

/// The bits of `node` from `start` up as `ty`, with zeros past its end.
pub(super) fn extract(node: Node, start: &Node, ty: Type) -> Built {
    let bits = node.ty().bits().min(ty.bits());
    if bits == ty.bits() && (bits <= 128 || bits == node.ty().bits() && start.as_constant() == Some(0)) {
        return node.extract(ty, start.clone());
    }
    pieces(bits).try_fold(Node::constant(ty, 0), |all, (at, piece)| {
        Node::apply(Op::Insert, [all, position(at), node.clone().extract(piece, offset(start, at)?)?])
    })
}

/// `node` with the bits of `part` from `start` up.
pub(super) fn insert(node: Node, start: &Node, part: Node) -> Built {
    if node.ty() == Type::BOOL {
        return part.reinterpret(Type::BOOL);
    }
    pieces(part.ty().bits().min(node.ty().bits())).try_fold(node, |all, (at, piece)| {
        Node::apply(Op::Insert, [all, offset(start, at)?, part.clone().extract(piece, position(at))?])
    })
}

/// The same bits, cut or padded with zeros.
pub(super) fn reinterpret(node: Node, ty: Type) -> Built {
    extract(node, &position(0), ty)
}

/// One `.cast` stands for both `x.f32` and `32'F(x)`. Between an integer and a float it keeps the bits,
/// unless the sizes rule that out; other casts keep the number.
pub(super) fn cast(node: Node, ty: Type) -> Built {
    let from = node.ty();
    let keeps_bits = match (from.float(), ty.float()) {
        _ if from.count() > 1 || ty.count() > 1 => true,
        (None, Some(_)) => from.bits() == ty.bits() || !from.is_signed() && from.bits() > ty.bits(),
        (Some(_), None) => from.bits() == ty.bits(),
        _ => false,
    };
    if keeps_bits { reinterpret(node, ty) } else { convert(node, ty) }
}

/// Converts `node` to a type that has arithmetic.
pub(super) fn number(node: Node) -> Built {
    match node.ty().float() {
        Some(format) if !format.has_arithmetic() => node.convert(Type::F32),
        _ if node.ty().count() > 1 || node.ty() == Type::BOOL => {
            node.clone().reinterpret(raw(node.ty().bits())?)
        }
        _ => Ok(node),
    }
}

pub(super) fn truth(node: Node) -> Built {
    if node.ty() == Type::BOOL { Ok(node) } else { bits_of(node)?.convert(Type::BOOL) }
}

/// The bits of `node` as an integer.
pub(super) fn bits_of(node: Node) -> Built {
    if node.ty().is_integer() { Ok(node) } else { node.clone().reinterpret(raw(node.ty().bits())?) }
}

/// Converts `nodes` to one common type: the widest float, or else the widest integer, including the
/// `declared` type of the result.
pub(super) fn unify(nodes: Vec<Node>, declared: Option<Type>) -> Result<Vec<Node>, String> {
    let nodes = nodes.into_iter().map(number).collect::<Result<Vec<_>, _>>()?;
    // At equal widths, a constant takes the type of the other value. Otherwise unsigned wins over signed.
    let rank = |node: &&Node| {
        (node.ty().float().is_some(), node.ty().bits(), node.as_constant().is_none(), !node.ty().is_signed())
    };
    let Some(widest) = nodes.iter().max_by_key(rank).map(Node::ty) else { return Ok(nodes) };
    let widens = |ty: &Type| ty.is_integer() && widest.is_integer() && ty.bits() > widest.bits();
    let shared = declared.filter(widens).unwrap_or(widest);
    nodes.into_iter().map(|node| convert(node, shared)).collect()
}

/// A floating-point constant, rounded if `ty` is narrow.
pub(super) fn real(value: f64, ty: Type) -> Built {
    match ty.float().and_then(|format| format.encode(value)) {
        Some(bits) => Ok(Node::constant(ty, bits.into())),
        None => Node::constant(Type::F64, value.to_bits().into()).convert(ty),
    }
}
