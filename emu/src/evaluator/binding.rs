//! A program's inputs and outputs in the emulator's terms, so that modifiers apply around it.

use isakit_grammar::semantics::{self as tree, Element, FloatFormat, Program, View};
use isakit_isa::amd::Instruction;

use crate::executor::{Place, Signature, Slot, Type};

pub(super) fn signature<'a>(
    program: &Program,
    inputs: &'a [Slot<'a>],
    outputs: &'a [Slot<'a>],
) -> Signature<'a> {
    let is_padded = |(place, _): &(tree::Place, _)| matches!(place, tree::Place::Operand(_, View::Padded));
    let (saturates, zeroes_high) =
        (program.reads(&tree::Place::Clamp), program.outputs().iter().any(is_padded));
    Signature { inputs, outputs, saturates, zeroes_high }
}

/// The slots of `ports`, under the names that the instruction's own tables have for them.
pub(super) fn slots(
    ports: &[(tree::Place, tree::Type)],
    instruction: &Instruction,
) -> Result<Vec<Slot<'static>>, String> {
    let bind = |(place, ty): &(tree::Place, tree::Type)| {
        let Slot(own, kind) = slot(place, *ty);
        let place = match own {
            Place::Operand(name) => {
                let operand = instruction.operand(name);
                Place::Operand(
                    operand.ok_or_else(|| format!("defined with `{name}`, which it lacks"))?.name(),
                )
            }
            Place::Field(name) => {
                Place::Field(instruction.form().encoding().field(name).map_or("", |field| field.name()))
            }
            Place::Scc => Place::Scc,
            Place::Vcc => Place::Vcc,
            Place::Exec => Place::Exec,
            Place::M0 => Place::M0,
            Place::Pc => Place::Pc,
        };
        Ok(Slot(place, kind))
    };
    ports.iter().map(bind).collect()
}

pub(super) fn slot(place: &tree::Place, ty: tree::Type) -> Slot<'_> {
    match place {
        tree::Place::Operand(name, View::Mix) => Slot(Place::Operand(name), Type::Mix),
        tree::Place::Operand(name, View::Low) => Slot(Place::Operand(name), Type::F16Low),
        tree::Place::Operand(name, View::High) => Slot(Place::Operand(name), Type::F16High),
        tree::Place::Operand(name, _) => Slot(Place::Operand(name), kind(ty)),
        tree::Place::Field(name) => Slot(Place::Field(name), kind(ty)),
        tree::Place::Scc => Slot(Place::Scc, Type::Bit),
        tree::Place::Vcc => Slot(Place::Vcc, kind(ty)),
        tree::Place::Exec => Slot(Place::Exec, kind(ty)),
        tree::Place::M0 => Slot(Place::M0, kind(ty)),
        tree::Place::Pc => Slot(Place::Pc, kind(ty)),
        _ => unreachable!("the checks of a program admit no input or output `{place}`"),
    }
}

fn kind(ty: tree::Type) -> Type {
    let (single, pair) = match ty.element() {
        Element::Bool => return Type::Mask,
        Element::Float(FloatFormat::F16) => (Some(Type::F16), Some(Type::PkF16)),
        Element::Float(FloatFormat::Bf16) => (Some(Type::Bf16), Some(Type::PkBf16)),
        Element::Float(FloatFormat::F32) => (Some(Type::F32), Some(Type::PkF32)),
        Element::Float(FloatFormat::F64) => (Some(Type::F64), None),
        Element::Signed(16) => (Some(Type::I16), Some(Type::PkB16)),
        Element::Signed(32) => (Some(Type::I32), Some(Type::PkB32)),
        Element::Signed(64) => (Some(Type::I64), None),
        Element::Unsigned(16) => (None, Some(Type::PkB16)),
        Element::Unsigned(32) => (None, Some(Type::PkB32)),
        _ => (None, None),
    };
    let known = [single, pair].get(ty.count() as usize - 1).copied().flatten();
    known.unwrap_or(match ty.bits() {
        16 => Type::B16,
        ..=32 => Type::B32,
        33..=64 => Type::B64,
        bits => Type::Wide(bits.div_ceil(32) as u8),
    })
}
