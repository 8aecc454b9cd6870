//! C and C++ give what Rust gives, on every architecture. The tests of `isakit-isa` compare Rust with LLVM's
//! answers for the same vectors.

mod answers;
// A link to a file of isa's tests.
#[expect(dead_code, reason = "only its random inputs are used")]
mod checks;
mod drivers;

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use isakit_isa::amd::{self, ARCHITECTURES, Architecture};
use pretty_assertions::assert_eq;

use self::answers::Request;
use self::checks::Vector;
use self::drivers::Drivers;

/// Random byte strings and edited texts for each architecture, unless `ISAKIT_RANDOM_INPUTS` gives another number.
const RANDOM_INPUTS: usize = 1000;

/// Instructions with an operand of each type, marked by `%`. Each architecture has some of them.
const PLACES: [&str; 12] = [
    "v_mov_b32 v0, %",
    "v_add_f32_e32 v0, %, v1",
    "v_fma_f32 v0, %, v1, %",
    "v_add_f16 v0, %, v1",
    "v_max_i16 v0, %, v1",
    "v_pk_add_f16 v0, %, v1",
    "v_dot2_f32_bf16 v0, %, v1, v2",
    "v_ceil_f64 v[0:1], %",
    "s_mov_b64 s[0:1], %",
    "v_fmaak_f64 v[0:1], v[2:3], v[4:5], %",
    "s_branch %",
    "ds_add_u32 v0, v1 offset:%",
];

