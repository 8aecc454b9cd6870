//! The assembler, against an object that LLVM made and on faulty sources.

use isakit_asm::amd::{Assembler, Diagnostic, Error, Program};
use isakit_hsaco::{CodeObject, DescriptorField, SymbolKind};
use pretty_assertions::assert_eq;

const SOURCE: &str = include_str!("data/directives.s");
const SAXPY: &str = include_str!("../../examples/saxpy.s");

fn assembler(target: &str) -> Assembler {
    Assembler::new().target(&target.parse().unwrap())
}

fn assemble(source: &str) -> Result<Program, Error> {
    assembler("rdna3").assemble("test.s", source.as_bytes())
}

fn faults(source: &str) -> Vec<Diagnostic> {
    match assemble(source) {
        Err(Error::Source(faults)) => faults,
        other => panic!("{source:?} gave {:?}", other.map(drop)),
    }
}

/// What an object says, in a form that does not depend on the order of its tables.
fn describe(file: &[u8]) -> Vec<String> {
    let object = CodeObject::parse(file).unwrap();
    let place = |section: usize, address: u64| {
        let section = &object.sections()[section];
        format!("{}+{}", section.name, address - section.address)
    };
    let mut facts = vec![format!("{:?} {:?} {:?}", object.target(), object.version(), object.metadata())];
    for section in object.sections() {
        facts.push(format!(
            "{} {:?} {} {} {:?} {:02x?}",
            section.name, section.kind, section.size, section.alignment, section.mergeable, section.data
        ));
    }
    for symbol in
        object.symbols().iter().filter(|s| s.kind != SymbolKind::Section && !s.name.starts_with('.'))
    {
        let at = symbol.section.map_or(symbol.address.to_string(), |section| place(section, symbol.address));
        facts.push(format!(
            "{} {at} {:?}",
            symbol.name,
            (symbol.kind, symbol.size, symbol.binding, symbol.visibility)
        ));
    }
    for relocation in object.relocations() {
        let (at, symbol) =
            (place(relocation.section, relocation.address), &object.symbols()[relocation.symbol.unwrap()]);
        facts.push(format!("{at} {:?} {}{:+}", relocation.kind, symbol.name, relocation.addend));
    }
    facts.sort();
    facts
}

/// The bytes of the metadata. Their number stands 8 bytes before the name of the note's owner.
fn note(file: &[u8]) -> &[u8] {
    let owner = file.windows(8).position(|bytes| bytes == b"AMDGPU\0\0").unwrap();
    &file[owner + 8..][..u32::from_le_bytes(file[owner - 8..owner - 4].try_into().unwrap()) as usize]
}

#[test]
fn every_directive_gives_what_llvm_gives() {
    let ours =
        Assembler::new().assemble("directives.s", SOURCE.as_bytes()).unwrap().to_relocatable().unwrap();
    let theirs = include_bytes!("data/directives.o");
    assert_eq!(describe(&ours), describe(theirs));
    assert_eq!(note(&ours), note(theirs));
}

#[test]
fn a_source_may_be_saved_in_other_ways() {
    let object =
        |source: &[u8]| Assembler::new().assemble("test.s", source).unwrap().to_code_object().unwrap();
    let expected = object(SOURCE.as_bytes());
    assert!(object(format!("\u{feff}{}", SOURCE.replace('\n', " \r\n")).as_bytes()) == expected);
    assert!(object(SOURCE.replace('\n', "\r").replace(".text", ".TEXT").trim_end().as_bytes()) == expected);
    assert!(object(&[b"; caf\xe9\n", SOURCE.as_bytes()].concat()) == expected);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = Vec::from_iter(format!("\u{feff}{SOURCE}").encode_utf16().flat_map(order));
        assert!(object(&wide) == expected);
        let unmarked = assembler("rdna3").assemble("test.s", &wide[2..]);
        assert!(unmarked.unwrap_err().to_string().contains("UTF-16 without a byte order mark"));
    }
}

#[test]
fn a_descriptor_counts_registers_and_sets_the_wave_size_of_its_code() {
    let source =
        SAXPY.replace("size32 1", "size32 0").replace(".Ldone:", ".Ldone: v_cmp_eq_u32 s[10:11], v8, 0");
    let file = assemble(&source).unwrap().to_code_object().unwrap();
    let object = CodeObject::parse(&file).unwrap();
    let descriptor = object.kernel("saxpy").unwrap().descriptor;
    assert_eq!((descriptor.wave_size(), descriptor.vgpr_count(object.target())), (64, 12));
    assert_eq!(descriptor.get(DescriptorField::UserSgprCount), 2);
}

