//! Stage 2, continued: calls of lambdas, of other instructions and of AMD's helper functions.

use super::coerce::{self, Built, position};
use super::read::{self, Term};
use super::state::{Binding, Frame, Translator};
use crate::semantics::{Node, Op, Type};

impl<'a> Translator<'a> {
    pub fn call(&mut self, term: &'a Term) -> Result<Option<Node>, String> {
        let [callee, terms @ ..] = term.children.as_slice() else {
            return Err("`.call` has no callee".to_owned());
        };
        let (name, declared) = (callee.text.as_str(), term.ty.or(callee.ty));
        if matches!(name, "CalcGlobalAddr" | "CalcScalarGlobalAddr" | "CalcDsAddr") {
            return self.address(name == "CalcDsAddr", terms).map(Some);
        }
        let arguments = self.values(terms)?;
        if let Some(Binding::Lambda(lambda)) = self.bound(name) {
            return self.lambda(lambda, arguments);
        }
        let entries = self.entries;
        match entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(name)) {
            Some(entry) => self.other_instruction(name, &entry.root, arguments, declared).map(Some),
            None => self.helper(name, arguments, declared).map(Some),
        }
    }

    fn lambda(&mut self, lambda: &'a Term, arguments: Vec<Node>) -> Result<Option<Node>, String> {
        let (body, parameters) = lambda.children.split_last().ok_or("`.lambda` has no body")?;
        let parameters = match parameters {
            [list] if list.op().is_some() => &list.children,
            _ => parameters,
        };
        if parameters.len() != arguments.len() {
            return Err(format!("the lambda takes {} arguments, not {}", parameters.len(), arguments.len()));
        }
        let mut frame = Frame { is_open: true, ..Frame::default() };
        frame.result = lambda.ty.map(|ty| self.new_variable(Node::constant(ty, 0)));
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let ty = parameter.ty.unwrap_or(argument.ty());
            frame.names.insert(
                parameter.text.clone(),
                Binding::Variable(self.new_variable(coerce::cast(argument, ty)?)),
            );
        }
        self.enter(frame, body)?.result.map(|result| result.read()).transpose()
    }

    /// Calls another instruction as a function. The arguments become its sources, and its first destination
    /// is the result. Its writes to SCC are dropped.
    fn other_instruction(
        &mut self,
        name: &str,
        body: &'a Term,
        arguments: Vec<Node>,
        declared: Option<Type>,
    ) -> Built {
        let instruction = self.isa.instruction(name);
        let type_of = |this: &Self, name: &str| this.type_of(Self::numbered(instruction?, name)?).ok();
        let result = Node::constant(type_of(self, "D0").or(declared).unwrap_or(Type::U32), 0);
        let result = self.new_variable(result);
        let scc = self.new_variable(Node::constant(Type::BOOL, 0));
        let names =
            [("D0".to_owned(), Binding::Variable(result)), ("SCC".to_owned(), Binding::Variable(scc))];
        let mut frame = Frame { names: names.into(), ..Frame::default() };
        for (number, argument) in arguments.into_iter().enumerate() {
            let source = format!("S{number}");
            let ty = type_of(self, &source).unwrap_or(argument.ty());
            frame.names.insert(source, Binding::Variable(self.new_variable(coerce::cast(argument, ty)?)));
        }
        self.enter(frame, body)?;
        result.read()
    }

    /// Computes an address as the sum of the registers and the offset, each at its real width. An LDS offset
    /// is split over two fields of one byte.
    fn address(&mut self, is_lds: bool, terms: &'a [Term]) -> Built {
        let mut sum = Node::constant(Type::U64, 0);
        for (index, term) in terms.iter().map(Term::bare).enumerate() {
            let name = Self::name_of(term).unwrap_or_default();
            let mut part = match self.place(&name, false) {
                Ok(place) => coerce::bits_of(self.copy_of(place, false).read()?)?,
                Err(_) => coerce::bits_of(self.value(term)?)?,
            };
            if let Some(signed) =
                self.field_bits(&name).filter(|_| name == "OFFSET").and_then(|bits| Type::integer(true, bits))
            {
                part = part.reinterpret(signed)?;
            }
            let shift = position(if is_lds && index == 2 { 8 } else { 0 });
            sum = Node::apply(
                Op::Add,
                [sum, Node::apply(Op::Shl, [coerce::convert(part, Type::U64)?, shift])?],
            )?;
        }
        Ok(sum)
    }

    fn helper(&mut self, name: &str, arguments: Vec<Node>, declared: Option<Type>) -> Built {
        let unknown = || format!("the function `{name}` is not known");
        let [argument] = arguments.as_slice() else {
            let op =
                Op::named(name).filter(|op| matches!(op, Op::Min | Op::Max | Op::Fma)).ok_or_else(unknown)?;
            return Node::apply(op, coerce::unify(arguments, declared)?);
        };
        let value = self.keep(argument.clone())?;
        let quiet_bit = position(value.ty().float().map_or(0, |format| format.fraction_bits() - 1));
        let (is_nan, is_quiet) = (
            || Node::apply(Op::IsNan, [value.clone()]),
            || value.clone().extract(Type::BOOL, quiet_bit.clone()),
        );
        match name {
            "isNAN" => is_nan(),
            "isQuietNAN" => Node::apply(Op::And, [is_nan()?, is_quiet()?]),
            "isSignalNAN" => Node::apply(Op::And, [is_nan()?, Node::apply(Op::Not, [is_quiet()?])?]),
            "cvtToQuietNAN" => Node::apply(Op::Insert, [value, quiet_bit, Node::constant(Type::BOOL, 1)]),
            "isEven" => {
                let half = Node::apply(Op::Ldexp, [value, Node::constant(Type::I32, u128::MAX)])?;
                Node::apply(Op::Eq, [Node::apply(Op::Trunc, [half.clone()])?, half])
            }
            _ => {
                let (from, to) = name.split_once("_to_").ok_or_else(unknown)?;
                let value = coerce::cast(value, read::spelled(from, self.small).ok_or_else(unknown)?)?;
                match to {
                    "snorm" | "unorm" => normalized(value, to == "snorm"),
                    _ => saturated(value, read::spelled(to, self.small).ok_or_else(unknown)?),
                }
            }
        }
    }
}

/// Converts an integer to the nearest value of the integer type `ty`. Any other conversion is the tree's
/// ordinary one.
fn saturated(value: Node, ty: Type) -> Built {
    let Some(wide) = Type::integer(true, 128)
        .filter(|_| value.ty().is_integer() && ty.is_integer() && ty.bits() < value.ty().bits())
    else {
        return value.convert(ty);
    };
    let highest = ty.mask() >> u32::from(ty.is_signed());
    let above = Node::apply(
        Op::Max,
        [value.convert(wide)?, Node::constant(wide, if ty.is_signed() { !highest } else { 0 })],
    )?;
    Node::apply(Op::Min, [above, Node::constant(wide, highest)])?.convert(ty)
}

/// Converts a float to a normalized 16-bit integer, in which 1.0 is the highest value.
fn normalized(value: Node, is_signed: bool) -> Built {
    let ty = Type::integer(is_signed, 16).unwrap_or(Type::U32);
    let highest = ty.mask() >> u32::from(is_signed);
    let scaled = Node::apply(Op::Mul, [value.convert(Type::F64)?, coerce::real(highest as f64, Type::F64)?])?;
    let lowest = Node::constant(ty, if is_signed { highest.wrapping_neg() } else { 0 });
    Node::apply(Op::Max, [Node::apply(Op::RoundEven, [scaled])?.convert(ty)?, lowest])
}
