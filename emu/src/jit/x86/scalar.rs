//! Instructions for the words that all lanes share. All but the simplest are computed in RAX.

use super::assembler::Width::{Dword, Qword};
use super::assembler::{Arithmetic, Condition, Register, Shift};
use super::names::{RAX, RCX, RDX};
use super::pass::Pass;
use crate::jit::frame::site;
use crate::jit::graph::{Integer, Kind, Node, Word};
use crate::jit::schedule::Task;

impl Pass<'_, '_> {
    pub fn scalar_task(&mut self, task: &Task) {
        match *task {
            Task::Compute(word) => self.scalar(word),
            Task::Keep(word) => self.keep(word),
            Task::Commit(register, word) => self.commit(register, word),
            Task::Vote(..) | Task::Store(_) => unreachable!("only lanes vote and store"),
        }
    }

    fn fetch(&mut self, to: Register, word: Word) {
        match self.to.graph.as_constant(word) {
            Some(value) => self.to.code.set(to, value),
            None => {
                let from = self.operand(word);
                self.to.code.load(Dword, to, from);
            }
        }
    }

    fn combine(&mut self, operation: Arithmetic, to: Register, word: Word) {
        match self.to.graph.as_constant(word) {
            Some(value) => self.to.code.with_constant(Dword, operation, to, value as i32),
            None => {
                let from = self.operand(word);
                self.to.code.arithmetic(Dword, operation, to, from);
            }
        }
    }

    fn scalar(&mut self, word: Word) {
        let Node(kind, [a, b, c]) = self.to.graph.node(word);
        match kind {
            Kind::Integer(Integer::Add) => return self.in_place(word, Arithmetic::Add, a, b),
            Kind::Integer(Integer::Sub) => return self.in_place(word, Arithmetic::Sub, a, b),
            Kind::Integer(Integer::And) => return self.in_place(word, Arithmetic::And, a, b),
            Kind::Integer(Integer::Or) => return self.in_place(word, Arithmetic::Or, a, b),
            Kind::Integer(Integer::Xor) => return self.in_place(word, Arithmetic::Xor, a, b),
            Kind::Integer(operation) => self.scalar_integer(operation, a, b),
            Kind::Select => {
                [(RCX, a), (RAX, b), (RDX, c)].into_iter().for_each(|(to, word)| self.fetch(to, word));
                self.to.code.with_constant(Dword, Arithmetic::Compare, RCX, 0);
                self.to.code.move_if(Condition::Equal, RAX, RDX);
            }
            Kind::Copy => self.fetch(RAX, a),
            Kind::Mask => return self.mask(word, [a, b]),
            Kind::Pointer(index) => {
                let (site, cell, bail) = (self.to.site(index), self.to.allot(1), self.to.bail);
                [(RAX, a), (RCX, b)].into_iter().for_each(|(to, word)| self.fetch(to, word));
                let code = &mut *self.to.code;
                code.arithmetic(Dword, Arithmetic::Compare, RCX, site.cell.plus(site::HIGH));
                code.jump_if(Condition::NotEqual, bail);
                site.point(code, site::LIMIT, bail);
                code.store(Qword, cell, RAX);
                self.to.homes[word.index()] = Some(cell);
                return;
            }
            Kind::ScalarLoad(offset) => {
                let pointer = self.operand(a);
                self.to.code.load(Qword, RAX, pointer);
                self.to.code.load(Dword, RAX, RAX.at(offset as usize));
            }
            _ => unreachable!("{kind:?} is at hand, or differs from lane to lane"),
        }
        let result = self.result(word);
        self.to.code.load(Dword, result, RAX);
    }

    fn in_place(&mut self, word: Word, operation: Arithmetic, a: Word, b: Word) {
        let first = self.operand(a);
        let result = self.result_apart(word, first);
        if first != result.into() {
            self.to.code.load(Dword, result, first);
        }
        match a == b {
            true => self.to.code.arithmetic(Dword, operation, result, result),
            false => self.combine(operation, result, b),
        }
    }

    fn mask(&mut self, word: Word, halves: [Word; 2]) {
        let cell = self.to.allot(1);
        for (at, half) in halves.into_iter().enumerate().take(self.to.target.lanes / 32) {
            let half = self.register(half);
            self.to.code.store(Dword, cell.plus(4 * at), half);
        }
        self.to.homes[word.index()] = Some(cell);
    }

    fn scalar_integer(&mut self, operation: Integer, a: Word, b: Word) {
        self.fetch(RAX, a);
        match operation {
            Integer::AndNot => {
                self.combine(Arithmetic::Xor, RAX, Word::ONES);
                self.combine(Arithmetic::And, RAX, b);
            }
            Integer::Mul | Integer::MulHigh => {
                self.fetch(RCX, b);
                self.to.code.general(Qword, &[0x0f, 0xaf], RAX, RCX);
                if operation == Integer::MulHigh {
                    self.to.code.shift(Qword, Shift::Right, RAX, Some(32));
                }
            }
            Integer::Shl => self.shift(Shift::Left, b),
            Integer::Shr => self.shift(Shift::Right, b),
            Integer::ShrSigned => self.shift(Shift::RightSigned, b),
            Integer::Less => {
                self.combine(Arithmetic::Compare, RAX, b);
                self.to.code.arithmetic(Dword, Arithmetic::SubBorrow, RAX, RAX);
            }
            Integer::Eq => self.decide(Condition::Equal, b),
            Integer::LessSigned => self.decide(Condition::Less, b),
            Integer::Min => self.replace_if(Condition::Above, b),
            Integer::Max => self.replace_if(Condition::Below, b),
            Integer::MinSigned => self.replace_if(Condition::Greater, b),
            Integer::MaxSigned => self.replace_if(Condition::Less, b),
            _ => unreachable!("{operation:?} is computed in place"),
        }
    }

    fn shift(&mut self, shift: Shift, amount: Word) {
        if let Some(amount) = self.to.graph.as_constant(amount) {
            return self.to.code.shift(Dword, shift, RAX, Some(amount as u8));
        }
        self.fetch(RCX, amount);
        let code = &mut *self.to.code;
        if self.to.graph.possible(amount) < 32 {
            return code.shift(Dword, shift, RAX, None);
        }
        // In 64 bits, a shift by 32 does what any longer one should.
        code.set(RDX, 32);
        code.arithmetic(Dword, Arithmetic::Compare, RCX, RDX);
        code.move_if(Condition::Above, RCX, RDX);
        if let Shift::RightSigned = shift {
            code.general(Qword, &[0x63], RAX, RAX);
        }
        code.shift(Qword, shift, RAX, None);
    }

    fn decide(&mut self, condition: Condition, other: Word) {
        self.combine(Arithmetic::Compare, RAX, other);
        self.to.code.set(RAX, 0);
        self.to.code.set(RCX, u32::MAX);
        self.to.code.move_if(condition, RAX, RCX);
    }

    fn replace_if(&mut self, condition: Condition, other: Word) {
        self.fetch(RCX, other);
        self.to.code.arithmetic(Dword, Arithmetic::Compare, RAX, RCX);
        self.to.code.move_if(condition, RAX, RCX);
    }
}
