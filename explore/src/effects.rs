//! The effects of a form, as lines for a reader.

use indexmap::IndexSet;
use isakit_grammar::amd::{Flow, Form, Formula, Instruction, Isa, MemoryAccess, Raise, Role, Use, Wait};

use crate::Fact;
use crate::notation::formula;

/// A formula longer than this is replaced by the names of the fields that it depends on.
const LONGEST_FORMULA: usize = 32;

/// The effects of `form` as labelled lines. The list is empty if the grammar has no effects for it.
pub(crate) fn facts(isa: &Isa, instruction: &Instruction, form: &Form) -> Vec<Fact> {
    let Some(effects) = isa.set.effects_of(form) else { return Vec::new() };
    let uses = effects.all_uses(form.operands.iter().chain(&instruction.detail.implicit));
    let flow =
        (effects.flow != Flow::Next).then(|| format!("{}. {}", effects.flow.name(), effects.flow.about()));
    let properties =
        effects.properties.iter().map(|it| words(it.property.name()) + &condition(it.when.as_ref()));
    let facts = [
        fact("reads", uses.iter().filter(|one| !one.writes).map(register)),
        fact("writes", uses.iter().filter(|one| one.writes).map(register)),
        fact("memory", effects.memory.iter().map(access)),
        fact("counts on", effects.raises.iter().map(raise)),
        fact("waits on", effects.waits.iter().map(wait)),
        fact("flow", flow),
        fact("also", properties),
    ];
    facts.into_iter().flatten().collect()
}

/// Semicolons separate the items, since an item can have commas.
fn fact(label: &str, items: impl IntoIterator<Item = String>) -> Option<Fact> {
    let text = Vec::from_iter(IndexSet::<String>::from_iter(items)).join("; ");
    (!text.is_empty()).then(|| Fact { label: label.to_owned(), text })
}

fn words(name: &str) -> String {
    name.replace('_', " ")
}

fn collect_fields<'a>(formula: &'a Formula, fields: &mut IndexSet<&'a str>) {
    match formula {
        Formula::Field(name) => _ = fields.insert(name),
        Formula::WaveSize => _ = fields.insert("the wave size"),
        Formula::Apply(_, arguments) => {
            arguments.iter().for_each(|argument| collect_fields(argument, fields))
        }
        _ => {}
    }
}

/// Text such as `depending on DMASK, D16`.
fn dependence(formula: &Formula) -> String {
    let mut fields = IndexSet::new();
    collect_fields(formula, &mut fields);
    format!("depending on {}", Vec::from_iter(fields).join(", "))
}

fn short(value: &Formula) -> Option<String> {
    Some(formula(value)).filter(|text| text.len() <= LONGEST_FORMULA)
}

/// Text such as ` if GLC`. It is empty for a condition that always holds.
fn condition(test: Option<&Formula>) -> String {
    match test {
        None | Some(Formula::Number(1..)) => String::new(),
        Some(test) => {
            short(test).map_or_else(|| format!(" {}", dependence(test)), |text| format!(" if {text}"))
        }
    }
}

/// Text such as `4 bytes` or `bytes depending on M0`.
fn amount(count: &Formula, unit: &str) -> String {
    match count {
        Formula::Number(1) => format!("1 {unit}"),
        Formula::Number(count) => format!("{count} {unit}s"),
        _ => format!("{unit}s {}", dependence(count)),
    }
}

fn part(bytes: &Formula) -> String {
    match bytes {
        Formula::Number(0b0011) => "the low half".to_owned(),
        Formula::Number(0b1100) => "the high half".to_owned(),
        Formula::Number(mask) if mask.is_power_of_two() => format!("byte {}", mask.ilog2()),
        Formula::Number(mask) => format!("the bytes {mask:#06b}"),
        _ => format!("bytes {}", dependence(bytes)),
    }
}

fn register(one: &Use) -> String {
    let start = |first: &Formula| match first {
        Formula::Number(first) => format!("from its register {first}"),
        _ => format!("from a register {}", dependence(first)),
    };
    let notes = [
        one.role.filter(|&role| role != Role::Data).map(|role| role.name().to_owned()),
        one.count.as_ref().filter(|_| one.field.is_none()).map(|count| amount(count, "register")),
        one.first.as_ref().map(start),
        one.bytes.as_ref().map(part),
        one.crosses_lanes.then(|| "across lanes".to_owned()),
        one.indexed.then(|| "M0 is added to its number".to_owned()),
        one.conditional.as_ref().map(|test| format!("may keep its old value{}", condition(Some(test)))),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let mut text = one.operand.clone();
    text.extend(one.field.as_ref().map(|field| format!(" in {field}")));
    text.extend((!notes.is_empty()).then(|| format!(" ({})", notes.join("; "))));
    text + &condition(one.when.as_ref())
}

fn access(access: &MemoryAccess) -> String {
    let mut text = format!("{} {}", words(access.space.name()), access.access.name());
    if access.bytes != Formula::Number(0) {
        text += &format!(" of {}", amount(&access.bytes, "byte"));
    }
    if access.offset != Formula::Number(0) {
        let offset = short(&access.offset).unwrap_or_else(|| dependence(&access.offset));
        text += &format!(" at the {}offset {offset}", if access.signed_bits > 0 { "signed " } else { "" });
    }
    text + &condition(access.when.as_ref())
}

fn raise(raise: &Raise) -> String {
    let order = match (raise.guards_sources, raise.in_order) {
        (true, _) => "until its sources are read",
        (false, true) => "in order",
        (false, false) => "out of order",
    };
    format!("{} ({order}){}", raise.counter.name(), condition(raise.when.as_ref()))
}

fn wait(wait: &Wait) -> String {
    match wait.count {
        Formula::Number(count) => format!("{} down to {count}", wait.counter.name()),
        _ => wait.counter.name().to_owned(),
    }
}
