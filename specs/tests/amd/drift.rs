//! Renaming or removing any name in one of AMD's files must give a message, unless nothing depends on that
//! name.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use isakit_grammar::amd::Isa;
use isakit_grammar::{Library, Loaded};
use regex::Regex;

use crate::{messages, stand_in, without_provenance};

/// AMD's names that the grammar, and so a message, spells differently.
const CANONICAL: [(&str, &str); 12] = [
    ("ATTRCHAN", "ATTR_CHAN"),
    ("IOFFSET", "OFFSET"),
    ("OPSEL", "OP_SEL"),
    ("OPSEL_HI", "OP_SEL_HI"),
    ("VADDR", "ADDR"),
    ("VSRC", "DATA"),
    ("VDS", "DS"),
    ("VDSDIR", "LDSDIR"),
    ("VEXPORT", "EXP"),
    ("VFLAT", "FLAT"),
    ("VGLOBAL", "GLOBAL"),
    ("VOPDXY", "VOPD"),
];

fn spans(text: &str, pattern: &str) -> Vec<Range<usize>> {
    Regex::new(pattern).unwrap().find_iter(text).map(|found| found.range()).collect()
}

fn first<'t>(text: &'t str, tag: &str) -> &'t str {
    text.split_once(&format!("<{tag}>")).unwrap().1.split_once('<').unwrap().0
}

fn all<'t>(text: &'t str, tag: &str) -> Vec<&'t str> {
    text.split(&format!("<{tag}>")).skip(1).map(|rest| rest.split_once('<').unwrap().0).collect()
}

/// RDNA 4 with just enough instructions to use each encoding, each field in it and each operand kind, so that
/// hundreds of imports are quick.
fn thinned(rng: &mut fastrand::Rng) -> String {
    let text: String = stand_in("rdna4").lines().map(str::trim).collect();
    let mut instructions = spans(&text, "<Instruction>.*?</Instruction>");
    let whole = instructions[0].start..instructions.last().unwrap().end;
    rng.shuffle(&mut instructions);
    let mut seen = BTreeSet::new();
    instructions.retain(|span| {
        let count = seen.len();
        for row in text[span.clone()].split("<InstructionEncoding>").skip(1) {
            seen.extend(
                all(row, "FieldName")
                    .into_iter()
                    .chain([""])
                    .map(|field| (first(row, "EncodingName"), field)),
            );
            seen.extend(all(row, "OperandType").into_iter().map(|kind| ("", kind)));
        }
        seen.len() > count
    });
    let kept: String = instructions.into_iter().map(|span| &text[span]).collect();
    let text = [&text[..whole.start], &kept, &text[whole.end..]].concat();
    // Data formats list every component, of which only the first is read.
    Regex::new("(</BitMap>)(<BitMap Order.*?)(</DataAttributes>)")
        .unwrap()
        .replace_all(&text, "$1$3")
        .into_owned()
}

/// A name that is renamed or dropped, and the file that results.
type Mutant = (String, Box<dyn Fn(&str) -> String + Sync>);

fn dropping(name: &str, span: Range<usize>) -> Mutant {
    (name.to_owned(), Box::new(move |text| [&text[..span.start], &text[span.end..]].concat()))
}

fn renaming(name: &str, tags: &'static [&str]) -> Mutant {
    let old = name.to_owned();
    let rename = move |text: &str| {
        let one =
            |text: String, tag: &&str| text.replace(&format!("<{tag}>{old}<"), &format!("<{tag}>{old}Z<"));
        tags.iter().fold(text.to_owned(), one)
    };
    (name.to_owned(), Box::new(rename))
}

/// Renames a field of one encoding, there and in the rows of that encoding.
fn renaming_field(encoding: &str, field: &str) -> Mutant {
    let (start, old, new) =
        (format!("{encoding}<"), format!("<FieldName>{field}<"), format!("<FieldName>{field}Z<"));
    let rename = move |text: &str| {
        let (head, tail) = text.split_at(text.find("<DataFormats>").unwrap());
        let parts = head.split("<EncodingName>");
        let parts = parts
            .map(|part| if part.starts_with(&start) { part.replace(&old, &new) } else { part.to_owned() });
        Vec::from_iter(parts).join("<EncodingName>") + tail
    };
    (field.to_owned(), Box::new(rename))
}

