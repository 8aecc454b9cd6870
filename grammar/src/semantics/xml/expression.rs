//! Stage 2, continued: AMD's expressions to ours.

use std::f64::consts::{PI, TAU};

use super::coerce::{self, Built, position};
use super::read::{self, Kind, Term};
use super::state::{Binding, Translator};
use crate::semantics::{Expression, Node, Op, Place, Statement, Type};

const CONSTANTS: [(&str, f64); 5] = [
    ("INF", f64::INFINITY),
    ("NAN", -f64::NAN),
    ("PI", PI),
    ("MAX_FLOAT_F32", f32::MAX as f64),
    ("MAX_FLOAT_F64", f64::MAX),
];

fn literal(term: &Term) -> Built {
    let text = term.text.trim().to_ascii_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.as_str()), |digits| (-1, digits));
    let digits = digits.trim_end_matches(['u', 'l']);
    let integer =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16));
    let integer =
        integer.ok().or(["false", "true"].iter().position(|&word| word == text).map(|truth| truth as u128));
    match (integer, term.ty) {
        (Some(bits), Some(ty)) if ty.float().is_none() || digits.starts_with("0x") => {
            Ok(Node::constant(ty, (bits as i128).wrapping_mul(sign) as u128))
        }
        (Some(bits), None) => {
            let ty =
                if bits >> 31 == 0 { Type::I32 } else { coerce::raw(if bits >> 32 == 0 { 32 } else { 64 })? };
            Ok(Node::constant(ty, (bits as i128).wrapping_mul(sign) as u128))
        }
        (_, ty) => {
            let value = text.parse().or_else(|_| text.trim_end_matches('f').parse());
            coerce::real(
                value.map_err(|_| format!("`{}` is not a number", term.text))?,
                ty.unwrap_or(Type::F64),
            )
        }
    }
}

/// Splits `node` into a base and a constant that is added to it.
fn split_constant(node: &Node) -> (Option<&Node>, i128) {
    if let Expression::Apply(op @ (Op::Add | Op::Sub), arguments) = node.expression()
        && let Some(constant) = coerce::integer_constant(&arguments[1])
    {
        let (base, before) = split_constant(&arguments[0]);
        return (
            base,
            if *op == Op::Add { before.wrapping_add(constant) } else { before.wrapping_sub(constant) },
        );
    }
    coerce::integer_constant(node).map_or((Some(node), 0), |constant| (None, constant))
}

impl<'a> Translator<'a> {
    /// The name of an identifier, or `S0` and the like for an operand.
    pub fn name_of(term: &Term) -> Option<String> {
        match term.children.as_slice() {
            [role, number] if term.op() == Some(".instoperand") => {
                Some(format!("{}{}", role.text, number.text))
            }
            [inst, field] if term.op() == Some(".fieldderef") && inst.id() == Some("INST") => {
                Some(field.text.clone())
            }
            _ => term.id().map(str::to_owned),
        }
    }

    /// What a cast or a suffix such as `.f32` applies to, and its type.
    pub fn retyped(&self, term: &'a Term) -> Option<(&'a Term, Type)> {
        match (term.op()?, term.children.as_slice()) {
            (".cast", [inner]) => Some((inner, term.target.or(term.ty)?)),
            (".fieldderef", [inner, suffix]) => Some((inner, read::spelled(suffix.id()?, self.small)?)),
            _ => None,
        }
    }

    pub fn values(&mut self, terms: &'a [Term]) -> Result<Vec<Node>, String> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    pub fn value(&mut self, term: &'a Term) -> Built {
        self.at(term, |this| {
            let node = this.plain_value(term)?;
            match term.ty {
                // A lane mask, which is represented by the lane's own bit, stays that bit. An array keeps its
                // length.
                Some(ty) if node.ty() != Type::BOOL && ty.count() == 1 => coerce::cast(node, ty),
                _ => Ok(node),
            }
        })
    }

