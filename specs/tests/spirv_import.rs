//! The Khronos importer, on a small grammar with the quirks that Khronos's have had.

use isakit_grammar::spirv::{Import, Isa, KindDetail, Literal, Quantifier, Set, Since};
use isakit_grammar::{Error, ErrorKind, Place, json};
use pretty_assertions::assert_eq;

const CORE: &str = include_str!("spirv_grammars/core_2019.json");

fn load(name: &str, text: &str) -> Result<Isa, Error> {
    let loaded = isakit_specs::library().load_bytes(name, text.as_bytes())?;
    assert_eq!(loaded.warnings, []);
    Ok(loaded.grammars[0].as_spirv().unwrap().clone())
}

fn edited(old: &str, new: &str) -> String {
    assert!(CORE.contains(old), "{old}");
    CORE.replacen(old, new, 1)
}

fn since(version: &str) -> Since {
    Since::Version(version.parse().unwrap())
}

#[test]
fn rows_of_one_value_become_aliases() {
    let isa = load("core.json", CORE).unwrap();
    assert_eq!((&*isa.name, isa.instructions.len()), ("spirv", 2));
    let hit = &isa.instructions[1];
    assert_eq!(hit.names().collect::<Vec<_>>(), ["OpHitNV", "OpHitKHR"]);
    assert_eq!(hit.detail.availability.since, since("1.4"));
    assert_eq!(hit.detail.availability.extensions, ["SPV_NV_ray_tracing", "SPV_KHR_ray_tracing"]);
    assert_eq!(hit.rows()[0].availability.since, Since::Never);
    let available = isa.operand_kind("MemoryAccess").unwrap().enumerant("MakeAvailableKHR").unwrap();
    assert_eq!((&*available.name, available.detail.parameters.len()), ("MakeAvailable", 1));
}

#[test]
fn a_capability_named_by_its_alias_resolves() {
    let isa = load("core.json", CORE).unwrap();
    assert_eq!(isa.instructions[1].detail.availability.capabilities, ["Tracing", "Shader"]);
    let set = r#"{"instructions": [{"opname": "A", "opcode": 1, "capabilities": ["DotProductKHR"]}]}"#;
    assert!(load("set.json", set).is_ok());
}

#[test]
fn spellings_that_drifted_become_one() {
    let isa = load("core.json", CORE).unwrap();
    assert_eq!(isa.instructions[0].detail.operands[2].name, "Pointer");
    let [one, banks] = isa.operand_kind("Dim").unwrap().enumerants().unwrap() else { panic!() };
    assert_eq!(one.detail.availability.until, "1.3".parse().ok());
    assert_eq!((banks.value, banks.detail.parameters[0].detail.quantifier), (7, Quantifier::Repeated));
    assert_eq!(isa.operand_kind("Nothing").unwrap().enumerants(), Some(&[][..]));

    let as_saved =
        format!("\u{feff}{}", edited("'Pointer'", "Pointer").replace("\"7\"", "7").replace('\n', "\r\n"));
    let other = load("core.json", &as_saved).unwrap();
    assert_eq!((other.instructions, other.operand_kinds), (isa.instructions, isa.operand_kinds));
}

#[test]
fn the_float_literal_that_2023_did_not_declare_is_known() {
    let isa =
        load("core.json", &edited(r#""LiteralInteger", "quantifier""#, r#""LiteralFloat", "quantifier""#))
            .unwrap();
    assert_eq!(
        isa.operand_kind("LiteralFloat").unwrap().detail,
        KindDetail::Literal { literal: Literal::Float }
    );
}

#[test]
fn an_extended_grammar_needs_no_version_and_no_operand_kinds() {
    let text = r#"{"revision": 2, "instructions": [
        {"opname": "Module", "opcode": 36, "operands": [{"kind": "IdRef"}], "capability": "DebugInfoModuleINTEL"}]}"#;
    let isa = load("extinst.nonsemantic.clspvreflection.grammar.json", text).unwrap();
    let Set::Extended(set) = &isa.set else { panic!() };
    assert_eq!((&*isa.name, set.version), ("nonsemantic_clspvreflection", None));
    assert_eq!(set.import, Some(Import::Prefix("NonSemantic.ClspvReflection.".to_owned())));
    assert_eq!(isa.instructions[0].detail.availability.capabilities, ["DebugInfoModuleINTEL"]);
}