fn rows(path: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../isa/tests").join(path);
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

/// Parses a row of lanes, bytes and text. A row without bytes is a text that LLVM refuses.
fn vector(row: &str) -> Vector {
    let [lanes, bytes, text] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{row}") };
    let bytes = hex::decode(bytes.trim_start_matches('-')).unwrap();
    Vector { wave_size: checks::wave_size(lanes.parse().unwrap()), bytes, text: text.to_owned() }
}

fn vectors(name: &str) -> Vec<Vector> {
    rows(&format!("vectors/{name}.txt")).iter().map(|row| vector(row)).collect()
}

fn both_ways(vectors: &[Vector]) -> impl Iterator<Item = Request> {
    let requests = |it: &Vector| {
        [Request::Decode(it.wave_size, it.bytes.clone()), Request::Parse(it.wave_size, it.text.clone())]
    };
    vectors.iter().flat_map(requests)
}

fn random(vectors: &[Vector]) -> impl Iterator<Item = Request> {
    let count = std::env::var("ISAKIT_RANDOM_INPUTS").map_or(RANDOM_INPUTS, |count| count.parse().unwrap());
    let mut rng = Rng::with_seed(vectors.len() as u64);
    (0..count).flat_map(move |_| {
        let (bytes, text) = (checks::random_bytes(vectors, &mut rng), checks::random_text(vectors, &mut rng));
        [Request::Decode(bytes.0, bytes.1), Request::Parse(text.0, text.1)]
    })
}

/// Each vector after an instruction that gives its registers random high bits, where there is one.
fn with_high_bits(architecture: &'static Architecture, vectors: &[Vector]) -> Vec<Request> {
    let (mut rng, mut requests) = (Rng::with_seed(1), Vec::new());
    for Vector { wave_size, bytes, .. } in vectors {
        let line = format!("s_set_vgpr_msb {}", rng.u8(..));
        let Ok(setter) = amd::text::parse(architecture, *wave_size, &line, &|_| None) else { break };
        requests.extend(
            [setter.instruction.encode().to_vec(), bytes.clone()].map(|it| Request::Decode(*wave_size, it)),
        );
    }
    assert_eq!(requests.is_empty(), !architecture.has_feature("vgpr_msbs"));
    requests
}

fn odd_operands(architecture: &Architecture) -> Vec<Request> {
    let listed =
        include_str!("operands.txt").lines().skip(1).flat_map(str::split_whitespace).map(str::to_owned);
    let long = [
        "(-".repeat(5000),
        format!("max(1{})", ",2".repeat(32)),
        // Only its last digit puts this number above the midpoint between two doubles.
        format!("9007199254740993.{}1", "0".repeat(900)),
        format!("0.{}1e1001", "0".repeat(1000)),
        "x".repeat(100),
    ];
    // These architectures differ in their literals and registers. The others get only one instruction, to
    // save time.
    let places =
        if ["cdna2", "cdna5", "rdna3"].contains(&architecture.name()) { &PLACES[..] } else { &PLACES[..1] };
    let texts =
        listed.chain(long).flat_map(|operand| places.iter().map(move |place| place.replace('%', &operand)));
    let bare =
        ["", " ", "_e32", "é", "v_ad_f32", "s_nop 0,", "s_endpgm ,", &"v".repeat(100)].map(str::to_owned);
    texts.chain(bare).map(|text| Request::Parse(architecture.wave_sizes()[0], text)).collect()
}

fn names(architecture: &'static Architecture) -> impl Iterator<Item = Request> {
    let others = "s0 s101 s106 v255 v256 acc7 ttmp3 ttmp16 m0 vcc vcc_hi exec scc s v1x 1 dot_products \
                  packed_workitem_id ds_write_b32 V_ADD_F32 v_add zzz";
    let mnemonics = architecture.opcodes().step_by(29).map(|opcode| opcode.mnemonic());
    others.split(' ').chain([""]).chain(mnemonics).map(|name| Request::Find(name.to_owned()))
}

/// One test, because the drivers take longer to build than to run.
#[test]
fn c_and_cpp_answer_as_rust_does() {
    let drivers = Drivers::build(ARCHITECTURES, "-O0").unwrap_or_else(|fault| panic!("{fault}"));
    let (mut faults, mut total) = (Vec::new(), 0);
    let mut compare = |target: &str, requests: Vec<Request>| {
        let outcomes = drivers.compare(target, &requests).unwrap_or_else(|fault| panic!("{fault}"));
        total += outcomes.len();
        faults.extend(outcomes.into_iter().filter_map(Result::err).take(4));
    };
    let verdicts = [rows("text/spellings.txt"), rows("text/verdicts.txt")].concat();
    for &architecture in ARCHITECTURES {
        let usual = vectors(architecture.name());
        let requests = both_ways(&usual).chain(random(&usual)).chain(odd_operands(architecture));
        let requests = requests.chain(with_high_bits(architecture, &usual));
        compare(architecture.name(), requests.chain(names(architecture)).chain([Request::List]).collect());

        let rare = ["gfx900", "gfx1013", "gfx1251"]
            .into_iter()
            .filter(|name| amd::architecture(name) == Some(architecture));
        let rare: Vec<_> = rare.flat_map(vectors).chain(usual.into_iter().step_by(97)).collect();
        for name in architecture.processors().map(|processor| processor.name()) {
            let own = verdicts.iter().filter_map(|row| row.strip_prefix(name)?.strip_prefix(' '));
            let own: Vec<_> = own.map(vector).collect();
            compare(
                name,
                both_ways(&own)
                    .chain(both_ways(&rare))
                    .chain(names(architecture))
                    .chain([Request::List])
                    .collect(),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
    println!("{total} requests");
    assert!(total > 80_000);
}

/// The test programs assert facts from AMD's manuals and LLVM's text, and use the checked-in headers as the
/// manual shows.
#[test]
fn the_checked_in_headers_work_by_themselves() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    for (compiler, standard, source) in [("cc", "-std=c99", "layouts.c"), ("c++", "-std=c++17", "manual.cpp")]
    {
        let mut compile = Command::new(compiler);
        compile.args([standard, "-Wall", "-Wextra", "-Werror", "-I"]).arg(root.join("../generated/cpp"));
        compile.arg(root.join("tests/parity").join(source)).arg("-o").arg(folder.path().join("program"));
        assert!(compile.status().unwrap().success(), "{source} does not compile");
        assert!(Command::new(folder.path().join("program")).status().unwrap().success(), "{source} fails");
    }
}