    fn plain_value(&mut self, term: &'a Term) -> Built {
        if term.kind == Kind::Literal {
            return literal(term);
        }
        if let Some(name) = Self::name_of(term) {
            return self.named(&name, term.ty);
        }
        if let Some((inner, ty)) = self.retyped(term) {
            return match self.storage(inner, ty)? {
                Some(load) => Ok(load),
                None if term.text == ".cast" => coerce::cast(self.value(inner)?, ty),
                None => coerce::reinterpret(self.value(inner)?, ty),
            };
        }
        if let Some(load) = self.storage(term, term.ty.unwrap_or(Type::U32))? {
            return Ok(load);
        }
        match (term.text.as_str(), term.children.as_slice()) {
            (".call", _) => self.call(term)?.ok_or_else(|| "the call gives no value".to_owned()),
            (":eval", [inner]) => self.value(inner),
            (".fieldderef", [_, field]) if field.id() == Some("IEEE") => Node::read(Place::Ieee, Type::BOOL),
            (".fieldderef", [.., field]) => Err(format!("the field `{}` is not known", field.text)),
            (".arrayderef", [base, lane])
                if lane.bare().id() == Some("laneId") && self.value(base.bare())?.ty() == Type::BOOL =>
            {
                self.value(base.bare())
            }
            (".arrayderef" | ".arrayslice" | ".arrayslicesize", [base, ..]) => {
                let whole = self.value(base)?;
                let (start, ty) = self.part(term, Some(whole.ty()))?;
                coerce::extract(whole, &start, ty)
            }
            (op @ (".within" | ".notwithin"), [value, rest @ ..]) => {
                let value = self.value(value).and_then(|value| self.keep(value))?;
                let holds = match rest {
                    [list] if list.op() == Some(".cons_array") => self.is_among(&value, &list.children)?,
                    [low, high] => {
                        let (low, high) =
                            (vec![self.value(low)?, value.clone()], vec![value, self.value(high)?]);
                        Node::apply(
                            Op::And,
                            [self.operator("<=", low, None)?, self.operator("<=", high, None)?],
                        )?
                    }
                    _ => return Err(format!("`{op}` takes a `.cons_array` or two bounds")),
                };
                if op == ".within" { Ok(holds) } else { Node::apply(Op::Not, [holds]) }
            }
            (op, children) => {
                let arguments = self.values(children)?;
                self.operator(op, arguments, term.ty)
            }
        }
    }

    fn named(&mut self, name: &str, declared: Option<Type>) -> Built {
        if let Some(binding) = self.bound(name) {
            let Binding::Variable(variable) = binding else { return Err(format!("`{name}` is not a value")) };
            return variable.read();
        }
        if let Some(&(_, value)) = CONSTANTS.iter().find(|row| row.0 == name) {
            return coerce::real(value, declared.filter(|ty| ty.float().is_some()).unwrap_or(Type::F64));
        }
        match name {
            "laneId" => Node::read(Place::Lane, Type::U32),
            "CLAMP" => Node::read(Place::Clamp, Type::BOOL),
            "EXEC_LO" | "VCC_LO" | "EXEC_HI" | "VCC_HI" => {
                let whole = self.named(&name[..name.len() - 3], None)?;
                whole.extract(Type::U32, position(if name.ends_with("HI") { 32 } else { 0 }))
            }
            _ => self.copy_of(self.place(name, false)?, false).read(),
        }
    }

    pub fn index(&mut self, term: &'a Term, ty: Type) -> Built {
        coerce::convert(coerce::bits_of(self.value(term)?)?, ty)
    }