#[test]
fn a_descriptor_may_come_from_a_macro_in_an_included_file() {
    let folder = tempfile::tempdir().unwrap();
    let describe = ".macro describe name, lanes\n.rodata\n.amdhsa_kernel \\name\n\
        .amdhsa_wavefront_size32 \\lanes / 64 ^ 1\n.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr\n\
        .amdhsa_next_free_sgpr 0\n.end_amdhsa_kernel\n.endm";
    std::fs::write(folder.path().join("describe.inc"), describe).unwrap();
    let source = "wide: v_cmp_eq_u32 vcc, v20, v1\n.p2align 8\nnarrow: v_cmp_eq_u32 vcc_lo, v0, v1\n\
        .include \"describe.inc\"\ndescribe wide, 64\ndescribe narrow, 32";
    let program = assembler("rdna3").include_folder(folder.path()).assemble("test.s", source.as_bytes());
    let file = program.unwrap().to_code_object().unwrap();
    let object = CodeObject::parse(&file).unwrap();
    let descriptors = object.kernels().iter().map(|kernel| kernel.descriptor);
    let facts =
        Vec::from_iter(descriptors.map(|found| (found.wave_size(), found.vgpr_count(object.target()))));
    assert_eq!(facts, [(64, 24), (32, 24)]);
}

/// The words are those of llvm-mc and lld.
#[test]
fn cdna5_has_long_literals_and_larger_descriptors() {
    let source = "k: s_add_nc_u64 s[0:1], s[0:1], far@rel64+4\ns_mov_b64 s[2:3], far - k\nfar:\n.rodata\n\
        .amdhsa_kernel k\n.amdhsa_next_free_vgpr 1000\n.amdhsa_next_free_sgpr 9\n\
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 30\n\
        .amdhsa_named_barrier_count 3\n.end_amdhsa_kernel";
    let words = |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let program = assembler("gfx1250").assemble("test.s", source.as_bytes()).unwrap();
    assert_eq!(words(&program.to_raw().unwrap()), [0xa980fe00, 24, 0, 0xbe8201fe, 24, 0]);
    let file = program.to_code_object().unwrap();
    let descriptor = CodeObject::parse(&file).unwrap().kernels()[0].descriptor;
    assert_eq!(words(&descriptor.as_bytes()[44..]), [0xc000, 0xc00c003e, 0xc0, 0x1e0408, 0]);
}

#[test]
fn a_branch_reaches_its_label_on_every_architecture() {
    for architecture in isakit_isa::amd::ARCHITECTURES {
        let program =
            assembler(architecture.name()).assemble("test.s", b"a: s_branch b\ns_cbranch_scc0 a\nb:");
        let code = program.unwrap().to_raw().unwrap();
        assert_eq!([&code[..2], &code[4..6]], [[1, 0], [0xfe, 0xff]], "{}", architecture.name());
    }
}

/// The sizes are those in code objects from Triton 3.9, whose LLVM is newer than 22.
#[test]
fn newer_compilers_name_targets_and_prefetch_sizes_in_their_own_way() {
    let source = ".amdgcn_target \"amdgpu11.00-amd-amdhsa-unknown-gfx1100\"\n\
        .byte instprefsize(196), instprefsize(260), instprefsize(8224)";
    assert_eq!(Assembler::new().assemble("test.s", source.as_bytes()).unwrap().to_raw().unwrap(), [2, 3, 63]);
}

#[test]
fn a_chain_of_symbols_may_be_long_in_either_order() {
    const LINKS: u32 = 50_000;
    let mut lines = Vec::from_iter((0..LINKS).map(|link| format!(".set a{link}, a{} + 1\n", link + 1)));
    for _ in 0..2 {
        let source = format!(".long a0\n{}.set a{LINKS}, 0", lines.concat());
        assert_eq!(assemble(&source).unwrap().to_raw().unwrap(), LINKS.to_le_bytes());
        lines.reverse();
    }
    let cycle = format!("{}.set a{LINKS}, a0\n.long a0", lines.concat());
    assert_eq!(faults(&cycle)[0].cause, "this depends on itself");
}

