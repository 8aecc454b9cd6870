//! Stage 4: one instruction of a family to its typed tree. Functions are expanded in place.

use std::collections::HashMap;

use super::syntax::{Family, Form, Items, Range, Rule, Section, Step, Term, Word};
use super::value::{Value, apply};
use super::{Fault, Span};
use crate::semantics::{
    Argument, Definition, Expression, Node, Op, Place, Program, Scope, Statement, Type, View,
};

/// How many expressions one definition may expand to.
const MAX_TERMS: usize = 20_000;
/// How deep expressions may nest, counted through the functions that they call.
const MAX_DEPTH: usize = 96;

pub(super) type Lowered<T> = Result<T, Fault>;

pub(super) struct Lowerer<'i, 'a> {
    pub items: &'i Items<'a>,
    pub features: &'i HashMap<&'i str, bool>,
    /// The names in scope, the innermost last.
    pub names: Vec<(&'a str, Value<'a>)>,
    /// In a packed definition, the half being described.
    pub half: Option<u32>,
    /// What a packed definition has assigned to `vdst`, half by half.
    halves: Vec<Node>,
    statements: Vec<Statement>,
    /// The next number for a variable or a loop label.
    counter: u16,
    terms: usize,
    depth: usize,
}

impl<'i, 'a> Lowerer<'i, 'a> {
    pub fn new(
        items: &'i Items<'a>,
        features: &'i HashMap<&'i str, bool>,
        bindings: &[(&'a str, Word<'a>)],
    ) -> Self {
        let names = bindings.iter().map(|&(name, word)| (name, Value::Word(word))).collect();
        let (halves, statements) = (Vec::new(), Vec::new());
        Self { items, features, names, half: None, halves, statements, counter: 0, terms: 0, depth: 0 }
    }

    /// `span` is that of the pattern that named the instruction.
    pub fn definition(mut self, family: &'i Family<'a>, span: Span) -> Lowered<Definition> {
        if let [Step::Value(Term { form: Form::Call(name, arguments), .. })] = family.steps.as_slice() {
            return self.intrinsic(*name, arguments);
        }
        if family.section == Section::Packed {
            for half in 0..2 {
                self.half = Some(half);
                self.steps(&family.steps)?;
            }
            let whole = span.locate(Node::apply(Op::Pack, std::mem::take(&mut self.halves)))?;
            self.statements.push(Statement::Set(Place::Operand("vdst".to_owned(), View::Plain), whole));
        } else {
            self.steps(&family.steps)?;
        }
        let scope = if family.section == Section::Scalar { Scope::Scalar } else { Scope::Vector };
        span.locate(Program::new(scope, self.statements)).map(Definition::Program)
    }

    /// Its parameters and results become operands of those names.
    pub fn rule(mut self, rule: &'i Rule<'a>, span: Span) -> Lowered<Program> {
        let operand = |name: Word<'_>| Place::Operand(name.text.to_owned(), View::Plain);
        for &(name, ty) in &rule.parameters {
            let node = name.span.locate(Node::read(operand(name), self.type_named(ty)?))?;
            self.names.push((name.text, Value::Node(node)));
        }
        self.names.extend(rule.results.iter().map(|&name| (name.text, Value::Place(operand(name)))));
        self.steps(&rule.steps)?;
        let program = span.locate(Program::new(Scope::Vector, self.statements))?;
        match rule
            .results
            .iter()
            .find(|&&name| program.outputs().iter().all(|(place, _)| *place != operand(name)))
        {
            Some(name) => Err(name.span.fault(format!("the rule never assigns `{}`", name.text))),
            None => Ok(program),
        }
    }