#[test]
fn canonical_json_reads_back_as_the_same_grammar() {
    let library = isakit_specs::library();
    let grammar = library.load_bytes("core.json", CORE.as_bytes()).unwrap().grammars.remove(0);
    let again = library.load_bytes("again.json", json::to_string(&grammar).as_bytes()).unwrap();
    assert_eq!(again.grammars, [grammar]);
    let built_in = library.load("spirv").unwrap().grammars.remove(0);
    assert!(json::to_string(&built_in) == include_str!("../spirv/spirv.json"));
}

#[test]
fn unknown_keys_and_literals_warn() {
    let text = edited(
        r#""kind": "Nothing""#,
        r#""kind": "Nothing", "colour": 1}, {"category": "Literal", "kind": "LiteralNew""#,
    );
    let warnings = isakit_specs::library().load_bytes("core.json", text.as_bytes()).unwrap().warnings;
    let causes: Vec<_> = warnings.iter().map(Error::cause).collect();
    assert!(
        matches!(causes[..], [literal, key] if literal.contains("LiteralNew") && key.contains("colour")),
        "{causes:?}"
    );
}

#[test]
fn inconsistent_grammars_name_the_item_at_fault() {
    for (old, new, item, cause) in [
        (
            r#""value": 1}"#,
            r#""value": 1, "aliases": ["Other"]}"#,
            "instruction OpHitKHR",
            "duplicate of OpHitNV",
        ),
        (r#""0x04""#, r#""0x06""#, "Reduce 2x2", "not a single bit"),
        (r#"["TracingNV"]"#, r#"["Lost"]"#, "instruction OpHitNV", "capability Lost is not defined"),
        (r#"{"kind": "IdResult"}"#, r#"{"kind": "Lost"}"#, "instruction OpLoad", "kind Lost is not defined"),
        (r#""parameters": [{"kind": "IdRef"}], "#, "", "MemoryAccess MakeAvailableKHR", "other operands"),
        (r#""Last""#, r#""Shader""#, "Capability Shader", "name is taken"),
        (r#""Last""#, r#""a = 1; b""#, "Capability a = 1; b", "letters, digits"),
        (r#""opcode": 61"#, r#""opcode": 65536"#, "instruction OpLoad", "16 bits"),
        (r#""class": "Memory""#, r#""class": "Lost""#, "instruction OpLoad", "printing class"),
        (r#"["LiteralInteger", "IdRef"]"#, r#"["Pair"]"#, "operand kind Pair", "not composite"),
    ] {
        let error = load("core.json", &edited(old, new)).unwrap_err();
        assert_eq!((error.kind(), error.file()), (ErrorKind::Inconsistent, "core.json"), "{error}");
        assert_eq!(error.place(), &Place::Item(item.to_owned()), "{error}");
        assert!(error.cause().contains(cause), "{error}");
    }
    let set = r#"{"instructions": [{"opname": "A", "opcode": 1, "capabilities": ["Lost"]}]}"#;
    assert_eq!(
        load("set.json", set).unwrap_err().to_string(),
        "set.json: instruction A: the capability Lost is not defined"
    );
}

#[test]
fn malformed_grammars_give_their_line() {
    for (text, line) in [
        (edited("\"0x04\"", "\"0xZ\""), 19),
        (edited("\"1.4\"", "\"soon\""), 11),
        (CORE[..CORE.find("OpLoad").unwrap()].to_owned(), 6),
    ] {
        let error = load("core.json", &text).unwrap_err();
        assert!(matches!(error.place(), Place::Position { line: at, .. } if *at == line), "{error}");
    }
}