    /// The load of a `ty` that `term` stands for, if it is an element of a memory or a register file.
    pub fn storage(&mut self, term: &'a Term, ty: Type) -> Result<Option<Node>, String> {
        let (Some(".arrayderef"), [base, index]) = (term.op(), term.children.as_slice()) else {
            return Ok(None);
        };
        let is_lds = self.instruction.detail.forms.iter().all(|form| form.encoding == "DS");
        let (op, address) = match (base.id(), base.children.as_slice()) {
            (Some("MEM"), _) if !is_lds => (Op::LoadGlobal, self.index(index, Type::U64)?),
            (Some("MEM" | "LDS"), _) => (Op::LoadLds, self.index(index, Type::U32)?.convert(Type::U64)?),
            (Some("SGPR"), _) => (Op::LoadSgpr, self.index(index, Type::U64)?),
            (_, [file, lane]) if base.op() == Some(".arrayderef") && file.id() == Some("VGPR") => {
                // A source field adds 256 to the number of a vector register.
                let (register, lane) =
                    (self.index(index, coerce::raw(8)?)?, self.index(lane, coerce::raw(6)?)?);
                (Op::LoadVgpr, coerce::insert(lane.convert(Type::U64)?, &position(6), register)?)
            }
            _ => return Ok(None),
        };
        Node::apply_as(op, Some(ty), vec![address]).map(Some)
    }

    /// The position and type of the element or slice `term`, within a value of the type `whole`.
    pub fn part(&mut self, term: &'a Term, whole: Option<Type>) -> Result<(Node, Type), String> {
        let (start, bits) = match (term.text.as_str(), term.children.as_slice()) {
            (".arrayderef", [_, index]) => {
                let element = whole
                    .filter(|ty| ty.count() > 1)
                    .map_or(coerce::raw(1)?, |ty| Type::single(ty.element()));
                return Ok((
                    Node::apply(Op::Mul, [self.index(index, Type::U32)?, position(element.bits())])?,
                    element,
                ));
            }
            (".arrayslice", [_, high, low]) => {
                let (high, low) = (self.value(high)?, self.value(low)?);
                let ((top, above), (bottom, below)) = (split_constant(&high), split_constant(&low));
                let bits = (top == bottom).then(|| above.wrapping_sub(below).wrapping_add(1));
                (coerce::convert(low, Type::U32)?, bits)
            }
            (".arrayslicesize", [_, low, size]) => {
                (self.index(low, Type::U32)?, coerce::integer_constant(&self.value(size)?))
            }
            (op, _) => return Err(format!("`{op}` is not an element or a slice")),
        };
        let bits = bits.and_then(|bits| bits.try_into().ok()).or(term.ty.map(Type::bits));
        Ok((start, coerce::raw(bits.ok_or("the width of the slice is not a constant")?)?))
    }

    pub fn is_among(&mut self, value: &Node, terms: &'a [Term]) -> Built {
        terms.iter().try_fold(Node::constant(Type::BOOL, 0), |found, term| {
            let pair = vec![value.clone(), self.value(term)?];
            let found = Node::apply(Op::Or, [found, self.operator("==", pair, None)?])?;
            self.keep(found)
        })
    }

