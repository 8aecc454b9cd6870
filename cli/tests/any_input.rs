//! Files as users really save them, hostile text in a specification, and the stated limits.

mod folder;

use std::fs::{self, File};
use std::io::Write;

use folder::Folder;
use isakit_grammar::Library;
use pretty_assertions::assert_eq;
use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;

const TOY: &str = include_str!("../../specs/tests/amd/minimal.xml");
const CORE: &str = include_str!("../../specs/tests/spirv_grammars/core_2019.json");
const SET: &str =
    r#"{"revision": 1, "copyright": ["Ours"], "instructions": [{"opname": "Only", "opcode": 1}]}"#;
const BACKENDS: &str = "--backend rust,cpp,c,json,html,khronos-headers";

/// Tries to break out of every sort of string, comment, tag and folder, and to inject code after each.
const HOSTILE: &str = "../../x\" ESCAPED ' */ ESCAPED ]] }} {{ 191 * 7 }} --></title></pre>\
    <script>ESCAPED</script>\u{1b}[2J\r\nESCAPED\n#error ESCAPED\n\u{202e}\\u000a ESCAPED ??/ \\";

/// The canonical JSON of a file, without the hash of its bytes.
fn imported(folder: &Folder, name: &str, content: &str) -> Value {
    folder.write(name, content);
    let mut json: Value = serde_json::from_str(&folder.run(&format!("isakit import {name}"))).unwrap();
    json["provenance"]["sha256"].take();
    json
}

#[test]
fn specifications_as_editors_save_them_give_the_same_grammar() {
    let folder = Folder::new();
    let toy = TOY.replace("PROSE", "Two\nlines.");
    let canonical = imported(&folder, "toy.xml", &toy).to_string().replace("null", "\"\"");
    let declared = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- A comment. -->\n{toy}");
    let markup = vec![
        format!("\u{feff}{declared}"),
        declared,
        toy.replace("><", "><!-- <Opcode>7</Opcode> --><"),
        toy.replace("</", " \n\t</").replace("Name>S", "Name>\n  S"),
        toy.replace('"', "'"),
        toy.replace(">S_NOT_B32<", "><![CDATA[S_NOT]]>&#x5f;B32<"),
    ];
    for (name, clean, mut variants) in
        [("toy.xml", &*toy, markup), ("core.json", CORE, Vec::new()), ("toy.json", &canonical, Vec::new())]
    {
        variants.extend([
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            format!("\n\t {clean}\n\n"),
        ]);
        let expected = imported(&folder, name, clean);
        variants.iter().for_each(|variant| assert_eq!(imported(&folder, name, variant), expected));
    }
    folder.write("latin.xml", b"<Spec>\ncaf\xe9</Spec>");
    folder.fails("isakit import latin.xml", 1, "line 2 is not UTF-8 text");
}

#[test]
fn every_text_input_may_be_utf16() {
    let toy = format!("<?xml version=\"1.0\" encoding=\"UTF-16\"?>\n{TOY}");
    let files = [
        ("specs/toy.xml", &*toy),
        ("specs/core.json", CORE),
        ("specs/other.json", "{}"),
        ("rules/targets.toml", "[features]\nmine = \"Café\""),
        ("rules/mine.toml", "# Café"),
        ("rules/mine.syntax", "\n"),
        ("rules/mine.sem", "\n"),
        ("names.txt.tera", "Café {% for each in instructions %}{{ each.name }} {% endfor %}"),
        ("a.s", ".include \"b.inc\""),
        ("b.inc", ".ascii \"Café\""),
    ];
    let results = |save: &dyn Fn(&str) -> Vec<u8>| {
        let folder = Folder::new();
        files.iter().for_each(|(name, text)| folder.write(name, save(text)));
        folder.run("isakit gen specs --rules rules --backend rust --template names.txt.tera --out out");
        folder.run("isakit asm a.s --target gfx90a --raw -o out/code");
        ["amd/toy1.rs", "spirv/core_set.rs", "toy1.names.txt", "code"]
            .map(|name| folder.read(&format!("out/{name}")))
    };
    let expected = results(&|text| text.into());
    assert!(expected[2].starts_with("Café S_") && expected[3] == "Café");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert!(
            results(&|text| format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()) == expected
        );
    }
}

