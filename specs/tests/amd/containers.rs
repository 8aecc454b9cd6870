//! One specification gives one grammar, however it is packed or saved.

use std::fs::{self, File};
use std::io::Write;

use pretty_assertions::assert_eq;

use crate::{TOY, load_toy, toy_library, without_provenance};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gz_a_zip_and_a_folder_hold_the_same_grammar() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    fs::create_dir(path("folder")).unwrap();
    fs::write(path("folder/toy.xml"), TOY).unwrap();
    fs::write(path("folder/README.txt"), "not a specification").unwrap();
    fs::write(path("toy.xml.gz"), gzip(TOY)).unwrap();
    let mut zip = zip::ZipWriter::new(File::create(path("bundle.zip")).unwrap());
    for (name, text) in [("isa/toy.xml", TOY), ("LICENSE.txt", "MIT"), ("__MACOSX/._toy.xml", "\0")] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    for name in ["folder", "folder/toy.xml", "toy.xml.gz", "bundle.zip"] {
        assert_eq!(
            toy_library("").load(path(name)).unwrap().grammars,
            load_toy(TOY).unwrap().grammars,
            "{name}"
        );
    }
}

#[test]
fn a_cut_archive_is_an_error_that_names_it() {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in [("cut.xml.gz", &gzip(TOY)[..200]), ("cut.zip", b"PK\x03\x04")] {
        fs::write(root.path().join(name), bytes).unwrap();
        let error = toy_library("").load(root.path().join(name)).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn other_spellings_of_the_same_xml_agree() {
    let clean = without_provenance(&load_toy(TOY).unwrap());
    for text in [
        format!("\u{feff}<?xml version=\"1.0\"?>\n<!-- saved again -->\n{}", TOY.replace('\n', "\r\n")),
        TOY.replace("<BitCount>", "<BitCount>\n\t").replace("</Name>", " </Name>"),
        TOY.replace("Condtion", "Condition"),
        TOY.replace("EncodingIdentifier ", "EncodingIdentifer ")
            .replace("EncodingIdentifier>", "EncodingIdentifer>"),
        TOY.replace("S_COPY", "<![CDATA[S_COPY]]>").replace("\"true\"", "\"TRUE\""),
    ] {
        assert_eq!(without_provenance(&load_toy(&text).unwrap()), clean);
    }
}