    /// An operation that needs nothing but the values of its arguments.
    pub fn operator(&mut self, name: &str, arguments: Vec<Node>, declared: Option<Type>) -> Built {
        let unified = |op| Node::apply(op, coerce::unify(arguments.clone(), declared)?);
        let swapped = |op| Node::apply(op, coerce::unify(arguments.iter().rev().cloned().collect(), None)?);
        let bitwise = |op| {
            Node::apply(
                op,
                coerce::unify(
                    arguments.iter().cloned().map(coerce::bits_of).collect::<Result<_, _>>()?,
                    declared,
                )?,
            )
        };
        let truth = |node: &Node| coerce::truth(node.clone());
        let known = |value: bool| Node::constant(Type::BOOL, value.into());
        match (name, arguments.as_slice()) {
            ("+", [_, _]) => unified(Op::Add),
            ("-", [_, _]) => unified(Op::Sub),
            ("*", [_, _]) => unified(Op::Mul),
            ("/", _) => unified(Op::Div),
            ("%", _) => unified(Op::Rem),
            ("**" | ".pow", [base, exponent]) => self.power(base.clone(), exponent.clone(), declared),
            ("==", _) => unified(Op::Eq),
            ("!=", _) => Node::apply(Op::Not, [unified(Op::Eq)?]),
            ("<", _) => unified(Op::Lt),
            ("<=", _) => unified(Op::Le),
            (">", _) => swapped(Op::Lt),
            (">=", _) => swapped(Op::Le),
            ("<>", _) => Node::apply(Op::Or, [unified(Op::Lt)?, swapped(Op::Lt)?]),
            ("&", _) => bitwise(Op::And),
            ("|", _) => bitwise(Op::Or),
            ("^", _) => bitwise(Op::Xor),
            ("~" | ".bitneg", _) => bitwise(Op::Not),
            ("<<" | ">>", [value, amount]) => {
                let mut operands = coerce::unify(vec![coerce::bits_of(value.clone())?], declared)?;
                operands.push(coerce::convert(coerce::bits_of(amount.clone())?, Type::U32)?);
                Node::apply(if name == "<<" { Op::Shl } else { Op::Shr }, operands)
            }
            // A selection evaluates one side only, which matters when the other would load.
            ("&&", [a, b]) => Node::apply(Op::Select, [truth(a)?, truth(b)?, known(false)]),
            ("||", [a, b]) => Node::apply(Op::Select, [truth(a)?, known(true), truth(b)?]),
            ("!" | ".boolneg", [a]) => Node::apply(Op::Not, [truth(a)?]),
            ("?:", [condition, a, b]) => {
                let arms = if a.ty() == b.ty() {
                    arguments[1..].to_vec()
                } else {
                    coerce::unify(arguments[1..].to_vec(), declared)?
                };
                Node::apply(Op::Select, [vec![truth(condition)?], arms].concat())
            }
            (".bitcat", [_, ..]) => {
                let ty = coerce::raw(arguments.iter().map(|part| part.ty().bits()).sum())?;
                self.joined(ty, arguments.into_iter().rev())
            }
            (".cons_array", [_, ..]) => {
                let elements = coerce::unify(arguments, None)?;
                let ty = elements[0]
                    .ty()
                    .times(elements.len() as u32)
                    .ok_or("the array has more than 1024 bits")?;
                self.joined(ty, elements.into_iter())
            }
            (".sum" | ".prod", [_, ..]) => {
                self.total(if name == ".sum" { Op::Add } else { Op::Mul }, arguments, declared)
            }
            (".uplus" | "+", [a]) => Ok(a.clone()),
            (".uminus" | "-", [_]) => unified(Op::Neg),
            (".abs", _) => unified(Op::Abs),
            (".sign", [a]) => a.clone().extract(Type::BOOL, position(a.ty().bits() - 1)),
            (".signext" | ".signext_from_bit", [a]) => {
                let signed = Type::integer(true, a.ty().bits()).ok_or("the value has more than 128 bits")?;
                coerce::convert(a.clone().reinterpret(signed)?, declared.unwrap_or(Type::I64))
            }
            (".signext_from_bit", [a, bits]) => {
                let signed = Type::integer(true, a.ty().bits()).ok_or("the value has more than 128 bits")?;
                let kept = Node::apply(
                    Op::Min,
                    [coerce::convert(bits.clone(), Type::U32)?, position(signed.bits())],
                )?;
                let spare = self.keep(Node::apply(Op::Sub, [position(signed.bits()), kept])?)?;
                Node::apply(
                    Op::Shr,
                    [Node::apply(Op::Shl, [a.clone().reinterpret(signed)?, spare.clone()])?, spare],
                )
            }
            (".fma", _) => unified(Op::Fma),
            (".sqrt", _) => unified(Op::Sqrt),
            (".floor", _) => unified(Op::Floor),
            (".trunc", _) => unified(Op::Trunc),
            (".mantissa", _) => unified(Op::Mantissa),
            (".fract", [a]) => Node::apply(Op::Sub, [a.clone(), unified(Op::Floor)?]),
            (".ldexp", [a, scale]) => {
                Node::apply(Op::Ldexp, [a.clone(), coerce::convert(scale.clone(), Type::I32)?])
            }
            (".exponent", [a]) => {
                let format = a.ty().float().ok_or("`.exponent` takes a float")?;
                a.clone()
                    .extract(coerce::raw(format.exponent_bits())?, position(format.fraction_bits()))?
                    .convert(Type::I32)
            }
            (".log2", [a]) => {
                Node::apply(Op::Log2, [coerce::convert(a.clone(), Type::F64)?])?.convert(a.ty())
            }
            (".sin" | ".cos", [a]) => {
                let turns = Node::apply(
                    Op::Div,
                    [coerce::convert(a.clone(), Type::F64)?, coerce::real(TAU, Type::F64)?],
                )?;
                Node::apply(if name == ".sin" { Op::SinTurns } else { Op::CosTurns }, [turns])?
                    .convert(a.ty())
            }
            _ => Err(format!("`{name}` cannot stand here with {} children", arguments.len())),
        }
    }