/// The JSON pointer of every string in `json`.
fn strings(json: &Value, at: &str) -> Vec<String> {
    match json {
        Value::String(_) => vec![at.to_owned()],
        Value::Array(list) => {
            (0..).zip(list).flat_map(|(n, item)| strings(item, &format!("{at}/{n}"))).collect()
        }
        Value::Object(map) => {
            map.iter().flat_map(|(key, item)| strings(item, &format!("{at}/{key}"))).collect()
        }
        _ => Vec::new(),
    }
}

/// Canonical JSON with hostile text in every string that validation lets it into.
fn poisoned(canonical: &str, core: &str) -> String {
    let mut json: Value = serde_json::from_str(canonical).unwrap();
    let mut library = Library::from_files([]);
    library.insert("spirv/spirv.json", core.as_bytes().to_vec());
    for pointer in strings(&json, "") {
        let mut attempt = json.clone();
        *attempt.pointer_mut(&pointer).unwrap() = HOSTILE.into();
        if library.load_bytes("attempt.json", attempt.to_string().as_bytes()).is_ok() {
            json = attempt;
        }
    }
    json.to_string()
}

fn has_identifier(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_identifier(group.stream(), name),
        token => token.to_string() == name,
    })
}

#[test]
fn hostile_text_stays_text_in_every_backend() {
    let folder = Folder::new();
    folder.write("core.json", CORE);
    folder.write("extinst.mine.grammar.json", SET);
    folder.write("toy.xml", TOY);
    let core = folder.run("isakit import core.json");
    let mut toy: Value = serde_json::from_str(&folder.run("isakit import toy.xml")).unwrap();
    toy["set"]["processors"] = serde_json::json!([{ "name": "gfx1", "elf_mach": 1 }]);
    toy["set"]["features"] = serde_json::json!(["feature"]);
    let set = folder.run("isakit import extinst.mine.grammar.json");
    for (name, canonical) in [("core", &core), ("set", &set), ("toy", &toy.to_string())] {
        folder.write(&format!("specs/{name}.json"), poisoned(canonical, &core));
    }
    folder.run(&format!("isakit gen specs {BACKENDS} --out a/b/out"));
    assert_eq!(["a", "a/b"].map(|outer| fs::read_dir(folder.path(outer)).unwrap().count()), [1, 1]);

    let (mut pending, mut headers, mut reached) = (vec![folder.path("a/b/out")], String::new(), Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let (text, ending) =
            (fs::read_to_string(&path).unwrap(), path.extension().unwrap().to_str().unwrap());
        let is_text = match ending {
            "rs" => !has_identifier(text.parse().unwrap(), "ESCAPED"),
            "json" => serde_json::from_str::<Value>(&text).is_ok(),
            "html" => !text.contains("<script>") && !text.contains("\" ESCAPED"),
            // The other languages have it only in a line comment, and Java reads `\u000a` even there.
            "c" | "h" | "hpp" | "hpp11" => true,
            _ => !text.contains("\nESCAPED") && !text.contains("\\u000a"),
        };
        assert!(is_text && (ending == "json" || !text.contains("1337")), "{}", path.display());
        if matches!(ending, "h" | "hpp")
            && !path.ends_with("khronos-headers/spirv.hpp")
            && !path.ends_with("amd_rows.h")
        {
            headers += &format!("#include {path:?}\n");
        }
        if ending == "c" {
            folder.run(&format!("cc -std=c99 -fsyntax-only -Wall -Werror {}", path.display()));
        }
        reached.extend(text.contains("ESCAPED").then(|| ending.to_owned()));
    }
    for ending in ["rs", "json", "html", "c", "h", "hpp", "py", "java"] {
        assert!(reached.iter().any(|reached| reached == ending), "the text reached no .{ending} file");
    }
    folder.write("all.cpp", headers);
    let khronos = "a/b/out/khronos-headers/spirv";
    folder.run(&format!(
        "c++ -std=c++17 -fsyntax-only -Wall -Werror -Wno-unused -Ia/b/out -xc++ all.cpp {khronos}.hpp {khronos}.hpp11"
    ));
    for line in ["isakit show specs/toy.json s_not_b32", "isakit diff toy.xml specs/toy.json"] {
        let text = folder.run(line);
        assert!(text.contains("ESCAPED") && !text.contains('\u{1b}'), "{line}");
    }
}

