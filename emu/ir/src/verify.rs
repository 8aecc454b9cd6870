//! Checks that a function is well formed. Tests and debug builds run it on all that is lowered.

use crate::Kind::{Bit, Double, Nothing, Word};
use crate::{Destination, FloatOp, Function, IntegerOp, Kind, Op, Register, Value};

impl Function {
    /// Returns an error if a value is used before it is defined or with the wrong kind, or if the function
    /// does not end in an exit.
    pub fn verify(&self) -> Result<(), String> {
        let mut is_made = vec![false; self.value_count()];
        for (position, &value) in self.order.iter().enumerate() {
            let problem = match () {
                _ if self.inputs(value).any(|input| !is_made[input.index()]) => {
                    "uses a value before it is made"
                }
                _ if !self.has_fitting_kinds(value) => "has arguments of the wrong kinds",
                _ if !self.has_fitting_lanes(value) => "needs a uniform value where it has none",
                _ => "",
            };
            if !problem.is_empty() {
                return Err(format!("node {position}, {:?}, {problem}", self[value].op));
            }
            is_made[value.index()] = true;
        }
        let last = self.order.last().map(|&last| &self[last]);
        let ends = last.is_some_and(|last| {
            matches!(last.op, Op::Exit(_)) && self.constant(last.arguments[0]) == Some(1)
        });
        if ends { Ok(()) } else { Err("the last node is not an exit that is always taken".to_owned()) }
    }

    fn has_fitting_kinds(&self, value: Value) -> bool {
        let node = &self[value];
        let kinds = Vec::from_iter(self.inputs(value).map(|input| self[input].kind));
        let all = |kinds: &[Kind], wanted: Kind| kinds.iter().all(|&kind| kind == wanted);
        match (node.op, &kinds[..], node.kind) {
            (Op::Constant(_), [], _) | (Op::Table(_) | Op::Parameter(_) | Op::Get(_), [], Word) => true,
            (Op::Start(_), [], Nothing)
            | (Op::Set(_), [Word], Nothing)
            | (Op::Note(_), [Bit], Nothing)
            | (Op::Watch(_), [Bit | Word], Nothing) => true,
            (Op::Integer(IntegerOp::And | IntegerOp::Or | IntegerOp::Xor), [a, b], kind) => {
                *a == kind && *b == kind
            }
            (Op::Integer(_) | Op::Shuffle, [Word, Word], Word)
            | (Op::CountOnes | Op::LeadingZeros, [Word], Word) => true,
            (Op::Compare(_) | Op::Mask, [Word, Word], Bit) | (Op::Select, [Bit, Word, Word], Word) => true,
            (Op::Join, [Word, Word], Double)
            | (Op::Low | Op::High, [Double], Word)
            | (Op::Ballot(_), [Bit], Word) => true,
            (Op::Float(op, precision, _), kinds, kind) => {
                let takes_word = matches!(op, FloatOp::FromInteger | FloatOp::FromHalf);
                kind == op.kind(precision) && all(kinds, if takes_word { Word } else { precision.kind() })
            }
            (Op::Access(_) | Op::Exit(_), [Bit, rest @ ..], Nothing) | (Op::Checkpoint(_), rest, Nothing) => {
                all(rest, Word)
            }
            (Op::Call(_), [Bit, rest @ ..], Nothing) => rest.iter().all(|kind| matches!(kind, Bit | Word)),
            (Op::Result(_), [Nothing], Bit | Word) | (Op::Assume, [Bit, Bit], Nothing) => true,
            _ => false,
        }
    }

    fn has_fitting_lanes(&self, value: Value) -> bool {
        let node = &self[value];
        let are_uniform = node.arguments().iter().all(|&argument| self[argument].is_uniform);
        match node.op {
            Op::Exit(index) => {
                are_uniform
                    && (self.exits[index as usize].destination == Destination::Computed) == (node.count == 3)
            }
            Op::Set(Register::Scalar(_)) | Op::Mask => are_uniform,
            Op::Ballot(_) | Op::Shuffle => true,
            _ => node.kind == Nothing || !node.is_uniform || are_uniform,
        }
    }
}
