//! Broken files give an error with the file, the place and the cause.

use isakit_grammar::{ErrorKind, Place};

use crate::{TOY, load_toy};

#[test]
fn the_toy_is_sound() {
    let loaded = load_toy(TOY).unwrap();
    assert!(loaded.warnings.is_empty(), "{:?}", loaded.warnings);
    let isa = loaded.grammars[0].as_amd().unwrap();
    let [encoding] = &isa.set.encodings[..] else { panic!("the literal is no encoding of its own") };
    assert_eq!((encoding.identifier["ENCODING"], encoding.literals[0].selector), (0b1_0100_0001, 255));
    assert_eq!(isa.instruction("s_copy").unwrap().detail.forms[0].operands[1].name, "src0");
}

#[test]
fn a_file_cut_anywhere_is_malformed() {
    for end in (0..TOY.trim_end().len()).step_by(13) {
        let error = load_toy(&TOY[..end]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Malformed, "{error}");
        assert!(error.to_string().starts_with("toy.xml:"), "{error}");
        assert!(matches!(error.place(), Place::Position { .. }), "{error}");
    }
}

#[test]
fn each_fault_is_placed_and_named() {
    use ErrorKind::{Inconsistent, Malformed, Unsupported};
    // What to replace and with what; the kind and the words of the error; and its line.
    let cases = [
        ("</Architecture>", "</Architect>", Malformed, "Architect", 4),
        ("1.1.1", "2.0.0", Unsupported, "schema version 2.0.0", 2),
        ("<BitCount>32", "<BitCount>many", Malformed, "many", 8),
        ("type=\"!=\"", "type=\"%\"", Unsupported, "`%`", 16),
        ("<BitOffset>16", "<BitOffset>15", Inconsistent, "overlap", 6),
        ("<BitCount>7", "<BitCount>20", Inconsistent, "SDST overflows", 6),
        ("<InstructionName>S_COPY</InstructionName>", "", Malformed, "InstructionName", 47),
        ("OPR_SSRC<", "OPR_NONE<", Inconsistent, "no operand type OPR_NONE", 52),
        ("FMT_NUM_B32", "FMT_NUM_B33", Inconsistent, "no data format B33", 51),
        ("SSRC0</FieldName><Data", "SSRC9</FieldName><Data", Inconsistent, "no field SSRC9", 52),
        ("SOP1</EncodingName><Enc", "SOP9</EncodingName><Enc", Inconsistent, "no encoding ENC_SOP9", 50),
        (">2</Opcode>", ">1</Opcode>", Inconsistent, "collides with S_COPY", 55),
        (">2</Opcode>", ">256</Opcode>", Inconsistent, "overflows", 55),
        ("S_CLEAR", "S_COPY", Inconsistent, "used twice", 55),
        ("S_CLEAR", "../S_CLEAR", Inconsistent, "not a letter", 55),
    ];
    for (old, new, kind, words, line) in cases {
        let error = load_toy(&TOY.replacen(old, new, 1)).expect_err(new);
        let message = error.to_string();
        assert_eq!(error.kind(), kind, "{message}");
        assert!(
            message.starts_with(&format!("toy.xml:{line}:")) && message.contains(words),
            "{new}: {message}"
        );
    }
}

#[test]
fn an_unknown_element_is_a_warning() {
    let loaded = load_toy(&TOY.replacen("<Description>", "<Latency>4</Latency><Description>", 1)).unwrap();
    let [warning] = &loaded.warnings[..] else { panic!("{:?}", loaded.warnings) };
    assert!(warning.to_string().contains("Latency"), "{warning}");
    assert_eq!(crate::without_provenance(&loaded), crate::without_provenance(&load_toy(TOY).unwrap()));
}

#[test]
fn canonical_json_is_validated_too() {
    let json = isakit_grammar::json::to_string(&load_toy(TOY).unwrap().grammars[0]);
    for (old, new, words) in [
        (r#""opcode":2"#, r#""opcode":1"#, "instruction S_CLEAR"),
        (r#""kind":"SSRC""#, r#""kind":"NONE""#, "no operand kind NONE"),
        (r#""bits":32"#, r#""bits":"32""#, "invalid type"),
        (r#""format_version": 1"#, r#""format_version": 99"#, "format_version is 99"),
    ] {
        let message = load_toy(&json.replacen(old, new, 1)).expect_err(new).to_string();
        assert!(message.starts_with("toy.xml") && message.contains(words), "{message}");
    }
}