#[test]
fn a_name_that_is_a_path_or_code_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    folder.write("path.xml", TOY.replace("S_NOT_B32", "../../S_NOT"));
    folder.write("code.json", CORE.replace("OpLoad", "OpLoad = 0 }; //"));
    for spec in ["path.xml", "code.json"] {
        folder.fails(
            &format!("isakit gen {spec} {BACKENDS} --strict --out out"),
            1,
            "letters, digits and `_`",
        );
        assert!(!folder.path("out").exists());
    }
    // Without --strict, the instruction with the bad name is left out.
    folder.run(&format!("isakit gen path.xml {BACKENDS} --out out"));
    assert!(!folder.read("out/toy1.json").contains("S_NOT"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let folder = Folder::new();
    File::create(folder.path("huge.xml")).unwrap().set_len((2 << 30) + 1).unwrap();
    folder.fails("isakit import huge.xml", 1, "limit of 128 MiB");
    folder.fails("isakit disasm huge.xml", 1, "limit of 2 GiB");
    let mut megabyte = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    megabyte.write_all(&[b' '; 1 << 20]).unwrap();
    folder.write("bomb.xml.gz", megabyte.finish().unwrap().repeat(4096));
    folder.fails("isakit import bomb.xml.gz", 1, "limit of 128 MiB");
    folder.write("deep.xml", format!("<Spec>{}", "<a>".repeat(100_000)));
    folder.fails("isakit import deep.xml", 1, "nest more than 200 deep");
    folder.write("deep.json", format!(r#"{{"format_version": 1, "family": {}"#, "[".repeat(100_000)));
    folder.fails("isakit import deep.json", 1, "recursion limit");
    let entities = format!("<!DOCTYPE Spec [<!ENTITY a \"aaaa\">]>{}", TOY.replace("NOTICE", "&a;"));
    folder.write("entity.xml", entities);
    folder.fails("isakit import entity.xml", 1, "entity");
}

#[test]
fn a_failed_command_leaves_every_old_file() {
    const OLD: &str = r#"{"format_version": 1}"#;
    let folder = Folder::new();
    folder.write("toy.xml", TOY);
    folder.write("out/toy1.json", OLD);
    // The reference cannot be written, because a file stands where its folder goes.
    folder.write("out/amd", "");
    folder.fails("isakit gen toy.xml --backend json,html --out out", 1, "amd");
    folder.write("toy.xml", &TOY[..TOY.len() / 2]);
    folder.fails("isakit import toy.xml -o out/toy1.json", 1, "toy.xml:");
    assert_eq!(
        (folder.read("out/toy1.json").as_str(), fs::read_dir(folder.path("out")).unwrap().count()),
        (OLD, 2)
    );
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::new();
    folder.write("toy.xml", TOY);
    folder.write("a.spv", include_bytes!("../../asm/tests/spirv_vectors/shader.spv"));
    for line in [
        "import toy.xml",
        "show toy.xml s_endpgm",
        "diff toy.xml toy.xml",
        "disasm a.spv",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("isakit {line}"));
        assert!(
            command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success(),
            "{line}"
        );
    }
}
