//! Encodes the few x86-64 instructions that the JIT uses.

use std::collections::HashMap;

use crate::jit::frame::{CELL, Cell};

/// A general register or a vector one, as its instruction says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Register(pub u8);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    /// The index has the logarithm of its scale.
    Memory {
        base: Register,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// A constant, this many cells before the code.
    Pool(usize),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Register {
    /// Memory at an offset from it.
    pub fn at(self, offset: usize) -> Operand {
        Operand::Memory { base: self, index: None, offset: offset as i32 }
    }
}

impl Operand {
    /// The same memory, plus a register times `scale`.
    pub fn indexed(self, register: Register, scale: u8) -> Self {
        match self {
            Self::Memory { base, offset, .. } => {
                Self::Memory { base, index: Some((register, scale.ilog2() as u8)), offset }
            }
            other => other,
        }
    }

    pub fn plus(self, bytes: usize) -> Self {
        match self {
            Self::Memory { base, index, offset } => {
                Self::Memory { base, index, offset: offset + bytes as i32 }
            }
            other => other,
        }
    }

    /// The bits X and B of a prefix.
    fn extensions(self) -> u8 {
        match self {
            Self::Register(register) => register.0 >> 3,
            Self::Memory { base, index, .. } => index.map_or(0, |(index, _)| index.0 >> 3) << 1 | base.0 >> 3,
            Self::Pool(_) => 0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Dword,
    Qword,
}

/// The group of arithmetic instructions, by their numbers in it.
#[derive(Debug, Clone, Copy)]
pub(super) enum Arithmetic {
    Add = 0,
    Or = 1,
    SubBorrow = 3,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Shift {
    RotateRight = 1,
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Condition {
    Below = 2,
    NotBelow = 3,
    Equal = 4,
    NotEqual = 5,
    Above = 7,
    NotNegative = 9,
    Less = 12,
    Greater = 15,
}

/// An instruction with a VEX prefix: its opcode map, its implied prefix, its opcode, and the bits W and L.
#[derive(Debug, Clone, Copy)]
pub(super) struct Vex {
    map: u8,
    prefix: u8,
    opcode: u8,
    is_wide: bool,
    is_long: bool,
}

impl Vex {
    /// A 256-bit instruction with the prefix 66.
    pub const fn new(map: u8, opcode: u8) -> Self {
        Self { map, prefix: 1, opcode, is_wide: false, is_long: true }
    }

    /// With no prefix (0), or with F3 (2).
    pub const fn prefixed(self, prefix: u8) -> Self {
        Self { prefix, ..self }
    }

    pub const fn wide(self, is_wide: bool) -> Self {
        Self { is_wide, ..self }
    }

    pub const fn short(self) -> Self {
        Self { is_long: false, ..self }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Label(usize);

type Aside = Box<dyn FnOnce(&mut Assembler)>;

#[derive(Default)]
pub(super) struct Assembler {
    code: Vec<u8>,
    pool: HashMap<Cell, usize>,
    labels: Vec<usize>,
    /// The end of each jump, and where it leads.
    jumps: Vec<(usize, Label)>,
    asides: Vec<(Label, Aside)>,
}

impl Assembler {
    pub fn position(&self) -> usize {
        self.code.len()
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub fn constant(&mut self, cell: Cell) -> Operand {
        let next = self.pool.len() + 1;
        Operand::Pool(*self.pool.entry(cell).or_insert(next))
    }

    pub fn splat(&mut self, value: u32) -> Operand {
        self.constant([value; _])
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.code.len();
    }

    /// Code for a rare case, which goes after all the rest.
    pub fn aside(&mut self, code: impl FnOnce(&mut Self) + 'static) -> Label {
        let label = self.label();
        self.asides.push((label, Box::new(code)));
        label
    }

    pub fn jump(&mut self, label: Label) {
        self.bytes(&[0xe9, 0, 0, 0, 0]);
        self.jumps.push((self.code.len(), label));
    }

    pub fn call(&mut self, label: Label) {
        self.bytes(&[0xe8, 0, 0, 0, 0]);
        self.jumps.push((self.code.len(), label));
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.bytes(&[0x0f, 0x80 | condition as u8, 0, 0, 0, 0]);
        self.jumps.push((self.code.len(), label));
    }

    /// The constants and the code, and where the code starts.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        while let Some((label, code)) = self.asides.pop() {
            self.bind(label);
            code(&mut self);
        }
        for (end, label) in self.jumps {
            let distance = self.labels[label.0] as i32 - end as i32;
            self.code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        let mut cells = vec![[0; _]; self.pool.len().next_multiple_of(2)];
        let count = cells.len();
        self.pool.into_iter().for_each(|(cell, back)| cells[count - back] = cell);
        ([bytemuck::cast_slice(&cells), &self.code[..]].concat(), count * CELL)
    }

    /// The bytes that name a register and an operand, then `immediate`.
    fn operands(&mut self, register: u8, operand: Operand, immediate: &[u8]) {
        let field = (register & 7) << 3;
        match operand {
            Operand::Register(other) => self.bytes(&[0xc0 | field | other.0 & 7]),
            Operand::Memory { base, index, offset } => {
                let is_near = i8::try_from(offset).is_ok();
                let form = field | if is_near { 0x40 } else { 0x80 };
                match index {
                    Some((index, scale)) => {
                        self.bytes(&[form | 4, scale << 6 | (index.0 & 7) << 3 | base.0 & 7])
                    }
                    None if base.0 & 7 == 4 => self.bytes(&[form | 4, 0x24]),
                    None => self.bytes(&[form | base.0 & 7]),
                }
                self.bytes(&offset.to_le_bytes()[..if is_near { 1 } else { 4 }]);
            }
            Operand::Pool(back) => {
                let distance = back * CELL + self.code.len() + 5 + immediate.len();
                self.bytes(&[field | 5]);
                self.bytes(&(-(distance as i32)).to_le_bytes());
            }
        }
        self.bytes(immediate);
    }

    /// An instruction on general registers. `register` may be an extension of the opcode instead.
    pub fn general(&mut self, width: Width, opcode: &[u8], register: Register, operand: impl Into<Operand>) {
        let operand = operand.into();
        let rex = u8::from(width == Width::Qword) << 3 | register.0 >> 3 << 2 | operand.extensions();
        if rex != 0 {
            self.bytes(&[0x40 | rex]);
        }
        self.bytes(opcode);
        self.operands(register.0, operand, &[]);
    }

    pub fn load(&mut self, width: Width, to: Register, from: impl Into<Operand>) {
        self.general(width, &[0x8b], to, from);
    }

    pub fn store(&mut self, width: Width, to: Operand, from: Register) {
        self.general(width, &[0x89], from, to);
    }

    /// Unlike clearing by XOR, it keeps the flags.
    pub fn set(&mut self, to: impl Into<Operand>, value: u32) {
        self.general(Width::Dword, &[0xc7], Register(0), to);
        self.bytes(&value.to_le_bytes());
    }

    pub fn arithmetic(
        &mut self,
        width: Width,
        operation: Arithmetic,
        to: Register,
        from: impl Into<Operand>,
    ) {
        self.general(width, &[(operation as u8) << 3 | 3], to, from);
    }

    pub fn with_constant(&mut self, width: Width, operation: Arithmetic, to: impl Into<Operand>, value: i32) {
        let is_small = i8::try_from(value).is_ok();
        self.general(width, &[if is_small { 0x83 } else { 0x81 }], Register(operation as u8), to);
        self.bytes(&value.to_le_bytes()[..if is_small { 1 } else { 4 }]);
    }

    /// By `amount`, or else by CL.
    pub fn shift(&mut self, width: Width, shift: Shift, operand: impl Into<Operand>, amount: Option<u8>) {
        self.general(width, &[if amount.is_some() { 0xc1 } else { 0xd3 }], Register(shift as u8), operand);
        self.bytes(amount.as_slice());
    }

    pub fn move_if(&mut self, condition: Condition, to: Register, from: impl Into<Operand>) {
        self.general(Width::Dword, &[0x0f, 0x40 | condition as u8], to, from);
    }

    /// A vector instruction with two sources and perhaps an immediate.
    pub fn vector_with(
        &mut self,
        vex: Vex,
        to: Register,
        first: Register,
        second: impl Into<Operand>,
        immediate: &[u8],
    ) {
        let second = second.into();
        let tail = (!first.0 & 15) << 3 | u8::from(vex.is_long) << 2 | vex.prefix;
        let extensions = !(to.0 >> 3 << 2 | second.extensions()) << 5;
        if vex.map == 1 && !vex.is_wide && second.extensions() == 0 {
            self.bytes(&[0xc5, extensions & 0x80 | tail, vex.opcode]);
        } else {
            self.bytes(&[0xc4, extensions | vex.map, u8::from(vex.is_wide) << 7 | tail, vex.opcode]);
        }
        self.operands(to.0, second, immediate);
    }

    pub fn vector(&mut self, vex: Vex, to: Register, first: Register, second: impl Into<Operand>) {
        self.vector_with(vex, to, first, second, &[]);
    }

    /// A vector instruction with one register and one operand.
    pub fn unary(&mut self, vex: Vex, register: Register, operand: impl Into<Operand>) {
        self.vector(vex, register, Register(0), operand);
    }
}
