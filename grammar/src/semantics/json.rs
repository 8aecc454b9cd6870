//! Definitions in the canonical JSON, as nested lists. Reading one repeats every check.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::{Argument, Definition, Expression, Node, Op, Program, Scope, Statement};
use crate::name::is_identifier;

fn list(head: impl Into<Value>, items: impl IntoIterator<Item = Value>) -> Value {
    std::iter::once(head.into()).chain(items).collect()
}

fn write_node(node: &Node) -> Value {
    let ty = node.ty();
    match node.expression() {
        Expression::Constant(bits @ ..256) => format!("{bits}:{ty}").into(),
        Expression::Constant(bits) => format!("{bits:#x}:{ty}").into(),
        Expression::Read(place) => format!("{place}:{ty}").into(),
        Expression::Apply(op, arguments) => {
            let head = if op.takes_type() { format!("{}:{ty}", op.name()) } else { op.name().to_owned() };
            list(head, arguments.iter().map(write_node))
        }
    }
}

fn write_statement(statement: &Statement) -> Value {
    let all = |body: &[Statement]| body.iter().map(write_statement).collect::<Value>();
    match statement {
        Statement::Set(place, value) => json!(["set", place.to_string(), write_node(value)]),
        Statement::Store(target, value) => json!(["store", write_node(target), write_node(value)]),
        Statement::If(condition, then, otherwise) => {
            json!(["if", write_node(condition), all(then), all(otherwise)])
        }
        Statement::Block(label, body) => json!(["block", label, all(body)]),
        Statement::Loop(label, body) => json!(["loop", label, all(body)]),
        Statement::Exit(label) => json!(["exit", label]),
    }
}

fn write_argument(argument: &Argument) -> Value {
    match argument {
        Argument::Bool(value) => json!(value),
        Argument::Integer(value) => json!(value),
        Argument::Member(enumeration, member) => format!("{enumeration}.{member}").into(),
    }
}

fn split_list<'a>(value: &'a Value, what: &str) -> Result<(&'a str, &'a [Value]), String> {
    match value.as_array().map(Vec::as_slice) {
        Some([Value::String(head), rest @ ..]) => Ok((head, rest)),
        _ => Err(format!("{value} is not {what}")),
    }
}

fn read_node(value: &Value) -> Result<Node, String> {
    if let Some((leaf, ty)) = value.as_str().and_then(|text| text.split_once(':')) {
        let ty: super::Type = ty.parse()?;
        let bits = leaf.strip_prefix("0x").map_or_else(|| leaf.parse(), |hex| u128::from_str_radix(hex, 16));
        return match bits {
            Ok(bits) if bits > ty.mask() => Err(format!("{leaf} does not fit {ty}")),
            Ok(bits) => Ok(Node::constant(ty, bits)),
            Err(_) => Node::read(leaf.parse()?, ty),
        };
    }
    let (head, arguments) = split_list(value, "an expression")?;
    let (name, ty) = head.split_once(':').map_or((head, None), |(name, ty)| (name, Some(ty)));
    let op = Op::named(name).ok_or_else(|| format!("`{name}` is not an operation"))?;
    let arguments = arguments.iter().map(read_node).collect::<Result<_, _>>()?;
    Node::apply_as(op, ty.map(str::parse).transpose()?, arguments)
}

fn read_statements(values: &[Value]) -> Result<Vec<Statement>, String> {
    let label = |value: &Value| u16::deserialize(value).map_err(|_| format!("{value} is not a label"));
    let read = |value| match split_list(value, "a statement")? {
        ("set", [Value::String(place), value]) => Ok(Statement::Set(place.parse()?, read_node(value)?)),
        ("store", [target, value]) => Ok(Statement::Store(read_node(target)?, read_node(value)?)),
        ("if", [condition, Value::Array(then), Value::Array(otherwise)]) => {
            Ok(Statement::If(read_node(condition)?, read_statements(then)?, read_statements(otherwise)?))
        }
        ("block", [number, Value::Array(body)]) => {
            Ok(Statement::Block(label(number)?, read_statements(body)?))
        }
        ("loop", [number, Value::Array(body)]) => Ok(Statement::Loop(label(number)?, read_statements(body)?)),
        ("exit", [number]) => Ok(Statement::Exit(label(number)?)),
        _ => Err(format!("{value} is not a statement")),
    };
    values.iter().map(read).collect()
}

fn read_argument(value: &Value) -> Result<Argument, String> {
    let member = || {
        let (enumeration, member) = value.as_str()?.split_once('.')?;
        (is_identifier(enumeration) && is_identifier(member))
            .then(|| Argument::Member(enumeration.to_owned(), member.to_owned()))
    };
    let argument = value.as_bool().map(Argument::Bool).or(value.as_i64().map(Argument::Integer));
    argument.or_else(member).ok_or_else(|| format!("{value} is not an argument of an intrinsic"))
}

fn read_definition(value: &Value) -> Result<Definition, String> {
    let program = |scope, body| Program::new(scope, read_statements(body)?).map(Definition::Program);
    match split_list(value, "a definition")? {
        ("scalar", body) => program(Scope::Scalar, body),
        ("vector", body) => program(Scope::Vector, body),
        ("intrinsic", [Value::String(name), arguments @ ..]) if is_identifier(name) => {
            let arguments = arguments.iter().map(read_argument).collect::<Result<_, _>>()?;
            Ok(Definition::Intrinsic(name.clone(), arguments))
        }
        ("out_of_scope", [Value::String(part)]) => Ok(Definition::OutOfScope(part.clone())),
        ("refused", [Value::String(reason)]) => Ok(Definition::Refused(reason.clone())),
        _ => Err(format!("{value} is not a definition")),
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = match self {
            Self::Program(program) => {
                let scope = if program.scope() == Scope::Scalar { "scalar" } else { "vector" };
                list(scope, program.body().iter().map(write_statement))
            }
            Self::Intrinsic(name, arguments) => {
                list("intrinsic", std::iter::once(json!(name)).chain(arguments.iter().map(write_argument)))
            }
            Self::OutOfScope(part) => json!(["out_of_scope", part]),
            Self::Refused(reason) => json!(["refused", reason]),
        };
        value.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_definition(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
