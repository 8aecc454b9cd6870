//! Listings. The instructions' bytes and text here are those that llvm-mc gives.

use isakit_asm::amd::{Assembler, Error, Listing, Style, Target};
use isakit_hsaco::CodeObject;
use isakit_isa::amd::ARCHITECTURES;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

/// A wave64 kernel whose descriptor lies between two functions, and a word that is no instruction.
const SOURCE: &str = "
.amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"
kernel:
    .long 0x7c940300, 0xbfa4fffe, 0xffffffff
named:
    .long 0xbfa1fffd, 0xbfa0fffe, 0xbfa07fff
.amdhsa_kernel kernel
    .amdhsa_next_free_vgpr 2
    .amdhsa_next_free_sgpr 0
    .amdhsa_wavefront_size32 0
.end_amdhsa_kernel
.type helper,@function
helper:
    .long 0xbe8000ff, kernel@abs32@hi + 0x1000
    .byte 1, 2
";

fn list(listing: Listing) -> Result<String, Error> {
    let file = Assembler::new().assemble("test.s", SOURCE.as_bytes())?.to_relocatable()?;
    let mut text = Vec::new();
    listing.write_objects(&[CodeObject::parse(&file)?], &mut text)?;
    Ok(String::from_utf8(text).unwrap())
}

#[test]
fn branches_get_labels_and_unknown_words_are_data() {
    let text = list(Listing::new(Style::Annotated).function("kernel")).unwrap();
    let lines: Vec<_> = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    let expected = [
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"",
        "",
        ".section .text,\"ax\"",
        "",
        "kernel:",
        "v_cmp_eq_u32_e32 vcc, v0, v1 // 00000000: 7c940300",
        "s_cbranch_vccnz kernel // 00000004: bfa4fffe",
        ".long 0xffffffff // 00000008: ffffffff",
        "named:",
        "s_cbranch_scc0 .L_4 // 0000000c: bfa1fffd",
        "s_branch named // 00000010: bfa0fffe",
        "s_branch 32767 // 00000014: bfa07fff",
    ];
    assert_eq!(lines[..13], [&expected[..6], &[".L_4:"], &expected[6..]].concat());
}

#[test]
fn each_shader_is_listed_in_its_own_wave_size() {
    let object = CodeObject::parse(include_bytes!("../../hsaco/tests/data/pal2.o")).unwrap();
    let mut text = Vec::new();
    Listing::new(Style::Plain).write_objects(&[object], &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("v_add_co_u32 v3, vcc, ") && text.contains("v_cmp_gt_f32_e32 vcc_lo, "), "{text}");
}

#[test]
fn zeros_after_the_last_instruction_are_one_line() {
    // The branch goes to the word after `s_mov_b32 s0, 0x100`, whose literal ends in zeros.
    let code = [0xbf820002u32, 0xbe8000ff, 0x100, 0, 0, 0].map(u32::to_le_bytes).concat();
    let mut text = Vec::new();
    Listing::new(Style::Annotated).write_raw(&code, &"gfx90a".parse().unwrap(), &mut text).unwrap();
    assert!(text.ends_with(b"// 0000000c: 00000000\n\t.zero 8\n"), "{}", text.escape_ascii());
}

#[test]
fn an_instruction_with_stray_bits_keeps_its_text() {
    let (code, mut text) = ([0xd4f10000u32, 0x0002230f].map(u32::to_le_bytes).concat(), Vec::new());
    Listing::new(Style::Annotated).write_raw(&code, &"gfx1030".parse().unwrap(), &mut text).unwrap();
    let line = "v_cmpx_lt_u64_e64 v[15:16], v[17:18] // 00000000: d4f10000 0002230f (stray bits)";
    assert!(Vec::from_iter(str::from_utf8(&text).unwrap().split_whitespace()).join(" ").ends_with(line));
}

#[test]
fn a_descriptor_among_the_code_is_data() {
    let text = list(Listing::new(Style::Plain).function("kernel.kd")).unwrap();
    assert_eq!(text.lines().filter(|line| line.starts_with(".long 0x")).count(), 16);
    assert_eq!(text.lines().count(), 16);
}

#[test]
fn options_choose_the_function_and_the_wave_size() {
    assert!(
        list(Listing::new(Style::Plain).wave_size(32))
            .unwrap()
            .starts_with("v_cmp_eq_u32_e32 vcc_lo, v0, v1\n")
    );
    let error = list(Listing::new(Style::Plain).function("nothing")).unwrap_err();
    assert_eq!(error.to_string(), "no function is named `nothing`");
}

#[test]
fn json_has_each_row() {
    let listing: Value = serde_json::from_str(&list(Listing::new(Style::Json)).unwrap()).unwrap();
    assert_eq!(listing[0]["target"], "gfx1100");
    let functions = listing[0]["functions"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(functions.iter().map(|function| &function["name"])),
        ["kernel", "kernel.kd", "helper"]
    );
    assert_eq!(
        functions[0]["instructions"][3],
        json!({"address": 12, "bytes": "fdffa1bf", "text": "s_cbranch_scc0 65533", "mnemonic": "s_cbranch_scc0", "target": 4, "label": "named"}),
    );
    assert_eq!(functions[2]["instructions"][0]["relocation"], "kernel@abs32@hi+4096");
    assert_eq!(functions[2]["instructions"][1]["text"], ".byte 0x01, 0x02");
}

