//! Decides how a function's flushes are done. Explicit ones take two to four instructions each, so the host's
//! control register does the work where it can.

use isakit_emu_ir::{FloatOp, Function, Node, Op, Precision, Relations, Value};
use isakit_emu_machine::touch::Direction;
use isakit_emu_numeric::Rounding;

use super::Selector;
use crate::graph::{Class, Id};
use crate::x86::{Task, Test, Width};

/// The host reads its flags slowly, but while other instructions run. That pays once it saves this many.
const COST_OF_READING_FLAGS: usize = 24;

/// How the flushes of a function are done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::x86) enum Flushing {
    /// By instructions.
    Explicit,
    /// The host takes every denormal operand as a zero.
    ByHost,
    /// Some are left out, on the guess that they change nothing. The host sets a flag when an operand is a
    /// denormal, and a guard tests that flag.
    Guessed,
}

/// What a node has to do with the guess that no flush changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    None,
    /// A flush that is left out, since all that reads it would set the flag.
    Skipped,
    /// A flush that has other readers too. A comparison takes its place, only to set the flag.
    Probed,
    /// Arithmetic that reads such a flush, and so must run before the guard.
    Witness,
}

/// How to flush in a function, and the role of each of its values. Without `may_guess`, no value has a role.
pub(super) fn plan(function: &Function, width: Width, may_guess: bool) -> (Flushing, Vec<Role>) {
    let mut roles = vec![Role::None; function.value_count()];
    let flushes = function.order.iter().filter(|&&value| is_flush(&function[value])).count();
    if flushes > 2 && sees_no_denormal(function) {
        return (Flushing::ByHost, roles);
    }
    let mut flushing = Flushing::Explicit;
    if may_guess && flushes > 0 {
        let mut readers = vec![0; function.value_count()];
        function
            .order
            .iter()
            .flat_map(|&value| function.inputs(value))
            .for_each(|input| readers[input.index()] += 1);
        for segment in function.order.split(|&value| matches!(function[value].op, Op::Checkpoint(_))).skip(1)
        {
            let early = segment.split(|&value| has_effect(function, value)).next().unwrap_or_default();
            assign_roles(function, early, &mut readers, &mut roles);
            if early.iter().map(|&value| saving(function, value, roles[value.index()], width)).sum::<usize>()
                >= COST_OF_READING_FLAGS
            {
                flushing = Flushing::Guessed;
            } else {
                early.iter().for_each(|value| roles[value.index()] = Role::None);
            }
        }
    }
    (flushing, roles)
}

fn is_flush(node: &Node) -> bool {
    matches!(node.op, Op::Float(FloatOp::Flush, ..))
}

/// Whether no operation of a function must see a denormal operand.
fn sees_no_denormal(function: &Function) -> bool {
    function.order.iter().all(|&value| match function[value].op {
        Op::Float(FloatOp::Flush | FloatOp::FromInteger | FloatOp::FromHalf | FloatOp::ToInteger, ..) => true,
        Op::Float(FloatOp::Convert, Precision::Double, Rounding::NearestEven)
        | Op::Float(FloatOp::ToHalf, _, Rounding::NearestEven) => true,
        Op::Float(FloatOp::Compare(relations), ..) if relations.ignores_sizes() => true,
        Op::Float(..) => function[value].arguments().iter().all(|&argument| function[argument].is_normal),
        _ => true,
    })
}

/// Whether what follows a node may be unable to run before the guards of its checkpoint.
fn has_effect(function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::Exit(_) => true,
        Op::Call(index) => !function.calls[index as usize].helper.is_pure(),
        Op::Access(index) => {
            let access = &function.accesses[index as usize];
            access.shape.reach().is_none() || access.direction != Direction::Read || access.is_ordered
        }
        _ => false,
    }
}

/// Whether the host sets the flag for each denormal operand that could change an operation's result. It does
/// not where an instruction names its rounding, divides by zero, or takes the root of a negative number.
fn reports_denormals(op: Op) -> bool {
    use FloatOp::*;
    matches!(op, Op::Float(Add | Sub | Mul | Fma | QuickFma | Compare(_) | Convert, _, Rounding::NearestEven))
}

/// `readers` counts the readers of each value that are not yet known to report denormals.
fn assign_roles(function: &Function, nodes: &[Value], readers: &mut [u32], roles: &mut [Role]) {
    for &value in nodes.iter().rev() {
        let node = &function[value];
        if is_flush(node) {
            roles[value.index()] = if readers[value.index()] == 0 { Role::Skipped } else { Role::Probed };
        } else if reports_denormals(node.op) {
            // A flush before these nodes already has its role, so its count no longer matters.
            for argument in node.arguments().iter().filter(|&&argument| is_flush(&function[argument])) {
                readers[argument.index()] -= 1;
                roles[value.index()] = Role::Witness;
            }
        }
    }
}

/// How many instructions a node's role saves.
fn saving(function: &Function, value: Value, role: Role, width: Width) -> usize {
    let (node, explicit) = (&function[value], if width == Width::Zmm { 2 } else { 4 });
    let bytes = if matches!(node.op, Op::Float(_, Precision::Double, _)) { 8 } else { 4 };
    let registers = if node.is_uniform { 1 } else { function.lanes * bytes / width.bytes() };
    match role {
        Role::Skipped => registers * explicit,
        Role::Probed => registers * (explicit - 1),
        Role::None | Role::Witness => 0,
    }
}

impl Selector<'_> {
    /// Selects a chunk of a floating-point node, as its role says.
    pub(super) fn float_in_role(&mut self, value: Value, chunk: usize) -> [Id; 2] {
        let (node, role) = (self.function[value], self.roles[value.index()]);
        let Op::Float(op, precision, rounding) = node.op else { unreachable!("{:?} is no float", node.op) };
        if matches!(role, Role::None | Role::Witness) {
            let result = self.float(op, precision, rounding, node.arguments(), chunk);
            self.segment.witnesses.extend(result.into_iter().filter(|_| role == Role::Witness));
            return result;
        }
        let number = self.floats(node.arguments()[0], precision, chunk);
        for half in number.into_iter().filter(|_| role == Role::Probed) {
            let probe = self.simd(self.float_comparison(Relations::EQUAL, precision), &[half; 2]);
            self.segment.probes.push(probe);
        }
        number
    }

    /// Adds the guard for the flushes that were left out since the last checkpoint.
    pub(super) fn guard_against_denormals(&mut self) {
        let (mut earlier, probes) =
            (std::mem::take(&mut self.segment.witnesses), std::mem::take(&mut self.segment.probes));
        earlier.extend(&probes);
        if !earlier.is_empty() {
            let (way, values) = &self.segment.retreat;
            let task = Task::Guard(Test::SawDenormal, *way);
            let guard = self.out.graph.add(task, Class::None, values, &earlier);
            self.segment.checks.extend(probes.into_iter().chain([guard]));
        }
    }
}