    fn intrinsic(&mut self, name: Word<'a>, arguments: &'i [Term<'a>]) -> Lowered<Definition> {
        let all = &self.items.intrinsics;
        let Some(parameters) = all.iter().find(|known| known.name.text == name.text).map(|it| &it.parameters)
        else {
            return Err(name.span.unknown("intrinsic", name.text, all.iter().map(|known| known.name.text)));
        };
        name.check_count(parameters.len(), arguments.len())?;
        let arguments = parameters.iter().zip(arguments).map(|(&(_, ty), term)| self.argument(ty, term));
        Ok(Definition::Intrinsic(name.text.to_owned(), arguments.collect::<Lowered<_>>()?))
    }

    fn argument(&mut self, ty: Word<'a>, term: &'i Term<'a>) -> Lowered<Argument> {
        let Some((_, members)) = self.items.enums.iter().find(|(name, _)| name.text == ty.text) else {
            let wanted: Type = ty.span.locate(ty.text.parse())?;
            let value = self.value(term)?;
            term.span.locate(value.clone().node(Some(wanted)))?;
            let argument = match value {
                Value::Integer(number) if wanted.is_integer() => {
                    number.try_into().ok().map(Argument::Integer)
                }
                _ => value.as_truth().filter(|_| wanted == Type::BOOL).map(Argument::Bool),
            };
            return argument.ok_or_else(|| term.span.fault(format!("expected a constant {wanted}")));
        };
        let word = match &term.form {
            Form::Word(word) => match self.bound(word.text) {
                Some(Value::Word(chosen)) => *chosen,
                _ => *word,
            },
            Form::Choose(terms) => {
                let holds = self.value(&terms[0])?.as_truth();
                let holds = holds.ok_or_else(|| terms[0].span.fault("expected a constant bool"))?;
                return self.argument(ty, &terms[if holds { 1 } else { 2 }]);
            }
            _ => return Err(term.span.fault(format!("expected a member of `{}`", ty.text))),
        };
        if members.iter().all(|(member, _)| member.text != word.text) {
            let what = format!("member of `{}`", ty.text);
            return Err(word.span.unknown(&what, word.text, members.iter().map(|(member, _)| member.text)));
        }
        Ok(Argument::Member(ty.text.to_owned(), word.text.to_owned()))
    }

    pub fn bound(&self, name: &str) -> Option<&Value<'a>> {
        self.names.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Runs `lower` one level deeper, within the limits.
    pub fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.terms += 1;
        if self.terms > MAX_TERMS || self.depth == MAX_DEPTH {
            let limits = format!("more than {MAX_TERMS} expressions or {MAX_DEPTH} levels");
            return Err(span.fault(format!("this expands to {limits}; a function cannot call itself")));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    fn new_variable(&mut self, value: Node) -> Value<'a> {
        let (number, ty) = (self.counter, value.ty());
        self.counter += 1;
        self.statements.push(Statement::Set(Place::Local(number), value));
        Value::Variable(number, ty)
    }

    /// Returns `value` in a form that is cheap to use several times, and that later assignments do not
    /// change.
    pub fn settle(&mut self, value: Value<'a>, span: Span) -> Lowered<Value<'a>> {
        let node = match value {
            Value::Node(ref node) if !matches!(node.expression(), Expression::Apply(..)) => return Ok(value),
            Value::Node(_) | Value::Variable(..) => span.locate(value.node(None))?,
            Value::Choice(choice) => {
                let (condition, then, otherwise) = *choice;
                let condition = span.locate(self.settle(Value::Node(condition), span)?.node(None))?;
                return Ok(Value::Choice(Box::new((
                    condition,
                    self.settle(then, span)?,
                    self.settle(otherwise, span)?,
                ))));
            }
            _ => return Ok(value),
        };
        span.locate(self.new_variable(node).node(None)).map(Value::Node)
    }

    /// Runs `steps`, and leaves their names in scope.
    pub fn open_steps(&mut self, steps: &'i [Step<'a>]) -> Lowered<()> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn steps(&mut self, steps: &'i [Step<'a>]) -> Lowered<()> {
        let outer = self.names.len();
        self.open_steps(steps)?;
        self.names.truncate(outer);
        Ok(())
    }

