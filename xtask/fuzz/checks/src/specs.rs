//! Specifications, and the data that completes them.

use std::sync::LazyLock;

use isakit_explore::{KindPage, Page};
use isakit_grammar::{Backend, Grammar, Library, json};

/// A file of `specs/tests/`. It is not compiled in, so that this crate builds once packaged.
fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../../specs/tests/{path}", env!("CARGO_MANIFEST_DIR")))
        .expect(path)
}

/// The toy, under a name that the errata and formats of `specs/` apply to.
static RDNA: LazyLock<String> = LazyLock::new(|| fixture("amd/minimal.xml").replace("TOY 1", "RDNA 4"));

/// The features that rules select by.
static WITH_TARGETS: LazyLock<Library> =
    LazyLock::new(|| Library::from_files([("targets.toml", fixture("../targets.toml").leak().as_bytes())]));

/// Only what an extended SPIR-V set needs: the built-in library would take most of the time.
static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = WITH_TARGETS.clone();
    let core = fixture("spirv_grammars/core_2019.json");
    let core = library.load_bytes("core.json", core.as_bytes()).expect("the core loads").grammars;
    library.insert("spirv/spirv.json", json::to_string(&core[0]).into_bytes());
    library
});

fn load(library: &Library, name: &str, bytes: &[u8]) -> Option<Grammar> {
    library.load_bytes(name, bytes).ok()?.grammars.pop()
}

/// Checks that a grammar survives a round trip through its JSON, and that no consumer panics on it.
fn consume(library: &Library, grammar: Grammar) {
    _ = library.verify_formats(&grammar);
    let text = json::to_string(&grammar);
    let again = LIBRARY.load_bytes("again.json", text.as_bytes()).expect("canonical JSON loads").grammars;
    assert!(json::to_string(&again[0]) == text, "canonical JSON changed when it was read back");
    Page::all(&grammar).iter().for_each(|page| _ = page.to_string());
    KindPage::all(&grammar);
    assert!(isakit_explore::compare(&again, &[grammar])[0].changes.is_empty());
    // Templates are slow, so the backends get a sample.
    let backends: [&dyn Backend; 3] =
        [&isakit_gen_rust::Rust, &isakit_gen_cpp::Cpp, &isakit_gen_spirv::KhronosHeaders];
    backends.get(text.len() % 16).map(|backend| backend.generate(&again));
}

fn specification(name: &str, bytes: &[u8]) -> bool {
    load(&LIBRARY, name, bytes).map(|grammar| consume(&LIBRARY, grammar)).is_some()
}

fn beside_toy(path: &str, bytes: &[u8]) -> bool {
    let mut library = WITH_TARGETS.clone();
    library.insert(path, bytes.to_vec());
    load(&library, "toy.xml", RDNA.as_bytes()).map(|grammar| consume(&library, grammar)).is_some()
}

fn semantics(bytes: &[u8]) -> bool {
    static GRAMMAR: LazyLock<Option<Grammar>> = LazyLock::new(|| load(&LIBRARY, "toy.xml", RDNA.as_bytes()));
    let isa = GRAMMAR.as_ref().and_then(Grammar::as_amd).expect("the toy loads");
    let Ok(loaded) = LIBRARY.load_semantics_bytes(isa, "fuzz", bytes) else { return false };
    loaded.definitions.iter().for_each(|(_, definition)| _ = definition.to_string());
    !loaded.definitions.is_empty()
}

/// AMD's ISA XML.
pub fn amd_xml(bytes: &[u8]) -> bool {
    specification("fuzz.xml", bytes)
}

/// Khronos's core and extended grammars.
pub fn khronos_json(bytes: &[u8]) -> bool {
    specification("extinst.fuzz.grammar.json", bytes)
}

/// The canonical JSON, with its formulas, formats and semantics.
pub fn canonical_json(bytes: &[u8]) -> bool {
    specification("fuzz.json", bytes)
}

/// Errata, with their patterns and formulas.
pub fn errata(bytes: &[u8]) -> bool {
    beside_toy("errata/fuzz.toml", bytes)
}

/// The assembly format language.
pub fn assembly_formats(bytes: &[u8]) -> bool {
    beside_toy("syntax/fuzz.syntax", bytes)
}

/// The text language of semantics.
pub fn semantics_text(bytes: &[u8]) -> bool {
    semantics(bytes)
}

/// AMD's semantics XML.
pub fn semantics_xml(bytes: &[u8]) -> bool {
    semantics(bytes)
}
