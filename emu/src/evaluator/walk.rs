//! Runs the statements of a program.

use isakit_emu_ir::custom::{Env, Machine, Storage};
use isakit_emu_numeric::Mode;
use isakit_grammar::semantics::{Expression, Node, Op, Place, Program, Statement, Type};

use super::operation;
use super::value::Value;
use crate::wave::mode;

/// How many statements one run may take, so that loops inside loops end too.
const MAX_STEPS: u32 = 1 << 20;

/// Why a list of statements was left before its end.
enum Stop {
    Exit(u16),
    Error(String),
}

struct Walk<'a, 'm> {
    program: &'a Program,
    env: Env,
    inputs: &'a [[u32; 32]],
    outputs: &'a mut [[u32; 32]],
    /// In the order of [`Program::locals`].
    locals: Vec<[u32; 32]>,
    machine: Option<&'a mut (dyn Machine + 'm)>,
    steps: u32,
}

/// Runs `program` for one lane, or for the wave. Only one with loads or stores needs a `machine`.
pub(super) fn run<'a>(
    program: &'a Program,
    env: Env,
    inputs: &'a [[u32; 32]],
    outputs: &'a mut [[u32; 32]],
    machine: Option<&'a mut (dyn Machine + '_)>,
) -> Result<(), String> {
    if inputs.len() < program.inputs().len() || outputs.len() < program.outputs().len() {
        return Err("the values do not match the definition's signature".to_owned());
    }
    let locals = vec![[0; 32]; program.locals().len()];
    match (Walk { program, env, inputs, outputs, locals, machine, steps: 0 }).all(program.body()) {
        Err(Stop::Error(problem)) => Err(problem),
        _ => Ok(()),
    }
}

/// Whether statements load or store registers by their numbers.
pub(super) fn reaches_registers(body: &[Statement]) -> bool {
    fn reaches(node: &Node) -> bool {
        matches!(node.expression(), Expression::Apply(op, arguments) if op.is_load() && space(*op).is_none() || arguments.iter().any(reaches))
    }
    body.iter().any(|statement| match statement {
        Statement::Set(_, value) => reaches(value),
        Statement::Store(target, value) => reaches(target) || reaches(value),
        Statement::If(condition, then, otherwise) => {
            reaches(condition) || reaches_registers(then) || reaches_registers(otherwise)
        }
        Statement::Block(_, body) | Statement::Loop(_, body) => reaches_registers(body),
        _ => false,
    })
}

fn position(ports: &[(Place, Type)], place: &Place) -> usize {
    ports.iter().position(|(known, _)| known == place).expect("a program lists every place that it uses")
}

