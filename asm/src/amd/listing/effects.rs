//! The effects of an instruction, as the keys that a JSON listing gives it.

use isakit_isa::amd::text::Msbs;
use isakit_isa::amd::{Instruction, MemoryAccess, Property, RegisterFile, Role, Use, Value};
use serde_json::{Value as Json, json};

/// The JSON keys and values for an instruction's effects, in the order that a listing prints them. `msbs`
/// holds the high bits of vector register numbers that are in force. Keys that do not apply are left out.
/// `docs/effects.md` describes them.
pub fn effects_json(instruction: &Instruction, msbs: Msbs) -> Vec<(&'static str, Json)> {
    let registers = |is_wanted: fn(&Use) -> bool| {
        let mut all = Vec::new();
        let uses = msbs.uses(instruction).filter(|(one, _)| is_wanted(one));
        for name in uses.flat_map(|(one, added)| names(instruction, one.value, added)) {
            if !all.contains(&name) {
                all.push(name);
            }
        }
        Json::from(all)
    };
    let raises = instruction.raises().map(|raise| {
        json!({ "counter": raise.counter.name(), "in_order": raise.in_order, "guards_sources": raise.guards_sources })
    });
    let waits = instruction.waits().map(|wait| (wait.counter.name(), wait.count));
    let mut accesses = instruction.memory().map(access);
    let always = [
        ("reads", registers(|one| !one.is_write)),
        ("writes", registers(|one| one.is_write)),
        ("flow", instruction.flow().name().into()),
        ("class", instruction.class().name().into()),
    ];
    let sometimes = [
        ("memory", accesses.next().into()),
        ("second_memory", accesses.next().into()),
        ("partial_writes", registers(|one| one.role == Role::Kept)),
        ("indexed", registers(|one| one.is_indexed)),
        ("raises", raises.collect()),
        ("waits", waits.collect()),
        ("properties", instruction.properties().map(Property::name).collect()),
    ];
    let applies = |(_, value): &(&str, Json)| match value {
        Json::Array(items) => !items.is_empty(),
        Json::Object(members) => !members.is_empty(),
        other => !other.is_null(),
    };
    always.into_iter().chain(sometimes.into_iter().filter(applies)).collect()
}

/// The name of each single register. On CDNA 5, the numbers of vector registers go on past 255.
fn names(instruction: &Instruction, value: Value, added: u16) -> Vec<String> {
    match value {
        Value::Register(range) if range.file == RegisterFile::Vector => {
            let first = added + u16::from(range.index);
            (first..first + u16::from(range.count)).map(|number| format!("v{number}")).collect()
        }
        Value::Register(range) => range
            .singles()
            .map(|single| instruction.architecture().register_name(single).to_string())
            .collect(),
        Value::Special(special) => vec![special.name().to_owned()],
        _ => Vec::new(),
    }
}

fn access(access: MemoryAccess) -> Json {
    let MemoryAccess { space, access, bytes, offset, .. } = access;
    json!({ "space": space.name(), "access": access.name(), "bytes": bytes, "offset": offset })
}
