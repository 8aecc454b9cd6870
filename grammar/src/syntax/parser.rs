//! From the tokens of a format to its tree.

use super::MAX_DEPTH;
use super::lexer::{Kind, Span, Token};
use crate::Error;

/// Elements that follow one another.
pub(super) type Sequence<'a> = Vec<Element<'a>>;
/// Sequences with `|` between them.
pub(super) type Alternatives<'a> = Vec<Sequence<'a>>;

#[derive(Debug)]
pub(super) struct Element<'a> {
    pub what: What<'a>,
    pub span: Span<'a>,
}

#[derive(Debug)]
pub(super) enum What<'a> {
    Literal(&'a str),
    Number(u64),
    Variable(Variable<'a>),
    /// `$X=1` or `$X!=1`.
    Test {
        variable: Variable<'a>,
        value: u64,
        equal: bool,
    },
    /// `(a | b)`.
    Choice(Alternatives<'a>),
    /// `(a)?` or `(a):(b)?`.
    Optional(Alternatives<'a>, Alternatives<'a>),
    Directive(Directive<'a>),
}

/// `$NAME[bits]<attributes>^`
#[derive(Debug)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub span: Span<'a>,
    /// The lowest bit and the count of each run, low bits of the value first. Empty for all of them.
    pub runs: Vec<(u64, u64)>,
    pub attributes: Vec<Token<'a>>,
    pub is_anchor: bool,
}

/// `name<parameter>+(arguments)`
#[derive(Debug)]
pub(super) struct Directive<'a> {
    pub name: &'a str,
    pub span: Span<'a>,
    pub parameter: Option<Token<'a>>,
    pub has_plus: bool,
    pub arguments: Vec<Alternatives<'a>>,
}

/// Parses a whole format. `whole` is where to point when it ends too soon.
pub(super) fn parse<'a>(tokens: &[Token<'a>], whole: Span<'a>) -> Result<Sequence<'a>, Error> {
    let end = Token { kind: Kind::End, text: "", span: tokens.last().map_or(whole, |last| last.span) };
    let mut parser = Parser { rest: tokens, end };
    let sequence = parser.sequence(0)?;
    match parser.rest.first() {
        None => Ok(sequence),
        Some(token) => Err(token.span.malformed(format!("`{}` is outside any group", token.text))),
    }
}

struct Parser<'t, 'a> {
    rest: &'t [Token<'a>],
    end: Token<'a>,
}

