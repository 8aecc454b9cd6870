//! How a program's inputs and outputs are bound to an instruction, in the emulator's terms.

use std::collections::BTreeMap;

use heck::ToShoutySnakeCase;
use isakit_grammar::semantics::{Element, FloatFormat, Place, Program, Type, View};

/// The slots that signatures have used, by the names of their constants.
#[derive(Default)]
pub(super) struct Slots(BTreeMap<String, String>);

impl Slots {
    /// The first three arguments of `computed`.
    pub fn signature(&mut self, program: &Program) -> String {
        let [inputs, outputs] = [program.inputs(), program.outputs()].map(|ports| {
            ports.iter().map(|(place, ty)| self.constant(slot(place, *ty))).collect::<Vec<_>>().join(", ")
        });
        let is_padded =
            program.outputs().iter().any(|(place, _)| matches!(place, Place::Operand(_, View::Padded)));
        let traits = match (program.reads(&Place::Clamp), is_padded) {
            (false, false) => "PLAIN",
            (true, false) => "SATURATES",
            (false, true) => "ZEROES_HIGH",
            (true, true) => "SATURATES | ZEROES_HIGH",
        };
        format!("&[{inputs}], &[{outputs}], {traits}")
    }

    /// A name such as `SRC0_F32`.
    fn constant(&mut self, slot: String) -> String {
        let words = slot.replace("Slot(", "").replace("Operand(", "").replace("Type::", "");
        let mut name = words.replace(|c: char| !c.is_ascii(), "").to_shouty_snake_case();
        while !name.starts_with(char::is_alphabetic) || self.0.get(&name).is_some_and(|known| *known != slot)
        {
            name.insert_str(0, "OTHER_");
        }
        self.0.insert(name.clone(), slot);
        name
    }

    pub fn constants(&self) -> String {
        self.0.iter().map(|(name, slot)| format!("const {name}: Slot<'_> = {slot};\n")).collect()
    }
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
