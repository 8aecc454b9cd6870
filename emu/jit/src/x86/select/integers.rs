//! Integer operations, on general registers and on vectors.

use isakit_emu_ir::IntegerOp::{self, *};
use isakit_emu_ir::{Comparison, Node, Op, Value};

use super::Selector;
use crate::graph::{Class, Id};
use crate::x86::Task;
use crate::x86::assembler::{Condition, ScalarOp};
use crate::x86::table::V;

fn condition_of(comparison: Comparison) -> Condition {
    match comparison {
        Comparison::Equal => Condition::Equal,
        Comparison::NotEqual => Condition::NotEqual,
        Comparison::LessUnsigned => Condition::Below,
        Comparison::AtMostUnsigned => Condition::BelowOrEqual,
        Comparison::LessSigned => Condition::Less,
        Comparison::AtMostSigned => Condition::LessOrEqual,
    }
}

impl Selector<'_> {
    /// A condition and two general values that meet it exactly when a uniform bit equals `wanted`.
    pub(super) fn comparison(&mut self, bit: Value, wanted: bool) -> (Condition, [Id; 2]) {
        let node = self.function[bit];
        match (node.op, node.arguments()) {
            (Op::Compare(comparison), &[a, b]) if wanted => {
                (condition_of(comparison), [self.scalar(a), self.scalar(b)])
            }
            (Op::Compare(comparison), &[a, b]) => {
                (condition_of(comparison.opposite()).swapped(), [self.scalar(a), self.scalar(b)])
            }
            _ => (
                if wanted { Condition::NotEqual } else { Condition::Equal },
                [self.scalar(bit), self.immediate(0)],
            ),
        }
    }

    pub(super) fn choose(&mut self, condition: Condition, is_wide: bool, arguments: [Id; 4]) -> Id {
        self.out.graph.pure(Task::Choose(condition, is_wide), Class::General, &arguments)
    }

    pub(super) fn scalar_operation(&mut self, node: Node) -> Id {
        let arguments = node.arguments();
        if let (Op::Select, &[bit, then, otherwise]) = (node.op, arguments) {
            let ((condition, [a, b]), then, otherwise) =
                (self.comparison(bit, true), self.scalar(then), self.scalar(otherwise));
            return self.choose(condition, false, [a, b, then, otherwise]);
        }
        let (a, b) = (self.scalar(arguments[0]), self.scalar(arguments[arguments.len() - 1]));
        match node.op {
            Op::CountOnes => self.general(ScalarOp::CountOnes, false, &[a]),
            Op::LeadingZeros => self.general(ScalarOp::LeadingZeros, false, &[a]),
            Op::Compare(comparison) => {
                self.out.graph.pure(Task::SetIf(condition_of(comparison)), Class::General, &[a, b])
            }
            Op::Integer(op) => self.scalar_integer(op, a, b, self.function[arguments[1]].possible >= 32),
            op => unreachable!("{op:?} is not selected here"),
        }
    }

    fn scalar_integer(&mut self, op: IntegerOp, a: Id, b: Id, may_be_long: bool) -> Id {
        let host = match op {
            Add => ScalarOp::Add,
            Sub => ScalarOp::Sub,
            Mul => ScalarOp::Mul,
            And => ScalarOp::And,
            Or => ScalarOp::Or,
            Xor => ScalarOp::Xor,
            ShiftLeft => ScalarOp::ShiftLeft,
            ShiftRight => ScalarOp::ShiftRight,
            ShiftRightSigned => ScalarOp::ShiftRightSigned,
            MinUnsigned => return self.choose(Condition::Below, false, [a, b, a, b]),
            MinSigned => return self.choose(Condition::Less, false, [a, b, a, b]),
            MaxUnsigned => return self.choose(Condition::Above, false, [a, b, a, b]),
            MaxSigned => return self.choose(Condition::Greater, false, [a, b, a, b]),
            MulHighUnsigned | MulHighSigned => {
                let factors = [a, b].map(|word| {
                    if op == MulHighSigned { self.general(ScalarOp::ExtendSign, true, &[word]) } else { word }
                });
                let product = self.general(ScalarOp::Mul, true, &factors);
                return self.general_with(ScalarOp::ShiftRight, true, product, 32);
            }
        };
        let result = self.general(host, false, &[a, b]);
        if host.shift().is_none() || !may_be_long {
            return result;
        }
        // The host takes only the low five bits of the amount.
        let (limit, shifted_out) = (
            self.immediate(32),
            if op == ShiftRightSigned { self.general_with(host, false, a, 31) } else { self.immediate(0) },
        );
        self.choose(Condition::Below, false, [b, limit, result, shifted_out])
    }

    pub(super) fn vector_operation(&mut self, node: Node, chunk: usize) -> Id {
        let arguments = node.arguments();
        let (a, last) = (self.vector(arguments[0], chunk), arguments[arguments.len() - 1]);
        match (node.op, self.function.constant(last)) {
            (Op::Integer(ShiftLeft), Some(by)) => self.apply_with(V::ShiftLeftBy, by.min(32) as u8, &[a]),
            (Op::Integer(ShiftRight), Some(by)) => self.apply_with(V::ShiftRightBy, by.min(32) as u8, &[a]),
            (Op::Integer(ShiftRightSigned), Some(by)) => {
                self.apply_with(V::ShiftRightSignedBy, by.min(32) as u8, &[a])
            }
            (Op::Integer(op), _) => {
                let b = self.vector(last, chunk);
                self.vector_integer(op, a, b)
            }
            (Op::Select, _) => {
                let [then, otherwise] = [arguments[1], last].map(|value| self.vector(value, chunk));
                self.blend(a, then, otherwise)
            }
            (Op::CountOnes, _) => self.count_ones(a),
            (Op::LeadingZeros, _) if self.has_masks => self.apply(V::LeadingZeros, &[a]),
            (Op::LeadingZeros, _) => {
                let smeared = [1, 2, 4, 8, 16].into_iter().fold(a, |bits, by| {
                    let lower = self.apply_with(V::ShiftRightBy, by, &[bits]);
                    self.apply(V::Or, &[bits, lower])
                });
                let zeros = self.apply_to(V::Xor, smeared, u32::MAX);
                self.count_ones(zeros)
            }
            (op, _) => unreachable!("{op:?} is not selected here"),
        }
    }

    pub(super) fn vector_integer(&mut self, op: IntegerOp, a: Id, b: Id) -> Id {
        let host = match op {
            Add => V::Add,
            Sub => V::Sub,
            Mul => V::Mul,
            And => V::And,
            Or => V::Or,
            Xor => V::Xor,
            ShiftLeft => V::ShiftLeft,
            ShiftRight => V::ShiftRight,
            ShiftRightSigned => V::ShiftRightSigned,
            MinUnsigned => V::MinUnsigned,
            MinSigned => V::MinSigned,
            MaxUnsigned => V::MaxUnsigned,
            MaxSigned => V::MaxSigned,
            MulHighUnsigned | MulHighSigned => {
                // The host multiplies only the even lanes into 64 bits.
                let multiply = if op == MulHighSigned { V::MulWideSigned } else { V::MulWideUnsigned };
                let odd = [a, b].map(|words| self.apply_with(V::ShuffleWords, 0xf5, &[words]));
                let (products, size) =
                    ([self.apply(multiply, &[a, b]), self.apply(multiply, &odd)], self.size);
                return self.permute(&products, |lane| Some(lane % 2 * size + (lane | 1)));
            }
        };
        self.apply(host, &[a, b])
    }

    fn count_ones(&mut self, words: Id) -> Id {
        let sums = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)].into_iter().fold(
            words,
            |bits, (by, mask)| {
                let upper = self.apply_with(V::ShiftRightBy, by, &[bits]);
                let halves = [bits, upper].map(|half| self.apply_to(V::And, half, mask));
                self.apply(V::Add, &halves)
            },
        );
        let total = self.apply_to(V::Mul, sums, 0x0101_0101);
        self.apply_with(V::ShiftRightBy, 24, &[total])
    }
}
