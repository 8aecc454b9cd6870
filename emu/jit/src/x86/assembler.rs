//! Writes instructions as bytes.

use super::Width;
use super::table::{Form, Size, V};

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
pub(super) const RBX: u8 = 3;
pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;
pub(super) const RSI: u8 = 6;
pub(super) const RDI: u8 = 7;
pub(super) const R11: u8 = 11;
pub(super) const R15: u8 = 15;

/// What an instruction's `r/m` field names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u8),
    /// A base register and a displacement.
    At(u8, i32),
    /// The same, and a register that is shifted left by the last number.
    Indexed(u8, i32, u8, u8),
    /// This many bytes into the constants that follow the code.
    Pool(u32),
}

/// How two numbers compare, as the conditional instructions encode it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl Condition {
    /// The same test with its two numbers in the other order.
    pub fn swapped(self) -> Self {
        use Condition::*;
        let pairs =
            [(Below, Above), (BelowOrEqual, AboveOrEqual), (Less, Greater), (LessOrEqual, GreaterOrEqual)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|&(own, _)| own == self)
            .map_or(self, |(_, other)| other)
    }
}

/// An instruction on general registers that reads its `r/m` operand and changes its `reg` one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ScalarOp {
    Add,
    Or,
    And,
    Sub,
    Xor,
    Compare,
    Mul,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Move,
    MoveByte,
    MoveHalf,
    ExtendSign,
    Address,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
}

impl ScalarOp {
    /// Its prefix and its opcode.
    fn bytes(self) -> (Option<u8>, &'static [u8]) {
        match self {
            Self::Add => (None, &[0x03]),
            Self::Or => (None, &[0x0b]),
            Self::And => (None, &[0x23]),
            Self::Sub => (None, &[0x2b]),
            Self::Xor => (None, &[0x33]),
            Self::Compare => (None, &[0x3b]),
            Self::Mul => (None, &[0x0f, 0xaf]),
            Self::Move => (None, &[0x8b]),
            Self::MoveByte => (None, &[0x0f, 0xb6]),
            Self::MoveHalf => (None, &[0x0f, 0xb7]),
            Self::ExtendSign => (None, &[0x63]),
            Self::Address => (None, &[0x8d]),
            Self::CountOnes => (Some(0xf3), &[0x0f, 0xb8]),
            Self::LeadingZeros => (Some(0xf3), &[0x0f, 0xbd]),
            Self::TrailingZeros => (Some(0xf3), &[0x0f, 0xbc]),
            Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned => {
                unreachable!("a shift has its own encoding")
            }
        }
    }

    /// For a shift: the opcode extension of its immediate form, and the prefix of its register form.
    pub fn shift(self) -> Option<(u8, u8)> {
        match self {
            Self::ShiftLeft => Some((4, 1)),
            Self::ShiftRight => Some((5, 3)),
            Self::ShiftRightSigned => Some((7, 2)),
            _ => None,
        }
    }
}

/// What AVX-512 adds to an instruction.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Extras {
    /// The mask register, or 0.
    pub mask: u8,
    /// The rounding, in the host's numbers.
    pub rounding: Option<u8>,
    pub immediate: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

pub(super) struct Assembler {
    pub bytes: Vec<u8>,
    /// Whether every instruction that has an EVEX encoding gets it.
    has_evex: bool,
    labels: Vec<usize>,
    /// The 32-bit displacements to patch: those to labels, and those from the end of an instruction to a
    /// constant.
    jumps: Vec<(usize, Label)>,
    constants: Vec<(usize, i64)>,
}

impl Assembler {
    pub fn new(has_evex: bool) -> Self {
        Self { bytes: Vec::new(), has_evex, labels: Vec::new(), jumps: Vec::new(), constants: Vec::new() }
    }

    /// The code, with the constants after it.
    pub fn finish(mut self, pool: &[u8]) -> Vec<u8> {
        self.bytes.resize(self.bytes.len().next_multiple_of(64), 0xcc);
        let start = self.bytes.len() as i64;
        let jumps = self.jumps.iter().map(|&(at, label)| (at, self.labels[label.0] as i64));
        for (at, target) in jumps.chain(self.constants.iter().map(|&(at, offset)| (at, start + offset))) {
            self.bytes[at..at + 4].copy_from_slice(&((target - at as i64 - 4) as i32).to_le_bytes());
        }
        self.bytes.extend(pool);
        self.bytes
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.bytes.len();
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Pads with no-ops up to a multiple of `bytes`.
    pub fn align(&mut self, bytes: usize) {
        while let missing @ 1.. = self.bytes.len().wrapping_neg() % bytes {
            self.bytes.extend(if missing >= 8 { &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0][..] } else { &[0x90] });
        }
    }

