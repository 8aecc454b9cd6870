//! The encoder against iced's decoder.

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, OpKind};

use super::Width;
use super::assembler::{Assembler, Condition, Extras, Operand, ScalarOp};
use super::table::{Form, Size, V};
use crate::graph::Class;

fn decode(bytes: &[u8]) -> (Instruction, String) {
    let (instruction, mut text) = (Decoder::new(64, bytes, DecoderOptions::NONE).decode(), String::new());
    IntelFormatter::new().format(&instruction, &mut text);
    (instruction, text)
}

/// The widths and the operands that an instruction is used with.
fn uses(op: V, has_evex: bool) -> (Width, bool, bool) {
    let (encoding, full) = (op.encoding(), if has_evex { Width::Zmm } else { Width::Ymm });
    let moves_one_part = matches!(encoding.size, Size::Bytes(..16))
        && !matches!(op, V::RepeatWord | V::RepeatPair | V::Gather);
    let only_memory = matches!(
        op,
        V::StoreMasked
            | V::Repeat128
            | V::Repeat256
            | V::Gather
            | V::StoreMask
            | V::LoadFloatControl
            | V::StoreFloatControl
    );
    (if moves_one_part { Width::Xmm } else { full }, !only_memory, encoding.size != Size::Never)
}

#[test]
fn every_vector_instruction_decodes_to_its_name_and_its_operands() {
    let mut checked = 0;
    for (&(op, name), has_evex) in V::ALL.iter().flat_map(|row| [(row, false), (row, true)]) {
        let (encoding, (width, takes_register, takes_memory)) = (op.encoding(), uses(op, has_evex));
        if if has_evex { encoding.evex } else { encoding.vex }.is_none() {
            continue;
        }
        let high = |class| match class {
            _ if op.is_for_masks() => 5,
            Class::Mask if has_evex => 5,
            Class::Vector if has_evex => 29,
            _ => 13,
        };
        let reg = high(if matches!(encoding.form, Form::Out | Form::MaskedOut) {
            Class::Vector
        } else {
            encoding.class
        });
        let has_vvvv = !matches!(encoding.form, Form::Unary | Form::Out)
            && !matches!(op, V::LoadFloatControl | V::StoreFloatControl)
            && (op != V::Gather || !has_evex);
        let vvvv = if has_vvvv { high(Class::Vector) - 2 } else { 0 };
        let memory = |displacement| {
            if op == V::Gather {
                Operand::Indexed(12, displacement, high(Class::Vector) - 1, 0)
            } else {
                Operand::At(12, displacement)
            }
        };
        let operands = takes_register
            .then_some(Operand::Register(6))
            .into_iter()
            .chain([0, 64, -128, 3, 1 << 20].map(memory).into_iter().filter(|_| takes_memory));
        for operand in operands {
            let mut code = Assembler::new(has_evex);
            code.simd(
                op,
                width,
                (reg, vvvv, operand),
                Extras { mask: u8::from(op == V::Gather && has_evex), rounding: None, immediate: 1 },
            );
            let (instruction, text) = decode(&code.bytes);
            assert!(text.starts_with(name) && instruction.len() == code.bytes.len(), "{op:?} is {text}");
            let registers = Vec::from_iter(
                (0..instruction.op_count())
                    .filter(|&at| instruction.op_kind(at) == OpKind::Register)
                    .map(|at| instruction.op_register(at).number() as u8),
            );
            assert!(matches!(encoding.form, Form::Shift(_)) || registers.contains(&reg), "{op:?} is {text}");
            assert!(!has_vvvv || registers.contains(&vvvv), "{op:?} is {text}");
            match operand {
                Operand::At(_, displacement) | Operand::Indexed(_, displacement, ..) => {
                    assert_eq!(
                        (instruction.memory_base().number(), instruction.memory_displacement64() as i32),
                        (12, displacement),
                        "{op:?} is {text}"
                    );
                }
                _ => assert!(registers.contains(&6), "{op:?} is {text}"),
            }
            checked += 1;
        }
    }
    assert!(checked > 800, "only {checked} were checked");
}

#[test]
fn general_instructions_decode_to_what_they_say() {
    let (r9, memory) = (Operand::Register(9), Operand::Indexed(13, -4, 10, 2));
    type Write<'a> = &'a dyn Fn(&mut Assembler);
    let cases: [(Write<'_>, &str); 12] = [
        (&|code| code.scalar(ScalarOp::Sub, true, 14, memory), "sub r14,[r13+r10*4-4]"),
        (&|code| code.scalar(ScalarOp::ExtendSign, true, 6, r9), "movsxd rsi,r9d"),
        (&|code| code.scalar(ScalarOp::TrailingZeros, true, 1, r9), "tzcnt rcx,r9"),
        (&|code| code.scalar(ScalarOp::MoveHalf, false, 8, Operand::At(5, 0)), "movzx r8d,word ptr [rbp]"),
        (&|code| code.with_immediate(ScalarOp::Xor, false, r9, 0x1234), "xor r9d,1234h"),
        (&|code| code.with_immediate(ScalarOp::ShiftRightSigned, true, r9, 7), "sar r9,7"),
        (&|code| code.shift_by_register(ScalarOp::ShiftRight, false, 12, r9, 7), "shrx r12d,r9d,edi"),
        (&|code| code.clear_lowest_bit(11), "blsr r11,r11"),
        (&|code| code.load_immediate(10, 1 << 32), "mov r10,100000000h"),
        (&|code| code.store(2, memory, 0), "mov [r13+r10*4-4],ax"),
        (&|code| code.add_atomically(memory, 0, true), "lock xadd [r13+r10*4-4],eax"),
        (&|code| code.move_if(Condition::Less, 7, r9), "cmovl rdi,r9"),
    ];
    for (emit, expected) in cases {
        let mut code = Assembler::new(false);
        emit(&mut code);
        assert_eq!(decode(&code.bytes).1, expected);
    }
}
