//! Stage 2: tokens to items.

use super::lexer::{Kind, Token};
use super::syntax::{
    Alternative, Declaration, Family, Form, Function, Items, Pattern, Piece, Range, Rule, Section, Step,
    Term, Word,
};
use super::{Fault, Span};

/// Infix operators as in Rust, the loosest first.
const PRECEDENCE: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const MAX_DEPTH: usize = 64;

type Parsed<T> = Result<T, Fault>;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
}

/// Adds the items of one file.
pub(super) fn parse<'a>(tokens: Vec<Token<'a>>, items: &mut Items<'a>) -> Parsed<()> {
    let mut parser = Parser { tokens, next: 0, depth: 0 };
    let mut section = Section::Scalar;
    while parser.peek().kind != Kind::FileEnd {
        parser.item(&mut section, items)?;
        if parser.peek().kind != Kind::FileEnd {
            parser.take(Kind::LineEnd, "the end of the line")?;
        }
    }
    Ok(())
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn unexpected(&self, expected: &str) -> Fault {
        let token = self.peek();
        let found = match token.kind {
            Kind::LineEnd => "the end of the line".to_owned(),
            Kind::FileEnd => "the end of the file".to_owned(),
            _ => format!("`{}`", token.text),
        };
        token.span.fault(format!("expected {expected}, found {found}"))
    }

    fn take(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        let token = self.peek();
        if token.kind != kind {
            return Err(self.unexpected(what));
        }
        self.next += 1;
        Ok(token)
    }

    fn word(&mut self) -> Parsed<Word<'a>> {
        self.take(Kind::Word, "a name")
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        Span { end: self.tokens[self.next - 1].span.end, ..start }
    }

    fn deeper(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.peek().span.fault(format!("this is nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    fn separated<T>(&mut self, separator: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items between commas, after an opening bracket and up to `close`.
    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat("\n");
            if !self.eat(",") && self.peek().text != close {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn item(&mut self, section: &mut Section, items: &mut Items<'a>) -> Parsed<()> {
        if self.eat("[") {
            let sections =
                [("scalar", Section::Scalar), ("vector", Section::Vector), ("packed", Section::Packed)];
            let chosen = sections.into_iter().find(|(name, _)| self.eat(name));
            *section = chosen.ok_or_else(|| self.unexpected("`scalar`, `vector` or `packed`"))?.1;
            self.expect("]")?;
        } else if self.eat("fn") {
            items.functions.push(self.function()?);
        } else if self.eat("const") {
            let name = self.word()?;
            self.expect("=")?;
            items.functions.push(Function {
                name,
                parameters: None,
                steps: Vec::new(),
                result: self.term()?,
            });
        } else if self.eat("set") {
            let name = self.word()?;
            self.expect("=")?;
            items.sets.push((name, self.separated("|", Self::alternative)?));
        } else if self.eat("enum") {
            let name = self.word()?;
            self.expect("{")?;
            let member = |parser: &mut Self| {
                let name = parser.word()?;
                Ok((name, parser.take(Kind::Quoted, "").ok().map(|words| words.text.trim_matches('"'))))
            };
            items.enums.push((name, self.list("}", member)?));
        } else if self.eat("intrinsic") {
            let name = self.word()?;
            self.expect("(")?;
            items.intrinsics.push(Declaration { name, parameters: self.list(")", Self::parameter)? });
        } else if self.eat("rule") {
            let patterns = self.separated(",", Self::pattern)?;
            self.expect("(")?;
            let parameters = self.list(")", Self::parameter)?;
            ["-", ">", "("].into_iter().try_for_each(|symbol| self.expect(symbol))?;
            let results = self.list(")", Self::word)?;
            let condition = self.condition()?;
            items.rules.push(Rule { patterns, parameters, results, condition, steps: self.body()? });
        } else if self.eat("unsupported") {
            let part = self.take(Kind::Quoted, "the name of a part of the hardware, in quotes")?;
            self.expect(":")?;
            items.out_of_scope.push((part.text.trim_matches('"'), self.separated(",", Self::pattern)?));
        } else {
            let patterns = self.separated(",", Self::pattern)?;
            let condition = self.condition()?;
            items.families.push(Family { section: *section, patterns, condition, steps: self.body()? });
        }
        Ok(())
    }

    /// The `if` that limits a family or a rule to some architectures.
    fn condition(&mut self) -> Parsed<Option<Term<'a>>> {
        self.eat("if").then(|| self.infix(0)).transpose()
    }

    fn parameter(&mut self) -> Parsed<(Word<'a>, Word<'a>)> {
        Ok((self.word()?, self.expect(":").and_then(|()| self.word())?))
    }

    /// One statement after a colon, or several in braces.
    fn body(&mut self) -> Parsed<Vec<Step<'a>>> {
        match self.peek().text {
            "{" => self.block(),
            _ if self.eat(":") => Ok(vec![self.step()?]),
            _ => Err(self.unexpected("`:` or `{` after the names")),
        }
    }

    fn function(&mut self) -> Parsed<Function<'a>> {
        let name = self.word()?;
        self.expect("(")?;
        let parameters = Some(self.list(")", Self::word)?);
        let mut steps = if self.eat("=") { vec![Step::Value(self.term()?)] } else { self.block()? };
        match steps.pop() {
            Some(Step::Value(result)) => Ok(Function { name, parameters, steps, result }),
            _ => Err(name.span.fault("a function must end in its value")),
        }
    }

    /// The pieces of a name have no space between them. That is how `{` as a choice is told from `{` as a
    /// block.
    fn pattern(&mut self) -> Parsed<Pattern<'a>> {
        let start = self.peek().span;
        let mut pieces = Vec::new();
        while pieces.is_empty() || self.since(start).end == self.peek().span.start {
            let token = self.peek();
            if token.kind == Kind::Word || token.text == "*" {
                self.next += 1;
                pieces.push(Piece::Text(token.text));
            } else if self.eat("{") {
                pieces.push(self.choice()?);
            } else if pieces.is_empty() {
                return Err(self.unexpected("the name of an instruction"));
            } else {
                break;
            }
        }
        let span = self.since(start);
        let binding =
            |parser: &mut Self| Ok((parser.word()?, parser.expect("=").and_then(|()| parser.word())?));
        let bindings = if self.eat("<") { self.list(">", binding)? } else { Vec::new() };
        Ok(Pattern { span, pieces, bindings })
    }

    fn choice(&mut self) -> Parsed<Piece<'a>> {
        let mut ahead = self.tokens[self.next..].iter();
        let binds = ahead
            .find(|token| token.kind != Kind::Word && token.text != ",")
            .is_some_and(|token| token.text == ":");
        let variables = if binds { self.list(":", Self::word)? } else { Vec::new() };
        let alternatives = self.separated("|", Self::alternative)?;
        self.eat("\n");
        self.expect("}")?;
        Ok(Piece::Choice { variables, alternatives })
    }

    fn alternative(&mut self) -> Parsed<Alternative<'a>> {
        let spelling = self.word().unwrap_or(Token { text: "", ..self.peek() });
        let values = if self.eat("=") { self.separated(",", Self::word)? } else { Vec::new() };
        Ok(Alternative { spelling, values })
    }

    fn block(&mut self) -> Parsed<Vec<Step<'a>>> {
        self.expect("{")?;
        let mut steps = Vec::new();
        while !self.eat("}") {
            steps.push(self.step()?);
            if !self.eat(";") && !self.eat("\n") && self.peek().text != "}" {
                return Err(self.unexpected("the end of the statement"));
            }
        }
        Ok(steps)
    }

    fn step(&mut self) -> Parsed<Step<'a>> {
        self.deeper()?;
        let keyword = self.peek().text;
        let step = if self.eat("let") || self.eat("var") {
            let name = self.word()?;
            self.expect("=")?;
            (if keyword == "let" { Step::Let } else { Step::Var })(name, self.term()?)
        } else if self.eat("if") {
            let (condition, then) = (self.term()?, self.block()?);
            let otherwise = match (self.eat("else"), self.peek().text) {
                (true, "if") => vec![self.step()?],
                (true, _) => self.block()?,
                (false, _) => Vec::new(),
            };
            Step::If(condition, then, otherwise)
        } else if self.eat("for") {
            Step::For(self.range()?, self.block()?)
        } else {
            let term = self.term()?;
            if self.eat("=") { Step::Assign(term, self.term()?) } else { Step::Value(term) }
        };
        self.depth -= 1;
        Ok(step)
    }

    fn range(&mut self) -> Parsed<Box<Range<'a>>> {
        let variable = self.word()?;
        self.expect("in")?;
        let start = self.infix(0)?;
        self.expect("..")?;
        Ok(Box::new(Range { variable, start, end: self.infix(0)? }))
    }

    fn term(&mut self) -> Parsed<Term<'a>> {
        let condition = self.infix(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.deeper()?;
        let then = self.term()?;
        self.expect(":")?;
        let otherwise = self.term()?;
        self.depth -= 1;
        Ok(Term {
            span: self.since(condition.span),
            form: Form::Choose(Box::new([condition, then, otherwise])),
        })
    }

    /// An expression whose operators are at `loosest` or later in [`PRECEDENCE`].
    fn infix(&mut self, loosest: usize) -> Parsed<Term<'a>> {
        let depth = self.depth;
        let mut left = self.prefix()?;
        loop {
            let operator = self.peek().text;
            let level = PRECEDENCE.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { break };
            self.next += 1;
            self.deeper()?;
            let right = self.infix(level + 1)?;
            left = Term { span: self.since(left.span), form: Form::Infix(operator, Box::new([left, right])) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn prefix(&mut self) -> Parsed<Term<'a>> {
        let (Token { text, span: start, .. }, depth) = (self.peek(), self.depth);
        self.deeper()?;
        let mut form = if self.eat("-") || self.eat("!") || self.eat("~") {
            Form::Prefix(text, Box::new(self.prefix()?))
        } else if self.eat("(") {
            let inner = self.term()?;
            self.expect(")")?;
            inner.form
        } else {
            let word = self.take(Kind::Word, "a value")?;
            if self.eat("(") { Form::Call(word, self.list(")", Self::argument)?) } else { Form::Word(word) }
        };
        loop {
            let term = Term { span: self.since(start), form };
            form = if self.eat(".") {
                Form::Dot(Box::new(term), self.word()?)
            } else if self.eat("[") {
                let index = self.term()?;
                let low = self.eat(":").then(|| self.term()).transpose()?;
                self.expect("]")?;
                match low {
                    Some(low) => Form::Slice(Box::new([term, index, low])),
                    None => Form::Index(Box::new([term, index])),
                }
            } else {
                self.depth = depth;
                return Ok(term);
            };
            self.deeper()?;
        }
    }

    fn argument(&mut self) -> Parsed<Term<'a>> {
        let start = self.peek().span;
        if !self.eat("for") {
            return self.term();
        }
        let range = self.range()?;
        self.expect(":")?;
        let form = Form::Each(range, Box::new(self.term()?));
        Ok(Term { span: self.since(start), form })
    }
}
