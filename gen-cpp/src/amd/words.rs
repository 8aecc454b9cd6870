//! The fixed vocabularies of the effects, such as counters and classes, in the form that the templates need
//! for enums.

use isakit_grammar::amd::{Counter, Direction, Flow, InstructionClass, Property, Role, Space};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Words {
    /// The name of the enum in Rust and C++, and what follows `isakit_` in C.
    name: &'static str,
    c_name: &'static str,
    about: &'static str,
    /// The name of each in snake case, and what it means.
    members: Vec<(&'static str, &'static str)>,
}

pub(super) fn all() -> Vec<Words> {
    macro_rules! members {
        ($Enum:ident) => {
            $Enum::ALL.iter().map(|word| (word.name(), word.about())).collect::<Vec<_>>()
        };
    }
    // These two members exist only in generated code, and never in a grammar.
    let unknown = ("unknown", "The grammar has no effects for it.");
    let kept = (
        "kept",
        "What a partial or conditional write leaves of the old value. The instruction does not look at it.",
    );
    let classes = [vec![unknown], members!(InstructionClass)].concat();
    let sets = [
        ("InstructionClass", "class", "What sort of work an instruction does.", classes),
        ("Flow", "flow", "Where execution goes after an instruction.", members!(Flow)),
        ("Role", "role", "What a register is read for.", [members!(Role), vec![kept]].concat()),
        ("Space", "space", "How an access finds its memory.", members!(Space)),
        ("Access", "access", "What an access does to memory.", members!(Direction)),
        (
            "Counter",
            "counter",
            "A count of the operations that a wave has not yet completed.",
            members!(Counter),
        ),
        ("Property", "property", "Something else that an instruction does.", members!(Property)),
    ];
    sets.into_iter().map(|(name, c_name, about, members)| Words { name, c_name, about, members }).collect()
}
