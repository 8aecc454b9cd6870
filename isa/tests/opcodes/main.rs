//! Every opcode that LLVM 22 knows decodes to its mnemonic and length, and is encoded again to the same
//! bytes. The vectors are LLVM's answers.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use isakit_isa::amd::{ARCHITECTURES, Architecture, Instruction, WaveSize};
use pretty_assertions::assert_eq;

const SUFFIXES: [&str; 5] = ["_e64_dpp", "_dpp", "_sdwa", "_e32", "_e64"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each vector's bytes, what they decode to, and LLVM's text.
fn vectors(architecture: &'static Architecture) -> Vec<(Vec<u8>, Instruction, String)> {
    let text = fs::read_to_string(root().join(format!("tests/vectors/{}.txt", architecture.name()))).unwrap();
    let vector = |row: &str| {
        let [lanes, bytes, text] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let (bytes, wave_size) =
            (hex::decode(bytes).unwrap(), if lanes == "32" { WaveSize::Wave32 } else { WaveSize::Wave64 });
        // What follows an instruction must not change it.
        let decoded = architecture.decode(&[&bytes[..], &[0xff; 32]].concat(), wave_size).expect(row);
        assert_eq!(architecture.decode(&bytes, wave_size), Ok(decoded), "{row}");
        (bytes, decoded, text.to_owned())
    };
    text.lines().filter(|row| !row.starts_with('#')).map(vector).collect()
}

/// A new instruction of the same form, given the fields and the literal of `decoded`.
fn from_fields(decoded: &Instruction) -> Instruction {
    let mut built = decoded.form().instruction(decoded.wave_size());
    decoded.fields().for_each(|(field, value)| built.set_field(field.name(), value).unwrap());
    decoded.literal().into_iter().for_each(|literal| built.set_literal(literal).unwrap());
    built
}

#[test]
fn every_vector_decodes_and_encodes() {
    let mut faults = Vec::new();
    for &architecture in ARCHITECTURES {
        let mut seen = HashSet::new();
        for (bytes, decoded, text) in vectors(architecture) {
            let halves: Vec<_> =
                [Some(decoded), decoded.paired()].into_iter().flatten().map(|half| half.opcode()).collect();
            let named = text.split(" :: ").map(|half| {
                let word = half.split(' ').next()?;
                architecture
                    .opcode(SUFFIXES.iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word))
            });
            let built = from_fields(&decoded);
            if !named.eq(halves.iter().copied().map(Some))
                || decoded.size() != bytes.len()
                || *built.encode() != bytes
            {
                faults.push(format!("{architecture:?}: {text} is {decoded:?}, and is encoded as {built:?}"));
            }
            seen.extend(halves);
        }
        // The remaining opcodes are only in AMD's files, and `cargo xtask conform syntax` names them.
        assert!(
            seen.len() * 100 > architecture.opcodes().len() * 95,
            "{architecture:?} has {} opcodes",
            seen.len()
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