/// Random words also make instructions that the hardware forbids, and those are left out.
#[test]
fn a_listing_of_random_code_assembles_to_that_code() {
    let mut rng = fastrand::Rng::with_seed(1);
    for architecture in ARCHITECTURES {
        let target: Target = architecture.name().parse().unwrap();
        let list = |style, code: &[u8]| {
            let mut text = Vec::new();
            Listing::new(style).write_raw(code, &target, &mut text).unwrap();
            text
        };
        let assemble = |text: &[u8]| Assembler::new().target(&target).assemble("listing", text)?.to_raw();
        let random = Vec::from_iter((0..8000).map(|_| rng.u8(..)));
        let lines = list(Style::Plain, &random);
        let instructions = lines.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b".long"));
        let mut code: Vec<u8> = instructions.flat_map(assemble).flatten().collect();
        assert!(code.len() > random.len() / 3, "{target}: only {} bytes assemble", code.len());
        code.extend([0xff; 7]);
        let again =
            assemble(&list(Style::Annotated, &code)).unwrap_or_else(|error| panic!("{target}: {error}"));
        assert!(again == code, "{target}");
    }
}

#[test]
fn functions_stay_in_order_when_threads_print_them() {
    // The long function is larger than a thread's batch, and so are the short ones before it together.
    let lengths = (0..700).map(|function| if function == 600 { 33_000 } else { 1 + function % 130 });
    let (mut source, mut plain, mut next) = (String::new(), String::new(), 0x100..);
    for (function, length) in lengths.enumerate() {
        let body = String::from_iter(next.by_ref().take(length).map(|n| format!("s_mov_b32 s0, {n:#x}\n")));
        source += &format!(".type f{function},@function\nf{function}:\n{body}");
        plain += &body;
    }
    let program = Assembler::new().target(&"rdna3".parse().unwrap()).assemble("many.s", source.as_bytes());
    let file = program.unwrap().to_relocatable().unwrap();
    let list = |style, threads| {
        let (pool, mut text) = (rayon::ThreadPoolBuilder::new().num_threads(threads).build(), Vec::new());
        let write = || Listing::new(style).write_objects(&[CodeObject::parse(&file)?], &mut text);
        pool.unwrap().install(write).unwrap();
        text
    };
    assert!(list(Style::Plain, 3) == plain.as_bytes());
    for style in [Style::Annotated, Style::Json] {
        assert!(list(style, 3) == list(style, 1), "{style:?}");
    }
}

/// A line that is copied from an earlier one must not differ from what the plain style prints afresh.
#[test]
fn repeated_instructions_keep_their_own_address_and_context() {
    // `v_cmp_eq_u32`, whose result is as wide as the wave.
    let compare = ".long 0x7c940300\n";
    let kernel = |name, wave32| {
        let fields =
            format!(".amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 0\n.amdhsa_wavefront_size32 {wave32}");
        let code =
            format!("{compare}v_mov_b32 v0, 0x1234\nv_mov_b32 v0, 0x1235\nv_fma_f32 v0, v1, v2, 0x77\n")
                .repeat(96);
        format!(
            ".text\n.p2align 8\n.type {name},@function\n{name}:\n{code}.rodata\n.amdhsa_kernel {name}\n{fields}\n.end_amdhsa_kernel\n"
        )
    };
    let moves = "v_mov_b32 v0, v1\ns_set_vgpr_msb 1\nv_mov_b32 v0, v1\ns_set_vgpr_msb 0\n".repeat(96);
    for (processor, code, marks) in [
        ("gfx1100", kernel("narrow", 1) + &kernel("wide", 0), ["vcc_lo,", "vcc,"]),
        ("gfx1250", moves, ["v1\n", "/*v257*/"]),
    ] {
        let source = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{processor}\"\n{code}");
        let file = Assembler::new().assemble("test.s", source.as_bytes()).unwrap().to_relocatable().unwrap();
        let [annotated, plain] = [Style::Annotated, Style::Plain].map(|style| {
            let mut text = Vec::new();
            Listing::new(style).write_objects(&[CodeObject::parse_code(&file).unwrap()], &mut text).unwrap();
            String::from_utf8(text).unwrap()
        });
        assert_eq!(marks.map(|mark| plain.matches(mark).count()), [96; 2]);
        let rows = Vec::from_iter(annotated.lines().filter_map(|line| line.split_once("// ")));
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.0.trim())), Vec::from_iter(plain.lines()));
        let mut address = usize::from_str_radix(&rows[0].1[..8], 16).unwrap();
        for (_, comment) in rows {
            assert!(comment.starts_with(&format!("{address:08x}: ")), "{comment}");
            address += 4 * comment.matches(' ').count();
        }
    }
}

#[test]
fn more_different_instructions_than_the_cache_holds_are_listed_right() {
    // The first function fills the cache, and the second starts with an empty one.
    let literals = || (0x1000..0x20000).chain(0x1000..0x1100).chain(0x1ff00..0x20000);
    let code = String::from_iter(literals().map(|literal| format!(".long 0x7e0002ff, {literal}\n")));
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\n.type f,@function\nf:\n{code}.type g,@function\ng:\n{code}"
    );
    let file = Assembler::new().assemble("test.s", source.as_bytes()).unwrap().to_relocatable().unwrap();
    let (object, mut text) = (CodeObject::parse_code(&file).unwrap(), Vec::new());
    Listing::new(Style::Annotated).write_objects(&[object], &mut text).unwrap();
    let mut rows = str::from_utf8(&text).unwrap().lines().filter(|line| line.starts_with('\t'));
    for (index, literal) in literals().chain(literals()).enumerate() {
        let statement = format!("v_mov_b32_e32 v0, {literal:#x}");
        let expected = format!("\t{statement:59} // {:08x}: 7e0002ff {literal:08x}", 8 * index);
        assert_eq!(rows.next(), Some(&*expected));
    }
    assert_eq!(rows.next(), None);
}
