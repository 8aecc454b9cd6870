//! Stage 2: AMD's statements to ours.

use super::coerce::{self, position};
use super::read::Term;
use super::state::{Binding, Frame, Translator, Variable};
use crate::semantics::{Node, Op, Place, Statement, Type};

type Done = Result<(), String>;

/// MODE's values for the rounding modes.
const ROUNDINGS: [&str; 4] =
    ["ROUND_NEAREST_EVEN", "ROUND_POSITIVE_INF", "ROUND_NEGATIVE_INF", "ROUND_TOWARD_ZERO"];

pub(super) fn is_statement(term: &Term) -> bool {
    term.op().is_some_and(|op| op.starts_with(':') || matches!(op, "=" | "+=" | "-=" | "*=" | "/="))
}

impl<'a> Translator<'a> {
    /// Translates `body` in `frame`, and gives the frame back.
    pub fn enter(&mut self, mut frame: Frame<'a>, body: &'a Term) -> Result<Frame<'a>, String> {
        let label = self.fresh();
        frame.label = label;
        self.frames.push(frame);
        if body.find(&|term| term.op() == Some(":return")).is_some() {
            let inner = self.apart(|this| this.statement(body))?;
            self.statements.push(Statement::Block(label, inner));
        } else if is_statement(body) {
            self.statement(body)?;
        } else {
            self.give(body)?;
        }
        Ok(self.frames.pop().unwrap_or_default())
    }

    /// Collects the statements that `translate` makes into a separate list, for code that may not run.
    fn apart(&mut self, translate: impl FnOnce(&mut Self) -> Done) -> Result<Vec<Statement>, String> {
        let outer = (std::mem::take(&mut self.statements), std::mem::replace(&mut self.is_straight, false));
        translate(self)?;
        self.is_straight = outer.1;
        Ok(std::mem::replace(&mut self.statements, outer.0))
    }

    fn all(&mut self, terms: &'a [Term]) -> Done {
        terms.iter().try_for_each(|term| self.statement(term))
    }

    fn statement(&mut self, term: &'a Term) -> Done {
        self.at(term, |this| match (term.op().unwrap_or_default(), term.children.as_slice()) {
            (":comment", _) => Ok(()),
            (":seq" | ":eval", terms) | (":pragma", [_, terms @ ..]) => this.all(terms),
            (":declare", [name, value @ ..]) => {
                let ty = term
                    .target
                    .or(name.ty)
                    .or(term.ty)
                    .ok_or("a declaration needs a type of at most 1024 bits")?;
                let variable = this.new_variable(Node::constant(ty, 0));
                this.frame().names.insert(name.text.clone(), Binding::Variable(variable));
                value.iter().try_for_each(|value| this.assignment(name, value))
            }
            ("=", [target, value]) => this.assignment(target, value),
            (op @ ("+=" | "-=" | "*=" | "/="), [target, value]) => {
                let operands = vec![this.value(target)?, this.value(value)?];
                let result = this.operator(&op[..1], operands, None)?;
                this.assign(target, result)
            }
            (":if", arms @ [_, _, ..]) => this.conditional(arms),
            (":switch", [value, cases @ ..]) => {
                let value = this.value(value).and_then(|value| this.keep(value))?;
                this.switch(&value, cases)
            }
            (":for", [start, test, step, body]) => {
                this.statement(start).and_then(|()| this.repeat(test, body, Some(step)))
            }
            (":while", [test, body]) => this.repeat(test, body, None),
            (op @ (":break" | ":continue"), []) => {
                let &(whole, round) =
                    this.frame().loops.last().ok_or_else(|| format!("`{op}` is outside a loop"))?;
                this.statements.push(Statement::Exit(if op == ":break" { whole } else { round }));
                Ok(())
            }
            (":return", value @ ([] | [_])) => {
                value.iter().try_for_each(|value| this.give(value))?;
                let label = this.frame().label;
                this.statements.push(Statement::Exit(label));
                Ok(())
            }
            (op, children) if is_statement(term) => {
                Err(format!("`{op}` cannot stand here with {} children", children.len()))
            }
            (".call", _) => this.call(term).map(drop),
            _ => this.value(term).map(drop),
        })
    }

    /// Makes `term` the result of the frame.
    fn give(&mut self, term: &'a Term) -> Done {
        let value = self.value(term)?;
        match self.frame().result {
            Some(result) => self.set(result, coerce::cast(value, result.ty)?),
            None => self.frame().result = Some(self.new_variable(value)),
        }
        Ok(())
    }

    /// `arms` are conditions and bodies in turn, and perhaps a last body.
    fn conditional(&mut self, arms: &'a [Term]) -> Done {
        let [test, then, rest @ ..] = arms else { return self.all(arms) };
        let condition = coerce::truth(self.value(test)?)?;
        let then = self.apart(|this| this.statement(then))?;
        let otherwise = self.apart(|this| this.at(test, |this| this.conditional(rest)))?;
        self.statements.push(Statement::If(condition, then, otherwise));
        Ok(())
    }

    /// The first case that matches runs, and no other.
    fn switch(&mut self, value: &Node, cases: &'a [Term]) -> Done {
        let (label, mut default) = (self.fresh(), &[][..]);
        let body = self.apart(|this| {
            for case in cases {
                match (case.op(), case.children.split_last()) {
                    (Some(":default"), _) => default = &case.children,
                    (Some(":case"), Some((body, values))) => {
                        let matches = this.is_among(value, values)?;
                        let mut body = this.apart(|this| this.statement(body))?;
                        body.push(Statement::Exit(label));
                        this.statements.push(Statement::If(matches, body, Vec::new()));
                    }
                    _ => return Err("a `:switch` holds only `:case` and `:default`".to_owned()),
                }
            }
            this.all(default)
        })?;
        self.statements.push(Statement::Block(label, body));
        Ok(())
    }

    fn repeat(&mut self, test: &'a Term, body: &'a Term, step: Option<&'a Term>) -> Done {
        let (whole, round) = (self.fresh(), self.fresh());
        let statements = self.apart(|this| {
            let goes_on = coerce::truth(this.value(test)?)?;
            this.statements.push(Statement::If(goes_on, Vec::new(), vec![Statement::Exit(whole)]));
            this.frame().loops.push((whole, round));
            let body = this.apart(|this| this.statement(body))?;
            this.frame().loops.pop();
            this.statements.push(Statement::Block(round, body));
            step.map_or(Ok(()), |step| this.statement(step))
        })?;
        self.statements.push(Statement::Loop(whole, statements));
        Ok(())
    }

    fn assignment(&mut self, target: &'a Term, value: &'a Term) -> Done {
        let binding = match (value.op(), value.id()) {
            (Some(".lambda"), _) => Binding::Lambda(value),
            (_, Some("ROUND_MODE")) => Binding::SavedRounding,
            _ if target.id() == Some("ROUND_MODE") => return self.set_rounding(value),
            // Exceptions are not emulated.
            _ if target.find(&|term| term.id() == Some("TRAPSTS")).is_some() => return Ok(()),
            _ => return self.value(value).and_then(|value| self.assign(target, value)),
        };
        self.frame().names.insert(target.text.clone(), binding);
        Ok(())
    }

    fn set_rounding(&mut self, value: &Term) -> Done {
        match ROUNDINGS.iter().position(|&name| name == value.text) {
            Some(mode) => {
                self.statements.push(Statement::Set(Place::Rounding, Node::constant(Type::U2, mode as u128)))
            }
            None if matches!(self.bound(&value.text), Some(Binding::SavedRounding)) => {}
            None => return Err(format!("`{}` is not a rounding mode", value.text)),
        }
        Ok(())
    }

    fn assign(&mut self, target: &'a Term, value: Node) -> Done {
        self.at(target, |this| {
            if let Some((inner, ty)) = this.retyped(target) {
                return this.assign_bits(inner, coerce::cast(value, ty)?);
            }
            if matches!(target.id(), Some("EXEC_LO" | "EXEC_HI" | "VCC_LO" | "VCC_HI")) {
                return this.assign_bits(target, coerce::cast(value, Type::U32)?);
            }
            if let Some(name) = Self::name_of(target) {
                let variable = this.written(&name, target.ty.unwrap_or(value.ty()))?;
                let value = if variable.ty == Type::BOOL {
                    coerce::truth(value)
                } else {
                    coerce::cast(value, variable.ty)
                };
                this.set(variable, value?);
                return Ok(());
            }
            if target.op() == Some(".bitcat") {
                let mut rest = (this.keep(value)?, 0);
                return target.children.iter().rev().try_for_each(|part| {
                    let ty = this
                        .retyped(part)
                        .map(|(_, ty)| ty)
                        .or(part.ty)
                        .ok_or("a part of `.bitcat` needs a type")?;
                    let bits = coerce::extract(rest.0.clone(), &position(rest.1), ty)?;
                    rest.1 += ty.bits();
                    this.assign(part, bits)
                });
            }
            this.assign_part(target, value, true)
        })
    }

    /// The variable that `name` stands for. A new one has the type `ty`.
    fn written(&mut self, name: &str, ty: Type) -> Result<Variable, String> {
        if let Some(Binding::Variable(variable)) = self.bound(name) {
            return Ok(variable);
        }
        match self.place(name, true) {
            Ok(place) => Ok(self.copy_of(place, true)),
            // Names in capitals are state of the hardware, and must not turn into variables.
            Err(unknown) if name.len() > 1 && !name.contains(char::is_lowercase) => Err(unknown),
            Err(_) => {
                let variable = Variable { number: self.fresh(), ty };
                self.frame().names.insert(name.to_owned(), Binding::Variable(variable));
                Ok(variable)
            }
        }
    }

    /// Puts the bits of `value` into the low bits of `target`.
    fn assign_bits(&mut self, target: &'a Term, value: Node) -> Done {
        self.replace(target, &position(0), value)
    }

    /// Puts the bits of `value` into `target`, from `start` up.
    fn replace(&mut self, target: &'a Term, start: &Node, value: Node) -> Done {
        self.at(target, |this| {
            if let Some((inner, _)) = this.retyped(target) {
                return this.replace(inner, start, value);
            }
            let Some(name) = Self::name_of(target) else {
                let value = match start.as_constant() {
                    Some(0)
                        if this.storage(target, value.ty())?.is_some_and(|_| {
                            value.ty().bits().is_multiple_of(32) || !is_register(target)
                        }) =>
                    {
                        value
                    }
                    _ => coerce::insert(this.value(target)?, start, value)?,
                };
                return this.assign_part(target, value, false);
            };
            let (name, start) = match name.as_str() {
                "EXEC_LO" | "VCC_LO" => (name.replace("_LO", ""), start.clone()),
                "EXEC_HI" | "VCC_HI" => {
                    (name.replace("_HI", ""), Node::apply(Op::Add, [start.clone(), position(32)])?)
                }
                _ => (name, start.clone()),
            };
            let is_all = |ty: Type| {
                ty == Type::BOOL || start.as_constant() == Some(0) && value.ty().bits() >= ty.bits()
            };
            if let (None, Ok(place)) = (this.bound(&name), this.place(&name, true))
                && !is_all(place.1)
            {
                this.copy_of(place, false);
            }
            let variable = this.written(&name, target.ty.map_or_else(|| coerce::raw(128), Ok)?)?;
            let all = if is_all(variable.ty) {
                coerce::reinterpret(value, variable.ty)
            } else {
                coerce::insert(variable.read()?, &start, value)
            };
            this.set(variable, all?);
            Ok(())
        })
    }

    /// Assigns to an element or a slice. With `casts`, `value` is a number and not bits.
    fn assign_part(&mut self, target: &'a Term, value: Node, casts: bool) -> Done {
        let ty = target.ty.filter(|_| casts).unwrap_or(value.ty());
        if let Some(load) = self.storage(target, ty)? {
            self.statements.push(Statement::Store(load, coerce::cast(value, ty)?));
            return Ok(());
        }
        let [base, ..] = target.children.as_slice() else {
            return Err(format!("`{}` cannot be assigned", target.text));
        };
        let declared = Self::name_of(base).and_then(|name| self.bound(&name));
        let whole = match declared {
            Some(Binding::Variable(variable)) => Some(variable.ty),
            _ => base.ty,
        };
        let (start, ty) = self.part(target, whole)?;
        let value = if casts { coerce::cast(value, ty) } else { coerce::reinterpret(value, ty) };
        self.replace(base, &start, value?)
    }
}

/// Whether `term` is an element of `VGPR` or `SGPR`, which are stored by whole registers.
fn is_register(term: &Term) -> bool {
    term.children.first().is_some_and(|base| matches!(base.id(), Some("SGPR" | "VGPR")) || is_register(base))
}