    fn write_label(&mut self, opcode: &[u8], label: Label) {
        self.bytes.extend(opcode);
        self.jumps.push((self.bytes.len(), label));
        self.bytes.extend([0; 4]);
    }

    pub fn jump(&mut self, label: Label) {
        self.write_label(&[0xe9], label);
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.write_label(&[0x0f, 0x80 | condition as u8], label);
    }

    pub fn call(&mut self, label: Label) {
        self.write_label(&[0xe8], label);
    }

    /// The ModRM byte and what follows it. A short displacement counts in `unit`s, and `trailing` bytes come after.
    fn operand(&mut self, reg: u8, operand: Operand, unit: i32, trailing: i64) {
        let reg = (reg & 7) << 3;
        let (base, displacement, index) = match operand {
            Operand::Register(register) => return self.bytes.push(0xc0 | reg | register & 7),
            Operand::Pool(offset) => {
                self.bytes.push(reg | 5);
                self.constants.push((self.bytes.len(), i64::from(offset) - trailing));
                return self.bytes.extend([0; 4]);
            }
            Operand::At(base, displacement) => {
                (base & 7, displacement, (base & 7 == RSP).then_some(RSP << 3))
            }
            Operand::Indexed(base, displacement, index, shift) => {
                (base & 7, displacement, Some(shift << 6 | (index & 7) << 3))
            }
        };
        let short = i8::try_from(displacement / unit).ok().filter(|_| displacement % unit == 0);
        let mode = match short {
            Some(0) if base != RBP => 0,
            Some(_) => 0x40,
            None => 0x80,
        };
        self.bytes.push(mode | reg | if index.is_some() { RSP } else { base });
        self.bytes.extend(index.map(|index| index | base));
        match mode {
            0x40 => self.bytes.extend(short.map(|short| short as u8)),
            0x80 => self.bytes.extend(displacement.to_le_bytes()),
            _ => {}
        }
    }

    /// The bits R, X and B, which extend the numbers of the registers.
    fn extensions(reg: u8, operand: Operand) -> u8 {
        let (index, base) = match operand {
            Operand::Register(register) => (register >> 1, register),
            Operand::At(base, _) => (0, base),
            Operand::Indexed(base, _, index, _) => (index, base),
            Operand::Pool(_) => (0, 0),
        };
        reg >> 1 & 4 | index >> 2 & 2 | base >> 3 & 1
    }

    fn legacy(&mut self, prefix: Option<u8>, is_wide: bool, opcode: &[u8], reg: u8, operand: Operand) {
        self.bytes.extend(prefix);
        self.bytes.extend(
            Some(0x40 | u8::from(is_wide) << 3 | Self::extensions(reg, operand)).filter(|&rex| rex != 0x40),
        );
        self.bytes.extend(opcode);
        self.operand(reg, operand, 1, 0);
    }

    fn vex(
        &mut self,
        (prefix, map, opcode): (u8, u8, u8),
        (is_wide, is_long): (bool, bool),
        reg: u8,
        vvvv: u8,
        operand: Operand,
    ) {
        let last = u8::from(is_wide) << 7 | (!vvvv & 15) << 3 | u8::from(is_long) << 2 | prefix;
        self.bytes.extend([0xc4, (!Self::extensions(reg, operand) & 7) << 5 | map, last, opcode]);
    }

    pub fn scalar(&mut self, op: ScalarOp, is_wide: bool, reg: u8, operand: Operand) {
        let (prefix, opcode) = op.bytes();
        self.legacy(prefix, is_wide, opcode, reg, operand);
    }

    /// One of the operations from `Add` to `Compare`, or a shift, with a number.
    pub fn with_immediate(&mut self, op: ScalarOp, is_wide: bool, operand: Operand, value: i32) {
        let short = i8::try_from(value).is_ok();
        let (opcode, number) = match op.shift() {
            Some((number, _)) => (0xc1, number),
            None => (if short { 0x83 } else { 0x81 }, op.bytes().1[0] >> 3),
        };
        self.legacy(None, is_wide, &[opcode], number, operand);
        self.bytes.extend(&value.to_le_bytes()[..if opcode == 0x81 { 4 } else { 1 }]);
    }

    pub fn shift_by_register(
        &mut self,
        op: ScalarOp,
        is_wide: bool,
        result: u8,
        operand: Operand,
        amount: u8,
    ) {
        self.vex(
            (op.shift().map_or(0, |(_, prefix)| prefix), 2, 0xf7),
            (is_wide, false),
            result,
            amount,
            operand,
        );
        self.operand(result, operand, 1, 0);
    }