#[test]
fn warnings_come_with_the_program() {
    let source = "k:\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n\
        .amdhsa_reserve_xnack_mask 0\n.end_amdhsa_kernel\n.warning \"mind\"";
    let lines = |target| {
        let program = assembler(target).assemble("test.s", source.as_bytes()).unwrap();
        Vec::from_iter(program.warnings().iter().map(|warning| warning.line))
    };
    assert_eq!((lines("gfx906:xnack-"), lines("gfx906")), (vec![8], vec![8, 6]));
}

#[test]
fn a_number_that_is_set_later_becomes_a_literal() {
    let code = assemble("s_mov_b32 s0, LATER\n.set LATER, 0x12345").unwrap().to_raw().unwrap();
    assert_eq!(code, [0xff, 0x00, 0x80, 0xbe, 0x45, 0x23, 0x01, 0x00]);
}

/// The words are llvm-mc's.
#[test]
fn rdna1_never_branches_to_a_label_63_words_on() {
    let source =
        b"s_branch end\ns_branch end\n.fill 61, 4, 7\ns_branch far\n.long 7\nend:\n.fill 62, 4, 7\nfar:";
    let branches = |target| {
        let code = assembler(target).assemble("test.s", source).unwrap().to_raw().unwrap();
        Vec::from_iter(code.as_chunks().0.iter().copied().map(u32::from_le_bytes).filter(|&word| word != 7))
    };
    assert_eq!(branches("gfx1030"), [0xbf820040, 0xbf82003f, 0xbf82003f]);
    assert_eq!(branches("gfx1010"), [0xbf820042, 0xbf820041, 0xbf800000, 0xbf820040, 0xbf800000]);
}

#[test]
fn bare_code_may_refer_only_to_itself() {
    let raw = |source| assemble(source).unwrap().to_raw();
    assert_eq!(raw(".long 0, later@rel32@lo + 1\n.long 0\nlater:").unwrap()[4..8], [9, 0, 0, 0]);
    let error = raw("s_mov_b32 s0, x@abs32@lo\n.data\nx: .long 0").unwrap_err();
    assert_eq!(error.to_string(), "the program cannot be written as bare code: it needs the address of `x`");
}

#[test]
fn files_are_included_only_from_the_given_folders() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("twice.inc"), ".macro twice x\n.byte \\x, \\x\n.endm\n").unwrap();
    std::fs::write(folder.path().join("self.inc"), ".include \"self.inc\"\n").unwrap();
    let source = ".include \"twice.inc\"\ntwice N";
    let including = assembler("cdna3").include_folder(folder.path()).define("N", 7);
    assert_eq!(including.assemble("test.s", source.as_bytes()).unwrap().to_raw().unwrap(), [7, 7]);
    let part = including.assemble("test.s", b".incbin \"twice.inc\", 1, 5").unwrap();
    assert_eq!(part.to_raw().unwrap(), b"macro");
    assert_eq!(faults(source)[0].cause, "no include folder holds `twice.inc`");
    let error = including.assemble("test.s", b".include \"self.inc\"").unwrap_err().to_string();
    assert!(
        error.contains("self.inc:1:11: macros, loops and included files nest more than 64 deep"),
        "{error}"
    );
}

#[test]
fn a_fault_shows_its_line_and_a_caret() {
    let shown = faults("again:\n  s_branch agian")[0].to_string();
    let expected = "test.s:2:12: `agian` is not defined; did you mean `again`?\n  |\n2 |   s_branch agian\n  |            ^^^^^";
    assert_eq!(shown, expected);
}

