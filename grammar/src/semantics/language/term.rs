//! Stage 4, continued: expressions.

use super::Span;
use super::lower::{Lowered, Lowerer};
use super::syntax::{Form, Function, Term, Word};
use super::value::{Value, apply};
use crate::semantics::{Node, Op, Place, Type, View};

const OPERANDS: [&str; 7] = ["vdst", "sdst", "src0", "src1", "src2", "simm16", "literal"];
/// The functions that the compiler works out itself.
const BUILT_IN: [&str; 7] = ["sum", "type_of", "unsigned", "width", "fraction_bits", "lowest", "highest"];

/// The operand or register called `name`.
pub(super) fn place(name: &str) -> Option<Place> {
    Place::state(name)
        .or_else(|| OPERANDS.contains(&name).then(|| Place::Operand(name.to_owned(), View::Plain)))
}

fn number<'a>(text: &str) -> Option<Value<'a>> {
    let digits = text.replace('_', "");
    match digits.split_at_checked(2) {
        Some(("0x", hex)) => i128::from_str_radix(hex, 16).ok().map(Value::Integer),
        Some(("0b", binary)) => i128::from_str_radix(binary, 2).ok().map(Value::Integer),
        _ if digits.contains('.') => digits.parse().ok().map(Value::Real),
        _ => digits.parse().ok().map(Value::Integer),
    }
}

impl<'i, 'a> Lowerer<'i, 'a> {
    /// `term` as a node. A number takes the type `wanted`.
    pub fn node(&mut self, term: &'i Term<'a>, wanted: Option<Type>) -> Lowered<Node> {
        term.span.locate(self.value(term)?.node(wanted))
    }

    pub fn exactly(&mut self, term: &'i Term<'a>, ty: Type) -> Lowered<Node> {
        let node = self.node(term, Some(ty))?;
        if node.ty() != ty {
            return Err(term.span.fault(format!("expected {ty}, found {}", node.ty())));
        }
        Ok(node)
    }

    /// Whether the architecture has the features that `term` asks for.
    pub fn has(&self, term: &Term<'a>) -> Lowered<bool> {
        match &term.form {
            Form::Word(feature) => {
                let unknown = || feature.span.unknown("feature", feature.text, self.features.keys().copied());
                self.features.get(feature.text).copied().ok_or_else(unknown)
            }
            Form::Prefix("!", inner) => Ok(!self.has(inner)?),
            Form::Infix("&&", terms) => Ok(self.has(&terms[0])? & self.has(&terms[1])?),
            Form::Infix("||", terms) => Ok(self.has(&terms[0])? | self.has(&terms[1])?),
            _ => Err(term.span.fault("expected features, joined by `!`, `&&` and `||`")),
        }
    }

