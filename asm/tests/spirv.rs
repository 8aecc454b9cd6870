//! SPIR-V modules as text. Words are written out from the SPIR-V specification, and the vectors in
//! `spirv_vectors/` are what glslang and `spirv-dis` gave.

use isakit_asm::spirv::{Assembler, Disassembler, Place};
use pretty_assertions::assert_eq;

const VECTORS: [(&[u8], &str); 2] = [
    (include_bytes!("spirv_vectors/shader.spv"), include_str!("spirv_vectors/shader.spvasm")),
    (include_bytes!("spirv_vectors/numbers.spv"), include_str!("spirv_vectors/numbers.spvasm")),
];

/// A module of instructions that are each an opcode and its operands.
fn module(instructions: &[&[u32]]) -> Vec<u8> {
    let words = instructions
        .iter()
        .flat_map(|words| [&[(words.len() as u32) << 16 | words[0]], &words[1..]].concat());
    [0x0723_0203, 0x0001_0600, 0, 100, 0].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

fn string(text: &str) -> Vec<u32> {
    [text.as_bytes(), &[0; 4]].concat().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn import(id: u32, name: &str) -> Vec<u32> {
    [vec![11, id], string(name)].concat()
}

fn print(module: &[u8], raw_ids: bool) -> String {
    String::from_utf8(
        Disassembler::new().raw_ids(raw_ids).header(false).indent(false).disassemble(module).unwrap(),
    )
    .unwrap()
}

#[track_caller]
fn assembles(text: &str, instructions: &[&[u32]]) {
    assert_eq!(Assembler::new().assemble(text.as_bytes()).unwrap()[20..], module(instructions)[20..]);
}

/// Checks that each line assembles to its words, and that those words disassemble to the line.
#[track_caller]
fn agrees(lines: &[(&str, &[u32])]) {
    let text: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
    let instructions: Vec<_> = lines.iter().map(|&(_, words)| words).collect();
    assert_eq!(print(&module(&instructions), true), text);
    assembles(&text, &instructions);
}

#[test]
fn vectors_print_as_spirv_dis_prints_them_and_assemble_back() {
    for (module, text) in VECTORS {
        let swapped: Vec<u8> = module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
        for input in [module, &swapped] {
            assert_eq!(String::from_utf8(Disassembler::new().disassemble(input).unwrap()).unwrap(), text);
        }
        let raw = Disassembler::new().raw_ids(true).disassemble(module).unwrap();
        assert!(Assembler::new().assemble(&raw).unwrap() == module);
        assert!(Assembler::new().big_endian(true).assemble(&raw).unwrap() == swapped);
    }
}

#[test]
fn text_as_editors_save_it_gives_the_same_module() {
    let text = VECTORS[0].1;
    let expected = Assembler::new().assemble(text.as_bytes()).unwrap();
    for variant in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace("Khronos Glslang", "Khronos\u{a0}Glslang"),
        text.replace(" = ", "\t=\t"),
        text.trim_end().replace(" = ", "="),
    ] {
        assert!(Assembler::new().assemble(variant.as_bytes()).unwrap() == expected);
    }
    let wide = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    assert!(Assembler::new().assemble(&wide).unwrap() == expected);
}

#[test]
fn the_operands_of_a_specialization_constant_follow_its_inner_opcode() {
    agrees(&[
        ("%3 = OpSpecConstantOp %1 CompositeExtract %2 0 7", &[52, 1, 3, 81, 2, 0, 7]),
        ("%4 = OpSpecConstantOp %1 VectorShuffle %2 %2 1 0", &[52, 1, 4, 79, 2, 2, 1, 0]),
        ("%5 = OpSpecConstantOp %1 IAdd %3 %4", &[52, 1, 5, 128, 3, 4]),
    ]);
}

#[test]
fn a_case_is_as_wide_as_its_selector() {
    agrees(&[
        ("%1 = OpTypeInt 64 1", &[21, 1, 64, 1]),
        ("%2 = OpUndef %1", &[1, 1, 2]),
        ("OpSwitch %2 %9 -2 %10 4294967296 %11", &[251, 2, 9, 0xffff_fffe, 0xffff_ffff, 10, 0, 1, 11]),
        ("%3 = OpTypeInt 16 1", &[21, 3, 16, 1]),
        ("%4 = OpUndef %3", &[1, 3, 4]),
        ("OpSwitch %4 %9 -2 %10", &[251, 4, 9, 0xffff_fffe, 10]),
    ]);
}

#[test]
fn a_mask_bit_and_its_alias_take_their_parameter_once() {
    agrees(&[("OpStore %1 %2 Aligned|MakePointerAvailable 16 %3", &[62, 1, 2, 0xa, 16, 3])]);
    assembles(
        "OpStore %1 %2 MakePointerAvailableKHR|MakePointerAvailable|Aligned 16 %3",
        &[&[62, 1, 2, 0xa, 16, 3]],
    );
}

#[test]
fn trailing_operands_live_on_the_enumerant() {
    agrees(&[
        ("OpExecutionMode %1 LocalSize 8 4 1", &[16, 1, 17, 8, 4, 1]),
        ("OpDecorate %1 BuiltIn FragCoord", &[71, 1, 11, 15]),
        ("OpDecorate %1 LinkageAttributes \"f\" Import", &[71, 1, 41, 0x66, 1]),
        ("OpDecorate %1 BankBitsALTERA 4 5 6", &[71, 1, 5835, 4, 5, 6]),
        ("OpDecorate %1 FPMaxErrorDecorationINTEL 2.5", &[71, 1, 6170, 0x4020_0000]),
        ("OpCopyMemory %1 %2 Aligned 4 Volatile|Aligned 8", &[63, 1, 2, 2, 4, 3, 8]),
    ]);
}

#[test]
fn signed_and_narrow_constants_keep_their_value() {
    agrees(&[
        ("%1 = OpTypeInt 8 1", &[21, 1, 8, 1]),
        ("%2 = OpConstant %1 -128", &[43, 1, 2, 0xffff_ff80]),
        ("%3 = OpTypeInt 16 0", &[21, 3, 16, 0]),
        ("%4 = OpConstant %3 65535", &[43, 3, 4, 0xffff]),
        ("%5 = OpTypeFloat 16", &[22, 5, 16]),
        ("%6 = OpConstant %5 -0x1.8p+0", &[43, 5, 6, 0xbe00]),
    ]);
    assembles("%1 = OpTypeInt 16 1 %2 = OpConstant %1 0x8000", &[&[21, 1, 16, 1], &[43, 1, 2, 0xffff_8000]]);
    assembles("%1 = OpTypeFloat 16 %2 = OpConstant %1 0.1", &[&[22, 1, 16], &[43, 1, 2, 0x2e66]]);
}

#[test]
fn a_capability_can_be_named_by_its_alias() {
    assembles("OpCapability DotProductKHR", &[&[17, 6019]]);
    agrees(&[("OpCapability DotProduct", &[17, 6019])]);
}

#[test]
fn extended_instructions_follow_their_set() {
    agrees(&[
        ("%1 = OpExtInstImport \"OpenCL.std\"", &import(1, "OpenCL.std")),
        ("%3 = OpExtInst %2 %1 vstore_half_r %4 %5 %6 RTZ", &[12, 2, 3, 1, 176, 4, 5, 6, 1]),
        ("%7 = OpExtInstImport \"NonSemantic.Mine\"", &import(7, "NonSemantic.Mine")),
        ("%8 = OpExtInst %2 %7 42 %4 %5", &[12, 2, 8, 7, 42, 4, 5]),
        (
            "%9 = OpExtInstImport \"NonSemantic.ClspvReflection.6\"",
            &import(9, "NonSemantic.ClspvReflection.6"),
        ),
        ("%10 = OpExtInst %2 %9 SpecConstantWorkDim %4 %5", &[12, 2, 10, 9, 14, 4, 5]),
    ]);
    let text = r#"%1 = OpExtInstImport "NonSemantic.DebugPrintf" %3 = OpExtInst %2 %1 DebugPrintf %4"#;
    assembles(text, &[&import(1, "NonSemantic.DebugPrintf"), &[12, 2, 3, 1, 1, 4]]);
}

#[test]
fn what_has_no_spelling_is_written_as_raw_words() {
    agrees(&[
        ("%1 = OpTypeInt 128 0", &[21, 1, 128, 0]),
        ("%2 = OpConstant %1 !1 !2 !3 !4", &[43, 1, 2, 1, 2, 3, 4]),
        ("%3 = OpCooperativeMatrixReduceNV %1 %2 !0 %2", &[5366, 1, 3, 2, 0, 2]),
    ]);
    assembles(
        "!0x00020011 1 %2 = OpUndef !1 OpUnknown(9999, 4) %2 \"a\" -1",
        &[&[17, 1], &[1, 1, 2], &[9999, 2, 0x61, u32::MAX]],
    );
}

#[test]
fn a_listing_goes_on_past_what_the_grammar_lacks() {
    agrees(&[
        ("OpCapability Shader", &[17, 1]),
        ("OpUnknown(60000, 3) 5 6  ; the opcode 60000 is unknown", &[60000, 5, 6]),
        ("%7 = OpTypeVoid", &[19, 7]),
        ("OpUnknown(9, 1)  ; the opcode 9 is unknown", &[9]),
        ("OpCapability !9999  ; the Capability 9999 is unknown", &[17, 9999]),
        ("OpDecorate %7 !9999 !1 !2  ; the Decoration 9999 is unknown", &[71, 7, 9999, 1, 2]),
        (
            "OpStore %1 %2 !1073741826 !4  ; the MemoryAccess bit 0x40000000 is unknown",
            &[62, 1, 2, 1 << 30 | 2, 4],
        ),
        ("%8 = OpSpecConstantOp %7 !60000 !1  ; the opcode 60000 is unknown", &[52, 7, 8, 60000, 1]),
        ("%9 = OpExtInstImport \"Mine\"", &import(9, "Mine")),
        ("%10 = OpExtInst %7 %9 !3 !8  ; the extended instruction 3 is unknown", &[12, 7, 10, 9, 3, 8]),
        ("%11 = OpExtInstImport \"GLSL.std.450\"", &import(11, "GLSL.std.450")),
        ("%12 = OpExtInst %7 %11 !999  ; the extended instruction 999 is unknown", &[12, 7, 12, 11, 999]),
        // The unknown opcode may have defined %5 and %6.
        ("%13 = OpConstant %5 !1 !2  ; the operand depends on an unknown instruction", &[43, 5, 13, 1, 2]),
        ("OpSwitch %6 %20 !1 !21  ; the operand depends on an unknown instruction", &[251, 6, 20, 1, 21]),
        ("OpSwitch %13 %20 !1 !21  ; the operand depends on an unknown instruction", &[251, 13, 20, 1, 21]),
        ("OpReturn", &[253]),
    ]);
    let listing = Disassembler::new().list(&module(&[&[0], &[9], &[17, 9999]])).unwrap();
    let unknown = Vec::from_iter(listing.unknown.iter().map(ToString::to_string));
    assert_eq!(unknown, ["word 6: the opcode 9 is unknown", "word 8: the Capability 9999 is unknown"]);
}

#[test]
fn ids_among_unknown_words_keep_their_numbers_in_a_listing_with_names() {
    // The unknown instruction uses %9, and may define %1.
    let original = module(&[&[19, 8], &[20, 9], &[60000, 9, 1], &[71, 9, 9999, 2]]);
    let text = Disassembler::new().disassemble(&original).unwrap();
    assert!(str::from_utf8(&text).unwrap().contains("%void = OpTypeVoid"));
    let renumbered = module(&[&[19, 3], &[20, 9], &[60000, 9, 1], &[71, 9, 9999, 2]]);
    assert_eq!(Assembler::new().assemble(&text).unwrap(), renumbered);
}

#[test]
fn numeric_ids_are_kept_and_names_fill_the_gaps() {
    let text = "%v = OpUndef %t\n%1 = OpUndef %3 ; %2 is only a comment\n%4000000000 = OpUndef %t";
    assembles(text, &[&[1, 2, 4], &[1, 3, 1], &[1, 2, 4_000_000_000]]);
    let module = Assembler::new().assemble(text.as_bytes()).unwrap();
    assert_eq!(module[12..16], 4_000_000_001_u32.to_le_bytes());
    assert!(print(&module, false).ends_with("%4000000000 = OpUndef %2\n"));
}

#[test]
fn friendly_names_are_unique_and_bounded() {
    let text = r#"OpName %1 "a.b" OpName %2 "a_b" OpName %3 "5" OpName %4 "" %5 = OpLabel"#;
    let expected =
        "OpName %a_b \"a.b\"\nOpName %a_b_0 \"a_b\"\nOpName %5 \"5\"\nOpName %_ \"\"\n%5_0 = OpLabel\n";
    assert_eq!(print(&Assembler::new().assemble(text.as_bytes()).unwrap(), false), expected);
    let doubling: String = (2..200).map(|id| format!("%{id} = OpTypeArray %{0} %{0}\n", id - 1)).collect();
    assert!(print(&Assembler::new().assemble(doubling.as_bytes()).unwrap(), false).len() < 1 << 20);
}

#[test]
fn a_short_instruction_is_never_read_past_its_end() {
    let long: &[u32] = &[21, 1, 64, 0];
    for (instructions, offset, cause) in [
        (&[&[21, 1][..], &[0]][..], 5, "ends before its operand Width"),
        (&[long, &[43, 1, 2, 7], &[0]], 12, "ends inside its operand Value"),
        (&[&[5, 1, 0x6161_6161], &[0]], 7, "ends inside its operand Name"),
        (&[&[71, 1, 11], &[0]], 5, "ends before its BuiltIn operand"),
        (&[&[251]], 5, "ends before its operand Selector"),
    ] {
        let error = Disassembler::new().disassemble(&module(instructions)).unwrap_err();
        assert!(error.place() == Place::Word(offset) && error.cause().contains(cause), "{error}");
    }
}

#[test]
fn malformed_modules_give_their_word_offset() {
    let empty = module(&[]);
    for (bytes, offset, cause) in [
        (b"not SPIR-V".to_vec(), 0, "starts with 0x07230203"),
        (empty[..12].to_vec(), 3, "inside its header"),
        ([&empty[..4], &[0, 9, 1, 0], &empty[8..]].concat(), 1, "not a version"),
        ([&*empty, &[1, 2]].concat(), 5, "2 of this word's 4 bytes"),
        ([&*empty, &[0; 4]].concat(), 5, "word count of 0"),
        (module(&[&[21, 1, 32, 0]])[..28].to_vec(), 5, "module ends after 2"),
        (module(&[&[0, 1]]), 6, "operands end after 1"),
        (module(&[&[62, 1, 0]]), 7, "not an id"),
        (module(&[&[19, 1], &[20, 1]]), 7, "already defined"),
        (module(&[&[19, 1], &[43, 1, 2, 0]]), 10, "not an integer or float type"),
        (module(&[&[251, 1, 2, 3, 4]]), 8, "selector"),
        (module(&[&[52, 1, 2, 52, 128]]), 8, "cannot apply OpSpecConstantOp"),
    ] {
        let error = Disassembler::new().disassemble(&bytes).unwrap_err();
        assert!(error.place() == Place::Word(offset) && error.cause().contains(cause), "{error}");
    }
}

#[test]
fn faults_in_text_give_their_line_and_column() {
    let too_long = format!("OpSourceExtension \"{}\"", "a".repeat(1 << 18));
    for (text, expected) in [
        ("OpNop\n  OpReturnn", "2:3: `OpReturnn` is not an instruction; did you mean `OpReturn`?"),
        (
            "OpCapability shader",
            "1:14: OpCapability: `shader` is not a name of Capability; did you mean `Shader`?",
        ),
        (
            "%3 = OpSpecConstantOp %1 OpISub %2 %2",
            "1:26: OpSpecConstantOp: `OpISub` is not an instruction without its `Op`; did you mean `ISub`?",
        ),
        (
            "%3 = OpSpecConstantOp %1\nOpReturn",
            "1:6: OpSpecConstantOp: ends before its operand Opcode (LiteralSpecConstantOpInteger)",
        ),
        (
            "%1 = OpExtInstImport \"GLSL.std.451\"\n%3 = OpExtInst %2 %1 Sqrt %4",
            "2:22: OpExtInst: `Sqrt` is from a set whose import string no grammar has",
        ),
        ("OpTypeVoid", "1:1: OpTypeVoid has a result: write `%name = OpTypeVoid`"),
        ("%1 = OpNop", "1:1: OpNop has no result"),
        ("%1 = OpTypeInt 32\nOpNop", "1:6: OpTypeInt: ends before its operand Signedness (LiteralInteger)"),
        ("OpReturn %1", "1:10: OpReturn: `%1` is one operand too many"),
        (
            "%1 = OpTypeInt 8 1\n%2 = OpConstant %1 128",
            "2:20: OpConstant: `128` is not a signed 8-bit integer",
        ),
        (
            "%1 = OpTypeFloat 16\n%2 = OpConstant %1 1e5",
            "2:20: OpConstant: `1e5` is not a number that fits this 16-bit float",
        ),
        ("OpExtension \"open", "1:13: OpExtension: the string has no closing quote"),
        ("%a = OpLabel %a = OpLabel", "1:14: OpLabel: its result id is already defined"),
        (&too_long, "1:1: OpSourceExtension: has 65538 words, and the limit is 65535"),
    ] {
        assert_eq!(Assembler::new().assemble(text.as_bytes()).unwrap_err().to_string(), expected);
    }
}

#[test]
fn damaged_input_is_an_error_or_comes_back_as_the_same_text() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(4), 0);
    let mut damage = |bytes: &[u8]| {
        let (mut bytes, other) = (bytes.to_vec(), bytes[random.usize(..bytes.len())]);
        let at = random.usize(..bytes.len());
        bytes[at] = if random.bool() { other } else { random.u8(..) };
        bytes
    };
    let printer = Disassembler::new().raw_ids(true).header(false);
    for (module, text) in VECTORS.into_iter().cycle().take(200) {
        if let Err(error) = Assembler::new().assemble(&damage(text.as_bytes())) {
            assert!(
                matches!(error.place(), Place::Text { line, .. } if line <= text.lines().count() + 1),
                "{error}"
            );
        }
        let damaged = damage(module);
        assert_eq!(Disassembler::new().disassemble(&damaged).err(), printer.disassemble(&damaged).err());
        // A narrow constant with stray high bits prints as a number that its type cannot hold.
        if let Ok(text) = printer.disassemble(&damaged)
            && let Ok(again) = Assembler::new().assemble(&text)
        {
            assert!(printer.disassemble(&again).unwrap() == text);
            accepted += 1;
        }
    }
    assert!(accepted > 30, "{accepted}");
}
