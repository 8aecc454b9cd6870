//! Instructions for the words that differ from lane to lane, eight lanes at a time.

use super::assembler::{Assembler, Operand, Register, Vex};
use super::names::*;
use super::pass::Pass;
use crate::jit::graph::{Float, Integer, Kind, Node, Paired, Word};

/// Sets `to` to the truth of each of the bits in a byte of a mask.
pub(super) fn spread_bits(code: &mut Assembler, to: Register, mask: Operand) {
    let bits = code.constant(std::array::from_fn(|lane| 1 << lane));
    code.unary(broadcast(1), to, mask);
    code.vector(AND, to, to, bits);
    code.vector(EQUAL, to, to, bits);
}

impl Pass<'_, '_> {
    pub fn lanes(&mut self, word: Word) {
        let Node(kind, arguments @ [a, b, c]) = self.to.graph.node(word);
        match kind {
            Kind::Integer(operation) => self.integer(word, operation, a, b),
            Kind::Paired(operation) => self.paired(word, operation, a, b),
            Kind::Float(operation, is_double) => self.float(word, operation, is_double, arguments),
            Kind::Select => {
                let truth = self.register(a);
                self.binary(word, Vex::new(3, 0x4a), [c, b], &[truth.0 << 4]);
            }
            Kind::Copy => self.unary(word, LOAD, a, &[]),
            Kind::Lane => {
                let ahead = self.to.ahead as u32;
                let (result, first) = (
                    self.result(word),
                    self.to.code.constant(std::array::from_fn(|lane| 8 * ahead + lane as u32)),
                );
                let code = &mut *self.to.code;
                code.unary(FROM_GENERAL, result, RUN);
                code.unary(broadcast(4), result, result);
                code.vector_with(SHIFT, LEFT, result, result, &[3]);
                code.vector(ADD, result, result, first);
            }
            Kind::Bit => {
                let (mask, result) = (self.to.mask(a), self.result(word));
                spread_bits(self.to.code, result, mask);
            }
            Kind::SignBit => {
                let (mask, result, code) = (self.to.mask(a), self.result(word), &mut *self.to.code);
                let amounts = code.constant([7, 6, 5, 4, 3, 2, 1, 0]);
                code.unary(broadcast(1), result, mask);
                code.vector(SHIFT_LEFT, result, result, amounts);
            }
            Kind::Addresses(site) => self.check(word, site, [a, b]),
            Kind::NearAddresses(site) => self.check_near(word, site, [a, b]),
            Kind::NearLoad(offset) => self.load_near(word, a, offset),
            Kind::Load { offset, bytes, is_second } => self.load(word, a, offset, bytes, is_second),
            _ => unreachable!("{kind:?} is at hand, or the same in all lanes"),
        }
    }

    fn unary(&mut self, word: Word, vex: Vex, argument: Word, immediate: &[u8]) {
        let (from, result) = (self.operand(argument), self.result(word));
        self.to.code.vector_with(vex, result, Register(0), from, immediate);
    }

    fn binary(&mut self, word: Word, vex: Vex, [a, b]: [Word; 2], immediate: &[u8]) {
        let (first, second, result) = (self.register(a), self.operand(b), self.result(word));
        self.to.code.vector_with(vex, result, first, second, immediate);
    }

    fn shift_by(&mut self, word: Word, vex: Vex, way: Register, argument: Word, amount: u32) {
        let (from, result) = (self.register(argument), self.result(word));
        self.to.code.vector_with(vex, way, result, from, &[amount as u8]);
    }