#[test]
fn faults_name_their_place_and_cause() {
    let saxpy = |from: &str, to: &str| SAXPY.replace(from, to);
    let cases = [
        (".section .c,\"aM\",@progbits".into(), "", "the size of an entry"),
        (".p2algin 2".into(), "1:1", "did you mean `.p2align`?"),
        ("a:\na:".into(), "2:1", "`a` is already defined"),
        (".byte 256".into(), "1:7", "256 does not fit in 8 bits"),
        (".long 1 / 0".into(), "1:", "divides by zero"),
        (".long 1 2".into(), "1:9", "expected the end of the line"),
        (".long a\n.set a, b\n.set b, a".into(), "", "depends on itself"),
        (".long x@rel33@lo".into(), "1:9", "did you mean `rel32@lo`?"),
        (".ascii \"a\\q\"".into(), "1:11", "unknown escape"),
        (".balign 3".into(), "1:9", "power of two"),
        (".bss\n.long 1".into(), "2:7", "only zeros"),
        (".byte 1\ns_endpgm".into(), "2:1", "multiple of 4 bytes"),
        ("s_branch far\n.zero 131072\nfar:".into(), "1:10", "cannot go 131076 bytes"),
        ("s_branch 2b".into(), "1:10", "no label `2`"),
        ("\n/* open".into(), "2:1", "never ends"),
        (".if 1".into(), "1:1", "no `.endif`"),
        (".section .a,#aloc".into(), "1:14", "did you mean `alloc`?"),
        (".macro m x\n.endm\nm (1".into(), "3:3", "not closed"),
        (".macro m x\n.endm\n.altmacro\nm %later".into(), "4:4", "`later` is not defined"),
        (".irpc c, a b\n.endr".into(), "1:1", "one word or string"),
        (".rept 2".into(), "1:1", "no `.endr`"),
        (".macro m x\n.byte \\x\n.endm\n\n  m 300".into(), "5:3", "in the expansion of `m`"),
        (".macro m\nm\nm\n.endm\nm".into(), "5:1", "more than 64 deep"),
        (".rept 1 << 40\n.endr".into(), "1:1", "limit of 64 MiB"),
        (".zero 1 << 40".into(), "1:7", "limit of 1 GiB"),
        (".amdgcn_target \"gfx90a\"".into(), "1:17", "the source is for gfx90a, but the target is rdna3"),
        (saxpy("_kernarg_size", "_kernarg_sise"), "", "did you mean `.amdhsa_kernarg_size`?"),
        (saxpy(".amdhsa_next_free_sgpr", "//"), "", "needs `.amdhsa_next_free_sgpr`"),
        (saxpy("mode_32 3", "mode_32 4"), "", "4 is outside 0..=3"),
        (saxpy(".p2align 8", "s_nop 0"), "", "multiple of 256 bytes"),
        (saxpy("saxpy.kd", "saxpi.kd"), "", "did you mean `saxpy.kd`?"),
        (saxpy("    .vgpr_count: 3\n", ""), "", "needs `.vgpr_count`"),
        (saxpy("segment_size: 24", "segment_size: 22"), "", "offset 20 ends past"),
        (saxpy("[1, 2]", "[1, 2"), "", "bad YAML"),
    ];
    for (source, place, cause) in cases {
        let first = faults(&source)[0].to_string();
        assert!(
            first.starts_with(&format!("test.s:{place}")) && first.contains(cause),
            "expected {cause}: {first}"
        );
    }
    assert_eq!(faults(&"v_bad\n".repeat(50)).len(), 20);
    assert_eq!(faults(".rept 9\nv_bad\n.endr").len(), 1);
    assert!(Assembler::new().assemble("test.s", b"s_endpgm").unwrap_err().to_string().contains("no target"));
}

#[test]
fn damaged_sources_are_assembled_or_refused() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<_> =
        SOURCE.split_whitespace().chain(["\"", "\\", "é", "-", "\n", "(", "0x7fffffffffffffff"]).collect();
    let mut outcomes = [0; 2];
    for _ in 0..1500 {
        let mut source = SOURCE.to_owned();
        for _ in 0..rng.u8(1..3) {
            let start = source.floor_char_boundary(rng.usize(..source.len()));
            let end = source.floor_char_boundary(start + rng.usize(..6));
            source.replace_range(start..end, if rng.bool() { "" } else { words[rng.usize(..words.len())] });
        }
        let outcome = Assembler::new()
            .assemble("test.s", source.as_bytes())
            .and_then(|program| program.to_code_object());
        outcomes[usize::from(outcome.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

/// `isakit-hsaco` has its own list of processors, since it must also name those that have no specification.
#[test]
fn code_objects_have_the_elf_numbers_of_the_specifications() {
    const E_FLAGS: usize = 48;
    for processor in isakit_isa::amd::ARCHITECTURES.iter().flat_map(|architecture| architecture.processors())
    {
        let program =
            assembler(processor.name()).assemble("test.s", b".amdhsa_code_object_version 6").unwrap();
        assert_eq!(program.to_relocatable().unwrap()[E_FLAGS], processor.elf_mach(), "{}", processor.name());
    }
}
