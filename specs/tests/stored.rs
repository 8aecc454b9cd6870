//! Canonical JSON that an earlier release wrote opens without loss in this one.

use std::io::Read;

use isakit_grammar::json;

#[test]
fn stored_grammars_open_and_keep_everything() {
    let library = isakit_specs::library();
    for name in ["v1-cdna1", "v1-rdna4", "v1-glsl_std_450"] {
        let path = format!("{}/tests/stored/{name}.json.gz", env!("CARGO_MANIFEST_DIR"));
        let mut stored = String::new();
        flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())
            .read_to_string(&mut stored)
            .unwrap();
        let loaded = library.load(&path).unwrap();
        assert!(json::to_string(&loaded.grammars[0]) == stored, "{name} has changed");
        assert_eq!([loaded.warnings, library.verify_formats(&loaded.grammars[0]).unwrap()].concat(), []);
    }
}