    pub fn value(&mut self, term: &'i Term<'a>) -> Lowered<Value<'a>> {
        let span = term.span;
        self.nested(span, |this| match &term.form {
            Form::Word(word) => this.look_up(*word),
            Form::Prefix(symbol, inner) => {
                let op = if *symbol == "-" { Op::Neg } else { Op::Not };
                span.locate(apply(op, None, vec![this.value(inner)?]))
            }
            Form::Infix(symbol, terms) => this.infix(symbol, terms, span),
            Form::Choose(terms) => this.choose(terms, span),
            Form::Call(name, arguments) => this.call(*name, arguments, span),
            Form::Each(..) => Err(span.fault("`for` can only stand for the arguments of a function")),
            Form::Dot(base, suffix) => this.dot(base, *suffix, span),
            Form::Index(terms) => {
                let base = this.node(&terms[0], None)?;
                let (ty, position) = this.element(base.ty(), &terms[1])?;
                span.locate(position.node(Some(Type::U32)).and_then(|at| base.extract(ty, at)))
                    .map(Value::Node)
            }
            Form::Slice(terms) => this.slice(terms, span),
        })
    }

    fn look_up(&mut self, word: Word<'a>) -> Lowered<Value<'a>> {
        match self.bound(word.text) {
            Some(&Value::Word(chosen)) => self.global(chosen),
            Some(value) => Ok(value.clone()),
            None => self.global(word),
        }
    }

    fn function(&self, name: &str) -> Option<&'i Function<'a>> {
        self.items.functions.iter().find(|function| function.name.text == name)
    }

    fn global(&mut self, word: Word<'a>) -> Lowered<Value<'a>> {
        let Word { text, span, .. } = word;
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            return number(text).ok_or_else(|| span.fault(format!("`{text}` is not a number")));
        }
        if let Some(place) = place(text) {
            return match place.fixed_type() {
                Some(ty) => span.locate(Node::read(place, ty)).map(Value::Node),
                None => Ok(Value::Place(place)),
            };
        }
        match (text, self.function(text)) {
            ("true" | "false", _) => Ok(Value::truth(text == "true")),
            ("infinity", _) => Ok(Value::Real(f64::INFINITY)),
            (_, Some(constant @ Function { parameters: None, .. })) => self.expand(constant, Vec::new()),
            (_, Some(_)) => Ok(Value::Function(word)),
            _ if Op::named(text).is_some() || BUILT_IN.contains(&text) => Ok(Value::Function(word)),
            _ => text.parse().map(Value::Type).or_else(|_| self.vector_type(word)),
        }
    }

    /// Parses a vector type such as `Tx2`, whose element type is a name in scope.
    fn vector_type(&mut self, word: Word<'a>) -> Lowered<Value<'a>> {
        if let Some((element, count)) = word.text.rsplit_once('x')
            && let Ok(count) = count.parse()
            && let Ok(Value::Type(element)) =
                self.nested(word.span, |this| this.look_up(Word { text: element, ..word }))
        {
            let ty = element.times(count).map(Value::Type);
            return ty.ok_or_else(|| word.span.fault(format!("there is no vector of {count} {element}")));
        }
        let functions = self.items.functions.iter().map(|function| function.name.text);
        let known = self.names.iter().map(|(name, _)| *name).chain(functions).chain(OPERANDS).chain(BUILT_IN);
        Err(word.span.unknown("name", word.text, known.chain(Op::ALL.iter().map(|op| op.name()))))
    }

    fn infix(&mut self, symbol: &str, [left, right]: &'i [Term<'a>; 2], span: Span) -> Lowered<Value<'a>> {
        let left = self.value(left)?;
        match (symbol, left.as_truth()) {
            ("&&", Some(false)) | ("||", Some(true)) => return Ok(left),
            ("&&" | "||", Some(_)) => return self.exactly(right, Type::BOOL).map(Value::Node),
            _ => {}
        }
        let right = match symbol {
            "&&" | "||" => Value::Node(self.exactly(right, Type::BOOL)?),
            _ => self.value(right)?,
        };
        let op = match symbol {
            "+" => Op::Add,
            "-" => Op::Sub,
            "*" => Op::Mul,
            "/" => Op::Div,
            "%" => Op::Rem,
            "&" | "&&" => Op::And,
            "|" | "||" => Op::Or,
            "^" => Op::Xor,
            "<<" => Op::Shl,
            ">>" => Op::Shr,
            "==" | "!=" => Op::Eq,
            "<" | ">" => Op::Lt,
            _ => Op::Le,
        };
        let arguments = if matches!(symbol, ">" | ">=") { vec![right, left] } else { vec![left, right] };
        let value = span.locate(apply(op, None, arguments))?;
        if symbol == "!=" { span.locate(apply(Op::Not, None, vec![value])) } else { Ok(value) }
    }

    fn choose(&mut self, [condition, then, otherwise]: &'i [Term<'a>; 3], span: Span) -> Lowered<Value<'a>> {
        let condition = self.exactly(condition, Type::BOOL)?;
        if let Some(holds) = condition.as_constant() {
            return self.value(if holds != 0 { then } else { otherwise });
        }
        let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
        if then.ty().or(otherwise.ty()).is_none() {
            return Ok(Value::Choice(Box::new((condition, then, otherwise))));
        }
        span.locate(apply(Op::Select, None, vec![Value::Node(condition), then, otherwise]))
    }

    /// The element type of `ty` (a bit, if it is not a vector), and the bit position of the element at
    /// `index`.
    pub fn element(&mut self, ty: Type, index: &'i Term<'a>) -> Lowered<(Type, Value<'a>)> {
        let element = if ty.count() == 1 { Type::BOOL } else { Type::single(ty.element()) };
        let position = match self.value(index)? {
            Value::Integer(number) if !(0..i128::from(ty.bits() / element.bits())).contains(&number) => {
                return Err(index.span.fault(format!("{ty} has no element {number}")));
            }
            value if element.bits() == 1 => Ok(value),
            value @ Value::Integer(_) => {
                apply(Op::Mul, None, vec![value, Value::Integer(element.bits().into())])
            }
            value => value.node(Some(Type::U32)).and_then(|node| node.convert(Type::U32)).and_then(|node| {
                apply(Op::Mul, None, vec![Value::Node(node), Value::Integer(element.bits().into())])
            }),
        };
        Ok((element, index.span.locate(position)?))
    }

    fn slice(&mut self, [base, high, low]: &'i [Term<'a>; 3], span: Span) -> Lowered<Value<'a>> {
        let base = self.node(base, None)?;
        let bits = i128::from(base.ty().bits());
        if let (Value::Integer(high), Value::Integer(low)) = (self.value(high)?, self.value(low)?)
            && (0 <= low && low <= high && high < bits)
            && let Some(ty) = Type::integer(false, (high - low + 1) as u32)
        {
            return span.locate(base.extract(ty, Node::constant(Type::U32, low as u128))).map(Value::Node);
        }
        Err(span.fault(format!("a slice of {} needs two numbers below {bits}, the higher first", base.ty())))
    }

    pub fn type_named(&mut self, word: Word<'a>) -> Lowered<Type> {
        match self.look_up(word)? {
            Value::Type(ty) => Ok(ty),
            _ => Err(word.span.fault(format!("`{}` is not a type", word.text))),
        }
    }

    /// What `place.suffix` names, and its type.
    pub fn qualify(&mut self, place: Place, suffix: Word<'a>) -> Lowered<(Place, Option<Type>)> {
        Ok(match (place, View::named(suffix.text)) {
            (Place::Operand(name, _), Some(view)) => (Place::Operand(name, view), None),
            (place, _) if suffix.text == "lane" => (place, Some(Type::BOOL)),
            (place, _) => (place, Some(self.type_named(suffix)?)),
        })
    }

    fn dot(&mut self, base: &'i Term<'a>, suffix: Word<'a>, span: Span) -> Lowered<Value<'a>> {
        let node = match self.value(base)? {
            Value::Place(place) => {
                let (place, ty) = self.qualify(place, suffix)?;
                let ty = ty.or(place.fixed_type()).unwrap_or(Type::F16);
                match self.half.zip(ty.times(2)) {
                    Some((half, pair)) => Node::read(place, pair).and_then(|pair| {
                        pair.extract(ty, Node::constant(Type::U32, (half * ty.bits()).into()))
                    }),
                    None => Node::read(place, ty),
                }
            }
            value => {
                let ty = match (suffix.text, value.ty()) {
                    ("bits" | "signed", Some(ty)) => {
                        Type::integer(suffix.text == "signed", ty.bits()).unwrap_or(ty)
                    }
                    _ => self.type_named(suffix)?,
                };
                value.node(Type::integer(false, ty.bits())).and_then(|node| node.reinterpret(ty))
            }
        };
        span.locate(node).map(Value::Node)
    }

    fn arguments(&mut self, terms: &'i [Term<'a>]) -> Lowered<Vec<Value<'a>>> {
        let mut values = Vec::new();
        for term in terms {
            let Form::Each(range, term) = &term.form else {
                values.push(self.value(term)?);
                continue;
            };
            for number in self.bounds(range)? {
                self.names.push((range.variable.text, Value::Integer(number.into())));
                values.push(self.value(term)?);
                self.names.pop();
            }
        }
        Ok(values)
    }

    fn call(&mut self, name: Word<'a>, terms: &'i [Term<'a>], span: Span) -> Lowered<Value<'a>> {
        match (name.text, terms) {
            ("has", [features]) => return self.has(features).map(Value::truth),
            ("field", [Term { form: Form::Word(field), .. }]) => {
                let place = span.locate(format!("field({})", field.text).parse())?;
                return span.locate(Node::read(place, Type::U32)).map(Value::Node);
            }
            _ => {}
        }
        let (callee, mut values) = (self.look_up(name)?, self.arguments(terms)?);
        let callee = match callee {
            Value::Function(word) => word.text,
            Value::Type(ty) => {
                name.check_count(1, values.len())?;
                return span
                    .locate(values.remove(0).node(Some(ty)).and_then(|node| node.convert(ty)))
                    .map(Value::Node);
            }
            _ => return Err(name.span.fault(format!("`{}` is not a function", name.text))),
        };
        if let Some(function @ Function { parameters: Some(parameters), .. }) = self.function(callee) {
            name.check_count(parameters.len(), values.len())?;
            let names =
                parameters.iter().zip(values).map(|(name, value)| Ok((name.text, self.settle(value, span)?)));
            let names = names.collect::<Lowered<_>>()?;
            return self.expand(function, names);
        }
        span.locate(match (Op::named(callee), values.first()) {
            (Some(op), Some(&Value::Type(ty))) => apply(op, Some(ty), values.split_off(1)),
            (Some(op), _) => apply(op, None, values),
            (None, _) => built_in(callee, values),
        })
    }

    fn expand(&mut self, function: &'i Function<'a>, names: Vec<(&'a str, Value<'a>)>) -> Lowered<Value<'a>> {
        let outer = std::mem::replace(&mut self.names, names);
        let result = self.open_steps(&function.steps).and_then(|()| self.value(&function.result));
        self.names = outer;
        result
    }
}

fn built_in<'a>(name: &str, mut values: Vec<Value<'a>>) -> Result<Value<'a>, String> {
    if name == "sum" && !values.is_empty() {
        let first = values.remove(0);
        return values.into_iter().try_fold(first, |sum, value| apply(Op::Add, None, vec![sum, value]));
    }
    let ty = match values.as_slice() {
        [Value::Type(ty)] => Some(*ty),
        [value] => value.ty(),
        _ => None,
    };
    let value = ty.and_then(|ty| {
        let highest = i128::try_from(ty.mask() >> u32::from(ty.is_signed())).ok().filter(|_| ty.is_integer());
        match name {
            "type_of" => Some(Value::Type(ty)),
            "unsigned" => Type::integer(false, ty.bits()).map(Value::Type),
            "width" => Some(Value::Integer(ty.bits().into())),
            "fraction_bits" => ty.float().map(|format| Value::Integer(format.fraction_bits().into())),
            "lowest" => highest.map(|highest| Value::Integer(if ty.is_signed() { !highest } else { 0 })),
            "highest" => highest.map(Value::Integer),
            _ => None,
        }
    });
    value.ok_or_else(|| format!("`{name}` takes one value or type, of a sort that has one"))
}