    /// Clears the lowest set bit of a 64-bit register.
    pub fn clear_lowest_bit(&mut self, register: u8) {
        self.vex((0, 2, 0xf3), (true, false), 1, register, Operand::Register(register));
        self.operand(1, Operand::Register(register), 1, 0);
    }

    /// Loads a constant into a register, without changing the flags.
    pub fn load_immediate(&mut self, register: u8, value: u64) {
        let is_wide = value > u32::MAX.into();
        self.bytes.extend(Some(0x40 | u8::from(is_wide) << 3 | register >> 3).filter(|&rex| rex != 0x40));
        self.bytes.push(0xb8 | register & 7);
        self.bytes.extend(&value.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
    }

    /// Stores 1, 2, 4 or 8 bytes. A single byte must come from one of the first four registers.
    pub fn store(&mut self, bytes: u8, to: Operand, register: u8) {
        self.legacy(
            (bytes == 2).then_some(0x66),
            bytes == 8,
            &[if bytes == 1 { 0x88 } else { 0x89 }],
            register,
            to,
        );
    }

    /// Adds a register to a dword atomically. With `exchanges`, the register gets the old value.
    pub fn add_atomically(&mut self, to: Operand, register: u8, exchanges: bool) {
        self.legacy(Some(0xf0), false, if exchanges { &[0x0f, 0xc1] } else { &[0x01] }, register, to);
    }

    pub fn move_if(&mut self, condition: Condition, register: u8, operand: Operand) {
        self.legacy(None, true, &[0x0f, 0x40 | condition as u8], register, operand);
    }

    /// Sets AL to 1 or 0.
    pub fn set_if(&mut self, condition: Condition) {
        self.legacy(None, false, &[0x0f, 0x90 | condition as u8], 0, Operand::Register(RAX));
    }

    pub fn push(&mut self, register: u8) {
        self.legacy(None, false, &[0xff], 6, Operand::Register(register));
    }

    pub fn pop(&mut self, register: u8) {
        self.legacy(None, false, &[0x8f], 0, Operand::Register(register));
    }

    pub fn call_register(&mut self, register: u8) {
        self.legacy(None, false, &[0xff], 2, Operand::Register(register));
    }

    pub fn jump_to_register(&mut self, register: u8) {
        self.legacy(None, false, &[0xff], 4, Operand::Register(register));
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xc3);
    }

    /// Clears the upper parts of the vector registers, which code without AVX expects.
    pub fn zero_upper(&mut self) {
        self.bytes.extend([0xc5, 0xf8, 0x77]);
    }

    /// A vector or mask instruction, by the fields that hold its operands.
    pub fn simd(&mut self, op: V, width: Width, (reg, vvvv, operand): (u8, u8, Operand), extras: Extras) {
        let encoding = op.encoding();
        let reg = if let Form::Shift(number) = encoding.form { number } else { reg };
        let mut unit = 1;
        match encoding.evex.filter(|_| self.has_evex) {
            Some(is_wide) => {
                unit = match encoding.size {
                    Size::Part(share) => width.bytes() as i32 / i32::from(share),
                    Size::Bytes(bytes) => bytes.into(),
                    Size::Never => 1,
                };
                // A gather has a vector as its index, whose fifth bit takes the place of that of `vvvv`.
                let fifth = if let (V::Gather, Operand::Indexed(_, _, index, _)) = (op, operand) {
                    index
                } else {
                    vvvv
                } >> 4;
                let length = extras.rounding.map_or((width as u8) << 5, |rounding| rounding << 5 | 0x10);
                self.bytes.extend([
                    0x62,
                    (!Self::extensions(reg, operand) & 7) << 5 | !reg & 0x10 | encoding.map,
                    u8::from(is_wide) << 7 | (!vvvv & 15) << 3 | 4 | encoding.prefix,
                    length | (!fifth & 1) << 3 | extras.mask,
                    encoding.opcode,
                ]);
            }
            None => {
                let is_long =
                    if op.is_for_masks() { encoding.form == Form::Binary } else { width == Width::Ymm };
                let is_wide = encoding.vex.expect("only a host with AVX-512 is given its instructions");
                self.vex(
                    (encoding.prefix, encoding.map, encoding.opcode),
                    (is_wide, is_long),
                    reg,
                    vvvv,
                    operand,
                );
            }
        }
        self.operand(reg, operand, unit, encoding.has_immediate.into());
        self.bytes.extend(encoding.has_immediate.then_some(extras.immediate));
    }
}
