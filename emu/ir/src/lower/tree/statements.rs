//! The statements of a program. Every path through them is lowered, and the paths are merged with selects.

use super::{Bits, Locals, Walk};
use crate::Value;
use crate::definition::Token;

/// How many iterations of loops a program may unroll.
const MAX_ROUNDS: u32 = 4096;

type Walked<T> = Result<T, &'static str>;

/// One path through a program: the condition under which it is taken, and the values of the variables on it.
#[derive(Clone)]
pub(super) struct Path {
    condition: Value,
    locals: Locals,
}

impl Walk<'_> {
    pub(super) fn body(&mut self) -> Walked<()> {
        self.statements(Some(Path { condition: self.ir.truth(true), locals: Vec::new() })).map(drop)
    }

    /// Lowers a list of statements. If `path` is `None`, as it is after an exit, they are only skipped.
    fn statements(&mut self, mut path: Option<Path>) -> Walked<Option<Path>> {
        loop {
            match (self.take(), &mut path) {
                (Token::End, _) => return Ok(path),
                (Token::If, _) => path = self.branches(path)?,
                (Token::Block(label), _) => path = self.labelled(label, path, false)?,
                (Token::Loop(label), _) => path = self.labelled(label, path, true)?,
                (Token::Exit(label), _) => self.leavers.extend(path.take().map(|path| (label, path))),
                (_, None) => self.skip_expression(),
                (token, Some(path)) => {
                    let value = self.expression(&path.locals);
                    self.assign(token, value, path)?;
                }
            }
        }
    }

    fn assign(&mut self, token: Token, value: Bits, path: &mut Path) -> Walked<()> {
        let mode = || {
            let is_sure = self.ir.constant(path.condition).is_some();
            self.ir
                .constant_word(value.words[0])
                .filter(|_| is_sure)
                .ok_or("a definition whose modes depend on its operands")
        };
        match token {
            Token::SetRounding => self.mode = self.mode.with_rounding(mode()?),
            Token::SetDenormals => self.mode = self.mode.with_denormals(mode()?),
            Token::Output(position) => self.outputs[usize::from(position)] = value,
            Token::SetLocal(number) => {
                path.locals.resize(path.locals.len().max(usize::from(number) + 1), None);
                path.locals[usize::from(number)] = Some(value);
            }
            token => unreachable!("the generator puts no {token:?} where a statement belongs"),
        }
        Ok(())
    }

    fn branches(&mut self, path: Option<Path>) -> Walked<Option<Path>> {
        let ir = self.ir;
        let Some(path) = path else {
            self.skip_expression();
            return self.statements(None).and(self.statements(None));
        };
        let (holds, leavers) = (self.expression(&path.locals).words[0], self.leavers.len());
        let mut sides = Vec::new();
        for side in [holds, ir.not(holds)] {
            let condition = ir.and(path.condition, side);
            sides.extend(self.statements(
                (ir.constant(condition) != Some(0)).then(|| Path { condition, ..path.clone() }),
            )?);
        }
        Ok(self.join(sides, (self.leavers.len() == leavers).then_some(path.condition)))
    }

    fn labelled(&mut self, label: u16, mut path: Option<Path>, repeats: bool) -> Walked<Option<Path>> {
        let (start, leavers, condition) =
            (self.next, self.leavers.len(), path.as_ref().map(|path| path.condition));
        loop {
            path = self.statements(path)?;
            if !repeats || path.is_none() {
                break;
            }
            (self.next, self.rounds) = (start, self.rounds + 1);
            if self.rounds > MAX_ROUNDS {
                return Err("a definition with a loop that has no fixed bound");
            }
        }
        let own = self.leavers.extract_if(leavers.., |(left, _)| *left == label).map(|(_, path)| path);
        let paths = Vec::from_iter(own.chain(path));
        Ok(self.join(paths, condition.filter(|_| self.leavers.len() == leavers)))
    }

    /// Merges paths into one. `whole` is the condition under which any of them is taken, if that is known.
    fn join(&self, paths: Vec<Path>, whole: Option<Value>) -> Option<Path> {
        let ir = self.ir;
        let joined = paths.into_iter().reduce(|rest, path| {
            let local =
                |number: usize| match [&path, &rest].map(|path| path.locals.get(number).cloned().flatten()) {
                    [None, None] => None,
                    [own, other] => {
                        let zero = Bits::constant(ir, own.as_ref().or(other.as_ref())?.ty, 0);
                        Some(own.as_ref().unwrap_or(&zero).select(
                            ir,
                            path.condition,
                            other.as_ref().unwrap_or(&zero),
                        ))
                    }
                };
            let locals = (0..path.locals.len().max(rest.locals.len())).map(local).collect();
            Path { condition: ir.or(rest.condition, path.condition), locals }
        })?;
        Some(Path { condition: whole.unwrap_or(joined.condition), ..joined })
    }
}
