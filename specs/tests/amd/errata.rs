//! An erratum states the result that it wants.

use crate::{TOY, toy_library, without_provenance};

const WIDEN: &str = r#"
[[erratum]]
id = "wide-source"
architectures = "toy"
reason = "The source has 64 bits."
evidence = "Invented."
operands = [{ instructions = "S_COPY", where.name = "src0", was.bits = 32, set.bits = 64 }]
"#;

fn with_source_bits(bits: u32) -> String {
    TOY.replace(
        "OPR_SSRC</OperandType><OperandSize>32",
        &format!("OPR_SSRC</OperandType><OperandSize>{bits}"),
    )
}

#[test]
fn it_corrects_a_fault_and_does_nothing_to_a_release_with_the_fix() {
    let [faulty, fixed] = [32, 64]
        .map(|bits| toy_library(WIDEN).load_bytes("toy.xml", with_source_bits(bits).as_bytes()).unwrap());
    assert_eq!(without_provenance(&faulty).instructions[0].detail.forms[0].operands[1].detail.bits, 64);
    assert_eq!(without_provenance(&faulty), without_provenance(&fixed));
    assert_eq!(faulty.grammars[0].provenance().errata, ["wide-source"]);
    assert!(fixed.grammars[0].provenance().errata.is_empty());
}

#[test]
fn it_is_an_error_where_the_file_says_a_third_thing() {
    let error =
        toy_library(WIDEN).load_bytes("toy.xml", with_source_bits(128).as_bytes()).unwrap_err().to_string();
    assert!(
        error.starts_with("specs/errata/toy.toml:3:") && error.contains("conflicts with toy.xml"),
        "{error}"
    );
}

#[test]
fn a_misspelt_key_is_an_error() {
    let errata = WIDEN.replace("instructions", "instruction").leak();
    let error = toy_library(errata).load_bytes("toy.xml", TOY.as_bytes()).unwrap_err().to_string();
    assert!(error.contains("unknown key `instruction`"), "{error}");
}
