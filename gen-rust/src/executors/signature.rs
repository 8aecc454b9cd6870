//! How a program's inputs and outputs are bound to an instruction, in the emulator's terms.

use isakit_grammar::semantics::{Element, FloatFormat, Place, Program, Type, View};

pub(super) fn of(program: &Program) -> String {
    let slots = |ports: &[(Place, Type)]| {
        ports.iter().map(|(place, ty)| slot(place, *ty)).collect::<Vec<_>>().join(", ")
    };
    format!(
        "Signature {{ inputs: &[{}], outputs: &[{}], saturates: {}, zeroes_high: {} }}",
        slots(program.inputs()),
        slots(program.outputs()),
        program.reads(&Place::Clamp),
        program.outputs().iter().any(|(place, _)| matches!(place, Place::Operand(_, View::Padded))),
    )
}

fn slot(place: &Place, ty: Type) -> String {
    let name = match place {
        Place::Operand(name, _) => format!("Operand({name:?})"),
        Place::Field(name) => format!("Field({name:?})"),
        register => format!("{register:?}"),
    };
    format!("Slot({name}, Type::{})", slot_type(place, ty))
}

fn slot_type(place: &Place, ty: Type) -> String {
    let name = match (place, ty.element(), ty.count(), ty.bits()) {
        (Place::Operand(_, View::Mix), ..) => "Mix",
        (Place::Operand(_, View::Low), ..) => "F16Low",
        (Place::Operand(_, View::High), ..) => "F16High",
        (Place::Scc, ..) => "Bit",
        (_, Element::Bool, ..) => "Mask",
        (.., bits @ 65..) => return format!("Wide({})", bits.div_ceil(32)),
        (_, Element::Float(FloatFormat::F16), 1, _) => "F16",
        (_, Element::Float(FloatFormat::F16), 2, _) => "PkF16",
        (_, Element::Float(FloatFormat::Bf16), 1, _) => "Bf16",
        (_, Element::Float(FloatFormat::Bf16), 2, _) => "PkBf16",
        (_, Element::Float(FloatFormat::F32), 1, _) => "F32",
        (_, Element::Float(FloatFormat::F32), 2, _) => "PkF32",
        (_, Element::Float(FloatFormat::F64), ..) => "F64",
        (_, Element::Signed(16), 1, _) => "I16",
        (_, Element::Signed(32), 1, _) => "I32",
        (_, Element::Signed(64), 1, _) => "I64",
        (.., 2, 32) => "PkB16",
        (.., 2, 64) => "PkB32",
        (.., 16) => "B16",
        (.., 33..) => "B64",
        _ => "B32",
    };
    name.to_owned()
}