impl<'a> Parser<'_, 'a> {
    fn peek(&self) -> Token<'a> {
        self.rest.first().copied().unwrap_or(self.end)
    }

    fn next(&mut self) -> Token<'a> {
        self.rest.split_off_first().copied().unwrap_or(self.end)
    }

    fn eat(&mut self, punctuation: &str) -> bool {
        self.peek().is(punctuation) && self.next().is(punctuation)
    }

    fn expect(&mut self, punctuation: &str) -> Result<(), Error> {
        let span = self.peek().span;
        if self.eat(punctuation) { Ok(()) } else { Err(span.malformed(format!("expected `{punctuation}`"))) }
    }

    fn number(&mut self) -> Result<u64, Error> {
        match self.next() {
            Token { kind: Kind::Number(number), .. } => Ok(number),
            other => Err(other.span.malformed("expected a number")),
        }
    }

    fn alternatives(&mut self, depth: usize) -> Result<Alternatives<'a>, Error> {
        if depth > MAX_DEPTH {
            return Err(self.peek().span.malformed(format!("groups nest more than {MAX_DEPTH} deep")));
        }
        let mut alternatives = vec![self.sequence(depth)?];
        while self.eat("|") {
            alternatives.push(self.sequence(depth)?);
        }
        Ok(alternatives)
    }

    fn sequence(&mut self, depth: usize) -> Result<Sequence<'a>, Error> {
        let mut sequence = Vec::new();
        while self.peek().kind != Kind::End && !["|", ",", ")"].iter().any(|end| self.peek().is(end)) {
            let token = self.next();
            let what = match token.kind {
                Kind::Literal => What::Literal(token.text),
                Kind::Number(number) => What::Number(number),
                Kind::Variable => self.variable(token)?,
                Kind::Word => What::Directive(self.directive(token, depth)?),
                _ if token.is("(") => self.group(depth)?,
                _ => return Err(token.span.malformed(format!("unexpected `{}`", token.text))),
            };
            sequence.push(Element { what, span: token.span });
        }
        Ok(sequence)
    }

    fn group(&mut self, depth: usize) -> Result<What<'a>, Error> {
        let first = self.alternatives(depth + 1)?;
        self.expect(")")?;
        if self.eat(":") {
            self.expect("(")?;
            let otherwise = self.alternatives(depth + 1)?;
            self.expect(")")?;
            self.expect("?")?;
            return Ok(What::Optional(first, otherwise));
        }
        Ok(if self.eat("?") { What::Optional(first, vec![Vec::new()]) } else { What::Choice(first) })
    }

    fn variable(&mut self, name: Token<'a>) -> Result<What<'a>, Error> {
        let (mut runs, mut attributes) = (Vec::new(), Vec::new());
        if self.eat("[") {
            while runs.is_empty() || self.eat(",") {
                let (span, high) = (self.peek().span, self.number()?);
                let low = if self.eat(":") { self.number()? } else { high };
                let count =
                    high.checked_sub(low).ok_or_else(|| span.malformed("the high bit comes first"))?;
                runs.push((low, count.saturating_add(1)));
            }
            self.expect("]")?;
        }
        while self.eat("<") {
            while matches!(self.peek().kind, Kind::Word | Kind::Number(_)) {
                attributes.push(self.next());
            }
            self.expect(">")?;
        }
        let variable =
            Variable { name: name.text, span: name.span, runs, attributes, is_anchor: self.eat("^") };
        let equal = self.eat("=");
        Ok(if equal || self.eat("!=") {
            What::Test { variable, value: self.number()?, equal }
        } else {
            What::Variable(variable)
        })
    }

    fn directive(&mut self, name: Token<'a>, depth: usize) -> Result<Directive<'a>, Error> {
        let parameter = self.eat("<").then(|| self.next());
        if parameter.is_some() {
            self.expect(">")?;
        }
        let (has_plus, mut arguments) = (self.eat("+"), Vec::new());
        self.expect("(")?;
        while !self.peek().is(")") && (arguments.is_empty() || self.eat(",")) {
            arguments.push(self.alternatives(depth + 1)?);
        }
        self.expect(")")?;
        Ok(Directive { name: name.text, span: name.span, parameter, has_plus, arguments })
    }
}

impl<'a> Directive<'a> {
    /// Fails unless it has from `least` to `most` arguments. `usage` shows them.
    pub fn takes(&self, least: usize, most: usize, usage: &str) -> Result<(), Error> {
        let fits = (least..=most).contains(&self.arguments.len());
        if fits { Ok(()) } else { Err(self.span.fault(format!("expected `{}{usage}`", self.name))) }
    }

    /// The argument at `position`, if it is one element.
    pub fn single(&self, position: usize) -> Option<&What<'a>> {
        match self.arguments.get(position)?.as_slice() {
            [sequence] if sequence.len() == 1 => Some(&sequence[0].what),
            _ => None,
        }
    }

    fn wrong(&self, position: usize, wanted: &str) -> Error {
        self.span.fault(format!("argument {} of `{}` must be {wanted}", position + 1, self.name))
    }

    pub fn variable(&self, position: usize) -> Result<&Variable<'a>, Error> {
        match self.single(position) {
            Some(What::Variable(variable)) => Ok(variable),
            _ => Err(self.wrong(position, "a variable")),
        }
    }

    pub fn literal(&self, position: usize) -> Result<&'a str, Error> {
        match self.single(position) {
            Some(What::Literal(text)) => Ok(text),
            _ => Err(self.wrong(position, "a literal")),
        }
    }

    pub fn number<T: TryFrom<u64>>(&self, position: usize) -> Result<T, Error> {
        match self.single(position) {
            Some(&What::Number(number)) => T::try_from(number).map_err(|_| self.wrong(position, "smaller")),
            _ => Err(self.wrong(position, "a number")),
        }
    }
}
