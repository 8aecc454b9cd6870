//! Templates of the user's: what they are given, what they can include, and how they fail.

use std::fs;
use std::path::Path;

use isakit_grammar::template::TemplateBackend;
use isakit_grammar::{Backend, Error, Grammar, Place};
use isakit_isa::amd::{self, Instruction, WaveSize};
use pretty_assertions::assert_eq;
use serde_json::Value;

fn load(name: &str) -> Vec<Grammar> {
    isakit_specs::library().load(name).unwrap().grammars
}

fn toy() -> Vec<Grammar> {
    load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amd/toy.xml"))
}

/// Renders the first of `files`, which are in a folder beside the file `secret`.
fn render_files(files: &[(&str, &str)], grammars: &[Grammar]) -> Result<String, Error> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("templates");
    fs::create_dir_all(folder.join("parts")).unwrap();
    fs::write(root.path().join("secret"), "hidden").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret", folder.join("link")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    Ok(TemplateBackend::from_file(&folder.join(files[0].0))?.generate(grammars)?.remove(0).text)
}

fn render(template: &str, grammars: &[Grammar]) -> String {
    render_files(&[("main.tera", template)], grammars).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_defaults_are_those_that_reading_the_json_gives() {
    let keys = ["format_version", "family", "name", "provenance", "set", "operand_kinds", "instructions"];
    let template = keys.map(|key| format!("\"{key}\": {{{{ {key} | json_encode }}}}")).join(",");
    for name in ["cdna5", "spirv", "glsl_std_450"] {
        let (grammars, folder) = (load(name), tempfile::tempdir().unwrap());
        let text = format!("{{ {} }}", render(&template, &grammars));
        assert!(text.contains(r#""aliases":[]"#) && text.contains(r#""description":"""#), "{name}");
        fs::write(folder.path().join("filled.json"), text).unwrap();
        assert!(load(folder.path().join("filled.json").to_str().unwrap()) == grammars, "{name}");
    }
}

#[test]
fn a_key_that_is_filled_in_can_be_printed_and_still_tests_as_missing() {
    let operand = "{% set form = instructions[0].forms[0] %}{% set source = form.operands[1] %}";
    let grammars = toy();
    for (template, expected) in [
        ("{{ source.bits }} {{ source.access }} {{ form.requires | length }} [{{ form.slot }}]", "32 r 0 []"),
        ("{{ form.operands | filter(attribute='access', value='r') | length }}", "1"),
        // The idiom that templates needed before such keys were filled in.
        (
            "{{ source.bits | default(value=32) }} {{ source.access | default(value='in') | upper }} {{ source.access }}",
            "32 IN r",
        ),
        (
            "{{ form.operands[0].access | default(value=nothing.here) }} {{ source['bits'] | default(value=0) }}",
            "w 0",
        ),
        (
            "{{ source.bits is defined }} {{ source.bits is undefined }} {{ source.bits is not defined }}",
            "false true true",
        ),
        ("{% if source.access %}a{% elif not source.bits and source.name %}b{% endif %}", "b"),
        (
            "{{ form.opcode is defined }} {{ form.nothing is defined }} {{ set.encodings[0].bits | default(value=0) }}",
            "true false 32",
        ),
    ] {
        assert_eq!(render(&format!("{operand}{template}"), &grammars), expected, "{template}");
    }
    let availability =
        "{% set nop = instructions[0] %}{{ nop.availability.since }} {{ nop.availability is defined }}";
    assert_eq!(
        render(&format!("{availability} {{{{ kinds.Scope.category }}}}"), &load("spirv")),
        "1.0 false value"
    );
}

#[test]
fn filters_are_the_bit_operators() {
    let template = "{{ 12 | bit_and(with=10) }} {{ 12 | bit_or(with=10) }} {{ 12 | bit_xor(with='0b1010') }} \
        {{ 1 | bit_not | hex }} {{ 1 | bit_not(bits=4) }} {{ 3 | shl(by=62) | hex }} {{ 1 | shl(by=64) }} {{ 256 | shr(by=4) }} \
        {{ '0xabcd' | bits(offset=4, count=8) | hex(digits=4) }} {{ 11 | popcount }}";
    assert_eq!(render(template, &toy()), "8 14 6 0xfffffffe 14 0xc000000000000000 0 16 0x00bc 3");
}

#[test]
fn a_template_can_include_import_and_extend_files_of_its_folder() {
    let files = [
        (
            "main.tera",
            r#"{% extends "base" %}{% import "parts/macros" as m %}{% block body %}{{ m::twice(x=name) }} {{ super() }}{% endblock %}"#,
        ),
        (
            "base",
            r#"<{% block body %}{% include "parts/name" %}{% include "absent" ignore missing %}{% endblock %}>"#,
        ),
        ("parts/name", "\u{feff}{{ name | upper }}"),
        ("parts/macros", "{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}"),
    ];
    assert_eq!(render_files(&files, &toy()).unwrap(), "<toytoy TOY>");
}

#[test]
fn a_fault_has_its_file_line_and_cause() {
    let grammars = toy();
    let part = "{% macro bad() %}\n{{ 1 | shl(by=65) }}{% endmacro %}{% macro good() %}{{ 1 }}{% endmacro %}\n\n{{ lost }}";
    let skipped = "{# {{ a }} #}{% raw %}{{ b }}{% endraw %}{{ '}} {{' }}{% set c = \"%}\" %}\r\n";
    for (template, file, line, cause) in [
        ("one\ntwo {{ name ) }}", "main.tera", 2, "expected "),
        (
            &*format!("{skipped}{{{{ name }}}}\n{{{{ nmae }}}}\n{{{{ name }}}}"),
            "main.tera",
            3,
            "`nmae` not found",
        ),
        (
            "{% for each in instructions %}\n{% if each.name == 'a' %}\n{% elif each.name > 1 %}{% endif %}{% endfor %}",
            "main.tera",
            3,
            "each.name",
        ),
        ("{% filter nothing %}\n{{ name }}\n{% endfilter %}", "main.tera", 1, "'nothing' not found"),
        ("\n{% for each in format_version %}\n{% endfor %}", "main.tera", 2, "iterate"),
        ("\n{% include 'part' %}", "part", 4, "`lost` not found"),
        ("{% import 'part' as p %}\n{{ p::bad() }}", "part", 2, "`by` is 65, but must be from 0 to 64"),
        (
            "{% import 'part' as p %}\n\n{{ p::good() | bit_and }}",
            "main.tera",
            3,
            "is not an unsigned number",
        ),
        ("\n{% include 'absent' %}", "main.tera", 2, "absent"),
        ("{% import 'absent' as a %}", "main.tera", 1, "`absent` is no file in the template's folder"),
        ("\n{% include '../secret' %}", "main.tera", 2, "is not in the template's folder"),
        ("{% include '/absent' ignore missing %}", "main.tera", 1, "is not in the template's folder"),
        #[cfg(unix)]
        ("{% include 'link' %}", "main.tera", 1, "is not in the template's folder"),
        ("{% import 'main.tera' as again %}", "main.tera", 1, "imports or extends itself"),
        ("\n{% include 'main.tera' %}", "main.tera", 2, "nest more than 1000 deep"),
        (
            "{% macro m() %}\n{% if true %}{{ self::m() }}{% endif %}{% endmacro %}\n{{ self::m() }}",
            "main.tera",
            2,
            "nest more than",
        ),
    ] {
        let error = render_files(&[("main.tera", template), ("part", part)], &grammars).expect_err(template);
        let is_placed = matches!(error.place(), Place::Position { line: found, .. } if *found == line);
        assert!(
            error.file().ends_with(file) && is_placed && error.cause().contains(cause),
            "{template}: {error}"
        );
        assert_eq!(
            error.to_string().contains("reached from"),
            file == "part" || cause == "nest more than",
            "{error}"
        );
    }
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap() as u32
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn field_value(layout: &Value, words: &[u32]) -> u32 {
    list(&layout["runs"]).iter().fold(number(&layout["flipped"]), |value, run| {
        let bits = words[number(&run["dword"]) as usize] >> number(&run["shift"]) & number(&run["mask"]);
        value ^ bits << number(&run["position"])
    })
}

/// A mask and a match for each dword.
type Pattern = Vec<(u32, u32)>;

/// A decoder that knows only what a template was given.
struct Masks {
    encodings: Value,
    /// Each form's pattern, its instruction's name, and the form.
    forms: Vec<(Pattern, String, Value)>,
}

impl Masks {
    fn of(name: &str) -> Self {
        let template = "[{{ encodings | json_encode }}{% for each in instructions %}{% for form in each.forms %}\
            {% if set.processors[0].name in form.processors %},[\"{{ each.name | lower }}\", {{ form | json_encode }}]{% endif %}\
            {% endfor %}{% endfor %}]";
        let mut items =
            serde_json::from_str::<Vec<Value>>(&render(template, &load(name))).unwrap().into_iter();
        let form = |mut item: Value| {
            let pairs = list(&item[1]["mask"]).iter().zip(list(&item[1]["match"]));
            (
                pairs.map(|(mask, value)| (number(mask), number(value))).collect(),
                item[0].as_str().unwrap().to_owned(),
                item[1].take(),
            )
        };
        Self { encodings: items.next().unwrap(), forms: items.map(form).collect() }
    }

    fn encoding(&self, form: &Value) -> &Value {
        &self.encodings[form["encoding"].as_str().unwrap()]
    }

    fn find(&self, words: &[u32], is_second: bool) -> Option<(&str, &Value)> {
        let passes = |test: &Value| {
            let listed = list(test.get("one_of").unwrap_or(&test["none_of"]));
            listed.contains(&field_value(&test["layout"], words).into()) == test.get("one_of").is_some()
        };
        let matching = self.forms.iter().filter(|(pattern, _, form)| {
            pattern.iter().zip(words).all(|((mask, value), word)| word & mask == *value)
                && (form["slot"] == "y") == is_second
                && list(&self.encoding(form)["condition"]).iter().all(passes)
        });
        matching.max_by_key(|it| number(&it.2["priority"])).map(|(_, name, form)| (&**name, form))
    }

    /// Asserts that one half of an instruction is as in Rust, and gives the dwords that it asks for.
    fn check(&self, half: Instruction, words: &[u32], is_second: bool) -> u32 {
        let (name, form) = self.find(words, is_second).unwrap_or_else(|| panic!("{half:?}"));
        let fields = &self.encoding(form)["field"];
        assert_eq!((name, form["encoding"].as_str()), (half.mnemonic(), Some(half.form().encoding().name())));
        for (field, value) in half.fields() {
            let layout = &fields[field.name()];
            assert_eq!(field_value(layout, words), value, "{half:?}");
            if let Some(offset) = layout["offset"].as_u64() {
                assert_eq!(
                    (words[offset as usize / 32] & number(&layout["mask"][offset as usize / 32]))
                        >> (offset % 32),
                    value
                );
            }
        }
        for operand in list(&form["operands"]).iter().filter(|operand| !operand["layout"].is_null()) {
            assert_eq!(
                Some(field_value(&operand["layout"], words)),
                half.field(operand["field"].as_str().unwrap())
            );
        }
        let is_selected =
            |it: &&Value| field_value(&fields[it["field"].as_str().unwrap()], words) == number(&it["value"]);
        let literals =
            list(&form["literal_selectors"]).iter().filter(is_selected).map(|it| number(&it["dwords"]));
        number(&form["dwords"]) + literals.fold(number(&form["literal_dwords"]), u32::max)
    }
}

#[test]
fn the_masks_decode_as_rust_does() {
    for name in ["cdna4", "cdna5", "rdna1", "rdna3"] {
        let (masks, mut rng) = (Masks::of(name), fastrand::Rng::with_seed(1));
        let processor = amd::architecture(name).unwrap().processors().next().unwrap();
        let vectors = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../isa/tests/vectors/{name}.txt"));
        for (index, row) in fs::read_to_string(vectors).unwrap().lines().skip(1).step_by(2).enumerate() {
            let mut bytes = hex::decode(row.split(' ').nth(1).unwrap()).unwrap();
            bytes.resize(32, 0);
            bytes[rng.usize(..8)] ^= if index % 2 == 0 { 0 } else { rng.u8(..) };
            let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let Ok(first) = processor.decode(&bytes, WaveSize::Wave64) else {
                let lacks_partner =
                    |(_, form): (_, &Value)| form["slot"] == "x" && masks.find(&words, true).is_none();
                assert!(masks.find(&words, false).is_none_or(lacks_partner), "{name}: {words:08x?}");
                continue;
            };
            let second = first.paired().map_or(0, |second| masks.check(second, &words, true));
            assert_eq!(4 * masks.check(first, &words, false).max(second) as usize, first.size(), "{first:?}");
        }
    }
}
