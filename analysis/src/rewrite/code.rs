//! New code for a rewriter to put in.

use std::collections::BTreeSet;

use isakit_isa::amd::Instruction;

use crate::program::{Reference, follow_pc};
use crate::{Cause, Error, Function, Placed, Registers, generated};

/// A variable that [`Rewriter::variable`](crate::Rewriter::variable) has added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Variable(pub(super) usize);

#[derive(Debug, Clone)]
pub(super) enum Piece {
    Plain(Instruction),
    /// A branch to an address of the original code.
    Branch(Instruction, u64),
    /// The instructions that make a variable's address, and where their constants are.
    Address(Variable, Vec<Instruction>, Reference),
}

/// A sequence of new instructions. The default is empty.
#[derive(Debug, Clone, Default)]
pub struct Code(pub(super) Vec<Piece>);

impl Code {
    /// Assembles an instruction on each line, for the target and wave size of `function`. There are no labels: a
    /// branch has a number of words, and stays within the sequence or goes to its end.
    pub fn parse(function: &Function, text: &str) -> Result<Self, Error> {
        let lines = text
            .lines()
            .map(|line| line.split("//").next().unwrap_or(line).trim())
            .filter(|line| !line.is_empty());
        Ok(Self(lines.map(|line| function.rules.parse(line).map(Piece::Plain)).collect::<Result<_, _>>()?))
    }

    /// A branch or a call to an instruction of the original code, whatever offset `branch` has.
    pub fn branch(branch: Instruction, target: u64) -> Self {
        Self(vec![Piece::Branch(branch, target)])
    }

    /// Puts the address of a variable in a pair of scalar registers. It changes SCC.
    pub fn address_of(function: &Function, variable: Variable, pair: Registers) -> Result<Self, Error> {
        let text = function.rules.choose(&generated::ADDRESS_TEXT).replace("{pair}", &pair.to_string());
        let text = text.replace("{low}", &pair.at(0).to_string()).replace("{high}", &pair.at(1).to_string());
        let instructions =
            text.lines().map(|line| function.rules.parse(line)).collect::<Result<Vec<_>, _>>()?;
        let reference = follow_pc(&function.rules, &place(&instructions), 0, &BTreeSet::new()).flatten();
        let reference = reference.ok_or_else(|| function.error(function.address(), Cause::UnknownAddress))?;
        Ok(Self(vec![Piece::Address(variable, instructions, reference)]))
    }

    /// This code, and then `next`.
    #[must_use]
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.0.iter().flat_map(|piece| match piece {
            Piece::Plain(instruction) | Piece::Branch(instruction, _) => std::slice::from_ref(instruction),
            Piece::Address(_, instructions, _) => instructions,
        })
    }

    /// Whether the code behaves the same at any address. Only plain pieces keep their sizes, so a branch by
    /// an offset must stay within a run of them.
    pub(super) fn is_movable(&self, function: &Function) -> bool {
        let plain =
            |piece: &Piece| if let Piece::Plain(instruction) = piece { Some(*instruction) } else { None };
        let has_offset =
            |piece: &Piece| !matches!(piece, Piece::Branch(branch, _) if branch.branch_offset().is_none());
        self.0.iter().all(has_offset)
            && self.0.split(|piece| plain(piece).is_none()).all(|run| {
                let run = place(&Vec::from_iter(run.iter().filter_map(plain)));
                let is_inside =
                    |target| run.iter().any(|placed| placed.address == target || placed.end() == target);
                let takes_pc =
                    |position| follow_pc(&function.rules, &run, position, &BTreeSet::new()).is_some();
                run.iter().all(|placed| placed.target.is_none_or(is_inside)) && !(0..run.len()).any(takes_pc)
            })
    }
}

/// The instructions one after another from address 0.
fn place(instructions: &[Instruction]) -> Vec<Placed> {
    let next = |end: &mut u64, &instruction| {
        let placed = Placed::new(*end, instruction);
        *end = placed.end();
        Some(placed)
    };
    instructions.iter().scan(0, next).collect()
}

impl From<Instruction> for Code {
    fn from(instruction: Instruction) -> Self {
        Self(vec![Piece::Plain(instruction)])
    }
}

impl FromIterator<Instruction> for Code {
    fn from_iter<I: IntoIterator<Item = Instruction>>(instructions: I) -> Self {
        Self(instructions.into_iter().map(Piece::Plain).collect())
    }
}