    /// `parts` side by side, the first in the lowest bits.
    fn joined(&mut self, ty: Type, parts: impl Iterator<Item = Node>) -> Built {
        let (all, mut start) = (self.new_variable(Node::constant(ty, 0)), 0);
        for part in parts {
            let bits = part.ty().bits();
            self.set(all, coerce::insert(all.read()?, &position(start), part)?);
            start += bits;
        }
        all.read()
    }

    /// The sum or product of the arguments, or of the elements of one array.
    fn total(&mut self, op: Op, mut terms: Vec<Node>, declared: Option<Type>) -> Built {
        if let [array] = terms.as_slice() {
            let (element, array) = (Type::single(array.ty().element()), self.keep(array.clone())?);
            let at = |index| array.clone().extract(element, position(index * element.bits()));
            terms = (0..array.ty().count()).map(at).collect::<Result<_, _>>()?;
        }
        let terms = coerce::unify(terms, declared)?;
        terms[1..]
            .iter()
            .try_fold(terms[0].clone(), |all, term| self.keep(Node::apply(op, [all, term.clone()])?))
    }

    /// `base` to the power of `exponent`. Floats go through the logarithm, which is exact for a base of 2.
    /// Integers use repeated squaring.
    fn power(&mut self, base: Node, exponent: Node, declared: Option<Type>) -> Built {
        let pair = coerce::unify(vec![base, exponent], declared)?;
        let (base, exponent, ty) = (pair[0].clone(), pair[1].clone(), pair[0].ty());
        if ty.float().is_some() {
            let logarithm = Node::apply(Op::Log2, [base.convert(Type::F64)?])?;
            return Node::apply(
                Op::Exp2,
                [Node::apply(Op::Mul, [logarithm, exponent.convert(Type::F64)?])?],
            )?
            .convert(ty);
        }
        let (result, square, label) =
            (self.new_variable(Node::constant(ty, 1)), self.new_variable(base), self.fresh());
        let rest = self.new_variable(exponent.reinterpret(coerce::raw(ty.bits())?)?);
        let set = |variable: super::state::Variable, op, other: Node| {
            Ok::<_, String>(Statement::Set(
                Place::Local(variable.number),
                Node::apply(op, [variable.read()?, other])?,
            ))
        };
        let body = vec![
            Statement::If(coerce::truth(rest.read()?)?, Vec::new(), vec![Statement::Exit(label)]),
            Statement::If(
                rest.read()?.reinterpret(Type::BOOL)?,
                vec![set(result, Op::Mul, square.read()?)?],
                Vec::new(),
            ),
            set(square, Op::Mul, square.read()?)?,
            set(rest, Op::Shr, position(1))?,
        ];
        self.statements.push(Statement::Loop(label, body));
        result.read()
    }
}
