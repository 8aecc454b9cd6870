//! A grammar as a tree in which everything has a name, so that two can be compared part by part.
//!
//! The tree is made from the canonical JSON, so whatever the model gains is compared too.

use indexmap::IndexMap;
use isakit_grammar::Grammar;
use isakit_grammar::amd::{Constraint, Formula, Piece};
use serde::Deserialize;
use serde_json::Value;

use crate::{Item, format, notation};

/// The keys that are not compared, because they hold only prose or the layout of the vendor's file.
const LEFT_OUT: [&str; 5] = ["description", "rows", "hex_digits", "subgroups", "header"];

/// The keys of the lists whose members are compared one by one, each with the word for one member.
const PART_LISTS: [(&str, &str); 10] = [
    ("forms", "form"),
    ("operands", "operand"),
    ("implicit", "implicit operand"),
    ("parameters", "parameter"),
    ("fields", "field"),
    ("views", "view"),
    ("enumerants", "value"),
    ("literals", "literal"),
    ("processors", "processor"),
    ("classes", "class"),
];

/// The lists in which order matters.
const ORDERED_LISTS: [&str; 2] = ["operands", "parameters"];

/// Nodes by their sort and name.
pub(crate) type Nodes<Sort> = IndexMap<(Sort, String), Node>;

/// An item, or a part of one.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Node {
    /// What else it may be called in the other grammar. For an operand, that is its position.
    pub aliases: Vec<String>,
    pub properties: IndexMap<String, String>,
    pub parts: Nodes<&'static str>,
    /// The names of its operands or parameters.
    pub order: Vec<String>,
}

/// Every item of `grammar`. The one that stands for the set as a whole has no name.
pub(crate) fn items(grammar: &Grammar) -> Nodes<Item> {
    let mut json = serde_json::to_value(grammar).unwrap_or_default();
    if let Some(isa) = grammar.as_amd() {
        // Indices into a pool can differ between equal grammars, so compare the text that they refer to.
        for (index, instruction) in isa.instructions.iter().enumerate() {
            let row = &mut json["instructions"][index];
            row["semantics"] = isa.definition(instruction).map(ToString::to_string).into();
            // The class and the effects are not compared, because they follow from the rest and from isakit's
            // rules.
            row["class"].take();
            for (index, form) in instruction.detail.forms.iter().enumerate() {
                row["forms"][index]["effects"].take();
                row["forms"][index]["syntax"] = format::of(isa, form).into();
            }
        }
        for pool in ["semantics", "intrinsics", "syntax", "effects"] {
            json["set"][pool].take();
        }
    }
    let mut items = IndexMap::new();
    let lists = [
        (Item::Instruction, json["instructions"].take()),
        (Item::Encoding, json["set"]["encodings"].take()),
        (Item::OperandKind, json["operand_kinds"].take()),
        (Item::DataFormat, json["set"]["data_formats"].take()),
    ];
    for (item, list) in &lists {
        let members = list.as_array().into_iter().flatten();
        items.extend(members.map(|member| ((*item, text(&member["name"])), node(member))));
    }
    // These are isakit's own rules for SPIR-V text, and no part of the vendor's grammar.
    json["set"]["text"].take();
    items.insert((Item::Set, String::new()), node(&json["set"]));
    items
}

fn node(json: &Value) -> Node {
    let mut node = Node::default();
    for (key, value) in json.as_object().into_iter().flatten() {
        let part_list = PART_LISTS.iter().find(|(list, _)| list == key);
        match (key.as_str(), value, part_list) {
            (key, ..) if key == "name" || value.is_null() || LEFT_OUT.contains(&key) => {}
            (_, Value::Array(members), Some(&(_, noun))) if members.iter().all(Value::is_object) => {
                for (position, member) in members.iter().enumerate() {
                    let (number, mut part) = (format!("#{}", position + 1), self::node(member));
                    let mut name = part_name(member).unwrap_or_else(|| number.clone());
                    if node.parts.contains_key(&(noun, name.clone())) {
                        name = format!("{name} {number}");
                    }
                    if ORDERED_LISTS.contains(&key.as_str()) {
                        node.order.push(name.clone());
                        part.aliases.push(number);
                    }
                    node.parts.insert((noun, name), part);
                }
            }
            ("encoding" | "slot", ..) => {}
            ("availability", ..) => node.properties.extend(self::node(value).properties),
            _ => _ = node.properties.insert(key.clone(), property(key, value)),
        }
    }
    node.aliases = Vec::deserialize(&json["aliases"]).unwrap_or_default();
    // The JSON leaves out the defaults of an AMD operand.
    if json.get("format").is_some() {
        for (key, default) in [("bits", "32"), ("access", "r")] {
            node.properties.entry(key.to_owned()).or_insert_with(|| default.to_owned());
        }
    }
    node
}

fn part_name(member: &Value) -> Option<String> {
    let keys = ["name", "encoding", "slot", "selector", "tag"];
    let words: Vec<_> = keys.iter().filter_map(|key| member.get(key)).map(text).collect();
    Some(words.join(" ")).filter(|name| !name.is_empty())
}

fn property(key: &str, value: &Value) -> String {
    let written = match key {
        "pieces" => Vec::<Piece>::deserialize(value).ok().map(|pieces| notation::pieces(&pieces)),
        "actual_bits" | "value" | "written_if" => {
            Formula::deserialize(value).ok().map(|one| notation::formula(&one))
        }
        "condition" => Vec::<Constraint>::deserialize(value)
            .ok()
            .map(|all| all.iter().map(notation::constraint).collect::<Vec<_>>().join(" and ")),
        _ => None,
    };
    written.unwrap_or_else(|| text(value))
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(list) => format!("[{}]", list.iter().map(text).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let members: Vec<_> = map.iter().map(|(key, value)| format!("{key} {}", text(value))).collect();
            format!("({})", members.join(", "))
        }
        other => other.to_string(),
    }
}
