//! A program as steps without branches, which the emulator's JIT compiles.

use std::collections::HashMap;

use isakit_grammar::semantics::{
    Element, Expression, FloatFormat, Node, Op, Place, Program, Statement, Type,
};

/// A longer program gains little from being compiled, as its operands are a small part of its work.
const MAX_STEPS: usize = 96;

/// The operations of the emulator's `recipe::Operation`, for integers and truths and for floats.
const ON_ANY: &[Op] = &[Op::Select, Op::Bitcast, Op::Extract, Op::Insert];
const ON_NUMBERS: &[Op] =
    &[Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max, Op::Neg, Op::Abs, Op::Eq, Op::Lt, Op::Le, Op::Convert];
const ON_INTEGERS: &[Op] = &[Op::And, Op::Or, Op::Xor, Op::Not, Op::Shl, Op::Shr, Op::CountOnes];
const ON_FLOATS: &[Op] =
    &[Op::Div, Op::IsNan, Op::Fma, Op::Sqrt, Op::Floor, Op::Ceil, Op::Trunc, Op::RoundEven];

/// The values of `denormals` that flush both inputs and results, and neither.
const FLUSH: u128 = 0;
const KEEP: u128 = 3;

/// The text of the steps, unless the program needs more than those offer.
pub(super) fn of(program: &Program) -> Option<String> {
    let mut writer = Writer::default();
    for (place, ty) in program.inputs() {
        writer.steps.push(format!("In({})", kind(*ty)?));
        writer.places.insert(place, writer.steps.len() - 1);
    }
    for statement in program.body() {
        writer.statement(statement, None)?;
    }
    writer.steps.extend(program.outputs().iter().map(|(place, _)| format!("Out({})", writer.outputs[place])));
    (writer.steps.len() <= MAX_STEPS).then(|| writer.steps.join(", "))
}

/// A vector, or a float that the host has no arithmetic for, is only its bits.
fn kind(ty: Type) -> Option<String> {
    let class = match (ty.element(), ty.count()) {
        (Element::Bool, _) => return Some("Bool".to_owned()),
        (Element::Signed(_), 1) => 'I',
        (Element::Float(FloatFormat::F32 | FloatFormat::F64), 1) => 'F',
        _ => 'U',
    };
    (ty.bits() <= 64).then(|| format!("{class}({})", ty.bits()))
}

fn is_available(op: Op, types: [Type; 2]) -> bool {
    let is_on_host = |ty: Type| matches!(ty.float(), None | Some(FloatFormat::F32 | FloatFormat::F64));
    let own = if types[0].float().is_some() { ON_FLOATS } else { ON_INTEGERS };
    ON_ANY.contains(&op)
        || types.into_iter().all(is_on_host) && (ON_NUMBERS.contains(&op) || own.contains(&op))
}

#[derive(Default)]
struct Writer<'a> {
    steps: Vec<String>,
    /// No step before this is reused, as it had another denormal mode.
    reusable: usize,
    /// The step that holds each input and variable, and each output.
    places: HashMap<&'a Place, usize>,
    outputs: HashMap<&'a Place, usize>,
}

impl<'a> Writer<'a> {
    fn step(&mut self, text: String) -> usize {
        (self.reusable..self.steps.len()).find(|&at| self.steps[at] == text).unwrap_or_else(|| {
            self.steps.push(text);
            self.steps.len() - 1
        })
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Option<usize> {
        let number = if bits < 256 { bits.to_string() } else { format!("{bits:#x}") };
        Some(self.step(format!("Is({}, {number})", kind(ty)?)))
    }

    fn apply(&mut self, op: Op, ty: Type, arguments: &[usize]) -> Option<usize> {
        let [a, b, c] = [0, 1, 2].map(|at| arguments.get(at).unwrap_or(&0));
        Some(self.step(format!("Do({op:?}, {}, [{a}, {b}, {c}])", kind(ty)?)))
    }

    /// `guard` is the truth under which it runs.
    fn statement(&mut self, statement: &'a Statement, guard: Option<usize>) -> Option<()> {
        match (statement, guard) {
            (Statement::Set(Place::Rounding, node), _) if node.as_constant() == Some(0) => {}
            (Statement::Set(Place::Denormals, node), None) => {
                let mode = node.as_constant().filter(|mode| [FLUSH, KEEP].contains(mode))?;
                self.steps.push(format!("Flush({})", mode == FLUSH));
                self.reusable = self.steps.len();
            }
            (Statement::Set(Place::Rounding | Place::Denormals, _), _) => return None,
            (Statement::Set(place @ Place::Local(_), node), _) => {
                let mut value = self.value(node)?;
                if let Some(guard) = guard {
                    let old = self.read(place, node.ty())?;
                    value = self.apply(Op::Select, node.ty(), &[guard, value, old])?;
                }
                self.places.insert(place, value);
            }
            (Statement::Set(place, node), _) => {
                let value = self.value(node)?;
                self.outputs.insert(place, value);
            }
            (Statement::If(condition, then, otherwise), _) => {
                let holds = self.value(condition)?;
                let fails = self.apply(Op::Not, Type::BOOL, &[holds])?;
                for (truth, body) in [(holds, then), (fails, otherwise)] {
                    let truth = guard
                        .map_or(Some(truth), |guard| self.apply(Op::And, Type::BOOL, &[guard, truth]))?;
                    body.iter().try_for_each(|statement| self.statement(statement, Some(truth)))?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn read(&mut self, place: &Place, ty: Type) -> Option<usize> {
        match place {
            Place::Lane | Place::Clamp | Place::Ieee => Some(self.step(format!("{place:?}"))),
            _ => self.places.get(place).copied().or_else(|| self.constant(ty, 0)),
        }
    }

    fn value(&mut self, node: &Node) -> Option<usize> {
        let ty = node.ty();
        match node.expression() {
            Expression::Constant(bits) => self.constant(ty, *bits),
            Expression::Read(place) => self.read(place, ty),
            Expression::Apply(Op::Pack, parts) => {
                let (zero, word) = (self.constant(ty, 0)?, "u32".parse().ok()?);
                (0..).zip(parts).try_fold(zero, |all, (index, part)| {
                    let (at, part) =
                        (self.constant(word, (index * part.ty().bits()).into())?, self.value(part)?);
                    self.apply(Op::Insert, ty, &[all, at, part])
                })
            }
            Expression::Apply(op, arguments) if is_available(*op, [arguments[0].ty(), ty]) => {
                let arguments =
                    arguments.iter().map(|argument| self.value(argument)).collect::<Option<Vec<_>>>()?;
                self.apply(*op, ty, &arguments)
            }
            _ => None,
        }
    }
}
