//! No command destroys a file's old content when it fails, and every failure to write is reported.

#![cfg(unix)]

mod folder;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;

use folder::Folder;
use pretty_assertions::assert_eq;

const TOY: &str = include_str!("../../specs/tests/amd/toy.xml");
const ASSEMBLE: &str = "isakit asm a.s --target gfx90a --raw -o";
const END_PROGRAM: [u8; 4] = [0, 0, 0x81, 0xbf];

fn with_sources() -> Folder {
    let folder = Folder::new();
    folder.write("a.s", ".include \"end.inc\"");
    folder.write("end.inc", "s_endpgm");
    folder.write("toy.xml", TOY);
    folder
}

#[test]
fn an_output_cannot_be_an_input_or_another_output() {
    let folder = with_sources();
    symlink("a.s", folder.path("link")).unwrap();
    for output in ["a.s", "./a.s", "link", "end.inc"] {
        folder.fails(&format!("{ASSEMBLE} {output}"), 2, "is also an input");
    }
    let mut piped = folder.command("isakit asm - --target gfx90a --raw -o end.inc");
    assert_eq!(
        piped.stdin(File::open(folder.path("end.inc")).unwrap()).output().unwrap().status.code(),
        Some(2)
    );
    folder.fails("isakit import toy.xml -o toy.xml", 2, "is also an input");
    folder.fails("isakit import . -o toy.xml", 2, "is also an input");
    folder.write("toy.json", folder.run("isakit import toy.xml") + "\n\n");
    folder.fails("isakit gen toy.json --backend json --out .", 2, "is also an input");
    assert_eq!([folder.read("end.inc"), folder.read("toy.xml")], ["s_endpgm", TOY]);

    let tables = "isakit spirv-tables --extinst-glsl-grammar glsl_std_450 --glsl-insts-output new/a.inc \
                  --extinst-opencl-grammar opencl_std_100 --opencl-insts-output new/../new/a.inc";
    folder.fails(tables, 2, "are one file");
    assert!(!folder.path("new/a.inc").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_a_failure() {
    let folder = with_sources();
    folder.run(&format!("{ASSEMBLE} code"));
    for line in [
        &*format!("{ASSEMBLE} -"),
        &format!("{ASSEMBLE} /dev/stdout"),
        "isakit import toy.xml",
        "isakit disasm code --raw --target gfx90a",
        "isakit show toy.xml s_copy",
    ] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(folder.command(line).stdout(full).output().unwrap().status.code(), Some(1), "{line}");
    }
}

#[test]
fn standard_output_is_added_to_under_any_name() {
    let folder = with_sources();
    folder.write("log", "old");
    for name in ["-", "/dev/stdout", "/dev/fd/1"] {
        let log = File::options().append(true).open(folder.path("log")).unwrap();
        assert!(folder.command(&format!("{ASSEMBLE} {name}")).stdout(log).status().unwrap().success());
    }
    assert_eq!(folder.bytes("log"), [&b"old"[..], &END_PROGRAM.repeat(3)].concat());
    assert_eq!(folder.run("isakit import toy.xml -o -"), folder.run("isakit import toy.xml"));
    assert!(!folder.path("-").exists());
}

#[test]
fn modes_and_links_are_kept() {
    let folder = with_sources();
    for mode in [0o600, 0o444, 0o755] {
        let name = format!("{mode:o}");
        folder.write(&name, "old");
        fs::set_permissions(folder.path(&name), Permissions::from_mode(mode)).unwrap();
        folder.run(&format!("{ASSEMBLE} {name}"));
        assert_eq!(folder.bytes(&name), END_PROGRAM);
        assert_eq!(fs::metadata(folder.path(&name)).unwrap().permissions().mode() & 0o777, mode);
    }
    fs::create_dir(folder.path("out")).unwrap();
    symlink("../kept.json", folder.path("out/toy.json")).unwrap();
    for name in ["S_COPY", "S_MOVE"] {
        folder.write("toy.xml", TOY.replace("S_COPY", name));
        folder.run("isakit gen toy.xml --backend json --out out");
        assert!(folder.path("out/toy.json").is_symlink() && folder.read("kept.json").contains(name));
    }
}

#[test]
fn gen_leaves_a_hand_written_file() {
    let folder = with_sources();
    for (backend, name) in [("rust", "amd/mod.rs"), ("json", "toy.json"), ("html", "index.html")] {
        folder.write(&format!("{backend}/{name}"), "mine");
        folder.fails(
            &format!("isakit gen toy.xml --backend {backend} --out {backend}"),
            1,
            "was not generated",
        );
        assert_eq!(folder.read(&format!("{backend}/{name}")), "mine");
        assert_eq!(fs::read_dir(folder.path(backend)).unwrap().count(), 1);
    }
}

#[test]
fn a_second_gen_into_one_folder_drops_nothing() {
    let folder = with_sources();
    folder.write("other.xml", include_str!("../../specs/tests/amd/minimal.xml"));
    folder.run("isakit gen toy.xml other.xml spirv debuginfo --backend rust --out together");
    for specs in ["toy.xml spirv", "other.xml debuginfo"] {
        folder.run(&format!("isakit gen {specs} --backend rust --out apart"));
    }
    for index in ["amd/mod.rs", "spirv/mod.rs"] {
        assert_eq!(folder.read(&format!("apart/{index}")), folder.read(&format!("together/{index}")));
    }
    folder.run("isakit gen toy.xml --backend rust --out apart --check");
    fs::remove_file(folder.path("apart/amd/toy.rs")).unwrap();
    folder.run("isakit gen other.xml --backend rust --out apart");
    assert!(!folder.read("apart/amd/mod.rs").contains("mod toy;"));

    folder.run("isakit gen toy.xml --backend html --out reference");
    folder.fails("isakit gen other.xml --backend html --out reference", 1, "also covers toy;");
    folder.run("isakit gen other.xml toy.xml --backend html --out reference");
}

#[test]
fn an_interrupt_leaves_no_temporary_file() {
    let folder = Folder::new();
    let has_hidden = || {
        let mut entries = walkdir::WalkDir::new(folder.path("out")).into_iter().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().starts_with('.'))
    };
    // The command may finish before the signal comes, so it gets a few tries.
    let was_interrupted = (0..5).any(|_| {
        _ = fs::remove_dir_all(folder.path("out"));
        let mut child = folder.command("isakit gen spirv --backend html --out out").spawn().unwrap();
        while !has_hidden() {
            if child.try_wait().unwrap().is_some() {
                return false;
            }
        }
        let mut kill = folder.command("sh -c");
        assert!(kill.arg(format!("kill -TERM {}", child.id())).status().unwrap().success());
        child.wait().unwrap().signal().is_some()
    });
    assert!(was_interrupted && !has_hidden());
}
