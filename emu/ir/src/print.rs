//! A function as text, with a line for each node.
//!
//! Constants are written where they are used. A type such as `word` is uniform, and `word[]` has a value
//! for each lane.

use std::fmt::{self, Display, Formatter};

use isakit_emu_machine::touch::Direction;

use crate::{Destination, Ending, Exit, FloatOp, Function, Helper, Kind, Op, Shape, Value};

/// `LessUnsigned` as `less_unsigned`, without any fields.
fn snake_case(name: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{name:?}").chars().take_while(char::is_ascii_alphanumeric) {
        text.extend((letter.is_ascii_uppercase() && !text.is_empty()).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}

struct Printer<'a> {
    function: &'a Function,
    /// The number that each value has in the text, by the value's index.
    numbers: Vec<usize>,
}

impl Printer<'_> {
    fn name(&self, value: Value) -> String {
        match (self.function[value].op, self.function[value].kind) {
            (Op::Constant(bits), Kind::Bit) => (bits != 0).to_string(),
            (Op::Constant(bits @ ..64), _) => bits.to_string(),
            (Op::Constant(bits), _) => format!("{bits:#x}"),
            _ => format!("%{}", self.numbers[value.index()]),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.name(value))).join(", ")
    }

    fn lanes(&self, values: &[u32]) -> String {
        let shown = Vec::from_iter(values[..4].iter().map(u32::to_string)).join(" ");
        format!("[{shown} .. {}]", values[self.function.lanes - 1])
    }

    fn operation(&self, value: Value) -> String {
        let (function, node) = (self.function, &self.function[value]);
        let arguments = self.list(node.arguments());
        match node.op {
            Op::Table(index) => format!("table {}", self.lanes(&function.tables[index as usize])),
            Op::Parameter(position) => format!("parameter {position}"),
            Op::Get(register) => format!("get {register}"),
            Op::Set(register) => format!("set {register}, {arguments}"),
            Op::Integer(op) => format!("{} {arguments}", snake_case(op)),
            Op::Compare(comparison) => format!("{} {arguments}", snake_case(comparison)),
            Op::Float(op, precision, rounding) => {
                let detail = match (op, rounding as u8) {
                    (FloatOp::Compare(relations), _) => {
                        let signs = "<=>?".chars().enumerate().filter(|(bit, _)| relations.0 >> bit & 1 != 0);
                        format!(".{}", String::from_iter(signs.map(|(_, sign)| sign)))
                    }
                    (_, 0) => String::new(),
                    _ => format!(".{}", snake_case(rounding)),
                };
                format!("{}.{}{detail} {arguments}", precision.format(), snake_case(op))
            }
            Op::Ballot(number) | Op::Result(number) => {
                format!("{} {arguments}, {number}", snake_case(node.op))
            }
            Op::Access(index) => self.access(index),
            Op::Call(index) => {
                let call = &function.calls[index as usize];
                let detail = if let Helper::Soft(op, format, _) = &call.helper {
                    format!(".{format}.{}", snake_case(op))
                } else {
                    String::new()
                };
                format!("call {}{detail}({})", snake_case(&call.helper), self.list(&call.arguments))
            }
            Op::Exit(index) => self.exit(&function.exits[index as usize], node.arguments()),
            Op::Checkpoint(index) => self.exit(&function.exits[index as usize], &[]),
            op => format!("{} {arguments}", snake_case(op)),
        }
    }

    fn access(&self, index: u32) -> String {
        let (access, constant) =
            (&self.function.accesses[index as usize], |value| self.function.constant(value));
        let (address, name) = (access.address(), |value| self.name(value));
        let verb = match (&access.update, access.direction) {
            (Some(update), _) => format!("atomic.{}", update.operation.name()),
            (_, Direction::Read) => "load".to_owned(),
            _ => "store".to_owned(),
        };
        let is_zero = |value| constant(value) == Some(0);
        let terms = [
            (!is_zero(address.low) || !is_zero(address.high))
                .then(|| format!("{}:{}", name(address.high), name(address.low))),
            (!is_zero(address.index)).then(|| name(address.index)),
            (access.offset != 0).then(|| access.offset.to_string()),
        ];
        let terms = Vec::from_iter(terms.into_iter().flatten()).join(" + ");
        let details = [
            (!access.data().is_empty()).then(|| format!(", {}", self.list(access.data()))),
            (constant(address.mask) != Some(1)).then(|| format!(" if {}", name(address.mask))),
            (constant(address.length) != Some(access.bytes.into()))
                .then(|| format!(" length {}", name(address.length))),
            (!is_zero(address.piece))
                .then(|| format!(" pieces {}", self.list(&[address.piece, address.pitch, address.phase]))),
            match &access.shape {
                Shape::General => None,
                Shape::Scattered(reach) => Some(format!(" in {}", snake_case(reach))),
                Shape::Regular(reach, pattern) => {
                    Some(format!(" in {} at {}", snake_case(reach), self.lanes(&pattern.distances)))
                }
            },
        ];
        format!(
            "{verb}.{} {}[{terms}]{}",
            access.bytes,
            snake_case(access.space),
            String::from_iter(details.into_iter().flatten())
        )
    }

    fn exit(&self, exit: &Exit, arguments: &[Value]) -> String {
        let mut text = match (&exit.ending, exit.destination) {
            (Ending::Repeat | Ending::End, _) => snake_case(&exit.ending),
            (Ending::Barrier { arrives: false }, Destination::Address(address)) => {
                format!("await_barrier {address:#x}")
            }
            (Ending::Fault(cause), _) => format!("fault {:?}", cause.to_string()),
            (Ending::WrongGuess, Destination::Address(address)) => format!("checkpoint {address:#x}"),
            (ending, Destination::Address(address)) => format!("{} {address:#x}", snake_case(ending)),
            (ending, Destination::Computed) => {
                format!("{} {}:{}", snake_case(ending), self.name(arguments[2]), self.name(arguments[1]))
            }
        };
        if let Some(&condition) =
            arguments.first().filter(|&&condition| self.function.constant(condition) != Some(1))
        {
            text += &format!(" if {}", self.name(condition));
        }
        let writes = Vec::from_iter(
            exit.writes.iter().map(|&(register, value)| format!("{register} = {}", self.name(value))),
        );
        if writes.is_empty() { text } else { format!("{text} with {}", writes.join(", ")) }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { function: self, numbers: vec![0; self.value_count()] };
        let mut count = 0;
        for &value in &self.order {
            let node = &self[value];
            let is_named = match node.op {
                Op::Constant(_) => continue,
                Op::Start(index) => {
                    writeln!(f, "{:#x}:", self.starts[index as usize].address)?;
                    continue;
                }
                Op::Access(index) => self.accesses[index as usize].direction != Direction::Write,
                Op::Call(index) => !self.calls[index as usize].results.is_empty(),
                _ => node.kind != Kind::Nothing,
            };
            f.write_str("    ")?;
            if is_named {
                (printer.numbers[value.index()], count) = (count, count + 1);
                let lanes = if node.is_uniform { "" } else { "[]" };
                match node.kind {
                    Kind::Nothing => write!(f, "{} = ", printer.name(value))?,
                    kind => write!(f, "{}: {}{lanes} = ", printer.name(value), snake_case(kind))?,
                }
            }
            let is_carried = self.carried.iter().any(|&(_, carried)| carried == value);
            writeln!(f, "{}{}", printer.operation(value), if is_carried { " (carried)" } else { "" })?;
        }
        Ok(())
    }
}
