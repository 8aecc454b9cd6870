//! Binds a program's inputs and outputs to the emulator's operands, so that modifiers can be applied around
//! it.

use isakit_emu_ir::definition::{Item, Place, Port, Type, View};
use isakit_grammar::semantics::{self as tree, Element};
use isakit_isa::amd::Instruction;

use super::value::format_of;

/// Renames a program's ports (its inputs or outputs) to the operand names in the instruction's tables.
pub(super) fn ports(
    ports: &[(tree::Place, tree::Type)],
    instruction: &Instruction,
) -> Result<Vec<Port<'static>>, String> {
    let bind = |(place, ty): &(tree::Place, tree::Type)| {
        let place = match place {
            tree::Place::Operand(name, own) => {
                let operand = instruction
                    .operand(name)
                    .ok_or_else(|| format!("defined with `{name}`, which it lacks"))?;
                Place::Operand(operand.name(), view(*own))
            }
            tree::Place::Field(name) => {
                Place::Field(instruction.form().encoding().field(name).map_or("", |field| field.name()))
            }
            tree::Place::Scc => Place::Scc,
            tree::Place::Vcc => Place::Vcc,
            tree::Place::Exec => Place::Exec,
            tree::Place::M0 => Place::M0,
            tree::Place::Pc => Place::Pc,
            _ => unreachable!("the checks of a program admit no input or output `{place}`"),
        };
        Ok(Port(place, Type(item(*ty), ty.count() as u16)))
    };
    ports.iter().map(bind).collect()
}

fn view(view: tree::View) -> View {
    match view {
        tree::View::Mix => View::Mix,
        tree::View::Low => View::Low,
        tree::View::High => View::High,
        tree::View::Padded => View::Padded,
        _ => View::Plain,
    }
}

fn item(ty: tree::Type) -> Item {
    match ty.element() {
        Element::Unsigned(bits) => Item::Unsigned(bits),
        Element::Signed(bits) => Item::Signed(bits),
        _ => format_of(ty).map_or(Item::Bool, Item::Float),
    }
}