/// One mutant for each encoding, operand kind and name of a field. The seed picks the encoding of the field,
/// and whether the name is renamed or removed.
fn mutants(text: &str, rng: &mut fastrand::Rng) -> Vec<Mutant> {
    let (mut mutants, mut fields) = (Vec::new(), Vec::new());
    for span in spans(text, "<Encoding Order.*?</Encoding>") {
        let encoding = first(&text[span.clone()], "EncodingName");
        for field in spans(&text[span.clone()], "<Field .*?</Field>") {
            let field = span.start + field.start..span.start + field.end;
            fields.push((first(&text[field.clone()], "FieldName"), encoding, field));
        }
        mutants.push(if rng.bool() {
            dropping(encoding, span)
        } else {
            renaming(encoding, &["EncodingName"])
        });
    }
    rng.shuffle(&mut fields);
    let mut seen = BTreeSet::new();
    for (name, encoding, span) in fields.into_iter().filter(|(name, ..)| seen.insert(*name)) {
        mutants.push(if rng.bool() { dropping(name, span) } else { renaming_field(encoding, name) });
    }
    for span in spans(text, "<OperandType IsPartitioned.*?</OperandType>") {
        let kind = first(&text[span.clone()], "OperandTypeName");
        let tags = &["OperandTypeName", "OperandType"];
        mutants.push(if rng.bool() { dropping(kind, span) } else { renaming(kind, tags) });
    }
    mutants
}

