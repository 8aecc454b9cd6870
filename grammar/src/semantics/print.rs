//! Definitions as text for people, close to the language, with one statement a line.

use std::fmt::{self, Display, Formatter};

use super::{Argument, Definition, Expression, Node, Op, Place, Statement, Type};

fn symbol(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::Eq => "==",
        Op::Lt => "<",
        Op::Le => "<=",
        _ => return None,
    })
}

fn joined<T: Display>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

/// Prints a node as the argument of an operator, in parentheses if it needs them.
fn tight(node: &Node) -> String {
    match node.expression() {
        Expression::Apply(op, _) if *op == Op::Select || symbol(*op).is_some() => format!("({node})"),
        _ => node.to_string(),
    }
}

fn place_as(place: &Place, ty: Type) -> String {
    match place {
        Place::Local(_) => place.to_string(),
        _ if place.fixed_type().is_some() => place.to_string(),
        _ if ty == Type::BOOL => format!("{place}.lane"),
        _ => format!("{place}.{ty}"),
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ty = self.ty();
        match self.expression() {
            Expression::Constant(bits) if ty == Type::BOOL => write!(f, "{}", *bits != 0),
            Expression::Constant(bits) if ty == Type::F32 => write!(f, "{:?}", f32::from_bits(*bits as u32)),
            Expression::Constant(bits) if ty == Type::F64 => write!(f, "{:?}", f64::from_bits(*bits as u64)),
            Expression::Constant(bits) if !ty.is_integer() => write!(f, "({bits:#x}).{ty}"),
            Expression::Constant(bits @ ..256) => write!(f, "{bits}"),
            Expression::Constant(bits) => write!(f, "{bits:#x}"),
            Expression::Read(place) => f.write_str(&place_as(place, ty)),
            Expression::Apply(op, arguments) => match (op, symbol(*op), arguments.as_slice()) {
                (_, Some(symbol), [a, b]) => write!(f, "{} {symbol} {}", tight(a), tight(b)),
                (Op::Select, _, [a, b, c]) => write!(f, "{} ? {} : {c}", tight(a), tight(b)),
                (Op::Neg, _, [a]) => write!(f, "-{}", tight(a)),
                (Op::Not, _, [a]) => write!(f, "{}{}", if ty == Type::BOOL { '!' } else { '~' }, tight(a)),
                (Op::Convert, _, [a]) => write!(f, "{ty}({a})"),
                (Op::Bitcast, _, [a]) => write!(f, "{}.{ty}", tight(a)),
                _ if op.takes_type() => write!(f, "{}({ty}, {})", op.name(), joined(arguments)),
                _ => write!(f, "{}({})", op.name(), joined(arguments)),
            },
        }
    }
}

fn lines(body: &[Statement], depth: usize, all: &mut Vec<String>) {
    let indent = "    ".repeat(depth);
    let nested = |head: String, body: &[Statement], all: &mut Vec<String>| {
        all.push(format!("{indent}{head} {{"));
        lines(body, depth + 1, all);
        all.push(format!("{indent}}}"));
    };
    for statement in body {
        match statement {
            Statement::Set(place, value) => {
                all.push(format!("{indent}{} = {value}", place_as(place, value.ty())))
            }
            Statement::Store(target, value) => all.push(format!("{indent}{target} = {value}")),
            Statement::If(condition, then, otherwise) => {
                nested(format!("if {condition}"), then, all);
                if !otherwise.is_empty() {
                    nested("else".to_owned(), otherwise, all);
                }
            }
            Statement::Block(label, body) => nested(format!("block {label}"), body, all),
            Statement::Loop(label, body) => nested(format!("loop {label}"), body, all),
            Statement::Exit(label) => all.push(format!("{indent}exit {label}")),
        }
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Member(_, member) => f.write_str(member),
        }
    }
}

impl Display for Definition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Program(program) => {
                let mut all = Vec::new();
                lines(program.body(), 0, &mut all);
                f.write_str(&all.join("\n"))
            }
            Self::Intrinsic(name, arguments) => write!(f, "{name}({})", joined(arguments)),
            Self::OutOfScope(part) => write!(f, "not emulated: {part}"),
            Self::Refused(reason) => write!(f, "not executable: {reason}"),
        }
    }
}
