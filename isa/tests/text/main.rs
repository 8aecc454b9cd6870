//! The printer and the parser, against what LLVM 22 has said. `cargo xtask conform syntax --record`
//! writes its answers to `../vectors/` and `spellings.txt`, and the suite `text` to `verdicts.txt`.

mod checks;
mod errors;

use std::path::Path;

use checks::Vector;
use fastrand::Rng;
use isakit_isa::amd::text::{self, FixupKind, Line};
use isakit_isa::amd::{self, ARCHITECTURES, Architecture, WaveSize};
use pretty_assertions::assert_eq;

fn rows(path: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)).unwrap();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

/// Parses a row of lanes, bytes and text. A row without bytes is a text that LLVM refuses.
fn vector(row: &str) -> Vector {
    let [lanes, bytes, text] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{row}") };
    let bytes = hex::decode(bytes.trim_start_matches('-')).unwrap();
    Vector { wave_size: checks::wave_size(lanes.parse().unwrap()), bytes, text: text.to_owned() }
}

fn vectors(architecture: &Architecture) -> Vec<Vector> {
    rows(&format!("vectors/{}.txt", architecture.name())).iter().map(|row| vector(row)).collect()
}

fn assert_none(faults: impl Iterator<Item = String>) {
    assert_eq!(faults.take(20).collect::<Vec<_>>(), [""; 0]);
}

fn assert_agree(processor: amd::Processor, vectors: &[Vector]) {
    let check =
        |vector| checks::prints(processor, vector).and_then(|_| checks::assembles_on(processor, vector));
    assert_none(vectors.iter().filter_map(|vector| Some(format!("{processor:?}: {}", check(vector).err()?))));
}

#[test]
fn vectors_print_as_llvm_does_and_assemble_back() {
    for &architecture in ARCHITECTURES {
        let (vectors, usual) = (vectors(architecture), architecture.processors().next().unwrap());
        assert!(vectors.len() > architecture.opcodes().len());
        assert_agree(usual, &vectors);
    }
}

#[test]
fn so_do_the_vectors_that_only_some_processors_have() {
    for name in ["gfx900", "gfx1013", "gfx1251"] {
        let processor = amd::processor(name).unwrap();
        let vectors: Vec<_> = rows(&format!("vectors/{name}.txt")).iter().map(|row| vector(row)).collect();
        assert!(!vectors.is_empty());
        assert_agree(processor, &vectors);
        let usual = processor.architecture().processors().next().unwrap();
        assert!(vectors.iter().all(|vector| checks::assembles_on(usual, vector).is_err()), "{name}");
    }
}

fn assert_verdicts(path: &str) {
    assert_none(rows(path).iter().filter_map(|row| {
        let (target, rest) = row.split_once(' ').unwrap();
        let (processor, vector) = (amd::processor(target).unwrap(), vector(rest));
        if vector.bytes.is_empty() {
            let parsed = text::parse_for(processor, vector.wave_size, &vector.text, &|_| None).ok()?;
            return Some(format!("{row}: gives {:?}", parsed.instruction));
        }
        Some(format!("{target}: {}", checks::assembles_on(processor, &vector).err()?))
    }));
}

#[test]
fn other_spellings_assemble_as_in_llvm() {
    assert_verdicts("text/spellings.txt");
}

#[test]
fn mutated_text_gets_the_verdicts_of_llvm() {
    assert_verdicts("text/verdicts.txt");
}

#[test]
fn an_inline_pair_of_fractions_prints_as_both_halves() {
    assert_eq!(decode("gfx1100", "f4120e78").to_string(), "v_pk_fmac_f16 v7, 0x40004000, v9");
}

#[test]
fn letter_case_and_blanks_do_not_matter() {
    for &architecture in ARCHITECTURES {
        let respelled = vectors(architecture).into_iter().step_by(5).map(|vector| {
            let text =
                format!("\t{} \r\n", vector.text.to_uppercase().replace(", ", " ,").replace(' ', " \t"));
            Vector { text, ..vector }
        });
        assert_none(respelled.filter_map(|vector| checks::assembles(architecture, &vector).err()));
    }
}