/// The grammar without the operand kinds that no operand has.
fn essence(loaded: &Loaded) -> Isa {
    let mut isa = without_provenance(loaded);
    let forms = isa.instructions.iter().flat_map(|one| &one.detail.forms).flat_map(|form| &form.operands);
    let implicit = isa.instructions.iter().flat_map(|one| &one.detail.implicit);
    let used: BTreeSet<_> = forms.chain(implicit).map(|operand| operand.kind.clone()).collect();
    isa.operand_kinds.retain(|kind| used.contains(&kind.name));
    isa.operand_kinds.iter_mut().for_each(|kind| kind.detail.subtypes.clear());
    isa
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// Whether `after` has the name, in any of its spellings, on a line that `before` lacks.
fn names(before: &str, after: &str, name: &str) -> bool {
    let bare =
        name.trim_start_matches("ENC_").trim_start_matches("OPR_").replace("_VOP_", "_").replace("_ENC", "");
    let canonical = HashMap::from(CANONICAL).get(&*bare).map_or(bare.clone(), |other| (*other).to_owned());
    let mut new = after.lines().filter(|line| !before.contains(line)).flat_map(words);
    new.any(|word| word.contains(name) || word.contains(&bare) || word == canonical)
}

#[test]
fn a_name_that_changes_or_goes_is_named_or_changes_nothing() {
    let (library, mut rng) = (isakit_specs::library(), fastrand::Rng::with_seed(12));
    let text = thinned(&mut rng);
    let intact = library.load_bytes("drift.xml", text.as_bytes()).unwrap();
    let (mutants, usual, intact) = (mutants(&text, &mut rng), messages(&intact.warnings), essence(&intact));
    assert!(mutants.len() > 150, "{}", mutants.len());
    let mut silent = Vec::new();
    for (name, mutate) in &mutants {
        let mutant = mutate(&text);
        assert!(mutant != text, "{name}");
        let is_told = match library.load_bytes("drift.xml", mutant.as_bytes()) {
            Ok(loaded) => names(&usual, &messages(&loaded.warnings), name) || essence(&loaded) == intact,
            Err(error) => names("", &error.to_string(), name),
        };
        silent.extend((!is_told).then_some(name));
    }
    assert!(silent.is_empty(), "{silent:?}");
}

fn load(library: &Library, text: &str) -> (Loaded, String) {
    let loaded = library.load_bytes("new.xml", text.as_bytes()).unwrap();
    let told = messages(&loaded.warnings) + &messages(&library.verify_formats(&loaded.grammars[0]).unwrap());
    (loaded, told)
}

#[test]
fn a_renamed_field_is_reported_and_one_line_mends_it() {
    let (mut library, text) = (isakit_specs::library(), stand_in("rdna4").replace(">VDATA<", ">VVALUE<"));
    let (_, told) = load(&library, &text);
    for part in ["fields of VBUFFER: VDATA gone, VVALUE new", "image-data-width", "`renamed` in targets.toml"]
    {
        assert!(told.contains(part), "{part}:\n{told}");
    }
    assert!(told.lines().count() < 70, "{told}");

    library.insert("targets.toml~", b"[rdna4]\nrenamed.VVALUE = 'VDATA'");
    let (mended, told) = load(&library, &text);
    assert_eq!(told, "");
    assert!(without_provenance(&mended) == without_provenance(&library.load("rdna4").unwrap()));
}

#[test]
fn a_new_title_is_told_what_it_lacks_and_gets_it_from_a_relative() {
    let (mut library, text) =
        (isakit_specs::library(), stand_in("rdna4").replace("AMD RDNA 4", "AMD RDNA 5"));
    let (_, told) = load(&library, &text);
    for part in ["`AMD RDNA 5` is not in targets.toml", "[rdna5]", "no assembly format for", "`.long`"] {
        assert!(told.contains(part), "{part}:\n{told}");
    }

    library.insert(
        "targets.toml~",
        b"[rdna5]\ntitles = ['AMD RDNA 5']\nlike = 'rdna4'\nprocessors.gfx1300 = 0xf0",
    );
    let ((new, told), old) = (load(&library, &text), without_provenance(&library.load("rdna4").unwrap()));
    let new = without_provenance(&new);
    assert_eq!(told, "");
    assert!(new.instructions == old.instructions && new.set.syntax == old.set.syntax);
    assert!(new.set.semantics == old.set.semantics && new.set.processors[0].name == "gfx1300");
}

#[test]
fn an_opcode_that_amd_has_since_taken_costs_only_the_added_instruction() {
    let library = isakit_specs::library();
    let moved = Regex::new(r#"(?s)(>S_TTRACEDATA_IMM<.*?<Opcode Radix="10">)\d+"#).unwrap();
    // An erratum adds S_BARRIER_LEAVE at this opcode.
    let (loaded, told) = load(&library, &moved.replace(&stand_in("rdna4"), "${1}21"));
    let isa = loaded.grammars[0].as_amd().unwrap();
    assert!(isa.instruction("s_ttracedata_imm").is_some() && isa.instruction("s_barrier_leave").is_none());
    assert!(
        told.contains("1 instruction left out") && told.contains("S_BARRIER_LEAVE: SOPP 21 collides"),
        "{told}"
    );
}

#[test]
fn a_rule_of_any_language_that_matches_nothing_is_reported() {
    let mut library = isakit_specs::library();
    library.insert("syntax/~mine.syntax", b"on gfx9 for S_NOOP { simm16 = $SIMM16; }");
    library.insert("semantics/~mine.sem", b"s_noop: sdst = src0.b32");
    let told = messages(&library.load("cdna3").unwrap().warnings);
    assert!(told.contains("~mine.syntax:1: on gfx9 for S_NOOP"), "{told}");
    assert!(told.contains("~mine.sem:1: the semantics of s_noop"), "{told}");
}

#[test]
fn an_unknown_feature_is_an_error_in_each_language() {
    let erratum = "[[erratum]]\nid = 'x'\narchitectures = 'wave23'\nreason = 'x'\nevidence = 'x'";
    let files = [
        ("errata/~.toml", erratum),
        ("syntax/~.syntax", "on wave23 { modifiers = ; }"),
        ("semantics/~.sem", "s_noop if wave23: sdst = src0.b32"),
        ("targets.toml~", "[toy]\nfeatures = ['wave23']"),
    ];
    for (path, text) in files {
        let mut library = isakit_specs::library();
        library.insert(path, text.as_bytes());
        let error = library.load_bytes("toy.xml", crate::TOY.as_bytes()).unwrap_err().to_string();
        assert!(
            error.contains(path) && error.contains("unknown feature `wave23`; did you mean `wave32`?"),
            "{error}"
        );
    }
}
