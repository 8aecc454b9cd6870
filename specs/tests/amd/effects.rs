//! Rules for effects: the effects that they give a form, and the warnings about rules that do not fit.

use isakit_grammar::amd::{Counter, Effects, Formula, InstructionClass};
use isakit_grammar::{Error, Loaded, json};
use pretty_assertions::assert_eq;

use crate::{TOY, messages, toy_library};

fn load(rules: &str) -> Result<Loaded, Error> {
    let mut library = toy_library("");
    library.insert("effects/toy.toml", format!("[[rule]]\nclass = 'scalar'\n{rules}").into_bytes());
    library.load_bytes("toy.xml", TOY.as_bytes())
}

fn first_effects(loaded: &Loaded) -> Option<&Effects> {
    let isa = loaded.grammars[0].as_amd().unwrap();
    isa.set.effects_of(&isa.instructions[0].detail.forms[0])
}

#[test]
fn a_later_rule_replaces_a_fact_and_a_variable_wherever_it_is_used() {
    let rules = "let.n = 1\ncounters.mine = 'vmcnt'\nwaits.mine.count = 'n * 2'\n\
                 [[rule]]\nclass = 'wait'\nlet.n = 'OP.bits - OP.bits + 3'\ncounters.mine = 'dscnt'";
    let loaded = load(rules).unwrap();
    let wait = &first_effects(&loaded).unwrap().waits[0];
    assert_eq!((wait.counter, &wait.count), (Counter::Dscnt, &Formula::Number(6)));
    let isa = loaded.grammars[0].as_amd().unwrap();
    assert_eq!(isa.instructions[0].detail.class, Some(InstructionClass::Wait));
    assert_eq!(isa.set.effects.len(), 1, "the two instructions share their effects");
}

#[test]
fn a_form_that_the_rules_do_not_fit_gets_no_effects_and_a_warning() {
    for (rules, cause) in [
        ("waits.vmcnt.count = 'GONE'", "there is no GONE in"),
        ("raises.mine = {}", "there is no counter mine"),
        ("let.n = 'n + 1'\nproperties.coherent = 'n'", "the variable n is defined by itself"),
        ("memory.first = { space = 'lds', bytes = 4 }", "no rule gives the `access` of memory.first"),
        ("also_reads.m0.kind = 'GONE'", "there is no operand kind GONE"),
    ] {
        let loaded = load(rules).unwrap();
        let told = messages(&loaded.warnings);
        assert!(told.contains("forms without effects") && told.contains(cause), "{told}");
        assert_eq!(first_effects(&loaded), None);
    }
}

#[test]
fn a_rule_that_matches_nothing_is_reported_unless_it_is_optional() {
    let told = |rules| messages(&load(rules).unwrap().warnings);
    let idle = "toy.toml:3: effects of instruction `GONE`";
    assert!(told("[[rule]]\ninstructions = 'GONE'\nflow = 'end'").contains(idle));
    assert!(!told("[[rule]]\ninstructions = 'GONE'\nflow = 'end'\noptional = true").contains("GONE"));
}

#[test]
fn a_faulty_rule_is_an_error_with_its_place() {
    for (rules, cause) in [
        ("[[rule]]\nflow = 'sideways'", "sideways"),
        ("[[rule]]\nreed.bytes = 3", "reed"),
        ("[[rule]]\nread.bytes = 3", "need `operand`"),
        ("[[rule]]\non = 'gfx99'", "gfx99"),
        ("[[rule]]\ninstructions = '('", "unclosed"),
        ("[[rule]]\nlet.n = '1 +'", "expected a number or a name"),
    ] {
        let error = load(rules).unwrap_err().to_string();
        assert!(error.contains("effects/toy.toml:") && error.contains(cause), "{error}");
    }
}

#[test]
fn effects_in_json_are_validated_and_their_absence_is_noted() {
    let text = json::to_string(&load("waits.vmcnt.count = 'OP'").unwrap().grammars[0]);
    let reload = |text: &str| toy_library("").load_bytes("toy.json", text.as_bytes());
    assert_eq!(messages(&reload(&text).unwrap().notes), "");
    for (old, new, cause) in [
        (r#""count":"OP""#, r#""count":"GONE""#, "no GONE"),
        (r#""effects":0"#, r#""effects":9"#, "no item 9"),
    ] {
        let error = reload(&text.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let stored = format!("{}/tests/stored/v1-rdna4.json.gz", env!("CARGO_MANIFEST_DIR"));
    assert!(messages(&isakit_specs::library().load(&stored).unwrap().notes).contains("it has no effects"));
}