    fn block(&mut self, steps: &'i [Step<'a>]) -> Lowered<Vec<Statement>> {
        let outer = std::mem::take(&mut self.statements);
        self.steps(steps)?;
        Ok(std::mem::replace(&mut self.statements, outer))
    }

    fn step(&mut self, step: &'i Step<'a>) -> Lowered<()> {
        match step {
            Step::Let(name, term) => {
                let value = self.value(term)?;
                let value = self.settle(value, term.span)?;
                self.names.push((name.text, value));
            }
            Step::Var(name, term) => {
                let value = self.node(term, None)?;
                let variable = self.new_variable(value);
                self.names.push((name.text, variable));
            }
            Step::Assign(target, term) => self.assign(target, term)?,
            Step::If(term, then, otherwise) => {
                let condition = self.exactly(term, Type::BOOL)?;
                match condition.as_constant() {
                    Some(holds) => {
                        self.nested(term.span, |this| this.steps(if holds != 0 { then } else { otherwise }))?
                    }
                    None => {
                        let (then, otherwise) =
                            self.nested(term.span, |this| Ok((this.block(then)?, this.block(otherwise)?)))?;
                        self.statements.push(Statement::If(condition, then, otherwise));
                    }
                }
            }
            Step::For(range, steps) => self.nested(range.variable.span, |this| this.repeat(range, steps))?,
            Step::Value(term) => {
                return Err(term
                    .span
                    .fault("this value is not used; an intrinsic must be the whole definition"));
            }
        }
        Ok(())
    }

    /// The numbers that `range` goes through.
    pub fn bounds(&mut self, range: &'i Range<'a>) -> Lowered<std::ops::Range<u32>> {
        let mut bound = |term: &'i Term<'a>| match self.value(term)? {
            Value::Integer(number) if (0..i128::from(Statement::MAX_ROUNDS)).contains(&number) => {
                Ok(number as u32)
            }
            _ => Err(term.span.fault(format!("expected a number below {}", Statement::MAX_ROUNDS))),
        };
        Ok(bound(&range.start)?..bound(&range.end)?)
    }

    fn repeat(&mut self, range: &'i Range<'a>, steps: &'i [Step<'a>]) -> Lowered<()> {
        let (bounds, span, label) = (self.bounds(range)?, range.variable.span, self.counter);
        let number = |value: u32| Node::constant(Type::U32, value.into());
        let index = span.locate(self.new_variable(number(bounds.start)).node(None))?;
        self.names.push((range.variable.text, Value::Node(index.clone())));
        let is_done = span.locate(Node::apply(Op::Le, [number(bounds.end), index.clone()]))?;
        let mut body = vec![Statement::If(is_done, vec![Statement::Exit(label)], Vec::new())];
        body.extend(self.block(steps)?);
        body.push(Statement::Set(
            Place::Local(label),
            span.locate(Node::apply(Op::Add, [index, number(1)]))?,
        ));
        self.names.pop();
        self.statements.push(Statement::Loop(label, body));
        Ok(())
    }

    fn assign(&mut self, target: &'i Term<'a>, term: &'i Term<'a>) -> Lowered<()> {
        let variable = |this: &Self, term: &Term<'a>| match term.form {
            Form::Word(word) => match this.bound(word.text) {
                Some(&Value::Variable(number, ty)) => Some((number, ty)),
                _ => None,
            },
            _ => None,
        };
        let (place, value) = if let Some((number, ty)) = variable(self, target) {
            (Place::Local(number), self.exactly(term, ty)?)
        } else if let Form::Index(terms) = &target.form
            && let Some((number, ty)) = variable(self, &terms[0])
        {
            let (element, position) = self.element(ty, &terms[1])?;
            let parts =
                vec![Value::Variable(number, ty), position, Value::Node(self.exactly(term, element)?)];
            (
                Place::Local(number),
                target.span.locate(apply(Op::Insert, None, parts).and_then(|value| value.node(None)))?,
            )
        } else {
            let (place, ty) = self.output(target)?;
            let value = match ty.or(place.fixed_type()) {
                Some(ty) => self.exactly(term, ty)?,
                None => self.node(term, None)?,
            };
            (place, value)
        };
        match place {
            Place::Operand(name, View::Plain) if self.half.is_some() && name == "vdst" => {
                self.halves.push(value)
            }
            _ => self.statements.push(Statement::Set(place, value)),
        }
        Ok(())
    }

    /// The operand or register that `target` names, and the type that it gives.
    fn output(&mut self, target: &'i Term<'a>) -> Lowered<(Place, Option<Type>)> {
        let (name, suffix) = match &target.form {
            Form::Dot(base, suffix) => (&base.form, Some(*suffix)),
            form => (form, None),
        };
        let place = match name {
            Form::Word(word) => match self.bound(word.text) {
                Some(Value::Place(place)) => Some(place.clone()),
                Some(_) => None,
                None => super::term::place(word.text),
            },
            _ => None,
        };
        let place = place
            .ok_or_else(|| target.span.fault("only an operand, a register or a `var` can be assigned"))?;
        match suffix {
            Some(suffix) => self.qualify(place, suffix),
            None => Ok((place, None)),
        }
    }
}
