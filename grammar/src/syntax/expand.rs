//! Replaces `@references` with their definitions, and pools the long ones for the canonical JSON.

use indexmap::IndexMap;

use super::MAX_DEPTH;
use super::lexer::{Kind, Spelled, Token};
use super::rules::Scope;
use crate::Error;
use crate::amd::Operand;

const MAX_TOKENS: usize = 20_000;
/// An expansion with more characters than this is kept once, under a name.
const LONGEST_INLINE: usize = 28;

/// Expansions by their text, each with its name.
#[derive(Debug, Default)]
pub(super) struct Pool(IndexMap<String, String>);

impl Pool {
    fn reference(&mut self, name: &str, text: String) -> String {
        if text.len() <= LONGEST_INLINE {
            return text;
        }
        let number = self.0.len();
        format!("@{}", self.0.entry(text).or_insert_with(|| format!("{name}_{number}")))
    }

    pub fn into_definitions(self) -> IndexMap<String, String> {
        self.0.into_iter().map(|(text, name)| (name, text)).collect()
    }
}

/// A format without references, and the same as text that refers to the pool.
#[derive(Debug, Default)]
pub(super) struct Expansion<'a> {
    pub tokens: Vec<Token<'a>>,
    pub text: String,
}

impl<'a> Expansion<'a> {
    fn push(&mut self, tokens: &[Token<'a>], text: &str) {
        let joins =
            self.text.is_empty() || self.text.ends_with(['(', '[', '<']) || text.starts_with([')', ']', ',']);
        if !joins && !text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(text);
        self.tokens.extend(tokens);
    }

    fn push_plain(&mut self, tokens: &[Token<'a>]) {
        self.push(tokens, &Spelled(tokens).to_string());
    }
}

pub(super) struct Expander<'e, 'a> {
    pub scope: &'e Scope<'e, 'a>,
    pub operands: &'a [Operand],
    pub pool: &'e mut Pool,
}

impl<'a> Expander<'_, 'a> {
    pub fn expand(&mut self, tokens: &[Token<'a>]) -> Result<Expansion<'a>, Error> {
        self.expand_at(tokens, 0, &mut 0)
    }

    fn expand_at(
        &mut self,
        mut rest: &[Token<'a>],
        depth: usize,
        spent: &mut usize,
    ) -> Result<Expansion<'a>, Error> {
        let mut all = Expansion::default();
        let is_special = |token: &Token<'_>| match token.kind {
            Kind::Variable => self.scope.attributes.contains_key(token.text),
            kind => kind == Kind::Reference,
        };
        while let Some(position) = rest.iter().position(is_special) {
            let token = rest[position];
            all.push_plain(&rest[..position]);
            rest = &rest[position + 1..];
            *spent += position + 1;
            if depth > MAX_DEPTH || *spent > MAX_TOKENS {
                return Err(token.span.fault("this expands without end, or to more than 20,000 tokens"));
            }
            if token.kind == Kind::Variable {
                let mark = |text| Token { kind: Kind::Punctuation, text, ..token };
                all.push_plain(
                    &[&[token, mark("<")], &self.scope.attributes[token.text][..], &[mark(">")]].concat(),
                );
                continue;
            }
            let body = self.body(token, &mut rest)?;
            let Expansion { tokens, text } = self.expand_at(&body, depth + 1, spent)?;
            all.push(
                &tokens,
                &if depth == 0 && rest.is_empty() { text } else { self.pool.reference(token.text, text) },
            );
        }
        *spent += rest.len();
        all.push_plain(rest);
        Ok(all)
    }

    /// What `reference` stands for. Its arguments are taken from the start of `rest`.
    fn body(&self, reference: Token<'a>, rest: &mut &[Token<'a>]) -> Result<Vec<Token<'a>>, Error> {
        let Some(definition) = self.scope.definitions.get(reference.text) else {
            if reference.text == "operands" {
                return Ok(self.operand_list(reference));
            }
            let known = self.scope.definitions.keys().copied();
            return Err(reference.span.unknown("definition", reference.text, known));
        };
        let arguments = if definition.parameters.is_empty() { Vec::new() } else { arguments(rest) };
        if arguments.len() != definition.parameters.len() {
            let parameters = definition.parameters.join(", ");
            return Err(reference.span.fault(format!("expected `@{}({parameters})`", reference.text)));
        }
        let substitute = |token: &Token<'a>| {
            let is_it = |name: &&str| token.kind == Kind::Reference && *name == token.text;
            definition
                .parameters
                .iter()
                .position(is_it)
                .map_or_else(|| vec![*token], |n| arguments[n].to_vec())
        };
        Ok(definition.body.iter().flat_map(substitute).collect())
    }

    /// `@operands`: each operand, by the definition of its name if there is one, with commas between.
    fn operand_list(&self, at: Token<'a>) -> Vec<Token<'a>> {
        let mut list = Vec::new();
        for operand in self.operands {
            let kind = match self.scope.definitions.get(operand.name.as_str()) {
                Some(definition) if definition.body.is_empty() => continue,
                Some(_) => Kind::Reference,
                None => Kind::Variable,
            };
            list.push(Token { kind: Kind::Literal, text: if list.is_empty() { " " } else { ", " }, ..at });
            list.push(Token { kind, text: &operand.name, ..at });
        }
        list
    }
}

/// Takes `(a, b)` from the start of `rest`. Without a whole list there are no arguments.
fn arguments<'t, 'a>(rest: &mut &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (position, token) in rest.iter().enumerate() {
        depth += i32::from(token.is("(") || token.is("[")) - i32::from(token.is(")") || token.is("]"));
        if depth <= 0 && position == 0 {
            break;
        }
        if depth == 0 || (depth == 1 && token.is(",")) {
            arguments.push(&rest[start..position]);
            start = position + 1;
        }
        if depth == 0 {
            *rest = &rest[start..];
            return arguments;
        }
    }
    Vec::new()
}