    fn integer(&mut self, word: Word, operation: Integer, a: Word, b: Word) {
        // Only the second argument can come straight from memory.
        let either = if self.is_held(b) { [b, a] } else { [a, b] };
        let (vex, arguments) = match (operation, self.to.graph.as_constant(b)) {
            (Integer::Shl, Some(amount)) => return self.shift_by(word, SHIFT, LEFT, a, amount),
            (Integer::Shr, Some(amount)) => return self.shift_by(word, SHIFT, RIGHT, a, amount),
            (Integer::ShrSigned, Some(amount)) => return self.shift_by(word, SHIFT, RIGHT_SIGNED, a, amount),
            (Integer::Add, _) => (ADD, either),
            (Integer::Sub, _) => (SUB, [a, b]),
            (Integer::Mul, _) => (Vex::new(2, 0x40), either),
            (Integer::And, _) => (AND, either),
            (Integer::AndNot, _) => (AND_NOT, [a, b]),
            (Integer::Or, _) => (OR, either),
            (Integer::Xor, _) => (XOR, either),
            (Integer::Shl, _) => (SHIFT_LEFT, [a, b]),
            (Integer::Shr, _) => (Vex::new(2, 0x45), [a, b]),
            (Integer::ShrSigned, _) => (Vex::new(2, 0x46), [a, b]),
            (Integer::Eq, _) => (EQUAL, either),
            (Integer::LessSigned, _) => (Vex::new(1, 0x66), [b, a]),
            (Integer::Min, _) => (Vex::new(2, 0x3b), either),
            (Integer::Max, _) => (MAX, either),
            (Integer::MinSigned, _) => (Vex::new(2, 0x39), either),
            (Integer::MaxSigned, _) => (Vex::new(2, 0x3d), either),
            (Integer::MulHigh | Integer::Less, _) => unreachable!("for lanes, the graph makes it of others"),
        };
        self.binary(word, vex, arguments, &[]);
    }

    fn paired(&mut self, word: Word, operation: Paired, a: Word, b: Word) {
        const SHUFFLE: Vex = Vex::new(1, 0xc6).prefixed(0);
        let (vex, immediate): (Vex, &[u8]) = match operation {
            Paired::Down => return self.shift_by(word, Vex::new(1, 0x73), RIGHT, a, 32),
            Paired::Product => (Vex::new(1, 0xf4), &[]),
            Paired::Merge => (BLEND, &[0b1010_1010]),
            Paired::ZipFirst => (Vex::new(1, 0x62), &[]),
            Paired::ZipSecond => (Vex::new(1, 0x6a), &[]),
            Paired::Lows => (SHUFFLE, &[0b10_00_10_00]),
            Paired::Highs => (SHUFFLE, &[0b11_01_11_01]),
        };
        self.binary(word, vex, [a, b], immediate);
    }

    fn float(&mut self, word: Word, operation: Float, is_double: bool, [a, b, c]: [Word; 3]) {
        let basic = |opcode| Vex::new(1, opcode).prefixed(is_double.into());
        let round = Vex::new(3, 0x08 + u8::from(is_double));
        match operation {
            Float::Add => self.binary(word, basic(0x58), [a, b], &[]),
            Float::Sub => self.binary(word, basic(0x5c), [a, b], &[]),
            Float::Mul => self.binary(word, basic(0x59), [a, b], &[]),
            Float::Div => self.binary(word, basic(0x5e), [a, b], &[]),
            Float::Eq => self.binary(word, basic(0xc2), [a, b], &[0x00]),
            Float::Less => self.binary(word, basic(0xc2), [a, b], &[0x11]),
            Float::AtMost => self.binary(word, basic(0xc2), [a, b], &[0x12]),
            Float::Sqrt => self.unary(word, basic(0x51), a, &[]),
            Float::RoundEven => self.unary(word, round, a, &[8]),
            Float::Floor => self.unary(word, round, a, &[9]),
            Float::Ceil => self.unary(word, round, a, &[10]),
            Float::Trunc => self.unary(word, round, a, &[11]),
            Float::FromSigned => self.unary(word, basic(0x5b), a, &[]),
            Float::ToSigned => self.unary(word, basic(0x5b).prefixed(2), a, &[]),
            Float::Fma => {
                let (first, second, addend) = (self.register(a), self.operand(b), self.operand(c));
                let result = self.result_apart(word, addend);
                if addend != result.into() {
                    self.to.code.unary(LOAD, result, addend);
                }
                self.to.code.vector(Vex::new(2, 0xb8).wide(is_double), result, first, second);
            }
        }
    }
}