#[test]
fn every_instruction_has_a_format() {
    for &architecture in ARCHITECTURES {
        let bare = architecture.opcodes().filter_map(|opcode| {
            let error = text::parse(architecture, architecture.wave_sizes()[0], opcode.mnemonic(), &|_| None)
                .err()?;
            error.to_string().contains("no assembly format").then(|| format!("{architecture:?} {opcode:?}"))
        });
        assert_none(bare);
    }
}

#[test]
fn random_bytes_keep_their_meaning_as_text() {
    for &architecture in ARCHITECTURES {
        let (vectors, mut rng) = (vectors(architecture), Rng::with_seed(1));
        let inputs = std::iter::repeat_with(|| checks::random_bytes(&vectors, &mut rng)).take(3000);
        let decoded: Vec<_> =
            inputs.filter_map(|(wave_size, bytes)| architecture.decode(&bytes, wave_size).ok()).collect();
        assert!(decoded.len() > 1000);
        assert_none(decoded.iter().filter_map(|instruction| checks::keeps_its_meaning(instruction).err()));
    }
}

#[test]
fn random_text_gives_an_instruction_or_an_error_inside_it() {
    for &architecture in ARCHITECTURES {
        let (vectors, mut rng) = (vectors(architecture), Rng::with_seed(2));
        let parses = |_: &_| checks::survives_random_text(architecture, &vectors, &mut rng).unwrap();
        assert!((20..1000).contains(&(0..1000).filter(parses).count()));
    }
}

fn decode(target: &str, bytes: &str) -> amd::Instruction {
    amd::architecture(target).unwrap().decode(&hex::decode(bytes).unwrap(), WaveSize::Wave32).unwrap()
}

#[test]
fn stray_bits_and_unspellable_operands_are_not_faithful() {
    let mut line = Line::new();
    assert!(!line.print(&decode("gfx1100", "000003d501050600")));
    assert_eq!(line.as_str(), "v_add_f32_e64 v0, v1, v2");

    let misaligned = decode("gfx1100", "020181be");
    assert!(!line.print(&misaligned));
    assert_eq!((line.as_str(), misaligned.to_string().as_str()), ("", ".long 0xbe810102"));
}

#[test]
fn a_compilers_sign_extended_literal_prints_as_in_llvm() {
    let mut line = Line::new();
    assert!(line.print(&decode("gfx1030", "ff00547d38ffffff")));
    assert_eq!(line.as_str(), "v_cmp_eq_u16_e32 vcc_lo, 0xff38, v0");
}

#[test]
fn symbols_give_values_or_fixups() {
    let gfx1100 = amd::architecture("gfx1100").unwrap();
    let parse =
        |text| text::parse(gfx1100, WaveSize::Wave32, text, &|name| (name == "base").then_some(4)).unwrap();
    assert_eq!(parse("v_mov_b32 v[base + 1], base * 2").instruction.to_string(), "v_mov_b32_e32 v5, 8");

    let literal = parse("s_add_u32 s0, s0, table@rel32@lo+4");
    assert_eq!(literal.fixup.map(|it| (it.kind, it.span)), Some((FixupKind::Literal, 18..34)));
    assert_eq!(literal.instruction.size(), 8);

    let mut branch = parse("s_cbranch_scc1 .Lloop");
    assert_eq!(branch.fixup.map(|it| (it.kind, it.span)), Some((FixupKind::Branch, 15..21)));
    branch.instruction.set_branch_offset(-8).unwrap();
    let mut line = Line::new();
    assert!(line.print(&branch.instruction));
    assert_eq!((line.as_str(), line.before_target()), ("s_cbranch_scc1 65533", Some("s_cbranch_scc1 ")));
    for unreachable in [2, 4 + 4 * 32768, -4 * 32768, i64::MIN] {
        assert!(branch.instruction.set_branch_offset(unreachable).is_err());
    }
    assert_eq!(branch.instruction.branch_offset(), Some(-8));
    assert_eq!(literal.instruction.branch_offset(), None);
}
