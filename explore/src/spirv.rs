//! The pages of SPIR-V and of its extended sets.

use isakit_grammar::spirv::{
    Availability, Enumerant, IdRole, Instruction, Isa, KindDetail, Operand, OperandKind, Quantifier, Since,
};

use crate::notation::spelling;
use crate::{Cell, CellRole, Fact, KindPage, Layout, OperandRow, Page, ValueRow};

pub(crate) fn page(isa: &Isa, instruction: &Instruction) -> Page {
    let detail = &instruction.detail;
    let (words, note) = match isa.extended() {
        None => (vec![first_word(detail.opcode)], "The operands follow in this order.".to_owned()),
        Some(set) => {
            let note = match &set.import {
                Some(import) if import.is_prefix() => {
                    format!("A module imports the set as \"{}...\".", import.text())
                }
                Some(import) => format!("A module imports the set as \"{}\".", import.text()),
                None => "The set's import string is not known.".to_owned(),
            };
            (Vec::new(), note)
        }
    };
    let layout = Layout {
        title: format!("opcode {}", detail.opcode),
        syntax: syntax(isa, instruction),
        words,
        operands: detail.operands.iter().map(row).collect(),
        notes: vec![note],
        ..Layout::default()
    };
    Page {
        name: instruction.name.clone(),
        aliases: instruction.aliases.clone(),
        group: instruction.group.clone(),
        description: instruction.description.clone(),
        facts: facts(&detail.availability),
        layouts: vec![layout],
        ..Page::default()
    }
}

fn first_word(opcode: u32) -> Vec<Cell> {
    let half =
        |name: &str, low, content, role| Cell { name: name.to_owned(), high: low + 15, low, content, role };
    vec![
        half("word count", 16, String::new(), CellRole::Other),
        half("opcode", 0, format!("{opcode:016b}"), CellRole::Opcode),
    ]
}

fn placeholder(operand: &Operand) -> String {
    let name = if operand.name.is_empty() { &operand.kind } else { &operand.name };
    match operand.detail.quantifier {
        Quantifier::Optional => format!("[<{name}>]"),
        Quantifier::Repeated => format!("<{name}>..."),
        _ => format!("<{name}>"),
    }
}

fn syntax(isa: &Isa, instruction: &Instruction) -> String {
    let result = KindDetail::Id { role: IdRole::Result };
    let is_result =
        |operand: &&Operand| isa.operand_kind(&operand.kind).is_some_and(|kind| kind.detail == result);
    let (results, others): (Vec<_>, Vec<_>) = instruction.detail.operands.iter().partition(is_result);
    let start =
        results.into_iter().map(|result| placeholder(result) + " =").chain([instruction.name.clone()]);
    start.chain(others.into_iter().map(placeholder)).collect::<Vec<_>>().join(" ")
}

fn row(operand: &Operand) -> OperandRow {
    let quantifier = operand.detail.quantifier;
    let note = if quantifier == Quantifier::One { String::new() } else { spelling(&quantifier) };
    OperandRow { name: operand.name.clone(), kind: operand.kind.clone(), note, ..OperandRow::default() }
}

fn facts(availability: &Availability) -> Vec<Fact> {
    let since = match availability.since {
        since if since == Since::default() => None,
        since => Some(since.version().map_or_else(|| "no version has it".to_owned(), String::from)),
    };
    let facts = [
        Fact::listing("since", since.as_slice()),
        Fact::listing("until", availability.until.map(String::from).as_slice()),
        Fact::listing("capabilities", &availability.capabilities),
        Fact::listing("extensions", &availability.extensions),
        Fact::listing("status", availability.provisional.then(|| "provisional".to_owned()).as_slice()),
    ];
    facts.into_iter().flatten().collect()
}

pub(crate) fn kind_page(kind: &OperandKind) -> KindPage {
    let summary = match &kind.detail {
        KindDetail::Id { role } => format!("An id: {}.", spelling(role).replace('_', " ")),
        KindDetail::Literal { literal } => format!("A literal: {}.", spelling(literal).replace('_', " ")),
        KindDetail::Composite { bases } => format!("Several operands: {}.", bases.join(", ")),
        KindDetail::Value { .. } => "One of these values, followed by its parameters.".to_owned(),
        KindDetail::Mask { .. } => "Any of these bits, followed by their parameters.".to_owned(),
        _ => String::new(),
    };
    let row = |enumerant: &Enumerant| {
        let (value, detail) = (enumerant.value, &enumerant.detail);
        let parameters: Vec<_> = detail.parameters.iter().map(placeholder).collect();
        let own = [Fact::listing("parameters", &parameters), Fact::listing("aliases", &enumerant.aliases)];
        let facts = own.into_iter().flatten().chain(facts(&detail.availability));
        let notes: Vec<_> = facts.map(|fact| format!("{}: {}", fact.label, fact.text)).collect();
        let is_mask = matches!(kind.detail, KindDetail::Mask { .. });
        let value = if is_mask { format!("{value:#x}") } else { value.to_string() };
        ValueRow { name: enumerant.name.clone(), value, note: notes.join("; ") }
    };
    KindPage {
        name: kind.name.clone(),
        description: kind.description.clone(),
        summary,
        values: kind.enumerants().unwrap_or_default().iter().map(row).collect(),
    }
}