impl Walk<'_, '_> {
    fn all(&mut self, body: &[Statement]) -> Result<(), Stop> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(Stop::Error(format!("the definition ran more than {MAX_STEPS} statements")));
        }
        let leaving = |label: &u16, result| match result {
            Err(Stop::Exit(left)) if left == *label => Ok(()),
            other => other,
        };
        match statement {
            Statement::Set(place, node) => self.value(node).map(|value| self.set(place, &value)),
            Statement::Store(target, node) => {
                let Expression::Apply(op, address) = target.expression() else { return Ok(()) };
                let (address, value) = (self.value(&address[0])?, self.value(node)?);
                self.store(*op, address.bits() as u64, &value).map_err(Stop::Error)
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.value(condition)?.is_true();
                self.all(if holds { then } else { otherwise })
            }
            Statement::Block(label, body) => leaving(label, self.all(body)),
            Statement::Loop(label, body) => {
                let rounds = (0..Statement::MAX_ROUNDS).try_for_each(|_| self.all(body));
                let endless =
                    || format!("a loop of the definition went round {} times", Statement::MAX_ROUNDS);
                leaving(label, rounds.and_then(|()| Err(Stop::Error(endless()))))
            }
            Statement::Exit(label) => Err(Stop::Exit(*label)),
            _ => Err(Stop::Error(format!("the evaluator lacks {statement:?}"))),
        }
    }

    fn set(&mut self, place: &Place, value: &Value) {
        let mode = Mode(self.env.mode);
        match place {
            Place::Rounding => self.env.mode = mode.with_rounding(value.words[0]).0,
            Place::Denormals => self.env.mode = mode.with_denormals(value.words[0]).0,
            Place::Local(_) => self.locals[position(self.program.locals(), place)] = value.words,
            _ => self.outputs[position(self.program.outputs(), place)] = value.words,
        }
    }

    fn value(&mut self, node: &Node) -> Result<Value, Stop> {
        let ty = node.ty();
        Ok(match node.expression() {
            Expression::Constant(bits) => Value::new(ty, *bits),
            Expression::Read(Place::Lane) => Value::new(ty, self.env.lane.into()),
            Expression::Read(Place::Clamp) => Value::new(ty, self.env.clamp.into()),
            Expression::Read(Place::Ieee) => Value::new(ty, (self.env.mode & mode::IEEE != 0).into()),
            Expression::Read(place @ Place::Local(_)) => {
                Value { ty, words: self.locals[position(self.program.locals(), place)] }
            }
            Expression::Read(place) => {
                Value::from_words(ty, &self.inputs[position(self.program.inputs(), place)])
            }
            // Evaluate only the chosen side, because the other may be a load that would fail.
            Expression::Apply(Op::Select, arguments) => {
                let holds = self.value(&arguments[0])?.is_true();
                self.value(&arguments[if holds { 1 } else { 2 }])?
            }
            Expression::Apply(op, arguments) if op.is_load() => {
                let address = self.value(&arguments[0])?.bits() as u64;
                self.load(*op, address, ty).map_err(Stop::Error)?
            }
            Expression::Apply(op, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
                operation::apply(*op, ty, Mode(self.env.mode), &arguments)
            }
            other => return Err(Stop::Error(format!("the evaluator lacks {other:?}"))),
        })
    }

    fn machine(&mut self) -> Result<&mut dyn Machine, String> {
        match &mut self.machine {
            Some(machine) => Ok(&mut **machine),
            None => Err("the definition reaches beyond its operands".to_owned()),
        }
    }

    fn load(&mut self, op: Op, address: u64, ty: Type) -> Result<Value, String> {
        let (machine, mut words) = (self.machine()?, [0u32; 32]);
        match space(op) {
            Some(space) => machine.read(
                space,
                address,
                &mut bytemuck::cast_slice_mut(&mut words)[..ty.bits() as usize / 8],
            )?,
            None => {
                for ((register, lane), word) in registers(op, address, ty).zip(&mut words) {
                    *word = if op == Op::LoadVgpr {
                        machine.vgpr(register, lane)
                    } else {
                        machine.sgpr(register)
                    };
                }
            }
        }
        Ok(Value::from_words(ty, &words))
    }

    fn store(&mut self, op: Op, address: u64, value: &Value) -> Result<(), String> {
        let machine = self.machine()?;
        if let Some(space) = space(op) {
            return machine.write(
                space,
                address,
                &bytemuck::cast_slice(&value.words)[..value.ty.bits() as usize / 8],
            );
        }
        for ((register, lane), &word) in registers(op, address, value.ty).zip(&value.words) {
            if op == Op::LoadVgpr {
                machine.set_vgpr(register, lane, word)
            } else {
                machine.set_sgpr(register, word)
            }
        }
        Ok(())
    }
}

/// The memory that a load reads, unless it reads registers.
fn space(op: Op) -> Option<Storage> {
    match op {
        Op::LoadGlobal => Some(Storage::Global),
        Op::LoadLds => Some(Storage::Lds),
        _ => None,
    }
}

/// The register and the lane of each dword of a `ty` at `address`.
fn registers(op: Op, address: u64, ty: Type) -> impl Iterator<Item = (u32, u32)> {
    let (first, lane) = if op == Op::LoadVgpr { (address / 64, address as u32 % 64) } else { (address, 0) };
    let first = u32::try_from(first).unwrap_or(u32::MAX);
    (0..ty.bits().div_ceil(32)).map(move |word| (first.saturating_add(word), lane))
}
